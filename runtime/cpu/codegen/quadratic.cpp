// The special function unit's tables and quadratic, in the host's widest operations. A warp's
// 16-bit values fill one AVX-512 register, so as much as possible is done in 16 bits.
#include <llvm/IR/IntrinsicsX86.h>

#include "runtime/cpu/codegen/assembly.hpp"
#include "runtime/cpu/codegen/real.hpp"

namespace ptxlab::cpu::codegen {
namespace {

using namespace llvm::Intrinsic;

/// A segment with its signs folded in. The slope is what is left of it after `shared_slope`.
struct Segment {
  std::uint32_t start;
  std::uint16_t slope;
  std::uint16_t curvature;
};

/// A power of two or 0, with the slopes' sign, that leaves of each slope a signed 16-bit number.
std::int32_t shared_slope(const sfu::TableView& table) {
  const auto steepest = static_cast<std::int32_t>(std::ranges::max(table.factors) >> 15);
  return table.slope * static_cast<std::int32_t>(steepest >> 15 << 15);
}

std::vector<Segment> segments_of(const sfu::TableView& table) {
  std::vector<Segment> segments;
  for (std::size_t i = 0; i < table.starts.size(); ++i) {
    const std::uint32_t factors = table.factors[i ^ table.flip];
    segments.push_back(
        {table.starts[i ^ table.flip],
         static_cast<std::uint16_t>(table.slope * (factors >> 15) - shared_slope(table)),
         static_cast<std::uint16_t>(table.curvature * (factors & 0x7fff))});
  }
  return segments;
}

/// What the quadratic needs of each lane, in 32-bit words.
struct Terms {
  IrValue start;
  IrValue factors;  ///< The slope in the lower half, and the curvature in the upper.
  IrValue squared;  ///< In the upper half.
};

class Halfwords {
 public:
  explicit Halfwords(Ir& ir) : ir_(ir) {}

  /// The lower or upper half of each word, in the order that `join` undoes most cheaply.
  IrValue take(IrValue words, bool upper) {
    llvm::SmallVector<int, warp_size> picks;
    for (int i = 0; i < static_cast<int>(warp_size); ++i)
      picks.push_back(2 * (i / 8 * 4 + i % 4 + i / 4 % 2 * 16) + (upper ? 1 : 0));
    return ir_.CreateShuffleVector(as(words, 16), picks);
  }

  IrValue join(IrValue lower, IrValue upper) {
    return ir_.concatenate({as(ir_.interleave(lower, upper, false, 1), 32),
                            as(ir_.interleave(lower, upper, true, 1), 32)});
  }

  IrValue look_up(std::span<const Segment> segments, IrValue indices,
                  llvm::function_ref<std::uint16_t(const Segment&)> part) {
    if (segments.size() > 2 * warp_size) {
      const std::size_t half = segments.size() / 2;
      return ir_.CreateSelect(ir_.CreateIsNull(ir_.CreateAnd(indices, half)),
                              look_up(segments.first(half), indices, part),
                              look_up(segments.subspan(half), indices, part));
    }
    const auto row = [&](std::size_t first) {
      Offsets entries;
      std::ranges::transform(segments.subspan(first, warp_size), entries.begin(), part);
      return ir_.row_constant(ir_.getInt16Ty(), entries);
    };
    return ir_.CreateIntrinsic(x86_avx512_vpermi2var_hi_512, {}, {row(0), indices, row(warp_size)});
  }

  /// `sfu::square_of_top`. Its loop adds the product of two 7-bit numbers, but for the partial
  /// products below 2^6. Those of the low three bits of both come to less than 2^6, so a shift
  /// drops them. The others form two triangles of 3 by 3 bits, which a table of bytes gives.
  IrValue square(IrValue x) {
    if (!host_has("avx512vbmi")) return sfu::square_of_top(Word(&ir_, x)).value;
    std::array<std::uint8_t, 64> triangles{};
    for (unsigned i = 0; i < triangles.size(); ++i) {
      for (unsigned bit = 0; bit < 3; ++bit) triangles[i] += (i >> (3 + bit) & 1) * (i << bit & 7);
    }
    IrValue indices = ir_.CreateOr(ir_.CreateAnd(x, 0x0707),
                                   ir_.CreateAnd(ir_.CreateUnaryIntrinsic(bswap, x), 0xf8f8));
    IrValue both = ir_.CreateIntrinsic(
        x86_avx512_permvar_qi_512, {},
        {llvm::ConstantDataVector::get(ir_.getContext(), triangles), as(indices, 8)});
    IrValue omitted = ir_.CreateIntrinsic(x86_avx512_pmaddubs_w_512, {}, {both, Ir::like(both, 8)});
    IrValue high = ir_.CreateLShr(x, 8);
    IrValue cross = ir_.CreateSub(ir_.CreateMul(high, ir_.CreateAnd(x, 127)), omitted);
    IrValue rounded = ir_.CreateAnd(ir_.CreateLShr(ir_.CreateAdd(x, Ir::like(x, 128)), 7), 0x1fe);
    return ir_.CreateAdd(ir_.CreateMul(high, rounded), ir_.CreateLShr(cross, 6));
  }

  IrValue as(IrValue vector, unsigned bits) {
    const unsigned count = vector->getType()->getPrimitiveSizeInBits() / bits;
    return ir_.CreateBitCast(vector, llvm::FixedVectorType::get(ir_.getIntNTy(bits), count));
  }

 private:
  Ir& ir_;
};

Terms terms_from_registers(Ir& ir, const sfu::TableView& table, IrValue bits) {
  Halfwords halves(ir);
  const std::vector<Segment> segments = segments_of(table);
  IrValue indices = ir.CreateLShr(halves.take(bits, true), table.offset_bits - 16);
  const auto plane = [&](llvm::function_ref<std::uint16_t(const Segment&)> part) {
    return halves.look_up(segments, indices, part);
  };
  IrValue top =
      ir.CreateAnd(halves.take(ir.CreateLShr(bits, table.offset_bits - 15), false), 0x7fff);
  return {halves.join(plane([](const Segment& s) { return s.start; }),
                      plane([](const Segment& s) { return s.start >> 16; })),
          halves.join(plane([](const Segment& s) { return s.slope; }),
                      plane([](const Segment& s) { return s.curvature; })),
          halves.join(Ir::like(top, 0), halves.square(top))};
}

Terms terms_from_memory(Ir& ir, const sfu::TableView& table, IrValue bits) {
  std::vector<std::uint32_t> words;
  for (const Segment& segment : segments_of(table)) {
    words.insert(words.end(),
                 {segment.start, segment.slope | std::uint32_t{segment.curvature} << 16});
  }
  words.resize(words.size() + 2);  // The gather reads four words.
  IrValue offsets = ir.CreateAnd(ir.CreateLShr(bits, table.offset_bits - 3),
                                 (table.starts.size() - 1) * sizeof(Segment));
  const IrValues found = gather_four_words(ir, constant_table(ir, words), offsets);
  const Word top = narrow((Word(&ir, bits) >> (table.offset_bits - 15)) & 0x7fffU);
  return {found[0], found[1], (widen(sfu::square_of_top(top)) << 16U).value};
}

/// In each word, the sum of the products of the signed halves.
IrValue dot(Ir& ir, IrValue a, IrValue b) {
  const unsigned lanes = ir.has_avx512() ? 16 : 8;
  Halfwords halves(ir);
  IrValues pieces;
  for (unsigned first = 0; first < warp_size; first += lanes) {
    pieces.push_back(ir.CreateIntrinsic(
        ir.has_avx512() ? x86_avx512_pmaddw_d_512 : x86_avx2_pmadd_wd, {},
        {halves.as(ir.slice(a, first, lanes), 16), halves.as(ir.slice(b, first, lanes), 16)}));
  }
  return ir.concatenate(pieces);
}

}  // namespace

std::optional<sfu::Sum<Word>> evaluate_in_vectors(const sfu::TableView& table, Word bits) {
  Ir& ir = *bits.ir;
  if (!bits.value->getType()->isVectorTy() || llvm::isa<llvm::Constant>(bits.value)) return {};
  const auto [start, factors, squared] = ir.has_avx512()
                                             ? terms_from_registers(ir, table, bits.value)
                                             : terms_from_memory(ir, table, bits.value);
  const Word offset = bits & ((1U << table.offset_bits) - 1);
  const Word fine =
      Word(&ir, dot(ir, factors, ((bits & 511U) | Word(&ir, squared)).value)) + table.bias;
  const Word coarse = Word(&ir, start) + Word(&ir, dot(ir, factors, (offset >> 9U).value)) +
                      offset * static_cast<std::uint32_t>(shared_slope(table) / 512);
  return sfu::Sum<Word>{coarse + Word(&ir, ir.CreateAShr(fine.value, 9)), fine & 511U};
}

}  // namespace ptxlab::cpu::codegen

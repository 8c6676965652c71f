#include "runtime/cpu/codegen/algebra.hpp"

#include <llvm/IR/PatternMatch.h>

#include <algorithm>

namespace ptxlab::cpu::codegen {
namespace {

using llvm::CmpInst;
using llvm::Instruction;

/// Changes each base by `on_base` and each offset by `on_offset`.
template <class OnBase, class OnOffset>
SegmentedValue transformed(Ir& ir, const SegmentedValue& a, OnBase&& on_base,
                           OnOffset&& on_offset) {
  IrValues bases;
  for (IrValue base : a.bases) bases.push_back(on_base(base));
  Offsets offsets;
  std::ranges::transform(*a.offsets, offsets.begin(),
                         [&](std::uint64_t offset) { return on_offset(offset); });
  return make_affine(ir, bases, offsets);
}

/// `a` without its term `term`, or null if it has none such.
IrValue less_term(IrValue a, IrValue term) {
  using namespace llvm::PatternMatch;
  IrValue rest = nullptr;
  if (a == term) return Ir::like(a, 0);
  return match(a, m_c_Add(m_Specific(term), m_Value(rest))) ? rest : nullptr;
}

/// Cancels what it can, as in `tid - tid / 32 * 32`, since what is known of each term would not
/// show that the difference is a constant.
IrValue sum(Ir& ir, IrValue a, IrValue b) {
  using namespace llvm::PatternMatch;
  for (const auto& [own, other] : {std::pair(a, b), std::pair(b, a)}) {
    IrValue negated = nullptr;
    if (match(other, m_Zero())) return own;
    if (!match(other, m_Mul(m_Value(negated), m_AllOnes()))) continue;
    if (IrValue rest = less_term(own, negated)) return rest;
  }
  return ir.CreateAdd(a, b);
}

/// A shift down and up again changes nothing if the bits that it drops are zero.
IrValue product(Ir& ir, IrValue a, std::uint64_t factor) {
  using namespace llvm::PatternMatch;
  IrValue whole = nullptr;
  const unsigned shift = std::countr_zero(factor);
  if (shift < 32 && match(a, m_Shr(m_Value(whole), m_SpecificInt(shift))) &&
      ir.facts.of(whole).zeros >= shift) {
    const auto rest = static_cast<std::uint64_t>(static_cast<std::int64_t>(factor) >> shift);
    return rest == 1 ? whole : ir.CreateMul(whole, Ir::like(whole, rest));
  }
  return ir.CreateMul(a, Ir::like(a, factor));
}

SegmentedValue add(Ir& ir, const SegmentedValue& a, const SegmentedValue& b) {
  const unsigned count = std::max(a.bases.size(), b.bases.size());
  const SegmentedValue left = resegmented(ir, a, count);
  const SegmentedValue right = resegmented(ir, b, count);
  IrValues bases;
  for (unsigned i = 0; i < count; ++i) bases.push_back(sum(ir, left.bases[i], right.bases[i]));
  Offsets offsets;
  std::ranges::transform(*left.offsets, *right.offsets, offsets.begin(),
                         std::plus<std::uint64_t>());
  return make_affine(ir, bases, offsets);
}

SegmentedValue scaled(Ir& ir, const SegmentedValue& a, std::uint64_t factor) {
  return transformed(
      ir, a, [&](IrValue base) { return product(ir, base, factor); },
      [&](std::uint64_t offset) { return offset * factor; });
}

LaneValue plain(Ir& ir, SegmentedValue affine) {
  LaneValue value{.affine = std::move(affine)};
  return value.scalar() != nullptr ? lanes_of(ir, value.scalar()) : value;
}

/// How many low bits are zero in every base, short of the sign bit.
unsigned base_zeros(Ir& ir, const LaneValue& a) {
  unsigned zeros = a.bits() - 1;
  for (IrValue base : a.affine.bases) zeros = std::min(zeros, ir.facts.of(base).zeros);
  return zeros;
}

/// How many low bits the offsets take, if none of them is negative.
unsigned offset_bits(const LaneValue& a) {
  std::uint64_t all = 0;
  for (const std::uint64_t offset : *a.affine.offsets) all |= offset;
  return std::bit_width(all);
}

/// Whether bases and offsets are separate bit fields, as a warp's first thread and a lane are.
bool is_split(Ir& ir, const LaneValue& a) {
  return a.is_affine() && offset_bits(a) <= base_zeros(ir, a);
}

std::optional<LaneValue> bitwise_with_constant(Ir& ir, Instruction::BinaryOps opcode,
                                               const LaneValue& a, std::uint64_t mask) {
  if (!a.is_affine()) return {};
  const auto apply = [opcode](std::uint64_t x, std::uint64_t y) {
    return opcode == Instruction::And ? x & y : opcode == Instruction::Or ? x | y : x ^ y;
  };
  const auto on_base = [&](std::uint64_t bits) {
    return [&ir, opcode, bits](IrValue base) {
      const std::uint64_t zeros = llvm::maskTrailingOnes<std::uint64_t>(ir.facts.of(base).zeros);
      if (opcode == Instruction::And && Ir::like(base, bits | zeros) == Ir::like(base, UINT64_MAX))
        return base;
      return ir.CreateBinOp(opcode, base, Ir::like(base, bits));
    };
  };
  if (is_split(ir, a)) {
    const std::uint64_t low = llvm::maskTrailingOnes<std::uint64_t>(offset_bits(a));
    return plain(ir, transformed(ir, a.affine, on_base(mask & ~low),
                                 [&](std::uint64_t k) { return apply(k, mask & low); }));
  }
  // The bases have no part in the low bits, so a mask that treats all higher bits alike is easy.
  const std::int64_t high = llvm::SignExtend64(mask, a.bits()) >> base_zeros(ir, a);
  if (high != 0 && (high != -1 || opcode != Instruction::And)) return {};
  return plain(ir, transformed(ir, a.affine, on_base(high),
                               [&](std::uint64_t k) { return apply(k, mask); }));
}

/// The lowest lane's value in a segment, and how far above it the highest is.
struct Extent {
  IrValue least;
  std::int64_t least_offset;
  std::uint64_t span;
};

Extent extent_of(Ir& ir, const SegmentedValue& a, unsigned segment) {
  const unsigned size = warp_size / a.bases.size();
  const auto [least, most] =
      std::ranges::minmax(std::span(*a.offsets).subspan(segment * size, size));
  IrValue base = a.bases[segment];
  return {least == 0 ? base : ir.CreateAdd(base, Ir::like(base, least)), least,
          static_cast<std::uint64_t>(most) - static_cast<std::uint64_t>(least)};
}

/// The highest value from which `span` more do not wrap around.
llvm::APInt last_start(unsigned bits, std::uint64_t span, bool is_signed) {
  return (is_signed ? llvm::APInt::getSignedMaxValue(bits) : llvm::APInt::getMaxValue(bits)) - span;
}

bool cannot_wrap(Ir& ir, IrValue least, std::uint64_t span, bool is_signed) {
  const unsigned bits = least->getType()->getIntegerBitWidth();
  const Fact fact = ir.facts.of(least);
  return static_cast<unsigned>(std::bit_width(span)) <= std::min(fact.zeros, bits - 1) ||
         fact.range.icmp(is_signed ? CmpInst::ICMP_SLE : CmpInst::ICMP_ULE,
                         last_start(bits, span, is_signed));
}

/// Extends a 32-bit value as if it did not wrap around, and says when that is so.
std::pair<SegmentedValue, IrValue> extend_unwrapped(Ir& ir, const SegmentedValue& a,
                                                    bool is_signed) {
  IrValues bases;
  IrValue holds = ir.getTrue();
  for (unsigned segment = 0; segment < a.bases.size(); ++segment) {
    const auto [least, least_offset, span] = extent_of(ir, a, segment);
    IrValue wide = ir.CreateIntCast(least, ir.getInt64Ty(), is_signed);
    bases.push_back(least_offset == 0 ? wide : ir.CreateSub(wide, ir.getInt64(least_offset)));
    if (cannot_wrap(ir, least, span, is_signed)) continue;
    holds = ir.CreateAnd(ir.CreateICmp(is_signed ? CmpInst::ICMP_SLE : CmpInst::ICMP_ULE, least,
                                       ir.getInt(last_start(32, span, is_signed))),
                         holds);
  }
  return {make_affine(ir, bases, *a.offsets), holds};
}

/// `a < b` is the same in all lanes if they differ only below the bits that `b` has.
std::optional<LaneValue> compare_alike(Ir& ir, CmpInst::Predicate relation, const LaneValue& a,
                                       const LaneValue& b) {
  if (!is_split(ir, a) || a.affine.bases.size() != 1 || b.scalar() == nullptr ||
      llvm::ICmpInst::isEquality(relation)) {
    return {};
  }
  const bool strict = llvm::ICmpInst::isLT(relation) || llvm::ICmpInst::isGE(relation);
  const unsigned zeros = strict         ? ir.facts.of(b.scalar()).zeros
                         : b.constant() ? std::countr_one(*b.constant())
                                        : 0;
  if (zeros < offset_bits(a)) return {};
  return lanes_of(ir, ir.CreateICmp(relation, a.affine.bases[0], b.scalar()));
}

/// Whether some lane, and every lane, of an affine `a` stands in `relation` to a scalar. The lanes
/// at the ends of each segment decide that.
Ir::Summary summarise(Ir& ir, CmpInst::Predicate relation, const LaneValue& a, IrValue b) {
  if (b == nullptr || !a.is_affine() || a.affine.bases.size() > 2) return {};
  if (relation == CmpInst::ICMP_NE) {
    IrValue some_equal = summarise(ir, CmpInst::ICMP_EQ, a, b).any;
    return {nullptr, some_equal != nullptr ? ir.CreateNot(some_equal) : nullptr};
  }
  const unsigned size = warp_size / a.affine.bases.size();
  Ir::Summary all{ir.getFalse(), ir.getTrue()};
  for (unsigned segment = 0; segment < a.affine.bases.size(); ++segment) {
    const auto [least, least_offset, span] = extent_of(ir, a.affine, segment);
    if (relation == CmpInst::ICMP_EQ) {
      const auto own = std::span(*a.affine.offsets).subspan(segment * size, size);
      if (std::set(own.begin(), own.end()).size() - 1 != span) return {};
      all = {ir.CreateOr(ir.CreateICmpULE(ir.CreateSub(b, least), Ir::like(b, span)), all.any)};
      continue;
    }
    if (!cannot_wrap(ir, least, span, CmpInst::isSigned(relation))) return {};
    IrValue low = ir.CreateICmp(relation, least, b);
    IrValue high = ir.CreateICmp(relation, ir.CreateAdd(least, Ir::like(least, span)), b);
    if (llvm::ICmpInst::isGT(relation) || llvm::ICmpInst::isGE(relation)) std::swap(low, high);
    all = {ir.CreateOr(low, all.any), ir.conjunction(high, all.every)};
  }
  return all;
}

}  // namespace

LaneValue add(Ir& ir, const LaneValue& a, const LaneValue& b) {
  if (a.constant() == 0) return b;
  if (b.constant() == 0) return a;
  if (a.vector != nullptr || b.vector != nullptr || (a.scale != 0 && b.scale != 0)) {
    return lanes_of(ir, ir.CreateAdd(vector_of(ir, a), vector_of(ir, b)));
  }
  if (a.scale == 0 && b.scale == 0) return plain(ir, add(ir, a.affine, b.affine));
  LaneValue total = a.scale != 0 ? a : b;
  total.affine = add(ir, a.affine, b.affine);
  return total;
}

LaneValue scaled(Ir& ir, const LaneValue& a, std::uint64_t factor) {
  if (factor == 1) return a;
  if (a.vector != nullptr) return lanes_of(ir, ir.CreateMul(a.vector, Ir::like(a.vector, factor)));
  LaneValue result = plain(ir, scaled(ir, a.affine, factor));
  if (const std::uint64_t scale = a.scale * factor; scale != 0) {
    result.scale = static_cast<std::int64_t>(scale);
    result.index_is_signed = a.index_is_signed;
    result.index = a.index;
  }
  return result;
}

LaneValue multiply(Ir& ir, const LaneValue& a, const LaneValue& b) {
  if (const auto factor = b.constant()) return scaled(ir, a, *factor);
  if (const auto factor = a.constant()) return scaled(ir, b, *factor);
  return map(ir, {a, b}, [&](const IrValues& in) { return ir.CreateMul(in[0], in[1]); });
}

LaneValue bitwise(Ir& ir, Instruction::BinaryOps opcode, const LaneValue& a, const LaneValue& b) {
  if (a.vector == nullptr && b.vector == nullptr &&
      (a.scalar() == nullptr || b.scalar() == nullptr)) {
    for (const auto& [value, other] : {std::tie(a, b), std::tie(b, a)}) {
      const unsigned used = fact_of(ir, value).range.getUnsignedMax().getActiveBits();
      // Compilers write a sum of separate bit fields as an `or`.
      if (opcode != Instruction::And && used <= fact_of(ir, other).zeros) return add(ir, a, b);
      const auto mask = other.constant();
      if (!mask) continue;
      if (opcode == Instruction::And && used <= static_cast<unsigned>(std::countr_one(*mask)))
        return value;
      if (opcode == Instruction::Xor && llvm::SignExtend64(*mask, a.bits()) == -1) {
        return add(ir, scaled(ir, value, UINT64_MAX), other);
      }
      if (auto result = bitwise_with_constant(ir, opcode, value, *mask)) return *result;
    }
  }
  return map(ir, {a, b}, [&](const IrValues& in) { return ir.CreateBinOp(opcode, in[0], in[1]); });
}

LaneValue shift_right(Ir& ir, const LaneValue& a, unsigned count, bool is_signed) {
  if (count == 0) return a;
  const auto shift = [&](IrValue x) {
    return is_signed ? ir.CreateAShr(x, count) : ir.CreateLShr(x, count);
  };
  const bool keeps_lanes_apart = a.is_affine() && count <= base_zeros(ir, a) &&
                                 fact_of(ir, a).range.isAllNonNegative() &&
                                 offset_bits(a) < a.bits() - 1;
  if (is_split(ir, a) || keeps_lanes_apart) {
    return plain(ir, transformed(ir, a.affine, shift,
                                 [&](std::uint64_t offset) { return offset >> count; }));
  }
  if (count == a.bits() - 1 && fact_of(ir, a).range.isAllNonNegative())
    return constant(ir, a.type(), 0);
  return map(ir, {a}, [&](const IrValues& in) { return shift(in[0]); });
}

LaneValue compare(Ir& ir, CmpInst::Predicate relation, const LaneValue& a, const LaneValue& b) {
  const llvm::ConstantRange left = fact_of(ir, a).range;
  const llvm::ConstantRange right = fact_of(ir, b).range;
  if (left.icmp(relation, right)) return lanes_of(ir, ir.getTrue());
  if (left.icmp(CmpInst::getInversePredicate(relation), right)) return lanes_of(ir, ir.getFalse());
  if (auto result = compare_alike(ir, relation, a, b)) return *result;
  if (auto result = compare_alike(ir, CmpInst::getSwappedPredicate(relation), b, a)) return *result;
  LaneValue result =
      map(ir, {a, b}, [&](const IrValues& in) { return ir.CreateICmp(relation, in[0], in[1]); }, 1);
  if (!llvm::isa_and_nonnull<llvm::Instruction>(result.vector)) return result;
  ir.summaries[result.vector] =
      a.scalar() != nullptr ? summarise(ir, CmpInst::getSwappedPredicate(relation), b, a.scalar())
                            : summarise(ir, relation, a, b.scalar());
  return result;
}

LaneValue extend(Ir& ir, const LaneValue& a, unsigned bits, bool is_signed) {
  if (bits >= a.bits()) return a;
  const llvm::ConstantRange range = fact_of(ir, a).range;
  if ((is_signed ? range.getMinSignedBits() : range.getActiveBits()) <= bits) return a;
  if (!is_signed) return bitwise(ir, Instruction::And, a, constant(ir, a.type(), (1U << bits) - 1));
  return map(ir, {a}, [&](const IrValues& in) {
    return ir.CreateSExt(ir.CreateTrunc(in[0], Ir::shaped(in[0], ir.getIntNTy(bits))),
                         in[0]->getType());
  });
}

LaneValue widen(Ir& ir, const LaneValue& a, bool is_signed) {
  if (a.is_affine() && a.scalar() == nullptr) {
    auto [wide, holds] = extend_unwrapped(ir, a.affine, is_signed);
    if (holds == ir.getTrue()) return plain(ir, std::move(wide));
  }
  if (flat_segments(a) != 0) {
    return map(ir, {a}, [&](const IrValues& in) {
      return ir.CreateIntCast(in[0], Ir::shaped(in[0], ir.getInt64Ty()), is_signed);
    });
  }
  LaneValue result = constant(ir, ir.getInt64Ty(), 0);
  result.scale = 1;
  result.index_is_signed = is_signed;
  result.index = a.is_affine() ? a.affine : SegmentedValue{{a.vector}};
  return result;
}

LaneValue truncate(Ir& ir, const LaneValue& a) {
  if (a.vector != nullptr)
    return lanes_of(ir, ir.CreateTrunc(a.vector, Ir::row_of(ir.getInt32Ty())));
  const SegmentedValue low = transformed(
      ir, a.affine, [&](IrValue base) { return ir.CreateTrunc(base, ir.getInt32Ty()); },
      std::identity());
  if (a.scale == 0) return plain(ir, low);
  return add(ir, plain(ir, low), scaled(ir, index_of(ir, a), a.scale));
}

std::pair<SegmentedValue, IrValue> linearise(Ir& ir, const LaneValue& a) {
  if (a.scale == 0) return {a.affine, ir.getTrue()};
  const auto [index, holds] = extend_unwrapped(ir, a.index, a.index_is_signed);
  return {add(ir, a.affine, scaled(ir, index, a.scale)), holds};
}

}  // namespace ptxlab::cpu::codegen

#include "runtime/cpu/codegen/transfers.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include <algorithm>
#include <span>

#include "runtime/cpu/codegen/assembly.hpp"

namespace ptxlab::cpu::codegen {
namespace {

constexpr llvm::Align unaligned;

/// The elements that some neighbouring lanes touch, as one vector in memory.
struct Window {
  unsigned first_lane = 0;
  unsigned lanes = 0;
  std::int64_t offset = 0;
  unsigned elements = 0;  ///< A power of two.
};

/// Cuts the warp into the equal pieces whose windows take the fewest vector operations. Empty if a
/// gather would be cheaper.
llvm::SmallVector<Window, 8> plan_windows(const Transfer& transfer, const Layout& layout) {
  const unsigned vector_bytes = transfer.ir.has_avx512() ? 64 : 32;
  llvm::SmallVector<Window, 8> best;
  std::uint64_t least_cost = std::uint64_t{warp_size} * transfer.count * 3 / 4;
  for (unsigned lanes = warp_size / layout.starts.size(); lanes >= 2; lanes /= 2) {
    llvm::SmallVector<Window, 8> windows;
    std::uint64_t cost = 0;
    for (unsigned first = 0; first < warp_size; first += lanes) {
      const auto [least, most] =
          std::ranges::minmax(std::span(layout.offsets).subspan(first, lanes));
      const std::uint64_t elements =
          std::bit_ceil<std::uint64_t>((most - least) / transfer.element_bytes() + transfer.count);
      const std::uint64_t bytes = elements * transfer.element_bytes();
      cost += bytes > widest_window
                  ? least_cost
                  : transfer.count * (1 + round_up(bytes, vector_bytes) / vector_bytes) / 2 + 1;
      windows.push_back({first, lanes, least, static_cast<unsigned>(elements)});
    }
    if (cost >= least_cost) continue;
    least_cost = cost;
    best = windows;
  }
  return best;
}

IrValue window_address(Ir& ir, const Layout& layout, const Window& window) {
  return ir.byte_address(layout.starts[window.first_lane * layout.starts.size() / warp_size],
                         window.offset);
}

/// Where in its window a lane's first element is.
int place_in(const Window& window, const Transfer& transfer, const Layout& layout, unsigned lane) {
  return static_cast<int>((layout.offsets[lane] - window.offset) / transfer.element_bytes());
}

Scatter as_scatter(Ir& ir, const Layout& layout) {
  if (layout.starts.size() == 1)
    return {layout.starts[0], ir.row_constant(ir.getInt32Ty(), layout.offsets)};
  IrValues bases;
  for (IrValue start : layout.starts) bases.push_back(ir.CreatePtrToInt(start, ir.getInt64Ty()));
  return {llvm::ConstantPointerNull::get(ir.getPtrTy()),
          vector_of(ir, {.affine = make_affine(ir, bases, layout.offsets)})};
}

/// For each element of a window, the lane and the element that go there, or -1. Empty if two lanes
/// have one address.
llvm::SmallVector<int, 128> plan_store(const Window& window, const Transfer& transfer,
                                       const Layout& layout) {
  llvm::SmallVector<int, 128> picks(window.elements, -1);
  for (unsigned lane = window.first_lane; lane < window.first_lane + window.lanes; ++lane) {
    for (unsigned i = 0; i < transfer.count; ++i) {
      int& pick = picks[place_in(window, transfer, layout, lane) + i];
      if (pick >= 0) return {};
      pick = static_cast<int>(i * warp_size + lane);
    }
  }
  return picks;
}

constexpr unsigned line_bytes = 64;

bool fills_lines(const Transfer& transfer, const Window& window) {
  return (window.offset | window.elements * transfer.element_bytes()) % line_bytes == 0;
}

void stream(Ir& ir, IrValue data, IrValue address) {
  ir.CreateAlignedStore(data, address, llvm::Align(line_bytes))
      ->setMetadata(
          llvm::LLVMContext::MD_nontemporal,
          llvm::MDNode::get(ir.getContext(), llvm::ConstantAsMetadata::get(ir.getInt32(1))));
}

}  // namespace

IrValues load(const Transfer& transfer, const Layout& layout) {
  Ir& ir = transfer.ir;
  const auto windows = plan_windows(transfer, layout);
  if (windows.empty()) return load(transfer, as_scatter(ir, layout));

  llvm::SmallVector<IrValues, 4> pieces(transfer.count);
  for (const Window& window : windows) {
    IrValue data =
        ir.CreateAlignedLoad(llvm::FixedVectorType::get(transfer.element, window.elements),
                             window_address(ir, layout, window), unaligned);
    for (unsigned i = 0; i < transfer.count; ++i) {
      llvm::SmallVector<int, warp_size> picks;
      for (unsigned lane = 0; lane < window.lanes; ++lane) {
        picks.push_back(place_in(window, transfer, layout, window.first_lane + lane) +
                        static_cast<int>(i));
      }
      pieces[i].push_back(ir.CreateShuffleVector(data, picks));
    }
  }
  IrValues values;
  for (const IrValues& parts : pieces) values.push_back(ir.concatenate(parts));
  return values;
}

IrValues load(const Transfer& transfer, const Scatter& scatter) {
  Ir& ir = transfer.ir;
  // The bytes after the last element are always readable.
  const unsigned bytes = transfer.count * transfer.element_bytes();
  IrValues words;
  if (bytes <= 4) words.push_back(gather_words(ir, scatter.base, scatter.offsets));
  while (4 * words.size() < bytes)
    words.append(
        gather_four_words(ir, ir.byte_address(scatter.base, 4 * words.size()), scatter.offsets));

  llvm::Type* type = Ir::row_of(transfer.element);
  IrValues values;
  for (unsigned at = 0; at < bytes; at += transfer.element_bytes()) {
    IrValue word = words[at / 4];
    if (transfer.element_bytes() == 8) {
      values.push_back(ir.CreateBitCast(
          ir.CreateShuffleVector(word, words[at / 4 + 1], llvm::createInterleaveMask(warp_size, 2)),
          type));
    } else {
      values.push_back(ir.CreateTrunc(ir.CreateLShr(word, at % 4 * 8), type));
    }
  }
  return values;
}

bool needs_gather(const Transfer& transfer, const Layout& layout) {
  return plan_windows(transfer, layout).empty();
}

void add_close_load(Cases& cases, const Transfer& transfer, const Scatter& scatter, IrValue limit,
                    llvm::function_ref<void(IrValue)> on_first) {
  Ir& ir = transfer.ir;
  const unsigned lanes = ir.has_avx512() ? 16 : 8;
  const unsigned reach = ir.has_avx512() ? 2 * lanes : lanes;  // Of one permutation, in words.
  IrValues firsts;
  IrValues distances;
  for (unsigned lane = 0; lane < warp_size; lane += lanes) {
    IrValue own = ir.slice(scatter.offsets, lane, lanes);
    firsts.push_back(ir.CreateExtractElement(own, std::uint64_t{0}));
    distances.push_back(ir.CreateSub(own, ir.CreateVectorSplat(lanes, firsts.back())));
  }
  IrValue all = ir.concatenate(distances);
  IrValue strays = ir.CreateIsNotNull(ir.CreateAnd(all, ~(4 * (reach - 1))));
  IrValue is_close = ir.CreateNot(any_lane(ir, both(ir, transfer.active, lanes_of(ir, strays))));
  // A first lane that is not active may point anywhere.
  if (transfer.active.constant() != 1) {
    for (IrValue first : firsts) is_close = ir.CreateAnd(is_close, ir.CreateICmpULE(first, limit));
  }
  cases.add(is_close, Odds::even, [&] {
    llvm::Type* type = distances[0]->getType();
    IrValues values;
    for (unsigned i = 0; i < transfer.count; ++i) {
      IrValues pieces;
      for (const auto& [first, distance] : llvm::zip(firsts, distances)) {
        IrValue start = ir.CreatePtrAdd(scatter.base, ir.CreateZExt(first, ir.getInt64Ty()));
        const auto words_from = [&](unsigned word) {
          return ir.CreateAlignedLoad(type, ir.byte_address(start, 4 * (i + word)), unaligned);
        };
        if (i == 0 && pieces.empty()) on_first(start);
        IrValue picks = ir.CreateLShr(distance, 2);
        pieces.push_back(
            ir.has_avx512()
                ? ir.CreateIntrinsic(llvm::Intrinsic::x86_avx512_vpermi2var_d_512, {},
                                     {words_from(0), picks, words_from(lanes)})
                : ir.CreateIntrinsic(llvm::Intrinsic::x86_avx2_permd, {}, {words_from(0), picks}));
      }
      values.push_back(ir.concatenate(pieces));
    }
    return values;
  });
}

void store(const Transfer& transfer, const Layout& layout, const IrValues& values) {
  Ir& ir = transfer.ir;
  const auto windows = plan_windows(transfer, layout);
  llvm::SmallVector<llvm::SmallVector<int, 128>, 4> plans;
  for (const Window& window : windows) plans.push_back(plan_store(window, transfer, layout));
  const auto has_holes = [](const auto& picks) { return llvm::is_contained(picks, -1); };
  const bool is_dense = llvm::none_of(plans, has_holes);
  if (windows.empty() || llvm::any_of(plans, [](const auto& picks) { return picks.empty(); }) ||
      (!is_dense && !ir.has_avx512())) {
    return store(transfer, as_scatter(ir, layout), values);
  }

  IrValue all = ir.concatenate(values);
  const auto store_windows = [&](IrValue lanes) {
    for (const auto& [window, picks] : llvm::zip(windows, plans)) {
      llvm::SmallVector<int, 128> owners;
      for (const int pick : picks) owners.push_back(pick < 0 ? warp_size : pick % warp_size);
      ir.CreateMaskedStore(ir.CreateShuffleVector(all, picks), window_address(ir, layout, window),
                           unaligned, ir.CreateShuffleVector(lanes, Ir::like(lanes, 0), owners));
    }
    return IrValues{};
  };
  IrValue lanes = vector_of(ir, transfer.active);
  Cases cases(ir);
  if (transfer.streams && is_dense &&
      llvm::all_of(windows, [&](const Window& window) { return fills_lines(transfer, window); })) {
    cases.add(every_lane(ir, transfer.active), Odds::even, [&] {
      for (const auto& [window, picks] : llvm::zip(windows, plans))
        stream(ir, ir.CreateShuffleVector(all, picks), window_address(ir, layout, window));
      return IrValues{};
    });
  }
  // Masked stores are slow without AVX-512, and do not exist for narrow elements.
  if (!ir.has_avx512())
    cases.add(every_lane(ir, transfer.active), Odds::even,
              [&] { return store_windows(Ir::like(lanes, 1)); });
  cases.otherwise([&] {
    if (ir.has_avx512() || transfer.element_bytes() >= 4) return store_windows(lanes);
    store(transfer, as_scatter(ir, layout), values);
    return IrValues{};
  });
}

void store(const Transfer& transfer, const Scatter& scatter, const IrValues& values) {
  Ir& ir = transfer.ir;
  for_each_lane(transfer, scatter, values, [&](IrValue pointer, const IrValues& elements) {
    for (unsigned i = 0; i < elements.size(); ++i) {
      ir.CreateAlignedStore(elements[i], ir.byte_address(pointer, i * transfer.element_bytes()),
                            unaligned);
    }
    return nullptr;
  });
}

IrValue for_each_lane(const Transfer& transfer, const Scatter& scatter, const IrValues& values,
                      llvm::function_ref<IrValue(IrValue pointer, const IrValues& elements)> body) {
  Ir& ir = transfer.ir;
  const llvm::Align line(64);
  IrValues rows = values;
  rows.push_back(scatter.offsets);
  for (unsigned i = 0; i < rows.size(); ++i)
    ir.CreateAlignedStore(rows[i], ir.scratch(i + 1), line);

  llvm::Type* result_type = nullptr;
  const auto fetch = [&](IrValue lane) {
    IrValues elements;
    for (unsigned i = 0; i < rows.size(); ++i) {
      llvm::Type* type = rows[i]->getType()->getScalarType();
      const bool is_uniform = llvm::isa<llvm::Constant>(rows[i]) &&
                              llvm::cast<llvm::Constant>(rows[i])->getSplatValue() != nullptr;
      elements.push_back(
          is_uniform ? static_cast<IrValue>(llvm::cast<llvm::Constant>(rows[i])->getSplatValue())
                     : ir.CreateLoad(type, ir.CreateGEP(type, ir.scratch(i + 1), lane)));
    }
    return elements;
  };
  const auto visit = [&](IrValue lane, IrValues elements) {
    IrValue pointer = ir.CreatePtrAdd(scatter.base, elements.pop_back_val());
    if (IrValue result = body(pointer, elements)) {
      result_type = result->getType();
      ir.CreateStore(result, ir.CreateGEP(result_type, ir.scratch(0), lane));
    }
  };
  const auto loop = [&](IrValue start, llvm::function_ref<IrValue(IrValue)> step, IrValue end) {
    llvm::BasicBlock* before = ir.GetInsertBlock();
    llvm::BasicBlock* top = ir.new_block();
    llvm::BasicBlock* after = ir.new_block();
    ir.CreateBr(top);
    ir.SetInsertPoint(top);
    llvm::PHINode* state = ir.CreatePHI(start->getType(), 2);
    IrValue next = step(state);
    state->addIncoming(start, before);
    state->addIncoming(next, ir.GetInsertBlock());
    ir.branch(ir.CreateICmpEQ(next, end), after, top);
    ir.SetInsertPoint(after);
    return IrValues{};
  };

  Cases cases(ir);
  cases.add(every_lane(ir, transfer.active), Odds::even, [&] {
    constexpr unsigned unrolled = 4;
    return loop(
        ir.getInt64(0),
        [&](IrValue lane) {
          // Loads come first: some hosts hold each back until all earlier stores have addresses.
          llvm::SmallVector<std::pair<IrValue, IrValues>, unrolled> fetched;
          for (unsigned i = 0; i < unrolled; ++i) {
            IrValue own = ir.CreateAdd(lane, ir.getInt64(i));
            fetched.emplace_back(own, fetch(own));
          }
          for (const auto& [own, elements] : fetched) visit(own, elements);
          return ir.CreateAdd(lane, ir.getInt64(unrolled));
        },
        ir.getInt64(warp_size));
  });
  cases.otherwise([&] {
    return loop(
        mask_bits(ir, transfer.active),
        [&](IrValue rest) {
          IrValue lane = ir.CreateZExt(
              ir.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, rest, ir.getTrue()), ir.getInt64Ty());
          visit(lane, fetch(lane));
          return ir.CreateAnd(rest, ir.CreateSub(rest, ir.getInt32(1)));
        },
        ir.getInt32(0));
  });
  if (result_type == nullptr) return nullptr;
  return ir.CreateFreeze(ir.CreateAlignedLoad(Ir::row_of(result_type), ir.scratch(0), line));
}

}  // namespace ptxlab::cpu::codegen

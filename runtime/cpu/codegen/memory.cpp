// Loads, stores and atomics. Each is checked once for the warp where its addresses are affine, and
// not at all where they are known to be legal. Whatever fails the check goes to the handler, which
// finds the allocation or reports the fault.
#include <algorithm>
#include <span>

#include "runtime/cpu/codegen/algebra.hpp"
#include "runtime/cpu/codegen/atomics.hpp"
#include "runtime/cpu/codegen/bounds.hpp"
#include "runtime/cpu/codegen/caching.hpp"

namespace ptxlab::cpu::codegen {
namespace {

using ir::Space;

/// Lanes further apart than this are treated as unrelated.
constexpr std::int64_t widest_span = 1 << 30;
/// In bytes, of loads that share a check.
constexpr std::int64_t widest_neighbourhood = 128;

/// The bytes of each lane that one gather can fetch.
constexpr std::int64_t widest_gather = 16;

/// Or may let another thread's write show.
bool may_write_memory(const Op& op) {
  return op.polls || op.kind == OpKind::opaque || op.kind > OpKind::load;
}

class MemoryStep {
 public:
  explicit MemoryStep(const Step& step)
      : step_(step),
        op_(step.op),
        ir_(step.ir),
        transfer_{ir_, ir_.getIntNTy(8 * op_.access.element_bytes), op_.access.count, step.active},
        bounds_(step),
        space_(bounds_.space),
        address_(bounds_.address) {}

  Results compile() {
    if (IrValue early = ir_.early_results.lookup(&op_)) return finish({early});
    if (!is_supported()) return {};
    if (op_.kind == OpKind::atomic) return finish(atomic());
    if (space_ == Space::local) return finish(local());
    const unsigned segments = flat_segments(address_);
    // A generic address may be of local memory, where each lane has its own word.
    if (op_.kind == OpKind::load && segments != 0 && space_ != Space::generic)
      return broadcast(segments);

    take_followers();
    Cases cases(ir_);
    if (!address_.is_regular() || !add_regular_case(cases)) add_irregular_cases(cases);
    IrValues elements = cases.otherwise([&] { return slowly(); });
    for (const Op* follower : llvm::reverse(followers_))
      ir_.early_results[follower] = elements.pop_back_val();
    return finish(elements);
  }

 private:
  [[nodiscard]] bool is_global() const { return bounds_.is_global(); }

  [[nodiscard]] bool is_supported() const {
    if (op_.kind == OpKind::atomic) {
      // The handler joins lanes on one global address into one update.
      const bool is_spread = is_global() && address_.bits() == 64 && flat_segments(address_) == 0;
      return (space_ == Space::shared || is_spread) && can_inline_atomic(op_, is_global());
    }
    if (is_global()) return op_.access.ordering == Ordering::weak && address_.bits() == 64;
    if (space_ == Space::local) return !ir_.program.has_stack;
    return space_ == Space::shared || (space_ == Space::constant && op_.kind == OpKind::load);
  }

  /// Where lanes are far apart, a load also fetches the elements after its own for the loads that
  /// will want them, as in an unrolled loop along each lane's row.
  void take_followers() {
    if (op_.kind != OpKind::load || op_.access.count != 1) return;
    if (address_.is_regular()) {
      const SegmentedValue affine = linearise(ir_, address_).first;
      const std::optional<Layout> layout = lay_out(affine);
      if (layout && !needs_gather(transfer_, *layout)) return;
    }
    const auto loads = neighbours();
    for (std::int64_t at = op_.access.bytes(); at < widest_gather; at += op_.access.bytes()) {
      const auto* next = llvm::find_if(loads, [&](const Op* load) {
        return load->offset == op_.offset + at && load->access.count == 1 &&
               !ir_.early_results.contains(load);
      });
      if (next == loads.end()) break;
      followers_.push_back(*next);
    }
    transfer_.count += followers_.size();
  }

  /// How far after this access the last of its followers starts.
  [[nodiscard]] std::uint64_t reach() const { return followers_.size() * op_.access.bytes(); }

  /// With addresses for starts. Empty if the offsets are too wild for one check to cover them.
  std::optional<Layout> lay_out(const SegmentedValue& affine) {
    const auto is_tame = [&](std::int64_t offset) {
      return offset > -widest_span && offset < widest_span && offset % op_.access.bytes() == 0;
    };
    if (!std::ranges::all_of(*affine.offsets, is_tame)) return {};
    Layout layout{{}, *affine.offsets};
    const unsigned lanes = warp_size / affine.bases.size();
    for (IrValue first : affine.bases) {
      const auto own = std::span(layout.offsets).subspan(layout.starts.size() * lanes, lanes);
      const std::int64_t least = std::ranges::min(own);
      for (std::int64_t& offset : own) offset -= least;
      layout.starts.push_back(least == 0 ? first : ir_.CreateAdd(first, Ir::like(first, least)));
    }
    return layout;
  }

  /// Whether all the lanes of a layout are legal.
  IrValue check(const Layout& layout) {
    const unsigned lanes = warp_size / layout.starts.size();
    transfer_.streams = llvm::all_of(
        layout.starts, [&](IrValue start) { return should_stream(step_, bounds_, start); });
    IrValue legal = ir_.getTrue();
    for (const auto& [segment, start] : llvm::enumerate(layout.starts)) {
      const auto own = std::span(layout.offsets).subspan(segment * lanes, lanes);
      legal = ir_.conjunction(legal, bounds_.is_legal(start, std::ranges::max(own) + reach()));
      if (is_global() && !transfer_.streams)
        prefetch(step_, bounds_, start, own, 1 + followers_.size());
    }
    return legal;
  }

  void add_layout_case(Cases& cases, Layout layout, IrValue condition, Odds odds) {
    cases.add(condition, odds, [&] {
      for (IrValue& start : layout.starts) start = bounds_.pointer(start);
      if (op_.kind == OpKind::store && layout.offsets == Offsets{} && layout.starts.size() == 1)
        return store_once(layout.starts[0]);
      return move(layout);
    });
  }

  /// False if what it leaves is too common for the handler.
  bool add_regular_case(Cases& cases) {
    const auto [affine, holds] = linearise(ir_, address_);
    const std::optional<Layout> layout = lay_out(affine);
    if (!layout) return false;
    if (is_global() && op_.kind == OpKind::load && !needs_gather(transfer_, *layout))
      ++ir_.regular_global_loads;
    IrValue legal = ir_.conjunction(holds, check(*layout));
    const bool is_enough =
        is_global() || step_.active.scalar() != nullptr || legal == ir_.getTrue();
    // Inactive lanes are often just outside a block's small shared memory.
    const std::optional<Layout> narrow = is_enough || space_ != Space::shared ? std::nullopt
                                         : address_.bits() == 32
                                             ? layout
                                             : lay_out(truncate(ir_, address_).affine);
    if (!narrow || std::ranges::max(narrow->offsets) > shared_margin) {
      add_layout_case(cases, *layout, legal, Odds::likely);
      return is_enough;
    }
    Cases checks(ir_);
    checks.add(legal, Odds::even, [&] { return IrValues{ir_.getTrue()}; });
    legal = checks.otherwise([&] {
      IrValue is_safe = are_legal(bounds_.spread(reach()));
      for (IrValue start : narrow->starts)
        is_safe = ir_.conjunction(is_safe, bounds_.is_in_margin(start));
      return IrValues{is_safe};
    })[0];
    add_layout_case(cases, *narrow, legal, Odds::likely);
    return true;
  }

  IrValue are_legal(const Bounds::Spread& spread) {
    return ir_.CreateNot(any_lane(ir_, both(ir_, step_.active, spread.illegal)));
  }

  /// So that a gather can read in every lane.
  Scatter made_harmless(const Bounds::Spread& spread) {
    if (op_.kind != OpKind::load) return spread.scatter;
    return {spread.scatter.base,
            vector_of(ir_, blend(ir_, step_.active, lanes_of(ir_, spread.scatter.offsets),
                                 lanes_of(ir_, spread.harmless)))};
  }

  /// Addresses that could not be proved contiguous often are, along each row of the block.
  void add_contiguous_case(Cases& cases, const Bounds::Spread& spread) {
    const std::uint32_t width = ir_.block().size[0];
    const bool has_rows = width < ir_.block().threads() && (width == 8 || width == 16);
    const unsigned lanes = has_rows ? width : warp_size;
    IrValue offsets = spread.scatter.offsets;
    Offsets steps;
    for (unsigned lane = 0; lane < warp_size; ++lane)
      steps[lane] = lane % lanes * op_.access.bytes();
    IrValues firsts;
    IrValue holds = ir_.getTrue();
    for (unsigned lane = 0; lane < warp_size; lane += lanes) {
      firsts.push_back(ir_.CreateExtractElement(offsets, lane));
      if (step_.active.constant() == 1) continue;
      // A first lane that is not active may point anywhere.
      holds = ir_.conjunction(holds, bounds_.is_inside(spread, firsts.back()));
    }
    IrValue guess = vector_of(ir_, {.affine = make_affine(ir_, firsts, steps)});
    const LaneValue differs = lanes_of(ir_, ir_.CreateICmpNE(offsets, guess));
    holds = ir_.conjunction(holds, ir_.CreateNot(any_lane(ir_, both(ir_, step_.active, differs))));
    cases.add(holds, Odds::even, [&] {
      for (IrValue& first : firsts)
        first = ir_.CreatePtrAdd(spread.scatter.base, ir_.CreateZExt(first, ir_.getInt64Ty()));
      prefetch_onward(step_, bounds_, firsts[0]);
      return move(Layout{firsts, steps});
    });
  }

  void add_irregular_cases(Cases& cases) {
    const Bounds::Spread spread = bounds_.spread(reach());
    cases.add(are_legal(spread), Odds::likely, [&] {
      Cases ways(ir_);
      const bool is_known_to_stray = address_.is_regular();
      if (op_.kind == OpKind::load && op_.access.element_bytes == 4 && spread.limit != nullptr) {
        if (!is_known_to_stray) {
          add_close_load(ways, transfer_, spread.scatter, spread.limit,
                         [&](IrValue first) { prefetch_onward(step_, bounds_, first); });
        }
      } else if (!is_known_to_stray && space_ != Space::constant) {
        add_contiguous_case(ways, spread);
      }
      return ways.otherwise([&] {
        prefetch_rows(step_, bounds_, spread.scatter, transfer_.count);
        return move(made_harmless(spread));
      });
    });
  }

  void add_scattered_case(Cases& cases, llvm::function_ref<IrValues(const Scatter&)> body) {
    const Bounds::Spread spread = bounds_.spread(0);
    cases.add(are_legal(spread), Odds::likely, [&] { return body(made_harmless(spread)); });
  }

  IrValues stored_values() {
    IrValues values;
    for (unsigned i = 1; i < op_.ins; ++i) {
      values.push_back(
          ir_.CreateTrunc(vector_of(ir_, step_.bits(i)), Ir::row_of(transfer_.element)));
    }
    return values;
  }

  template <class Places>
  IrValues move(const Places& places) {
    if (op_.kind == OpKind::load) return load(transfer_, places);
    store(transfer_, places, stored_values());
    return {};
  }

  /// All lanes store to one address, so the last wins.
  IrValues store_once(IrValue address) {
    IrValue last =
        ir_.CreateXor(ir_.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, mask_bits(ir_, step_.active),
                                                ir_.getTrue()),
                      31);
    std::uint64_t offset = 0;
    for (IrValue value : stored_values()) {
      ir_.CreateAlignedStore(ir_.CreateExtractElement(value, last),
                             ir_.byte_address(address, offset), llvm::Align());
      offset += op_.access.element_bytes;
    }
    return {};
  }

  IrValues slowly() {
    IrValues rows = call_handler(step_, true);
    for (const Op* follower : followers_)
      rows.append(call_handler({ir_, *follower, step_.in, step_.active}, true));
    for (IrValue& row : rows) row = ir_.CreateTrunc(row, Ir::row_of(transfer_.element));
    return rows;
  }

  IrValue extended(IrValue element) {
    if (op_.access.element_bytes >= 4) return element;
    return ir_.CreateIntCast(element, Ir::shaped(element, ir_.getInt32Ty()),
                             ir::is_signed(op_.type));
  }

  LaneValues finish(const IrValues& elements) {
    LaneValues values;
    for (IrValue element : elements) values.push_back(lanes_of(ir_, extended(element)));
    return values;
  }

  /// This load and those after it that one check can cover: they are near it through the same
  /// register, as in an unrolled loop, and nothing between them can write memory.
  [[nodiscard]] llvm::SmallVector<const Op*, 8> neighbours() const {
    llvm::SmallVector<const Op*, 8> found = {&op_};
    const ValueId address = ir_.program.sources(op_)[0];
    const auto is_plain = [](const Op& op) {
      return op.guard == none && op.access.ordering == Ordering::weak;
    };
    if (!is_plain(op_)) return found;
    const Op* previous = &op_;
    for (const Op& op : step_.following) {
      if (may_write_memory(op) ||
          llvm::is_contained(ir_.program.results(*std::exchange(previous, &op)), address)) {
        break;
      }
      if (op.kind == OpKind::load && is_plain(op) && ir_.program.sources(op)[0] == address &&
          op.access.space == op_.access.space && op.access.bytes() == op_.access.bytes() &&
          std::abs(op.offset - op_.offset) <= widest_neighbourhood &&
          (op.offset - op_.offset) % op_.access.bytes() == 0) {
        found.push_back(&op);
      }
    }
    return found;
  }

  /// Has the handler run `load`, and copies what each segment got to its place in `copies`.
  void load_into(const Op& load, const IrValues& copies, std::int64_t offset) {
    call_handler({ir_, load, step_.in, step_.active}, true);
    const unsigned lanes = warp_size / copies.size();
    for (const ValueId id : ir_.program.results(load)) {
      for (unsigned first = 0; first < warp_size; first += lanes) {
        IrValue own = ir_.CreateOr(ir_.CreateAnd(mask_bits(ir_, step_.active), all_lanes << first),
                                   lane_bit(first + lanes - 1));
        IrValue lane = ir_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, own, ir_.getTrue());
        IrValue element = ir_.CreateTrunc(ir_.CreateExtractElement(load_row(ir_, id), lane),
                                          ir_.getIntNTy(8 * load.access.element_bytes));
        ir_.CreateAlignedStore(element, ir_.byte_address(copies[first / lanes], offset),
                               llvm::Align());
      }
      offset += load.access.element_bytes;
    }
  }

  /// Gives this load and its neighbours a pointer for each segment: to the memory itself if the
  /// check passes, and else to a copy that the handlers have made.
  void check_neighbourhood(unsigned segments) {
    const auto loads = neighbours();
    const auto [first, last] = std::ranges::minmax(loads, {}, &Op::offset);
    const std::int64_t least = first->offset;
    const std::int64_t span = last->offset - least;
    IrValues starts = resegmented(ir_, address_.affine, segments).bases;
    IrValue legal = ir_.getTrue();
    for (IrValue& start : starts) {
      if (least != op_.offset) start = ir_.CreateAdd(start, Ir::like(start, least - op_.offset));
      legal = ir_.conjunction(legal, bounds_.is_legal(start, span));
    }
    Cases cases(ir_);
    cases.add(legal, Odds::likely, [&] {
      IrValues pointers;
      for (IrValue start : starts) pointers.push_back(bounds_.pointer(start));
      return pointers;
    });
    const IrValues pointers = cases.otherwise([&] {
      IrValues copies;
      for (unsigned i = 0; i < segments; ++i)
        copies.push_back(ir_.stack_space(span + op_.access.bytes()));
      for (const Op* load : loads) load_into(*load, copies, load->offset - least);
      return copies;
    });
    for (const Op* load : loads) {
      IrValues& own = ir_.checked_loads[load] = {};
      for (IrValue start : pointers) own.push_back(ir_.byte_address(start, load->offset - least));
    }
  }

  /// One scalar load for each segment, whose lanes share an address.
  LaneValues broadcast(unsigned segments) {
    if (!ir_.checked_loads.contains(&op_)) check_neighbourhood(segments);
    LaneValues values;
    for (unsigned i = 0; i < op_.outs; ++i) {
      IrValues bases;
      for (IrValue start : ir_.checked_loads[&op_]) {
        bases.push_back(extended(ir_.CreateAlignedLoad(
            transfer_.element, ir_.byte_address(start, i * op_.access.element_bytes),
            llvm::Align())));
      }
      values.push_back({.affine = make_affine(ir_, bases, {})});
    }
    return values;
  }

  /// In local memory a lane's words are a row apart, so each is a transfer of its own.
  template <class Place>
  IrValues move_words(Place&& place_of_word) {
    const unsigned element_bytes = op_.access.element_bytes;
    const Transfer piece{ir_, ir_.getIntNTy(8 * std::min(element_bytes, 4U)), 1, step_.active};
    const IrValues sources = stored_values();
    IrValues results(op_.outs, llvm::Constant::getNullValue(Ir::row_of(transfer_.element)));
    for (unsigned byte = 0; byte < op_.access.bytes(); byte += piece.element_bytes()) {
      const auto place = place_of_word(byte / 4 * sizeof(Row32) + byte % 4);
      const unsigned shift = byte % element_bytes * 8;
      if (op_.kind == OpKind::store) {
        store(piece, place,
              {ir_.CreateTrunc(ir_.CreateLShr(sources[byte / element_bytes], shift),
                               Ir::row_of(piece.element))});
      } else {
        IrValue& result = results[byte / element_bytes];
        result = ir_.CreateOr(
            ir_.CreateShl(ir_.CreateZExt(load(piece, place)[0], result->getType()), shift), result);
      }
    }
    return results;
  }

  IrValues local() {
    Offsets lane_offsets;
    for (unsigned lane = 0; lane < warp_size; ++lane) lane_offsets[lane] = 4 * lane;
    const auto interleaved = [&](IrValue address) {
      return ir_.CreateOr(ir_.CreateShl(ir_.CreateAnd(address, Ir::like(address, ~3ULL)), 5),
                          ir_.CreateAnd(address, 3));
    };
    Cases cases(ir_);
    if (IrValue address = address_.scalar()) {
      cases.add(bounds_.is_legal(address, 0), Odds::likely, [&] {
        IrValue row = bounds_.pointer(interleaved(address));
        return move_words(
            [&](std::uint64_t at) { return Layout{{ir_.byte_address(row, at)}, lane_offsets}; });
      });
    } else {
      add_scattered_case(cases, [&](const Scatter& scatter) {
        IrValue offsets = ir_.CreateAdd(interleaved(scatter.offsets),
                                        ir_.row_constant(ir_.getInt32Ty(), lane_offsets));
        return move_words(
            [&](std::uint64_t at) { return Scatter{ir_.byte_address(scatter.base, at), offsets}; });
      });
    }
    return cases.otherwise([&] { return slowly(); });
  }

  IrValues atomic() {
    Cases cases(ir_);
    add_scattered_case(cases, [&](const Scatter& scatter) {
      IrValue seen =
          for_each_lane(transfer_, scatter, stored_values(), [&](IrValue cell, const IrValues& in) {
            IrValue old = update_cell(ir_, op_, is_global(), cell, in);
            return op_.polls ? old : nullptr;
          });
      // A result that does not count as polling is never read.
      return IrValues(op_.outs, seen != nullptr
                                    ? seen
                                    : llvm::Constant::getNullValue(Ir::row_of(transfer_.element)));
    });
    return cases.otherwise([&] { return slowly(); });
  }

  const Step& step_;
  const Op& op_;
  Ir& ir_;
  Transfer transfer_;
  Bounds bounds_;
  Space space_;
  const LaneValue& address_;
  llvm::SmallVector<const Op*, 4> followers_;
};

}  // namespace

Results compile_memory(const Step& step) {
  const OpKind kind = step.op.kind;
  if (kind != OpKind::load && kind != OpKind::store && kind != OpKind::atomic) return {};
  return MemoryStep(step).compile();
}

}  // namespace ptxlab::cpu::codegen

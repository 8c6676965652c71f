// Loads, stores and atomics. Each is checked once for the warp where its addresses are affine, and
// not at all where they are known to be legal. Whatever fails the check goes to the handler, which
// finds the allocation or reports the fault.
#include <algorithm>
#include <span>

#include "runtime/cpu/codegen/algebra.hpp"
#include "runtime/cpu/codegen/atomics.hpp"
#include "runtime/cpu/codegen/step.hpp"
#include "runtime/cpu/codegen/transfers.hpp"
#include "runtime/events/windows.hpp"

namespace ptxlab::cpu::codegen {
namespace {

using ir::Space;

/// Lanes further apart than this are treated as unrelated.
constexpr std::int64_t widest_span = 1 << 30;
/// In bytes, of loads that share a check.
constexpr std::int64_t widest_neighbourhood = 128;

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
        space_(op_.access.space),
        address_(add(ir_, step.bits(0), constant(ir_, step.in[0].type(), op_.offset))) {
    for (const Space space : {Space::shared, Space::local, Space::constant}) {
      const llvm::ConstantRange window({64, window_of(space)},
                                       {64, window_of(space) + (1ULL << 32)});
      if (space_ != Space::generic || address_.bits() != 64 ||
          !window.contains(fact_of(ir_, address_).range))
        continue;
      space_ = space;
      address_ = truncate(ir_, address_);
    }
    if (is_global()) buffer_ = ir_.arguments.buffer_of(op_);
    if (space_ == Space::shared && ir_.program.uses_clusters) {
      IrValue rank = ir_.from_context(ir_.getInt32Ty(), offsetof(BlockContext, rank));
      llvm::Type* type = address_.type();
      IrValue back = ir_.CreateMul(ir_.CreateZExt(rank, type),
                                   llvm::ConstantInt::getSigned(type, -std::int64_t{rank_stride}));
      address_ = add(ir_, address_, lanes_of(ir_, back));
    }
  }

  Results compile() {
    if (!is_supported()) return {};
    if (op_.kind == OpKind::atomic) return finish(atomic());
    if (space_ == Space::local) return finish(local());
    const unsigned segments = flat_segments(address_);
    // A generic address may be of local memory, where each lane has its own word.
    if (op_.kind == OpKind::load && segments != 0 && space_ != Space::generic)
      return broadcast(segments);

    Cases cases(ir_);
    if (address_.vector == nullptr) {
      const auto [affine, holds] = linearise(ir_, address_);
      const bool is_regular = add_affine_case(cases, affine, holds, Odds::likely);
      // Inactive lanes are outside a block's small shared memory too often to leave to the handler.
      const bool is_enough = is_global() || step_.active.scalar() != nullptr;
      if (cases.is_complete() || (is_regular && is_enough))
        return finish(cases.otherwise([&] { return slowly(); }));
    }
    IrValue addresses = vector_of(ir_, address_);
    if (is_global()) add_contiguous_case(cases, addresses);
    add_scattered_case(cases, addresses, [&](const Scatter& scatter) { return move(scatter); });
    return finish(cases.otherwise([&] { return slowly(); }));
  }

 private:
  [[nodiscard]] bool is_global() const {
    return space_ == Space::global || space_ == Space::generic;
  }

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

  /// The bytes that are there whatever the launch.
  [[nodiscard]] std::uint64_t certain_bytes() const {
    if (buffer_ != nullptr) return buffer_->known_size;
    return space_ == Space::shared     ? std::max(ir_.program.dynamic_shared_offset,
                                                  ir_.request.specialisation.shared_bytes)
           : space_ == Space::constant ? ir_.request.constant_bytes
           : space_ == Space::local    ? round_up(ir_.program.frame_bytes, 32)
                                       : 0;
  }

  IrValue cached(std::size_t member) {
    IrValue ranges = ir_.from_context(ir_.getPtrTy(), offsetof(BlockContext, cached_ranges));
    return ir_.CreateLoad(ir_.getInt64Ty(),
                          ir_.byte_address(ranges, op_.access.cache * sizeof(Range) + member));
  }

  IrValue begin() { return buffer_ != nullptr ? buffer_->begin : cached(offsetof(Range, begin)); }

  IrValue size() {
    if (is_global()) return buffer_ != nullptr ? buffer_->size : cached(offsetof(Range, size));
    if (space_ != Space::shared || !ir_.block().has_dynamic_shared)
      return ir_.getInt64(certain_bytes());
    return ir_.from_context(ir_.getInt64Ty(), offsetof(BlockContext, shared_bytes));
  }

  IrValue base() {
    if (is_global()) return llvm::ConstantPointerNull::get(ir_.getPtrTy());
    if (space_ == Space::local) return ir_.from_frame(ir_.getPtrTy(), offsetof(WarpFrame, local));
    return ir_.from_context(ir_.getPtrTy(), space_ == Space::shared
                                                ? offsetof(BlockContext, shared)
                                                : offsetof(BlockContext, constant_bank));
  }

  IrValue pointer(IrValue address) {
    if (is_global()) return ir_.CreateIntToPtr(address, ir_.getPtrTy());
    return ir_.CreatePtrAdd(base(), ir_.CreateZExt(address, ir_.getInt64Ty()));
  }

  /// Whether `first` is aligned, and in bounds up to `span` further. Works on vectors too.
  IrValue is_legal(IrValue first, std::uint64_t span) {
    const Fact fact = ir_.facts.of(first);
    const auto spread = [&](IrValue scalar) {
      scalar = ir_.CreateTrunc(scalar, first->getType()->getScalarType());
      return first->getType()->isVectorTy() ? ir_.CreateVectorSplat(warp_size, scalar) : scalar;
    };
    IrValue legal = llvm::ConstantInt::getTrue(Ir::shaped(first, ir_.getInt1Ty()));
    IrValue offset = is_global() ? ir_.arguments.distance(first, begin()) : first;
    if (span >= certain_bytes() ||
        ir_.facts.of(offset).range.getUnsignedMax().uge(certain_bytes() - span)) {
      IrValue limit = size();
      if (span != 0)
        limit = ir_.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, limit, ir_.getInt64(span));
      legal = ir_.CreateICmpULT(offset, spread(limit));
    }
    if (fact.zeros >= static_cast<unsigned>(std::countr_zero(op_.access.bytes()))) return legal;
    return conjunction(legal, ir_.CreateIsNull(ir_.CreateAnd(first, op_.access.bytes() - 1)));
  }

  IrValue conjunction(IrValue a, IrValue b) {
    if (a == Ir::like(a, 1)) return b;
    return b == Ir::like(b, 1) ? a : ir_.CreateAnd(a, b);
  }

  /// Fetches what this warp of a later block will want. A warp is too little work for the host to
  /// see that far by itself, and the rows of a two-dimensional block are too many streams for it.
  void prefetch(IrValue start, std::int64_t bytes) {
    constexpr std::int64_t line = 64;
    constexpr std::int64_t threads_ahead = 768;
    constexpr int to_second_level = 2;
    const std::int64_t slope = ir_.facts.slope(start);
    if (slope <= 0 || slope > widest_span) return;
    const std::int64_t blocks_ahead =
        std::max<std::int64_t>(threads_ahead / ir_.block().threads(), 1);
    if (bytes > 8 * line) {
      // Lanes this far apart usually walk along rows of their own, so each step fetches for one.
      const std::int64_t stride = bytes / (warp_size - 1) / line * line;
      if (stride == 0) return;
      IrValue lane =
          ir_.CreateAnd(ir_.CreateLShr(start, std::countr_zero(op_.access.bytes())), warp_size - 1);
      start = ir_.CreateAdd(start, ir_.CreateMul(lane, ir_.getInt64(stride)));
      bytes = std::min(stride, 2 * line);
    }
    for (std::int64_t at = 0; at < bytes; at += line) {
      ir_.CreateIntrinsic(llvm::Intrinsic::prefetch, {ir_.getPtrTy()},
                          {ir_.byte_address(pointer(start), blocks_ahead * slope + at),
                           ir_.getInt32(0), ir_.getInt32(to_second_level), ir_.getInt32(1)});
    }
  }

  /// False if the offsets are too irregular for one check to cover them.
  bool add_affine_case(Cases& cases, const SegmentedValue& affine, IrValue holds, Odds odds) {
    const auto is_tame = [&](std::int64_t offset) {
      return offset > -widest_span && offset < widest_span && offset % op_.access.bytes() == 0;
    };
    if (!std::ranges::all_of(*affine.offsets, is_tame)) return false;
    Offsets offsets = *affine.offsets;
    IrValues starts;
    const unsigned lanes = warp_size / affine.bases.size();
    for (IrValue first : affine.bases) {
      const std::span<std::int64_t> own = std::span(offsets).subspan(starts.size() * lanes, lanes);
      const auto [least, most] = std::ranges::minmax(own);
      for (std::int64_t& offset : own) offset -= least;
      starts.push_back(least == 0 ? first : ir_.CreateAdd(first, Ir::like(first, least)));
      holds = conjunction(holds, is_legal(starts.back(), most - least));
      if (is_global()) prefetch(starts.back(), most - least + op_.access.bytes());
    }
    cases.add(holds, odds, [&] {
      for (IrValue& start : starts) start = pointer(start);
      if (op_.kind == OpKind::store && offsets == Offsets{} && starts.size() == 1)
        return store_once(starts[0]);
      return move(Layout{starts, offsets});
    });
    return true;
  }

  /// Addresses that could not be proved contiguous often are.
  void add_contiguous_case(Cases& cases, IrValue addresses) {
    Offsets steps;
    for (unsigned lane = 0; lane < warp_size; ++lane) steps[lane] = lane * op_.access.bytes();
    const SegmentedValue guess =
        make_affine(ir_, {ir_.CreateExtractElement(addresses, std::uint64_t{0})}, steps);
    const LaneValue differs =
        lanes_of(ir_, ir_.CreateICmpNE(addresses, vector_of(ir_, {.affine = guess})));
    add_affine_case(cases, guess, ir_.CreateNot(any_lane(ir_, both(ir_, step_.active, differs))),
                    Odds::even);
  }

  void add_scattered_case(Cases& cases, IrValue addresses,
                          llvm::function_ref<IrValues(const Scatter&)> body) {
    const LaneValue illegal = inverse(ir_, lanes_of(ir_, is_legal(addresses, 0)));
    cases.add(ir_.CreateNot(any_lane(ir_, both(ir_, step_.active, illegal))), Odds::likely, [&] {
      IrValue offsets =
          is_global() ? addresses : ir_.CreateTrunc(addresses, Ir::row_of(ir_.getInt32Ty()));
      if (op_.kind == OpKind::load) {
        const LaneValue harmless = lanes_of(ir_, is_global() ? begin() : ir_.getInt32(0));
        offsets = vector_of(ir_, blend(ir_, step_.active, lanes_of(ir_, offsets), harmless));
      }
      return body({base(), offsets});
    });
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
      legal = conjunction(legal, is_legal(start, span));
    }
    Cases cases(ir_);
    cases.add(legal, Odds::likely, [&] {
      IrValues pointers;
      for (IrValue start : starts) pointers.push_back(pointer(start));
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
      cases.add(is_legal(address, 0), Odds::likely, [&] {
        IrValue row = pointer(interleaved(address));
        return move_words(
            [&](std::uint64_t at) { return Layout{{ir_.byte_address(row, at)}, lane_offsets}; });
      });
    } else {
      add_scattered_case(cases, vector_of(ir_, address_), [&](const Scatter& scatter) {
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
    add_scattered_case(cases, vector_of(ir_, address_), [&](const Scatter& scatter) {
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
  Space space_;
  LaneValue address_;
  const Buffer* buffer_ =
      nullptr;  ///< Where a global address most likely points, if that is known.
};

}  // namespace

Results compile_memory(const Step& step) {
  const OpKind kind = step.op.kind;
  if (kind != OpKind::load && kind != OpKind::store && kind != OpKind::atomic) return {};
  return MemoryStep(step).compile();
}

}  // namespace ptxlab::cpu::codegen

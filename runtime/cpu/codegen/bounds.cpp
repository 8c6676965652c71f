#include "runtime/cpu/codegen/bounds.hpp"

#include "runtime/cpu/codegen/algebra.hpp"
#include "runtime/events/windows.hpp"

namespace ptxlab::cpu::codegen {

using ir::Space;

LaneValue address_of(const Step& step) {
  return add(step.ir, step.bits(0), constant(step.ir, step.in[0].type(), step.op.offset));
}

Bounds::Bounds(const Step& step)
    : space(step.op.access.space), address(address_of(step)), ir_(step.ir), op_(step.op) {
  for (const Space candidate : {Space::shared, Space::local, Space::constant}) {
    const llvm::ConstantRange window({64, window_of(candidate)},
                                     {64, window_of(candidate) + (1ULL << 32)});
    if (space != Space::generic || address.bits() != 64 ||
        !window.contains(fact_of(ir_, address).range))
      continue;
    space = candidate;
    address = truncate(ir_, address);
  }
  if (is_global()) buffer = ir_.arguments.buffer_of(op_);
  if (space == Space::shared && ir_.program.uses_clusters) {
    IrValue rank = ir_.from_context(ir_.getInt32Ty(), offsetof(BlockContext, rank));
    llvm::Type* type = address.type();
    IrValue back = ir_.CreateMul(ir_.CreateZExt(rank, type),
                                 llvm::ConstantInt::getSigned(type, -std::int64_t{rank_stride}));
    address = add(ir_, address, lanes_of(ir_, back));
  }
}

/// The bytes that are there in every launch of this code.
std::uint64_t Bounds::certain_bytes() const {
  switch (space) {
    case Space::shared:
      return std::max(ir_.program.dynamic_shared_offset, ir_.request.specialisation.shared_bytes);
    case Space::constant: return ir_.request.constant_bytes;
    case Space::local: return round_up(ir_.program.frame_bytes, 32);
    default: return buffer != nullptr ? buffer->known_size : 0;
  }
}

IrValue Bounds::cached(std::size_t member) {
  IrValue ranges = ir_.from_context(ir_.getPtrTy(), offsetof(BlockContext, cached_ranges));
  return ir_.CreateLoad(ir_.getInt64Ty(),
                        ir_.byte_address(ranges, op_.access.cache * sizeof(Range) + member));
}

IrValue Bounds::begin() {
  return buffer != nullptr ? buffer->begin : cached(offsetof(Range, begin));
}

IrValue Bounds::size() {
  if (is_global()) return buffer != nullptr ? buffer->size : cached(offsetof(Range, size));
  if (space != Space::shared || !ir_.block().has_dynamic_shared)
    return ir_.getInt64(certain_bytes());
  return ir_.from_context(ir_.getInt64Ty(), offsetof(BlockContext, shared_bytes));
}

/// The first offset that is not legal.
IrValue Bounds::limit(std::uint64_t span) {
  if (span == 0) return size();
  return ir_.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, size(), ir_.getInt64(span));
}

IrValue Bounds::base() {
  if (is_global()) return llvm::ConstantPointerNull::get(ir_.getPtrTy());
  if (space == Space::local) return ir_.from_frame(ir_.getPtrTy(), offsetof(WarpFrame, local));
  return ir_.from_context(ir_.getPtrTy(), space == Space::shared
                                              ? offsetof(BlockContext, shared)
                                              : offsetof(BlockContext, constant_bank));
}

IrValue Bounds::pointer(IrValue at) {
  if (is_global()) return ir_.CreateIntToPtr(at, ir_.getPtrTy());
  return ir_.CreatePtrAdd(base(), ir_.CreateSExt(at, ir_.getInt64Ty()));
}

IrValue Bounds::is_aligned(IrValue first) {
  if (ir_.facts.of(first).zeros >= static_cast<unsigned>(std::countr_zero(op_.access.bytes())))
    return llvm::ConstantInt::getTrue(Ir::shaped(first, ir_.getInt1Ty()));
  return ir_.CreateIsNull(ir_.CreateAnd(first, op_.access.bytes() - 1));
}

IrValue Bounds::is_legal(IrValue first, std::uint64_t span) {
  IrValue offset = is_global() ? ir_.arguments.distance(first, begin()) : first;
  if (span < certain_bytes() &&
      ir_.facts.of(offset).range.getUnsignedMax().ult(certain_bytes() - span))
    return is_aligned(first);
  IrValue end = ir_.CreateTrunc(limit(span), first->getType()->getScalarType());
  if (first->getType()->isVectorTy()) end = ir_.CreateVectorSplat(warp_size, end);
  return ir_.conjunction(ir_.CreateICmpULT(offset, end), is_aligned(first));
}

IrValue Bounds::is_in_margin(IrValue first) {
  return ir_.CreateICmpULT(
      ir_.CreateAdd(first, ir_.getInt32(shared_margin)),
      ir_.CreateAdd(ir_.CreateTrunc(size(), ir_.getInt32Ty()), ir_.getInt32(2 * shared_margin)));
}

IrValue Bounds::is_inside(const Spread& spread, IrValue offset) {
  if (spread.limit != nullptr) return ir_.CreateICmpULT(offset, spread.limit);
  return ir_.CreateICmpULT(ir_.CreateSub(offset, begin()), size());
}

/// For one address plus a scaled index: finds the legal indices, and tests the lanes against them.
std::optional<Bounds::Spread> Bounds::spread_index(std::uint64_t span) {
  IrValue start = LaneValue{.affine = address.affine}.scalar();
  if (address.scale < op_.access.bytes() || !std::has_single_bit<std::uint64_t>(address.scale) ||
      address.scale > INT32_MAX || start == nullptr ||
      (is_global() && (buffer == nullptr || !buffer->is_small)))
    return {};
  const unsigned shift = std::countr_zero<std::uint64_t>(address.scale);
  IrValue offset = is_global() ? ir_.arguments.distance(start, begin()) : start;
  const std::int64_t least = address.index_is_signed ? INT32_MIN : 0;
  const auto first_index_from = [&](IrValue bytes) {
    IrValue index = ir_.CreateNeg(ir_.CreateAShr(ir_.CreateSub(offset, bytes), shift));
    return ir_.CreateBinaryIntrinsic(
        llvm::Intrinsic::smin,
        ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, index, ir_.getInt64(least)),
        ir_.getInt64(least + (std::int64_t{1} << 32)));
  };
  IrValue first = first_index_from(ir_.getInt64(0));
  IrValue count = ir_.CreateSub(first_index_from(limit(span)), first);
  IrValue is_near =
      ir_.CreateICmpULT(ir_.CreateAdd(offset, ir_.getInt64(1ULL << 62)), ir_.getInt64(1ULL << 63));
  count = ir_.CreateSelect(ir_.conjunction(is_near, is_aligned(start)), count, ir_.getInt64(0));

  const auto narrow = [&](IrValue wide) {
    return lanes_of(ir_, ir_.CreateTrunc(wide, ir_.getInt32Ty()));
  };
  const LaneValue index = index_of(ir_, address);
  const LaneValue illegal = compare(ir_, llvm::CmpInst::ICMP_UGE,
                                    add(ir_, index, narrow(ir_.CreateNeg(first))), narrow(count));
  return Spread{{is_global() ? pointer(begin()) : base(),
                 vector_of(ir_, add(ir_, scaled(ir_, index, address.scale), narrow(offset)))},
                illegal,
                ir_.getInt32(0),
                ir_.CreateTrunc(size(), ir_.getInt32Ty())};
}

Bounds::Spread Bounds::spread(std::uint64_t span) {
  if (std::optional<Spread> indexed = spread_index(span)) return *indexed;
  IrValue addresses = vector_of(ir_, address);
  const LaneValue illegal = inverse(ir_, lanes_of(ir_, is_legal(addresses, span)));
  if (is_global() && (buffer == nullptr || !buffer->is_small))
    return {{base(), addresses}, illegal, begin(), nullptr};
  IrValue offsets = is_global() ? ir_.arguments.distance(addresses, begin()) : addresses;
  return {{is_global() ? pointer(begin()) : base(),
           ir_.CreateTrunc(offsets, Ir::row_of(ir_.getInt32Ty()))},
          illegal,
          ir_.getInt32(0),
          ir_.CreateTrunc(size(), ir_.getInt32Ty())};
}

}  // namespace ptxlab::cpu::codegen

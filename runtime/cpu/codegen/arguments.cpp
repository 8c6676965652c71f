#include "runtime/cpu/codegen/arguments.hpp"

#include "runtime/cpu/codegen/ir.hpp"

namespace ptxlab::cpu::codegen {
namespace {

/// The origin of a register before any instruction that writes it has been seen.
constexpr std::uint32_t unseen = none - 1;
/// A pointer moves through one more back edge with each pass.
constexpr unsigned most_tracing_passes = 8;
constexpr unsigned longest_sum = 12;

}  // namespace

void Arguments::load() {
  llvm::Type* wide = ir_.getInt64Ty();
  IrValue parameters = ir_.from_context(ir_.getPtrTy(), offsetof(BlockContext, parameters));
  IrValue ranges = ir_.from_context(ir_.getPtrTy(), offsetof(BlockContext, argument_ranges));
  for (const Argument& argument : ir_.request.specialisation.arguments) {
    const unsigned bits = 8 * argument.bytes;
    const std::size_t range = buffers_.size() * sizeof(Range);
    Buffer& buffer = buffers_.emplace_back();
    buffer.is_small = argument.is_small;
    if (argument.is_pointer) buffer.begin = ir_.invariant(wide, ranges, range);
    if (argument.extent) {
      const auto [before, size] = *argument.extent;
      buffer.size = ir_.getInt64(buffer.known_size = size);
      ir_.facts.assume(buffer.begin,
                       {Fact::unknown(bits).range,
                        std::min<unsigned>(argument.zeros, std::countr_zero(before))});
      values_.push_back(before == 0 ? buffer.begin
                                    : ir_.CreateAdd(buffer.begin, ir_.getInt64(before)));
    } else if (argument.value) {
      values_.push_back(ir_.getIntN(bits, *argument.value));
    } else {
      if (argument.is_pointer)
        buffer.size = ir_.invariant(wide, ranges, range + sizeof(Range::begin));
      values_.push_back(ir_.invariant(ir_.getIntNTy(bits), parameters, argument.offset));
      ir_.facts.assume(values_.back(), {Fact::unknown(bits).range, argument.zeros});
    }
  }
  trace_pointers();
}

std::uint32_t Arguments::index_of(const Op& op) const {
  const std::vector<Argument>& all = ir_.request.specialisation.arguments;
  const std::pair<std::int64_t, std::uint32_t> key(op.offset, ir::bit_width(op.type) / 8);
  const auto key_of = [](const Argument& argument) {
    return decltype(key)(argument.offset, argument.bytes);
  };
  const auto found = std::ranges::lower_bound(all, key, {}, key_of);
  return found != all.end() && key_of(*found) == key ? found - all.begin() : none;
}

IrValue Arguments::value_of(const Op& op) const {
  const std::uint32_t index = index_of(op);
  return index != none ? values_[index] : nullptr;
}

std::uint32_t Arguments::origin_of_result(const Op& op) const {
  const auto source = [&](unsigned i) { return origins_[ir_.program.sources(op)[i]]; };
  switch (op.kind) {
    case OpKind::parameter: {
      const std::uint32_t index = index_of(op);
      return index != none && buffers_[index].begin != nullptr ? index : none;
    }
    case OpKind::move: return source(0);
    case OpKind::mad:
    case OpKind::mad_wide: return source(2);
    case OpKind::select: return source(0) == source(1) ? source(0) : none;
    case OpKind::sub: return source(1) == none ? source(0) : none;
    case OpKind::add: return source(0) == none ? source(1) : source(1) == none ? source(0) : none;
    default: return none;
  }
}

void Arguments::trace_pointers() {
  const Program& program = ir_.program;
  for (const Value& value : program.values)
    origins_.push_back(value.is_constant() || value.width != Width::b64 ? none : unseen);
  bool changed = true;
  for (unsigned pass = 0; changed && pass < most_tracing_passes; ++pass) {
    changed = false;
    for (const Op& op : program.ops) {
      const std::uint32_t origin = origin_of_result(op);
      for (const ValueId id : program.results(op)) {
        if (origin == unseen || origins_[id] == origin || origins_[id] == none) continue;
        origins_[id] = origins_[id] == unseen ? origin : none;
        changed = true;
      }
    }
  }
  for (const Op& op : program.ops) {
    may_publish_ |= op.kind == OpKind::fence ||
                    (op.access.ordering != Ordering::weak && op.access.space != ir::Space::shared);
    if (op.kind == OpKind::store || op.ins == 0 || op.access.element_bytes == 0) continue;
    for (const ValueId id : program.sources(op)) {
      if (origins_[id] < unseen) buffers_[origins_[id]].is_read = true;
    }
  }
}

const Buffer* Arguments::buffer_of(const Op& access) const {
  const std::uint32_t origin = origins_[ir_.program.sources(access)[0]];
  return origin < unseen ? &buffers_[origin] : nullptr;
}

IrValue Arguments::without(IrValue sum, IrValue term, unsigned depth) {
  if (sum == term) return Ir::like(sum, 0);
  auto* add = llvm::dyn_cast<llvm::BinaryOperator>(sum);
  if (add == nullptr || add->getOpcode() != llvm::Instruction::Add || depth == 0) return nullptr;
  for (unsigned side = 0; side < 2; ++side) {
    if (IrValue rest = without(add->getOperand(side), term, depth - 1))
      return ir_.CreateAdd(rest, add->getOperand(1 - side));
  }
  return nullptr;
}

IrValue Arguments::distance(IrValue address, IrValue begin) {
  if (address->getType()->isVectorTy())
    return ir_.CreateSub(address, ir_.CreateVectorSplat(warp_size, begin));
  IrValue rest = without(address, begin, longest_sum);
  return rest != nullptr ? rest : ir_.CreateSub(address, begin);
}

}  // namespace ptxlab::cpu::codegen

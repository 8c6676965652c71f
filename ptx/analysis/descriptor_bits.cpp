#include "ptx/analysis/descriptor_bits.hpp"

#include <algorithm>
#include <utility>

namespace ptxlab::ir {

KnownBits DescriptorBits::of(std::uint32_t at, const Operand& operand, unsigned depth) {
  if (operand.kind == Operand::Kind::integer) return KnownBits::constant(operand.value);
  if (operand.kind == Operand::Kind::vector && operand.elements.size() == 2)
    return of(at, operand.elements[0], depth).masked(UINT32_MAX) |
           of(at, operand.elements[1], depth) << 32;
  return operand.kind == Operand::Kind::reg ? of(subject_.ssa().read(at, operand.index), depth)
                                            : KnownBits{};
}

KnownBits DescriptorBits::of(ValueId id, unsigned depth) {
  const auto [entry, is_new] = values_.try_emplace(id);
  if (!is_new || id == entry_value || depth > 64) return entry->second;
  const Value& value = subject_.ssa()[id];
  if (!value.is_phi())
    return entry->second =
               value.previous == no_index ? computed(value.instruction, depth + 1) : KnownBits{};
  // Round a loop, a descriptor keeps the layout that it came in with, or else none is known.
  bool is_first = true;
  for (const ValueId input : value.inputs) {
    if (input == no_index) continue;
    const KnownBits bits = of(input, depth + 1);
    KnownBits& all = entry->second;
    if (std::exchange(is_first, false)) all = bits;
    all.known &= bits.known & ~(bits.ones ^ all.ones) & ~start_field;
    all.ones &= all.known;
  }
  return entry->second;
}

KnownBits DescriptorBits::computed(std::uint32_t at, unsigned depth) {
  const Instruction& instruction = subject_.instruction(at);
  if (instruction.operands.size() < 2 || instruction.operands[0].kind != Operand::Kind::reg)
    return {};
  const auto source = [&](unsigned i) { return of(at, instruction.operands[i], depth); };
  const auto number = [&](unsigned i) { return instruction.operands[i].value & 63; };
  const bool is_by_constants =
      std::all_of(instruction.operands.begin() + 2, instruction.operands.end(),
                  [](const Operand& operand) { return operand.kind == Operand::Kind::integer; });
  const std::uint64_t width =
      UINT64_MAX >> (64 - std::clamp(bit_width(instruction.type()), 1U, 64U));
  switch (instruction.opcode) {
    case Opcode::mov: return source(1).masked(width);
    case Opcode::cvt:
      return source(1).masked(bit_width(instruction.type(1)) == 64 ? width : UINT32_MAX);
    case Opcode::or_: return source(1) | source(2);
    case Opcode::and_:
      return is_by_constants ? source(1).masked(instruction.operands[2].value & width)
                             : KnownBits{};
    case Opcode::shl: return is_by_constants ? (source(1) << number(2)).masked(width) : KnownBits{};
    case Opcode::shr:
      return is_by_constants && !is_signed(instruction.type())
                 ? source(1).masked(width) >> number(2)
                 : KnownBits{};
    case Opcode::bfe:
      return is_by_constants ? (source(1) >> number(2)).masked((std::uint64_t{1} << number(3)) - 1)
                             : KnownBits{};
    case Opcode::add: {
      const KnownBits a = source(1);
      const KnownBits b = source(2);
      const std::uint64_t known = a.known & b.known & ~start_field;
      return {known, (a.ones + b.ones) & known};
    }
    default: return {};
  }
}

}  // namespace ptxlab::ir

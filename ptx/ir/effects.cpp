#include "ptx/ir/effects.hpp"

#include <algorithm>

#include "ptx/ir/opcode_table.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::ir {
namespace {

bool in_brackets(const Operand& operand) { return operand.kind == Operand::Kind::address; }

std::uint32_t bytes_of(const Instruction& instruction, MemoryEffect::Width width) {
  using enum MemoryEffect::Width;
  switch (width) {
    case typed: return bit_width(instruction.type()) / 8 * instruction.vector_size();
    case sized: {
      const auto size = std::ranges::find_if_not(instruction.operands, in_brackets);
      const bool known = size != instruction.operands.end() && size->kind == Operand::Kind::integer;
      return known ? static_cast<std::uint32_t>(size->value) : 0;
    }
    case bytes_8: return 8;
    case matrix_row:
    case bytes_16: return 16;
    case opaque: break;
  }
  return 0;
}

Space space_of(const Instruction& instruction, MemoryEffect::In space) {
  switch (space) {
    case MemoryEffect::In::first_space: return instruction.space(0);
    case MemoryEffect::In::second_space: return instruction.space(1);
    case MemoryEffect::In::no_space: break;
  }
  return Space::generic;
}

bool is_lanewise(const Instruction& instruction, MemoryEffect::Direction direction) {
  const MemoryEffect* access = lanewise_access(instruction);
  return access != nullptr && access->direction == direction && !moves_matrix_rows(instruction);
}

}  // namespace

const Effects& effects_of(const Instruction& instruction) {
  return isa::info(instruction.opcode).effects;
}

std::vector<MemoryOperand> memory_operands(const Instruction& instruction) {
  std::vector<MemoryOperand> found;
  const auto effects = effects_of(instruction).memory;
  for (std::uint32_t i = 0; i < instruction.operands.size() && found.size() < effects.size(); ++i) {
    if (!in_brackets(instruction.operands[i])) continue;
    const MemoryEffect& effect = effects[found.size()];
    found.push_back({i, effect.direction, effect.object, space_of(instruction, effect.space),
                     bytes_of(instruction, effect.width)});
  }
  return found;
}

const Operand* address_operand(const Instruction& instruction) {
  const auto found = std::ranges::find_if(instruction.operands, in_brackets);
  return found == instruction.operands.end() ? nullptr : &*found;
}

const MemoryEffect* lanewise_access(const Instruction& instruction) {
  const Effects& effects = effects_of(instruction);
  if (effects.memory.size() != 1 || effects.order != Order::none) return nullptr;
  const MemoryEffect& access = effects.memory[0];
  const bool is_own =
      access.object == MemoryEffect::Object::data &&
      is_one_of(access.width, MemoryEffect::Width::typed, MemoryEffect::Width::matrix_row);
  return is_own ? &access : nullptr;
}

bool is_plain_load(const Instruction& instruction) {
  return effects_of(instruction).result == Result::loaded;
}

bool is_plain_store(const Instruction& instruction) {
  return is_lanewise(instruction, MemoryEffect::Direction::write);
}

bool is_atomic(const Instruction& instruction) {
  return is_lanewise(instruction, MemoryEffect::Direction::update);
}

bool moves_matrix_rows(const Instruction& instruction) {
  const MemoryEffect* access = lanewise_access(instruction);
  return access != nullptr && access->width == MemoryEffect::Width::matrix_row;
}

bool moves_fragment(const Instruction& instruction) {
  const Effects& effects = effects_of(instruction);
  return effects.collective == Collective::warp && effects.memory.size() == 1 &&
         effects.memory[0].object == MemoryEffect::Object::data &&
         effects.memory[0].width == MemoryEffect::Width::opaque;
}

bool copies_to_shared(const Instruction& instruction) {
  return is_async_copy(instruction) && instruction.space() != Space::global;
}

bool is_async_copy(const Instruction& instruction) {
  const Effects& effects = effects_of(instruction);
  return effects.order == Order::starts_async && effects.memory.size() > 1 &&
         effects.memory[1].direction == MemoryEffect::Direction::read;
}

std::uint32_t access_bytes(const Instruction& instruction) {
  const auto memory = effects_of(instruction).memory;
  return memory.empty() ? 0 : bytes_of(instruction, memory[0].width);
}

bool computes(const Instruction& instruction) {
  return address_operand(instruction) == nullptr &&
         effects_of(instruction).control != Control::call;
}

bool is_branch(const Instruction& instruction) {
  return is_one_of(effects_of(instruction).control, Control::jump, Control::indexed_jump);
}

bool ends_block(const Instruction& instruction) {
  return !is_one_of(effects_of(instruction).control, Control::next, Control::call);
}

bool is_block_barrier(const Instruction& instruction) {
  return effects_of(instruction).collective == Collective::block;
}

bool waits_for_block(const Instruction& instruction) {
  return is_block_barrier(instruction) && !instruction.has(Flag::arrive);
}

bool is_aligned_barrier(const Instruction& instruction) {
  // `bar` is the older spelling of `barrier.aligned`.
  return is_block_barrier(instruction) &&
         (instruction.opcode == Opcode::bar || instruction.has(Flag::aligned));
}

std::uint32_t flops_of(const Instruction& instruction) {
  const Type type = instruction.type();
  if (!is_float(type)) return 0;
  const Effects& effects = effects_of(instruction);
  const std::uint32_t packed = is_one_of(type, Type::f16x2, Type::bf16x2, Type::f32x2) ? 2 : 1;
  switch (effects.flops) {
    case Flops::one: return packed;
    case Flops::two: return 2 * packed;
    case Flops::matrix: {
      const auto [m, n, k] = instruction.shape;
      // With half precision, this shape is four separate products.
      const std::uint32_t products = m == 8 && k == 4 && type != Type::f64 ? 4 : 1;
      return 2 * products * m * n * k / (effects.collective == Collective::warpgroup ? 128 : 32);
    }
    case Flops::none:
    case Flops::described: break;
  }
  return 0;
}

}  // namespace ptxlab::ir

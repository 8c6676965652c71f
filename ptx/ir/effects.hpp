// What an instruction does besides computing: to control flow, to memory and to other threads.
// Each row of the opcode table has one `Effects`, and analyses ask here instead of listing opcodes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ptx/ir/module.hpp"

namespace ptxlab::ir {

/// Where a thread goes next, if its guard holds.
enum class Control : std::uint8_t { next, jump, indexed_jump, call, return_, exit, trap };

/// What the first operand gets, in those forms that write it.
enum class Result : std::uint8_t {
  none,
  computed,      ///< A function of the thread's own operands.
  carried,       ///< Of those and the carry flag.
  loaded,        ///< The bytes at an address, by an ordinary load.
  fetched,       ///< Anything else from memory: an atomic's old value, a texel, a fragment.
  shuffled,      ///< Another lane's operand.
  agreed,        ///< One value for all the threads that take part.
  exchanged,     ///< A value of its own for each thread, made from the operands of many.
  accumulated,   ///< The same, added to what the destination held.
  thread_state,  ///< The stack pointer, or what a callee returns.
  unknown,
};

/// The threads that execute it together.
enum class Collective : std::uint8_t { none, warp, warpgroup, block, cluster };

/// How it orders the thread's work against other work.
enum class Order : std::uint8_t {
  none,
  fence,
  barrier,  ///< Arrives at, or waits for, the threads of its `Collective`.
  mbarrier,
  starts_async,
  commits_async,
  awaits_async,
  sleep,
  unknown,
};

/// What it counts as, on floating-point operands.
enum class Flops : std::uint8_t {
  none,
  one,
  two,
  matrix,     ///< Two for each term of its shape.
  described,  ///< A descriptor holds the shape, so the text does not say.
};

/// The part of an SM that executes it.
enum class Unit : std::uint8_t {
  alu,
  adder,
  multiplier,
  special,
  special_sequence,  ///< The special function unit, with instructions that scale or refine.
  trigonometry,      ///< The same, after a multiplication by 1 / (2 pi).
  converter,
  tensor,
  load_store,
  shuffle,
  branch,
  barrier,
  fence,
  scoreboard,  ///< It only waits.
};

/// What it does with one operand in brackets.
struct MemoryEffect {
  enum class Direction : std::uint8_t { read, write, update, hint };
  enum class Object : std::uint8_t { data, mbarrier, image, tensor_map, tensor, tensor_memory };
  /// Which of the instruction's state spaces the address is in. Without that one it is generic.
  enum class In : std::uint8_t { first_space, second_space, no_space };
  enum class Width : std::uint8_t {
    typed,       ///< The instruction's type, times its vector size.
    sized,       ///< The first operand that is no address.
    matrix_row,  ///< 16 bytes, in as many lanes as the matrices have rows.
    bytes_8,
    bytes_16,
    opaque,  ///< A layout, a format or a descriptor decides.
  };

  constexpr MemoryEffect(Direction how, Object what, In where, Width extent)
      : direction(how), object(what), space(where), width(extent) {}

  Direction direction;
  Object object;
  In space;
  Width width;
};

/// Nothing has a default, so a new kind of instruction must answer every question.
struct Effects {
  constexpr Effects(Control flow, Result gives, Collective with, Order orders, Flops counts,
                    Unit runs_on, std::span<const MemoryEffect> touches)
      : control(flow),
        result(gives),
        collective(with),
        order(orders),
        flops(counts),
        unit(runs_on),
        memory(touches) {}

  Control control;
  Result result;
  Collective collective;
  Order order;
  Flops flops;
  Unit unit;
  /// For the operands in brackets, in order. A form may leave out the later ones.
  std::span<const MemoryEffect> memory;
};

const Effects& effects_of(const Instruction& instruction);

/// A `MemoryEffect` applied to an instruction.
struct MemoryOperand {
  std::uint32_t operand = 0;
  MemoryEffect::Direction direction = MemoryEffect::Direction::read;
  MemoryEffect::Object object = MemoryEffect::Object::data;
  Space space = Space::generic;
  std::uint32_t bytes = 0;  ///< For each lane; 0 if the text does not say.
};

std::vector<MemoryOperand> memory_operands(const Instruction& instruction);

/// The first operand in brackets through which it touches memory, or null.
const Operand* address_operand(const Instruction& instruction);

/// What it does to memory, if each lane simply loads, stores or updates its own address.
const MemoryEffect* lanewise_access(const Instruction& instruction);
bool is_plain_load(const Instruction& instruction);
bool is_plain_store(const Instruction& instruction);
bool is_atomic(const Instruction& instruction);
/// The warp moves whole matrices, and each lane gives the address of one row.
bool moves_matrix_rows(const Instruction& instruction);
/// The warp moves a fragment of one matrix, whose address all its lanes give.
bool moves_fragment(const Instruction& instruction);
/// It starts to copy from one address to another.
bool is_async_copy(const Instruction& instruction);
/// One whose destination is shared memory.
bool copies_to_shared(const Instruction& instruction);

/// The bytes that each lane moves through its first address; 0 if the text does not say.
std::uint32_t access_bytes(const Instruction& instruction);

/// Its result, if it has one, follows from registers alone: it touches no memory and is no call.
bool computes(const Instruction& instruction);

bool is_branch(const Instruction& instruction);
/// Unless it is guarded, the next instruction does not run after it.
bool ends_block(const Instruction& instruction);

bool is_block_barrier(const Instruction& instruction);
/// One at which the thread waits.
bool waits_for_block(const Instruction& instruction);
/// One that all the lanes of a warp must reach at the same place.
bool is_aligned_barrier(const Instruction& instruction);

/// For each active lane.
std::uint32_t flops_of(const Instruction& instruction);

}  // namespace ptxlab::ir

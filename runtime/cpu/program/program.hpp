// A kernel in the form that both tiers run: warp-wide operations on rows of 32 lanes, in basic
// blocks whose order is the scheduler's priority.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ptx/ir/vocabulary.hpp"
#include "runtime/events/events.hpp"
#include "runtime/events/lanes.hpp"

namespace ptxlab::ir {
struct Instruction;
}

namespace ptxlab::cpu {

/// The most local memory that a thread may use, as on a GPU.
inline constexpr std::uint32_t max_local_bytes = 512 << 10;

/// The start of a block's shared memory, if its kernel asks where the system's part is. Cooperative
/// groups keep their scratch space there.
inline constexpr std::uint32_t reserved_shared_bytes = 1024;

struct Op;
struct Warp;

/// Runs `op` in `lanes`, of which there is at least one. Other lanes keep their values.
using Handler = void (*)(const Op& op, Warp& warp, Mask lanes);

/// Narrow values sit in the low bits of a 32-bit cell, and readers ignore the bits above them.
enum class Width : std::uint8_t { pred, b32, b64 };

constexpr std::uint32_t row_bytes(Width width) {
  return width == Width::pred ? sizeof(Mask) : width == Width::b32 ? sizeof(Row32) : sizeof(Row64);
}

using ValueId = std::uint32_t;
using BlockId = std::uint32_t;
inline constexpr std::uint32_t none = UINT32_MAX;

/// A row's byte offset in the warp's registers or, with bit 0 set, in the program's constants.
using Slot = std::uint32_t;

struct Value {
  enum class Kind : std::uint8_t {
    reg,
    temporary,  ///< Lives within one instruction, so a guarded write keeps nothing.
    constant,
    address,  ///< A constant that differs from one load of the module to the next.
  };
  Kind kind = Kind::reg;
  Width width = Width::b32;
  bool is_tally = false;  ///< A loop changes it, and nothing in any loop depends on it.
  Slot slot = none;
  std::uint64_t bits = 0;

  [[nodiscard]] bool is_constant() const { return kind >= Kind::constant; }
};

/// What an operation computes, for the passes and the compiled tier. Its handler defines it.
// clang-format off
enum class OpKind : std::uint8_t {
  opaque,  ///< Known only to its handler.
  nop, move, select, special, parameter,
  extend, widen, truncate, pack, high_half,
  add, carry, sub, mul, mul_hi, mul_wide, mad, mad_wide, div, rem, abs, neg, min, max,
  and_, or_, xor_, not_, lop3, shl, shr, funnel_left, funnel_right,
  popc, clz, brev, bfe, bfi, prmt, compare,
  fadd, fsub, fmul, fma, fdiv, fsqrt, fabs, fneg, fmin, fmax, copysign, flush, saturate, round,
  rcp, rsqrt, sqrt, ex2, lg2, sin, cos, tanh,  // Of the special function unit.
  from_half, to_half, to_float, to_integer, change_precision,
  // These, like `opaque`, may touch memory or other lanes.
  load, store, atomic, mbarrier, shuffle, vote, active_mask, warp_sync, fence,
};
// clang-format on

enum class Rounding : std::uint8_t { nearest_even, zero, down, up, nearest_away };

/// The modifiers that a handler reads as it runs.
struct Modes {
  ir::Flag variant{};  ///< The comparison, the atomic operation, the shuffle's mode and so on.
  Rounding rounding = Rounding::nearest_even;
  bool ftz = false;
  bool saturate = false;
  bool relu = false;
  bool keeps_nan = false;  ///< The `.NaN` of `min` and `max`.
  bool swapped = false;    ///< A comparison takes its sources the other way round,
  bool negated = false;    ///< or negates its result.
};

/// An access of `count` elements of `Op::type`, at the first source plus `Op::offset`.
struct Access {
  ir::Space space = ir::Space::generic;
  Ordering ordering = Ordering::weak;
  Scope scope = Scope::device;
  std::uint8_t element_bytes = 0;
  std::uint8_t count = 1;
  bool narrow_address = false;  ///< The address is a 32-bit value.
  std::uint32_t cache = 0;      ///< Which of a worker's cached ranges it uses.

  [[nodiscard]] unsigned bytes() const { return unsigned{element_bytes} * count; }
};

struct Op {
  Handler run = nullptr;
  const Slot* out = nullptr;
  const Slot* in = nullptr;
  Slot guard_slot = none;
  Mask guard_flip = 0;
  std::int64_t offset = 0;  ///< Or whatever other number the handler needs.
  Access access;
  Modes modes;

  OpKind kind = OpKind::opaque;
  ir::Type type = ir::Type::none;
  ir::Type source_type = ir::Type::none;  ///< Of a conversion.
  bool begins_instruction = false;
  bool ends_instruction = false;
  bool hidden = false;      ///< It passes arguments, and is no part of what the PTX asks for.
  bool polls = false;       ///< Its result can change with what other threads or the clock do.
  Handler inner = nullptr;  ///< The handler that `run` wraps, if it wraps one.

  ValueId guard = none;
  std::uint32_t first_operand = 0;  ///< Into `Program::operands`: results, then sources.
  std::uint32_t outs = 0;
  std::uint32_t ins = 0;
  std::uint32_t activation = 0;
  Site site;
  const ir::Instruction* instruction = nullptr;

  [[nodiscard]] bool is_access() const {
    return kind == OpKind::load || kind == OpKind::store || kind == OpKind::atomic;
  }
};

/// How a block ends. Each kind but `jump` has an operation, and lanes whose guard fails go on to
/// `Block::next`.
enum class Exit : std::uint8_t {
  jump,
  branch,  ///< To `targets[0]`.
  table,   ///< To the target that the first source picks.
  latch,   ///< A loop's only way back, to `next`. If it polls, its sources are what it polled.
  call,    ///< To `targets[0]`, or else to the function in the last source; back to `next`.
  ret,
  exit,
  barrier,     ///< Sources: the barrier, the thread count or 0, and a reduction's predicate.
  collective,  ///< Runs once the lanes in its last source have met.
};

struct Block {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;           ///< The exit's operation, which is no part of the body.
  std::uint32_t instructions = 0;  ///< PTX instructions that begin here.
  Exit exit = Exit::jump;
  BlockId next = none;
  std::vector<BlockId> targets;
  std::vector<ValueId> preserved;  ///< What a recursive call must save.

  [[nodiscard]] std::uint32_t end_with_exit() const { return exit == Exit::jump ? end : end + 1; }
};

/// One copy of a function's body: the kernel, an inlined call, or a function that is called.
struct Activation {
  std::uint32_t function = 0;
  std::vector<ValueId> registers;  ///< The first part of each PTX register; the others follow it.
};

/// Why a kernel cannot be launched.
struct Refusal {
  FaultKind kind = FaultKind::unsupported;
  std::string cause;
  std::optional<Site> site;
};

/// Where a shared variable lies. `function` is `none` for one of the module's.
struct SharedVariable {
  std::uint32_t function = 0;
  std::uint32_t index = 0;
  std::uint32_t offset = 0;
};

struct Program {
  std::vector<Op> ops;
  std::vector<Block> blocks;  ///< Topological, with loops contiguous; the kernel starts at 0.
  std::vector<Value> values;
  std::vector<ValueId> operands;
  std::vector<Slot> slots;  ///< Of `operands`.
  std::vector<Activation> activations;
  std::vector<BlockId> entries;  ///< For each function of the module that is called, not inlined.

  AlignedBytes constants;
  std::uint32_t register_bytes = 0;
  Slot first_tally = 0;  ///< Rows from here on say nothing about whether a warp is stuck.
  bool uses_reserved_shared = false;
  std::vector<ValueId> read_before_written;  ///< They start as zero, so that runs repeat.
  Slot scratch = 0;                          ///< `scratch_rows` rows of 64-bit cells.
  static constexpr unsigned scratch_rows = 6;

  std::uint32_t static_shared_bytes = 0;  ///< As a GPU would pack them.
  std::uint32_t dynamic_shared_offset = 0;
  std::vector<SharedVariable> shared_variables;
  std::uint32_t frame_bytes = 0;
  std::uint32_t parameter_bytes = 0;
  std::uint32_t cached_ranges = 0;
  std::uint32_t barriers = 0;  ///< One more than the highest in use.

  bool has_loops = false;
  bool has_polling_loops = false;
  bool waits_for_blocks = false;     ///< A loop may poll what lies outside its cluster.
  bool depends_on_schedule = false;  ///< It reads the result of a global atomic, or polls there.
  bool has_stack = false;            ///< It calls functions or uses `alloca`.
  bool reads_clock = false;
  bool copies_asynchronously = false;
  /// Otherwise each block runs as a cluster of its own, which such a kernel cannot tell.
  bool uses_clusters = false;
  std::optional<Refusal> refusal;

  [[nodiscard]] std::span<const ValueId> results(const Op& op) const {
    return {operands.data() + op.first_operand, op.outs};
  }
  [[nodiscard]] std::span<const ValueId> sources(const Op& op) const {
    return {operands.data() + op.first_operand + op.outs, op.ins};
  }
};

template <class Visit>
void for_each_successor(const Block& block, Visit&& visit) {
  if (block.exit != Exit::call) {
    for (const BlockId target : block.targets) visit(target);
  }
  if (block.next != none) visit(block.next);
}

}  // namespace ptxlab::cpu

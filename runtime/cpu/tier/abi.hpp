// What compiled code, the code generator and the rest of the device agree on.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/support/vector_isa.hpp"
#include "runtime/cpu/state/warp.hpp"
#include "runtime/cpu/tier/counts.hpp"
#include "runtime/cpu/tier/specialisation.hpp"

namespace ptxlab::cpu {

/// What is the same for all the warps of a block.
struct BlockContext {
  std::byte* shared = nullptr;
  std::uint64_t shared_bytes = 0;
  const std::byte* parameters = nullptr;
  const Range* argument_ranges = nullptr;
  const Range* cached_ranges = nullptr;
  const std::byte* constants = nullptr;
  const std::byte* constant_bank = nullptr;
  const std::atomic<FaultKind>* stop = nullptr;
  Tally* tallies = nullptr;
  PatternTable* patterns = nullptr;
  std::array<std::uint32_t, 3> block_index{};
  std::array<std::uint32_t, 3> grid{};
  std::uint32_t rank = 0;  ///< In the cluster.
};

/// Where a warp is, when it is not at the barrier that ends some block.
namespace position {
inline constexpr BlockId start = none;
inline constexpr BlockId handed_over = none - 1;
inline constexpr BlockId stopped = none - 2;
inline constexpr BlockId finished = none - 3;
}  // namespace position

/// The start of a warp's frame. What is live across a barrier follows it.
struct alignas(64) WarpFrame {
  /// Runs an operation's handler on the warp's rows. If that faults, it does not return.
  void (*run_op)(WarpFrame* frame, std::uint32_t op, Mask lanes) = nullptr;
  /// Gives the interpreter a group of lanes whose registers are in the rows.
  void (*hand_over)(WarpFrame* frame, BlockId position, Mask lanes, std::uint32_t wait) = nullptr;
  Warp* warp = nullptr;
  std::byte* rows = nullptr;
  std::byte* local = nullptr;
  const Row32* thread_indices = nullptr;  ///< For x, y and z.
  Mask alive = 0;
  BlockId position = position::start;
  BlockId stopped_at = none;
};

/// Runs the warps from `first` to before `end`, which are all at `position`, one after another,
/// each until it ends or must wait. One that is handed over or stopped ends the call. If they are
/// `alone` in their block and all come to one barrier, they go on from it. True if all finished;
/// otherwise their frames say where they are.
using CompiledWarps = bool (*)(WarpFrame* frames, const BlockContext* context, std::uint32_t first,
                               std::uint32_t end, BlockId position, bool alone);

/// The most bytes that compiled code reads as one vector, of which it may ignore all but the first.
inline constexpr std::size_t widest_window = 8192;
/// How far outside shared memory the addresses of inactive lanes may be, and still be read.
inline constexpr std::uint32_t shared_margin = 1024;
static_assert(2 * shared_margin + widest_window <= SharedBytes::slack);

struct CodeRequest {
  const Program& program;
  std::vector<std::vector<ValueId>> live;  ///< From `find_live_values`.
  Specialisation specialisation;
  std::uint32_t constant_bytes = 0;
  VectorIsa isa = VectorIsa::avx2;
};

struct CompiledKernel {
  CompiledWarps run = nullptr;
  std::uint32_t frame_bytes = 0;
  std::shared_ptr<void> code;  ///< Unloads it.
};

/// The code generator is a library of its own, so that LLVM is loaded only when it is needed. Both
/// calls throw `std::runtime_error`.
struct Codegen {
  /// Gives an object file that depends on no address, so it can be kept.
  std::string (*compile)(const CodeRequest& request);
  CompiledKernel (*load)(std::string_view object);
};

inline constexpr const char* codegen_symbol = "ptxlab_codegen";

}  // namespace ptxlab::cpu

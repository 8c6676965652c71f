// A warp as resumable state, and the block that it belongs to.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/cpu/program/fault.hpp"
#include "runtime/cpu/program/program.hpp"
#include "runtime/cpu/state/bulk_copy.hpp"

namespace ptxlab::cpu {

class BlockClock;
class CompiledBlock;
struct GridLaunch;
struct ThreadBlock;

/// Addresses [begin, begin + size) of some state space, and where the host holds them.
struct Range {
  std::uint64_t begin = 0;
  std::uint64_t size = 0;
  std::byte* host = nullptr;
};

enum class Wait : std::uint8_t {
  nothing,
  turn,        ///< It polled and saw nothing new, so others run first.
  collective,  ///< At the exit of its block, for other lanes.
  barrier,
};

/// Lanes at one position.
struct Group {
  BlockId position = 0;
  Mask lanes = 0;
  std::uint16_t depth = 0;  ///< Of calls.
  Wait wait = Wait::nothing;
  std::uint16_t polls = 0;  ///< Iterations of polling loops since it last gave way.
  std::uint64_t seen = 0;   ///< A hash of what its latest such iteration read.
};

/// What `ret` restores, for each lane at one depth of calls.
struct CallFrame {
  Row32 call_block{};
  Row32 stack_pointer{};
};

/// A `cp.async` whose data has been read and has not yet landed.
struct PendingCopy {
  std::uint32_t destination = 0;
  std::uint32_t bytes = 0;
  std::uint32_t later_commits = 0;  ///< 0 until committed, then 1 more for each newer group.
  Site site;
  std::array<std::byte, 16> data{};
};

struct Warp {
  std::array<std::byte*, 2> row_bases{};  ///< Indexed by bit 0 of a slot.
  Range* cached_ranges = nullptr;         ///< The worker's, one for each access in the program.
  Range shared;                           ///< The block's own.
  ThreadBlock* block = nullptr;
  GridLaunch* launch = nullptr;
  const Observer* observer = nullptr;
  std::uint32_t index = 0;
  Mask alive = 0;
  /// `GridLaunch::watches` does not apply to it. The observer sets this from within an event.
  mutable bool is_watched_throughout = false;

  /// Word `w` of lane `l` is at byte `128 * w + 4 * l`, so a variable is a row like a register.
  AlignedBytes local;
  std::uint32_t local_bytes = 0;  ///< For each lane.

  std::vector<Group> groups;
  bool at_barrier = false;  ///< Every lane waits at one, and the block has counted the warp.
  /// Under a shuffled schedule: the operation at which the last of `groups` was interrupted.
  std::uint32_t resume_at = none;
  bool has_polled = false;  ///< Its latest turn ended in a polling loop.

  bool is_compiled = false;  ///< Its state is in a frame of compiled code, not in `registers`.
  AlignedBytes registers;
  Row32 stack_pointer{};
  std::vector<CallFrame> frames;
  std::vector<Row32> words;  ///< Arguments on their way to a callee, or results on their way back.
  Row<std::vector<std::uint64_t>> preserved;
  Row<std::vector<PendingCopy>> copies;
  Mask copying = 0;
  Row<std::vector<BulkCopy>> bulk_stores;
  bool has_bulk_stores = false;

  /// The wait for an mbarrier that it last failed, unless it has passed one since.
  const Op* failed_wait = nullptr;
  std::uint32_t awaited_mbarrier = 0;
  bool owes_cluster_wait = false;

  template <class T>
  [[nodiscard]] T* row(Slot slot) const {
    return reinterpret_cast<T*>(row_bases[slot & 1] + slot);
  }
  [[nodiscard]] Mask& predicate(Slot slot) const { return *row<Mask>(slot); }
  void set_predicate(Slot slot, Mask value, Mask lanes) const {
    predicate(slot) = (predicate(slot) & ~lanes) | (value & lanes);
  }
  /// Those of `lanes` in which the guard of `op` holds.
  [[nodiscard]] Mask guarded(const Op& op, Mask lanes) const {
    return op.guard_slot == none ? lanes : lanes & (predicate(op.guard_slot) ^ op.guard_flip);
  }

  /// One lane of any value, for code that is not worth specialising by width.
  [[nodiscard]] std::uint64_t read(const Value& value, unsigned lane) const;
  void write(const Value& value, unsigned lane, std::uint64_t bits) const;
  [[nodiscard]] std::uint64_t source(const Op& op, unsigned position, unsigned lane) const;
  void set_result(const Op& op, unsigned position, unsigned lane, std::uint64_t bits) const;

  [[nodiscard]] const Program& program() const;
  [[nodiscard]] WarpId id() const;
  void grow_local(std::uint32_t bytes);

  [[nodiscard]] Fault fault_at(const Op& op, unsigned lane, FaultKind kind, CUresult code,
                               std::string cause) const;
  /// Ends the launch, blaming `lane` at `op`.
  [[noreturn]] void fail(const Op& op, unsigned lane, FaultKind kind, CUresult code,
                         std::string cause) const;
  /// The same for operands that make the instruction illegal.
  [[noreturn]] void illegal(const Op& op, unsigned lane, std::string cause) const;
};

inline constexpr unsigned barrier_count = 16;
/// What the operations of `barrier.cluster` and `wgmma.wait_group` give as their barrier.
inline constexpr std::uint32_t cluster_barrier = 1 << 16;
inline constexpr std::uint32_t warpgroup_barrier = cluster_barrier + 1;

inline constexpr unsigned warpgroup_warps = 4;

struct Barrier {
  std::uint32_t arrivals = 0;  ///< By warps.
  std::uint32_t arrived = 0;   ///< A bit for each warp.
  std::uint32_t waiting = 0;
  std::uint32_t expected = 0;  ///< Warps; 0 means all that have not exited.
  std::uint32_t votes = 0;     ///< Of a reduction: the threads that took part,
  std::uint32_t ayes = 0;      ///< and those whose predicate held.
};

/// A block's shared memory. Compiled code reads whole vectors, and so a little on either side of
/// it.
class SharedBytes {
 public:
  static constexpr std::size_t slack = 10 << 10;

  void grow_to(std::size_t bytes) { all_.grow_to(bytes + 2 * slack); }
  std::byte* data() { return all_.data() + slack; }
  [[nodiscard]] const std::byte* data() const { return all_.data() + slack; }

 private:
  AlignedBytes all_;
};

struct HeldPermit {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::uint64_t expiry = 0;  ///< The first `ThreadBlock::phase` in which it no longer holds.
};

struct ThreadBlock {
  std::uint32_t worker = 0;
  std::uint64_t index = 0;
  Index3 position;
  /// PTX instructions that its warps have run, counted as each enters a basic block.
  std::uint64_t instructions = 0;
  std::uint32_t running = 0;  ///< A bit for each warp with a lane that has not exited.
  std::vector<Warp> warps;
  SharedBytes shared;
  std::array<Barrier, barrier_count> barriers;
  std::uint32_t rank = 0;
  std::vector<ThreadBlock*> cluster;  ///< By rank. Empty unless the program uses clusters.
  Barrier at_cluster_barrier;
  std::uint32_t at_warpgroup_barrier = 0;  ///< A bit for each warp.
  std::vector<BulkCopy> incoming;          ///< Copies that signal its mbarriers.
  /// Counts what may end a wait for an mbarrier, or shows that one has ended.
  std::uint32_t progress = 0;
  /// Counts the blocks that have run here, and the barriers that they have completed.
  std::uint64_t phase = 0;
  std::vector<HeldPermit> permits;
  std::shared_ptr<BlockClock> clock;  ///< Null unless it is modelled, and the kernel reads it.
  std::shared_ptr<CompiledBlock> compiled;
  bool has_code = false;  ///< `compiled` is prepared for this launch.
};

}  // namespace ptxlab::cpu

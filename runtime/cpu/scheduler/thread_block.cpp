#include "runtime/cpu/scheduler/thread_block.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/cpu/isa/bulk_copy.hpp"
#include "runtime/cpu/scheduler/barriers.hpp"
#include "runtime/cpu/scheduler/compiled_block.hpp"
#include "runtime/cpu/scheduler/hash.hpp"
#include "runtime/cpu/state/launch.hpp"
#include "runtime/cpu/state/modelled_clock.hpp"
#include "runtime/events/windows.hpp"

namespace ptxlab::cpu {
namespace {

/// PTX instructions that a block runs between checks of the launch's limits.
constexpr std::uint64_t block_quantum = 1 << 18;

Mask first_lanes(std::uint32_t count) { return count >= 32 ? all_lanes : lane_bit(count) - 1; }

Index3 position_in(std::uint64_t index, Index3 extent) {
  if (index < extent.x) return {static_cast<std::uint32_t>(index), 0, 0};
  const std::uint64_t row = index / extent.x;
  return {static_cast<std::uint32_t>(index % extent.x), static_cast<std::uint32_t>(row % extent.y),
          static_cast<std::uint32_t>(row / extent.y)};
}

std::uint64_t index_in(Index3 position, Index3 extent) {
  return (std::uint64_t{position.z} * extent.y + position.y) * extent.x + position.x;
}

std::uint64_t hash_bytes(std::uint64_t hash, const std::byte* bytes, std::size_t size) {
  for (std::size_t at = 0; at < size; at += sizeof hash) {
    hash = mix(hash, *reinterpret_cast<const std::uint64_t*>(bytes + at));
  }
  return hash;
}

}  // namespace

void prepare_block(ThreadBlock& block, GridLaunch& launch, std::uint32_t worker,
                   Range* cached_ranges) {
  const Program& program = *launch.program;
  block.worker = worker;
  block.has_code = false;
  block.rank = 0;
  block.cluster.clear();
  block.permits.assign(launch.permits, {});
  // What an earlier run left here depends on its workers, and must not sway a checker's findings.
  if (launch.settings.guards_memory()) {
    block.shared = {};
    for (Warp& warp : block.warps) warp.local = warp.registers = {};
  }
  block.shared.grow_to(launch.shared_bytes());
  block.warps.resize(launch.thread_indices.size());
  std::uint32_t index = 0;
  for (Warp& warp : block.warps) {
    warp.registers.grow_to(program.register_bytes);
    // The constants' base is one short, since their slots are odd.
    warp.row_bases = {warp.registers.data(),
                      reinterpret_cast<std::byte*>(
                          reinterpret_cast<std::uintptr_t>(program.constants.data()) - 1)};
    warp.cached_ranges = cached_ranges;
    warp.shared = {0, launch.shared_bytes(), block.shared.data()};
    warp.block = &block;
    warp.launch = &launch;
    warp.observer = launch.settings.observer ? &*launch.settings.observer : nullptr;
    warp.index = index++;
    warp.local_bytes = 0;
    warp.grow_local(program.frame_bytes);
    for (const unsigned lane : Lanes{std::exchange(warp.copying, 0)}) warp.copies[lane].clear();
    if (std::exchange(warp.has_bulk_stores, false)) warp.bulk_stores = {};
  }
}

void place_block(ThreadBlock& block, const GridLaunch& launch, std::uint64_t index) {
  block.index = index;
  block.position = position_in(index, launch.grid);
}

void place_cluster(std::span<ThreadBlock* const> blocks, const GridLaunch& launch,
                   std::uint64_t index) {
  const Index3 side = launch.cluster;
  const Index3 grid = launch.grid;
  const Index3 at = position_in(index, {grid.x / side.x, grid.y / side.y, grid.z / side.z});
  for (std::uint32_t rank = 0; rank < blocks.size(); ++rank) {
    ThreadBlock& block = *blocks[rank];
    const Index3 within = position_in(rank, side);
    block.position = {at.x * side.x + within.x, at.y * side.y + within.y, at.z * side.z + within.z};
    block.index = index_in(block.position, grid);
    block.rank = rank;
    block.cluster.assign(blocks.begin(), blocks.end());
    for (Warp& warp : block.warps) warp.shared.begin = std::uint64_t{rank} * rank_stride;
  }
}

std::uint64_t cluster_of(const GridLaunch& launch, std::uint64_t block) {
  const auto [x, y, z] = launch.cluster;
  const Index3 at = position_in(block, launch.grid);
  return index_in({at.x / x, at.y / y, at.z / z},
                  {launch.grid.x / x, launch.grid.y / y, launch.grid.z / z});
}

void start_warps(ThreadBlock& block, bool compiled) {
  const GridLaunch& launch = *block.warps[0].launch;
  const Program& program = *launch.program;
  block.instructions = 0;
  ++block.phase;
  block.clock = launch.clock
                    ? std::make_shared<BlockClock>(*launch.clock, program, block.warps.size())
                    : nullptr;
  block.running = first_lanes(block.warps.size());
  std::fill_n(block.barriers.begin(), program.barriers, Barrier{});
  block.at_cluster_barrier = {};
  block.at_warpgroup_barrier = 0;
  block.incoming.clear();
  for (Warp& warp : block.warps) {
    warp.alive = first_lanes(launch.block_threads() - warp.index * warp_size);
    warp.groups.assign(1, {.lanes = warp.alive});
    warp.at_barrier = false;
    warp.is_compiled = compiled;
    warp.resume_at = none;
    warp.has_polled = false;
    warp.is_watched_throughout = false;
    warp.failed_wait = nullptr;
    warp.owes_cluster_wait = false;
    for (const ValueId id : program.read_before_written) {
      if (compiled) break;
      const Value& value = program.values[id];
      std::memset(warp.row<std::byte>(value.slot), 0, row_bytes(value.width));
    }
    if (program.has_stack) {
      warp.stack_pointer.fill(program.frame_bytes);
      for (auto& saved : warp.preserved) saved.clear();
    }
  }
}

Pause run_block(ThreadBlock& block) {
  const std::uint64_t end_of_quantum = block.instructions + block_quantum;
  std::optional<Shuffler>& shuffler = block.warps[0].launch->shuffler;
  const std::uint32_t progress_at_start = block.progress;
  while (block.running != 0) {
    const std::uint32_t progress = block.progress;
    bool polled = false;
    bool busy = false;
    bool ran = false;
    const unsigned first = shuffler ? shuffler->below(block.warps.size()) : 0;
    for (const unsigned turn : Lanes{std::rotr(block.running, static_cast<int>(first))}) {
      Warp& warp = block.warps[(turn + first) % warp_size];
      if (warp.at_barrier) continue;
      ran = true;
      const Pause pause = warp.is_compiled ? block.compiled->run(warp) : run_warp(warp);
      if (pause == Pause::finished) {
        if (warp.has_bulk_stores) land_bulk_stores(warp, all_lanes, 0);
        leave_barriers(warp);
      }
      polled |= pause == Pause::polling;
      busy |= pause == Pause::quantum;
    }
    if (!ran && !can_cluster_go_on(block)) report_barrier_deadlock(block);
    if (busy) return Pause::quantum;
    if (!ran || (polled && block.progress == progress))
      return block.progress == progress_at_start ? Pause::polling : Pause::quantum;
    if (block.running != 0 && block.instructions >= end_of_quantum)
      return polled ? Pause::polling : Pause::quantum;
  }
  return Pause::finished;
}

std::uint64_t hash_state(const ThreadBlock& block) {
  const Warp& first = block.warps[0];
  std::uint64_t hash = hash_bytes(block.index, first.shared.host, first.shared.size);
  for (const unsigned index : Lanes{block.running}) {
    const Warp& warp = block.warps[index];
    for (const Group& group : warp.groups) {
      hash = mix(mix(hash, group.position), std::uint64_t{group.depth} << 32 | group.lanes);
    }
    hash = hash_bytes(hash, warp.registers.data(), warp.program().first_tally);
    hash = hash_bytes(hash, warp.local.data(), std::size_t{warp.local_bytes} * warp_size);
  }
  return hash;
}

void fail_block(const ThreadBlock& block, FaultKind kind, CUresult code, std::string cause) {
  for (const unsigned index : Lanes{block.running}) {
    const Warp& warp = block.warps[index];
    if (kind == FaultKind::deadlock && warp.failed_wait != nullptr && !warp.at_barrier)
      warp.fail(*warp.failed_wait, first_lane(warp.groups[0].lanes), kind, code, std::move(cause));
  }
  for (const unsigned index : Lanes{block.running}) {
    const Warp& warp = block.warps[index];
    const Program& program = warp.program();
    for (const Group& group : warp.groups) {
      if (group.wait != Wait::nothing) continue;
      // At the head of a polling loop, the instruction that polls says more than the loop's first.
      const auto latch = std::ranges::find_if(program.blocks, [&](const Block& candidate) {
        return candidate.exit == Exit::latch && candidate.next == group.position;
      });
      const std::uint32_t op =
          latch != program.blocks.end() ? latch->end : program.blocks[group.position].begin;
      warp.fail(program.ops[op], first_lane(group.lanes), kind, code, std::move(cause));
    }
  }
  throw Fault{.kind = kind, .code = code, .cause = std::move(cause)};
}

}  // namespace ptxlab::cpu

#include "runtime/cpu/scheduler/barriers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ptx/ir/effects.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/cpu/scheduler/interpreter.hpp"
#include "runtime/cpu/state/events.hpp"
#include "runtime/cpu/state/modelled_clock.hpp"

namespace ptxlab::cpu {
namespace {

using ir::Flag;

std::uint32_t barrier_operand(const Warp& warp, const Group& group, unsigned position) {
  return warp.row<std::uint32_t>(exit_op(warp, group).in[position])[first_lane(group.lanes)];
}

[[noreturn]] void report_warp_deadlock(const Warp& warp) {
  std::string places;
  for (const Group& group : warp.groups) {
    if (warp.observer != nullptr) {
      report_sync(warp, exit_op(warp, group), SyncKind::stuck, group.lanes);
    }
    places += fmt::format("{}lanes {:#010x} wait at line {}", places.empty() ? "" : ", and ",
                          group.lanes, exit_op(warp, group).instruction->position.line);
  }
  const Group& first = warp.groups[0];
  warp.fail(
      exit_op(warp, first), first_lane(first.lanes), FaultKind::deadlock, CUDA_ERROR_LAUNCH_FAILED,
      fmt::format("deadlock: the lanes of warp {} wait for each other: {}", warp.index, places));
}

/// Moves the warp's groups past their barrier, with the result of a reduction.
void resume(Warp& warp, const Barrier& barrier) {
  warp.at_barrier = false;
  if (warp.block->clock) warp.block->clock->pass_barrier(warp);
  for (Group& group : warp.groups) {
    const Op& op = exit_op(warp, group);
    if (op.outs != 0) {
      const std::uint32_t result = op.modes.variant == Flag::popc   ? barrier.ayes
                                   : op.modes.variant == Flag::and_ ? barrier.ayes == barrier.votes
                                                                    : barrier.ayes != 0;
      for (const unsigned lane : Lanes{group.lanes}) warp.set_result(op, 0, lane, result);
    }
    if (warp.observer != nullptr) report_after(warp, op, group.lanes, group.lanes);
    group.position = warp.program().blocks[group.position].next;
    group.wait = Wait::nothing;
  }
}

/// `last` is the warp whose arrival or exit may have completed it.
void release_if_complete(const Warp& last, const Op& op, unsigned index) {
  ThreadBlock& block = *last.block;
  const Barrier barrier = block.barriers[index];
  const bool counted_out = barrier.expected != 0 && barrier.arrivals >= barrier.expected;
  const bool only_exited_missing =
      (block.running & ~barrier.arrived) == 0 && barrier.expected <= block.warps.size();
  if (!counted_out && !only_exited_missing) return;

  block.barriers[index] = {};
  ++block.phase;
  if (last.observer != nullptr) report_sync(last, op, SyncKind::barrier_release, last.alive, index);
  for (const unsigned warp : Lanes{barrier.waiting}) resume(block.warps[warp], barrier);
}

void release_cluster_if_complete(const Warp& last, const Op& op) {
  const std::vector<ThreadBlock*>& cluster = last.block->cluster;
  bool has_arrivals = false;
  for (const ThreadBlock* block : cluster) {
    if ((block->running & ~block->at_cluster_barrier.arrived) != 0) return;
    has_arrivals |= block->at_cluster_barrier.arrived != 0;
  }
  if (!has_arrivals) return;
  if (last.observer != nullptr) report_sync(last, op, SyncKind::cluster_release, all_lanes);
  for (ThreadBlock* block : cluster) {
    for (const unsigned index : Lanes{std::exchange(block->at_cluster_barrier, {}).waiting}) {
      Warp& warp = block->warps[index];
      if (warp.observer != nullptr)
        report_sync(warp, exit_op(warp, warp.groups[0]), SyncKind::cluster_wait, warp.alive);
      resume(warp, {});
    }
  }
}

bool arrive_in_cluster(Warp& warp, const Op& op) {
  Barrier& barrier = warp.block->at_cluster_barrier;
  const bool arrives = op.modes.variant == Flag::arrive;
  if (std::exchange(warp.owes_cluster_wait, arrives) == arrives) {
    warp.fail(
        op, first_lane(warp.alive), FaultKind::deadlock, CUDA_ERROR_LAUNCH_FAILED,
        arrives ? "deadlock: the warp arrives at the cluster's barrier twice, with no wait between"
                : "deadlock: the warp waits at the cluster's barrier, and has not arrived at it");
  }
  if (!arrives && has_lane(barrier.arrived, warp.index)) {
    barrier.waiting |= lane_bit(warp.index);
    warp.at_barrier = true;
    return false;
  }
  if (warp.observer != nullptr)
    report_sync(warp, op, arrives ? SyncKind::cluster_arrive : SyncKind::cluster_wait, warp.alive);
  resume(warp, {});
  if (arrives) {
    barrier.arrived |= lane_bit(warp.index);
    release_cluster_if_complete(warp, op);
  }
  return true;
}

void release_warpgroup_if_complete(const Warp& last) {
  ThreadBlock& block = *last.block;
  const Mask members = block.running & 0xfU << last.index / warpgroup_warps * warpgroup_warps;
  if ((members & ~block.at_warpgroup_barrier) != 0) return;
  block.at_warpgroup_barrier &= ~members;
  for (const unsigned index : Lanes{members}) resume(block.warps[index], {});
}

/// One thread may tell a producer that its whole warpgroup is done with a tile, so the four warps
/// leave `wgmma.wait_group` together.
bool arrive_in_warpgroup(Warp& warp) {
  warp.block->at_warpgroup_barrier |= lane_bit(warp.index);
  ++warp.block->progress;
  warp.at_barrier = true;
  release_warpgroup_if_complete(warp);
  return false;
}

}  // namespace

bool arrive_at_barrier(Warp& warp) {
  const Group& first = warp.groups[0];
  const Op& op = exit_op(warp, first);
  if (first.wait != Wait::barrier) report_warp_deadlock(warp);
  const std::uint32_t index = barrier_operand(warp, first, 0);
  const std::uint32_t threads = barrier_operand(warp, first, 1);
  if (!is_block_barrier(*op.instruction)) {
    for (const Group& group : warp.groups) {
      if (group.wait != Wait::barrier || barrier_operand(warp, group, 0) != index ||
          exit_op(warp, group).modes.variant != op.modes.variant)
        report_warp_deadlock(warp);
    }
    return index == cluster_barrier ? arrive_in_cluster(warp, op) : arrive_in_warpgroup(warp);
  }
  if (index >= barrier_count || threads % warp_size != 0) {
    warp.illegal(op, first_lane(first.lanes),
                 fmt::format("barrier {} with {} threads is illegal: a block has barriers 0 to 15, "
                             "and the count must be a multiple of 32",
                             index, threads));
  }

  Barrier& barrier = warp.block->barriers[index];
  bool waits = false;
  for (const Group& group : warp.groups) {
    if (group.wait != Wait::barrier || barrier_operand(warp, group, 0) != index) {
      report_warp_deadlock(warp);
    }
    const Op& own = exit_op(warp, group);
    waits |= own.modes.variant != Flag::arrive;
    if (own.outs != 0) {
      barrier.votes += std::popcount(group.lanes);
      barrier.ayes += std::popcount(group.lanes & warp.predicate(own.in[2]));
    }
    if (warp.observer != nullptr && !warp.is_compiled) {
      report_sync(warp, own, SyncKind::barrier_arrive, group.lanes, index);
    }
  }
  ++barrier.arrivals;
  barrier.arrived |= lane_bit(warp.index);
  barrier.expected = threads / warp_size;
  if (waits) {
    barrier.waiting |= lane_bit(warp.index);
    warp.at_barrier = true;
  } else {
    resume(warp, barrier);
  }
  release_if_complete(warp, op, index);
  // The last to arrive also pauses, so that warps run each phase in the order of their index.
  return !waits;
}

void leave_barriers(Warp& warp) {
  ThreadBlock& block = *warp.block;
  block.running &= ~lane_bit(warp.index);
  for (unsigned index = 0; index < warp.program().barriers; ++index) {
    if (const Mask waiting = block.barriers[index].waiting; waiting != 0) {
      const Warp& waiter = block.warps[first_lane(waiting)];
      release_if_complete(waiter, exit_op(waiter, waiter.groups[0]), index);
    }
  }
  if (block.at_warpgroup_barrier != 0) release_warpgroup_if_complete(warp);
  if (!block.cluster.empty()) release_cluster_if_complete(warp, warp.program().ops.front());
}

bool can_cluster_go_on(const ThreadBlock& block) {
  for (const ThreadBlock* other : block.cluster) {
    for (const unsigned index : Lanes{other->running}) {
      if (!other->warps[index].at_barrier) return true;
    }
  }
  return false;
}

std::string describe_barriers(const ThreadBlock& block) {
  std::vector<std::string> barriers;
  for (unsigned index = 0; index < barrier_count; ++index) {
    const Barrier& barrier = block.barriers[index];
    if (barrier.waiting == 0) continue;
    const unsigned expected =
        barrier.expected != 0 ? barrier.expected : std::popcount(block.running);
    barriers.push_back(
        fmt::format("barrier {} has {} of {} warps", index, barrier.arrivals, expected));
  }
  if (block.at_cluster_barrier.waiting != 0) {
    unsigned arrived = 0;
    unsigned expected = 0;
    for (const ThreadBlock* other : block.cluster) {
      arrived += std::popcount(other->at_cluster_barrier.arrived & other->running);
      expected += std::popcount(other->running);
    }
    barriers.push_back(fmt::format("the cluster's barrier has {} of {} warps", arrived, expected));
  }
  if (block.at_warpgroup_barrier != 0) {
    barriers.push_back(
        fmt::format("warp {} waits at 'wgmma.wait_group' for the rest of its warpgroup",
                    first_lane(block.at_warpgroup_barrier)));
  }
  return join(barriers, ", and ");
}

void report_barrier_deadlock(const ThreadBlock& block) {
  const Warp& warp = block.warps[first_lane(block.running)];
  warp.fail(exit_op(warp, warp.groups[0]), first_lane(warp.groups[0].lanes), FaultKind::deadlock,
            CUDA_ERROR_LAUNCH_FAILED,
            "deadlock: every warp of the block waits: " + describe_barriers(block));
}

}  // namespace ptxlab::cpu

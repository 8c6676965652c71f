#include "runtime/cpu/scheduler/interpreter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/cpu/isa/async_copy.hpp"
#include "runtime/cpu/scheduler/barriers.hpp"
#include "runtime/cpu/scheduler/hash.hpp"
#include "runtime/cpu/scheduler/rendezvous.hpp"
#include "runtime/cpu/state/access.hpp"
#include "runtime/cpu/state/call_stack.hpp"
#include "runtime/cpu/state/events.hpp"
#include "runtime/cpu/state/launch.hpp"
#include "runtime/cpu/state/modelled_clock.hpp"
#include "runtime/events/windows.hpp"

namespace ptxlab::cpu {
namespace {

/// Back edges and calls before a warp lets others run, and the launch's limits are checked.
constexpr int quantum = 2048;
/// A polling loop that keeps seeing new values may still be waiting, as on a clock.
constexpr std::uint16_t most_polls = 1024;

/// Lower runs first: deeper calls, then earlier blocks. Lanes that are ahead thus wait for the
/// rest, and join them, without a join ever being forced.
std::uint64_t priority(const Group& group) {
  return std::uint64_t{max_call_depth - group.depth} << 32 | group.position;
}

template <bool Observed>
class Interpreter {
 public:
  explicit Interpreter(Warp& warp) : warp_(warp), program_(*warp.launch->program) {}

  Pause run() {
    for (;;) {
      const auto next = choose_group();
      if (next == warp_.groups.end()) return Pause::finished;
      if (next->wait == Wait::nothing) {
        const Group group = *next;
        warp_.groups.erase(next);
        run_group(group);
        if (budget_ <= 0) return Pause::quantum;
      } else if (!complete_rendezvous(warp_)) {
        if (end_turns()) return Pause::polling;
        if (!arrive_at_barrier(warp_)) return Pause::barrier;
      }
    }
  }

 private:
  std::vector<Group>::iterator choose_group() {
    std::vector<Group>& groups = warp_.groups;
    if constexpr (Observed) {
      if (warp_.resume_at != none) return groups.end() - 1;
      if (shuffles() && groups.size() > 1 && warp_.launch->shuffler->below(2) == 0) {
        const auto any = groups.begin() + warp_.launch->shuffler->below(groups.size());
        if (any->wait == Wait::nothing) return any;
      }
    }
    return std::ranges::min_element(groups, {}, [](const Group& group) {
      return group.wait == Wait::nothing ? priority(group) : UINT64_MAX;
    });
  }

  /// A warp that polls is left alone, so that a deadlock still shows as a state that repeats.
  [[nodiscard]] bool shuffles() const { return warp_.launch->shuffler && !warp_.has_polled; }

  /// Under a shuffled schedule, other warps may run between any two accesses to memory.
  [[nodiscard]] bool is_interrupted_after(const Op& op) const {
    return op.is_access() && op.ends_instruction && shuffles() &&
           warp_.launch->shuffler->below(2) == 0;
  }

  /// Runs the block's body under an observer that wants only some of it.
  void watch_body(const Block& block, Mask lanes) {
    warp_.block->instructions += block.instructions;
    const Watch* watch = warp_.launch->watches.data() + block.begin;
    const Op* const end = program_.ops.data() + block.end;
    for (const Op* op = program_.ops.data() + block.begin; op != end; ++op, ++watch) {
      const Mask active = warp_.guarded(*op, lanes);
      if (*watch == watch_everything) {
        run_reported(*op, lanes, active);
      } else if (active != 0) {
        const Mask allowed = *watch == watch_nothing ? active : watch_access(*op, *watch, active);
        if (allowed != 0) op->run(*op, warp_, allowed);
      }
    }
  }

  Mask watch_access(const Op& op, Watch watch, Mask active) {
    HeldPermit& permit = warp_.block->permits[watch];
    if (warp_.block->phase < permit.expiry &&
        is_within(op, warp_, active, permit.first, permit.last))
      return active;
    return report_own_access(warp_, op, active, &permit);
  }

  void run_reported(const Op& op, Mask arrived, Mask active) {
    const Mask allowed = report_before(warp_, op, arrived, active);
    if (allowed != 0) op.run(op, warp_, allowed);
    report_after(warp_, op, arrived, active);
  }

  /// The same where it wants all. False if the warp was interrupted.
  bool observe_body(const Block& block, const Group& group) {
    std::uint32_t next = std::exchange(warp_.resume_at, none);
    if (next == none) {
      next = block.begin;
      warp_.block->instructions += block.instructions;
    }
    while (next != block.end) {
      const Op& op = program_.ops[next++];
      const Mask active = warp_.guarded(op, group.lanes);
      if (warp_.block->clock) warp_.block->clock->step(warp_, op, active);
      run_reported(op, group.lanes, active);
      if (is_interrupted_after(op)) {
        warp_.resume_at = next;
        warp_.groups.push_back(group);
        budget_ = 0;
        return false;
      }
    }
    return true;
  }

  /// Runs it until it waits, or another group should go first.
  void run_group(Group group) {
    rival_ = UINT64_MAX;
    for (const Group& other : warp_.groups) {
      if (other.wait == Wait::nothing) rival_ = std::min(rival_, priority(other));
    }
    do {
      const Block& block = program_.blocks[group.position];
      const Op* const end = program_.ops.data() + block.end;
      if constexpr (Observed) {
        if (is_watched_in_part(warp_)) {
          watch_body(block, group.lanes);
        } else if (!observe_body(block, group)) {
          return;
        }
      } else {
        warp_.block->instructions += block.instructions;
        for (const Op* op = program_.ops.data() + block.begin; op != end; ++op) {
          const Mask active = warp_.guarded(*op, group.lanes);
          if (active != 0) op->run(*op, warp_, active);
        }
      }
      if (block.exit == Exit::jump) {
        group.position = block.next;
      } else if (!leave(block, *end, group)) {
        return;
      }
    } while (priority(group) < rival_);
    park(warp_, group);
  }

  void split_off(const Group& from, BlockId position, Mask lanes) {
    Group group = from;
    group.position = position;
    group.lanes = lanes;
    rival_ = std::min(rival_, priority(group));
    park(warp_, group);
  }

  /// Takes the block's exit. False if nothing of the group is left to run.
  bool leave(const Block& block, const Op& op, Group& group) {
    const Mask arrived = group.lanes;
    const Mask active = warp_.guarded(op, arrived);
    if constexpr (Observed) {
      if (BlockClock* clock = warp_.block->clock.get()) {
        clock->step(warp_, op, active);
        clock->leave(warp_, block.exit);
      }
      if (is_watched(warp_, op)) report_before(warp_, op, arrived, active);
    }
    const bool met =
        block.exit == Exit::collective && active != 0 && all_present(warp_, op, active);
    if (met) run_collective(warp_, op, active);
    if constexpr (Observed) {
      const bool waits = block.exit == Exit::barrier || (block.exit == Exit::collective && !met);
      if ((active == 0 || !waits) && is_watched(warp_, op))
        report_after(warp_, op, arrived, active);
    }
    if (active == 0 || met) {
      group.position = block.next;
      return true;
    }
    if (active != arrived) {
      if constexpr (Observed) report_split(warp_, op, active, arrived & ~active);
      split_off(group, block.next, arrived & ~active);
      group.lanes = active;
    }

    switch (block.exit) {
      case Exit::branch: group.position = block.targets[0]; return true;
      case Exit::latch: return go_round(block, op, group);
      case Exit::table:
        fan_out(op, group, [&](unsigned lane) { return table_target(block, op, lane); });
        return false;
      case Exit::call:
        --budget_;
        push_call(warp_, group.position, group.depth++, active);
        fan_out(op, group, [&](unsigned lane) { return callee(block, op, lane); });
        return false;
      case Exit::ret:
        pop_call(warp_, op, --group.depth, active);
        fan_out(op, group, [&](unsigned lane) {
          return program_.blocks[warp_.frames[group.depth].call_block[lane]].next;
        });
        return false;
      case Exit::exit:
        if ((warp_.copying & active) != 0) land_copies(op, warp_, active, 0);
        if constexpr (Observed) report_sync(warp_, op, SyncKind::exit, active);
        warp_.alive &= ~active;
        return false;
      default:
        group.wait = block.exit == Exit::barrier ? Wait::barrier : Wait::collective;
        park(warp_, group);
        return false;
    }
  }

  bool go_round(const Block& latch, const Op& op, Group& group) {
    group.position = latch.next;
    if (op.polls) {
      std::uint64_t seen = group.lanes;
      for (const ValueId value : program_.sources(op)) {
        for (const unsigned lane : Lanes{group.lanes}) {
          seen = mix(seen, warp_.read(program_.values[value], lane));
        }
      }
      if (std::exchange(group.seen, seen) == seen || ++group.polls == most_polls) {
        group.polls = 0;
        group.wait = Wait::turn;
      }
    }
    if (--budget_ > 0 && group.wait == Wait::nothing) return true;
    park(warp_, group);
    return false;
  }

  /// Sends each lane of the group to `target(lane)`.
  template <class Target>
  void fan_out(const Op& op, const Group& group, Target&& target) {
    for (Mask rest = group.lanes; rest != 0;) {
      const BlockId position = target(first_lane(rest));
      Mask lanes = 0;
      for (const unsigned lane : Lanes{rest})
        lanes |= target(lane) == position ? lane_bit(lane) : 0;
      rest &= ~lanes;
      if (Observed && rest != 0) report_split(warp_, op, lanes, rest);
      split_off(group, position, lanes);
    }
  }

  [[nodiscard]] BlockId table_target(const Block& block, const Op& op, unsigned lane) const {
    const std::uint64_t index = warp_.source(op, 0, lane);
    if (index >= block.targets.size()) {
      warp_.fail(op, lane, FaultKind::trap, CUDA_ERROR_INVALID_PC,
                 fmt::format("index {} is outside the list of {} branch targets", index,
                             block.targets.size()));
    }
    return block.targets[index];
  }

  [[nodiscard]] BlockId callee(const Block& block, const Op& op, unsigned lane) const {
    if (!block.targets.empty()) return block.targets[0];
    const std::uint64_t address = warp_.source(op, op.ins - 1, lane);
    const std::uint64_t function = function_at(address);
    if (function >= program_.entries.size() || program_.entries[function] == none) {
      warp_.fail(op, lane, FaultKind::trap, CUDA_ERROR_INVALID_PC,
                 fmt::format("the call is to {:#x}, which is not a device function", address));
    }
    return program_.entries[function];
  }

  /// Readies the groups that gave way. False if there are none.
  bool end_turns() {
    bool any = false;
    for (Group& group : warp_.groups) {
      if (group.wait != Wait::turn) continue;
      group.wait = Wait::nothing;
      any = true;
    }
    return any;
  }

  Warp& warp_;
  const Program& program_;
  int budget_ = quantum;
  std::uint64_t rival_ = UINT64_MAX;  ///< The priority of the best other group that can run.
};

}  // namespace

void park(Warp& warp, const Group& group) {
  for (Group& other : warp.groups) {
    if (other.position != group.position || other.depth != group.depth ||
        other.wait != group.wait) {
      continue;
    }
    if (warp.observer != nullptr && group.wait <= Wait::turn) {
      report_join(warp, group.position, group.lanes, other.lanes);
    }
    other.lanes |= group.lanes;
    return;
  }
  warp.groups.push_back(group);
}

const Op& exit_op(const Warp& warp, const Group& group) {
  return warp.program().ops[warp.program().blocks[group.position].end];
}

Pause run_warp(Warp& warp) {
  if (warp.observer == nullptr) return Interpreter<false>(warp).run();
  const Pause pause = Interpreter<true>(warp).run();
  warp.has_polled = pause == Pause::polling;
  return pause;
}

}  // namespace ptxlab::cpu

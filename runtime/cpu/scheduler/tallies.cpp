#include "runtime/cpu/scheduler/tallies.hpp"

#include <algorithm>

#include "ptx/ir/effects.hpp"
#include "runtime/cpu/state/access.hpp"
#include "runtime/cpu/state/events.hpp"

namespace ptxlab::cpu {

bool can_be_tallied(const Program& program) {
  const auto is_table = [](const Block& block) { return block.exit == Exit::table; };
  const auto sees_others = [&](const Op& op) {
    return op.kind == OpKind::mbarrier || (op.polls && program.has_loops);
  };
  return !program.has_stack && !program.uses_clusters &&
         std::ranges::none_of(program.blocks, is_table) &&
         std::ranges::none_of(program.ops, sees_others);
}

Tallies::Tallies(const GridLaunch& launch, std::uint32_t worker)
    : program_(*launch.program),
      observer_(*launch.settings.observer),
      worker_(worker),
      tallies_(program_.blocks.size() + program_.ops.size()) {
  std::uint32_t patterns = 0;
  for (const Op& op : program_.ops) {
    first_patterns_.push_back(patterns);
    if (is_counted_access(op)) patterns += pattern_ways;
  }
  patterns_.resize(patterns);
}

void Tallies::send_repeats(Pattern& pattern) {
  if (pattern.repeats == 0) return;
  auto& [event, addresses] = examples_[pattern.example];
  event.addresses = addresses.data();
  event.times = std::exchange(pattern.repeats, 0);
  observer_.access(observer_.self, event);
}

void Tallies::report(const Warp& warp, std::uint32_t request, Mask lanes) {
  const std::uint32_t index = request & (reports_access - 1);
  const std::uint32_t way = request >> way_shift;
  const Op& op = program_.ops[index];
  const AccessKind kind = op.kind == OpKind::load    ? AccessKind::load
                          : op.kind == OpKind::store ? AccessKind::store
                                                     : AccessKind::atomic;
  const Row64 addresses = addresses_of(op, warp);
  report_access(warp, op, op.access, kind, addresses, lanes);
  if (way == pattern_ways) return;

  Pattern& pattern = patterns_[first_patterns_[index] + way];
  send_repeats(pattern);
  if (pattern.example == none) {
    pattern.example = examples_.size();
    examples_.emplace_back();
  }
  examples_[pattern.example] = {{.warp = warp.id(),
                                 .site = op.site,
                                 .kind = kind,
                                 .space = public_space(op.access.space),
                                 .lanes = lanes,
                                 .bytes = op.access.bytes()},
                                addresses};
}

void Tallies::flush() {
  for (Pattern& pattern : patterns_) send_repeats(pattern);
  for (BlockId id = 0; id < program_.blocks.size(); ++id) {
    const Block& block = program_.blocks[id];
    const Tally& whole = tallies_[id];
    for (std::uint32_t i = block.begin; whole.events != 0 && i < block.end_with_exit(); ++i) {
      const Op& op = program_.ops[i];
      const Tally& own = tallies_[program_.blocks.size() + i];
      TallyEvent event{.worker = worker_, .site = op.site, .splits = own.events};
      if (own.arrivals != 0 && is_block_barrier(*op.instruction)) event.arrivals = own.arrivals;
      if (op.begins_instruction) {
        const Tally& lanes = op.guard != none ? own : whole;
        event.executions = whole.events;
        event.active_lanes = whole.events * warp_size - lanes.idle_lanes;
        event.warps = lanes.warps;
      }
      if (event.executions + event.splits + event.arrivals != 0)
        observer_.tally(observer_.self, event);
    }
  }
}

}  // namespace ptxlab::cpu

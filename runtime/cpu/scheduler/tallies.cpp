#include "runtime/cpu/scheduler/tallies.hpp"

#include <algorithm>

#include "ptx/ir/effects.hpp"
#include "runtime/cpu/scheduler/hash.hpp"
#include "runtime/cpu/state/access.hpp"
#include "runtime/cpu/state/events.hpp"

namespace ptxlab::cpu {
namespace {

AccessKind kind_of(const Op& access) {
  return access.kind == OpKind::load    ? AccessKind::load
         : access.kind == OpKind::store ? AccessKind::store
                                        : AccessKind::atomic;
}

/// From those of its group's leader.
Row64 addresses_of_member(const Op& member, const Op& leader, const Row64& addresses) {
  const std::uint64_t distance = member.offset - leader.offset;
  const std::uint64_t kept = member.access.narrow_address ? UINT32_MAX : UINT64_MAX;
  Row64 moved;
  for (unsigned lane = 0; lane < warp_size; ++lane)
    moved[lane] = (addresses[lane] + distance) & kept;
  return moved;
}

}  // namespace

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
      tallies_(program_.blocks.size() + program_.ops.size()),
      groups_(group_accesses(program_)),
      patterns_(groups_.members.size()) {}

void Tallies::send_repeats(std::uint32_t group, Pattern& pattern) {
  if (pattern.repeats == 0) return;
  const Example& example = examples_[pattern.example];
  for (const Op* op : groups_.members[group]) {
    const Row64 addresses = addresses_of_member(*op, *groups_.members[group][0], example.addresses);
    observer_.access(observer_.self, {.warp = example.warp,
                                      .site = op->site,
                                      .kind = kind_of(*op),
                                      .space = public_space(op->access.space),
                                      .lanes = example.lanes,
                                      .bytes = op->access.bytes(),
                                      .addresses = addresses.data(),
                                      .times = pattern.repeats});
  }
  pattern.repeats = 0;
}

void Tallies::report(const Warp& warp, std::uint32_t request, Mask lanes) {
  const std::uint32_t group = groups_.led_by[request & (reports_access - 1)];
  const Op& leader = *groups_.members[group][0];
  const Row64 addresses = addresses_of(leader, warp);
  report_access(warp, leader, leader.access, kind_of(leader), addresses, lanes);
  for (const Op* op : std::span(groups_.members[group]).subspan(1))
    report_access(warp, *op, op->access, kind_of(*op), addresses_of_member(*op, leader, addresses),
                  lanes);
  const std::uint32_t way = request >> way_shift;
  if (way == pattern_ways) return;

  PatternTable& table = patterns_[group];
  Pattern& pattern = table.ways[way];
  send_repeats(group, pattern);
  if (pattern.example == none) {
    pattern.example = examples_.size();
    examples_.emplace_back();
  } else if (++table.evictions % (2 * pattern_ways) == 0) {
    table.multiplier = mix(table.multiplier, table.evictions) | 1;
  }
  Example& example = examples_[pattern.example];
  example.warp = warp.id();
  example.lanes = lanes;
  example.addresses = addresses;
}

void Tallies::flush() {
  for (std::uint32_t group = 0; group < patterns_.size(); ++group) {
    for (Pattern& pattern : patterns_[group].ways) send_repeats(group, pattern);
  }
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

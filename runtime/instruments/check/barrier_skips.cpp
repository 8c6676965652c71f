#include "runtime/instruments/check/barrier_skips.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "ptx/analysis/dataflow.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::instruments {
namespace {

/// The comparisons that decide a branch.
std::set<SiteId> conditions_of(const InlinedKernel& code, const ir::Dataflow& flow,
                               std::uint32_t guard) {
  using enum ir::Opcode;
  constexpr std::size_t most_followed = 64;
  std::set<SiteId> sites;
  std::set<std::uint32_t> seen;
  for (std::vector<std::uint32_t> work = {guard}; !work.empty() && seen.size() < most_followed;) {
    const std::uint32_t reg = work.back();
    work.pop_back();
    if (!seen.insert(reg).second) continue;
    for (const ir::Instruction* writer : flow.writers(reg) | std::views::take(most_followed)) {
      if (is_one_of(writer->opcode, and_, or_, xor_, not_, mov)) {
        ir::for_each_use(*writer, [&](std::uint32_t source) { work.push_back(source); });
      } else {
        sites.insert(writer - code.flat().instructions.data());
      }
    }
  }
  return sites;
}

struct BarrierLoop {
  std::set<SiteId> conditions;  ///< Of all its exits.
  SiteId barrier = 0;
};

/// The source position of a `for` or `while` loop's own condition, if that is its only way out. It
/// comes before all the rest of the loop, where an `if` round a `return` does not.
std::optional<InlinedKernel::Position> sole_test(const InlinedKernel& code, const ir::Loop& loop,
                                                 const BarrierLoop& found) {
  if (found.conditions.empty()) return std::nullopt;
  InlinedKernel::Position test = code.position(*found.conditions.begin());
  const auto is_elsewhere = [&](SiteId site) { return code.position(site) != test; };
  if (std::ranges::any_of(found.conditions, is_elsewhere) ||
      (found.conditions.size() > 1 && !is_elsewhere(found.barrier))) {
    return std::nullopt;
  }
  for (std::uint32_t place = loop.first; place <= loop.last; ++place) {
    const ir::BasicBlock& block = code.graph().blocks[code.graph().order[place]];
    for (SiteId site = block.begin; site < block.end; ++site) {
      if (code.instruction(site).opcode != ir::Opcode::mov && code.source(site) &&
          code.position(site) < test) {
        return std::nullopt;
      }
    }
  }
  return test;
}

void set_lanes(cpu::Row32& row, cpu::Mask lanes, SiteId site) {
  if (lanes == cpu::all_lanes) return row.fill(site);
  for (unsigned lane = 0; lane < cpu::warp_size; ++lane)
    row[lane] ^=
        (row[lane] ^ site) & ((lanes & cpu::lane_bits<cpu::Mask>[lane]) != 0 ? UINT32_MAX : 0);
}

}  // namespace

std::vector<bool> find_loop_tests(const InlinedKernel& code) {
  const std::vector<ir::Instruction>& instructions = code.flat().instructions;
  const ir::ControlFlowGraph& graph = code.graph();
  std::vector<bool> tests(code.size());
  std::map<std::uint32_t, BarrierLoop> loops;
  for (SiteId site = 0; site < code.size(); ++site) {
    if (!is_aligned_barrier(instructions[site]) || !code.source(site)) continue;
    for (std::uint32_t loop = graph.blocks[code.block_of(site)].loop;
         loop != ir::no_index && loops.try_emplace(loop, BarrierLoop{{}, site}).second;) {
      loop = graph.loops[loop].parent;
    }
  }
  if (loops.empty()) return tests;

  const ir::Dataflow flow(code.flat());
  std::vector<std::uint32_t> place(graph.blocks.size());
  for (std::uint32_t i = 0; i < graph.order.size(); ++i) place[graph.order[i]] = i;
  std::map<SiteId, std::set<SiteId>> branches;
  for (const std::uint32_t index : graph.order) {
    const ir::BasicBlock& block = graph.blocks[index];
    const ir::Instruction& last = instructions[block.end - 1];
    if (last.opcode != ir::Opcode::bra || last.guard == ir::no_index) continue;
    const auto& conditions = branches[block.end - 1] = conditions_of(code, flow, last.guard);
    for (const std::uint32_t next : block.successors) {
      for (std::uint32_t loop = block.loop;
           loop != ir::no_index &&
           (place[next] < graph.loops[loop].first || place[next] > graph.loops[loop].last);
           loop = graph.loops[loop].parent) {
        if (loops.contains(loop))
          loops[loop].conditions.insert(conditions.begin(), conditions.end());
      }
    }
  }
  // The compiler repeats the test before the loop, and between its unrolled parts.
  std::set<InlinedKernel::Position> sole;
  for (const auto& [loop, found] : loops) {
    if (auto test = sole_test(code, graph.loops[loop], found)) sole.insert(std::move(*test));
  }
  for (const auto& [site, conditions] : branches) {
    tests[site] = !conditions.empty() && std::ranges::all_of(conditions, [&](SiteId condition) {
      return sole.contains(code.position(condition));
    });
  }
  return tests;
}

void BarrierSkips::start(std::uint32_t warps) {
  warps_.resize(warps);
  for (Warp& warp : warps_) {
    warp.worked = warp.tested = 0;
    warp.barrier.reset();
  }
}

void BarrierSkips::on_work(std::uint32_t warp, SiteId site, cpu::Mask lanes) {
  warps_[warp].worked |= lanes;
  set_lanes(warps_[warp].work, lanes, site);
}

void BarrierSkips::on_loop_test(std::uint32_t warp, SiteId site, cpu::Mask arrived,
                                cpu::Mask taken) {
  Warp& state = warps_[warp];
  state.tested |= arrived;
  state.took_branch = (state.took_branch & ~arrived) | taken;
  set_lanes(state.test, arrived, site);
}

bool BarrierSkips::reaches(SiteId from, SiteId to) {
  const auto [known, is_new] = reaches_.try_emplace({from, to});
  if (!is_new) return known->second;
  const ir::ControlFlowGraph& graph = code_.graph();
  const std::uint32_t start = code_.block_of(from);
  const std::uint32_t goal = code_.block_of(to);
  std::vector<bool> seen(graph.blocks.size());
  for (std::vector<std::uint32_t> work = graph.blocks[start].successors; !work.empty();) {
    const std::uint32_t block = work.back();
    work.pop_back();
    if (seen[block]) continue;
    seen[block] = true;
    work.insert(work.end(), graph.blocks[block].successors.begin(),
                graph.blocks[block].successors.end());
  }
  return known->second = seen[goal] || (start == goal && from <= to);
}

/// Work that comes before the barrier in the source, as in `{ out[i] = 0; return; }`, is part of an
/// early return, even if the compiler has merged it with later work.
bool BarrierSkips::lies_beyond(SiteId work, SiteId barrier) {
  if (code_.frame_of(work).root != 0 || reaches(work, barrier)) return false;
  const auto [copies, is_new] = copies_.try_emplace(barrier);
  for (SiteId site = 0; is_new && site < code_.size(); ++site) {
    if (code_.is_aligned_barrier(site) && are_copies(site, barrier)) copies->second.push_back(site);
  }
  if (std::ranges::any_of(copies->second, [&](SiteId copy) { return reaches(work, copy); }))
    return false;
  const auto order = code_.position(work) <=> code_.position(barrier);
  return code_.source(barrier) && std::is_neq(order) ? std::is_gt(order) : reaches(barrier, work);
}

bool BarrierSkips::leaves_loop(SiteId test, bool is_taken, SiteId barrier) {
  const ir::Function& flat = code_.flat();
  const SiteId next =
      is_taken ? flat.labels[flat.instructions[test].operands[0].index].instruction : test + 1;
  // Within one line or one macro, only the flow of control tells a loop's test from an `if` before
  // it.
  const auto order = code_.position(test) <=> code_.position(barrier);
  return (std::is_eq(order) ? reaches(barrier, test) : std::is_lt(order)) &&
         !reaches(next, barrier);
}

bool BarrierSkips::are_copies(SiteId a, SiteId b) {
  const auto is_in_loop = [&](SiteId site) {
    return code_.graph().blocks[code_.block_of(site)].loop != ir::no_index;
  };
  return (is_in_loop(a) || is_in_loop(b)) && code_.position(a) == code_.position(b) &&
         reaches(a, b) != reaches(b, a);
}

void BarrierSkips::on_arrival(const cpu::SyncEvent& event, SiteId barrier) {
  Warp& warp = warps_[event.warp.warp];
  const cpu::Mask worked = std::exchange(warp.worked, 0) & ~event.alive;
  const cpu::Mask tested = std::exchange(warp.tested, 0) & ~event.alive;
  if (!code_.is_aligned_barrier(barrier) || code_.frame_of(barrier).root != 0) return;
  const std::optional<SiteId> previous = std::exchange(warp.barrier, barrier);
  cpu::Mask went_on = 0;
  cpu::Mask left = 0;
  for (const unsigned lane : cpu::Lanes{tested}) {
    // A lane that never entered the loop has only returned early.
    const auto is_inside = [&](SiteId site) {
      return code_.position(site) >= code_.position(warp.test[lane]);
    };
    const bool has_entered = (previous && is_inside(*previous)) ||
                             (cpu::has_lane(worked, lane) && is_inside(warp.work[lane]));
    if (!has_entered) continue;
    if (leaves_loop(warp.test[lane], cpu::has_lane(warp.took_branch, lane), barrier))
      left |= cpu::lane_bit(lane);
  }
  for (const unsigned lane : cpu::Lanes{left == 0 ? worked : 0}) {
    if (lies_beyond(warp.work[lane], barrier)) went_on |= cpu::lane_bit(lane);
  }
  if ((left | went_on) == 0) return;
  Finding* finding = findings_.add({Finding::Kind::barrier_divergence, barrier});
  if (finding == nullptr) return;
  finding->message = fmt::format(
      "lanes {:#010x} of a warp wait at a barrier, but lanes {:#010x} {}; all threads of a block "
      "must reach the same __syncthreads, unless they have returned",
      event.lanes, left | went_on,
      left != 0 ? "have left the loop that holds it" : "went round it and kept working");
  const WarpKey key = key_of(event.warp.block, event.warp.warp);
  const unsigned lane = cpu::first_lane(left | went_on);
  finding->parties = {findings_.party({barrier, key, cpu::first_lane(event.lanes)}, "wait"),
                      left != 0 ? findings_.party({warp.test[lane], key, lane}, "loop exit")
                                : findings_.party({warp.work[lane], key, lane}, "later work")};
}

}  // namespace ptxlab::instruments

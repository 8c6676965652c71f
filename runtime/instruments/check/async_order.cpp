#include "runtime/instruments/check/async_order.hpp"

#include <fmt/core.h>

#include "ptx/support/strings.hpp"
#include "runtime/instruments/check/worker_check.hpp"

namespace ptxlab::instruments {

using Work = Agents::Work;

Agent Agents::add(Work work, cpu::Mbarrier mbarrier) {
  entries_.push_back({work, mbarrier});
  return first_ + entries_.size() - 1;
}

Knowledge Agents::finish(Agent agent, std::uint32_t time) {
  (*this)[agent].done = std::max((*this)[agent].done, time);
  cpu::Row32 times{};
  times[agent % 32] = time;
  return {agent / 32, times};
}

MbarrierOrder& WorkerCheck::order_of(const cpu::Mbarrier& mbarrier) {
  MbarrierOrder& order = block_at(mbarrier.owner).async.mbarriers[mbarrier.address];
  if (order.agent == 0) order.agent = agents_.add(Work::signalling_copy, mbarrier);
  return order;
}

Groups& WorkerCheck::bulk_groups_of(Block& block, std::uint32_t warp, unsigned lane) {
  Groups& groups = block.async.bulk_groups[warp * cpu::warp_size + lane];
  if (groups.reads == 0) groups = {agents_.add(Work::bulk_read), agents_.add(Work::bulk_write)};
  return groups;
}

/// The warps of a warpgroup have one agent: a wait by one covers the work of all four.
Groups& WorkerCheck::product_groups_of(Block& block, std::uint32_t warp) {
  Groups& leader = block.async.product_groups[warp / 4 * 4];
  if (leader.reads == 0) leader.reads = agents_.add(Work::product);
  Groups& groups = block.async.product_groups[warp];
  groups.reads = leader.reads;
  return groups;
}

void WorkerCheck::mbarrier(const cpu::MbarrierEvent& event) {
  using enum cpu::MbarrierEvent::Kind;
  if (bounds_only_) return;
  if (shared_screen_) return trial_->abandon_for(&Caution::shadows_shared);
  if (event.kind == initialised)
    block_at(event.mbarrier.owner).async.mbarriers.erase(event.mbarrier.address);
  MbarrierOrder& order = order_of(event.mbarrier);
  Block& block = block_at(event.warp.block);
  const std::uint32_t warp = event.warp.warp;
  const unsigned lane = cpu::first_lane(event.lanes);
  const Actor actor{block.calls[warp].site_of(event.site, lane), key_of(event.warp.block, warp),
                    lane};
  const std::uint32_t phases = agents_[order.agent].done;
  if (event.kind == arrival) {
    order.arrived.join(block.order.released_by(warp, event.lanes, event.ordering));
    order.latest_arrival = actor;
  } else if (event.kind == wait_passed) {
    block.order.learn(warp, event.lanes, event.alive, order.completed);
    order.latest_waits[warp] = {actor.site, phases};
  } else if (event.kind == phase_complete) {
    order.arrived.join(agents_.finish(order.agent, phases + 1));
    order.completed = order.arrived;
    if (event.unexpected_bytes != 0 && order.latest_copy)
      report_byte_count(order, event.unexpected_bytes);
  }
}

void WorkerCheck::report_byte_count(const MbarrierOrder& order, std::uint32_t bytes) {
  const Actor& copy = *order.latest_copy;
  const Actor& arrival = order.latest_arrival.value_or(copy);
  Finding* finding = findings_.add({Finding::Kind::bad_byte_count, arrival.site, copy.site});
  if (finding == nullptr) return;
  finding->message = fmt::format(
      "a phase of {} completes while {} of a copy are still on their way; its 'expect_tx' must "
      "count them",
      describe_mbarrier(order.agent), count_of(bytes, "byte"));
  finding->parties = {findings_.party(arrival, "arrival"), findings_.party(copy, "bulk copy")};
}

std::string WorkerCheck::describe_mbarrier(Agent agent) {
  const std::uint32_t address = agents_[agent].mbarrier.address;
  const Tag tag = regions_.at(cpu::AccessSpace::shared, address);
  if (tag == no_tag) return fmt::format("the mbarrier at {:#x}", address);
  return fmt::format("the mbarrier at byte {} of {}", address - regions_[tag].address,
                     regions_.name(tag));
}

void WorkerCheck::sync_cluster(const cpu::SyncEvent& event, Block& block) {
  ClusterOrder& cluster = *block.async.cluster;
  const std::uint32_t warp = event.warp.warp;
  if (event.kind == cpu::SyncKind::cluster_arrive) {
    cluster.barrier.arrived.join(block.order.released_by(warp, event.lanes, event.ordering));
    cluster.lifetimes.arrived.join(block.order.released_by(warp, event.lanes));
  } else if (event.kind == cpu::SyncKind::cluster_wait) {
    block.order.learn(warp, event.lanes, event.alive, cluster.barrier.completed);
    block.async.known_at_exit.join(cluster.lifetimes.completed);
  } else {
    for (Phases* phases : {&cluster.barrier, &cluster.lifetimes})
      phases->completed = phases->arrived;
  }
}

/// Any fence that follows a write counts, wherever the asynchronous reader is.
void WorkerCheck::fence_proxy(const cpu::SyncEvent& event, SiteId site, Block& block) {
  if (!checked_->fences_async_proxy[site]) return;
  const Knowledge past = block.order.released_by(event.warp.warp, event.lanes);
  const ir::Space space = code_.instruction(site).space();
  if (space != ir::Space::global) block.async.cluster->fenced_for_proxy.join(past);
  if (space == ir::Space::global || space == ir::Space::generic) fenced_for_proxy_.join(past);
}

void WorkerCheck::close_groups(const cpu::InstructionEvent& event, SiteId site, Block& block) {
  using enum ir::Opcode;
  const ir::Instruction& instruction = code_.instruction(site);
  const std::uint32_t warp = event.warp.warp;
  const auto learn_of = [&](Agent agent, std::uint32_t commits, cpu::Mask lanes) {
    const std::uint64_t pending = instruction.operands[0].value;
    if (commits > pending)
      block.order.learn(warp, lanes, cpu::all_lanes, agents_.finish(agent, commits - pending));
  };
  if (instruction.opcode == wgmma_commit_group) {
    ++product_groups_of(block, warp).commits;
  } else if (instruction.opcode == wgmma_wait_group) {
    const Groups& groups = product_groups_of(block, warp);
    learn_of(groups.reads, groups.commits, event.active);
  } else if (is_one_of(instruction.opcode, cp_async_bulk_commit_group, cp_async_bulk_wait_group)) {
    for (const unsigned lane : cpu::Lanes{event.active}) {
      const auto found = block.async.bulk_groups.find(warp * cpu::warp_size + lane);
      if (found == block.async.bulk_groups.end()) continue;
      Groups& groups = found->second;
      if (instruction.opcode == cp_async_bulk_commit_group) {
        ++groups.commits;
        continue;
      }
      learn_of(groups.reads, groups.commits, cpu::lane_bit(lane));
      if (!instruction.has(ir::Flag::read))
        learn_of(groups.writes, groups.commits, cpu::lane_bit(lane));
    }
  }
}

std::string WorkerCheck::describe_missing_wait(const Request& earlier, WarpKey warp) {
  const Agents::Entry& agent = agents_[earlier.agent];
  if (agent.work == Work::signalling_copy) {
    std::string missing =
        fmt::format("with no wait for {} between them", describe_mbarrier(earlier.agent));
    if (agent.mbarrier.owner != block_of(warp)) return missing;
    const auto& waits = order_of(agent.mbarrier).latest_waits;
    const auto latest = waits.find(index_of(warp));
    if (latest == waits.end()) return missing;
    return fmt::format(
        "{}; the warp's wait at {} passed on an earlier phase, so its parity may be wrong", missing,
        findings_.place_of(latest->second.site));
  }
  const std::string_view wait = agent.work == Work::product     ? "wgmma.wait_group"
                                : agent.work == Work::bulk_read ? "cp.async.bulk.wait_group.read"
                                                                : "cp.async.bulk.wait_group";
  return fmt::format("with no '{}' for it between them{}", wait,
                     earlier.warp == warp ? ""
                                          : "; that wait must be followed by a barrier, or by an "
                                            "arrival at an mbarrier that this thread waits for");
}

void WorkerCheck::check_exit(Block& block) {
  for (const auto& [key, use] : block.async.uses) {
    const Request& request = use.request;
    for (const unsigned lane : cpu::Lanes{use.lanes}) {
      const std::uint64_t thread = request.agent != 0 ? request.agent : request.warp * 32 + lane;
      if (request.time <= block.async.known_at_exit.time_of(thread / 32, thread % 32)) continue;
      Finding* finding =
          findings_.add({Finding::Kind::early_exit, block.async.last_exit.site, request.site});
      if (finding == nullptr) break;
      const std::string_view action = action_of(request);
      finding->message =
          fmt::format("the block exits while {} may still use its shared memory, {}",
                      request.agent != 0 ? fmt::format("a {}", action) : "another block",
                      request.agent != 0 ? describe_missing_wait(request, request.warp)
                                         : "with no cluster barrier between them");
      finding->parties = {findings_.party(block.async.last_exit, "exit"),
                          findings_.party({request.site, request.warp, lane}, std::string(action))};
      break;
    }
  }
}

}  // namespace ptxlab::instruments

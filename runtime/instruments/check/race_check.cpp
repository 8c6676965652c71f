// Decides what an access synchronises with, and what to say of those that it conflicts with.
#include <fmt/core.h>

#include "ptx/ir/effects.hpp"
#include "ptx/ir/operands.hpp"
#include "runtime/instruments/check/worker_check.hpp"

namespace ptxlab::instruments {
namespace {

using cpu::AccessKind;
using cpu::Ordering;

Plane plane_of(const cpu::AccessEvent& event, const Intent& intent) {
  if (event.kind != AccessKind::load)
    return event.ordering == Ordering::weak ? plain_write : strong_write;
  // Across blocks, a racy peek at a bound or a flag is an idiom. In shared memory, a comparison of
  // volatile values is how a warp takes a maximum in lockstep.
  const bool signals =
      intent.is_awaited || (intent.decides && event.space == cpu::AccessSpace::global);
  const bool is_strong =
      event.ordering == Ordering::volatile_ ? signals : event.ordering != Ordering::weak;
  return is_strong || intent.is_guess ? strong_read : plain_read;
}

std::string_view earlier_action(const Conflict& conflict, const ir::Instruction& instruction) {
  if (is_async_copy(instruction) && conflict.earlier_plane == plain_write) {
    return "asynchronous copy";
  }
  if (is_atomic(instruction)) return "atomic";
  const Plane plane = conflict.earlier_plane;
  return plane == plain_write || plane == strong_write || plane == second_strong_write ? "store"
                                                                                       : "load";
}

std::string_view what_is_missing(const Conflict& conflict, WarpKey warp, bool are_both_strong) {
  if (conflict.earlier.in_flight) return "that nothing has waited for";
  if (are_both_strong) return "in another block, and one of the two has only block scope";
  if (conflict.is_same_request) return "by another lane in the same instruction";
  if (conflict.earlier.warp == warp)
    return "by another lane of the warp, with no __syncwarp between them";
  if (block_of(conflict.earlier.warp) == block_of(warp))
    return "by another warp, with no __syncthreads between them";
  return "in another block, with no fence and flag between them";
}

}  // namespace

void WorkerCheck::make_room_for_request() {
  if (!requests_.is_full()) return;
  std::vector<const Shadow*> shadows = {&global_shadow_};
  for (const auto& [index, block] : blocks_) shadows.push_back(&block->shadow);
  requests_.collect(shadows);
}

void WorkerCheck::check_races(const Access& access) {
  const cpu::AccessEvent& event = access.event;
  const Plane plane = plane_of(event, access.intent);
  BlockOrder& order = access.block.order;
  make_room_for_request();

  // An mbarrier orders by its phases, which have events of their own.
  const bool is_mbarrier = effects_of(code_.instruction(access.site)).order == ir::Order::mbarrier;
  // Even a relaxed read acquires: programs rely on the branch that follows it, as GPUs let them.
  if (access.observes() && !is_mbarrier) {
    for (const unsigned lane : cpu::Lanes{access.lanes})
      order.acquire(event, lane, access.owner.order, releases_);
  }
  const bool lanes_differ = plane != plain_read || order.warp(event.warp.warp).lanes;
  search(access, access.lanes & (lanes_differ ? cpu::all_lanes : access.distinct()), plane);
  if (plane != strong_write || is_mbarrier) return;
  for (const unsigned lane : cpu::Lanes{access.lanes}) {
    // The lanes of an atomic take their turns in order, so each sees what the earlier released.
    if (access.observes()) order.acquire(event, lane, access.owner.order, releases_);
    order.release(event, lane, access.owner.order, releases_);
  }
}

void WorkerCheck::search(const Access& access, cpu::Mask lanes, Plane plane) {
  const cpu::AccessEvent& event = access.event;
  const WarpClock& warp = access.block.order.warp(event.warp.warp);
  const Request request{warp.key, warp.now, access.site,
                        event.scope == cpu::Scope::block && event.space == cpu::AccessSpace::global,
                        event.stage == cpu::Stage::issued};
  if (&access.owner != &access.block)
    access.owner.async.uses[{access.site, warp.key}] = {request, lanes};
  conflicts_.clear();
  RaceSearch races(shadow_of(event.space, access.owner), requests_, warp, request, plane,
                   access.observes(), conflicts_);

  const cpu::Mask elements = cpu::lane_bit(access.intent.elements) - 1;
  if ((access.intent.used & elements) == elements) {
    races.visit(event.addresses, lanes, 0, event.bytes);
  } else {
    for (const unsigned element : cpu::Lanes{access.intent.used & elements}) {
      races.visit(event.addresses, lanes, element * access.element_bytes(), access.element_bytes());
    }
  }
  // What a copy conflicts with was found when it was issued, or has been since.
  if (event.stage == cpu::Stage::landed) return;
  for (const Conflict& conflict : conflicts_) {
    if (is_harmless(access, conflict)) continue;
    report_race({access.actor(conflict.lane), describe(event), access.region(conflict.lane), plane},
                conflict);
  }
}

/// Two stores of one value are harmless if a warp makes them together, or if it is no accident of
/// the data that they agree.
bool WorkerCheck::is_harmless(const Access& access, const Conflict& conflict) const {
  const cpu::AccessEvent& event = access.event;
  const ir::Instruction& instruction = code_.instruction(access.site);
  if (!is_plain_store(instruction) || !is_plain_store(code_.instruction(conflict.earlier.site)))
    return false;
  if (!conflict.is_same_request) {
    const bool is_same_block = block_of(conflict.earlier.warp) == event.warp.block;
    return std::min(access.intent.agreement, checked_->intents[conflict.earlier.site].agreement) >=
               (is_same_block ? Intent::Agreement::block : Intent::Agreement::grid) &&
           event.is_redundant(event, conflict.lane);
  }
  bool agree = true;
  ir::for_each_register(instruction.operands[1], [&](std::uint32_t reg) {
    cpu::Row64 values;
    event.registers.read(event.registers.warp, event.site.function, reg, 0, values.data());
    agree &= values[conflict.lane] == values[conflict.earlier_lane];
  });
  return agree;
}

std::string WorkerCheck::describe_missing(const Racer& racer, const Conflict& conflict) {
  const Request& earlier = conflict.earlier;
  const WarpKey warp = racer.actor.warp;
  const cpu::TransferEvent* copy = racer.transfer;
  const bool was_read =
      conflict.earlier_plane == plain_read || conflict.earlier_plane == second_plain_read;
  // A reader that skips its wait may come before the copy that it was meant to follow.
  if (copy != nullptr && copy->completion == cpu::Completion::mbarrier && was_read &&
      block_of(earlier.warp) == copy->mbarrier.owner) {
    const MbarrierOrder& order = order_of(copy->mbarrier);
    const auto wait = order.latest_waits.find(index_of(earlier.warp));
    if (wait == order.latest_waits.end())
      return "that has not waited for " + describe_mbarrier(order.agent);
    if (wait->second.phases == 0)
      return fmt::format(
          "whose wait at {} passed before {} had completed a phase, so its parity may be wrong",
          findings_.place_of(wait->second.site), describe_mbarrier(order.agent));
  }
  if (earlier.agent != 0) return describe_missing_wait(earlier, warp);
  const bool is_same_block = block_of(earlier.warp) == block_of(warp);
  if (!is_same_block && regions_[racer.region].space == cpu::AccessSpace::shared)
    return "in another block of the cluster, with no cluster barrier or mbarrier between them";
  if (copy != nullptr && is_same_block && earlier.warp != warp && !earlier.in_flight)
    return "by another warp, with no barrier or mbarrier between them";
  return std::string(what_is_missing(
      conflict, warp, conflict.earlier_plane >= strong_write && racer.plane >= strong_write));
}

void WorkerCheck::report_race(const Racer& racer, const Conflict& conflict) {
  const Tag tag = racer.region;
  // Cooperative groups rely on how the hardware runs their own code there.
  if (regions_[tag].is_reserved) return;
  const SiteId other_site = conflict.earlier.site;
  const Actor& actor = racer.actor;
  // What orders the furthest pair of threads orders the others too, so the message is about that.
  const bool is_agent = conflict.earlier.agent != 0;
  const unsigned distance = block_of(conflict.earlier.warp) != block_of(actor.warp) || is_agent ? 2
                            : conflict.earlier.warp != actor.warp                               ? 1
                                                                                                : 0;
  Finding* finding = findings_.add({Finding::Kind::race, actor.site, other_site, tag, distance});
  if (finding == nullptr) return;
  const std::string_view other = is_agent ? action_of(conflict.earlier)
                                          : earlier_action(conflict, code_.instruction(other_site));
  finding->message =
      fmt::format("the {} at byte {} of {} races with {} {} {}", racer.action,
                  conflict.address - regions_[tag].address, regions_.name(tag),
                  other.starts_with('a') ? "an" : "a", other, describe_missing(racer, conflict));
  finding->allocation = regions_.name(tag);
  finding->parties = {findings_.party(actor, racer.action),
                      findings_.party({other_site, conflict.earlier.warp, conflict.earlier_lane},
                                      std::string(other))};
}

}  // namespace ptxlab::instruments

#include "runtime/instruments/check/convergence.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ptx/analysis/dataflow.hpp"
#include "ptx/ir/effects.hpp"

namespace ptxlab::instruments {
namespace {

using cpu::first_lane;
using cpu::has_lane;
using cpu::lane_bit;
using cpu::Lanes;
using cpu::Mask;
using cpu::SyncKind;
using Kind = Finding::Kind;
using ir::Opcode;

Actor actor_of(const cpu::WarpId& warp, SiteId site, unsigned lane) {
  return {site, key_of(warp.block, warp.warp), lane};
}

}  // namespace

void Convergence::start(std::uint32_t warps) {
  warps_.resize(warps);
  for (WarpState& warp : warps_) {
    warp.waiter.reset();
    if (std::exchange(warp.follows, false)) warp.undefined.clear();
  }
  first_arrivals_ = {};
  skips.start(warps);
}

void Convergence::on_sync(const cpu::SyncEvent& event, SiteId site) {
  switch (event.kind) {
    case SyncKind::warp_rendezvous: return check_masks(event, site);
    case SyncKind::barrier_arrive:
      skips.on_arrival(event, site);
      check_across_warps(event, site);
      [[fallthrough]];
    case SyncKind::stuck: return check_within_warp(event, site);
    default: break;
  }
}

void Convergence::check_masks(const cpu::SyncEvent& event, SiteId site) {
  const unsigned leader = first_lane(event.lanes);
  Mask unnamed = 0;
  for (unsigned lane = 0; lane < cpu::warp_size; ++lane) unnamed |= ~event.masks[lane];
  const bool is_whole_warp = unnamed == 0 && event.lanes == cpu::all_lanes;
  for (const unsigned lane : Lanes{is_whole_warp ? 0 : event.lanes}) {
    const Mask mask = event.masks[lane];
    const bool is_named = has_lane(mask, lane);
    if (is_named && ((mask ^ event.masks[leader]) & event.alive) == 0) continue;
    if (Finding* finding = findings_.add({Kind::bad_mask, site})) {
      finding->message =
          !is_named
              ? fmt::format("lane {} takes part with the mask {:#010x}, which leaves it out", lane,
                            mask)
              : fmt::format("lanes {} and {} meet with different masks, {:#010x} and {:#010x}",
                            leader, lane, event.masks[leader], mask);
      finding->parties = {findings_.party(actor_of(event.warp, site, lane), "warp collective")};
    }
  }
  if (event.sources == nullptr) return;
  WarpState& warp = warps_[event.warp.warp];
  if (is_whole_warp)
    return static_cast<void>(std::copy_n(event.sources, cpu::warp_size, warp.sources.begin()));
  for (const unsigned lane : Lanes{event.lanes}) {
    const bool is_present = has_lane(event.lanes, event.sources[lane]);
    warp.sources[lane] = event.sources[lane] + (is_present ? 0 : cpu::warp_size);
    warp.follows |= !is_present;
  }
}

/// The groups of a warp report one after another, with nothing between them.
void Convergence::check_within_warp(const cpu::SyncEvent& event, SiteId site) {
  if (event.lanes == event.alive) return;
  std::optional<Waiter>& first = warps_[event.warp.warp].waiter;
  const Actor actor = actor_of(event.warp, site, first_lane(event.lanes));
  if (!first) return static_cast<void>(first = {actor, event.lanes});

  std::array<Waiter, 2> sides = {*first, {actor, event.lanes}};
  first->lanes |= event.lanes;
  if (first->lanes == event.alive) first.reset();
  const auto at = [&](int side) -> auto& { return code_.instruction(sides[side].actor.site); };
  if (is_block_barrier(at(0)) && !is_block_barrier(at(1))) std::swap(sides[0], sides[1]);
  const bool are_barriers = is_block_barrier(at(0));
  if (event.kind != SyncKind::stuck && !is_aligned_barrier(at(0)) && !is_aligned_barrier(at(1)))
    return;

  Finding* finding = findings_.add({are_barriers ? Kind::barrier_divergence : Kind::bad_mask,
                                    sides[0].actor.site, sides[1].actor.site});
  if (finding == nullptr) return;
  finding->message = fmt::format(
      are_barriers
          ? fmt::runtime(
                "lanes {:#010x} of a warp wait at one barrier, and lanes {:#010x} at another")
          : fmt::runtime("lanes {:#010x} of a warp wait for lanes that their mask names, but lanes "
                         "{:#010x} wait elsewhere"),
      sides[0].lanes, sides[1].lanes);
  if (are_barriers && skips.are_copies(sides[0].actor.site, sides[1].actor.site)) {
    finding->message +=
        "; the compiler made both from one barrier when it unrolled the loop, which the lanes run "
        "different numbers of times, and a GPU can hang there";
  }
  for (const Waiter& side : sides) finding->parties.push_back(findings_.party(side.actor, "wait"));
}

/// CUDA requires a whole block to reach the same `__syncthreads`. PTX lets warps meet from
/// different places, so this needs a source, and leaves barriers with a thread count alone.
void Convergence::check_across_warps(const cpu::SyncEvent& event, SiteId site) {
  if (event.threads != 0 || event.lanes != event.alive || !code_.is_aligned_barrier(site)) return;
  std::optional<Actor>& first = first_arrivals_[event.barrier];
  const Actor actor = actor_of(event.warp, site, first_lane(event.lanes));
  if (!first) first = actor;
  if (first->site == site || event.barrier != 0) return;
  const std::optional<SourceLine> here = code_.source(site);
  const std::optional<SourceLine> there = code_.source(first->site);
  if (!here || !there || here == there) return;
  if (Finding* finding = findings_.add({Kind::barrier_divergence, first->site, site})) {
    finding->message =
        fmt::format("warp {} of a block waits at one barrier, and warp {} at another",
                    index_of(first->warp), event.warp.warp);
    finding->parties = {findings_.party(*first, "wait"), findings_.party(actor, "wait")};
  }
}

Convergence::Undefined Convergence::undefined_in(const cpu::InstructionEvent& event,
                                                 const ir::Operand& operand) const {
  const auto& undefined = warps_[event.warp.warp].undefined;
  Undefined all;
  ir::for_each_register(operand, [&](std::uint32_t reg) {
    const auto found = undefined.find(reg);
    if (found == undefined.end()) return;
    const Mask lanes = all.lanes | found->second.lanes;
    all = found->second;
    all.lanes = lanes;
  });
  return all;
}

Convergence::Undefined Convergence::result_of(const cpu::InstructionEvent& event,
                                              SiteId site) const {
  const ir::Instruction& instruction = code_.promoted().instructions[site];
  const WarpState& warp = warps_[event.warp.warp];
  Undefined result;
  if (effects_of(instruction).result == ir::Result::shuffled) {
    const Undefined offered = undefined_in(event, instruction.operands[1]);
    result = {0, offered.reader, offered.absent_lane};
    for (const unsigned lane : Lanes{event.active}) {
      const unsigned source = warp.sources[lane];
      if (source >= cpu::warp_size && offered.lanes == 0 && result.lanes == 0) {
        result = {0, actor_of(event.warp, site, lane), source - cpu::warp_size};
      }
      if (source >= cpu::warp_size || has_lane(offered.lanes, source))
        result.lanes |= lane_bit(lane);
    }
    return result;
  }
  // A comparison or a mask is how a program drops a value that it does not want.
  if (!ir::computes(instruction) || instruction.opcode == Opcode::setp ||
      instruction.opcode == Opcode::and_) {
    return result;
  }
  Mask first_is_chosen = cpu::all_lanes;
  if (instruction.opcode == Opcode::selp &&
      instruction.operands[3].kind == ir::Operand::Kind::reg) {
    cpu::Row64 holds;
    event.registers.read(event.registers.warp, event.site.function,
                         code_.instruction(site).operands[3].index, 0, holds.data());
    for (unsigned lane = 0; lane < cpu::warp_size; ++lane) {
      if ((holds[lane] != 0) == instruction.operands[3].negated) first_is_chosen &= ~lane_bit(lane);
    }
  }
  for (std::size_t i = 1; i < instruction.operands.size(); ++i) {
    Undefined source = undefined_in(event, instruction.operands[i]);
    if (instruction.opcode == Opcode::selp)
      source.lanes &= i == 1 ? first_is_chosen : ~first_is_chosen;
    if (source.lanes != 0)
      result = {result.lanes | source.lanes, source.reader, source.absent_lane};
  }
  return result;
}

void Convergence::after(const cpu::InstructionEvent& event, SiteId site) {
  const ir::Instruction& instruction = code_.promoted().instructions[site];
  WarpState& warp = warps_[event.warp.warp];
  const bool stores = is_plain_store(instruction) || is_atomic(instruction);
  if (stores && instruction.space() != ir::Space::param &&
      instruction.space() != ir::Space::local) {
    const Undefined value =
        undefined_in(event, instruction.operands[writes_first_operand(instruction) ? 2 : 1]);
    const Mask lanes = value.lanes & event.active;
    if (Finding* finding =
            lanes != 0 ? findings_.add({Kind::bad_mask, value.reader.site}) : nullptr) {
      finding->message = fmt::format(
          "a shuffle reads lane {}, which takes no part in it, and the undefined value reaches "
          "memory",
          value.absent_lane);
      finding->parties = {findings_.party(value.reader, "shuffle"),
                          findings_.party(actor_of(event.warp, site, first_lane(lanes)), "store")};
    }
  }

  Undefined result = result_of(event, site);
  result.lanes &= event.active;
  ir::for_each_def(instruction, [&](std::uint32_t reg) {
    Undefined& held = warp.undefined[reg];
    const Mask kept = held.lanes & ~event.active;
    if (result.lanes != 0) held = result;
    held.lanes = kept | result.lanes;
    if (held.lanes == 0) warp.undefined.erase(reg);
  });
}

}  // namespace ptxlab::instruments

#include "runtime/instruments/profile/counters.hpp"

#include <algorithm>

#include "ptx/ir/effects.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/instruments/totals.hpp"
#include "runtime/instruments/transfer_text.hpp"

namespace ptxlab::instruments {
namespace {

using cpu::AccessKind;
using cpu::AccessSpace;

std::uint32_t count_collisions(LaneAddresses addresses, std::uint32_t lanes) {
  // Elements as wide as a sector would ideally take one each, so this counts the distinct
  // addresses.
  return std::popcount(lanes) - count_sectors(addresses, lanes, sector_bytes).ideal_sectors;
}

}  // namespace

Counters::Counters(const ObservedModule& code)
    : code_(code), executions_(code.size()), requests_(2 * std::size_t{code.size()}) {}

Counters::Cost Counters::cost_of(const cpu::AccessEvent& event) {
  const LaneAddresses addresses(event.addresses, warp_size);
  Cost cost;
  if (event.space == AccessSpace::global) {
    const GlobalCost global = count_sectors(addresses, event.lanes, event.bytes);
    cost = {global.sectors, global.ideal_sectors, global.lines};
  } else {
    const SharedCost shared =
        count_wavefronts(addresses, event.lanes, event.bytes, event.kind == AccessKind::load);
    cost = {shared.wavefronts, shared.ideal_wavefronts};
  }
  if (event.kind == AccessKind::atomic) cost.collisions = count_collisions(addresses, event.lanes);
  return cost;
}

void Counters::count(const cpu::TallyEvent& event) {
  const SiteId id = code_.id(event.site);
  Executions& site = executions_[id];
  site.warps += event.executions;
  site.lanes += event.active_lanes;
  site.active_warps |= event.warps;
  if (is_branch(code_.instruction(id))) site.divergent += event.splits;
  totals_.barriers += event.arrivals;
}

void Counters::count(const cpu::AccessEvent& event) {
  const std::uint64_t times = event.times;
  totals_.local_requests += event.space == AccessSpace::local ? times : 0;
  if (event.space > AccessSpace::shared || event.stage >= cpu::Stage::landed) return;
  if (event.owner != event.warp.block)
    totals_.remote_shared_bytes += std::uint64_t{event.bytes} * std::popcount(event.lanes);
  const bool shared = event.space == AccessSpace::shared;
  std::unique_ptr<Requests>& requests = requests_[2 * code_.id(event.site) + (shared ? 1 : 0)];
  if (!requests) requests = std::make_unique<Requests>(Requests{.kind = event.kind});
  Cost& cost = requests->cost;
  Counted& counted = requests->counted;

  // Moving a pattern by whole lines, or by whole banks, changes nothing.
  if (!requests->pattern.repeats(event, shared ? bank_bytes : line_bytes)) {
    cost = cost_of(event);
    std::optional<WarpAccess>& worst = counted.worst;
    if (!worst || cost.units - cost.ideal > worst->cost - worst->ideal) {
      worst = {event.warp.block, event.warp.warp, event.lanes, event.bytes,
               shared,           cost.units,      cost.ideal};
      for (unsigned lane = 0; lane < warp_size; ++lane) {
        worst->addresses.push_back((event.lanes >> lane & 1) != 0 ? event.addresses[lane] : 0);
      }
    }
  }
  counted.collisions += times * cost.collisions;
  if (shared) {
    counted.shared_requests += times;
    counted.wavefronts += times * cost.units;
    counted.ideal_wavefronts += times * cost.ideal;
  } else {
    constexpr std::uint32_t line_sectors = line_bytes / sector_bytes;
    counted.global_requests += times;
    counted.sectors += times * cost.units;
    counted.ideal_sectors += times * cost.ideal;
    counted.lines += times * cost.lines;
    counted.ideal_lines += times * ((cost.ideal + line_sectors - 1) / line_sectors);
  }
}

void Counters::count(const cpu::TransferEvent& event) {
  const std::uint64_t bytes = bytes_of(event);
  const bool reads = event.kind == AccessKind::load;
  if (event.space == AccessSpace::global)
    (reads ? totals_.bulk_load_bytes : totals_.bulk_store_bytes) += bytes;
  if (event.owner != event.warp.block) totals_.remote_shared_bytes += bytes;
  if ((reads && event.matrix == 0) || (event.matrix == 'B' && event.warp.warp % 4 != 0)) return;
  if (event.matrix != 0) totals_.wgmma_shared_bytes += bytes;
  Counted& counted = transfers_[code_.id(event.site)];
  ++counted.transfers;
  counted.transfer_bytes += bytes;
  if (counted.transfer.empty()) {
    counted.transfer = describe_layout(event);
  } else if (event.matrix == 'B' && !contains(counted.transfer, "B has")) {
    counted.transfer += "; " + describe_layout(event);
  }
}

void Counters::count(const cpu::SyncEvent& event) {
  // A warp can arrive in several groups, of which one holds its lowest lane.
  const bool leads = std::countr_zero(event.lanes) == std::countr_zero(event.alive);
  if (is_one_of(event.kind, cpu::SyncKind::barrier_arrive, cpu::SyncKind::cluster_arrive) && leads)
    ++totals_.barriers;
}

void Counters::count(const cpu::DivergenceEvent& split) {
  const SiteId site = code_.id(split.site);
  if (!std::exchange(has_split_, true) && is_branch(code_.instruction(site))) {
    ++executions_[site].divergent;
  }
}

void Counters::add_to(Profile& profile) const {
  Totals& totals = profile.totals;
  for (const auto& [name, member] : total_names()) totals.*member += totals_.*member;
  for (const auto& [id, counted] : transfers_)
    profile.counts[code_.site(id).function][code_.site(id).instruction] += counted;
  for (SiteId id = 0; id < code_.size(); ++id) {
    const auto [warps, lanes, divergent, active_warps] = executions_[id];
    if (warps == 0) continue;
    add_executions(profile, code_, id,
                   {.executions = warps,
                    .active_lanes = lanes,
                    .divergent = divergent,
                    .warps = active_warps});
    for (const auto& requests : std::span(requests_).subspan(2 * std::size_t{id}, 2)) {
      if (requests) add_requests(profile, code_.site(id), requests->kind, requests->counted);
    }
  }
}

}  // namespace ptxlab::instruments

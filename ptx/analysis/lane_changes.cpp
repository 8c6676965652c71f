#include "ptx/analysis/lane_changes.hpp"

#include <algorithm>

#include "ptx/analysis/families.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::ir {

const AxisSwap::Outcome& AxisSwap::outcome() const {
  if (outcome_) return *outcome_;
  Outcome& outcome = outcome_.emplace(Outcome());
  if (subject_.block[1] == 1) return outcome;
  std::vector<const Access*> all;
  for (const Access& access : traffic_.accesses) {
    if (access.origin == Origin::followed && access.bytes != 0 &&
        is_one_of(access.space, Space::global, Space::shared))
      all.push_back(&access);
  }
  const std::set<std::uint32_t> warps = {0, std::max(subject_.threads() / warp_size, 1U) - 1};
  std::vector<std::size_t> sound_warps(all.size());
  for (const std::uint32_t warp : warps) {
    resample(subject_, traffic_, {.warp = warp, .swaps_axes = true}, all,
             [&](std::size_t i, const Row& lanes, std::uint32_t active) {
               const Access& access = *all[i];
               const bool is_shared = access.space == Space::shared;
               const std::uint32_t width = is_shared ? access.merged_bytes : access.bytes;
               const auto [count, ideal] = cost_as_part_of(access, lanes, active, width);
               if (is_shared ? count == ideal : count < 2 * ideal) {
                 if (++sound_warps[i] == warps.size()) outcome.sound.insert(&access);
                 return;
               }
               outcome.harms |=
                   count > (width == access.bytes
                                ? access.active_cost
                                : cost_as_part_of(access, access.lanes, access.active, width))
                               .count;
             });
  }
  return outcome;
}

Row interleaved(Row lanes, std::uint64_t step, std::uint32_t piece) {
  const Row before = lanes;
  std::uint64_t place = 0;
  for (std::uint32_t lane = 1; lane < warp_size; ++lane) {
    const std::uint64_t distance = before[lane] - before[lane - 1];
    if (distance != 0) place = distance == step ? place + 1 : 0;
    lanes[lane] -= place * (step - piece);
  }
  return lanes;
}

}  // namespace ptxlab::ir

#include <algorithm>
#include <cstring>
#include <span>

#include "runtime/instruments/check/provenance.hpp"

namespace ptxlab::instruments {

FixedTags::FixedTags(const InlinedKernel& code, const ProvenancePlan& plan, LaunchRegions& regions,
                     const void* parameters)
    : code_(code), plan_(plan), regions_(regions), addresses_(code.size()) {
  for (const bool may_be_unset : plan.may_be_unset)
    rows_.push_back(may_be_unset ? no_tag : unknown);
  std::vector<SiteId> work;
  for (SiteId site = code.size(); site-- != 0;) {
    if (!plan.steps[site].empty()) work.push_back(site);
  }
  // A row goes from unknown to a tag, and from there at most to varying.
  while (!work.empty()) {
    const SiteId site = work.back();
    work.pop_back();
    for (const ProvenancePlan::Step& step : plan.steps[site]) {
      const Tag result = result_of(step, site, parameters);
      Tag& row = rows_[step.row];
      if (result == unknown || result == row || row == varying) continue;
      row = row == unknown ? result : varying;
      work.insert(work.end(), plan.readers[step.row].begin(), plan.readers[step.row].end());
    }
  }
  std::ranges::replace(rows_, unknown, varying);
  for (SiteId site = 0; site < code.size(); ++site)
    addresses_[site] = {of(plan.addresses[site][0], site), of(plan.addresses[site][1], site)};
}

Tag FixedTags::of(const ProvenancePlan::Source& source, SiteId site) const {
  if (source.row != ProvenancePlan::no_row) return rows_[source.row];
  if (source.variable == nullptr) return no_tag;
  const bool is_own = source.variable->kind == ir::Operand::Kind::variable;
  return regions_.of_variable(is_own ? code_.frame_of(site).function : ir::no_index,
                              source.variable->index);
}

Tag FixedTags::result_of(const ProvenancePlan::Step& step, SiteId site, const void* parameters) {
  using enum ProvenancePlan::Rule;
  if (step.parameter) {
    std::uint64_t value = 0;
    std::memcpy(&value, static_cast<const char*>(parameters) + *step.parameter, sizeof value);
    return regions_.of_pointer(value);
  }
  if (step.rule >= by_value) return varying;
  const bool takes_two = step.rule == choice || step.rule == difference;
  const std::span sources = std::span(step.sources).first(takes_two ? 2 : step.sources.size());
  Tag total = no_tag;
  for (const ProvenancePlan::Source& source : sources) {
    const Tag tag = of(source, site);
    if (tag >= unknown) return tag;
    total = tag_of_sum(total, tag);
  }
  if (!takes_two) return step.rule == sum || total == no_tag ? total : mixed_tag;
  const Tag a = of(sources[0], site);
  const Tag b = of(sources[1], site);
  return step.rule == difference ? tag_of_difference(a, b) : a == b ? a : varying;
}

bool FixedTags::change_at(SiteId site) const {
  return std::ranges::any_of(plan_.steps[site], [&](const ProvenancePlan::Step& step) {
    return rows_[step.row] == varying;
  });
}

}  // namespace ptxlab::instruments

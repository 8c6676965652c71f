#include "runtime/instruments/check/provenance.hpp"

#include <span>
#include <utility>

namespace ptxlab::instruments {
namespace {

using cpu::Lanes;
using cpu::Row64;
using cpu::warp_size;
using Rule = ProvenancePlan::Rule;

Row64 values_of(const cpu::InstructionEvent& event, std::uint32_t reg) {
  Row64 values;
  event.registers.read(event.registers.warp, event.site.function, reg, 0, values.data());
  return values;
}

template <class Combine>
void fold(TagRow& __restrict tags, const TagRow& __restrict others, Combine combine) {
  for (unsigned lane = 0; lane < warp_size; ++lane) tags[lane] = combine(tags[lane], others[lane]);
}

}  // namespace

const TagRow& Provenance::read(const ProvenancePlan::Source& source, SiteId site,
                               const TagRow* tags) {
  const Tag tag = fixed_.of(source, site);
  if (tag == FixedTags::varying) return tags[source.row];
  scratch_.fill(tag);
  return scratch_;
}

TagRow Provenance::from_values(const ProvenancePlan::Step& step, const cpu::InstructionEvent& event,
                               SiteId site) {
  const ir::Variable* variable = nullptr;
  if (step.rule == Rule::local) {
    const ir::Operand& named = code_.instruction(site).operands[1];
    if (named.kind != ir::Operand::Kind::reg) {
      variable = ir::variable_of(code_.module(), code_.function(site), named);
    }
  }
  const Row64 values = values_of(event, step.reg);
  TagRow result{};
  std::uint64_t previous = ~values[cpu::first_lane(event.active)];
  Tag tag = no_tag;
  for (const unsigned lane : Lanes{event.active}) {
    if (values[lane] != std::exchange(previous, values[lane])) {
      tag = step.rule == Rule::local
                ? regions_.of_local(values[lane] & UINT32_MAX, step.local_bytes, variable)
                : regions_.of_pointer(values[lane]);
    }
    result[lane] = tag;
  }
  return result;
}

TagRow Provenance::from_sources(const ProvenancePlan::Step& step,
                                const cpu::InstructionEvent& event, SiteId site,
                                const TagRow* tags) {
  if (step.sources.empty()) return {};
  TagRow result = read(step.sources[0], site, tags);
  if (step.rule == Rule::choice) {
    const ir::Operand& condition = code_.instruction(site).operands[3];
    const TagRow& other = read(step.sources[1], site, tags);
    if (condition.kind != ir::Operand::Kind::reg) {
      fold(result, other, [](Tag a, Tag b) { return a == b ? a : mixed_tag; });
      return result;
    }
    const Row64 holds = values_of(event, condition.index);
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      if ((holds[lane] != 0) == condition.negated) result[lane] = other[lane];
    }
  } else if (step.rule == Rule::difference) {
    fold(result, read(step.sources[1], site, tags),
         [](Tag a, Tag b) { return tag_of_difference(a, b); });
  } else {
    for (const ProvenancePlan::Source& source : std::span(step.sources).subspan(1)) {
      fold(result, read(source, site, tags), [](Tag a, Tag b) { return tag_of_sum(a, b); });
    }
    if (step.rule == Rule::scramble) {
      for (Tag& tag : result) tag = tag == no_tag ? no_tag : mixed_tag;
    }
  }
  return result;
}

void Provenance::after(const cpu::InstructionEvent& event, SiteId site, TagRow* tags) {
  for (const ProvenancePlan::Step& step : plan_.steps[site]) {
    if (fixed_.of_row(step.row) != FixedTags::varying) continue;
    const TagRow result = step.rule >= Rule::by_value ? from_values(step, event, site)
                                                      : from_sources(step, event, site, tags);
    if (event.active == cpu::all_lanes) {
      tags[step.row] = result;
    } else {
      for (const unsigned lane : Lanes{event.active}) tags[step.row][lane] = result[lane];
    }
  }
}

}  // namespace ptxlab::instruments

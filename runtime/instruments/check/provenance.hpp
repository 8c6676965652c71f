// Follows which allocation or array each pointer came from, so that an access that strays into a
// neighbour is still out of bounds.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "runtime/events/lanes.hpp"
#include "runtime/instruments/check/inlined_kernel.hpp"
#include "runtime/instruments/check/regions.hpp"

namespace ptxlab::instruments {

using TagRow = cpu::Row<Tag>;

/// What each instruction does to tags. Only registers that lie between a pointer's origin and an
/// access have a row of them.
struct ProvenancePlan {
  static constexpr std::uint32_t no_row = UINT32_MAX;

  struct Source {
    std::uint32_t row = no_row;
    const ir::Operand* variable = nullptr;
  };

  enum class Rule : std::uint8_t {
    sum,         ///< One tagged term gives its tag, and two give `mixed_tag`.
    difference,  ///< That of two pointers into one region is a plain number.
    choice,      ///< `selp`.
    scramble,    ///< Any tag gives `mixed_tag`.
    by_value,    ///< It came through memory.
    local,       ///< The address of `local_bytes` of local memory.
  };

  struct Step {
    Rule rule = Rule::scramble;
    std::uint32_t row = 0;
    std::uint32_t reg = 0;  ///< As its own function numbers it.
    std::vector<Source> sources;
    std::uint64_t local_bytes = 0;
    std::optional<std::uint32_t> parameter;  ///< The offset among the kernel's that it loads from.
  };

  explicit ProvenancePlan(const InlinedKernel& code);

  std::uint32_t rows = 0;
  std::vector<std::vector<Step>> steps;          ///< By `SiteId`.
  std::vector<std::array<Source, 2>> addresses;  ///< Only a copy has a second.
  std::vector<std::vector<SiteId>> readers;      ///< By row: the steps that have it as a source.
  std::vector<bool> may_be_unset;                ///< By row: a lane may read it before any step.
};

/// The tags that hold throughout a launch, as nearly all do: a register that only ever has one
/// parameter plus an index needs no step to be run.
class FixedTags {
 public:
  static constexpr Tag varying = UINT32_MAX;

  FixedTags(const InlinedKernel& code, const ProvenancePlan& plan, LaunchRegions& regions,
            const void* parameters);

  [[nodiscard]] Tag of_row(std::uint32_t row) const { return rows_[row]; }
  [[nodiscard]] Tag of(const ProvenancePlan::Source& source, SiteId site) const;
  /// `which` is as in `ProvenancePlan::addresses`.
  [[nodiscard]] Tag of_address(SiteId site, unsigned which) const {
    return addresses_[site][which];
  }
  [[nodiscard]] bool change_at(SiteId site) const;

 private:
  static constexpr Tag unknown = varying - 1;
  [[nodiscard]] Tag result_of(const ProvenancePlan::Step& step, SiteId site,
                              const void* parameters);

  const InlinedKernel& code_;
  const ProvenancePlan& plan_;
  LaunchRegions& regions_;
  std::vector<Tag> rows_;
  std::vector<std::array<Tag, 2>> addresses_;
};

/// What the rules make of two tags.
constexpr Tag tag_of_sum(Tag a, Tag b) { return a == no_tag || b == no_tag ? a | b : mixed_tag; }
constexpr Tag tag_of_difference(Tag a, Tag b) {
  return b == no_tag ? a : a == b && a != mixed_tag ? no_tag : mixed_tag;
}

/// Runs a plan during one launch. `tags` are one warp's rows.
class Provenance {
 public:
  Provenance(const InlinedKernel& code, const ProvenancePlan& plan, const FixedTags& fixed,
             LaunchRegions& regions)
      : code_(code), plan_(plan), fixed_(fixed), regions_(regions) {}

  void after(const cpu::InstructionEvent& event, SiteId site, TagRow* tags);

 private:
  const TagRow& read(const ProvenancePlan::Source& source, SiteId site, const TagRow* tags);
  TagRow from_values(const ProvenancePlan::Step& step, const cpu::InstructionEvent& event,
                     SiteId site);
  TagRow from_sources(const ProvenancePlan::Step& step, const cpu::InstructionEvent& event,
                      SiteId site, const TagRow* tags);

  const InlinedKernel& code_;
  const ProvenancePlan& plan_;
  const FixedTags& fixed_;
  LaunchRegions& regions_;
  TagRow scratch_{};
};

}  // namespace ptxlab::instruments

// The findings of one launch, one for each pair of source lines.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "ptxlab/checker.hpp"
#include "runtime/instruments/check/inlined_kernel.hpp"
#include "runtime/instruments/check/knowledge.hpp"
#include "runtime/instruments/check/regions.hpp"
#include "runtime/instruments/check/trial.hpp"

namespace ptxlab::instruments {

struct Actor {
  SiteId site = 0;
  WarpKey warp = 0;
  unsigned lane = 0;
};

class Findings {
 public:
  /// Occurrences with one key are one finding. The order of the two sites does not matter.
  struct Key {
    Finding::Kind kind;
    SiteId site = 0;
    SiteId other_site = site;
    Tag region = no_tag;
    unsigned weight = 0;  ///< A weightier occurrence is described in place of the first.
  };

  /// During a `trial` on several workers, an occurrence only ends that.
  Findings(const InlinedKernel& code, const cpu::LaunchEvent& event, Trial* trial)
      : code_(code), trial_(trial), kernel_(event.kernel), grid_(event.grid), block_(event.block) {}

  /// Counts an occurrence. If it is the first or weightiest, returns the finding, to be described
  /// at once.
  Finding* add(const Key& key);
  [[nodiscard]] Finding::Party party(const Actor& actor, std::string action) const;
  /// "line 12", or without line information, "PTX line 80".
  [[nodiscard]] std::string place_of(SiteId site) const;
  /// Takes in the fault that ended the launch, if it is of a kind that is a finding.
  void add_fault(const cpu::FaultReport& fault, SiteId site);
  std::vector<Finding> take();

 private:
  using Line = std::pair<std::string, std::uint32_t>;
  [[nodiscard]] Line line_of(SiteId site) const;

  const InlinedKernel& code_;
  Trial* trial_;
  std::string kernel_;
  cpu::Index3 grid_;
  cpu::Index3 block_;
  std::vector<Finding> findings_;
  std::vector<unsigned> weights_;
  std::map<std::tuple<Finding::Kind, SiteId, SiteId, Tag>, std::size_t> by_site_;
  std::map<std::tuple<Finding::Kind, Line, Line, Tag>, std::size_t> by_line_;
};

}  // namespace ptxlab::instruments

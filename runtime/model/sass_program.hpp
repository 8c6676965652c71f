// Drives a kernel's SASS with the paths and addresses that its PTX was recorded to have.
#pragma once

#include "runtime/model/alignment.hpp"

namespace ptxlab::model {

class SassProgram : public Program {
 public:
  SassProgram(const Recording& recording, const MachineCodes& machine_code, const GpuModel& gpu,
              const TimingParameters& parameters);

  WarpPath follow(const WarpStream& stream, std::size_t passes) override;
  [[nodiscard]] std::uint32_t registers() const override { return 0; }

  /// The part of the work that was followed so far for which no way through the SASS was found.
  [[nodiscard]] double unexplained() const { return unexplained_ / std::max(work_, 1.0); }

 private:
  /// Lanes that went the same way.
  struct Group {
    std::uint32_t lanes = 0;
    std::vector<std::uint32_t> passes;  ///< Theirs that are of runs with anchors.
    std::span<const Alignment::Visit> visits;
  };

  std::vector<Group> align_lanes(const WarpStream& stream, std::size_t passes);

  const Recording& recording_;
  SassGraph graph_;
  std::vector<bool> has_access_;  // In the SASS, by `SiteId`.
  std::map<std::vector<SiteId>, Alignment> alignments_;
  double work_ = 0;
  double unexplained_ = 0;
};

}  // namespace ptxlab::model

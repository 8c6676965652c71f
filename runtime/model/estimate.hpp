// An estimate of the machine code that ptxas makes of PTX: what it folds away, merges, expands and
// spills, and the order in which it issues the rest.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "ptx/analysis/dataflow.hpp"
#include "ptxlab/timing.hpp"
#include "runtime/model/program.hpp"

namespace ptxlab::model {

/// Runs that ptxas makes into one stretch of code, by predicating short branches or by unrolling.
/// A warp issues all of it, whichever of the runs its lanes take part in.
struct Region {
  std::vector<SiteId> parts;  ///< The runs, in the order in which a warp meets them.
  Run ops;                    ///< In the order of issue.
};

class EstimatedProgram : public Program {
 public:
  EstimatedProgram(const Recording& recording, const GpuModel& gpu,
                   const TimingParameters& parameters, const Report* report);

  WarpPath follow(const WarpStream& stream, std::size_t passes) override;
  [[nodiscard]] std::uint32_t registers() const override { return registers_; }

 private:
  /// The code with which a warp's remaining passes begin. It is made when it is first asked for.
  const Region& region(std::span<const Pass> passes);
  Run translate_run(SiteId first);
  Region predicate(SiteId first);
  Region unroll(SiteId first);
  /// Where the arms of the branch that ends a run meet, if ptxas would predicate them.
  std::optional<SiteId> join_of_short_branch(SiteId branch);
  MachineOp translate(SiteId site);
  void count_uses(MachineOp& op, const ir::Dataflow& flow) const;
  [[nodiscard]] bool is_folded(SiteId site, const ir::Dataflow& flow) const;
  [[nodiscard]] bool is_merged(SiteId site) const;

  const Recording& recording_;
  const ObservedModule& code_;
  const GpuModel& gpu_;
  const TimingParameters& parameters_;
  std::vector<const InstructionReport*> reports_;
  unsigned widest_shared_load_ = 16;
  std::vector<std::uint32_t> first_register_;
  std::map<std::uint32_t, ir::Dataflow> flows_;
  std::uint32_t registers_ = 0;
  std::vector<Region> regions_;  ///< By their first `SiteId`, as are the next.
  std::map<SiteId, Region> unrolled_;
};

/// Reorders a run as a list scheduler would, which above all starts loads early.
Run schedule(Run run, const ObservedModule& code, const TimingParameters& parameters);

}  // namespace ptxlab::model

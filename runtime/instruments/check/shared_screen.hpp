// Looks for any sign of a race in the shared memory of one block after another, during a trial.
#pragma once

#include <vector>

#include "runtime/instruments/check/trial.hpp"

namespace ptxlab::instruments {

class SharedScreen {
 public:
  SharedScreen(Trial& trial, const LaunchRegions& regions, std::uint32_t warps);

  /// At the start of a block too. All earlier stamps are then in the past, so none needs clearing.
  void begin_epoch();

  /// Whether the access must be stamped. Notes it if not.
  bool needs_stamps(const Region& region, Stamp use) {
    const Variable& variable = variables_[region.slot];
    return (variable.epoch != epochs_.current || variable.unstamped_use != use) &&
           changes_use(region, use);
  }
  void stamp(const Region& region, const cpu::AccessEvent& event, const Halves& halves, Stamp use);

 private:
  struct Variable {
    std::uint64_t address = 0;
    std::uint64_t bytes = 0;
    Stamp epoch = 0;          ///< Of its latest access.
    Stamp unstamped_use = 0;  ///< That of all its accesses in that epoch, or 0 if they have stamps.
    unsigned shift = Stamper::widest_shift;
    std::vector<Stamp> stamps;  ///< With half a warp's worth to spare at each end.
  };

  bool changes_use(const Region& region, Stamp use);

  Trial& trial_;
  Epochs epochs_;
  std::vector<Variable> variables_;  ///< By `Region::slot`.
};

}  // namespace ptxlab::instruments

// Turns what one worker's compiled code counts into events for the observer.
#pragma once

#include <vector>

#include "runtime/cpu/state/launch.hpp"
#include "runtime/cpu/tier/counts.hpp"

namespace ptxlab::cpu {

/// Whether compiled code counts exactly what the interpreter would. The two differ in when they let
/// another warp run, so it must make no difference when that is.
bool can_be_tallied(const Program& program);

class Tallies {
 public:
  Tallies(const GridLaunch& launch, std::uint32_t worker);

  Tally* tallies() { return tallies_.data(); }
  PatternTable* patterns() { return patterns_.data(); }

  /// See `reports_access`. The address is in the warp's rows.
  void report(const Warp& warp, std::uint32_t request, Mask lanes);
  /// Sends all that has only been counted.
  void flush();

 private:
  struct Example {
    WarpId warp;
    Mask lanes = 0;
    Row64 addresses{};  ///< The leader's.
  };

  void send_repeats(std::uint32_t group, Pattern& pattern);

  const Program& program_;
  const Observer& observer_;
  std::uint32_t worker_;
  std::vector<Tally> tallies_;
  AccessGroups groups_;
  std::vector<PatternTable> patterns_;
  std::vector<Example> examples_;
};

}  // namespace ptxlab::cpu

// What one worker of the CPU device counts during one launch.
#pragma once

#include <array>
#include <bit>
#include <map>
#include <memory>
#include <vector>

#include "ptxlab/access_cost.hpp"
#include "ptxlab/profiler.hpp"
#include "runtime/instruments/lane_pattern.hpp"
#include "runtime/instruments/observed_module.hpp"

namespace ptxlab::instruments {

/// Aligned so that no two workers write to one cache line.
class alignas(64) Counters {
 public:
  explicit Counters(const ObservedModule& code);

  void count(const cpu::InstructionEvent& event) {
    Executions& site = executions_[code_.id(event.site)];
    ++site.warps;
    site.active_warps |= (event.active != 0 ? 1U : 0U) << event.warp.warp;
    site.lanes += event.active == UINT32_MAX ? warp_size : std::popcount(event.active);
    has_split_ = false;
  }
  void count(const cpu::TallyEvent& event);
  void count(const cpu::AccessEvent& event);
  void count(const cpu::TransferEvent& event);
  void count(const cpu::SyncEvent& event);
  void count(const cpu::DivergenceEvent& split);

  /// `profile.counts` must have a place for every instruction.
  void add_to(Profile& profile) const;

 private:
  struct Executions {
    std::uint64_t warps = 0;
    std::uint64_t lanes = 0;
    std::uint64_t divergent = 0;
    std::uint32_t active_warps = 0;
  };

  struct Cost {
    std::uint32_t units = 0;  ///< Sectors or wavefronts.
    std::uint32_t ideal = 0;
    std::uint32_t lines = 0;
    std::uint32_t collisions = 0;
  };

  /// One instruction's requests to one space, with the latest pattern and its cost.
  struct Requests {
    LanePattern pattern;
    Cost cost;
    cpu::AccessKind kind = cpu::AccessKind::load;
    Counted counted;
  };

  static Cost cost_of(const cpu::AccessEvent& event);

  const ObservedModule& code_;
  std::vector<Executions> executions_;
  std::vector<std::unique_ptr<Requests>> requests_;  // Global, then shared, for each site.
  std::map<SiteId, Counted> transfers_;
  Totals totals_;           // Those that no instruction's counts give.
  bool has_split_ = false;  // An indexed branch can split several times, and counts once.
};

}  // namespace ptxlab::instruments

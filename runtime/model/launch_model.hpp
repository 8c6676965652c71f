// Scales one modelled SM to the whole grid.
#pragma once

#include <deque>

#include "runtime/model/sm.hpp"

namespace ptxlab::model {

/// Whether the model can time a GPU's own machine code: ptxas must know its architecture.
inline bool has_sass(const GpuModel& gpu) { return 10 * gpu.major + gpu.minor >= 75; }

/// What a replay shows beyond a `ModelledTime`, for `give_reason`.
struct Findings {
  Placing placing;
  double even_cycles = 0;  ///< If the SMs all ended together.
  bool is_uneven = false;  ///< Some blocks are much longer than the rest.
  double launch_cycles = 0;
};

class LaunchModel {
 public:
  /// Follows the recorded blocks through `program`, for about `budget` warp instructions.
  LaunchModel(const Profile& profile, const GpuModel& gpu, const TimingParameters& parameters,
              const Resources& resources, CacheState cache, Program& program, double budget);

  [[nodiscard]] ModelledTime replay(const Remedy& remedy = {}) const;

 private:
  void follow_blocks(Program& program, double budget);
  [[nodiscard]] double extrapolate(const Sm& sm, const MemorySystem& memory) const;
  [[nodiscard]] double even_cycles(const Sm& sm, double cycles) const;
  double place_uneven_blocks(const Remedy& remedy, double shared_rate, ModelledTime& result) const;
  void add_utilisation(const Sm& sm, const MemorySystem& memory, const Remedy& remedy, double scale,
                       ModelledTime& result) const;
  void add_stalls(const Sm& sm, ModelledTime& result) const;

  const Profile& profile_;
  const Recording& recording_;
  const GpuModel& gpu_;
  const TimingParameters& parameters_;
  CacheState cache_;
  Placing placing_;
  std::deque<BlockPath> paths_;
  std::vector<const BlockPath*> replayed_;
  std::uint32_t registers_ = 0;
};

/// Sets `limited_by` and `reason`, from the rest.
void give_reason(ModelledTime& time, const Findings& findings);

}  // namespace ptxlab::model

// The launches that the timing model is held against.
#pragma once

#include <string>
#include <vector>

#include "ptxlab/jit/model.hpp"

namespace ptxlab::test {

struct ListedLaunch {
  std::string name;   ///< Its line, with one value for each macro.
  std::string sweep;  ///< The line that it is one variant of, if that has several.
  std::string path;
  std::string kernel;
  Definitions defines;

  [[nodiscard]] jit::Unit unit(const GpuModel& gpu, int runs_on = 0) const;
};

/// `set` is "studied", "held_out" or "sweeps".
std::vector<ListedLaunch> listed_launches(const std::string& set);

/// What the model says of a launch with `--sample 16`, beside what the GPU's recording has.
struct ModelAndGpu {
  ModelledTime model;
  std::optional<Totals> machine_totals;
  std::map<std::string, double> measured;  ///< By the recording's column.
  StallSamples sampled_stalls;

  [[nodiscard]] double error() const {
    return model.time_us / measured.at(model.cache == CacheState::cold ? "cold_us" : "warm_us") - 1;
  }
};
ModelAndGpu compare_with_gpu(const ListedLaunch& launch, const GpuModel& gpu,
                             CacheState cache = CacheState::cold);

}  // namespace ptxlab::test

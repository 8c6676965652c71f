// The launches that the timing model is held against.
#pragma once

#include <string>
#include <vector>

#include "ptxlab/jit/unit.hpp"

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

}  // namespace ptxlab::test

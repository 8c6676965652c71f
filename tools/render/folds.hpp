// Finds what matters in a long listing: unrolled repeats to fold, and the loops that do the work.
#pragma once

#include <cstdint>
#include <vector>

#include "ptxlab/report.hpp"

namespace ptxlab::render {

/// Instructions [begin, end) say nothing that the `period` before them did not. With a period of 0,
/// they never run.
struct Fold {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  std::uint32_t period = 0;
};

/// In order, and apart from each other.
std::vector<Fold> folds_of(const FunctionReport& function);
/// "63 more like it, on lines 120 to 182".
std::string describe(const Fold& fold, const FunctionReport& function);

struct HotLoop {
  const LoopReport* loop = nullptr;
  double share = 0;  ///< Of the function's work, with that of the loops inside it.
};
/// At most three, none inside another, the hottest first.
std::vector<HotLoop> hot_loops(const FunctionReport& function);

}  // namespace ptxlab::render

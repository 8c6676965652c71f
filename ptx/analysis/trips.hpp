// Finds how many times loops run, from how fast the two sides of their tests approach each other.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "ptx/analysis/sampler.hpp"

namespace ptxlab::ir {

class TripCounter {
 public:
  explicit TripCounter(const Subject& subject);

  /// Takes the first warp: three iterations of the typical case, and then any other choices.
  void observe(const Sampler& sampler, const Scenario& scenario);

  /// For each loop; empty where the count is not the same in all that was observed.
  [[nodiscard]] std::vector<std::optional<std::uint64_t>> trips() const;

 private:
  struct Test {
    std::uint32_t compare = no_index;
    bool tests_last = false;
    std::array<double, 3> gaps{};
  };

  const Subject& subject_;
  std::vector<Test> loops_;
};

}  // namespace ptxlab::ir

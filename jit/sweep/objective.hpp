// What variants are ranked by.
#pragma once

#include <string>

#include "jit/unit/measurements.hpp"
#include "ptxlab/jit/sweep_results.hpp"

namespace ptxlab::jit {

inline constexpr std::string_view modelled_basis = "from the timing model; not measured";

class Ranking {
 public:
  /// An empty `expression` is the device's default. It may use `definitions` too. Throws a usage
  /// `Error` if it names a measurement that the device cannot make.
  Ranking(const std::string& expression, bool on_cpu, const Definitions& definitions);

  [[nodiscard]] Objective objective() const;
  [[nodiscard]] bool needs_model() const { return formula_.needs(Formula::Source::model); }
  [[nodiscard]] bool needs_times() const { return formula_.needs(Formula::Source::timer); }
  [[nodiscard]] bool needs_counters() const {
    return formula_.needs(Formula::Source::model) || formula_.needs(Formula::Source::counters);
  }
  /// Throws unless the result is finite.
  [[nodiscard]] double evaluate(const Measurements& measurements) const;

 private:
  std::string text_;
  bool on_cpu_;
  Formula formula_;
};

}  // namespace ptxlab::jit

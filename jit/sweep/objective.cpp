#include "jit/sweep/objective.hpp"

#include <cmath>

#include "ptx/support/fail.hpp"

namespace ptxlab::jit {
namespace {

/// Host time says nothing about a GPU, so the CPU device ranks by the timing model.
constexpr const char* cpu_default = "modelled_us";
constexpr const char* gpu_default = "time_ms";

}  // namespace

Ranking::Ranking(const std::string& expression, bool on_cpu, const Definitions& definitions)
    : text_(!expression.empty() ? expression
            : on_cpu            ? cpu_default
                                : gpu_default),
      on_cpu_(on_cpu),
      formula_("the objective", text_, definitions) {
  if (!on_cpu && needs_counters()) {
    fail(ErrorKind::usage, "the objective '{}' needs counters, which only --device cpu has", text_);
  }
}

Objective Ranking::objective() const {
  if (needs_times()) {
    return {text_, on_cpu_ ? "host time on the CPU device, which says nothing about a GPU"
                           : "measured on the GPU; the median"};
  }
  if (needs_model()) return {text_, std::string(modelled_basis)};
  return {text_, needs_counters() ? "counted on the CPU device; not a time"
                                  : "from ptxas and the occupancy model"};
}

double Ranking::evaluate(const Measurements& measurements) const {
  const double value = formula_.evaluate(measurements);
  if (!std::isfinite(value)) fail(ErrorKind::input, "the objective '{}' is {}", text_, value);
  return value;
}

}  // namespace ptxlab::jit

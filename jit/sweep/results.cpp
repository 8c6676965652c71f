#include <algorithm>
#include <array>

#include "jit/sweep/objective.hpp"
#include "jit/sweep/results_file.hpp"
#include "jit/sweep/space.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/harness/timer/statistics.hpp"

namespace ptxlab::jit {
namespace {

/// The timing model does not tell variants apart that are closer than this.
constexpr double model_resolution = 0.05;

/// An objective may be any expression over the time, so it is taken to be in proportion to that.
bool is_tied(const Trial& trial, const Trial& best, const Objective& objective) {
  if (trial.objective == best.objective) return true;
  if (objective.basis == modelled_basis)
    return trial.objective - best.objective <= model_resolution * std::abs(best.objective);
  if (trial.times_ms.empty() || best.times_ms.empty() || best.objective <= 0) return false;
  const double best_ms = median_of(best.times_ms).value;
  const auto in_best_us = [&](const Trial& one) {
    const Median time = median_of(one.times_ms);
    const double scale = 1e3 * best_ms / best.objective * one.objective / time.value;
    return Median{scale * time.value, {scale * time.interval[0], scale * time.interval[1]}};
  };
  return are_tied(in_best_us(trial), in_best_us(best));
}

}  // namespace

std::string_view to_string(Outcome outcome) {
  constexpr std::array names = {"correct",     "compile",     "runtime",
                                "correctness", "constraints", "timeout"};
  return names.at(static_cast<std::size_t>(outcome));
}

std::vector<const Trial*> SweepResults::ranking() const {
  std::vector<const Trial*> ranked;
  for (const Trial& trial : trials) {
    if (trial.outcome == Outcome::correct) ranked.push_back(&trial);
  }
  std::ranges::sort(ranked, {},
                    [](const Trial* trial) { return std::pair(trial->objective, trial); });
  return ranked;
}

const Definitions& SweepResults::best() const {
  const std::vector<const Trial*> ranked = ranking();
  if (ranked.empty()) fail(ErrorKind::input, "the sweep of {} has no correct variant", file);
  return ranked.front()->configuration;
}

std::string SweepResults::describe(const Definitions& configuration) const {
  std::vector<std::string> parts;
  for (const Parameter& parameter : parameters) {
    if (const auto found = configuration.find(parameter.name); found != configuration.end()) {
      parts.push_back(parameter.name + "=" + found->second);
    }
  }
  return join(parts, " ");
}

void put_in_order(SweepResults& results) {
  std::map<std::vector<std::size_t>, Trial> ordered;
  for (Trial& trial : results.trials) {
    auto place = digits_of(results.parameters, trial.configuration);
    ordered.try_emplace(std::move(place), std::move(trial));
  }
  results.trials.clear();
  for (auto& [place, trial] : ordered) results.trials.push_back(std::move(trial));
  const std::vector<const Trial*> ranked = results.ranking();
  for (Trial& trial : results.trials)
    trial.tied_with_best =
        trial.outcome == Outcome::correct && is_tied(trial, *ranked.front(), results.objective);
}

SweepResults merge_sweeps(const std::vector<std::string>& paths) {
  if (paths.empty()) fail(ErrorKind::usage, "no result files were given to merge");
  SweepResults merged = read_sweep(paths.front());
  for (auto path = paths.begin() + 1; path != paths.end(); ++path) {
    const SweepResults part = read_sweep(*path);
    if (part.fingerprint != merged.fingerprint) {
      fail(ErrorKind::usage,
           "{} and {} are not parts of one sweep: their source, launch, space, objective or device "
           "differs",
           paths.front(), *path);
    }
    if (merged.verified_against.empty()) merged.verified_against = part.verified_against;
    merged.warnings.insert(part.warnings.begin(), part.warnings.end());
    merged.trials.insert(merged.trials.end(), part.trials.begin(), part.trials.end());
  }
  put_in_order(merged);
  return merged;
}

}  // namespace ptxlab::jit

#include "tools/render/sweep_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "jit/sweep/objective.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/harness/timer/statistics.hpp"

namespace ptxlab::render {
namespace {

using jit::Trial;

/// The total, and the kinds that most often decide a kernel's speed, loads and stores together.
std::string mix_of(const Trial& trial) {
  const auto count = [&](std::string_view ending) {
    std::uint32_t sum = 0;
    for (const auto& [name, number] : trial.instruction_mix)
      sum += name.ends_with(ending) ? number : 0;
    return sum;
  };
  std::vector<std::string> parts;
  for (const char* kind : {"global", "shared", "local", "atom", "fma"}) {
    if (count(kind) != 0) parts.push_back(fmt::format("{} {}", count(kind), kind));
  }
  return fmt::format("{}{}{}", count(""), parts.empty() ? "" : ": ", join(parts, ", "));
}

double measurement(const Trial& trial, const char* name) {
  const auto found = trial.measurements.find(name);
  return found == trial.measurements.end() ? 0 : found->second;
}

std::string spread_of(const Trial& trial) {
  if (trial.times_ms.empty()) return {};
  const auto [least, most] = median_of(trial.times_ms).interval;
  return figure(least) + " to " + figure(most);
}

std::string first_error(std::string_view message) {
  const std::vector<std::string_view> lines = split_lines(message);
  const auto error =
      std::ranges::find_if(lines, [](std::string_view line) { return contains(line, "error"); });
  return lines.empty() ? "" : std::string(error != lines.end() ? *error : lines.front());
}

/// Messages that differ only in their numbers have one cause.
std::string without_numbers(std::string_view cause) {
  std::string text(cause.substr(0, cause.find(';')));
  std::erase_if(text, [](char c) { return is_digit(c) || c == ','; });
  return text;
}

}  // namespace

std::string figure(double value) {
  if (value >= 0 && value < 0x1p53 && (value == std::floor(value) || value >= 1000))
    return with_commas(std::llround(value));
  return fmt::format("{:.4g}", value);
}

Table ranking_table(const jit::SweepResults& results, std::size_t rows) {
  const std::vector<const Trial*> ranked = results.ranking();
  rows = std::min(rows, ranked.size());
  Table table(1 + rows);
  const auto add_column = [&](const std::string& heading, const auto& cell) {
    table[0].push_back(heading);
    for (std::size_t i = 0; i < rows; ++i) table[1 + i].push_back(cell(*ranked[i]));
  };
  // Ties share a rank, so that the table claims no order that it has not found.
  const auto rank_by = [&](const auto& key) {
    std::vector<double> keys;
    for (const Trial& trial : results.trials) {
      if (const std::optional<double> value = key(trial)) keys.push_back(*value);
    }
    std::ranges::sort(keys);
    return [keys, key](const Trial& trial) {
      return std::to_string(
          1 + (std::ranges::lower_bound(keys, key(trial).value_or(0)) - keys.begin()));
    };
  };

  add_column("rank", rank_by([&](const Trial& trial) {
               if (trial.tied_with_best) return std::optional(ranked[0]->objective);
               return trial.outcome == jit::Outcome::correct ? std::optional(trial.objective)
                                                             : std::nullopt;
             }));
  for (const jit::Parameter& parameter : results.parameters) {
    add_column(parameter.name,
               [&](const Trial& trial) { return trial.configuration.at(parameter.name); });
  }
  const std::string& expression = results.objective.expression;
  add_column(expression.size() <= 28 ? expression : "objective",
             [](const Trial& trial) { return figure(trial.objective); });
  if (!ranked.empty() && ranked[0]->objective > 0) {
    add_column("to best", [&](const Trial& trial) {
      return fmt::format("{:.2f}x", trial.objective / ranked[0]->objective);
    });
  }
  if (!ranked.empty() && !ranked[0]->times_ms.empty()) add_column("interval (ms)", spread_of);
  if (results.earlier_objective) {
    add_column("earlier rank", rank_by([](const Trial& trial) { return trial.earlier_objective; }));
    add_column("earlier",
               [](const Trial& trial) { return figure(trial.earlier_objective.value_or(NAN)); });
  }
  add_column("regs", [](const Trial& trial) { return figure(measurement(trial, "registers")); });
  for (const auto& [heading, name] :
       {std::pair("shared", "shared_bytes"), std::pair("spills", "spill_bytes")}) {
    const auto amount = [field = name](const Trial& trial) { return measurement(trial, field); };
    if (std::ranges::any_of(results.trials, amount))
      add_column(heading, [&](const Trial& trial) { return figure(amount(trial)); });
  }
  add_column("occupancy", [](const Trial& trial) {
    return fmt::format("{:.0f}%", 100 * measurement(trial, "occupancy"));
  });
  add_column("PTX instructions", mix_of);
  return table;
}

std::vector<std::pair<std::string, std::string>> sweep_summary(const jit::SweepResults& results) {
  const std::size_t correct = results.ranking().size();
  std::vector<std::pair<std::string, std::string>> fields = {
      {"Tried", fmt::format("{} of {} of {} on {}; {} correct", with_commas(results.trials.size()),
                            count_of(results.space_size, "variant"), results.file, results.device,
                            with_commas(correct))},
      {"Ranked by", fmt::format("{} ({}); lower is better", results.objective.expression,
                                results.objective.basis)}};
  if (results.earlier_objective) {
    fields.emplace_back("Earlier", fmt::format("{} ({})", results.earlier_objective->expression,
                                               results.earlier_objective->basis));
  }
  if (!results.verified_against.empty()) {
    const auto wrong =
        std::ranges::count(results.trials, jit::Outcome::correctness, &Trial::outcome);
    const bool in_doubt = static_cast<std::size_t>(wrong) > correct;
    fields.emplace_back(
        "Verified", "against " + results.verified_against +
                        (in_doubt ? ". Most variants differ from that reference: it may be wrong "
                                    "(--reference), or the tolerance may be too tight (--rtol)"
                                  : ""));
  }
  for (const std::string& warning : results.warnings) fields.emplace_back("Warning", warning);
  if (correct != 0) fields.emplace_back("Best", results.describe(results.best()));
  if (const auto tied = std::ranges::count_if(results.trials, &Trial::tied_with_best); tied > 1) {
    fields.emplace_back("Tied",
                        fmt::format("{} share{} rank 1, {}", count_of(tied - 1, "other variant"),
                                    tied == 2 ? "s" : "",
                                    results.objective.basis == jit::modelled_basis
                                        ? "too close to the best for the model to tell apart"
                                        : "within measurement noise of the best"));
  }
  if (const auto slowed = std::ranges::count_if(results.trials, &Trial::throttled); slowed != 0) {
    fields.emplace_back("Throttled",
                        "the GPU was throttled while it timed " + count_of(slowed, "variant"));
  }
  return fields;
}

std::vector<FailureGroup> failure_groups(const jit::SweepResults& results) {
  std::vector<FailureGroup> groups;
  std::map<std::string, std::size_t> places;
  for (const Trial& trial : results.trials) {
    if (trial.outcome == jit::Outcome::correct) continue;
    FailureGroup group{std::string(to_string(trial.outcome)), first_error(trial.message)};
    const auto [place, is_new] =
        places.try_emplace(group.outcome + without_numbers(group.cause), groups.size());
    if (is_new) groups.push_back(std::move(group));
    groups[place->second].variants.push_back(results.describe(trial.configuration));
  }
  return groups;
}

}  // namespace ptxlab::render

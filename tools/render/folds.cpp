#include "tools/render/folds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <unordered_map>

#include "ptx/analysis/work.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::render {
namespace {

constexpr std::uint32_t longest_period = 400;
constexpr std::uint32_t fewest_folded = 4;

/// The same number for instructions that differ only in their operands, and cost the same.
std::vector<std::uint32_t> likenesses_of(const FunctionReport& function) {
  std::unordered_map<std::string, std::uint32_t> numbers;
  std::vector<std::uint32_t> all;
  all.reserve(function.instructions.size());
  for (const InstructionReport& row : function.instructions) {
    std::string_view text = row.text;
    if (text.starts_with('@')) text.remove_prefix(text.find(' ') + 1);
    const Counted counted = row.counted.value_or(Counted());
    const std::string key = fmt::format(
        "{} {} {} {} {} {}", text.substr(0, text.find(' ')), row.source ? row.source->line : 0,
        row.loop_depth, row.predicted.summary, counted.executions,
        counted.sectors + counted.wavefronts > counted.ideal_sectors + counted.ideal_wavefronts);
    all.push_back(numbers.try_emplace(key, numbers.size()).first->second);
  }
  return all;
}

void find_folds(std::span<const std::uint32_t> keys, std::uint32_t begin, std::uint32_t end,
                std::vector<Fold>& folds) {
  for (std::uint32_t at = begin; at < end;) {
    Fold best;
    for (std::uint32_t period = 1; period <= longest_period && at + 2 * period <= end; ++period) {
      // A multiple of a period that fits cannot fold more.
      if (best.period != 0 && period % best.period == 0 && at + period < best.end) continue;
      std::uint32_t last = at + period;
      while (last < end && keys[last] == keys[last - period]) ++last;
      last -= (last - at) % period;
      if (last - at - period > best.end - best.begin) best = {at + period, last, period};
    }
    if (best.end - best.begin < fewest_folded) {
      ++at;
      continue;
    }
    find_folds(keys, at, best.begin, folds);
    folds.push_back(best);
    at = best.end;
  }
}

}  // namespace

std::vector<Fold> folds_of(const FunctionReport& function) {
  std::vector<Fold> folds;
  const std::vector<std::uint32_t> keys = likenesses_of(function);
  const auto runs = [&](std::uint32_t i) { return ir::work_of(function.instructions[i]) > 0; };
  std::uint32_t done = 0;
  for (std::uint32_t begin = 0, end = 0; begin < keys.size(); begin = end + 1) {
    for (end = begin; end < keys.size() && !runs(end);) ++end;
    if (end - begin < 2 * fewest_folded) continue;
    find_folds(keys, done, begin, folds);
    folds.push_back({begin, done = end});
  }
  find_folds(keys, done, keys.size(), folds);
  return folds;
}

std::string describe(const Fold& fold, const FunctionReport& function) {
  const std::string lines = fmt::format("lines {} to {}", function.instructions[fold.begin].line,
                                        function.instructions[fold.end - 1].line);
  if (fold.period == 0) {
    return fmt::format(
        "{} that {}, on {}", count_of(fold.end - fold.begin, "instruction"),
        function.instructions[fold.begin].counted ? "never ran" : "no warp of such a block reaches",
        lines);
  }
  const std::uint32_t times = (fold.end - fold.begin) / fold.period;
  if (fold.period == 1) return fmt::format("{} more like it, on {}", times, lines);
  return fmt::format("the {} instructions from line {} repeat {}, on {}", fold.period,
                     function.instructions[fold.begin - fold.period].line,
                     times == 1 ? "once more" : count_of(times, "more time"), lines);
}

std::vector<HotLoop> hot_loops(const FunctionReport& function) {
  std::vector<double> work_before = {0};
  for (const InstructionReport& row : function.instructions)
    work_before.push_back(work_before.back() + ir::work_of(row));
  std::vector<HotLoop> loops;
  for (const LoopReport& loop : function.loops) {
    if (loop.first > loop.last || work_before.back() == 0) continue;
    const double share =
        (work_before[loop.last + 1] - work_before[loop.first]) / work_before.back();
    if (share < 0.1) continue;
    // An inner loop stands for its outer one if it does nearly all of that one's work.
    const auto outer = std::ranges::find_if(loops, [&](const HotLoop& other) {
      return other.loop->first <= loop.first && loop.last <= other.loop->last;
    });
    if (outer == loops.end()) {
      loops.push_back({&loop, share});
    } else if (share > 0.85 * outer->share) {
      *outer = {&loop, share};
    }
  }
  std::ranges::stable_sort(loops, std::greater(), &HotLoop::share);
  loops.resize(std::min<std::size_t>(loops.size(), 3));
  return loops;
}

}  // namespace ptxlab::render

#include "ptx/analysis/advice.hpp"

#include <algorithm>
#include <utility>

#include "ptx/analysis/source_map.hpp"
#include "ptx/analysis/work.hpp"
#include "ptx/image/sass.hpp"

namespace ptxlab::ir {

void Advisor::add(Advice advice, double waste) {
  double weight = advice.instructions.empty() ? waste : 0;
  for (const std::uint32_t index : advice.instructions)
    weight += waste * report_.instructions[index].expected_executions;
  if (weight == 0) waste *= 1e-3;  // No warp of this block gets there, but another shape's might.
  advice.line = report_.line;
  if (!advice.instructions.empty()) {
    const InstructionReport& first = report_.instructions[advice.instructions.front()];
    advice.line = first.line;
    advice.source = home_of(first);
  }
  const auto [place, is_new] = places_.try_emplace(
      {advice.kind, advice.fix, advice.source ? key_of(*advice.source) : ""}, entries_.size());
  if (is_new) {
    entries_.push_back({std::move(advice), weight, waste});
    return;
  }
  Weighted& earlier = entries_[place->second];
  earlier.weight += weight;
  if (waste > earlier.worst) {  // The worst case speaks for the rest.
    earlier.worst = waste;
    std::swap(earlier.advice, advice);
  }
  auto& instructions = earlier.advice.instructions;
  if (instructions.size() < advice.instructions.size()) instructions.swap(advice.instructions);
  instructions.insert(instructions.end(), advice.instructions.begin(), advice.instructions.end());
}

void Advisor::finish() {
  double work = 1;
  for (const InstructionReport& row : report_.instructions) work += work_of(row);
  std::erase_if(entries_, [&](const Weighted& entry) {
    return entry.advice.kind == "narrow-access" && entry.weight < 0.03 * work;
  });
  std::ranges::sort(entries_, std::greater<>(), [](const Weighted& entry) {
    return std::pair(entry.weight, -std::int64_t{entry.advice.line});
  });
  for (Weighted& entry : entries_) {
    using enum Advice::Severity;
    const double share = entry.weight / work;
    entry.advice.severity = share < 0.01 ? low
                            : share < 0.05
                                ? std::min(entry.advice.severity, medium)
                                : std::max(entry.advice.severity, share < 0.1 ? low : medium);
    std::ranges::sort(entry.advice.instructions);
    report_.advice.push_back(std::move(entry.advice));
  }
}

bool has_sass(const InstructionReport& row, std::string_view prefix, std::string_view suffix) {
  return std::ranges::any_of(row.sass, [&](std::string_view text) {
    const std::string_view opcode = sass::Operation(text).opcode;
    return opcode.starts_with(prefix) && opcode.find(suffix) != std::string_view::npos;
  });
}

}  // namespace ptxlab::ir

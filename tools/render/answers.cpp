#include "tools/render/answers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ptx/analysis/work.hpp"
#include "ptx/support/strings.hpp"
#include "tools/render/folds.hpp"
#include "tools/render/phrases.hpp"

namespace ptxlab::render {

std::vector<std::string> describe_widths(const FunctionReport& function) {
  std::vector<std::pair<double, std::string>> lines;
  for (const AccessWidth& width : function.widths) {
    double work = 0;
    for (const std::uint32_t i : width.instructions) work += ir::work_of(function.instructions[i]);
    const InstructionReport& first = function.instructions[width.instructions[0]];
    const bool is_known = function.machine_instructions != 0;
    lines.emplace_back(
        work, fmt::format("{}: {} {} of {} B{}{}{}", place_of(first), width.instructions.size(),
                          first.class_name, width.ptx_bytes,
                          is_known ? fmt::format(", {} B in SASS", width.sass_bytes)
                          : width.sass_bytes != width.ptx_bytes
                              ? fmt::format(", {} B in SASS (predicted)", width.sass_bytes)
                              : "",
                          width.obstacle.empty() ? "" : "; ", width.obstacle));
  }
  std::ranges::stable_sort(lines, std::greater(), &decltype(lines)::value_type::first);
  std::vector<std::string> texts;
  texts.reserve(lines.size());
  for (auto& [work, text] : lines) texts.push_back(std::move(text));
  return texts;
}

std::string describe_peak(const FunctionReport& function) {
  const auto peak =
      std::ranges::max_element(function.instructions, {}, &InstructionReport::live_registers);
  if (peak == function.instructions.end() || !peak->live_registers) return {};
  return fmt::format(
      "at most {} live in the PTX's order, at {}{}", peak->live_registers.value_or(0),
      peak->source ? fmt::format("{}, PTX line {}", place_of(*peak), peak->line) : place_of(*peak),
      peak->loop_depth != 0 ? ", in a loop" : "");
}

std::vector<std::string> describe_spills(const FunctionReport& function) {
  if (!function.spills) return {};
  const Spills& spills = *function.spills;
  std::vector<std::string> lines;
  std::vector<std::string> parts;
  for (const auto [instruction, bytes] : spills.values) {
    const InstructionReport& row = function.instructions[instruction];
    if (parts.size() < 3)
      parts.push_back(fmt::format("{} B computed at {}", bytes,
                                  row.source ? name_of(*row.source) : place_of(row)));
  }
  if (spills.stores + spills.loads != 0) {
    lines.push_back(fmt::format("{} and {}, {} of them in loops{}{}",
                                count_of(spills.stores, "store"), count_of(spills.loads, "load"),
                                spills.in_loops, parts.empty() ? "" : ", keep ",
                                join(parts, ", ")));
  }
  for (const auto& [resources, occupancy] : spills.caps) {
    lines.push_back(fmt::format(
        "with {} registers: {}, and {:.3g}% occupancy (ptxas)", resources.registers,
        resources.spill_bytes == 0 ? "no spills"
                                   : count_of(resources.spill_bytes, "byte") + " spilled",
        100 * occupancy));
  }
  return lines;
}

std::string describe_fates(const FunctionReport& function) {
  if (function.machine_instructions == 0 || function.is_machine_code) return {};
  std::vector<std::string> parts;
  for (const auto& [fate, words] : {std::pair(Fate::merged, "merged into wider accesses"),
                                    {Fate::fused, "fused"},
                                    {Fate::predicated, "turned from branches into predicates"},
                                    {Fate::removed, "folded or removed"}}) {
    if (const auto count =
            std::ranges::count(function.instructions, fate, &InstructionReport::fate))
      parts.push_back(fmt::format("{} {}", with_commas(count), words));
  }
  return fmt::format("{}{}{}", count_of(function.machine_instructions, "machine instruction"),
                     parts.empty() ? "" : "; of the PTX, ", join(parts, ", "));
}

std::string describe_fate(const InstructionReport& instruction) {
  switch (instruction.fate) {
    case Fate::merged:
      return fmt::format("merged into the access on line {}", instruction.merged_into);
    case Fate::fused: return "fused into a multiply-add";
    case Fate::predicated: return "replaced by predicates";
    case Fate::removed: return "folded into another instruction, or removed";
    case Fate::translated: break;
  }
  return {};
}

}  // namespace ptxlab::render

#include "ptx/analysis/machine_code.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ptx/analysis/inspect.hpp"
#include "ptx/image/sass.hpp"
#include "ptx/ir/effects.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::ir {
namespace {

/// Each SASS instruction belongs to the first PTX instruction on or after its line. One with no
/// line, or the heading's, stays with the one before it.
std::vector<std::uint32_t> owners_of(const MachineCode& code, const FunctionReport& report) {
  const std::vector<InstructionReport>& rows = report.instructions;
  std::vector<std::uint32_t> owners;
  std::uint32_t owner = 0;
  for (const SassInstruction& sass : code.sass) {
    if (sass.ptx_line >= rows.front().line && sass.ptx_line <= rows.back().line)
      owner = std::ranges::lower_bound(rows, sass.ptx_line, {}, &InstructionReport::line) -
              rows.begin();
    owners.push_back(owner);
  }
  return owners;
}

/// Returns how often a warp is expected to run the instructions that spill and reload.
double trace_spills(const MachineCode& code, const FunctionReport& report, Spills& spills) {
  const std::vector<std::uint32_t> owners = owners_of(code, report);
  std::vector<int> depth_changes(code.sass.size() + 1);
  for (const auto [first, last] : loops_in(code.sass)) {
    ++depth_changes[first];
    --depth_changes[last + 1];
  }
  // A slot is put down to the value that is stored in it most often.
  std::map<std::string, Spills::Value> slots;
  std::map<std::string, std::uint32_t> writers;
  const auto executions = [&](std::uint32_t i) {
    return report.instructions[i].expected_executions;
  };
  double weight = 0;
  int depth = 0;
  for (std::size_t i = 0; i < code.sass.size(); ++i) {
    depth += depth_changes[i];
    const sass::Operation operation(code.sass[i].text);
    if (!code.sass[i].is_spill || operation.operands.size() != 2) {
      for (std::string& name : sass::registers_written(operation))
        writers[std::move(name)] = owners[i];
      continue;
    }
    spills.in_loops += depth > 0 ? 1 : 0;
    weight += depth > 0 ? executions(owners[i]) : 1;
    ++(operation.stem() == "STL" ? spills.stores : spills.loads);
    const std::vector<std::string> read = sass::registers_read(operation);
    if (operation.stem() != "STL" || read.empty() || read.back() == "R1" ||
        !writers.contains(read.back()))
      continue;
    const Spills::Value value{writers[read.back()], operation.access_bytes()};
    Spills::Value& slot =
        slots.try_emplace(std::string(operation.operands[0]), value).first->second;
    if (executions(value.instruction) > executions(slot.instruction)) slot = value;
  }
  std::map<std::uint32_t, Spills::Value> by_line;
  for (const auto& [address, value] : slots) {
    const InstructionReport& row = report.instructions[value.instruction];
    by_line.try_emplace(row.source ? row.source->line : row.line, Spills::Value{value.instruction})
        .first->second.bytes += value.bytes;
  }
  for (const auto& [line, value] : by_line) spills.values.push_back(value);
  std::ranges::stable_sort(spills.values, std::greater(), &Spills::Value::bytes);
  return weight;
}

}  // namespace

void attach_machine_code(const MachineCode& code, FunctionReport& report) {
  report.resources = code.resources;
  if (report.instructions.empty()) return;
  report.machine_instructions = code.sass.size();
  const std::vector<std::uint32_t> owners = owners_of(code, report);
  for (std::size_t i = 0; i < owners.size(); ++i) {
    InstructionReport& row = report.instructions[owners[i]];
    row.sass.push_back(code.sass[i].text);
    if (const auto& schedule = code.sass[i].schedule) row.schedule.push_back(*schedule);
  }
}

void find_fates(const Subject& subject, FunctionReport& report) {
  std::vector<InstructionReport>& rows = report.instructions;
  for (std::uint32_t i = 0; i < subject.size() && report.machine_instructions != 0; ++i) {
    InstructionReport& row = rows[i];
    const Instruction& instruction = subject.instruction(i);
    if (row.fate != Fate::translated) continue;
    if (row.sass.empty()) row.fate = row.predicted.fused == true ? Fate::fused : Fate::removed;
    if (instruction.guard == no_index || effects_of(instruction).control != Control::jump ||
        !subject.ssa().is_reachable(i) || has_sass(row, "BRA") || has_sass(row, "EXIT"))
      continue;
    for (const std::uint32_t next : subject.graph.blocks[subject.ssa().block_of(i)].successors) {
      const BasicBlock& arm = subject.graph.blocks[next];
      for (std::uint32_t k = arm.begin; k < arm.end && arm.predecessors.size() == 1; ++k) {
        if (subject.instruction(k).guard == no_index &&
            std::ranges::any_of(rows[k].sass,
                                [](const std::string& text) { return text.starts_with('@'); }))
          row.fate = Fate::predicated;
      }
    }
  }
}

void inspect_spills(const Subject& subject, Advisor& advisor) {
  FunctionReport& report = advisor.report();
  if (!report.resources || report.resources->spill_bytes == 0 || report.instructions.empty())
    return;
  const Resources resources = *report.resources;
  const MachineCode& code = subject.options.machine_code.at(subject.function.name);
  Spills& spills = report.spills.emplace();
  const double executions =
      code.sass.empty() ? resources.spill_bytes / 2.0 : trace_spills(code, report, spills);
  for (const Resources& other : code.with_more_registers) {
    const OccupancyQuery query =
        occupancy_query(subject.block, other, subject.options.dynamic_shared_bytes);
    spills.caps.push_back({other, occupancy(subject.gpu, query).occupancy});
  }

  Advice advice{
      .kind = "register-spill",
      .severity = spills.in_loops > 0 || resources.spill_bytes > 64 ? Advice::Severity::high
                                                                    : Advice::Severity::low,
      .message = fmt::format("ptxas spills {} B per thread to local memory, with {} registers",
                             resources.spill_bytes, resources.registers),
      .fix = "keep fewer values live: a smaller tile, or less unrolling"};
  if (!code.sass.empty()) {
    advice.message += fmt::format("; {} of its {} loads and stores for that are in loops",
                                  spills.in_loops == 0 ? "none" : std::to_string(spills.in_loops),
                                  spills.loads + spills.stores);
  }
  const auto enough = std::ranges::find_if(spills.caps, [](const Spills::Cap& cap) {
    return cap.resources.spill_bytes == 0 && cap.occupancy > 0;
  });
  if (enough != spills.caps.end()) {
    advice.fix = fmt::format(
        "relax the launch bounds or the register cap: with {} registers nothing spills, at {:.3g} "
        "% occupancy",
        enough->resources.registers, 100 * enough->occupancy);
    advice.verified = true;
  }
  const auto peak =
      std::ranges::max_element(report.instructions, {}, [](const InstructionReport& row) {
        return std::pair(row.expected_executions > 0, row.live_registers);
      });
  advice.instructions = {static_cast<std::uint32_t>(peak - report.instructions.begin())};
  // A warp's spill is one instruction and four sectors.
  advisor.add(std::move(advice), 5 * executions / std::max(peak->expected_executions, 1e-3));
}

std::vector<std::array<std::uint32_t, 2>> loops_in(std::span<const SassInstruction> code) {
  std::map<std::string_view, std::uint32_t> labels;
  std::map<std::uint32_t, std::uint32_t> ends;
  // Rare paths lie after the last exit, and jump back without making a loop.
  std::uint32_t last_exit = 0;
  for (std::uint32_t i = 0; i < code.size(); ++i) {
    if (!code[i].label.empty()) labels[code[i].label] = i;
    const sass::Operation operation(code[i].text);
    if (operation.stem() == "EXIT" && operation.guard.empty()) last_exit = i;
    const auto target = labels.find(operation.target());
    if (target != labels.end() && target->second >= last_exit) ends[target->second] = i;
  }
  std::vector<std::array<std::uint32_t, 2>> loops;
  loops.reserve(ends.size());
  for (const auto& [first, last] : ends) loops.push_back({first, last});
  return loops;
}

}  // namespace ptxlab::ir

// The view that lays counts and costs on the user's own lines.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ptx/analysis/work.hpp"
#include "ptx/support/strings.hpp"
#include "tools/render/folds.hpp"
#include "tools/render/phrases.hpp"
#include "tools/render/profile_text.hpp"
#include "tools/render/summary_text.hpp"

namespace ptxlab::render {
namespace {

using LineRows = std::vector<const InstructionReport*>;
using FileRows = std::map<std::string, std::map<std::uint32_t, LineRows>>;

void keep_busiest_lines(FileRows& files) {
  constexpr std::size_t most = 6;
  const auto work_on = [](const LineRows& rows) {
    double work = 0;
    for (const InstructionReport* row : rows) work += ir::work_of(*row);
    return work;
  };
  std::vector<double> works;
  for (const auto& [file, lines] : files) {
    for (const auto& [number, rows] : lines) works.push_back(work_on(rows));
  }
  std::ranges::sort(works, std::greater());
  const double too_little = works.size() > most ? works[most] : -1;
  for (auto& [file, lines] : files)
    std::erase_if(lines, [&](const auto& line) { return work_on(line.second) <= too_little; });
  std::erase_if(files, [](const auto& file) { return file.second.empty(); });
}

/// What each kind of access or branch on a line costs, said once.
void write_line_costs(Text& text, const LineRows& rows, std::size_t column) {
  struct Group {
    std::string words;
    const InstructionReport* first = nullptr;
    std::size_t count = 0;
    Counted counted;
  };
  std::vector<Group> groups;
  for (const InstructionReport* row : rows) {
    if (ir::work_of(*row) == 0) continue;
    const Counted counted = row->counted.value_or(Counted());
    if (row->counted ? describe_counts(counted).empty()
                     : !row->predicted.access && !row->predicted.costly)
      continue;
    const std::vector<SourceLine> within = home_of(*row).value_or(SourceLine()).within;
    const std::string words = fmt::format("{}{}: {}", row->class_name,
                                          within.empty() ? "" : " in " + name_of(within.back()),
                                          row->counted ? "" : row->predicted.summary);
    auto group = std::ranges::find(groups, words, &Group::words);
    if (group == groups.end() && groups.size() == 12) continue;
    if (group == groups.end()) group = groups.insert(group, {words, row});
    ++group->count;
    group->counted += counted;
  }
  for (const auto& [words, first, count, counted] : groups) {
    const std::optional<AccessPrediction>& access = first->predicted.access;
    const bool is_merged = first->counted && access && access->merged_bytes != 0;
    const bool costly = is_merged        ? access->merged_conflicts != 0
                        : first->counted ? is_costly(counted)
                                         : first->predicted.costly;
    const Style style = costly ? Style::warning : Style::faint;
    text.pad_to(column).write(costly ? "!! " : first->counted ? "== " : "-> ", style);
    text.wrap(fmt::format("{} {}{}{}", count, words, describe_counts(counted),
                          is_merged ? fmt::format(", before ptxas widens them to {} B",
                                                  access->merged_bytes)
                                    : ""),
              style)
        .end_line();
  }
}

}  // namespace

bool write_source_view(Text& text, const jit::Inspection& inspection, const Options& options,
                       const FunctionReport& function) {
  FileRows files;
  double work = 0;
  for (const InstructionReport& row : function.instructions) {
    work += ir::work_of(row);
    if (const auto home = home_of(row); home && is_listed(options, row.class_name))
      files[home->file][home->line].push_back(&row);
  }
  if (files.empty()) return false;
  const bool is_brief = options.view == View::verdict;
  if (is_brief) {
    keep_busiest_lines(files);
    text.blank_line().write("The busiest lines", Style::bold).end_line();
  }
  const bool is_counted = function.instructions[0].counted.has_value();
  const std::size_t column = is_counted ? 44 : 26;
  for (const auto& [file, lines] : files) {
    text.write(fmt::format(" line  code  work  live{}", is_counted ? "        warps lanes" : ""),
               Style::faint);
    text.pad_to(column).write(file, Style::faint).end_line();
    const auto source = inspection.sources.find(file);
    const auto start_line = [&](std::uint32_t number) {
      text.write(fmt::format("{:>5}", number), Style::faint);
    };
    const auto finish_line = [&](std::uint32_t number, Style style) {
      if (source != inspection.sources.end() && number - 1 < source->second.size()) {
        const std::string line = replace_all(source->second[number - 1], "\t", "  ");
        const std::size_t cut = line.find(' ', 3 * text.width());
        text.pad_to(column).wrap(line.substr(0, cut), style).write(cut < line.size() ? " ..." : "");
      }
      text.end_line();
    };
    std::uint32_t next = lines.begin()->first;
    for (const auto& [number, rows] : lines) {
      if (number - next > 4 && !is_brief) text.write("  ...", Style::faint).end_line();
      for (const bool is_near = number - next <= 4 && !is_brief; is_near && next < number; ++next) {
        start_line(next);
        finish_line(next, Style::faint);
      }
      next = number + 1;
      double own = 0;
      std::optional<std::uint32_t> live;
      std::uint64_t executions = 0;
      std::uint64_t lanes = 0;
      for (const InstructionReport* row : rows) {
        own += ir::work_of(*row);
        live = std::max(live, row->live_registers);
        if (!row->counted) continue;
        executions += row->counted->executions;
        lanes += row->executing_lanes.value_or(row->counted->active_lanes);
      }
      start_line(number);
      text.write(fmt::format("{:>6}{:>6}{:>6}", rows.size(),
                             own * 200 > work ? fmt::format("{:.0f}%", 100 * own / work) : "",
                             live ? std::to_string(*live) : ""));
      if (executions != 0)
        text.write(
            fmt::format("{:>13}{:>6.1f}", with_commas(executions), 1.0 * lanes / executions));
      finish_line(number, own * 10 > work ? Style::bold : Style::plain);
      write_line_costs(text, rows, column + 2);
    }
  }
  return true;
}

}  // namespace ptxlab::render

#include <fmt/core.h>

#include <algorithm>

#include "ptx/support/strings.hpp"
#include "ptx/syntax/signature.hpp"
#include "tools/render/changes.hpp"
#include "tools/render/phrases.hpp"

namespace ptxlab::render {
namespace {

constexpr std::size_t context_rows = 3;

const InstructionReport& instruction_in(const FunctionDiff& function, const DiffRow& row) {
  return row.right ? function.right->instructions[*row.right]
                   : function.left->instructions[row.left.value_or(0)];
}

std::string describe_changes(const std::map<std::string, std::int64_t>& counts) {
  std::vector<std::string> changes;
  changes.reserve(counts.size());
  for (const auto& [name, change] : counts) changes.push_back(fmt::format("{:+} {}", change, name));
  return join(changes, ", ");
}

/// Which rows are changes, or near one.
std::vector<bool> shown_rows(const std::vector<DiffRow>& rows) {
  std::vector<bool> shown(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].left && rows[i].right) continue;
    std::fill(shown.begin() + (i - std::min(i, context_rows)),
              shown.begin() + std::min(i + context_rows + 1, rows.size()), true);
  }
  return shown;
}

void write_row(Text& text, const FunctionDiff& function, const DiffRow& row) {
  const InstructionReport* left = row.left ? &function.left->instructions[*row.left] : nullptr;
  const InstructionReport* right = row.right ? &function.right->instructions[*row.right] : nullptr;
  for (const InstructionReport* side : {left, right}) {
    text.write(fmt::format("{:>6}", side != nullptr ? std::to_string(side->line) : ""),
               Style::faint);
  }
  const Style style = right == nullptr  ? Style::removed
                      : left == nullptr ? Style::added
                                        : Style::plain;
  text.write(right == nullptr ? "  - " : left == nullptr ? "  + " : "    ", style);
  text.wrap((right != nullptr ? right : left)->text, style).end_line();
}

/// Each run of changes stands under its source line.
void write_rows(Text& text, const FunctionDiff& function) {
  const std::vector<bool> shown = shown_rows(function.rows);
  std::string place;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const DiffRow& row = function.rows[i];
    if (const InstructionReport& changed = instruction_in(function, row);
        !(row.left && row.right) && changed.source) {
      if (std::exchange(place, place_of(changed)) != place)
        text.write(place, Style::faint).end_line();
    }
    if (shown[i]) {
      write_row(text, function, row);
    } else if (i == 0 || shown[i - 1]) {
      text.pad_to(16).write("...", Style::faint).end_line();
    }
  }
}

void write_changed_lines(Text& text, const FunctionDiff& function) {
  constexpr std::size_t most = 8;
  const std::vector<ChangedLine> lines = changed_lines(function);
  for (std::size_t i = 0; i < std::min(lines.size(), most); ++i) {
    const ChangedLine& line = lines[i];
    text.field(
        i == 0 ? "lines" : "",
        fmt::format("{}: {} removed, {} added{}{}", name_of(line.source), line.removed, line.added,
                    line.count_changes.empty() ? "" : "; ", describe_changes(line.count_changes)));
  }
  if (lines.size() > most)
    text.field("", fmt::format("and {}", count_of(lines.size() - most, "more line")), Style::faint);
}

void write_changed_advice(Text& text, const FunctionDiff& function) {
  const AdviceChanges changes = changed_advice(function);
  const auto words = [](const Advice& advice) {
    return fmt::format(
        "{}: {}", advice.source ? name_of(*advice.source) : fmt::format("PTX line {}", advice.line),
        advice.message);
  };
  for (const Advice* advice : changes.gone) text.field("advice gone", words(*advice), Style::added);
  for (const Advice* advice : changes.came)
    text.field("advice new", words(*advice), Style::removed);
  for (const auto& [before, after] : changes.kept) {
    if (before->message == after->message) {
      text.field("advice stays", words(*after));
    } else {
      text.field("advice was", words(*before)).field("and is", after->message);
    }
  }
  if (function.left->advice.empty() && function.right->advice.empty() &&
      !function.left->is_machine_code)
    text.field("advice", "none");
}

/// A table can have megabytes, so a long one is shown from just before where it first differs.
std::string shortened(const std::string& line, const std::vector<std::string>& others) {
  constexpr std::size_t width = 72;
  const std::size_t value = line.find('=');
  if (value == std::string::npos || line.size() - value < width) return line;
  std::size_t common = 0;
  for (const std::string& other : others)
    common = std::max<std::size_t>(common, std::ranges::mismatch(line, other).in1 - line.begin());
  const std::size_t start = common < value + width / 2 ? value : line.rfind(' ', common - 12);
  return line.substr(0, value) + (start == value ? "" : "= ...") + line.substr(start, width) +
         (start + width < line.size() ? "..." : "");
}

void write_declarations(Text& text, const FunctionDiff& function) {
  for (const std::string& line : function.removed_declarations) {
    text.pad_to(14).write("- ", Style::removed);
    text.wrap(shortened(line, function.added_declarations), Style::removed).end_line();
  }
  for (const std::string& line : function.added_declarations) {
    text.pad_to(14).write("+ ", Style::added);
    text.wrap(shortened(line, function.removed_declarations), Style::added).end_line();
  }
}

/// Shows what `describe` says of each side, once if it is the same.
template <class Describe>
void write_pair(Text& text, std::string_view heading, const FunctionDiff& function,
                const Describe& describe) {
  const std::string left = describe(*function.left);
  const std::string right = describe(*function.right);
  if (left != right) {
    text.field(heading, "- " + left, Style::removed).field("", "+ " + right, Style::added);
  } else if (left != "unknown") {
    text.field(heading, left);
  }
}

void write_changes(Text& text, const FunctionDiff& function) {
  text.field("instructions",
             fmt::format("{} -> {}: {} removed, {} added", function.left->instructions.size(),
                         function.right->instructions.size(), function.removed, function.added));
  text.field("mix", function.count_changes.empty() ? "the same"
                                                   : describe_changes(function.count_changes));
  write_changed_lines(text, function);
  write_pair(text, "resources", function, [](const FunctionReport& side) {
    return side.resources ? describe(*side.resources) + (side.is_machine_code ? "" : " (ptxas)")
                          : "unknown";
  });
  write_pair(text, "occupancy", function, [](const FunctionReport& side) {
    return side.occupancy ? describe(*side.occupancy) + " (modelled)" : "unknown";
  });
  write_changed_advice(text, function);
}

}  // namespace

std::string diff_text(const jit::Inspection& left, const jit::Inspection& right,
                      const Options& options) {
  Text text(options);
  text.write("--- " + left.name, Style::removed).end_line();
  text.write("+++ " + right.name, Style::added).end_line();
  for (const FunctionDiff& function : diff(left.report, right.report)) {
    text.blank_line();
    if (function.left == nullptr || function.right == nullptr) {
      const FunctionReport& only = function.left != nullptr ? *function.left : *function.right;
      text.wrap(fmt::format("{}: only on the {}, with {}", ir::brief_name(only.name),
                            function.left != nullptr ? "left" : "right",
                            count_of(only.instructions.size(), "instruction")),
                Style::bold);
      text.end_line();
      continue;
    }
    std::string title = ir::brief_name(function.left->name);
    if (function.right->name != function.left->name) {
      title += " -> " + ir::brief_name(function.right->name);
    }
    const bool same = function.is_same();
    text.wrap(title + (same ? ": the same instructions" : ""), Style::bold).end_line();
    if (!same) {
      write_declarations(text, function);
      if (function.removed + function.added != 0) write_rows(text, function);
      text.blank_line();
    }
    write_changes(text, function);
  }
  return text.take();
}

}  // namespace ptxlab::render

#include "ptxlab/diff.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ptx/analysis/equivalence.hpp"
#include "ptx/ir/vocabulary.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/symbols.hpp"

namespace ptxlab {
namespace {

/// An instruction as a shape, which is equal for equal text but for the numbering of names.
struct Line {
  std::uint32_t shape = 0;
  std::vector<std::string_view> registers;  ///< In the order written.
  std::size_t first_source = 0;             ///< The guard and the first operand come before it.
};

bool in_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%';
}

using Shapes = std::unordered_map<std::string, std::uint32_t>;

std::vector<Line> read_lines(const FunctionReport& function, Shapes& shapes) {
  std::unordered_map<std::string_view, std::string> aliases;
  for (std::size_t i = 0; i < function.params.size(); ++i)
    aliases[function.params[i].name] = "#" + std::to_string(i);
  for (const std::string& label : function.end_labels) aliases[label] = ":";
  for (const InstructionReport& row : function.instructions) {
    for (const std::string& label : row.labels) aliases[label] = ":";
  }

  std::vector<Line> lines;
  for (const InstructionReport& row : function.instructions) {
    Line& line = lines.emplace_back();
    std::string shape;
    bool in_sources = false;
    int depth = 0;
    const bool is_sass = function.is_machine_code;  // Its labels start with a dot.
    for (std::string_view rest = row.text; !rest.empty();) {
      const auto length =
          static_cast<std::size_t>(std::ranges::find_if_not(rest, in_name) - rest.begin());
      const std::string_view word = rest.substr(0, std::max<std::size_t>(length, 1));
      rest.remove_prefix(word.size());
      depth += static_cast<int>(word == "{") - static_cast<int>(word == "}");
      in_sources |= word == "[" || (word == "," && depth == 0);
      if (const auto alias = aliases.find(word); alias != aliases.end()) {
        shape += alias->second;
      } else if (is_sass && (word.starts_with("L_x_") || word == "reuse")) {
        if (shape.ends_with('.')) shape.pop_back();
      } else if (is_sass ? is_one_of(word.substr(0, word.find_first_of("0123456789")), "R", "P",
                                     "UR", "UP")
                         : word.starts_with('%') && !ir::find_special_register(word.substr(1))) {
        shape += '%';
        line.registers.push_back(word);
        if (!in_sources) line.first_source = line.registers.size();
      } else {
        shape += word.starts_with("__local_depot") ? ir::syntax::stem_of(word) : word;
      }
    }
    line.shape = shapes.emplace(std::move(shape), shapes.size()).first->second;
  }
  return lines;
}

/// Myers' shortest edit script from (x, y), appended to `rows`. Past `most_edits` it settles for
/// the path that got furthest, which keeps time linear and memory fixed on unrelated functions.
void align_some(std::span<const Line> left, std::span<const Line> right, int& x, int& y,
                std::vector<DiffRow>& rows) {
  constexpr int most_edits = 1500;
  const int width = static_cast<int>(left.size()) - x;
  const int height = static_cast<int>(right.size()) - y;
  // reach[d][i] is how far into `left` a path gets with d edits, i of them removals; -1 if none.
  std::vector<std::vector<int>> reach;
  const auto by_removal = [&](int d, int i) {
    return i > 0 && reach[d - 1][i - 1] >= 0 && reach[d - 1][i - 1] < width
               ? reach[d - 1][i - 1] + 1
               : -1;
  };
  const auto by_addition = [&](int d, int i) {
    return i < d && reach[d - 1][i] + d - 2 * i <= height ? reach[d - 1][i] : -1;
  };
  int edits = 0;
  int removals = 0;
  for (int d = 0, best = -1; d <= most_edits && best < width + height; ++d) {
    reach.emplace_back(d + 1, -1);
    for (int i = 0; i <= d; ++i) {
      int a = d == 0 ? 0 : std::max(by_removal(d, i), by_addition(d, i));
      if (a < 0) continue;
      int b = a + d - 2 * i;
      for (; a < width && b < height && left[x + a].shape == right[y + b].shape; ++a) ++b;
      reach[d][i] = a;
      if (a + b > best) std::tie(best, edits, removals) = std::tuple(a + b, d, i);
    }
  }

  const std::size_t first = rows.size();
  int a = reach[edits][removals];
  int b = a + edits - 2 * removals;
  const std::pair end(x + a, y + b);
  for (int d = edits, i = removals; d >= 0; --d) {
    const int start = d == 0 ? 0 : std::max(by_removal(d, i), by_addition(d, i));
    while (a > start) rows.push_back({x + --a, y + --b});
    if (d == 0) break;
    if (by_addition(d, i) == start) {
      rows.push_back({.right = y + --b});
    } else {
      rows.push_back({.left = x + --a});
      --i;
    }
  }
  std::reverse(rows.begin() + static_cast<std::ptrdiff_t>(first), rows.end());
  std::tie(x, y) = end;
}

/// Equal shapes can still read different values, as `a - b` and `b - a` do. Such a row is split in
/// two, if both of its registers were last written by rows that match others.
std::vector<DiffRow> split_rewired(const std::vector<DiffRow>& rows, std::span<const Line> left,
                                   std::span<const Line> right) {
  std::unordered_map<std::string_view, std::string_view> partner;
  std::unordered_set<std::string_view> matched_right;
  std::vector<DiffRow> result;
  for (const DiffRow& row : rows) {
    result.push_back(row);
    if (!row.left || !row.right) {
      const Line& line = row.left ? left[*row.left] : right[*row.right];
      for (const std::string_view name : std::span(line.registers).first(line.first_source)) {
        row.left ? partner.erase(name) : matched_right.erase(name);
      }
      continue;
    }
    const Line& a = left[*row.left];
    const Line& b = right[*row.right];
    bool rewired = false;
    for (std::size_t i = a.first_source; i < a.registers.size(); ++i) {
      const auto known = partner.find(a.registers[i]);
      rewired |= known != partner.end() && known->second != b.registers[i] &&
                 matched_right.contains(b.registers[i]);
    }
    for (std::size_t i = 0; i < a.first_source; ++i) {
      partner[a.registers[i]] = b.registers[i];
      matched_right.insert(b.registers[i]);
    }
    if (rewired) {
      result.back().right.reset();
      result.push_back({.right = row.right});
    }
  }
  return result;
}

std::vector<std::string> only_in(std::vector<std::string> lines,
                                 const std::vector<std::string>& others) {
  std::multiset<std::string_view> unpaired(others.begin(), others.end());
  std::erase_if(lines, [&](const std::string& line) { return !unpaired.extract(line).empty(); });
  return lines;
}

void compare_meanings(const ir::FunctionIn& left, const ir::FunctionIn& right, FunctionDiff& diff) {
  const std::vector<bool> is_false = find_false_matches(left, right, diff.rows);
  std::vector<DiffRow> rows;
  for (std::size_t i = 0; i < diff.rows.size(); ++i) {
    if (is_false[i]) rows.push_back({.left = std::exchange(diff.rows[i].left, {})});
    rows.push_back(diff.rows[i]);
  }
  diff.rows = std::move(rows);
  const std::vector<std::string> before = declarations_of(left);
  const std::vector<std::string> after = declarations_of(right);
  diff.removed_declarations = only_in(before, after);
  diff.added_declarations = only_in(after, before);
}

/// Either is null in a report that `annotate` did not make.
using Modules = std::array<const ir::Module*, 2>;

FunctionDiff compare(const Modules& modules, const FunctionReport* left,
                     const FunctionReport* right) {
  static const FunctionReport nothing;
  const FunctionReport& before = left != nullptr ? *left : nothing;
  const FunctionReport& after = right != nullptr ? *right : nothing;
  Shapes shapes;
  const std::vector<Line> old_lines = read_lines(before, shapes);
  const std::vector<Line> new_lines = read_lines(after, shapes);
  std::vector<DiffRow> rows;
  for (int x = 0, y = 0; x < std::ssize(old_lines) || y < std::ssize(new_lines);) {
    align_some(old_lines, new_lines, x, y, rows);
  }

  FunctionDiff result{left, right, split_rewired(rows, old_lines, new_lines)};
  if (left != nullptr && right != nullptr && modules[0] != nullptr && modules[1] != nullptr)
    compare_meanings({*modules[0], left->index}, {*modules[1], right->index}, result);
  for (const DiffRow& row : result.rows) {
    if (!row.right) ++result.removed;
    if (!row.left) ++result.added;
  }
  for (const auto& [name, count] : before.counts) result.count_changes[name] -= count;
  for (const auto& [name, count] : after.counts) result.count_changes[name] += count;
  std::erase_if(result.count_changes, [](const auto& change) { return change.second == 0; });
  return result;
}

void pair_by_name(const Modules& modules, const std::vector<FunctionReport>& left,
                  const std::vector<FunctionReport>& right, std::vector<FunctionDiff>& result) {
  std::unordered_map<std::string_view, const FunctionReport*> unpaired;
  for (const FunctionReport& function : right) unpaired[function.name] = &function;
  for (const FunctionReport& function : left) {
    const auto partner = unpaired.extract(function.name);
    result.push_back(compare(modules, &function, partner ? partner.mapped() : nullptr));
  }
  for (const FunctionReport& function : right) {
    if (unpaired.contains(function.name)) result.push_back(compare(modules, nullptr, &function));
  }
}

}  // namespace

std::vector<FunctionDiff> diff(const Report& left, const Report& right) {
  const Modules modules = {left.module.get(), right.module.get()};
  std::vector<FunctionDiff> result;
  if (left.kernels.size() == 1 && right.kernels.size() == 1) {
    result.push_back(compare(modules, left.kernels.data(), right.kernels.data()));
  } else {
    pair_by_name(modules, left.kernels, right.kernels, result);
  }
  pair_by_name(modules, left.functions, right.functions, result);
  return result;
}

}  // namespace ptxlab

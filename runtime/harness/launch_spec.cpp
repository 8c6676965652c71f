#include "ptxlab/launch_spec.hpp"

#include <optional>
#include <set>

#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/diagnostic.hpp"

namespace ptxlab {
namespace {

/// The words of a line that holds only a `//` comment.
std::optional<std::string_view> comment_on(std::string_view line) {
  line = trim(line);
  if (!line.starts_with("//")) return std::nullopt;
  line.remove_prefix(std::min(line.find_first_not_of('/'), line.size()));
  if (line.ends_with('\\')) line.remove_suffix(1);
  return trim(line);
}

/// Tells "--arg 2" from prose, and from a row of dashes.
bool starts_with_flag(std::string_view text) {
  const std::size_t dashes = text.find_first_not_of('-');
  return (dashes == 1 || dashes == 2) && is_name_character(text[dashes]);
}

void set_flag(LaunchSpec& spec, std::string_view flag, const std::string& value) {
  if (contains(value, "@")) fail(ErrorKind::input, "it may not name a file ({})", value);

  if (flag == "-k" || flag == "--kernel") {
    spec.kernel = value;
  } else if (flag == "--grid") {
    spec.grid = value;
  } else if (flag == "--block") {
    spec.block = value;
  } else if (flag == "--cluster") {
    spec.cluster = value;
  } else if (flag == "--shared") {
    spec.shared = value;
  } else if (flag == "--arg") {
    spec.arguments.push_back(value);
  } else if (flag == "--set") {
    spec.variables.push_back(value);
  } else {
    fail(ErrorKind::input,
         "it takes -k, --grid, --block, --cluster, --shared, --cooperative, --programmatic, --arg "
         "and --set, not '{}'",
         flag);
  }
}

LaunchSpec parse_flags(std::string_view text) {
  LaunchSpec spec;
  const std::vector<std::string> words = split_words(text);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word == "--cooperative") {
      spec.cooperative = true;
    } else if (word == "--programmatic") {
      spec.programmatic = true;
    } else if (const std::size_t equals = word.find('='); equals != std::string::npos) {
      set_flag(spec, word.substr(0, equals), word.substr(equals + 1));
    } else if (++i < words.size()) {
      set_flag(spec, word, words[i]);
    } else {
      fail(ErrorKind::input, "'{}' is not a flag with a value", word);
    }
  }
  return spec;
}

}  // namespace

LaunchSpec overlay(LaunchSpec base, const LaunchSpec& changes) {
  const auto replace = [&](auto LaunchSpec::* part) {
    if (!(changes.*part).empty()) base.*part = changes.*part;
  };
  replace(&LaunchSpec::kernel);
  replace(&LaunchSpec::grid);
  replace(&LaunchSpec::block);
  replace(&LaunchSpec::cluster);
  replace(&LaunchSpec::shared);
  replace(&LaunchSpec::arguments);
  replace(&LaunchSpec::capture);
  replace(&LaunchSpec::buffer_types);
  base.variables.insert(base.variables.end(), changes.variables.begin(), changes.variables.end());
  base.cooperative |= changes.cooperative;
  base.programmatic |= changes.programmatic;
  for (const auto& [name, value] : changes.definitions) base.definitions[name] = value;
  return base;
}

Definitions macros_in(std::string_view text) {
  Definitions definitions;
  std::set<std::string> repeated;
  for (std::string_view line : split_lines(text)) {
    line = trim(line);
    if (!line.starts_with('#') || leading_name(trim(line.substr(1))) != "define") continue;
    line = trim(trim(line.substr(1)).substr(std::string_view("define").size()));
    const std::string name(leading_name(line));
    const std::string_view body = line.substr(name.size());
    if (body.starts_with('(')) continue;
    const std::size_t comment = std::min(body.find("//"), body.find("/*"));
    if (!definitions.emplace(name, trim(body.substr(0, comment))).second) repeated.insert(name);
  }
  for (const std::string& name : repeated) definitions.erase(name);
  return definitions;
}

std::vector<LaunchSpec> launch_comments(std::string_view text, std::string_view file_name) {
  constexpr std::string_view marker = "launch:";
  if (!contains(text, marker)) return {};

  const std::vector<std::string_view> lines = split_lines(text);
  std::vector<LaunchSpec> specs;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view comment = comment_on(lines[i]).value_or("");
    if (!comment.starts_with(marker)) continue;
    const std::uint32_t line = i + 1;
    std::string flags(comment.substr(marker.size()));
    while (i + 1 < lines.size() && starts_with_flag(comment_on(lines[i + 1]).value_or(""))) {
      flags.append(" ").append(*comment_on(lines[++i]));
    }
    // Course files have prose such as "// launch: one thread for each element".
    if (!starts_with_flag(trim(flags))) continue;
    try {
      specs.push_back(parse_flags(flags));
    } catch (const Error& error) {
      const auto column = static_cast<std::uint32_t>(lines[line - 1].find(marker) + 1);
      const ir::Diagnostic diagnostic{
          .position = {line, column},
          .message = std::string("in the launch comment: ") + error.what()};
      throw Error(ErrorKind::input, format_diagnostic(diagnostic, file_name, text));
    }
  }
  return specs;
}

}  // namespace ptxlab

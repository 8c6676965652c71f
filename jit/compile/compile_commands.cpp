#include "jit/compile/compile_commands.hpp"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "jit/toolkit/architecture.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/files.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/jit/source.hpp"
#include "runtime/harness/expression.hpp"

namespace ptxlab::jit {
namespace {

struct BuildCommand {
  std::filesystem::path folder;
  std::vector<std::string> words;
};

BuildCommand find_build_command(const std::string& database, const std::string& source) {
  try {
    const auto entries = nlohmann::json::parse(make_source(database, read_file(database)).text);
    if (!entries.is_array()) fail(ErrorKind::input, "expected a list of commands");
    for (const nlohmann::json& entry : entries) {
      const auto folder =
          std::filesystem::path(database).parent_path() / entry.at("directory").get<std::string>();
      std::error_code error;
      if (!std::filesystem::equivalent(folder / entry.at("file").get<std::string>(), source, error))
        continue;
      return {folder, entry.contains("arguments")
                          ? entry.at("arguments").get<std::vector<std::string>>()
                          : split_words(entry.at("command").get<std::string>())};
    }
  } catch (const nlohmann::json::exception& error) {
    fail(ErrorKind::input, "{}", error.what());
  }
  fail(ErrorKind::usage, "it has no command for {}", source);
}

/// nvcc's options that take a value, by their short and long names.
constexpr auto valued_options =
    std::to_array<std::array<std::string_view, 2>>({{"-D", "--define-macro"},
                                                    {"-U", "--undefine-macro"},
                                                    {"-I", "--include-path"},
                                                    {"-isystem", "--system-include"},
                                                    {"-include", "--pre-include"},
                                                    {"-optf", "--options-file"},
                                                    {"-arch", "--gpu-architecture"},
                                                    {"-gencode", "--generate-code"},
                                                    {"-code", "--gpu-code"},
                                                    {"-std", "--std"},
                                                    {"-maxrregcount", "--maxrregcount"},
                                                    {"-Xptxas", "--ptxas-options"},
                                                    {"-ftz", "--ftz"},
                                                    {"-fmad", "--fmad"},
                                                    {"-prec-div", "--prec-div"},
                                                    {"-prec-sqrt", "--prec-sqrt"},
                                                    {"-rdc", "--relocatable-device-code"},
                                                    {"-diag-suppress", "--diag-suppress"},
                                                    {"-Xcompiler", "--compiler-options"},
                                                    {"-Xlinker", "--linker-options"},
                                                    {"-Xcudafe", "-Xcudafe"},
                                                    {"-Xfatbin", "-Xfatbin"},
                                                    {"-ccbin", "--compiler-bindir"},
                                                    {"-o", "--output-file"},
                                                    {"-x", "--x"},
                                                    {"-MF", "--dependency-output"},
                                                    {"-MT", "--dependency-target-name"},
                                                    {"-t", "--threads"},
                                                    {"-Werror", "--Werror"},
                                                    {"-cudart", "--cudart"}});

/// Takes the option at `at`, and its value if it has one.
std::pair<std::string, std::string> take_option(const std::vector<std::string>& words,
                                                std::size_t& at) {
  const std::string& word = words[at];
  const std::string name = word.substr(0, word.find('='));
  for (const auto& [brief, full] : valued_options) {
    if (name == brief || name == full) {
      if (name != word) return {std::string(brief), word.substr(name.size() + 1)};
      if (++at == words.size()) fail(ErrorKind::input, "{} has no value", word);
      return {std::string(brief), words[at]};
    }
  }
  if (word.starts_with("-D") || word.starts_with("-U") || word.starts_with("-I"))
    return {word.substr(0, 2), word.substr(2)};
  return {word, {}};
}

/// It changes the host's code, the warnings or the files that are written, and not the PTX.
bool leaves_ptx_alone(std::string_view name) {
  return is_one_of(name, "-c", "-g", "-w", "-o", "-x", "-t", "-code", "-ccbin", "-cudart",
                   "-Xcompiler", "-Xlinker", "-Xcudafe", "-Xfatbin", "-diag-suppress", "-lineinfo",
                   "--generate-line-info", "-pthread", "-forward-unknown-to-host-compiler",
                   "--forward-unknown-to-host-compiler") ||
         name.starts_with("-M") || name.starts_with("-O") || name.starts_with("-W") ||
         !name.starts_with('-') || (name.starts_with("-f") && !is_one_of(name, "-ftz", "-fmad"));
}

}  // namespace

std::vector<std::string> add_compile_command(const std::string& database, const std::string& source,
                                             int sm, CompileOptions& options) {
  std::error_code error;
  const std::string path = std::filesystem::is_directory(database, error)
                               ? database + "/compile_commands.json"
                               : database;
  return concerning(path, [&] {
    auto [folder, words] = find_build_command(path, source);
    Definitions defines;
    std::vector<Target> targets;
    std::vector<std::string> unused;
    std::vector<std::string> notes;
    unsigned files_read = 0;
    for (std::size_t at = 1; at < words.size(); ++at) {
      const auto [name, value] = take_option(words, at);
      if (name == "-optf") {
        if (++files_read > 64) fail(ErrorKind::input, "its files of options include each other");
        const std::vector<std::string> more = split_words(read_file(folder / value, 1 << 20));
        words.insert(words.begin() + static_cast<std::ptrdiff_t>(at) + 1, more.begin(), more.end());
      } else if (name == "-D") {
        define(defines, value);
      } else if (name == "-U") {
        defines.erase(value);
      } else if (is_one_of(name, "-I", "-isystem")) {
        options.include_paths.push_back((folder / value).lexically_normal());
      } else if (is_one_of(name, "-arch", "-gencode")) {
        const std::size_t start = contains(value, "arch=") ? value.find("arch=") + 5 : 0;
        const std::string arch = value.substr(start, value.find(',', start) - start);
        if (contains(arch, "_")) targets.push_back(Target::parse(arch));
      } else if (name == "-include") {
        options.nvcc_options.push_back("--pre-include=" +
                                       (folder / value).lexically_normal().native());
      } else if (is_one_of(name, "-std", "-maxrregcount", "-Xptxas", "-ftz", "-fmad", "-prec-div",
                           "-prec-sqrt", "-rdc")) {
        const auto is_given = [&](const std::string& given) {
          return name != "-Xptxas" && contains(given, name);
        };
        if (std::ranges::none_of(options.nvrtc_options, is_given))
          options.nvrtc_options.push_back(name + "=" + value);
      } else if (is_one_of(name, "-use_fast_math", "--use_fast_math", "-G", "--device-debug", "-dc",
                           "--device-c")) {
        options.nvrtc_options.push_back(name.ends_with('c') ? "-rdc=true" : name);
      } else if (contains(name, "extended-lambda") || contains(name, "relaxed-constexpr") ||
                 contains(name, "restrict") || contains(name, "extra-device-vectorization")) {
        options.nvcc_options.push_back(name);
      } else if (!leaves_ptx_alone(name)) {
        unused.push_back(name);
      }
    }
    options.defines.merge(defines);
    if (options.arch.empty() && !targets.empty()) {
      options.arch = std::ranges::max(targets, {}, [&](const Target& target) {
                       return target.number <= sm ? target.number : -target.number;
                     }).name();
    }
    if (!unused.empty())
      notes.push_back(fmt::format("note: {}: left out {}; --nvcc-option passes an option on", path,
                                  join(unused, " ")));
    return notes;
  });
}

}  // namespace ptxlab::jit

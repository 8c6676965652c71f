// Compiles a whole program, or the device's part of one.
//
// nvcc hands its arguments to a shell. So it works in a folder of its own, where the user's folders
// are links with plain names and the user's macros are in a file.
#include <algorithm>

#include "jit/compile/compiler.hpp"
#include "jit/compile/compiler_log.hpp"
#include "jit/compile/includes.hpp"
#include "jit/toolkit/architecture.hpp"
#include "jit/toolkit/nvrtc.hpp"
#include "ptx/support/locate.hpp"
#include "ptx/support/process.hpp"
#include "ptx/support/scratch.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::jit {
namespace {

namespace fs = std::filesystem;

constexpr double timeout_seconds = 600;

std::string c_string(std::string_view text) {
  return '"' + replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\n", " ") +
         '"';
}

std::string whole_text(std::string_view source, const CompileOptions& options) {
  std::string text = fmt::format("#line 1 {}\n{}\n", c_string(options.name), source);
  // A kernel that the host's code refers to is instantiated for the device.
  for (std::size_t i = 0; i < options.instances.size(); ++i) {
    text += fmt::format("void* __ptxlab_instance_{}() {{ return (void*){}; }}\n", i,
                        options.instances[i]);
  }
  return text;
}

/// Whether a shell would leave it as it is.
bool is_plain(std::string_view word) {
  return std::ranges::all_of(
      word, [](char c) { return is_name_character(c) || contains("-=+.,/", {&c, 1}); });
}

void add_options(std::vector<std::string>& command, const CompileOptions& options) {
  const std::vector<std::string> given = all_options(options);
  for (const std::string& option : given) {
    if (!is_plain(option)) {
      fail(ErrorKind::usage, "nvcc cannot be given the option '{}'", option);
    }
    command.push_back(option);
  }
  if (options.line_info &&
      std::ranges::count(given, "-G") + std::ranges::count(given, "--device-debug") == 0) {
    command.emplace_back("--generate-line-info");
  }
}

/// The prerequisites in a Makefile's rule.
std::vector<std::string> prerequisites(std::string_view rule) {
  std::vector<std::string> paths;
  for (std::string_view line : split_lines(rule.substr(rule.find(':') + 1))) {
    if (line.ends_with('\\')) line.remove_suffix(1);
    if (!trim(line).empty()) paths.push_back(replace_all(trim(line), "\\ ", " "));
  }
  return paths;
}

/// A source, its headers and its macros, laid out for nvcc in a folder.
class NvccRun {
 public:
  NvccRun(const Scratch& scratch, std::string_view source, const CompileOptions& options)
      : here_(scratch.path()), options_(options), folders_(include_folders(options)) {
    if (here_.empty()) fail(ErrorKind::usage, "nvcc needs a temporary folder; set TMPDIR");
    std::string defines;
    for (const auto& [name, value] : options.defines)
      defines += fmt::format("#define {} {}\n", name, value);
    write_file(here_ / "defines.h", {defines});
    write_file(here_ / "unit.cu", {with_copies(whole_text(source, options))});
    for (const auto& [name, text] : options.headers) {
      const fs::path path = fs::path(name).lexically_normal();
      if (path.native().starts_with("..")) continue;
      const fs::path copy = here_ / "given" / path.relative_path();
      fs::create_directories(copy.parent_path());
      write_file(copy,
                 {path.is_absolute() ? "#line 1 " + c_string(name) + "\n" : "", with_copies(text)});
    }
    folders_.insert(folders_.begin(), fs::path(options.name).parent_path());
    for (std::size_t i = 0; i < folders_.size(); ++i) {
      fs::create_directory_symlink(fs::absolute(folders_[i] / "."),
                                   (here_ / link(i)).parent_path());
    }
  }

  /// Returns nvcc's warnings, or throws its errors.
  [[nodiscard]] std::string run(const std::vector<std::string>& arguments) const {
    std::vector<std::string> command = {fs::absolute(locate_program("nvcc")), "unit.cu", "-include",
                                        "defines.h", "-Igiven"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    for (std::size_t i = 0; i < folders_.size(); ++i) command.push_back("-I" + link(i));
    add_options(command, options_);
    const ProcessResult result = run_process(command, {.environment = {"TMPDIR=" + here_.native()},
                                                       .folder = here_,
                                                       .timeout_seconds = timeout_seconds});
    std::string log = tidy_compiler_log(as_users(result.output + result.errors),
                                        locate_nvrtc().include_folder.native());
    if (result.status != 0) throw CompileError(log);
    return log;
  }

  /// Puts the user's own names of folders back in what nvcc wrote.
  [[nodiscard]] std::string as_users(std::string text) const {
    text = replace_all(text, (here_ / "").native(), "");
    for (std::size_t i = 0; i < folders_.size(); ++i)
      text = replace_all(text, link(i), (folders_[i] / "").native());
    return text;
  }

  /// Where includes are looked for, the source's own folder first.
  [[nodiscard]] const std::vector<fs::path>& folders() const { return folders_; }

 private:
  /// A pinned header has its own path for a name, and nvcc must read the copy instead.
  [[nodiscard]] std::string with_copies(std::string text) const {
    for (const auto& [name, unused] : options_.headers) {
      if (name.starts_with('/') && name != options_.name)
        text = replace_all(text, '"' + name + '"', '"' + (here_ / "given").native() + name + '"');
    }
    return text;
  }

  static std::string link(std::size_t i) { return fmt::format("ptxlab-folder-{}/", i); }

  fs::path here_;
  const CompileOptions& options_;
  std::vector<fs::path> folders_;
};

}  // namespace

Compiled run_nvcc(std::string_view source, const CompileOptions& options) {
  const Scratch scratch;
  const fs::path& here = scratch.path();
  const NvccRun nvcc_run(scratch, source, options);
  Compiled compiled;
  compiled.log =
      nvcc_run.run({"--ptx", "-o", "unit.ptx", "-arch=" + options.arch, "-MD", "-MF", "unit.d"});
  compiled.ptx = replace_all(nvcc_run.as_users(read_file(here / "unit.ptx")), R"(\")", R"(\042)");
  compiled.headers.emplace();
  for (const std::string& path : prerequisites(read_file(here / "unit.d"))) {
    if (path.starts_with("ptxlab-folder-")) {
      compiled.headers->push_back(nvcc_run.as_users(path));
    } else if (path.starts_with('/') && path != options.name && !path.starts_with(here.native())) {
      compiled.headers->push_back(fs::weakly_canonical(path));
    }
  }
  return compiled;
}

std::string build_program(std::string_view source, const CompileOptions& options,
                          const std::string& libraries, const Scratch& scratch) {
  // The paths in a program's line information cannot be put right afterwards.
  CompileOptions placed = options;
  placed.name = fs::absolute(options.name).lexically_normal();
  const NvccRun nvcc_run(scratch, source, placed);
  std::vector<std::string> arguments;
  for (const fs::path& folder : nvcc_run.folders()) {
    const std::string path = fs::absolute(folder);
    if (!is_plain(path) || contains(path, ",")) break;
    arguments.push_back("-I" + path);
  }

  arguments.insert(arguments.end(), {"-o", "program", "-O2", "--extended-lambda"});
  if (libraries.empty()) {
    arguments.push_back("-arch=" + Target::parse(options.arch).name());
  } else {
    fs::create_directory_symlink(libraries, scratch.path() / "libraries");
    // The CPU device has no use for machine code, which takes the longest to make.
    const std::string target = Target::parse(options.arch).name("compute_");
    arguments.insert(arguments.end(), {"-arch=" + target, "-code=" + target, "-cudart=shared",
                                       "-cudadevrt=none", "-Llibraries", "-lcuda"});
  }
  const std::string log = nvcc_run.run(arguments);
  if (!log.empty()) fmt::print(stderr, "{}\n", log);
  return scratch.path() / "program";
}

}  // namespace ptxlab::jit

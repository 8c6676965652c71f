#include "ptx/support/fail.hpp"
#include "ptx/support/files.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/render_instruments.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/flags.hpp"
#include "tools/render/trace_diff.hpp"

namespace ptxlab::cli {
namespace {

struct Diff {
  std::string left_file;
  std::string right_file;
  std::string left_options;
  std::string right_options;
  bool json = false;
  bool no_resources = false;
  UnitFlags unit_flags;

  std::vector<FlagGroup> groups() {
    return {
        {"Options",
         {{"A", "", "CUDA source, PTX or a saved profile or trace (.json); - for standard input",
           &left_file, true},
          {"B", "", "The file to compare with A (default: A itself)", &right_file},
          {"--left", "'OPTIONS'", "Compile and launch flags for A only", &left_options},
          {"--right", "'OPTIONS'", "Compile and launch flags for B only", &right_options},
          {"--no-resources", "", "Do not run ptxas", &no_resources},
          json_flag(json)}},
        unit_flags.compile_group(),
        unit_flags.launch_group()};
  }

  [[nodiscard]] jit::Inspection inspect(const jit::Source& source, std::string_view flag,
                                        const std::string& options) const {
    UnitFlags flags = unit_flags;
    concerning(flag, [&] {
      parse_flags({flags.compile_group(), flags.launch_group()}, split_words(options));
    });
    std::optional<jit::Inspection> machine =
        flags.inspect_if_machine_code(source, jit::Wanted::every_listing);
    jit::Inspection inspection =
        machine ? std::move(*machine)
                : jit::inspect(flags.build(source), {.resources = !no_resources});
    if (!inspection.is_machine_code) print_notes(inspection);
    if (!options.empty()) inspection.name += " " + options;
    return inspection;
  }

  [[nodiscard]] int compare_saved() const {
    if (right_file.empty() || !left_options.empty() || !right_options.empty()) {
      fail(ErrorKind::usage,
           "to compare profiles or traces, give two files from 'ptxlab profile --json' or 'ptxlab "
           "trace --json', and no --left or --right");
    }
    const auto read = [](const std::string& file) {
      return file == "-" ? read_standard_input() : read_file(file);
    };
    const std::string left_text = read(left_file);
    const std::string right_text = read(right_file);
    const auto left_trace = render::read_trace(left_file, left_text);
    const auto right_trace = render::read_trace(right_file, right_text);
    if (left_trace && right_trace) {
      print(json ? render::trace_diff_json(*left_trace, *right_trace)
                 : render::trace_diff_text(*left_trace, *right_trace, terminal_options()));
      return 0;
    }
    if (left_trace || right_trace) {
      fail(ErrorKind::input, "{} is a trace, and {} is not a whole one",
           left_trace ? left_file : right_file, left_trace ? right_file : left_file);
    }
    const render::SavedProfile left = render::read_profile(left_file, left_text);
    const render::SavedProfile right = render::read_profile(right_file, right_text);
    print(json ? render::profile_diff_json(left, right)
               : render::profile_diff_text(left, right, terminal_options()));
    return 0;
  }

  [[nodiscard]] int run() const {
    if (right_file.empty() && left_options.empty() && right_options.empty()) {
      fail(ErrorKind::usage, "give a second file, or options with --left or --right");
    }
    if (left_file.ends_with(".json") || right_file.ends_with(".json")) return compare_saved();
    const jit::Source first = jit::read_source(left_file);
    const jit::Source second =
        right_file.empty() || right_file == left_file ? first : jit::read_source(right_file);
    const jit::Inspection left = inspect(first, "--left", left_options);
    const jit::Inspection right = inspect(second, "--right", right_options);
    if (left.is_machine_code != right.is_machine_code) {
      fail(ErrorKind::usage,
           "{} has only machine code, and {} has PTX; give two cubins that were built without "
           "-lineinfo",
           (left.is_machine_code ? left : right).name, (left.is_machine_code ? right : left).name);
    }
    print(json ? render::diff_json(left, right)
               : render::diff_text(left, right, terminal_options()));
    return 0;
  }
};

}  // namespace

Command diff_command() {
  return make_command<Diff>(
      "diff", "Compare the PTX of two files or variants, or two saved profiles or traces", R"(
  ptxlab diff samples/kernels/saxpy.cu samples/kernels/saxpy.ptx
  ptxlab diff samples/kernels/transpose.cu -k transpose_tiled --left '-D PAD=0' --right '-D PAD=1'
  ptxlab diff samples/kernels/transpose.cu --left '-k transpose_naive' --right '-k transpose_tiled')");
}

}  // namespace ptxlab::cli

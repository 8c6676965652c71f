#include <algorithm>

#include "ptx/support/fail.hpp"
#include "ptx/support/files.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/signature.hpp"
#include "ptxlab/render_exec.hpp"
#include "runtime/harness/expression.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/flags.hpp"
#include "tools/cli/signal_relay.hpp"

namespace ptxlab::cli {
namespace {

struct ExecCommand {
  std::vector<std::string> command;
  bool profile = false;
  bool check = false;
  std::string dump_folder;
  std::string device;
  std::vector<std::string> kernels;
  std::string capture_folder, capture_skip, capture_limit;
  std::string report_path;
  bool json = false;
  std::string html;
  bool no_resources = false;
  std::string error_exitcode;
  UnitFlags unit_flags;
  RunFlags run_flags;

  std::vector<FlagGroup> groups() {
    return {
        {"Options",
         {{"COMMAND", "", "After --, a program and its arguments; or a .cu file to build and run",
           &command},
          {"--device",
           "DEVICE",
           "cpu (the default), or gpu to time it on NVIDIA's driver",
           &device,
           false,
           {"cpu", "gpu"}},
          {"--profile", "", "Profile every launch: count its instructions and accesses", &profile},
          {"--check", "", "Find bad accesses, races and barrier faults in every launch", &check},
          {"--dump-ptx", "DIR", "Save the PTX of each module that the program loads", &dump_folder},
          gpu_flag(unit_flags.gpu),
          {"--schedule-seed", "N", "Randomise the order of blocks, warps and lanes with this seed",
           &run_flags.schedule_seed},
          clock_flag(run_flags.clock)}},
        {"Capturing",
         {{"--capture", "DIR", "Save a launch of each kernel, with its data, as DIR/NAME.launch",
           &capture_folder},
          {"-k,--kernel", "NAME",
           "The kernels to capture, or else to annotate on a GPU; a name or a glob", &kernels},
          {"--capture-skip", "N", "Let N launches of each kernel pass first (default: 0)",
           &capture_skip},
          {"--capture-limit", "BYTES", "Refuse a launch that needs more memory (default: 2**30)",
           &capture_limit}}},
        {"Output",
         {{"--report", "FILE",
           "Write the report here, not to standard error; a name that\n"
           "ends in .json or .html chooses that form",
           &report_path},
          {"--json", "", "Write the report as JSON instead of text", &json},
          {"--html", "OUT", "Write a self-contained HTML page instead of text", &html},
          {"--no-resources", "", "Do not run ptxas on the kernels of a profile", &no_resources}}},
        {"Grading and CI",
         {{"--timeout", "SECONDS", "Kill the program after this many seconds (exit code 124)",
           &run_flags.timeout},
          {"--max-instructions", "N", "End a launch after N warp instructions (exit code 124)",
           &run_flags.max_instructions},
          {"--error-exitcode", "N", "Exit with N after a finding, a failed launch or a failed call",
           &error_exitcode}}},
        {"Building a .cu file",
         {{"-D,--define", "NAME[=VALUE]", "Define a macro", &unit_flags.defines},
          {"-I,--include", "DIR", "Search this folder for headers",
           &unit_flags.compile.include_paths},
          {"--arch", "ARCH", "Target, such as sm_80 (default: the GPU model's)",
           &unit_flags.compile.arch},
          {"--nvcc-option", "OPTION", "Pass this to nvcc, such as -rdc=true or -lnvrtc",
           &unit_flags.compile.nvrtc_options}}}};
  }

  [[nodiscard]] jit::ExecOptions options() const {
    const jit::RunOptions limited = run_flags.options();
    if (!is_one_of(device, "", "cpu", "gpu")) {
      fail(ErrorKind::usage,
           "--device '{}': expected cpu or gpu; CUDA_VISIBLE_DEVICES chooses a program's GPUs",
           device);
    }
    const bool on_gpu = device == "gpu";
    jit::ExecOptions all{.profile = profile,
                         .check = check,
                         .timeout_seconds = limited.limits.seconds,
                         .max_instructions = limited.limits.warp_instructions,
                         .schedule_seed = limited.schedule_seed,
                         .gpu = on_gpu && unit_flags.gpu.empty() ? nullptr : &unit_flags.model(),
                         .dump_folder = dump_folder,
                         .compile = unit_flags.options({}).compile,
                         .modelled_clock = limited.clock == cpu_device::Clock::modelled,
                         .on_gpu = on_gpu,
                         .capture_folder = capture_folder,
                         .kernels = kernels};
    const auto read = [&](const char* flag, const std::string& text, std::uint64_t& value) {
      if (text.empty()) return;
      if (capture_folder.empty()) fail(ErrorKind::usage, "{} needs --capture", flag);
      value = concerning(flag, [&] { return evaluate_size(text, {}, 0, UINT64_MAX); });
    };
    read("--capture-skip", capture_skip, all.capture_skip);
    read("--capture-limit", capture_limit, all.capture_limit);
    return all;
  }

  void write_report(const render::ExecReport& report) const {
    const jit::ExecResult& result = report.result;
    const std::vector<std::string> notes = render::exec_notes(result);
    const auto write = [](const std::string& path, const std::string& text) {
      path == "-" ? print(text) : write_file(path, {text});
    };
    if (!html.empty()) write(html, render::exec_html(report));
    const std::string name = to_lower(report_path);
    if (report_path.empty() && json) return print_aside(render::exec_json(report));
    if (report_path.empty() && html.empty()) {
      if (profile || check || result.options.on_gpu || !capture_folder.empty() ||
          result.has_errors() || !notes.empty()) {
        print_aside(render::exec_text(report, terminal_options(STDERR_FILENO)));
      }
      return;
    }
    if (json || name.ends_with(".json")) {
      write(report_path, render::exec_json(report));
    } else if (name.ends_with(".html")) {
      write(report_path, render::exec_html(report));
    } else if (!report_path.empty()) {
      write(report_path, render::exec_text(report));
    }
    for (const std::string& note : notes) print_messages({"ptxlab: " + note});
    for (const jit::ExecCapture& capture : result.captures) {
      if (!capture.file.empty()) continue;
      print_messages({fmt::format("ptxlab: {} was not captured: {}", ir::brief_name(capture.kernel),
                                  capture.message)});
    }
  }

  int run() {
    if (command.empty()) {
      fail(ErrorKind::usage, "no program was given; write it after --\nSee 'ptxlab exec --help'.");
    }
    const auto on_errors = static_cast<int>(concerning("--error-exitcode", [&] {
      return error_exitcode.empty() ? 0 : evaluate_size(error_exitcode, {}, 0, 255);
    }));
    std::ranges::for_each(command, note_input);
    claim_page(html);
    claim_page(report_path);

    jit::ExecResult ended = [&] {
      std::optional<jit::Execution> execution;
      const SignalRelay relay;
      SignalRelay::attach(execution.emplace(command, options()));
      return execution->wait();
    }();
    render::ExecReport report(std::move(ended), !no_resources);
    const bool makes_page = !html.empty() || to_lower(report_path).ends_with(".html");
    // With --capture, -k says what to save, and the listing is one command away.
    if (device == "gpu" && (makes_page || (!kernels.empty() && capture_folder.empty())))
      report.add_listings(!no_resources);
    write_report(report);

    const jit::ExecResult& result = report.result;
    if (result.timed_out || result.passed_instruction_limit) return exit_code(ErrorKind::limit);
    if (result.signal != 0) die_of(result.signal);
    if (on_errors != 0 && result.has_errors()) return on_errors;
    // A program that ignores its errors must not pass for one that ran.
    const bool never_ran = !result.foreign_runtime.empty() && result.launch_count == 0;
    const bool saved_nothing =
        !capture_folder.empty() && std::ranges::all_of(result.captures, [](const auto& capture) {
          return capture.file.empty();
        });
    return (never_ran || saved_nothing) && result.exit_code == 0 ? exit_code(ErrorKind::unsupported)
                                                                 : result.exit_code;
  }
};

}  // namespace

Command exec_command() {
  Command command = make_command<ExecCommand>(
      "exec", "Run another program, and profile, check, time or capture its kernels", R"(
  ptxlab exec samples/programs/histogram.cu
  ptxlab exec --profile --html histogram.html samples/programs/histogram.cu
  ptxlab exec --check --error-exitcode 1 --timeout 600 -- python -m pytest tests
  ptxlab exec --device gpu --capture launches -k 'triton_*' -- python model.py)");
  command.rest = std::get<std::vector<std::string>*>(command.groups[0].flags[0].target);
  return command;
}

}  // namespace ptxlab::cli

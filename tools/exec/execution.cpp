#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>

#include "jit/compile/compiler.hpp"
#include "jit/toolkit/architecture.hpp"
#include "ptx/gpu/card.hpp"
#include "ptx/support/installation.hpp"
#include "ptx/support/process.hpp"
#include "ptx/support/scratch.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/jit/toolkit.hpp"
#include "runtime/harness/capture/capture.hpp"
#include "tools/exec/collector.hpp"
#include "tools/exec/environment.hpp"
#include "tools/exec/listener.hpp"
#include "tools/exec/process_tree.hpp"

namespace ptxlab::jit {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int tick_milliseconds = 10;
/// From cancelling a late program's kernels, which then say where they were, to killing it.
constexpr Seconds grace(0.5);

void prepare_folder(const std::string& folder, const char* likely_file) {
  if (folder.empty()) return;
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail(ErrorKind::usage, "cannot make the folder {}: {}", folder, error.message());
  check_writable(fs::path(folder) / likely_file);
}

void check_options(const ExecOptions& options) {
  if (options.profile && options.check)
    fail(ErrorKind::usage, "a program can be profiled or checked, but not both in one run");
  if (!options.kernels.empty() && options.capture_folder.empty() && !options.on_gpu)
    fail(ErrorKind::usage, "-k needs --capture or --device gpu");
  if (options.capture_limit > capture::most_memory_bytes)
    fail(ErrorKind::usage, "--capture-limit can be {} GiB at most",
         capture::most_memory_bytes >> 30);
  if (!options.on_gpu) return;
  if (options.profile || options.check) {
    fail(ErrorKind::usage,
         "a program on a GPU cannot take --{0}; save its launches with --capture DIR, and run "
         "'ptxlab {0}' on them",
         options.profile ? "profile" : "check");
  }
  for (const auto& [is_given, flag] :
       {std::pair(options.max_instructions != 0, "--max-instructions"),
        std::pair(options.schedule_seed.has_value(), "--schedule-seed"),
        std::pair(options.modelled_clock, "--clock"), std::pair(options.gpu != nullptr, "--gpu")}) {
    if (is_given) fail(ErrorKind::usage, "{} needs the CPU device", flag);
  }
}

ExecResult empty_result(const ExecOptions& options) {
  check_options(options);
  ExecResult result{.options = options};
  if (options.on_gpu) {
    const Device gpu("gpu");
    result.device = gpu.name();
    result.options.gpu = &gpu.model();
  }
  if (result.options.gpu == nullptr) result.options.gpu = &local_gpu_model();
  return result;
}

/// A user who types the name of a program in this folder has left out its "./".
void explain_missing_path(const std::string& name, const Error& error) {
  if (contains(name, "/") || access(name.c_str(), F_OK) != 0) return;
  fail(error.kind(),
       "{}\nThere is a file of that name here. Run it as ./{}, or name its interpreter.",
       error.what(), name);
}

}  // namespace

struct Execution::State {
  explicit State(const ExecOptions& options)
      : result(empty_result(options)), collector(result), listener(pack(settings())) {}

  AgentSettings settings() {
    const ExecOptions& options = result.options;
    if (!options.capture_folder.empty() && drafts.emplace().path().empty())
      fail(ErrorKind::usage, "--capture needs a folder for temporary files; set TMPDIR");
    return {options.profile,
            options.check,
            options.profile || !options.dump_folder.empty(),
            options.max_instructions,
            options.schedule_seed,
            options.modelled_clock,
            drafts ? drafts->path() : "",
            options.kernels,
            options.capture_skip,
            options.capture_limit,
            static_cast<unsigned>(compute_capability(*options.gpu))};
  }

  std::string build(const std::string& file, const fs::path& libraries) {
    const GpuModel& gpu = *result.options.gpu;
    CompileOptions options = result.options.compile;
    options.name = file;
    const std::string text = read_source(file).text;
    if (options.arch.empty()) options.arch = default_architecture(compute_capability(gpu), text);
    return build_program(text, options, result.options.on_gpu ? fs::path() : libraries,
                         scratch.emplace());
  }

  void follow() {
    const auto receive = [&](std::string_view message) { collector.add(message); };
    const Seconds limit(result.options.timeout_seconds);
    const auto start = Clock::now();
    while (!process->has_ended()) {
      listener.poll(tick_milliseconds, receive);
      const Seconds elapsed = Clock::now() - start;
      if (limit.count() > 0 && elapsed > limit && !std::exchange(result.timed_out, true)) {
        wants_cancel = true;
      }
      if (wants_cancel.exchange(false) && !result.options.on_gpu) listener.tell_all({});
      // The kill follows the kernel's report at once, before the program can act on the error.
      if (result.timed_out && (elapsed > limit + grace || listener.processes().empty() ||
                               !result.failed_launches.empty())) {
        break;
      }
    }
    if (result.timed_out) kill_all();
    // A process that the program left behind could go on sending for ever.
    const auto end = Clock::now();
    while (listener.poll(0, receive) && Clock::now() - end < 10 * grace) {
    }
  }

  void kill_all() const {
    std::vector<pid_t> roots = listener.processes();
    roots.push_back(process->id());
    kill_trees(roots);
  }

  ExecResult result;
  Collector collector;
  std::optional<Scratch> drafts;
  Listener listener;
  std::optional<Scratch> scratch;
  std::optional<Process> process;
  std::atomic<pid_t> running = 0;
  std::atomic<bool> wants_cancel = false;
  std::atomic<bool> is_interrupted = false;  ///< After the program has ended.
};

Execution::Execution(const std::vector<std::string>& command, const ExecOptions& options)
    : state_(std::make_unique<State>(options)) {
  if (command.empty()) fail(ErrorKind::usage, "no program was given");
  prepare_folder(options.dump_folder, "001-module.ptx");
  prepare_folder(options.capture_folder, "kernel.launch");
  ExecResult& result = state_->result;
  result.command = command;

  const fs::path libraries = fs::absolute(private_file(cpu_device_file)).parent_path();
  ProcessOptions process{
      .environment = options.on_gpu ? gpu_environment(libraries, !options.capture_folder.empty())
                                    : client_environment(libraries, *result.options.gpu),
      .shares_streams = true};
  process.environment.push_back(fmt::format("{}={}", socket_variable, state_->listener.name()));
  std::vector<std::string> words = command;
  if (to_lower(words[0]).ends_with(".cu")) words[0] = state_->build(words[0], libraries);
  try {
    state_->running = state_->process.emplace(words, process).id();
  } catch (const Error& error) {
    explain_missing_path(words[0], error);
    throw;
  }
}

Execution::~Execution() {
  if (state_->running != 0) state_->kill_all();
}

void Execution::send_signal(int signal) noexcept {
  if (const pid_t process = state_->running; process != 0) {
    kill(process, signal);
  } else if (is_one_of(signal, SIGINT, SIGTERM, SIGHUP, SIGQUIT)) {
    state_->is_interrupted = true;
  }
}

void Execution::cancel_kernels() noexcept { state_->wants_cancel = true; }

ExecResult Execution::wait() {
  if (state_->running == 0) fail(ErrorKind::usage, "the program was already waited for");
  state_->follow();
  state_->running = 0;
  const ProcessResult ended = state_->process->wait();
  state_->result.exit_code = ended.status;
  state_->result.signal = ended.signal;
  state_->collector.finish(state_->is_interrupted);
  return std::move(state_->result);
}

}  // namespace ptxlab::jit

// The library that the CPU device loads into each process under `ptxlab exec`. It attaches the
// instruments to every context, and reports what they find.
#include <cstdio>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "ptx/support/installation.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/signature.hpp"
#include "ptxlab/cpu_device.hpp"
#include "runtime/cpu/memory/device_memory.hpp"
#include "runtime/wrapper/api.hpp"
#include "tools/exec/callers.hpp"
#include "tools/exec/capturer.hpp"

namespace ptxlab::jit {
namespace {

ExecError error_of(const cpu::FaultReport& fault) {
  ExecError error{.code = fault.code,
                  .message = detail::describe(fault),
                  .kernel = fault.kernel,
                  .line = fault.line};
  if (fault.source_line != 0) {
    error.source = {fault.source_file, fault.source_line, fault.source_column};
  }
  return error;
}

void add_profile(LaunchMessage& report, const Profile& profile) {
  for (const TotalName& total : total_names())
    report.totals.push_back(profile.totals.*total.member);
  for (std::uint32_t function = 0; function < profile.counts.size(); ++function) {
    const std::vector<Counted>& counts = profile.counts[function];
    for (std::uint32_t i = 0; i < counts.size(); ++i) {
      if (counts[i].executions != 0) report.counts.push_back({function, i, counts[i]});
    }
  }
}

std::string first_kernel_in(std::string_view ptx) {
  try {
    const std::vector<ptx::Signature> kernels = ir::scan_kernels(ptx);
    return kernels.empty() ? "" : kernels.front().name;
  } catch (const Error&) {
    return {};  // The device will refuse it, with the reason.
  }
}

/// By its soname, this is the copy that loaded the agent.
const Driver& own_driver() { return Driver::load(std::string(cpu_device_file)); }

Capturer::Draft begin_cpu_capture(const Capturer& capturer, const cpu::LaunchEvent& event) {
  const auto extent = [](const cpu::Index3& size) { return Dim3(size.x, size.y, size.z); };
  capture::Capture capture{.kernel = event.kernel,
                           .config = {.grid = extent(event.grid),
                                      .block = extent(event.block),
                                      .shared_bytes = event.dynamic_shared_bytes,
                                      .cooperative = event.cooperative,
                                      .cluster = extent(event.cluster)},
                           .ptx = event.ptx};
  capture.arguments = arguments_in(
      {static_cast<const char*>(event.parameters), event.parameter_bytes}, signature_in(capture));
  const auto find_variable = [&](const std::string& name) -> std::optional<capture::Extent> {
    for (const cpu::VariablePlace& place : std::span(event.variables, event.variable_count)) {
      if (place.space != cpu::AccessSpace::shared && place.function == UINT32_MAX &&
          place.name == name)
        return capture::Extent{place.address, place.bytes};
    }
    return {};
  };
  const auto allocation_at = [&device = *own_driver().api().instruments](
                                 std::uint64_t address) -> std::optional<capture::Extent> {
    cpu::AllocationEvent found;
    if (!device.find_allocation(address, &found) || address - found.address >= found.bytes)
      return {};
    return capture::Extent{found.address, found.bytes};
  };
  // A copy through the driver would wait for this very launch.
  const auto read = [](std::uint64_t address, std::string& bytes) {
    std::memcpy(bytes.data(), cpu::Allocation::host(address), bytes.size());
  };
  return capturer.begin(std::move(capture), find_variable, {allocation_at, read});
}

class Agent {
 public:
  explicit Agent(AgentLink& link) : link_(link), settings_(link.settings()), capturer_(link) {}

  void context_started(CUcontext raw) {
    const Context context = Context::borrow(Device(own_driver(), 0), raw);
    cpu_device::set_limits(context, {.warp_instructions = settings_.max_instructions});
    cpu_device::set_schedule_seed(context, settings_.schedule_seed);
    if (settings_.modelled_clock) cpu_device::set_clock(context, cpu_device::Clock::modelled);
    auto followed = std::make_unique<Followed>(context);
    if (settings_.profile) {
      followed->profiler.emplace(context, ProfileOptions{.deliver = [this](const Profile& profile) {
                                   add_profile(ending_launch(), profile);
                                 }});
    } else if (settings_.check) {
      followed->checker.emplace(context, CheckOptions{.deliver = [this](auto findings) {
                                  take_findings(std::move(findings));
                                }});
    }
    const std::scoped_lock lock(mutex_);
    contexts_[raw] = std::move(followed);
  }

  void context_ending(CUcontext raw) {
    std::unique_lock lock(mutex_);
    const auto followed = contexts_.extract(raw);
    lock.unlock();
  }

  void module_loaded(const char* ptx) {
    std::string name = digest(ptx);
    const std::scoped_lock lock(mutex_);
    if (!modules_sent_.insert(name).second) return;
    link_.send(AgentMessage::module, ModuleMessage{std::move(name), first_kernel_in(ptx),
                                                   settings_.sends_text ? ptx : ""});
  }

  void launch_beginning(const cpu::LaunchEvent& event) {
    if (!capturer_.is_due(event.module, event.kernel)) return;
    capturer_.attempt(event.kernel, [&] {
      Capturer::Draft draft = begin_cpu_capture(capturer_, event);
      const std::scoped_lock lock(mutex_);
      drafts_.emplace(std::this_thread::get_id(), std::move(draft));
    });
  }

  void launch_ended(CUcontext /*context*/, const cpu::LaunchEvent& event) {
    const std::scoped_lock lock(mutex_);
    if (const auto draft = drafts_.extract(std::this_thread::get_id()))
      capturer_.attempt(event.kernel,
                        [&] { capturer_.end(draft.mapped(), event.fault != nullptr); });
    LaunchMessage report = std::move(ending_[std::this_thread::get_id()]);
    ending_.erase(std::this_thread::get_id());
    std::string& module = digests_[event.module];
    if (module.empty()) module = digest(event.ptx);
    report.module = module;
    report.kernel = event.kernel;
    report.reads_clock = event.reads_clock;
    report.grid = {event.grid.x, event.grid.y, event.grid.z};
    report.block = {event.block.x, event.block.y, event.block.z};
    report.shared_bytes = event.dynamic_shared_bytes;
    if (event.fault != nullptr) {
      report.failure = error_of(*event.fault);
      report.passed_instruction_limit = event.fault->kind == cpu::FaultKind::instruction_limit;
    }
    link_.send(AgentMessage::launch, report);
  }

  void call_failed(const cpu::CallFailure& failure) {
    if (!link_.is_own_process()) return;
    if (failure.call == std::string_view("cuGetExportTable")) {
      const std::string file = foreign_runtime_in_stack();
      if (!file.empty()) link_.send(AgentMessage::foreign_runtime, file);
    }
    if (is_answer(failure)) return;
    ExecError error = error_of(failure.fault);
    error.call = failure.call;
    error.code = failure.code;
    error.code_name = failure.code_name != nullptr ? failure.code_name : "";
    link_.send(AgentMessage::call_failed, error);
  }

  /// A program may end without waiting for its last launch, which may be one that fails.
  void finish_launches() {
    if (!link_.is_own_process()) return;
    std::vector<Context> contexts;
    std::unique_lock lock(mutex_);
    contexts.reserve(contexts_.size());
    for (const auto& [raw, followed] : contexts_) contexts.push_back(followed->context);
    lock.unlock();
    for (const Context& context : contexts) {
      const cpu::Instruments& device = *context.driver().api().instruments;
      device.enter_client_call();
      try {
        context.synchronize();
      } catch (const DriverError&) {  // NOLINT(bugprone-empty-catch): the launch was reported.
      }
      device.leave_client_call("", 0, "", nullptr);
    }
  }

  void await_cancels() const {
    while (link_.receive()) cpu_device::cancel();
  }

 private:
  struct Followed {
    explicit Followed(Context followed) : context(std::move(followed)) {}

    Context context;
    std::optional<Profiler> profiler;
    std::optional<Checker> checker;
  };

  /// An instrument's results come just before `launch_ended`, on the same thread.
  LaunchMessage& ending_launch() {
    const std::scoped_lock lock(mutex_);
    return ending_[std::this_thread::get_id()];
  }

  void take_findings(std::vector<Finding> findings) {
    if (findings.empty() || !findings[0].kernel.empty()) {
      ending_launch().findings = std::move(findings);
    } else {
      link_.send(AgentMessage::bad_copy, findings);
    }
  }

  AgentLink& link_;
  const AgentSettings& settings_;
  Capturer capturer_;
  std::mutex mutex_;
  std::map<CUcontext, std::unique_ptr<Followed>> contexts_;
  std::map<std::thread::id, LaunchMessage> ending_;
  std::map<std::thread::id, Capturer::Draft> drafts_;
  std::set<std::string> modules_sent_;
  std::map<std::uint64_t, std::string> digests_;
};

/// Never destroyed: a program's static objects use the device until the very end.
Agent* agent = nullptr;

template <auto Method, class... Arguments>
void forward(Arguments... arguments) {
  try {
    (agent->*Method)(arguments...);
  } catch (const std::exception& error) {
    // To go on would give a report that is incomplete, and does not say so.
    std::fprintf(stderr, "ptxlab: error: cannot follow this program: %s\n", error.what());
    std::_Exit(3);
  }
}

cpu::Agent start_agent() {
  AgentLink* link = AgentLink::open();
  if (link == nullptr) return {};
  agent = new Agent(*link);
  std::atexit(forward<&Agent::finish_launches>);
  start_quiet_thread([] { forward<&Agent::await_cancels>(); });
  cpu::Agent callbacks{forward<&Agent::context_started>, forward<&Agent::context_ending>,
                       forward<&Agent::module_loaded>, forward<&Agent::launch_ended>,
                       forward<&Agent::call_failed>};
  if (!link->settings().draft_folder.empty())
    callbacks.launch_beginning = forward<&Agent::launch_beginning>;
  return callbacks;
}

}  // namespace
}  // namespace ptxlab::jit

extern "C" [[gnu::visibility("default")]] const ptxlab::cpu::Agent* ptxlab_agent(
    std::uint32_t version) {
  if (version != ptxlab::cpu::instruments_version) return nullptr;
  static const ptxlab::cpu::Agent callbacks = ptxlab::jit::start_agent();
  return &callbacks;
}

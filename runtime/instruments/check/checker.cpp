#include "ptxlab/checker.hpp"

#include <condition_variable>

#include "ptx/support/fail.hpp"
#include "runtime/instruments/attachment.hpp"
#include "runtime/instruments/check/launch_check.hpp"
#include "runtime/instruments/gpu/launches.hpp"
#include "runtime/wrapper/api.hpp"

namespace ptxlab {

using namespace instruments;

namespace {

/// Every check, from the CPU device's events.
struct ObservingChecker {
  using State = ObservingChecker;

  ObservingChecker(const Context& context, CheckOptions check_options)
      : options(std::move(check_options)),
        allocations(detail::instruments_of(context.driver(), "checking")),
        attachment(context, "checking",
                   {.self = this,
                    .guards_memory = true,
                    .allocated = callback<&State::allocated>,
                    .freed = callback<&State::freed>,
                    .copied = callback<&State::copied>,
                    .launch_begin = callback<&State::begin>,
                    .launch_end = callback<&State::end>,
                    .block_begin = callback<&LaunchCheck::begin_block>,
                    .block_end = callback<&LaunchCheck::end_block>,
                    .before_instruction = LaunchCheck::to_worker<&WorkerCheck::before_instruction>,
                    .after_instruction = LaunchCheck::to_worker<&WorkerCheck::after_instruction>,
                    .access = LaunchCheck::to_worker<&WorkerCheck::access>,
                    .sync = LaunchCheck::to_worker<&WorkerCheck::sync>,
                    .passed_limit = LaunchCheck::to_worker<&WorkerCheck::passed_limit>,
                    .transfer = LaunchCheck::to_worker<&WorkerCheck::transfer>,
                    .mbarrier = LaunchCheck::to_worker<&WorkerCheck::mbarrier>,
                    .launch_abandoned = callback<&State::start_again>}) {}

  /// A trial has memory to itself. One that lasts may be waiting for the caller, so it is given up.
  std::unique_lock<std::mutex> lock_between_trials() {
    constexpr std::chrono::seconds patience{2};
    std::unique_lock lock(mutex);
    const auto is_between = [&] {
      return running.empty() || !running.begin()->second.is_on_trial();
    };
    while (!trial_ended.wait_for(lock, patience, is_between))
      running.begin()->second.give_up_trials();
    return lock;
  }

  void allocated(const cpu::AllocationEvent& event) {
    const std::scoped_lock lock(mutex);
    allocations.add(event);
    for (auto& [plan, launch] : running) launch.forget(event);
  }

  void freed(const cpu::AllocationEvent& event) {
    const std::unique_lock lock = lock_between_trials();
    allocations.free(event);
  }

  void copied(const cpu::CopyEvent& event) {
    const std::unique_lock lock = lock_between_trials();
    if (options.bounds_only) return;
    std::optional<Finding> found = allocations.copy(event);
    if (!found) return;
    if (options.deliver) return options.deliver({std::move(*found)});
    // A copy of many rows is one mistake.
    if (findings.empty() || !findings.back().kernel.empty())
      return findings.push_back(std::move(*found));
    ++findings.back().count;
  }

  void begin(const cpu::LaunchEvent& event) {
    const std::unique_lock lock = lock_between_trials();
    std::shared_ptr<const ObservedModule> code = codes.get(event.ptx);
    if (std::exchange(latest_module, code) != code) kernels.clear();
    std::shared_ptr<const CheckedCode>& checked = kernels[event.function];
    if (!checked) checked = std::make_shared<CheckedCode>(std::move(code), event.function);
    const bool is_alone = running.empty();
    running.try_emplace(event.plan, event, checked, allocations, mutex, options, is_alone);
  }

  void start_again(const cpu::LaunchEvent& event) {
    const std::scoped_lock lock(mutex);
    running.at(event.plan).start_again();
    trial_ended.notify_all();
  }

  void end(const cpu::LaunchEvent& event) {
    const std::scoped_lock lock(mutex);
    std::vector<Finding> found = running.extract(event.plan).mapped().finish(event);
    trial_ended.notify_all();
    if (options.deliver) {
      options.deliver(std::move(found));
    } else {
      findings.insert(findings.end(), found.begin(), found.end());
    }
    if (event.fault == nullptr) return;
    using enum cpu::FaultKind;
    const cpu::FaultKind kind = event.fault->kind;
    is_failure_explained |= kind == out_of_bounds || kind == misaligned || kind == deadlock;
  }

  std::vector<Finding> take() {
    attachment.drain();
    std::unique_lock lock(mutex);
    if (!findings.empty() || is_failure_explained) return std::exchange(findings, {});
    // A launch that failed for another reason must not pass for a clean one.
    lock.unlock();
    attachment.context().synchronize();
    return {};
  }

  CheckOptions options;
  std::mutex mutex;
  std::condition_variable trial_ended;
  ModuleCache codes;
  std::shared_ptr<const ObservedModule> latest_module;
  std::map<std::uint32_t, std::shared_ptr<const CheckedCode>> kernels;  ///< Of that module.
  Allocations allocations;
  std::map<const cpu::LaunchPlan*, LaunchCheck> running;
  std::vector<Finding> findings;
  bool is_failure_explained = false;
  Attachment attachment;
};

/// Bounds and alignment, from probes on a GPU.
struct ProbingChecker {
  ProbingChecker(const Context& context, CheckOptions check_options)
      : options(std::move(check_options)),
        probing(context, "checking", [this](const SeenLaunch& launch, ProbeCache& cache) {
          return launch_checked(launch, cache, options, heap, [this](std::vector<Finding> found) {
            if (options.deliver) return options.deliver(std::move(found));
            const std::scoped_lock lock(mutex);
            findings.insert(findings.end(), found.begin(), found.end());
          });
        }) {
    if (options.sample_blocks != 0) fail(ErrorKind::usage, "sampling blocks needs the CPU device");
  }

  std::vector<Finding> take() {
    probing.drain();
    const std::scoped_lock lock(mutex);
    if (findings.empty() && !probing.context().driver().api().is_stuck())
      probing.context().synchronize();
    return std::exchange(findings, {});
  }

  CheckOptions options;
  std::mutex mutex;
  probes::Extent heap{UINT64_MAX, 0};
  std::vector<Finding> findings;
  Probing probing;
};

}  // namespace

struct Checker::State {
  std::optional<ObservingChecker> on_cpu;
  std::optional<ProbingChecker> on_gpu;
};

Checker::Checker(const Context& context, CheckOptions options) : state_(std::make_unique<State>()) {
  if (context.device().is_cpu()) {
    state_->on_cpu.emplace(context, std::move(options));
  } else {
    state_->on_gpu.emplace(context, std::move(options));
  }
}

Checker::~Checker() = default;

std::vector<Finding> Checker::take() {
  return state_->on_cpu ? state_->on_cpu->take() : state_->on_gpu->take();
}

}  // namespace ptxlab

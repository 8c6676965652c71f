#include "runtime/harness/timer/sampler.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/harness/timer/statistics.hpp"
#include "runtime/wrapper/api.hpp"
#include "timer_files.hpp"

namespace ptxlab {
namespace {

const LaunchConfig one_thread{.grid = 1, .block = 1};

/// NVIDIA's tools load themselves by these variables. They need CUPTI's place, they would report
/// our helper kernels to a user who asked about their own, and they make launches wait.
bool is_under_tool() {
  return std::ranges::any_of(
      std::array{"CUDA_INJECTION64_PATH", "NV_COMPUTE_PROFILER_PERFWORKS_DIR",
                 "NV_SANITIZER_INJECTION_PORT_BASE", "NSYS_PROFILING_SESSION_ID"},
      [](const char* name) { return !environment(name).empty(); });
}

/// A gate is of no use if the launch behind it cannot be queued.
bool launches_wait() { return is_under_tool() || environment("CUDA_LAUNCH_BLOCKING") == "1"; }

TimerMethod chosen(TimerMethod method) {
  const std::string name = environment("PTXLAB_TIMER");
  if (method != TimerMethod::automatic || name.empty() || name == "auto") return method;
  for (const TimerMethod named : {TimerMethod::cupti, TimerMethod::events}) {
    if (name == to_string(named)) return named;
  }
  fail(ErrorKind::usage, "PTXLAB_TIMER is '{}'; use auto, cupti or events", name);
}

/// The time during which at least one of them ran.
double busy_us(std::span<const cupti::KernelRun> runs) {
  std::uint64_t busy = 0;
  std::uint64_t covered = 0;
  for (const cupti::KernelRun& run : runs) {
    busy += std::max(run.end_ns, covered) - std::max(run.start_ns, covered);
    covered = std::max(covered, run.end_ns);
  }
  return static_cast<double>(busy) / 1e3;
}

/// A time for each stretch of kernels between the two helpers. Sets `several` if one has many.
std::vector<double> times_between_helpers(std::vector<cupti::KernelRun> runs, bool& several) {
  const auto first = std::ranges::find(runs, "ptxlab_before", &cupti::KernelRun::name);
  if (first == runs.end()) return {};
  std::erase_if(runs, [ours = first->context](const auto& run) { return run.context != ours; });
  std::vector<double> times;
  for (auto start = runs.begin(), run = start; run != runs.end(); ++run) {
    if (run->name == "ptxlab_before") start = run + 1;
    if (run->name != "ptxlab_after") continue;
    if (start == run) {
      fail(ErrorKind::usage,
           "the timed work launched no kernel on the default stream, or on one that synchronises "
           "with it; to time copies, use events");
    }
    several |= run - start > 1;
    times.push_back(busy_us({start, run}));
  }
  return times;
}

}  // namespace

void finish_within(const Context& context, double seconds, std::size_t launches) {
  if (seconds > 0) {
    const Event end(context, CU_EVENT_DISABLE_TIMING);
    end.record();
    const auto start = std::chrono::steady_clock::now();
    while (!end.done()) {
      const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
      if (waited.count() > seconds * static_cast<double>(launches)) {
        context.driver().api().abandon(end);
        fail(ErrorKind::limit, "the kernel is still running after {} s", seconds);
      }
      // A sleep is far longer than most kernels.
      if (waited.count() > 0.02) std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
  context.synchronize();
}

Sampler::Helpers::Helpers(const Module& module)
    : before(module.kernel("ptxlab_before")),
      after(module.kernel("ptxlab_after")),
      gate(module.kernel("ptxlab_gate")),
      empty(module.kernel("ptxlab_empty")),
      clocks(module.context(), most_in_batch),
      tickets(module.context(), 1) {
  clocks.zero();
  tickets.span()[0] = 0;
}

Sampler::Sampler(const Context& context, TimerMethod method)
    : context_(context),
      needs_cupti_(chosen(method) == TimerMethod::cupti),
      uses_cupti_(chosen(method) != TimerMethod::events) {
  if (uses_cupti_ && is_under_tool())
    give_up_cupti("an NVIDIA profiler or sanitizer is attached to this process");
}

std::shared_ptr<void> Sampler::start() {
  record(cupti::Kind::serial);
  return {nullptr, [this](void*) { recording_.reset(); }};
}

void Sampler::record(cupti::Kind kind) {
  try {
    if (uses_cupti_) recording_.emplace(kind);
  } catch (const Error& error) {
    give_up_cupti(error.what());
  }
}

void Sampler::give_up_cupti(const std::string& symptom) {
  const std::string cause = recording_ && recording_->has_foreign_clock()
                                ? "another profiler in this process has replaced its clock"
                                : symptom;
  recording_.reset();
  if (needs_cupti_) fail(ErrorKind::usage, "CUPTI was asked for, and cannot be used: {}", cause);
  uses_cupti_ = false;
  why_not_cupti_ = cause;
}

Sampler::Helpers& Sampler::helpers() {
  return helpers_ ? *helpers_ : helpers_.emplace(Module(context_, timer::helpers_ptx));
}

void Sampler::queue_before(CacheState cache) {
  if (cache == CacheState::warm) {
    helpers().before.launch(one_thread, nullptr, std::uint64_t{0});
    return;
  }
  const Device& device = context_.device();
  if (!ballast_) {
    // Replacement is not by age alone, so the cache's own size would leave some lines in it.
    const std::size_t bytes = std::size_t{3} * device.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    concerning("allocating the buffer that evicts the L2 cache",
               [&] { ballast_.emplace(context_, MemoryKind::device, bytes).zero(); });
  }
  const int blocks = 8 * device.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  helpers().before.launch({.grid = blocks, .block = 256}, *ballast_,
                          std::uint64_t{ballast_->bytes()});
}

Sampler::Bracket Sampler::queue_bracketed(const std::function<void()>& launch) {
  Bracket bracket{Event(context_), Event(context_)};
  std::shared_ptr<void> opens_gate;
  if (!uses_cupti_ && !launches_wait()) {
    const std::atomic_ref count(helpers().tickets.span()[0]);
    helpers().gate.launch(one_thread, helpers().tickets, count + 1);
    opens_gate = {nullptr, [count](void*) { ++count; }};
  }
  bracket.start.record();
  launch();
  bracket.stop.record();
  return bracket;
}

double Sampler::empty_launch_us() {
  if (launches_wait()) return 0;
  if (!empty_launch_us_) {
    std::vector<double> times(31);
    for (double& time : times) {
      const Bracket bracket = queue_bracketed([&] { helpers().empty.launch(one_thread); });
      time = 1e3 * bracket.stop.milliseconds_since(bracket.start);
    }
    empty_launch_us_ = median_of(times).value;
  }
  return *empty_launch_us_;
}

std::vector<double> Sampler::read_clocks() {
  std::vector<double> clocks;
  for (const auto& [cycles, nanoseconds] : helpers().clocks.to_host()) {
    clocks.push_back(1e3 * static_cast<double>(cycles) /
                     std::max(1.0, static_cast<double>(nanoseconds)));
  }
  return clocks;
}

double Sampler::exercise() {
  for (int i = 0; i < 32; ++i) helpers().after.launch(one_thread, helpers().clocks);
  return read_clocks().front();
}

std::vector<Sample> Sampler::take(std::span<const TimedWork* const> batch, CacheState cache,
                                  double timeout_seconds) {
  const double overhead_us = uses_cupti_ ? 0 : empty_launch_us();
  std::vector<Bracket> brackets;
  CUdeviceptr clock = helpers().clocks.raw();
  for (const TimedWork* work : batch) {
    if (work->restore) work->restore();
    queue_before(cache);
    if (uses_cupti_) {
      work->launch();
    } else {
      brackets.push_back(queue_bracketed(work->launch));
    }
    helpers().after.launch(one_thread, clock);
    clock += 2 * sizeof(std::uint64_t);
  }
  finish_within(context_, timeout_seconds, batch.size());

  std::vector<double> times;
  if (recording_) {
    bool may_overlap = false;
    times = times_between_helpers(recording_->take(), may_overlap);
    if (may_overlap && recording_->kind() == cupti::Kind::serial) {
      record(cupti::Kind::concurrent);
      return take(batch, cache, timeout_seconds);
    }
  }
  for (const Bracket& bracket : brackets) {
    // Events do not resolve less, and a time of 0 would make ratios meaningless.
    times.push_back(
        std::max(0.1, 1e3 * bracket.stop.milliseconds_since(bracket.start) - overhead_us));
  }
  if (times.size() != batch.size()) {
    give_up_cupti(fmt::format("it recorded {} of {} launches", times.size(), batch.size()));
    return take(batch, cache, timeout_seconds);
  }
  const std::vector<double> clocks = read_clocks();
  std::vector<Sample> samples;
  samples.reserve(times.size());
  for (std::size_t i = 0; i < times.size(); ++i) samples.push_back({times[i], clocks[i]});
  return samples;
}

double Sampler::take_one(const std::function<void()>& launch, double timeout_seconds) {
  context_.synchronize();
  const double overhead_us = uses_cupti_ ? 0 : empty_launch_us();
  // The launch cannot be repeated, so events stand by in case CUPTI records nothing.
  const Bracket bracket = queue_bracketed(launch);
  finish_within(context_, timeout_seconds);
  if (recording_) {
    if (const auto runs = recording_->take(); !runs.empty()) return busy_us(runs);
    give_up_cupti("it recorded no kernel");
  }
  return std::max(0.1, 1e3 * bracket.stop.milliseconds_since(bracket.start) - overhead_us);
}

}  // namespace ptxlab

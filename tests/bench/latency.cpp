// How soon results come: from a cold start, from an empty launch, and as the grid grows.
#include <fmt/core.h>
#include <sys/resource.h>

#include <cmath>
#include <sstream>

#include "ptx/support/fail.hpp"
#include "ptx/support/process.hpp"
#include "ptxlab/ptxlab.hpp"
#include "tests/bench/runner.hpp"
#include "tests/bench/sections.hpp"
#include "tests/support/scratch.hpp"

namespace ptxlab::bench {
namespace {

struct ColdStart {
  double translating = 0;
  double rest = 0;
};

/// In a process of its own, with empty caches.
ColdStart start_cold(const std::string& runner, const Workload& workload) {
  const test::ScratchFolder caches;
  const test::ScopedVariable ours("PTXLAB_CACHE_DIR", caches.path());
  const test::ScopedVariable pocl("POCL_CACHE_DIR", caches.path());
  const ProcessResult result = run_process({"/proc/self/exe", "--cold", runner, workload.name});
  ColdStart times;
  if (result.status != 0 ||
      !(std::istringstream(result.output) >> times.translating >> times.rest)) {
    fail(ErrorKind::input, "{} failed on {}: {}", workload.name, runner, result.errors);
  }
  return times;
}

double peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

}  // namespace

void run_cold(const std::string& runner_name, const std::string& workload_name) {
  std::vector<Runner> runners =
      runner_name == "ptxlab"
          ? std::vector{cpu_device_runner("ptxlab", cpu_device::Engine::automatic, 0)}
          : opencl_runners();
  const auto runner = std::ranges::find(runners, runner_name, &Runner::name);
  const auto workload = std::ranges::find(workloads(), workload_name, &Workload::name);
  if (runner == runners.end() || workload == workloads().end())
    fail(ErrorKind::usage, "no such runner or workload");
  const Arguments arguments = workload->make_arguments();
  const std::unique_ptr<Prepared> prepared = runner->prepare(*workload, arguments);
  const auto load_and_run = [&] {
    prepared->load();
    prepared->run();
  };
  const std::vector<double> seconds = race({[&] { prepared->translate(); }, load_and_run}, 1);
  fmt::print("{} {}\n", seconds[0], seconds[1]);
}

void measure_cold_starts() {
  const std::vector<Runner> peers = opencl_runners();
  if (peers.empty()) return;
  fmt::print(
      "Load to first result, in a new process with empty caches, in milliseconds. The peers load "
      "source;\n"
      "ptxlab is timed from PTX, and from source through NVRTC. Ratios are to the faster "
      "peer.\n{:<12}{:>9}{:>9}",
      "", "PTX", "source");
  for (const Runner& peer : peers) fmt::print("{:>9}", peer.name);
  fmt::print("{:>9}{:>9}\n", "PTX", "source");
  double from_ptx = 0;
  double from_source = 0;
  const std::vector<Workload> classic = workloads_in(WorkloadSet::classic);
  for (const Workload& workload : classic) {
    const ColdStart ours = start_cold("ptxlab", workload);
    const double whole = ours.translating + ours.rest;
    fmt::print("{:<12}{:>9.0f}{:>9.0f}", workload.name, 1e3 * ours.rest, 1e3 * whole);
    double best = INFINITY;
    for (const Runner& peer : peers) {
      const double seconds = start_cold(peer.name, workload).rest;
      best = std::min(best, seconds);
      fmt::print("{:>9.0f}", 1e3 * seconds);
    }
    fmt::print("{:>8.2f}x{:>8.2f}x\n", best / ours.rest, best / whole);
    from_ptx += std::log(best / ours.rest) / classic.size();
    from_source += std::log(best / whole) / classic.size();
  }
  fmt::print("{:<{}}{:>8.2f}x{:>8.2f}x\n\n", "geometric mean", 30 + 9 * peers.size(),
             std::exp(from_ptx), std::exp(from_source));
}

void measure_scaling(const Settings& settings) {
  const Context context(Device("cpu"));
  const Module module(context, jit::compile(R"(
    extern "C" __global__ void empty() {}
    extern "C" __global__ void mix(unsigned* out) {
      unsigned value = blockIdx.x * blockDim.x + threadIdx.x;
      for (int i = 0; i < 20; ++i) value = (value ^ (value >> 15)) * 0x2c1b3c6d;
      if (value == 1) *out = value;
    })")
                                   .ptx());
  const auto launching = [&](const char* name, int blocks, int threads, int times,
                             const auto&... arguments) {
    return [&, kernel = std::make_shared<Kernel>(module.kernel(name)), blocks, threads, times] {
      for (int i = 0; i < times; ++i) {
        kernel->launch({blocks, threads}, arguments...);
        context.synchronize();
      }
    };
  };

  constexpr int launches = 10'000;
  const auto empty =
      race({launching("empty", 1, 1, launches), launching("empty", 16, 128, launches)},
           settings.repeats);
  fmt::print(
      "An empty launch and its synchronise: {:.1f} us for one thread, {:.1f} us for 16 blocks of "
      "128\n",
      1e6 * empty[0] / launches, 1e6 * empty[1] / launches);

  const Buffer<unsigned> out(context, 1);
  const auto small = launching("mix", 100'000, 256, 1, out);
  race({small}, settings.repeats);
  const double memory_before = peak_megabytes();
  const auto seconds = race({small, launching("mix", 1'000'000, 256, 1, out)}, settings.repeats);
  fmt::print("Ten times the grid: {:.1f}x the time, and {:.1f} MB more memory at the peak\n\n",
             seconds[1] / seconds[0], peak_megabytes() - memory_before);
}

}  // namespace ptxlab::bench

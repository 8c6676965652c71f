// How the CPU device's speed grows with its threads.
#include <fmt/core.h>

#include "tests/bench/runner.hpp"
#include "tests/bench/sections.hpp"

namespace ptxlab::bench {

void measure_cores(const Settings& settings) {
  cpu_device::set_threads(0);
  std::vector<unsigned> counts;
  for (unsigned threads = 1; threads < cpu_device::threads(); threads *= 2)
    counts.push_back(threads);
  counts.push_back(cpu_device::threads());
  fmt::print(
      "\nCompiled code on more threads, as a multiple of its speed on one. Each time is of ten "
      "launches in a row.\n{:<12}{:>9}",
      "", "1, in ms");
  for (const unsigned threads : counts) fmt::print("{:>8}", threads);
  fmt::print("\n");

  constexpr int launches = 10;
  for (const Workload& workload : workloads()) {
    if (workload.set == WorkloadSet::held_out) continue;
    const Arguments arguments = workload.make_arguments();
    fmt::print("{:<12}", workload.name);
    double alone = 0;
    for (const unsigned threads : counts) {
      const auto prepared =
          cpu_device_runner("", cpu_device::Engine::compiled, threads).prepare(workload, arguments);
      prepared->translate();
      prepared->load();
      prepared->run();
      const auto repeat = [&] {
        for (int i = 0; i < launches; ++i) prepared->run();
      };
      const double seconds = race({repeat}, settings.repeats)[0] / launches;
      if (threads == 1) fmt::print("{:>9.1f}", 1e3 * (alone = seconds));
      fmt::print("{:>7.1f}x", alone / seconds);
    }
    fmt::print("\n");
    std::fflush(stdout);
  }
  cpu_device::set_engine(cpu_device::Engine::automatic);
  cpu_device::set_threads(0);
}

}  // namespace ptxlab::bench

// The parts of the benchmark. Each prints its own figures.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <limits>
#include <string>
#include <thread>
#include <vector>

namespace ptxlab::bench {

struct Settings {
  int repeats = 5;
  bool check_only = false;         ///< Run each workload once, on ptxlab alone.
  std::vector<std::string> names;  ///< Of workloads, their sets and sections; empty for all.

  [[nodiscard]] bool wants(const std::string& name) const {
    return names.empty() || std::ranges::count(names, name) != 0;
  }
};

/// False if a result is wrong.
bool run_workloads(const Settings& settings);
void measure_cores(const Settings& settings);
void measure_cold_starts();
/// The part of that which runs in a new process. It prints two times in seconds.
void run_cold(const std::string& runner, const std::string& workload);
void measure_scaling(const Settings& settings);
/// False if a workload has a finding; or if a count differs from the recorded one.
bool measure_instruments(const Settings& settings);
bool measure_wgmma(const Settings& settings);
bool compare_with_recorded();
void measure_parsing(const Settings& settings);
void measure_annotating(const Settings& settings);
void measure_launching(const Settings& settings);
void measure_growth(const Settings& settings);
void measure_variants(const Settings& settings);

/// The best time of each action, in seconds. They take turns, so that a change in the machine's
/// speed falls on all of them alike. A `rest` before each lets the idle threads of the one before
/// stop spinning.
inline std::vector<double> race(const std::vector<std::function<void()>>& actions, int repeats,
                                std::chrono::milliseconds rest = {}) {
  std::vector<double> best(actions.size(), std::numeric_limits<double>::infinity());
  for (int round = 0; round < repeats; ++round) {
    for (std::size_t i = 0; i < actions.size(); ++i) {
      std::this_thread::sleep_for(rest);
      const auto start = std::chrono::steady_clock::now();
      actions[i]();
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      best[i] = std::min(best[i], elapsed.count());
    }
  }
  return best;
}

}  // namespace ptxlab::bench

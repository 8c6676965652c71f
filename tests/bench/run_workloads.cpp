// Steady speed: ptxlab beside its peers, with every result checked.
#include <fmt/core.h>

#include <cmath>
#include <cstdio>
#include <map>

#include "tests/bench/runner.hpp"
#include "tests/bench/sections.hpp"

namespace ptxlab::bench {
namespace {

using cpu_device::Engine;

class PlainLoop : public Prepared {
 public:
  PlainLoop(const Workload& workload, Arguments arguments)
      : workload_(workload), arguments_(std::move(arguments)) {}
  void run() override { workload_.reference(arguments_); }
  void read_result(HostArray& result) override { result = arguments_.front(); }

 private:
  const Workload& workload_;
  Arguments arguments_;
};

/// The columns of the table. The OpenCL peers follow these, PoCL first if it is there.
enum Column : std::uint8_t {
  all_threads,
  interpreter,
  one_thread,
  interpreter_one_thread,
  plain_loop,
  first_peer
};

std::vector<Runner> choose_runners(const Settings& settings) {
  std::vector<Runner> runners = {
      cpu_device_runner("ptxlab", settings.check_only ? Engine::automatic : Engine::compiled, 0),
      cpu_device_runner("interp", Engine::interpreter, 0)};
  if (settings.check_only) return runners;
  runners.push_back(cpu_device_runner("ptxlab/1", Engine::compiled, 1));
  runners.push_back(cpu_device_runner("interp/1", Engine::interpreter, 1));
  runners.push_back({"C++", "a plain loop, -O3 -march=native, on all cores",
                     [](const Workload& workload, const Arguments& arguments) {
                       return std::make_unique<PlainLoop>(workload, arguments);
                     }});
  std::vector<Runner> peers = opencl_runners();
  if (peers.empty()) fmt::print("No OpenCL peer was found; Debian has one as pocl-opencl-icd.\n");
  std::ranges::stable_partition(peers, [](const Runner& peer) { return peer.name == "PoCL"; });
  runners.insert(runners.end(), peers.begin(), peers.end());
  return runners;
}

bool is_right(const Workload& workload, const Runner& runner, Prepared& prepared,
              const HostArray& expected) {
  HostArray result{expected.type, expected.shape, std::vector<std::byte>(expected.bytes.size())};
  prepared.read_result(result);
  const Comparison comparison = compare(result, expected, workload.tolerance);
  if (comparison.mismatches <= workload.wrong_share * expected.size()) return true;
  fmt::print("WRONG: {} on {} has {} mismatches; element {} is {}, not {}\n", workload.name,
             runner.name, comparison.mismatches, comparison.first_mismatch,
             result.text(comparison.first_mismatch), expected.text(comparison.first_mismatch));
  return false;
}

struct Ratio {
  std::string name;
  std::function<double(const std::vector<double>&)> of;
};

double versus_peer(const std::vector<double>& times) {
  return *std::min_element(times.begin() + first_peer, times.end()) / times[all_threads];
}

std::vector<Ratio> choose_ratios(const std::vector<Runner>& runners) {
  const auto between = [](std::string name, Column slower, Column faster) {
    return Ratio{std::move(name),
                 [=](const std::vector<double>& times) { return times[slower] / times[faster]; }};
  };
  std::vector<Ratio> ratios;
  if (runners.size() <= plain_loop) return ratios;
  if (runners.size() > first_peer) ratios.push_back({"vs peer", versus_peer});
  ratios.push_back(between("vs C++", plain_loop, all_threads));
  ratios.push_back(between("cores", one_thread, all_threads));
  if (runners.size() > first_peer)
    ratios.push_back(between("i/" + runners[first_peer].name, first_peer, interpreter));
  ratios.push_back(between("i cores", interpreter_one_thread, interpreter));
  return ratios;
}

void print_heading(const std::vector<Runner>& runners, const std::vector<Ratio>& ratios,
                   int repeats) {
  fmt::print(
      "Workloads: milliseconds on this machine's CPU, best of {}. Every result is checked.\n"
      "Ratios are of speed: ptxlab's to the faster OpenCL peer's, to the loop's and to its own on "
      "one\n"
      "thread; then the same for the interpreter (i).\n",
      repeats);
  for (const Runner& runner : runners) fmt::print("  {:<10}{}\n", runner.name, runner.description);
  fmt::print("\n{:<12}", "");
  for (const Runner& runner : runners) fmt::print("{:>9}", runner.name);
  for (const Ratio& ratio : ratios) fmt::print("{:>9}", ratio.name);
  fmt::print("\n");
}

void print_summary(std::string_view name, const std::vector<std::vector<double>>& rows,
                   const std::vector<Ratio>& ratios) {
  if (rows.empty() || ratios.empty()) return;
  const std::size_t width = 12 + 9 * rows[0].size();
  fmt::print("{:<{}}", fmt::format("geometric mean, {}", name), width);
  for (const Ratio& ratio : ratios) {
    double sum = 0;
    for (const std::vector<double>& times : rows) sum += std::log(ratio.of(times));
    fmt::print("{:>8.2f}x", std::exp(sum / rows.size()));
  }
  fmt::print("\n");
  if (rows[0].size() <= first_peer) return;
  fmt::print("{:<{}}{:>8.2f}x\n", fmt::format("lowest, {}", name), width,
             versus_peer(std::ranges::min(rows, {}, versus_peer)));
}

}  // namespace

bool run_workloads(const Settings& settings) {
  const auto wanted = [&](const Workload& workload) {
    return settings.wants("workloads") || settings.wants(name_of(workload.set)) ||
           settings.wants(workload.name);
  };
  if (std::ranges::none_of(workloads(), wanted)) return true;
  const std::vector<Runner> runners = choose_runners(settings);
  const std::vector<Ratio> ratios = choose_ratios(runners);
  const int repeats = settings.check_only ? 1 : settings.repeats;
  print_heading(runners, ratios, repeats);

  bool all_right = true;
  std::map<WorkloadSet, std::vector<std::vector<double>>> rows;
  for (const Workload& workload : workloads()) {
    if (!wanted(workload)) continue;
    Arguments arguments = workload.make_arguments();
    std::vector<std::unique_ptr<Prepared>> prepared;
    std::vector<std::function<void()>> launches;
    for (const Runner& runner : runners) {
      prepared.push_back(runner.prepare(workload, arguments));
      prepared.back()->translate();
      prepared.back()->load();
      launches.emplace_back([self = prepared.back().get()] { self->run(); });
    }
    if (!settings.check_only) race(launches, 2);  // The first launches also compile and map pages.
    const std::vector<double> seconds = race(launches, repeats, std::chrono::milliseconds(10));

    fmt::print("{:<12}", workload.name);
    for (const double time : seconds) fmt::print("{:>9.1f}", 1e3 * time);
    for (const Ratio& ratio : ratios) fmt::print("{:>8.2f}x", ratio.of(seconds));
    fmt::print("\n");
    rows[workload.set].push_back(seconds);
    workload.reference(arguments);
    for (std::size_t i = 0; i < runners.size(); ++i) {
      all_right &= is_right(workload, runners[i], *prepared[i], arguments.front());
    }
    std::fflush(stdout);
  }
  for (const WorkloadSet set : workload_sets) print_summary(name_of(set), rows[set], ratios);
  fmt::print("\n");
  cpu_device::set_engine(Engine::automatic);
  cpu_device::set_threads(0);
  return all_right;
}

}  // namespace ptxlab::bench

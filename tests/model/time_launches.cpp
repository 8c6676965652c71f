// Runs listed launches on the GPU, for record.py: time_launches cold|warm|once SET...
// It prints a line for each, with its microseconds. `once` only launches, for a profiler to watch.
#include <fmt/core.h>

#include "ptx/gpu/card.hpp"
#include "ptx/support/parallel.hpp"
#include "runtime/harness/replay.hpp"
#include "tests/model/launches.hpp"

namespace {

using namespace ptxlab;

void run_batch(const Context& context, std::span<const test::ListedLaunch> launches,
               std::string_view mode) {
  const Device& device = context.device();
  std::vector<std::optional<Replay>> replays(launches.size());
  in_parallel(launches.size(), [&](std::size_t i) {
    const jit::Unit unit = launches[i].unit(device.model(), device.compute_capability());
    replays[i].emplace(unit.load(context), unit.launch(),
                       global_variables(unit.ptx(), unit.machine_code()), DeviceArrays());
  });
  Timer timer(context);
  const DeviceComparer comparer(context);
  for (std::size_t i = 0; i < launches.size(); ++i) {
    double time_us = 0;
    if (mode == "once") {
      replays[i].value().launch();
      context.synchronize();
    } else {
      replays[i].value().run(comparer, 10);
      time_us = timer
                    .measure(replays[i].value().work(),
                             {.cache = mode == "warm" ? CacheState::warm : CacheState::cold,
                              .seconds = 0.05,
                              .most_samples = 21})
                    .time_us;
    }
    fmt::print("launch\t{}\t{:.2f}\n", launches[i].name, time_us);
    std::fflush(stdout);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw Error(ErrorKind::usage, "give cold, warm or once, and the sets");
  const Context context{Device("gpu")};
  fmt::print("card\t{}\t{}\n", context.device().name(), context.device().model().name);
  for (const char* set : std::span(argv + 2, argc - 2)) {
    const std::vector<test::ListedLaunch> launches = test::listed_launches(set);
    constexpr std::size_t batch = 32;
    for (std::size_t first = 0; first < launches.size(); first += batch) {
      run_batch(context,
                std::span(launches).subspan(first, std::min(batch, launches.size() - first)),
                argv[1]);
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "time_launches: error: %s\n", error.what());
  return 2;
}

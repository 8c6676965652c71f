// Prints the model's figures beside a GPU's recorded ones, as a line of JSON for each launch:
// model_errors GPU cold|warm SET [WORD...]. report.py sums them up.
#include <fmt/core.h>

#include <chrono>
#include <nlohmann/json.hpp>

#include "ptx/support/strings.hpp"
#include "tests/model/launches.hpp"

int main(int argc, char** argv) try {
  using namespace ptxlab;
  if (argc < 4) throw Error(ErrorKind::usage, "give the GPU, cold or warm, and a set");
  const std::span words(argv + 4, argc - 4);
  const CacheState cache =
      argv[2] == std::string_view("warm") ? CacheState::warm : CacheState::cold;
  for (const test::ListedLaunch& launch : test::listed_launches(argv[3])) {
    if (!words.empty() &&
        std::ranges::none_of(words, [&](const char* word) { return contains(launch.name, word); }))
      continue;
    const auto start = std::chrono::steady_clock::now();
    const test::ModelAndGpu both = test::compare_with_gpu(launch, gpu_model(argv[1]), cache);
    const ModelledTime& model = both.model;
    nlohmann::ordered_json row = {
        {"launch", launch.name},
        {"sweep", launch.sweep},
        {"time_us", model.time_us},
        {"error", both.error()},
        {"limited_by", model.limited_by},
        {"why_estimated", model.why_estimated},
        {"machine_instructions", model.machine_instructions},
        {"dram_bytes", model.dram_bytes},
        {"l1_hit_rate", model.l1_hit_rate},
        {"measured", both.measured},
        {"sampled_stalls", both.sampled_stalls},
        {"seconds",
         std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()}};
    for (const auto& [unit, share] : model.utilisation) row["utilisation"][unit] = share;
    for (std::size_t i = 0; i < stall_count; ++i)
      row["stalls"][to_string(static_cast<Stall>(i))] = model.stalls.at(i);
    for (const auto& [name, member] : total_names())
      row["machine_totals"][name] = both.machine_totals.value_or(Totals()).*member;
    fmt::print("{}\n", row.dump());
    std::fflush(stdout);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "model_errors: error: %s\n", error.what());
  return 2;
}

// Holds the timing model against the recordings of real GPUs. The quick run takes a few launches of
// each set, and the slow one takes all.
#include <numeric>

#include "ptx/support/strings.hpp"
#include "runtime/harness/timer/statistics.hpp"
#include "tests/model/launches.hpp"
#include "tests/tools/json_tool.hpp"

namespace ptxlab::test {
namespace {

bool takes_all() { return !environment("PTXLAB_SLOW_TESTS").empty(); }

ModelAndGpu on_h100(const std::string& set, std::string_view name) {
  const std::vector<ListedLaunch> all = listed_launches(set);
  const auto launch =
      std::ranges::find_if(all, [&](const ListedLaunch& one) { return one.name.ends_with(name); });
  REQUIRE(launch != all.end());
  return compare_with_gpu(*launch, gpu_model("h100-sxm"));
}

void check_errors(const char* gpu, const char* set, CacheState cache, double median, double mean) {
  INFO(fmt::format("{}, {}, {}", gpu, set, to_string(cache)));
  const std::vector<ListedLaunch> all = listed_launches(set);
  std::vector<double> errors;
  for (std::size_t i = 0; i < all.size(); i += takes_all() ? 1 : 5) {
    const ModelAndGpu both = compare_with_gpu(all[i], gpu_model(gpu), cache);
    // A known fault, which docs/model.md names: this kernel's paths are lost in its SASS.
    const bool is_lost = all[i].kernel == "attend_one_query";
    CHECK_MESSAGE(both.model.why_estimated.empty() != is_lost, all[i].name);
    errors.push_back(std::abs(both.error()));
  }
  CHECK(median_of(errors).value <= median);
  CHECK(std::reduce(errors.begin(), errors.end()) / static_cast<double>(errors.size()) <= mean);
}

TEST_CASE("modelled times are near those of the launches that were held out" *
          doctest::skip(lacks_nvdisasm())) {
  check_errors("h100-sxm", "held_out", CacheState::cold, 0.08, 0.12);
  if (!takes_all()) return;
  check_errors("h100-sxm", "studied", CacheState::cold, 0.08, 0.12);
  check_errors("h100-sxm", "studied", CacheState::warm, 0.08, 0.12);
  check_errors("h200", "studied", CacheState::cold, 0.08, 0.12);
}

TEST_CASE("the paths through the SASS have the instructions that the GPU counted" *
          doctest::skip(lacks_nvdisasm())) {
  // Unrolled with a remainder; divergent; with calls; with wgmma and a peeled poll.
  for (const char* name : {"chebyshev N=2097152 COUNT=32", "collatz LIMIT=1000", "simpson STEPS=32",
                           "with_producer N=2048"}) {
    INFO(std::string(name));
    const ModelAndGpu both = on_h100("studied", name);
    CHECK(both.model.machine_instructions ==
          doctest::Approx(both.measured.at("warp_instructions")).epsilon(0.03));
  }
}

TEST_CASE("machine totals are Nsight Compute's, where ptxas merges, splits and spills" *
          doctest::skip(lacks_nvdisasm())) {
  for (const char* name :
       {"product_in_registers N=512", "wmma_from_global SIZE=512", "oscillator_chain MINB=4"}) {
    INFO(std::string(name));
    const ModelAndGpu both = on_h100("studied", name);
    const Totals& totals = both.machine_totals.value();
    const auto check = [](std::uint64_t ours, double theirs, double share) {
      CHECK(static_cast<double>(ours) == doctest::Approx(theirs).epsilon(share));
    };
    check(totals.warp_instructions, both.measured.at("warp_instructions"), 0.03);
    check(totals.global_load_sectors, both.measured.at("global_load_sectors"), 0.03);
    check(totals.global_store_sectors, both.measured.at("global_store_sectors"), 0.03);
    check(totals.local_requests, both.measured.at("local_loads") + both.measured.at("local_stores"),
          0.03);
    check(totals.shared_load_wavefronts, both.measured.at("shared_load_wavefronts"), 0.08);
  }
}

TEST_CASE("the reason for a time agrees with the GPU's commonest stall" *
          doctest::skip(lacks_nvdisasm())) {
  for (const auto& [name, limit, sampled] :
       {std::tuple("heat_marching NX=128 NY=128 NZ=128", "latency", "long_scoreboard"),
        {"transpose_by_tiles PAD=0", "load_store", "mio_throttle"},
        {"simpson N=8192 STEPS=512", "dependencies", "wait"},
        {"sum_in_one_float N=262144", "atomics", "drain"}}) {
    INFO(std::string(name));
    const ModelAndGpu both = on_h100("studied", name);
    CHECK(both.model.limited_by == limit);
    CHECK(std::ranges::max_element(both.sampled_stalls, {}, &StallSamples::value_type::second)
              ->first == sampled);
  }
}

TEST_CASE("the model's choice is within 10 % of the GPU's best, and within 5 % in eight sweeps" *
          doctest::skip(lacks_nvdisasm() || !takes_all())) {
  std::map<std::string, std::vector<std::pair<double, double>>> sweeps;
  for (const ListedLaunch& launch : listed_launches("sweeps")) {
    const ModelAndGpu both = compare_with_gpu(launch, gpu_model("h100-sxm"));
    sweeps[launch.sweep].emplace_back(both.model.time_us, both.measured.at("cold_us"));
  }
  REQUIRE(sweeps.size() == 10);
  const auto within = [&](double ratio) {
    return std::ranges::count_if(sweeps, [&](const auto& sweep) {
      const auto& times = sweep.second;
      return std::ranges::min(times).second <=
             ratio * std::ranges::min(times, {}, &std::pair<double, double>::second).second;
    });
  };
  CHECK(within(1.05) >= 8);
  CHECK(within(1.10) == 10);
}

}  // namespace
}  // namespace ptxlab::test

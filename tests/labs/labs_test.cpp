// Holds what each lab computes against what the course says that it must show.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "samples/labs/catalogue.hpp"
#include "tests/tools/tool.hpp"

namespace ptxlab::test {
namespace {

bool skips_slow() { return std::getenv("PTXLAB_SLOW_TESTS") == nullptr; }

/// A lab's sheet, on which every claim has held.
class Outcome {
 public:
  explicit Outcome(std::string_view name, std::optional<std::uint64_t> size = {},
                   std::string_view gpu = "a100") {
    const auto all = labs::experiments();
    const auto lab = std::ranges::find(all, name, &labs::Experiment::name);
    REQUIRE(lab != all.end());
    sheet_ = labs::run(*lab, size.value_or(lab->default_size), gpu_model(gpu), "cpu");
    INFO(fmt::format("{} of size {} for the {}", name, size.value_or(lab->default_size), gpu));
    for (const Sheet::Claim& claim : sheet_.claims) CHECK_MESSAGE(claim.holds, claim.text);
    CHECK(!sheet_.claims.empty());
    CHECK(!sheet_.exercise.empty());
  }

  double operator[](const std::string& figure) const {
    REQUIRE_MESSAGE(has(figure), figure);
    return sheet_.figures.at(figure);
  }
  [[nodiscard]] bool has(const std::string& figure) const {
    return sheet_.figures.contains(figure);
  }
  [[nodiscard]] std::string listings() const {
    std::string text;
    for (const auto& part : sheet_.parts) {
      if (const auto* listing = std::get_if<Sheet::Listing>(&part)) text += listing->text;
    }
    return text;
  }

 private:
  Sheet sheet_;
};

TEST_CASE("hello") {
  const Outcome lab("hello");
  CHECK(lab["warp_of_thread_40"] == 1);
  CHECK(lab["lane_of_thread_40"] == 8);
  CHECK(lab["lanes_in_last_warp"] == 100 % 32);
  CHECK(lab["orders"] > 1);
  CHECK_CONTAINS(lab.listings(), "Hello from block (1, 0), thread (0, 2, 2)");
}

TEST_CASE("vector-add") {
  const Outcome lab("vector-add");
  CHECK(lab["sums"] == 2048 * 2048);
  CHECK(lab["uploads"] == 2);
  CHECK(lab["downloads"] == 1);
  CHECK(lab["copies_us"] > 10 * lab["kernel_us"]);
  CHECK(lab["unguarded_findings"] > 0);
}

TEST_CASE("saxpy") {
  const Outcome lab("saxpy");
  CHECK(lab["last"] == 2 * 10239 + 5 * 10239 - 1);
  for (const std::string kernel : {"compiled", "handwritten"}) {
    CHECK(lab[kernel + " ld.global"] == 2);
    CHECK(lab[kernel + " fma"] == 1);
    CHECK(lab[kernel + " st.global"] == 1);
  }
}

TEST_CASE("instructions") {
  const Outcome lab("instructions");
  CHECK(lab["rounding_gap"] == 0x1p-24);
  CHECK(lab["virtual_registers"] >= lab["real_registers"]);
  if (!lab.has("sass_for_fma.rn.f32")) return;  // nvdisasm is missing.
  for (const std::string name : {"div.rn.f32", "rem.u32", "sqrt.rn.f32"})
    CHECK(lab["sass_for_" + name] > 2 * lab["sass_for_fma.rn.f32"]);
}

TEST_CASE("memory-spaces") {
  const Outcome lab("memory-spaces", 64);
  for (const std::string name :
       {"ld.global", "st.global", "ld.shared", "st.shared", "ld.const", "ld.local", "st.local"}) {
    CHECK(lab[name + " with pick"] > 0);
  }
  CHECK(lab["ld.local with 3"] + lab["st.local with 3"] == 0);
  CHECK(lab["spilled_at_128"] == 0);
  CHECK(lab["spilled_at_32"] >= 4 * (48 - 32));
}

TEST_CASE("coalescing") {
  const Outcome lab("coalescing", 8);
  for (const auto& [pattern, sectors] : {std::pair("offset 0", 4),
                                         {"offset 1", 5},
                                         {"offset 32", 4},
                                         {"stride 2", 8},
                                         {"stride 8", 32},
                                         {"broadcast", 1},
                                         {"lanes permuted", 4},
                                         {"32 lanes of 8 bytes", 8}}) {
    CHECK(lab[fmt::format("sectors: {}", pattern)] == sectors);
  }
  CHECK(lab["lines: 16 lanes of 8 bytes"] == 1);
  CHECK(lab["lines: the same, shifted"] == 2);
  CHECK(lab["caching_overfetch"] == doctest::Approx(128.0 / 32).epsilon(0.1));
}

TEST_CASE("aos-soa") {
  const Outcome lab("aos-soa", 64);
  CHECK(lab["sectors: one field of structs"] == 12);
  CHECK(lab["sectors: one of three arrays"] == 4);
}

TEST_CASE("bank-conflicts") {
  const Outcome lab("bank-conflicts", 16);
  CHECK(lab["tiled_wavefronts"] == 32);
  CHECK(lab["padded_wavefronts"] == 1);
  CHECK(lab["padded_us"] < lab["tiled_us"]);
  for (int stride = 1; stride <= 33; ++stride)
    CHECK(lab[fmt::format("stride {}", stride)] == std::gcd(stride, 32));
}

TEST_CASE("barriers") {
  const Outcome lab("barriers", 4);
  CHECK(lab["multiply_loads"] == 2 * 64 * 64 * 64 / 32);
  CHECK(lab["multiply_tiled_loads"] == lab["multiply_loads"] / 16);
  CHECK(lab["stencil_loads"] < lab["stencil_plain_loads"] / 5);
  CHECK(lab["bar_syncs"] == 1);
  CHECK(lab["wrong_without_barrier"] > 0);
}

TEST_CASE("divergence") {
  const Outcome lab("divergence");
  CHECK(lab["lanes: branch on the warp"] > 30);
  CHECK(lab["lanes: branch on the lane"] == doctest::Approx(16).epsilon(0.1));
  CHECK(lab["lanes: predication"] == 32);
  CHECK(lab["lanes: uneven loops"] < 20);
  CHECK(lab["lock_holders"] == 32);
}

TEST_CASE("atomics") {
  const Outcome lab("atomics", 1 << 17);
  CHECK((lab["all_store"] >= 1 && lab["all_store"] <= 256));
  CHECK(lab["all_increment"] < 256);
  CHECK(lab["all_add"] == 256);
  CHECK(lab["us: 1 bin in global"] > 2 * lab["us: 1024 bins in global"]);
  CHECK(lab["us: 1 bin in global"] > 2 * lab["us: 1 bin in shared"]);
}

TEST_CASE("pi") {
  const Outcome lab("pi");
  CHECK(fmt::format("{:.9f}", lab["pi_1000000"]) == "3.141594652");
  CHECK(fmt::format("{:.9f}", lab["pi_10000000"]) == "3.141592854");
  CHECK(fmt::format("{:.9f}", lab["pi_100000000"]) == "3.141592674");
  CHECK(lab["atomics_atomics"] == 1e6);
  CHECK(lab["sums_atomics"] == 128 * 256);
  CHECK(lab["shuffles_atomics"] == 128 * 8);
  CHECK(lab["tree_atomics"] == 128);
  CHECK(lab["atomics_us"] > lab["sums_us"]);
  CHECK(lab["sums_us"] > lab["tree_us"]);
}

TEST_CASE("occupancy") {
  const Outcome lab("occupancy");
  CHECK(lab["gt200_at_64"] == 50);
  CHECK(lab["gt200_at_128"] == 100);
  CHECK(lab["blocks: 256, with 63 registers"] == 32768 / (256 * 64));
  CHECK(lab["blocks: 256, 8 KB shared; 16 KB of L1"] == 48 / 8);
  CHECK(lab["blocks: 256, 8 KB shared; 48 KB of L1"] == 16 / 8);
  CHECK(lab["lanes_at_33"] == 33.0 / 2);
  CHECK(lab["us_at_32"] > 1.2 * lab["us_at_256"]);
  CHECK(lab["gain_from_many_blocks"] > 2);
}

TEST_CASE("latency") {
  const Outcome lab("latency", 4);
  CHECK(std::abs(lab["warps_for_one_chain"] - 18) <= 2);
  CHECK(std::abs(lab["warps_for_two_chains"] - 9) <= 1);
}

TEST_CASE("throughput") {
  const Outcome lab("throughput");
  CHECK(lab["GB/s: 1 x 32 bits"] < lab["GB/s: 2 x 32 bits"]);
  CHECK(lab["GB/s: 2 x 32 bits"] < lab["GB/s: 4 x 32 bits"]);
  CHECK(lab["GB/s: 1 x 32 bits"] < lab["GB/s: 1 x 128 bits"]);
  CHECK((lab["GB/s: 4 x 128 bits"] > 0.75 * 1555 && lab["GB/s: 4 x 128 bits"] < 1555));
  CHECK_CONTAINS(lab.listings(), "ld.global.v4");
}

TEST_CASE("streams") {
  const Outcome lab("streams", 3);
  // Three stages of three chunks take 9 turns in a row, and at best 5 when they overlap. The
  // kernel's turn may be a little longer than a copy's, and these kernels can run side by side.
  CHECK((lab["overlapped_us"] >= lab["serial_us"] * 5.1 / 9.3 &&
         lab["overlapped_us"] < 0.7 * lab["serial_us"]));
  // Seven rounds of ordinary blocks and then the slow one, against 39 units on four SMs.
  CHECK(lab["slow_last_us"] / lab["slow_first_us"] == doctest::Approx(15.0 / 10).epsilon(0.05));
}

TEST_CASE("offload") {
  const Outcome lab("offload");
  CHECK(fmt::format("{:.2f} s, {:.2f}", lab["seconds"], lab["speedup"]) == "1.15 s, 1.73");
  CHECK(fmt::format("{:.2f} s, {:.1f}", lab["seconds_without_transfer"],
                    lab["speedup_without_transfer"]) == "0.96 s, 2.1");
  CHECK(lab["GB/s: k20"] == doctest::Approx(208));
  CHECK(lab["part_of_roof"] > 0.8);
}

TEST_CASE("variants") {
  const Outcome lab("variants", 2);
  CHECK(lab["fmas_added"] == 1);
  CHECK(lab["correct_variants"] == 6);
  CHECK(lab["cache_hits"] > 0);
  CHECK(lab["cache_misses"] == 0);
  CHECK_CONTAINS(lab.listings(), "+ fma");
}

TEST_CASE("hopper") {
  const Outcome lab("hopper");
  // Each of four blocks reads 128 rows of A and of B, which have 256 halves.
  CHECK(lab["with_producer_bulk_bytes"] == 4 * 2 * 128 * 256 * 2);
  CHECK(lab["with_producer_roles"] == 2);
  CHECK(lab["with_wgmma_roles"] == 0);
}

TEST_CASE("cycles") {
  const Outcome lab("cycles");
  CHECK(lab["chain_cycles"] == doctest::Approx(4).epsilon(0.1));
  CHECK(lab["lanes: fma.rn.f32"] == doctest::Approx(128).epsilon(0.02));
}

TEST_CASE("hierarchy") {
  const Outcome lab("hierarchy");
  // A hop is one load, and a few instructions for its address.
  CHECK(lab["small_ring_cycles"] > lab["l1_latency"]);
  CHECK(lab["small_ring_cycles"] < lab["l1_latency"] + 24);
  CHECK(lab["large_ring_cycles"] > 0.9 * lab["l2_latency"]);
}

TEST_CASE("every lab holds for every GPU, and at its least size" * doctest::test_suite("slow") *
          doctest::skip(skips_slow())) {
  for (const labs::Experiment& lab : labs::experiments()) {
    const Outcome least(lab.name, lab.least_size);
    for (const GpuModel& gpu : gpu_models()) const Outcome usual(lab.name, {}, gpu.name);
  }
}

}  // namespace
}  // namespace ptxlab::test

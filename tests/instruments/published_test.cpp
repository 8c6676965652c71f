// Holds the timing model against times that others measured on GPUs and published. The kernels are
// written after theirs. Each case prints its errors, which docs/model.md quotes.
#include <fmt/core.h>

#include <cmath>

#include "ptxlab/jit/model.hpp"
#include "ptxlab/timing.hpp"
#include "tests/instruments/sampled_launch.hpp"
#include "tests/instruments/support.hpp"

namespace ptxlab::test {
namespace {

/// A product that has no model of its own, as one of the same architecture with its own sizes.
struct Product {
  explicit Product(std::string_view model)
      : name(model), gpu(gpu_model(model)), parameters(timing_parameters(gpu)) {}
  Product(std::string_view product, std::string_view like, std::uint32_t sm_count, double clock_mhz,
          double dram_gb_per_s, std::uint32_t l2_mib)
      : Product(like) {
    name = product;
    parameters.l2_bytes_per_cycle *=
        static_cast<double>(gpu.sm_count) / sm_count * l2_mib / (gpu.l2_bytes >> 20);
    parameters.clock_mhz = clock_mhz;
    parameters.dram_gb_per_s = dram_gb_per_s;
    gpu.sm_count = sm_count;
    gpu.l2_bytes = l2_mib << 20;
  }

  std::string_view name;
  GpuModel gpu;
  TimingParameters parameters;
};

/// Within a third, unless it is the miss that docs/model.md explains.
std::string compare(const Product& product, const jit::Unit& unit, const SampledLaunch& launch,
                    double time_us, const std::string& detail = "", bool is_known_miss = false) {
  const Profile profile = record(unit, launch);
  // A product that is newer or older than the unit's GPU has other machine code.
  const jit::Unit own(
      {"published.ptx", unit.ptx(), jit::Language::ptx},
      {.compile = {.arch = product.gpu.major >= 9
                               ? fmt::format("sm_{}{}", product.gpu.major, product.gpu.minor)
                               : "sm_86"},
       .gpu = &product.gpu});
  const auto code = jit::machine_code_of(own, profile.kernel);
  const ModelledTime time = model_time(
      profile, {.gpu = &product.gpu, .parameters = product.parameters, .machine_code = &code});
  const double error = time.time_us / time_us - 1;
  const std::string line = fmt::format(
      "{:<11} {:<28} measured {:8.1f} us, modelled {:8.1f} us: {:+4.0f}%, limited by {}",
      product.name, launch.kernel + " " + detail, time_us, time.time_us, 100 * error,
      time.limited_by);
  fmt::print("{}\n", line);
  CHECK_MESSAGE((std::abs(error) > 1 / 3.0) == is_known_miss, line);
  return time.limited_by;
}

jit::Unit compiled(const std::string& path, Definitions defines = {}) {
  return jit::Unit(
      jit::read_source(path),
      {.compile = {.defines = std::move(defines), .arch = "sm_86"}, .gpu = &gpu_model("a4500")});
}

const jit::Unit& kernels() {
  static const jit::Unit unit =
      compiled(PTXLAB_SOURCE_DIR "/tests/instruments/kernels/published.cu");
  return unit;
}

// The sample reports of Nsight Compute 2026.1.
TEST_CASE("published: four kernels that were recorded on an RTX A4500") {
  const Product a4500("a4500");
  constexpr std::size_t matrix = std::size_t{4} * 8192 * 8192;
  const SampledLaunch transpose{"transpose_tiled", {{256, 256}, {32, 8}}, {matrix, matrix}, {8192}};
  CHECK(compare(a4500, compiled(sample("transpose.cu"), {{"PAD", "0"}}), transpose, 1420) ==
        "load_store");
  CHECK(compare(a4500, compiled(sample("transpose.cu"), {{"PAD", "1"}}), transpose, 998,
                "padded") == "dram");
  constexpr std::size_t array = 24 << 20;
  compare(a4500, kernels(), {"add_to_doubles", {12288, 256}, {array, array}, {3 << 20}}, 89.7);
  compare(a4500, kernels(), {"add_to_structs", {4096, 256}, {array, array}, {1 << 20}}, 89.9);
}

// te42kyfo/gpu-benches, gpu-stream: GB/s with two blocks on each SM. The columns for `read` and
// `scale` at the largest blocks gave the model its DRAM efficiencies, and are left out. These
// rows gave it `dram_turn_cycles`.
TEST_CASE("published: streams from low occupancy to high") {
  const Product a40("A40", "a4500", 84, 1740, 696, 6);
  Product v100("v100");
  v100.parameters.clock_mhz = 1380;
  const Product a100("a100");
  const Product h100("h100");
  struct Row {
    const Product& product;
    const char* kernel;
    std::uint32_t block;
    double gb_per_s;
  };
  for (const auto& [product, kernel, block, gb_per_s] : {Row{a40, "scale", 64, 290},
                                                         {a40, "scale", 192, 615},
                                                         {a40, "search", 256, 552},
                                                         {a40, "five_points", 256, 512},
                                                         {a40, "five_points", 768, 655},
                                                         {v100, "scale", 64, 244},
                                                         {v100, "scale", 256, 673},
                                                         {a100, "scale", 64, 291},
                                                         {a100, "scale", 256, 954},
                                                         {a100, "search", 512, 1042},
                                                         {h100, "scale", 64, 341},
                                                         {h100, "five_points", 256, 989}}) {
    constexpr std::size_t n = 3 << 24;
    const double bytes = (kernel == std::string("search") ? 8.0 : 16.0) * n;
    Product limited = product;
    limited.gpu.max_blocks_per_sm = 2;
    compare(limited, kernels(), {kernel, {n / block, block}, {8 * n, 8 * n}, {n}},
            bytes / gb_per_s / 1e3, fmt::format("2 x {}", block));
  }
}

// siboehm/SGEMM_CUDA, README: GFLOP/s of kernels 1 to 5 on an RTX A6000, with sides of 4,092. The
// clock is its nominal boost. To be brief, the sums here are shorter, and the rates are compared.
TEST_CASE("published: five steps to a fast matrix product") {
  const Product a6000("RTX A6000", "a4500", 84, 1800, 768, 6);
  struct Row {
    const char* kernel;
    Dim3 grid, block;
    int depth;
    double gflops;
  };
  for (const auto& [kernel, grid, block, depth, gflops] :
       {Row{"multiply_strided", {128, 128}, {32, 32}, 256, 309},
        {"multiply_coalesced", {128, 128}, {32, 32}, 1024, 1986.5},
        {"multiply_shared", {128, 128}, 1024, 1024, 2980.3},
        {"multiply_columns", {64, 64}, 512, 1024, 8474.7},
        {"multiply_squares", {32, 32}, 256, 2048, 15971.7}}) {
    constexpr std::size_t matrix = 64 << 20;
    compare(a6000, kernels(), {kernel, {grid, block}, {matrix, matrix, matrix}, {4096, depth}},
            2.0 * 4096 * 4096 * depth / gflops / 1e3);
  }
}

// R100001/Programming-Massively-Parallel-Processors, Performance-Tests-NvBench: cold GPU times on
// an RTX 3080, at the clock that its logs give. All the keys of its histograms are 0.
TEST_CASE("published: convolutions and histograms") {
  const Product rtx3080("RTX 3080", "a4500", 68, 1725, 760, 5);
  for (const auto& [n, time_us] : {std::pair(1 << 18, 8.49), {1 << 24, 292.8}}) {
    const std::size_t line = std::size_t{4} * n;
    compare(rtx3080, kernels(), {"convolve_line", {n / 512, 512}, {line, line, 20}, {n, 5}},
            time_us, std::to_string(n));
  }
  for (const auto& [width, time_us] : {std::pair(3, 1565.9), {5, 2798.3}, {11, 10069.9}}) {
    constexpr std::size_t image = 256 << 20;
    compare(rtx3080, kernels(),
            {"convolve_image", {{512, 512}, {16, 16}}, {image, image, 484}, {8192, width, 1}},
            time_us, fmt::format("{0} x {0}", width));
  }
  // The last two are a quarter of the times for 2^26 keys.
  for (const auto& [kernel, block, time_us] : {std::tuple("count_globally", 512, 9041.9),
                                               {"count_privately", 128, 5670.2 / 4},
                                               {"count_privately", 1024, 732.6 / 4}}) {
    compare(rtx3080, kernels(), {kernel, {(1 << 24) / block, block}, {2048, 4 << 24}, {}, true},
            time_us, std::to_string(block));
  }
}

// From the same logs. Its sums take 30 us more, for the launches that add up the blocks' results.
TEST_CASE("published: bytes, strides and sums") {
  const Product rtx3080("RTX 3080", "a4500", 68, 1725, 760, 5);
  constexpr std::size_t large = 256 << 20;
  for (const auto& [n, time_us] : {std::pair(1024U, 11.4), {8192U, 468.6}}) {
    compare(rtx3080, kernels(),
            {"make_grey", {{n / 16, n / 16}, {16, 16}}, {n * n, 3 * n * n}, {int(n)}}, time_us,
            std::to_string(n));
  }
  for (const auto& [kernel, time_us] :
       {std::pair("add_along_rows", 1151.5), {"add_down_columns", 2131.5}}) {
    compare(rtx3080, kernels(), {kernel, {{512, 512}, {16, 16}}, {large, large, large}, {8192}},
            time_us);
  }
  for (const auto& [rows, columns, time_us] : {std::tuple(2, 8192, 185.4),
                                               {32, 8192, 332.4},
                                               {512, 512, 142.2},
                                               {8192, 512, 142.8},
                                               {1 << 17, 512, 2998.9},
                                               {1 << 21, 32, 547.4},
                                               {1 << 25, 2, 657.2}}) {
    const std::size_t word = 4;
    compare(rtx3080, kernels(),
            {"multiply_vector",
             {(rows + 511) / 512, 512},
             {word * rows, word * rows * columns, word * columns},
             {rows, columns}},
            time_us, fmt::format("{} x {}", rows, columns), rows == 1 << 17);
  }
  for (const auto& [kernel, time_us] : {std::pair("sum_by_remainder", 1906.5),
                                        {"sum_by_stride", 1005.9},
                                        {"sum_by_halves", 909.6}}) {
    compare(rtx3080, kernels(), {kernel, {1 << 17, 512}, {1 << 19, large}, {1 << 26}},
            time_us - 30);
  }
}

// The blog post "Reduction (Sum): part 2" of 27 October 2025: GB/s of its kernel 0 on an RTX 5070
// Ti, at its nominal boost clock.
TEST_CASE("published: a reduction with a barrier at each step") {
  const Product rtx5070ti("RTX 5070 Ti", "rtx5090", 70, 2452, 896, 48);
  for (const auto& [block, gb_per_s] : {std::pair(128, 431.03), {512, 381.34}, {1024, 212.07}}) {
    compare(rtx5070ti, kernels(),
            {fmt::format("sum_{}", block), {(1 << 27) / block, block}, {4 << 20, 4 << 27}},
            4.0 * (1 << 27) / gb_per_s / 1e3);
  }
}

}  // namespace
}  // namespace ptxlab::test

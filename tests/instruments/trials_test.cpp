// Checking on several workers, by trial, must give what checking in order does.
#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "ptxlab/ptxlab.hpp"
#include "tests/instruments/random_accesses.hpp"
#include "tests/instruments/support.hpp"
#include "tests/support/allocation_counter.hpp"

namespace ptxlab::test {
namespace {

struct Outcome {
  std::string text;  ///< Every detail of the findings, the failure and what was printed.
  std::vector<std::vector<std::byte>> buffers;
  std::vector<Finding> findings;
};

/// With no `threads`, it is checked in order.
Outcome check_on(unsigned threads, const Kernels& kernels, const std::string& name,
                 const LaunchSpec& changes, const std::vector<std::size_t>& compared) {
  cpu_device::set_threads(std::max(threads, 1U));
  Outcome outcome;
  try {
    jit::RunResult result = kernels.run(
        name, {.check = true, .output = &outcome.text, .checking = {.in_order = threads == 0}},
        changes);
    if (result.failure) outcome.text += result.failure->what();
    for (BufferResult& buffer : result.buffers) {
      if (std::ranges::count(compared, buffer.parameter) != 0)
        outcome.buffers.push_back(std::move(buffer.array.bytes));
    }
    outcome.findings = std::move(result.findings);
  } catch (const DriverError& error) {
    outcome.text += error.what();
  }
  cpu_device::set_threads(0);
  for (const Finding& finding : outcome.findings) {
    outcome.text += fmt::format("\n{} x {} in {}: {}", finding.count, to_string(finding.kind),
                                finding.allocation, finding.message);
    for (const Finding::Party& party : finding.parties)
      outcome.text += fmt::format("; {} at {} by {} of {}", party.action, party.line, party.thread,
                                  party.block);
  }
  return outcome;
}

/// The buffers of the parameters in `compared` must end the same too.
Outcome expect_same(const Kernels& kernels, const std::string& name, const LaunchSpec& changes,
                    const std::vector<std::size_t>& compared = {},
                    const std::vector<unsigned>& thread_counts = {1, 2, 7}) {
  Outcome in_order = check_on(0, kernels, name, changes, compared);
  for (const unsigned threads : thread_counts) {
    INFO(name, " on ", threads, " threads");
    const Outcome outcome = check_on(threads, kernels, name, changes, compared);
    CHECK(outcome.text == in_order.text);
    CHECK((outcome.buffers == in_order.buffers));
  }
  return in_order;
}

TEST_CASE("the planted faults and their twins give the same findings on any number of threads") {
  for (const std::string file :
       {"memory.cu", "races.cu", "convergence.cu", "idioms.cu", "pipeline.cu"}) {
    const bool needs_hopper = file == "pipeline.cu";
    cpu_device::set_model(gpu_model(needs_hopper ? "h100-sxm" : "a100"));
    for (const char* fixed : {"0", "1"}) {
      const Kernels kernels(file,
                            {.defines = {{"FIXED", fixed}}, .arch = needs_hopper ? "sm_90a" : ""});
      for (const std::string& name : kernels.unit().kernel_names()) {
        expect_same(kernels, name, {}, {}, {4});
        // Enough blocks to share out. Most then race with each other.
        if (file != "idioms.cu") expect_same(kernels, name, {.grid = "24"}, {}, {4});
      }
    }
  }
  cpu_device::set_model(gpu_model("a100"));
}

TEST_CASE("random kernels give the same findings and results on any number of threads") {
  constexpr unsigned seeds = 300;
  unsigned clean = 0;
  unsigned across_blocks = 0;
  std::set<Finding::Kind> kinds;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    INFO("seed ", seed);
    const Kernels kernels({"random.ptx", random_accesses(seed), jit::Language::ptx}, {});
    const Outcome outcome = expect_same(kernels, "k", {}, {0, 1, 3});
    clean += outcome.text.empty() ? 1 : 0;
    across_blocks += contains(outcome.text, "in another block") ? 1 : 0;
    for (const Finding& finding : outcome.findings) kinds.insert(finding.kind);
  }
  CHECK(clean > seeds / 4);
  CHECK(across_blocks > seeds / 20);
  CHECK(kinds.size() >= 4);
}

constexpr const char* in_place_source = R"(
extern "C" __global__ void add(int* data, int late) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] += 1;
  if (threadIdx.x == 0 && blockIdx.x % 512 == 0) printf("%d ", blockIdx.x);
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0 && late != 0) data[0] = 7;
})";

TEST_CASE("a race that shows only in the last block leaves one run's writes and output") {
  const Kernels kernels(jit::Source{"add.cu", in_place_source}, {});
  const Outcome outcome = expect_same(
      kernels, "add", {.grid = "1024", .block = "64", .arguments = {"i32[65536]=i", "1"}}, {0});
  CHECK(outcome.text.starts_with("0 512 \n"));
  CHECK_CONTAINS(outcome.text, "in another block");
}

TEST_CASE("results that depend on the order of blocks are those of the blocks in order") {
  const Kernels kernels(jit::Source{"order.cu", R"(
extern "C" __global__ void sum(float* total, const float* terms) {
  atomicAdd(total, terms[blockIdx.x * blockDim.x + threadIdx.x]);
}
extern "C" __global__ void leftovers(int* out, const int* in) {
  volatile int kept[8];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = kept[in[i] % 8];
  kept[in[i] % 8] = i;
})"},
                        {});
  expect_same(kernels, "sum",
              {.grid = "2048", .block = "64", .arguments = {"f32[1]", "f32[2**17]=rand"}}, {0});
  expect_same(
      kernels, "leftovers",
      {.grid = "2048", .block = "64", .arguments = {"i32[2**17]", "i32[2**17]=floor(i/200)"}}, {0});
}

TEST_CASE("findings about lanes in different buffers come in the order of the lanes") {
  const Kernels kernels(jit::Source{"lanes.cu", R"(
extern "C" __global__ void pick(int* out, int* even, int* odd) {
  if (threadIdx.x == 0) even[0] = 0;
  __syncthreads();
  out[threadIdx.x] = (threadIdx.x % 2 == 0 ? even : odd)[threadIdx.x];
})"},
                        {});
  const Outcome outcome = expect_same(
      kernels, "pick",
      {.grid = "1", .block = "32", .arguments = {"i32[32]", "i32[32]=uninit", "i32[32]=uninit"}});
  CHECK(outcome.findings.at(0).parties.at(0).thread[0] == 1);
}

TEST_CASE("a launch with no findings needs no shadow") {
  cpu_device::set_threads(1);
  const Context context(Device("cpu"));
  const std::string source = replace_all(in_place_source, "% 512 == 0", "== late - 1");
  const Kernel add = Module(context, jit::compile(source, {.arch = "sm_80"}).ptx()).kernel();
  constexpr unsigned pages = 4000;
  const Buffer<int> data(context, 256 * pages);
  // A shadow allocates for each page, on the thread that then delivers the findings. That can be
  // the stream's or this one, so it launches until one of them has delivered twice.
  const auto allocations = [&](bool in_order) {
    std::map<std::thread::id, std::size_t> counts;
    std::optional<std::size_t> of_one_launch;
    const auto count = [&](const auto&) {
      const auto [earlier, is_first] =
          counts.emplace(std::this_thread::get_id(), allocation_count());
      if (!is_first) of_one_launch = allocation_count() - earlier->second;
    };
    Checker checker(context, {.deliver = count, .in_order = in_order});
    while (!of_one_launch) {
      add.launch({.grid = pages / 4, .block = 1024}, data, 0);
      checker.take();
    }
    return *of_one_launch;
  };
  CHECK(allocations(true) > 3 * pages);
  CHECK(allocations(false) < pages);
  cpu_device::set_threads(0);
}

TEST_CASE("a trial that waits for another stream lets that stream run") {
  const Context context(Device("cpu"));
  const Module module(context, R"(.version 8.0
.target sm_80
.address_size 64
.entry wait(.param .u64 flag) {
  .reg .b64 %at;
  .reg .b32 %seen;
  .reg .pred %again;
  ld.param.u64 %at, [flag];
again:
  ld.global.u32 %seen, [%at];
  setp.eq.u32 %again, %seen, 0;
  @%again bra again;
}
.entry raise(.param .u64 flag) {
  .reg .b64 %at;
  ld.param.u64 %at, [flag];
  st.global.u32 [%at], 1;
})");
  const Buffer<int> flag(context, std::vector<int>(1));
  const Stream first(context);
  const Stream second(context);
  Checker checker(context);
  module.kernel("wait").launch({.grid = 1, .block = 1, .stream = &first}, flag);
  while (!cpu_device::progress()) std::this_thread::yield();
  module.kernel("raise").launch({.grid = 1, .block = 1, .stream = &second}, flag);
  CHECK(checker.take().empty());
}

}  // namespace
}  // namespace ptxlab::test

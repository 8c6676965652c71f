// What ptxlab costs outside kernels: parsing, annotating and launching.
#include <fmt/core.h>
#include <malloc.h>

#include "ptx/support/fail.hpp"
#include "ptx/support/process.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/parser.hpp"
#include "ptxlab/ptxlab.hpp"
#include "runtime/wrapper/api.hpp"
#include "tests/bench/sections.hpp"
#include "tests/bench/workload.hpp"
#include "tests/support/allocation_counter.hpp"
#include "tests/support/scratch.hpp"

namespace ptxlab::bench {
namespace {

const std::string saxpy_file = PTXLAB_SOURCE_DIR "/samples/kernels/saxpy";

/// The workloads' own PTX, over and over under new names.
std::string module_of_size(std::size_t bytes) {
  std::string text;
  std::string kernels;
  for (const Workload& workload : workloads_in(WorkloadSet::classic)) {
    const std::string source =
        replace_all(workload.full_source(), "void " + workload.name, "void COPY_" + workload.name);
    const std::string ptx = jit::compile(source, {.arch = "sm_80", .line_info = false}).ptx();
    const std::size_t body = ptx.find('\n', ptx.find(".address_size"));
    text = ptx.substr(0, body);
    kernels += ptx.substr(body);
  }
  for (int copy = 1000; text.size() < bytes; ++copy) {
    text += replace_all(kernels, "COPY", fmt::format("k{}", copy));
  }
  return text;
}

double heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

void run_successfully(const std::vector<std::string>& command) {
  const ProcessResult result = run_process(command);
  if (result.status != 0) fail(ErrorKind::input, "{} failed: {}", command[0], result.errors);
}

/// Compares launches through the wrapper with the same ones made directly.
void compare_launches(const Driver& driver, std::string_view where, int launches, int repeats) {
  const Context context(Device(driver, 0));
  const Kernel kernel = Module(context, read_file(saxpy_file + ".ptx")).kernel();
  const Buffer<float> x(context, 1);
  int n = 0;
  float a = 2;
  CUdeviceptr address = x.raw();
  std::array<void*, 4> parameters = {&n, &a, &address, &address};
  const auto launch_kernel = driver.function<PFN_cuLaunchKernel_v4000>("cuLaunchKernel");
  context.make_current();

  std::array<double, 2> allocations{};
  const auto many = [&](double& per_launch, auto launch) {
    return [&context, &per_launch, launch, launches] {
      const std::size_t before = test::allocation_count();
      for (int i = 0; i < launches; ++i) launch();
      per_launch = static_cast<double>(test::allocation_count() - before) / launches;
      context.synchronize();
    };
  };
  const auto direct = [&] {
    launch_kernel(kernel.raw(), 1, 1, 1, 1, 1, 1, 0, nullptr, parameters.data(), nullptr);
  };
  const auto wrapped = [&] { kernel.launch({}, n, a, x, x); };
  const auto seconds = race({many(allocations[0], direct), many(allocations[1], wrapped)}, repeats);
  fmt::print("  on {}: {:.0f} ns direct, {:.0f} ns wrapped; {:+.0f} ns and {:+.1f} allocations\n",
             where, 1e9 * seconds[0] / launches, 1e9 * seconds[1] / launches,
             1e9 * (seconds[1] - seconds[0]) / launches, allocations[1] - allocations[0]);
}

}  // namespace

void measure_parsing(const Settings& settings) {
  fmt::print("Parsing NVRTC's PTX:\n");
  for (const std::size_t megabytes : {2, 20}) {
    const std::string text = module_of_size(megabytes * 1'000'000);
    const double seconds = race({[&] { ir::parse(text); }}, settings.repeats)[0];
    const double before = heap_bytes();
    const ir::Module module = ir::parse(text);
    fmt::print("  {:>2} MB at {:.0f} MB/s, into a module {:.1f}x the size of the text\n", megabytes,
               text.size() / seconds / 1e6, (heap_bytes() - before) / text.size());
  }
}

void measure_annotating(const Settings& settings) {
  const std::string file = saxpy_file + ".cu";
  const test::ScopedVariable no_cache("PTXLAB_CACHE_SIZE", "0");
  const auto seconds = race(
      {[&] { run_successfully({PTXLAB_TOOL, "annotate", file}); },
       [&] { run_successfully({PTXLAB_NVCC, "-ptx", "-arch=sm_80", file, "-o", "/dev/null"}); }},
      settings.repeats);
  fmt::print(
      "Annotating saxpy.cu, with ptxas's resources:\n"
      "  {:.0f} ms, which is {:.2f}x the {:.0f} ms of nvcc -ptx\n",
      1e3 * seconds[0], seconds[0] / seconds[1], 1e3 * seconds[1]);
}

void measure_launching(const Settings& settings) {
  fmt::print("Queuing a launch of four arguments:\n");
  compare_launches(Driver::load(FAKE_DRIVER), "a driver that does nothing", 1'000'000,
                   settings.repeats);
  compare_launches(Driver::cpu(), "the CPU device", 10'000, settings.repeats);
}

}  // namespace ptxlab::bench

// What the instruments cost, and how their figures compare with those recorded on a GPU.
#include <fmt/core.h>
#include <malloc.h>

#include <thread>

#include "ptxlab/jit/run.hpp"
#include "ptxlab/ptxlab.hpp"
#include "tests/bench/runner.hpp"
#include "tests/bench/sections.hpp"

namespace ptxlab::bench {
namespace {

/// The most that the heap grows while `action` runs. Device memory is not on the heap.
double heap_growth(const std::function<void()>& action) {
  const auto in_use = [] {
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
  };
  const double before = in_use();
  double peak = before;
  {
    const std::jthread watcher([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(2)))
        peak = std::max(peak, in_use());
    });
    action();
  }
  return peak - before;
}

bool measure_costs(const Workload& workload, int repeats) {
  const Context context(Device("cpu"));
  const Arguments arguments = workload.make_arguments();
  const auto prepare = [&](cpu_device::Engine engine) {
    auto prepared = cpu_device_runner("", engine, 0).prepare(workload, arguments);
    prepared->translate();
    prepared->load();
    return prepared;
  };
  const auto interpreted = prepare(cpu_device::Engine::interpreter);
  const auto prepared = prepare(cpu_device::Engine::compiled);
  const auto profile = [&](bool with_model) {
    Profiler profiler(context, {.record = with_model});
    prepared->run();
    if (with_model) model_time(profiler.take().at(0));
  };
  std::size_t findings = 0;
  double shadow_bytes = 0;
  const auto check = [&] {
    Checker checker(context);
    shadow_bytes = heap_growth([&] { prepared->run(); });
    findings = checker.take().size();
  };
  prepared->run();
  profile(false);  // Both compile.
  const std::vector<double> times =
      race({[&] { prepared->run(); }, [&] { profile(false); }, [&] { interpreted->run(); },
            [&] { profile(true); }, check},
           repeats);
  double bytes = 0;
  for (const HostArray& argument : arguments) bytes += static_cast<double>(argument.bytes.size());
  fmt::print("{:<14}{:>12.1f}{:>9.1f}x{:>12.1f}{:>9.1f}x{:>9.1f}x{:>10.1f}{:>10.1f}{:>10}\n",
             workload.name, 1e3 * times[0], times[1] / times[0], 1e3 * times[2],
             times[3] / times[2], times[4] / times[2], bytes / 1e6, shadow_bytes / 1e6, findings);
  std::fflush(stdout);
  return findings == 0;
}

struct Recorded {
  const char* name;
  const char* file;
  const char* pad;
  LaunchSpec launch;
  std::uint64_t requests, sectors, wavefronts, conflicts;
  double time_us;
};

bool compare_with(const Recorded& row) {
  const jit::Unit unit(jit::read_source(std::string(PTXLAB_SOURCE_DIR) + row.file),
                       {.compile = {.defines = {{"PAD", row.pad}}}, .launch = row.launch});
  const Profile profile =
      *jit::run(unit, Context(Device("cpu")), {.profile = true, .profiling = {.record = true}})
           .profile;
  const Totals& t = profile.totals;
  const bool agrees =
      t.global_load_requests == row.requests && t.global_store_requests == row.requests &&
      t.global_load_sectors == row.sectors && t.global_store_sectors == row.sectors &&
      t.shared_load_wavefronts == row.wavefronts && t.shared_load_bank_conflicts == row.conflicts &&
      t.shared_store_bank_conflicts == 0;
  const double modelled = model_time(profile, {.gpu = &gpu_model("a4500")}).time_us;
  fmt::print("{:<22}{:>8}{:>12.1f}{:>12.1f}{:>+8.1f}%\n", row.name, agrees ? "equal" : "DIFFER",
             row.time_us, modelled, 100 * (modelled / row.time_us - 1));
  return agrees;
}

}  // namespace

bool measure_instruments(const Settings& settings) {
  fmt::print(
      "\nInstruments, timed on the CPU device: profile against compiled code, and profile with the "
      "model and check against the interpreter\n"
      "{:<14}{:>12}{:>10}{:>12}{:>10}{:>10}{:>10}{:>10}{:>10}\n",
      "", "compiled ms", "profile", "interp ms", "model", "check", "data MB", "check MB",
      "findings");
  bool all_right = true;
  for (const Workload& workload : workloads())
    all_right &= measure_costs(workload, std::min(settings.repeats, 3));
  cpu_device::set_engine(cpu_device::Engine::automatic);
  return all_right;
}

bool measure_wgmma(const Settings& settings) {
  cpu_device::set_model(gpu_model("h100-sxm"));
  const jit::Unit unit(jit::read_source(PTXLAB_SOURCE_DIR "/samples/kernels/hopper_matmul.cu"),
                       {.compile = {.defines = {{"N", "1024"}}},
                        .launch = {.kernel = "with_producer"},
                        .gpu = &gpu_model("h100-sxm")});
  bool passed = true;
  const auto best_ms = [&](bool check) {
    double best = std::numeric_limits<double>::infinity();
    for (int i = 0; i < settings.repeats; ++i) {
      const jit::RunResult result = jit::run(unit, Context(Device("cpu")), {.check = check});
      passed &= result.passed();
      best = std::min(best, result.time_ms);
    }
    return best;
  };
  const double plain = best_ms(false);
  fmt::print(
      "\nA wgmma product of 1024^3 halves, timed on the CPU device: {:.0f} ms; check takes "
      "{:.1f}x\n",
      plain, best_ms(true) / plain);
  cpu_device::set_model(gpu_model("a100"));
  return passed;
}

bool compare_with_recorded() {
  const char* const transpose = "/samples/kernels/transpose.cu";
  const char* const patterns = "/tests/instruments/kernels/patterns.cu";
  const LaunchSpec square{
      "transpose_tiled", "256,256", "32,8", "", {"f32[8192**2]", "f32[8192**2]", "8192"}};
  const std::vector<std::string> arrays(2, "f64[3*2**20]");
  fmt::print(
      "\nAgainst Nsight Compute's sample reports from an RTX A4500\n{:<22}{:>8}{:>12}{:>12}{:>9}\n",
      "", "counts", "recorded us", "modelled us", "error");
  bool all_right = true;
  for (const Recorded& row :
       {Recorded{"transpose, [32][32]", transpose, "0", square, 2097152, 8388608, 67108864,
                 65011712, 1420},
        {"transpose, [32][33]", transpose, "1", square, 2097152, 8388608, 2097152, 0, 998},
        {"add to doubles",
         patterns,
         "0",
         {"add_doubles", "12288", "256", "", arrays},
         98304,
         786432,
         0,
         0,
         89.7},
        {"add to double3",
         patterns,
         "0",
         {"add_structs", "4096", "256", "", arrays},
         98304,
         2359296,
         0,
         0,
         89.9}}) {
    all_right &= compare_with(row);
  }
  return all_right;
}

}  // namespace ptxlab::bench

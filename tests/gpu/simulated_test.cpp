// The logic of timing and of sweeps on a GPU, against a simulated one whose times are known.
#include "runtime/harness/timer/cupti.hpp"
#include "runtime/harness/timer/pc_sampling.hpp"
#include "tests/gpu/probed_commands.hpp"
#include "tests/gpu/sweep_verdicts.hpp"
#include "tools/exec/cupti_callbacks.hpp"

#if __has_include(<cupti_activity.h>)
#include <cupti.h>
#include <cupti_pcsampling.h>

#define SAME_PLACE(ours, theirs)                               \
  static_assert(offsetof(ptxlab::cupti::KernelRecord, ours) == \
                offsetof(CUpti_ActivityKernel10, theirs))
SAME_PLACE(start, start);
SAME_PLACE(end, end);
SAME_PLACE(context, contextId);
SAME_PLACE(name, name);
SAME_PLACE(registers, registersPerThread);
SAME_PLACE(grid, gridX);
SAME_PLACE(block, blockX);
SAME_PLACE(static_shared_bytes, staticSharedMemory);
SAME_PLACE(dynamic_shared_bytes, dynamicSharedMemory);
SAME_PLACE(local_bytes, localMemoryPerThread);
SAME_PLACE(correlation, correlationId);
SAME_PLACE(graph_node, graphNodeId);
static_assert(ptxlab::cupti::driver_domain == CUPTI_CB_DOMAIN_DRIVER_API &&
              ptxlab::cupti::resource_domain == CUPTI_CB_DOMAIN_RESOURCE &&
              ptxlab::cupti::module_loaded_id == CUPTI_CBID_RESOURCE_MODULE_LOADED);
static_assert(static_cast<int>(ptxlab::cupti::Kind::serial) == CUPTI_ACTIVITY_KIND_KERNEL);
static_assert(static_cast<int>(ptxlab::cupti::Kind::concurrent) ==
              CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);

#define SAME_LAYOUT(ours, own, theirs, their)                    \
  static_assert(sizeof(ptxlab::cupti::ours) == sizeof(theirs) && \
                offsetof(ptxlab::cupti::ours, own) == offsetof(theirs, their))
SAME_LAYOUT(ReasonSamples, samples, CUpti_PCSamplingStallReason, samples);
SAME_LAYOUT(PcSamples, address, CUpti_PCSamplingPCData, pcOffset);
SAME_LAYOUT(PcSamples, reasons, CUpti_PCSamplingPCData, stallReason);
SAME_LAYOUT(SampleBatch, places, CUpti_PCSamplingData, pPcData);
SAME_LAYOUT(SamplingAttribute, data, CUpti_PCSamplingConfigurationInfo, attributeData);
SAME_LAYOUT(CallbackData, result, CUpti_CallbackData, functionReturnValue);
SAME_LAYOUT(CallbackData, correlation, CUpti_CallbackData, correlationId);
SAME_LAYOUT(ResourceData, module, CUpti_ResourceData, resourceDescriptor);
SAME_LAYOUT(ModuleResource, cubin, CUpti_ModuleResourceData, pCubin);
SAME_LAYOUT(LoadParameters, image, cuModuleLoadData_params, image);
SAME_LAYOUT(LibraryParameters, options, cuLibraryLoadData_params, libraryOptions);
SAME_LAYOUT(LookupParameters, name, cuLibraryGetKernel_params, name);
SAME_LAYOUT(LaunchParameters, stream, cuLaunchKernel_params, hStream);
SAME_LAYOUT(ExtendedLaunchParameters, function, cuLaunchKernelEx_params, f);
#endif

namespace ptxlab::test {
namespace {

struct Simulated : GpuTool {
  Simulated() {
    std::filesystem::create_symlink(SIMULATED_GPU, path("libnvidia-ml.so.1"));
    variables.insert(variables.end(), {"PTXLAB_DRIVER=" SIMULATED_GPU,
                                       "PTXLAB_CUPTI=" SIMULATED_GPU, "LD_LIBRARY_PATH=" + path()});
    write(
        "add.cu",
        R"(// launch: --grid 'ceil(1024/BLOCK)' --block BLOCK --arg 'f32[1024]=i' --arg 'f32[1024]=1'
#ifndef BLOCK
#define BLOCK 128
#endif
__device__ int launches;
extern "C" __global__ void add(float* sum, const float* term) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (sum[i] != i || (i == 0 && launches++ != 0)) __trap();
#if WAY == 1
  sum[i + (1ll << 40)] = 0;
#elif WAY == 2
  if (i == 77) return;
#elif WAY == 3
  not C++
#endif
  sum[i] += term[i];
})");
  }
};

TEST_CASE_FIXTURE(Simulated, "the instruments' commands work on a GPU") {
  variables.emplace_back("PTXLAB_GPU=h100-sxm");
  check_profiles_on_gpu(*this);
  check_timelines(*this);
  check_faults_on_gpu(*this);
  check_traces_on_gpu(*this);
  const ProcessResult result = run("profile samples/kernels/saxpy.cu --stalls");
  CHECK_CONTAINS(result.errors, "note: no stalls were sampled: this user may not profile the GPU");
  CHECK_CONTAINS(result.output, "Counted on the Simulated GPU");
}

doctest::Approx near(double us) { return doctest::Approx(us).epsilon(0.005); }

TEST_CASE_FIXTURE(Simulated,
                  "bench gives the kernel's time and rates, each sample from the initial state") {
  const Json timed = json("bench add.cu");
  CHECK(timed.at("time_us").get<double>() == near(9));
  CHECK(timed.at("interval_us").at(0) <= timed.at("time_us"));
  CHECK(timed.at("interval_us").at(1) >= timed.at("time_us"));
  CHECK(timed.at("samples") == 20);
  CHECK(timed.at("cache") == "cold");
  CHECK(timed.at("timer") == "cupti");
  CHECK(timed.at("clock_mhz") == 1500);
  CHECK(timed.at("throttled") == false);
  CHECK(timed.at("device") == "Simulated GPU");
  CHECK(timed.at("restored") == Json::array({0}));
  CHECK(timed.at("bytes").at("amount").get<double>() == doctest::Approx(3 * 4096).epsilon(0.01));
  CHECK(timed.at("flops").at("amount") == 1024);

  const Json given = json("bench add.cu --samples 333 --cache warm --bytes '90*BLOCK'");
  CHECK(given.at("samples") == 333);
  CHECK(given.at("bytes").at("per_second").get<double>() == near(1.28e9));
  CHECK(1e3 * json("run add.cu").at("time_ms").get<double>() == near(9));
  CHECK_CONTAINS(output("bench add.cu"), "the median of 20 samples");
  CHECK_CONTAINS(output("bench add.cu --html -"), "The samples, in the order taken");
}

TEST_CASE_FIXTURE(Simulated, "a comparison says faster, slower or tie of its right side") {
  const Json faster = json("bench add.cu --right '-D BLOCK=512'");
  CHECK(faster.at("verdict") == "faster");
  CHECK(faster.at("ratio").get<double>() == near(6.0 / 9));
  CHECK(json("bench add.cu add.cu --left '-D BLOCK=512' --cache warm").at("verdict") == "slower");
  CHECK(json("bench add.cu add.cu").at("verdict") == "tie");
}

TEST_CASE_FIXTURE(Simulated, "throttled samples are dropped and reported") {
  variables.emplace_back("SIMULATED_SLOW=4");
  const Json some = json("bench add.cu");
  CHECK(some.at("throttled") == true);
  CHECK(some.at("dropped_samples") >= 5);
  for (const double sample : some.at("samples_us")) CHECK(sample == near(9));

  variables.back() = "SIMULATED_SLOW=1";
  const Json all = json("bench add.cu");
  CHECK(all.at("throttle_reasons") == "its power limit");
  CHECK(all.at("throttled") == true);
  CHECK(all.at("clock_mhz") == 750);
}

TEST_CASE_FIXTURE(Simulated, "without CUPTI events serve, and without a GPU the model is offered") {
  std::erase(variables, "PTXLAB_CUPTI=" SIMULATED_GPU);
  variables.emplace_back("PTXLAB_CUPTI=/nowhere");
  const ProcessResult result = run("bench add.cu --samples 3 --json");
  CHECK(Json::parse(result.output).at("timer") == "events");
  CHECK_CONTAINS(result.errors, "timed with events, as CUPTI cannot be used: cannot load /nowhere");
  CHECK_CONTAINS(run("sweep add.cu --param BLOCK=32 --repeats 1").errors, "timed with events");
  CHECK(run("bench add.cu --timer cupti").status == 2);
  variables = {"PTXLAB_DRIVER=/nowhere"};
  for (const std::string device : {"auto", "cpu", "gpu"})
    CHECK_CONTAINS(run("bench add.cu --device " + device).errors,
                   "'ptxlab profile --model add.cu'");
}

TEST_CASE_FIXTURE(Simulated, "processes that share a GPU take turns") {
  variables.push_back("SIMULATED_LOG=" + path("log"));
  Process first(command("bench add.cu --samples 2000"), options());
  Process second(command("bench add.cu --samples 2000"), options());
  CHECK(first.wait().status + second.wait().status == 0);
  const std::string log = read_file(path("log"));
  std::vector<std::string_view> turns = split_lines(log);
  CHECK(turns.size() == 2 * 2001);
  turns.erase(std::unique(turns.begin(), turns.end()), turns.end());
  CHECK(turns.size() == 2);
}

TEST_CASE_FIXTURE(Simulated,
                  "a sweep verifies, drops losers, retimes leaders, marks ties and resumes") {
  const std::string sweep =
      "sweep add.cu --param BLOCK=512,32 --param WAY=0..4 -j 1 --out all.json";
  const Json results = json(sweep).at("results");
  REQUIRE(results.size() == 10);
  for (const Json& result : results) {
    INFO(result.dump());
    const std::size_t way = result.at("configuration").at("WAY");
    CHECK(result.at("invalidity") ==
          std::array{"correct", "runtime", "correctness", "compile", "correct"}[way]);
    const bool leads = way % 4 == 0 && result.at("configuration").at("BLOCK") == 512;
    CHECK(result.at("tied_with_best") == leads);
    CHECK(result.value("retimed", false) == leads);
    if (way % 4 == 0) CHECK(result.at("times").at("runtimes").size() == (leads ? 20 : 3));
  }
  CHECK(results.at(2).at("message") ==
        "parameter 0 differs in 1 of 1,024 elements; [77] is 77, not 78");
  CHECK(json(sweep).at("results") == results);
  CHECK_CONTAINS(output("sweep --merge all.json"), "1 other variant shares rank 1");
  CHECK_CONTAINS(run(sweep + " --cache warm").errors, "starting afresh");

  const Json exact = json("sweep add.cu --param BLOCK=512,32 --repeats 9").at("results");
  for (const Json& result : exact) CHECK(result.at("times").at("runtimes").size() == 9);
}

TEST_CASE_FIXTURE(Simulated, "a sweep's verdicts are those of the CPU device") {
  check_sweep_verdicts(*this);
}

TEST_CASE_FIXTURE(Simulated, "what needs the CPU device goes there under auto, and says so") {
  for (const char* line : {"run add.cu --max-instructions 99999", "run add.cu --schedule-seed 1",
                           "sweep add.cu --param BLOCK=32 --objective global_load_sectors"}) {
    const ProcessResult result = run(line);
    CHECK(result.status == 0);
    CHECK_CONTAINS(result.errors, "note: using the CPU device, for ");
    CHECK(run(std::string(line) + " --device gpu").status == 2);
  }
}

TEST_CASE_FIXTURE(Simulated,
                  "a card that is not listed gets a model, which another machine can name") {
  const std::string description = json("devices").at("devices").at(0).at("model");
  const Json here = json("profile add.cu --model");
  const Json& model = here.at("kernels").at(0).at("model");
  CHECK(model.at("gpu") == "simulated-gpu");
  CHECK(model.at("peak_flops_per_second") == 4 * 128 * 2 * 1.5e9);
  CHECK(here.at("target") == "sm_90");
  variables = {"PTXLAB_DRIVER=/nowhere"};
  CHECK(
      json("profile add.cu --model --gpu '" + description + "'").at("kernels").at(0).at("model") ==
      model);
}

TEST_CASE_FIXTURE(Simulated,
                  "a lab labels what it measures, and fails a claim that the times deny") {
  variables.emplace_back("SIMULATED_IDLE=1");
  const ProcessResult result = run("lab divergence");
  CHECK(result.status == 1);
  CHECK_CONTAINS(result.output, "measured on the Simulated GPU");
  CHECK_CONTAINS(result.output, "FAILS");
  CHECK_CONTAINS(output("lab divergence --device cpu"), "none of these times is measured");
}

#ifndef PTXLAB_SANITIZED
TEST_CASE_FIXTURE(Simulated, "exec follows a program's processes on a GPU, and captures a launch") {
  variables.emplace_back("PTXLAB_TIMER=events");  // The agent has CUPTI.
  const std::string once = fmt::format("{} run add.cu -D BLOCK=", tool_program());
  write("program.sh", fmt::format("{0}128 && {0}128 && {0}64 -D WAY=2", once));
  output(
      "exec --device gpu --capture saved -k add --dump-ptx code --report all.json -- sh "
      "program.sh");
  const Json report = Json::parse(read_file(path("all.json")));
  CHECK(report.at("device") == "Simulated GPU");
  CHECK(report.at("notes").empty());
  std::vector<Json> kernels = report.at("kernels");
  std::erase_if(kernels, [](const Json& kernel) { return kernel.at("name") != "add"; });
  REQUIRE(kernels.size() == 2);
  CHECK(kernels[0].at("launches") == 2);
  CHECK(kernels[0].value("time_us", 0.0) == doctest::Approx(2 * (5 + 0.5 * 8)).epsilon(0.01));
  CHECK(kernels[1].value("time_us", 0.0) == doctest::Approx(5 + 0.5 * 16).epsilon(0.01));
  CHECK_CONTAINS(read_file(path(kernels[1].at("file"))), ", 77;");
  CHECK(report.at("captures").size() == 2);
  for (const std::string device : {"gpu", "cpu"}) {
    const ProcessResult replay = run("run saved/add.launch --device " + device);
    CHECK_CONTAINS(replay.output, "[1, 2, 3, 4,");
    CHECK_CONTAINS(replay.errors, "captured on the Simulated GPU, bit for bit");
  }
  CHECK_CONTAINS(run("exec --device gpu -k add -- " + once + "128").errors, "st.global.f32");
}
#endif

}  // namespace
}  // namespace ptxlab::test

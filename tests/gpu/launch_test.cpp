// Choosing the card, and the launches and files that only a GPU can run.
#include "ptx/support/locate.hpp"
#include "ptxlab/jit/unit.hpp"
#include "ptxlab/ptxlab.hpp"
#include "tests/gpu/probed_commands.hpp"
#include "tests/gpu/sweep_verdicts.hpp"

namespace ptxlab::test {
namespace {

std::vector<double> first_buffer(const Json& launch) {
  return launch.at("buffers").at(0).at("values");
}

void nvcc(const GpuTool& tool, const std::string& options) {
  const ProcessResult result =
      run_process(split_words(locate_program("nvcc") + " " + options), tool.options());
  REQUIRE_MESSAGE(result.status == 0, result.errors);
}

GPU_CASE("the card is the default model and target, and a flag that is not honoured says so") {
  const std::string model(Device("gpu").model().name);
  const ProcessResult profile = run("profile samples/kernels/saxpy.cu --model --json --device gpu");
  CHECK_CONTAINS(profile.errors, "--device gpu is not honoured");
  CHECK(Json::parse(profile.output).at("kernels").at(0).at("model").at("gpu") == model);
  CHECK(Json::parse(profile.output).at("target") == jit::nearest_architecture(capability()));
  CHECK_CONTAINS(run("run samples/kernels/saxpy.cu --gpu gt200").errors,
                 "--gpu gt200 has no effect");
}

GPU_CASE("a sweep's verdicts are those of the CPU device") { check_sweep_verdicts(*this); }

GPU_CASE("a profile is that of the CPU device") { check_profiles_on_gpu(*this); }
GPU_CASE("a timeline shows the slow block, and who waits for it") { check_timelines(*this); }
GPU_CASE("a bad access is named by its line") { check_faults_on_gpu(*this); }
HOPPER_CASE("a trace is that of the CPU device") { check_traces_on_gpu(*this); }

GPU_CASE("stalls are laid on the line that waits, or a note says why not") {
  const ProcessResult result =
      run("profile kernels/timed.cu -k chase -D N=1048576 -D SIDE=1024 --stalls --json");
  REQUIRE(result.status == 0);
  const Json kernel = Json::parse(result.output).at("kernels").at(0);
  if (!kernel.contains("sampled_stalls")) {
    CHECK_CONTAINS(result.errors, "no stalls were sampled");
    return;
  }
  double all = 0;
  for (const Json& samples : kernel.at("sampled_stalls")) all += samples.get<double>();
  double on_lines = 0;
  for (const Json& instruction : kernel.at("instructions"))
    on_lines += instruction.at("sampled_stalls").value("long_scoreboard", 0.0);
  CHECK(on_lines > 0.7 * all);
}

GPU_CASE("structs, options for ptxas and named barriers reach the driver") {
  CHECK(first_buffer(json("run kernels/verdicts.cu -k members -D WAY=0")) ==
        std::vector<double>{20, 16, 12, 8});
  const Context context(Device("gpu"));
  const auto hungry = [&](std::vector<std::string> options) {
    const jit::Unit unit(
        jit::read_source(gpu_kernel("verdicts.cu")),
        {.compile = {.defines = {{"WAY", "0"}}, .nvrtc_options = std::move(options)}});
    return unit.load(context).kernel("hungry");
  };
  CHECK(hungry({}).attribute(CU_FUNC_ATTRIBUTE_NUM_REGS) > 100);
  CHECK(hungry({"--maxrregcount=32"}).attribute(CU_FUNC_ATTRIBUTE_NUM_REGS) == 32);
  CHECK(json("occupancy kernels/verdicts.cu -k hungry -D WAY=0").at("blocks_per_sm") ==
        hungry({}).max_blocks_per_sm(32, 0));
}

GPU_CASE("PTX loads with any bytes in its comments and paths") {
  const std::string ptx = "// Größe, 大小\n" + read_file(sample("saxpy.ptx"));
  CHECK(Module(Context(), ptx).kernel_names().size() == 1);
  write("übung/größe.cu", read_file(sample("saxpy.cu")));
  CHECK(json("run übung/größe.cu").at("device") == Device("gpu").name());
}

GPU_CASE("compiled files run their machine code for the card, with or without PTX") {
  write("arch.cu", R"(__global__ void arch(int* out, float scale) {
#ifdef __CUDA_ARCH__
  *out = scale * __CUDA_ARCH__;
#endif
})");
  const std::string sm = std::to_string(capability());
  nvcc(*this, "arch.cu -cubin -o bare.cubin -arch sm_" + sm);
  nvcc(*this, fmt::format("arch.cu -c -o both.o -gencode arch=compute_75,code=compute_75 "
                          "-gencode arch=compute_{0},code=sm_{0}",
                          sm));
  const std::string launch = " --grid 1 --block 1 --arg 'i32[1]' --arg 2";
  for (const std::string file : {"bare.cubin", "both.o"})
    CHECK(first_buffer(json("run " + file + launch)).at(0) == 20 * capability());
  CHECK(json("bench bare.cubin" + launch).at("time_us") < 20);
  CHECK(json("sweep bare.cubin --param B=1,2 --grid B --block 1 --arg 'i32[1]' --arg 2")
            .at("results")
            .at(1)
            .at("invalidity") == "correct");

  const std::string image = read_file(path("bare.cubin"));
  const Context context;
  const Kernel kernel =
      Module::from_machine_code(context, std::as_bytes(std::span(image))).kernel("arch");
  const Buffer<int> out(context, 1);
  kernel.launch({}, out, 1.0F);
  CHECK(out.to_host()[0] == 10 * capability());
  CHECK_CONTAINS(usage_failure([&] { kernel.launch({}, out, 1); }), "is a .f32");
}

HOPPER_CASE("clusters share memory, and a wrong one is explained") {
  for (const int size : {4, 16}) {
    const std::vector<double> next =
        first_buffer(json(fmt::format("run kernels/hopper.cu --cluster {}", size)));
    for (int block = 0; block < 32; ++block)
      CHECK(next.at(block) == block / size * size + (block + 1) % size);
  }
  CHECK_CONTAINS(run("run kernels/hopper.cu --cluster 3").errors,
                 "a grid of 32 is not a whole number of clusters of 3");
}

HOPPER_CASE("a tensor map is an argument, by value or by address") {
  const std::vector<double> plain = first_buffer(json("run kernels/hopper.cu -k box_by_value"));
  const std::vector<double> swizzled =
      first_buffer(json("run kernels/hopper.cu -k box_by_address"));
  for (int row = 0; row < 8; ++row) {
    for (int column = 0; column < 32; ++column) {
      const int element = (8 + row) * 128 + 32 + column;
      CHECK(plain.at(32 * row + column) == element);
      CHECK(swizzled.at(32 * row + (column ^ 4 * row)) == element);
    }
  }
}

HOPPER_CASE("a programmatic launch starts before the kernel ahead of it has ended") {
  const Context context;
  const Module module = jit::load(context, jit::compile(read_file(gpu_kernel("hopper.cu"))).ptx());
  const Kernel primary = module.kernel("primary");
  const Kernel dependent = module.kernel("dependent");
  const Stream stream(context);
  const Buffer<int> cells(context, 3);
  for (const bool programmatic : {false, true}) {
    cells.zero();
    primary.launch({.stream = &stream}, cells);
    dependent.launch({.stream = &stream, .programmatic = programmatic}, cells);
    CHECK(cells.to_host()[2] == (programmatic ? 7 : 0));
  }
}

HOPPER_CASE("sm_90a is chosen where it is needed, and kept through sweeps, PTX and cubins") {
  write("fence.cu", R"(// launch: --grid 1 --block 128 --arg 'i32[128]'
extern "C" __global__ void fence(int* out) {
  asm volatile("wgmma.fence.sync.aligned;");
  out[threadIdx.x] = 3;
})");
  CHECK(first_buffer(json("run fence.cu")).at(127) == 3);
  write("fence.ptx", output("ptx fence.cu --arch sm_90a"));
  nvcc(*this, "fence.cu -cubin -o fence.cubin -gencode arch=compute_90a,code=sm_90a");
  const std::string launch = " --grid G --block 128 --arg 'i32[128]'";
  for (const std::string input : {"fence.cu --arch sm_90a", "fence.ptx"})
    CHECK(json("sweep " + input + launch + " --param G=1,2").at("results").at(1).at("invalidity") ==
          "correct");
  CHECK(first_buffer(json("run fence.cubin -D G=1" + launch)).at(127) == 3);
}

}  // namespace
}  // namespace ptxlab::test

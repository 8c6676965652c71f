// The timing model as `profile` and `sweep` give it.
#include "tests/model/launches.hpp"
#include "tests/support/places.hpp"
#include "tests/tools/json_tool.hpp"

namespace ptxlab::test {
namespace {

std::string sweep_file(const char* name) {
  return fmt::format("{}/tests/model/kernels/sweeps/{}", source_folder(), name);
}

TEST_CASE_FIXTURE(JsonTool, "a sweep sees spills, marks ties, and has the times of profile" *
                                doctest::skip(lacks_nvdisasm())) {
  const std::string launch = sweep_file("sgemm.cu") + " -D N=512 --gpu h100-sxm --sample 2";
  const Json results =
      json("sweep " + launch + " --verify-define N=128 --param MINB=1,2,4").at("results");
  CHECK(results.at(0).at("tied_with_best"));
  CHECK(results.at(1).at("tied_with_best"));
  CHECK_FALSE(results.at(2).at("tied_with_best"));
  const Json& measurements = results.at(2).at("measurements");
  const auto modelled = std::ranges::find(measurements, "modelled_us",
                                          [](const Json& one) { return one.value("name", ""); });
  REQUIRE(modelled != measurements.end());
  CHECK(modelled->at("value") ==
        kernel_of("profile " + launch + " -D MINB=4 --model").at("model").at("time_us"));
}

TEST_CASE_FIXTURE(JsonTool, "the gain of padding a tile is the one that the GPU measured" *
                                doctest::skip(lacks_nvdisasm())) {
  const Json kernel =
      kernel_of("profile " + sweep_file("transpose.cu") +
                " -D TILE=32 -D PAD=0 -D HEIGHT=2 --gpu h100-sxm --model --sample 16");
  const Json& advice = kernel.at("advice").at(0);
  CHECK(advice.at("kind") == "bank-conflict");
  const std::vector<ListedLaunch> all = listed_launches("sweeps");
  const ListedLaunch& padded =
      *std::ranges::find(all, "transpose.cu transpose TILE=32 PAD=1 HEIGHT=2", &ListedLaunch::name);
  const double measured_us = compare_with_gpu(padded, gpu_model("h100-sxm")).measured.at("cold_us");
  CHECK(advice.at("modelled_us").get<double>() == doctest::Approx(measured_us).epsilon(0.15));
  CHECK(kernel.at("model").at("time_us") > 1.5 * measured_us);
}

TEST_CASE_FIXTURE(JsonTool, "a few blocks beyond a full wave are called a tail") {
  write("spin.cu", R"(__global__ void spin(float* x) {
    float v = x[threadIdx.x];
    for (int i = 0; i < 2000; ++i) v = v * v + 1;
    x[threadIdx.x] = v;
  })");
  const auto model = [&](int blocks) {
    return kernel_of(fmt::format("profile spin.cu --grid {} --block 1024 --arg 'f32[1024]' --gpu "
                                 "a100 --model --sample 2",
                                 blocks))
        .at("model");
  };
  // The A100 holds two of these blocks on each of its 108 SMs.
  CHECK(model(216).at("limited_by") == "fp32");
  const Json late = model(234);
  CHECK(late.at("limited_by") == "tail");
  CHECK_CONTAINS(late.value("reason", ""), "the last 18 of these 234");
}

TEST_CASE_FIXTURE(JsonTool, "without SASS the model says that it times an estimate") {
  const Json kernel =
      kernel_of("profile " + source_folder() + "/samples/kernels/saxpy.cu --gpu k20 --model");
  CHECK(kernel.at("model").at("code") == "estimated");
  CHECK_CONTAINS(kernel.at("model").value("why_estimated", ""), "cannot assemble for the k20");
}

}  // namespace
}  // namespace ptxlab::test

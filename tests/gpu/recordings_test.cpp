// Holds the models and the CPU device against what GPUs have recorded. It needs no GPU.
#include "ptxlab/cpu_device.hpp"
#include "tests/gpu/recording.hpp"
#include "tests/support/fixtures.hpp"

namespace ptxlab::test {
namespace {

TEST_CASE("posing as a recorded card, the CPU device has its attributes and gives its results") {
  int cards = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(source_folder() + "/tests/gpu/recordings")) {
    if (file.path().extension() != ".json") continue;
    const auto recording = nlohmann::json::parse(read_file(file.path()));
    INFO(recording.at("card"));
    REQUIRE(recording.at("version") == 1);
    const GpuModel& model = gpu_model(recording.at("model").get<std::string>());
    CHECK(recording.at("card") == model.product);
    cpu_device::set_model(model);
    const Context context{Device("cpu")};
    CHECK(
        nlohmann::json::diff(attributes_of(context.device()), recording.at("attributes")).dump() ==
        "[]");
    CHECK(nlohmann::json::diff(results_on(context), recording.at("results")).dump() == "[]");
    ++cards;
  }
  CHECK(cards > 0);
}

}  // namespace
}  // namespace ptxlab::test

// Probes in other compilers' kernels, and whether ptxas accepts them.
#include "ptx/probes/bounds.hpp"
#include "ptx/probes/counts.hpp"
#include "ptx/probes/steps.hpp"
#include "ptx/probes/times.hpp"
#include "ptx/syntax/parser.hpp"
#include "tests/cpu/launches.hpp"
#include "tests/gpu/probed_device.hpp"
#include "tests/ptx/support.hpp"

namespace ptxlab::test {
namespace {

bool runs(const LaunchToProbe& launch) {
  try {
    Job job(Module(Context(Device("cpu")), launch.ptx), launch.spec);
    std::string printed;
    job.run({.warp_instructions = 200'000}, &printed);
    return true;
  } catch (const Error&) {
    return false;  // The guess does not suit this kernel.
  }
}

TEST_CASE("the corpus has the same counts with probes" *
          doctest::skip(!ir::testing::has_test_data())) {
  const Device device = probed_device();
  unsigned compared = 0;
  for (const ir::testing::Specimen& specimen : ir::testing::corpus()) {
    const std::string text = read_file(specimen.path);
    if (contains(text, "%clock") || contains(text, "%globaltimer") || is_real(device) ||
        ir::parse(text).address_size == 32 || contains(text, "\n.local"))
      continue;
    const std::vector<ptx::Function> kernels = ptx::parse(text).kernels();
    for (const ptx::Function& kernel :
         std::span(kernels).first(std::min<std::size_t>(kernels.size(), 3))) {
      const LaunchToProbe launch{text, guess_launch(kernel)};
      INFO(specimen.path.filename().string(), " ", kernel.name());
      if (!runs(launch)) continue;
      CHECK_NOTHROW(expect_same_counts(launch, device));
      ++compared;
    }
  }
  CHECK((compared >= 30 || is_real(device)));
}

void expect_accepted(const std::string& text, const std::string& kernel,
                     std::array<std::uint32_t, 3> block) {
  const ir::Module module = ir::parse(text);
  const auto found = std::ranges::find(module.functions, kernel, &ir::Function::name);
  const probes::Target target{text, module,
                              static_cast<std::uint32_t>(found - module.functions.begin()),
                              found->required_block.value_or(block), 168};
  std::vector<std::string> probed = {
      probes::add_counting_probes(target).ptx, probes::add_block_probes(target, {4, 2, 1}, 6),
      probes::add_bounds_probes(target, {{0, 0}}).ptx,
      probes::add_cycle_probes(
          target, 2, [](probes::Place place) { return std::optional(place.instruction / 20 % 2); })
          .ptx,
      probes::add_step_probes(target, [](probes::Place place) {
        return place.instruction < 300;
      }).ptx};
  for (std::size_t pass = 0; pass < probed.size(); ++pass) {
    const ir::testing::Assembly assembly = ir::testing::assemble(probed[pass], "-arch sm_90a");
    CHECK_MESSAGE(assembly.accepted, "pass ", pass, ": ", assembly.log.substr(0, 400));
  }
}

TEST_CASE("ptxas accepts every kind of probe" *
          doctest::skip(!ir::testing::has_ptxas() || environment("PTXLAB_SLOW_TESTS").empty())) {
  for (const char* file : {"tests/gpu/kernels/probed.cu", "samples/kernels/hopper_matmul.cu",
                           "tests/gpu/kernels/triton/clustered_product.ptx"}) {
    for (const LaunchToProbe& launch : launches_in(file)) {
      INFO(launch.spec.kernel);
      expect_accepted(launch.ptx, launch.spec.kernel, {64, 2, 1});
    }
  }
  for (const ir::testing::Specimen& specimen : ir::testing::has_test_data()
                                                   ? ir::testing::corpus()
                                                   : std::vector<ir::testing::Specimen>()) {
    const std::string text = read_file(specimen.path);
    if (specimen.kernels == 0 || text.size() > 100'000 ||
        !ir::testing::assemble(text, "-arch sm_90a").accepted)
      continue;
    INFO(specimen.path.filename().string());
    try {
      expect_accepted(text, ptx::parse(text).kernels().front().name(), {64, 1, 1});
    } catch (const Error& error) {
      CHECK_MESSAGE(std::string_view(error.what()).starts_with("cannot probe"),
                    std::string(error.what()));
    }
  }
}

}  // namespace
}  // namespace ptxlab::test

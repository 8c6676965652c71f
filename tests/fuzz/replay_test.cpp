// Runs each target on its inputs in the tree: seeds, and what once made it fail.
#include <map>

#include "tests/fuzz/targets.hpp"
#include "tests/support/fixtures.hpp"

namespace ptxlab::test {
namespace {

TEST_CASE("each input is accepted or refused, and nothing worse") {
  const std::map<std::string, fuzz::Target> targets = {{"ptx", fuzz::ptx},
                                                       {"edit", fuzz::edit},
                                                       {"image", fuzz::image},
                                                       {"npy", fuzz::npy},
                                                       {"module", fuzz::module},
                                                       {"costs", fuzz::costs},
                                                       {"capture", fuzz::capture},
                                                       {"arguments", fuzz::arguments},
                                                       {"tool_output", fuzz::tool_output}};
  unsigned accepted = 0;
  for (const auto& file :
       std::filesystem::recursive_directory_iterator(PTXLAB_SOURCE_DIR "/tests/fuzz/inputs")) {
    if (!file.is_regular_file()) continue;
    INFO(file.path().native());
    const fuzz::Target target = targets.at(file.path().parent_path().filename());
    CHECK_NOTHROW(accepted += fuzz::accepts([&] { target(read_file(file.path())); }) ? 1 : 0);
  }
  CHECK(accepted > 0);
}

}  // namespace
}  // namespace ptxlab::test

// The code generator on the public corpus, whose kernels have no inputs to run on.
#include <dlfcn.h>
#include <doctest/doctest.h>

#include "runtime/cpu/decode/decode.hpp"
#include "runtime/cpu/program/passes.hpp"
#include "runtime/cpu/tier/abi.hpp"
#include "tests/ptx/support.hpp"

namespace ptxlab::cpu {

TEST_CASE("every corpus kernel compiles, unless it is too large" *
          doctest::skip(!ir::testing::has_test_data())) {
  void* library = dlopen(PTXLAB_CODEGEN, RTLD_NOW);
  REQUIRE(library != nullptr);
  const auto& codegen = *static_cast<const Codegen*>(dlsym(library, codegen_symbol));
  unsigned compiled = 0;
  for (const auto& path : ir::testing::ptx_files(PTXLAB_TEST_DATA "/ptx-corpus")) {
    std::optional<LoadedModule> module;
    try {
      module.emplace(ir::testing::read_file(path), 120);
    } catch (const std::exception&) {
      continue;  // The parser's own tests say which files it may refuse.
    }
    const auto& functions = module->ptx().functions;
    for (std::uint32_t kernel = 0; kernel < functions.size(); ++kernel) {
      if (!functions[kernel].is_kernel || !functions[kernel].defined) continue;
      const Program program = decode(*module, kernel);
      if (program.refusal || program.reads_clock) continue;
      const Specialisation shape{
          .block = {kernel % 2 == 0 ? std::array{256U, 1U, 1U} : std::array{16U, 9U, 1U},
                    kernel % 3 == 0},
          .arguments = list_arguments(program)};
      try {
        const CodeRequest request{program, find_live_values(program), shape,
                                  module->constant_bytes(), vector_isa()};
        CHECK(codegen.load(codegen.compile(request)).frame_bytes >= sizeof(WarpFrame));
        ++compiled;
      } catch (const std::exception& error) {
        CHECK_MESSAGE(std::string(error.what()) == "it is too large", path.filename().string(),
                      ": ", functions[kernel].name);
      }
    }
  }
  CHECK(compiled > 100);
}

}  // namespace ptxlab::cpu

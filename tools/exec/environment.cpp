#include "tools/exec/environment.hpp"

#include "ptx/support/disk_cache.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/locate.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/events/events.hpp"

namespace ptxlab::jit {
namespace {

namespace fs = std::filesystem;

constexpr const char* agent_file = "libptxlab_agent.so";

std::string joined(const char* name, std::vector<std::string> parts, std::string_view separator) {
  std::erase(parts, "");
  return fmt::format("{}={}", name, join(parts, separator));
}

std::string put_first(const char* name, const fs::path& path) {
  if (!fs::exists(path)) {
    fail(ErrorKind::usage, "{} is missing; build or install ptxlab again", path.native());
  }
  return joined(name, {path, environment(name)}, ":");
}

/// Kernels that were cached without line information would not load, so clients get other caches.
void set_caches(std::vector<std::string>& variables) {
  const fs::path root = cache_folder();
  std::error_code error;
  if (!root.empty()) fs::create_directories(root / "clients/pycuda", error);
  if (root.empty() || error) {
    variables.emplace_back("PYCUDA_DISABLE_CACHE=1");
    return;
  }
  const fs::path folder = fs::absolute(root / "clients");
  variables.push_back("PTXLAB_CACHE_DIR=" + folder.native());
  variables.push_back("PYCUDA_CACHE_DIR=" + (folder / "pycuda").native());
  variables.push_back("NUMBA_CACHE_DIR=" + (folder / "numba").native());
  variables.push_back("CUPY_CACHE_DIR=" + (folder / "cupy").native());
}

/// PyCUDA runs the nvcc that is in `PATH`, and other clients look for NVRTC under `CUDA_HOME`.
void offer_toolkit(std::vector<std::string>& variables) {
  try {
    const fs::path folder = fs::absolute(locate_program("nvcc")).parent_path();
    variables.push_back(joined("PATH", {environment("PATH"), folder}, ":"));
    if (environment("CUDA_HOME").empty() && environment("CUDA_PATH").empty()) {
      variables.push_back("CUDA_HOME=" +
                          fs::canonical(folder / "nvcc").parent_path().parent_path().native());
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): few programs need a toolkit.
  }
}

/// Most clients load machine code, which has a copy of its PTX only with line information.
std::vector<std::string> with_line_info(const fs::path& libraries) {
  if (libraries.native().find_first_of(":;") != std::string::npos) {
    fail(ErrorKind::usage, "the loader cannot search {}, which has a ':' or ';' in its name",
         libraries.native());
  }
  std::vector<std::string> variables = {
      joined("NVCC_APPEND_FLAGS", {environment("NVCC_APPEND_FLAGS"), "-lineinfo"}, " "),
      put_first("LD_AUDIT", libraries / "libptxlab_line_info.so")};
  set_caches(variables);
  return variables;
}

}  // namespace

std::vector<std::string> client_environment(const fs::path& libraries, const GpuModel& gpu) {
  std::vector<std::string> variables = with_line_info(libraries);
  variables.insert(variables.end(),
                   {put_first("LD_LIBRARY_PATH", libraries),
                    fmt::format("{}={}", cpu::agent_variable, (libraries / agent_file).native()),
                    "PTXLAB_DEVICE=cpu", fmt::format("PTXLAB_GPU={}", to_string(gpu)),
                    put_first("PYTHONPATH", libraries / "python")});
  offer_toolkit(variables);
  return variables;
}

std::vector<std::string> gpu_environment(const fs::path& libraries, bool captures) {
  constexpr const char* injection = "CUDA_INJECTION64_PATH";
  if (const std::string other = environment(injection); !other.empty()) {
    fail(ErrorKind::usage, "{} already names {}, and the driver loads only one tool", injection,
         other);
  }
  std::vector<std::string> variables = with_line_info(libraries);
  variables.push_back(put_first(injection, libraries / agent_file));
  // JAX would take most of the card as one allocation.
  if (captures && environment("XLA_PYTHON_CLIENT_PREALLOCATE").empty())
    variables.emplace_back("XLA_PYTHON_CLIENT_PREALLOCATE=false");
  return variables;
}

}  // namespace ptxlab::jit

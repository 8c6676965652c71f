// One run of a compiler, with no cache: what `compile` does on a miss, here or in a worker.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jit/cache/record.hpp"
#include "ptx/support/scratch.hpp"
#include "ptxlab/jit/compile.hpp"

namespace ptxlab::jit {

struct Compiled {
  std::string ptx;
  std::string log;
  std::map<std::string, std::string> lowered_names;
  /// The files that it included, as it spelled them. Empty if they could not be learnt.
  std::optional<std::vector<std::string>> headers;
};

/// `options.arch` is a name such as "sm_80", which the compiler has.
Compiled run_nvrtc(std::string_view source, const CompileOptions& options);

/// The same through a precompiled header. Empty if that cannot serve, or if the compile fails.
std::optional<Compiled> run_with_precompiled_header(std::string_view source,
                                                    const CompileOptions& options);

/// For a file that NVRTC refuses, as it does one with host code or the host's headers.
Compiled run_nvcc(std::string_view source, const CompileOptions& options);
/// Builds such a file whole, against the driver and the runtime in `libraries`, or for a GPU if
/// that is empty. Returns the path of the program, which is in `scratch`.
std::string build_program(std::string_view source, const CompileOptions& options,
                          const std::string& libraries, const Scratch& scratch);

/// `run_nvrtc`, in a worker process if this one is already compiling. NVRTC takes its compiles one
/// at a time, however many threads ask.
Compiled run_nvrtc_anywhere(std::string_view source, const CompileOptions& options);
/// From now on that always uses a worker. While NVRTC compiles, its own handler of SIGINT ends the
/// process, which an interpreter must survive. Call it before the first compile.
void keep_nvrtc_out_of_process();

/// NVRTC, or nvcc if that can compile what NVRTC cannot.
Compiled run_compiler(std::string_view source, const CompileOptions& options);
inline constexpr std::string_view host_code_note =
    "note: NVRTC compiles device code only. Put host code and its headers under #ifndef "
    "__CUDACC_RTC__";

/// Those for NVRTC and those for nvcc, which takes both.
std::vector<std::string> all_options(const CompileOptions& options);
/// Those of them that are meant for ptxas, as it spells them.
std::vector<std::string> options_for_ptxas(const CompileOptions& options);

/// The standard headers that give way to the user's own.
std::vector<std::string> replaced_headers(std::string_view source, const CompileOptions& options);

PTXLAB_FIELDS(Compiled, ptx, log, lowered_names, headers);
PTXLAB_FIELDS(CompileOptions, name, defines, include_paths, headers, instances, arch, line_info,
              nvrtc_options, cache, precompile_headers, nvcc_options);

}  // namespace ptxlab::jit

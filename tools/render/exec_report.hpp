// What the renderers of a program's report share.
#pragma once

#include <string>

#include "ptxlab/render_exec.hpp"
#include "tools/render/text.hpp"

namespace ptxlab::render {

/// Launches of one kernel, in the form that the renderers of `profile` take.
struct ProfiledKernel {
  ProfiledKernel(const ExecReport& report, std::size_t kernel, const LaunchConfig& config,
                 const Profile& profile);

  jit::Inspection inspection;
  Launch launch;
};

/// "saxpy: 3 launches, blocks of 256".
std::string heading_of(const jit::ExecKernel& kernel);
/// "3 launches of 2 kernels on the CPU device, emulating the a100. The program exited with 0."
std::string describe_run(const jit::ExecResult& result);

/// Places in `result.kernels`.
std::vector<std::size_t> slowest_first(const jit::ExecResult& result);
/// "PTX", "SASS", or "none" if the code was not seen.
std::string_view code_kind(const jit::ExecResult& result, const jit::ExecKernel& kernel);

void write_gpu_kernels(Text& text, const jit::ExecResult& result);
void write_captures(Text& text, const jit::ExecResult& result);

/// The JSON of the whole report but for its launches, with a page for each profiled kernel.
std::string exec_page_data(const ExecReport& report);

}  // namespace ptxlab::render

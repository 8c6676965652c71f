// What the known clients need in their environment to run on the CPU device, or to be followed
// on a GPU.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ptxlab/gpu_model.hpp"

namespace ptxlab::jit {

/// "NAME=VALUE" for each. `libraries` is the folder of the CPU device.
std::vector<std::string> client_environment(const std::filesystem::path& libraries,
                                            const GpuModel& gpu);
/// The same for NVIDIA's driver. None of these changes what a kernel computes.
std::vector<std::string> gpu_environment(const std::filesystem::path& libraries, bool captures);

}  // namespace ptxlab::jit

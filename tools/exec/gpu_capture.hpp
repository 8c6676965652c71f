// Captures a launch on NVIDIA's driver, from the callbacks around the call that makes it.
#pragma once

#include "tools/exec/capturer.hpp"
#include "tools/exec/gpu_functions.hpp"

namespace ptxlab::jit {

struct GpuLaunchCall {
  CUfunction function = nullptr;
  LaunchConfig config;
  CUstream stream = nullptr;
  void** arguments = nullptr;
  void** extra = nullptr;
};

/// Whether the launch only adds a node to a graph.
bool is_into_graph(const GpuLaunchCall& call);

/// Waits for the stream, and reads the memory.
Capturer::Draft begin_gpu_capture(const Capturer& capturer, const GpuFunction& function,
                                  const GpuLaunchCall& call);
/// False if the kernel failed.
bool await_launch(const GpuLaunchCall& call);

}  // namespace ptxlab::jit

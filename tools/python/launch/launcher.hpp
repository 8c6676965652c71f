// Launches one kernel with Python's values.
#pragma once

#include "ptxlab/cpu_device.hpp"
#include "tools/python/launch/arguments.hpp"
#include "tools/python/launch/program.hpp"

namespace ptxlab::python {

class Launcher {
 public:
  /// `kernel` is its exact name.
  Launcher(std::shared_ptr<Program> owner, const std::string& kernel);
  Launcher(Launcher&&) = default;

  /// As `Kernel.launch` takes them: the grid, the block and the arguments, and after those a value
  /// for each of the `keywords`, which may be null.
  void launch(nb::handle callee, std::span<PyObject* const> positional, PyObject* keywords);

  std::shared_ptr<Program> program;
  ptx::Signature signature;
  std::vector<Parameter> parameters;

 private:
  struct Loaded {
    Kernel kernel;
    std::uint32_t allowed_shared_bytes = 0;
  };

  void launch_on_cpu(const LaunchConfig& config, Arguments& arguments, double timeout_seconds);
  void launch_on_gpu(LaunchConfig config, Arguments& arguments, nb::handle stream,
                     double timeout_seconds);
  const Kernel& kernel_for(int gpu, const LaunchConfig& config);

  std::map<int, Loaded> loaded_;  ///< By GPU. The GIL guards it.
};

/// From a number, or a sequence of up to three. `what` is for messages.
Dim3 extent_of(const char* what, nb::handle value);

/// To Python's `sys.stdout`, which a notebook shows.
void print_output(const std::string& text);

}  // namespace ptxlab::python

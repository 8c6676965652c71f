// A compiled unit, and its modules on the devices that it has been launched on.
#pragma once

#include <map>
#include <mutex>

#include "ptxlab/jit/unit.hpp"
#include "tools/python/launch/waiting.hpp"

namespace ptxlab::python {

/// The right to use the CPU device or an instrument, which one task has at a time. A fault leaves
/// the CPU device unusable until all its modules are gone, so the end of a turn sees to that.
class Turn {
 public:
  /// With a model, the turn is on the CPU device, which poses as that.
  Turn(Task& task, const GpuModel* model);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

 private:
  std::unique_lock<std::timed_mutex> lock_;
};

class Program {
 public:
  /// `device` is empty for the CPU device.
  Program(jit::Unit built, std::optional<Device> device, bool follows)
      : unit(std::move(built)), gpu(device), follows_arrays(follows) {}

  /// Loads it on first use. The first needs a turn, and its result must not outlive that.
  const Module& on_cpu();
  const Module& on_gpu(int ordinal);

  /// In each module, now and whenever one is loaded.
  void set_variable(Task& task, const std::string& name, const std::string& bytes);
  std::string variable(Task& task, const std::string& name);

  const jit::Unit unit;
  const std::optional<Device> gpu;
  const bool follows_arrays;  ///< No GPU was named, so a launch goes to that of its arrays.

 private:
  [[nodiscard]] Module load(const Device& device) const;

  std::recursive_mutex mutex_;
  std::shared_ptr<std::optional<Module>> on_cpu_ = std::make_shared<std::optional<Module>>();
  std::map<int, Module> on_gpus_;
  std::map<std::string, std::string> variables_;
};

}  // namespace ptxlab::python

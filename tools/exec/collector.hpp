// Gathers what the agents report into one result, whose size does not grow with the launches.
#pragma once

#include <atomic>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "tools/exec/gpu_collector.hpp"

namespace ptxlab::jit {

class Collector {
 public:
  explicit Collector(ExecResult& result) : result_(result), gpu_(result) {}

  void add(std::string_view message);
  /// Does what had to wait for the program to end.
  void finish(const std::atomic<bool>& is_interrupted);

 private:
  void add_module(ModuleMessage report);
  void add_launch(LaunchMessage report);

  ExecResult& result_;
  GpuCollector gpu_;
  std::vector<DraftMessage> drafts_;
  std::map<std::string, std::size_t> modules_;
  std::map<std::tuple<std::size_t, std::string, Position>, std::size_t> kernels_;
};

}  // namespace ptxlab::jit

// Gathers what the agents on a GPU report. Code is unpacked only once the program has ended, so
// that the program never waits for that.
#pragma once

#include <map>
#include <tuple>

#include "tools/exec/protocol.hpp"

namespace ptxlab::jit {

class GpuCollector {
 public:
  explicit GpuCollector(ExecResult& result) : result_(result) {}

  void add_image(std::uint64_t id, std::string bytes);
  void add_function(FunctionMessage function);
  void add_launches(const std::vector<GpuLaunchMessage>& launches);
  void count_process(bool is_starting) { running_ += is_starting ? 1 : -1; }

  /// Fills in the modules, and saves them if that was asked for.
  void finish();

 private:
  struct Image {
    std::string bytes;
    std::optional<std::size_t> module;
  };

  void sort_launches();

  ExecResult& result_;
  std::map<std::string, Image> images_;  ///< By digest. The empty one stands for unseen code.
  std::map<std::uint64_t, std::string> digests_;
  std::map<std::uint64_t, std::pair<Image*, std::string>> functions_;
  std::map<std::tuple<std::size_t, std::string, Position>, std::size_t> kernels_;
  std::map<std::pair<std::uint64_t, Position>, std::size_t> kernels_by_id_;
  std::vector<std::uint64_t> ends_ns_;  ///< Of `result_.launches`.
  std::uint64_t untimed_ = 0;
  int running_ = 0;
};

}  // namespace ptxlab::jit

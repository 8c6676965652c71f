// A kernel with its arguments made, checked and on the device.
#pragma once

#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ptx/syntax/signature.hpp"
#include "ptxlab/job.hpp"
#include "runtime/harness/capture/restored.hpp"

namespace ptxlab {

struct DeviceArray {
  static constexpr std::size_t guard_bytes = 32 << 10;

  HostArray initial;
  Memory memory;
  std::string identity;  ///< As from `buffer_identity`.
  /// These two are kept by `Replay`.
  std::optional<Memory> pristine;
  bool is_dirty = false;
  std::vector<Memory> guards;  ///< Before and after it, if it has any.
  std::optional<BufferResult::Member> member;
  /// For a buffer of a capture's: all its memory, and the buffer's place in that.
  std::shared_ptr<const capture::Restored> restored;
  capture::BufferPlace captured;
};

/// By `BufferResult::parameter`.
using DeviceArrays = std::map<std::size_t, std::shared_ptr<DeviceArray>>;

/// The shape of a launch, for which this makes the opt-ins.
LaunchConfig configure(const Kernel& kernel, const LaunchSpec& spec);

class PreparedLaunch {
 public:
  /// Takes each of `earlier` that is what `spec` describes, as it is now, in place of making it.
  /// Throws a usage `Error` that names the part of `spec` at fault.
  PreparedLaunch(const Module& module, const LaunchSpec& spec, DeviceArrays earlier = {},
                 bool guarded = false);

  /// Only queues it.
  void launch() const { kernel.launch_with(config, arguments_); }
  [[nodiscard]] std::span<const Argument> arguments() const { return arguments_; }

  /// Describes a store to a guard zone since the last call; empty if there was none.
  [[nodiscard]] std::string check_guards() const;

  Kernel kernel;
  LaunchConfig config;
  DeviceArrays arrays;
  std::shared_ptr<const capture::Restored> restored;  ///< Null unless it replays a capture.

 private:
  void restore(const Module& module, const LaunchSpec& spec, DeviceArrays& earlier);
  std::vector<std::byte> make_argument(const std::string& text, const ir::Parameter& parameter,
                                       const Definitions& definitions, DeviceArrays& earlier);

  DeviceArray& make_array(std::string_view text, std::size_t number, const Definitions& definitions,
                          DeviceArrays& earlier);

  bool guarded_;
  std::size_t next_number_;                                ///< For a struct's further buffers.
  std::map<std::size_t, std::future<HostArray>> filling_;  ///< Only while it is being made.
  std::vector<std::vector<std::byte>> values_;
  std::vector<Argument> arguments_;
  std::vector<Memory> tensor_maps_;  ///< Those that are passed by address.
};

}  // namespace ptxlab

// How a selector such as "auto" or "gpu:1" becomes a device.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ptxlab/device.hpp"

namespace ptxlab {

struct Selector {
  enum class Kind : std::uint8_t { automatic, cpu, gpu };

  /// Empty text stands for `PTXLAB_DEVICE`. Throws a usage `Error` for a wrong one.
  explicit Selector(std::string_view text);

  Kind kind = Kind::automatic;
  std::optional<unsigned> ordinal;
};

/// As `select_gpu`, but unless the selector has a number, the processes that MPI or Slurm started
/// on this machine take its GPUs in turn.
GpuSurvey select_gpu_for_rank(std::string_view selector);

/// `PTXLAB_DRIVER`, or else the driver's soname.
std::string nvidia_driver_name();

/// What `Device` takes for a GPU that was selected.
inline std::string selector_of(const Device& gpu) { return "gpu:" + std::to_string(gpu.raw()); }

}  // namespace ptxlab

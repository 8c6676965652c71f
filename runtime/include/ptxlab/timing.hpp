// Models how long a GPU would take over a launch that was profiled on the CPU device.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ptxlab/annotate.hpp"
#include "ptxlab/gpu_model.hpp"
#include "ptxlab/profiler.hpp"
#include "ptxlab/timer.hpp"
#include "ptxlab/timing_parameters.hpp"

namespace ptxlab {

/// Why a warp does not issue.
enum class Stall : std::uint8_t {
  global_memory,
  shared_memory,
  dependency,
  pipe_busy,
  barrier,
  branch,
  not_selected
};
inline constexpr std::size_t stall_count = 7;
std::string_view to_string(Stall stall);

/// For each `Stall`, its part of all the cycles of all warps. What is left over is issuing.
using Stalls = std::array<double, stall_count>;

struct ModelledTime {
  /// A time during which a warp of the modelled SM issues, or else waits for one reason.
  struct Interval {
    std::uint32_t warp = 0;
    double begin = 0;
    double end = 0;
    std::optional<Stall> stall;
  };
  /// When and where a block runs. An SM has `blocks_per_sm` slots.
  struct Placement {
    std::uint32_t sm = 0;
    std::uint32_t slot = 0;
    double begin_us = 0;
    double end_us = 0;
  };
  struct Utilisation {
    std::string unit;  ///< "dram", "l2", "load_store", "issue", "fp32", "fp64" and so on.
    double share = 0;
  };

  /// What following one piece of the kernel's advice could give.
  struct Gain {
    std::uint32_t advice = 0;  ///< Its place in `FunctionReport::advice`.
    double time_us = 0;        ///< Of the launch without the cost that it names.
  };

  std::string gpu;
  double time_us = 0;
  double cycles = 0;  ///< On the busiest SM, without the cost of launching.
  /// The busiest unit; or "latency", "dependencies", "barriers", "tail" or "launch".
  std::string limited_by;
  std::vector<Utilisation> utilisation;  ///< The busiest first.
  std::uint32_t blocks_per_sm = 0;       ///< That are resident at once, as is `warps_per_sm`.
  std::uint32_t warps_per_sm = 0;
  double waves = 0;
  double sm_share = 0;     ///< The part of all the SMs' slots that the grid can fill at once.
  double l1_hit_rate = 0;  ///< Of the sectors that global and local loads ask for.
  double l2_hit_rate = 0;  ///< Of those that miss the L1.

  double flops = 0;  ///< The launch's point on a roofline, and the two roofs.
  double dram_bytes = 0;
  double peak_flops_per_second = 0;
  double peak_bytes_per_second = 0;

  Stalls stalls{};
  /// Where warps waited, by `FunctionReport::index` and then by instruction.
  std::vector<std::vector<Stalls>> stalls_by_instruction;
  std::vector<Interval> picture;  ///< Of the first cycles.
  /// By block, if the blocks differ in length and there are no more than 4,096.
  std::vector<Placement> placements;
  /// The global memory that the launch reads, plus that which it writes: what any GPU must move.
  double footprint_bytes = 0;
  /// Work of the launch that the model gives too little time to, such as "texture misses".
  std::vector<std::string> left_out;
  std::string reason;  ///< `limited_by` in a few sentences, with what would help.
  /// Why the machine code was estimated from the PTX; empty if the SASS itself was timed.
  std::string why_estimated;
  CacheState cache = CacheState::cold;
  double machine_instructions = 0;  ///< That the launch's warps issue.
  std::vector<Gain> gains;
};

struct ModelOptions {
  const GpuModel* gpu = nullptr;  ///< Null for `local_gpu_model()`.
  std::optional<TimingParameters> parameters;
  /// A report on the same PTX. It has the advice, and stands in for `machine_code`.
  const Report* report = nullptr;
  std::uint32_t registers = 32;  ///< For each thread, where no report gives them.
  std::uint32_t barriers = 1;    ///< As in `Resources`, where no report gives them.
  /// The same PTX as ptxas assembled it for `gpu`, from `jit::machine_code_of`. Without its SASS,
  /// the model times an estimate of the machine code.
  const std::map<std::string, MachineCode>* machine_code = nullptr;
  CacheState cache = CacheState::cold;
  bool gains = false;  ///< Model the launch again for each of the first pieces of advice.
};

/// The profile must have been taken with `ProfileOptions::record`. One profile serves for any GPU.
/// Throws an `Error` if that GPU could not launch it.
ModelledTime model_time(const Profile& profile, const ModelOptions& options = {});

/// A profile's totals for the instructions and accesses as ptxas merged, split or added them. `ptx`
/// is what was profiled, on either device. Empty if `machine_code` lacks the kernel's SASS.
std::optional<Totals> machine_totals(const Profile& profile, std::string_view ptx,
                                     const std::map<std::string, MachineCode>& machine_code);

}  // namespace ptxlab

// One run of a kernel over its grid.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ptxlab/gpu_model.hpp"
#include "runtime/cpu/program/fault.hpp"
#include "runtime/cpu/program/loaded_module.hpp"
#include "runtime/cpu/program/program.hpp"
#include "runtime/cpu/state/output.hpp"
#include "runtime/cpu/state/shuffler.hpp"
#include "runtime/cpu/state/warp.hpp"

namespace ptxlab::cpu {

class KernelCode;
class KernelVersions;
struct ClockModel;

/// What the launches of one context have in common.
struct LaunchHost {
  /// Why they must all end, once one must. Both tiers poll it, and a signal handler may set it.
  std::atomic<FaultKind> stop = FaultKind::none;
  static constexpr std::uint64_t default_heap_bytes = 8 << 20;
  std::atomic<std::uint64_t> heap_limit = default_heap_bytes;
  std::atomic<std::uint64_t> heap_used = 0;

  /// For how many seconds a launch must stay stuck to count as deadlocked. Empty while other work
  /// or the host could still release it.
  [[nodiscard]] virtual std::optional<double> deadlock_patience() const = 0;
  virtual void launch_ended(const LaunchEvent& event) = 0;
  /// Whom to tell before each launch; null if nobody.
  [[nodiscard]] virtual decltype(Agent::launch_beginning) launch_watcher() const = 0;

 protected:
  ~LaunchHost() = default;
};

struct LaunchSettings {
  std::optional<Observer> observer;
  Limits limits;
  OutputCallback output = nullptr;
  void* output_self = nullptr;
  std::optional<std::uint64_t> schedule_seed;
  const GpuModel* modelled_clock = nullptr;  ///< The GPU whose cycles the clock follows.

  [[nodiscard]] bool guards_memory() const { return observer && observer->guards_memory; }
};

/// The first time in a launch that something went wrong without ending it.
struct Warning {
  std::atomic<bool> is_raised = false;
  Fault fault;
};

/// What an observer is told of an operation. Any other value means only the access that it makes,
/// and is its place in `ThreadBlock::permits`.
using Watch = std::uint32_t;
inline constexpr Watch watch_nothing = UINT32_MAX;
inline constexpr Watch watch_everything = UINT32_MAX - 1;

struct GridLaunch {
  const LoadedModule* module = nullptr;
  const Program* program = nullptr;
  std::shared_ptr<KernelVersions> versions;  ///< Null if it must be interpreted.
  std::uint32_t kernel = 0;
  Index3 grid;
  Index3 block;
  Index3 cluster{1, 1, 1};  ///< One block, unless the program uses clusters.
  bool is_explicit_cluster = false;
  std::uint32_t dynamic_shared_bytes = 0;
  std::vector<std::byte> parameters;
  bool cooperative = false;
  std::uint64_t work = 0;

  LaunchHost* host = nullptr;
  LaunchSettings settings;
  std::uint32_t threads = 1;
  std::uint64_t stack_limit = 0;  ///< The context's, in bytes for each thread.
  /// Why a GPU would not have got as far as this launch, for an observer.
  std::string caveat;
  std::uint32_t sm_count = 1;
  std::uint32_t warps_per_sm = 64;
  std::uint64_t resident_clusters = 1;  ///< The most that the GPU model would hold at once.
  std::uint64_t id = 0;

  // Set by `run_grid`.
  LaunchPlan plan;
  /// For each operation, if the observer wants only some instructions.
  std::vector<Watch> watches;
  std::uint32_t permits = 0;
  std::shared_ptr<KernelCode> code;
  std::vector<Range> argument_ranges;  ///< The allocation of each pointer that `code` knows of.
  std::vector<std::uint64_t> chosen_clusters;  ///< By the observer; empty if all are to run.
  void* observer_self = nullptr;     ///< For events about memory, which outlives the launch.
  std::optional<Shuffler> shuffler;  ///< With a schedule seed.
  std::shared_ptr<const ClockModel> clock;
  std::vector<std::array<Row32, 3>> thread_indices;  ///< `%tid` for each warp of a block.
  std::uint64_t grid_workspace = 0;                  ///< Of a cooperative launch.
  KernelOutput output;
  Warning overrun;  ///< An access to the padding after an allocation.
  Warning passed_limit;
  /// It polled memory that a host thread can write, so it can never be called deadlocked.
  std::atomic<bool> polls_host_memory = false;

  [[nodiscard]] std::uint32_t block_threads() const { return block.x * block.y * block.z; }
  [[nodiscard]] std::uint64_t block_count() const {
    return std::uint64_t{grid.x} * grid.y * grid.z;
  }
  [[nodiscard]] std::uint32_t cluster_blocks() const { return cluster.x * cluster.y * cluster.z; }
  [[nodiscard]] std::uint64_t clusters_to_run() const {
    return chosen_clusters.empty() ? block_count() / cluster_blocks() : chosen_clusters.size();
  }
  /// The index of the cluster that is `nth` to start.
  [[nodiscard]] std::uint64_t nth_cluster(std::uint64_t nth) const {
    // Blocks that wait for earlier ones rely on starting in order, as they do on a GPU.
    if (shuffler && !program->waits_for_blocks) nth = shuffler->permute(nth, clusters_to_run());
    return chosen_clusters.empty() ? nth : chosen_clusters[nth];
  }
  [[nodiscard]] std::uint32_t shared_bytes() const {
    return program->dynamic_shared_offset + dynamic_shared_bytes;
  }
};

}  // namespace ptxlab::cpu

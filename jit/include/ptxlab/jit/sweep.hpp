// Compiles, verifies and ranks the variants of a kernel. docs/sweep.md is the guide.
#pragma once

#include <functional>

#include "ptxlab/cpu_device.hpp"
#include "ptxlab/host_array.hpp"
#include "ptxlab/jit/sweep_results.hpp"
#include "ptxlab/jit/unit.hpp"
#include "ptxlab/timer.hpp"

namespace ptxlab::jit {

/// "NAME=1,2,4". A value can be a range: "1..8", "32..256+32" or "1..64*2".
Parameter parse_parameter(std::string_view text);

enum class Strategy : std::uint8_t { exhaustive, random, guided };

struct Shard {
  unsigned index = 0;
  unsigned count = 1;

  /// What `mpirun`, `srun` or a Slurm job array says of this process; otherwise the whole. Where
  /// each job of an array has several tasks, every task of every job gets its own.
  static Shard from_environment();
};

struct SweepProgress {
  std::size_t done = 0;
  std::size_t planned = 0;
  const Trial* latest = nullptr;
};

struct SweepOptions {
  UnitOptions unit;    ///< A configuration adds its values to `unit.compile.defines`.
  std::string device;  ///< As for `Device`.
  std::vector<Parameter> parameters;
  std::vector<std::string> constraints;  ///< Expressions that must not be 0.
  /// If given, its `top` best are the only configurations, and it supplies the parameters.
  std::optional<SweepResults> earlier;
  std::size_t top = 10;

  Strategy strategy = Strategy::exhaustive;
  std::size_t budget = 0;     ///< Variants; 0 for all if exhaustive, and else for 100.
  double budget_seconds = 0;  ///< No variant starts after this long; 0 for no limit.
  std::uint64_t seed = 0;
  Shard shard;
  unsigned jobs = 0;  ///< Worker processes; 0 for one on each core.

  /// Outputs are held against the `.npy` files in `expect`, by parameter; else against those of
  /// `reference`, whose missing values are the first configuration's; else of the first
  /// variant that most of a sample of the others agree with.
  std::map<std::size_t, std::string> expect;
  Definitions reference;
  std::vector<std::size_t> outputs;  ///< Parameters to compare; by default those that it changes.
  Tolerance tolerance;
  Definitions verify_defines;  ///< Replace defines while verifying, to make the problem smaller.

  std::string objective;  ///< An expression over measurements; by default, the device's own.
  unsigned repeats = 7;   ///< Timed launches, after one to warm up.
  cpu_device::Limits limits{.seconds = 30};

  /// Gets each result as it comes. What it holds of the same sweep is not tried again.
  std::string results_file;
  /// These are called from any thread, but one at a time.
  std::function<void(const SweepProgress&)> on_progress;
  std::function<void(const std::string&)> on_note;

  std::optional<CacheState> cache;  ///< For a GPU's samples or the model; cold by default.
  /// On a GPU, a clear loser gets fewer than `repeats` samples and a close contender more, and the
  /// leaders are timed again at the end. Without this, each gets exactly `repeats`.
  bool adaptive = true;
  /// On the CPU device, count and model only about this many blocks of each variant; 0 for all.
  /// Verifying still runs them all.
  std::uint64_t sample_blocks = 0;
};

/// A variant that fails is a result. This throws only if the sweep itself cannot be made.
SweepResults sweep(const Source& source, const SweepOptions& options);

}  // namespace ptxlab::jit

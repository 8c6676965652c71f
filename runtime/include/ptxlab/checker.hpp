// Finds faults of memory, ordering and convergence in launches.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ptxlab/context.hpp"
#include "ptxlab/report.hpp"

namespace ptxlab {

struct Finding {
  enum class Kind : std::uint8_t {
    out_of_bounds,
    misaligned,
    use_after_free,
    uninitialized,
    race,
    barrier_divergence,
    bad_mask,
    deadlock,
    gpu_limit,       ///< The CPU device runs it, but it passes a limit of a GPU's.
    missing_wait,    ///< Registers are used while a `wgmma` still has them.
    missing_fence,   ///< `wgmma.fence` or `fence.proxy.async`.
    bad_byte_count,  ///< An mbarrier's phase ends before a copy that signals it.
    early_exit,      ///< A block exits while its shared memory is in use.
    bad_descriptor,  ///< That of a `wgmma` does not fit the tile that it reads.
  };

  /// A thread at an instruction.
  struct Party {
    std::string action;      ///< Such as "4-byte shared store".
    std::uint32_t line = 0;  ///< In the PTX.
    std::string instruction;
    std::optional<SourceLine> source;
    std::array<std::uint32_t, 3> block{};
    std::array<std::uint32_t, 3> thread{};
  };

  Kind kind = Kind::out_of_bounds;
  std::string
      kernel;  ///< Empty for a copy that the host asked for. Its party has only an `action`.
  std::string message;
  std::string allocation;  ///< Such as "shared array 'tile'"; empty if none is concerned.
  /// Of the first time that it happened. The one at fault comes first; a race has the other side.
  std::vector<Party> parties;
  /// How many times threads did the same at these lines.
  std::uint64_t count = 1;
};

/// "out-of-bounds", "use-after-free" and so on.
std::string_view to_string(Finding::Kind kind);

struct CheckOptions {
  std::vector<std::string> parameter_names;  ///< To name the buffers that they point to.
  /// If set, this gets each launch's or copy's findings as it ends, and `take` does not. It runs on
  /// a thread of the device's, and must neither throw nor call the driver.
  std::function<void(std::vector<Finding>)> deliver;
  bool bounds_only = false;  ///< Looks only at where accesses go, which is much quicker.
  /// If not 0, about this many blocks run, the first and the last among them. All run if they may
  /// wait for each other.
  std::uint64_t sample_blocks = 0;
  /// Checks one block after another from the start, with no attempt to show in parallel that there
  /// is nothing to find. The findings are the same.
  bool in_order = false;
};

/// Checks every launch in a context while it lives. A bad access is skipped, so that the launch
/// goes on to further findings. A context has one instrument at a time.
///
/// Device memory that is allocated meanwhile starts uninitialised, and the host faults if it
/// follows a pointer to it. Older memory is taken to be initialised.
///
/// On a GPU it uses probes, as `Profiler` does, and finds only accesses that are out of bounds or
/// misaligned. Memory that the wrapper did not allocate must be an argument of the launch.
class Checker {
 public:
  explicit Checker(const Context& context, CheckOptions options = {});
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker();

  /// Waits for the context, then gives the findings since the last call. A launch that ended in a
  /// finding, such as a deadlock, has still left its context unusable; that does not throw here.
  std::vector<Finding> take();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ptxlab

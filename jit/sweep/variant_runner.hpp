// A worker's side of a sweep: it builds one variant at a time, and runs it on the CPU device.
#pragma once

#include <optional>

#include "jit/cache/record.hpp"
#include "jit/compile/compiler.hpp"
#include "ptxlab/jit/assemble.hpp"
#include "ptxlab/jit/run.hpp"
#include "ptxlab/jit/sweep_results.hpp"
#include "ptxlab/timer.hpp"

namespace ptxlab::jit {

/// Buffers, by parameter.
using Outputs = std::map<std::size_t, HostArray>;

/// All that decides a variant's result, but its configuration.
struct SweepSetup {
  Source source;
  std::vector<Source> linked;
  CompileOptions compile;
  LaunchSpec launch;
  bool launch_comments = true;
  std::string gpu;
  std::string device;
  std::string objective;
  unsigned repeats = 1;
  cpu_device::Limits limits;
  Definitions verify_defines;
  std::vector<std::size_t> outputs;
  Tolerance tolerance;
  Outputs expected;
  int runs_on = 0;  ///< The GPU's compute capability; 0 for the CPU device.
  CacheState cache = CacheState::cold;
  bool adaptive = true;
  std::uint64_t sample_blocks = 0;
};

/// All that a GPU needs for a launch. Without a cubin, its driver assembles the PTX.
struct Launchable {
  std::string ptx;
  std::vector<std::byte> cubin;
  LaunchSpec launch;
};

struct Built {
  Trial trial;
  /// Only for a GPU. The last is the one to verify, which differs if that has its own defines.
  std::vector<Launchable> launches;
};

struct ReferenceQuality {
  std::vector<std::string> doubts;  ///< Why a match with it would prove less than it seems to.
  bool is_useless = false;          ///< Even a variant that does nothing useful could match.

  void add(std::size_t parameter, const HostArray& initial, const HostArray& output,
           const Tolerance& tolerance);
  void add_unchanged(const std::map<std::size_t, bool>& changed, const Outputs& outputs);
};

struct BoundsCheck {
  std::string fault;    ///< Empty if no access was out of bounds.
  std::string why_not;  ///< Empty if the check could be made.
};

/// Which of a reference's buffers are compared, given for each whether the reference changed it.
std::vector<std::size_t> choose_outputs(const SweepSetup& setup,
                                        const std::map<std::size_t, bool>& changed);
std::string describe_wrong_size(std::size_t parameter, std::size_t actual, std::size_t expected);
std::string describe_mismatch(std::size_t parameter, const Comparison& found,
                              std::string_view actual, const HostArray& expected);

/// A step that throws has failed the variant.
class VariantRunner {
 public:
  explicit VariantRunner(SweepSetup setup);

  Built build(const Definitions& configuration);
  /// What the variant writes, to serve as the reference.
  [[nodiscard]] std::pair<Outputs, ReferenceQuality> outputs() const;
  [[nodiscard]] Trial measure() const;
  /// For a leader that `measure` has not checked in full. In a GPU's sweep, a few blocks run.
  [[nodiscard]] BoundsCheck check_bounds() const;

 private:
  [[nodiscard]] Unit make_unit(const Definitions& changes) const;
  [[nodiscard]] Assembly assemble_kernel(const Unit& unit) const;
  [[nodiscard]] Context open_context() const;
  [[nodiscard]] std::string find_stray_access(const Unit& unit, std::uint64_t sample_blocks,
                                              const cpu_device::Limits& limits) const;
  void require_in_bounds(const Unit& unit, bool in_all_blocks) const;
  /// Empty if they are as expected.
  [[nodiscard]] std::string mismatch_in(const RunResult& result) const;

  SweepSetup setup_;
  Trial trial_;
  std::optional<Unit> unit_;
  std::optional<Unit> smaller_unit_;  ///< For verifying, if that has its own defines.
};

PTXLAB_FIELDS(Source, name, text, language, capture);
PTXLAB_FIELDS(LaunchSpec, kernel, grid, block, shared, arguments, variables, cooperative,
              definitions, cluster, programmatic, capture, buffer_types);
PTXLAB_FIELDS(cpu_device::Limits, seconds, warp_instructions);
PTXLAB_FIELDS(Tolerance, relative, absolute);
PTXLAB_FIELDS(HostArray, type, shape, bytes);
PTXLAB_FIELDS(Parameter, name, values);
PTXLAB_FIELDS(Trial, configuration, outcome, message, objective, compile_ms, times_ms, measurements,
              instruction_mix, earlier_objective, tied_with_best, retimed, throttled,
              bounds_checked);
PTXLAB_FIELDS(ReferenceQuality, doubts, is_useless);
PTXLAB_FIELDS(BoundsCheck, fault, why_not);
PTXLAB_FIELDS(SweepSetup, source, linked, compile, launch, launch_comments, gpu, device, objective,
              repeats, limits, verify_defines, outputs, tolerance, expected, runs_on, cache,
              adaptive, sample_blocks);
PTXLAB_FIELDS(Launchable, ptx, cubin, launch);
PTXLAB_FIELDS(Built, trial, launches);

}  // namespace ptxlab::jit

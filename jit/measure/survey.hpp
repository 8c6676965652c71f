// Runs the kernels of machine.cu and model.cu, and gathers curves and parameters in a table.
#pragma once

#include <functional>

#include "ptxlab/buffer.hpp"
#include "ptxlab/cost_table.hpp"
#include "ptxlab/module.hpp"

namespace ptxlab::jit::measure {

inline constexpr unsigned piece_bytes = 16 << 10;

struct KernelSpan {
  std::uint64_t cycles, start_ns, end_ns, sink;
};

struct Trial {
  const char* kernel;
  LaunchConfig config;
  unsigned count = 256;
  unsigned a = 0;
  unsigned b = 0;
  CUdeviceptr data = 0;  ///< In place of the usual buffer.
};

struct Elapsed {
  double cycles = 0;       ///< Of the median block.
  double nanoseconds = 0;  ///< Of the whole grid.
};

/// From `first` to `last`, with `per_doubling` steps in each doubling, in multiples of `first`.
std::vector<unsigned> ladder(unsigned first, std::uint64_t last, int per_doubling = 1);

struct Survey {
  explicit Survey(const Context& where);

  void launch(const Trial& trial, unsigned count) const;
  [[nodiscard]] std::vector<KernelSpan> spans_of(const Trial& trial, unsigned count) const;
  [[nodiscard]] Elapsed elapsed(const Trial& trial, unsigned count) const;
  /// The median of three slopes.
  [[nodiscard]] Elapsed per_step(const Trial& trial) const;
  [[nodiscard]] double cycles(const Trial& trial) const;
  /// Of one empty launch, behind a kernel that keeps the GPU busy while the host queues them.
  [[nodiscard]] double queued_us(const LaunchConfig& config, unsigned launches) const;

  /// `x` is plotted in units of `scale`.
  void plot(Curve curve, const std::vector<unsigned>& xs, const std::function<double(unsigned)>& y,
            double scale = 1);
  /// The latest curve, at the first point from `x` on.
  [[nodiscard]] double read_off(double x) const;
  /// The last `x` before the latest curve reaches `y`.
  [[nodiscard]] double last_below(double y) const;
  void set(const char* parameter, double value);

  Context context;
  const GpuModel& gpu;
  bool is_hopper;
  Module module;
  unsigned all_pieces;  ///< For each SM, of all that `data` holds.
  Buffer<std::byte> data;
  Buffer<KernelSpan> span_buffer;
  double megahertz = 0;
  CostTable table;
};

/// These use the parameters that the rest of the survey has found.
void measure_sm(Survey& survey);
void measure_memory_system(Survey& survey);

}  // namespace ptxlab::jit::measure

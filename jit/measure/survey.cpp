#include "jit/measure/survey.hpp"

#include <cmath>

#include "jit/measure/figures.hpp"
#include "measure_files.hpp"
#include "ptx/support/fail.hpp"
#include "ptxlab/jit/compile.hpp"
#include "ptxlab/jit/toolkit.hpp"
#include "ptxlab/stream.hpp"

namespace ptxlab::jit::measure {

std::vector<unsigned> ladder(unsigned first, std::uint64_t last, int per_doubling) {
  std::vector<unsigned> sizes;
  for (int i = 0;; ++i) {
    const auto size = first * static_cast<std::uint64_t>(
                                  std::lround(std::exp2(static_cast<double>(i) / per_doubling)));
    if (size > last) return sizes;
    if (sizes.empty() || size != sizes.back()) sizes.push_back(size);
  }
}

Survey::Survey(const Context& where)
    : context(where),
      gpu(context.device().model()),
      is_hopper(context.device().compute_capability() >= 90),
      module(load(context,
                  compile(std::string(files::machine_cu).append(files::model_cu),
                          {.name = "machine.cu",
                           .arch = nearest_architecture(context.device().compute_capability()),
                           .line_info = false}))),
      all_pieces(std::max(12 * gpu.l2_bytes / gpu.sm_count / piece_bytes, 64U) / 8 * 8),
      data(context, std::size_t{all_pieces} * piece_bytes * gpu.sm_count),
      span_buffer(context, 1024) {}

void Survey::launch(const Trial& trial, unsigned count) const {
  const Kernel kernel = module.kernel(trial.kernel);
  if (trial.config.shared_bytes > 32 << 10) kernel.allow_shared_bytes(trial.config.shared_bytes);
  kernel.launch(trial.config, span_buffer,
                reinterpret_cast<const void*>(trial.data != 0 ? trial.data : data.raw()), count,
                trial.a, trial.b);
}

std::vector<KernelSpan> Survey::spans_of(const Trial& trial, unsigned count) const {
  return concerning(trial.kernel, [&] {
    launch(trial, count);
    return span_buffer.to_host();
  });
}

Elapsed Survey::elapsed(const Trial& trial, unsigned count) const {
  std::vector<KernelSpan> spans = spans_of(trial, count);
  spans.resize(trial.config.grid.x);
  std::vector<double> cycles;
  cycles.reserve(spans.size());
  for (const KernelSpan& span : spans) cycles.push_back(static_cast<double>(span.cycles));
  return {median_of(cycles),
          static_cast<double>(std::ranges::max(spans, {}, &KernelSpan::end_ns).end_ns -
                              std::ranges::min(spans, {}, &KernelSpan::start_ns).start_ns)};
}

Elapsed Survey::per_step(const Trial& trial) const {
  std::vector<double> cycles;
  std::vector<double> nanoseconds;
  for (int i = 0; i < 3; ++i) {
    const Elapsed longer = elapsed(trial, 2 * trial.count);
    const Elapsed shorter = elapsed(trial, trial.count);
    cycles.push_back((longer.cycles - shorter.cycles) / trial.count);
    nanoseconds.push_back((longer.nanoseconds - shorter.nanoseconds) / trial.count);
  }
  return {std::max(median_of(cycles), 1e-3), std::max(median_of(nanoseconds), 1e-3)};
}

double Survey::cycles(const Trial& trial) const { return per_step(trial).cycles; }

void Survey::plot(Curve curve, const std::vector<unsigned>& xs,
                  const std::function<double(unsigned)>& y, double scale) {
  for (const unsigned x : xs) curve.points.push_back({x / scale, rounded(y(x))});
  table.curves.push_back(std::move(curve));
}

double Survey::read_off(double x) const {
  const auto& points = table.curves.back().points;
  return (*std::find_if(points.begin(), points.end() - 1,
                        [&](const auto& point) { return point[0] >= x; }))[1];
}

void Survey::set(const char* parameter, double value) {
  table.parameters[parameter] = std::max(rounded(value), 0.01);
}

double Survey::queued_us(const LaunchConfig& config, unsigned launches) const {
  const Event start(context);
  const Event end(context);
  const Kernel nothing = module.kernel("nothing");
  nothing.allow_shared_bytes(config.shared_bytes);
  std::vector<double> times;
  for (int i = 0; i < 3; ++i) {
    launch({"spin", {1, 32}}, 20'000 * (launches + 4));
    start.record();
    for (unsigned k = 0; k < launches; ++k) nothing.launch(config, span_buffer, data, 0U, 0U, 0U);
    end.record();
    times.push_back(1000.0 * end.milliseconds_since(start) / launches);
  }
  return median_of(times);
}

double Survey::last_below(double y) const {
  const auto& points = table.curves.back().points;
  return std::find_if(points.begin() + 1, points.end(),
                      [&](const auto& point) { return point[1] >= y; })[-1][0];
}

}  // namespace ptxlab::jit::measure

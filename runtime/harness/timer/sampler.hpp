// Takes raw samples of work on a GPU. What to take, and what they mean, is the timer's business.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ptxlab/module.hpp"
#include "ptxlab/timer.hpp"
#include "runtime/harness/timer/cupti.hpp"

namespace ptxlab {

struct Sample {
  double time_us = 0;
  double clock_mhz = 0;  ///< Just after it.
};

/// Waits for all that is queued. After `seconds`, unless that is 0, it throws a limit `Error`, and
/// the wrapper releases nothing on that driver until the work has ended, as that would wait too.
void finish_within(const Context& context, double seconds, std::size_t launches = 1);

class Sampler {
 public:
  static constexpr std::size_t most_in_batch = 256;

  Sampler(const Context& context, TimerMethod method);

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] TimerMethod method() const {
    return uses_cupti_ ? TimerMethod::cupti : TimerMethod::events;
  }
  [[nodiscard]] const std::string& why_not_cupti() const { return why_not_cupti_; }

  /// Samples are taken while this lives, and under a `GpuLock`. Only then is CUPTI at work.
  [[nodiscard]] std::shared_ptr<void> start();

  /// One sample of each, in order, all queued before any is waited for.
  std::vector<Sample> take(std::span<const TimedWork* const> batch, CacheState cache,
                           double timeout_seconds);
  /// The microseconds of exactly one call of `launch`, with the caches as they are.
  double take_one(const std::function<void()>& launch, double timeout_seconds);
  /// Keeps the GPU busy for a moment, and returns its clock.
  double exercise();

 private:
  struct Helpers {
    explicit Helpers(const Module& module);

    Kernel before, after, gate, empty;
    Buffer<std::array<std::uint64_t, 2>> clocks;  ///< Cycles and nanoseconds, for each sample.
    PinnedBuffer<std::uint32_t> tickets;
  };
  struct Bracket {
    Event start, stop;
  };

  Helpers& helpers();
  void queue_before(CacheState cache);
  Bracket queue_bracketed(const std::function<void()>& launch);
  double empty_launch_us();
  std::vector<double> read_clocks();
  void record(cupti::Kind kind);
  void give_up_cupti(const std::string& symptom);

  Context context_;
  bool needs_cupti_;
  bool uses_cupti_;
  std::optional<cupti::Recording> recording_;
  std::string why_not_cupti_;
  std::optional<Helpers> helpers_;
  std::optional<Memory> ballast_;  ///< Reading it empties the L2.
  std::optional<double> empty_launch_us_;
};

}  // namespace ptxlab

#include "runtime/instruments/gpu/timed_launch.hpp"

#include <fmt/core.h>

#include <chrono>
#include <numeric>

#include "ptx/analysis/source_map.hpp"
#include "ptx/probes/times.hpp"
#include "runtime/harness/timer/gpu_lock.hpp"
#include "runtime/harness/timer/sampler.hpp"
#include "runtime/harness/timer/statistics.hpp"
#include "runtime/instruments/gpu/probed_kernel.hpp"

namespace ptxlab::instruments {
namespace {

using TimeLaunch = std::function<double(const std::function<void()>&)>;

void read_blocks(const std::vector<probes::BlockTimes>& records, MeasuredTimeline& timeline) {
  const std::uint64_t first = std::ranges::min(records, {}, &probes::BlockTimes::start_ns).start_ns;
  for (const probes::BlockTimes& record : records) {
    const MeasuredTimeline::Block block{static_cast<std::uint32_t>(record.sm),
                                        record.start_ns - first,
                                        std::max(record.start_ns, record.end_ns) - first};
    timeline.resolution_ns =
        std::gcd(timeline.resolution_ns, std::gcd(block.start_ns, block.end_ns));
    timeline.sms = std::max(timeline.sms, block.sm + 1);
    timeline.blocks.push_back(block);
  }
}

/// A cap on registers changes how ptxas schedules the kernel's own loops, so it is the last resort.
ProbedKernel with_block_probes(const SeenLaunch& launch) {
  const auto probe = [&](const probes::Target& target) {
    const auto [x, y, z] = launch.config.grid;
    return ProbedKernel(launch,
                        probes::add_block_probes(target, {x, y, z}, MeasuredTimeline::most_blocks));
  };
  const probes::Target capped = launch.target(SeenLaunch::Residency::same);
  probes::Target uncapped = capped;
  uncapped.most_registers.reset();
  ProbedKernel probed = probe(uncapped);
  const std::uint32_t registers =
      probed.module().kernel(launch.kernel.name()).attribute(CU_FUNC_ATTRIBUTE_NUM_REGS);
  return registers <= capped.most_registers ? std::move(probed) : probe(capped);
}

void time_blocks(const SeenLaunch& launch, const TimeLaunch& time, MeasuredTimeline& timeline) {
  constexpr std::size_t most_rounds = 7;
  constexpr std::chrono::milliseconds patience(500);
  const ProbedKernel probed = with_block_probes(launch);
  const Buffer<probes::BlockTimes> records(
      launch.kernel.context(),
      std::min(launch.config.grid.volume(), MeasuredTimeline::most_blocks));
  probed.prepare(launch, std::array<std::uint64_t, 1>{records.raw()});
  // The first launch of a kernel fetches its code from far away, so that round counts only alone.
  std::vector<double> without;
  std::vector<double> with;
  const auto end = std::chrono::steady_clock::now() + patience;
  do {
    records.zero();
    without.push_back(time([&] { launch.kernel.launch_with(launch.config, launch.arguments); }));
    records.zero();
    with.push_back(time([&] { probed.launch(launch); }));
  } while (with.size() <= most_rounds && std::chrono::steady_clock::now() < end);
  const auto median = [](const std::vector<double>& times) {
    return median_of({times.begin() + (times.size() > 1 ? 1 : 0), times.end()}).value;
  };
  timeline.unprobed_us = median(without);
  timeline.probed_us = median(with);
  timeline.unrecorded_blocks = launch.config.grid.volume() - records.size();
  read_blocks(records.to_host(), timeline);
}

class LineChooser {
 public:
  LineChooser(const ObservedModule& code, const TimelineOptions& options)
      : code_(code), options_(options) {}

  std::optional<std::uint32_t> operator()(probes::Place place) {
    const ir::Function& function = code_.module().functions[place.function];
    const ir::Instruction& instruction = function.instructions[place.instruction];
    if (std::exchange(function_, &function) != &function)
      sources_ = ir::source_lines(function, ir::file_paths(code_.module()));
    std::uint32_t region = 0;
    for (const auto [first, last] : options_.source_lines) {
      for (std::uint32_t entry = instruction.line_entry; entry != ir::no_index;
           entry = function.line_entries[entry].caller) {
        if (sources_[entry] && first <= sources_[entry]->line && sources_[entry]->line <= last)
          return region;
      }
      ++region;
    }
    for (const auto [first, last] : options_.ptx_lines) {
      if (first <= instruction.position.line && instruction.position.line <= last) return region;
      ++region;
    }
    return {};
  }

 private:
  const ObservedModule& code_;
  const TimelineOptions& options_;
  const ir::Function* function_ = nullptr;
  std::vector<std::optional<SourceLine>> sources_;
};

void count_cycles(const SeenLaunch& launch, const TimelineOptions& options, const TimeLaunch& time,
                  MeasuredTimeline& timeline) {
  for (const auto* ranges : {&options.source_lines, &options.ptx_lines}) {
    for (const auto [first, last] : *ranges) {
      const char* kind = ranges == &options.ptx_lines ? "PTX line" : "line";
      timeline.lines.push_back({first == last ? fmt::format("{} {}", kind, first)
                                              : fmt::format("{}s {}-{}", kind, first, last)});
    }
  }
  const probes::CycleProbes plan =
      probes::add_cycle_probes(launch.target(SeenLaunch::Residency::same), timeline.lines.size(),
                               LineChooser(*launch.code, options));
  if (plan.slot_counters == 1) return;
  for (const auto [function, instruction] : plan.barriers) {
    const SiteId site = launch.code->id({function, instruction});
    timeline.barriers.push_back({launch.code->instruction_text(site),
                                 launch.code->instruction(site).position.line,
                                 launch.code->source(site)});
  }
  const ProbedKernel probed(launch, plan.ptx);
  const auto counters = zeroed<probes::CycleCounters>(
      launch.kernel.context(), std::size_t{probes::CycleProbes::slots} * plan.slot_counters);
  probed.prepare(launch, std::array<std::uint64_t, 1>{counters.raw()});
  timeline.cycles_us = time([&] { probed.launch(launch); });
  const std::vector<probes::CycleCounters> all = counters.to_host();
  for (auto next = all.begin(); next != all.end();) {
    timeline.warp_cycles += next++->cycles;
    for (auto* list : {&timeline.lines, &timeline.barriers}) {
      for (MeasuredTimeline::Cycles& entry : *list) {
        entry.passes += next->passes;
        entry.cycles += next++->cycles;
      }
    }
  }
}

}  // namespace

MeasuredTimeline measure_timeline(const PreparedLaunch& prepared, const TimelineOptions& options,
                                  const std::function<void()>& restore, double timeout_seconds) {
  const Context& context = prepared.kernel.context();
  ModuleCache codes;
  const SeenLaunch launch(prepared.kernel, prepared.config, prepared.arguments(), codes);
  const GpuLock turn(context.device(), 10);
  Sampler sampler(context, TimerMethod::automatic);
  const std::shared_ptr<void> sampling = sampler.start();
  const TimeLaunch time = [&](const std::function<void()>& start) {
    restore();
    return sampler.take_one(start, timeout_seconds);
  };
  MeasuredTimeline timeline{.sms = static_cast<std::uint32_t>(context.device().attribute(
                                CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT))};
  time_blocks(launch, time, timeline);
  count_cycles(launch, options, time, timeline);
  return timeline;
}

}  // namespace ptxlab::instruments

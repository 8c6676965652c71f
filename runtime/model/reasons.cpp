// Names what limits a launch, and says what would help.
#include <fmt/core.h>

#include <cmath>

#include "ptx/support/strings.hpp"
#include "runtime/model/launch_model.hpp"

namespace ptxlab::model {
namespace {

/// A unit that is busy for less of the time than this is not what the launch waits for.
constexpr double saturated = 0.6;
/// A tail is the limit if an even end would save this part of the time.
constexpr double long_tail = 0.2;

struct UnitWords {
  std::string_view unit;
  std::string_view name;
  std::string_view remedy;
  bool is_whole_gpu = false;
};

constexpr auto unit_words = std::to_array<UnitWords>({
    {"dram", "DRAM",
     "Move fewer bytes: reuse data, fuse kernels, use narrower types, and use all of each 64 bytes "
     "that you touch.",
     true},
    {"l2", "The path to the L2",
     "Reuse data in registers or shared memory, write whole sectors, and keep arrays out of local "
     "memory.",
     true},
    {"atomics", "One slice of the L2, which does the atomics on the busiest addresses,",
     "Combine values within the warp or the block first, or spread them over more addresses.",
     true},
    {"block_dispatch", "The unit that starts blocks",
     "Use fewer blocks, with more threads or more work for each thread.", true},
    {"load_store", "The load-store unit",
     "Remove bank conflicts, coalesce accesses, and keep more values in registers."},
    {"constant", "The constant cache",
     "Let a warp's lanes read one address, keep the hot constants within 2 KiB, or use shared "
     "memory."},
    {"cluster", "The network between the SMs of a cluster",
     "Move whole lines between blocks, and combine values locally first."},
    {"issue", "Each warp scheduler",
     "Execute fewer instructions: unroll, widen accesses, hoist address arithmetic, and avoid "
     "divergence."},
    {"fp32", "The single-precision pipe", "Only less arithmetic, or the tensor cores, would help."},
    {"integer", "The pipe for logic, shifts and comparisons",
     "Simplify the index arithmetic and the conditions."},
    {"multiply", "The integer multiplier",
     "Use 32-bit products, and step pointers in place of multiplying."},
    {"fp64", "The double-precision pipe", "Use single precision where it is enough."},
    {"special", "The special function unit",
     "Take divisions, roots and conversions out of the inner loop."},
    {"tensor", "Each tensor core", "Only less arithmetic, or a narrower type, would help."},
});

std::string describe_tail(const ModelledTime& time, const Findings& findings) {
  const double saving = 100 * (1 - findings.even_cycles / time.cycles);
  if (findings.is_uneven) {
    return fmt::format(
        "Some blocks are much longer than the rest, and SMs stand idle while the last of them end. "
        "An even end would save {:.0f}% of the time. Split the long blocks, or start them first.",
        saving);
  }
  const Placing& placing = findings.placing;
  const double step = time.waves > 1 ? placing.wave() : placing.sms;
  return fmt::format(
      "The GPU takes {:.0f} blocks at a time, so the last {:.0f} of these {:.0f} leave it partly "
      "idle. An even end would save {:.0f}% of the time. Make the grid a multiple of {:.0f} "
      "blocks, "
      "or much larger.",
      step, std::fmod(placing.blocks - 1, step) + 1, placing.blocks, saving, step);
}

std::pair<std::string, std::string> describe_waits(const ModelledTime& time) {
  const auto share = [&](auto... reasons) {
    return 100 * (time.stalls[static_cast<std::size_t>(reasons)] + ...);
  };
  const double memory = share(Stall::global_memory);
  const double barriers = share(Stall::barrier);
  const double chains =
      share(Stall::dependency, Stall::shared_memory, Stall::branch, Stall::pipe_busy);
  const std::string warps = count_of(time.warps_per_sm, "warp");
  if (barriers > std::max(memory, chains)) {
    return {
        "barriers",
        fmt::format("Warps wait at barriers for {:.0f}% of their time. Even out their work, use "
                    "fewer barriers, or use smaller blocks so that others can run meanwhile.",
                    barriers)};
  }
  if (chains > memory) {
    return {"dependencies",
            fmt::format("Warps wait for their own earlier instructions for {:.0f}% of their time, "
                        "and an SM has only {} to choose from. Give each thread several "
                        "independent chains, or raise the occupancy.",
                        chains, warps)};
  }
  return {"latency",
          fmt::format("Warps wait for global memory for {:.0f}% of their time, and an SM's {} keep "
                      "too few bytes in flight. Start several loads before using the first, widen "
                      "them, or raise the occupancy.",
                      memory, warps)};
}

std::pair<std::string, std::string> reason_for(const ModelledTime& time, const Findings& findings) {
  if (time.cycles < findings.launch_cycles || time.utilisation.empty()) {
    return {"launch",
            "Starting and ending the kernel takes longer than its work. Give it more work, or fuse "
            "it with another."};
  }
  const auto& [unit, share] = time.utilisation[0];
  const UnitWords& words = *std::ranges::find(unit_words, unit, &UnitWords::unit);
  std::pair busy(unit, fmt::format("{} is busy for {:.0f}% of the time. {}", words.name,
                                   100 * share, words.remedy));
  const Placing& placing = findings.placing;
  const bool is_small = placing.blocks < (1 - long_tail) * placing.sms;
  if (words.is_whole_gpu && share >= saturated && !(is_small && unit == "l2")) return busy;
  if (findings.even_cycles < (1 - long_tail) * time.cycles && !is_small &&
      (time.waves > 1 || findings.is_uneven || share >= saturated))
    return {"tail", describe_tail(time, findings)};
  std::pair<std::string, std::string> reason = share >= saturated ? busy : describe_waits(time);
  if (is_small) {
    reason.second = fmt::format(
        "The grid has work for only {:.0f} of {:.0f} SMs, so first split it into more blocks. {}",
        placing.blocks, placing.sms, reason.second);
  }
  return reason;
}

}  // namespace

void give_reason(ModelledTime& time, const Findings& findings) {
  std::tie(time.limited_by, time.reason) = reason_for(time, findings);
}

}  // namespace ptxlab::model

#include "tools/render/phrases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>

#include "ptx/support/strings.hpp"
#include "ptx/syntax/signature.hpp"
#include "ptxlab/access_cost.hpp"
#include "tools/render/lane_text.hpp"

namespace ptxlab::render {
namespace {

bool is_in_family(std::string_view class_name, std::string_view family) {
  return class_name.starts_with(family) &&
         (class_name.size() == family.size() || class_name[family.size()] == '.');
}

}  // namespace

bool is_listed(const Options& options, std::string_view class_name) {
  return options.only.empty() || std::ranges::any_of(options.only, [&](const std::string& family) {
           return is_in_family(class_name, family);
         });
}

Highlight highlight_of(std::string_view class_name) {
  // Parameters are not memory traffic, and would drown the accesses that are.
  if (class_name.ends_with(".param")) return {};
  if (is_in_family(class_name, "ld")) return {"LD", Style::load};
  if (is_in_family(class_name, "st")) return {"ST", Style::store};
  if (is_in_family(class_name, "atom")) return {"ATM", Style::atomic};
  if (class_name == "bar.sync") return {"BAR", Style::barrier};
  if (class_name == "fma") return {"FMA", Style::fma};
  return {};
}

std::string heading_of(const FunctionReport& function, const jit::FunctionDetails& details) {
  std::vector<std::string> parameters;
  for (std::size_t i = 0; i < function.params.size(); ++i) {
    parameters.push_back(function.params[i].type);
    if (i < details.parameter_names.size()) parameters.back() += " " + details.parameter_names[i];
  }
  return fmt::format("{}({})", ir::brief_name(function.name), join(parameters, ", "));
}

std::string name_of(const SourceLine& place) {
  return fmt::format("{}:{}", std::filesystem::path(place.file).filename().native(), place.line);
}

std::string describe(const SourceLine& place) {
  std::string text = name_of(place);
  if (!place.inlined_at.empty()) {
    text += fmt::format(
        ", called from {}{}",
        place.inlined_at.size() > 1
            ? name_of(place.inlined_at[0]) + (place.inlined_at.size() > 2 ? " ... from " : " from ")
            : "",
        name_of(place.inlined_at.back()));
  }
  return text;
}

std::string place_of(const InstructionReport& instruction) {
  const std::optional<SourceLine> home = home_of(instruction);
  return home ? name_of(*home) : fmt::format("line {}", instruction.line);
}

std::string describe(const SassSchedule& schedule) {
  std::string text = fmt::format("stall {}", schedule.stall);
  for (unsigned board = 0, named = 0; board < 6; ++board) {
    if ((schedule.waits >> board & 1) != 0)
      text += fmt::format("{}SB{}", named++ == 0 ? ", waits " : " ", board);
  }
  if (schedule.write_scoreboard) text += fmt::format(", result SB{}", *schedule.write_scoreboard);
  if (schedule.read_scoreboard) text += fmt::format(", sources SB{}", *schedule.read_scoreboard);
  return text;
}

std::string_view to_string(Advice::Severity severity) {
  constexpr std::array names = {"low", "medium", "high"};
  return names[static_cast<std::size_t>(severity)];
}

std::string describe(const Resources& resources) {
  std::vector<std::string> parts;
  // ptxas gives a device function no registers of its own.
  if (resources.registers != 0) parts.push_back(count_of(resources.registers, "register"));
  if (resources.shared_bytes != 0) {
    parts.push_back(count_of(resources.shared_bytes, "byte") + " of shared memory");
  }
  if (resources.barriers > 1) parts.push_back(count_of(resources.barriers, "barrier"));
  if (resources.stack_bytes != 0) {
    parts.push_back(count_of(resources.stack_bytes, "byte") + " of stack");
  }
  parts.push_back(resources.spill_bytes != 0 ? count_of(resources.spill_bytes, "byte") + " spilled"
                                             : "no spills");
  return join(parts, ", ");
}

std::string describe(const Occupancy& occupancy) {
  std::vector<std::string> limits;
  limits.reserve(occupancy.limited_by.size());
  for (const OccupancyLimit limit : occupancy.limited_by) {
    limits.push_back(replace_all(to_string(limit), "_", " "));
  }
  if (occupancy.blocks_per_sm == 0) {
    return "0%: a block cannot be launched, because it exceeds the limit on " +
           join(limits, " and ");
  }
  return fmt::format("{:.3g}%: {} and {} per SM, limited by {}", 100 * occupancy.occupancy,
                     count_of(occupancy.blocks_per_sm, "block"),
                     count_of(occupancy.warps_per_sm, "warp"), join(limits, " and "));
}

std::string describe_block_sizes(const std::vector<std::uint32_t>& sizes) {
  std::vector<std::string> parts;
  for (std::size_t first = 0; first < sizes.size();) {
    std::size_t last = first;
    while (last + 1 < sizes.size() && sizes[last + 1] == sizes[last] + warp_size) ++last;
    if (last - first < 2) last = first;
    parts.push_back(last == first ? std::to_string(sizes[first])
                                  : fmt::format("{} to {}", sizes[first], sizes[last]));
    first = last + 1;
  }
  return parts.empty() ? "none" : join(parts, ", ");
}

std::string_view describe_timing(const jit::RunResult& result) {
  if (!result.on_cpu) return result.timing;
  return result.profile ? "timed on the CPU device while profiling; not a GPU's time"
                        : "timed on the CPU device; not a GPU's time";
}

std::string describe_device(std::string_view device) {
  return device.empty() || contains(device, "CPU device") ? "the CPU device"
                                                          : fmt::format("the {}", device);
}

std::string describe_us(double time_us) {
  if (time_us >= 1000) return fmt::format("{:.3f} ms", time_us / 1000);
  return fmt::format("{:.{}f} us", time_us, time_us < 100 ? 2 : 1);
}

std::string describe_launch(const std::string& kernel, const LaunchConfig& config) {
  return fmt::format(
      "{}<<<{}, {}{}>>>{}", ir::brief_name(kernel), to_string(config.grid), to_string(config.block),
      config.shared_bytes != 0 ? fmt::format(", {}", config.shared_bytes) : "",
      config.cluster != Dim3() ? " in clusters of " + to_string(config.cluster) : "");
}

Statistics statistics_of(const HostArray& array) {
  const auto gather = [size = array.size()](const auto& value_at) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    Statistics statistics{.min = infinity, .max = -infinity};
    for (std::size_t i = 0; i < size; ++i) {
      const double value = value_at(i);
      if (std::isnan(value)) {
        ++statistics.nans;
        continue;
      }
      statistics.min = std::min(statistics.min, value);
      statistics.max = std::max(statistics.max, value);
      statistics.sum += value;
    }
    if (statistics.nans == size)
      statistics.min = statistics.max = std::numeric_limits<double>::quiet_NaN();
    return statistics;
  };
  const auto as = [&]<class T>(T /*type*/) {
    return gather([values = reinterpret_cast<const T*>(array.bytes.data())](std::size_t i) {
      return values[i];
    });
  };
  // `value` converts any type, but takes several times as long.
  switch (array.type) {
    case ElementType::f32: return as(float{});
    case ElementType::i32: return as(std::int32_t{});
    case ElementType::u32: return as(std::uint32_t{});
    default: return gather([&](std::size_t i) { return array.value(i); });
  }
}

std::string describe(const LoopReport& loop, const FunctionReport& function) {
  if (loop.first > loop.last) return "an empty loop";
  std::string heading =
      fmt::format("{}lines {} to {}, {}{}", function.is_machine_code ? "" : "PTX ",
                  function.instructions[loop.first].line, function.instructions[loop.last].line,
                  count_of(loop.last - loop.first + 1, "instruction"),
                  loop.trips ? ", " + count_of(*loop.trips, "trip") : "");
  if (loop.busiest_pipe.empty()) return heading;
  const double busy = loop.pipes.at(loop.busiest_pipe);
  return fmt::format(
      "{}: critical path {:.0f} cycles, of which {:.0f} carry over to the next "
      "iteration; busiest pipe {}, "
      "{:.4g} cycles for each warp, so {:.0f} warps on an SM fill it (predicted{})",
      heading, loop.critical_path_cycles, loop.carried_cycles, loop.busiest_pipe, busy,
      std::max(std::ceil(loop.critical_path_cycles / std::max(busy, 0.25)), 4.0),
      loop.unmeasured == 0
          ? ""
          : fmt::format(", without {}", count_of(loop.unmeasured, "unmeasured instruction")));
}

std::string describe(const WarpRole& role, const FunctionReport& function) {
  std::uint32_t warps = 0;
  for (const std::uint32_t warp : role.warps) warps |= 1U << warp;
  std::string text =
      role.warps.empty()
          ? "a branch that " + role.work
          : fmt::format("{} {} {}", role.warps.size() == 1 ? "warp" : "each of warps",
                        describe_lanes(warps), role.work);
  if (!role.instructions.empty()) {
    const std::uint32_t first = function.instructions[role.instructions.front()].line;
    const std::uint32_t last = function.instructions[role.instructions.back()].line;
    text += first == last ? fmt::format(", on PTX line {}", first)
                          : fmt::format(", on PTX lines {} to {}", first, last);
  }
  return text + (role.warps.empty() ? " (predicted)" : " (counted)");
}

}  // namespace ptxlab::render

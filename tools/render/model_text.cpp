#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "ptx/support/strings.hpp"
#include "ptxlab/calculators.hpp"
#include "tools/render/profile_text.hpp"

namespace ptxlab::render {
namespace {

constexpr std::size_t picture_width = 80;
constexpr std::uint32_t picture_warps = 8;
/// Over a longer time, each character would hold an issue and hide the waits.
constexpr double most_cycles = 1600;
constexpr std::size_t most_instructions = 4;
constexpr double least_share = 0.005;

std::string describe_stalls(const Stalls& stalls) {
  std::array<std::size_t, stall_count> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return stalls[i]; });
  std::vector<std::string> parts;
  for (const std::size_t i : order) {
    if (stalls[i] < least_share) break;
    parts.push_back(fmt::format("{:.0f}% {}", 100 * stalls[i],
                                replace_all(to_string(static_cast<Stall>(i)), "_", " ")));
  }
  return parts.empty() ? "none" : join(parts, ", ");
}

void write_worst_stalls(Text& text, const ModelledTime& model, const Report& report) {
  std::vector<std::pair<const InstructionReport*, const Stalls*>> all;
  for (const auto* functions : {&report.kernels, &report.functions}) {
    for (const FunctionReport& function : *functions) {
      for (std::size_t i = 0; i < function.instructions.size(); ++i) {
        all.emplace_back(&function.instructions[i],
                         &model.stalls_by_instruction.at(function.index).at(i));
      }
    }
  }
  std::ranges::stable_sort(all, std::greater(), [](const auto& entry) {
    return std::reduce(entry.second->begin(), entry.second->end());
  });
  for (const auto& [instruction, stalls] :
       std::span(all).first(std::min(all.size(), most_instructions))) {
    if (std::ranges::max(*stalls) < least_share) continue;
    text.field(fmt::format("at line {}", instruction->line),
               fmt::format("{} before {}", describe_stalls(*stalls), instruction->text));
  }
}

void write_picture(Text& text, const ModelledTime& model) {
  if (model.picture.empty()) return;
  constexpr std::string_view letters = "msdpbj.";
  const double end =
      std::min(most_cycles, std::ranges::max(model.picture, {}, &ModelledTime::Interval::end).end);
  const std::uint32_t step = (model.warps_per_sm + picture_warps - 1) / picture_warps;
  text.blank_line()
      .pad_to(2)
      .wrap(fmt::format("The first {:.0f} cycles. # issues; waits for global memory (m), shared "
                        "memory (s), a result (d), "
                        "a pipe (p), a barrier (b), a jump (j) or its turn (.)",
                        end),
            Style::faint)
      .end_line();
  for (std::uint32_t warp = 0; warp < model.warps_per_sm; warp += step) {
    std::string row(picture_width, ' ');
    for (const ModelledTime::Interval& interval : model.picture) {
      if (interval.warp != warp) continue;
      auto cell = static_cast<std::size_t>(interval.begin / end * picture_width);
      for (; cell < picture_width && static_cast<double>(cell) < interval.end / end * picture_width;
           ++cell) {
        if (row[cell] != '#')
          row[cell] = interval.stall ? letters[static_cast<std::size_t>(*interval.stall)] : '#';
      }
    }
    text.write(fmt::format("  warp {:<9}", warp), Style::faint).write(trim(row)).end_line();
  }
}

}  // namespace

void write_model(Text& text, const ModelledTime& model, const Report& report,
                 const FunctionReport& kernel) {
  text.blank_line()
      .write(fmt::format("Modelled for the {}, not measured", model.gpu), Style::bold)
      .end_line();
  text.field("time", fmt::format("{:.1f} us, limited by {}", model.time_us, model.limited_by),
             Style::bold);
  text.field("why", model.reason);
  for (const auto& [index, time_us] : model.gains) {
    const Advice& advice = kernel.advice.at(index);
    const double saving = 1 - time_us / model.time_us;
    text.field(fmt::format("advice {}", index + 1),
               saving < 0.02 ? fmt::format("no gain to expect from removing the {}", advice.kind)
                             : fmt::format("about {:.1f} us without the {}, which saves {:.0f}%",
                                           time_us, advice.kind, 100 * saving));
  }
  text.field("code", fmt::format("{}, with a {} cache",
                                 model.why_estimated.empty()
                                     ? "the SASS that ptxas made"
                                     : "a rougher estimate from the PTX, as " + model.why_estimated,
                                 to_string(model.cache)));
  if (!model.left_out.empty())
    text.field("left out", join(model.left_out, ", ") + ", so this time cannot be trusted");
  std::vector<std::string> units;
  for (const auto& [unit, share] : model.utilisation) {
    if (share >= least_share) units.push_back(fmt::format("{} {:.0f}%", unit, 100 * share));
  }
  if (!units.empty()) text.field("busy", join(units, ", "));
  text.field("residency",
             fmt::format("{} and {} per SM, {:.3g} waves", count_of(model.blocks_per_sm, "block"),
                         count_of(model.warps_per_sm, "warp"), model.waves));
  text.field("memory", fmt::format("loads hit {:.0f}% in the L1 and {:.0f}% in the L2; DRAM moves "
                                   "{:.4g} MB, at {:.0f} of {:.0f} GB/s",
                                   100 * model.l1_hit_rate, 100 * model.l2_hit_rate,
                                   model.dram_bytes / 1e6, model.dram_bytes / model.time_us / 1e3,
                                   model.peak_bytes_per_second / 1e9));
  if (model.flops != 0 && model.dram_bytes != 0) {
    const Roofline roofline{model.peak_flops_per_second, model.peak_bytes_per_second};
    const double intensity = model.flops / model.dram_bytes;
    text.field("roofline",
               fmt::format(
                   "{:.3g} FLOP/B (the ridge is at {:.3g}): {:.0f} of an attainable {:.0f} GFLOP/s",
                   intensity, roofline.ridge(), model.flops / model.time_us / 1e3,
                   roofline.attainable_flops(intensity) / 1e9));
  }
  text.field("stalls", describe_stalls(model.stalls));
  write_worst_stalls(text, model, report);
  write_picture(text, model);
}

}  // namespace ptxlab::render

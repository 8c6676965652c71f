#include "ptx/analysis/inspect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "ptx/analysis/advice.hpp"
#include "ptx/analysis/cycles.hpp"
#include "ptx/analysis/machine_code.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/error.hpp"

namespace ptxlab::ir {
namespace {

/// A usual shape for the axes that the function reads. A tiled kernel gives away its width when it
/// multiplies `%ctaid.x` by a constant.
Extent guess_block(const Function& function) {
  std::array<bool, 4> reads_axis{};
  std::set<std::uint32_t> holds_block_index;
  std::int64_t tile = 0;
  for (const Instruction& instruction : function.instructions) {
    if (instruction.operands.size() < 2) continue;
    const Operand& source = instruction.operands[1];
    if (source.kind == Operand::Kind::special) {
      const auto reg = static_cast<SpecialRegister>(source.index);
      const unsigned axis = source.selector.digits[0];
      if (reg == SpecialRegister::tid) reads_axis[axis] = true;
      if (reg == SpecialRegister::ctaid && axis == 0)
        holds_block_index.insert(instruction.operands[0].index);
    } else if (tile == 0 && is_one_of(instruction.opcode, Opcode::shl, Opcode::mul, Opcode::mad) &&
               source.kind == Operand::Kind::reg && holds_block_index.contains(source.index) &&
               instruction.operands[2].kind == Operand::Kind::integer) {
      const std::int64_t factor = instruction.operands[2].value;
      tile = instruction.opcode == Opcode::shl ? std::int64_t{1} << (factor & 31) : factor;
    }
  }
  Extent block = {256, 1, 1};
  if (reads_axis[2]) {
    block = {32, 4, 2};
  } else if (reads_axis[1]) {
    const auto side = static_cast<std::uint32_t>(tile);
    block = is_one_of(tile, 8, 16) ? Extent{side, side, 1} : Extent{32, 8, 1};
  }
  // Launch bounds are most often the very size that is launched.
  if (const auto& bounds = function.max_block; bounds && is_launchable(*bounds)) {
    const std::uint32_t limit = (*bounds)[0] * (*bounds)[1] * (*bounds)[2];
    if ((*bounds)[1] > 1 || block[1] == 1) return *bounds;
    if (limit % block[0] == 0) return {block[0], limit / block[0], 1};
  }
  return block;
}

void choose_block(const Function& function, const AnnotateOptions& options,
                  FunctionReport& report) {
  if (options.block && !is_launchable(*options.block)) {
    throw Error(ErrorKind::usage,
                fmt::format("a block of {} threads cannot be launched; a block has 1 to {}",
                            fmt::join(*options.block, " x "), most_threads));
  }
  const auto& known = options.block ? options.block : function.required_block;
  report.block_assumed = !known || !is_launchable(*known);
  report.block = report.block_assumed ? guess_block(function) : *known;
}

void state_assumptions(const Subject& subject, const Traffic& traffic, FunctionReport& report) {
  if (report.block_assumed) {
    report.assumptions.push_back(
        fmt::format("a block of {} threads", fmt::join(report.block, " x ")));
  }
  const auto any = [&](auto holds) { return std::ranges::any_of(traffic.accesses, holds); };
  if (any([](const Access& access) {
        return access.space == Space::global && access.origin == Origin::followed;
      })) {
    report.assumptions.emplace_back(
        "pointers are aligned as allocations are, and whole warps are active");
  }
  if (any([&](const Access& access) {
        return access.space == Space::global &&
               subject.instruction(access.instruction).space() == Space::generic;
      })) {
    report.assumptions.emplace_back("pointer arguments point to global memory");
  }
}

void inspect_resources(const Subject& subject, Advisor& advisor) {
  FunctionReport& report = advisor.report();
  if (!report.resources) return;
  const Resources& resources = *report.resources;
  if (!subject.function.is_kernel) return;

  const std::uint64_t shared =
      std::uint64_t{resources.shared_bytes} + subject.options.dynamic_shared_bytes;
  const OccupancyQuery query =
      occupancy_query(subject.block, resources, subject.options.dynamic_shared_bytes);
  const Occupancy& result = report.occupancy.emplace(occupancy(subject.gpu, query));
  if (report.block_assumed) return;
  // Low occupancy is often the price of a good tile, so only what another block size mends is
  // named.
  const auto sizes = best_block_sizes(subject.gpu, query);
  const std::uint32_t better = sizes.empty() ? 0 : sizes.front();
  if (result.blocks_per_sm == 0) {
    advisor.add(
        {.kind = "launch-resources",
         .severity = Advice::Severity::high,
         .message = fmt::format("the {} cannot run a block of {} threads with {} registers each "
                                "and {} B of shared memory",
                                subject.gpu.name, query.block_threads, query.registers, shared),
         .fix = better != 0 ? fmt::format("use blocks of {} threads", better)
                            : "use less shared memory"},
        1e9);
  } else if (result.occupancy <= 0.5 && result.limited_by.front() == OccupancyLimit::blocks &&
             subject.threads() >= warp_size) {
    advisor.add({.kind = "small-block",
                 .severity = Advice::Severity::low,
                 .message = fmt::format(
                     "blocks of {} threads reach the limit of {} per SM at {:.0f} % occupancy",
                     query.block_threads, result.blocks_per_sm, 100 * result.occupancy),
                 .fix = fmt::format("use blocks of {} threads or more", better)},
                1);
  }
}

}  // namespace

bool is_launchable(const Extent& block) {
  const double threads = 1.0 * block[0] * block[1] * block[2];
  return threads >= 1 && threads <= most_threads;
}

OccupancyQuery occupancy_query(const Extent& block, const Resources& resources,
                               std::uint32_t dynamic_shared_bytes) {
  const std::uint64_t shared = std::uint64_t{resources.shared_bytes} + dynamic_shared_bytes;
  return {.block_threads = block[0] * block[1] * block[2],
          .registers = resources.registers,
          .shared_bytes = static_cast<std::uint32_t>(std::min<std::uint64_t>(shared, UINT32_MAX)),
          .barriers = resources.barriers};
}

void inspect(const Module& module, const Function& function, const ControlFlowGraph& graph,
             const AnnotateOptions& options, const GpuModel& gpu, FunctionReport& report) {
  choose_block(function, options, report);
  const LaneAnalysis lanes(module, function, graph,
                           {.block = report.block,
                            .grid = options.grid,
                            .arguments = options.arguments,
                            .lanes_may_overtake = false});
  const Subject subject{module, function, graph, options, gpu, lanes, report.block};
  Traffic traffic = trace_traffic(subject);
  list_loops(subject, traffic, report);
  for (const Access& access : traffic.accesses) {
    Prediction& prediction = report.instructions[access.instruction].predicted;
    Prediction made = predict(subject, access);
    if (prediction.access) {
      prediction.destination = made.access;
      prediction.summary += "; into shared memory, " + made.summary;
      prediction.costly |= made.costly;
    } else {
      prediction = std::move(made);
    }
  }
  state_assumptions(subject, traffic, report);
  inspect_asynchronous_work(subject, report);
  count_live_registers(subject, report);
  const std::vector<Family> families = gather_families(subject, traffic.accesses, report);
  inspect_widths(subject, families, report);

  Advisor advisor(report);
  advise_on_memory(subject, traffic, families, advisor);
  inspect_branches(subject, traffic, advisor);
  inspect_barriers(subject, traffic, advisor);
  inspect_arithmetic(subject, advisor);
  inspect_spills(subject, advisor);
  inspect_resources(subject, advisor);
  advise_on_products(subject, advisor);
  advise_on_pipelines(subject, traffic, advisor);
  advisor.finish();
  find_fates(subject, report);
  inspect_cycles(subject, report);
}

}  // namespace ptxlab::ir

#include "ptx/analysis/accesses.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <set>

#include "ptx/analysis/trips.hpp"
#include "ptx/ir/effects.hpp"
#include "ptx/ir/fragment.hpp"
#include "ptx/ir/operands.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::ir {
namespace {

/// Those of an instruction whose addresses are predicted, with only what its text says.
std::vector<Access> accesses_in(const Instruction& instruction, std::uint32_t index) {
  if (instruction.space() == Space::param || address_operand(instruction) == nullptr) return {};
  Access access{.instruction = index,
                .operand = static_cast<std::uint32_t>(address_operand(instruction) -
                                                      instruction.operands.data()),
                .space = instruction.space(),
                .bytes = access_bytes(instruction),
                .is_load = is_plain_load(instruction)};
  if (instruction.opcode == Opcode::cp_async) {
    if (!is_one_of(access.bytes, 4U, 8U, 16U)) return {};
    return {{.instruction = index, .operand = 1, .space = Space::global, .bytes = access.bytes},
            access};
  }
  if (moves_fragment(instruction)) {
    const FragmentInMemory fragment(instruction);
    access.bytes = fragment.piece() * fragment.bits / 8;
    access.is_load = instruction.opcode == Opcode::wmma_load;
    if (!fragment.is_tiled() || access.bytes == 0) return {};
  } else if (lanewise_access(instruction) == nullptr) {
    return {};
  }
  return {access};
}

/// The elements from one row of a `wmma` matrix to the next.
Sample row_length(const Subject& subject, const Sampler& sampler, std::uint32_t index) {
  const Instruction& instruction = subject.instruction(index);
  return sampler.sample(index,
                        instruction.operands.size() > 2
                            ? instruction.operands[2]
                            : Operand{.kind = Operand::Kind::integer,
                                      .value = FragmentInMemory(instruction).default_stride()});
}

/// A fragment takes several requests that are all alike, so the first stands for them.
Sample addresses_of(const Subject& subject, const Sampler& sampler, const Access& access) {
  const Instruction& instruction = subject.instruction(access.instruction);
  Sample sample = sampler.sample(access.instruction, instruction.operands[access.operand]);
  if (!moves_fragment(instruction)) return sample;
  const FragmentInMemory fragment(instruction);
  const Sample length = row_length(subject, sampler, access.instruction);
  sample.origin = std::max(sample.origin, length.origin);
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    auto [row, column] = fragment.position(lane, 0);
    if (!fragment.by_rows) std::swap(row, column);
    sample.lanes[lane] += (row * length.lanes[lane] + column) * fragment.bits / 8;
  }
  return sample;
}

/// For the first warp. `compare_warps` has the others.
std::vector<Scenario> scenarios_for(const Subject& subject) {
  std::vector<Scenario> scenarios;
  const std::uint32_t iterations = subject.graph.loops.empty() ? 1 : 3;
  for (std::uint32_t choice = 0; choice < Sampler::choices; ++choice) {
    for (std::uint32_t i = 0; i < iterations; ++i)
      scenarios.push_back({.choice = choice, .iteration = i});
  }
  return scenarios;
}

void forget_other_warps(Access& access) {
  access.active = access.mask;
  access.active_cost = access.cost;
  access.range = {access.cost.count, access.cost.count};
  access.requests.clear();
}

void observe(const Subject& subject, const Sampler& sampler, const Scenario& scenario,
             Access& access) {
  const Instruction& instruction = subject.instruction(access.instruction);
  Sample sample = addresses_of(subject, sampler, access);
  access.origin = std::max(access.origin, sample.origin);
  const auto cost = [&](const Row& lanes) {
    return cost_of(access.space, lanes, access.mask, access.bytes, access.is_load);
  };
  if (scenario.is_first()) {
    if (access.space == Space::generic) access.space = sample.space;
    const bool moves_rows = moves_matrix_rows(instruction);
    if (access.space == Space::shared_cluster || moves_rows) access.space = Space::shared;
    access.mask = sampler.mask();
    // Each matrix takes the addresses of its rows from eight lanes.
    if (moves_rows && !instruction.has(Flag::x4))
      access.mask &= instruction.has(Flag::x2) ? 0xffff : 0xff;
    access.lanes = sample.lanes;
    access.cost = cost(access.lanes);
    forget_other_warps(access);
    if (moves_fragment(instruction) && sample.origin == Origin::followed) {
      const FragmentInMemory fragment(instruction);
      const auto bytes = static_cast<std::int64_t>(
          row_length(subject, sampler, access.instruction).lanes[0] * fragment.bits / 8);
      access.strides = {{bytes, {}},
                        {1, fragment.default_stride() * fragment.bits / 8 - access.bytes}};
    }
    return;
  }
  if (access.origin != Origin::followed) return;

  // The lanes' pattern is compared at the first sample's alignment; the alignment is noted apart.
  const std::uint64_t shift = access.lanes[0] - sample.lanes[0];
  const Row unshifted = sample.lanes;
  for (std::uint64_t& lane : sample.lanes) lane += shift;
  const bool same =
      std::equal(sample.lanes.begin(), sample.lanes.begin() + std::bit_width(access.mask),
                 access.lanes.begin());
  if (same && shift % sector_bytes == 0) return;
  const Cost actual = cost(unshifted);
  const Cost shifted = same ? access.cost : actual == access.cost ? actual : cost(sample.lanes);
  access.alignment_varies |= shifted != actual;
  if (scenario.warp != 0) return;
  access.same_pattern &= same;
  if (shifted == access.cost) return;
  if (scenario.choice == 0) {
    access.depends_on_iteration = true;
  } else if (scenario.iteration == 0 || !access.depends_on_iteration) {
    access.depends_on_unknowns = true;
  }
}

/// Which guards are taken to keep lanes out.
enum class Guards : std::uint8_t {
  /// Those on which the warp's lanes differ. If all agree, another warp or another argument may
  /// well take the other way.
  splitting,
  certain,  ///< Those that follow from the thread's index alone.
};

/// The lanes of `mask` for which an instruction's guard holds, or fails; all if it does not count.
std::uint32_t lanes_where(const Subject& subject, const Sampler& sampler, std::uint32_t index,
                          bool holds, std::uint32_t mask, Guards guards) {
  const Instruction& instruction = subject.instruction(index);
  if (instruction.guard == no_index) return mask;
  const Sample guard = sampler.sample(index, {.kind = Operand::Kind::reg,
                                              .negated = instruction.guard_negated,
                                              .index = instruction.guard});
  if (guard.origin != Origin::followed ||
      (guards == Guards::certain ? guard.is_guess : sampler.all_equal(guard.lanes)))
    return mask;
  for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
    if ((guard.lanes[lane] != 0) != holds) mask &= ~(1U << lane);
  }
  return mask;
}

/// The lanes that reach each block. Much strided code runs in one lane of each warp, where the
/// stride costs nothing.
std::vector<std::uint32_t> arriving_lanes(const Subject& subject, const Sampler& sampler,
                                          Guards guards) {
  const ControlFlowGraph& graph = subject.graph;
  std::vector<std::uint32_t> arriving(graph.blocks.size());
  arriving[0] = sampler.mask();
  for (const std::uint32_t index : graph.order) {
    const BasicBlock& block = graph.blocks[index];
    const bool two_ways = block.successors.size() == 2 &&
                          effects_of(subject.instruction(block.end - 1)).control == Control::jump;
    for (const std::uint32_t next : block.successors) {
      arriving[next] |= two_ways ? lanes_where(subject, sampler, block.end - 1, next != index + 1,
                                               arriving[index], guards)
                                 : arriving[index];
    }
  }
  return arriving;
}

/// Adds `share` to each block that the sampler's warp may reach.
void add_visits(const Subject& subject, const Sampler& sampler, double share,
                std::vector<double>& visits) {
  const std::vector<std::uint32_t> arriving = arriving_lanes(subject, sampler, Guards::certain);
  for (std::size_t block = 0; block < visits.size(); ++block)
    visits[block] += arriving[block] != 0 ? share : 0;
}

Sampler sampler_for(const Traffic& traffic, const Scenario& scenario) {
  // What one scenario cannot follow stays lost in a sampler, so each has its own.
  Sampler sampler = traffic.typical.value();
  for (Scenario step = {.warp = scenario.warp,
                        .block = scenario.block,
                        .swaps_axes = scenario.swaps_axes};
       step.iteration <= scenario.iteration; ++step.iteration) {
    if (!step.is_first()) sampler.run(step);
  }
  return sampler;
}

void visit_requests(const Subject& subject, const Sampler& sampler,
                    std::span<const Access* const> accesses,
                    const std::function<void(std::size_t, const Row&, std::uint32_t)>& visit) {
  const std::vector<std::uint32_t> arriving = arriving_lanes(subject, sampler, Guards::splitting);
  for (std::size_t i = 0; i < accesses.size(); ++i) {
    const Access& access = *accesses[i];
    const Sample sample = addresses_of(subject, sampler, access);
    const std::uint32_t active =
        access.mask & lanes_where(subject, sampler, access.instruction, true,
                                  arriving[subject.ssa().block_of(access.instruction)],
                                  Guards::splitting);
    if (sample.origin == Origin::followed)
      visit(i, sample.lanes, active != 0 ? active : access.mask);
  }
}

/// Tries every warp of the typical block, and the first warp of other blocks. A few of the full
/// warps also go to `examine`, which may find that an access cannot be followed after all.
void compare_warps(const Subject& subject, Traffic& traffic,
                   const std::function<void(const Sampler&, const Scenario&)>& examine) {
  std::vector<Access*> followed;
  for (Access& access : traffic.accesses) {
    if (access.origin == Origin::followed) followed.push_back(&access);
  }
  const std::uint32_t warps = (subject.threads() + warp_size - 1) / warp_size;
  const bool is_plain = followed.empty() && subject.graph.order.size() <= 2 &&
                        subject.graph.loops.empty() &&
                        subject.graph.blocks[0].successors.size() < 2;
  traffic.visits.assign(subject.graph.blocks.size(), is_plain ? 1 : 0);
  if (is_plain) return;
  const bool keeps_requests = followed.size() <= most_sampled_accesses;
  std::vector<Scenario> scenarios;
  scenarios.reserve(warps + Sampler::choices);
  for (std::uint32_t warp = 0; warp < warps; ++warp) scenarios.push_back({.warp = warp});
  for (std::uint32_t block = 1; block < Sampler::choices; ++block)
    scenarios.push_back({.block = block});
  for (const Scenario& scenario : scenarios) {
    const Sampler sampler = sampler_for(traffic, scenario);
    if (scenario.block == 0) add_visits(subject, sampler, 1.0 / warps, traffic.visits);
    if (sampler.mask() != UINT32_MAX && scenario.warp != 0) continue;
    if (scenario.warp != 0 && std::has_single_bit(scenario.warp + 1)) examine(sampler, scenario);
    visit_requests(
        subject, sampler, followed, [&](std::size_t i, const Row& lanes, std::uint32_t active) {
          Access& access = *followed[i];
          const Cost cost = cost_of(access.space, lanes, access.mask, access.bytes, access.is_load);
          const Cost own = active == access.mask
                               ? cost
                               : cost_of(access.space, lanes, active, access.bytes, access.is_load);
          if (keeps_requests && access.space == Space::shared)
            access.requests.push_back({lanes, active});
          if (scenario.is_first()) access.active = active;
          if (scenario.is_first() ||
              (access.space == Space::shared &&
               own.count - own.ideal > access.active_cost.count - access.active_cost.ideal))
            access.active_cost = own;
          access.range = {std::min(access.range[0], cost.count),
                          std::max(access.range[1], cost.count)};
          (scenario.block != 0 ? access.varies_by_block : access.varies_by_warp) |=
              cost.count != access.cost.count;
        });
  }
  for (Access* access : followed) {
    if (access->origin != Origin::followed) forget_other_warps(*access);
  }
}

void take_apart(const Subject& subject, const Formulas& formulas, const Traffic& traffic,
                Access& access) {
  for (const auto& [factors, coefficient] : access.address.terms()) {
    if (factors.empty()) continue;
    if (factors.size() == 1 && coefficient == 1 && access.variable == nullptr &&
        !formulas.bound_of(factors[0]) && !factors[0].starts_with("iter")) {
      access.variable = formulas.variable_named(factors[0]);
      if (access.variable != nullptr || access.base.empty()) access.base = factors[0];
      if (access.variable != nullptr) continue;
    }
    if (access.space != Space::shared) continue;
    Stride& stride = access.strides.emplace_back(Stride{coefficient});
    if (factors.size() != 1) continue;
    stride.most = formulas.bound_of(factors[0]);
    for (std::uint32_t loop = subject.graph.blocks[subject.ssa().block_of(access.instruction)].loop;
         loop != no_index && factors[0].starts_with("iter");
         loop = subject.graph.loops[loop].parent) {
      const std::uint32_t depth = subject.graph.loops[loop].depth;
      if (factors[0] == (depth == 1 ? "iter" : fmt::format("iter{}", depth)) &&
          traffic.trips[loop] > 0)
        stride.most = traffic.trips[loop].value_or(1) - 1;
    }
  }
}

/// The difference between the two sides of a branch's comparison. A loop from `p + tid` to
/// `end + tid` has the same one in every thread.
struct Margin {
  std::optional<std::uint64_t> value;
  bool differs = false;
};

void observe_margins(const Subject& subject, const Sampler& sampler, std::vector<Margin>& margins) {
  for (const std::uint32_t block : subject.graph.order) {
    if (subject.graph.blocks[block].successors.size() < 2) continue;
    Margin& margin = margins[block];
    const std::uint32_t branch = subject.graph.blocks[block].end - 1;
    const ValueId guard = subject.ssa().read(branch, subject.instruction(branch).guard);
    const Instruction* compare = subject.writer(guard);
    if (compare == nullptr || compare->opcode != Opcode::setp || compare->operands.size() != 3) {
      margin.differs = true;
      continue;
    }
    const Sample left = sampler.sample(subject.ssa()[guard].instruction, compare->operands[1]);
    const Sample right = sampler.sample(subject.ssa()[guard].instruction, compare->operands[2]);
    for (int lane = 0; lane < std::popcount(sampler.mask()); ++lane) {
      const std::uint64_t gap =
          low_bits(left.lanes[lane] - right.lanes[lane], bit_width(compare->type()));
      margin.differs |= margin.value.value_or(gap) != gap;
      margin.value = gap;
    }
  }
}

std::vector<std::uint32_t> find_interleaved_branches(const Subject& subject,
                                                     const Sampler& sampler) {
  constexpr int many_changes = 7;
  std::vector<std::uint32_t> branches;
  for (const std::uint32_t block : subject.graph.order) {
    if (!subject.lanes.divergence().diverges(block)) continue;
    const Sample condition = sampler.condition(block);
    int changes = 0;
    for (int lane = 1; lane < static_cast<int>(std::bit_width(sampler.mask())); ++lane) {
      if (condition.lanes[lane] != condition.lanes[lane - 1]) ++changes;
    }
    if (condition.origin == Origin::followed && changes >= many_changes) {
      branches.push_back(subject.graph.blocks[block].end - 1);
    }
  }
  return branches;
}

/// The distance between neighbouring lanes, if it is the same within each run of `run` lanes.
std::optional<std::int64_t> stride_within(const Access& access, std::uint32_t run) {
  const std::uint64_t stride = access.lanes[1] - access.lanes[0];
  for (std::uint32_t lane = 1; lane < warp_size && (access.mask >> lane & 1) != 0; ++lane) {
    if (lane % run != 0 && access.lanes[lane] - access.lanes[lane - 1] != stride) return {};
  }
  return access.mask == 1 ? 0 : static_cast<std::int64_t>(stride);
}

std::string describe_stride(std::int64_t stride, std::uint32_t bytes) {
  if (stride == 0) return "broadcast";
  if (stride == -std::int64_t{bytes}) return "unit stride, reversed";
  return stride == bytes ? "unit stride" : fmt::format("stride {} B", stride);
}

std::string describe_pattern(const Subject& subject, const Access& access,
                             AccessPrediction& result) {
  const bool settled = access.same_pattern;
  if (const auto stride = stride_within(access, warp_size); stride && settled) {
    result.stride = stride;
    result.pattern = *stride == 0              ? AccessPattern::broadcast
                     : *stride == access.bytes ? AccessPattern::unit_stride
                                               : AccessPattern::strided;
    return describe_stride(*stride, access.bytes);
  }
  const bool known = !access.depends_on_unknowns && !access.depends_on_iteration;
  if (known) result.pattern = AccessPattern::irregular;
  const Formula step = access.address.coefficient_of("tid.x");
  if (!settled && !step.is_constant()) return fmt::format("stride {} B", step.to_operand());
  const std::uint32_t row = subject.block[0];
  if (row > 1 && row < warp_size && subject.threads() > row) {
    const auto stride = stride_within(access, row);
    if (stride && (settled || *stride == step.constant_term())) {
      return fmt::format("{} in rows of {}", describe_stride(*stride, access.bytes), row);
    }
  }
  if (const auto rows = rows_of(access); rows && known)
    return fmt::format("{} rows of {} B", rows->count, rows->bytes);
  return known ? "irregular" : "unknown pattern";
}

const char* what_it_varies_by(const Access& access) {
  return !access.varies_by_block ? "warp" : access.varies_by_warp ? "warp and block" : "block";
}

std::string describe_cost(const Access& access) {
  const char* unit = access.space == Space::global   ? "sector"
                     : access.space == Space::shared ? "wavefront"
                                                     : "request";
  const auto [count, ideal] = access.cost;
  if (access.depends_on_unknowns) return fmt::format("{}s depend on values not given", unit);
  if (access.depends_on_iteration)
    return fmt::format("{} {}{} at first, then changing", count, unit, count == 1 ? "" : "s");
  if (access.range[0] != access.range[1]) {
    return fmt::format("{} to {} {}s, varying by {} (ideal {})", access.range[0], access.range[1],
                       unit, what_it_varies_by(access), ideal);
  }
  return fmt::format("{} {}{} (ideal {})", count, unit, count == 1 ? "" : "s", ideal);
}

void add_figures(const Access& access, AccessPrediction& result) {
  result.ideal = access.cost.ideal;
  if (access.range[0] != access.range[1]) {
    result.range = access.range;
    result.varies_by = what_it_varies_by(access);
  }
  if (access.space == Space::shared) result.wavefronts = access.cost.count;
  if (access.space == Space::global) {
    result.sectors = access.cost.count;
    result.lines = count_sectors(access.lanes, access.mask, access.bytes).lines;
    result.assumes_alignment = access.alignment_varies;
  }
  if (access.mask != UINT32_MAX) return;
  const std::uint64_t origin = std::ranges::min(access.lanes) / line_bytes * line_bytes;
  for (const std::uint64_t address : access.lanes)
    result.lane_addresses.push_back(address - origin);
}

}  // namespace

Cost cost_of(Space space, const Row& lanes, std::uint32_t mask, std::uint32_t bytes, bool is_load) {
  if (space == Space::shared) {
    const SharedCost cost = count_wavefronts(lanes, mask, bytes, is_load);
    return {cost.wavefronts, cost.ideal_wavefronts};
  }
  if (space != Space::constant) {
    const GlobalCost cost = count_sectors(lanes, mask, bytes);
    return {cost.sectors, cost.ideal_sectors};
  }
  std::set<std::uint64_t> distinct;
  for (; mask != 0; mask &= mask - 1) distinct.insert(lanes[std::countr_zero(mask)]);
  return {static_cast<std::uint32_t>(distinct.size()), 1};
}

void resample(const Subject& subject, const Traffic& traffic, const Scenario& scenario,
              std::span<const Access* const> accesses,
              const std::function<void(std::size_t, const Row&, std::uint32_t)>& visit) {
  visit_requests(subject, sampler_for(traffic, scenario), accesses, visit);
}

std::optional<Rows> rows_of(const Access& access) {
  std::vector<std::uint64_t> sorted(access.lanes.begin(),
                                    access.lanes.begin() + std::bit_width(access.mask));
  std::ranges::sort(sorted);
  sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
  std::size_t run = 1;
  while (run < sorted.size() && sorted[run] == sorted[0] + run * access.bytes) ++run;
  if (run == 1 || run == sorted.size() || sorted.size() % run != 0) return {};
  const std::uint64_t distance = sorted[run] - sorted[0];
  for (std::size_t i = run; i < sorted.size(); ++i) {
    if (sorted[i] != sorted[i - run] + distance) return {};
  }
  return Rows{static_cast<std::uint32_t>(sorted.size() / run), run * access.bytes, distance};
}

Traffic trace_traffic(const Subject& subject) {
  Traffic traffic;
  std::vector<ValueId> addresses;
  std::vector<ValueId> guards;
  for (std::uint32_t i = 0; i < subject.size(); ++i) {
    const Instruction& instruction = subject.instruction(i);
    if (!subject.ssa().is_reachable(i)) continue;
    const auto follow = [&](const Operand& operand, std::vector<ValueId>& values) {
      for_each_register(operand,
                        [&](std::uint32_t reg) { values.push_back(subject.ssa().read(i, reg)); });
    };
    for (Access& access : accesses_in(instruction, i)) {
      guards.push_back(subject.ssa().read(i, instruction.guard));
      follow(instruction.operands[access.operand], addresses);
      if (moves_fragment(instruction) && instruction.operands.size() > 2)
        follow(instruction.operands[2], guards);
      traffic.accesses.push_back(std::move(access));
    }
  }
  TripCounter counter(subject);
  Sampler sampler(subject, addresses, guards);
  std::vector<Margin> margins(subject.graph.blocks.size());
  std::vector<Origin> conditions(margins.size());
  const auto examine = [&](const Sampler& run, const Scenario& scenario) {
    for (Access& access : traffic.accesses) observe(subject, run, scenario, access);
    if (scenario.choice == 0 && scenario.iteration == 0) observe_margins(subject, run, margins);
    for (const std::uint32_t block : subject.graph.order)
      conditions[block] = std::max(conditions[block], run.condition(block).origin);
  };
  for (const Scenario& scenario : scenarios_for(subject)) {
    sampler.run(scenario);
    examine(sampler, scenario);
    counter.observe(sampler, scenario);
    if (!scenario.is_first()) continue;
    traffic.typical.emplace(sampler);
    traffic.interleaved_branches = find_interleaved_branches(subject, sampler);
  }
  traffic.trips = counter.trips();
  compare_warps(subject, traffic, examine);
  traffic.parts_threads.resize(margins.size());
  for (const std::uint32_t block : subject.graph.order) {
    traffic.parts_threads[block] =
        conditions[block] == Origin::data ||
        (conditions[block] == Origin::followed && margins[block].differs);
  }
  const Formulas formulas(subject, addresses);
  for (Access& access : traffic.accesses) {
    access.address = formulas.of(access.instruction,
                                 subject.instruction(access.instruction).operands[access.operand]);
    take_apart(subject, formulas, traffic, access);
  }
  return traffic;
}

Prediction predict(const Subject& subject, const Access& access) {
  Prediction prediction;
  AccessPrediction& result = prediction.access.emplace();
  result.space = name(access.space);
  result.bytes = access.bytes;
  if (access.origin != Origin::lost || access.address.mentions("tid."))
    result.address = access.address.to_string();
  if (access.origin != Origin::followed) {
    if (access.origin == Origin::data) result.pattern = AccessPattern::data_dependent;
    prediction.summary = access.space == Space::local    ? "local memory, indexed at run time"
                         : access.origin == Origin::data ? "data-dependent address"
                                                         : "unknown address";
    return prediction;
  }
  prediction.summary = describe_pattern(subject, access, result);
  if (access.space == Space::local) {
    prediction.summary = result.pattern == AccessPattern::broadcast
                             ? "local memory, same slot in every lane"
                             : "local memory, slot differs by lane";
  }
  if (!is_one_of(access.space, Space::global, Space::shared, Space::constant)) return prediction;

  prediction.summary += ", " + describe_cost(access);
  if (!access.depends_on_unknowns && !access.depends_on_iteration) add_figures(access, result);
  if (result.assumes_alignment && !result.range) prediction.summary += " if aligned";
  if (result.ideal && access.active_cost.count < access.cost.count &&
      access.cost.count > access.cost.ideal) {
    prediction.summary += fmt::format("; {} for the active lanes", access.active_cost.count);
  }
  prediction.costly = is_wasteful(access);
  return prediction;
}

bool is_wasteful(const Access& access) {
  if (access.origin != Origin::followed) return false;
  const auto [count, ideal] = access.active_cost;
  if (access.space != Space::global) {
    return is_one_of(access.space, Space::shared, Space::constant) && !access.depends_on_unknowns &&
           count > ideal;
  }
  // Runs that merely start off a boundary, and a few broadcast values, waste next to nothing.
  constexpr std::uint32_t full_line = line_bytes / sector_bytes;
  return count >= 2 * ideal && count > full_line;
}

}  // namespace ptxlab::ir

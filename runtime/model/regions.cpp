// Joins runs as ptxas does, so that loads can start ahead of the branches between them.
#include <algorithm>

#include "ptx/ir/effects.hpp"
#include "runtime/model/estimate.hpp"

namespace ptxlab::model {
namespace {

using Kind = MachineOp::Kind;

/// ptxas 13 predicates a branch over as many machine instructions as this, and no more.
constexpr float most_predicated = 7;
/// Bounds how far a load is hoisted, as the supply of registers does.
constexpr std::size_t longest_region = 512;
constexpr std::uint16_t unrolling = 4;

std::optional<SiteId> target_of(const ObservedModule& code, SiteId site) {
  const ir::Instruction& instruction = code.instruction(site);
  if (effects_of(instruction).control != ir::Control::jump) return std::nullopt;
  return code.id({code.site(site).function,
                  code.function(site).labels[instruction.operands[0].index].instruction});
}

void append(Region& region, SiteId first, Run ops) {
  for (MachineOp& op : ops) {
    op.part = static_cast<std::uint16_t>(region.parts.size());
    region.ops.push_back(std::move(op));
  }
  region.parts.push_back(first);
}

bool steps_a_counter(const ir::Instruction& instruction) {
  return instruction.opcode == ir::Opcode::add && ir::is_integer(instruction.type()) &&
         instruction.operands[2].kind == ir::Operand::Kind::integer;
}

}  // namespace

std::optional<SiteId> EstimatedProgram::join_of_short_branch(SiteId branch) {
  std::optional<SiteId> join = target_of(code_, branch);
  if (!join || *join <= branch || code_.instruction(branch).guard == ir::no_index)
    return std::nullopt;
  float issues = 0;
  for (SiteId site = branch + 1; site < *join; ++site) {
    if (recording_.layout.sites[site].heads_loop) return std::nullopt;
    if (const std::optional<SiteId> target = target_of(code_, site)) {
      if (*target <= site) return std::nullopt;
      join = std::max(*join, *target);
      continue;
    }
    const MachineOp op = translate(site);
    issues += op.kind == Kind::folded ? 0 : op.issues;
    if (op.kind > Kind::memory || op.is_serial || op.retries || issues > most_predicated)
      return std::nullopt;
  }
  return join;
}

Region EstimatedProgram::predicate(SiteId first) {
  const std::vector<Layout::Site>& sites = recording_.layout.sites;
  Region region;
  for (SiteId site = first;;) {
    append(region, site, translate_run(site));
    site += sites[site].run_length;
    const std::optional<SiteId> join = join_of_short_branch(site - 1);
    if (!join) return region;
    const std::vector<std::uint32_t> condition = region.ops.back().reads;
    region.ops.pop_back();
    for (; site < *join; site += sites[site].run_length) {
      Run arm = translate_run(site);
      if (arm.back().kind == Kind::branch) arm.back().kind = Kind::folded;
      for (MachineOp& op : arm) op.reads.insert(op.reads.end(), condition.begin(), condition.end());
      append(region, site, std::move(arm));
    }
    if (sites[site].heads_loop || region.ops.size() > longest_region) return region;
  }
}

/// Each copy but the last gets registers of its own, and leaves its steps and its test to the last.
Region EstimatedProgram::unroll(SiteId first) {
  Region region;
  std::map<std::uint32_t, std::uint32_t> names;
  for (std::uint16_t copy = 1; copy <= unrolling; ++copy) {
    Run body = translate_run(first);
    const std::vector<std::uint32_t> condition = body.back().reads;
    if (copy != unrolling) body.pop_back();
    for (MachineOp& op : body) {
      if (copy != unrolling &&
          (op.writes == condition || steps_a_counter(code_.instruction(op.site))))
        op = {.kind = Kind::folded, .site = op.site, .reads = op.reads, .writes = op.writes};
      for (std::uint32_t& reg : op.reads) reg = names.try_emplace(reg, reg).first->second;
      for (std::uint32_t& reg : op.writes) {
        const std::uint32_t name = copy == unrolling ? reg : registers_++;
        names[reg] = name;
        reg = name;
      }
    }
    append(region, first, std::move(body));
  }
  return region;
}

const Region& EstimatedProgram::region(std::span<const Pass> passes) {
  const SiteId first = passes[0].run;
  const bool unrolls = recording_.layout.sites[first].is_unrolled && passes.size() >= unrolling &&
                       std::ranges::count(passes.first(unrolling), first, &Pass::run) == unrolling;
  Region& region = unrolls ? unrolled_[first] : regions_[first];
  if (region.parts.empty()) {
    region = unrolls ? unroll(first) : predicate(first);
    region.ops = schedule(std::move(region.ops), code_, parameters_);
  }
  return region;
}

WarpPath EstimatedProgram::follow(const WarpStream& stream, std::size_t passes) {
  WarpPath path{&stream};
  std::vector<std::optional<std::size_t>> taken;  // The pass through each part of a region.
  for (std::size_t pass = 0; pass < passes;) {
    const Region& next = region(std::span(stream.passes).subspan(pass));
    path.steps.push_back({next.ops, stream.passes[pass].lanes});
    taken.clear();
    for (const SiteId part : next.parts) {
      const bool takes_part = pass < stream.passes.size() && stream.passes[pass].run == part;
      taken.push_back(takes_part ? std::optional(pass++) : std::nullopt);
    }
    for (const MachineOp& op : next.ops) {
      if (!op.has_requests()) continue;
      WarpPath::Access& access = path.accesses.emplace_back();
      const std::optional<std::size_t> own = taken[op.part];
      if (!own) continue;
      const auto all = stream.requests.begin();
      const auto requests = std::ranges::equal_range(all + stream.first_request_of(*own),
                                                     all + stream.first_request_of(*own + 1),
                                                     op.site, {}, &Request::site);
      access = {static_cast<std::uint32_t>(requests.begin() - all),
                static_cast<std::uint16_t>(requests.size()), requests.empty()};
    }
  }
  return path;
}

}  // namespace ptxlab::model

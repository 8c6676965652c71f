// Finds how many times each block of SASS carries out each run of the PTX. ptxas moves, merges and
// removes single instructions, so a run's instructions vote, and those that it must keep weigh
// most.
#include <cmath>
#include <functional>
#include <numeric>
#include <set>

#include "ptx/ir/cfg.hpp"
#include "ptx/ir/effects.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/model/sass_graph.hpp"
#include "runtime/model/sass_ops.hpp"

namespace ptxlab::model {
namespace {

using ir::sass::Operation;
using Kind = MachineOp::Kind;

/// Votes of less than this come from the control of a loop, which unrolling does not repeat.
constexpr double firm = 0.01;
/// From this on they come from an instruction that ptxas runs only where the PTX does.
constexpr double certain = 64;

struct Made {
  std::uint32_t block = 0;
  const MachineOp* op = nullptr;
  Operation operation;
};

struct Vote {
  std::map<std::uint32_t, std::uint32_t> counts;  ///< By block.
  double weight = 0;
  bool is_guarded = false;
};

bool controls_loop(const ir::Instruction& instruction) {
  using enum ir::Opcode;
  return is_one_of(instruction.opcode, setp, bra) ||
         (is_one_of(instruction.opcode, add, sub) && ir::is_integer(instruction.type()) &&
          (instruction.operands[2].kind == ir::Operand::Kind::integer ||
           instruction.operands[0].index == instruction.operands[1].index));
}

/// The part of one execution of an access that a machine instruction is.
double share_of_access(const ir::Instruction& instruction, const MachineOp& op) {
  if (!op.has_requests() || op.is_spill) return 0;
  if (is_atomic(instruction)) return op.direction == cpu::AccessKind::atomic ? 1 : 0;
  if (is_plain_load(instruction) != (op.direction == cpu::AccessKind::load) && op.width != 0)
    return 0;
  const unsigned bytes = ir::access_bytes(instruction);
  // A wider one was merged with its neighbours, so it says nothing.
  return op.width == 0 || bytes == 0 ? 1 : op.width > bytes ? NAN : 1.0 * op.width / bytes;
}

struct Rule {
  double weight = 0;
  std::function<double(const Made&)> share = [](const Made&) { return 1.0; };
  bool is_exact = true;  ///< Otherwise only the ratios between blocks are known.
};

Rule counting(double weight, std::function<bool(const Made&)> counts) {
  return {weight,
          [counts = std::move(counts)](const Made& made) { return counts(made) ? 1.0 : 0.0; }};
}

Rule rule_for_access(const ir::Instruction& instruction) {
  if (is_one_of(instruction.space(), ir::Space::param, ir::Space::constant)) return {};
  if (instruction.shape.m != 0 && instruction.shape.k != 0) return {firm, Rule().share, false};
  if (polls(instruction)) return {};
  const bool is_near = is_one_of(instruction.space(), ir::Space::shared, ir::Space::local);
  return {!is_near                     ? certain
          : is_plain_load(instruction) ? 1.0
                                       : 8.0,
          [&](const Made& made) { return share_of_access(instruction, *made.op); }};
}

Rule rule_for(const ir::Instruction& instruction) {
  using enum ir::Unit;
  const auto starting = [](double weight, std::string_view start) {
    return counting(weight,
                    [start](const Made& made) { return made.operation.opcode.starts_with(start); });
  };
  const ir::Type type = instruction.type();
  switch (effects_of(instruction).unit) {
    case load_store: return rule_for_access(instruction);
    case barrier:
      // A block's barrier stands in for a cluster's, in a launch that has no clusters.
      return starting(4 * certain, effects_of(instruction).collective == ir::Collective::cluster
                                       ? "UCGABAR"
                                       : "BAR");
    case shuffle:
      return counting(certain, [](const Made& made) {
        return made.op->kind == Kind::exchange && !made.operation.has("S2R");
      });
    case fence: return starting(8, "MEMBAR");
    case tensor: {
      const auto [m, n, k] = instruction.shape;
      const double flops = 2.0 * m * n * k / (m == 64 ? 4 : 1);
      return {certain, [flops](const Made& made) { return matrix_flops(made.operation) / flops; }};
    }
    case special:
    case trigonometry:
    case special_sequence:
      if (ir::is_integer(type) && ir::bit_width(type) == 64) return starting(8, "CALL");
      return starting(ir::is_integer(type) ? 0.5 : 8, "MUFU");
    case scoreboard: return {};
    case branch: return starting(instruction.opcode == ir::Opcode::bra ? firm / 256 : 0, "BRA");
    case converter:
    case alu:
    case adder:
    case multiplier: break;
  }
  if (is_one_of(instruction.opcode, ir::Opcode::mov, ir::Opcode::cvta) || type == ir::Type::pred)
    return {};
  const bool is_single = ir::is_float(type) || ir::bit_width(type) <= 32;
  Rule rule = counting(ir::is_float(type) && flops_of(instruction) != 0 ? 4
                       : is_single                                      ? 1
                                                                        : 0.1,
                       [](const Made& made) {
                         const Operation& operation = made.operation;
                         return made.op->kind == Kind::compute && !operation.has("MOV") &&
                                !operation.has(".X") && !operation.has(".EX");
                       });
  if (controls_loop(instruction)) rule.weight = firm / 16;
  rule.is_exact = is_single;
  return rule;
}

Vote vote_of(const ir::Instruction& instruction, const std::vector<Made>& all) {
  const Rule rule = rule_for(instruction);
  std::map<std::uint32_t, double> shares;
  Vote vote{.weight = rule.weight, .is_guarded = true};
  for (const Made& made : all) {
    const double share = rule.weight == 0 ? 0 : rule.share(made);
    if (share == 0) continue;
    shares[made.block] += share;
    vote.is_guarded &= made.op->is_guarded;
  }
  std::uint32_t divisor = 0;
  for (const auto& [block, share] : shares) {
    if (!(share == std::round(share) && share < 1e6)) return {};
    divisor = std::gcd(divisor, vote.counts[block] = static_cast<std::uint32_t>(share));
  }
  for (auto& [block, count] : vote.counts) count /= rule.is_exact ? 1 : divisor;
  return vote;
}

Vote elect(const ObservedModule& code, SiteId run, SiteId end,
           const std::vector<std::vector<Made>>& made) {
  std::vector<Vote> votes;
  for (SiteId site = run; site < end; ++site) {
    if (made[site].empty()) continue;
    Vote vote = vote_of(code.instruction(site), made[site]);
    if (vote.counts.empty()) continue;
    const auto same = std::ranges::find(votes, vote.counts, &Vote::counts);
    if (same == votes.end()) {
      votes.push_back(std::move(vote));
    } else {
      same->is_guarded &= vote.is_guarded;
      same->weight += vote.weight;
    }
  }
  return votes.empty() ? Vote() : std::ranges::max(votes, {}, &Vote::weight);
}

/// A loop whose first and last blocks hold nothing but control must be counted by that. One that
/// polls an mbarrier is not counted, since the model decides how long it waits.
void keep_loop_counters(const ObservedModule& code, const std::vector<SiteId>& run_of,
                        std::vector<Vote>& votes) {
  for (std::uint32_t index = 0; index < code.module().functions.size(); ++index) {
    const ir::Function& function = code.module().functions[index];
    if (function.instructions.empty()) continue;
    const ir::ControlFlowGraph graph = ir::build_cfg(function);
    for (const ir::Loop& loop : graph.loops) {
      const ir::BasicBlock& header = graph.blocks[loop.header];
      const auto body =
          std::span(function.instructions).subspan(header.begin, header.end - header.begin);
      if (loop.first == loop.last && std::ranges::any_of(body, polls)) {
        for (std::uint32_t i = header.begin; i < header.end; ++i) votes[code.id({index, i})] = {};
        continue;
      }
      Vote* heaviest = nullptr;
      for (const std::uint32_t block : {loop.header, graph.order[loop.last]}) {
        for (std::uint32_t i = graph.blocks[block].begin; i < graph.blocks[block].end; ++i) {
          Vote& vote = votes[run_of[code.id({index, i})]];
          if (heaviest == nullptr || vote.weight > heaviest->weight) heaviest = &vote;
        }
      }
      if (heaviest != nullptr) heaviest->weight = std::max(heaviest->weight, firm);
    }
  }
}

}  // namespace

void find_anchors(SassGraph& graph, const ObservedModule& code, const Layout& layout) {
  std::vector<std::vector<Made>> made(code.size());
  std::map<std::pair<std::uint32_t, SiteId>, float> sizes;
  std::set<std::uint32_t> reached;
  for (const SassGraph::Node& node : graph.nodes) reached.insert(node.block);
  for (const std::uint32_t index : reached) {
    const SassGraph::Block& block = graph.blocks[index];
    for (std::size_t i = 0; i < block.ops.size(); ++i) {
      const MachineOp& op = block.ops[i];
      if (op.site == no_site) continue;
      made[op.site].push_back({index, &op, Operation(block.sass[i].text)});
      ++sizes[{index, graph.run_of[op.site]}];
    }
  }
  std::vector<Vote> votes(code.size());
  for (SiteId run = 0; run < code.size(); ++run)
    votes[run] = elect(code, run, run + layout.sites[run].run_length, made);
  keep_loop_counters(code, graph.run_of, votes);

  graph.sizes.resize(code.size());
  for (SiteId run = 0; run < code.size(); ++run) {
    const Vote& vote = votes[run];
    if (vote.weight < firm) continue;
    for (const auto& [block, count] : vote.counts) {
      const float size = sizes[{block, run}] / static_cast<float>(count);
      graph.sizes[run] = std::max(graph.sizes[run], size);
      // ptxas may compute a short arm for all lanes, and select its result.
      const bool is_certain = !vote.is_guarded && vote.weight >= certain;
      const float doubt = vote.is_guarded ? 0 : size + (is_certain ? 60.0F : 12.0F);
      graph.blocks[block].anchors.push_back({run, count, doubt, vote.is_guarded, is_certain});
    }
  }
}

}  // namespace ptxlab::model

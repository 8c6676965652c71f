#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "ptx/analysis/dataflow.hpp"
#include "ptx/analysis/origins.hpp"
#include "ptx/ir/effects.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/signature.hpp"
#include "runtime/instruments/check/provenance.hpp"

namespace ptxlab::instruments {
namespace {

using OperandKind = ir::Operand::Kind;
using Rule = ProvenancePlan::Rule;
using Source = ProvenancePlan::Source;
using ir::Instruction;
using ir::Opcode;

bool is_variable(const ir::Operand& operand) {
  return operand.kind == OperandKind::variable || operand.kind == OperandKind::module_variable;
}

class Planner {
 public:
  Planner(const InlinedKernel& code, std::uint32_t& rows) : code_(code) {
    const ir::Function& function = code.flat();
    std::vector<std::uint32_t> origins;
    std::vector<std::uint32_t> addresses;
    for (SiteId site = 0; site < code.size(); ++site) {
      // Tags are kept for each frame, so one that may be entered twice at once gets none.
      if (code.frames()[code.frame_of(site).root].may_recur) continue;
      const Instruction& instruction = function.instructions[site];
      ir::for_each_def(instruction, [&](auto reg) {
        if (comes_by_value(site, reg) || std::ranges::any_of(instruction.operands, is_variable)) {
          origins.push_back(reg);
        }
      });
      for (const ir::Operand& operand : instruction.operands) {
        if (operand.kind != OperandKind::address) continue;
        ir::for_each_register(operand, [&](auto reg) { addresses.push_back(reg); });
      }
      if (starts_frame_object(site))
        frame_objects_[&code.function(site)].insert(instruction.operands[2].value);
    }
    const auto passes = [](const Instruction& step) {
      return ir::computes(step) && step.opcode != Opcode::setp;
    };
    const ir::Dataflow flow(function);
    const ir::RegisterSet derived = flow.results_of(origins, passes);
    const ir::RegisterSet needed = flow.sources_of(addresses, passes);
    for (std::size_t reg = 0; reg < derived.size(); ++reg) {
      rows_.push_back(derived[reg] && needed[reg] ? rows++ : ProvenancePlan::no_row);
    }
    for (auto& [owner, offsets] : frame_objects_) {
      for (const ir::Variable& variable : owner->variables) {
        if (variable.name.starts_with("__local_depot")) offsets.insert(variable.size());
      }
    }
  }

  [[nodiscard]] Source source_of(const ir::Operand& operand) const {
    if (operand.kind == OperandKind::reg) return {.row = rows_[operand.index]};
    if (is_variable(operand)) return {.variable = &operand};
    const bool has_base =
        operand.kind == OperandKind::address || operand.kind == OperandKind::indexed;
    return has_base && !operand.elements.empty() ? source_of(operand.elements[0]) : Source{};
  }

  [[nodiscard]] std::vector<ProvenancePlan::Step> steps_of(SiteId site) const {
    const Instruction& instruction = code_.flat().instructions[site];
    std::vector<ProvenancePlan::Step> steps;
    ir::for_each_def(instruction, [&](std::uint32_t reg) {
      if (rows_[reg] == ProvenancePlan::no_row) return;
      ProvenancePlan::Step& step = steps.emplace_back(ProvenancePlan::Step{
          .row = rows_[reg], .reg = reg - code_.frame_of(site).first_register});
      if (comes_by_value(site, reg)) {
        step.rule = Rule::by_value;
        step.parameter = parameter_of(site, reg);
      } else if (ir::computes(instruction)) {
        choose_rule(site, step);
      }
    });
    return steps;
  }

  /// Finds the rows that some path from the kernel's start reads before it writes them.
  [[nodiscard]] std::vector<bool> find_unset(std::uint32_t rows) const {
    struct Mention {
      std::uint32_t block;
      std::uint64_t bit;
      bool is_read;
    };
    // Rows are solved for 64 at a time, so that memory stays small.
    const ir::ControlFlowGraph& graph = code_.graph();
    std::vector<std::vector<Mention>> batches((rows + 63) / 64);
    for (const std::uint32_t block : graph.order) {
      const auto note = [&](bool is_read) {
        return [&, is_read](std::uint32_t reg) {
          if (const std::uint32_t row = rows_[reg]; row != ProvenancePlan::no_row)
            batches[row / 64].push_back({block, std::uint64_t{1} << row % 64, is_read});
        };
      };
      for (SiteId site = graph.blocks[block].begin; site < graph.blocks[block].end; ++site) {
        const Instruction& instruction = code_.flat().instructions[site];
        ir::for_each_use(instruction, note(true));
        if (instruction.guard == ir::no_index) ir::for_each_def(instruction, note(false));
      }
    }
    std::vector<bool> unset;
    for (const std::vector<Mention>& mentions : batches) {
      std::vector<std::uint64_t> live(graph.blocks.size());
      std::vector<std::uint64_t> written(live.size());
      for (const auto [block, bit, is_read] : mentions)
        (is_read ? live : written)[block] |= bit & ~written[block];
      // Each level of loops takes a pass. Too many give the cautious answer.
      for (unsigned passes = 0, changes = 1; std::exchange(changes, 0) != 0; ++passes) {
        for (const std::uint32_t block : graph.order | std::views::reverse) {
          for (const std::uint32_t next : graph.blocks[block].successors) {
            const std::uint64_t more = live[next] & ~written[block] & ~live[block];
            live[block] |= more;
            changes += more != 0 ? 1 : 0;
          }
        }
        if (constexpr unsigned most_passes = 16; passes == most_passes) {
          live[0] = UINT64_MAX;
          break;
        }
      }
      for (unsigned bit = 0; bit < 64 && unset.size() < rows; ++bit)
        unset.push_back((live[0] >> bit & 1) != 0);
    }
    return unset;
  }

 private:
  [[nodiscard]] std::optional<std::uint32_t> parameter_of(SiteId site, std::uint32_t reg) const {
    const Instruction& load = code_.flat().instructions[site];
    if (code_.frame_of(site).first != 0 || !is_plain_load(load) ||
        load.space() != ir::Space::param || ir::bit_width(load.type()) != 64)
      return std::nullopt;
    const ir::Operand& address = load.operands[1];
    if (address.elements.empty() || address.elements[0].kind != OperandKind::variable)
      return std::nullopt;
    const std::vector<std::uint32_t>& formals = code_.function(site).parameters;
    const auto formal = std::ranges::find(formals, address.elements[0].index);
    if (formal == formals.end()) return std::nullopt;
    const std::vector<ir::Operand>& targets = load.operands[0].elements;
    const auto target = std::ranges::find_if(targets, [&](const ir::Operand& operand) {
      return operand.kind == OperandKind::reg && operand.index == reg;
    });
    const ir::Parameter& parameter = signature_.parameters[formal - formals.begin()];
    const std::uint64_t offset =
        address.value + address.elements[0].value + 8 * (target - targets.begin());
    if (offset >= parameter.size || parameter.size - offset < 8) return std::nullopt;
    return parameter.offset + offset;
  }

  /// Null for a register that stands for a call's argument.
  [[nodiscard]] const ir::Variable* declaration(SiteId site, std::uint32_t reg) const {
    const ir::Function& function = code_.function(site);
    reg -= code_.frame_of(site).first_register;
    return reg < function.registers.size() ? &function.variables[function.registers[reg].variable]
                                           : nullptr;
  }

  /// Loaded, returned by a call, or put together from halves, as after a shuffle.
  [[nodiscard]] bool comes_by_value(SiteId site, std::uint32_t reg) const {
    const Instruction& instruction = code_.flat().instructions[site];
    const ir::Variable* declared = declaration(site, reg);
    const bool packs =
        instruction.opcode == Opcode::mov && instruction.operands[1].kind == OperandKind::vector;
    return declared != nullptr && ir::bit_width(declared->type) == 64 &&
           !ir::is_float(declared->type) && (packs || !ir::computes(instruction));
  }

  [[nodiscard]] bool starts_frame_object(SiteId site) const {
    return ir::starts_frame_object(code_.function(site), code_.instruction(site));
  }

  [[nodiscard]] std::uint64_t local_bytes(SiteId site) const {
    const Instruction& instruction = code_.instruction(site);
    if (starts_frame_object(site)) {
      const std::set<std::uint64_t>& offsets = frame_objects_.at(&code_.function(site));
      const auto next = offsets.upper_bound(instruction.operands[2].value);
      return next == offsets.end() ? 0 : *next - instruction.operands[2].value;
    }
    if (instruction.operands.size() != 2 || !is_variable(instruction.operands[1])) return 0;
    const ir::Variable& variable =
        *ir::variable_of(code_.module(), code_.function(site), instruction.operands[1]);
    return variable.space == ir::Space::local && instruction.operands[1].value == 0
               ? variable.size()
               : 0;
  }

  void choose_rule(SiteId site, ProvenancePlan::Step& step) const {
    const Instruction& instruction = code_.flat().instructions[site];
    step.local_bytes = local_bytes(site);
    if (step.local_bytes != 0) return static_cast<void>(step.rule = Rule::local);
    for (const ir::Operand& operand : std::span(instruction.operands).subspan(1)) {
      step.sources.push_back(source_of(operand));
    }
    const ir::Operand& last = instruction.operands.back();
    const auto is_plain = [](const Source& source) {
      return source.row == ProvenancePlan::no_row && source.variable == nullptr;
    };
    switch (instruction.opcode) {
      case Opcode::mov:
        if (instruction.operands[0].kind == OperandKind::reg) step.rule = Rule::sum;
        break;
      case Opcode::cvt:
      case Opcode::cvta:
      case Opcode::add: step.rule = Rule::sum; break;
      case Opcode::sub: step.rule = Rule::difference; break;
      case Opcode::selp: step.rule = Rule::choice; break;
      case Opcode::mad:
        if (is_plain(step.sources[0]) && is_plain(step.sources[1])) step.rule = Rule::sum;
        break;
      case Opcode::and_:  // Aligning a pointer down.
        if (last.kind == OperandKind::integer && static_cast<std::int32_t>(last.value) < 0)
          step.rule = Rule::sum;
        break;
      case Opcode::or_:  // Adding to one that is known to be aligned.
        if (last.kind == OperandKind::integer) step.rule = Rule::sum;
        break;
      default: break;
    }
    if (step.rule == Rule::sum || step.rule == Rule::scramble)
      std::erase_if(step.sources, is_plain);
  }

  const InlinedKernel& code_;
  ptx::Signature signature_ = ir::signature_of(code_.function(0));
  std::vector<std::uint32_t> rows_;
  /// For each function, their offsets and the frame's end.
  std::map<const ir::Function*, std::set<std::uint64_t>> frame_objects_;
};

}  // namespace

ProvenancePlan::ProvenancePlan(const InlinedKernel& code)
    : steps(code.size()), addresses(code.size()) {
  const Planner planner(code, rows);
  may_be_unset = planner.find_unset(rows);
  readers.resize(rows);
  for (SiteId site = 0; site < code.size(); ++site) {
    const Instruction& instruction = code.flat().instructions[site];
    steps[site] = planner.steps_of(site);
    for (const Step& step : steps[site]) {
      for (const Source& source : step.sources) {
        if (source.row != no_row) readers[source.row].push_back(site);
      }
    }
    if (const ir::Operand* address = address_operand(instruction))
      addresses[site][0] = planner.source_of(*address);
    if (is_async_copy(instruction)) addresses[site][1] = planner.source_of(instruction.operands[1]);
  }
}

}  // namespace ptxlab::instruments

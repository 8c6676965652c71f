#include "runtime/instruments/check/inlined_kernel.hpp"

#include <algorithm>
#include <map>

#include "ptx/analysis/dataflow.hpp"
#include "ptx/analysis/source_map.hpp"
#include "ptx/ir/mentions.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::instruments {
namespace {

/// Calls are expanded until the kernel has this many instructions.
constexpr std::size_t most_expanded = 1 << 18;

/// A byte of one frame's variable: the frame's first site, the variable, and the offset.
using Cell = std::tuple<SiteId, std::uint32_t, std::int64_t>;

/// Gives registers to cells of memory.
class Cells {
 public:
  explicit Cells(ir::Function& function) : function_(function) {}

  /// Turns a load or store that starts at `first` into a move.
  void replace_access(ir::Instruction& access, Cell first) {
    ir::Operand cells{.kind = ir::Operand::Kind::vector};
    for (unsigned i = 0; i < access.vector_size(); ++i) {
      const auto [entry, is_new] = registers_.try_emplace(first, function_.registers.size());
      if (is_new) function_.registers.emplace_back();
      cells.elements.push_back({.kind = ir::Operand::Kind::reg, .index = entry->second});
      std::get<2>(first) += ir::bit_width(access.type()) / 8;
    }
    access.operands[is_plain_load(access) ? 1 : 0] =
        cells.elements.size() == 1 ? cells.elements[0] : cells;
    access.operands.resize(2);
    access.opcode = ir::Opcode::mov;
    access.modifiers.clear();
    access.form = 0;
  }

 private:
  ir::Function& function_;
  std::map<Cell, std::uint32_t> registers_;
};

/// The base of a plain load's or store's address, or null.
const ir::Operand* base_of(const ir::Instruction& instruction) {
  if (!is_plain_load(instruction) && !is_plain_store(instruction)) return nullptr;
  const ir::Operand* address = address_operand(instruction);
  return address == nullptr || address->elements.empty() ? nullptr : address->elements.data();
}

/// Follows constant addresses of local memory through moves, and through that memory itself.
std::optional<ir::Function> promote_locals(const InlinedKernel& kernel) {
  std::optional<ir::Function> result;
  std::optional<Cells> cells;
  const ir::Dataflow flow(kernel.flat());
  std::unordered_map<std::uint32_t, Cell> targets;
  const auto target_of = [&](SiteId site, const ir::Operand& operand) -> std::optional<Cell> {
    if (operand.kind == ir::Operand::Kind::variable &&
        kernel.function(site).variables[operand.index].space == ir::Space::local) {
      return Cell{kernel.frame_of(site).first, operand.index, operand.value};
    }
    const auto found = targets.find(operand.index);
    if (operand.kind != ir::Operand::Kind::reg || found == targets.end()) return std::nullopt;
    return found->second;
  };
  const auto visit = [&](SiteId site) {
    const ir::Instruction* instruction = &kernel.flat().instructions[site];
    const ir::Operand* base = base_of(*instruction);
    if (std::optional<Cell> cell = base != nullptr ? target_of(site, *base) : std::nullopt) {
      if (!result) cells.emplace(result.emplace(kernel.flat()));
      std::get<2>(*cell) += address_operand(*instruction)->value;
      cells->replace_access(result->instructions[site], *cell);
      instruction = &result->instructions[site];
    }
    const auto& operands = instruction->operands;
    const bool adds = is_one_of(instruction->opcode, ir::Opcode::add, ir::Opcode::or_) &&
                      operands[2].kind == ir::Operand::Kind::integer;
    if (!adds && !is_one_of(instruction->opcode, ir::Opcode::mov, ir::Opcode::cvta)) return;
    const std::uint32_t reg = operands[0].index;
    std::optional<Cell> cell = target_of(site, operands[1]);
    if (!cell || operands[0].kind != ir::Operand::Kind::reg ||
        (reg < kernel.flat().registers.size() && flow.writers(reg).size() != 1)) {
      return;
    }
    std::get<2>(*cell) += adds ? operands[2].value : 0;
    targets[reg] = *cell;
  };
  for (const std::uint32_t index : kernel.graph().order) {
    const ir::BasicBlock& block = kernel.graph().blocks[index];
    for (SiteId site = block.begin; site < std::min(block.end, kernel.size()); ++site) visit(site);
  }
  return result;
}

}  // namespace

class InlinedKernel::Builder {
 public:
  explicit Builder(InlinedKernel& kernel)
      : k_(kernel), module_(kernel.module()), flat_(kernel.flat_), cells_(flat_) {}

  void build(std::uint32_t kernel) {
    flat_.is_kernel = true;
    add_root(kernel);
    for (std::uint32_t frame = 0; frame < k_.frames_.size(); ++frame) expand_calls(frame);
    for (std::uint32_t frame = 0; frame < k_.frames_.size(); ++frame) copy_instructions(frame);
    // A last jump makes the shared frames part of the graph.
    ir::TargetList roots;
    for (const Frame& frame : k_.frames_) {
      if (frame.call == ir::no_index && frame.first != 0)
        roots.targets.push_back(label_at(frame.first).index);
    }
    const auto list = static_cast<std::uint32_t>(flat_.target_lists.size());
    flat_.target_lists.push_back(std::move(roots));
    flat_.instructions.push_back(
        {.opcode = ir::Opcode::brx_idx,
         .operands = {{.kind = ir::Operand::Kind::integer},
                      {.kind = ir::Operand::Kind::target_list, .index = list}}});
  }

 private:
  using VariableKey = std::pair<SiteId, std::uint32_t>;

  std::uint32_t add_frame(std::uint32_t function, SiteId call) {
    const auto index = static_cast<std::uint32_t>(k_.frames_.size());
    k_.frames_.push_back({function, k_.size(), static_cast<std::uint32_t>(flat_.registers.size()),
                          call, call == ir::no_index ? index : k_.frame_of(call).root});
    const ir::Function& body = module_.functions[function];
    flat_.registers.insert(flat_.registers.end(), body.registers.begin(), body.registers.end());
    for (std::uint32_t i = 0; i <= body.instructions.size(); ++i) {
      k_.originals_.push_back(k_.code_->id({function, i}));
      k_.frame_of_.push_back(index);
    }
    return index;
  }

  void add_root(std::uint32_t function) {
    if (module_.functions[function].defined && !k_.roots_.contains(function))
      k_.roots_[function] = add_frame(function, ir::no_index);
  }

  [[nodiscard]] std::uint32_t definition_of(std::uint32_t function) const {
    const std::uint32_t alias = module_.functions[function].alias_of;
    return alias == ir::no_index ? function : alias;
  }

  void add_roots_for_indirect_calls() {
    if (std::exchange(calls_indirectly_, true)) return;
    auto add = [&](bool is_function, std::uint32_t index) {
      if (is_function && !module_.functions[index].is_kernel) add_root(definition_of(index));
    };
    for (const ir::Variable& variable : module_.variables) ir::visit_variable(variable, add);
    for (const ir::Function& function : module_.functions) ir::visit_function(function, add);
  }

  /// Deep calls are shared too, so that no question about a site takes long.
  [[nodiscard]] bool can_expand(SiteId call, std::uint32_t callee) const {
    constexpr unsigned deepest = 64;
    unsigned depth = 0;
    for (; call != ir::no_index; call = k_.frame_of(call).call) {
      if (k_.frame_of(call).function == callee || ++depth == deepest) return false;
    }
    return k_.size() + module_.functions[callee].instructions.size() < most_expanded;
  }

  void expand_calls(std::uint32_t index) {
    const Frame frame = k_.frames_[index];
    SiteId next = frame.first;
    for (const ir::Instruction& call : module_.functions[frame.function].instructions) {
      const SiteId site = next++;
      if (call.opcode != ir::Opcode::call) continue;
      const auto named = std::ranges::find_if(call.operands, [](const ir::Operand& operand) {
        return operand.kind != ir::Operand::Kind::list;
      });
      const bool is_direct = named->kind == ir::Operand::Kind::function;
      const std::uint32_t callee = is_direct ? definition_of(named->index) : ir::no_index;
      if (is_direct && !module_.functions[callee].defined) {
        k_.callees_[site] = index;  // A built-in function, whose events are those of the call.
      } else if (is_direct && can_expand(site, callee)) {
        const Frame& inner = k_.frames_[k_.callees_[site] = add_frame(callee, site)];
        const ir::Function& body = module_.functions[callee];
        if (named != call.operands.begin()) bind(frame, *std::prev(named), inner, body.results);
        if (named + 1 != call.operands.end()) bind(frame, named[1], inner, body.parameters);
      } else {
        k_.frames_[frame.root].may_recur = frame.root != 0;
        is_direct ? add_root(callee) : add_roots_for_indirect_calls();
      }
    }
  }

  void bind(const Frame& caller, const ir::Operand& list, const Frame& callee,
            const std::vector<std::uint32_t>& formals) {
    for (std::size_t i = 0; i < std::min(list.elements.size(), formals.size()); ++i) {
      if (list.elements[i].kind != ir::Operand::Kind::variable) continue;
      const VariableKey actual{caller.first, list.elements[i].index};
      bound_[{callee.first, formals[i]}] = bound_.try_emplace(actual, actual).first->second;
    }
  }

  ir::Operand label_at(SiteId site) {
    flat_.labels.push_back({{}, site});
    return {.kind = ir::Operand::Kind::label,
            .index = static_cast<std::uint32_t>(flat_.labels.size() - 1)};
  }

  void make_jump(ir::Instruction& instruction, SiteId target) {
    instruction.opcode = ir::Opcode::bra;
    instruction.modifiers.clear();
    instruction.operands = {label_at(target)};
    instruction.form = 0;
  }

  void rename(ir::Operand& operand, const Frame& frame) {
    const ir::Function& body = module_.functions[frame.function];
    const auto moved = [&](std::uint32_t label) {
      return label_at(frame.first + body.labels[label].instruction);
    };
    if (operand.kind == ir::Operand::Kind::reg) operand.index += frame.first_register;
    if (operand.kind == ir::Operand::Kind::label) operand = moved(operand.index);
    if (operand.kind == ir::Operand::Kind::target_list &&
        body.target_lists[operand.index].kind == ir::TargetList::Kind::branch_targets) {
      ir::TargetList list = body.target_lists[operand.index];
      for (std::uint32_t& target : list.targets) target = moved(target).index;
      operand.index = flat_.target_lists.size();
      flat_.target_lists.push_back(std::move(list));
    }
    for (ir::Operand& element : operand.elements) rename(element, frame);
  }

  void copy_instructions(std::uint32_t index) {
    const Frame& frame = k_.frames_[index];
    const SiteId end = frame.first + module_.functions[frame.function].instructions.size();
    // Threads that end go to the kernel's last site, so that leaving a loop is always an edge.
    const SiteId finish = module_.functions[k_.frames_[frame.root].function].instructions.size() +
                          k_.frames_[frame.root].first;
    for (SiteId site = frame.first; site <= end; ++site) {
      ir::Instruction copy = k_.instruction(site);
      if (copy.guard != ir::no_index) copy.guard += frame.first_register;
      for (ir::Operand& operand : copy.operands) rename(operand, frame);
      const ir::Operand* base = base_of(copy);
      const auto bound = base != nullptr && base->kind == ir::Operand::Kind::variable
                             ? bound_.find({frame.first, base->index})
                             : bound_.end();
      if (site == finish) {
        index == 0 ? make_jump(copy, k_.size()) : void(copy.opcode = ir::Opcode::ret);
      } else if (site == end || copy.opcode == ir::Opcode::ret) {
        make_jump(copy, frame.call == ir::no_index ? finish : frame.call + 1);
      } else if (copy.opcode == ir::Opcode::exit) {
        make_jump(copy, finish);
      } else if (copy.opcode == ir::Opcode::call &&
                 !is_one_of(k_.callee_of(site), index, ir::no_index)) {
        make_jump(copy, k_.frames_[k_.callee_of(site)].first);
      } else if (bound != bound_.end()) {
        const auto [owner, variable] = bound->second;
        cells_.replace_access(copy, {owner, variable, address_operand(copy)->value});
      }
      flat_.instructions.push_back(std::move(copy));
    }
  }

  InlinedKernel& k_;
  const ir::Module& module_;
  ir::Function& flat_;
  Cells cells_;
  std::map<VariableKey, VariableKey> bound_;  ///< An argument, a result, or the formal for one.
  bool calls_indirectly_ = false;
};

InlinedKernel::InlinedKernel(std::shared_ptr<const ObservedModule> code, std::uint32_t kernel)
    : code_(std::move(code)) {
  Builder(*this).build(kernel);
  graph_ = ir::build_cfg(flat_);
  promoted_ = promote_locals(*this);
  for (SiteId site = 0; site < size(); ++site)
    aligned_barriers_.push_back(ir::is_aligned_barrier(instruction(site)));
}

std::uint32_t InlinedKernel::block_of(SiteId site) const {
  return std::ranges::upper_bound(graph_.blocks, site, {}, &ir::BasicBlock::begin) -
         graph_.blocks.begin() - 1;
}

std::uint32_t InlinedKernel::callee_of(SiteId call) const {
  const auto found = callees_.find(call);
  return found == callees_.end() ? ir::no_index : found->second;
}

std::optional<SourceLine> InlinedKernel::source(SiteId site) const {
  std::optional<SourceLine> line = code_->source(originals_[site]);
  const SiteId call = frame_of(site).call;
  return call == ir::no_index ? line : ir::called_from(std::move(line), source(call));
}

InlinedKernel::Position InlinedKernel::position(SiteId site) const {
  Position position;
  for (; site != ir::no_index; site = frame_of(site).call) {
    const ir::Instruction& here = instruction(site);
    if (here.line_entry == ir::no_index) position.emplace_back(here.position.line, 0);
    for (std::uint32_t index = here.line_entry; index != ir::no_index;) {
      const ir::LineEntry& entry = function(site).line_entries[index];
      position.emplace_back(entry.location.line, entry.location.column);
      index = entry.caller;
      if (entry.inlined_at && index == ir::no_index)
        position.emplace_back(entry.inlined_at->line, entry.inlined_at->column);
    }
  }
  std::ranges::reverse(position);
  return position;
}

}  // namespace ptxlab::instruments

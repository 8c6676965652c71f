#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "ptx/analysis/dataflow.hpp"
#include "ptx/ir/cfg.hpp"
#include "ptx/ir/effects.hpp"
#include "ptx/ir/operands.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/instruments/recording/recording.hpp"

namespace ptxlab::model {
namespace {

/// Bounds how far a load is hoisted, as the supply of registers does.
constexpr SiteId longest_run = 1024;

/// Other lanes of the warp may run after it.
bool ends_run(const ir::Instruction& instruction) {
  const ir::Effects& effects = effects_of(instruction);
  return effects.control == ir::Control::call || effects.collective != ir::Collective::none ||
         is_one_of(effects.order, ir::Order::fence, ir::Order::mbarrier);
}

bool writes_memory(const ir::Instruction& instruction) {
  return is_plain_store(instruction) || is_atomic(instruction);
}

/// Groups the plain shared loads of one run that share a base and an aligned window of `bytes`.
void find_neighbours(const ObservedModule& code, SiteId begin, SiteId end, unsigned bytes,
                     std::vector<Layout::Site>& sites) {
  using Key =
      std::tuple<std::uint32_t, ir::Operand::Kind, std::uint32_t, std::uint32_t, std::int64_t>;
  std::map<Key, std::vector<SiteId>> groups;
  std::map<std::uint32_t, std::uint32_t> versions;
  std::uint32_t stores = 0;
  for (SiteId site = begin; site < end; ++site) {
    const ir::Instruction& instruction = code.instruction(site);
    if (writes_memory(instruction) && instruction.space() != ir::Space::global) ++stores;
    const bool is_plain =
        instruction.opcode == ir::Opcode::ld && instruction.space() == ir::Space::shared &&
        instruction.guard == ir::no_index && !instruction.has(ir::Flag::volatile_);
    if (is_plain && sites[site].merged_bytes == 0 && !instruction.operands[1].elements.empty()) {
      const ir::Operand& address = instruction.operands[1];
      const ir::Operand& base = address.elements[0];
      const std::int64_t window = address.value & ~std::int64_t{bytes - 1};
      groups[{stores, base.kind, base.index, versions[base.index], window}].push_back(site);
    }
    ir::for_each_def(instruction, [&](std::uint32_t reg) { ++versions[reg]; });
  }
  for (const auto& [key, loads] : groups) {
    unsigned covered = 0;
    for (const SiteId site : loads) covered += ir::access_bytes(code.instruction(site));
    if (loads.size() < 2 || covered <= bytes / 2) continue;
    for (const SiteId site : loads) {
      sites[site].merges_into = loads[0];
      sites[site].merged_bytes = bytes;
      sites[site].merged_offset = code.instruction(site).operands[1].value & (bytes - 1);
    }
  }
}

/// The registers that may differ between the lanes of a warp, leaving control flow aside.
ir::RegisterSet varying_registers(const ir::Function& function) {
  using enum ir::SpecialRegister;
  const auto is_lane_number = [](const ir::Operand& operand) {
    const auto special = static_cast<ir::SpecialRegister>(operand.index);
    return operand.kind == ir::Operand::Kind::special && (special == tid || special == laneid);
  };
  std::vector<std::uint32_t> seeds;
  for (const ir::Instruction& instruction : function.instructions) {
    if (is_atomic(instruction) || effects_of(instruction).control == ir::Control::call ||
        std::ranges::any_of(instruction.operands, is_lane_number)) {
      ir::for_each_def(instruction, [&](std::uint32_t reg) { seeds.push_back(reg); });
    }
  }
  return ir::Dataflow(function).results_of(seeds, [](const auto&) { return true; });
}

/// ptxas has one lane act for the warp if it can see that integers all go to one address.
void find_uniformity(const ir::Function& function, std::span<Layout::Site> sites) {
  const ir::RegisterSet varying = varying_registers(function);
  for (std::size_t i = 0; i < function.instructions.size(); ++i) {
    const ir::Instruction& instruction = function.instructions[i];
    sites[i].may_diverge = effects_of(instruction).control == ir::Control::jump &&
                           instruction.guard != ir::no_index && varying[instruction.guard];
    if (!is_atomic(instruction) || ir::is_float(instruction.type()) ||
        instruction.has(ir::Flag::cas) || instruction.has(ir::Flag::exch))
      continue;
    const ir::Operand* address = ir::address_operand(instruction);
    sites[i].is_summed =
        address != nullptr && std::ranges::none_of(address->elements, [&](const auto& part) {
          return part.kind == ir::Operand::Kind::reg && varying[part.index];
        });
  }
}

bool forbids_unrolling(const ir::Function& function, const ir::BasicBlock& block) {
  const auto at_start =
      std::ranges::equal_range(function.statements, block.begin, {}, &ir::Statement::instruction);
  return std::ranges::any_of(at_start, [&](const ir::Statement& statement) {
    return statement.kind == ir::Statement::Kind::pragma &&
           std::ranges::count(function.pragmas[statement.index].strings, "nounroll") != 0;
  });
}

/// ptxas 13 unrolls a short loop of one block that stores nothing and counts in constant steps,
/// even one that the compiler before it has unrolled already.
bool is_unrolled(const ir::Function& function, const ir::BasicBlock& block) {
  constexpr std::size_t heaviest = 30;
  const auto body = std::span(function.instructions).subspan(block.begin, block.end - block.begin);
  const auto writer = [&](std::uint32_t reg) {
    return std::ranges::find_if(body, [&](const ir::Instruction& instruction) {
      return ir::writes_first_operand(instruction) && instruction.operands[0].index == reg;
    });
  };
  std::size_t weight = 0;
  for (const ir::Instruction& instruction : body) {
    if (writes_memory(instruction) || ends_run(instruction)) return false;
    weight += instruction.type() == ir::Type::f64 ? 2 : 1;
  }
  if (weight > heaviest || forbids_unrolling(function, block)) return false;
  const auto test = writer(body.back().guard);
  if (test == body.end() || test->opcode != ir::Opcode::setp) return false;
  return std::ranges::any_of(std::span(test->operands).subspan(1), [&](const ir::Operand& side) {
    const auto step = side.kind == ir::Operand::Kind::reg ? writer(side.index) : body.end();
    return step != body.end() && step->opcode == ir::Opcode::add &&
           step->operands[2].kind == ir::Operand::Kind::integer;
  });
}

}  // namespace

Layout::Layout(const ObservedModule& code) : sites(code.size()) {
  for (std::uint32_t index = 0; index < code.module().functions.size(); ++index) {
    const ir::Function& function = code.module().functions[index];
    const SiteId first = code.id({index, 0});
    sites[first + function.instructions.size()].run_length = 1;
    if (function.instructions.empty()) continue;
    find_uniformity(function, std::span(sites).subspan(first));
    const ir::ControlFlowGraph graph = ir::build_cfg(function);
    for (const ir::Loop& loop : graph.loops) {
      const ir::BasicBlock& header = graph.blocks[loop.header];
      sites[first + header.begin].heads_loop = true;
      sites[first + header.begin].is_unrolled =
          loop.first == loop.last && is_unrolled(function, header);
    }
    for (const ir::BasicBlock& block : graph.blocks) {
      for (SiteId begin = first + block.begin, site = begin; site < first + block.end; ++site) {
        const SiteId end = site + 1;
        if (end != first + block.end && end - begin < longest_run &&
            !ends_run(code.instruction(site)))
          continue;
        sites[begin].run_length = end - begin;
        for (const unsigned bytes : {16, 8}) find_neighbours(code, begin, end, bytes, sites);
        begin = end;
      }
    }
  }
}

}  // namespace ptxlab::model

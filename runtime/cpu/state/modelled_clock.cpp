#include "runtime/cpu/state/modelled_clock.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <set>

#include "ptx/gpu/instruction_cost.hpp"
#include "ptx/ir/cfg.hpp"
#include "ptx/ir/effects.hpp"
#include "ptx/ir/operands.hpp"
#include "ptx/syntax/printer.hpp"
#include "ptxlab/access_cost.hpp"
#include "runtime/cpu/memory/device_memory.hpp"
#include "runtime/cpu/state/access.hpp"
#include "runtime/cpu/state/launch.hpp"

namespace ptxlab::cpu {
namespace {

constexpr std::array<std::string_view, 7> pipe_names = {"issue", "alu", "imad",  "fp64",
                                                        "sfu",   "lsu", "tensor"};
constexpr std::size_t double_pipe = 3;
constexpr std::size_t special_pipe = 4;
constexpr std::size_t memory_pipe = 5;
constexpr std::size_t tensor_pipe = 6;
constexpr double clock_read_cycles = 2;

/// For an instruction, or a GPU, that has not been measured.
ClockModel::Timing timing_by_unit(const ir::Instruction& instruction, const GpuModel& gpu,
                                  const TimingParameters& from) {
  ClockModel::Timing timing;
  const auto set = [&](double latency, std::size_t pipe, double load) {
    timing.latency = static_cast<float>(latency);
    timing.loads[0] = static_cast<float>(from.issue_cycles / from.schedulers);
    if (pipe != 0) timing.loads.at(pipe) = static_cast<float>(load);
  };
  using enum ir::Unit;
  const ir::Unit unit = effects_of(instruction).unit;
  const bool is_free = instruction.opcode == ir::Opcode::mov ||
                       instruction.opcode == ir::Opcode::cvta ||
                       (instruction.space() == ir::Space::param && unit == load_store);
  if (is_free) return timing;
  if (unit == load_store || unit == shuffle) {
    set(unit == shuffle || instruction.space() == ir::Space::shared ? from.shared_latency
                                                                    : from.l1_latency,
        memory_pipe, from.request_cycles);
  } else if (unit == tensor) {
    set(from.tensor_latency, tensor_pipe, warp_size * flops_of(instruction) / from.tensor_flops);
  } else if (unit == special || unit == special_sequence || unit == trigonometry ||
             unit == converter) {
    const bool is_refined = unit == special_sequence && !instruction.has(ir::Flag::approx);
    set(from.special_latency + (is_refined             ? 8
                                : unit == trigonometry ? 1
                                                       : 0) *
                                   from.arithmetic_latency,
        special_pipe, warp_size / from.special_lanes);
  } else if (instruction.type() == ir::Type::f64) {
    set(from.double_latency, double_pipe,
        static_cast<double>(warp_size) / std::max(gpu.fp64_lanes_per_sm, 1U));
  } else {
    set(from.arithmetic_latency, 0, 0);
  }
  return timing;
}

ClockModel::Timing timing_of(const ir::Instruction& instruction, const FormCost* cost,
                             ClockModel::Timing timing) {
  if (cost != nullptr && cost->reason == no_instruction) return {};
  if (cost != nullptr && cost->latency_cycles)
    timing.latency = static_cast<float>(*cost->latency_cycles);
  timing.first_source_latency = timing.latency;
  if (cost == nullptr) return timing;
  if (const auto other = cost->other_operands.find(std::string(same_divisor));
      other != cost->other_operands.end())
    timing.first_source_latency =
        static_cast<float>(other->second.latency_cycles.value_or(timing.latency));
  // A call to a rare path ends a basic block, so nothing overlaps the sequence.
  timing.calls = std::ranges::any_of(
      cost->opcodes, [](const std::string& opcode) { return opcode.starts_with("CALL"); });
  if (timing.calls || effects_of(instruction).order == ir::Order::fence)
    timing.holds_warp = timing.first_source_latency;
  if (!cost->lanes_per_cycle) return timing;
  timing.loads = {static_cast<float>(issue_load(*cost))};
  for (std::size_t i = 1; i < pipe_names.size(); ++i) {
    if (const auto load = cost->pipes.find(std::string(pipe_names.at(i)));
        load != cost->pipes.end())
      timing.loads.at(i) = static_cast<float>(load->second);
  }
  // What no known pipe explains goes to the last.
  const auto whole = static_cast<float>(warp_size / *cost->lanes_per_cycle);
  if (whole > 1.05F * std::ranges::max(timing.loads)) timing.loads.back() = whole;
  return timing;
}

/// Outside loops, ptxas keeps no parameter in a register across a call. So a division that has a
/// rare path first loads such a divisor again.
std::set<const ir::Instruction*> find_reloads(const ir::Function& kernel) {
  std::set<std::uint32_t> parameters;
  std::set<const ir::Instruction*> divisions;
  const ir::ControlFlowGraph graph = build_cfg(kernel);
  for (const ir::BasicBlock& block : graph.blocks) {
    for (const ir::Instruction& instruction :
         std::span(kernel.instructions).subspan(block.begin, block.end - block.begin)) {
      const auto& operands = instruction.operands;
      if (instruction.opcode == ir::Opcode::div && block.loop == ir::no_index &&
          operands[2].kind == ir::Operand::Kind::reg && parameters.contains(operands[2].index))
        divisions.insert(&instruction);
      for_each_def(instruction, [&](std::uint32_t reg) {
        parameters.erase(reg);
        if (instruction.space() == ir::Space::param) parameters.insert(reg);
      });
    }
  }
  return divisions;
}

}  // namespace

ClockModel::ClockModel(const GpuModel& gpu, const GridLaunch& launch)
    : parameters(timing_parameters(gpu)),
      start_ns(
          std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count()) {
  const CostTable* table = cost_table(gpu);
  if (table != nullptr) {
    for (const Curve& curve : table->curves) {
      if (curve.topic == latency_topic && curve.name == "global") latencies = curve.points;
    }
  }
  if (latencies.empty()) {
    latencies = {{parameters.l1_kib, parameters.l1_latency},
                 {gpu.l2_bytes / 1024.0, parameters.l2_latency},
                 {1e18, parameters.dram_latency}};
  }
  const auto reloads = find_reloads(launch.module->ptx().functions[launch.kernel]);
  const Program& program = *launch.program;
  std::map<std::string, Timing> known;
  timings.resize(program.ops.size());
  for (std::size_t i = 0; i < timings.size(); ++i) {
    const ir::Instruction* instruction = program.ops[i].instruction;
    if (instruction == nullptr) continue;
    const auto [entry, is_new] = known.try_emplace(mnemonic(launch.module->ptx(), *instruction));
    if (is_new) {
      entry->second =
          timing_of(*instruction, table != nullptr ? find_alike(*table, entry->first) : nullptr,
                    timing_by_unit(*instruction, gpu, parameters));
    }
    Timing& timing = timings[i] = entry->second;
    if (timing.calls && reloads.contains(instruction)) {
      timing.first_source_latency += static_cast<float>(parameters.constant_latency);
      timing.holds_warp = timing.first_source_latency;
    }
  }
}

double ClockModel::global_latency(double footprint) const {
  return (*std::find_if(latencies.begin(), latencies.end() - 1,
                        [&](const auto& point) { return point[0] * 1024 >= footprint; }))[1];
}

BlockClock::BlockClock(const ClockModel& model, const Program& program, std::size_t warps)
    : model_(model), warps_(warps, {std::vector<double>(program.values.size())}) {}

void BlockClock::WarpTime::hold_until(double time) {
  for (double& work : busy) work = std::max(floor + work - time, 0.0);
  floor = latest = time;
}

void BlockClock::access_memory(const Warp& warp, const Op& op, Mask lanes, WarpTime& time) {
  Row64 addresses = addresses_of(op, warp);
  const ir::Space space = resolve_space(op.access.space, addresses[first_lane(lanes)]).first;
  const TimingParameters& parameters = model_.parameters;
  if (space == ir::Space::shared) {
    const SharedCost cost = count_wavefronts(addresses, lanes, std::min(op.access.bytes(), 16U),
                                             op.kind == OpKind::load);
    time.requests = static_cast<double>(cost.wavefronts) / std::max(cost.ideal_wavefronts, 1U);
    // A lone warp gets a wavefront in every other cycle.
    time.extra_latency =
        2 * parameters.wavefront_cycles * (cost.wavefronts - cost.ideal_wavefronts);
  }
  if (space != ir::Space::global) return;
  double slowest = 0;
  for (const unsigned lane : Lanes{lanes}) {
    const std::uint64_t line = addresses[lane] / line_bytes;
    lines_used_ += std::exchange(last_line_, line) != line ? 1 : 0;
    const auto [use, is_first] = last_use_.try_emplace(addresses[lane] / sector_bytes);
    auto footprint =
        static_cast<double>((lines_used_ - std::exchange(use->second, lines_used_)) * line_bytes);
    // Whoever wrote the allocation left it in the L2, if it fits.
    if (is_first)
      footprint = static_cast<double>(
          DeviceMemory::instance().find(addresses[lane]).value_or(Allocation{}).bytes);
    slowest =
        std::max({slowest, model_.global_latency(footprint), is_first ? parameters.l2_latency : 0});
  }
  // An instruction that goes to the L2 in any case has that in its own latency.
  const double own = model_.timings[&op - warp.program().ops.data()].latency;
  const bool passes_l1 = op.kind == OpKind::atomic || op.access.ordering != Ordering::weak ||
                         op.instruction->has(ir::Flag::cg);
  time.extra_latency = std::max(slowest - parameters.l1_latency, 0.0);
  if (passes_l1) time.extra_latency = std::max(std::max(slowest, parameters.l2_latency) - own, 0.0);
  time.requests = std::max(
      count_sectors(addresses, lanes, op.access.bytes()).lines / parameters.l1_lines_per_cycle,
      1.0);
}

void BlockClock::step(const Warp& warp, const Op& op, Mask lanes) {
  const Program& program = warp.program();
  WarpTime& time = warps_[warp.index];
  if (op.kind == OpKind::special && op.polls) time.hold_until(time.latest + clock_read_cycles);
  if (op.guard != none) time.sources = std::max(time.sources, time.ready[op.guard]);
  const ir::Instruction* instruction = op.instruction;
  const bool divides =
      instruction != nullptr && op.ins == 2 &&
      (instruction->opcode == ir::Opcode::div || instruction->opcode == ir::Opcode::rem);
  for (std::size_t i = 0; i < op.ins; ++i) {
    const ValueId source = program.sources(op)[i];
    if (program.values[source].kind != Value::Kind::reg) continue;
    double& latest = divides && i == 0 ? time.first_source : time.sources;
    latest = std::max(latest, time.ready[source]);
  }
  for (const ValueId result : program.results(op)) time.results.push_back(result);
  if (lanes != 0 && !op.hidden &&
      (op.kind == OpKind::load || op.kind == OpKind::store || op.kind == OpKind::atomic))
    access_memory(warp, op, lanes, time);
  if (lanes != 0 && op.ins != 0 && instruction != nullptr &&
      instruction->opcode == ir::Opcode::nanosleep) {
    const auto sleep = static_cast<std::uint32_t>(warp.source(op, 0, first_lane(lanes)));
    time.hold_until(time.latest + std::min(sleep, 1'000'000U) * model_.parameters.clock_mhz / 1000);
  }
  if (!op.ends_instruction) return;

  const ClockModel::Timing& timing = model_.timings[&op - program.ops.data()];
  const double sharers = std::popcount(warp.block->running);
  double turn = time.floor;
  for (std::size_t pipe = 0; pipe < time.busy.size(); ++pipe) {
    if (timing.loads[pipe] == 0) continue;
    turn = std::max(turn, time.floor + time.busy[pipe]);
    // A warp has its own scheduler's part of each pipe, but all of the way to memory.
    time.busy[pipe] += pipe == memory_pipe
                           ? timing.loads[pipe] * time.requests * sharers
                           : timing.loads[pipe] * std::max(sharers, model_.parameters.schedulers);
  }
  const double start = std::max({turn, time.sources, time.first_source});
  const double end = std::max(start + timing.first_source_latency, time.sources + timing.latency) +
                     time.extra_latency;
  for (const ValueId result : time.results) time.ready[result] = end;
  if (timing.loads[0] != 0) time.latest = std::max(time.latest, start);
  if (timing.holds_warp != 0) time.hold_until(time.latest + timing.holds_warp);
  time.results.clear();
  time.sources = time.first_source = time.extra_latency = 0;
  time.requests = 1;
}

void BlockClock::leave(const Warp& warp, Exit exit) {
  WarpTime& time = warps_[warp.index];
  if (exit == Exit::collective) return;
  if (exit == Exit::barrier) {
    last_arrival_ = std::max(last_arrival_, time.latest);
    return;
  }
  time.hold_until(time.latest + (exit == Exit::branch ? 0 : model_.parameters.branch_latency));
}

void BlockClock::pass_barrier(const Warp& warp) {
  warps_[warp.index].hold_until(last_arrival_ + model_.parameters.barrier_latency);
}

std::uint64_t BlockClock::cycles(const Warp& warp) const {
  return static_cast<std::uint64_t>(warps_[warp.index].floor);
}

std::uint64_t BlockClock::nanoseconds(const Warp& warp) const {
  return model_.start_ns +
         static_cast<std::uint64_t>(warps_[warp.index].floor * 1000 / model_.parameters.clock_mhz);
}

}  // namespace ptxlab::cpu

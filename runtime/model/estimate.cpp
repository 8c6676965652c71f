#include "runtime/model/estimate.hpp"

#include <algorithm>

#include "ptx/analysis/contraction.hpp"
#include "ptx/ir/effects.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/access_cost.hpp"
#include "ptxlab/error.hpp"

namespace ptxlab::model {
namespace {

using ir::Flag;
using ir::Instruction;
using ir::Opcode;
using ir::Type;
using Kind = MachineOp::Kind;
using Uses = std::array<float, pipe_count>;

constexpr Uses on(Pipe pipe, float count = 1) {
  Uses uses{};
  uses[pipe] = count;
  return uses;
}

/// Of `IMAD`s, which also take a turn in the fp32 pipe.
constexpr Uses multiplies(float count) { return {count, 0, 0, 0, 0, count}; }

bool is_refined(const Instruction& instruction) {
  return effects_of(instruction).unit == ir::Unit::special_sequence &&
         !instruction.has(Flag::approx) && !instruction.has(Flag::full);
}

/// Division and roots start from the special unit's approximation, and refine it. The lengths are
/// those of the usual paths through what ptxas 13 emits.
Uses sequence_for(const Instruction& instruction) {
  const Type type = instruction.type();
  if (ir::is_integer(type))
    return ir::bit_width(type) == 64 ? Uses{30, 35, 0, 3, 0, 30} : Uses{6, 11, 0, 3, 0, 6};
  if (type == Type::f64) return instruction.has(Flag::ftz) ? on(special_pipe) : Uses{1, 4, 8, 1};
  const bool divides = instruction.opcode == Opcode::div;
  if (instruction.has(Flag::approx) || instruction.has(Flag::full)) {
    // Without `.ftz`, subnormal operands are scaled before and after.
    return {(divides ? 1.0F : 0.0F) + (instruction.has(Flag::ftz) ? 0.0F : 2.0F),
            instruction.has(Flag::ftz) ? 0.0F : 1.0F, 0, 1};
  }
  return divides ? Uses{5, 2, 0, 1} : Uses{4, 3, 0, 1};
}

Uses conversion_for(const Instruction& instruction, const GpuModel& gpu,
                    const TimingParameters& parameters) {
  const Type to = instruction.type(0);
  const Type from = instruction.type(1);
  if (ir::bit_width(to) == 64 || ir::bit_width(from) == 64) {
    return on(fp64_pipe,
              static_cast<float>(gpu.fp64_lanes_per_sm / parameters.wide_conversion_lanes));
  }
  // From sm_86 on, `I2FP` does without the special unit.
  if (to == Type::f32 && ir::is_integer(from) && 10 * gpu.major + gpu.minor >= 86)
    return on(integer_pipe);
  return on(ir::is_float(to) != ir::is_float(from) || (to == from && !instruction.has(Flag::sat))
                ? special_pipe
                : integer_pipe);
}

Uses tensor_uses(const Instruction& instruction) {
  const auto [m, n, k] = instruction.shape;
  // Rates are for half precision; they halve as the elements double.
  const float width = static_cast<float>(std::min(ir::bit_width(instruction.type(1)), 32U)) / 16;
  const float slowdown = instruction.type() == Type::f64    ? 16
                         : instruction.type(1) == Type::f32 ? 1
                                                            : width;
  return on(tensor_pipe, 2.0F * m * n * k * slowdown);
}

Uses uses_of(const Instruction& instruction, const GpuModel& gpu,
             const TimingParameters& parameters) {
  using enum ir::Unit;
  const Type type = instruction.type();
  const bool is_wide = ir::bit_width(type) == 64;
  switch (effects_of(instruction).unit) {
    case special_sequence: return sequence_for(instruction);
    case trigonometry: return {1, 0, 0, 1};
    case special: return on(special_pipe);
    case converter: return conversion_for(instruction, gpu, parameters);
    case tensor: return tensor_uses(instruction);
    case multiplier:
      if (ir::is_integer(type)) return multiplies(is_wide ? 3 : 1);
      [[fallthrough]];
    case adder:
      if (ir::is_float(type)) return on(is_wide ? fp64_pipe : fp32_pipe);
      // ptxas balances integer additions over both pipes, as `IADD3` and as `IMAD`.
      return is_wide ? Uses{1, 1, 0, 0, 0, 1} : Uses{0.5, 0.5, 0, 0, 0, 0.5};
    case alu:
    case load_store:  // These get here only for the spills that come with a folded instruction.
    case shuffle:
    case branch:
    case barrier:
    case fence:
    case scoreboard: break;
  }
  return type == Type::f64 && instruction.opcode != Opcode::selp
             ? on(fp64_pipe)
             : on(integer_pipe, is_wide ? 2 : 1);
}

Kind kind_of(const Instruction& instruction) {
  using enum ir::Unit;
  switch (effects_of(instruction).unit) {
    case scoreboard:
      return effects_of(instruction).order == ir::Order::awaits_async ? Kind::await : Kind::compute;
    case tensor:
      return effects_of(instruction).collective == ir::Collective::warpgroup ? Kind::product
                                                                             : Kind::compute;
    case load_store: return Kind::memory;
    case barrier: return Kind::barrier;
    case branch: return Kind::branch;
    case fence: return instruction.has(Flag::cta) ? Kind::branch : Kind::fence;
    case shuffle: return Kind::exchange;
    case alu:
    case adder:
    case multiplier:
    case special:
    case special_sequence:
    case trigonometry:
    case converter: break;
  }
  return Kind::compute;
}

/// A barrier that is named by a register, or counts by one, cannot be followed and is passed by.
void describe_barrier(const Instruction& instruction, MachineOp& op) {
  if (effects_of(instruction).collective == ir::Collective::cluster) {
    op.barrier = cluster_barrier;
    if (instruction.has(Flag::arrive)) op.kind = Kind::fence;
    return;
  }
  const std::size_t ends = instruction.has(Flag::red) ? 1 : 0;
  const auto operands =
      std::span(instruction.operands).subspan(ends, instruction.operands.size() - 2 * ends);
  if (operands.size() > 1 && std::ranges::any_of(operands, [](const ir::Operand& operand) {
        return operand.kind != ir::Operand::Kind::integer;
      })) {
    op.kind = Kind::branch;
    return;
  }
  op.barrier = operands[0].value % cluster_barrier;
  op.arrivals = operands.size() > 1 ? operands[1].value / warp_size : 0;
  op.only_arrives = instruction.has(Flag::arrive);
}

/// Shared memory has had atomics of its own since Maxwell, for 32-bit integers.
void describe_atomic(const Instruction& instruction, const GpuModel& gpu, MachineOp& op) {
  const bool swaps = instruction.has(Flag::cas) || instruction.has(Flag::exch);
  op.retries =
      gpu.major < 5 ||
      (!swaps && (ir::is_float(instruction.type()) || ir::bit_width(instruction.type()) != 32));
  const ir::Operand& value = instruction.operands.back();
  op.counts_lanes = gpu.major >= 8 && !op.retries && instruction.has(Flag::add) &&
                    value.kind == ir::Operand::Kind::integer && value.value == 1;
}

void describe_access(const Instruction& instruction, MachineOp& op) {
  using enum cpu::AccessSpace;
  const ir::Space space = instruction.space();
  op.space = space == ir::Space::shared ? shared : space == ir::Space::constant ? constant : global;
  op.direction = is_atomic(instruction) ? cpu::AccessKind::atomic : cpu::AccessKind::load;
  op.is_copy = is_async_copy(instruction);
}

void describe_group(const Instruction& instruction, MachineOp& op) {
  const std::uint8_t board =
      effects_of(instruction).collective == ir::Collective::warpgroup ? product_scoreboard : 0;
  if (op.kind == Kind::await) {
    op.awaited = board;
    op.commits = instruction.operands.empty();
    if (!op.commits) op.pending = instruction.operands[0].value;
  } else {
    op.commits = true;
    op.schedule.write_scoreboard = board;
  }
}

bool adds(const Instruction& instruction) {
  return instruction.opcode == Opcode::add || instruction.opcode == Opcode::sub;
}

bool is_wide_product(const Instruction& instruction) {
  return instruction.opcode == Opcode::mul && instruction.has(Flag::wide);
}

bool may_fuse(const Instruction& instruction) {
  return !ir::has_rounding(instruction) && !instruction.has(Flag::hi);
}

}  // namespace

EstimatedProgram::EstimatedProgram(const Recording& recording, const GpuModel& gpu,
                                   const TimingParameters& parameters, const Report* report)
    : recording_(recording),
      code_(*recording.code),
      gpu_(gpu),
      parameters_(parameters),
      reports_(code_.size()),
      first_register_{0},
      regions_(code_.size()) {
  for (const ir::Function& function : code_.module().functions) {
    first_register_.push_back(first_register_.back() + function.registers.size());
  }
  registers_ = first_register_.back();
  if (report == nullptr) return;
  unsigned widest = 0;
  for (const auto* functions : {&report->kernels, &report->functions}) {
    for (const FunctionReport& function : *functions) {
      const auto& parsed = code_.module().functions;
      if (function.index >= parsed.size() ||
          parsed[function.index].instructions.size() != function.instructions.size()) {
        throw Error(ErrorKind::usage, "the report is for different PTX than the profile");
      }
      SiteId site = code_.id({function.index, 0});
      for (const InstructionReport& instruction : function.instructions) {
        reports_[site++] = &instruction;
        for (const std::string& sass : instruction.sass) {
          if (contains(sass, "LDS"))
            widest = std::max(widest, contains(sass, ".128")  ? 16U
                                      : contains(sass, ".64") ? 8U
                                                              : 4U);
        }
      }
    }
  }
  if (widest != 0) widest_shared_load_ = widest;
}

bool EstimatedProgram::is_merged(SiteId site) const {
  const Layout::Site& place = recording_.layout.sites[site];
  return place.merged_bytes != 0 && place.merged_bytes <= widest_shared_load_ &&
         !recording_.breaks_alignment[place.merges_into];
}

bool EstimatedProgram::is_folded(SiteId site, const ir::Dataflow& flow) const {
  const Instruction& instruction = code_.instruction(site);
  const auto all_readers = [&](auto accepts) {
    const ir::Operand& result = instruction.operands[0];
    return result.kind == ir::Operand::Kind::reg &&
           std::ranges::all_of(flow.readers(result.index), accepts);
  };
  const auto feeds_sum = [](const Instruction* reader) {
    return adds(*reader) && may_fuse(*reader);
  };
  switch (instruction.opcode) {
    case Opcode::mov: {
      const ir::Operand& source = instruction.operands[1];
      using enum ir::SpecialRegister;
      const auto special = static_cast<ir::SpecialRegister>(source.index);
      return source.kind != ir::Operand::Kind::special || special == ntid || special == nctaid;
    }
    case Opcode::cvta:
    case Opcode::bar_warp_sync: return true;
    case Opcode::ld:  // Parameters and constants at fixed places become operands.
      if (instruction.space() == ir::Space::constant) {
        const auto& base = instruction.operands[1].elements;
        return base.empty() || base[0].kind != ir::Operand::Kind::reg;
      }
      [[fallthrough]];
    case Opcode::st: return instruction.space() == ir::Space::param;
    case Opcode::cvt:
      return ir::is_integer(instruction.type(0)) && ir::is_integer(instruction.type(1));
    case Opcode::neg:
    case Opcode::abs: return ir::is_float(instruction.type());
    case Opcode::and_:
    case Opcode::or_:
    case Opcode::not_: return instruction.type() == Type::pred;
    case Opcode::shl:
      return instruction.operands[2].kind == ir::Operand::Kind::integer && all_readers(feeds_sum);
    case Opcode::mul:
      if (reports_[site] != nullptr && reports_[site]->predicted.fused)
        return *reports_[site]->predicted.fused;
      return may_fuse(instruction) &&
             (ir::is_float(instruction.type()) || ir::bit_width(instruction.type()) < 64) &&
             all_readers(feeds_sum);
    default: return false;
  }
}

MachineOp EstimatedProgram::translate(SiteId site) {
  const Instruction& instruction = code_.instruction(site);
  const std::uint32_t function = code_.site(site).function;
  const ir::Dataflow& flow = flows_.try_emplace(function, code_.function(site)).first->second;
  const std::uint32_t base = first_register_[function];
  MachineOp op{.kind = is_folded(site, flow) ? Kind::folded : kind_of(instruction), .site = site};
  ir::for_each_use(instruction, [&](std::uint32_t reg) { op.reads.push_back(base + reg); });
  ir::for_each_def(instruction, [&](std::uint32_t reg) { op.writes.push_back(base + reg); });

  if (is_merged(site)) op.width = recording_.layout.sites[site].merged_bytes;
  if (const SiteId leader = recording_.layout.sites[site].merges_into;
      op.width != 0 && leader != site) {
    op.kind = Kind::folded;
    ir::for_each_def(code_.instruction(leader),
                     [&](std::uint32_t reg) { op.reads.push_back(base + reg); });
  }
  op.skips_l1 = std::ranges::any_of(
      std::array{Flag::cg, Flag::cv, Flag::volatile_, Flag::relaxed, Flag::acquire},
      [&](Flag flag) { return instruction.has(flag); });
  if (reports_[site] != nullptr && instruction.space() != ir::Space::local) {
    op.spills = std::min<std::ptrdiff_t>(
        UINT8_MAX, std::ranges::count_if(reports_[site]->sass, [](const std::string& sass) {
          return contains(sass, "LDL") || contains(sass, "STL");
        }));
    if (op.spills != 0 && op.kind == Kind::folded) op.kind = Kind::compute;
  }
  // Since Volta, a `BSSY` and a `BSYNC` go with a branch at which lanes may part.
  if (recording_.layout.sites[site].may_diverge && gpu_.major >= 7) op.issues = 3;
  if (op.kind == Kind::barrier) describe_barrier(instruction, op);
  if (is_atomic(instruction)) describe_atomic(instruction, gpu_, op);
  if (op.kind == Kind::memory) describe_access(instruction, op);
  if (op.kind == Kind::await || effects_of(instruction).order == ir::Order::commits_async)
    describe_group(instruction, op);
  if (op.kind == Kind::compute) count_uses(op, flow);
  if (op.kind == Kind::product) {
    op.uses = tensor_uses(instruction);
    op.uses[tensor_pipe] *=
        static_cast<float>(parameters_.tensor_flops / parameters_.wgmma_flops / 4);
    op.reads.clear();
    op.writes.clear();
  }
  return op;
}

void EstimatedProgram::count_uses(MachineOp& op, const ir::Dataflow& flow) const {
  const Instruction& instruction = code_.instruction(op.site);
  op.uses = uses_of(instruction, gpu_, parameters_);
  bool adds_wide_product = false;
  ir::for_each_use(instruction, [&](std::uint32_t reg) {
    const auto& writers = flow.writers(reg);
    adds_wide_product |= adds(instruction) && writers.size() == 1 && is_wide_product(*writers[0]);
  });
  if (adds_wide_product) op.uses = multiplies(1);  // IMAD.WIDE

  const auto [fp32, integer, fp64, special, tensor, multiply] = op.uses;
  const float doubles = instruction.opcode == Opcode::cvt ? std::min(fp64, 1.0F) : fp64;
  op.issues = std::max(fp32 + integer + doubles + special, 1.0F);
  // Each step of a refinement needs the one before. Otherwise about half are on the longest chain.
  const auto chain = [&](float count) {
    return count <= 1 || is_refined(instruction) ? count : (count + 1) / 2;
  };
  op.latency = static_cast<float>(chain(fp32 + integer) * parameters_.arithmetic_latency +
                                  chain(fp64) * parameters_.double_latency +
                                  chain(special) * parameters_.special_latency +
                                  (tensor != 0 ? parameters_.tensor_latency : 0));
  op.is_serial = is_refined(instruction) && ir::is_float(instruction.type());
}

Run EstimatedProgram::translate_run(SiteId first) {
  Run ops;
  for (SiteId site = first; site < first + recording_.layout.sites[first].run_length; ++site)
    ops.push_back(translate(site));
  return ops;
}

}  // namespace ptxlab::model

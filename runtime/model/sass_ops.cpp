#include "runtime/model/sass_ops.hpp"

#include "ptx/support/strings.hpp"
#include "ptxlab/access_cost.hpp"

namespace ptxlab::model {
namespace {

using cpu::AccessKind;
using cpu::AccessSpace;
using ir::sass::Operation;
using Kind = MachineOp::Kind;

/// The first number that follows "0x"; 0 if there is none.
std::uint32_t hexadecimal_in(std::string_view text) {
  std::uint32_t value = 0;
  if (const std::size_t at = text.find("0x"); at != std::string_view::npos)
    std::from_chars(text.data() + at + 2, text.data() + text.size(), value, 16);
  return value;
}

std::string_view last_operand(const Operation& operation) {
  return operation.operands.empty() ? "" : operation.operands.back();
}

std::optional<unsigned> register_in(std::string_view operand) {
  const std::size_t start = operand.find_first_not_of("-|~");
  if (start == std::string_view::npos || operand[start] != 'R') return {};
  return parse_number<unsigned>(leading_name(operand.substr(start + 1)));
}

/// The register file has two banks, and each gives one operand in a cycle.
void count_bank_reads(const Operation& operation, const Operation* previous, MachineOp& op) {
  const bool is_double = operation.opcode.starts_with('D');
  const auto sources = [](const Operation& of) {
    std::vector<std::string_view> found;
    for (std::size_t i = 1; i < of.operands.size(); ++i) {
      if (!of.operands[i].starts_with('P')) found.push_back(of.operands[i]);
    }
    return found;
  };
  const std::vector<std::string_view> own = sources(operation);
  const auto earlier = previous != nullptr ? sources(*previous) : std::vector<std::string_view>();
  std::vector<unsigned> seen;
  for (std::size_t slot = 0; slot < own.size(); ++slot) {
    const std::optional<unsigned> number = register_in(own[slot]);
    if (!number || std::ranges::count(seen, *number) != 0) continue;
    seen.push_back(*number);
    const bool is_reused = std::ranges::any_of(earlier, [&](std::string_view operand) {
      return contains(operand, ".reuse") && register_in(operand) == number;
    });
    const unsigned count = is_double || (slot == 2 && operation.has(".WIDE")) ? 2 : 1;
    for (unsigned i = *number; i < *number + count; ++i) {
      ++op.bank_reads[i % 2];
      op.reused_reads[i % 2] += is_reused ? 1 : 0;
    }
  }
}

/// Where in constant memory it reads, if the text says. The parameters, in bank 0, are at hand.
std::optional<std::uint32_t> constant_offset(const Operation& operation) {
  for (const std::string_view operand : operation.operands) {
    if (const std::size_t at = operand.find("c[0x3][0x"); at != std::string_view::npos)
      return hexadecimal_in(operand.substr(at + 7));
  }
  return {};
}

bool decode_memory(const Operation& operation, MachineOp& op) {
  const std::string_view stem = operation.stem();
  const bool is_bulk = stem.starts_with("UBLK") || stem.starts_with("UTMA");
  const auto set = [&](AccessSpace space, AccessKind direction) {
    op.kind = Kind::memory;
    op.space = space;
    op.direction = direction;
    op.width = std::min(operation.access_bytes(), sector_bytes);
    return true;
  };
  if (is_one_of(stem, "LDG", "LD", "LDGSTS", "TEX", "TLD", "TLD4", "TXD", "SULD")) {
    op.is_copy = stem == "LDGSTS";
    op.skips_l1 = operation.has(".BYPASS") || operation.has(".GPU") || operation.has(".SYS");
    return set(AccessSpace::global, AccessKind::load);
  }
  if (is_one_of(stem, "STG", "ST", "SUST")) return set(AccessSpace::global, AccessKind::store);
  if (is_one_of(stem, "ATOM", "ATOMG", "RED", "REDG", "SUATOM", "SURED"))
    return set(AccessSpace::global, AccessKind::atomic);
  if (is_one_of(stem, "LDSM", "STSM"))
    op.matrices = operation.opcode.ends_with(".4") ? 4 : operation.opcode.ends_with(".2") ? 2 : 1;
  if (is_one_of(stem, "LDS", "LDSM")) return set(AccessSpace::shared, AccessKind::load);
  if (is_one_of(stem, "STS", "STSM", "STAS")) return set(AccessSpace::shared, AccessKind::store);
  if (is_one_of(stem, "ATOMS", "SYNCS", "REDAS", "ARRIVES")) {
    op.counts_lanes = operation.has(".POPC");
    return set(AccessSpace::shared, AccessKind::atomic);
  }
  if (is_one_of(stem, "LDL", "STL")) {
    op.offset = hexadecimal_in(operation.operands.empty() ? ""
                               : stem == "STL"            ? operation.operands[0]
                                                          : last_operand(operation));
    return set(AccessSpace::local, stem == "LDL" ? AccessKind::load : AccessKind::store);
  }
  const bool is_uniform = is_one_of(stem, "ULDC", "LDCU");
  if (stem == "LDC" || (is_uniform && contains(last_operand(operation), "c[0x3]"))) {
    op.is_serial = stem == "ULDC";
    return set(AccessSpace::constant, AccessKind::load);
  }
  if (is_bulk && !is_one_of(stem, "UTMACCTL", "UTMACMDFLUSH", "UTMAPF", "UBLKPF")) {
    const bool loads = stem == "UTMALDG" || operation.has(".S.");
    op.is_copy = !loads;
    return set(AccessSpace::shared, loads ? AccessKind::load : AccessKind::store);
  }
  return false;
}

bool decode_ordering(const Operation& operation, MachineOp& op) {
  const std::string_view stem = operation.stem();
  const auto& operands = operation.operands;
  if (stem == "BAR") {
    op.kind = Kind::barrier;
    op.only_arrives = operation.has(".ARV");
    // A barrier that a register names is taken to be the last.
    if (!operands.empty())
      op.barrier = operands[0].starts_with("0x") ? hexadecimal_in(operands[0]) % 16 : 15;
    if (operands.size() > 1) op.arrivals = hexadecimal_in(operands[1]) / 32;
  } else if (stem == "UCGABAR_WAIT") {
    op.kind = Kind::barrier;
    op.barrier = cluster_barrier;
  } else if (stem == "MEMBAR") {
    op.kind = operation.has(".CTA") ? Kind::exchange : Kind::fence;
  } else if (operation.has("DEPBAR.LE") && operands.size() > 1) {
    op.kind = Kind::await;
    op.awaited = operands[0].starts_with("SB") ? (operands[0].back() & 7) % product_scoreboard
                                               : product_scoreboard;
    op.pending = hexadecimal_in(operands[1]);
  } else if (is_one_of(stem, "LDGDEPBAR", "UTMACMDFLUSH")) {
    op.commits = true;
  } else if (is_one_of(stem, "BRA", "BRX", "BRXU", "JMP", "JMX", "CALL", "RET", "EXIT", "BSYNC")) {
    op.kind = Kind::branch;
  } else {
    return false;
  }
  return true;
}

void decode_matrix(const Operation& operation, const GpuModel& gpu,
                   const TimingParameters& parameters, MachineOp& op) {
  const std::string_view stem = operation.stem();
  double cost = matrix_flops(operation);
  if (operation.has("TF32")) cost *= 2;
  if (stem[0] == 'I' || stem[0] == 'Q') cost /= operation.has("4.") ? 4 : 2;
  if (stem[0] == 'B') cost /= 16;
  if (stem == "DMMA") cost *= parameters.tensor_flops / (4.0 * gpu.fp64_lanes_per_sm);
  op.latency = static_cast<float>(parameters.tensor_latency);
  if (stem.ends_with("GMMA")) {
    op.kind = Kind::product;
    op.space = AccessSpace::shared;
    if (last_operand(operation).starts_with("gsb"))
      op.schedule.write_scoreboard = product_scoreboard;
    cost *= parameters.tensor_flops / parameters.wgmma_flops;
  } else {
    // Its fragments have ten registers, or seven in the shallower shapes.
    op.bank_reads.fill(cost < 4096 ? 3 : 5);
    op.reused_reads.fill(1);
  }
  op.uses[tensor_pipe] = static_cast<float>(cost);
}

void decode_arithmetic(const Operation& operation, const GpuModel& gpu,
                       const TimingParameters& parameters, MachineOp& op) {
  const std::string_view stem = operation.stem();
  double latency = parameters.special_latency;
  if (is_one_of(stem, "FFMA", "FMUL", "FADD", "FSWZADD", "VIADD") || stem.starts_with('H')) {
    op.uses[fp32_pipe] = 1;
  } else if (is_one_of(stem, "IMAD", "IMUL", "IDP")) {
    op.is_wide = operation.has(".WIDE") || operation.has(".HI");
    op.uses[multiply_pipe] = op.is_wide ? 2 : 1;
    op.uses[fp32_pipe] = op.uses[multiply_pipe];
  } else if (is_one_of(stem, "DADD", "DMUL", "DFMA", "DSETP", "DMNMX")) {
    op.uses[fp64_pipe] = 1;
    latency = parameters.double_latency;
  } else if (is_one_of(stem, "F2F", "F2I", "I2F", "FRND") && operation.has("64") &&
             parameters.wide_conversion_lanes < parameters.special_lanes) {
    op.uses[fp64_pipe] =
        static_cast<float>(gpu.fp64_lanes_per_sm / parameters.wide_conversion_lanes);
    latency = parameters.double_latency;
  } else if (is_one_of(stem, "MUFU", "F2F", "F2I", "I2F", "FRND", "POPC", "FLO", "BREV", "FCHK")) {
    op.uses[special_pipe] = 1;
  } else if (stem == "S2UR") {
    latency = parameters.shared_latency;
  } else if (!stem.starts_with('U') &&
             !is_one_of(stem, "NOP", "BSSY", "BREAK", "YIELD", "WARPSYNC", "WARPGROUP")) {
    op.uses[integer_pipe] = 1;
  }
  op.latency = static_cast<float>(latency);
}

}  // namespace

double matrix_flops(const Operation& operation) {
  const std::vector<std::string_view> words = split(operation.opcode, '.');
  if (words.size() < 2 || !words[0].ends_with("MMA")) return 0;
  const std::string_view shape = words[words[1] == "SP" && words.size() > 2 ? 2 : 1];
  double terms = 1;
  if (contains(shape, "x")) {
    for (const std::string_view side : split(shape, 'x'))
      terms *= parse_number<int>(side).value_or(0);
  } else if (shape.size() > 2) {
    // Such as "16816" and "884": n is always 8.
    const bool is_tall = shape.starts_with("16");
    terms = (is_tall ? 128.0 : 64.0) * parse_number<int>(shape.substr(is_tall ? 3 : 2)).value_or(0);
  }
  return 2 * terms / (words[0].ends_with("GMMA") ? 4 : 1) / (operation.has(".SP") ? 2 : 1);
}

MachineOp decode(const SassInstruction& instruction, const Operation* previous, const GpuModel& gpu,
                 const TimingParameters& parameters) {
  const Operation operation(instruction.text);
  MachineOp op{.schedule = instruction.schedule.value_or(SassSchedule()),
               .is_guarded = !operation.guard.empty(),
               .is_spill = instruction.is_spill,
               .offset = constant_offset(operation)};
  // Some are there only to carry a wait.
  if (operation.guard == "@!PT") return op;
  if (decode_memory(operation, op) || decode_ordering(operation, op)) return op;
  if (is_one_of(operation.stem(), "SHFL", "S2R", "MATCH", "REDUX", "MOVM")) {
    op.kind = Kind::exchange;
  } else if (matrix_flops(operation) != 0) {
    decode_matrix(operation, gpu, parameters, op);
  } else {
    decode_arithmetic(operation, gpu, parameters, op);
    count_bank_reads(operation, previous, op);
  }
  return op;
}

}  // namespace ptxlab::model

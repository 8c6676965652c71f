#include "ptx/probes/values.hpp"

#include <fmt/core.h>

#include "ptx/ir/fragment.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::probes {
namespace {

using ir::Opcode;
using ptx::Builder;
using ptx::Operand;
using ptx::Register;

Register special(const Builder& at, const char* name) { return at.compute("mov.u32", name); }

/// Each lane's pieces lie at the same distances from its first.
std::vector<Request> fragment_requests(const Builder& at, const ir::Instruction& instruction,
                                       const ptx::Instruction& handle, const Request& whole) {
  const ir::FragmentInMemory fragment(instruction);
  const Register stride = at.compute(
      "mov.u32", instruction.operands.size() > 2 ? handle.operand(2) : fragment.default_stride());
  const Register lane = special(at, "%laneid");
  const Register across = at.compute("shr.u32", lane, 2);
  const Register along = at.compute("mul.lo.u32", at.compute("and.b32", lane, 3), fragment.run());
  const Register first = fragment.runs_are_contiguous()
                             ? at.compute("mad.lo.u32", across, stride, along)
                             : at.compute("mad.lo.u32", along, stride, across);
  std::vector<Request> requests;
  for (unsigned element = 0; element < fragment.elements(); element += fragment.piece()) {
    const auto [row, column] = fragment.position(0, element);
    const Register index =
        at.compute("mad.lo.u32", stride, fragment.by_rows ? row : column,
                   at.compute("add.u32", first, fragment.by_rows ? column : row));
    Request& request = requests.emplace_back(whole);
    request.bytes = fragment.piece() * fragment.bits / 8;
    request.address =
        at.compute("add.u64", whole.address,
                   at.compute("shr.u64", at.compute("mul.wide.u32", index, fragment.bits), 3));
  }
  return requests;
}

/// A `cp.async` may be told to read less than it writes, and fill with zeros.
std::optional<Register> source_bytes(const Builder& at, const ir::Instruction& copy,
                                     const ptx::Instruction& handle) {
  if (copy.operands.size() <= (copy.has(ir::Flag::l2_cache_hint) ? 4U : 3U)) return {};
  const Operand limit = handle.operand(3);
  const std::optional<Register> reg = limit.as_register();
  if (!reg || reg->type() != "pred") return at.compute("mov.b32", limit);
  return limit.is_negated() ? at.compute("selp.u32", handle.operand(2), 0, *reg)
                            : at.compute("selp.u32", 0, handle.operand(2), *reg);
}

}  // namespace

Register block_number(const Builder& at) {
  const Register row = at.compute("mad.lo.u32", special(at, "%ctaid.z"), special(at, "%nctaid.y"),
                                  special(at, "%ctaid.y"));
  return at.compute("mad.wide.u32", row, special(at, "%nctaid.x"),
                    at.compute("cvt.u64.u32", special(at, "%ctaid.x")));
}

Register thread_number(const Builder& at, const Target& target) {
  const auto [x, y, z] = target.block;
  const Register number = special(at, "%tid.x");
  if (y != 1) at.emit("mad.lo.u32", number, special(at, "%tid.y"), x, number);
  if (z != 1) at.emit("mad.lo.u32", number, special(at, "%tid.z"), x * y, number);
  return number;
}

Condition guard_of(const Builder& at, const ptx::Instruction& instruction) {
  const std::optional<Register> guard = instruction.guard();
  if (!guard) return {};
  return at.compute(instruction.is_guard_negated() ? "not.pred" : "mov.pred", *guard);
}

Condition both(const Builder& at, const Condition& a, const Condition& b) {
  if (a && b) return at.compute("and.pred", *a, *b);
  return a ? a : b;
}

Operand as_word(const Builder& at, const Condition& condition) {
  return condition ? Operand(at.compute("selp.u32", 1, 0, *condition)) : Operand(1);
}

Register leads(const Builder& at) {
  return at.compute("setp.eq.u32", at.compute("and.b32", together(at), special(at, "%lanemask_lt")),
                    0);
}

Register widened(const Builder& at, const Operand& value, ir::Type type) {
  if (type == ir::Type::pred) return at.compute("selp.u64", 1, 0, value);
  const unsigned bits = ir::bit_width(type);
  if (bits == 8) return at.compute("cvt.u64.u8", value);
  const Register plain = at.compute(fmt::format("mov.b{}", bits), value);
  return bits == 64 ? plain : at.compute(fmt::format("cvt.u64.u{}", bits), plain);
}

Register address_of(const Builder& at, const Operand& operand, ir::Space space) {
  if (operand.elements().empty()) return at.compute("mov.u64", operand.value());
  const Operand& base = operand.elements()[0];
  // An element of an array, as in `tile[i]`, has the array first.
  const std::optional<ptx::Variable> variable =
      (base.elements().empty() ? base : base.elements()[0]).as_variable();
  Register address =
      variable ? at.compute("mov.u64", base)
               : widened(at, base, ir::find_type(base.as_register().value().type()).value());
  if (variable && space == ir::Space::generic && variable->space() != "global")
    address = at.compute("cvta." + variable->space() + ".u64", address);
  if (operand.value() != 0) address = at.compute("add.u64", address, operand.value());
  return is_one_of(space, ir::Space::generic, ir::Space::global)
             ? address
             : at.compute("and.b64", address, UINT32_MAX);
}

std::vector<Request> requests_of(const Builder& at, const ProbedFunction& function,
                                 std::uint32_t instruction, const Condition& guard) {
  using Effect = ir::MemoryEffect;
  const ir::Instruction& original = function.original.instructions[instruction];
  const ptx::Instruction& handle = function.instructions[instruction];
  const bool copies_map = original.opcode == Opcode::tensormap_cp_fenceproxy;
  std::vector<Request> requests;
  for (const ir::MemoryOperand& memory : ir::memory_operands(original)) {
    if (is_transfer(original) || memory.direction == Effect::Direction::hint ||
        is_one_of(memory.space, ir::Space::param, ir::Space::tex) ||
        !(copies_map || is_one_of(memory.object, Effect::Object::data, Effect::Object::mbarrier)))
      continue;
    Request request{memory.direction,
                    memory.space,
                    memory.operand,
                    memory.bytes,
                    address_of(at, handle.operand(memory.operand), memory.space),
                    guard};
    if (ir::moves_fragment(original)) return fragment_requests(at, original, handle, request);
    if (ir::moves_matrix_rows(original) && !original.has(ir::Flag::x4)) {
      const int rows = original.has(ir::Flag::x2) ? 16 : 8;
      request.active = both(at, guard, at.compute("setp.lt.u32", special(at, "%laneid"), rows));
    } else if (original.opcode == Opcode::cp_async && memory.operand == 1) {
      request.size = source_bytes(at, original, handle);
      if (request.size)
        request.active = both(at, guard, at.compute("setp.ne.u32", *request.size, 0));
    } else if (copies_map) {
      request.bytes = 4;
      request.address = at.compute("mad.wide.u32", special(at, "%laneid"), 4, request.address);
    }
    // A copy reads before it writes.
    requests.insert(requests.begin(), std::move(request));
  }
  return requests;
}

bool is_transfer(const ir::Instruction& instruction) {
  return is_one_of(instruction.opcode, Opcode::st_async, Opcode::red_async) ||
         (ir::is_async_copy(instruction) && instruction.opcode != Opcode::cp_async);
}

void refuse_if_accesses_are_unknown(const ProbedModule& module, const ProbedFunction& function,
                                    std::uint32_t instruction) {
  const ir::Instruction& original = function.original.instructions[instruction];
  const std::string name = function.instructions[instruction].mnemonic();
  const bool moves_other_tiles = is_one_of(original.opcode, Opcode::ldmatrix, Opcode::stmatrix) &&
                                 original.shape != ir::Shape{8, 8, 0};
  if (moves_other_tiles || original.opcode == Opcode::st_bulk ||
      std::ranges::any_of(std::array{"tcgen05.", "clusterlaunchcontrol.", "multimem.",
                                     "tile::", "cta_group", "cp_mask"},
                          [&](const char* word) { return contains(name, word); }))
    module.refuse({function.index, instruction}, "ptxlab does not know what it accesses");
}

}  // namespace ptxlab::probes

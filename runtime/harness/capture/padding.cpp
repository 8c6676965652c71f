#include "runtime/harness/capture/padding.hpp"

#include <algorithm>
#include <map>

#include "ptx/ir/operands.hpp"
#include "ptx/syntax/parser.hpp"

namespace ptxlab::capture {
namespace {

using Places = std::set<std::pair<std::uint32_t, std::uint64_t>>;

/// Each aligned group of 4 bytes that the kernel uses, from an `ld.param` of a known place.
Places halves_read_by(const ir::Function& kernel) {
  using Kind = ir::Operand::Kind;
  std::set<std::uint32_t> used;
  for (const ir::Instruction& instruction : kernel.instructions)
    ir::for_each_use(instruction, [&](std::uint32_t index) { used.insert(index); });
  Places halves;
  std::map<std::uint32_t, ir::Operand> copies;  // Registers that hold a parameter's address.
  for (const ir::Instruction& instruction : kernel.instructions) {
    const std::vector<ir::Operand>& operands = instruction.operands;
    if (instruction.opcode == ir::Opcode::mov && operands[0].kind == Kind::reg &&
        operands[1].kind == Kind::variable)
      copies[operands[0].index] = operands[1];
    if (instruction.opcode != ir::Opcode::ld || instruction.space() != ir::Space::param ||
        operands[1].elements.empty())
      continue;
    ir::Operand base = operands[1].elements[0];
    if (base.kind == Kind::reg && copies.contains(base.index)) base = copies[base.index];
    const auto parameter = std::ranges::find(kernel.parameters, base.index);
    if (base.kind != Kind::variable || parameter == kernel.parameters.end()) continue;
    const std::uint64_t first = base.value + operands[1].value;
    const unsigned bytes = ir::bit_width(instruction.type()) / 8;
    const bool is_vector = operands[0].kind == Kind::vector;
    for (unsigned i = 0; i < bytes * instruction.vector_size(); ++i) {
      const ir::Operand& loaded = is_vector ? operands[0].elements.at(i / bytes) : operands[0];
      if (loaded.kind == Kind::reg && used.contains(loaded.index))
        halves.emplace(parameter - kernel.parameters.begin(), (first + i) / 4 * 4);
    }
  }
  return halves;
}

}  // namespace

Places padded_numbers(const Capture& capture) {
  Places halves;
  if (!capture.ptx.empty()) {
    const ir::Module module = ir::parse(capture.ptx);
    const auto kernel = std::ranges::find(module.functions, capture.kernel, &ir::Function::name);
    if (kernel != module.functions.end()) halves = halves_read_by(*kernel);
  }
  Places numbers;
  for (std::uint32_t i = 0; i < capture.arguments.size(); ++i) {
    const std::string& bytes = capture.arguments[i];
    for (std::uint64_t at = 0; bytes.size() > 8 && at + 8 <= bytes.size(); at += 8) {
      // With no PTX, only the value can tell. Hardly one pointer in 4,000 looks like this.
      const auto low = static_cast<std::uint32_t>(word_at(bytes, at));
      if (capture.ptx.empty() ? low < 1 << 20 && low % 512 != 0
                              : halves.contains({i, at}) && !halves.contains({i, at + 4}))
        numbers.emplace(i, at);
    }
  }
  return numbers;
}

}  // namespace ptxlab::capture

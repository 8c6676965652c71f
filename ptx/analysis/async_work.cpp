// Explains bulk copies and `wgmma`, and lists what no advice covers.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ptx/analysis/advice.hpp"
#include "ptx/analysis/descriptor_bits.hpp"
#include "ptx/analysis/roles.hpp"
#include "ptx/gpu/matrix_descriptor.hpp"
#include "ptx/ir/effects.hpp"
#include "ptx/ir/opcode_table.hpp"
#include "ptx/ir/warpgroup_product.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/printer.hpp"

namespace ptxlab::ir {
namespace {

std::string describe_operand(KnownBits bits, bool is_transposed, char side) {
  const MatrixDescriptor descriptor(bits.ones);
  std::string text = fmt::format("in shared memory, {}-major", is_transposed ? side : 'K');
  if (!bits.has_field(62, 2)) return text + ", with a descriptor that was not followed";
  text += ", " + describe_swizzle(descriptor.span);
  if (bits.has_field(16, 14))
    text += fmt::format(", leading offset {} B", descriptor.leading_offset);
  if (bits.has_field(32, 14)) text += fmt::format(", stride {} B", descriptor.stride_offset);
  return text;
}

std::string describe_product(const WarpgroupProduct& product, std::uint32_t at,
                             DescriptorBits& bits) {
  const auto [m, n, k] = product.shape;
  return fmt::format("{} {}; A {}; B {}", with_commas(2ULL * m * n * k),
                     is_float(product.d_type) ? "flops" : "operations",
                     product.a_is_in_registers()
                         ? "in registers"
                         : describe_operand(bits.of(at, *product.a), product.transposes_a, 'M'),
                     describe_operand(bits.of(at, *product.b), product.transposes_b, 'N'));
}

std::string describe_bulk_copy(const Subject& subject, std::uint32_t at) {
  const Instruction& copy = subject.instruction(at);
  std::string what;
  if (effects_of(copy).memory[0].object == MemoryEffect::Object::tensor) {
    const Operand& tensor = copy.operands[copy.space() == Space::global ? 0 : 1];
    what = fmt::format(
        "{} of a {}-D tensor, whose map sets its size and swizzle",
        copy.has(Flag::im2col) || copy.has(Flag::im2col_no_offs) ? "a column of pixels" : "a box",
        tensor.elements.empty() ? 0 : tensor.elements.back().elements.size());
  } else {
    const std::optional<std::uint64_t> bytes = subject.lanes.source(at, copy.operands[2]).constant;
    what = bytes ? with_commas(*bytes) + " B" : "a range whose size is not a constant";
  }
  return fmt::format("{}{}; {}", what,
                     copy.has(Flag::multicast_cluster) ? ", to each block in the mask" : "",
                     copy.space() == Space::global ? "done when its bulk group is"
                                                   : "its bytes count at an mbarrier");
}

/// Copies into shared memory are judged by the products that they feed.
bool is_beyond_advice(const Instruction& instruction, bool has_products) {
  if (WarpgroupProduct::of(instruction) || (has_products && copies_to_shared(instruction)))
    return false;
  const Effects& effects = effects_of(instruction);
  if (effects.unit == Unit::tensor || instruction.opcode == Opcode::unknown) return true;
  return lanewise_access(instruction) == nullptr && !effects.memory.empty() &&
         effects.memory[0].direction != MemoryEffect::Direction::hint &&
         !is_one_of(effects.memory[0].object, MemoryEffect::Object::mbarrier,
                    MemoryEffect::Object::tensor_map);
}

/// The blocks that lie before or after a product on some path. A jump table ends a path, since
/// Triton's warps come back to one for their next role.
std::vector<bool> blocks_around_products(const Subject& subject) {
  const std::vector<BasicBlock>& blocks = subject.graph.blocks;
  std::vector<bool> around(blocks.size());
  for (const auto edges : {&BasicBlock::successors, &BasicBlock::predecessors}) {
    std::vector<bool> seen(blocks.size());
    std::vector<std::uint32_t> pending;
    for (std::uint32_t i = 0; i < subject.size(); ++i) {
      if (effects_of(subject.instruction(i)).unit == Unit::tensor && subject.ssa().is_reachable(i))
        pending.push_back(subject.ssa().block_of(i));
    }
    while (!pending.empty()) {
      const std::uint32_t at = pending.back();
      pending.pop_back();
      const BasicBlock& block = blocks[at];
      if (seen[at] || (block.end != block.begin &&
                       subject.instruction(block.end - 1).opcode == Opcode::brx_idx))
        continue;
      around[at] = seen[at] = true;
      pending.insert(pending.end(), (block.*edges).begin(), (block.*edges).end());
    }
  }
  return around;
}

std::vector<WarpRole> predict_roles(const Subject& subject) {
  const std::vector<bool> around = blocks_around_products(subject);
  std::vector<WarpRole> roles =
      find_roles(subject.function, 2, [&](std::uint32_t party, std::uint32_t i) {
        return subject.ssa().is_reachable(i) && around[subject.ssa().block_of(i)] == (party == 1);
      });
  for (WarpRole& role : roles) role.warps.clear();
  return roles;
}

}  // namespace

void inspect_asynchronous_work(const Subject& subject, FunctionReport& report) {
  DescriptorBits bits(subject);
  std::set<std::string> not_analysed;
  const bool has_products = std::ranges::count(subject.function.instructions,
                                               Opcode::wgmma_mma_async, &Instruction::opcode) != 0;
  for (std::uint32_t i = 0; i < subject.size(); ++i) {
    const Instruction& instruction = subject.instruction(i);
    if (!subject.ssa().is_reachable(i)) continue;
    std::string& summary = report.instructions[i].predicted.summary;
    if (const auto product = WarpgroupProduct::of(instruction)) {
      summary = describe_product(*product, i, bits);
    } else if (is_async_copy(instruction) && instruction.opcode != Opcode::cp_async) {
      summary = describe_bulk_copy(subject, i);
    } else if (instruction.opcode == Opcode::mbarrier_expect_tx ||
               instruction.has(Flag::expect_tx)) {
      if (const auto bytes = subject.lanes.source(i, instruction.operands.back()).constant)
        summary = fmt::format("the phase also waits for {} B", with_commas(*bytes));
    }
    if (is_beyond_advice(instruction, has_products) && !report.instructions[i].predicted.access)
      not_analysed.insert(instruction.opcode == Opcode::unknown
                              ? mnemonic(subject.module, instruction)
                              : std::string(isa::info(instruction.opcode).name));
  }
  report.not_analysed.assign(not_analysed.begin(), not_analysed.end());
  report.roles = predict_roles(subject);
}

}  // namespace ptxlab::ir

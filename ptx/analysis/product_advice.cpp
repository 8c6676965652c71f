// Advice on `wgmma` itself: its shape, the layout of its operands, and what ptxas made of it.
#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "ptx/analysis/advice.hpp"
#include "ptx/analysis/descriptor_bits.hpp"
#include "ptx/gpu/card.hpp"
#include "ptx/gpu/matrix_descriptor.hpp"
#include "ptx/image/sass.hpp"
#include "ptx/ir/effects.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/signature.hpp"

namespace ptxlab::ir {
namespace {

/// The cycles that shared memory takes to deliver a product's operands.
double operand_cycles(const WarpgroupProduct& product) {
  const auto [m, n, k] = product.shape;
  const double a = product.a_is_in_registers() ? 0 : 1.0 * m * product.a_depth();
  return (a + 1.0 * n * k) * bit_width(product.b_type) / 8 / (bank_count * bank_bytes);
}

/// Whether the machine code waits for each product before it goes on.
bool waits_after_each_product(const std::vector<SassInstruction>& code) {
  bool has_products = false;
  bool is_running = false;
  for (const SassInstruction& instruction : code) {
    const sass::Operation operation(instruction.text);
    if (operation.stem().ends_with("GMMA")) {
      if (is_running) return false;
      has_products = is_running = true;
    } else if (operation.opcode.starts_with("WARPGROUP.DEPBAR") && !operation.operands.empty() &&
               operation.operands.back() == "0x0") {
      is_running = false;
    }
  }
  return has_products && !is_running;
}

class ProductAdvisor {
 public:
  ProductAdvisor(const Subject& subject, std::map<std::uint32_t, WarpgroupProduct> products,
                 Advisor& advisor)
      : subject_(subject),
        products_(std::move(products)),
        advisor_(advisor),
        timing_(timing_parameters(subject.gpu)) {}

  /// A narrow product costs nothing if the kernel's other products leave shared memory the time.
  void advise_on_shapes() const {
    constexpr unsigned wide = 128;
    double reading = 0;
    double multiplying = 0;
    for (const auto& [at, product] : products_) {
      reading += executions(at) * operand_cycles(product);
      multiplying += executions(at) * tensor_cycles(product, timing_);
    }
    if (reading < multiplying) return;
    for (const auto& [at, product] : products_) {
      const double read = operand_cycles(product);
      const double multiply = tensor_cycles(product, timing_);
      if (read < multiply || product.a_is_in_registers() || product.shape.n >= wide) continue;
      WarpgroupProduct wider = product;
      wider.shape.n = wide;
      advisor_.add(
          {.kind = "narrow-product",
           .severity = read > multiply ? Advice::Severity::high : Advice::Severity::medium,
           .message = fmt::format(
               "with N = {}, a wgmma takes {:.3g} cycles to read A and B from shared memory and "
               "{:.3g} to multiply them, which leaves shared memory no time to take in the next "
               "tiles",
               product.shape.n, read, multiply),
           .fix = fmt::format("widen each warpgroup's tile to {} columns or more, so that one read "
                              "of A serves more of B; if the result has no more columns, keep A in "
                              "registers",
                              wide),
           .instructions = {at}},
          read - operand_cycles(wider) * product.shape.n / wide);
    }
  }

  /// Tensor cores read such an operand at full speed. It is the copy that suffers.
  void advise_on_layouts() const {
    if (std::ranges::none_of(subject_.function.instructions, [](const Instruction& one) {
          return one.opcode == Opcode::cp_async_bulk_tensor && copies_to_shared(one);
        }))
      return;
    DescriptorBits descriptors(subject_);
    for (const auto& [at, product] : products_) {
      const auto is_plain = [&, place = at](const Operand& operand) {
        const KnownBits bits = descriptors.of(place, operand);
        return bits.has_field(62, 2) && MatrixDescriptor(bits.ones).span == chunk_bytes;
      };
      const bool a = !product.a_is_in_registers() && is_plain(*product.a);
      const bool b = is_plain(*product.b);
      if (!a && !b) continue;
      const char* one = a ? "A" : "B";
      advisor_.add(
          {.kind = "unswizzled-operand",
           .severity = Advice::Severity::low,
           .message = fmt::format(
               "this wgmma takes {} with no swizzle, in rows of {} B, so a tensor copy that fills "
               "it fetches half a sector at a time unless the tensor is stored in tiles",
               a && b ? "A and B" : one, chunk_bytes),
           .fix = "use rows of 128 B with the 128-byte swizzle, in the tensor map and the "
                  "descriptor alike",
           .instructions = {at}},
          operand_cycles(product) / 2);
    }
  }

  void advise_on_serialisation() const {
    const auto code = subject_.options.machine_code.find(subject_.function.name);
    if (code == subject_.options.machine_code.end() || !is_meant_to_overlap() ||
        !waits_after_each_product(code->second.sass))
      return;
    Advice advice{.kind = "serialized-products",
                  .severity = Advice::Severity::high,
                  .message =
                      "ptxas waits for each wgmma before it starts the next, though the PTX "
                      "lets them overlap",
                  .fix = cure_for_serialisation()};
    for (const auto& [at, product] : products_) advice.instructions.push_back(at);
    advisor_.add(std::move(advice), timing_.tensor_latency);
  }

 private:
  [[nodiscard]] double executions(std::uint32_t at) const {
    return advisor_.report().instructions[at].expected_executions;
  }

  [[nodiscard]] bool is_meant_to_overlap() const {
    bool is_running = false;
    for (const Instruction& instruction : subject_.function.instructions) {
      if (instruction.opcode == Opcode::wgmma_mma_async && std::exchange(is_running, true))
        return true;
      if (instruction.opcode != Opcode::wgmma_wait_group) continue;
      if (instruction.operands[0].value != 0) return true;
      is_running = false;
    }
    return false;
  }

  /// Whether a wait for products is also reached by a path that gives their sums other values.
  [[nodiscard]] bool products_can_be_skipped() const {
    const auto is_sum = [&](ValueId id) {
      return id != no_index && products_.contains(subject_.ssa()[id].instruction);
    };
    return std::ranges::any_of(subject_.ssa().values(), [&](const Value& value) {
      const BasicBlock& block = subject_.graph.blocks[value.block];
      return value.is_phi() && block.loop == no_index &&
             std::ranges::any_of(value.inputs, is_sum) &&
             !std::ranges::all_of(value.inputs, is_sum) &&
             std::ranges::count(std::span(subject_.function.instructions)
                                    .subspan(block.begin, block.end - block.begin),
                                Opcode::wgmma_wait_group, &Instruction::opcode) != 0;
    });
  }

  [[nodiscard]] std::string cure_for_serialisation() const {
    if (std::ranges::count(subject_.module.targets, "debug") != 0) return "compile without -G";
    std::vector<std::string> cures;
    for (const std::uint32_t callee : advisor_.report().callees) {
      const std::string& name = subject_.module.functions[callee].name;
      cures.push_back(name == "__assertfail" ? "compile with -DNDEBUG to drop the asserts"
                      : name == "vprintf"    ? "remove printf"
                                             : fmt::format("inline '{}'", demangle(name)));
    }
    if (!cures.empty()) return join(cures, ", and ") + ": products cannot overlap across a call";
    if (products_can_be_skipped()) {
      return "tell the compiler that the loop runs at least once, as with tl.assume or "
             "__builtin_assume: the path round it sets the accumulators before the last wait";
    }
    return "leave the accumulators alone from wgmma.fence to wgmma.wait_group, and keep within the "
           "register cap; ptxas -v names the cause, as \"Potential Performance Loss\"";
  }

  const Subject& subject_;
  std::map<std::uint32_t, WarpgroupProduct> products_;  ///< By instruction.
  Advisor& advisor_;
  TimingParameters timing_;
};

}  // namespace

double tensor_cycles(const WarpgroupProduct& product, const TimingParameters& timing) {
  // The rate is for 16-bit factors, and it doubles as their width halves.
  return 2.0 * product.shape.m * product.shape.n * product.a_depth() * bit_width(product.a_type) /
         16 / timing.wgmma_flops;
}

void advise_on_products(const Subject& subject, Advisor& advisor) {
  std::map<std::uint32_t, WarpgroupProduct> products;
  for (std::uint32_t i = 0; i < subject.size(); ++i) {
    const auto product = WarpgroupProduct::of(subject.instruction(i));
    if (product && subject.ssa().is_reachable(i)) products.emplace(i, *product);
  }
  // No other GPU has `wgmma`, so its rates would mean nothing.
  if (products.empty() || compute_capability(subject.gpu) != 90) return;
  const ProductAdvisor products_advisor(subject, std::move(products), advisor);
  products_advisor.advise_on_shapes();
  products_advisor.advise_on_layouts();
  products_advisor.advise_on_serialisation();
}

}  // namespace ptxlab::ir

// Arithmetic over named values, for sizes, scalars and the contents of buffers.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ptxlab/launch_spec.hpp"
#include "runtime/harness/operations.hpp"

namespace ptxlab {

/// C's operators, with `//` and `**`. Integers are exact, and `/` gives the true quotient, so that
/// `ceil(N/256)` means what it says. Within a definition `/` is C's, as the kernel sees it.
class Expression {
 public:
  /// `variables` hide definitions of the same name. Throws a usage `Error` that shows the place.
  Expression(std::string_view text, const Definitions& definitions,
             std::span<const std::string_view> variables = {});

  /// Takes one value for each variable.
  [[nodiscard]] Number evaluate(std::span<const Number> values = {}) const {
    return evaluate(nodes_.back(), values);
  }
  [[nodiscard]] bool uses(std::size_t variable) const;

 private:
  class Parser;
  struct Node {
    enum class Kind : std::uint8_t { constant, variable, unary, binary, choice };
    Kind kind = Kind::constant;
    Number constant;
    Operation operation = nullptr;
    std::uint32_t first = 0;  ///< A variable, or the first of the operands' nodes.
    std::uint32_t second = 0;
    std::uint32_t third = 0;
  };

  [[nodiscard]] Number evaluate(const Node& node, std::span<const Number> values) const;

  std::vector<Node> nodes_;  // Operands come before their users, so the root is last.
};

/// Throws a usage `Error` unless `text` gives a whole number from `least` to `most`.
std::uint64_t evaluate_size(std::string_view text, const Definitions& definitions,
                            std::uint64_t least, std::uint64_t most);

/// Adds or replaces what `-D` takes: NAME=VALUE, or NAME for a value of 1.
void define(Definitions& definitions, std::string_view text);

}  // namespace ptxlab

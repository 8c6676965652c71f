#include "runtime/harness/expression.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <numbers>

#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab {
namespace {

// Together these bound the stack, and the work that definitions of definitions can cause.
constexpr unsigned max_depth = 200;
constexpr std::size_t max_nodes = 4096;

std::optional<Number> named_constant(std::string_view name) {
  if (name == "true" || name == "false") return Integer{name == "true"};
  if (name == "pi") return std::numbers::pi;
  if (name == "inf") return std::numeric_limits<double>::infinity();
  if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
  return std::nullopt;
}

}  // namespace

class Expression::Parser {
 public:
  Parser(std::string_view text, const Definitions& definitions,
         std::span<const std::string_view> variables, std::vector<Node>& nodes)
      : text_(text), rest_(text), definitions_(definitions), variables_(variables), nodes_(nodes) {}

  std::uint32_t whole() {
    const std::uint32_t root = conditional();
    if (!trim(rest_).empty()) refuse("expected an operator");
    return root;
  }

 private:
  using Kind = Node::Kind;

  [[noreturn]] void refuse(std::string_view why) const {
    const std::string_view rest = trim(rest_);
    if (rest.empty()) fail(ErrorKind::usage, "{} at the end of '{}'", why, text_);
    if (rest == trim(text_)) fail(ErrorKind::usage, "{} in '{}'", why, text_);
    fail(ErrorKind::usage, "{} at '{}' in '{}'", why, rest, text_);
  }

  bool accept(char symbol) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char symbol) {
    if (!accept(symbol)) refuse(fmt::format("expected '{}'", symbol));
  }

  std::uint32_t add(const Node& node) {
    if (nodes_.size() == max_nodes) fail(ErrorKind::usage, "the expression is too long");
    nodes_.push_back(node);
    return nodes_.size() - 1;
  }

  std::uint32_t constant(const Number& value) { return add({.constant = value}); }

  std::uint32_t choice(std::uint32_t condition, std::uint32_t yes, std::uint32_t no) {
    return add({.kind = Kind::choice, .first = condition, .second = yes, .third = no});
  }

  std::uint32_t truth(std::uint32_t operand) {
    return choice(operand, constant(Integer{1}), constant(Integer{0}));
  }

  std::uint32_t conditional() {
    const std::uint32_t condition = binary(1);
    if (!accept('?')) return condition;
    ++depth_;
    const std::uint32_t yes = conditional();
    expect(':');
    const std::uint32_t no = conditional();
    --depth_;
    return choice(condition, yes, no);
  }

  std::uint32_t binary(int least_precedence) {
    if (++depth_ > max_depth) {
      fail(ErrorKind::usage,
           "the expression has over 200 levels of nesting, or a macro refers to itself");
    }
    std::uint32_t left = operand();
    while (const BinaryOperator* found = leading_operator(rest_ = trim(rest_))) {
      if (found->precedence < least_precedence) break;
      rest_.remove_prefix(found->symbol.size());
      const std::uint32_t right = binary(found->precedence + (found->symbol == "**" ? 0 : 1));
      if (found->symbol == "&&") {
        left = choice(left, truth(right), constant(Integer{0}));
      } else if (found->symbol == "||") {
        left = choice(left, constant(Integer{1}), truth(right));
      } else {
        const Operation operation =
            in_definition_ && found->symbol == "/" ? divide_as_c : found->operation;
        left = add({.kind = Kind::binary, .operation = operation, .first = left, .second = right});
      }
    }
    --depth_;
    return left;
  }

  std::uint32_t operand() {
    if (accept('(')) {
      const std::uint32_t inner = conditional();
      expect(')');
      return inner;
    }
    const char first = rest_.empty() ? '\0' : rest_.front();
    if (const Operation operation = unary_operator(first)) {
      rest_.remove_prefix(1);
      return add({.kind = Kind::unary, .operation = operation, .first = binary(unary_precedence)});
    }
    if (is_digit(first) || first == '.') return constant(literal());
    if (!is_name_character(first)) refuse("expected a number or a name");
    const std::string_view name = leading_name(rest_);
    rest_.remove_prefix(name.size());
    return accept('(') ? call(name) : reference(name);
  }

  Number literal() {
    const bool hex = rest_.starts_with("0x") || rest_.starts_with("0X");
    const char* begin = rest_.data() + (hex ? 2 : 0);
    const char* end = rest_.data() + rest_.size();
    std::uint64_t integer = 0;
    double real = 0;
    const auto as_integer = std::from_chars(begin, end, integer, hex ? 16 : 10);
    const auto as_real = hex ? as_integer : std::from_chars(begin, end, real);
    const bool is_integer = as_integer.ptr == as_real.ptr;
    if ((is_integer ? as_integer : as_real).ec != std::errc{}) refuse("the number is not valid");

    // Definitions are shared with the compiler, so they may carry C's suffixes.
    rest_ = {as_real.ptr, end};
    rest_.remove_prefix(std::min(rest_.find_first_not_of("uUlLfF"), rest_.size()));
    return is_integer ? Number(Integer{integer}) : Number(real);
  }

  std::uint32_t call(std::string_view name) {
    const NamedFunction* function = find_function(name);
    if (function == nullptr) fail(ErrorKind::usage, "there is no function '{}'", name);
    Node node{.kind = Kind::unary, .operation = function->operation, .first = conditional()};
    if (function->arity == 2) {
      expect(',');
      node.kind = Kind::binary;
      node.second = conditional();
    }
    expect(')');
    return add(node);
  }

  std::uint32_t reference(std::string_view name) {
    if (const auto found = std::ranges::find(variables_, name); found != variables_.end()) {
      return add({.kind = Kind::variable,
                  .first = static_cast<std::uint32_t>(found - variables_.begin())});
    }
    if (const auto found = definitions_.find(name); found != definitions_.end()) {
      Parser body(found->second, definitions_, {}, nodes_);
      body.depth_ = depth_;
      body.in_definition_ = true;
      return body.whole();
    }
    if (const auto value = named_constant(name)) return constant(*value);
    fail(ErrorKind::usage, "'{0}' is not defined; give it a value with -D {0}=...", name);
  }

  std::string_view text_;
  std::string_view rest_;
  const Definitions& definitions_;
  std::span<const std::string_view> variables_;
  std::vector<Node>& nodes_;
  unsigned depth_ = 0;
  bool in_definition_ = false;
};

Expression::Expression(std::string_view text, const Definitions& definitions,
                       std::span<const std::string_view> variables) {
  Parser(text, definitions, variables, nodes_).whole();
}

bool Expression::uses(std::size_t variable) const {
  return std::ranges::any_of(nodes_, [&](const Node& node) {
    return node.kind == Node::Kind::variable && node.first == variable;
  });
}

Number Expression::evaluate(const Node& node, std::span<const Number> values) const {
  const auto operand = [&](std::uint32_t index) { return evaluate(nodes_[index], values); };
  switch (node.kind) {
    case Node::Kind::variable: return values[node.first];
    case Node::Kind::unary: return node.operation(operand(node.first), {});
    case Node::Kind::binary: return node.operation(operand(node.first), operand(node.second));
    case Node::Kind::choice:
      return operand(is_true(operand(node.first)) ? node.second : node.third);
    case Node::Kind::constant: break;
  }
  return node.constant;
}

std::uint64_t evaluate_size(std::string_view text, const Definitions& definitions,
                            std::uint64_t least, std::uint64_t most) {
  const Integer size = to_integer(Expression(text, definitions).evaluate());
  if (size < least || size > most) {
    fail(ErrorKind::usage, "{} is outside the range {} to {}", to_string(Number(size)), least,
         with_commas(most));
  }
  return static_cast<std::uint64_t>(size);
}

void define(Definitions& definitions, std::string_view text) {
  const std::size_t equals = text.find('=');
  definitions[std::string(text.substr(0, equals))] =
      equals == std::string_view::npos ? "1" : text.substr(equals + 1);
}

}  // namespace ptxlab

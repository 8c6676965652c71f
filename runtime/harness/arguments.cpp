#include "runtime/harness/arguments.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <future>
#include <random>
#include <thread>

#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/harness/capture/restored.hpp"
#include "runtime/harness/expression.hpp"
#include "runtime/harness/struct_value.hpp"
#include "runtime/wrapper/kernel_names.hpp"

namespace ptxlab {
namespace {

ElementType element_type(std::string_view name) {
  if (const auto type = parse_element_type(name)) return *type;
  fail(ErrorKind::usage, "'{}' is not a type; use i8 to i64, u8 to u64, f16, bf16, f32 or f64",
       name);
}

/// The character after the name that `text` starts with.
char after_name(std::string_view text) {
  text = trim(text);
  const std::string_view name = leading_name(text);
  const std::string_view rest = trim(text.substr(name.size()));
  return name.empty() || rest.empty() ? '\0' : rest.front();
}

std::vector<std::byte> encode(ElementType type, const Number& number) {
  std::vector<std::byte> bytes(size_of(type));
  store_element(type, number, bytes.data());
  return bytes;
}

/// A buffer is held twice, here and on the device. Asking for more invites the OOM killer.
std::uint64_t max_buffer_bytes() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE) / 3;
}

/// In [0, 1), with no more bits than `type` holds, so that rounding cannot make it 1.
double random_fraction(std::uint64_t bits, ElementType type) {
  const int precision = precision_of(type);
  return static_cast<double>(bits >> (64 - precision)) / static_cast<double>(1ULL << precision);
}

void fill_range(HostArray& array, const Expression& expression, std::uint64_t seed,
                std::size_t first, std::size_t end) {
  const bool is_random = expression.uses(1);
  const std::size_t size = size_of(array.type);
  std::mt19937_64 random(seed);
  if (is_random) random.discard(first);
  std::array<Number, 2> values;
  std::size_t i = first;
  try {
    for (; i < end; ++i) {
      values[0] = Integer{i};
      if (is_random && is_floating(array.type)) {
        values[1] = random_fraction(random(), array.type);
      } else if (is_random) {
        values[1] = Integer{random() >> (64 - 8 * size)};
      }
      store_element(array.type, expression.evaluate(values), &array.bytes[i * size]);
    }
  } catch (const Error& error) {
    fail(error.kind(), "at i = {}: {}", i, error.what());
  }
}

void fill(HostArray& array, std::string_view text, const Definitions& definitions,
          std::uint64_t seed) {
  constexpr std::array<std::string_view, 2> variables = {"i", "rand"};
  const Expression expression(text, definitions, variables);
  const std::size_t count = array.size();
  const std::size_t threads = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
  const std::size_t share = std::max(count / threads + 1, std::size_t{1} << 17);
  std::vector<std::future<void>> others;
  for (std::size_t first = share; first < count; first += share) {
    others.push_back(std::async([&, first] {
      fill_range(array, expression, seed, first, std::min(first + share, count));
    }));
  }
  fill_range(array, expression, seed, 0, std::min(share, count));
  for (std::future<void>& other : others) other.get();
}

/// What stands between the parentheses of "tensormap(...)".
std::vector<std::string_view> tensor_map_parts(std::string_view text) {
  text = trim(text);
  if (!text.ends_with(')')) fail(ErrorKind::usage, "expected ')' at the end");
  text.remove_prefix(text.find('(') + 1);
  std::vector<std::string_view> parts = split_list(text.substr(0, text.size() - 1));
  if (parts.empty() || !is_buffer(parts[0]))
    fail(ErrorKind::usage, "expected tensormap(BUFFER, box=[SIZE,...]), with swizzle=BYTES if any");
  return parts;
}

/// The type that a bare number takes. A `.b` parameter has none, so there the spelling decides.
ElementType type_for(const ir::Parameter& parameter, const Number& number) {
  const bool floating = ir::is_bits(parameter.type) ? std::holds_alternative<double>(number)
                                                    : ir::is_float(parameter.type);
  const auto type =
      parse_element_type(fmt::format("{}{}", floating ? 'f' : 'i', 8 * parameter.size));
  if (parameter.is_array || !type) {
    fail(ErrorKind::usage,
         "the parameter is {} of no stated type, so give one, as in f16:2 or '{{f32:1,i32:7}}'",
         count_of(parameter.size, "byte"));
  }
  return *type;
}

std::vector<std::optional<std::uint64_t>> captured_scalars(const capture::Capture& captured,
                                                           const ptx::Signature& kernel) {
  capture::check_parameters(captured, kernel);
  std::vector<std::optional<std::uint64_t>> scalars(captured.arguments.size());
  for (std::size_t i = 0; i < scalars.size(); ++i) {
    const std::string& bytes = captured.arguments[i];
    if (!kernel.parameters[i].is_array && bytes.size() <= sizeof(std::uint64_t))
      std::memcpy(&scalars[i].emplace(0), bytes.data(), bytes.size());
  }
  for (const capture::Pointer& pointer : captured.argument_pointers)
    scalars[pointer.holder].reset();
  return scalars;
}

}  // namespace

Dim3 evaluate_dim3(std::string_view flag, std::string_view text, const Definitions& definitions) {
  return concerning(fmt::format("{} '{}'", flag, text), [&] {
    const std::vector<std::string_view> parts = split_list(text);
    if (parts.size() > 3) fail(ErrorKind::usage, "expected X[,Y[,Z]]");
    std::array<std::uint64_t, 3> sizes = {1, 1, 1};
    for (std::size_t axis = 0; axis < parts.size(); ++axis) {
      sizes[axis] = evaluate_size(parts[axis], definitions, 1, INT32_MAX);
    }
    return Dim3(sizes[0], sizes[1], sizes[2]);
  });
}

std::uint32_t evaluate_shared(const LaunchSpec& spec) {
  if (spec.shared.empty()) return 0;
  return concerning(fmt::format("--shared '{}'", spec.shared),
                    [&] { return evaluate_size(spec.shared, spec.definitions, 0, INT32_MAX); });
}

bool is_buffer(std::string_view text) {
  return trim(text).starts_with('@') || after_name(text) == '[';
}

std::optional<Alias> alias_in(std::string_view text, const Definitions& definitions) {
  text = trim(text);
  if (!text.starts_with('&')) return std::nullopt;
  const std::size_t plus = std::min(text.find('+'), text.size());
  const auto parameter = parse_number<std::size_t>(trim(text.substr(1, plus - 1)));
  if (!parameter) fail(ErrorKind::usage, "expected &INDEX or &INDEX+BYTES");
  if (plus == text.size()) return Alias{*parameter};
  return Alias{*parameter, evaluate_size(text.substr(plus + 1), definitions, 0, INT64_MAX)};
}

bool is_uninitialised(std::string_view text) { return without_spaces(text).ends_with("]=uninit"); }

HostArray make_buffer(std::string_view text, const Definitions& definitions, std::uint64_t seed) {
  text = trim(text);
  if (text.starts_with('@')) return read_npy(std::string(text.substr(1)));

  if (is_uninitialised(text)) text = text.substr(0, text.rfind('='));

  HostArray array{.type = element_type(leading_name(text))};
  const std::size_t open = text.find('[');
  const std::size_t close = text.find(']');
  const std::string_view rest = close < text.size() ? trim(text.substr(close + 1)) : text;
  if (!rest.empty() && !rest.starts_with('=')) {
    fail(ErrorKind::usage, "expected TYPE[SIZE] or TYPE[SIZE]=EXPRESSION");
  }
  std::uint64_t bytes = size_of(array.type);
  for (const std::string_view extent : split_list(text.substr(open + 1, close - open - 1))) {
    array.shape.push_back(evaluate_size(extent, definitions, 0, INT64_MAX));
    if (__builtin_mul_overflow(bytes, array.shape.back(), &bytes) || bytes > max_buffer_bytes()) {
      fail(ErrorKind::usage, "the buffer is too large for this machine's memory");
    }
  }
  array.bytes.resize(bytes);
  if (!rest.empty()) fill(array, rest.substr(1), definitions, seed);
  return array;
}

std::string buffer_identity(std::string_view text, const Definitions& definitions) {
  std::string identity(text);
  Definitions unseen = definitions;
  for (std::size_t at = 0; at < identity.size();) {
    const std::string name(leading_name(std::string_view(identity).substr(at)));
    at += std::max<std::size_t>(name.size(), 1);
    if (const auto used = unseen.extract(name))
      identity += fmt::format("\n{}={}", name, used.mapped());
  }
  return identity;
}

bool is_tensor_map(std::string_view text) {
  return leading_name(trim(text)) == "tensormap" && after_name(text) == '(';
}

std::string_view buffer_in(std::string_view text) {
  return is_tensor_map(text) ? tensor_map_parts(text).front() : text;
}

std::vector<std::string_view> buffers_in(std::string_view text) {
  std::vector<std::string_view> buffers;
  for (std::vector<std::string_view> work = {trim(text)}; !work.empty();) {
    const std::string_view part = work.back();
    work.pop_back();
    if (is_struct(part) && part.ends_with('}')) {
      const std::vector<std::string_view> members = split_list(part.substr(1, part.size() - 2));
      work.insert(work.end(), members.rbegin(), members.rend());
    } else if (is_buffer(buffer_in(part))) {
      buffers.push_back(buffer_in(part));
    }
  }
  return buffers;
}

TensorLayout make_layout(std::string_view text, const Definitions& definitions,
                         const HostArray& buffer) {
  TensorLayout layout{.type = buffer.type, .shape = buffer.shape};
  const std::vector<std::string_view> parts = tensor_map_parts(text);
  for (const std::string_view part : std::span(parts).subspan(1)) {
    const std::string_view key = after_name(part) == '=' ? leading_name(part) : "";
    const std::string_view value = trim(part.substr(part.find('=') + 1));
    if (key == "swizzle") {
      layout.swizzle_bytes = evaluate_size(value, definitions, 0, 128);
    } else if (key == "box" && value.starts_with('[') && value.ends_with(']')) {
      for (const std::string_view side : split_list(value.substr(1, value.size() - 2)))
        layout.box.push_back(evaluate_size(side, definitions, 1, 256));
    } else {
      fail(ErrorKind::usage, "expected box=[SIZE,...] or swizzle=BYTES, not '{}'", part);
    }
  }
  return layout;
}

bool states_type(std::string_view text) {
  return trim(text).starts_with('{') || after_name(text) == ':';
}

std::vector<std::byte> make_typed_value(std::string_view text, const Definitions& definitions) {
  const ElementType type = element_type(leading_name(trim(text)));
  return encode(type, Expression(text.substr(text.find(':') + 1), definitions).evaluate());
}

std::vector<std::byte> make_value(std::string_view text, const Definitions& definitions,
                                  const ir::Parameter& parameter) {
  if (!states_type(text)) {
    const Number number = Expression(text, definitions).evaluate();
    return encode(type_for(parameter, number), number);
  }
  if (is_struct(text))
    return make_struct(text, definitions, parameter.size,
                       parameter.is_array ? parameter.alignment : 1);
  std::vector<std::byte> bytes = make_typed_value(text, definitions);
  const ElementType type = element_type(leading_name(trim(text)));
  const bool wrong_kind = !parameter.is_array && !ir::is_bits(parameter.type) &&
                          is_floating(type) != ir::is_float(parameter.type);
  if (wrong_kind || bytes.size() != parameter.size) {
    fail(ErrorKind::usage, "the parameter is a .{} of {}, and this is {} of {}",
         type_name(parameter), count_of(parameter.size, "byte"), to_string(type),
         count_of(bytes.size(), "byte"));
  }
  return bytes;
}

std::vector<std::optional<std::uint64_t>> scalar_arguments(const LaunchSpec& spec,
                                                           const ptx::Signature& kernel) {
  if (!spec.capture.empty()) return captured_scalars(*capture::load(spec.capture), kernel);
  if (spec.arguments.empty()) return {};
  check_argument_count(kernel, spec.arguments.size());
  std::vector<std::optional<std::uint64_t>> scalars(spec.arguments.size());
  for (std::size_t i = 0; i < scalars.size(); ++i) {
    const std::string& text = spec.arguments[i];
    const ir::Parameter& parameter = kernel.parameters[i];
    if (is_buffer(text) || is_tensor_map(text) || is_struct(text) || parameter.is_array ||
        parameter.size > sizeof(std::uint64_t) || trim(text).starts_with('&'))
      continue;
    const auto bytes = concerning(fmt::format("--arg '{}' (parameter {})", text, i),
                                  [&] { return make_value(text, spec.definitions, parameter); });
    std::memcpy(&scalars[i].emplace(0), bytes.data(), bytes.size());
  }
  return scalars;
}

}  // namespace ptxlab

#include "runtime/harness/capture/element_types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::capture {
namespace {

/// The types that only the code can tell from the others.
struct Mentions {
  explicit Mentions(const Capture& capture) {
    const std::string name = to_lower(capture.kernel);
    bf16 = contains(capture.ptx, "bf16") || contains(name, "bf16") || contains(name, "bfloat");
    f16 = contains(capture.ptx, ".f16") || contains(name, "f16") || contains(name, "fp16") ||
          contains(name, "half");
    f64 = contains(capture.ptx, ".f64") || contains(name, "f64") || contains(name, "dgemm");
  }

  bool bf16 = false;
  bool f16 = false;
  bool f64 = false;
};

/// Whether nearly all the parts of `words` are zero, or floats of an everyday size.
bool are_floats(const std::vector<std::uint64_t>& words, unsigned bits, unsigned exponent_bits,
                int least, int most) {
  std::size_t odd = 0;
  for (const std::uint64_t word : words) {
    for (unsigned at = 0; at < 64; at += bits) {
      const std::uint64_t magnitude = word >> at << (65 - bits);
      const int exponent =
          static_cast<int>(magnitude >> (64 - exponent_bits)) - ((1 << (exponent_bits - 1)) - 1);
      if (magnitude != 0 && (exponent < least || exponent > most)) ++odd;
    }
  }
  return odd * 200 <= words.size() * (64 / bits);
}

ElementType guess(std::string_view bytes, const Mentions& mentions) {
  using enum ElementType;
  if (bytes.size() % 2 != 0) return u8;
  std::vector<std::uint64_t> words;
  for (std::size_t at = 0; at < bytes.size(); at += 8 * (bytes.size() / 8 / 2048 | 1)) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], std::min<std::size_t>(8, bytes.size() - at));
    if (word != 0) words.push_back(word);
  }
  const auto all = [&](auto test) { return std::ranges::all_of(words, test); };
  const bool by_4 = bytes.size() % 4 == 0;
  const bool by_8 = bytes.size() % 8 == 0;
  if (words.empty()) return by_4 ? f32 : u16;
  const auto is_small = [](std::uint32_t value) { return value + (1U << 24) < 1U << 25; };
  if (by_8 && all([&](std::uint64_t w) { return w + (1U << 24) < 1U << 25; })) return i64;
  if (by_4 && all([&](std::uint64_t w) { return is_small(w) && is_small(w >> 32); })) return i32;
  const bool low_words_zero = all([](std::uint64_t w) { return w << 32 == 0; });
  const bool low_halves_zero = all([](std::uint64_t w) { return (w & 0xff'0000'00ff) == 0; });
  const bool may_be_f32 = by_4 && are_floats(words, 32, 8, -40, 40);
  if (by_8 && mentions.f64 && are_floats(words, 64, 11, -60, 60) && (low_words_zero || !may_be_f32))
    return f64;
  if (may_be_f32 && low_halves_zero) return f32;
  if (mentions.bf16 && are_floats(words, 16, 8, -24, 20)) return bf16;
  if (mentions.f16 && are_floats(words, 16, 5, -15, 12)) return f16;
  if (may_be_f32) return f32;
  if (by_8 && all([](std::uint64_t w) { return w >> 56 == 0; })) return u64;
  return by_4 ? u32 : u16;
}

}  // namespace

std::map<std::size_t, ElementType> element_types(const Capture& capture,
                                                 const std::map<std::size_t, BufferPlace>& buffers,
                                                 const std::vector<std::string>& stated) {
  std::map<std::size_t, ElementType> types;
  for (const std::string_view text : stated) {
    const std::size_t equals = std::min(text.find('='), text.size());
    const auto number = parse_number<std::size_t>(text.substr(0, equals));
    const auto type = parse_element_type(text.substr(std::min(equals + 1, text.size())));
    if (!number || !type)
      fail(ErrorKind::usage, "--as '{}': expected INDEX=TYPE, such as 2=bf16", text);
    const auto buffer = buffers.find(*number);
    if (buffer == buffers.end()) {
      fail(ErrorKind::usage, "--as '{}': the capture's buffers are [{}]", text,
           fmt::join(std::views::keys(buffers), ", "));
    }
    if (buffer->second.bytes % size_of(*type) != 0) {
      fail(ErrorKind::usage, "--as '{}': the buffer has {}", text,
           count_of(buffer->second.bytes, "byte"));
    }
    types[*number] = *type;
  }
  const Mentions mentions(capture);
  for (const auto& [number, place] : buffers) {
    const std::string_view left = capture.regions[place.region].result();
    types.try_emplace(number, guess(left.substr(place.offset, place.bytes), mentions));
  }
  return types;
}

}  // namespace ptxlab::capture

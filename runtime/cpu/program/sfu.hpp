// The special function unit of an H100, bit for bit, written once for both tiers. `F` and `W` are
// `float` and `std::uint32_t` in the interpreter, and vectors of LLVM values in the compiled tier.
//
// Each function reduces its argument to a segment and an offset in it, evaluates that segment's
// quadratic in fixed point, and truncates the sum. The coefficients are fitted to a GPU's results
// by tests/conformance/fit_sfu.cpp. Subnormal arguments count as zero, and any NaN that comes out
// stands for the canonical one.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "runtime/cpu/program/formats.hpp"
#include "runtime/cpu/program/sfu_tables.hpp"

namespace ptxlab::cpu::sfu {

// What `F` and `W` must offer, beside operators, `bits_of` and `float_of`.
inline float pick(bool condition, float yes, float no) { return condition ? yes : no; }
inline std::uint32_t pick(bool condition, std::uint32_t yes, std::uint32_t no) {
  return condition ? yes : no;
}
inline float fused(float a, float b, float c) { return std::fma(a, b, c); }
/// Both take words as signed.
inline float to_float(std::uint32_t a) { return static_cast<float>(static_cast<std::int32_t>(a)); }
inline std::uint32_t to_word(float a) { return static_cast<std::int32_t>(a); }
inline std::uint16_t narrow(std::uint32_t a) { return a; }
inline std::uint32_t widen(std::uint16_t a) { return a; }
inline std::uint32_t look_up(std::span<const std::uint32_t> table, std::uint32_t index) {
  return table[static_cast<std::int32_t>(index)];
}

/// `general()`, which equals `usual` unless `is_rare`. The compiled tier branches around it.
template <class General>
float unless_rare(bool /*is_rare*/, float /*usual*/, General&& general) {
  return general();
}

inline constexpr std::uint32_t sign_bit = 0x8000'0000;
inline constexpr std::uint32_t exponent_bits = 0x7f80'0000;
inline constexpr std::uint32_t fraction_bits = 0x007f'ffff;
inline constexpr std::uint32_t offset_bits = 0x1'ffff;
inline constexpr float smallest = 0x1p-126F;
inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

template <class F>
F magnitude(F x) {
  return float_of(bits_of(x) & ~sign_bit);
}

/// `value`, negated if the top bit of `sign` is set.
template <class F, class W>
F with_sign(F value, W sign) {
  return float_of(bits_of(value) ^ (sign & sign_bit));
}

/// The square of an offset's top 15 bits, in units of 2^15. The squarer omits the partial products
/// that are below its last place.
template <class Halfword>
Halfword square_of_top(Halfword x) {
  const auto high = narrow(x >> 8U);
  auto sum = narrow(high * narrow(high + (x >> 7U & 1U)) << 1U);
#pragma GCC unroll 7
  for (unsigned k = 0; k < 7; ++k) sum = narrow(sum + (narrow(high >> k) & -(x >> (6 - k) & 1U)));
  return sum;
}

/// Of a 17-bit offset, in units of 2^19.
template <class W>
W square(W offset) {
  return widen(square_of_top(narrow(offset >> 2U)));
}

/// The number `high` * 2^9 + `low`.
template <class W>
struct Sum {
  W high;
  W low;
};

template <const auto& table, class W>
Sum<W> evaluate(W segment, W offset, W squared) {
  constexpr std::uint32_t lift = 1U << 30;  // It keeps `fine` positive.
  const auto toward = [](int sign, W a, W b) { return sign > 0 ? a + b : a - b; };
  const W factors = look_up(table.factors, segment);
  const W slope = factors >> 15U;
  const W linear = slope * (offset & 511U);
  const W fine = toward(table.curvature, (table.slope > 0 ? linear : -linear) + (lift + table.bias),
                        (factors & 0x7fffU) * squared);
  const W coarse = toward(table.slope, look_up(table.starts, segment), slope * (offset >> 9U));
  return {coarse + (fine >> 9U) - (lift >> 9), fine & 511U};
}

/// At the segment and offset in the low bits of `bits`. See `TableView`.
template <const auto& table, unsigned Width = 17, std::uint32_t Flip = 0, class W>
Sum<W> evaluate_at(W bits) {
  static constexpr TableView view{table.slope,   table.curvature, table.bias, table.starts,
                                  table.factors, Width,           Flip};
  if constexpr (requires { evaluate_in_vectors(view, bits); }) {
    if (const auto sum = evaluate_in_vectors(view, bits)) return *sum;
  }
  const W offset = bits & ((1U << Width) - 1);
  const auto last = static_cast<std::uint32_t>(table.starts.size() - 1);
  return evaluate<table>((bits >> Width ^ Flip) & last, offset, square(offset << (17 - Width)));
}

/// Whether it is anything but a positive normal number.
template <class F>
auto is_special(F x) {
  return 0x7eff'ffffU < bits_of(x) - 0x80'0000U;
}

/// `high` * 2^21 + `low` as a float, rounded toward zero.
template <class W>
auto truncated(W high, W low) {
  using F = decltype(to_float(high));
  const F large = to_float(high) * F(0x1p21F);
  const F small = to_float(low);
  const F sum = large + small;
  return pick(sum - large > small, float_of(bits_of(sum) - 1U), sum);
}

template <class W>
auto truncated(Sum<W> sum) {
  return truncated(sum.high >> 12U, (sum.high & 0xfffU) << 9U | sum.low);
}

template <class F>
F rcp(F x) {
  const auto bits = bits_of(x);
  const F value = float_of((evaluate_at<rcp_table, 16>(bits).high >> 6U) + (252U << 23) -
                           (bits & exponent_bits));
  const F size = magnitude(x);
  const auto at_the_ends = [&] {
    const F large = pick(size > F(0x1p126F), F(0.0F), x);
    return pick(size < F(smallest), F(infinity), pick(size <= F(0x1p126F), value, large));
  };
  return with_sign(unless_rare(0x7e00'0000U < bits_of(size) - 0x80'0000U, value, at_the_ends),
                   bits);
}

/// The exponent's field less 127, halved and rounded down, plus 64.
template <class W>
W half_exponent(W bits) {
  return (bits + (1U << 23)) >> 1U & exponent_bits;
}

/// The second half of a root's table is for odd exponents.
template <const auto& table, class W>
W root_significand(W bits) {
  return evaluate_at<table, 17, 64>(bits).high;
}

// The next three have a value for positive normal numbers, and another for the rest.

struct Rsqrt {
  template <class F>
  static F normal(F x) {
    const auto bits = bits_of(x);
    const auto significand = pick((bits & 0xff'ffffU) == 0x80'0000U, 1U << 24,
                                  root_significand<rsqrt_table>(bits) >> 7U);
    return float_of(significand + (189U << 23) - half_exponent(bits));
  }
  template <class F>
  static F any(F x, F value) {
    const F other = pick(x == F(infinity), F(0.0F), F(not_a_number));
    return pick(magnitude(x) < F(smallest), float_of((bits_of(x) & sign_bit) | exponent_bits),
                pick(bits_of(x) < exponent_bits, value, other));
  }
  /// From the result for 2^24 times an argument.
  template <class F>
  static F unscaled(F value) {
    return value * F(0x1p12F);
  }
};

struct Sqrt {
  template <class F>
  static F normal(F x) {
    const auto bits = bits_of(x);
    return float_of((root_significand<sqrt_table>(bits) >> 8U) + (62U << 23) + half_exponent(bits));
  }
  template <class F>
  static F any(F x, F value) {
    const F other = pick(x == F(infinity), x, F(not_a_number));
    return pick(magnitude(x) < F(smallest), float_of(bits_of(x) & sign_bit),
                pick(bits_of(x) < exponent_bits, value, other));
  }
  template <class F>
  static F unscaled(F value) {
    return value * F(0x1p-12F);
  }
};

struct Lg2 {
  template <class F>
  static F normal(F x) {
    const auto bits = bits_of(x);
    const auto sum = evaluate_at<lg2_table>(bits);
    // The exponent joins 36 bits of the sum, and a negative total is negated by inverting its bits.
    const auto high = (sum.high >> 14U) + (((bits >> 23U) - 127U) << 15U);
    const auto low = (sum.high & 0x3fffU) << 7U | sum.low >> 2U;
    const auto inverts = -(high >> 31U);
    const F size = truncated(high ^ inverts, (low ^ inverts) & 0x1f'ffffU) * F(0x1p-36F);
    return pick(x == F(1.0F), F(0.0F), with_sign(size, high));
  }
  template <class F>
  static F any(F x, F value) {
    const F other = pick(x == F(infinity), x, F(not_a_number));
    return pick(magnitude(x) < F(smallest), F(-infinity),
                pick(bits_of(x) < exponent_bits, value, other));
  }
  template <class F>
  static F unscaled(F value) {
    return value - F(24.0F);
  }
};

template <class Function, class F>
F flushing(F x) {
  const F value = Function::normal(x);
  return unless_rare(is_special(x), value, [&] { return Function::any(x, value); });
}

/// Without `.ftz`, ptxas scales a subnormal argument on its way into the unit.
template <class Function, class F>
F scaling(F x) {
  const auto is_rare = is_special(x);
  const F scaled =
      unless_rare(is_rare, x, [&] { return pick(magnitude(x) < F(smallest), x * F(0x1p24F), x); });
  const F value = Function::normal(scaled);
  return unless_rare(is_rare, value, [&] {
    const F whole = Function::any(scaled, value);
    return pick(magnitude(x) < F(smallest), Function::unscaled(whole), whole);
  });
}

template <class F>
F rsqrt(F x) {
  return flushing<Rsqrt>(x);
}

template <class F>
F sqrt(F x) {
  return flushing<Sqrt>(x);
}

template <class F>
F lg2(F x) {
  return flushing<Lg2>(x);
}

template <class F>
F ex2(F x) {
  const F low = pick(x < F(128.0F), x, F(128.0F));
  const auto fixed = to_word(pick(low > F(-128.0F), low, F(-128.0F)) * F(0x1p23F));
  // The unit negates by inverting the bits, and only a whole number exactly.
  const auto power =
      pick(x < F(0.0F), pick((fixed & fraction_bits) == 0U, fixed, fixed - 1U), fixed);
  const F value = float_of((evaluate_at<ex2_table>(power).high >> 6U) + (126U << 23) +
                           (power & ~fraction_bits));
  return pick(x >= F(-126.0F), value, pick(x < F(0.0F), F(0.0F), x));
}

/// The part of a turn that `x` radians leave, in units of 2^-25. ptxas puts a multiplication that
/// rounds toward zero before the unit.
template <class F>
auto phase(F x) {
  const F scale(0.15915493667125701904F);
  const F size = pick(magnitude(x) < F(0x1p30F), magnitude(x), F(0x1p30F));
  const F nearest = size * scale;
  const F turns = pick(fused(size, scale, F(0.0F) - nearest) < F(0.0F),
                       float_of(bits_of(nearest) - 1U), nearest);
  return to_word((turns - to_float(to_word(turns))) * F(0x1p25F));
}

template <class F, class W>
F sine_at(F x, W phase) {
  const W mirrored = phase ^ -(phase >> 23U & 1U);
  const F value = truncated(evaluate_at<sin_table>(mirrored)) * F(0x1p-37F);
  return pick(magnitude(x) < F(infinity), with_sign(value, phase << 7U), F(not_a_number));
}

template <class F>
F sin(F x) {
  return with_sign(sine_at(x, phase(x)), bits_of(x));
}

template <class F>
F cos(F x) {
  return sine_at(x, phase(x) + (1U << 23));
}

template <class F>
F tanh(F x) {
  const F size = magnitude(x);
  const auto bits = bits_of(pick(size < F(0x1p-8F), F(1.0F), pick(size < F(8.0F), size, F(1.0F))));
  const auto binade = look_up(tanh_binades, (bits >> 23U) - (127U - 8));
  const auto position = (bits & fraction_bits) >> (binade >> 8U & 7U);
  const auto offset = position & offset_bits;
  const F value =
      truncated(evaluate<tanh_table>((position >> 17U) + (binade & 63U), offset, square(offset))) *
      float_of(binade & exponent_bits);
  return pick(size >= F(0x1p-8F), with_sign(pick(size < F(8.0F), value, F(1.0F)), bits_of(x)), x);
}

template <class F>
F subnormal_rsqrt(F x) {
  return scaling<Rsqrt>(x);
}

template <class F>
F subnormal_sqrt(F x) {
  return scaling<Sqrt>(x);
}

template <class F>
F subnormal_lg2(F x) {
  return scaling<Lg2>(x);
}

/// Without `.ftz`, ptxas squares the result for half of an argument that would give a subnormal.
template <class F>
F subnormal_ex2(F x) {
  const auto is_low = x < F(-126.0F);
  const F value = ex2(unless_rare(is_low, x, [&] { return pick(is_low, x * F(0.5F), x); }));
  return unless_rare(is_low, value, [&] { return value * pick(is_low, value, F(1.0F)); });
}

}  // namespace ptxlab::cpu::sfu

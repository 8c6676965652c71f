// Turns a function of one lane's values into a handler for a warp, built for each vector ISA.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "ptx/support/vector_isa.hpp"
#include "runtime/cpu/state/warp.hpp"

namespace ptxlab::cpu {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;
__extension__ using u128 = unsigned __int128;
__extension__ using s128 = __int128;

template <class T>
inline constexpr unsigned bits_in = 8 * sizeof(T);

/// What a row holds for a lane's `T`.
template <class T>
using Cell = std::conditional_t<sizeof(T) == 8, u64, u32>;

template <class T>
T from_cell(Cell<T> cell) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(cell);
  } else {
    return static_cast<T>(cell);
  }
}

template <class T>
Cell<T> to_cell(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<Cell<T>>(value);
  } else {
    return static_cast<Cell<T>>(value);
  }
}

/// All ones if the lane is in `lanes`, else zero.
template <class C>
C spread(Mask lanes, unsigned lane) {
  return (lanes & lane_bits<C>[lane]) != 0 ? ~C{0} : C{0};
}

template <class C>
void write_row(C* to, const Row<C>& values, Mask lanes) {
  if (lanes == all_lanes) {
    for (unsigned lane = 0; lane < warp_size; ++lane) to[lane] = values[lane];
    return;
  }
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    to[lane] ^= (to[lane] ^ values[lane]) & spread<C>(lanes, lane);
  }
}

namespace detail {

template <class T>
struct Reader {
  Reader(const Op& op, const Warp& warp, unsigned index) : row(warp.row<Cell<T>>(op.in[index])) {}
  T operator[](unsigned lane) const { return from_cell<T>(row[lane]); }
  const Cell<T>* row;
};

template <>
struct Reader<bool> {
  Reader(const Op& op, const Warp& warp, unsigned index) : lanes(warp.predicate(op.in[index])) {}
  bool operator[](unsigned lane) const { return (lanes & lane_bits<u32>[lane]) != 0; }
  Mask lanes;
};

template <>
struct Reader<Modes> {
  Reader(const Op& op, const Warp& /*warp*/, unsigned /*index*/) : modes(op.modes) {}
  Modes operator[](unsigned /*lane*/) const { return modes; }
  Modes modes;
};

template <auto Function>
struct Map;

template <class Result, class... Arguments, Result (*Function)(Arguments...)>
struct Map<Function> {
  template <std::size_t... Index>
  [[gnu::always_inline]] static void apply(const Op& op, Warp& warp, Mask lanes,
                                           std::index_sequence<Index...> /*indices*/) {
    loop(op, warp, lanes, Reader<Arguments>(op, warp, Index)...);
  }

  [[gnu::always_inline]] static void loop(const Op& op, Warp& warp, Mask lanes,
                                          const Reader<Arguments>... readers) {
    if constexpr (std::is_same_v<Result, bool>) {
      using Bits = std::conditional_t<((sizeof(Arguments) == 8) || ...), u64, u32>;
      Bits bits = 0;
      for (unsigned lane = 0; lane < warp_size; ++lane) {
        bits |= lane_bits<Bits>[lane] & (Function(readers[lane]...) ? ~Bits{0} : Bits{0});
      }
      warp.set_predicate(op.out[0], bits, lanes);
    } else {
      alignas(64) Row<Cell<Result>> values;
      for (unsigned lane = 0; lane < warp_size; ++lane) {
        values[lane] = to_cell(Function(readers[lane]...));
      }
      write_row(warp.row<Cell<Result>>(op.out[0]), values, lanes);
    }
  }

  [[gnu::always_inline]] static void run(const Op& op, Warp& warp, Mask lanes) {
    apply(op, warp, lanes, std::index_sequence_for<Arguments...>{});
  }
};

}  // namespace detail

/// `Function` takes a lane's sources, `bool` for a predicate, then perhaps the operation's `Modes`.
/// It is also called for inactive lanes, on stale values, so it must be defined for all inputs.
template <auto Function>
Handler vectorised() {
  return for_host<detail::Map<Function>::run>();
}

/// The same in one version, for an instruction that is rare or that no compiler vectorises.
template <auto Function>
Handler per_lane() {
  return isa_detail::for_baseline<detail::Map<Function>::run>;
}

/// Calls `visit(T{})` with the C++ type of a PTX integer type of 16 to 64 bits.
template <class Visit>
auto with_integer(ir::Type type, Visit&& visit) {
  const bool is_signed = ir::is_signed(type);
  if (ir::bit_width(type) <= 16) return is_signed ? visit(s16{}) : visit(u16{});
  if (ir::bit_width(type) == 32) return is_signed ? visit(s32{}) : visit(u32{});
  return is_signed ? visit(s64{}) : visit(u64{});
}

/// The same for instructions that have no 16-bit form.
template <class Visit>
auto with_long_integer(ir::Type type, Visit&& visit) {
  if (ir::bit_width(type) == 64) return ir::is_signed(type) ? visit(s64{}) : visit(u64{});
  return ir::is_signed(type) ? visit(s32{}) : visit(u32{});
}

/// The same where only the cell's width matters.
template <class Visit>
auto with_cell(Width width, Visit&& visit) {
  return width == Width::b64 ? visit(u64{}) : visit(u32{});
}

template <class To, class From>
To converted(From a) {
  return static_cast<To>(a);
}

}  // namespace ptxlab::cpu

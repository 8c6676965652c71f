// Builds a function for each set of vector instructions, and picks the host's.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace ptxlab {

enum class VectorIsa : std::uint8_t { baseline, avx2, avx512 };

namespace isa_detail {

inline VectorIsa best_of_host() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return VectorIsa::baseline;
  }
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl");
  return wide ? VectorIsa::avx512 : VectorIsa::avx2;
#else
  return VectorIsa::baseline;
#endif
}

inline VectorIsa most_allowed() {
  const char* setting = std::getenv("PTXLAB_VECTOR_ISA");
  const std::string_view name = setting != nullptr ? setting : "";
  if (name == "baseline") return VectorIsa::baseline;
  return name == "avx2" ? VectorIsa::avx2 : VectorIsa::avx512;
}

template <auto Body, class... Arguments>
[[gnu::flatten]] void for_baseline(Arguments... arguments) {
  Body(arguments...);
}

// Attributes, not compiler flags for whole files: with flags, the linker could keep an AVX-512 copy
// of some inline function for everyone.
#if defined(__x86_64__)
template <auto Body, class... Arguments>
[[gnu::flatten, gnu::target("avx2,fma,bmi,bmi2,lzcnt,popcnt")]] void for_avx2(
    Arguments... arguments) {
  Body(arguments...);
}

template <auto Body, class... Arguments>
[[gnu::flatten,
  gnu::target("avx512f,avx512bw,avx512cd,avx512dq,avx512vl,fma,bmi,bmi2,lzcnt,popcnt")]] void
for_avx512(Arguments... arguments) {
  Body(arguments...);
}
#endif

}  // namespace isa_detail

/// The best that the host has. `PTXLAB_VECTOR_ISA` (`baseline` or `avx2`) lowers it, so that one
/// machine can test what others run.
inline VectorIsa vector_isa() {
  static const VectorIsa chosen = std::min(isa_detail::best_of_host(), isa_detail::most_allowed());
  return chosen;
}

/// The function `Body`, compiled for the host's vector instructions.
template <auto Body>
decltype(Body) for_host() {
#if defined(__x86_64__)
  if (vector_isa() == VectorIsa::avx512) return isa_detail::for_avx512<Body>;
  if (vector_isa() == VectorIsa::avx2) return isa_detail::for_avx2<Body>;
#endif
  return isa_detail::for_baseline<Body>;
}

}  // namespace ptxlab

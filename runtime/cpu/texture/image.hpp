// Texels in device memory: one level of an array, or a view of linear or pitched memory.
#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/cpu/memory/device_memory.hpp"

namespace ptxlab::cpu {

/// The largest extents, in texels, that the device reports and accepts.
namespace image_limits {
inline constexpr std::uint32_t width = 131072;
inline constexpr std::uint32_t height = 65536;
inline constexpr std::uint32_t volume = 16384;
inline constexpr std::uint32_t layered = 32768;  ///< Also of cubemaps, mipmaps and gathers.
inline constexpr std::uint32_t layers = 2048;
inline constexpr std::uint32_t linear = 1 << 28;
inline constexpr std::uint32_t pitch_alignment = 32;  ///< In bytes.
}  // namespace image_limits

inline constexpr std::uint32_t cube_faces = 6;

/// How the texture unit makes a half of a float. A NaN keeps its sign and upper bits.
std::uint32_t truncated_to_f16(std::uint32_t bits);

struct TexelFormat {
  enum class Kind : std::uint8_t { unsigned_integer, signed_integer, floating };

  /// Refuses the call for a format that is wrong, or that the device lacks.
  static TexelFormat of(CUarray_format format, unsigned channels);

  CUarray_format name = CU_AD_FORMAT_FLOAT;
  Kind kind = Kind::floating;
  std::uint8_t channel_bytes = 4;
  std::uint8_t channels = 1;
  bool normalized = false;  ///< Its integers always stand for fractions.

  [[nodiscard]] unsigned bytes() const { return unsigned{channel_bytes} * channels; }
  /// The integer that stands for 1.
  [[nodiscard]] std::uint32_t one() const {
    return UINT32_MAX >> (32 - 8 * channel_bytes + (kind == Kind::signed_integer ? 1 : 0));
  }
  /// A channel as a 32-bit integer or float.
  [[nodiscard]] std::uint32_t read(const std::byte* texel, unsigned channel) const;
  /// The reverse, saturating. A normalized format takes a float.
  void write(std::byte* texel, unsigned channel, std::uint32_t bits) const;
};

struct Image {
  std::uint64_t address = 0;
  std::uint64_t pitch = 0;
  /// Each is at least 1. Layers and faces count as depth.
  std::array<std::uint32_t, 3> extent{1, 1, 1};
  TexelFormat format;
  std::uint8_t dimensions = 1;  ///< Of one layer or face.
  bool layered = false;
  bool cubemap = false;

  [[nodiscard]] std::uint64_t row_bytes() const {
    return std::uint64_t{extent[0]} * format.bytes();
  }
  /// From the first texel to the end of the last.
  [[nodiscard]] std::uint64_t bytes() const {
    return (std::uint64_t{extent[1]} * extent[2] - 1) * pitch + row_bytes();
  }
  [[nodiscard]] std::uint32_t layers() const {
    return layered ? extent[2] / (cubemap ? cube_faces : 1) : 0;
  }
  [[nodiscard]] std::byte* row(std::uint64_t y, std::uint64_t z) const {
    return Allocation::host(address + (z * extent[1] + y) * pitch);
  }
};

}  // namespace ptxlab::cpu

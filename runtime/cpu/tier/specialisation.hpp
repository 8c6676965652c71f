// What compiled code takes for granted about a launch, beside its kernel.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ptxlab::cpu {

struct GridLaunch;

/// What all the versions of a kernel that may stand in for each other have in common.
struct BlockShape {
  std::array<std::uint32_t, 3> size{};
  bool has_dynamic_shared = false;
  bool is_counted = false;  ///< For a profile.
  auto operator<=>(const BlockShape&) const = default;

  [[nodiscard]] std::uint32_t threads() const { return size[0] * size[1] * size[2]; }
};

/// What is known of an integer parameter of 32 or 64 bits.
struct Argument {
  /// The allocation that a pointer points into.
  struct Extent {
    std::uint64_t before = 0;  ///< The bytes in front of the pointer.
    std::uint64_t size = 0;
    bool operator==(const Extent&) const = default;
  };

  std::uint32_t offset = 0;  ///< Among the parameters.
  std::uint32_t bytes = 0;
  std::uint32_t zeros = 0;  ///< Trailing.
  bool is_pointer = false;
  bool is_small = false;               ///< Its allocation has less than 2 GiB.
  std::optional<std::uint64_t> value;  ///< Never of a pointer, so that code depends on no address.
  std::optional<Extent> extent;
  bool operator==(const Argument&) const = default;
};

struct Specialisation {
  BlockShape block;
  std::array<std::uint32_t, 3> grid{};  ///< 0 where it is not known.
  std::uint32_t shared_bytes = 0;       ///< The least that a block has.
  std::vector<Argument> arguments;
  bool operator==(const Specialisation&) const = default;

  /// Whether code for this one is right for the launches of `other`, which has its shape.
  [[nodiscard]] bool covers(const Specialisation& other) const;
  /// What holds for the launches of both. They are of one kernel and one shape.
  [[nodiscard]] Specialisation common_with(const Specialisation& other) const;
  /// Without the sizes, and with no more alignment than an instruction can ask for.
  [[nodiscard]] Specialisation without_sizes() const;
  [[nodiscard]] Specialisation shape_only() const;
  /// Different for any two.
  [[nodiscard]] std::string text() const;
};

struct Program;

/// The parameters that the kernel reads as integers, with nothing known of them.
std::vector<Argument> list_arguments(const Program& program);

/// All that is worth knowing of one launch. Also fills in its `argument_ranges`.
Specialisation specialise(GridLaunch& launch, std::vector<Argument> arguments);

}  // namespace ptxlab::cpu

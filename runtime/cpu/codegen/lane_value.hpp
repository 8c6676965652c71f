// A register's 32 lanes in the cheapest exact form: scalars plus constants where that is possible,
// and a vector otherwise.
#pragma once

#include <optional>

#include "runtime/cpu/codegen/ir.hpp"

namespace ptxlab::cpu::codegen {

/// More scalars than this cost more than one vector does.
inline constexpr unsigned most_segments = 4;

/// Lane `l` holds `bases[segment of l] + offsets[l]`, modulo the width. The segments are equal
/// parts of the warp, such as the two rows of a 16 x 16 block, and each starts at offset 0.
struct SegmentedValue {
  IrValues bases;
  const Offsets* offsets = nullptr;
  bool operator==(const SegmentedValue&) const = default;
};

/// Single-precision arithmetic must give the canonical NaN. Making it so is put off until something
/// can see the bits.
enum class Nans : std::uint8_t {
  canonical,  ///< There is no other kind in the value.
  pending,    ///< Any NaN stands for the canonical one.
  literal,    ///< The bits are the value.
};

struct LaneValue {
  IrValue vector = nullptr;  ///< If the lanes are unrelated; then nothing else is set but `nans`.
  SegmentedValue affine;
  /// A 64-bit value also has `scale` times the extension of a 32-bit `index`. That is not affine if
  /// the index wraps around between two lanes, which is tested only where it matters. If the
  /// index's lanes are unrelated, its one base is their vector, and it has no offsets.
  std::int64_t scale = 0;
  bool index_is_signed = false;
  SegmentedValue index;
  Nans nans = Nans::literal;

  bool operator==(const LaneValue&) const = default;

  [[nodiscard]] llvm::Type* type() const {
    return (vector != nullptr ? vector : affine.bases[0])->getType()->getScalarType();
  }
  [[nodiscard]] unsigned bits() const { return type()->getIntegerBitWidth(); }
  [[nodiscard]] bool is_affine() const { return vector == nullptr && scale == 0; }
  /// Affine, unless an index wraps around.
  [[nodiscard]] bool is_regular() const {
    return vector == nullptr && (scale == 0 || index.offsets != nullptr);
  }
  /// The one value of all lanes, or null.
  [[nodiscard]] IrValue scalar() const;
  /// The same if it is known now, zero-extended.
  [[nodiscard]] std::optional<std::uint64_t> constant() const;
  [[nodiscard]] IrValues parts() const;
};

using LaneValues = llvm::SmallVector<LaneValue, 4>;

/// From a scalar or a vector.
LaneValue lanes_of(Ir& ir, IrValue value, Nans nans = Nans::literal);
LaneValue constant(Ir& ir, llvm::Type* type, std::uint64_t bits);
/// Takes any offsets, and moves each segment's first into its base.
SegmentedValue make_affine(Ir& ir, IrValues bases, Offsets offsets);
/// The same lanes in `count` segments, which is no fewer than it has.
SegmentedValue resegmented(Ir& ir, const SegmentedValue& affine, unsigned count);
/// The fewest segments within each of which all lanes are equal, or 0 if there are too many.
unsigned flat_segments(const LaneValue& value);

IrValue vector_of(Ir& ir, const LaneValue& value);
/// Of a value that has a scale.
LaneValue index_of(Ir& ir, const LaneValue& value);
/// With its pending NaNs made canonical.
LaneValue exact(Ir& ir, const LaneValue& value);
/// What holds in every lane.
Fact fact_of(Ir& ir, const LaneValue& value);

/// Applies `function` to scalars where the sources allow, in up to `segments` parts, and else to
/// vectors.
LaneValue map(Ir& ir, llvm::ArrayRef<LaneValue> sources,
              llvm::function_ref<IrValue(const IrValues&)> function,
              unsigned segments = most_segments);

/// `yes` in the lanes where `condition` holds, `no` in the others.
LaneValue blend(Ir& ir, const LaneValue& condition, const LaneValue& yes, const LaneValue& no);

// Predicates and masks.
LaneValue both(Ir& ir, const LaneValue& a, const LaneValue& b);
LaneValue either(Ir& ir, const LaneValue& a, const LaneValue& b);
LaneValue inverse(Ir& ir, const LaneValue& a);
IrValue mask_bits(Ir& ir, const LaneValue& mask);
LaneValue mask_from_bits(Ir& ir, IrValue bits);
IrValue any_lane(Ir& ir, const LaneValue& mask);
IrValue every_lane(Ir& ir, const LaneValue& mask);

/// A value's form without its IR: what paths must agree on where they meet.
struct Shape {
  struct Pattern {
    unsigned segments = 0;             ///< 0 for a vector, or for no index.
    const Offsets* offsets = nullptr;  ///< Null for an index that is a vector.
    bool operator==(const Pattern&) const = default;
  };
  unsigned bits = 0;
  Pattern affine;
  std::int64_t scale = 0;
  bool index_is_signed = false;
  Pattern index;
  Nans nans = Nans::literal;
  bool operator==(const Shape&) const = default;
};

Shape shape_of(const LaneValue& value);
/// The most exact shape that both can take.
Shape join(Ir& ir, const Shape& a, const Shape& b);
LaneValue conform(Ir& ir, const LaneValue& value, const Shape& shape);
llvm::SmallVector<llvm::Type*, 4> part_types(Ir& ir, const Shape& shape);
LaneValue assemble(const Shape& shape, llvm::ArrayRef<IrValue> parts);

}  // namespace ptxlab::cpu::codegen

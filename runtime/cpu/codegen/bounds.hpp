// Where an access's addresses lie on the host, and whether they are legal.
#pragma once

#include "runtime/cpu/codegen/step.hpp"
#include "runtime/cpu/codegen/transfers.hpp"

namespace ptxlab::cpu::codegen {

/// The first source of a load, store or atomic, plus its offset.
LaneValue address_of(const Step& step);

/// An access is legal if it is aligned and starts in bounds. Where a check takes a `span`, it also
/// covers the accesses that start up to that many bytes further on.
class Bounds {
 public:
  explicit Bounds(const Step& step);

  [[nodiscard]] bool is_global() const {
    return space == ir::Space::global || space == ir::Space::generic;
  }
  IrValue pointer(IrValue at);
  /// `first` may be a vector.
  IrValue is_legal(IrValue first, std::uint64_t span);
  /// Whether a shared address of 32 bits is near enough to legal ones that reading there is safe.
  IrValue is_in_margin(IrValue first);

  struct Spread {
    Scatter scatter;    ///< Only its legal lanes are in bounds.
    LaneValue illegal;  ///< The lanes that are not. Of inactive ones it may say either.
    IrValue harmless;   ///< An offset that any lane may read.
    IrValue limit;      ///< No legal offset is above it. Null if the offsets have 64 bits.
  };
  /// Checks each lane by itself, in 32 bits if that is exact.
  Spread spread(std::uint64_t span);
  /// Whether one of its offsets is in bounds. Unlike the checks above, this uses no known ranges,
  /// which hold only of active lanes.
  IrValue is_inside(const Spread& spread, IrValue offset);

  ir::Space space;  ///< The real one, if a generic address is known to be in its window.
  LaneValue address;
  const Buffer* buffer = nullptr;  ///< Where a global address most likely points, if that is known.

 private:
  [[nodiscard]] std::uint64_t certain_bytes() const;
  IrValue cached(std::size_t member);
  IrValue begin();
  IrValue size();
  IrValue limit(std::uint64_t span);
  IrValue base();
  IrValue is_aligned(IrValue first);
  std::optional<Spread> spread_index(std::uint64_t span);

  Ir& ir_;
  const Op& op_;
};

}  // namespace ptxlab::cpu::codegen

// The places in a warp's frame where values wait across barriers.
#pragma once

#include <map>
#include <tuple>

#include "runtime/cpu/codegen/ir.hpp"

namespace ptxlab::cpu::codegen {

/// Each part of each register has a place. An IR value's home is the place that is known to hold
/// it, or 0; a value that is at home is not saved again, and is loaded only if something uses it.
class FrameLayout {
 public:
  [[nodiscard]] std::uint32_t bytes() const { return round_up(size_, alignof(WarpFrame)); }
  /// A word for counting the iterations of a loop.
  std::uint32_t counter(BlockId latch) { return place({latch, none, sizeof(std::uint32_t)}); }

  /// Whether `value` is a constant, or a scalar that takes few operations to compute from the
  /// launch and the warp's index. `loop_over_warps` computes those again after a barrier.
  bool need_not_save(IrValue value);
  /// Returns the place.
  std::uint32_t save(Ir& ir, IrValue value, ValueId id, std::uint32_t part);
  /// Gives back what was saved as `value`.
  IrValue restore(Ir& ir, IrValue value, std::uint32_t from);

  [[nodiscard]] std::uint32_t home_of(IrValue value) const;
  void set_home(IrValue value, std::uint32_t home) { homes_[value] = {home, overwrites_[home]}; }

 private:
  using Key = std::tuple<ValueId, std::uint32_t, std::uint32_t>;  ///< Its part, and its size.
  std::uint32_t place(const Key& key);
  unsigned cost_to_recompute(IrValue value, unsigned depth);

  std::map<Key, std::uint32_t> places_;
  llvm::DenseMap<IrValue, unsigned> costs_;
  std::uint32_t size_ = sizeof(WarpFrame);
  /// A home holds only until something else is saved there.
  llvm::DenseMap<IrValue, std::pair<std::uint32_t, unsigned>> homes_;
  llvm::DenseMap<std::uint32_t, unsigned> overwrites_;
};

}  // namespace ptxlab::cpu::codegen

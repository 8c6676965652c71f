// Models the fixes that change which lane takes which element.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "ptx/analysis/accesses.hpp"

namespace ptxlab::ir {

/// Tries `%tid.x` and `%tid.y` in each other's roles, on every followed access, when first asked.
class AxisSwap {
 public:
  AxisSwap(const Subject& subject, const Traffic& traffic) : subject_(subject), traffic_(traffic) {}

  /// Whether the access would waste nothing worth naming.
  [[nodiscard]] bool mends(const Access& access) const { return outcome().sound.contains(&access); }
  /// Whether any access would become wasteful, or more so.
  [[nodiscard]] bool harms() const { return outcome().harms; }

  static constexpr const char* fix =
      "swap the roles of threadIdx.x and threadIdx.y, and the block's two sizes";

 private:
  struct Outcome {
    std::set<const Access*> sound;
    bool harms = false;
  };
  [[nodiscard]] const Outcome& outcome() const;

  const Subject& subject_;
  const Traffic& traffic_;
  mutable std::optional<Outcome> outcome_;
};

/// The addresses if lanes that take runs of `step` bytes side by side took `piece` bytes in turn.
/// Any other distance between lanes, such as that to the next row, stays.
Row interleaved(Row lanes, std::uint64_t step, std::uint32_t piece);

}  // namespace ptxlab::ir

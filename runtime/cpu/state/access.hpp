// Range checks: from a lane's address in any state space to the host's bytes, or to a fault.
#pragma once

#include <cstring>
#include <utility>

#include "runtime/cpu/state/warp.hpp"
#include "runtime/events/windows.hpp"

namespace ptxlab::cpu {

/// A lane's bytes on the host. In local memory, one word is a row away from the next.
struct Place {
  std::byte* bytes = nullptr;
  ir::Space space = ir::Space::global;
  ThreadBlock* owner = nullptr;  ///< Of shared memory.

  /// Within the shared memory of `owner`.
  [[nodiscard]] std::uint32_t offset() const { return bytes - owner->shared.data(); }
  void read(void* to, unsigned size) const;
  void write(const void* from, unsigned size) const;
};

/// The first source of `op` plus its offset, in every lane.
Row64 addresses_of(const Op& op, const Warp& warp);

/// Whether those of `lanes` are all aligned, and from `first` to `first + last`.
bool is_within(const Op& op, const Warp& warp, Mask lanes, std::uint64_t first, std::uint64_t last);

/// The real space behind a generic or `.param` address, and the address within it.
std::pair<ir::Space, std::uint64_t> resolve_space(ir::Space space, std::uint64_t address);

/// The block that a shared address lies in, if `space` reaches it; or null.
ThreadBlock* owner_of(const Warp& warp, ir::Space space, std::uint64_t address);

/// The allocation or window around `address`, in which any aligned access may start; empty if
/// there is none or each lane needs `locate`. A global range is left in the operation's cache.
Range range_around(const Op& op, const Warp& warp, AccessKind kind, std::uint64_t address);

/// Checks one lane's access. One that starts in an allocation is legal, and one in the padding
/// after it gives the launch a warning.
Place locate(const Op& op, const Warp& warp, const Access& access, AccessKind kind, unsigned lane,
             std::uint64_t address);

}  // namespace ptxlab::cpu

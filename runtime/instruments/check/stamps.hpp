// What a trial keeps about a cell of memory: enough to show that its accesses cannot race, and too
// little to say which ones do.
//
// An epoch is a block's time from one `__syncthreads` to the next. Each epoch has a run of stamps
// to itself: one that stands for several of its threads, then one for each thread. Nothing else
// counts as ordering, so a trial suspects every race that the shadow would find, and more.
#pragma once

#include <cstdint>

#include "runtime/instruments/check/lane_addresses.hpp"

namespace ptxlab::instruments {

/// Who last used a cell, plus the flags below. 0 is nobody, and flags alone are several blocks.
using Stamp = std::uint32_t;

/// Threads may share a cell if they all read it, or all update it with atomics.
enum Use : Stamp {
  reading = 1,
  updating = 2,
  writing = reading | updating,
  /// No other block may have it, whatever for: this one has used it in several ways, or with an
  /// atomic that has only block scope.
  exclusive = 4,
};
inline constexpr Stamp stamp_step = 8;

constexpr bool shows_change(Stamp stamp) { return (stamp & (updating | exclusive)) != 0; }

/// The stamps that one block has had.
struct Epochs {
  Stamp first = 0;
  Stamp current = 0;
  Stamp length = 0;  ///< Of one epoch's run.
};

/// The stamps of 16 cells, where half a warp has used them in the order of its lanes.
struct StampRow {
  Stamp first = 0;
  cpu::Mask lanes = 0;

  [[nodiscard]] Stamp operator[](unsigned cell) const {
    return cpu::has_lane(lanes, cell) ? first + cell * stamp_step : 0;
  }
};

/// Leaves the stamps of one access. Each function returns false if that may be a race, and then
/// leaves the cells in question as they were.
class Stamper {
 public:
  static constexpr unsigned widest_shift = 4;

  Stamper(const Epochs& epochs, std::uint32_t warp, Stamp use)
      : epochs_(epochs), lane_0_(epochs.current + (1 + warp * cpu::warp_size) * stamp_step + use) {}
  /// For asynchronous writes, which may come at any time, and so can share a cell with nothing.
  Stamper() = default;

  /// `cells` holds a stamp for each `1 << shift` bytes from `base` on. A lane has `bytes`.
  struct Cells {
    Stamp* stamps = nullptr;
    std::uint64_t base = 0;
    unsigned shift = widest_shift;
  };

  [[nodiscard]] bool stamp(const Cells& cells, std::uint64_t address, unsigned bytes,
                           unsigned lane) const {
    Stamp* cell = cells.stamps + ((address - cells.base) >> cells.shift);
    Stamp clashes = 0;
    for (const Stamp* end = cell + (bytes >> cells.shift); cell != end; ++cell) {
      const Stamp own = lane_0_ + lane * stamp_step;
      *cell = *cell == 0 ? own : after(*cell, own, clashes);
    }
    return clashes == 0;
  }

  /// If `half` is contiguous, the cells of its inactive lanes must exist too.
  [[nodiscard]] bool stamp(const Cells& cells, const cpu::AccessEvent& event,
                           const HalfAccess& half) const;

  /// The same for a contiguous half that lies exactly on `row`, if the result is such a row too.
  /// False means only that it has not been done.
  [[nodiscard]] bool extend(StampRow& row, const HalfAccess& half) const {
    const unsigned first = cpu::first_lane(half.lanes) / cpu::half_warp * cpu::half_warp;
    const Stamp own = lane_0_ + first * stamp_step;
    Stamp clashes = 0;
    const Stamp result = row.lanes == 0 ? own : after(row.first, own, clashes);
    if ((row.lanes != 0 && row.lanes != half.lanes >> first) || clashes != 0 ||
        (result ^ own) >= stamp_step)
      return false;
    row = {result, half.lanes >> first};
    return true;
  }

 private:
  /// It has no branches, so that a loop over lanes is vectorised.
  [[nodiscard]] Stamp after(Stamp old, Stamp own, Stamp& clashes) const {
    const auto ones_if = [](bool condition) { return condition ? ~Stamp{0} : 0; };
    const Stamp flags = own % stamp_step;
    const Stamp old_flags = old % stamp_step;
    const Stamp is_empty = ones_if(old == 0);
    const Stamp is_past = ones_if(old - epochs_.first < epochs_.current - epochs_.first);
    const Stamp is_current = ones_if(old - epochs_.current < epochs_.length);
    const Stamp is_own = is_current & ones_if((old ^ own) < stamp_step);
    const Stamp is_free = is_empty | is_past;

    const Stamp differing = (old_flags ^ flags) & (writing | ~is_current);
    const Stamp unshared =
        ones_if((flags & writing) == writing) | (flags & exclusive & ~is_current);
    const Stamp clash = ones_if((differing | unshared) != 0) & ~(is_free | is_own);
    clashes |= clash;

    const Stamp taken = own | (exclusive & ~is_empty & ones_if(old_flags != flags));
    const Stamp users = (own & is_own) | (epochs_.current & is_current & ~is_own);
    const Stamp result = (taken & is_free) | ((users | old_flags | flags) & ~is_free);
    return (old & clash) | (result & ~clash);
  }

  static void stamp_row(const Stamper* self, Stamp* cells, cpu::Mask lanes, Stamp first,
                        Stamp* clashes);

  Epochs epochs_;
  Stamp lane_0_ = writing;
};

}  // namespace ptxlab::instruments

#include "runtime/instruments/check/stamps.hpp"

#include "ptx/support/vector_isa.hpp"

namespace ptxlab::instruments {
namespace {

constexpr auto steps_in_half = [] {
  std::array<Stamp, cpu::half_warp> steps{};
  for (unsigned place = 0; place < cpu::half_warp; ++place) steps[place] = place * stamp_step;
  return steps;
}();

}  // namespace

void Stamper::stamp_row(const Stamper* self, Stamp* __restrict cells, cpu::Mask lanes, Stamp first,
                        Stamp* clashes) {
  const Stamper stamper = *self;
  Stamp found = 0;
  for (unsigned i = 0; i < cpu::half_warp; ++i) {
    const Stamp is_active = (lanes & cpu::lane_bits<Stamp>[i]) != 0 ? ~Stamp{0} : 0;
    Stamp clash = 0;
    cells[i] ^= (cells[i] ^ stamper.after(cells[i], first + steps_in_half[i], clash)) & is_active;
    found |= clash & is_active;
  }
  *clashes = found;
}

bool Stamper::stamp(const Cells& cells, const cpu::AccessEvent& event,
                    const HalfAccess& half) const {
  if (half.pattern == HalfAccess::Pattern::contiguous && event.bytes == 1U << cells.shift) {
    static const auto row = for_host<stamp_row>();
    const unsigned first = cpu::first_lane(half.lanes) / cpu::half_warp * cpu::half_warp;
    Stamp clashes = 0;
    row(this, cells.stamps + (static_cast<std::int64_t>(half.address - cells.base) >> cells.shift),
        half.lanes >> first, lane_0_ + first * stamp_step, &clashes);
    return clashes == 0;
  }
  bool is_clear = true;
  for (const unsigned lane : cpu::Lanes{half.distinct()})
    is_clear &= stamp(cells, event.addresses[lane], event.bytes, lane);
  return is_clear;
}

}  // namespace ptxlab::instruments

#include "runtime/instruments/check/shared_screen.hpp"

#include <algorithm>
#include <bit>

namespace ptxlab::instruments {

SharedScreen::SharedScreen(Trial& trial, const LaunchRegions& regions, std::uint32_t warps)
    : trial_(trial), epochs_{.length = (warps * cpu::warp_size + 1) * stamp_step} {
  // An access is aligned, but its unused elements may lie beyond the variable.
  constexpr std::uint64_t widest_access = 32;
  for (const cpu::Span& slot : regions.shared_slots()) {
    const std::uint64_t address = slot.address / widest_access * widest_access;
    variables_.push_back(
        {address, cpu::round_up(slot.address + slot.bytes, widest_access) - address});
  }
}

void SharedScreen::begin_epoch() {
  epochs_.current += epochs_.length;
  if (epochs_.current <= UINT32_MAX - 2 * epochs_.length) return;
  for (Variable& variable : variables_) variable = {variable.address, variable.bytes};
  epochs_.current = epochs_.length;
}

bool SharedScreen::changes_use(const Region& region, Stamp use) {
  Variable& variable = variables_[region.slot];
  if (std::exchange(variable.epoch, epochs_.current) != epochs_.current) {
    variable.unstamped_use = use == writing || trial_.caution().stamps(region) ? 0 : use;
  } else if (std::exchange(variable.unstamped_use, 0) != 0) {
    trial_.abandon_to_stamp(region);
  }
  return variable.unstamped_use == 0;
}

void SharedScreen::stamp(const Region& region, const cpu::AccessEvent& event, const Halves& halves,
                         Stamp use) {
  Variable& variable = variables_[region.slot];
  const unsigned shift = std::min<unsigned>(std::countr_zero(event.bytes), variable.shift);
  if (variable.stamps.empty() || shift != variable.shift) {
    std::vector<Stamp> narrow((variable.bytes >> shift) + 2 * cpu::half_warp);
    for (std::size_t i = 0; !variable.stamps.empty() && i < variable.bytes >> shift; ++i)
      narrow[cpu::half_warp + i] =
          variable.stamps[cpu::half_warp + (i >> (variable.shift - shift))];
    variable.stamps = std::move(narrow);
    variable.shift = shift;
  }
  const Stamper stamper(epochs_, event.warp.warp, use);
  const Stamper::Cells cells{&variable.stamps[cpu::half_warp], variable.address, shift};
  for (const HalfAccess& half : halves) {
    if (half.lanes != 0 && !stamper.stamp(cells, event, half))
      return trial_.abandon_for(&Caution::shadows_shared);
  }
}

}  // namespace ptxlab::instruments

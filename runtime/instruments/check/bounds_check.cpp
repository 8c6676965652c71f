// Whether an access stays within what its pointer came from, and reads what has been written.
#include <fmt/core.h>

#include <bit>

#include "ptx/ir/effects.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/cpu/host/stray_lanes.hpp"
#include "runtime/instruments/check/worker_check.hpp"
#include "runtime/instruments/region_names.hpp"

namespace ptxlab::instruments {
namespace {

using cpu::AccessKind;
using cpu::AccessSpace;
using cpu::Lanes;
using Kind = Finding::Kind;

/// Shared, local and constant addresses wrap at 32 bits.
std::int64_t offset_in(const Region& region, std::uint64_t address) {
  const std::uint64_t offset = address - region.address;
  return region.space == AccessSpace::global ? static_cast<std::int64_t>(offset)
                                             : static_cast<std::int32_t>(offset);
}

/// A bit for each byte of the chosen elements.
std::uint32_t bytes_of(std::uint8_t chosen, unsigned elements, unsigned element_bytes) {
  std::uint32_t bytes = 0;
  for (unsigned i = 0; i < elements; ++i) {
    if ((chosen >> i & 1) != 0) bytes |= UINT32_MAX >> (32 - element_bytes) << i * element_bytes;
  }
  return bytes;
}

}  // namespace

inline bool WorkerCheck::lies_within(Access& access, Tag tag, unsigned bytes) const {
  const cpu::AccessEvent& event = access.event;
  if (tag <= mixed_tag) return false;
  const Region& region = regions_[tag];
  if (region.space != event.space || region.freed || region.bytes < bytes) return false;
  const std::uint64_t last = region.bytes - bytes;
  // Stamps need the patterns anyway, and within a pattern the two ends speak for all.
  const auto ends_fit = [&](const HalfAccess& half) {
    if (half.lanes == 0) return true;
    const std::uint64_t low = event.addresses[cpu::first_lane(half.lanes)] - region.address;
    const std::uint64_t high = event.addresses[std::bit_width(half.lanes) - 1] - region.address;
    return half.pattern != HalfAccess::Pattern::scattered && std::max(low, high) <= last &&
           (half.address & (event.bytes - 1)) == 0;
  };
  if (trial_ != nullptr && ends_fit(access.halves()[0]) && ends_fit(access.halves()[1]))
    return true;
  return (cpu::stray_lanes(event.addresses, 0, event.bytes, region.address, last) & event.lanes) ==
         0;
}

void WorkerCheck::check_bounds(Access& access) {
  const cpu::AccessEvent& event = access.event;
  const unsigned used =
      std::min<unsigned>(std::bit_width(access.intent.used), access.intent.elements);
  const unsigned bytes =
      used == access.intent.elements ? event.bytes : used * access.element_bytes();
  const unsigned which = event.kind == AccessKind::load && access.intent.is_async_copy ? 1 : 0;
  const unsigned leader = cpu::first_lane(event.lanes);

  // Nearly always, all lanes are inside the one region that they came from.
  const Tag fixed = fixed_tags_.of_address(access.site, which);
  Tag tag = fixed;
  Tag differing = 0;
  if (fixed == FixedTags::varying) {
    lane_regions_ =
        tags_of(access.block, event.warp.warp)[checked_->plan.addresses[access.site][which].row];
    tag = lane_regions_[leader];
    for (const unsigned lane : Lanes{event.lanes}) differing |= lane_regions_[lane] ^ tag;
  }
  if (differing == 0) {
    if (tag <= mixed_tag) tag = regions_.at(event.space, event.addresses[leader]);
    if (lies_within(access, tag, bytes)) {
      access.sole_region = tag;
      // In a function's frame, the instruction may stand for other sites too.
      access.may_be_permitted = fixed != FixedTags::varying && event.permit != nullptr &&
                                event.kind == AccessKind::load &&
                                access.site == event.site.instruction;
      return;
    }
  }
  if (fixed != FixedTags::varying) lane_regions_.fill(fixed);
  access.regions = lane_regions_.data();
  if (differing != 0 && lies_within(access, tag, bytes)) {
    differing = 0;
    for (const unsigned lane : Lanes{access.distinct()}) differing |= lane_regions_[lane] ^ tag;
    if (differing == 0) return static_cast<void>(access.sole_region = tag);
  }
  access.known_halves.reset();
  for (const unsigned lane : Lanes{event.lanes}) {
    if (!check_lane(access, lane,
                    event.sizes != nullptr ? std::min(event.sizes[lane], bytes) : bytes)) {
      access.lanes &= ~cpu::lane_bit(lane);
    }
  }
}

bool WorkerCheck::check_lane(Access& access, unsigned lane, unsigned bytes) {
  const cpu::AccessEvent& event = access.event;
  const std::uint64_t address = event.addresses[lane];
  Tag& tag = lane_regions_[lane];
  if (tag <= mixed_tag || regions_[tag].space != event.space)
    tag = regions_.at(event.space, address);
  // Without a tag, only the device knows how far a thread's stack reaches.
  const bool is_inside =
      tag == no_tag ? event.space == AccessSpace::local : regions_[tag].holds(address, bytes);
  const bool is_freed = tag != no_tag && regions_[tag].freed;
  if (is_inside && !is_freed && address % event.bytes == 0) return true;

  const Kind kind = is_freed    ? Kind::use_after_free
                    : is_inside ? Kind::misaligned
                                : Kind::out_of_bounds;
  Finding* finding = findings_.add({.kind = kind, .site = access.site, .region = tag});
  if (finding == nullptr) return false;
  Tag blamed = tag;
  std::string why;
  if (kind == Kind::out_of_bounds) {
    why = describe_stray(access, lane, bytes, blamed);
  } else if (kind == Kind::use_after_free) {
    why = fmt::format("at byte {} of {}, which has been freed", offset_in(regions_[tag], address),
                      regions_.name(tag));
  } else {
    why = fmt::format("{} past a multiple of {}", count_of(address % event.bytes, "byte"),
                      event.bytes);
    if (tag != no_tag)
      why +=
          fmt::format(", at byte {} of {}", offset_in(regions_[tag], address), regions_.name(tag));
  }
  finding->message = fmt::format("the {} is {}", describe(event), why);
  finding->allocation = regions_.name(blamed);
  finding->parties = {findings_.party(access.actor(lane), describe(event))};
  return false;
}

/// Sets `region` to the nearest, if the pointer's own is not known.
std::string WorkerCheck::describe_stray(const Access& access, unsigned lane, unsigned bytes,
                                        Tag& region) {
  const std::uint64_t address = access.event.addresses[lane];
  if (region == no_tag) region = regions_.near(access.event.space, address);
  if (region == no_tag)
    return describe_wild_address(address, access.event.space == AccessSpace::global);
  const Region& own = regions_[region];
  std::string text = describe_overrun(offset_in(own, address), offset_in(own, address + bytes - 1),
                                      regions_.name(region), own.bytes);
  if (const Tag other = regions_.at(access.event.space, address);
      other != no_tag && other != region) {
    text += "; it lands in " + regions_.name(other);
  }
  return text;
}

/// Whether the block has written all of it, as it soon has with most shared variables.
inline bool WorkerCheck::is_filled(Block& block, const Region& variable) {
  std::uint32_t& up_to = block.written_up_to[variable.slot];
  const std::uint64_t end = variable.address + variable.bytes;
  if (up_to < end) up_to = block.written.find(false, up_to, end);
  return up_to >= end;
}

void WorkerCheck::permit(const Access& access, cpu::Permit::Term term) {
  const Region& region = regions_[access.sole_region];
  const bool is_written = region.space == AccessSpace::shared ? is_filled(access.owner, region)
                                                              : !region.written.is_tracked();
  if (is_written && region.bytes >= access.event.bytes)
    *access.event.permit = {term, region.address, region.bytes - access.event.bytes};
}

void WorkerCheck::check_written(Access& access) {
  const cpu::AccessEvent& event = access.event;
  if (access.sole_region != no_tag) {
    Region& region = regions_[access.sole_region];
    const bool is_shared = event.space == AccessSpace::shared;
    if (is_shared ? is_filled(access.owner, region) : !region.written.is_tracked()) return;
    WrittenBytes& written = is_shared ? access.owner.written : region.written;
    if (event.kind == AccessKind::store) return written.set_all(event, access.halves());
    if (written.has_all(event, access.halves())) return;
  }
  check_written_lanes(access);
}

void WorkerCheck::check_written_lanes(const Access& access) {
  const cpu::AccessEvent& event = access.event;
  const Intent& intent = access.intent;
  const ir::Instruction& instruction = code_.instruction(access.site);
  const bool reads = event.kind == AccessKind::load ||
                     (event.kind == AccessKind::atomic && !instruction.has(ir::Flag::exch));
  const std::uint32_t used = bytes_of(intent.used, intent.elements, access.element_bytes());
  const std::uint32_t computed =
      is_async_copy(instruction)
          ? 0
          : bytes_of(intent.computed, intent.elements, access.element_bytes());

  for (const unsigned lane : Lanes{access.lanes}) {
    const Tag tag = access.region(lane);
    const std::uint64_t address = event.addresses[lane];
    WrittenBytes& written =
        event.space == AccessSpace::shared ? access.owner.written : regions_[tag].written;
    // A copy may carry a struct's padding along, so it is at fault only if it carries nothing else.
    const std::uint32_t missing = reads ? written.missing(address, event.bytes) & used : 0;
    if (event.kind != AccessKind::load) written.set_aligned(address, event.bytes);
    if (missing != 0 && event.space == AccessSpace::shared) note_leftovers();
    if ((missing & computed) == 0 && missing != used) continue;

    if (Finding* finding =
            findings_.add({.kind = Kind::uninitialized, .site = access.site, .region = tag})) {
      finding->message = fmt::format(
          "the {} reads byte {} of {}, which nothing has written", describe(event),
          offset_in(regions_[tag], address) + std::countr_zero(missing), regions_.name(tag));
      finding->allocation = regions_.name(tag);
      finding->parties = {findings_.party(access.actor(lane), describe(event))};
    }
  }
}

}  // namespace ptxlab::instruments

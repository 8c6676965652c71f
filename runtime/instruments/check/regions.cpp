#include "runtime/instruments/check/regions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "ptx/support/strings.hpp"
#include "ptx/syntax/signature.hpp"
#include "runtime/events/windows.hpp"
#include "runtime/instruments/region_names.hpp"

namespace ptxlab::instruments {
namespace {

using cpu::AccessSpace;
using cpu::MemoryKind;

/// No allocation lies below this, so smaller numbers need no look-up.
constexpr std::uint64_t lowest_address = 1 << 16;

std::string name_of(const cpu::AllocationEvent& event) {
  switch (event.kind) {
    case MemoryKind::pinned: return "a pinned allocation";
    case MemoryKind::managed: return "a managed allocation";
    case MemoryKind::heap: return "a block from 'malloc'";
    default: return "a device allocation";
  }
}

std::uint64_t distance(const Region& region, std::uint64_t address) {
  return address < region.address ? region.address - address
                                  : address - std::min(address, region.address + region.bytes);
}

/// The bytes that half a warp touches, if they have no gaps; or else none.
cpu::Span run_of(const cpu::AccessEvent& event, const HalfAccess& half) {
  if (half.pattern == HalfAccess::Pattern::scattered) return {};
  if (half.pattern == HalfAccess::Pattern::broadcast) return {half.address, event.bytes};
  const unsigned first = cpu::first_lane(half.lanes);
  const cpu::Mask from_first = half.lanes >> first;
  if ((from_first & (from_first + 1)) != 0) return {};
  return {event.addresses[first], std::countr_one(from_first) * event.bytes};
}

std::optional<Finding> find_unwritten(const Region& from, const cpu::CopyEvent& event) {
  const std::uint64_t end = event.source + event.bytes;
  const std::uint64_t first = from.written.find(false, event.source, end);
  if (first == end) return std::nullopt;
  const std::uint64_t after = from.written.find(true, first, end);
  const bool may_be_padding = after - first < 16 && from.written.find(false, after, end) != end;
  return Finding{
      .kind = Finding::Kind::uninitialized,
      .message = fmt::format(
          "a copy of {} reads bytes {} to {} of {} of {}, which nothing has written{}",
          count_of(event.bytes, "byte"), first - from.address, after - 1 - from.address, from.name,
          count_of(from.bytes, "byte"),
          may_be_padding ? "; if that is the padding of a struct, clear the buffer first" : ""),
      .allocation = from.name,
      .parties = {{.action = "copy from the device"}}};
}

}  // namespace

void WrittenBytes::reset(std::uint64_t address, std::uint64_t bytes, bool is_contended) {
  is_contended_ = is_contended;
  first_gap_ = address;
  base_ = address / 64 * 64;
  words_.assign((address + bytes - base_ + 63) / 64, 0);
}

void WrittenBytes::set(std::uint64_t address, std::uint64_t bytes, bool written) {
  for (const std::uint64_t end = address + bytes; address < end && !words_.empty();) {
    const std::uint64_t count = std::min(end - address, 64 - address % 64);
    const std::uint64_t bits = low_bits(count) << address % 64;
    if (written) {
      set_bits(address, bits);
    } else {
      words_[(address - base_) / 64] &= ~bits;
      first_gap_ = std::min(first_gap_, address);
    }
    address += count;
  }
}

void WrittenBytes::drop_if_full(std::uint64_t address, std::uint64_t bytes) {
  if (!is_tracked()) return;
  first_gap_ = find(false, first_gap_, address + bytes);
  if (first_gap_ == address + bytes) *this = {};
}

void WrittenBytes::set_all(const cpu::AccessEvent& event, const Halves& halves) {
  for (const HalfAccess& half : halves) {
    if (const cpu::Span run = run_of(event, half); run.bytes != 0) {
      set(run.address, run.bytes);
      continue;
    }
    for (const unsigned lane : cpu::Lanes{half.lanes})
      set_aligned(event.addresses[lane], event.bytes);
  }
}

bool WrittenBytes::has_all(const cpu::AccessEvent& event, const Halves& halves) const {
  std::uint64_t common = UINT64_MAX;
  for (const HalfAccess& half : halves) {
    if (const auto [address, bytes] = run_of(event, half); bytes != 0) {
      if (find(false, address, address + bytes) != address + bytes) return false;
      continue;
    }
    for (const unsigned lane : cpu::Lanes{half.lanes})
      common &= word_at(event.addresses[lane]) >> event.addresses[lane] % 64;
  }
  return (~common & low_bits(event.bytes)) == 0;
}

std::uint64_t WrittenBytes::find(bool written, std::uint64_t address, std::uint64_t end) const {
  for (; address < end; address += 64 - address % 64) {
    const std::uint64_t word = word_at(address);
    if (const std::uint64_t bits = (written ? word : ~word) >> address % 64; bits != 0)
      return std::min(address + std::countr_zero(bits), end);
  }
  return end;
}

void Allocations::add(const cpu::AllocationEvent& event, bool is_new) {
  auto first = regions_.lower_bound(event.address);
  if (first != regions_.begin() && std::prev(first)->second->holds(event.address, 1)) --first;
  regions_.erase(first,
                 regions_.lower_bound(event.address + std::max<std::uint64_t>(event.bytes, 1)));

  auto region = std::make_shared<Region>(
      Region{AccessSpace::global, event.address, event.bytes, name_of(event)});
  // The host writes the other kinds unseen.
  if (is_new && (event.kind == MemoryKind::device || event.kind == MemoryKind::heap)) {
    region->can_be_unwritten = true;
    region->written.reset(event.address, event.bytes, true);
  }
  regions_.emplace(event.address, std::move(region));
}

void Allocations::free(const cpu::AllocationEvent& event) {
  if (const std::shared_ptr<Region> region = find(event.address)) {
    region->freed = true;
    region->written = {};
  }
}

std::optional<Finding> Allocations::copy(const cpu::CopyEvent& event) {
  const std::shared_ptr<Region> to = find(event.destination);
  const std::shared_ptr<Region> from = find(event.source);
  const bool may_lack =
      from && from->written.is_tracked() && from->holds(event.source, event.bytes);
  if (!to || !to->can_be_unwritten || !to->holds(event.destination, event.bytes))
    return may_lack ? find_unwritten(*from, event) : std::nullopt;
  if (may_lack) {
    if (!to->written.is_tracked()) {
      to->written.reset(to->address, to->bytes, true);
      to->written.set(to->address, to->bytes);
    }
    for (std::uint64_t i = 0; i < event.bytes; ++i) {
      to->written.set(event.destination + i, 1, from->written.missing(event.source + i, 1) == 0);
    }
  } else if (event.bytes == to->bytes) {
    to->written = {};
  } else {
    to->written.set(event.destination, event.bytes);
  }
  return std::nullopt;
}

std::shared_ptr<Region> Allocations::find(std::uint64_t address) {
  if (address < lowest_address) return nullptr;
  std::shared_ptr<Region> known;
  if (const auto after = regions_.upper_bound(address); after != regions_.begin()) {
    if (std::prev(after)->second->holds(address, 1)) known = std::prev(after)->second;
  }
  if (known && !known->freed) return known;
  cpu::AllocationEvent unannounced;
  if (!device_.find_allocation(address, &unannounced)) return known;
  add(unannounced, false);
  return regions_.at(unannounced.address);
}

std::shared_ptr<Region> Allocations::nearest(std::uint64_t address) const {
  std::uint64_t least = 1 << 20;
  std::shared_ptr<Region> best;
  const auto consider = [&](const std::shared_ptr<Region>& region) {
    if (distance(*region, address) >= least) return;
    least = distance(*region, address);
    best = region;
  };
  const auto after = regions_.upper_bound(address);
  if (after != regions_.begin()) consider(std::prev(after)->second);
  if (after != regions_.end()) consider(after->second);
  return best;
}

cpu::Gap Allocations::gap_around(std::uint64_t address) const {
  cpu::Gap gap = device_.find_gap(address);
  const auto after = regions_.upper_bound(address);
  if (after != regions_.end()) gap.end = std::min(gap.end, after->first);
  if (after != regions_.begin())
    gap.first = std::max(gap.first, std::prev(after)->first + std::prev(after)->second->bytes);
  return gap;
}

LaunchRegions::LaunchRegions(Allocations& allocations, const ir::Module& module,
                             const cpu::LaunchEvent& event,
                             const std::vector<std::string>& parameter_names)
    : allocations_(allocations) {
  for (const cpu::VariablePlace& place : std::span(event.variables, event.variable_count)) {
    const std::string_view kind = place.space == AccessSpace::shared     ? "shared"
                                  : place.space == AccessSpace::constant ? "constant"
                                                                         : "global";
    Tag tag = place.space == AccessSpace::global ? at(place.space, place.address) : no_tag;
    if (tag == no_tag) {
      tag = tag_of(std::make_shared<Region>(Region{place.space, place.address, place.bytes}));
      if (place.space == AccessSpace::shared) assign_slot((*this)[tag]);
      by_address_[{place.space, place.address}] = tag;
    }
    entries_[tag].region->is_reserved = place.index == ir::no_index;
    entries_[tag].name = place.index == ir::no_index ? "the shared memory that is reserved for CUDA"
                                                     : variable_name(kind, place.name);
    variables_[{place.function, place.index}] = tag;
  }

  const ptx::Signature signature = ir::signature_of(module.functions[event.function]);
  for (std::size_t i = signature.parameters.size(); i-- != 0;) {
    const ir::Parameter& parameter = signature.parameters[i];
    std::uint64_t value = 0;
    for (std::size_t byte = 0; byte + sizeof value <= parameter.size; byte += sizeof value) {
      std::memcpy(&value, static_cast<const char*>(event.parameters) + parameter.offset + byte,
                  sizeof value);
      const Tag tag = at(AccessSpace::global, value);
      if (tag == no_tag) continue;
      Region& buffer = (*this)[tag];
      buffer.written.drop_if_full(buffer.address, buffer.bytes);
      entries_[tag].name = buffer_name(signature, parameter_names, i, byte);
    }
  }
}

void LaunchRegions::assign_slot(Region& region) {
  const auto alias = by_address_.find({AccessSpace::shared, region.address});
  region.slot = alias != by_address_.end() ? (*this)[alias->second].slot : shared_slots_.size();
  if (region.slot == shared_slots_.size()) shared_slots_.push_back({region.address});
  std::uint32_t& bytes = shared_slots_[region.slot].bytes;
  bytes = std::max<std::uint64_t>(bytes, region.bytes);
}

Tag LaunchRegions::global_at(std::uint64_t address) {
  if (mutex_ == nullptr) return tag_of(allocations_.find(address));
  if (address < lowest_address) return no_tag;
  if (const auto after = met_.upper_bound(address); after != met_.begin()) {
    if (const Tag tag = std::prev(after)->second; (*this)[tag].holds(address, 1)) return tag;
  }
  const std::scoped_lock lock(*mutex_);
  const Tag tag = tag_of(allocations_.find(address));
  if (tag != no_tag && !(*this)[tag].freed) met_[(*this)[tag].address] = tag;
  return tag;
}

Tag LaunchRegions::tag_of(const std::shared_ptr<Region>& region) {
  if (!region) return no_tag;
  const auto [entry, is_new] = tags_.try_emplace(region.get(), entries_.size());
  if (is_new) entries_.push_back({region, region->name});
  return entry->second;
}

Tag LaunchRegions::at(AccessSpace space, std::uint64_t address) {
  if (latest_ != no_tag) {
    const Region& region = (*this)[latest_];
    if (region.space == space && region.holds(address, 1) && !region.freed) return latest_;
  }
  const Tag tag = space == AccessSpace::global ? global_at(address) : near(space, address);
  if (tag == no_tag || !(*this)[tag].holds(address, 1)) return no_tag;
  return latest_ = tag;
}

Tag LaunchRegions::near(AccessSpace space, std::uint64_t address) {
  if (space == AccessSpace::global) {
    const auto lock =
        mutex_ != nullptr ? std::unique_lock(*mutex_) : std::unique_lock<std::mutex>();
    return tag_of(allocations_.nearest(address));
  }
  const auto after = by_address_.upper_bound({space, address});
  if (after == by_address_.begin() || std::prev(after)->first.first != space) return no_tag;
  return std::prev(after)->second;
}

Tag LaunchRegions::of_variable(std::uint32_t function, std::uint32_t index) const {
  const auto found = variables_.find({function, index});
  return found == variables_.end() ? no_tag : found->second;
}

/// Most 64-bit values are no pointers, and workers must not queue up to learn that.
Tag LaunchRegions::of_global_pointer(std::uint64_t address) {
  const auto after = gaps_.upper_bound(address);
  if (after != gaps_.begin() && address < std::prev(after)->second) return no_tag;
  const Tag tag = at(AccessSpace::global, address);
  if (tag != no_tag || mutex_ == nullptr || address < lowest_address) return tag;
  const std::scoped_lock lock(*mutex_);
  const auto [first, end] = allocations_.gap_around(address);
  gaps_[first] = end;
  return no_tag;
}

Tag LaunchRegions::of_pointer(std::uint64_t generic_address) {
  const ir::Space space = cpu::space_of(generic_address);
  const std::uint64_t address = generic_address - cpu::window_of(space);
  if (space == ir::Space::global) return of_global_pointer(address);
  if (space == ir::Space::shared) return at(AccessSpace::shared, address);
  // Elsewhere variables touch, so the start of one may be meant as the end of another.
  return mixed_tag;
}

Tag LaunchRegions::of_local(std::uint64_t address, std::uint64_t bytes,
                            const ir::Variable* variable) {
  Tag& tag = locals_[{address, bytes, variable}];
  if (tag != no_tag) return tag;
  const std::string name =
      variable == nullptr ? "a local array" : variable_name("local", variable->name);
  return tag = tag_of(std::make_shared<Region>(Region{AccessSpace::local, address, bytes, name}));
}

}  // namespace ptxlab::instruments

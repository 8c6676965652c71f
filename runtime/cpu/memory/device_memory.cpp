#include "runtime/cpu/memory/device_memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "runtime/events/lanes.hpp"

namespace ptxlab::cpu {
namespace {

constexpr std::uint64_t huge_page = 2 << 20;
/// Smaller allocations keep their pages when freed, since the next one will want them.
constexpr std::uint64_t returned_to_system = 1 << 20;

std::uint64_t padded_bytes(const Allocation& allocation) {
  const bool is_padded = !allocation.registered && allocation.kind != MemoryKind::heap;
  return allocation.bytes + (is_padded ? DeviceMemory::padding : 0);
}

std::uint64_t footprint(const Allocation& allocation) {
  return round_up(padded_bytes(allocation), DeviceMemory::alignment) + DeviceMemory::alignment;
}

/// Applies `advice` to the whole units of `unit` bytes within a range.
void advise(std::uint64_t address, std::uint64_t bytes, std::uint64_t unit, int advice) {
  const std::uint64_t first = round_up(address, unit);
  const std::uint64_t last = (address + bytes) / unit * unit;
  if (first < last) madvise(Allocation::host(first), last - first, advice);
}

}  // namespace

DeviceMemory& DeviceMemory::instance() {
  // Never destroyed: clients free memory from their own static destructors.
  static auto* const memory = new DeviceMemory;
  return *memory;
}

DeviceMemory::DeviceMemory() {
  const auto physical = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  // Twice what can be allocated, so that fragmentation does not refuse a large buffer.
  std::uint64_t wanted = 2 * physical;
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    wanted = std::min<std::uint64_t>(wanted, limit.rlim_cur / 3);
  }
  // The range stays mapped for good, so an access that races with a free cannot crash the host.
  for (; wanted >= 2 * huge_page; wanted /= 2) {
    const std::uint64_t size = round_up(wanted, huge_page);
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) continue;
    madvise(start, size, MADV_DONTDUMP);
    base_ = reinterpret_cast<std::uint64_t>(start);
    size_ = size;
    capacity_ = std::min(physical, size - huge_page);
    // Compiled code reads whole vectors around what its lanes ask for, so the end stays unused.
    add_gap(base_ + alignment, size_ - huge_page / 2);
    break;
  }
}

void DeviceMemory::add_gap(std::uint64_t address, std::uint64_t bytes) {
  gaps_.emplace(address, bytes);
  gaps_by_size_.emplace(bytes, address);
}

void DeviceMemory::remove_gap(std::uint64_t address, std::uint64_t bytes) {
  gaps_.erase(address);
  gaps_by_size_.erase({bytes, address});
}

std::optional<Allocation> DeviceMemory::allocate(Allocation request) {
  const std::lock_guard lock(mutex_);
  if (request.bytes > capacity_ - used_) return {};
  const std::uint64_t needed = footprint(request);
  const auto best = gaps_by_size_.lower_bound({needed, 0});
  if (best == gaps_by_size_.end()) return {};

  const auto [gap_bytes, address] = *best;
  remove_gap(address, gap_bytes);
  if (gap_bytes > needed) add_gap(address + needed, gap_bytes - needed);
  advise(address, request.bytes, huge_page, MADV_HUGEPAGE);
  request.address = request.hidden ? address | hidden_bit : address;
  if (request.hidden) ++hidden_count_;
  request.id = next_id_++;
  used_ += request.bytes;
  allocations_.emplace(request.address, request);
  return request;
}

bool DeviceMemory::register_host(Allocation range) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t end = range.address + range.bytes;
  if (range.address < base_ + size_ && end > base_) return false;
  if (auto before = allocations_.lower_bound(end); before != allocations_.begin()) {
    --before;
    if (before->first + before->second.bytes > range.address) return false;
  }
  range.registered = true;
  range.id = next_id_++;
  allocations_.emplace(range.address, range);
  return true;
}

void DeviceMemory::release(std::uint64_t address, bool quarantine) {
  const std::lock_guard lock(mutex_);
  const auto node = allocations_.extract(address);
  if (node.empty() || node.mapped().registered) return;
  used_ -= node.mapped().bytes;
  if (node.mapped().hidden) --hidden_count_;
  address &= ~hidden_bit;
  const std::uint64_t bytes = footprint(node.mapped());
  if (bytes >= returned_to_system) advise(address, bytes, getpagesize(), MADV_DONTNEED);
  if (!quarantine) return free_range(address, bytes);

  quarantined_.emplace_back(address, bytes);
  quarantined_bytes_ += bytes;
  while (quarantined_bytes_ > capacity_ / 16) {
    const auto [oldest, size] = quarantined_.front();
    quarantined_.pop_front();
    quarantined_bytes_ -= size;
    free_range(oldest, size);
  }
}

void DeviceMemory::free_range(std::uint64_t address, std::uint64_t bytes) {
  if (const auto after = gaps_.find(address + bytes); after != gaps_.end()) {
    bytes += after->second;
    remove_gap(after->first, after->second);
  }
  if (auto before = gaps_.lower_bound(address); before != gaps_.begin()) {
    const auto [start, size] = *--before;
    if (start + size == address) {
      remove_gap(start, size);
      address = start;
      bytes += size;
    }
  }
  add_gap(address, bytes);
}

std::optional<Allocation> DeviceMemory::find(std::uint64_t address) const {
  const std::shared_lock lock(mutex_);
  auto found = allocations_.upper_bound(address);
  if (found == allocations_.begin()) return {};
  --found;
  if (address - found->first >= found->second.bytes) return {};
  return found->second;
}

Gap DeviceMemory::gap_around(std::uint64_t address) const {
  const std::shared_lock lock(mutex_);
  const auto after = allocations_.upper_bound(address);
  Gap gap{0, after != allocations_.end() ? after->first : UINT64_MAX};
  if (after != allocations_.begin())
    gap.first = std::prev(after)->first + std::prev(after)->second.bytes;
  return gap.first <= address ? gap : Gap{};
}

bool DeviceMemory::is_padding(std::uint64_t address) const {
  const std::shared_lock lock(mutex_);
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return false;
  const Allocation& before = std::prev(after)->second;
  return address - before.address >= before.bytes &&
         address - before.address < padded_bytes(before);
}

std::vector<Allocation> DeviceMemory::owned_by(const void* owner) const {
  const std::shared_lock lock(mutex_);
  std::vector<Allocation> owned;
  for (const auto& [address, allocation] : allocations_) {
    if (allocation.owner == owner) owned.push_back(allocation);
  }
  return owned;
}

std::uint64_t DeviceMemory::used() const {
  const std::shared_lock lock(mutex_);
  return used_;
}

std::string DeviceMemory::describe_stray(std::uint64_t address) const {
  constexpr std::uint64_t near = 1 << 20;
  if (address == 0) return "a null pointer";
  if (address < near) return fmt::format("{} bytes past a null pointer", address);

  const std::shared_lock lock(mutex_);
  const auto after = allocations_.upper_bound(address);
  const std::uint64_t short_by = after == allocations_.end() ? near : after->first - address;
  if (after != allocations_.begin()) {
    const Allocation& before = std::prev(after)->second;
    if (before.contains(address, 1)) {
      return fmt::format("too near the end of the {}-byte allocation at {:#x}", before.bytes,
                         before.address);
    }
    const std::uint64_t past = address - (before.address + before.bytes);
    if (past < std::min(short_by, near)) {
      return fmt::format("{} bytes past the end of the {}-byte allocation at {:#x}", past,
                         before.bytes, before.address);
    }
  }
  if (short_by < near) {
    return fmt::format("{} bytes before the {}-byte allocation at {:#x}", short_by,
                       after->second.bytes, after->first);
  }
  return is_reserved(address) ? "in no allocation (it may have been freed)"
                              : "not device memory (it may be a host pointer, or a wild one)";
}

}  // namespace ptxlab::cpu

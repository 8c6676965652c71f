// The one reserved range from which device, pinned and managed memory come, and the table of
// everything that a kernel may touch.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <shared_mutex>
#include <string>
#include <utility>
#include <vector>

#include "runtime/events/events.hpp"

namespace ptxlab::cpu {

/// Set in the addresses of hidden allocations, which makes them addresses that no host maps.
inline constexpr std::uint64_t hidden_bit = std::uint64_t{1} << 54;

struct Allocation {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  MemoryKind kind = MemoryKind::device;
  bool registered = false;  ///< The host's own memory, outside the reserved range.
  unsigned flags = 0;       ///< As the client gave them.
  const void* owner = nullptr;
  std::uint64_t id = 0;
  bool hidden = false;  ///< The host faults if it follows the address, as with a GPU's memory.

  [[nodiscard]] bool contains(std::uint64_t first, std::uint64_t size) const {
    return first - address <= bytes && size <= bytes - (first - address);
  }
  /// Where the device's own code finds the byte at `device_address`.
  [[nodiscard]] static std::byte* host(std::uint64_t device_address) {
    return reinterpret_cast<std::byte*>(device_address & ~hidden_bit);
  }
};

class DeviceMemory {
 public:
  /// Allocations start on this boundary, and at least this many unusable bytes lie between two.
  static constexpr std::uint64_t alignment = 512;

  /// A GPU maps whole pages, so a small overrun goes unnoticed there, and working programs have
  /// them. Here it lands in this much padding, which belongs to no other allocation.
  static constexpr std::uint64_t padding = 4096;

  static DeviceMemory& instance();

  /// Fills in `address` and `id`. Empty if there is no room.
  std::optional<Allocation> allocate(Allocation request);
  /// False if the range overlaps one that is known.
  bool register_host(Allocation range);
  /// Frees or unregisters the allocation that starts at `address`. With `quarantine`, its range is
  /// not soon used again, so that a stale pointer does not reach a newer allocation.
  void release(std::uint64_t address, bool quarantine = false);

  [[nodiscard]] std::optional<Allocation> find(std::uint64_t address) const;
  /// Empty if `address` is in an allocation.
  [[nodiscard]] Gap gap_around(std::uint64_t address) const;
  [[nodiscard]] bool is_padding(std::uint64_t address) const;
  [[nodiscard]] std::vector<Allocation> owned_by(const void* owner) const;
  [[nodiscard]] bool is_reserved(std::uint64_t address) const {
    return (address & ~hidden_bit) - base_ < size_;
  }
  /// Compiled code takes device addresses for the host's, so it cannot run while this holds.
  [[nodiscard]] bool has_hidden() const { return hidden_count_ != 0; }
  /// Says where an address that is in no allocation lies, for an error message.
  [[nodiscard]] std::string describe_stray(std::uint64_t address) const;

  [[nodiscard]] std::uint64_t capacity() const { return capacity_; }
  [[nodiscard]] std::uint64_t used() const;

 private:
  DeviceMemory();
  void add_gap(std::uint64_t address, std::uint64_t bytes);
  void remove_gap(std::uint64_t address, std::uint64_t bytes);
  void free_range(std::uint64_t address, std::uint64_t bytes);

  std::uint64_t base_ = 0;
  std::uint64_t size_ = 0;
  std::uint64_t capacity_ = 0;

  mutable std::shared_mutex mutex_;
  std::map<std::uint64_t, Allocation> allocations_;
  std::map<std::uint64_t, std::uint64_t> gaps_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> gaps_by_size_;
  std::deque<std::pair<std::uint64_t, std::uint64_t>> quarantined_;  ///< Oldest first.
  std::uint64_t quarantined_bytes_ = 0;
  std::atomic<std::uint64_t> hidden_count_ = 0;
  std::uint64_t used_ = 0;
  std::uint64_t next_id_ = 1;
};

}  // namespace ptxlab::cpu

// The things that a pointer can point into, and which of their bytes have been written.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "ptxlab/checker.hpp"
#include "runtime/events/lanes.hpp"
#include "runtime/instruments/check/lane_addresses.hpp"
#include "runtime/instruments/observed_module.hpp"

namespace ptxlab::instruments {

/// One bit for each byte of a range of addresses.
class WrittenBytes {
 public:
  /// Until this is called, every byte counts as written. If it `is_contended`, several threads may
  /// read and set bits at once.
  void reset(std::uint64_t address, std::uint64_t bytes, bool is_contended);
  void set(std::uint64_t address, std::uint64_t bytes, bool written = true);

  /// These two take at most 32 bytes, aligned to their size.
  void set_aligned(std::uint64_t address, unsigned bytes) {
    if (!words_.empty()) set_bits(address, low_bits(bytes) << address % 64);
  }
  [[nodiscard]] std::uint32_t missing(std::uint64_t address, unsigned bytes) const {
    return words_.empty() ? 0 : ~(word_at(address) >> address % 64) & low_bits(bytes);
  }
  /// The same for all of an access's lanes at once. The bytes must be tracked.
  void set_all(const cpu::AccessEvent& event, const Halves& halves);
  [[nodiscard]] bool has_all(const cpu::AccessEvent& event, const Halves& halves) const;
  /// The first byte from `address` on that is `written`, or is not; at most `end`.
  [[nodiscard]] std::uint64_t find(bool written, std::uint64_t address, std::uint64_t end) const;
  [[nodiscard]] bool is_tracked() const { return !words_.empty(); }
  /// Stops tracking the range, which must be the whole of it, if all has been written.
  void drop_if_full(std::uint64_t address, std::uint64_t bytes);
  /// Those that hold the bits of a range, to save or restore them.
  std::span<std::uint64_t> words_of(std::uint64_t address, std::uint64_t bytes) {
    return {&words_[(address - base_) / 64], (address % 64 + bytes + 63) / 64};
  }

 private:
  static constexpr std::uint64_t low_bits(unsigned count) { return UINT64_MAX >> (64 - count); }
  [[nodiscard]] std::uint64_t word_at(std::uint64_t address) const {
    return std::atomic_ref(words_[(address - base_) / 64]).load(std::memory_order_relaxed);
  }
  void set_bits(std::uint64_t address, std::uint64_t bits) {
    std::uint64_t& word = words_[(address - base_) / 64];
    if (!is_contended_) {
      word |= bits;
    } else if ((word_at(address) & bits) != bits) {
      std::atomic_ref(word).fetch_or(bits, std::memory_order_relaxed);
    }
  }

  std::uint64_t base_ = 0;
  std::uint64_t first_gap_ = 0;  ///< Or any address before it.
  bool is_contended_ = false;
  mutable std::vector<std::uint64_t> words_;
};

/// An allocation or a variable.
struct Region {
  cpu::AccessSpace space = cpu::AccessSpace::global;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::string name;  ///< Such as "shared array 'tile'".
  bool freed = false;
  bool can_be_unwritten = false;
  bool is_reserved = false;  ///< The shared memory that CUDA keeps for itself.
  WrittenBytes written;      ///< In global memory; shared memory's belong to each block.
  std::uint32_t slot = 0;    ///< In shared memory: its place in `LaunchRegions::shared_slots`.

  [[nodiscard]] bool holds(std::uint64_t first, std::uint64_t size) const {
    return first - address < bytes && size <= bytes - (first - address);
  }
};

/// Global memory, from one launch to the next.
class Allocations {
 public:
  /// `device` finds those that were made before the checker was.
  explicit Allocations(const cpu::Instruments& device) : device_(device) {}

  void add(const cpu::AllocationEvent& event, bool is_new = true);
  void free(const cpu::AllocationEvent& event);
  /// Describes the source's unwritten bytes, if they go where they cannot be followed.
  [[nodiscard]] std::optional<Finding> copy(const cpu::CopyEvent& event);
  /// The one, live or freed, that holds `address`; or null.
  std::shared_ptr<Region> find(std::uint64_t address);
  /// The one that ends or begins closest to `address`, if any is near.
  [[nodiscard]] std::shared_ptr<Region> nearest(std::uint64_t address) const;
  /// The addresses for which `find` gives null, around one that is such.
  [[nodiscard]] cpu::Gap gap_around(std::uint64_t address) const;

 private:
  const cpu::Instruments& device_;
  std::map<std::uint64_t, std::shared_ptr<Region>> regions_;
};

/// Says which region a register's value was derived from.
using Tag = std::uint32_t;
inline constexpr Tag no_tag = 0;     ///< From none: it is a plain number.
inline constexpr Tag mixed_tag = 1;  ///< From several, or in a way that is not followed.

/// The regions that one launch has met, each with its tag.
class LaunchRegions {
 public:
  LaunchRegions(Allocations& allocations, const ir::Module& module, const cpu::LaunchEvent& event,
                const std::vector<std::string>& parameter_names);

  /// From now on it takes this lock to search the allocations. Until then, its caller must.
  void lock_with(std::mutex& mutex) { mutex_ = &mutex; }

  /// Where the shared variables lie. All the dynamic ones have the same slot.
  [[nodiscard]] const std::vector<cpu::Span>& shared_slots() const { return shared_slots_; }
  [[nodiscard]] Region& operator[](Tag tag) const { return *entries_[tag].region; }
  [[nodiscard]] const std::string& name(Tag tag) const { return entries_[tag].name; }

  /// Each gives `no_tag` if there is no such region.
  Tag at(cpu::AccessSpace space, std::uint64_t address);
  Tag near(cpu::AccessSpace space, std::uint64_t address);
  [[nodiscard]] Tag of_variable(std::uint32_t function, std::uint32_t index) const;
  /// For a value that came from memory, and so lost its tag.
  Tag of_pointer(std::uint64_t generic_address);
  /// `variable` is null for an object within a compiler's frame.
  Tag of_local(std::uint64_t address, std::uint64_t bytes, const ir::Variable* variable);

 private:
  struct Entry {
    std::shared_ptr<Region> region;
    std::string name;
  };
  Tag tag_of(const std::shared_ptr<Region>& region);
  void assign_slot(Region& region);
  Tag of_global_pointer(std::uint64_t address);
  Tag global_at(std::uint64_t address);

  Allocations& allocations_;
  std::mutex* mutex_ = nullptr;
  std::vector<cpu::Span> shared_slots_;
  // What searches under the lock have found: allocations, and the ends of gaps, by first address.
  std::map<std::uint64_t, Tag> met_;
  std::map<std::uint64_t, std::uint64_t> gaps_;
  std::vector<Entry> entries_{mixed_tag + 1};
  std::map<const Region*, Tag> tags_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Tag> variables_;
  std::map<std::pair<cpu::AccessSpace, std::uint64_t>, Tag> by_address_;  // Shared and constant.
  std::map<std::tuple<std::uint64_t, std::uint64_t, const ir::Variable*>, Tag> locals_;
  Tag latest_ = no_tag;
};

}  // namespace ptxlab::instruments

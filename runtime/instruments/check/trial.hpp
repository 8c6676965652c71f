// One attempt to check a launch quickly, with stamps in place of shadows.
//
// If the stamps show that no two blocks race, the order of the blocks made no difference. At the
// first doubt the trial is abandoned and its writes are undone. The launch then runs again with
// more caution, and in the end with no trial. Findings come only from a run on one worker, and
// races only from shadows, so they are the same however the launch got there.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "runtime/instruments/check/regions.hpp"
#include "runtime/instruments/check/stamps.hpp"

namespace ptxlab::instruments {

/// What the abandoned trials of a launch have taught.
struct Caution {
  /// Most buffers are only read, and most shared variables are used in one way between two
  /// barriers. Such accesses leave no stamps, except in the regions at these addresses.
  std::set<std::uint64_t> stamped_regions;
  bool stamps_everything = false;
  bool shadows_shared =
      false;               ///< More than `__syncthreads` orders its accesses, if anything does.
  bool is_serial = false;  ///< It has findings, or results that depend on the order of blocks.
  bool rules_out_trials = false;

  [[nodiscard]] bool stamps(const Region& region) const {
    return stamps_everything || stamped_regions.contains(region.address);
  }
  bool operator==(const Caution&) const = default;
};

/// The stamps of one allocation, which all workers share.
class StampedBuffer {
 public:
  struct Page {
    static constexpr std::uint32_t bytes = 1024;

    std::atomic<bool> is_locked = false;
    bool is_saved = false;
    std::uint8_t shift = 0;
    /// It starts with rows, which take an eighth of the room, and changes to stamps if it must.
    StampRow* rows = nullptr;
    Stamp* stamps = nullptr;

    [[nodiscard]] Stamp stamp_at(std::uint32_t offset) const {
      const std::uint32_t cell = offset >> shift;
      return stamps != nullptr ? stamps[cell]
             : rows != nullptr ? rows[cell / cpu::half_warp][cell % cpu::half_warp]
                               : 0;
    }
  };

  explicit StampedBuffer(const Region& region);
  StampedBuffer(const StampedBuffer&) = delete;
  StampedBuffer& operator=(const StampedBuffer&) = delete;
  ~StampedBuffer();

  Page& page_at(std::uint64_t address) {
    const std::uint64_t number = address / Page::bytes - first_page_;
    std::atomic<Table*>& slot = tables_[number / table_pages];
    Table* table = slot.load(std::memory_order_acquire);
    return (table != nullptr ? *table : add_table(slot))[number % table_pages];
  }

 private:
  static constexpr std::size_t table_pages = 256;
  using Table = std::array<Page, table_pages>;
  static Table& add_table(std::atomic<Table*>& slot);

  std::uint64_t first_page_;
  std::vector<std::atomic<Table*>> tables_;
};

/// What the workers of a trial share. They come here once for each allocation, or to give up.
class Trial {
 public:
  Trial(cpu::LaunchPlan& plan, Caution caution)
      : plan_(plan), caution_(std::move(caution)), next_(caution_) {}

  [[nodiscard]] const Caution& caution() const { return caution_; }
  /// For the next run, once all workers have stopped.
  [[nodiscard]] const Caution& next_caution() const { return next_; }

  /// Abandons it, and sets a flag for the next run.
  void abandon_for(bool Caution::* remedy);
  void abandon_to_stamp(const Region& region);

  /// Gives null if reads of the allocation need no stamps. A later write then abandons the trial.
  StampedBuffer* begin_reading(const Region& region);
  StampedBuffer& begin_writing(const Region& region);
  /// Atomics give the same result in any order if all those on an allocation are of one
  /// `Intent::combination`.
  void begin_updating(const Region& region, std::uint32_t combination);

 private:
  struct Buffer {
    bool has_unstamped_reads = false;
    std::uint32_t combination = 0;
    std::unique_ptr<StampedBuffer> stamps;
  };

  cpu::LaunchPlan& plan_;
  const Caution caution_;
  std::mutex mutex_;
  Caution next_;
  std::map<std::uint64_t, Buffer> buffers_;  ///< By address.
};

}  // namespace ptxlab::instruments

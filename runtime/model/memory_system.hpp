// One SM's L1 and its port, and its share of the L2 and of DRAM.
#pragma once

#include <span>

#include "runtime/model/cache.hpp"
#include "runtime/model/surroundings.hpp"

namespace ptxlab::model {

/// Something that serves one thing at a time, in the order of asking.
struct Unit {
  double free_at = 0;
  double busy = 0;

  /// Returns when its turn starts.
  double take(double now, double cycles) {
    const double start = std::max(now, free_at);
    free_at = start + cycles;
    busy += cycles;
    return start;
  }
};

/// One SM's share of something that all use. They are not all busy with it at once, so after a
/// pause an SM goes at up to twice its share, until it has made up for `window` cycles of that
/// pause.
struct SharedUnit {
  double window = 0;
  Unit average;
  Unit burst;

  double take(double now, double cycles) {
    return std::max(average.take(std::max(now - window, 0.0), cycles), burst.take(now, cycles / 2));
  }
  [[nodiscard]] double free_at() const { return std::max(average.free_at, burst.free_at); }
};

class MemorySystem {
 public:
  MemorySystem(const Recording& recording, const GpuModel& gpu, const TimingParameters& parameters,
               Surroundings surroundings);

  /// Whose lines they are.
  struct Origin {
    /// A block that is replayed again gets a new `copy`, which moves it to other lines.
    std::uint64_t copy = 0;
    bool is_first_wave = true;
    std::optional<std::uint32_t> warp;  ///< Of the SM, for its local memory.
  };

  /// These return when the data is there, or when it has left the SM.
  double load(std::span<const LineUse> lines, const Origin& origin, bool skips_l1, double now);
  double store(std::span<const LineUse> lines, const Origin& origin, double now);
  double update(std::span<const LineUse> lines, const Origin& origin, bool returns, double now);
  double copy_in(std::span<const LineUse> lines, const Origin& origin, double now);
  /// Sectors that the L2 has just sent.
  double reload(double sectors, double now);
  /// As if the words lay side by side.
  double move_packed(std::span<const LineUse> lines, const Origin& origin, bool loads, double now);

  /// Until when the L1 can start no further request, since its queues are full.
  [[nodiscard]] double held_until() const { return held_until_; }
  [[nodiscard]] double drained_at() const;

  Unit port_out;
  Unit port_in;
  SharedUnit l2_reads;
  SharedUnit l2_writes;
  SharedUnit dram;
  double dram_bytes = 0;
  double loaded_sectors = 0;
  double l1_misses = 0;
  double l1_fills = 0;  ///< Lines.
  double l2_misses = 0;
  std::optional<double> first_atomic_at;

 private:
  struct Place {
    std::uint64_t tag = 0;
    std::uint32_t allocation = 0;
    bool is_common = false;
    bool is_first = false;
  };
  struct Miss {
    double cost = 0;  ///< The part of its bytes that DRAM moves for this SM.
    bool waits = false;
  };

  [[nodiscard]] Place place_of(const LineUse& use, const Origin& origin) const;
  double send(double now, double cycles);
  double ask_l2(const Place& place, unsigned sectors, double now);
  double read_l2(const Place& place, unsigned sectors, const Origin& origin, double now);
  double fetch(const Place& place, unsigned sectors, const Origin& origin, double now,
               bool in_pairs = true);
  Miss judge_miss(const Place& place, const Origin& origin, double halves);
  void dirty(const Place& place, unsigned sectors, double now);
  void write_back(const Cache::Line& line, double now);
  double read_dram(double bytes, double pages, double now);
  double write_dram(double lines, double bytes_in_each, double pages_for_each, double now);
  double wait_behind_others(double now);
  double draw();

  const Recording& recording_;
  const TimingParameters& parameters_;
  Surroundings around_;
  double read_cycles_;  // Of this SM's share of the L2: for half a line, as is the next.
  double write_cycles_;
  double atomic_cycles_;  // For a sector.
  Cache l1_;
  Cache l2_;
  Cache dirty_;
  Cache pages_;
  Cache pending_stores_;
  std::optional<Cache> packed_;
  std::vector<double> touched_;  // For each scattered allocation: halves, by all SMs.
  double packed_bytes_ = 0;      // That are dirty.
  double held_until_ = 0;
  // The part of the time that DRAM has lately been busy, and busy with writes.
  double load_ = 0;
  double write_load_ = 0;
  double load_at_ = 0;
  double counted_ = 0;
  double write_cycles_since_ = 0;
  double quantile_ = 0;  // Of the present request.
  std::uint64_t draws_ = 0;
};

}  // namespace ptxlab::model

// What the rest of the GPU means for one SM: its share of the L2 and of DRAM, and which of its data
// other SMs fetch or write too.
#pragma once

#include "ptxlab/timing.hpp"
#include "runtime/instruments/recording/recording.hpp"

namespace ptxlab::model {

/// How a grid lies on a GPU.
struct Placing {
  double columns = 1;  ///< Of the grid.
  double blocks = 1;
  double sms = 1;  ///< That can take its blocks.
  std::uint64_t on_busiest = 1;
  std::uint32_t capacity = 1;  ///< Blocks that fit on an SM.
  std::uint32_t resident = 1;
  double local_bytes = 0;  ///< For each block.

  [[nodiscard]] double wave() const { return std::min(blocks, capacity * sms); }
  [[nodiscard]] double covered(const Footprint& footprint, double count) const {
    return footprint.of(std::min(count, columns), std::max(count / columns, 1.0));
  }
};

struct Surroundings {
  /// Of what a block is the first on its SM to touch, the parts that cost DRAM something.
  struct Sharing {
    double fetched = 1;
    double opened = 1;  ///< Of its pages.
    /// Of a later wave's reads: those that wait for DRAM, though another SM may have asked first.
    double awaited = 1;
    double requests = 1;  ///< The part that reach the L2: neighbouring SMs ask for a line as one.
    double early = 0;     ///< Of its lines: those that some block's first requests have fetched.
    double written = 1;
    double sectors_in_line = 4;  ///< That are written, as are the next two.
    double pages_for_line = 0.25;
    double refilled = 0;  ///< Of its written lines: those whose partial sectors DRAM must fill.
    /// For a scattered one: its halves of lines, and the part of them that the L2 can keep.
    double range = 0;
    double kept = 1;
    /// As `fetched` and `written`, if the data lay side by side.
    double fetched_words = 1;
    double written_words = 1;
  };

  std::vector<Sharing> allocations;  ///< Local memory comes last.
  double share = 1;                  ///< Of the whole GPU's rates.
  double cold = 1;                   ///< The part of the data that the launch does not find cached.
  bool is_warm = false;              ///< The L2 starts as the same launch leaves it.
  double l1_bytes = 0;
  double l2_bytes = 0;
  double dirty_bytes = 0;
  double dram_bytes_per_cycle = 0;  ///< For this SM, while all only read.
  double mixing = 1;  ///< How much longer a byte takes for the turns between reading and writing.
};

Surroundings surroundings_of(const Recording& recording, const Placing& placing,
                             const GpuModel& gpu, const TimingParameters& parameters,
                             CacheState cache);

}  // namespace ptxlab::model

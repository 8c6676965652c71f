// What a few blocks of a launch did, in enough detail to replay them on any GPU.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/instruments/observed_module.hpp"

namespace ptxlab {
namespace model {

using instruments::ObservedModule;
using instruments::SiteId;

/// The part of one 128-byte line that a request touches.
struct LineUse {
  std::uint64_t line = 0;
  std::uint32_t words = 0;  ///< A bit for each.
  std::uint16_t allocation = 0;
  /// Of an atomic: the L2 updates a sector at a time, and lanes that share a word take turns.
  std::uint8_t turns = 0;
  bool is_common : 1 = false;  ///< Blocks all over the grid touch this same line.
  bool is_first : 1 = false;   ///< It is in the first request of its warp to the allocation.
};

/// A bit for each sector that has any of the words of a line.
inline unsigned sectors_of(std::uint32_t words) {
  unsigned sectors = 0;
  for (unsigned i = 0; i < 4; ++i) sectors |= (words >> 8 * i & 0xff) != 0 ? 1U << i : 0;
  return sectors;
}

/// The same for each half of the line.
inline unsigned halves_of(unsigned sectors) {
  return ((sectors & 3) != 0 ? 1 : 0) | (sectors > 3 ? 2 : 0);
}

struct Request {
  enum class Role : std::uint8_t {
    lanes,    ///< Each lane has an address.
    remote,   ///< They are in another block's shared memory. `amount` is the sectors.
    bulk,     ///< One end of a bulk copy.
    operand,  ///< A `wgmma` reads `amount` bytes of shared memory.
    signal,   ///< It helps to complete an mbarrier's phase, whose number is `amount`.
    await,    ///< It waits for that.
  };

  SiteId site = 0;
  cpu::AccessSpace space = cpu::AccessSpace::global;
  cpu::AccessKind kind = cpu::AccessKind::load;
  Role role = Role::lanes;
  std::uint8_t bytes = 0;  ///< For each lane.
  /// As it is, and widened to 8 and to 16 bytes. The L1 has the banks of shared memory, and
  /// constant memory serves one address at a time.
  std::array<std::uint8_t, 3> wavefronts{};
  std::uint8_t repeats = 1;  ///< The most lanes of an atomic that share an address.
  std::uint32_t first_line = 0;
  std::uint32_t lines = 0;  ///< Of global, local or constant memory.
  /// For the source of a `cp.async`: the pairs of lanes that read one sector and write two.
  std::uint32_t amount = 0;

  [[nodiscard]] unsigned wavefronts_at(unsigned width) const {
    return wavefronts[width <= bytes || width < 8 ? 0 : width == 8 ? 1 : 2];
  }
};

/// One pass through a run: instructions that a warp always executes together.
struct Pass {
  SiteId run = 0;  ///< Its first instruction.
  std::uint32_t first_request = 0;
  std::uint32_t lanes = 0;
};

struct WarpStream {
  std::vector<Pass> passes;
  std::vector<Request> requests;
  std::vector<LineUse> lines;
  std::uint64_t instructions = 0;
  bool is_cut_short = false;

  /// Where the requests of a pass, or the end of the last, are.
  [[nodiscard]] std::uint32_t first_request_of(std::size_t pass) const {
    return pass < passes.size() ? passes[pass].first_request : requests.size();
  }
  [[nodiscard]] std::span<const LineUse> lines_of(const Request& request) const {
    return std::span(lines).subspan(request.first_line, request.lines);
  }
};

using BlockStream = std::vector<WarpStream>;

/// How the code falls into runs, and which shared loads lie side by side. By `SiteId`.
struct Layout {
  struct Site {
    std::uint16_t run_length = 0;  ///< Not 0 if a run begins here.
    bool heads_loop = false;
    bool is_unrolled = false;       ///< The run that begins here is a loop that ptxas unrolls.
    bool may_diverge = false;       ///< A branch on something that can differ between lanes.
    bool is_summed = false;         ///< An atomic for which ptxas combines the lanes' values first.
    SiteId merges_into = 0;         ///< The first load of its group, which may be itself.
    std::uint8_t merged_bytes = 0;  ///< Of the whole group; 0 if it is in none.
    std::uint8_t merged_offset = 0;
  };
  explicit Layout(const ObservedModule& code);
  std::vector<Site> sites;
};

/// The sizes in which memory is counted. A half is of a line, and a page is the bytes that DRAM
/// keeps together.
struct Granule {
  enum Size : std::uint8_t { word, sector, half, line, page, count };
  static constexpr std::array<unsigned, count> bytes = {4, 32, 64, 128, 512};
};

/// The granules of one allocation that a rectangle of blocks reads, or writes. It is measured on
/// small rectangles and taken to be bilinear in their sides, as it is for tiles, halos and
/// matrices.
struct Footprint {
  double one_block = 0;
  std::array<std::array<double, 2>, 2> measured{};  ///< For 1 or 2 rows, of 2 or 4 blocks.
  double limit = 0;                                 ///< All that the grid can reach.

  [[nodiscard]] double of(double columns, double rows) const;
};

struct AllocationUse {
  std::array<Footprint, Granule::count> read;
  std::array<Footprint, Granule::count> written;
  Footprint first;               ///< The lines of each warp's first request.
  double atomic_turns = 0;       ///< For each block.
  std::uint64_t first_line = 0;  ///< The range that the recorded blocks touch.
  std::uint64_t lines = 0;
  bool is_wide = false;       ///< One block touches places all over that range.
  bool is_scattered = false;  ///< It does so in no pattern that its neighbour has.
};

}  // namespace model

struct Recording {
  std::shared_ptr<const model::ObservedModule> code;
  model::Layout layout;
  std::uint32_t kernel = 0;
  std::uint32_t shared_bytes = 0;
  std::vector<model::BlockStream> blocks;  ///< Spread over the grid.
  /// The warp instructions of blocks that stand for equal parts of the grid, in its order.
  std::vector<double> lengths;
  std::vector<bool> breaks_alignment;  ///< By `SiteId`: its group cannot be one wide load.
  std::vector<model::AllocationUse> allocations;
  /// The turns that each block's atomics take in the busiest slice of the L2 that most blocks
  /// update, and those of its floating-point atomics at the busiest sector.
  double contended_atomics = 0;
  double contended_floats = 0;
  std::uint32_t cluster_blocks = 1;
};

}  // namespace ptxlab

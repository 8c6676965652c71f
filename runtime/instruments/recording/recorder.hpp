// Makes a `Recording` from the events of one launch.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "runtime/instruments/lane_pattern.hpp"
#include "runtime/instruments/recording/footprints.hpp"

namespace ptxlab::model {

class Recorder {
 public:
  /// `sample` has the blocks that are to be counted, or is empty if all are.
  Recorder(const cpu::LaunchEvent& event, const std::shared_ptr<const ObservedModule>& code,
           std::span<const std::uint64_t> sample);

  /// The blocks that it needs to see, rising.
  [[nodiscard]] std::vector<std::uint64_t> blocks() const;

  /// What a block did in full.
  struct Detail {
    struct Latest {
      instruments::LanePattern pattern;
      std::array<std::uint8_t, 3> wavefronts{};
    };
    struct Phases {
      std::uint32_t open = 0;
      std::optional<std::uint32_t> completed;
    };

    BlockStream warps;
    bool is_replayed = false;  ///< Otherwise only its global accesses are wanted.
    std::vector<bool> breaks_alignment;
    std::vector<std::unique_ptr<Latest>> latest;  ///< Global, then shared, for each site.
    std::map<std::uint32_t, Phases> mbarriers;    ///< By address.
    std::uint32_t phases = 0;
  };
  /// Only the worker that runs the block uses this.
  struct Block {
    std::uint64_t instructions = 0;
    Detail* detail = nullptr;
  };
  /// Null if nothing is wanted of it.
  Block* block(std::uint64_t index);
  void record(Block& block, const cpu::InstructionEvent& event) const;
  void record(Block& block, const cpu::AccessEvent& event) const;
  void record(Block& block, const cpu::TransferEvent& event) const;
  /// A block may complete a phase for another of its cluster, so this finds the block itself.
  void record(const cpu::MbarrierEvent& event);

  std::shared_ptr<const Recording> finish(AllocationLookup find_allocation);

 private:
  void count_banks(Detail& detail, const cpu::AccessEvent& event, Request& request) const;

  std::shared_ptr<Recording> recording_;
  std::map<std::uint64_t, Detail> blocks_;
  /// The blocks whose lengths are taken: those of `measured_`, or all if that is empty.
  std::vector<Block> tallies_;
  std::vector<std::uint64_t> measured_;
  std::map<std::uint64_t, Block> other_tallies_;
  std::vector<std::vector<std::uint64_t>> patch_;  // Rows of neighbouring blocks.
  std::uint64_t most_instructions_ = 0;            // For each warp, as is `most_lines_`.
  std::uint64_t most_lines_ = 0;
  double grid_blocks_ = 0;
};

}  // namespace ptxlab::model

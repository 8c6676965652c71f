// Works out from a few blocks' addresses how the whole grid shares global memory.
#pragma once

#include "runtime/instruments/recording/recording.hpp"

namespace ptxlab::model {

inline constexpr std::uint32_t patch_columns = 4;
inline constexpr std::uint32_t patch_rows = 2;

struct SeenBlocks {
  struct Block {
    BlockStream* warps = nullptr;
    double instructions = 0;  ///< With those after its streams were cut short.
  };
  double grid_blocks = 0;
  std::vector<Block> all;
  std::vector<BlockStream*> spread;                    ///< Over the grid, in its order.
  std::vector<std::vector<const BlockStream*>> patch;  ///< Rows of neighbours.
};

using AllocationLookup = bool (*)(std::uint64_t address, cpu::AllocationEvent* allocation);

/// Completes each `LineUse`, and sets the recording's allocations and contention.
void survey_memory(const SeenBlocks& seen, AllocationLookup find_allocation, Recording& recording);

}  // namespace ptxlab::model

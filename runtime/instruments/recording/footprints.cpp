#include "runtime/instruments/recording/footprints.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <unordered_map>
#include <utility>

#include "ptx/ir/effects.hpp"
#include "ptxlab/access_cost.hpp"

namespace ptxlab::model {
namespace {

constexpr std::size_t most_allocations = 1 << 12;
constexpr std::uint64_t lines_in_a_page = Granule::bytes[Granule::page] / line_bytes;
constexpr std::uint64_t lines_between_allocations = (1ULL << 44) + 1021 * lines_in_a_page;

/// Of global memory.
template <class Block, class Visit>
void for_each_line(Block& block, Visit visit) {
  for (auto& warp : block) {
    for (const Request& request : warp.requests) {
      if (request.space != cpu::AccessSpace::global) continue;
      for (auto& use : std::span(warp.lines).subspan(request.first_line, request.lines))
        visit(request, use);
    }
  }
}

/// Returns the bytes of each. Each is moved to a place of its own, so that a modelled time does not
/// depend on where the host put it.
std::vector<double> name_allocations(const SeenBlocks& seen, AllocationLookup find_allocation) {
  std::map<std::uint64_t, std::size_t> numbers;
  std::vector<double> sizes;
  cpu::AllocationEvent latest;
  std::size_t number = 0;
  for (const SeenBlocks::Block& block : seen.all) {
    for_each_line(*block.warps, [&](const Request&, LineUse& use) {
      if (const std::uint64_t address = use.line * line_bytes;
          address - latest.address >= latest.bytes) {
        // What has been freed since is lumped together, with no bound on its size.
        if (numbers.size() + 1 >= most_allocations || !find_allocation(address, &latest))
          latest = {};
        number = numbers.try_emplace(latest.address, numbers.size()).first->second;
        sizes.resize(numbers.size());
        sizes[number] = latest.bytes == 0 ? 1e18 : static_cast<double>(latest.bytes);
      }
      use.allocation = number;
      use.line += (number + 1) * lines_between_allocations - latest.address / line_bytes;
    });
  }
  return sizes;
}

struct LineRange {
  std::uint64_t first = UINT64_MAX;
  std::uint64_t last = 0;

  void add(std::uint64_t line) { *this = {std::min(first, line), std::max(last, line)}; }
  [[nodiscard]] std::uint64_t size() const { return first > last ? 0 : last - first + 1; }
};

/// For each allocation: whether most of one block's lines are not those of its neighbour, moved by
/// one distance for each instruction.
std::vector<bool> find_irregular(const std::vector<const BlockStream*>& row, std::size_t count) {
  constexpr std::size_t most_compared = 256;
  std::vector<bool> irregular(count);
  if (row.size() < 2) return irregular;
  std::map<std::pair<SiteId, std::uint16_t>, std::array<std::vector<std::int64_t>, 2>> sites;
  for (const std::size_t side : {0, 1}) {
    for_each_line(*row[row.size() / 2 - 1 + side], [&](const Request& request, const LineUse& use) {
      std::vector<std::int64_t>& lines = sites[{request.site, use.allocation}][side];
      if (lines.size() < most_compared) lines.push_back(static_cast<std::int64_t>(use.line));
    });
  }
  std::vector<int> balance(count);
  for (const auto& [key, sides] : sites) {
    const auto& [left, right] = sides;
    for (std::size_t i = 1; i < std::min(left.size(), right.size()); ++i) {
      const std::int64_t change = (right[i] - left[i]) - (right[i - 1] - left[i - 1]);
      balance[key.second] += std::abs(change) > 2 ? 1 : -1;
    }
  }
  for (std::size_t i = 0; i < count; ++i) irregular[i] = balance[i] > 0;
  return irregular;
}

void measure_ranges(const SeenBlocks& seen, const std::vector<double>& sizes,
                    std::vector<AllocationUse>& uses) {
  std::vector<LineRange> whole(uses.size());
  std::vector<std::uint64_t> widest(uses.size());
  for (const SeenBlocks::Block& block : seen.all) {
    std::vector<LineRange> own(uses.size());
    for_each_line(*block.warps, [&](const Request&, const LineUse& use) {
      own[use.allocation].add(use.line);
      whole[use.allocation].add(use.line);
    });
    for (std::size_t i = 0; i < uses.size(); ++i) widest[i] = std::max(widest[i], own[i].size());
  }
  const std::vector<bool> irregular = find_irregular(seen.patch[0], uses.size());
  for (std::size_t i = 0; i < uses.size(); ++i) {
    AllocationUse& use = uses[i];
    use.first_line = whole[i].first;
    use.lines = whole[i].size();
    use.is_wide = 2 * widest[i] > use.lines;
    use.is_scattered = irregular[i] && use.is_wide;
    // The blocks that were not seen reach somewhat further than those that were.
    const double margin = std::max(2.0, 32 / static_cast<double>(seen.spread.size()));
    const double reach = std::min(sizes[i], margin * line_bytes * static_cast<double>(use.lines));
    for (std::size_t granule = 0; granule < Granule::count; ++granule)
      use.read[granule].limit = use.written[granule].limit =
          std::ceil(reach / Granule::bytes[granule]);
  }
}

/// A permutation such as `i * K % N` moves every block alike, but fills the L2 as a random one
/// does. Strides that are large powers of two do not: they come back to a line only after all the
/// others.
void find_permutations(const SeenBlocks& seen, std::vector<AllocationUse>& uses) {
  constexpr std::uint64_t large_stride = 32;  // In lines.
  std::vector<std::uint64_t> strides(uses.size());
  for (const WarpStream& warp : *seen.spread[0]) {
    for (const Request& request : warp.requests) {
      if (request.space != cpu::AccessSpace::global) continue;
      for (const LineUse& use : warp.lines_of(request))
        strides[use.allocation] |= use.line - warp.lines[request.first_line].line;
    }
  }
  for (std::size_t i = 0; i < uses.size(); ++i) {
    const auto& touched =
        uses[i].read[Granule::line].one_block != 0 ? uses[i].read : uses[i].written;
    const Footprint& lines = touched[Granule::line];
    const bool is_unshared = lines.measured[0][1] > 3.5 * lines.one_block;
    uses[i].is_scattered |=
        uses[i].is_wide && is_unshared && strides[i] % large_stride != 0 &&
        touched[Granule::sector].one_block < 1.5 * lines.one_block &&
        lines.one_block * seen.grid_blocks > 1.5 * lines.limit &&
        lines.measured[1][1] >= (seen.patch.size() > 1 ? 1.75 : 1) * lines.measured[0][1];
  }
}

void mark_first_requests(BlockStream& block, std::size_t allocations) {
  for (WarpStream& warp : block) {
    std::vector<const Request*> firsts(allocations);
    std::span<WarpStream> alone(&warp, 1);
    for_each_line(alone, [&](const Request& request, LineUse& use) {
      if (firsts[use.allocation] == nullptr) firsts[use.allocation] = &request;
      use.is_first = firsts[use.allocation] == &request;
    });
  }
}

void mark_common_lines(const std::vector<BlockStream*>& spread) {
  const std::size_t compared = std::min<std::size_t>(spread.size(), 4);
  if (compared < 2) return;
  std::unordered_map<std::uint64_t, std::size_t> touched;  // By this many blocks in a row.
  for (std::size_t i = 0; i < compared; ++i) {
    for_each_line(
        *spread[i * (spread.size() - 1) / (compared - 1)], [&](const Request&, const LineUse& use) {
          const auto place = i == 0 ? touched.try_emplace(use.line).first : touched.find(use.line);
          if (place != touched.end()) place->second = i + 1;
        });
    std::erase_if(touched, [&](const auto& entry) { return entry.second <= i; });
    if (touched.empty()) return;
  }
  for (BlockStream* block : spread)
    for_each_line(
        *block, [&](const Request&, LineUse& use) { use.is_common = touched.contains(use.line); });
}

/// The distinct granules of each allocation that some blocks read, and that they write.
class GranuleCount {
 public:
  using Counts = std::array<double, Granule::count>;
  explicit GranuleCount(std::size_t allocations) : counts(allocations) {}

  void add(const BlockStream& block) {
    for_each_line(block, [&](const Request& request, const LineUse& use) {
      std::array<Page, 3>& pages = seen_[use.line / lines_in_a_page];
      if (request.kind != cpu::AccessKind::store) add(use, pages[0], counts[use.allocation][0]);
      if (request.kind != cpu::AccessKind::load) add(use, pages[1], counts[use.allocation][1]);
      if (use.is_first) add(use, pages[2], counts[use.allocation][2]);
    });
  }

  std::vector<std::array<Counts, 3>> counts;  ///< Read, written, and touched first.

 private:
  using Page = std::array<std::uint32_t, lines_in_a_page>;

  static void add(const LineUse& use, Page& seen, Counts& sums) {
    const std::uint32_t before = seen[use.line % lines_in_a_page];
    const std::uint32_t after = before | use.words;
    if (after == before) return;
    sums[Granule::word] += std::popcount(after ^ before);
    sums[Granule::sector] += std::popcount(sectors_of(after) ^ sectors_of(before));
    sums[Granule::half] +=
        std::popcount(halves_of(sectors_of(after)) ^ halves_of(sectors_of(before)));
    sums[Granule::line] += before == 0 ? 1 : 0;
    sums[Granule::page] += seen == Page{} ? 1 : 0;
    seen[use.line % lines_in_a_page] = after;
  }

  std::unordered_map<std::uint64_t, std::array<Page, 3>> seen_;
};

void measure_footprints(const std::vector<std::vector<const BlockStream*>>& patch,
                        std::vector<AllocationUse>& uses) {
  const auto note = [&](const GranuleCount& count, auto set) {
    for (std::size_t i = 0; i < uses.size(); ++i) {
      set(uses[i].first, count.counts[i][2][Granule::line]);
      uses[i].first.limit = uses[i].read[Granule::line].limit;
      for (std::size_t granule = 0; granule < Granule::count; ++granule) {
        set(uses[i].read[granule], count.counts[i][0][granule]);
        set(uses[i].written[granule], count.counts[i][1][granule]);
      }
    }
  };
  for (std::size_t rows = 1; rows <= patch_rows; ++rows) {
    GranuleCount count(uses.size());
    for (std::size_t column = 0; column < patch_columns; ++column) {
      for (std::size_t row = 0; row < rows && rows <= patch.size() && column < patch[0].size();
           ++row) {
        count.add(*patch[row][column]);
      }
      if (column == 0 && rows == 1) note(count, [](Footprint& f, double n) { f.one_block = n; });
      if (column % 2 == 0) continue;
      note(count, [&](Footprint& f, double n) {
        f.measured[rows - 1][column / 2] = rows <= patch.size() ? n : f.measured[0][column / 2];
      });
    }
  }
}

/// How many times as long it is as what was recorded of it.
double uncut(const SeenBlocks::Block& block) {
  double recorded = 0;
  for (const WarpStream& warp : *block.warps) recorded += static_cast<double>(warp.instructions);
  return block.instructions / std::max(recorded, 1.0);
}

/// The most turns that a block takes at one place of `lines` lines that most blocks update.
template <class Turns>
double find_contention(const SeenBlocks& seen, std::uint64_t lines, Turns turns_of) {
  struct Updates {
    std::size_t blocks = 0;
    const BlockStream* latest_block = nullptr;
    double turns = 0;
  };
  std::unordered_map<std::uint64_t, Updates> places;
  for (const SeenBlocks::Block& block : seen.all) {
    const double weight = uncut(block);
    for_each_line(*block.warps, [&](const Request& request, const LineUse& use) {
      if (request.kind != cpu::AccessKind::atomic) return;
      Updates& updates = places[use.line / lines];
      updates.blocks += std::exchange(updates.latest_block, block.warps) != block.warps ? 1 : 0;
      updates.turns += weight * turns_of(request, use);
    });
  }
  const std::size_t blocks = seen.all.size();
  double most = 0;
  for (const auto& [place, updates] : places) {
    // What only the patch has in common is not shared by the whole grid.
    if (4 * updates.blocks >= 3 * blocks &&
        (updates.blocks > std::size_t{patch_columns} * patch_rows || updates.blocks == blocks))
      most = std::max(most, updates.turns / static_cast<double>(blocks));
  }
  return most;
}

}  // namespace

double Footprint::of(double columns, double rows) const {
  const auto along_row = [&](const std::array<double, 2>& row) {
    return row[0] + (row[1] - row[0]) * (columns - 2) / 2;
  };
  const double one_row = along_row(measured[0]);
  const double granules = one_row + (along_row(measured[1]) - one_row) * (rows - 1);
  return std::min(std::max(granules, one_block), limit);
}

void survey_memory(const SeenBlocks& seen, AllocationLookup find_allocation, Recording& recording) {
  const std::vector<double> sizes = name_allocations(seen, find_allocation);
  recording.allocations.resize(sizes.size());
  measure_ranges(seen, sizes, recording.allocations);
  for (const SeenBlocks::Block& block : seen.all) {
    mark_first_requests(*block.warps, sizes.size());
    const double weight = uncut(block) / static_cast<double>(seen.all.size());
    for_each_line(*block.warps, [&](const Request& request, const LineUse& use) {
      if (request.kind == cpu::AccessKind::atomic)
        recording.allocations[use.allocation].atomic_turns += weight * use.turns;
    });
  }
  mark_common_lines(seen.spread);
  measure_footprints(seen.patch, recording.allocations);
  find_permutations(seen, recording.allocations);
  // One slice of the L2 holds a page, and updates its sectors in turn.
  recording.contended_atomics = find_contention(
      seen, lines_in_a_page, [](const Request&, const LineUse& use) { return use.turns; });
  recording.contended_floats =
      find_contention(seen, 1, [&](const Request& request, const LineUse& use) {
        if (!ir::is_float(recording.code->instruction(request.site).type())) return 0.0;
        return static_cast<double>(use.turns) / std::popcount(sectors_of(use.words));
      });
}

}  // namespace ptxlab::model

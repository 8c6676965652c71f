#include "runtime/model/surroundings.hpp"

#include <cmath>
#include <functional>

#include "ptxlab/access_cost.hpp"

namespace ptxlab::model {
namespace {

using Footprints = std::array<Footprint, Granule::count>;

double l1_bytes_of(const Recording& recording, const Placing& placing, const GpuModel& gpu,
                   const TimingParameters& parameters) {
  const std::uint32_t shared =
      recording.shared_bytes == 0
          ? 0
          : placing.capacity * (recording.shared_bytes + gpu.reserved_shared_per_block);
  const auto carveout =
      std::ranges::find_if(gpu.carveouts_kib, [&](auto kib) { return kib * 1024 >= shared; });
  if (parameters.l1_kib == 0) return 0;
  return 1024 *
         std::max(8.0, parameters.l1_kib - (carveout == gpu.carveouts_kib.end() ? 0 : *carveout));
}

/// In bytes of whole lines.
struct Extent {
  double own = 0;  ///< Of one SM's resident blocks.
  double wave = 0;
  double grid = 0;

  void add(const Footprint& lines, const Placing& placing) {
    own += line_bytes * std::min(lines.one_block * placing.resident, lines.limit);
    wave += line_bytes * placing.covered(lines, placing.wave());
    grid += line_bytes * placing.covered(lines, placing.blocks);
  }
  /// What one SM has of a cache, counting a line that others share as its own.
  [[nodiscard]] double part_of(double bytes, double share) const {
    return bytes * std::clamp(own / std::max(wave, 1.0), share, 1.0);
  }
};

/// Its sectors are left partly written, and were not read before.
bool is_partial(const AllocationUse& use, const auto& count) {
  return use.read[Granule::word].one_block == 0 &&
         std::invoke(count, use.written[Granule::word]) <
             7 * std::invoke(count, use.written[Granule::sector]);
}

/// The blocks that run `together` share what any of them fetches or writes.
Surroundings::Sharing sharing_of(const AllocationUse& use, const Placing& placing, double together,
                                 Granule::Size fetch) {
  const auto all = [&](const Footprint& footprint) { return placing.covered(footprint, together); };
  const auto unshared = [&](const Footprint& footprint) {
    if (footprint.one_block == 0) return 1.0;
    return std::min(1.0, all(footprint) / together / footprint.one_block);
  };
  const Footprint& read = use.read[fetch];
  const Footprints& written = use.written;
  const double wave = placing.wave();
  const double new_in_later_wave =
      together == wave ? 1
                       : (all(read) - placing.covered(read, wave)) / (together - wave) * wave /
                             std::max(placing.covered(read, wave), 1.0);
  const double lines = std::max(all(written[Granule::line]), 1.0);
  // Blocks that meet in a page only because the allocation is small do not meet there in time.
  const auto near = [&](Footprint footprint) {
    footprint.limit = INFINITY;
    return std::max(placing.covered(footprint, wave), 1.0);
  };
  const Footprint& pages = use.read[Granule::page];
  return {.fetched = unshared(read),
          .opened = std::min(1.0, near(pages) / near(read) * unshared(read) * read.one_block /
                                      std::max(pages.one_block, 1.0)),
          .awaited = std::clamp(new_in_later_wave, unshared(read), 1.0),
          .early = 4 * use.first.one_block > use.read[Granule::line].one_block
                       ? 0
                       : std::min(1.0, placing.covered(use.first, wave) /
                                           std::max(placing.covered(use.read[Granule::line], wave),
                                                    1.0)),
          .written = unshared(written[Granule::line]),
          .sectors_in_line = all(written[Granule::sector]) / lines,
          .pages_for_line =
              std::clamp(near(written[Granule::page]) / near(written[Granule::line]), 0.25, 1.0),
          .refilled = is_partial(use, all) ? unshared(written[Granule::line]) : 0,
          .fetched_words = unshared(use.read[Granule::word]),
          .written_words = unshared(written[Granule::word])};
}

}  // namespace

Surroundings surroundings_of(const Recording& recording, const Placing& placing,
                             const GpuModel& gpu, const TimingParameters& parameters,
                             CacheState cache) {
  const Extent local{placing.local_bytes * placing.resident, placing.local_bytes * placing.wave(),
                     placing.local_bytes * placing.wave()};
  Extent touched = local;
  Extent written = local;
  double read_bytes = 0;
  double scattered_bytes = 0;
  for (const AllocationUse& use : recording.allocations) {
    const Footprint& read = use.read[Granule::line];
    const Footprint& dirtied = use.written[Granule::line];
    touched.add(read.one_block > dirtied.one_block ? read : dirtied, placing);
    written.add(dirtied, placing);
    read_bytes += line_bytes * placing.covered(read, placing.blocks);
    if (use.is_scattered) scattered_bytes += line_bytes * static_cast<double>(use.lines);
  }

  // Lines that are read push out those that were written.
  const double kept = gpu.l2_bytes * parameters.l2_kept;
  const double dirty = std::min(gpu.l2_bytes * parameters.l2_dirty,
                                gpu.l2_bytes * std::lerp(parameters.l2_kept, 1, 0.5) *
                                    std::max(written.grid, 1.0) / std::max(touched.grid, 1.0));
  const bool is_warm = cache == CacheState::warm;
  const double flushed = std::max(0.0, written.grid - (is_warm ? 0 : dirty));
  // DRAM loses time whenever it turns from reading to writing.
  const double efficiency = std::lerp(
      parameters.dram_one_way_efficiency, parameters.dram_efficiency,
      std::min(1.0, 3 * std::min(read_bytes, flushed) / std::max(read_bytes + flushed, 1.0)));
  const double share = static_cast<double>(placing.on_busiest) / placing.blocks;
  // A warm cache holds somewhat more than `kept`, as a line that one SM reads needs no second copy.
  Surroundings around{
      .share = share,
      .cold = is_warm ? std::clamp(2.5 * (touched.grid / std::max(kept, 1.0) - 1.2), 0.0, 1.0) : 1,
      .is_warm = is_warm,
      .l1_bytes = l1_bytes_of(recording, placing, gpu, parameters),
      .l2_bytes = touched.part_of(touched.grid <= kept ? 4 * kept : kept, share),
      .dirty_bytes = written.part_of(dirty, share),
      .dram_bytes_per_cycle = share * parameters.dram_one_way_efficiency *
                              parameters.dram_gb_per_s * 1e3 / parameters.clock_mhz,
      .mixing = parameters.dram_one_way_efficiency / efficiency};

  const Granule::Size fetch =
      parameters.dram_fetch_bytes > sector_bytes ? Granule::half : Granule::sector;
  for (const AllocationUse& use : recording.allocations) {
    // Later waves share its data too, if the L2 can hold all that comes between two uses.
    const double whole =
        line_bytes * std::max(placing.covered(use.read[Granule::line], placing.blocks),
                              placing.covered(use.written[Granule::line], placing.blocks));
    const bool lasts = touched.wave <= kept && (!use.is_wide || whole <= kept);
    const double together = gpu.l2_bytes == 0 ? 1 : lasts ? placing.blocks : placing.wave();
    Surroundings::Sharing& sharing =
        around.allocations.emplace_back(sharing_of(use, placing, together, fetch));
    if (!use.is_scattered) {
      const Footprint& lines = use.read[Granule::line];
      const double common =
          std::clamp((4 - lines.measured[0][1] / std::max(lines.one_block, 1.0)) / 3, 0.0, 1.0);
      if (placing.columns >= 4)
        sharing.requests = std::lerp(1, 1 / parameters.l2_common_ratio, common);
      continue;
    }
    sharing.range = 2 * static_cast<double>(use.lines);
    sharing.kept = std::min(1.0, kept / scattered_bytes);
    sharing.written = std::max(0.0, 1 - gpu.l2_bytes * parameters.l2_dirty / scattered_bytes);
    sharing.pages_for_line =
        use.written[Granule::page].one_block / std::max(use.written[Granule::line].one_block, 1.0);
    sharing.sectors_in_line = use.written[Granule::sector].one_block /
                              std::max(use.written[Granule::line].one_block, 1.0);
    sharing.refilled = is_partial(use, &Footprint::one_block) ? 1 - sharing.kept : 0;
  }
  around.allocations.emplace_back();
  return around;
}

}  // namespace ptxlab::model

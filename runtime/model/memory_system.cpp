#include "runtime/model/memory_system.hpp"

#include <bit>
#include <cmath>
#include <numbers>

#include "ptxlab/access_cost.hpp"

namespace ptxlab::model {
namespace {

constexpr double half_bytes = Granule::bytes[Granule::half];
constexpr std::uint64_t page_lines = Granule::bytes[Granule::page] / line_bytes;
/// What may wait to leave the SM, in cycles and in lines that later stores can still join.
constexpr double port_queue_cycles = 128;
constexpr double port_queue_lines = 24;

double count_halves(unsigned sectors) { return std::popcount(halves_of(sectors)); }

unsigned whole_sectors(std::uint32_t words) { return ~sectors_of(~words) & 0xf; }

}  // namespace

MemorySystem::MemorySystem(const Recording& recording, const GpuModel& gpu,
                           const TimingParameters& parameters, Surroundings surroundings)
    : l2_reads{parameters.l2_latency},
      l2_writes{parameters.l2_latency},
      dram{parameters.dram_latency},
      recording_(recording),
      parameters_(parameters),
      around_(std::move(surroundings)),
      read_cycles_(half_bytes / (parameters.l2_bytes_per_cycle * around_.share * gpu.sm_count)),
      write_cycles_(read_cycles_ / parameters.l2_write_ratio),
      atomic_cycles_(1 / (parameters.atomic_sectors * around_.share * gpu.sm_count)),
      l1_(around_.l1_bytes / line_bytes),
      l2_(around_.l2_bytes / line_bytes),
      dirty_(around_.dirty_bytes / line_bytes, Cache::Victim::random),
      pages_(1024),
      pending_stores_(port_queue_lines),
      touched_(around_.allocations.size()) {}

double MemorySystem::drained_at() const {
  return std::max({port_out.free_at, l2_writes.free_at(), l2_reads.free_at(), dram.free_at()});
}

double MemorySystem::draw() { return static_cast<double>(scramble(++draws_) >> 11) * 0x1p-53; }

/// A copy of a block lies elsewhere in each allocation, except for the lines that all blocks use.
MemorySystem::Place MemorySystem::place_of(const LineUse& use, const Origin& origin) const {
  if (origin.warp) {
    return {1ULL << 62 | std::uint64_t{*origin.warp} << 40 | use.line,
            static_cast<std::uint32_t>(recording_.allocations.size())};
  }
  if (use.is_common) return {use.line, use.allocation, true, use.is_first};
  const AllocationUse& allocation = recording_.allocations[use.allocation];
  const std::uint64_t lines = (allocation.lines + page_lines - 1) / page_lines * page_lines;
  const std::uint64_t shift =
      (origin.copy * 0x9e3779b9 & UINT32_MAX) * (lines / page_lines) / (1ULL << 32) * page_lines;
  const std::uint64_t moved = use.line + shift;
  return {moved < allocation.first_line + lines ? moved : moved - lines, use.allocation, false,
          use.is_first};
}

/// The measured rate of a stream has one opening for each page in it. What arrives is written to
/// the L2.
double MemorySystem::read_dram(double bytes, double pages, double now) {
  dram_bytes += bytes;
  const double opening = parameters_.dram_read_page_bytes;
  const double cost =
      (bytes * around_.mixing + pages * opening) / (1 + opening / Granule::bytes[Granule::page]);
  return std::max(dram.take(now, cost / around_.dram_bytes_per_cycle),
                  l2_writes.take(now, bytes / half_bytes * write_cycles_));
}

/// Writes are queued, so one bank can open a page while another takes data.
double MemorySystem::write_dram(double lines, double bytes_in_each, double pages_for_each,
                                double now) {
  dram_bytes += lines * bytes_in_each;
  const double bytes = std::max(bytes_in_each, parameters_.dram_fetch_bytes) * around_.mixing;
  const double cycles = lines *
                        std::hypot(bytes, pages_for_each * parameters_.dram_write_page_bytes) /
                        around_.dram_bytes_per_cycle;
  write_cycles_since_ += cycles;
  return dram.take(now, cycles);
}

/// Other SMs' reads arrive at random, so some of this one's find a queue at their bank, or find
/// that DRAM has turned to writing. Each load is averaged over the last few round trips.
double MemorySystem::wait_behind_others(double now) {
  const double span = now - load_at_;
  if (const double window = 4 * parameters_.dram_latency; span > window / 4) {
    const double kept = std::exp(-span / window);
    load_ = std::lerp((dram.average.busy - std::exchange(counted_, dram.average.busy)) / span,
                      load_, kept);
    write_load_ = std::lerp(std::exchange(write_cycles_since_, 0) / span, write_load_, kept);
    load_at_ = now;
  }
  const double load = std::min(1.0, load_);
  return -std::log1p(-std::fmod(7 * quantile_, 1.0)) * load * load * parameters_.dram_queue_cycles +
         std::min(0.5, write_load_) * parameters_.dram_turn_cycles;
}

MemorySystem::Miss MemorySystem::judge_miss(const Place& place, const Origin& origin,
                                            double halves) {
  const Surroundings::Sharing& sharing = around_.allocations[place.allocation];
  if (origin.warp) return {1, true};
  if (sharing.range == 0) {
    const double awaited = (origin.is_first_wave || place.is_common ? 1 : sharing.awaited) *
                           (place.is_first ? 1 : 1 - sharing.early);
    return {(place.is_common ? around_.share : sharing.fetched) * around_.cold,
            quantile_ < around_.cold * awaited};
  }
  // All SMs fill the L2 from the same range, at the same rate.
  const double touched = touched_[place.allocation] += halves / around_.share;
  const double filled = around_.is_warm ? 1 : -std::expm1(-touched / sharing.range);
  const bool misses = quantile_ >= std::min(filled, sharing.kept);
  return {misses ? 1.0 : 0.0, misses};
}

/// Returns when the L2 has the sectors, plus the way back to the SM.
double MemorySystem::fetch(const Place& place, unsigned sectors, const Origin& origin, double now,
                           bool in_pairs) {
  Cache::Line& line = l2_.touch(place.tag);
  unsigned missing = sectors & ~line.valid;
  if (missing == 0) return std::max(now + parameters_.l2_latency, line.ready_at);
  const double wanted = std::popcount(missing);
  if (in_pairs && parameters_.dram_fetch_bytes > sector_bytes)
    missing = (missing | (missing & 5) << 1 | (missing & 10) >> 1) & ~line.valid;
  line.valid |= missing;
  const Surroundings::Sharing& sharing = around_.allocations[place.allocation];
  const auto [cost, waits] = judge_miss(place, origin, count_halves(missing));
  l2_misses += cost * wanted;
  double start = now;
  if (cost != 0) {
    Cache::Line& open = pages_.touch(place.tag / page_lines);
    const bool is_closed = std::exchange(open.valid, 1) == 0 || open.ready_at < now;
    const double opened = !is_closed                              ? 0
                          : sharing.range != 0 || place.is_common ? cost
                                                                  : sharing.opened * around_.cold;
    start = read_dram(cost * std::popcount(missing) * sector_bytes, opened, now);
    open.ready_at = start + parameters_.dram_latency / 2;
  }
  if (!waits) return now + parameters_.l2_latency;
  // Half of the pages belong to the far half of the L2.
  const double side = scramble(place.tag / page_lines) >> 63 != 0 ? 0.5 : -0.5;
  line.ready_at =
      start + parameters_.dram_latency + side * parameters_.far_latency + wait_behind_others(now);
  return line.ready_at;
}

double MemorySystem::ask_l2(const Place& place, unsigned sectors, double now) {
  return l2_reads.take(
      now, count_halves(sectors) * read_cycles_ * around_.allocations[place.allocation].requests);
}

double MemorySystem::send(double now, double cycles) {
  const double start = port_out.take(now, cycles);
  held_until_ = std::max(held_until_, start - port_queue_cycles);
  return start;
}

double MemorySystem::read_l2(const Place& place, unsigned sectors, const Origin& origin,
                             double now) {
  l1_misses += std::popcount(sectors);
  now = send(now, parameters_.port_request_cycles);
  now = port_in.take(now, std::popcount(sectors) * sector_bytes / parameters_.port_bytes);
  return fetch(place, sectors, origin, ask_l2(place, sectors, now));
}

double MemorySystem::load(std::span<const LineUse> lines, const Origin& origin, bool skips_l1,
                          double now) {
  double done = now + parameters_.l1_latency;
  Place latest{UINT64_MAX};
  for (const LineUse& use : lines) {
    const Place place = place_of(use, origin);
    // The lines of a scattered request hit or miss apart, unless they are neighbours.
    if (latest.tag == UINT64_MAX ||
        (around_.allocations[place.allocation].range != 0 && place.tag != latest.tag + 1))
      quantile_ = draw();
    latest = place;
    const unsigned sectors = sectors_of(use.words);
    loaded_sectors += std::popcount(sectors);
    if (skips_l1 || around_.l1_bytes == 0) {
      done = std::max(done, read_l2(place, sectors, origin, now));
      continue;
    }
    Cache::Line evicted;
    Cache::Line& line = l1_.touch(place.tag, &evicted);
    if (const unsigned missing = sectors & ~line.valid; missing != 0) {
      // A line cannot be given away while it is being filled.
      now = std::max(now, evicted.ready_at);
      held_until_ = std::max(held_until_, now);
      const unsigned filled = parameters_.l1_fill_bytes >= line_bytes ? 0xf : missing;
      loaded_sectors += std::popcount(filled & ~sectors);
      line.valid |= filled;
      ++l1_fills;
      line.ready_at = read_l2(place, filled, origin, now);
    }
    done = std::max(done, line.ready_at);
  }
  return done;
}

void MemorySystem::write_back(const Cache::Line& line, double now) {
  const Surroundings::Sharing& sharing = around_.allocations[line.allocation];
  const bool is_local = line.allocation == recording_.allocations.size();
  const double sectors = is_local ? std::popcount(line.valid) : sharing.sectors_in_line;
  const double pages = is_local && line.valid != 0xf ? 1 : sharing.pages_for_line;
  const double times = (sharing.written + sharing.refilled) * around_.cold;
  if (times == 0) return;
  const double start = write_dram(times, sectors * sector_bytes, pages, now);
  // The L2 takes no more while it has no room.
  l2_writes.burst.free_at = std::max(l2_writes.burst.free_at, start - 2 * parameters_.dram_latency);
}

/// A line costs DRAM one write, however many stores change it while it is cached.
void MemorySystem::dirty(const Place& place, unsigned sectors, double now) {
  if (place.is_common || around_.allocations[place.allocation].written == 0) return;
  Cache::Line evicted;
  Cache::Line& line = dirty_.touch(place.tag, &evicted);
  // A warm cache is full of the last launch's lines.
  if (around_.is_warm && line.valid == 0 && evicted.valid == 0)
    evicted = {sectors, place.allocation};
  line = {line.valid | sectors, place.allocation};
  if (evicted.valid != 0) write_back(evicted, now);
}

double MemorySystem::store(std::span<const LineUse> lines, const Origin& origin, double now) {
  for (const LineUse& use : lines) {
    const Place place = place_of(use, origin);
    const unsigned sectors = sectors_of(use.words);
    if (origin.warp) l1_.touch(place.tag).valid |= sectors;
    l2_.touch(place.tag).valid |= origin.warp ? sectors : whole_sectors(use.words);
    Cache::Line& pending = pending_stores_.touch(place.tag);
    if (pending.ready_at < now) pending = {};
    const double halves = count_halves(sectors | pending.valid) - count_halves(pending.valid);
    pending.valid |= sectors;
    if (halves == 0) continue;
    const double start =
        l2_writes.take(std::max(now, port_out.free_at),
                       halves * write_cycles_ / (origin.warp ? parameters_.local_write_ratio : 1));
    pending.ready_at = send(std::max(now, start - port_queue_cycles),
                            halves * half_bytes / parameters_.port_write_bytes);
    dirty(place, sectors, start);
  }
  return port_out.free_at;
}

double MemorySystem::update(std::span<const LineUse> lines, const Origin& origin, bool returns,
                            double now) {
  if (!first_atomic_at) first_atomic_at = now;
  double done = now;
  for (const LineUse& use : lines) {
    const Place place = place_of(use, origin);
    const unsigned sectors = sectors_of(use.words);
    const double turns = std::max<int>(use.turns, std::popcount(sectors));
    quantile_ = draw();
    loaded_sectors += std::popcount(sectors);
    l1_misses += std::popcount(sectors);
    double start = l2_writes.take(
        std::max(now, port_out.free_at),
        turns * atomic_cycles_ + (returns ? count_halves(sectors) * read_cycles_ / 2 : 0));
    start = std::max(start, send(std::max(now, start - port_queue_cycles),
                                 turns * sector_bytes / parameters_.port_write_bytes));
    const double ready = fetch(place, sectors, origin, start, false);
    l2_writes.burst.free_at =
        std::max(l2_writes.burst.free_at, ready - 3 * parameters_.dram_latency);
    dirty(place, sectors, start);
    // It is done where the line has its home, which is as often far as near.
    done = std::max(done,
                    std::max(ready, start + parameters_.l2_latency + parameters_.far_latency / 2) +
                        (turns - 1) * parameters_.atomic_cycles);
  }
  return returns ? done : port_out.free_at;
}

double MemorySystem::copy_in(std::span<const LineUse> lines, const Origin& origin, double now) {
  double done = now;
  quantile_ = draw();
  for (const LineUse& use : lines) {
    const unsigned sectors = sectors_of(use.words);
    loaded_sectors += std::popcount(sectors);
    l1_misses += std::popcount(sectors);
    const double start =
        port_in.take(now, std::max(parameters_.port_request_cycles,
                                   std::popcount(sectors) * sector_bytes / parameters_.bulk_bytes));
    const Place place = place_of(use, origin);
    done = std::max(done, fetch(place, sectors, origin, ask_l2(place, sectors, start)));
  }
  return done + std::max(0.0, parameters_.bulk_latency - parameters_.l2_latency);
}

double MemorySystem::reload(double sectors, double now) {
  return l2_reads.take(now, sectors / 2 * read_cycles_) + parameters_.l2_latency;
}

double MemorySystem::move_packed(std::span<const LineUse> lines, const Origin& origin, bool loads,
                                 double now) {
  if (!packed_) packed_.emplace(1 << 16);
  double bytes = 0;
  double ready = now + parameters_.l1_latency;
  std::vector<Cache::Line*> filled;
  for (const LineUse& use : lines) {
    Cache::Line& line = packed_->touch(2 * place_of(use, origin).tag + (loads ? 0 : 1));
    const unsigned fresh = use.words & ~std::exchange(line.valid, line.valid | use.words);
    bytes += bank_bytes * std::popcount(loads ? fresh : use.words);
    ready = std::max(ready, line.ready_at);
    if (fresh != 0) filled.push_back(&line);
  }
  if (bytes == 0) return ready;
  const Surroundings::Sharing& sharing = around_.allocations[lines[0].allocation];
  constexpr double page_bytes = Granule::bytes[Granule::page];
  if (!loads) {
    const double start = l2_writes.take(now, bytes / half_bytes * write_cycles_);
    packed_bytes_ += sharing.written_words * bytes * around_.cold;
    const double flushed =
        std::max(0.0, packed_bytes_ - (around_.is_warm ? 0 : around_.dirty_bytes));
    packed_bytes_ -= flushed;
    const double room = flushed == 0 ? 0
                                     : write_dram(flushed / line_bytes, line_bytes,
                                                  line_bytes / page_bytes, start) -
                                           2 * parameters_.dram_latency;
    return send(std::max({now, start - port_queue_cycles, room}),
                bytes / parameters_.port_write_bytes);
  }
  const double cost = bytes * sharing.fetched_words * around_.cold;
  const double start =
      read_dram(cost, cost / page_bytes, l2_reads.take(now, bytes / half_bytes * read_cycles_));
  quantile_ = draw();
  const bool waits = quantile_ < around_.cold * (origin.is_first_wave ? 1 : sharing.awaited);
  ready = std::max(ready, start + (waits ? parameters_.dram_latency + wait_behind_others(now)
                                         : parameters_.l2_latency));
  for (Cache::Line* line : filled) line->ready_at = ready;
  return ready;
}

}  // namespace ptxlab::model

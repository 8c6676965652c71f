#include "runtime/instruments/recording/recorder.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "ptx/ir/effects.hpp"
#include "ptxlab/access_cost.hpp"
#include "runtime/events/lanes.hpp"
#include "runtime/instruments/sampling.hpp"
#include "runtime/instruments/transfer_text.hpp"

namespace ptxlab::model {
namespace {

using cpu::AccessKind;
using cpu::AccessSpace;
using cpu::Lanes;
using Role = Request::Role;

constexpr std::uint64_t most_replayed_blocks = 16;
/// Warp instructions over all the recorded blocks. A longer launch is scaled up from its start.
constexpr std::uint64_t instruction_budget = 1 << 24;
constexpr std::uint64_t line_budget = 1 << 23;
constexpr std::uint64_t most_measured_blocks = 1 << 18;

/// Sets the turns of an atomic's lines, and returns the most lanes that share an address.
std::uint8_t count_turns(const cpu::AccessEvent& event, std::span<LineUse> lines) {
  std::array<std::uint64_t, warp_size> sorted{};
  auto* end = sorted.begin();
  for (const unsigned lane : Lanes{event.lanes}) *end++ = event.addresses[lane];
  std::sort(sorted.begin(), end);
  std::uint8_t most = 1;
  for (auto* lane = sorted.begin(); lane != end;) {
    const std::uint64_t sector = *lane / sector_bytes;
    std::uint8_t turns = 0;
    while (lane != end && *lane / sector_bytes == sector) {
      auto* const next = std::upper_bound(lane, end, *lane);
      turns = std::max<std::uint8_t>(turns, next - lane);
      lane = next;
    }
    most = std::max(most, turns);
    for (LineUse& use : lines)
      use.turns += use.line == sector * sector_bytes / line_bytes ? turns : 0;
  }
  return most;
}

/// Of `bytes` from `address` on, as far as the end of its line.
std::uint32_t words_at(std::uint64_t address, std::uint64_t bytes) {
  const std::uint64_t first = address % line_bytes;
  const std::uint64_t end = std::min<std::uint64_t>(first + bytes, line_bytes);
  return (1ULL << (end + bank_bytes - 1) / bank_bytes) - (1ULL << first / bank_bytes);
}

std::uint8_t add_lines(const cpu::AccessEvent& event, std::vector<LineUse>& lines) {
  const std::size_t first = lines.size();
  std::uint64_t highest = 0;
  for (const unsigned lane : Lanes{event.lanes}) {
    const LineUse wanted{event.addresses[lane] / line_bytes};
    // Lanes mostly rise, and then a new line need not be looked for.
    std::size_t i = wanted.line > highest ? first : lines.size();
    highest = std::max<std::uint64_t>(highest, wanted.line);
    while (i > first && lines[i - 1].line != wanted.line) --i;
    LineUse& use = i > first ? lines[i - 1] : lines.emplace_back(wanted);
    use.words |= words_at(event.addresses[lane], event.bytes);
  }
  return lines.size() - first;
}

/// Local memory is interleaved: each word of a thread's lies in a line with that of the other
/// lanes.
std::uint8_t add_local_lines(const cpu::AccessEvent& event, std::vector<LineUse>& lines) {
  std::array<std::uint64_t, warp_size> addresses{};
  cpu::AccessEvent interleaved = event;
  interleaved.addresses = addresses.data();
  interleaved.bytes = std::min(event.bytes, bank_bytes);
  std::uint8_t count = 0;
  for (std::uint32_t offset = 0; offset < std::min(event.bytes, 16U); offset += bank_bytes) {
    for (const unsigned lane : Lanes{event.lanes})
      addresses[lane] =
          (event.addresses[lane] + offset) / bank_bytes * line_bytes + lane * bank_bytes;
    count += add_lines(interleaved, lines);
  }
  return count;
}

/// A bit for each lane that is in the same sector as the next.
std::uint32_t pairs_in_sectors(const cpu::AccessEvent& event) {
  std::uint32_t pairs = 0;
  for (const unsigned lane : Lanes{event.lanes & event.lanes >> 1})
    pairs |=
        (event.addresses[lane] / sector_bytes == event.addresses[lane + 1] / sector_bytes ? 1U : 0U)
        << lane;
  return pairs;
}

/// A copy's neighbouring spans in one line make one use of it.
std::uint32_t add_spans(const cpu::TransferEvent& event, std::vector<LineUse>& lines) {
  const std::size_t first = lines.size();
  for (const auto [address, bytes] : std::span(event.spans, event.span_count)) {
    for (std::uint64_t at = address; at < address + bytes; at += line_bytes - at % line_bytes) {
      if (lines.size() == first || lines.back().line != at / line_bytes)
        lines.push_back({at / line_bytes});
      lines.back().words |= words_at(at, address + bytes - at);
    }
  }
  return lines.size() - first;
}

}  // namespace

Recorder::Recorder(const cpu::LaunchEvent& event, const std::shared_ptr<const ObservedModule>& code,
                   std::span<const std::uint64_t> sample)
    : recording_(std::make_shared<Recording>(
          Recording{code, Layout(*code), event.function, event.declared_shared_bytes})) {
  recording_->cluster_blocks = instruments::volume(event.cluster);
  const std::uint64_t count = instruments::volume(event.grid);
  grid_blocks_ = static_cast<double>(count);
  const std::uint64_t candidates = sample.empty() ? count : sample.size();
  const std::uint64_t replayed =
      std::min(candidates, std::clamp<std::uint64_t>(count / 16, 4, most_replayed_blocks));
  for (const std::uint64_t i : instruments::spread_over(candidates, replayed)) {
    blocks_[sample.empty() ? i : sample[i]].is_replayed = true;
  }

  const std::uint64_t columns = std::min(patch_columns, event.grid.x);
  const std::uint64_t all_rows = count / event.grid.x;
  patch_.resize(std::min<std::uint64_t>(patch_rows, all_rows));
  std::uint64_t first =
      (all_rows - patch_.size()) / 4 * 2 * event.grid.x + (event.grid.x - columns) / 8 * 4;
  for (std::vector<std::uint64_t>& row : patch_) {
    while (row.size() < columns) blocks_.try_emplace(row.emplace_back(first + row.size()));
    first += event.grid.x;
  }

  const std::uint64_t warps = (instruments::volume(event.block) + warp_size - 1) / warp_size;
  most_instructions_ = instruction_budget / (warps * blocks_.size());
  most_lines_ = line_budget / (warps * blocks_.size());
  measured_.assign(sample.begin(), sample.end());
  if (sample.empty() && count > most_measured_blocks)
    measured_ = instruments::spread_over(count, most_measured_blocks);
  tallies_.resize(measured_.empty() ? count : measured_.size());
  for (auto& [index, detail] : blocks_) {
    detail.warps.resize(warps);
    detail.breaks_alignment.resize(code->size());
    detail.latest.resize(2 * std::size_t{code->size()});
    Block* const tally = block(index);
    (tally != nullptr ? *tally : other_tallies_[index]).detail = &detail;
  }
}

std::vector<std::uint64_t> Recorder::blocks() const {
  std::vector<std::uint64_t> indices;
  indices.reserve(blocks_.size());
  for (const auto& [index, block] : blocks_) indices.push_back(index);
  return indices;
}

Recorder::Block* Recorder::block(std::uint64_t index) {
  if (measured_.empty()) return &tallies_[index];
  const auto place = std::ranges::lower_bound(measured_, index);
  if (place != measured_.end() && *place == index) return &tallies_[place - measured_.begin()];
  const auto other = other_tallies_.find(index);
  return other == other_tallies_.end() ? nullptr : &other->second;
}

void Recorder::record(Block& block, const cpu::InstructionEvent& event) const {
  const SiteId site = recording_->code->id(event.site);
  const std::uint16_t length = recording_->layout.sites[site].run_length;
  if (length == 0) return;
  block.instructions += length;
  if (block.detail == nullptr) return;
  WarpStream& warp = block.detail->warps[event.warp.warp];
  warp.is_cut_short = warp.instructions >= most_instructions_ || warp.lines.size() >= most_lines_;
  if (warp.is_cut_short) return;
  warp.instructions += length;
  if (block.detail->is_replayed)
    warp.passes.push_back({site, static_cast<std::uint32_t>(warp.requests.size()), event.arrived});
}

void Recorder::count_banks(Detail& detail, const cpu::AccessEvent& event, Request& request) const {
  const LaneAddresses addresses(event.addresses, warp_size);
  const bool is_shared = event.space == AccessSpace::shared;
  std::unique_ptr<Detail::Latest>& latest = detail.latest[2 * request.site + (is_shared ? 1 : 0)];
  if (!latest) latest = std::make_unique<Detail::Latest>();
  if (!latest->pattern.repeats(event, 16)) {
    // Only in shared memory do the phases of a wide load merge.
    const bool merges = is_shared && event.kind == AccessKind::load;
    const unsigned bytes = std::min(event.bytes, 16U);
    latest->wavefronts.fill(count_wavefronts(addresses, event.lanes, bytes, merges).wavefronts);
    for (const unsigned wide : {8U, 16U}) {
      if (is_shared && wide > bytes && event.kind != AccessKind::atomic) {
        latest->wavefronts[wide / 8] =
            instruments::count_widened(addresses, event.lanes, wide, merges).wavefronts;
      }
    }
  }
  request.wavefronts = latest->wavefronts;

  const Layout::Site& site = recording_->layout.sites[request.site];
  if (site.merged_bytes == 0 || site.merges_into != request.site) return;
  std::uint64_t misplaced = 0;
  for (const unsigned lane : Lanes{event.lanes}) misplaced |= addresses[lane] - site.merged_offset;
  if (misplaced % site.merged_bytes != 0) detail.breaks_alignment[request.site] = true;
}

void Recorder::record(Block& block, const cpu::AccessEvent& event) const {
  if (block.detail == nullptr) return;
  Detail& detail = *block.detail;
  WarpStream& warp = detail.warps[event.warp.warp];
  const bool is_wanted = event.space == AccessSpace::global ||
                         (detail.is_replayed && event.space != AccessSpace::parameter);
  if (!is_wanted || warp.is_cut_short || event.stage >= cpu::Stage::landed || event.lanes == 0)
    return;
  Request request{.site = recording_->code->id(event.site),
                  .space = event.space,
                  .kind = event.kind,
                  .bytes = static_cast<std::uint8_t>(event.bytes),
                  .first_line = static_cast<std::uint32_t>(warp.lines.size())};
  if (event.owner != event.warp.block) {
    request.role = Role::remote;
    request.amount =
        count_sectors(LaneAddresses(event.addresses, warp_size), event.lanes, event.bytes).sectors;
  } else if (event.space == AccessSpace::local) {
    request.lines = add_local_lines(event, warp.lines);
    request.wavefronts.fill((event.bytes + bank_bytes - 1) / bank_bytes);
  } else {
    if (event.space != AccessSpace::shared) request.lines = add_lines(event, warp.lines);
    const std::span<LineUse> lines = std::span(warp.lines).subspan(request.first_line);
    if (event.kind == AccessKind::atomic) {
      if (!recording_->layout.sites[request.site].is_summed)
        request.repeats = count_turns(event, lines);
      for (LineUse& use : lines) use.turns = std::max<unsigned>(use.turns, 1);
    }
    if (event.space == AccessSpace::constant) {
      request.wavefronts.fill(
          count_sectors(LaneAddresses(event.addresses, warp_size), event.lanes, sector_bytes)
              .ideal_sectors);
    } else if (detail.is_replayed) {
      count_banks(detail, event, request);
    }
  }
  const bool follows_source = event.space == AccessSpace::shared && !warp.requests.empty() &&
                              warp.requests.back().site == request.site &&
                              warp.requests.back().space == AccessSpace::global;
  if (event.bytes == 16 && (follows_source || event.space == AccessSpace::global) &&
      is_async_copy(recording_->code->instruction(request.site))) {
    const std::uint32_t pairs = pairs_in_sectors(event);
    if (follows_source) {
      warp.requests.back().amount &= ~pairs;
    } else {
      request.amount = pairs;
    }
  }
  warp.requests.push_back(request);
}

void Recorder::record(Block& block, const cpu::TransferEvent& event) const {
  if (block.detail == nullptr) return;
  Detail& detail = *block.detail;
  WarpStream& warp = detail.warps[event.warp.warp];
  if (warp.is_cut_short) return;
  Request request{.site = recording_->code->id(event.site),
                  .space = event.space,
                  .kind = event.kind,
                  .role = Role::bulk,
                  .first_line = static_cast<std::uint32_t>(warp.lines.size())};
  const auto bytes = static_cast<std::uint32_t>(instruments::bytes_of(event));
  const bool is_own = event.owner == event.warp.block;
  if (event.space == AccessSpace::global) {
    request.lines = add_spans(event, warp.lines);
    for (LineUse& use : std::span(warp.lines).last(request.lines)) use.turns = 1;
  } else if (event.matrix != 0) {
    // A warpgroup reads B once for its four warps.
    request.role = Role::operand;
    request.amount = event.matrix == 'B' ? bytes / 4 : bytes;
  } else if (is_own || warp.requests.empty() || warp.requests.back().site != request.site) {
    request.amount = bytes;
  } else {
    // What a multicast sends to other blocks costs nothing more.
    if (warp.requests.back().kind != AccessKind::load || warp.requests.back().lines != 0) return;
    request.role = Role::remote;
    request.amount = bytes / sector_bytes;
  }
  warp.requests.push_back(request);
  if (event.kind != AccessKind::load && event.space == AccessSpace::shared && is_own &&
      event.completion == cpu::Completion::mbarrier) {
    warp.requests.push_back({.site = request.site,
                             .space = event.space,
                             .role = Role::signal,
                             .amount = detail.mbarriers[event.mbarrier.address].open});
  }
}

void Recorder::record(const cpu::MbarrierEvent& event) {
  const Block* const owner = block(event.mbarrier.owner);
  if (owner == nullptr || owner->detail == nullptr || !owner->detail->is_replayed) return;
  Detail& detail = *owner->detail;
  Detail::Phases& phases = detail.mbarriers[event.mbarrier.address];
  const auto add = [&](Role role, std::uint32_t phase) {
    WarpStream& warp = detail.warps[event.warp.warp];
    if (event.mbarrier.owner != event.warp.block || warp.is_cut_short) return;
    warp.requests.push_back({.site = recording_->code->id(event.site),
                             .space = AccessSpace::shared,
                             .role = role,
                             .amount = phase});
  };
  using enum cpu::MbarrierEvent::Kind;
  switch (event.kind) {
    case initialised: phases = {++detail.phases}; break;
    case phase_complete: phases = {++detail.phases, phases.open}; break;
    case arrival: add(Role::signal, phases.open); break;
    case wait_passed:
      if (phases.completed) add(Role::await, *phases.completed);
      break;
  }
}

std::shared_ptr<const Recording> Recorder::finish(AllocationLookup find_allocation) {
  SeenBlocks seen{grid_blocks_};
  for (auto& [index, detail] : blocks_) {
    seen.all.push_back({&detail.warps, static_cast<double>(block(index)->instructions)});
    if (detail.is_replayed) seen.spread.push_back(&detail.warps);
  }
  for (const std::vector<std::uint64_t>& row : patch_) {
    seen.patch.emplace_back();
    for (const std::uint64_t index : row) seen.patch.back().push_back(&blocks_.at(index).warps);
  }
  survey_memory(seen, find_allocation, *recording_);
  for (const Block& tally : tallies_)
    recording_->lengths.push_back(static_cast<double>(tally.instructions));
  recording_->breaks_alignment.resize(recording_->code->size());
  for (auto& [index, block] : blocks_) {
    if (!block.is_replayed) continue;
    for (SiteId site = 0; site < recording_->code->size(); ++site) {
      if (block.breaks_alignment[site]) recording_->breaks_alignment[site] = true;
    }
    recording_->blocks.push_back(std::move(block.warps));
  }
  return std::move(recording_);
}

}  // namespace ptxlab::model

// Decides how a trial treats an access or a barrier.
#include "runtime/cpu/program/program.hpp"
#include "runtime/instruments/check/worker_check.hpp"

namespace ptxlab::instruments {
namespace {

Stamp use_of(const cpu::AccessEvent& event) {
  if (event.kind == cpu::AccessKind::load) return reading;
  if (event.kind == cpu::AccessKind::store || event.ordering == cpu::Ordering::weak) return writing;
  const bool is_narrow =
      event.scope == cpu::Scope::block && event.space == cpu::AccessSpace::global;
  return is_narrow ? updating | exclusive : updating;
}

}  // namespace

/// Which block that was depends on the number of workers.
void WorkerCheck::note_leftovers() {
  if (is_parallel()) trial_->abandon_for(&Caution::is_serial);
}

void WorkerCheck::screen_local(Access& access) {
  const cpu::AccessEvent& event = access.event;
  access.block.local_writers.resize(warps_);
  std::vector<cpu::Mask>& writers = access.block.local_writers[event.warp.warp];
  cpu::Mask unwritten = 0;
  const auto visit = [&](std::uint64_t address, cpu::Mask lanes) {
    if (address >= cpu::max_local_bytes) return;  // It is about to fault.
    if (writers.size() < address + event.bytes) writers.resize(address + event.bytes);
    for (cpu::Mask& written : std::span(writers).subspan(address, event.bytes)) {
      if (event.kind == cpu::AccessKind::store) written |= lanes;
      unwritten |= lanes & ~written;
    }
  };
  for (const HalfAccess& half : access.halves()) {
    if (half.pattern == HalfAccess::Pattern::broadcast) {
      visit(half.address, half.lanes);
    } else {
      for (const unsigned lane : cpu::Lanes{half.lanes})
        visit(event.addresses[lane], cpu::lane_bit(lane));
    }
  }
  if (unwritten != 0) note_leftovers();
}

void WorkerCheck::screen(Access& access) {
  const cpu::AccessEvent& event = access.event;
  if (event.space == cpu::AccessSpace::shared) {
    if (event.stage == cpu::Stage::issued || event.stage == cpu::Stage::landed)
      return trial_->abandon_for(&Caution::shadows_shared);
  } else if (!shared_screen_ && access.observes()) {
    // What it acquires would bear on the shadows of shared memory.
    trial_->abandon_for(&Caution::rules_out_trials);
  }
  const Stamp use = use_of(event);
  if (!(access.sole_region != no_tag ? screen_region(access, use) : screen_regions(access, use))) {
    *event.refused |= event.lanes;
    return;
  }
  check_written(access);  // Only now, since stamping saves which bytes had been written.
}

bool WorkerCheck::screen_regions(const Access& access, Stamp use) {
  Access part = access;
  for (cpu::Mask rest = access.lanes; rest != 0; rest &= ~part.lanes) {
    part.sole_region = access.regions[cpu::first_lane(rest)];
    part.lanes = 0;
    for (const unsigned lane : cpu::Lanes{rest})
      part.lanes |= access.regions[lane] == part.sole_region ? cpu::lane_bit(lane) : 0;
    part.known_halves.reset();
    if (!screen_region(part, use)) return false;
  }
  return true;
}

inline bool WorkerCheck::screen_region(Access& access, Stamp use) {
  const Tag tag = access.sole_region;
  const cpu::AccessEvent& event = access.event;
  if (event.space == cpu::AccessSpace::shared) {
    if (const Region& region = regions_[tag]; shared_screen_->needs_stamps(region, use)) {
      shared_screen_->stamp(region, event, access.halves(), use);
    } else if (access.may_be_permitted) {
      permit(access, cpu::Permit::Term::barrier);
    }
    return true;
  }
  if (use != reading || global_screen_->needs_stamps_to_read(tag)) {
    return global_screen_->stamp(tag, event, access.halves(), access.block.epochs, use,
                                 access.intent.combination);
  }
  if (access.may_be_permitted) permit(access, cpu::Permit::Term::run);
  return true;
}

/// An epoch ends at a barrier for which all the block's remaining threads have waited.
void WorkerCheck::screen_barrier(const cpu::SyncEvent& event, Block& block, bool waits) {
  const std::uint32_t bit = 1U << event.barrier;
  if (event.kind == cpu::SyncKind::barrier_arrive) {
    if (event.threads != 0 || !waits) block.partial_barriers |= bit;
    return;
  }
  if ((std::exchange(block.partial_barriers, block.partial_barriers & ~bit) & bit) != 0) return;
  if (shared_screen_) shared_screen_->begin_epoch();
  // The blocks of a cluster take turns, so the epochs of one would not lie together.
  if (cluster_blocks_ == 1) global_screen_->begin_epoch(block.epochs);
}

}  // namespace ptxlab::instruments

// Decides how a trial treats an access or a barrier.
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
  if (access.sole_region != no_tag) return screen_region(access, use);
  for (cpu::Mask rest = access.lanes; rest != 0; rest &= ~access.lanes) {
    const Tag tag = access.regions[cpu::first_lane(rest)];
    access.lanes = 0;
    for (const unsigned lane : cpu::Lanes{rest})
      access.lanes |= access.regions[lane] == tag ? cpu::lane_bit(lane) : 0;
    access.known_halves.reset();
    access.sole_region = tag;
    screen_region(access, use);
  }
}

inline void WorkerCheck::screen_region(Access& access, Stamp use) {
  const Tag tag = access.sole_region;
  const cpu::AccessEvent& event = access.event;
  if (event.space == cpu::AccessSpace::shared) {
    if (const Region& region = regions_[tag]; shared_screen_->needs_stamps(region, use)) {
      shared_screen_->stamp(region, event, access.halves(), use);
    } else if (access.may_be_permitted) {
      permit(access, cpu::Permit::Term::barrier);
    }
  } else if (use == reading && !global_screen_->needs_stamps_to_read(tag)) {
    if (access.may_be_permitted) permit(access, cpu::Permit::Term::run);
  } else if (!global_screen_->stamp(tag, event, access.halves(), access.block.epochs, use,
                                    access.intent.combination)) {
    *event.refused |= event.lanes;
    return;
  }
  check_written(access);  // Only now, since stamping saves which bytes had been written.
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

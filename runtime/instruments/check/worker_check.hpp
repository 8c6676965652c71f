// Checks the blocks that one worker runs. Unless the run is a trial, that is all of them.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/instruments/check/accumulators.hpp"
#include "runtime/instruments/check/async_order.hpp"
#include "runtime/instruments/check/call_stacks.hpp"
#include "runtime/instruments/check/convergence.hpp"
#include "runtime/instruments/check/global_screen.hpp"
#include "runtime/instruments/check/intent.hpp"
#include "runtime/instruments/check/provenance.hpp"
#include "runtime/instruments/check/races.hpp"
#include "runtime/instruments/check/shared_screen.hpp"

namespace ptxlab::instruments {

/// What the checker works out once for each kernel.
struct CheckedCode {
  CheckedCode(std::shared_ptr<const ObservedModule> module, std::uint32_t kernel);

  InlinedKernel code;
  std::vector<Intent> intents = find_intents(code);
  std::vector<bool> loop_tests = find_loop_tests(code);
  ProvenancePlan plan{code};
  bool checks_accumulators = Accumulators::are_needed(code);
  bool has_transfers = false;
  bool can_be_undone = true;  ///< It changes nothing but by the accesses that have events.
  std::vector<bool> fences_async_proxy;
};

/// What the checker works out once for each launch.
struct CheckedLaunch {
  CheckedLaunch(const cpu::LaunchEvent& begun, std::shared_ptr<const CheckedCode> kernel,
                Allocations& allocations, std::mutex& their_mutex, const CheckOptions& options);

  const cpu::LaunchEvent& event;
  std::shared_ptr<const CheckedCode> checked;
  std::mutex& mutex;  ///< Guards the allocations.
  bool bounds_only;
  LaunchRegions regions;  ///< Each worker goes on from a copy.
  FixedTags tags;
};

class WorkerCheck {
 public:
  /// `trial` may be null. It is worker number `worker` of `workers`.
  WorkerCheck(const CheckedLaunch& launch, Trial* trial, std::uint32_t worker,
              std::uint32_t workers);

  void begin_block(const cpu::BlockEvent& event);
  void end_block(const cpu::BlockEvent& event);
  void before_instruction(const cpu::InstructionEvent& event);
  void after_instruction(const cpu::InstructionEvent& event);
  void access(const cpu::AccessEvent& event);
  void sync(const cpu::SyncEvent& event);
  void passed_limit(const cpu::LimitEvent& event);
  void transfer(const cpu::TransferEvent& event);
  void mbarrier(const cpu::MbarrierEvent& event);
  void forget(const cpu::AllocationEvent& event) {
    global_shadow_.clear(event.address, event.bytes);
  }
  void undo() { global_screen_->undo(); }
  std::vector<Finding> finish(const cpu::LaunchEvent& event);

 private:
  struct Block {
    Convergence convergence;
    std::vector<CallStacks> calls;
    BlockOrder order;
    Shadow shadow;
    WrittenBytes written;
    std::vector<std::uint32_t> written_up_to;  ///< By slot: an address with no gap before it.
    Epochs epochs;                             ///< For global memory, in a trial.
    std::uint32_t partial_barriers = 0;        ///< A bit for each at which not all the block waits.
    /// In a parallel trial: for each warp and byte of local memory, the lanes that have written it.
    std::vector<std::vector<cpu::Mask>> local_writers;
    std::vector<TagRow> tags;
    std::vector<Accumulators> accumulators;
    BlockAsync async;
  };

  /// An access on its way through the checks.
  struct Access {
    const cpu::AccessEvent& event;
    SiteId site;
    const Intent& intent;
    Block& block;
    Block& owner;                   ///< Of the shared memory.
    cpu::Mask lanes;                ///< Those that have passed so far.
    Tag sole_region = no_tag;       ///< Set if all lanes are in bounds, and in the same region.
    const Tag* regions = nullptr;   ///< Each lane's, unless they are all `sole_region`.
    bool may_be_permitted = false;  ///< It is a load that would be treated alike in any warp.
    std::optional<Halves> known_halves;

    [[nodiscard]] Tag region(unsigned lane) const {
      return regions != nullptr ? regions[lane] : sole_region;
    }
    const Halves& halves() {
      return known_halves ? *known_halves : known_halves.emplace(halves_of(event, lanes));
    }
    /// Of neighbours that load from one address, the first and the last stand for all.
    [[nodiscard]] cpu::Mask distinct() const;
    [[nodiscard]] bool observes() const { return event.observes && intent.is_observed; }
    [[nodiscard]] unsigned element_bytes() const { return event.bytes / intent.elements; }
    [[nodiscard]] Actor actor(unsigned lane) const {
      return {site, key_of(event.warp.block, event.warp.warp), lane};
    }
  };

  struct Transfer {
    const cpu::TransferEvent& event;
    Actor actor;
    Block& block;
    Block& owner;
    Tag region = no_tag;
  };

  /// The later side of a race.
  struct Racer {
    Actor actor;
    std::string action;
    Tag region = no_tag;
    Plane plane = plain_read;
    const cpu::TransferEvent* transfer = nullptr;
  };

  Block& block_at(std::uint64_t index) {
    if (index != current_index_) {
      current_index_ = index;
      current_ = blocks_.at(index).get();
    }
    return *current_;
  }
  TagRow* tags_of(Block& block, std::uint32_t warp) const {
    return block.tags.data() + std::size_t{warp} * checked_->plan.rows;
  }

  /// A trial has the allocations to itself.
  [[nodiscard]] std::unique_lock<std::mutex> lock_allocations_if(bool is_needed) const {
    return is_needed && trial_ == nullptr ? std::unique_lock(mutex_)
                                          : std::unique_lock<std::mutex>();
  }

  void after_instruction_at(const cpu::InstructionEvent& event, SiteId site, Block& block);
  void access_at(const cpu::AccessEvent& event, SiteId site, Block& block);
  [[nodiscard]] SiteId any_site_of(const cpu::Site& site) const;
  void check_bounds(Access& access);
  [[nodiscard]] bool lies_within(Access& access, Tag tag, unsigned bytes) const;
  void refuse_strays(const Access& access);
  bool check_lane(Access& access, unsigned lane, unsigned bytes);
  std::string describe_stray(const Access& access, unsigned lane, unsigned bytes, Tag& region);
  bool is_filled(Block& block, const Region& variable);
  /// For loads that need no check but of their bounds, if nothing in the region is unwritten.
  void permit(const Access& access, cpu::Permit::Term term);
  void check_written(Access& access);
  void check_written_lanes(const Access& access);
  void check_races(const Access& access);
  void search(const Access& access, cpu::Mask lanes, Plane plane);
  [[nodiscard]] bool is_harmless(const Access& access, const Conflict& conflict) const;
  void report_race(const Racer& racer, const Conflict& conflict);
  void make_room_for_request();

  // screening.cpp
  [[nodiscard]] bool is_screened(cpu::AccessSpace space) const {
    return space == cpu::AccessSpace::shared ? shared_screen_.has_value() : trial_ != nullptr;
  }
  [[nodiscard]] bool is_parallel() const {
    return trial_ != nullptr && !trial_->caution().is_serial;
  }
  /// A thread has read what an earlier block left in shared or local memory, or in a register.
  void note_leftovers();
  void screen_local(Access& access);
  void screen(Access& access);
  /// These two give false if the access must not be made.
  bool screen_regions(const Access& access, Stamp use);
  bool screen_region(Access& access, Stamp use);
  void screen_barrier(const cpu::SyncEvent& event, Block& block, bool waits);

  // transfer_check.cpp
  bool check_bounds(Transfer& work);
  void check_written(const Transfer& work);
  /// False for a descriptor that does not fit its tile, whose races are then beside the point.
  bool check_writers(const Transfer& work);
  void check_proxy_fence(const Transfer& work, Mark mark, std::uint64_t address);
  bool check_tiles(const Transfer& work, const std::map<Mark, std::uint64_t>& copies);
  void check_races(const Transfer& work, const Request& request);
  Shadow& shadow_of(cpu::AccessSpace space, Block& owner);
  [[nodiscard]] std::string_view action_of(const Request& request) const;

  // async_order.cpp
  MbarrierOrder& order_of(const cpu::Mbarrier& mbarrier);
  Groups& bulk_groups_of(Block& block, std::uint32_t warp, unsigned lane);
  Groups& product_groups_of(Block& block, std::uint32_t warp);
  void close_groups(const cpu::InstructionEvent& event, SiteId site, Block& block);
  void sync_cluster(const cpu::SyncEvent& event, Block& block);
  void fence_proxy(const cpu::SyncEvent& event, SiteId site, Block& block);
  void check_exit(Block& block);
  void report_byte_count(const MbarrierOrder& order, std::uint32_t bytes);
  std::string describe_mbarrier(Agent agent);
  std::string describe_missing(const Racer& racer, const Conflict& conflict);
  std::string describe_missing_wait(const Request& earlier, WarpKey warp);

  const CheckedCode* checked_;
  const InlinedKernel& code_;
  std::mutex& mutex_;
  bool bounds_only_;
  Trial* trial_;
  std::uint32_t warps_;
  std::uint32_t shared_bytes_;
  LaunchRegions regions_;
  const FixedTags& fixed_tags_;
  Provenance provenance_;
  Findings findings_;
  TagRow lane_regions_{};                      ///< Of the current access.
  std::optional<GlobalScreen> global_screen_;  ///< These take the place of shadows in a trial.
  std::optional<SharedScreen> shared_screen_;

  std::map<std::uint64_t, std::unique_ptr<Block>> blocks_;
  std::vector<std::unique_ptr<Block>> spare_blocks_;
  std::uint64_t current_index_ = UINT64_MAX;
  Block* current_ = nullptr;

  std::unordered_map<std::uint32_t, SiteId> latest_frames_;  ///< By function: its first site.
  Shadow global_shadow_;
  Requests requests_;
  Releases releases_;
  Agents agents_;
  Knowledge fenced_for_proxy_;  ///< The global writes that a `fence.proxy.async` follows.
  std::uint64_t cluster_blocks_;
  std::uint64_t begun_blocks_ = 0;
  std::shared_ptr<ClusterOrder> newest_cluster_;
  std::vector<Conflict> conflicts_;
  std::uint64_t refusals_ = 0;
};

/// Such as "4-byte shared store".
std::string describe(const cpu::AccessEvent& event);

}  // namespace ptxlab::instruments

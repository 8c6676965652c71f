#include "runtime/instruments/check/worker_check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ptx/ir/effects.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::instruments {
namespace {

using cpu::AccessSpace;
using cpu::SyncKind;

/// A loop that searches past the end of an array would go on for ever on the zeros that it is
/// given.
constexpr std::uint64_t most_refusals = 1 << 22;

/// Whether it writes where no event tells of it, or allocates.
bool acts_unseen(const ir::Module& module, const ir::Instruction& instruction) {
  if (is_one_of(instruction.opcode, ir::Opcode::sust, ir::Opcode::sured)) return true;
  return std::ranges::any_of(instruction.operands, [&](const ir::Operand& operand) {
    return operand.kind == ir::Operand::Kind::function &&
           is_one_of(module.functions[operand.index].name, "malloc", "free");
  });
}

bool is_call(const ir::Module& module, const cpu::Site& site) {
  const std::vector<ir::Instruction>& all = module.functions[site.function].instructions;
  return site.instruction < all.size() && all[site.instruction].opcode == ir::Opcode::call;
}

}  // namespace

std::string describe(const cpu::AccessEvent& event) {
  constexpr std::array spaces = {"global", "shared", "local", "constant", "parameter"};
  constexpr std::array kinds = {"load", "store", "atomic"};
  return fmt::format("{}-byte {} {}", event.bytes, spaces[static_cast<int>(event.space)],
                     kinds[static_cast<int>(event.kind)]);
}

CheckedCode::CheckedCode(std::shared_ptr<const ObservedModule> module, std::uint32_t kernel)
    : code(std::move(module), kernel), fences_async_proxy(code.size()) {
  for (SiteId site = 0; site < code.size(); ++site) {
    const ir::Instruction& instruction = code.instruction(site);
    has_transfers |= effects_of(instruction).order == ir::Order::starts_async &&
                     instruction.opcode != ir::Opcode::cp_async;
    can_be_undone &= !acts_unseen(code.module(), instruction);
    fences_async_proxy[site] =
        instruction.has(ir::Flag::proxy) && contains(code.instruction_text(site), "proxy.async");
  }
}

CheckedLaunch::CheckedLaunch(const cpu::LaunchEvent& begun,
                             std::shared_ptr<const CheckedCode> kernel, Allocations& allocations,
                             std::mutex& their_mutex, const CheckOptions& options)
    : event(begun),
      checked(std::move(kernel)),
      mutex(their_mutex),
      bounds_only(options.bounds_only),
      regions(allocations, checked->code.module(), event, options.parameter_names),
      tags(checked->code, checked->plan, regions, event.parameters) {}

cpu::Mask WorkerCheck::Access::distinct() const {
  // Where the second and third lanes differ, there are probably no repeats.
  if (event.kind != cpu::AccessKind::load || event.addresses[1] != event.addresses[2])
    return event.lanes;
  cpu::Mask repeats = 0;
  for (unsigned lane = 1; lane < cpu::warp_size; ++lane) {
    repeats |= cpu::Mask{event.addresses[lane] == event.addresses[lane - 1]} << lane;
  }
  repeats &= event.lanes & event.lanes << 1;
  return event.lanes & ~(repeats & repeats >> 1);
}

WorkerCheck::WorkerCheck(const CheckedLaunch& launch, Trial* trial, std::uint32_t worker,
                         std::uint32_t workers)
    : checked_(launch.checked.get()),
      code_(checked_->code),
      mutex_(launch.mutex),
      bounds_only_(launch.bounds_only),
      trial_(trial),
      warps_((volume(launch.event.block) + cpu::warp_size - 1) / cpu::warp_size),
      shared_bytes_(launch.event.shared_bytes),
      regions_(launch.regions),
      fixed_tags_(launch.tags),
      provenance_(code_, checked_->plan, fixed_tags_, regions_),
      findings_(code_, launch.event, trial),
      agents_(volume(launch.event.grid)),
      cluster_blocks_(volume(launch.event.cluster)) {
  if (trial == nullptr) return;
  regions_.lock_with(mutex_);
  global_screen_.emplace(*trial, regions_, warps_, worker, workers);
  if (!trial->caution().shadows_shared) shared_screen_.emplace(*trial, regions_, warps_);
}

void WorkerCheck::begin_block(const cpu::BlockEvent& event) {
  if (spare_blocks_.empty()) {
    spare_blocks_.push_back(
        std::make_unique<Block>(Block{{code_, findings_}, std::vector(warps_, CallStacks(code_))}));
    spare_blocks_.back()->tags.resize(std::size_t{warps_} * checked_->plan.rows);
  }
  Block& block = *(blocks_[event.block] = std::move(spare_blocks_.back()));
  spare_blocks_.pop_back();
  block.convergence.start(warps_);
  if (code_.frames().size() > 1) std::ranges::for_each(block.calls, &CallStacks::start);
  if (trial_ != nullptr) block.epochs = global_screen_->begin_block();
  block.partial_barriers = 0;
  for (std::vector<cpu::Mask>& writers : block.local_writers) writers.clear();
  if (shared_screen_) {
    shared_screen_->begin_epoch();
  } else {
    block.order.start(event.block, warps_);
  }
  block.written.reset(0, shared_bytes_, false);
  block.written_up_to.clear();
  for (const cpu::Span& slot : regions_.shared_slots()) block.written_up_to.push_back(slot.address);
  if (checked_->checks_accumulators && !bounds_only_)
    block.accumulators.assign(warps_, {code_, findings_});
  if (begun_blocks_++ % cluster_blocks_ == 0) newest_cluster_ = std::make_shared<ClusterOrder>();
  block.async = {newest_cluster_};
  const Tag first = regions_.at(AccessSpace::shared, 0);
  if (first != no_tag && regions_[first].is_reserved) block.written.set(0, regions_[first].bytes);
}

void WorkerCheck::end_block(const cpu::BlockEvent& event) {
  check_exit(block_at(event.block));
  spare_blocks_.push_back(std::move(blocks_.extract(event.block).mapped()));
  spare_blocks_.back()->shadow.clear();
  current_index_ = UINT64_MAX;
}

void WorkerCheck::before_instruction(const cpu::InstructionEvent& event) {
  if (is_call(code_.module(), event.site))
    block_at(event.warp.block).calls[event.warp.warp].enter(event.site, event.arrived);
}

void WorkerCheck::after_instruction(const cpu::InstructionEvent& event) {
  Block& block = block_at(event.warp.block);
  if (code_.frames().size() == 1) return after_instruction_at(event, event.site.instruction, block);
  CallStacks& calls = block.calls[event.warp.warp];
  if (is_call(code_.module(), event.site)) calls.leave(event.arrived);
  calls.for_each_site(event.site, event.arrived, [&](SiteId site, cpu::Mask lanes) {
    after_instruction_at({event.warp, event.site, lanes, event.active & lanes, event.registers},
                         site, block);
  });
}

void WorkerCheck::after_instruction_at(const cpu::InstructionEvent& event, SiteId site,
                                       Block& block) {
  const std::uint32_t warp = event.warp.warp;
  if (checked_->loop_tests[site])
    block.convergence.skips.on_loop_test(warp, site, event.arrived, event.active);
  if (event.active == 0) return;
  if (const auto& steps = checked_->plan.steps[site]; !steps.empty()) {
    const auto lock = lock_allocations_if(steps[0].rule == ProvenancePlan::Rule::by_value);
    provenance_.after(event, site, tags_of(block, warp));
  }
  if (block.convergence.follows_values(warp)) block.convergence.after(event, site);
  if (checked_->has_transfers && !bounds_only_) {
    close_groups(event, site, block);
    if (!block.accumulators.empty())
      block.accumulators[warp].after(
          {site, key_of(event.warp.block, warp), cpu::first_lane(event.active)});
  }
  const ir::Instruction& instruction = code_.flat().instructions[site];
  if (instruction.opcode == ir::Opcode::call && code_.callee_of(site) != ir::no_index &&
      instruction.guard == ir::no_index) {
    block.convergence.skips.on_work(warp, site, event.active);
  }
}

void WorkerCheck::access(const cpu::AccessEvent& event) {
  if (event.space == AccessSpace::parameter) return;
  Block& block = block_at(event.warp.block);
  const CallStacks& calls = block.calls[event.warp.warp];
  // A copy lands while its lanes are elsewhere.
  if (event.stage == cpu::Stage::landed) return access_at(event, any_site_of(event.site), block);
  calls.for_each_site(event.site, event.lanes, [&](SiteId site, cpu::Mask lanes) {
    if (lanes == event.lanes) return access_at(event, site, block);
    cpu::AccessEvent part = event;
    part.lanes = lanes;
    access_at(part, site, block);
  });
}

/// Its latest known frame, or else the first that it has.
SiteId WorkerCheck::any_site_of(const cpu::Site& site) const {
  const auto known = latest_frames_.find(site.function);
  if (known != latest_frames_.end()) return known->second + site.instruction;
  return std::ranges::find(code_.frames(), site.function, &InlinedKernel::Frame::function)->first +
         site.instruction;
}

void WorkerCheck::access_at(const cpu::AccessEvent& event, SiteId site, Block& block) {
  Access access{event,
                site,
                checked_->intents[site],
                block,
                event.owner == event.warp.block ? block : *blocks_.at(event.owner),
                event.lanes};
  if (site != event.site.instruction)
    latest_frames_[event.site.function] = site - event.site.instruction;
  if (event.kind != cpu::AccessKind::load && event.space <= AccessSpace::shared &&
      event.stage != cpu::Stage::landed) {
    block.convergence.skips.on_work(event.warp.warp, site, event.lanes);
  }
  const auto lock = lock_allocations_if(event.space == AccessSpace::global);

  if (event.stage != cpu::Stage::landed) {
    check_bounds(access);
    if (access.lanes != event.lanes) refuse_strays(access);
  }
  if (event.space == AccessSpace::constant && access.may_be_permitted)
    permit(access, cpu::Permit::Term::run);
  if (event.space == AccessSpace::local && is_parallel()) screen_local(access);
  if (bounds_only_ || event.space > AccessSpace::shared || access.lanes == 0) return;
  if (is_screened(event.space)) return screen(access);
  if (event.stage != cpu::Stage::landed) check_written(access);
  check_races(access);
}

void WorkerCheck::refuse_strays(const Access& access) {
  const ir::Instruction& instruction = code_.instruction(access.site);
  ++refusals_;
  const bool can_skip = is_plain_load(instruction) || is_plain_store(instruction) ||
                        is_atomic(instruction) || access.intent.is_async_copy;
  // A stray access that is made regardless has no stamp, so a trial ends well before the limit.
  if (trial_ != nullptr && (refusals_ >= most_refusals / 64 || !can_skip))
    trial_->abandon_for(&Caution::rules_out_trials);
  if (refusals_ < most_refusals) *access.event.refused |= access.event.lanes & ~access.lanes;
}

void WorkerCheck::passed_limit(const cpu::LimitEvent& event) {
  if (bounds_only_) return;
  const SiteId site =
      block_at(event.warp.block).calls[event.warp.warp].site_of(event.site, event.lane);
  if (Finding* finding = findings_.add({Finding::Kind::gpu_limit, site})) {
    finding->message = event.cause;
    const bool is_at_call = code_.instruction(site).opcode == ir::Opcode::call;
    finding->parties = {
        findings_.party({site, key_of(event.warp.block, event.warp.warp), event.lane},
                        is_at_call ? "call" : "instruction")};
  }
}

void WorkerCheck::sync(const cpu::SyncEvent& event) {
  if (bounds_only_) return;
  Block& block = block_at(event.warp.block);
  if (event.kind == SyncKind::barrier_release) {
    block.convergence.on_release(event.barrier);
    if (trial_ != nullptr) screen_barrier(event, block, true);
    if (!shared_screen_) block.order.release_barrier(event.barrier);
    return;
  }
  if (shared_screen_ && event.kind >= SyncKind::cluster_arrive) return;
  if (event.kind >= SyncKind::cluster_arrive) return sync_cluster(event, block);
  const SiteId site =
      block.calls[event.warp.warp].site_of(event.site, cpu::first_lane(event.lanes));
  const ir::Instruction& instruction = code_.instruction(site);
  block.convergence.on_sync(event, site);
  if (block.convergence.follows_values(event.warp.warp)) {
    *event.wants_every_instruction = true;
    note_leftovers();
  }
  if (trial_ != nullptr && event.kind == SyncKind::barrier_arrive)
    screen_barrier(event, block, !instruction.has(ir::Flag::arrive));
  if (shared_screen_) return;  // Only shadows need the clocks.
  switch (event.kind) {
    case SyncKind::barrier_arrive:
      return block.order.arrive(event, !instruction.has(ir::Flag::arrive));
    case SyncKind::exit:
      if (checked_->has_transfers || cluster_blocks_ > 1) {
        block.async.known_at_exit.join(block.order.released_by(event.warp.warp, event.lanes));
        block.async.last_exit = {site, key_of(event.warp.block, event.warp.warp),
                                 cpu::first_lane(event.lanes)};
      }
      return block.order.exit(event);
    case SyncKind::fence:
      if (instruction.has(ir::Flag::proxy)) return fence_proxy(event, site, block);
      if (event.ordering == cpu::Ordering::acquire) return;
      return block.order.fence(event.warp.warp, event.lanes, event.scope);
    case SyncKind::warp_rendezvous:
      if (is_one_of(effects_of(instruction).order, ir::Order::barrier, ir::Order::fence)) {
        return block.order.meet(event.warp.warp, event.lanes, event.alive);
      }
      return block.order.exchange(event.warp.warp, event.lanes);
    case SyncKind::barrier_release:
    default: break;
  }
}

std::vector<Finding> WorkerCheck::finish(const cpu::LaunchEvent& event) {
  if (event.fault != nullptr && event.fault->has_site)
    findings_.add_fault(*event.fault, any_site_of(event.fault->site));
  return findings_.take();
}

}  // namespace ptxlab::instruments

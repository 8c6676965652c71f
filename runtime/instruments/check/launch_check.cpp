#include "runtime/instruments/check/launch_check.hpp"

#include <algorithm>

#include "runtime/instruments/sampling.hpp"

namespace ptxlab::instruments {

LaunchCheck::LaunchCheck(const cpu::LaunchEvent& event, std::shared_ptr<const CheckedCode> checked,
                         Allocations& allocations, std::mutex& mutex, const CheckOptions& options,
                         bool is_alone)
    : launch_(event, std::move(checked), allocations, mutex, options) {
  event.plan->self = this;
  choose_sample(options.sample_blocks);
  choose_instructions();
  // Without a search for races, nothing would show that the order of blocks makes no difference.
  plan_run({.shadows_shared = launch_.checked->has_transfers || volume(event.cluster) > 1,
            .is_serial = event.workers == 1,
            .rules_out_trials = options.in_order || !is_alone || options.bounds_only ||
                                event.is_shuffled || event.blocks_may_wait ||
                                !launch_.checked->can_be_undone});
}

void LaunchCheck::choose_sample(std::uint64_t wanted) {
  const cpu::LaunchEvent& event = launch_.event;
  const std::uint64_t blocks = volume(event.grid);
  if (wanted == 0 || wanted + 2 > blocks || event.blocks_may_wait) return;
  sample_ = spread_over(blocks, std::max<std::uint64_t>(wanted, 2));
  sample_.front() = 0;
  sample_.back() = blocks - 1;
  event.plan->blocks = sample_.data();
  event.plan->block_count = sample_.size();
}

void LaunchCheck::choose_instructions() {
  const CheckedCode& checked = *launch_.checked;
  const InlinedKernel& code = checked.code;
  cpu::LaunchPlan& plan = *launch_.event.plan;
  plan.wants_before_instruction = code.frames().size() > 1;
  if (checked.has_transfers && !launch_.bounds_only) return;
  for (const InlinedKernel::Frame& frame : code.frames()) {
    std::vector<bool>& wanted = wanted_[frame.function];
    wanted.resize(code.function(frame.first).instructions.size() + 1);
    for (SiteId site = frame.first; site < frame.first + wanted.size(); ++site) {
      if (checked.loop_tests[site] || launch_.tags.change_at(site) ||
          code.instruction(site).opcode == ir::Opcode::call)
        wanted[site - frame.first] = true;
    }
  }
  plan.wants_instruction = [](void* self, const cpu::Site& site) -> bool {
    const auto& wanted = static_cast<LaunchCheck*>(self)->wanted_;
    const auto found = wanted.find(site.function);
    return found == wanted.end() || found->second[site.instruction];
  };
}

void LaunchCheck::plan_run(Caution caution) {
  cpu::LaunchPlan& plan = *launch_.event.plan;
  plan.abandoned = false;
  plan.is_trial = !caution.rules_out_trials;
  plan.is_serial = caution.is_serial || !plan.is_trial;
  workers_.clear();
  trial_.reset();
  if (plan.is_trial) trial_.emplace(plan, std::move(caution));
  workers_.resize(plan.is_serial ? 1 : launch_.event.workers);
  add_worker(0);
}

void LaunchCheck::add_worker(std::uint32_t index) {
  workers_[index] =
      std::make_unique<WorkerCheck>(launch_, trial_ ? &*trial_ : nullptr, index, workers_.size());
}

void LaunchCheck::begin_block(const cpu::BlockEvent& event) {
  if (!workers_[event.worker]) add_worker(event.worker);
  workers_[event.worker]->begin_block(event);
}

void LaunchCheck::start_again() {
  for (const std::unique_ptr<WorkerCheck>& worker : workers_) {
    if (worker) worker->undo();
  }
  Caution caution = trial_->next_caution();
  caution.rules_out_trials |= caution == trial_->caution();  // A block has faulted.
  // Otherwise a launch could learn of its regions one by one, and each time at its end.
  constexpr unsigned most_guesses = 3;
  if (caution.stamped_regions != trial_->caution().stamped_regions)
    caution.stamps_everything = ++wrong_guesses_ >= most_guesses;
  plan_run(std::move(caution));
}

}  // namespace ptxlab::instruments

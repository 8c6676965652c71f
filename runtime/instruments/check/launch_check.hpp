// Checks one launch: by trials for as long as they show promise, and else block after block.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/instruments/check/worker_check.hpp"

namespace ptxlab::instruments {

class LaunchCheck {
 public:
  /// `mutex` guards `allocations`, which the host and other launches change meanwhile. During a
  /// trial they may only add to them, and the launch must be the only one: it `is_alone`.
  LaunchCheck(const cpu::LaunchEvent& event, std::shared_ptr<const CheckedCode> checked,
              Allocations& allocations, std::mutex& mutex, const CheckOptions& options,
              bool is_alone);

  void begin_block(const cpu::BlockEvent& event);
  void end_block(const cpu::BlockEvent& event) { workers_[event.worker]->end_block(event); }
  /// An observer's callback that passes an event to the worker that it is about.
  template <auto Method, class Event>
  static void to_worker(void* self, const Event& event) {
    (*static_cast<LaunchCheck*>(self)->workers_[event.warp.worker].*Method)(event);
  }

  // These need `mutex`.
  [[nodiscard]] bool is_on_trial() const { return trial_.has_value(); }
  void give_up_trials() { trial_->abandon_for(&Caution::rules_out_trials); }
  /// Undoes an abandoned trial, and plans the next run.
  void start_again();
  /// A kernel's `malloc` may be given addresses that another thread has freed.
  void forget(const cpu::AllocationEvent& event) {
    if (!trial_) workers_[0]->forget(event);
  }
  std::vector<Finding> finish(const cpu::LaunchEvent& event) { return workers_[0]->finish(event); }

 private:
  void choose_sample(std::uint64_t wanted);
  void choose_instructions();
  void plan_run(Caution caution);
  void add_worker(std::uint32_t index);

  CheckedLaunch launch_;
  std::vector<std::uint64_t> sample_;
  /// By function, the instructions whose events matter in any of its frames.
  std::unordered_map<std::uint32_t, std::vector<bool>> wanted_;
  unsigned wrong_guesses_ = 0;  ///< About which regions need no stamps.
  std::optional<Trial> trial_;
  std::vector<std::unique_ptr<WorkerCheck>>
      workers_;  ///< Each but the first is made on its thread.
};

}  // namespace ptxlab::instruments

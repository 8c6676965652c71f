#include "runtime/cpu/scheduler/block_runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>
#include <tuple>

#include "runtime/cpu/isa/mbarrier.hpp"
#include "runtime/cpu/program/float_environment.hpp"
#include "runtime/cpu/scheduler/barriers.hpp"
#include "runtime/cpu/scheduler/compiled_block.hpp"
#include "runtime/cpu/scheduler/hash.hpp"
#include "runtime/cpu/scheduler/thread_block.hpp"
#include "runtime/cpu/state/events.hpp"
#include "runtime/cpu/tier/tiering.hpp"

namespace ptxlab::cpu {
namespace {

using BlockPointer = std::unique_ptr<ThreadBlock>;

/// Rounds of polling after which a worker with no way to start more blocks looks for a deadlock.
constexpr std::uint32_t rounds_before_suspicion = 16;
constexpr std::uint64_t largest_claim = 256;
constexpr std::uint64_t shuffled_residents = 8;

/// Interpreted instructions between two looks at whether compiling would pay.
constexpr std::uint64_t tiering_interval = 20'000;

/// Blocks' storage is kept from one launch to the next, so that a small launch allocates little.
class Spares {
 public:
  static BlockPointer take() {
    const std::lock_guard lock(instance().mutex_);
    std::vector<BlockPointer>& blocks = instance().blocks_;
    if (blocks.empty()) return std::make_unique<ThreadBlock>();
    BlockPointer block = std::move(blocks.back());
    blocks.pop_back();
    return block;
  }
  static void give(BlockPointer block) {
    const std::lock_guard lock(instance().mutex_);
    instance().blocks_.push_back(std::move(block));
  }

 private:
  static Spares& instance() {
    static auto* const spares = new Spares;  // Static destructors may launch.
    return *spares;
  }

  std::mutex mutex_;
  std::vector<BlockPointer> blocks_;
};

class BlockRunner {
 public:
  BlockRunner(Grid& grid, std::uint32_t index)
      : grid_(grid),
        launch_(grid.launch),
        index_(index),
        may_wait_(launch_.program->has_polling_loops),
        cached_ranges_(launch_.program->cached_ranges + 1) {
    if (may_wait_) grid_.deadlock.join();
  }

  ~BlockRunner() {
    if (may_wait_) {
      note_stuck(false);
      grid_.deadlock.leave();
    }
    if (!idle_.empty()) Spares::give(std::move(idle_.front()));
    count_compiled_blocks(compiled_blocks_);
    if (tallies_) tallies_->flush();
#if defined(__x86_64__)
    __builtin_ia32_sfence();  // Nothing else orders the stores that bypass the caches.
#endif
  }

  BlockRunner(const BlockRunner&) = delete;
  BlockRunner& operator=(const BlockRunner&) = delete;

  void run() {
    while (admit()) {
      if (launch_.shuffler) admit_several();
      while (!resident_.empty()) run_round();
    }
    report_work();
  }

 private:
  /// Claims shrink as the grid runs out, which balances uneven blocks. Blocks that may wait for
  /// each other start strictly in order, as on a GPU.
  bool claim() {
    if (next_ < end_) return true;
    const std::uint64_t count = launch_.clusters_to_run();
    make_way_for_compiler();
    const std::uint64_t left = count - std::min(count, grid_.next_block.load());
    const std::uint64_t share =
        may_wait_ ? 1 : std::clamp<std::uint64_t>(left / (8ULL * grid_.workers), 1, largest_claim);
    next_ = grid_.next_block.fetch_add(share);
    end_ = std::min(count, next_ + share);
    return next_ < end_;
  }

  /// Where the workers have all the cores, one of them rests, so that the code is ready sooner.
  void make_way_for_compiler() const {
    if (index_ != 1 || grid_.workers < launch_.threads || may_wait_ || !launch_.code) return;
    while (launch_.code->is_urgent() && grid_.next_block < launch_.clusters_to_run() &&
           launch_.host->stop == FaultKind::none)
      std::this_thread::sleep_for(std::chrono::microseconds(200));
  }

  BlockPointer take_block() {
    if (idle_.empty()) {
      BlockPointer block = Spares::take();
      prepare_block(*block, launch_, index_, cached_ranges_.data());
      return block;
    }
    BlockPointer block = std::move(idle_.back());
    idle_.pop_back();
    return block;
  }

  /// Starts another cluster, if there is one and the GPU would have room for it.
  bool admit() {
    if (may_wait_ && grid_.resident.fetch_add(1) >= launch_.resident_clusters) {
      --grid_.resident;
      return false;
    }
    if (!claim()) {
      if (may_wait_) --grid_.resident;
      return false;
    }
    if (launch_.program->uses_clusters) {
      start_cluster();
    } else if (BlockPointer block = take_block(); !start(*block)) {
      resident_.push_back(std::move(block));
    } else {
      idle_.push_back(std::move(block));
      if (may_wait_) --grid_.resident;
    }
    return true;
  }

  /// Blocks can race only if they overlap in time.
  void admit_several() {
    const std::uint64_t wanted = std::min(launch_.resident_clusters, shuffled_residents);
    while (resident_.size() < wanted && admit()) {
    }
  }

  /// False if the block must be interpreted.
  bool prepare_code(ThreadBlock& block) {
    const CompiledKernel* kernel = launch_.code ? launch_.code->ready() : nullptr;
    if (kernel == nullptr) return false;
    if (!block.compiled) block.compiled = std::make_shared<CompiledBlock>();
    if (launch_.settings.observer && !tallies_) tallies_.emplace(launch_, index_);
    if (!std::exchange(block.has_code, true))
      block.compiled->prepare(block, *kernel, tallies_ ? &*tallies_ : nullptr);
    return true;
  }

  void start_interpreted(ThreadBlock& block) {
    start_warps(block, false);
    announce(block, &Observer::block_begin);
    if (!launch_.caveat.empty() && interpreted_blocks_ == 0 &&
        block.warps[0].observer->passed_limit != nullptr)
      report_passed_limit(block.warps[0], launch_.program->ops.front(), 0, launch_.caveat);
    ++interpreted_blocks_;
  }

  void start_cluster() {
    std::vector<ThreadBlock*> blocks(launch_.cluster_blocks());
    for (ThreadBlock*& block : blocks) block = resident_.emplace_back(take_block()).get();
    place_cluster(blocks, launch_, launch_.nth_cluster(next_++));
    for (ThreadBlock* block : blocks) {
      if (prepare_code(*block)) {
        ++compiled_blocks_;
        block->compiled->start();
      } else {
        start_interpreted(*block);
      }
    }
  }

  /// Starts the next claimed block, and more for as long as they finish at once. True if all did.
  bool start(ThreadBlock& block) {
    if (!prepare_code(block)) {
      place_block(block, launch_, launch_.nth_cluster(next_++));
      start_interpreted(block);
      return false;
    }
    const std::uint64_t first = next_;
    const bool have_finished = block.compiled->run_blocks(next_, end_);
    compiled_blocks_ += next_ - first;
    if (!have_finished) return false;
    block.running = 0;
    check_limits(block);
    return true;
  }

  void report_work() {
    if (!launch_.code || interpreted_blocks_ == 0) return;
    const std::uint64_t count = launch_.clusters_to_run();
    const std::uint64_t left =
        count - std::min(count, grid_.next_block.load()) + (end_ - std::min(next_, end_));
    const double each =
        static_cast<double>(instructions_) / static_cast<double>(interpreted_blocks_);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started_;
    launch_.code->note_work(*launch_.module, instructions_ - reported_,
                            each * static_cast<double>(left * launch_.cluster_blocks()),
                            elapsed.count() / static_cast<double>(instructions_ + 1),
                            grid_.workers);
    reported_ = instructions_;
  }

  void announce(const ThreadBlock& block, void (*Observer::*callback)(void*, const BlockEvent&)) {
    const std::optional<Observer>& observer = launch_.settings.observer;
    if (observer && (*observer).*callback != nullptr) {
      ((*observer).*callback)(observer->self, {index_, block.index});
    }
  }

  void run_round() {
    bool all_polling = true;
    if (launch_.shuffler && idle_rounds_ == 0) launch_.shuffler->shuffle(resident_);
    for (BlockPointer& block : resident_) {
      if (block->running == 0) continue;
      const std::uint64_t before = block->instructions;
      const Pause pause = run_block(*block);
      instructions_ += block->instructions - before;
      check_limits(*block);
      all_polling &= pause == Pause::polling;
    }
    // A block's shared memory lasts until its whole cluster has finished.
    for (BlockPointer& block : resident_) {
      if (block->running != 0 || std::ranges::any_of(block->cluster, &ThreadBlock::running))
        continue;
      announce(*block, &Observer::block_end);
      if (may_wait_ && block->rank == 0) --grid_.resident;
      idle_.push_back(std::move(block));
    }
    std::erase(resident_, nullptr);
    if (instructions_ - reported_ >= tiering_interval) report_work();
    if (!may_wait_) return;

    // Doubling the blocks in flight fills the GPU in few rounds when all wait for the last.
    std::size_t admitted = 0;
    for (const std::size_t wanted = resident_.size();
         all_polling && launch_.program->waits_for_blocks && admitted < wanted && admit();) {
      ++admitted;
    }
    if (!all_polling || admitted != 0) {
      idle_rounds_ = 0;
      note_stuck(false);
    } else if (++idle_rounds_ > rounds_before_suspicion) {
      watch_for_deadlock();
    }
  }

  void check_limits(const ThreadBlock& block) const {
    if (launch_.plan.is_abandoned()) throw Fault{};
    const Limits& limits = launch_.settings.limits;
    if (limits.warp_instructions != 0 && instructions_ > limits.warp_instructions) {
      fail_block(block, FaultKind::instruction_limit, CUDA_ERROR_LAUNCH_TIMEOUT,
                 fmt::format("the launch passed its limit of {} warp instructions",
                             limits.warp_instructions));
    }
    const FaultKind stop = launch_.host->stop.load(std::memory_order_relaxed);
    if (stop != FaultKind::none) fail_block(block, stop, CUDA_ERROR_LAUNCH_TIMEOUT, {});
  }

  void note_stuck(bool stuck) {
    if (std::exchange(stuck_, stuck) != stuck) grid_.deadlock.set_stuck(stuck);
    if (idle_rounds_ == 0) cycle_ = {};
  }

  void watch_for_deadlock() {
    std::uint64_t hash = 0;
    for (const BlockPointer& block : resident_) hash = mix(hash, hash_state(*block));
    note_stuck(cycle_.repeats(hash));
    std::this_thread::yield();
    if (!stuck_) return;
    const std::optional<double> patience =
        launch_.polls_host_memory ? std::nullopt : launch_.host->deadlock_patience();
    if (!grid_.deadlock.is_deadlocked(patience)) return;

    const ThreadBlock& block = **std::ranges::find_if(resident_, &ThreadBlock::running);
    const std::string waits = describe_mbarrier_waits(block);
    std::string cause =
        "deadlock: " +
        (waits.empty() ? "every running thread polls memory that nothing can change" : waits);
    if (const std::string barriers = describe_barriers(block); !waits.empty() && !barriers.empty())
      cause += "; " + barriers;
    if (launch_.program->waits_for_blocks && grid_.next_block < launch_.clusters_to_run()) {
      cause +=
          fmt::format("; the GPU holds {} of the grid's {} blocks at once, so the rest never start",
                      launch_.resident_clusters * launch_.cluster_blocks(), launch_.block_count());
    }
    fail_block(block, FaultKind::deadlock, CUDA_ERROR_LAUNCH_FAILED, cause);
  }

  Grid& grid_;
  GridLaunch& launch_;
  std::uint32_t index_;
  bool may_wait_;
  std::vector<Range> cached_ranges_;
  std::optional<Tallies> tallies_;
  std::vector<BlockPointer> resident_;
  std::vector<BlockPointer> idle_;
  std::uint64_t next_ = 0;
  std::uint64_t end_ = 0;
  std::uint64_t instructions_ = 0;  ///< A launch with a limit on them has one worker.

  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::uint64_t reported_ = 0;
  std::uint64_t interpreted_blocks_ = 0;
  std::uint64_t compiled_blocks_ = 0;

  std::uint32_t idle_rounds_ = 0;
  CycleFinder cycle_;
  bool stuck_ = false;
};

/// Keeps a real fault before a report of having been stopped, then the one in the earliest block.
void record(Grid& grid, Fault fault) {
  if (grid.launch.plan.is_trial && grid.launch.host->stop == FaultKind::none)
    return grid.launch.plan.abandon();
  const auto rank = [](const Fault& f) {
    return std::tuple(f.cause.empty(), !f.has_thread, f.block.z, f.block.y, f.block.x);
  };
  const std::lock_guard lock(grid.fault_mutex);
  FaultKind running = FaultKind::none;
  grid.launch.host->stop.compare_exchange_strong(running, fault.kind);
  if (!grid.fault || rank(fault) < rank(*grid.fault)) grid.fault = std::move(fault);
}

}  // namespace

void work_on(Grid& grid, std::uint32_t worker) {
  const FloatEnvironment environment;
  try {
    BlockRunner(grid, worker).run();
  } catch (Fault& fault) {
    record(grid, std::move(fault));
  } catch (const std::bad_alloc&) {
    record(grid, {.code = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                  .cause = "the host has too little memory for the kernel's threads"});
  }
}

}  // namespace ptxlab::cpu

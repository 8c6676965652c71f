// Runs a block's warps through compiled code. Any of them may go back to the interpreter, and both
// kinds then share the block's barriers.
#pragma once

#include <csetjmp>
#include <exception>
#include <vector>

#include "runtime/cpu/scheduler/interpreter.hpp"
#include "runtime/cpu/scheduler/tallies.hpp"
#include "runtime/cpu/tier/abi.hpp"

namespace ptxlab::cpu {

class CompiledBlock {
 public:
  /// For a prepared block, and any number of its launch's blocks after it. Code that counts needs
  /// `tallies`.
  void prepare(ThreadBlock& block, const CompiledKernel& kernel, Tallies* tallies);

  /// Starts the block that has been placed, and leaves it to `run_block`.
  void start();
  /// Places and runs the blocks from `next` to before `end`, and moves `next` past them. False if
  /// one has not finished at once; `run_block` then goes on with it.
  bool run_blocks(std::uint64_t& next, std::uint64_t end);

  /// `run_warp` for a warp that is still compiled.
  Pause run(Warp& warp);

 private:
  [[nodiscard]] WarpFrame& frame(unsigned warp) {
    return *reinterpret_cast<WarpFrame*>(frames_.data() + std::size_t{warp} * kernel_->frame_bytes);
  }
  /// Calls `body`, which runs compiled code and so may be left by a fault without unwinding.
  template <class Body>
  void guarded(Body&& body);
  /// Gives all the warps.
  Mask reset_frames();
  /// Runs the warps from barrier to barrier, and takes those that finish out of `running`. If some
  /// are left, gives the one that needs the scheduler; those before it wait at a barrier.
  unsigned run_in_step(Mask& running);
  void schedule_all(Mask running);
  /// Tells the scheduler where a warp has got to.
  Pause account_for(Warp& warp);

  static void run_op(WarpFrame* frame, std::uint32_t op, Mask lanes);
  static void hand_over(WarpFrame* frame, BlockId position, Mask lanes, std::uint32_t wait);

  ThreadBlock* block_ = nullptr;
  const CompiledKernel* kernel_ = nullptr;
  Tallies* tallies_ = nullptr;
  BlockContext context_;
  AlignedBytes frames_;
  Mask last_warp_lanes_ = 0;
  bool needs_scheduler_ = false;
  std::vector<Group> handed_over_;
  std::jmp_buf escape_{};
  std::exception_ptr failure_;
};

}  // namespace ptxlab::cpu

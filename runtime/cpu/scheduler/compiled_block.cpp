#include "runtime/cpu/scheduler/compiled_block.hpp"

#include <algorithm>

#include "runtime/cpu/memory/device_memory.hpp"
#include "runtime/cpu/scheduler/barriers.hpp"
#include "runtime/cpu/scheduler/thread_block.hpp"
#include "runtime/cpu/state/launch.hpp"

namespace ptxlab::cpu {
namespace {

/// Whether every barrier is `bar.sync 0`, so that running each warp in turn is all it takes.
bool has_only_plain_barriers(const Program& program) {
  return std::ranges::all_of(program.blocks, [&](const Block& block) {
    if (block.exit != Exit::barrier) return true;
    const Op& op = program.ops[block.end];
    return op.modes.variant == ir::Flag::sync &&
           std::ranges::all_of(program.sources(op), [&](ValueId id) {
             return program.values[id].is_constant() && program.values[id].bits == 0;
           });
  });
}

}  // namespace

void CompiledBlock::prepare(ThreadBlock& block, const CompiledKernel& kernel, Tallies* tallies) {
  const GridLaunch& launch = *block.warps[0].launch;
  const Program& program = *launch.program;
  block_ = &block;
  kernel_ = &kernel;
  tallies_ = tallies;
  last_warp_lanes_ = all_lanes >> (block.warps.size() * warp_size - launch.block_threads());
  needs_scheduler_ = program.has_stack || program.copies_asynchronously || program.uses_clusters ||
                     !has_only_plain_barriers(program);
  handed_over_.clear();
  context_ = {.shared = block.shared.data(),
              .shared_bytes = launch.shared_bytes(),
              .parameters = launch.parameters.data(),
              .argument_ranges = launch.argument_ranges.data(),
              .cached_ranges = block.warps[0].cached_ranges,
              .constants = program.constants.data(),
              .constant_bank = Allocation::host(launch.module->constant_bank()),
              .stop = &launch.host->stop,
              .grid = {launch.grid.x, launch.grid.y, launch.grid.z}};
  if (tallies != nullptr) {
    context_.tallies = tallies->tallies();
    context_.patterns = tallies->patterns();
  }
  frames_.grow_to(block.warps.size() * kernel.frame_bytes);
  for (Warp& warp : block.warps) {
    frame(warp.index) = {run_op,
                         hand_over,
                         &warp,
                         warp.registers.data(),
                         warp.local.data(),
                         launch.thread_indices[warp.index].data()};
  }
}

template <class Body>
void CompiledBlock::guarded(Body&& body) {
  if (_setjmp(escape_) != 0) std::rethrow_exception(std::exchange(failure_, nullptr));
  body();
}

void CompiledBlock::run_op(WarpFrame* frame, std::uint32_t op, Mask lanes) {
  Warp& warp = *frame->warp;
  CompiledBlock& self = *warp.block->compiled;
  try {
    if ((op & reports_access) != 0) return self.tallies_->report(warp, op, lanes);
    const Op& operation = warp.launch->program->ops[op];
    operation.run(operation, warp, lanes);
    return;
  } catch (...) {
    self.failure_ = std::current_exception();
  }
  _longjmp(self.escape_, 1);
}

void CompiledBlock::hand_over(WarpFrame* frame, BlockId position, Mask lanes, std::uint32_t wait) {
  if (lanes == 0) return;
  frame->warp->block->compiled->handed_over_.push_back(
      {.position = position, .lanes = lanes, .wait = static_cast<Wait>(wait)});
}

Mask CompiledBlock::reset_frames() {
  const unsigned warps = block_->warps.size();
  context_.block_index = {block_->position.x, block_->position.y, block_->position.z};
  context_.rank = block_->rank;
  const std::size_t stride = kernel_->frame_bytes;
  for (std::byte *at = frames_.data(), *end = at + warps * stride; at != end; at += stride) {
    reinterpret_cast<WarpFrame*>(at)->alive = all_lanes;
    reinterpret_cast<WarpFrame*>(at)->position = position::start;
  }
  frame(warps - 1).alive = last_warp_lanes_;
  return all_lanes >> (warp_size - warps);
}

void CompiledBlock::start() { schedule_all(reset_frames()); }

bool CompiledBlock::run_blocks(std::uint64_t& next, std::uint64_t end) {
  const GridLaunch& launch = *block_->warps[0].launch;
  place_block(*block_, launch, next++);
  if (needs_scheduler_) {
    start();
    return false;
  }
  Mask running = 0;
  unsigned left_off = 0;
  guarded([&] {
    for (;; ++next) {
      running = reset_frames();
      left_off = run_in_step(running);
      if (running != 0 || next == end) return;
      block_->index = next;
      if (++block_->position.x == launch.grid.x) place_block(*block_, launch, next);
    }
  });
  if (running == 0) return true;

  schedule_all(running);
  for (const unsigned index : Lanes{running & (2 * lane_bit(left_off) - 1)})
    account_for(block_->warps[index]);
  return false;
}

unsigned CompiledBlock::run_in_step(Mask& running) {
  for (Mask rest = running; running != 0; rest = rest != 0 ? rest : running) {
    const unsigned first = first_lane(rest);
    const BlockId from = frame(first).position;
    unsigned end = from == position::start ? block_->warps.size() : first + 1;
    while (end < warp_size && (rest & lane_bit(end)) != 0 && frame(end).position == from) ++end;
    const Mask warps = (2 * lane_bit(end - 1) - 1) & rest;
    rest &= ~warps;
    if (kernel_->run(&frame(0), &context_, first, end, from, warps == running)) {
      running &= ~warps;
      continue;
    }
    for (const unsigned index : Lanes{warps}) {
      const BlockId now = frame(index).position;
      if (now == position::handed_over || now == position::stopped) return index;
      if (now == position::finished) running &= ~lane_bit(index);
    }
  }
  return 0;
}

void CompiledBlock::schedule_all(Mask running) {
  start_warps(*block_, true);
  block_->running = running;
}

Pause CompiledBlock::account_for(Warp& warp) {
  const WarpFrame& state = frame(warp.index);
  switch (state.position) {
    case position::finished:
      for (const unsigned lane : Lanes{std::exchange(warp.copying, 0)}) warp.copies[lane].clear();
      return Pause::finished;
    case position::handed_over:
      warp.is_compiled = false;
      warp.groups = std::exchange(handed_over_, {});
      warp.alive = 0;
      for (const Group& group : warp.groups) warp.alive |= group.lanes;
      return Pause::quantum;
    case position::stopped: {
      const Program& program = warp.program();
      warp.fail(program.ops[program.blocks[state.stopped_at].end], first_lane(state.alive),
                *context_.stop, CUDA_ERROR_LAUNCH_TIMEOUT, {});
    }
    default:
      warp.alive = state.alive;
      warp.groups.assign(1,
                         {.position = state.position, .lanes = state.alive, .wait = Wait::barrier});
      return arrive_at_barrier(warp) ? Pause::quantum : Pause::barrier;
  }
}

Pause CompiledBlock::run(Warp& warp) {
  BlockId& at = frame(warp.index).position;
  guarded([&] {
    if (kernel_->run(&frame(0), &context_, warp.index, warp.index + 1, at, false))
      at = position::finished;
  });
  const Pause pause = account_for(warp);
  return warp.is_compiled ? pause : run_warp(warp);
}

}  // namespace ptxlab::cpu

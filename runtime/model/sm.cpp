// Schedulers, pipes, scoreboards and barriers.
#include "runtime/model/sm.hpp"

#include <bit>
#include <numeric>

#include "ptxlab/access_cost.hpp"

namespace ptxlab::model {
namespace {

using Kind = MachineOp::Kind;

constexpr std::size_t most_intervals = 4000;

/// An instruction's operands must be read within this many cycles.
constexpr double read_window = 3;

}  // namespace

void Sm::Scoreboard::add(Ready ready) {
  if (ready.at > all.at) all = ready;
  latest[count++ % latest.size()] = all.at;
}

Sm::Sm(const GpuModel& gpu, const TimingParameters& parameters, MemorySystem& memory,
       const Remedy& remedy, std::size_t sites, std::uint32_t registers)
    : schedulers(static_cast<std::size_t>(parameters.schedulers)),
      stalls(sites),
      parameters_(parameters),
      memory_(memory),
      remedy_(remedy),
      registers_(registers),
      constants_(parameters.constant_kib * 1024 / Granule::bytes[Granule::half]),
      operands_(schedulers.size(),
                Cache(parameters.operand_bytes / Granule::bytes[Granule::half])) {
  const auto count = static_cast<double>(schedulers.size());
  const double lanes = warp_size * count;
  const bool is_single = remedy.kind == Remedy::Kind::single_precision;
  pipe_cycles_ = {lanes / gpu.fp32_lanes_per_sm,
                  lanes / parameters.integer_lanes,
                  lanes / (is_single ? gpu.fp32_lanes_per_sm : gpu.fp64_lanes_per_sm),
                  lanes / parameters.special_lanes,
                  count / parameters.tensor_flops,
                  lanes / parameters.multiply_lanes};
}

void Sm::run(std::span<const BlockPath* const> blocks, std::uint32_t resident, double spacing) {
  slots_.resize(resident);
  warps_.resize(resident * blocks[0]->warps.size());
  latest_interval_.assign(warps_.size(), SIZE_MAX);
  for (std::uint32_t slot = 0; slot < resident; ++slot) emptied_.emplace_back(0, slot);
  for (double earliest = 0;;) {
    Scheduler& scheduler = *std::ranges::min_element(schedulers, {}, &Scheduler::next_turn);
    if (started_ < blocks.size() && !emptied_.empty() &&
        std::max(emptied_.front().first, earliest) <= scheduler.next_turn) {
      const auto [free_at, slot] = emptied_.front();
      emptied_.pop_front();
      const double now = std::max(free_at, earliest);
      earliest = now + spacing;
      start_block(*blocks[started_], slot, now);
    } else if (scheduler.next_turn != never) {
      take_turn(scheduler);
    } else if (!break_deadlock()) {
      break;
    }
  }
  std::ranges::sort(finishes);
}

void Sm::start_block(const BlockPath& block, std::uint32_t slot, double now) {
  slots_[slot] = {.origin = {started_, started_ < slots_.size()},
                  .running = block.warps.size(),
                  .latest_exit = now};
  ++started_;
  for (const std::uint32_t signals : block.signals) slots_[slot].phases.push_back({signals});
  for (std::uint32_t i = 0; i < block.warps.size(); ++i) {
    const auto number = static_cast<std::uint32_t>(slot * block.warps.size() + i);
    const double start = now + i * parameters_.warp_start_cycles;
    Warp& warp = warps_[number];
    warp = {.path = &block.warps[i],
            .number = number,
            .slot = slot,
            .time = start,
            .issued_at = start,
            .fetched_at = start,
            .registers = std::move(warp.registers)};
    warp.registers.assign(registers_, {});
    // A warp goes to the scheduler that has the fewest, and each block starts at another.
    for (std::size_t k = 0; k < schedulers.size(); ++k) {
      const std::size_t next = (started_ + i + k) % schedulers.size();
      if (k == 0 || schedulers[next].seats < schedulers[warp.scheduler].seats)
        warp.scheduler = next;
    }
    ++schedulers[warp.scheduler].seats;
    schedulers[warp.scheduler].warps.push_back(&warp);
    advance(warp);
  }
}

void Sm::account(Warp& warp, double until, std::optional<Stall> stall) {
  if (until <= warp.time) return;
  const double begin = std::exchange(warp.time, until);
  warp_cycles += until - begin;
  if (stall) stalls[warp.op->site][static_cast<std::size_t>(*stall)] += until - begin;
  if (picture.size() >= most_intervals) return;
  std::size_t& latest = latest_interval_[warp.number];
  if (latest != SIZE_MAX && picture[latest].stall == stall && picture[latest].end == begin) {
    picture[latest].end = until;
  } else {
    latest = picture.size();
    picture.push_back({warp.number, begin, until, stall});
  }
}

/// Code that is not in the SM's cache comes at a steady rate, since the SM fetches ahead.
void Sm::fetch(Warp& warp, std::uint32_t code_line) {
  if (code_line >= code_.size()) code_.resize(code_line + 1);
  CodeLine& line = code_[code_line];
  if (line.fill == 0 ||
      static_cast<double>(code_fills_ - line.fill) >= parameters_.code_kib * 1024 / line_bytes)
    line = {++code_fills_, warp.fetched_at + code_line_instructions * parameters_.code_cycles};
  account(warp, line.ready_at, Stall::branch);
  warp.fetched_at = warp.time;
}

void Sm::await_operands(Warp& warp) {
  const MachineOp& op = *warp.op;
  if (op.code_line) fetch(warp, *op.code_line);
  Ready ready;
  for (unsigned waits = op.schedule.waits; waits != 0; waits &= waits - 1) {
    const Ready& all = warp.scoreboards[std::countr_zero(waits)].all;
    if (all.at > ready.at) ready = all;
  }
  if (const Scoreboard& board = warp.scoreboards[op.awaited];
      op.kind == Kind::await && board.count > op.pending && op.pending < board.latest.size()) {
    const double at = board.latest[(board.count - 1 - op.pending) % board.latest.size()];
    if (at > ready.at) ready = {at, board.all.cause};
  }
  if (op.kind == Kind::await && op.commits && warp.copies_done > ready.at)
    ready = {warp.copies_done, Stall::global_memory};
  for (const std::uint32_t reg : op.reads) {
    if (warp.registers[reg].at > ready.at) ready = warp.registers[reg];
  }
  if (op.kind != Kind::folded) return account(warp, ready.at, ready.cause);
  for (const std::uint32_t reg : op.writes) warp.registers[reg] = ready;
}

/// Moves on to the next instruction that takes time, and finds when the warp could issue it.
void Sm::advance(Warp& warp) {
  for (;; ++warp.op) {
    while (warp.op == warp.end_of_step) {
      if (warp.step == warp.path->steps.size()) return finish(warp);
      const WarpPath::Step& step = warp.path->steps[warp.step++];
      if (step.ops.empty()) continue;
      warp.op = step.ops.data();
      warp.end_of_step = warp.op + step.ops.size();
      warp.lanes = step.lanes;
      if (step.entry == WarpPath::Entry::straight) continue;
      const bool switches =
          step.entry == WarpPath::Entry::other_lanes && remedy_.kind != Remedy::Kind::full_warps;
      account(
          warp,
          warp.issued_at + (switches ? parameters_.divergence_latency : parameters_.branch_latency),
          Stall::branch);
    }
    await_operands(warp);
    if (warp.op->kind != Kind::folded) break;
  }
  warp.ready = warp.time;
  Scheduler& scheduler = schedulers[warp.scheduler];
  scheduler.next_turn =
      std::min(scheduler.next_turn, std::max(warp.ready, scheduler.issue.free_at));
}

void Sm::finish(Warp& warp) {
  Scheduler& scheduler = schedulers[warp.scheduler];
  std::erase(scheduler.warps, &warp);
  if (scheduler.latest == &warp) scheduler.latest = nullptr;
  warp.ready = never;
  if (warp.op != nullptr) {
    --warp.op;
    account(warp, warp.stores_sent, Stall::global_memory);
  }
  Slot& slot = slots_[warp.slot];
  slot.latest_exit = std::max(slot.latest_exit, warp.time);
  if (--slot.running != 0) return release_if_all_wait(slot);
  const std::size_t count = warps_.size() / slots_.size();
  for (const Warp& own : std::span(warps_).subspan(warp.slot * count, count))
    --schedulers[own.scheduler].seats;
  finishes.push_back(slot.latest_exit);
  const std::pair free(slot.latest_exit + parameters_.block_latency, warp.slot);
  emptied_.insert(std::ranges::upper_bound(emptied_, free), free);
}

void Sm::resume(Warp& warp, double at, Stall cause) {
  account(warp, at, cause);
  ++warp.op;
  advance(warp);
}

void Sm::arrive(Warp& warp, double now) {
  const MachineOp& op = *warp.op;
  Slot& slot = slots_[warp.slot];
  Barrier& barrier = slot.barriers[op.barrier];
  const double latency = op.barrier == cluster_barrier ? parameters_.cluster_barrier_latency
                                                       : parameters_.barrier_latency;
  barrier.latest =
      std::max(barrier.latest, barrier_unit_.take(now, parameters_.barrier_cycles) + latency);
  if (!op.only_arrives) barrier.waiting.push_back(&warp);
  if (++barrier.arrived == op.arrivals) release(barrier);
  if (op.only_arrives) resume(warp, now, Stall::barrier);
  release_if_all_wait(slot);
}

void Sm::release_if_all_wait(Slot& slot) {
  for (Barrier& barrier : slot.barriers) {
    if (!barrier.waiting.empty() && barrier.arrived >= slot.running) return release(barrier);
  }
}

void Sm::release(Barrier& barrier) {
  const Barrier ended = std::exchange(barrier, {});
  for (Warp* warp : ended.waiting) resume(*warp, ended.latest, Stall::barrier);
}

/// What a warp waits for may lie beyond the end of a stream that was cut short.
bool Sm::break_deadlock() {
  double now = 0;
  for (const Scheduler& scheduler : schedulers) now = std::max(now, scheduler.issue.free_at);
  for (Slot& slot : slots_) {
    for (Phase& phase : slot.phases) {
      if (phase.waiting.empty()) continue;
      phase.missing = 1;
      signal(phase, now);
      return true;
    }
    for (Barrier& barrier : slot.barriers) {
      if (barrier.waiting.empty()) continue;
      barrier.latest = std::max(barrier.latest, now);
      release(barrier);
      return true;
    }
  }
  return false;
}

double Sm::units_free_at(const Scheduler& scheduler, const MachineOp& op) const {
  if (op.kind == Kind::memory || op.kind == Kind::exchange)
    return scheduler.queues[op.queue()].free_at();
  if (op.kind != Kind::compute) return 0;
  double at = 0;
  for (std::size_t pipe = 0; pipe < pipe_count; ++pipe) {
    if (op.uses[pipe] != 0) at = std::max(at, scheduler.pipes[pipe].free_at);
  }
  for (const std::size_t bank : {0, 1}) {
    const int reads = op.bank_reads[bank] - op.reused_reads[bank];
    if (reads != 0)
      at = std::max(at, scheduler.banks[bank].free_at - std::max(read_window - reads, 0.0));
  }
  return at;
}

/// It stays with one warp for as long as that can go on, and then takes the oldest that can.
void Sm::take_turn(Scheduler& scheduler) {
  const double now = scheduler.next_turn;
  double soonest = never;
  const auto can_issue = [&](Warp* warp) {
    double at = warp->ready;
    if (at <= now) at = units_free_at(scheduler, *warp->op);
    if (at <= now + 1e-6) return true;
    if (warp->ready <= now) warp->held_until = at;
    soonest = std::min(soonest, at);
    return false;
  };
  Warp* chosen = scheduler.latest;
  if (chosen == nullptr || !can_issue(chosen)) {
    const auto found = std::ranges::find_if(scheduler.warps, can_issue);
    chosen = found == scheduler.warps.end() ? nullptr : *found;
  }
  scheduler.next_turn = soonest;
  if (chosen == nullptr) return;
  issue(scheduler, *chosen, now);
  scheduler.next_turn = scheduler.issue.free_at;
}

Sm::Ready Sm::compute(Scheduler& scheduler, Warp& warp, double now, double share) {
  const MachineOp& op = *warp.op;
  for (std::size_t pipe = 0; pipe < pipe_count; ++pipe) {
    if (op.uses[pipe] != 0)
      scheduler.pipes[pipe].take(now, share * op.uses[pipe] * pipe_cycles_[pipe]);
  }
  for (const std::size_t bank : {0, 1}) {
    const int reads =
        op.bank_reads[bank] - (scheduler.latest_reader == &warp ? op.reused_reads[bank] : 0);
    if (reads != 0) scheduler.banks[bank].take(now, share * reads);
  }
  scheduler.latest_reader = &warp;
  if (op.offset)
    account(warp, read_constant(warp, *op.offset, now) - parameters_.constant_latency,
            Stall::shared_memory);
  if (op.commits && op.schedule.write_scoreboard == product_scoreboard)
    return {warp.products_done, Stall::pipe_busy};
  if (op.commits) return {warp.copies_done, Stall::global_memory};
  return {now + share * op.latency};
}

void Sm::issue(Scheduler& scheduler, Warp& warp, double now) {
  const MachineOp& op = *warp.op;
  const double share = remedy_.kind == Remedy::Kind::full_warps && op.kind != Kind::barrier
                           ? std::popcount(warp.lanes) / double{warp_size}
                           : 1;
  const double cycles =
      share * (op.issues + static_cast<double>(op.spills)) * parameters_.issue_cycles;
  scheduler.issue.take(now, op.is_wide ? 2 * cycles : cycles);
  instructions += op.issues;
  // A pipe that takes an instruction in every other cycle is free for half of a warp's wait.
  const double held = std::min(warp.held_until, now);
  account(warp, op.kind == Kind::compute ? std::midpoint(warp.time, held) : held, Stall::pipe_busy);
  account(warp, now, Stall::not_selected);
  account(warp, now + cycles, std::nullopt);
  warp.issued_at = now;
  warp.ready = never;
  if (op.spills != 0)
    account(warp, load_store.take(now, op.spills * parameters_.request_cycles), Stall::pipe_busy);

  Served served{.start = now};
  if (op.has_requests()) {
    served = access_memory(scheduler, warp, now);
  } else if (op.kind == Kind::compute) {
    served.ready = compute(scheduler, warp, now, share);
  } else if (op.kind == Kind::exchange) {
    served.start =
        load_store.take(now, std::max(parameters_.wavefront_cycles, parameters_.request_cycles));
    served.ready = {served.start + parameters_.shared_latency, Stall::shared_memory};
    scheduler.queues[op.queue()].add(served.start);
  } else if (op.kind == Kind::fence) {
    account(warp,
            std::max({now, memory_.port_out.free_at, remote.free_at}) + parameters_.fence_latency,
            Stall::global_memory);
  } else if (op.kind == Kind::branch && op.schedule.stall == 0) {
    account(warp, now + parameters_.branch_latency, Stall::branch);  // It is an estimate.
  }
  scheduler.latest = op.schedule.yields ? nullptr : &warp;

  if (const auto board = op.schedule.write_scoreboard) warp.scoreboards[*board].add(served.ready);
  if (const auto board = op.schedule.read_scoreboard)
    warp.scoreboards[*board].add(
        {served.start + 2 * parameters_.arithmetic_latency, served.ready.cause});
  for (const std::uint32_t reg : op.writes) warp.registers[reg] = served.ready;
  if (op.is_serial) {
    const bool is_operand = op.space == cpu::AccessSpace::constant;
    account(warp, served.ready.at - (is_operand ? parameters_.constant_latency : 0),
            served.ready.cause);
  }
  account(warp, now + share * op.schedule.stall, Stall::dependency);
  if (op.kind == Kind::barrier) return arrive(warp, now);
  if (served.awaits == nullptr) return resume(warp, now, Stall::dependency);
  if (served.awaits->missing != 0) return served.awaits->waiting.push_back(&warp);
  resume(warp, served.awaits->done_at, Stall::barrier);
}

void Sm::signal(Phase& phase, double at) {
  phase.done_at = std::max(phase.done_at, at + parameters_.shared_latency);
  if (phase.missing == 0) return;
  if (--phase.missing != 0) return;
  for (Warp* warp : std::exchange(phase.waiting, {})) resume(*warp, phase.done_at, Stall::barrier);
}

}  // namespace ptxlab::model

// The SM's side of each kind of access.
#include <bit>
#include <cmath>

#include "ptxlab/access_cost.hpp"
#include "runtime/model/sm.hpp"

namespace ptxlab::model {
namespace {

using cpu::AccessKind;
using cpu::AccessSpace;
using Role = Request::Role;

/// Spills lie apart from the arrays that the PTX keeps in local memory.
constexpr std::uint64_t first_spill_line = 1 << 24;

}  // namespace

Sm::Served Sm::access_shared(Warp& warp, const Request& request, double now) {
  const MachineOp& op = *warp.op;
  double wavefronts = request.wavefronts_at(op.width);
  if (request.bytes < 16) wavefronts *= std::max<int>(op.matrices, 1);
  const double repeats = is_ideal(op) ? 1 : request.repeats;
  if (is_ideal(op)) {
    const unsigned bytes = std::max<unsigned>(op.width, request.bytes);
    wavefronts = std::min<double>(
        wavefronts, op.matrices != 0 ? op.matrices : std::max(bytes / bank_bytes, 1U));
  }
  const bool is_atomic = op.direction == AccessKind::atomic;
  if (is_atomic && op.retries) {
    // In each round the lanes that are left load, add and swap, and one for each word succeeds.
    const double cycles = 3 * wavefronts * parameters_.wavefront_cycles;
    const double start = load_store.take(now, repeats * cycles);
    const double round = 2 * parameters_.shared_latency + 2 * parameters_.arithmetic_latency +
                         parameters_.branch_latency + cycles;
    account(warp, start + repeats * round, Stall::shared_memory);
    return {{warp.time, Stall::shared_memory}, start};
  }
  // Lanes that share a word take turns, and each reads and then writes.
  if (is_atomic && !op.counts_lanes) wavefronts += op.spins ? wavefronts : 2 * (repeats - 1);
  const double cycles = wavefronts * parameters_.wavefront_cycles;
  const double start = load_store.take(now, std::max(cycles, parameters_.request_cycles));
  const double further = cycles - parameters_.wavefront_cycles;
  return {
      {start + (is_atomic ? 1 : 2) * further + parameters_.shared_latency, Stall::shared_memory},
      start};
}

/// A constant that is an operand comes through a small cache of the scheduler's own.
double Sm::read_constant(const Warp& warp, std::uint64_t address, double now) {
  const bool is_operand = warp.op->is_serial || warp.op->kind == MachineOp::Kind::compute;
  Cache& cache = is_operand ? operands_[warp.scheduler] : constants_;
  Cache::Line& line = cache.touch(address / Granule::bytes[Granule::half]);
  if (std::exchange(line.valid, 1) == 0)
    line.ready_at = constant_fills.take(now, parameters_.constant_miss_cycles) +
                    parameters_.constant_miss_latency;
  return std::max(line.ready_at, now + parameters_.constant_latency);
}

Sm::Served Sm::access_constant(Warp& warp, const Request& request, double now) {
  const double cycles =
      (is_ideal(*warp.op) ? 1 : request.wavefronts[0]) * parameters_.constant_cycles;
  const double start = warp.op->is_serial ? now : constant_cache.take(now, cycles);
  const double last = start + cycles - parameters_.constant_cycles;
  double done = last + parameters_.constant_latency;
  for (const LineUse& use : warp.path->stream->lines_of(request)) {
    for (const unsigned side : {0U, 1U}) {
      if ((halves_of(sectors_of(use.words)) >> side & 1) != 0)
        done = std::max(done,
                        read_constant(warp, use.line * line_bytes + side * line_bytes / 2, last));
    }
  }
  return {{done, Stall::shared_memory}, start};
}

Sm::Served Sm::access_lines(Warp& warp, const Request& request, std::span<const LineUse> lines,
                            double now) {
  const MachineOp& op = *warp.op;
  MemorySystem::Origin origin = slots_[warp.slot].origin;
  if (request.space == AccessSpace::local) {
    if (remedy_.kind == Remedy::Kind::no_local_memory) return {{now}, now};
    origin.warp = warp.number;
  }
  const bool is_packed = is_ideal(op) && !origin.warp && request.kind != AccessKind::atomic;
  const double words = std::max(request.bytes / bank_bytes, 1U);
  const double wavefronts =
      is_packed ? words
                : request.wavefronts[0] *
                      std::max(1.0, 1.0 * op.width / std::max<unsigned>(request.bytes, bank_bytes));
  const double lookups =
      is_packed ? 1 : std::ceil(static_cast<double>(lines.size()) / parameters_.l1_lines_per_cycle);
  const double cycles =
      std::max(wavefronts * parameters_.wavefront_cycles, parameters_.request_cycles);
  const double start =
      tags.take(std::max({now, memory_.held_until(), load_store.take(now, cycles)}),
                std::max(lookups, cycles));
  const double at = start + std::max(lookups, cycles) - parameters_.request_cycles;

  const bool returns = op.schedule.write_scoreboard || !op.writes.empty();
  double done = 0;
  if (is_packed) {
    done = memory_.move_packed(lines, origin, request.kind == AccessKind::load, at);
  } else if (request.kind == AccessKind::load) {
    const double fills = memory_.l1_fills;
    done = memory_.load(lines, origin, op.skips_l1, at);
    // A copy that passes the L1 by cannot send the halves of a sector to different places.
    if (op.skips_l1 && request.amount != 0)
      done = std::max(done, memory_.reload(std::popcount(request.amount), at));
    // A fill takes the banks too, unless conflicts have left most of them idle.
    load_store.take(now, std::max(0.0, memory_.l1_fills - fills - (wavefronts - words) / 2) *
                             parameters_.wavefront_cycles);
  } else if (request.kind == AccessKind::store) {
    done = memory_.store(lines, origin, start);
  } else {
    done = memory_.update(lines, origin, returns, start);
  }
  if (request.kind != AccessKind::load) warp.stores_sent = std::max(warp.stores_sent, done);
  return {{done, Stall::global_memory}, start};
}

/// Spills, parameters and texture fetches. The last are taken to hit the L1.
Sm::Served Sm::access_unrecorded(Warp& warp, double now) {
  const MachineOp& op = *warp.op;
  const auto words = static_cast<std::uint8_t>(std::max(op.width / bank_bytes, 1U));
  if (op.space == AccessSpace::constant) {
    const double start = op.is_serial ? now : constant_cache.take(now, parameters_.constant_cycles);
    return {
        {op.offset ? read_constant(warp, *op.offset, start) : start + parameters_.constant_latency,
         Stall::shared_memory},
        start};
  }
  if (op.space == AccessSpace::local) {
    std::array<LineUse, 8> lines{};
    for (unsigned i = 0; i < words; ++i)
      lines.at(i) = {first_spill_line + op.offset.value_or(0) / bank_bytes + i, warp.lanes};
    return access_lines(
        warp, {.space = op.space, .kind = op.direction, .bytes = op.width, .wavefronts = {words}},
        std::span(lines).first(words), now);
  }
  const double start = load_store.take(
      now, std::max(words * parameters_.wavefront_cycles, parameters_.request_cycles));
  if (op.space == AccessSpace::shared)
    return {{start + parameters_.shared_latency, Stall::shared_memory}, start};
  return {{start + parameters_.l1_latency, Stall::global_memory}, start};
}

/// What comes `after` another part of the same instruction waits for that.
Sm::Served Sm::serve(Warp& warp, const Request& request, double after, double now) {
  Slot& slot = slots_[warp.slot];
  const std::span<const LineUse> lines = warp.path->stream->lines_of(request);
  switch (request.role) {
    case Role::lanes:
      if (request.space == AccessSpace::shared) return access_shared(warp, request, now);
      if (request.space == AccessSpace::constant) return access_constant(warp, request, now);
      if (request.space == AccessSpace::local &&
          warp.op->width > std::max<unsigned>(request.bytes, bank_bytes)) {
        // ptxas has merged it with the next words.
        std::vector<LineUse> all(warp.op->width / bank_bytes);
        for (std::size_t i = 0; i < all.size(); ++i) all[i] = {lines[0].line + i, warp.lanes};
        return access_lines(warp, request, all, now);
      }
      return access_lines(warp, request, lines, now);
    case Role::remote: {
      const double start =
          remote.take(now, request.amount * sector_bytes / parameters_.remote_bytes);
      warp.stores_sent = std::max(warp.stores_sent, remote.free_at);
      return {{remote.free_at + parameters_.remote_latency, Stall::global_memory}, start};
    }
    case Role::bulk: {
      const double done =
          request.space == AccessSpace::shared ? now + request.amount / parameters_.bulk_bytes
          : request.kind == AccessKind::load   ? memory_.copy_in(lines, slot.origin, now)
          : request.kind == AccessKind::store  ? memory_.store(lines, slot.origin, now)
                                               : memory_.update(lines, slot.origin, false, now);
      return {{done, Stall::global_memory}, now};
    }
    case Role::operand:
      load_store.take(now, parameters_.wavefront_cycles * request.amount / line_bytes);
      return {{load_store.free_at, Stall::pipe_busy}, now};
    case Role::signal: signal(slot.phases[request.amount], std::max(after, now)); break;
    case Role::await: break;
  }
  return {{now + parameters_.shared_latency, Stall::shared_memory},
          now,
          request.role == Role::await ? &slot.phases[request.amount] : nullptr};
}

Sm::Served Sm::access_memory(Scheduler& scheduler, Warp& warp, double now) {
  const MachineOp& op = *warp.op;
  const WarpPath::Access& access = warp.path->accesses[warp.access++];
  Served all{{now}, now};
  if (access.is_unrecorded && op.kind == MachineOp::Kind::memory)
    all = access_unrecorded(warp, now);
  // One that no lane takes part in still passes through the unit.
  if (!access.is_unrecorded && access.count == 0 && op.kind == MachineOp::Kind::memory &&
      op.space != AccessSpace::constant)
    all.ready.at = all.start = load_store.take(now, parameters_.wavefront_cycles);
  const std::span<const Request> requests = warp.path->requests_of(access);
  const auto far = std::ranges::find(requests, Role::remote, &Request::role);
  for (const Request& request : requests) {
    // Lanes that name their own block go through the cluster's network with the rest.
    const bool goes_far = far != requests.end() && request.role == Role::lanes;
    const Served served = serve(warp, goes_far ? *far : request, all.ready.at, now);
    if (served.ready.at > all.ready.at) all.ready = served.ready;
    all.start = std::max(all.start, served.start);
    if (served.awaits != nullptr) all.awaits = served.awaits;
  }
  if (op.kind == MachineOp::Kind::product) {
    Unit& pipe = scheduler.pipes[tensor_pipe];
    const double start = pipe.take(now, op.uses[tensor_pipe] * pipe_cycles_[tensor_pipe]);
    account(warp, start - parameters_.wgmma_latency, Stall::pipe_busy);
    warp.products_done = std::max(pipe.free_at, all.ready.at) + parameters_.wgmma_latency;
    return {{warp.products_done, Stall::pipe_busy}, start};
  }
  if (!op.is_serial) scheduler.queues[op.queue()].add(all.start);
  if (op.is_copy) {
    warp.copies_done = std::max(warp.copies_done, all.ready.at);
    all.ready.at = all.start;
  }
  return all;
}

}  // namespace ptxlab::model

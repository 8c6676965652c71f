#include "runtime/cpu/state/events.hpp"

#include <algorithm>

#include "ptx/ir/effects.hpp"
#include "ptx/support/vector_isa.hpp"
#include "runtime/cpu/memory/device_memory.hpp"
#include "runtime/cpu/program/shuffle.hpp"
#include "runtime/cpu/state/access.hpp"
#include "runtime/cpu/state/launch.hpp"

namespace ptxlab::cpu {
namespace {

struct ReaderContext {
  const Warp& warp;
  const Op& op;
};

void read_register(const void* context, std::uint32_t function, std::uint32_t index,
                   std::uint32_t part, std::uint64_t* lanes) {
  const auto& [warp, op] = *static_cast<const ReaderContext*>(context);
  const Program& program = warp.program();
  const Activation& activation = program.activations[op.activation];
  const bool exists = function == activation.function && index < activation.registers.size();
  const ValueId first = exists ? activation.registers[index] : none;
  if (first == none || first + part >= program.values.size() ||
      program.values[first + part].slot == none) {
    return static_cast<void>(std::fill_n(lanes, warp_size, 0));
  }
  const Value& value = program.values[first + part];
  if (value.width == Width::b64) {
    return static_cast<void>(std::copy_n(warp.row<std::uint64_t>(value.slot), warp_size, lanes));
  }

  const ir::Function& declaring = warp.launch->module->ptx().functions[function];
  const unsigned bits =
      ir::bit_width(declaring.variables[declaring.registers[index].variable].type);
  const std::uint64_t kept = bits >= 64 ? UINT64_MAX : (std::uint64_t{1} << bits) - 1;
  for (unsigned lane = 0; lane < warp_size; ++lane) lanes[lane] = warp.read(value, lane) & kept;
}

bool is_redundant(const AccessEvent& event, unsigned lane) {
  const auto& [warp, op] = *static_cast<const ReaderContext*>(event.registers.warp);
  if (event.owner != event.warp.block) return false;
  const std::byte* held = event.space == AccessSpace::shared
                              ? warp.shared.host + event.addresses[lane]
                              : Allocation::host(event.addresses[lane]);
  for (unsigned i = 0; i < op.access.count; ++i, held += op.access.element_bytes) {
    const std::uint64_t value = warp.source(op, 1 + i, lane);
    if (std::memcmp(held, &value, op.access.element_bytes) != 0) return false;
  }
  return true;
}

void report_instruction(void (*callback)(void*, const InstructionEvent&), const Warp& warp,
                        const Op& op, Mask arrived, Mask active) {
  if (callback == nullptr) return;
  const ReaderContext context{warp, op};
  callback(warp.observer->self, {warp.id(), op.site, arrived, active, {&context, read_register}});
}

/// Observers do not tell one cluster from another.
Scope observed_scope(const Warp& warp, Scope scope) {
  if (scope != Scope::cluster) return scope;
  return warp.block->cluster.size() > 1 ? Scope::device : Scope::block;
}

Mask report_mbarrier(const Warp& warp, const Op& op, Mask lanes) {
  using Direction = ir::MemoryEffect::Direction;
  const Direction direction = effects_of(*op.instruction).memory[0].direction;
  const AccessKind kind = direction == Direction::write  ? AccessKind::store
                          : direction == Direction::read ? AccessKind::load
                                                         : AccessKind::atomic;
  Access access = op.access;
  if (kind == AccessKind::store) access.ordering = Ordering::weak;
  return report_access(warp, op, access, kind, addresses_of(op, warp), lanes);
}

/// Sends an event for each space and each block's shared memory that the lanes reach from `named`.
void report_by_space(const Warp& warp, ir::Space named, AccessEvent& event) {
  const Mask lanes = event.lanes;
  const bool is_clustered = warp.block->cluster.size() > 1;
  Row64 within{};
  Row<ir::Space> spaces{};
  Row<const ThreadBlock*> owners{};
  for (const unsigned lane : Lanes{lanes}) {
    std::tie(spaces[lane], within[lane]) = resolve_space(named, event.addresses[lane]);
    const bool is_shared = spaces[lane] == ir::Space::shared;
    owners[lane] = is_shared ? owner_of(warp, named, within[lane]) : warp.block;
    if (is_shared && is_clustered) within[lane] %= rank_stride;
  }
  event.addresses = within.data();
  for (Mask rest = lanes; rest != 0; rest &= ~event.lanes) {
    const ir::Space space = spaces[first_lane(rest)];
    const ThreadBlock* owner = owners[first_lane(rest)];
    event.space = public_space(space);
    event.lanes = 0;
    for (const unsigned lane : Lanes{rest})
      event.lanes |= spaces[lane] == space && owners[lane] == owner ? lane_bit(lane) : 0;
    if (owner == nullptr) continue;  // These are about to fault.
    event.owner = owner->index;
    warp.observer->access(warp.observer->self, event);
  }
}

template <ir::Flag Mode>
void find_sources(const std::uint32_t* distances, const std::uint32_t* controls,
                  std::uint8_t* narrow) {
  Row32 sources;
  for (int lane = 0; lane < static_cast<int>(warp_size); ++lane) {
    sources[lane] = shuffle_source(Mode, lane, distances[lane], controls[lane]).lane;
  }
  for (unsigned lane = 0; lane < warp_size; ++lane) narrow[lane] = sources[lane];
}

Row<std::uint8_t> shuffle_sources(const Warp& warp, const Op& op) {
  using enum ir::Flag;
  static const std::array finders = {for_host<find_sources<up>>(), for_host<find_sources<down>>(),
                                     for_host<find_sources<bfly>>(), for_host<find_sources<idx>>()};
  const ir::Flag mode = op.modes.variant;
  Row<std::uint8_t> sources;
  finders[mode == up     ? 0
          : mode == down ? 1
          : mode == bfly ? 2
                         : 3](warp.row<std::uint32_t>(op.in[1]), warp.row<std::uint32_t>(op.in[2]),
                              sources.data());
  return sources;
}

}  // namespace

AccessSpace public_space(ir::Space space) {
  switch (space) {
    case ir::Space::shared:
    case ir::Space::shared_cluster: return AccessSpace::shared;
    case ir::Space::local: return AccessSpace::local;
    case ir::Space::constant: return AccessSpace::constant;
    case ir::Space::param: return AccessSpace::parameter;
    default: return AccessSpace::global;
  }
}

void choose_watches(GridLaunch& launch) {
  const LaunchPlan& plan = launch.plan;
  if (plan.wants_instruction == nullptr || launch.shuffler || launch.clock) return;
  launch.watches.reserve(launch.program->ops.size());
  for (const Op& op : launch.program->ops) {
    const bool is_wanted = op.kind == OpKind::fence || op.kind == OpKind::mbarrier ||
                           ((op.begins_instruction || op.ends_instruction) &&
                            plan.wants_instruction(plan.self, op.site));
    launch.watches.push_back(is_wanted                      ? watch_everything
                             : op.is_access() && !op.hidden ? launch.permits++
                                                            : watch_nothing);
  }
}

Mask report_before(const Warp& warp, const Op& op, Mask arrived, Mask active) {
  if (op.begins_instruction) {
    report_instruction(warp.observer->before_instruction, warp, op, arrived, active);
  }
  if (active == 0 || op.hidden) return active;
  if (op.kind == OpKind::fence) report_sync(warp, op, SyncKind::fence, active);
  if (op.kind == OpKind::mbarrier) return report_mbarrier(warp, op, active);
  return op.is_access() ? report_own_access(warp, op, active, nullptr) : active;
}

Mask report_own_access(const Warp& warp, const Op& op, Mask active, HeldPermit* permit) {
  const AccessKind kind = op.kind == OpKind::load    ? AccessKind::load
                          : op.kind == OpKind::store ? AccessKind::store
                                                     : AccessKind::atomic;
  Permit granted;
  alignas(64) const Row64 addresses = addresses_of(op, warp);
  const Mask allowed = report_access(warp, op, op.access, kind, addresses, active, Stage::whole,
                                     nullptr, permit != nullptr ? &granted : nullptr);
  if (permit != nullptr && granted.term != Permit::Term::none) {
    *permit = {granted.first, granted.last,
               granted.term == Permit::Term::run ? UINT64_MAX : warp.block->phase + 1};
  }
  for (const unsigned lane : Lanes{active & ~allowed}) {
    for (unsigned result = 0; result < op.outs; ++result) warp.set_result(op, result, lane, 0);
  }
  return allowed;
}

void report_after(const Warp& warp, const Op& op, Mask arrived, Mask active) {
  if (op.ends_instruction && is_watched(warp, op)) {
    report_instruction(warp.observer->after_instruction, warp, op, arrived, active);
  }
}

Mask report_access(const Warp& warp, const Op& op, const Access& access, AccessKind kind,
                   const Row64& addresses, Mask lanes, Stage stage, const std::uint32_t* sizes,
                   Permit* permit) {
  if (warp.observer->access == nullptr) return lanes;
  Mask refused = 0;
  const ReaderContext context{warp, op};
  AccessEvent event{warp.id(),
                    op.site,
                    kind,
                    public_space(access.space),
                    access.ordering,
                    observed_scope(warp, access.scope),
                    lanes,
                    access.bytes(),
                    addresses.data(),
                    stage,
                    op.polls,
                    sizes,
                    &refused,
                    {&context, read_register},
                    is_redundant};
  if (access.space == ir::Space::generic || access.space == ir::Space::param ||
      warp.block->cluster.size() > 1) {
    report_by_space(warp, access.space, event);
  } else {
    event.permit = permit;
    warp.observer->access(warp.observer->self, event);
  }
  // The observer could not undo this access, and a matrix instruction would make it regardless.
  if (refused != 0 && warp.launch->plan.is_abandoned()) throw Fault{};
  return lanes & ~refused;
}

void report_sync(const Warp& warp, const Op& op, SyncKind kind, Mask lanes, std::uint32_t barrier) {
  if (warp.observer->sync == nullptr) return;
  SyncEvent event{.warp = warp.id(),
                  .site = op.site,
                  .kind = kind,
                  .lanes = lanes,
                  .barrier = barrier,
                  .alive = warp.alive,
                  .wants_every_instruction = &warp.is_watched_throughout};
  Row<std::uint8_t> sources;
  if (kind == SyncKind::fence || kind == SyncKind::cluster_arrive) {
    event.ordering = op.access.ordering;
    event.scope = observed_scope(warp, op.access.scope);
  } else if (kind == SyncKind::barrier_arrive) {
    event.threads = warp.row<std::uint32_t>(op.in[1])[first_lane(lanes)];
  } else if (kind == SyncKind::warp_rendezvous) {
    event.masks = warp.row<std::uint32_t>(op.in[op.ins - 1]);
    if (op.kind == OpKind::shuffle) {
      sources = shuffle_sources(warp, op);
      event.sources = sources.data();
    }
  }
  warp.observer->sync(warp.observer->self, event);
}

bool report_transfer(const Warp& warp, TransferEvent event, std::span<const Span> spans) {
  if (warp.observer->transfer == nullptr) return true;
  bool refused = false;
  event.spans = spans.data();
  event.span_count = spans.size();
  event.refused = &refused;
  warp.observer->transfer(warp.observer->self, event);
  return !refused;
}

void report_passed_limit(const Warp& warp, const Op& op, unsigned lane, std::string cause) {
  if (warp.observer != nullptr && warp.observer->passed_limit != nullptr) {
    warp.observer->passed_limit(warp.observer->self, {warp.id(), op.site, lane, cause.c_str()});
  } else if (Warning& warning = warp.launch->passed_limit; !warning.is_raised.exchange(true)) {
    warning.fault = warp.fault_at(op, lane, FaultKind::none, CUDA_SUCCESS, std::move(cause));
  }
}

void report_split(const Warp& warp, const Op& op, Mask lanes, Mask other_lanes) {
  if (warp.observer->split == nullptr) return;
  warp.observer->split(warp.observer->self, {warp.id(), op.site, lanes, other_lanes});
}

void report_join(const Warp& warp, BlockId position, Mask lanes, Mask other_lanes) {
  if (warp.observer->join == nullptr) return;
  const Program& program = warp.program();
  const Site site = program.ops[program.blocks[position].begin].site;
  warp.observer->join(warp.observer->self, {warp.id(), site, lanes, other_lanes});
}

}  // namespace ptxlab::cpu

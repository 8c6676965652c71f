#include "ptx/probes/times.hpp"

#include "ptx/probes/values.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::probes {
namespace {

/// Calls `visit(builder, condition)` wherever threads can end.
void at_each_exit(const ProbedFunction& function, const auto& visit, bool returns_too) {
  for (std::uint32_t i = 0; i < function.size(); ++i) {
    const ir::Control control = ir::effects_of(function.original.instructions[i]).control;
    if (control != ir::Control::exit && !(returns_too && control == ir::Control::return_)) continue;
    const ptx::Builder at = ptx::Builder::before(function.instructions[i]);
    visit(at, guard_of(at, function.instructions[i]));
  }
  if (returns_too) visit(ptx::Builder::at_end(function.handle), Condition());
}

/// The lowest of the lanes that run together and for which `condition` holds.
ptx::Register first_where(const ptx::Builder& at, const Condition& condition) {
  if (!condition) return leads(at);
  const ptx::Register lanes = at.compute("vote.sync.ballot.b32", *condition, together(at));
  return at.compute("setp.eq.and.u32",
                    at.compute("and.b32", lanes, at.compute("mov.u32", "%lanemask_lt")), 0,
                    *condition);
}

bool waits_at_barrier(const ir::Instruction& instruction) {
  return ir::waits_for_block(instruction) || instruction.opcode == ir::Opcode::mbarrier_try_wait ||
         (instruction.opcode == ir::Opcode::barrier_cluster && !instruction.has(ir::Flag::arrive));
}

class CycleCounter {
 public:
  using Region = std::optional<std::uint32_t>;

  CycleCounter(const ProbedModule& module, const ProbedFunction& function,
               std::uint32_t slot_counters)
      : module_(module), function_(function), slot_counters_(slot_counters) {}

  void time_threads(const ptx::Builder& start) const {
    const ptx::Register since = clock(start);
    at_each_exit(
        function_,
        [&](const ptx::Builder& at, const Condition& exits) {
          const ptx::Register is_lane_zero =
              at.compute("setp.eq.u32", at.compute("mov.u32", "%laneid"), 0);
          add(at, both(at, exits, is_lane_zero).value(), place_of(at, 0), since);
        },
        true);
  }

  void time_barrier(std::uint32_t i, std::uint32_t counter) const {
    const ptx::Builder before = ptx::Builder::before(function_.instructions[i]);
    const ptx::Register adds = first_where(before, guard_of(before, function_.instructions[i]));
    const ptx::Register place = place_of(before, counter);
    const ptx::Register since = clock(before);
    add(ptx::Builder::after(function_.instructions[i]), adds, place, since);
  }

  /// A thread keeps the counter of the region that it is in, or 0, and when it came in.
  void time_regions(const std::vector<Region>& regions) const {
    if (std::ranges::none_of(regions, &Region::has_value)) return;
    const ptx::Register current = function_.entry.compute("mov.u32", 0);
    const ptx::Register since = function_.entry.compute("mov.u64", 0);
    const auto enter = [&](const ptx::Builder& at, Region region, const Condition& condition) {
      const std::uint32_t counter = region ? *region + 1 : 0;
      const ptx::Register moves =
          both(at, condition, at.compute("setp.ne.u32", current, counter)).value();
      add(at, first_where(at, at.compute("setp.ne.and.u32", current, 0, moves)),
          place_of(at, current), since);
      at.emit("selp.u32", current, counter, current, moves);
      if (region) at.emit("selp.u64", since, clock(at), since, moves);
    };
    const std::vector<ir::BasicBlock>& blocks = function_.graph.blocks;
    for (const std::uint32_t index : function_.graph.order) {
      const ir::BasicBlock& block = blocks[index];
      for (std::uint32_t i = block.begin; i < block.end; ++i) {
        const auto comes_from_elsewhere = [&](std::uint32_t source) {
          return regions[blocks[source].end - 1] != regions[i];
        };
        if (i != block.begin ? regions[i - 1] != regions[i]
                             : (i == 0 && regions[i]) ||
                                   std::ranges::any_of(block.predecessors, comes_from_elsewhere))
          enter(ptx::Builder::before(function_.instructions[i]), regions[i], {});
      }
    }
    at_each_exit(
        function_, [&](const ptx::Builder& at, const Condition& leaves) { enter(at, {}, leaves); },
        true);
  }

 private:
  static ptx::Register clock(const ptx::Builder& at) { return at.compute("mov.u64", "%clock64"); }

  [[nodiscard]] ptx::Register place_of(const ptx::Builder& at, const ptx::Operand& counter) const {
    const ptx::Register slot =
        at.compute("and.b32", at.compute("mov.u32", "%smid"), CycleProbes::slots - 1);
    return at.compute("mad.wide.u32", at.compute("mad.lo.u32", slot, slot_counters_, counter),
                      sizeof(CycleCounters), module_.setting(at, 0));
  }

  /// A warp runs on past a barrier until its next access to memory, so one comes before the clock.
  static void add(const ptx::Builder& at, const ptx::Register& adds, const ptx::Register& place,
                  const ptx::Register& since) {
    at.when(adds).emit("red.global.add.u64", ptx::Operand::address(place), 1);
    const ptx::Register cycles = at.compute("sub.u64", clock(at), since);
    at.when(adds).emit("red.global.add.u64", ptx::Operand::address(place, 8), cycles);
  }

  const ProbedModule& module_;
  const ProbedFunction& function_;
  std::uint32_t slot_counters_;
};

}  // namespace

/// Every warp runs these, so they are as short as the grid allows.
std::string add_block_probes(const Target& target, const std::array<std::uint32_t, 3>& grid,
                             std::uint64_t records) {
  const ProbedModule module(target, "", 1);
  const auto record_of = [&](const ptx::Builder& at, const Condition& writes) {
    const ptx::Register first = module.setting(at, 0);
    if (std::uint64_t{grid[0]} * grid[1] * grid[2] > records) {
      const ptx::Register block = block_number(at);
      return std::pair(at.compute("mad.lo.u64", block, sizeof(BlockTimes), first),
                       both(at, writes, at.compute("setp.lt.u64", block, records)));
    }
    const ptx::Register block = at.compute("mov.u32", "%ctaid.x");
    if (grid[1] != 1)
      at.emit("mad.lo.u32", block, at.compute("mov.u32", "%ctaid.y"), grid[0], block);
    if (grid[2] != 1)
      at.emit("mad.lo.u32", block, at.compute("mov.u32", "%ctaid.z"), grid[0] * grid[1], block);
    return std::pair(at.compute("mad.wide.u32", block, sizeof(BlockTimes), first), writes);
  };
  const auto store = [](const ptx::Builder& at, const Condition& writes,
                        const ptx::Register& record, std::size_t offset,
                        const ptx::Register& value) {
    (writes ? at.when(*writes) : at)
        .emit(offset == offsetof(BlockTimes, sm) ? "st.global.u32" : "st.global.u64",
              ptx::Operand::address(record, static_cast<std::int64_t>(offset)), value);
  };
  for (const ProbedFunction& function : module.functions()) {
    const bool is_kernel = function.original.is_kernel;
    if (is_kernel) {
      const ptx::Builder& at = function.entry;
      const ptx::Label others = function.handle.new_label("others");
      at.when(at.compute("setp.ne.u32", thread_number(at, target), 0)).emit("bra", others);
      const ptx::Register start = at.compute("mov.u64", "%globaltimer");
      const auto [record, writes] = record_of(at, {});
      store(at, writes, record, offsetof(BlockTimes, start_ns), start);
      store(at, writes, record, offsetof(BlockTimes, sm), at.compute("mov.u32", "%smid"));
      at.place(others);
    }
    // One SM's stores to a word land in order, so the last warp's stays.
    at_each_exit(
        function,
        [&](const ptx::Builder& at, const Condition& exits) {
          const auto [record, writes] = record_of(at, exits);
          store(at, writes, record, offsetof(BlockTimes, end_ns),
                at.compute("mov.u64", "%globaltimer"));
        },
        is_kernel);
  }
  return module.finish(ProbedModule::RegisterPool::kept);
}

CycleProbes add_cycle_probes(const Target& target, std::uint32_t regions,
                             const std::function<std::optional<std::uint32_t>(Place)>& region_of) {
  const ProbedModule module(target, "", 1);
  CycleProbes plan;
  for (const ProbedFunction& function : module.functions()) {
    for (std::uint32_t i = 0; i < function.size(); ++i) {
      if (waits_at_barrier(function.original.instructions[i]))
        plan.barriers.push_back({function.index, i});
    }
  }
  plan.slot_counters = 1 + regions + plan.barriers.size();
  std::uint32_t next = 1 + regions;
  for (const ProbedFunction& function : module.functions()) {
    const CycleCounter counter(module, function, plan.slot_counters);
    if (function.original.is_kernel) counter.time_threads(function.entry);
    std::vector<CycleCounter::Region> regions_of_function(function.size());
    for (std::uint32_t i = 0; i < function.size(); ++i)
      regions_of_function[i] = region_of({function.index, i});
    counter.time_regions(regions_of_function);
    for (std::uint32_t i = 0; i < function.size(); ++i) {
      if (waits_at_barrier(function.original.instructions[i])) counter.time_barrier(i, next++);
    }
  }
  plan.ptx = module.finish(ProbedModule::RegisterPool::kept);
  return plan;
}

}  // namespace ptxlab::probes

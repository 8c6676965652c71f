#include "runtime/model/launch_model.hpp"

#include <cmath>
#include <numeric>

#include "ptx/support/fail.hpp"
#include "ptxlab/access_cost.hpp"
#include "ptxlab/occupancy.hpp"
#include "runtime/model/grid.hpp"

namespace ptxlab::model {
namespace {

constexpr std::size_t most_placements = 4096;
/// Replaying a line of memory takes about as long as this many instructions.
constexpr double line_effort = 0.7;

double effort_of(const BlockStream& block) {
  double effort = 16;
  for (const WarpStream& warp : block)
    effort += static_cast<double>(warp.instructions) +
              line_effort * static_cast<double>(warp.lines.size());
  return effort;
}

double mean_of(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

/// Whether some blocks are so much longer than the rest that their order matters.
bool differ(const std::vector<double>& lengths) {
  return std::ranges::max(lengths) > 1.25 * mean_of(lengths);
}

std::uint32_t blocks_that_fit(const Profile& profile, const GpuModel& gpu,
                              const Resources& resources) {
  OccupancyQuery query{static_cast<std::uint32_t>(profile.block.volume()),
                       resources.registers,
                       profile.recording->shared_bytes,
                       {},
                       resources.barriers};
  // ptxas cannot target the oldest GPUs. Their own would have kept to their limits.
  if (gpu.major < 7) {
    query.registers = std::min({query.registers, gpu.max_registers_per_thread,
                                gpu.registers_per_block / query.block_threads});
  }
  const std::uint32_t blocks = occupancy(gpu, query).blocks_per_sm;
  if (blocks == 0) {
    fail(ErrorKind::input,
         "the {} cannot hold a block of {} threads with {} registers each and {} bytes of shared "
         "memory",
         gpu.name, query.block_threads, query.registers, query.shared_bytes);
  }
  return blocks;
}

/// Follows the same `part` of each warp, so that they stop at about the same barrier.
BlockPath follow_block(const Recording& recording, const BlockStream& block, Program& program,
                       double part) {
  BlockPath path;
  for (const WarpStream& stream : block) {
    const auto passes =
        static_cast<std::size_t>(std::ceil(part * static_cast<double>(stream.passes.size())));
    const WarpPath& warp = path.warps.emplace_back(program.follow(stream, passes));
    for (const Pass& pass : std::span(stream.passes).first(passes))
      path.ptx_instructions += recording.layout.sites[pass.run].run_length;
    for (const WarpPath::Access& access : warp.accesses) {
      for (const Request& request : warp.requests_of(access)) {
        if (request.role < Request::Role::signal) continue;
        path.signals.resize(std::max<std::size_t>(path.signals.size(), request.amount + 1));
        path.signals[request.amount] += request.role == Request::Role::signal ? 1 : 0;
      }
    }
  }
  return path;
}

}  // namespace

LaunchModel::LaunchModel(const Profile& profile, const GpuModel& gpu,
                         const TimingParameters& parameters, const Resources& resources,
                         CacheState cache, Program& program, double budget)
    : profile_(profile),
      recording_(*profile.recording),
      gpu_(gpu),
      parameters_(parameters),
      cache_(cache) {
  // A cluster lies within one group of SMs, and those do not all divide evenly.
  const double cluster = recording_.cluster_blocks;
  const double sms = std::round(gpu.sm_count * (cluster > 2 ? parameters.cluster_sms : 1));
  const auto blocks = static_cast<double>(profile.grid.volume());
  placing_ = {.columns = static_cast<double>(profile.grid.x),
              .blocks = blocks,
              .sms = sms,
              .on_busiest = static_cast<std::uint64_t>(std::ceil(blocks / sms)),
              .capacity = blocks_that_fit(profile, gpu, resources),
              .local_bytes = static_cast<double>(resources.stack_bytes * profile.block.volume())};
  placing_.resident = std::min<std::uint64_t>(placing_.capacity, placing_.on_busiest);
  follow_blocks(program, budget);
  registers_ = program.registers();
}

/// It takes all of the busiest SM's blocks if it can, else whole waves, else the start of one.
void LaunchModel::follow_blocks(Program& program, double budget) {
  const std::vector<BlockStream>& recorded = recording_.blocks;
  double effort = 0;
  for (const BlockStream& block : recorded)
    effort += effort_of(block) / static_cast<double>(recorded.size());
  const std::uint64_t resident = placing_.resident;
  const double waves = budget / effort / static_cast<double>(resident);
  const std::uint64_t count =
      std::min(placing_.on_busiest, static_cast<std::uint64_t>(std::max(waves, 1.0)) * resident +
                                        placing_.on_busiest % resident);
  const double part = std::min(1.0, budget / effort / static_cast<double>(count));
  const std::size_t longest = std::ranges::max_element(recorded, {}, effort_of) - recorded.begin();
  const std::size_t distinct = std::min<std::size_t>(count, recorded.size());
  for (std::size_t i = 0; i < distinct; ++i) {
    const BlockStream& block =
        recorded[(longest + i * recorded.size() / distinct) % recorded.size()];
    paths_.push_back(follow_block(recording_, block, program, part > 0.5 ? 1 : part));
  }
  for (std::size_t i = 0; i < count; ++i) replayed_.push_back(&paths_[i % distinct]);
}

/// The blocks that were not replayed go at the rate of those between the first wave and the last.
double LaunchModel::extrapolate(const Sm& sm, const MemorySystem& memory) const {
  const double replayed = std::max(sm.finishes.back(), memory.drained_at());
  const std::size_t count = sm.finishes.size();
  const std::size_t resident = placing_.resident;
  const std::size_t waves = count / resident;
  const std::size_t first = waves / 2;
  const double each =
      waves < 4 ? (replayed + parameters_.block_latency) / static_cast<double>(count)
                : (sm.finishes[(waves - 1) * resident - 1] - sm.finishes[first * resident - 1]) /
                      static_cast<double>((waves - 1 - first) * resident);
  return replayed + each * static_cast<double>(placing_.on_busiest - count);
}

/// At the rate that the SM has while it is full.
double LaunchModel::even_cycles(const Sm& sm, double cycles) const {
  const double on_each = placing_.blocks / placing_.sms;
  const auto count = static_cast<double>(placing_.on_busiest);
  const std::size_t full = sm.finishes.size() / placing_.resident * placing_.resident;
  if (on_each < 1) return cycles;
  if (full == sm.finishes.size() || count > static_cast<double>(sm.finishes.size()))
    return cycles * on_each / count;
  return std::min(cycles * on_each / count,
                  sm.finishes[full - 1] * on_each / static_cast<double>(full));
}

double LaunchModel::place_uneven_blocks(const Remedy& remedy, double shared_rate,
                                        ModelledTime& result) const {
  Surroundings around = surroundings_of(recording_, placing_, gpu_, parameters_, cache_);
  around.dram_bytes_per_cycle /= around.share;  // It has the GPU to itself.
  MemorySystem memory(recording_, gpu_, parameters_, std::move(around));
  Sm alone(gpu_, parameters_, memory, remedy, recording_.code->size(), registers_);
  alone.run(std::span(replayed_).first(1), 1, 0);
  const double lone_rate =
      std::max(paths_[0].ptx_instructions, 1.0) / std::max(alone.finishes[0], 1.0);
  const GridSchedule schedule =
      schedule_grid(recording_.lengths, profile_.grid.volume(),
                    {static_cast<std::uint32_t>(placing_.sms), placing_.resident, lone_rate,
                     shared_rate, parameters_.block_latency},
                    profile_.grid.volume() <= most_placements);
  for (const auto& [sm, slot, begin, end] : schedule.stays)
    result.placements.push_back(
        {sm, slot, begin / parameters_.clock_mhz, end / parameters_.clock_mhz});
  return schedule.cycles;
}

void LaunchModel::add_utilisation(const Sm& sm, const MemorySystem& memory, const Remedy& remedy,
                                  double scale, ModelledTime& result) const {
  constexpr std::array<const char*, pipe_count> pipe_names = {"fp32",    "integer", "fp64",
                                                              "special", "tensor",  "multiply"};
  const auto busiest = [&](auto unit) {
    return unit(std::ranges::max_element(sm.schedulers, {}, unit)[0]) * scale;
  };
  double spread = 0;
  for (const AllocationUse& use : recording_.allocations) {
    // A few pages cannot keep all of the L2's slices busy, and some fall on the same one.
    const double pages =
        std::max(placing_.covered(use.written[Granule::page], placing_.wave()), 1.0);
    const double slices = parameters_.atomic_sectors * gpu_.sm_count * parameters_.atomic_cycles;
    spread =
        std::max(spread, use.atomic_turns *
                             std::pow(std::pow(pages, -1.5) + std::pow(slices, -1.5), 1 / 1.5));
  }
  const double contended =
      remedy.ends_contention
          ? 0
          : std::max(std::max(recording_.contended_atomics, spread) * parameters_.atomic_cycles,
                     recording_.contended_floats * parameters_.float_atomic_cycles);
  auto& units = result.utilisation = {
      {"dram", memory.dram.average.busy * scale},
      {"l2", std::max({memory.l2_reads.average.busy, memory.l2_writes.average.busy,
                       memory.port_in.busy, memory.port_out.busy}) *
                 scale},
      {"load_store", std::max(sm.load_store.busy, sm.tags.busy) * scale},
      {"constant", std::max(sm.constant_cache.busy, sm.constant_fills.busy) * scale},
      {"cluster", sm.remote.busy * scale},
      {"block_dispatch", placing_.blocks * parameters_.block_cycles},
      {"atomics", contended * placing_.blocks},
      {"issue", busiest([](const Sm::Scheduler& s) { return s.issue.busy; })}};
  for (std::size_t pipe = 0; pipe < pipe_count; ++pipe)
    units.push_back(
        {pipe_names[pipe], busiest([&](const Sm::Scheduler& s) { return s.pipes[pipe].busy; })});
  std::erase_if(units, [](const auto& unit) { return unit.share == 0; });
  std::ranges::stable_sort(units, std::greater(), &ModelledTime::Utilisation::share);
  if (!units.empty()) result.cycles = std::max(result.cycles, units[0].share);
  result.cycles =
      std::max(result.cycles, memory.first_atomic_at.value_or(0) + contended * placing_.blocks);
  for (auto& unit : units) unit.share /= result.cycles;
}

void LaunchModel::add_stalls(const Sm& sm, ModelledTime& result) const {
  for (std::uint32_t function = 0; function < profile_.counts.size(); ++function) {
    const auto first = sm.stalls.begin() + recording_.code->id({function, 0});
    for (Stalls& stalls : result.stalls_by_instruction.emplace_back(
             first, first + profile_.counts[function].size())) {
      for (std::size_t i = 0; i < stall_count; ++i)
        result.stalls[i] += stalls[i] /= std::max(sm.warp_cycles, 1.0);
    }
  }
}

ModelledTime LaunchModel::replay(const Remedy& remedy) const {
  MemorySystem memory(recording_, gpu_, parameters_,
                      surroundings_of(recording_, placing_, gpu_, parameters_, cache_));
  Sm sm(gpu_, parameters_, memory, remedy, recording_.code->size(), registers_);
  sm.run(replayed_, placing_.resident,
         parameters_.block_cycles * std::min(placing_.sms, placing_.blocks));

  // The replayed blocks may have been cut short, or be lighter or heavier than the average.
  double length = 0;
  for (const BlockPath* block : replayed_) length += block->ptx_instructions;
  const auto count = static_cast<double>(replayed_.size());
  length = std::max(length / count, 1.0);
  const double weight = mean_of(recording_.lengths) / length;
  const auto on_busiest = static_cast<double>(placing_.on_busiest);

  ModelledTime result{
      .gpu = std::string(gpu_.name),
      .blocks_per_sm = placing_.resident,
      .warps_per_sm = static_cast<std::uint32_t>(placing_.resident * paths_[0].warps.size()),
      .waves = placing_.blocks / placing_.sms / placing_.capacity};
  result.sm_share = std::min(1.0, result.waves);
  const double cycles = extrapolate(sm, memory);
  const Findings findings{placing_, weight * even_cycles(sm, cycles), differ(recording_.lengths),
                          parameters_.launch_us * parameters_.clock_mhz};
  result.cycles = findings.is_uneven
                      ? place_uneven_blocks(remedy, length * on_busiest / cycles, result)
                      : weight * cycles;
  add_utilisation(
      sm, memory, remedy,
      weight * (findings.is_uneven ? placing_.blocks / placing_.sms : on_busiest) / count, result);
  result.time_us = result.cycles / parameters_.clock_mhz + parameters_.launch_us;
  result.l1_hit_rate =
      memory.loaded_sectors == 0 ? 0 : 1 - memory.l1_misses / memory.loaded_sectors;
  result.l2_hit_rate =
      memory.l1_misses == 0 ? 0 : std::max(0.0, 1 - memory.l2_misses / memory.l1_misses);
  const double to_grid = weight * placing_.blocks / count;
  result.dram_bytes = memory.dram_bytes * to_grid;
  result.machine_instructions = sm.instructions * to_grid;
  add_stalls(sm, result);
  result.picture = std::move(sm.picture);
  give_reason(result, findings);
  return result;
}

}  // namespace ptxlab::model

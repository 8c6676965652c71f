#include "runtime/cpu/scheduler/run_grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <set>

#include "ptx/syntax/signature.hpp"
#include "runtime/cpu/host/pool.hpp"
#include "runtime/cpu/memory/device_memory.hpp"
#include "runtime/cpu/scheduler/block_runner.hpp"
#include "runtime/cpu/scheduler/progress.hpp"
#include "runtime/cpu/scheduler/tallies.hpp"
#include "runtime/cpu/scheduler/thread_block.hpp"
#include "runtime/cpu/state/events.hpp"
#include "runtime/cpu/state/modelled_clock.hpp"
#include "runtime/cpu/tier/tiering.hpp"

namespace ptxlab::cpu {
namespace {

/// Operations that take about as long as waking another thread.
constexpr std::uint64_t too_small_to_share = 4000;

/// Stops the context's launches if it lives for too long.
class Watchdog {
 public:
  Watchdog(LaunchHost& host, double seconds)
      : thread_([this, &host, seconds] {
          constexpr double a_year = 3.2e7;  // Longer would overflow the clock's arithmetic.
          const std::chrono::duration<double> limit(std::min(seconds, a_year));
          std::unique_lock lock(mutex_);
          if (ended_.wait_for(lock, limit, [this] { return has_ended_; })) return;
          FaultKind running = FaultKind::none;
          host.stop.compare_exchange_strong(running, FaultKind::timeout);
        }) {}

  ~Watchdog() {
    {
      const std::lock_guard lock(mutex_);
      has_ended_ = true;
    }
    ended_.notify_one();
    thread_.join();
  }

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  std::thread thread_;
};

void number_threads(GridLaunch& launch) {
  launch.thread_indices.resize(round_up(launch.block_threads(), warp_size) / warp_size);
  Index3 thread;
  for (auto& warp : launch.thread_indices) {
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      warp[0][lane] = thread.x;
      warp[1][lane] = thread.y;
      warp[2][lane] = thread.z;
      if (++thread.x < launch.block.x) continue;
      thread.x = 0;
      if (++thread.y < launch.block.y) continue;
      thread.y = 0;
      ++thread.z;
    }
  }
}

std::uint32_t count_workers(const GridLaunch& launch) {
  const Program& program = *launch.program;
  const std::optional<Observer>& observer = launch.settings.observer;
  const bool must_repeat = launch.settings.limits.warp_instructions != 0 || launch.shuffler ||
                           (observer && (observer->serial || program.depends_on_schedule));
  const std::uint64_t blocks = std::min(launch.block_count(), too_small_to_share);
  const bool tiny = !program.has_loops && !program.has_stack &&
                    blocks * launch.thread_indices.size() * program.ops.size() < too_small_to_share;
  if (must_repeat || tiny) return 1;
  return std::min<std::uint64_t>(
      {launch.threads, launch.clusters_to_run(), launch.resident_clusters});
}

bool may_use_code(const GridLaunch& launch, const LaunchPlan& plan) {
  if (!launch.versions || launch.shuffler || DeviceMemory::instance().has_hidden()) return false;
  return !launch.settings.observer || (plan.takes_tallies && can_be_tallied(*launch.program));
}

/// Cooperative groups find a size and a barrier word through `%envreg1` and `%envreg2`.
Allocation make_grid_workspace(const GridLaunch& launch) {
  const std::array<std::uint32_t, 2> contents = {sizeof contents, 0};
  const auto workspace =
      DeviceMemory::instance().allocate({.bytes = sizeof contents, .owner = &launch});
  if (!workspace) throw std::bad_alloc();
  std::memcpy(Allocation::host(workspace->address), contents.data(), sizeof contents);
  if (const auto& observer = launch.settings.observer; observer && observer->allocated != nullptr) {
    observer->allocated(observer->self, {workspace->address, workspace->bytes, MemoryKind::variable,
                                         "the grid's barrier"});
  }
  return *workspace;
}

std::vector<VariablePlace> list_variables(const GridLaunch& launch) {
  std::vector<VariablePlace> places;
  for (const auto& [key, symbol] : launch.module->symbols()) {
    const bool is_global = symbol.variable->space == ir::Space::global;
    places.push_back({symbol.variable->name.c_str(), key.first, key.second,
                      is_global ? AccessSpace::global : AccessSpace::constant, symbol.address,
                      symbol.variable->size()});
  }
  for (const auto& [function, index, offset] : launch.program->shared_variables) {
    const ir::Variable& variable = launch.module->variable({function, index});
    places.push_back({variable.name.c_str(), function, index, AccessSpace::shared, offset,
                      variable.size() != 0 ? variable.size() : launch.dynamic_shared_bytes});
  }
  if (launch.program->uses_reserved_shared)
    places.push_back({"", none, none, AccessSpace::shared, 0, reserved_shared_bytes});
  return places;
}

void explain_stop(const GridLaunch& launch, Fault& fault) {
  if (fault.kind == FaultKind::timeout) {
    fault.cause =
        fmt::format("the launch passed its time limit of {} s", launch.settings.limits.seconds);
  } else {
    fault.cause = fault.kind == FaultKind::cancelled ? "the launch was cancelled"
                                                     : "another launch of the context failed";
  }
}

void warn(const GridLaunch& launch, Fault& fault, std::string_view remark,
          const std::string& kernel) {
  launch.module->describe(fault);
  const std::string source =
      fault.source_line == 0 ? "" : fmt::format(" ({}:{})", fault.source_file, fault.source_line);
  const std::string text = fmt::format(
      "ptxlab: warning: {}{}\n  in kernel {}, block ({}, {}, {}), thread ({}, "
      "{}, {})\n"
      "  at PTX line {}{}: {}\n",
      fault.cause, remark, kernel, fault.block.x, fault.block.y, fault.block.z, fault.thread.x,
      fault.thread.y, fault.thread.z, fault.line, source, fault.instruction);
  std::fputs(text.c_str(), stderr);
}

void tell_watcher(const GridLaunch& launch, LaunchEvent event) {
  const auto watcher = launch.host->launch_watcher();
  if (watcher == nullptr) return;
  std::vector<VariablePlace> variables = list_variables(launch);
  for (VariablePlace& place : variables) {
    if (place.space == AccessSpace::constant) place.address += launch.module->constant_bank();
  }
  event.variables = variables.data();
  event.variable_count = variables.size();
  watcher(event);
}

void deliver_output(GridLaunch& launch) {
  const std::string text = launch.output.take();
  if (text.empty()) return;
  if (launch.settings.output != nullptr) {
    launch.settings.output(launch.settings.output_self, text.data(), text.size());
  } else {
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  }
}

/// Runs them once, or again for as long as the observer abandons its trials.
void run_blocks(Grid& grid, const LaunchEvent& event) {
  GridLaunch& launch = grid.launch;
  for (;;) {
    grid.workers = launch.plan.is_serial ? 1 : event.workers;
    run_on_pool(grid.workers, [&grid](std::uint32_t worker) { work_on(grid, worker); });
    if (!launch.plan.is_abandoned()) return;
    launch.settings.observer->launch_abandoned(launch.observer_self, event);
    launch.output.take();
    grid.next_block = grid.resident = 0;
    grid.fault.reset();
  }
}

}  // namespace

std::optional<Fault> run_grid(GridLaunch& launch) {
  std::optional<Observer>& observer = launch.settings.observer;
  if (launch.settings.schedule_seed) {
    launch.shuffler.emplace(*launch.settings.schedule_seed);
  }
  if (const GpuModel* gpu = launch.settings.modelled_clock;
      gpu != nullptr && launch.program->reads_clock)
    launch.clock = std::make_shared<ClockModel>(*gpu, launch);
  // Only the observed interpreter does anything within a basic block.
  if ((launch.shuffler || launch.clock) && !observer) observer.emplace();
  number_threads(launch);
  Grid grid{.launch = launch, .workers = count_workers(launch)};
  const std::string& name = launch.module->ptx().functions[launch.kernel].name;
  const std::vector<VariablePlace> variables =
      observer ? list_variables(launch) : std::vector<VariablePlace>{};
  void* const self = observer ? observer->self : nullptr;
  LaunchPlan& plan = launch.plan = {self};
  LaunchEvent event{
      .ptx = launch.module->text().c_str(),
      .module = launch.module->id(),
      .kernel = name.c_str(),
      .function = launch.kernel,
      .grid = launch.grid,
      .block = launch.block,
      .shared_bytes = launch.shared_bytes(),
      .parameters = launch.parameters.data(),
      .parameter_bytes = launch.parameters.size(),
      .workers = grid.workers,
      .variables = variables.data(),
      .variable_count = variables.size(),
      .dynamic_shared_bytes = launch.dynamic_shared_bytes,
      .declared_shared_bytes = launch.program->static_shared_bytes + launch.dynamic_shared_bytes,
      .blocks_may_wait = launch.program->waits_for_blocks,
      .reads_clock = launch.program->reads_clock,
      .work = launch.work,
      .plan = &plan,
      .cluster = launch.cluster,
      .cooperative = launch.cooperative,
      .is_shuffled = launch.shuffler.has_value()};
  tell_watcher(launch, event);

  const Allocation workspace = launch.cooperative ? make_grid_workspace(launch) : Allocation{};
  launch.grid_workspace = workspace.address;
  if (observer && observer->launch_begin != nullptr) {
    observer->launch_begin(self, event);
    observer->self = plan.self;
    if (!plan.wants_before_instruction) observer->before_instruction = nullptr;
    launch.observer_self = self;
    choose_watches(launch);
    std::set<std::uint64_t> chosen;
    for (const std::uint64_t block : std::span(plan.blocks, plan.block_count))
      chosen.insert(cluster_of(launch, block));
    launch.chosen_clusters.assign(chosen.begin(), chosen.end());
  }
  launch.code = may_use_code(launch, plan) ? launch.versions->begin(launch) : nullptr;
  {
    const ProgressEntry progress(grid.next_block, launch.clusters_to_run());
    std::optional<Watchdog> watchdog;
    if (launch.settings.limits.seconds > 0)
      watchdog.emplace(*launch.host, launch.settings.limits.seconds);
    run_blocks(grid, event);
  }
  // A stop that came as the last block ended must still be reported, since it ends later launches.
  if (const FaultKind stop = launch.host->stop; !grid.fault && stop != FaultKind::none) {
    grid.fault = {.kind = stop, .code = CUDA_ERROR_LAUNCH_TIMEOUT};
  }
  if (grid.fault) {
    if (grid.fault->cause.empty()) explain_stop(launch, *grid.fault);
    grid.fault->kernel = name;
    launch.module->describe(*grid.fault);
  }
  const FaultReport report = grid.fault ? grid.fault->report() : FaultReport{};
  if (grid.fault) event.fault = &report;
  if (observer && observer->launch_end != nullptr) observer->launch_end(self, event);
  launch.host->launch_ended(event);
  if (launch.cooperative) {
    if (observer && observer->freed != nullptr) {
      observer->freed(self, {workspace.address, workspace.bytes, MemoryKind::variable});
    }
    DeviceMemory::instance().release(workspace.address);
  }
  deliver_output(launch);
  if (launch.overrun.is_raised && !grid.fault && !launch.settings.guards_memory())
    warn(launch, launch.overrun.fault, "; a GPU may not notice", ir::short_name(name));
  if (launch.passed_limit.is_raised && !grid.fault)
    warn(launch, launch.passed_limit.fault, "", ir::short_name(name));
  return std::move(grid.fault);
}

}  // namespace ptxlab::cpu

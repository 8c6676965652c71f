// Replays blocks on one SM, instruction by instruction.
#pragma once

#include <deque>
#include <limits>
#include <vector>

#include "runtime/model/memory_system.hpp"
#include "runtime/model/program.hpp"

namespace ptxlab::model {

/// A cost that a replay leaves out, to show what removing it would gain.
struct Remedy {
  enum class Kind : std::uint8_t {
    none,
    ideal_accesses,
    no_local_memory,
    full_warps,
    single_precision
  };
  Kind kind = Kind::none;
  std::vector<bool> sites;  ///< Where accesses are ideal.
  bool ends_contention = false;
};

class Sm {
 public:
  static constexpr double never = std::numeric_limits<double>::infinity();

  Sm(const GpuModel& gpu, const TimingParameters& parameters, MemorySystem& memory,
     const Remedy& remedy, std::size_t sites, std::uint32_t registers);

  /// Runs `blocks` in order, `resident` at a time, with `spacing` cycles or more between two
  /// starts. A block may be listed more than once.
  void run(std::span<const BlockPath* const> blocks, std::uint32_t resident, double spacing);

  struct Warp;
  /// Requests wait here for their unit, and a warp waits only once it is full.
  struct Queue {
    std::array<double, 16> left_at{};
    std::size_t next = 0;

    [[nodiscard]] double free_at() const { return left_at[next]; }
    void add(double start) { left_at[std::exchange(next, (next + 1) % left_at.size())] = start; }
  };
  struct Scheduler {
    Unit issue;
    std::array<Unit, pipe_count> pipes;
    std::array<Unit, 2> banks;
    std::array<Queue, 2> queues;  ///< For global and local memory, and for the rest.
    std::vector<Warp*> warps;     ///< The oldest first.
    std::uint32_t seats = 0;      ///< Its warps, and those that have ended before their blocks.
    Warp* latest = nullptr;
    const Warp* latest_reader = nullptr;  ///< Of registers.
    double next_turn = never;
  };
  std::vector<Scheduler> schedulers;
  Unit load_store;  ///< The banks of the L1 and of shared memory.
  Unit tags;
  Unit constant_cache;
  Unit constant_fills;
  Unit remote;
  std::vector<double> finishes;  ///< When each block ended, rising.
  double warp_cycles = 0;
  double instructions = 0;
  std::vector<Stalls> stalls;  ///< In cycles, by `SiteId`.
  std::vector<ModelledTime::Interval> picture;

  struct Ready {
    double at = 0;
    Stall cause = Stall::dependency;
  };
  struct Scoreboard {
    Ready all;
    std::array<double, 16> latest{};
    std::size_t count = 0;

    void add(Ready ready);
  };
  struct Warp {
    double ready = never;  ///< Until which something other than the SM's units holds it back.
    const MachineOp* op = nullptr;
    const MachineOp* end_of_step = nullptr;
    const WarpPath* path = nullptr;
    std::size_t step = 0;  ///< The next one.
    std::size_t access = 0;
    std::uint32_t lanes = 0;
    std::uint32_t number = 0;
    std::uint32_t slot = 0;
    std::uint32_t scheduler = 0;
    double time = 0;  ///< Up to which its cycles are accounted for.
    double issued_at = 0;
    double held_until = 0;  ///< By a unit.
    double fetched_at = 0;
    double copies_done = 0;
    double products_done = 0;
    double stores_sent = 0;
    std::array<Scoreboard, scoreboard_count> scoreboards;
    std::vector<Ready> registers;
  };

 private:
  struct Barrier {
    std::vector<Warp*> waiting;
    std::size_t arrived = 0;
    double latest = 0;
  };
  /// Of an mbarrier.
  struct Phase {
    std::uint32_t missing = 0;
    double done_at = 0;
    std::vector<Warp*> waiting;
  };
  struct Slot {
    MemorySystem::Origin origin;
    std::size_t running = 0;
    std::array<Barrier, barrier_count> barriers;
    std::vector<Phase> phases;
    double latest_exit = 0;
  };
  struct CodeLine {
    std::uint64_t fill = 0;  ///< 0 if it was never fetched.
    double ready_at = 0;
  };

  // sm.cpp
  void start_block(const BlockPath& block, std::uint32_t slot, double now);
  void take_turn(Scheduler& scheduler);
  [[nodiscard]] double units_free_at(const Scheduler& scheduler, const MachineOp& op) const;
  void issue(Scheduler& scheduler, Warp& warp, double now);
  Ready compute(Scheduler& scheduler, Warp& warp, double now, double share);
  void advance(Warp& warp);
  void await_operands(Warp& warp);
  void fetch(Warp& warp, std::uint32_t code_line);
  void resume(Warp& warp, double at, Stall cause);
  void finish(Warp& warp);
  void arrive(Warp& warp, double now);
  void release(Barrier& barrier);
  void release_if_all_wait(Slot& slot);
  bool break_deadlock();
  void account(Warp& warp, double until, std::optional<Stall> stall);

  // sm_memory.cpp
  struct Served {
    Ready ready;
    double start = 0;  ///< When its registers have been read.
    Phase* awaits = nullptr;
  };
  Served access_memory(Scheduler& scheduler, Warp& warp, double now);
  Served access_unrecorded(Warp& warp, double now);
  Served access_lines(Warp& warp, const Request& request, std::span<const LineUse> lines,
                      double now);
  Served access_shared(Warp& warp, const Request& request, double now);
  double read_constant(const Warp& warp, std::uint64_t address, double now);
  Served access_constant(Warp& warp, const Request& request, double now);
  Served serve(Warp& warp, const Request& request, double after, double now);
  void signal(Phase& phase, double at);
  [[nodiscard]] bool is_ideal(const MachineOp& op) const {
    return remedy_.kind == Remedy::Kind::ideal_accesses && remedy_.sites[op.site];
  }

  const TimingParameters& parameters_;
  MemorySystem& memory_;
  const Remedy& remedy_;
  std::uint32_t registers_;
  std::array<double, pipe_count> pipe_cycles_{};

  std::size_t started_ = 0;
  std::vector<Slot> slots_;
  std::vector<Warp> warps_;
  std::vector<std::size_t> latest_interval_;
  std::deque<std::pair<double, std::uint32_t>> emptied_;  // When each free slot can be used.
  Unit barrier_unit_;
  Cache constants_;
  std::vector<Cache> operands_;  // For each scheduler.
  std::vector<CodeLine> code_;
  std::uint64_t code_fills_ = 0;
};

}  // namespace ptxlab::model

// Machine instructions as the modelled SM sees them, and the paths that warps take through them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/instruments/recording/recording.hpp"

namespace ptxlab::model {

/// Each scheduler has one of each.
enum Pipe : std::uint8_t {
  fp32_pipe,
  integer_pipe,
  fp64_pipe,
  special_pipe,
  tensor_pipe,
  multiply_pipe,  ///< The part of the fp32 pipe that can multiply integers.
  pipe_count
};

inline constexpr std::uint32_t code_line_instructions = 8;
inline constexpr std::uint8_t cluster_barrier = 16;
inline constexpr std::size_t barrier_count = 17;
/// After the six that any instruction can name comes the one for groups of `wgmma`.
inline constexpr std::uint8_t product_scoreboard = 6;
inline constexpr std::size_t scoreboard_count = 7;

struct MachineOp {
  enum class Kind : std::uint8_t {
    folded,  ///< It takes no time: its results are ready when its sources are.
    compute,
    memory,
    exchange,  ///< A shuffle or the like, which goes through the load-store unit.
    product,   ///< A `wgmma`.
    branch,
    barrier,
    fence,
    await,  ///< Until no more than `pending` results on the scoreboard `awaited` are still to come.
  };

  Kind kind = Kind::compute;
  SiteId site = 0;
  float issues = 1;  ///< Machine instructions.
  /// Of each pipe, by whole warps; for the tensor pipe, flops at the rate of half precision.
  std::array<float, pipe_count> uses{};
  float latency = 0;

  cpu::AccessSpace space = cpu::AccessSpace::global;
  cpu::AccessKind direction = cpu::AccessKind::load;
  std::uint8_t width = 0;     ///< The bytes that each lane moves; 0 if they are those of the PTX.
  std::uint8_t matrices = 0;  ///< Of 8 x 8, that it moves.
  bool skips_l1 = false;
  bool is_copy = false;       ///< Its data is waited for by group.
  bool commits = false;       ///< It ends a group of copies, or of products.
  bool counts_lanes = false;  ///< A shared atomic that adds the number of lanes on each word.
  bool is_serial = false;     ///< The warp waits for its end.
  bool only_arrives = false;
  std::uint8_t barrier = 0;
  std::uint8_t arrivals = 0;  ///< The warps that it waits for; 0 means all.
  std::uint8_t awaited = 0;
  std::uint8_t pending = 0;
  /// With its stall count and scoreboards. An estimate has only those of groups.
  SassSchedule schedule;

  // Only of SASS.
  bool is_guarded = false;
  bool is_spill = false;
  bool spins = false;    ///< A compare-and-swap in a loop that the PTX does not have.
  bool is_wide = false;  ///< It holds the dispatch port for two turns.
  std::array<std::uint8_t, 2> bank_reads{};    ///< Of the even and the odd registers.
  std::array<std::uint8_t, 2> reused_reads{};  ///< Those that it saves if it follows at once.
  std::optional<std::uint32_t> code_line;      ///< If it may be the first to need this line.
  std::optional<std::uint32_t> offset;         ///< A fixed address in local or constant memory.

  // Only of an estimate.
  std::uint16_t part = 0;            ///< Of its `Region`.
  std::uint8_t spills = 0;           ///< Loads and stores of local memory that come with it.
  bool retries = false;              ///< A shared atomic that is a loop around a compare-and-swap.
  std::vector<std::uint32_t> reads;  ///< Registers, numbered across the module.
  std::vector<std::uint32_t> writes;

  [[nodiscard]] bool has_requests() const { return kind == Kind::memory || kind == Kind::product; }
  /// 0 for the queue of global and local memory, and 1 for the other.
  [[nodiscard]] std::size_t queue() const {
    const bool is_far = space == cpu::AccessSpace::global || space == cpu::AccessSpace::local;
    return kind == Kind::memory && is_far ? 0 : 1;
  }
};

using Run = std::vector<MachineOp>;

struct WarpPath {
  /// A jump through a register takes as long as a change of lanes.
  enum class Entry : std::uint8_t { straight, jump, other_lanes };
  struct Step {
    std::span<const MachineOp> ops;
    std::uint32_t lanes = UINT32_MAX;
    Entry entry = Entry::straight;
  };
  /// The recorded requests that one execution of an instruction stands for.
  struct Access {
    std::uint32_t first = 0;
    std::uint16_t count = 0;
    bool is_unrecorded = false;  ///< It ran. Without this and requests, no lane was active.
  };

  const WarpStream* stream = nullptr;
  std::vector<Step> steps;
  std::vector<Access> accesses;  ///< For each instruction on the path that `has_requests`.

  [[nodiscard]] std::span<const Request> requests_of(const Access& access) const {
    return std::span(stream->requests).subspan(access.first, access.count);
  }
};

struct BlockPath {
  std::vector<WarpPath> warps;
  double ptx_instructions = 0;         ///< That the paths stand for.
  std::vector<std::uint32_t> signals;  ///< That complete each phase of its mbarriers.
};

class Program {
 public:
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  /// The way through the machine code for a warp's first `passes`. It points into this object.
  virtual WarpPath follow(const WarpStream& stream, std::size_t passes) = 0;
  /// That the paths so far use in `reads` and `writes`.
  [[nodiscard]] virtual std::uint32_t registers() const = 0;
};

}  // namespace ptxlab::model

// The one structure that describes a PTX module to a reader. `annotate` fills it, the profiler adds
// what it counted, and every renderer reads it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ptxlab/cost_table.hpp"
#include "ptxlab/occupancy.hpp"

namespace ptxlab {

namespace ir {
struct Module;
}

/// A place in the program that the PTX was compiled from.
struct SourceLine {
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  /// The calls that it was inlined at, from the innermost outwards.
  std::vector<SourceLine> inlined_at = {};
  /// If it is a call, the places inside it, from the outermost inwards. Of a system header's places
  /// there is only the last.
  std::vector<SourceLine> within = {};
  bool operator==(const SourceLine&) const = default;
};

/// How the addresses of a warp's lanes relate to each other.
enum class AccessPattern : std::uint8_t {
  unknown,         ///< It depends on a parameter that was not given, or was not followed.
  broadcast,       ///< One address for all lanes.
  unit_stride,     ///< Each lane takes the element after its neighbour's.
  strided,         ///< Neighbouring lanes are `stride` bytes apart.
  irregular,       ///< A known function of the thread index with no single stride.
  data_dependent,  ///< It depends on loaded values.
};

/// "unknown", "broadcast", "unit stride", "strided", "irregular" or "data-dependent".
std::string_view to_string(AccessPattern pattern);

/// What one execution of a memory instruction by a full warp is predicted to cost.
struct AccessPrediction {
  std::string space;    ///< "global", "shared", "local", "const" or "generic".
  std::string address;  ///< Such as "param0 + 4*tid.x + 1024*ctaid.x"; empty if not followed.
  AccessPattern pattern = AccessPattern::unknown;
  std::uint32_t bytes = 0;               ///< For each lane.
  std::optional<std::int64_t> stride;    ///< In bytes, from one lane to the next.
  std::optional<std::uint32_t> sectors;  ///< Global memory, as is `lines`.
  std::optional<std::uint32_t> lines;
  std::optional<std::uint32_t> wavefronts;  ///< Shared memory.
  std::optional<std::uint32_t> ideal;       ///< The fewest sectors or wavefronts for these bytes.
  /// The figures take a part of the address that all lanes share, and that is not known, to be a
  /// multiple of 32 bytes. If it is not, a request can touch more sectors.
  bool assumes_alignment = false;
  /// The 32 addresses behind the figures, from a 128-byte boundary; empty if they are not known.
  std::vector<std::uint64_t> lane_addresses;
  /// The range of sectors or wavefronts, if that is not the same in every warp and block.
  std::optional<std::array<std::uint32_t, 2>> range;
  std::string varies_by;  ///< "warp", "block" or "warp and block".
  /// The width of the access that ptxas makes of this one and its neighbours, if that is wider.
  std::uint32_t merged_bytes = 0;
  std::uint32_t merged_conflicts = 0;  ///< Of that access, in shared memory.
};

/// What the text alone says about one instruction. Parts that do not apply are empty.
struct Prediction {
  std::optional<AccessPrediction> access;
  /// For a conditional branch: true if a warp's lanes may disagree, false if they cannot.
  std::optional<bool> divergent;
  /// For a `mul` that feeds an `add`, and for that `add`: whether ptxas fused them, if known.
  std::optional<bool> fused;
  /// All of it in a few words, such as "unit stride, 4 sectors (ideal 4)".
  std::string summary;
  bool costly = false;                          ///< The summary deserves the reader's attention.
  std::optional<AccessPrediction> destination;  ///< Of a `cp.async`, whose source is `access`.
};

/// One request that a warp really made.
struct WarpAccess {
  std::uint64_t block = 0;
  std::uint32_t warp = 0;
  std::uint32_t lanes = 0;
  std::uint32_t bytes = 0;  ///< For each lane.
  bool shared = false;
  std::uint32_t cost = 0;  ///< Sectors or wavefronts, as is `ideal`.
  std::uint32_t ideal = 0;
  std::vector<std::uint64_t> addresses;  ///< 32 of them; those of inactive lanes are 0.
  bool operator==(const WarpAccess&) const = default;
};

/// What a launch did at one instruction.
struct Counted {
  std::uint64_t executions = 0;    ///< By warps.
  std::uint64_t active_lanes = 0;  ///< Summed over executions, after the guard.
  std::uint64_t global_requests = 0;
  std::uint64_t sectors = 0;
  std::uint64_t ideal_sectors = 0;
  std::uint64_t lines = 0;
  std::uint64_t ideal_lines = 0;
  std::uint64_t shared_requests = 0;
  std::uint64_t wavefronts = 0;
  std::uint64_t ideal_wavefronts = 0;
  std::uint64_t collisions = 0;  ///< Lanes of an atomic that had the address of a lower lane.
  std::uint64_t divergent = 0;   ///< Executions of a branch at which the lanes disagreed.
  std::uint64_t flops = 0;
  std::optional<WarpAccess> worst;  ///< The first of the requests furthest from their ideal.
  /// Asynchronous copies but `cp.async`, or operands that a `wgmma` reads from shared memory.
  std::uint64_t transfers = 0;
  std::uint64_t transfer_bytes = 0;  ///< That they deliver.
  std::string transfer;              ///< What one of them was: its box, or its descriptors.
  std::uint32_t warps = 0;           ///< A bit for each warp of a block that ran it.

  /// Adds the counts, and keeps the worse request.
  Counted& operator+=(const Counted& other);
  /// Multiplies the counts, to estimate a grid's from a sample's.
  void scale(double factor);
  /// A rough weight for ranking: one for each execution, sector, wavefront and collision.
  [[nodiscard]] std::uint64_t work() const {
    return executions + sectors + wavefronts + collisions;
  }
  /// The part of `work()` that ideal addresses and full warps would save.
  [[nodiscard]] std::uint64_t waste() const;
  bool operator==(const Counted&) const = default;
};

/// Samples of warps on a GPU, by the reason that they did not issue. "selected" ones did.
using StallSamples = std::map<std::string, std::uint64_t>;

/// What ptxas tells the scheduler about one machine instruction.
struct SassSchedule {
  std::uint8_t stall = 0;  ///< The cycles before the warp can issue again.
  bool yields = false;
  /// Scoreboards, from 0 to 5, that are held until it has written its result, or read its sources.
  std::optional<std::uint8_t> write_scoreboard;
  std::optional<std::uint8_t> read_scoreboard;
  std::uint8_t waits = 0;  ///< A bit for each scoreboard that it waits for.
};

/// What ptxas did with a PTX instruction, if it did not simply translate it.
enum class Fate : std::uint8_t { translated, merged, fused, predicated, removed };

struct InstructionReport {
  std::uint32_t line = 0;  ///< In the PTX text.
  std::string text;
  std::string class_name;           ///< Such as "ld.global", "bar.sync", "fma" or "branch".
  std::string note;                 ///< What it does, in at most 48 characters.
  std::vector<std::string> labels;  ///< Those that stand before it.
  /// For code inlined from a system header, this is the user's call.
  std::optional<SourceLine> source;
  std::uint32_t loop_depth = 0;
  Prediction predicted;
  std::vector<std::string> sass;
  std::optional<Counted> counted;
  StallSamples sampled_stalls;
  /// Of its form, from the GPU's cost table. A load's are those of a hit in the L1.
  Cycles cycles;
  /// How many of `source->inlined_at` lie between it and the line that its cost is laid at.
  std::uint32_t calls_from_home = 0;
  /// The 32-bit registers that values take just after it, if they were kept in the PTX's order.
  std::optional<std::uint32_t> live_registers;
  /// By one warp, from the trip counts of the loops around it; 0 if no warp of the block gets
  /// there.
  double expected_executions = 1;
  Fate fate = Fate::translated;
  std::uint32_t merged_into = 0;       ///< The PTX line that has the wide access.
  std::vector<SassSchedule> schedule;  ///< One for each of `sass`, or none.
  /// For a guarded branch that was counted: the lanes that reached it, summed over executions.
  std::optional<std::uint64_t> executing_lanes;
};

/// The line that an instruction's cost is laid at. That is its outermost call, unless that call
/// makes up most of the function.
std::optional<SourceLine> home_of(const InstructionReport& instruction);

struct ParameterReport {
  std::string name;
  std::string type;  ///< Such as "u64" or "b8[12]".
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

/// A basic block: `instructions[begin]` up to, and not including, `instructions[end]`.
struct BlockReport {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  std::vector<std::uint32_t> successors;
  std::uint32_t loop_depth = 0;
};

/// What ptxas allotted to a function.
struct Resources {
  std::uint32_t registers = 0;
  std::uint32_t shared_bytes = 0;
  std::uint32_t spill_bytes = 0;  ///< Stored by spills.
  std::uint32_t stack_bytes = 0;
  std::uint32_t barriers = 0;  ///< One more than the highest number of a block barrier in use.
  bool operator==(const Resources&) const = default;
};

/// Something that is predicted to be slow or wrong, and how to mend it.
struct Advice {
  enum class Severity : std::uint8_t { low, medium, high };
  std::string kind;  ///< Such as "bank-conflict" or "strided-access".
  Severity severity = Severity::low;
  std::string message;
  std::string fix;
  std::uint32_t line = 0;  ///< In the PTX text, of the worst instruction concerned.
  std::optional<SourceLine> source;
  std::vector<std::uint32_t> instructions;  ///< All those concerned.
  bool counted = false;                     ///< It rests on what a launch did, not on a prediction.
  bool verified =
      false;  ///< The fix was tried on the model of the access, or on ptxas, and worked.
};

/// What some warps of a block do, in a kernel whose warps are specialised.
struct WarpRole {
  std::string name;                         ///< "producer", "consumer" or "other".
  std::vector<std::uint32_t> warps;         ///< Empty unless it was counted.
  std::string work;                         ///< Such as "copies tiles into shared memory".
  std::vector<std::uint32_t> instructions;  ///< Those that do that work.
};

/// A loop. If the GPU has a cost table, also what limits one iteration, in which inner loops count
/// once, and so does each side of a branch.
struct LoopReport {
  std::uint32_t first = 0;  ///< Instructions, in text order.
  std::uint32_t last = 0;
  std::uint32_t depth = 1;
  /// The longest chain of dependent instructions in an iteration.
  std::vector<std::uint32_t> critical_path;
  double critical_path_cycles = 0;
  /// The longest chain from a value to its next iteration's, which no unrolling can overlap.
  double carried_cycles = 0;
  std::map<std::string, double> pipes;  ///< Cycles of an SM for one warp; "issue" is among them.
  std::string busiest_pipe;
  std::uint32_t unmeasured = 0;        ///< Instructions whose throughput is not known.
  std::optional<std::uint64_t> trips;  ///< Of the first thread, if the text and arguments say.
};

/// The accesses of one class and width that one source line makes.
struct AccessWidth {
  std::vector<std::uint32_t> instructions;
  std::uint32_t ptx_bytes = 0;
  std::uint32_t sass_bytes = 0;  ///< Predicted, unless the function has `machine_instructions`.
  std::string obstacle;          ///< To a wider access; empty at 16 bytes.
};

/// What ptxas keeps in local memory for want of registers.
struct Spills {
  struct Value {
    std::uint32_t instruction = 0;  ///< One that computes it.
    std::uint32_t bytes = 0;        ///< With the other values of its source line.
  };
  struct Cap {
    Resources resources;
    double occupancy = 0;
  };
  std::vector<Value> values;  ///< The largest first.
  std::uint32_t stores = 0;   ///< Machine instructions, as are the next two.
  std::uint32_t loads = 0;
  std::uint32_t in_loops = 0;
  std::vector<Cap> caps;  ///< What ptxas makes of the kernel with more registers.
};

struct FunctionReport {
  std::string name;
  std::string demangled;
  /// Its place among the module's functions. With a place in `instructions`, this is how the CPU
  /// device's events name an instruction.
  std::uint32_t index = 0;
  std::uint32_t line = 0;
  std::vector<ParameterReport> params;
  std::vector<InstructionReport> instructions;
  std::vector<std::string> end_labels;          ///< Those after the last instruction.
  std::map<std::string, std::uint32_t> counts;  ///< Instructions in its own body, by class.
  std::vector<BlockReport> blocks;              ///< In text order; the first is the entry.
  std::vector<std::uint32_t> callees;           ///< The `index` of each function that it names.
  std::uint64_t shared_bytes = 0;               ///< Static, as the PTX declares it.
  std::uint64_t local_bytes = 0;                ///< For each thread, as the PTX declares it.

  std::array<std::uint32_t, 3> block{};  ///< The block shape that the predictions are for.
  bool block_assumed = false;
  std::vector<std::string> assumptions;  ///< What the predictions take for granted.
  std::vector<Advice> advice;            ///< The weightiest first.
  std::optional<Resources> resources;
  std::optional<Occupancy> occupancy;  ///< Modelled from `resources` and `block`.
  /// Opcodes that touch memory or the tensor cores, and on whose cost there is never advice.
  std::vector<std::string> not_analysed;
  std::vector<WarpRole> roles;
  std::vector<LoopReport> loops;   ///< Outer ones come before those inside them.
  std::string cycles_measured_on;  ///< The cards that all cycles are from.
  std::vector<AccessWidth> widths;
  std::optional<Spills> spills;
  std::uint32_t machine_instructions = 0;  ///< 0 if its SASS was not read.
  bool is_machine_code = false;            ///< It came with no PTX, so its `instructions` are SASS.
};

struct Report {
  std::string version;  ///< Of the PTX, such as "8.4".
  std::string target;   ///< Such as "sm_80".
  std::string gpu;      ///< The model that the analyses assume.
  std::vector<FunctionReport> kernels;
  std::vector<FunctionReport> functions;     ///< The device functions that have a body.
  std::vector<std::string> warnings;         ///< Each ready to show, with its line and a caret.
  std::shared_ptr<const ir::Module> module;  ///< As it was parsed, for `diff`.
};

}  // namespace ptxlab

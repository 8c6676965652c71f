// The CPU device's one entry point beyond the Driver API: limits, fault reports and observers.
//
// Only plain data and function pointers cross it. A client asks for the version that it was built
// with, and gets null from a library of another version.
#pragma once

#include <cuda.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace ptxlab::cpu {

inline constexpr std::uint32_t instruments_version = 5;
inline constexpr const char* instruments_symbol = "ptxlab_cpu_instruments";

struct Index3 {
  std::uint32_t x = 0;
  std::uint32_t y = 0;
  std::uint32_t z = 0;
};

/// An instruction, by its indices in the `ir::Module` that the loaded text parses to.
struct Site {
  std::uint32_t function = 0;
  std::uint32_t instruction = 0;
};

enum class FaultKind : std::uint8_t {
  none,
  api,          ///< A call was refused, such as a launch with too large a block.
  unsupported,  ///< Valid PTX that the CPU device does not run.
  out_of_bounds,
  misaligned,
  assertion,
  trap,  ///< `trap`, or an instruction whose operands make it illegal.
  stack_overflow,
  deadlock,
  timeout,
  instruction_limit,
  cancelled,
};

/// Why a call failed. The strings last until the calling thread's next failing call.
struct FaultReport {
  FaultKind kind = FaultKind::none;
  CUresult code = CUDA_SUCCESS;
  const char* cause = "";        ///< One sentence, without the place.
  const char* kernel = "";       ///< Empty if no kernel is involved.
  const char* instruction = "";  ///< Its PTX text; empty if there is none.
  std::uint32_t line = 0;        ///< In the loaded PTX; 0 if there is none.
  std::uint32_t column = 0;
  const char* source_file = "";  ///< From line information, where the module has it.
  std::uint32_t source_line = 0;
  std::uint32_t source_column = 0;
  bool has_thread = false;
  Index3 block;
  Index3 thread;
  bool has_site = false;
  Site site;
};

/// Limits on each launch; 0 means none. They end it with `CUDA_ERROR_LAUNCH_TIMEOUT`.
struct Limits {
  double seconds = 0;
  std::uint64_t warp_instructions = 0;
};

enum class AccessSpace : std::uint8_t { global, shared, local, constant, parameter };

/// Where a launch finds a global, shared or constant variable.
struct VariablePlace {
  const char* name = "";
  std::uint32_t function = 0;  ///< The one that declares it, or `UINT32_MAX` for the module.
  std::uint32_t index = 0;     ///< Among those declared there; `UINT32_MAX` for CUDA's own memory.
  AccessSpace space = AccessSpace::global;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
};

/// What an observer may change about a launch as it begins.
struct LaunchPlan {
  /// Given to the callbacks about this launch's blocks and warps. Launches on different streams
  /// overlap in time.
  void* self = nullptr;
  /// If set, only these blocks run, with their clusters.
  const std::uint64_t* blocks = nullptr;
  std::uint64_t block_count = 0;
  /// Lets blocks run in compiled code. They then send `tally` in place of the events about
  /// instructions, divergence and barriers, and none about blocks.
  bool takes_tallies = false;
  bool wants_before_instruction = true;
  /// If set, it is asked about each instruction before any block runs. Events before and after the
  /// others may then be left out, which is much quicker.
  bool (*wants_instruction)(void* self, const Site& site) = nullptr;
  bool is_serial = false;  ///< As `Observer::serial`.
  /// The observer can undo what the blocks do. If it abandons the run, or a block faults, the
  /// workers stop, `launch_abandoned` is called, and the blocks run again from the first.
  bool is_trial = false;
  alignas(std::atomic_ref<bool>::required_alignment) mutable bool abandoned = false;

  /// Any thread may call these. A worker goes on until its block ends or pauses, or until it has
  /// an access refused.
  void abandon() { std::atomic_ref(abandoned).store(true, std::memory_order_relaxed); }
  [[nodiscard]] bool is_abandoned() const {
    return std::atomic_ref(abandoned).load(std::memory_order_relaxed);
  }
};

struct LaunchEvent {
  const char* ptx = "";      ///< The module's text.
  std::uint64_t module = 0;  ///< A number that no other loaded module has had.
  const char* kernel = "";
  std::uint32_t function = 0;
  Index3 grid;
  Index3 block;
  std::uint32_t shared_bytes = 0;  ///< Static and dynamic.
  const void* parameters = nullptr;
  std::size_t parameter_bytes = 0;
  /// Events below carry a `worker` less than this. Those of one worker never overlap in time.
  std::uint32_t workers = 1;
  const VariablePlace* variables = nullptr;
  std::size_t variable_count = 0;
  std::uint32_t dynamic_shared_bytes = 0;
  std::uint32_t declared_shared_bytes = 0;  ///< As a GPU would allot it, static and dynamic.
  bool blocks_may_wait = false;             ///< For each other, so that none can be left out.
  bool reads_clock = false;
  std::uint64_t work = 0;  ///< The id of its `QueueEvent`, if the observer takes those.
  LaunchPlan* plan = nullptr;
  const FaultReport* fault = nullptr;  ///< What ended it, for `launch_end`.
  /// The blocks of a cluster begin one after another on one worker, and end together. It is one
  /// block if the kernel takes no notice of clusters.
  Index3 cluster{1, 1, 1};
  bool cooperative = false;
  bool is_shuffled = false;  ///< By a schedule seed, so that a worker's blocks overlap in time.
};

struct WarpId {
  std::uint32_t worker = 0;
  std::uint32_t warp = 0;   ///< Within its block.
  std::uint64_t block = 0;  ///< x varies fastest.
};

struct BlockEvent {
  std::uint32_t worker = 0;
  std::uint64_t block = 0;
};

/// Reads the registers of the warp that an event is about, during that event.
struct RegisterReader {
  const void* warp = nullptr;
  /// Fills 32 values from one 64-bit (or narrower) part of `ir::Function::registers[index]`.
  /// Valid for an instruction's sources before it runs, and for its destinations after.
  void (*read)(const void* warp, std::uint32_t function, std::uint32_t index, std::uint32_t part,
               std::uint64_t* lanes) = nullptr;
};

struct InstructionEvent {
  WarpId warp;
  Site site;
  std::uint32_t arrived = 0;  ///< The lanes that reached it.
  std::uint32_t active = 0;   ///< Those of them whose guard holds.
  RegisterReader registers;
};

/// What one worker's compiled code did at an instruction, over the whole launch.
struct TallyEvent {
  std::uint32_t worker = 0;
  Site site;
  std::uint64_t executions = 0;
  std::uint64_t active_lanes = 0;
  std::uint32_t warps = 0;  ///< A bit for each that had an active lane.
  std::uint64_t splits = 0;
  std::uint64_t arrivals = 0;  ///< At a block barrier.
};

enum class AccessKind : std::uint8_t { load, store, atomic };
enum class Ordering : std::uint8_t { weak, volatile_, relaxed, acquire, release, acq_rel, seq_cst };
/// Events never have `cluster`: it counts as `device`, or as `block` where a cluster is one block.
enum class Scope : std::uint8_t { block, cluster, device, system };
/// The store of a `cp.async` is reported twice: when it is issued, and when its data lands.
/// An instruction's access to a tensor map is told apart from that to its data.
enum class Stage : std::uint8_t { whole, issued, landed, tensor_map };

/// Lets one instruction go on without events, in any warp of the worker, for as long as all its
/// lanes have aligned addresses from `first` to `first + last`.
struct Permit {
  enum class Term : std::uint8_t {
    none,
    barrier,  ///< Until a barrier of the block completes, or the block ends.
    run,      ///< Until the launch ends or is abandoned.
  };
  Term term = Term::none;
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

/// Sent before the access is checked or made. A generic access gives one for each space it touches.
struct AccessEvent {
  WarpId warp;
  Site site;
  AccessKind kind = AccessKind::load;
  AccessSpace space = AccessSpace::global;
  Ordering ordering = Ordering::weak;
  Scope scope = Scope::device;
  std::uint32_t lanes = 0;
  std::uint32_t bytes = 0;                   ///< For each lane.
  const std::uint64_t* addresses = nullptr;  ///< 32 of them, within `space`.
  Stage stage = Stage::whole;
  bool observes =
      false;  ///< It is ordered or atomic, and the program uses the value that it reads.
  /// The bytes that each lane really reads, where that can be fewer than `bytes`.
  const std::uint32_t* sizes = nullptr;
  /// The observer may add lanes here. They skip the access, and a load gives them zero. Matrix
  /// instructions cannot skip lanes.
  std::uint32_t* refused = nullptr;
  RegisterReader registers;
  /// For a plain store within bounds: whether memory holds what `lane` is about to write.
  bool (*is_redundant)(const AccessEvent& event, unsigned lane) = nullptr;
  std::uint64_t owner = warp.block;  ///< The block whose shared memory it is.
  /// More only under `LaunchPlan::takes_tallies`, for requests that an earlier event stood for but
  /// for where they start. They have no registers.
  std::uint64_t times = 1;
  Permit* permit = nullptr;  ///< If there is one, the observer may fill it in.
};

struct Span {
  std::uint64_t address = 0;
  std::uint32_t bytes = 0;
};

struct Mbarrier {
  std::uint64_t owner = 0;
  std::uint32_t address = 0;
};

/// How a thread learns that asynchronous work is done.
enum class Completion : std::uint8_t { mbarrier, bulk_group, wgmma_group };

/// What a copy moves of a tensor. Dimensions come innermost first.
struct TensorBox {
  std::uint64_t tensor = 0;  ///< Its address.
  std::uint32_t rank = 0;
  std::uint32_t element_bytes = 0;
  std::uint32_t swizzle_span = 0;
  bool is_im2col = false;  ///< `sizes` are then the channels and the pixels.
  std::array<std::uint32_t, 5> sizes{};
  std::array<std::int32_t, 5> corner{};
  std::uint32_t outside_bytes = 0;  ///< Filled in by a load, and left out by a store.
};

/// One end of a bulk copy or of `st.async`, or an operand that `wgmma` reads. It is sent as the
/// work starts, the source first, and once for each block that a multicast writes to.
struct TransferEvent {
  WarpId warp;
  Site site;
  std::uint32_t lane = 0;
  AccessKind kind = AccessKind::load;
  AccessSpace space = AccessSpace::global;
  std::uint64_t owner = warp.block;
  const Span* spans = nullptr;
  std::size_t span_count = 0;
  Completion completion = Completion::mbarrier;
  Mbarrier mbarrier;
  const TensorBox* box = nullptr;
  char matrix = 0;  ///< 'A' or 'B', for `wgmma`.
  std::uint64_t descriptor = 0;
  bool* refused = nullptr;  ///< If the observer sets it, no data moves.
};

struct MbarrierEvent {
  enum class Kind : std::uint8_t {
    initialised,
    arrival,
    phase_complete,  ///< `warp` and `site` are of whatever showed it.
    wait_passed,
  };
  WarpId warp;
  Site site;
  Kind kind = Kind::arrival;
  Mbarrier mbarrier;
  std::uint32_t lanes = 0;
  std::uint32_t alive = 0;
  Ordering ordering = Ordering::release;
  /// Of copies that signal the barrier and have not landed when its phase completes.
  std::uint32_t unexpected_bytes = 0;
};

enum class SyncKind : std::uint8_t {
  barrier_arrive,   ///< `lanes` of the warp reached block barrier `barrier`.
  barrier_release,  ///< That barrier completed; `warp` and `site` are of the last to arrive.
  warp_rendezvous,  ///< `lanes` met at a `.sync` instruction.
  fence,
  exit,
  stuck,  ///< `lanes` wait here for lanes of their warp that wait elsewhere. The launch then fails.
  cluster_arrive,
  cluster_release,  ///< Every warp of the cluster has arrived.
  cluster_wait,     ///< The warp goes on from its wait.
};

struct SyncEvent {
  WarpId warp;
  Site site;
  SyncKind kind = SyncKind::fence;
  Ordering ordering = Ordering::acq_rel;
  Scope scope = Scope::block;
  std::uint32_t lanes = 0;
  std::uint32_t barrier = 0;
  std::uint32_t alive = 0;                ///< The warp's lanes that have not exited.
  std::uint32_t threads = 0;              ///< That a barrier waits for; 0 means the whole block.
  const std::uint32_t* masks = nullptr;   ///< At a rendezvous, each lane's member mask.
  const std::uint8_t* sources = nullptr;  ///< At a shuffle, the lane that each lane reads.
  /// If the observer sets it, it gets every instruction of this warp until the block ends.
  bool* wants_every_instruction = nullptr;
};

/// Two sets of lanes that part at a branch, or meet before an instruction.
struct DivergenceEvent {
  WarpId warp;
  Site site;
  std::uint32_t lanes = 0;
  std::uint32_t other_lanes = 0;
};

/// A thread has passed a limit of a GPU's, and the CPU device lets it go on.
struct LimitEvent {
  WarpId warp;
  Site site;
  std::uint32_t lane = 0;
  const char* cause = "";
};

enum class MemoryKind : std::uint8_t { device, pinned, managed, variable, heap };

struct AllocationEvent {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  MemoryKind kind = MemoryKind::device;
  const char* name = "";  ///< Of a module's variable.
};

/// The addresses [first, end).
struct Gap {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

/// A copy or fill that the host asked for. `source` is 0 for a fill.
struct CopyEvent {
  std::uint64_t destination = 0;
  std::uint64_t source = 0;
  std::uint64_t bytes = 0;
};

/// Work that the program put in a stream, or a wait by the host. These come on the calling thread,
/// in the order of the calls.
struct QueueEvent {
  enum class Kind : std::uint8_t {
    launch,
    copy_to_device,
    copy_to_host,
    copy_on_device,
    fill,
    host_function,  ///< Or a copy within the host's memory.
    host_wait,
  };

  std::uint64_t id = 0;  ///< They increase.
  Kind kind = Kind::launch;
  std::uint64_t stream = 0;  ///< As `cuStreamGetId` gives it; 0 for a wait by the host.
  std::uint64_t bytes = 0;
  bool pageable = false;
  /// The work that it waits for: in its own stream, through events, or by the legacy stream's
  /// rules. Work that the host has already waited for may be left out.
  const std::uint64_t* after = nullptr;
  std::size_t after_count = 0;
};

/// Callbacks, any of which may be null. They run on the device's threads and must not throw.
struct Observer {
  void* self = nullptr;
  /// Run every launch on one worker. Otherwise only kernels in which the order of blocks can
  /// change what they execute (those that read atomics or poll memory) are run so.
  bool serial = false;
  /// The observer checks accesses itself. Device memory that is allocated meanwhile cannot be read
  /// by the host, and freed addresses are not soon used again.
  bool guards_memory = false;

  void (*allocated)(void* self, const AllocationEvent& event) = nullptr;
  void (*freed)(void* self, const AllocationEvent& event) = nullptr;
  void (*copied)(void* self, const CopyEvent& event) = nullptr;
  void (*queued)(void* self, const QueueEvent& event) = nullptr;
  void (*launch_begin)(void* self, const LaunchEvent& event) = nullptr;
  void (*launch_end)(void* self, const LaunchEvent& event) = nullptr;
  void (*block_begin)(void* self, const BlockEvent& event) = nullptr;
  void (*block_end)(void* self, const BlockEvent& event) = nullptr;
  void (*before_instruction)(void* self, const InstructionEvent& event) = nullptr;
  /// Sent once results are written; for a collective or a call, that is when it completes.
  void (*after_instruction)(void* self, const InstructionEvent& event) = nullptr;
  void (*access)(void* self, const AccessEvent& event) = nullptr;
  void (*sync)(void* self, const SyncEvent& event) = nullptr;
  void (*split)(void* self, const DivergenceEvent& event) = nullptr;
  void (*join)(void* self, const DivergenceEvent& event) = nullptr;
  /// Without this, the first such event of a launch is a warning.
  void (*passed_limit)(void* self, const LimitEvent& event) = nullptr;
  void (*transfer)(void* self, const TransferEvent& event) = nullptr;
  void (*mbarrier)(void* self, const MbarrierEvent& event) = nullptr;
  void (*tally)(void* self, const TallyEvent& event) = nullptr;
  /// It must put global memory back as it was and clear `abandoned`, and may change `is_serial` and
  /// `is_trial`. Blocks that had begun get no `block_end`. Like `launch_begin`, it gets `self`
  /// above.
  void (*launch_abandoned)(void* self, const LaunchEvent& event) = nullptr;
};

enum class Engine : std::uint8_t { automatic, interpreter, compiled };

/// Since the process began.
struct TierCounts {
  std::uint64_t compiles = 0;
  std::uint64_t cache_hits = 0;
  std::uint64_t compiled_blocks = 0;  ///< That started in compiled code.
};

/// Of the launch that has been running longest. All zero if there is none.
struct Progress {
  std::uint64_t started_blocks = 0;
  std::uint64_t blocks = 0;
};

using OutputCallback = void (*)(void* self, const char* text, std::size_t size);

/// Settings are per context. A launch keeps those that held when it was queued.
struct Instruments {
  /// Explains the calling thread's latest failed Driver API call, sticky kernel faults included.
  void (*last_fault)(FaultReport* report);
  /// Copies `observer`; null detaches. Synchronise before destroying what it points to.
  CUresult (*set_observer)(CUcontext context, const Observer* observer);
  CUresult (*set_limits)(CUcontext context, const Limits* limits);
  /// Sends kernels' `printf` text to `callback` as each launch ends; null means standard output.
  CUresult (*set_output)(CUcontext context, OutputCallback callback, void* self);
  /// Ends every launch that is running or queued now. Safe to call from a signal handler.
  void (*cancel)();
  /// Overrides `PTXLAB_GPU` for the device's attributes and later launches.
  CUresult (*set_gpu_model)(const char* name);
  /// Overrides `PTXLAB_THREADS` for later launches; 0 restores it.
  void (*set_threads)(std::uint32_t threads);
  std::uint32_t (*threads)();
  /// The vector instructions that the interpreter uses: "AVX-512", "AVX2" or "baseline".
  const char* (*vector_isa)();
  /// Overrides `PTXLAB_ENGINE` for later launches.
  CUresult (*set_engine)(Engine engine);
  TierCounts (*tier_counts)();
  /// Shuffles the order of blocks, warps and divergent lanes, repeatably. Null restores the order.
  CUresult (*set_schedule_seed)(CUcontext context, const std::uint64_t* seed);
  /// Describes the live allocation that holds `address`; false if there is none.
  bool (*find_allocation)(std::uint64_t address, AllocationEvent* allocation);
  Progress (*progress)();
  /// A library that is built on the driver puts these around each of its calls, so that a failure
  /// is reported under that call's name. With no `cause`, that of the driver's failure is used.
  void (*enter_client_call)();
  void (*leave_client_call)(const char* call, int code, const char* code_name, const char* cause);
  /// Makes the clock registers follow the cycles of the GPU that the device now poses as.
  CUresult (*set_modelled_clock)(CUcontext context, bool is_modelled);
  /// The addresses around one that are in no live allocation; none if that one is.
  Gap (*find_gap)(std::uint64_t address);
};

using InstrumentsEntry = const Instruments* (*)(std::uint32_t version);

struct CallFailure {
  const char* call = "";
  int code = 0;
  const char* code_name = "";
  FaultReport fault;
};

/// Follows a whole program. The device loads the library that `agent_variable` names, and asks its
/// `agent_symbol` for these callbacks. They must not throw.
struct Agent {
  /// The context is current during these two, and they may call the driver.
  void (*context_started)(CUcontext context) = nullptr;
  void (*context_ending)(CUcontext context) = nullptr;

  void (*module_loaded)(const char* ptx) = nullptr;
  /// After the context's observer has had the same event, on the same thread.
  void (*launch_ended)(CUcontext context, const LaunchEvent& event) = nullptr;
  void (*call_failed)(const CallFailure& failure) = nullptr;
  /// On the thread that will call `launch_ended`. Its constants have their addresses in memory.
  void (*launch_beginning)(const LaunchEvent& event) = nullptr;
};

inline constexpr const char* agent_variable = "PTXLAB_EXEC_AGENT";
inline constexpr const char* agent_symbol = "ptxlab_agent";
using AgentEntry = const Agent* (*)(std::uint32_t version);

}  // namespace ptxlab::cpu

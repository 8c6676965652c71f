// What `Execution` and the agents in its program's processes say to each other.
//
// Each agent connects to a socket, and is sent `AgentSettings`. Any later message to it cancels the
// kernels that are running. It reports each thing as it happens, so that a crash loses nothing.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstddef>

#include "jit/cache/record.hpp"
#include "ptxlab/jit/exec.hpp"

namespace ptxlab::jit {

/// Holds the socket's name, which is in Linux's abstract namespace.
inline constexpr const char* socket_variable = "PTXLAB_EXEC_SOCKET";

struct SocketAddress {
  explicit SocketAddress(std::string_view name) {
    const std::size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    size = offsetof(sockaddr_un, sun_path) + 1 + length;
  }
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{AF_UNIX};
  socklen_t size;
};

struct AgentSettings {
  bool profile = false;
  bool check = false;
  bool sends_text = false;  ///< Of modules.
  std::uint64_t max_instructions = 0;
  std::optional<std::uint64_t> schedule_seed;
  bool modelled_clock = false;
  std::string draft_folder;  ///< Empty if nothing is to be captured.
  std::vector<std::string> kernels;
  std::uint64_t capture_skip = 0;
  std::uint64_t capture_limit = 0;
  unsigned sm = 0;  ///< The GPU's architecture.
};

/// Each message from an agent starts with one of these.
enum class AgentMessage : std::uint8_t {
  module,
  launch,
  call_failed,
  foreign_runtime,
  bad_copy,
  draft,
  note,
  gpu_process,  ///< True as it starts, and false once it has reported everything.
  gpu_image,    ///< An id, and the bytes that the program loaded.
  gpu_function,
  gpu_launches,
};

struct ModuleMessage {
  std::string digest;
  std::string first_kernel;
  std::string text;
};

struct CountAt {
  std::uint32_t function = 0;
  std::uint32_t instruction = 0;
  Counted counted;
};

struct LaunchMessage {
  std::string module;  ///< Its digest.
  std::string kernel;
  Dim3 grid;
  Dim3 block;
  std::uint32_t shared_bytes = 0;
  std::vector<std::uint64_t> totals;  ///< As in `total_names()`; empty if it was not profiled.
  std::vector<CountAt> counts;        ///< Of the instructions that ran.
  std::vector<Finding> findings;
  std::optional<ExecError> failure;
  bool passed_instruction_limit = false;
  bool reads_clock = false;
};

/// A capture that has all that its launch may need, in a file; or why there is none.
struct DraftMessage {
  std::string kernel;
  std::string path;
  bool is_whole = true;
  std::string refusal;
};

struct FunctionMessage {
  std::uint64_t id = 0;
  std::uint64_t image = 0;  ///< 0 if its code was not seen.
  std::string name;
};

struct GpuLaunchMessage {
  std::uint64_t function = 0;
  Dim3 grid;
  Dim3 block;
  std::uint32_t shared_bytes = 0;
  ExecResources resources;
  std::optional<std::uint64_t> time_ns;
  std::uint64_t start_ns = 0;
  bool is_in_graph = false;
};

PTXLAB_FIELDS(AgentSettings, profile, check, sends_text, max_instructions, schedule_seed,
              modelled_clock, draft_folder, kernels, capture_skip, capture_limit, sm);
PTXLAB_FIELDS(DraftMessage, kernel, path, is_whole, refusal);
PTXLAB_FIELDS(FunctionMessage, id, image, name);
PTXLAB_FIELDS(ExecResources, registers, static_shared_bytes, local_bytes);
PTXLAB_FIELDS(GpuLaunchMessage, function, grid, block, shared_bytes, resources, time_ns, start_ns,
              is_in_graph);
PTXLAB_FIELDS(ModuleMessage, digest, first_kernel, text);
PTXLAB_FIELDS(Dim3, x, y, z);
PTXLAB_FIELDS(SourceLine, file, line, column, inlined_at, within);
PTXLAB_FIELDS(WarpAccess, block, warp, lanes, bytes, shared, cost, ideal, addresses);
PTXLAB_FIELDS(Counted, executions, active_lanes, global_requests, sectors, ideal_sectors, lines,
              ideal_lines, shared_requests, wavefronts, ideal_wavefronts, collisions, divergent,
              flops, worst, transfers, transfer_bytes, transfer, warps);
PTXLAB_FIELDS(CountAt, function, instruction, counted);
using Position = std::array<std::uint32_t, 3>;
PTXLAB_FIELDS(Position, x, y, z);
PTXLAB_FIELDS(Finding::Party, action, line, instruction, source, block, thread);
PTXLAB_FIELDS(Finding, kind, kernel, message, allocation, parties, count);
PTXLAB_FIELDS(ExecError, call, code, code_name, message, kernel, line, source, count);
PTXLAB_FIELDS(LaunchMessage, module, kernel, grid, block, shared_bytes, totals, counts, findings,
              failure, passed_instruction_limit, reads_clock);

}  // namespace ptxlab::jit

// Runs another program on the CPU device or on a GPU, and follows what it launches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ptxlab/checker.hpp"
#include "ptxlab/gpu_model.hpp"
#include "ptxlab/jit/compile.hpp"
#include "ptxlab/jit/source.hpp"
#include "ptxlab/profiler.hpp"

namespace ptxlab::jit {

struct ExecOptions {
  bool profile = false;  ///< At most one of these two.
  bool check = false;
  double timeout_seconds = 0;          ///< For the whole program; 0 means none.
  std::uint64_t max_instructions = 0;  ///< Of warps, for each launch; 0 means none.
  std::optional<std::uint64_t> schedule_seed;
  const GpuModel* gpu = nullptr;  ///< Null for `local_gpu_model()`.
  std::string dump_folder;        ///< If set, each module's PTX is saved there.
  /// For a program that is given as a `.cu` file. Its `nvrtc_options` go to nvcc.
  CompileOptions compile;
  bool modelled_clock = false;
  /// Run it on NVIDIA's driver, and time its kernels. What only the CPU device can do is refused.
  bool on_gpu = false;
  std::string capture_folder;  ///< If set, one launch of each kernel is saved there.
  /// Names or globs of the kernels to capture, and on a GPU to list; empty for all.
  std::vector<std::string> kernels;
  std::uint64_t capture_skip = 0;  ///< The launches of each kernel that pass before the saved one.
  std::uint64_t capture_limit = std::uint64_t{1} << 30;  ///< Bytes of memory in one capture.
};

/// A call that failed, or a launch that did.
struct ExecError {
  std::string call;  ///< Empty for a launch.
  int code = 0;
  std::string code_name;
  std::string message;  ///< The cause, then the kernel, thread and lines on lines of their own.
  std::string kernel;
  std::uint32_t line = 0;  ///< In the PTX; 0 if there is none.
  std::optional<SourceLine> source;
  std::uint64_t count = 1;
};

/// What the driver gave a kernel on a GPU.
struct ExecResources {
  std::uint32_t registers = 0;
  std::uint32_t static_shared_bytes = 0;
  std::uint32_t local_bytes = 0;  ///< For each thread.
};

/// A launch that was saved, or that could not be.
struct ExecCapture {
  std::string kernel;
  std::string file;     ///< Empty if it was refused.
  std::string message;  ///< Why it was refused, or what a user of the file should know.
  std::uint64_t memory_bytes = 0;
  std::uint64_t file_bytes = 0;
};

/// All launches of one kernel with one shape of block.
struct ExecKernel {
  std::size_t module = 0;
  std::string name;  ///< As in the PTX.
  LaunchConfig first;
  std::uint64_t launches = 0;
  std::optional<Profile> profile;  ///< Summed over them.
  std::vector<Finding> findings;   ///< Merged over them.
  bool has_ptx = true;
  /// The rest are known on a GPU only.
  std::optional<double> time_us;  ///< Summed over them.
  std::optional<ExecResources> resources;
  std::uint64_t graph_launches = 0;
};

struct ExecLaunch {
  std::size_t kernel = 0;
  LaunchConfig config;
  /// It has `counts` for a kernel's first `ExecResult::detailed_launches`, and then only totals.
  std::optional<Profile> profile;
  std::vector<Finding> findings;
  std::string failure;            ///< Empty if it ran to its end.
  std::optional<double> time_us;  ///< On a GPU, if it had ended when the program did.
};

struct ExecResult {
  static constexpr std::size_t listed_launches = 10'000;
  static constexpr std::size_t detailed_launches = 16;

  std::vector<std::string> command;
  ExecOptions options;
  int exit_code = 0;  ///< 128 plus `signal`, if that is not 0.
  int signal = 0;
  bool timed_out = false;
  bool passed_instruction_limit = false;
  /// The file in which NVIDIA's own CUDA runtime tried to start. It cannot, on the CPU device.
  std::string foreign_runtime;

  /// Without repeats. They have their text under `profile`, and on a GPU, where it is a cubin if
  /// there is no PTX, and empty if the code was not seen.
  std::vector<Source> modules;
  std::vector<ExecKernel> kernels;
  std::uint64_t launch_count = 0;
  std::vector<ExecLaunch> launches;  ///< The first `listed_launches`, in the order they ended.
  std::vector<ExecError> failed_launches;
  std::vector<ExecError> api_errors;
  std::vector<Finding> copy_findings;  ///< In copies that the host asked for.
  bool read_clock = false;             ///< A kernel did.
  std::string device;                  ///< The GPU's name; empty for the CPU device.
  std::vector<ExecCapture> captures;
  std::vector<std::string> notes;  ///< What the report lacks, and why.

  /// Whether there is a finding, a failed launch or a failed call.
  [[nodiscard]] bool has_errors() const;
};

/// A program that runs with this process's standard streams. Its host code is not confined.
class Execution {
 public:
  /// `command[0]` is a path, a name in `PATH`, or a `.cu` file, which nvcc builds first.
  explicit Execution(const std::vector<std::string>& command, const ExecOptions& options = {});
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  /// Kills the program if it was not waited for.
  ~Execution();

  /// These two are safe in a signal handler, and on another thread than that of `wait`.
  void send_signal(int signal) noexcept;
  void cancel_kernels() noexcept;

  /// Call it once, and soon: the program's first use of the device waits for it.
  ExecResult wait();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ptxlab::jit

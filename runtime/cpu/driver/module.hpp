// What module and function handles stand for.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "ptx/syntax/signature.hpp"
#include "ptxlab/occupancy.hpp"
#include "runtime/cpu/driver/context.hpp"
#include "runtime/cpu/tier/tiering.hpp"

namespace ptxlab::cpu {

class Function;

struct Module {
  using Handle = CUmodule;
  static constexpr const char* noun = "module";
  static constexpr CUresult invalid_handle = CUDA_ERROR_INVALID_HANDLE;

  /// Gives it a handle, and shows its variables to the context's observer.
  static std::shared_ptr<Module> create(std::shared_ptr<Context> context,
                                        std::shared_ptr<const LoadedModule> loaded);
  void unload();
  /// `kernel` is the library's, if the module belongs to a library, and cannot be unloaded alone.
  CUfunction function(std::uint32_t index, const std::shared_ptr<Function>& kernel = nullptr);

  CUmodule handle = nullptr;
  std::shared_ptr<Context> context;
  std::shared_ptr<const LoadedModule> loaded;
  CUlibrary library = nullptr;
  std::mutex mutex;
  std::map<std::uint32_t, CUfunction> functions;  ///< Those that have been asked for.
};

/// The indices of a module's kernels, and that of one by name.
std::vector<std::uint32_t> kernels_of(const LoadedModule& module);
std::uint32_t find_kernel(const LoadedModule& module, const char* name);
/// Gives the address and size of a module's variable; either pointer may be null.
const ir::Variable& find_variable(const LoadedModule& module, const char* name,
                                  CUdeviceptr* address, std::size_t* bytes);

/// What the calls from before `cuLaunchKernel` set on a function, for `cuLaunchGrid`.
struct StagedLaunch {
  std::mutex mutex;
  Index3 block{1, 1, 1};
  unsigned shared_bytes = 0;
  std::size_t parameter_bytes = 0;
  std::vector<std::byte> parameters;
};

class Function {
 public:
  using Handle = CUfunction;
  static constexpr const char* noun = "kernel";
  static constexpr CUresult invalid_handle = CUDA_ERROR_INVALID_HANDLE;

  /// A library's kernel has no owner, and lends its settings to its function in each context.
  Function(std::shared_ptr<const LoadedModule> code, std::uint32_t function,
           const Module* owner = nullptr, std::shared_ptr<Function> library_kernel = nullptr);

  /// Decoded on first use, so that a large module loads quickly.
  const Program& program();
  /// Null if such a launch must be interpreted.
  std::shared_ptr<KernelVersions> versions();
  [[nodiscard]] const ir::Function& definition() const { return loaded->ptx().functions[index]; }
  /// By the device's limit and the kernel's launch bounds.
  [[nodiscard]] std::uint32_t max_block_threads() const;
  /// The first call may run ptxas.
  std::uint32_t registers();
  /// Asks for `registers` only if the block is large enough for them to matter.
  bool has_registers_for(std::uint32_t block_threads);
  std::uint32_t max_dynamic_shared_bytes();
  OccupancyQuery occupancy_query(std::uint32_t block_threads, std::size_t dynamic_shared_bytes,
                                 std::uint32_t registers);

  std::uint32_t blocks_per_sm(std::uint32_t block_threads, std::size_t dynamic_shared_bytes);
  int attribute(CUfunction_attribute which);
  void set_attribute(CUfunction_attribute which, int value);
  void describe_parameter(std::size_t parameter, std::size_t* offset, std::size_t* bytes) const;

  const std::shared_ptr<Context> context;
  CUmodule module;
  const std::shared_ptr<const LoadedModule> loaded;
  const std::uint32_t index;
  const ptx::Signature signature;
  StagedLaunch staged;

 private:
  using Setting = std::atomic<int>;  ///< -1 until the client sets it.
  [[nodiscard]] int cluster_setting(unsigned which) const;
  [[nodiscard]] int setting(Setting Function::* which) const;

  const std::shared_ptr<Function> kernel_;
  Setting dynamic_shared_limit_ = -1;
  Setting carveout_ = -1;
  /// From the required width to the scheduling policy, in the order of their attributes.
  std::array<Setting, 5> cluster_settings_ = {-1, -1, -1, -1, -1};
  std::once_flag decoded_;
  std::shared_ptr<const Program> program_;
  std::once_flag counted_;
  std::uint32_t registers_ = 0;
  std::atomic<std::uint32_t> largest_fitting_block_ = 0;  ///< Of those that have been launched.
  std::shared_ptr<KernelVersions> versions_;
};

}  // namespace ptxlab::cpu

// What the GPU's agent uses of CUPTI's Callback API. It is declared here so that ptxlab builds
// without CUPTI, and a test holds it against the headers.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>

namespace ptxlab::cupti {

inline constexpr std::uint32_t driver_domain = 1;
inline constexpr std::uint32_t resource_domain = 3;
inline constexpr std::uint32_t module_loaded_id = 6;

struct CallbackData {
  std::uint32_t is_exit;
  const char* function;
  const void* parameters;
  const CUresult* result;
  const char* symbol;
  CUcontext context;
  std::uint32_t context_id;
  std::uint64_t* shared_with_exit;
  std::uint32_t correlation;
};

struct ModuleResource {
  std::uint32_t id;
  std::size_t bytes;
  const char* cubin;
};

struct ResourceData {
  CUcontext context;
  CUstream stream;
  const ModuleResource* module;
};

/// The parameters of every call that loads a module or a library start so.
struct LoadParameters {
  void** handle;
  const void* image;  ///< Or a file's name.
};

struct LibraryParameters {
  LoadParameters load;
  CUjit_option* jit_options;
  void** jit_values;
  unsigned jit_count;
  CUlibraryOption* options;
  void** values;
  unsigned count;
};

/// Of the calls that get one handle from another. Only some have a name.
struct LookupParameters {
  void** found;
  void* within;
  const char* name;
};

/// A cooperative launch has no `extra`.
struct LaunchParameters {
  CUfunction function;
  unsigned grid_x, grid_y, grid_z;
  unsigned block_x, block_y, block_z;
  unsigned shared_bytes;
  CUstream stream;
  void** arguments;
  void** extra;
};

struct ExtendedLaunchParameters {
  const CUlaunchConfig* config;
  CUfunction function;
  void** arguments;
  void** extra;
};

}  // namespace ptxlab::cupti

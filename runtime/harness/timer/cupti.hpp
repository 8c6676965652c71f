// CUPTI's records of when kernels ran. They need no special permission.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace ptxlab::cupti {

/// The start of `CUpti_ActivityKernel`, which has been the same since its fifth version. It is
/// declared here so that ptxlab builds without CUPTI, and a test holds it against the header.
struct KernelRecord {
  std::uint32_t kind;
  std::uint16_t unused_before_registers;
  std::uint16_t registers;
  std::array<std::uint32_t, 2> unused_before_times;
  std::uint64_t start;
  std::uint64_t end;
  std::uint64_t completed;
  std::uint32_t device;
  std::uint32_t context;
  std::uint32_t stream;
  std::array<std::uint32_t, 3> grid;
  std::array<std::uint32_t, 3> block;
  std::uint32_t static_shared_bytes;
  std::uint32_t dynamic_shared_bytes;
  std::uint32_t local_bytes;
  std::uint32_t unused_before_correlation;
  std::uint32_t correlation;
  std::uint64_t unused_before_name;
  const char* name;
  std::array<std::uint64_t, 4> unused_before_graph;
  std::uint64_t graph_node;
};

/// With CUPTI's numbers.
enum class Kind : std::uint8_t {
  /// Kernels are made to run one at a time, as under Nsight Compute, and are left as they are.
  serial = 3,
  /// Kernels may overlap, but each block does some work for CUPTI.
  concurrent = 10,
};

/// These throw a usage `Error`: the first three if CUPTI or the function is missing, and the last
/// unless the result is a success.
void* address_of(const char* function);
template <class... Parameters>
int invoke(const char* function, Parameters... arguments) {
  return reinterpret_cast<int (*)(Parameters...)>(address_of(function))(arguments...);
}
inline int call(const char* function, void* parameters) { return invoke(function, parameters); }
void check(int result);

/// Gets a full buffer, which it must free with `delete[]`.
using TakeBuffer = void(CUcontext, std::uint32_t stream, std::uint8_t* buffer, std::size_t size,
                        std::size_t used);
/// Records kernels, letting them overlap, for as long as the process lives.
void record_kernels(TakeBuffer* take);
void for_each_kernel(std::uint8_t* buffer, std::size_t used,
                     const std::function<void(const KernelRecord&)>& visit);

struct KernelRun {
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::uint32_t context = 0;
  std::string name;
};

/// Records the process's kernels while it lives. There can be one at a time.
class Recording {
 public:
  /// Loads CUPTI. Throws a usage `Error` that says why it cannot be used.
  explicit Recording(Kind kind);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  /// The kernels that have ended, by their start. None if `has_foreign_clock()` turns out true.
  std::vector<KernelRun> take();
  /// Another client has given CUPTI its own clock, for good. PyTorch's counts the host's cycles.
  [[nodiscard]] bool has_foreign_clock() const { return has_foreign_clock_; }

  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  Kind kind_;
  std::vector<KernelRun> runs_;
  bool has_foreign_clock_ = false;
};

}  // namespace ptxlab::cupti

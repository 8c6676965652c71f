// A kernel to time, with a plain C++ loop that says what it must compute.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ptxlab/host_array.hpp"
#include "ptxlab/kernel.hpp"

namespace ptxlab::bench {

/// One for each parameter; a scalar is an array with no shape. The first is the result.
using Arguments = std::vector<HostArray>;

/// Wraps a function that has the kernel's own signature.
class Reference {
 public:
  template <class... Parameters>
  Reference(void (*function)(Parameters...))
      : call_([function](Arguments& arguments) {
          [&]<std::size_t... i>(std::index_sequence<i...>) {
            function(unpack<Parameters>(arguments.at(i))...);
          }(std::index_sequence_for<Parameters...>());
        }) {}

  void operator()(Arguments& arguments) const { call_(arguments); }

 private:
  template <class T>
  static T unpack(HostArray& argument) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(argument.bytes.data());
    } else {
      T value;
      std::memcpy(&value, argument.bytes.data(), sizeof value);
      return value;
    }
  }

  std::function<void(Arguments&)> call_;
};

/// The CPU device may be tuned on the first two. For the third, see held_out.hpp.
enum class WorkloadSet : std::uint8_t { classic, studied, held_out };
inline constexpr std::array workload_sets = {WorkloadSet::classic, WorkloadSet::studied,
                                             WorkloadSet::held_out};

/// The word that selects the set on the command line.
std::string name_of(WorkloadSet set);

struct Workload {
  std::string name;         ///< Of the kernel too.
  std::string_view source;  ///< In the dialect that compiles as both CUDA C++ and OpenCL C.
  Dim3 grid;
  Dim3 block;
  std::vector<std::string> arguments;  ///< As for `--arg`, each with its type.
  Reference reference;
  Tolerance tolerance;
  double wrong_share = 0;  ///< The part of the result that may differ, where it is chaotic.
  WorkloadSet set = WorkloadSet::studied;

  [[nodiscard]] std::string full_source() const;
  [[nodiscard]] Arguments make_arguments() const;
};

/// To add one: put its kernel in kernels/, its loop in loops.cpp and its row in workloads.cpp.
const std::vector<Workload>& workloads();
std::vector<Workload> workloads_in(WorkloadSet set);

}  // namespace ptxlab::bench

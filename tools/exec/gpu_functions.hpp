// Follows the code that a program gives NVIDIA's driver, to tell which each kernel came from.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "tools/exec/agent_link.hpp"

namespace ptxlab::jit {

/// What a module or a library was loaded from.
struct GpuImage {
  std::string copy;
  const void* borrowed = nullptr;  ///< In place of a copy, if the program must keep it anyway.
  void* handle = nullptr;          ///< Null if only the driver's cubin was seen.
  bool is_library = false;
  std::uint64_t id = 0;              ///< 0 until the collector has been sent it.
  std::vector<const void*> derived;  ///< The handles that were got from it.

  [[nodiscard]] std::string_view bytes() const;
};

struct GpuFunction {
  std::string name;
  std::shared_ptr<GpuImage> image;  ///< Null if it is not known.
  std::uint64_t id = 0;             ///< 0 until the collector has been sent it.
};

/// Code goes to the collector only when a kernel of it is launched, as most never is.
class GpuFunctions {
 public:
  explicit GpuFunctions(AgentLink& link);

  void add_image(GpuImage image);
  /// The driver reports each cubin that it loads, even if no call showed where it came from.
  void add_cubin(std::string_view cubin);
  void remove_image(const void* handle);
  /// A library's module, or a kernel's function.
  void add_alias(const void* alias, const void* original);
  void add_function(const void* function, const void* container, const char* name);

  /// The function, which the collector then knows. `correlation` will be in the launch's record.
  std::shared_ptr<const GpuFunction> launching(const void* function, const char* name,
                                               std::uint32_t correlation);
  /// The id of the function that a record is of. A graph's kernels are known only by their names.
  std::uint64_t id_of(std::uint32_t correlation, const char* name);

 private:
  using Function = std::shared_ptr<GpuFunction>;
  struct Recent {
    std::uint32_t correlation = 0;
    std::uint32_t number = 0;  ///< Counting from 1, in `announced_`.
  };

  void announce(const Function& function);

  AgentLink& link_;
  std::mutex mutex_;
  const std::uint64_t first_id_;  ///< Random, so that those of two processes differ.
  std::uint64_t images_sent_ = 0;
  std::unordered_map<const void*, std::shared_ptr<GpuImage>> images_;
  std::vector<std::shared_ptr<GpuImage>> cubins_;
  std::unordered_map<const void*, Function> functions_;
  std::unordered_map<std::string, Function> by_name_;  ///< The latest to be looked up or launched.
  std::vector<Function> announced_;
  std::vector<Recent> recent_;  ///< A ring, by correlation.
};

}  // namespace ptxlab::jit

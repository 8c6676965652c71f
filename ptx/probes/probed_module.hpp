// A copy of one kernel that is having probes added, and that must still compute the same.
//
// The copy is loaded beside the original module, and shares its global variables. Probes find their
// buffers through a few words of settings, which the host writes before each launch.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ptx/ir/cfg.hpp"
#include "ptxlab/ptx.hpp"

namespace ptxlab::probes {

inline constexpr const char* settings_name = "ptxlab_probe_settings";

/// The kernel, and what its launch asks of the copy.
struct Target {
  const std::string& text;
  const ir::Module& module;  ///< What `text` parses to.
  std::uint32_t kernel = 0;
  std::array<std::uint32_t, 3> block{};
  /// Without this it keeps its own directives, from which ptxas makes the likest code.
  std::optional<std::uint32_t> most_registers = 255;
  /// The addresses of the original's `shared_variables`.
  std::map<std::string, std::uint64_t> globals;
  bool is_contracted = true;  ///< ptxas was free to fuse `mul` and `add` in the original.

  [[nodiscard]] std::uint32_t warps() const { return (block[0] * block[1] * block[2] + 31) / 32; }
};

/// The variables in `space` whose contents the copy takes from the original. Tables of functions
/// are not among them, since the copy has functions of its own.
std::vector<std::string> shared_variables(const ir::Module& module, ir::Space space);

/// An instruction of the original module.
struct Place {
  std::uint32_t function = 0;
  std::uint32_t instruction = 0;
};

struct ProbedFunction {
  std::uint32_t index = 0;
  const ir::Function& original;
  ir::ControlFlowGraph graph;
  ptx::Function handle;
  std::vector<ptx::Instruction> instructions;  ///< As the original numbers them.
  /// Code that is added here runs once, before any other that is added.
  ptx::Builder entry;
  bool uses_carry = false;

  [[nodiscard]] std::uint32_t size() const { return instructions.size(); }
};

class ProbedModule {
 public:
  /// `helpers` is PTX that defines functions for the probes to call. They may test for every window
  /// of the generic address space, and lose the tests for those that the module does not use.
  ProbedModule(const Target& target, std::string_view helpers, std::uint32_t setting_count);

  [[nodiscard]] const Target& target() const { return target_; }
  /// Whether a generic address may be in another block's shared memory.
  [[nodiscard]] bool maps_cluster_addresses() const { return maps_cluster_addresses_; }
  /// The kernel, and whatever it may call.
  [[nodiscard]] const std::vector<ProbedFunction>& functions() const { return functions_; }

  [[nodiscard]] ptx::Register setting(const ptx::Builder& at, std::uint32_t index) const;
  /// Calls the helper `ptxlab_probe_NAME`, in the lanes where `guard` holds. A helper that uses
  /// warp collectives must be given the caller's `together()`, since a GPU may merge lanes that
  /// have called it from different places.
  void call(const ProbedFunction& from, const ptx::Builder& at, std::string_view name,
            const std::vector<ptx::Operand>& arguments,
            const std::optional<ptx::Register>& guard = {},
            const std::optional<ptx::Register>& result = {}) const;

  /// Throws an unsupported `Error` that names the instruction and its line.
  [[noreturn]] void refuse(Place place, std::string_view why) const;

  /// Probes need registers in every warp, so most passes give up `setmaxnreg`.
  enum class RegisterPool : bool { dropped, kept };
  std::string finish(RegisterPool pool = RegisterPool::dropped) const;

 private:
  void share_globals(const ProbedFunction& function) const;

  const Target& target_;
  bool maps_cluster_addresses_;
  ptx::Module module_;
  std::string settings_space_;
  std::map<std::string, ptx::Function, std::less<>> helpers_;
  std::vector<ProbedFunction> functions_;
  bool calls_indirectly_ = false;
};

[[noreturn]] void refuse(const ir::Module& module, Place place, std::string_view why);

}  // namespace ptxlab::probes

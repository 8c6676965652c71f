// A kernel file, CUDA or PTX, made ready to inspect or launch.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ptxlab/gpu_model.hpp"
#include "ptxlab/jit/compile.hpp"
#include "ptxlab/jit/source.hpp"
#include "ptxlab/launch_spec.hpp"

namespace ptxlab::jit {

struct UnitOptions {
  /// Its `name` is taken from the source, and its `defines` also serve the launch.
  CompileOptions compile;
  /// Overrides the file's launch comments. Its `kernel` narrows the unit to that one.
  LaunchSpec launch;
  bool launch_comments = true;
  /// What to compile for where `compile.arch` is empty, and what the analyses assume. If null,
  /// they assume `local_gpu_model()`, and the target is the default of `compile`.
  const GpuModel* gpu = nullptr;
  std::vector<Source> linked;  ///< Further units, whose functions and variables the source may use.
  /// The compute capability of the real GPU that will run it, if one will. It comes before `gpu` as
  /// the target, and a compiled file then gives its machine code for that GPU, and needs no PTX.
  int runs_on = 0;
};

class Unit {
 public:
  /// Compiles CUDA source, with each template instance that a launch names.
  explicit Unit(Source source, UnitOptions options = {});

  [[nodiscard]] const Source& source() const { return source_; }
  [[nodiscard]] const GpuModel& gpu() const;
  /// What was asked for or compiled for; empty if neither.
  [[nodiscard]] const std::string& arch() const { return options_.compile.arch; }
  [[nodiscard]] const std::string& ptx() const;
  [[nodiscard]] const std::vector<std::string>& ptxas_options() const {
    return program_.ptxas_options();
  }
  /// The cubin that `runs_on` chose from a compiled file; otherwise empty.
  [[nodiscard]] std::span<const std::byte> machine_code() const;
  /// What to call `ptx()` in messages.
  [[nodiscard]] std::string ptx_name() const;
  /// Warnings and notes for the user.
  [[nodiscard]] const std::vector<std::string>& messages() const { return messages_; }

  /// As in the PTX.
  [[nodiscard]] std::vector<std::string> kernel_names() const;
  /// The exact name of the kernel that the options name; empty if they name none.
  [[nodiscard]] const std::string& selected_kernel() const { return options_.launch.kernel; }
  /// `ptx()` once it has been parsed; or a module of only the selected kernel and what it needs.
  [[nodiscard]] std::string checked_ptx() const;

  /// The launch of the selected kernel, else of the first launch comment, else of the only kernel.
  [[nodiscard]] LaunchSpec launch() const;
  /// What is known of a launch of any kernel, by its exact name.
  [[nodiscard]] LaunchSpec launch_of(const std::string& kernel) const;

  /// The members of a kernel's struct parameters, by position and offset.
  using FieldNames = std::map<std::pair<std::uint32_t, std::int64_t>, std::string>;
  /// For each of these kernels, by exact name. CUDA source is compiled again to learn them.
  [[nodiscard]] std::map<std::string, FieldNames> field_names(
      const std::vector<std::string>& kernels) const;

  /// Parses the PTX first, so that a syntax error reads the same on every device.
  [[nodiscard]] Module load(const Context& context) const;

 private:
  void adopt_capture();
  void unpack_compiled_file();
  void compile_source();
  void index_kernels();
  [[nodiscard]] const ptx::Signature& signature(const std::string& kernel) const;
  [[nodiscard]] bool is_generated() const;
  [[nodiscard]] std::string resolve(const std::string& kernel) const;
  [[nodiscard]] std::string launched_kernel() const;
  [[nodiscard]] const LaunchSpec* comment_for(const ptx::Signature& kernel) const;

  Source source_;
  UnitOptions options_;
  std::vector<LaunchSpec> comments_;
  Program program_;
  std::shared_ptr<const std::vector<ptx::Signature>> kernels_;
  std::vector<std::string> messages_;
  std::string cubin_;
  CompileOptions compiled_with_;
  std::map<std::string, std::size_t> places_;        ///< In `kernels_`, by exact name.
  std::map<std::string, std::size_t> own_comments_;  ///< In `comments_`, by exact name.
};

}  // namespace ptxlab::jit

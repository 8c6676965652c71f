// Groups of flags that several commands share, and the library calls that each group stands for.
#pragma once

#include <future>
#include <string>
#include <vector>

#include "jit/unit/machine_file.hpp"
#include "ptxlab/render.hpp"
#include "ptxlab/sheet.hpp"
#include "ptxlab/timer.hpp"
#include "tools/cli/command.hpp"

namespace ptxlab::cli {

Flag file_flag(std::string& file, bool required = true);
Flag json_flag(bool& json);
Flag device_flag(std::string& device);
Flag gpu_flag(std::string& gpu);
Flag model_file_flag(std::string& path);
/// The GPU's own parameters if `path` is empty.
TimingParameters read_parameters(const GpuModel& gpu, const std::string& path);

/// Prints a note for each of these that was given, unless its name is among `but`.
void note_ignored(const std::vector<FlagGroup>& groups, std::string_view why,
                  std::string_view but = {});

/// Empty if `text` is.
std::optional<double> non_negative(std::string_view flag, const std::string& text);

/// From lists such as 7,12-20. Without CUDA source, lines of the file are lines of the PTX.
void choose_lines(const jit::Unit& unit, const std::vector<std::string>& lines,
                  const std::vector<std::string>& ptx_lines,
                  std::vector<TraceOptions::Lines>& in_source,
                  std::vector<TraceOptions::Lines>& in_ptx);

Flag clock_flag(std::string& clock);
Flag cache_flag(std::string& cache);
/// Empty if `text` is.
std::optional<CacheState> parse_cache(const std::string& text);

/// What to compile, and the shape and arguments of its launch.
struct UnitFlags {
  std::string device;
  std::string gpu;
  std::vector<std::string> defines;
  std::vector<std::string> linked;
  std::string compile_commands;
  jit::CompileOptions compile;
  LaunchSpec launch;
  bool no_launch_comment = false;
  int runs_on = 0;                       ///< As in `UnitOptions`.
  std::shared_future<Context> starting;  ///< A GPU's context takes longer to start than a compile.

  FlagGroup compile_group();
  FlagGroup launch_group();

  /// Settles `device` for a launch, and says so if that leaves a GPU unused. Under `auto`,
  /// a `cpu_flag` that was given takes it to the CPU device.
  void choose_device(std::string_view cpu_flag = {});
  /// After that, for a command in which only the CPU device has a use for `--gpu`.
  void note_model_is_idle() const;
  /// Settles it for an instrument, which `auto` takes to a GPU only if it `prefers_gpu`. The CPU
  /// device stands in, with a note, if there is no GPU or a `cpu_flag` was given.
  void choose_for_instrument(std::string_view cpu_flag, bool prefers_gpu = false);

  /// What `--gpu` or `PTXLAB_GPU` names, or else the card that is there.
  [[nodiscard]] const GpuModel& model() const;
  /// The same, but a capture's own model comes before the default.
  [[nodiscard]] const GpuModel& model_for(const jit::Source& source) const;
  [[nodiscard]] Definitions definitions() const;
  /// Its `gpu` is null unless `--gpu` was given. `file` is what `--compile-commands` is asked
  /// about.
  [[nodiscard]] jit::UnitOptions options(const std::string& file) const;
  /// Empty unless `source` is a compiled file with no PTX, or a library of which only the table is
  /// wanted. Prints its notes.
  [[nodiscard]] std::optional<jit::Inspection> inspect_if_machine_code(const jit::Source& source,
                                                                       jit::Wanted wanted) const;
  /// Prints the compiler's warnings.
  [[nodiscard]] jit::Unit build(const jit::Source& source) const;
};

struct RunFlags {
  std::string timeout;
  std::string max_instructions;
  std::string schedule_seed;
  std::string clock;
  std::vector<std::string> save;
  std::vector<std::string> expect;
  std::string rtol;
  std::string atol;

  FlagGroup group(LaunchSpec& launch);
  /// One that was given and needs the CPU device, if any.
  [[nodiscard]] std::string_view cpu_flag() const;
  [[nodiscard]] jit::RunOptions options(jit::RunOptions instruments = {}) const;
  /// Launches the unit on `device`, with the instrument that `instruments` asks for. If that fails,
  /// what the kernel printed is still shown.
  [[nodiscard]] render::Launch run(const jit::Unit& unit, const std::string& device,
                                   jit::RunOptions instruments, bool json) const;
};

inline bool is_refusal_to_probe(const Error& error) {
  return error.kind() == ErrorKind::unsupported &&
         std::string_view(error.what()).starts_with("cannot probe");
}

struct ListingFlags {
  bool json = false;
  std::string html;
  std::vector<std::string> only;
  bool sass = false;
  bool no_resources = false;
  std::vector<std::string> fail_if;
  std::string view;
  std::string sort;

  FlagGroup group();
  /// Claims the page, and refuses a wrong `--view` or `--sort` before any work is done.
  void check() const;
  [[nodiscard]] jit::InspectOptions inspect_options() const;
  [[nodiscard]] render::View chosen_view() const;
  /// Returns the exit code.
  [[nodiscard]] int show(const jit::Inspection& inspection,
                         const render::Launch* launch = nullptr) const;
};

struct SheetFlags {
  bool json = false;
  std::string html;
  std::string chrome_trace;

  FlagGroup group();
  void claim_outputs() const;
  /// Returns the exit code: 1 if one of its claims fails.
  [[nodiscard]] int show(const Sheet& sheet) const;
};

/// For `--html OUT`, where "-" is standard output: claims it as an output; writes it.
void claim_page(const std::string& path);
void write_page(const std::string& path, const std::string& page);

/// Prints the parser's warnings, and what the report lacks.
void print_notes(const jit::Inspection& inspection);

}  // namespace ptxlab::cli

// What a lab works with: kernels to run and model, and a sheet to write on.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "lab_kernels.hpp"
#include "ptxlab/jit/run.hpp"
#include "ptxlab/sheet.hpp"

namespace ptxlab::labs {

using Plot = Sheet::Plot;
using Table = Sheet::Table;

/// A word of a launch, as on the command line, from text or from a number.
struct Word : std::string {
  Word(const char* text) : std::string(text) {}
  Word(std::string text) : std::string(std::move(text)) {}
  Word(std::integral auto number) : std::string(std::to_string(number)) {}
};

/// Its words may use `N`, the lab's size, and its own definitions.
struct LaunchRecipe {
  std::string kernel;
  Word grid;
  Word block;
  std::vector<Word> arguments;
  Definitions defines;
  jit::RunOptions options = {.profile = true, .profiling = {.record = true}};
  bool needs_sass = false;  ///< To show it, or for the model to see spills.
  Word shared = "";
};

struct Run : jit::RunResult {
  Report report;     ///< With counts.
  std::string arch;  ///< What ptxas assembled for.
  std::string output;
  const jit::Unit* unit = nullptr;

  [[nodiscard]] const Totals& totals() const { return profile->totals; }
  [[nodiscard]] const FunctionReport& code() const { return report.kernels.at(0); }
  [[nodiscard]] std::string name() const;
  /// Its instructions of one class, in the text.
  [[nodiscard]] std::uint32_t count(const std::string& class_name) const;
  /// The first buffer, which is where these kernels put their results.
  [[nodiscard]] const HostArray& result() const { return buffers.at(0).array; }
};

struct Variant {
  std::string label;
  LaunchRecipe launch;
  std::string_view source;  ///< If given, it is used from here on.
};
/// Microseconds measured on the GPU, by label.
using Times = std::map<std::string, double>;

class Lab {
 public:
  Lab(std::uint64_t lab_size, const GpuModel& model, const std::string& device);

  /// Later launches are for an H100, unless the lab's GPU is a Hopper already.
  void need_hopper();
  /// Later launches are of kernels in this CUDA or PTX text.
  void use(std::string_view source) { source_ = source; }
  Run run(const LaunchRecipe& launch);
  /// Only compiles: the result has the code, and no counts or buffers.
  Run inspect(const std::string& kernel);
  ModelledTime model(const Run& run, const GpuModel* other_gpu = nullptr) const;
  /// Runs a program on the CPU device, and draws its streams as the model would run them.
  Timeline draw_streams(const std::string& title,
                        const std::function<void(const Context&)>& program);
  /// Compares each element of the run's result with the host's.
  void verify(const Run& run, const std::function<double(std::size_t)>& expected,
              double tolerance = 1e-5);

  /// What `measure` gives if there is a GPU, and else the figures that ptxlab has of an H100.
  CostTable costs(const std::function<CostTable()>& measure);

  /// The rest of this group needs it.
  [[nodiscard]] bool has_gpu() const { return !context.device().is_cpu(); }
  Run run_on_gpu(const LaunchRecipe& launch);
  /// Times the variants in turn, and adds a table of that beside the card's model. They should take
  /// tens of microseconds, so that the effect dwarfs the launch.
  Times measure(const std::string& subject, const std::vector<Variant>& variants,
                bool with_model = true);
  /// The same for work with copies or several streams, from the host's call until all is done.
  Times stopwatch(const std::string& subject,
                  const std::vector<std::pair<std::string, std::function<void()>>>& steps);
  /// Claims that `slow` takes at least `factor` times as long as `fast`.
  void claim_slower(const Times& times, const std::string& slow, const std::string& fast,
                    double factor, const std::string& lesson);
  /// Claims that neither takes more than `factor` times as long as the other.
  void claim_alike(const Times& times, const std::string& a, const std::string& b, double factor,
                   const std::string& lesson);
  /// For an effect that the counts show and newer cards may hide: says which this card does.
  void look_for(const Times& times, const std::string& slow, const std::string& fast,
                const std::string& why_hidden);

  void say(std::string heading, std::string text);
  /// Lists a function of the text in use.
  void show_source(const std::string& function);
  /// Lists the instructions that hold any of `words`.
  void show(const Run& run, const std::vector<std::string>& words, std::size_t most = 8,
            const std::string& title = "");
  template <class Part = Table>
  void add(Part part) {
    sheet.parts.emplace_back(std::move(part));
  }
  /// Keeps a figure for `--json`, and returns it.
  double figure(const std::string& name, double value) { return sheet.figures[name] = value; }
  [[nodiscard]] double figure(const std::string& name) const { return sheet.figures.at(name); }
  void claim(bool holds, std::string text) { sheet.claims.push_back({std::move(text), holds}); }
  void suggest(std::string text) { sheet.exercise = std::move(text); }
  [[nodiscard]] std::string modelled() {
    models_ = true;
    return fmt::format("modelled for the {}", gpu.name);
  }
  [[nodiscard]] std::string measured() {
    measures_ = true;
    return "measured on the " + context.device().name();
  }
  Sheet finish();

  const std::uint64_t size;
  GpuModel gpu;
  const Context context;  ///< The GPU's, if there is one.
  Sheet sheet;

 private:
  struct Compiled {
    jit::Unit unit;
    Report report;
    std::string arch;
  };
  const Compiled& compile(const LaunchRecipe& launch, const GpuModel& target);
  jit::Unit unit_for(const LaunchRecipe& launch, const GpuModel& target);
  Run run_on(const Context& where, const LaunchRecipe& launch, const GpuModel& target);

  Context cpu_;
  std::string_view source_;
  std::map<std::string, Compiled> compiled_;
  bool models_ = false;
  bool measures_ = false;
  bool has_costs_ = false;  ///< It counts nothing, and its tables name their own card.
  std::size_t verified_ = 0;
};

/// Runs only a few blocks, which is enough for counts and times, and leaves the results incomplete.
inline const jit::RunOptions sampled = {.profile = true, .profiling = {16, true}};

inline double ratio(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

// clang-format off
void hello(Lab&), vector_add(Lab&), saxpy(Lab&), instructions(Lab&), memory_spaces(Lab&),
    coalescing(Lab&), aos_soa(Lab&), bank_conflicts(Lab&), barriers(Lab&), divergence(Lab&),
    atomics(Lab&), pi(Lab&), occupancy(Lab&), latency(Lab&), throughput(Lab&), streams(Lab&),
    offload(Lab&), variants(Lab&), hopper(Lab&), cycles(Lab&), hierarchy(Lab&);
// clang-format on

}  // namespace ptxlab::labs

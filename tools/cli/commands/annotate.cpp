#include "jit/unit/gate.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/jit/model.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/flags.hpp"

namespace ptxlab::cli {
namespace {

struct Annotate {
  std::string file;
  UnitFlags unit_flags;
  ListingFlags listing;

  std::vector<FlagGroup> groups() {
    return {{"Options", {file_flag(file)}},
            listing.group(),
            unit_flags.compile_group(),
            unit_flags.launch_group()};
  }

  static void judge_with_launch(const jit::Gate& gate, const jit::Unit& unit,
                                jit::Inspection& inspection) {
    print_messages({"note: --fail-if needs a launch, so the kernel runs on the CPU device"});
    const bool models = gate.needs(jit::Formula::Source::model);
    const jit::RunResult result =
        RunFlags()
            .run(unit, "cpu", {.profile = true, .profiling = {.record = models}}, true)
            .result;
    std::optional<double> modelled_us;
    if (models) modelled_us = jit::model_launch(unit, result.profile.value()).time_us;
    gate.judge(inspection, &result, modelled_us);
  }

  [[nodiscard]] int run() const {
    listing.check();
    const jit::Gate gate(listing.fail_if, unit_flags.definitions());
    const jit::Source source = jit::read_source(file);
    using jit::Wanted;
    const bool is_brief =
        is_one_of(listing.chosen_view(), render::View::summary, render::View::verdict);
    const auto wanted = !listing.fail_if.empty() ? Wanted::every_listing
                        : is_brief               ? Wanted::table
                                                 : Wanted::listing;
    // A launch needs PTX, and the unit says how to get some.
    if (auto machine = gate.needs_launch() ? std::nullopt
                                           : unit_flags.inspect_if_machine_code(source, wanted)) {
      gate.judge(*machine, nullptr, {});
      return listing.show(*machine);
    }
    const jit::Unit unit = unit_flags.build(source);
    jit::Inspection inspection = jit::inspect(unit, listing.inspect_options());
    print_notes(inspection);
    if (gate.needs_launch()) {
      judge_with_launch(gate, unit, inspection);
    } else {
      gate.judge(inspection, nullptr, {});
    }
    return listing.show(inspection);
  }
};

}  // namespace

Command annotate_command() {
  return make_command<Annotate>(
      "annotate", "Explain each instruction and predict its cost, without running", R"(
  ptxlab annotate samples/kernels/saxpy.cu --sass
  ptxlab annotate samples/kernels/transpose.cu -k transpose_tiled -D PAD=0 --only ld,st
  ptxlab annotate samples/kernels/matmul.cu --view source
  ptxlab annotate samples/kernels/reduce.cu --block 128 --html reduce.html)");
}

}  // namespace ptxlab::cli

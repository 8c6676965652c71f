#include "jit/unit/gate.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/harness/expression.hpp"
#include "runtime/wrapper/device_choice.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/flags.hpp"
#include "tools/render/measured.hpp"

namespace ptxlab::cli {
namespace {

struct ProfileCommand {
  std::string file;
  bool model = false;
  std::string model_file;
  std::string cache;
  std::string sample;
  bool timeline = false;
  std::vector<std::string> lines;
  std::vector<std::string> ptx_lines;
  std::string chrome_trace;
  bool stalls = false;
  UnitFlags unit_flags;
  RunFlags run_flags;
  ListingFlags listing;

  std::vector<FlagGroup> groups() {
    return {{"Options",
             {file_flag(file),
              {"--model", "", "Predict the time on a GPU, and the main stall reasons", &model},
              model_file_flag(model_file),
              cache_flag(cache),
              {"--sample", "N", "Run only N blocks, and estimate the totals from them", &sample}}},
            gpu_group(),
            listing.group(),
            unit_flags.compile_group(),
            unit_flags.launch_group(),
            run_flags.group(unit_flags.launch)};
  }

  FlagGroup gpu_group() {
    return {"On a GPU",
            {{"--timeline", "",
              "Measure when and where each block runs, and the cycles at barriers", &timeline},
             {"--lines", "LINES", "Add the cycles spent in these lines of FILE, such as 7,12-20",
              &lines},
             {"--ptx-lines", "LINES", "Add the cycles spent in these lines of the PTX", &ptx_lines},
             {"--chrome-trace", "OUT", "Write the timeline for Perfetto or chrome://tracing",
              &chrome_trace},
             {"--stalls", "", "Sample why warps wait (needs permission to profile)", &stalls}}};
  }

  [[nodiscard]] std::string_view cpu_flag() const {
    return model ? "the timing model" : !sample.empty() ? "--sample" : run_flags.cpu_flag();
  }

  int run() {
    const jit::Gate gate(listing.fail_if, unit_flags.definitions());
    model |= !model_file.empty() || !cache.empty() || gate.needs(jit::Formula::Source::model);
    const bool is_automatic = Selector(unit_flags.device).kind == Selector::Kind::automatic;
    unit_flags.choose_for_instrument(cpu_flag(), true);
    listing.check();
    const jit::Source source = jit::read_source(file);
    try {
      return count(source, gate);
    } catch (const Error& error) {
      if (!is_automatic || !is_refusal_to_probe(error)) throw;
      print_messages(
          {fmt::format("note: using the CPU device, as ptxlab {}", split_lines(error.what())[0])});
    }
    if (unit_flags.gpu.empty()) unit_flags.gpu = to_string(unit_flags.model());
    unit_flags.device = "cpu";
    unit_flags.runs_on = 0;
    return count(source, gate);
  }

  int count(const jit::Source& source, const jit::Gate& gate) {
    const bool on_gpu = unit_flags.runs_on != 0;
    if (!on_gpu) note_ignored({gpu_group()}, "on the CPU device; it needs a GPU");
    if (on_gpu) claim_page(chrome_trace);
    jit::RunOptions options{
        .profile = true, .profiling = {.record = model}, .stalls = on_gpu && stalls};
    const TimingParameters parameters = read_parameters(unit_flags.model_for(source), model_file);
    const CacheState cache_state = parse_cache(cache).value_or(CacheState::cold);
    if (!sample.empty()) {
      options.profiling.sample_blocks =
          concerning("--sample", [&] { return evaluate_size(sample, {}, 1, 1 << 24); });
      if (!run_flags.save.empty() || !run_flags.expect.empty()) {
        fail(ErrorKind::usage,
             "--sample leaves buffers incomplete, so it cannot go with --save or --expect");
      }
    }

    const jit::Unit unit = unit_flags.build(source);
    if (on_gpu && (timeline || !lines.empty() || !ptx_lines.empty() || !chrome_trace.empty())) {
      TimelineOptions& chosen = options.timeline.emplace();
      choose_lines(unit, lines, ptx_lines, chosen.source_lines, chosen.ptx_lines);
    }
    // ptxas and nvdisasm work while the kernel runs.
    auto inspecting = std::async(std::launch::async, [&] {
      jit::InspectOptions how = listing.inspect_options();
      how.kernel = unit.launch().kernel;
      // nvdisasm takes longer than a GPU's whole profile, so plain text does not wait for it.
      how.fates |= model || listing.json || !listing.html.empty();
      how.sass |= options.stalls && !listing.html.empty();
      return jit::inspect(unit, how);
    });
    render::Launch launch = run_flags.run(unit, unit_flags.device, options, listing.json);
    const Profile& profile = *launch.result.profile;
    if (!sample.empty() && profile.sampled_blocks == 0 &&
        options.profiling.sample_blocks < profile.grid.volume()) {
      print_messages({"note: this kernel's blocks may wait for each other, so all of them ran"});
    }
    jit::Inspection inspection = inspecting.get();
    print_notes(inspection);
    if (launch.result.stalls) add_stalls(inspection.report, *launch.result.stalls);
    if (launch.result.timeline && !chrome_trace.empty())
      write_page(chrome_trace, render::chrome_trace(launch.result));
    add_counts(inspection.report, profile);
    launch.machine_totals = machine_totals(profile, unit.ptx(), inspection.machine_code);
    if (profile.recording) {
      launch.model = model_time(profile, {.gpu = &unit.gpu(),
                                          .parameters = parameters,
                                          .report = &inspection.report,
                                          .machine_code = &inspection.machine_code,
                                          .cache = cache_state,
                                          .gains = true});
    }
    gate.judge(inspection, &launch.result,
               launch.model ? std::optional(launch.model->time_us) : std::nullopt);
    return listing.show(inspection, &launch);
  }
};

}  // namespace

Command profile_command() {
  return make_command<ProfileCommand>("profile", "Launch a kernel, and count what it executes", R"(
  ptxlab profile samples/kernels/saxpy.cu
  ptxlab profile samples/kernels/reduce.cu --only bar,ld.shared --model --gpu t4
  ptxlab profile samples/kernels/transpose.cu -k transpose_tiled --html transpose.html
  ptxlab profile samples/kernels/transpose.cu -k transpose_tiled --fail-if 'shared_load_bank_conflicts > 0')");
}

}  // namespace ptxlab::cli

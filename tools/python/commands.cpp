// Each function is a command of the tool: a call of the library, and the renderers of its result.
#include "jit/unit/machine_file.hpp"
#include "ptx/gpu/card.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/render_instruments.hpp"
#include "ptxlab/render_measure.hpp"
#include "runtime/wrapper/device_choice.hpp"
#include "tools/python/bindings.hpp"
#include "tools/render/bench.hpp"

namespace ptxlab::python {
namespace {

std::optional<CacheState> cache_of(const nb::dict& options) {
  return choice<CacheState>(options, "cache", {"cold", "warm"});
}

Rendering listing(jit::Inspection made, const std::shared_ptr<const render::Launch>& launch = {}) {
  const auto inspection = std::make_shared<const jit::Inspection>(std::move(made));
  return {[=] { return render::listing_json(*inspection, {}, launch.get()); },
          [=](const render::Options& how) {
            return render::listing_text(*inspection, how, launch.get());
          },
          [=] { return render::listing_html(*inspection, launch.get()); }, inspection->notes,
          launch};
}

jit::Inspection inspect_input(const Input& input, const jit::InspectOptions& how) {
  if (input.source.language == jit::Language::compiled) {
    jit::UnitOptions options = input.options;
    if (options.gpu == nullptr) options.gpu = &local_gpu_model(input.device);
    if (auto machine = jit::inspect_machine_code(input.source, options, jit::Wanted::listing))
      return std::move(*machine);
  }
  return jit::inspect(input.build(), how);
}

Rendering annotate_command(const nb::dict& options) {
  return await([input = Input(options), sass = option<bool>(options, "sass")](Task&) {
    return listing(inspect_input(input, {.sass = sass, .fates = true}));
  });
}

Rendering diff_command(const nb::dict& left, const nb::dict& right) {
  return await([inputs = std::array{Input(left), Input(right)}](Task&) {
    const auto sides = std::make_shared<std::array<jit::Inspection, 2>>(
        std::array{jit::inspect(inputs[0].build()), jit::inspect(inputs[1].build())});
    return Rendering{[=] { return render::diff_json(sides->front(), sides->back()); },
                     [=](const render::Options& how) {
                       return render::diff_text(sides->front(), sides->back(), how);
                     }};
  });
}

/// A launch under one instrument.
struct Instrumented {
  explicit Instrumented(const nb::dict& options) : input(options) {
    const auto instrument = option<std::string>(options, "instrument");
    how.profile = instrument == "profile";
    how.check = instrument == "check";
    how.limits.seconds = seconds_of(options, "timeout");
    read_count(options, "max_instructions", how.limits.warp_instructions);
    read_option(options, "schedule_seed", how.schedule_seed);
    read_count(options, "sample", how.profiling.sample_blocks);
    read_option(options, "stalls", how.stalls);
    read_option(options, "sass", sass);
    if (option<bool>(options, "timeline")) how.timeline.emplace();
    const auto clock = choice<cpu_device::Clock>(options, "clock", {"instructions", "modelled"});
    how.clock = clock.value_or(how.clock);
    cache = cache_of(options);
    how.profiling.record = option<bool>(options, "model") || cache;
    needs_cpu = how.limits.warp_instructions != 0  ? "max_instructions"
                : how.schedule_seed                ? "schedule_seed"
                : how.profiling.sample_blocks != 0 ? "sample"
                : how.profiling.record             ? "the timing model"
                : clock                            ? "clock"
                                                   : "";
    if (instrument == "trace") read_trace(options, how.trace.emplace());
  }

  void read_trace(const nb::dict& options, TraceOptions& trace) const {
    read_option(options, "at_block", trace.block);
    read_option(options, "warp", trace.warp);
    read_count(options, "from_step", trace.first_step);
    read_count(options, "max_steps", trace.max_steps, 100'000);
    const bool is_cuda = input.source.language == jit::Language::cuda;
    for (const auto line : option<std::vector<std::uint32_t>>(options, "lines"))
      (is_cuda ? trace.source_lines : trace.ptx_lines).push_back({line, line});
    for (const auto line : option<std::vector<std::uint32_t>>(options, "ptx_lines"))
      trace.ptx_lines.push_back({line, line});
  }

  Rendering run(Task& task) {
    const std::optional<Device> gpu = input.choose_gpu(how.profile && needs_cpu.empty());
    if (gpu && !needs_cpu.empty()) fail(ErrorKind::usage, "{} needs device='cpu'", needs_cpu);
    try {
      return run_on(gpu, task);
    } catch (const Error& error) {
      const bool is_automatic = Selector(input.device).kind == Selector::Kind::automatic;
      if (!is_automatic || !std::string_view(error.what()).starts_with("cannot probe")) throw;
      input.notes.push_back(
          fmt::format("using the CPU device, as ptxlab {}", split_lines(error.what())[0]));
    }
    input.options.runs_on = 0;
    return run_on({}, task);
  }

  Rendering run_on(const std::optional<Device>& gpu, Task& task) {
    const jit::Unit unit = input.build();
    const auto launch = std::make_shared<render::Launch>();
    how.output = &launch->output;
    {
      const Turn turn(task, gpu ? nullptr : &unit.gpu());
      launch->result = jit::run(unit, Context(gpu ? *gpu : Device("cpu")), how);
    }
    task.check_wanted();
    const jit::Source& source = unit.source();
    Rendering rendering{.launch = launch};
    if (how.profile) {
      rendering = listing(add_profile(unit, *launch), launch);
    } else if (how.check) {
      rendering.json = [=] { return render::check_json(*launch); };
      rendering.text = [=](const render::Options& style) {
        return render::check_text(*launch, source, style);
      };
    } else {
      rendering.json = [=] { return render::trace_json(*launch); };
      rendering.text = [=](const render::Options& style) {
        return render::trace_text(*launch, source, style);
      };
      rendering.html = [=] { return render::trace_html(*launch, source); };
    }
    for (const auto* notes : {&input.notes, &launch->result.warnings})
      rendering.notes.insert(rendering.notes.end(), notes->begin(), notes->end());
    return rendering;
  }

  jit::Inspection add_profile(const jit::Unit& unit, render::Launch& launch) const {
    const Profile& profile = *launch.result.profile;
    jit::Inspection inspection =
        jit::inspect(unit, {.kernel = launch.result.kernel, .sass = sass, .fates = true});
    if (launch.result.stalls) add_stalls(inspection.report, *launch.result.stalls);
    add_counts(inspection.report, profile);
    launch.machine_totals = machine_totals(profile, unit.ptx(), inspection.machine_code);
    if (profile.recording) {
      launch.model = model_time(profile, {.gpu = &unit.gpu(),
                                          .report = &inspection.report,
                                          .machine_code = &inspection.machine_code,
                                          .cache = cache.value_or(CacheState::cold),
                                          .gains = true});
    }
    return inspection;
  }

  Input input;
  jit::RunOptions how;
  bool sass = false;
  std::optional<CacheState> cache;
  std::string needs_cpu;  ///< The option that does.
};

Rendering run_command(const nb::dict& options) {
  return await(
      [job = std::make_shared<Instrumented>(options)](Task& task) { return job->run(task); });
}

Rendering bench_command(const nb::list& sides, const nb::dict& options) {
  jit::BenchOptions how{
      .timing = {.cache = cache_of(options).value_or(CacheState::cold),
                 .seconds = seconds_of(options, "time_budget", TimerOptions().seconds),
                 .timeout_seconds = seconds_of(options, "timeout")},
      .timer = choice<TimerMethod>(options, "timer", {"auto", "cupti", "events"})
                   .value_or(TimerMethod()),
      .bytes = option<std::string>(options, "bytes"),
      .flops = option<std::string>(options, "flops")};
  read_count(options, "samples", how.timing.least_samples);
  read_count(options, "samples", how.timing.most_samples);
  std::vector<Input> inputs;
  for (const nb::handle side : sides) inputs.emplace_back(nb::cast<nb::dict>(side));
  return await([inputs, how](Task& task) {
    std::optional<Device> gpu;
    std::vector<jit::Unit> units;
    for (Input input : inputs) {
      gpu = input.choose_gpu(true);
      if (!gpu) {
        fail(ErrorKind::usage,
             "bench needs a GPU, and this kernel is on the CPU device; profile(..., model=True) "
             "gives a modelled time");
      }
      units.push_back(input.build());
    }
    const Turn turn(task, nullptr);
    const std::vector<jit::BenchResult> results = jit::bench(units, Context(gpu.value()), how);
    const Sheet sheet = render::bench_sheet(results);
    return Rendering{[=] { return render::bench_json(results); },
                     [=](const render::Options& style) { return render::sheet_text(sheet, style); },
                     [=] { return render::sheet_html(sheet); }, results.back().notes};
  });
}

Rendering explain_command(const std::vector<std::string>& forms, const std::string& name) {
  return await([forms, name](Task&) {
    const bool has_own = !environment("PTXLAB_GPU").empty() || !find_gpus().gpus.empty();
    const GpuModel* gpu = !name.empty() ? &gpu_model(name)
                          : has_own     ? &local_gpu_model()
                                        : &gpu_model("h100-sxm");
    const auto all = std::make_shared<std::vector<jit::Explanation>>(jit::explain(forms, *gpu));
    return Rendering{
        [=] { return render::explanations_json(*all, *gpu, cost_table(*gpu)); },
        [=](const render::Options& style) { return render::explanations_text(*all, style); },
        [=] { return render::explanations_html(*all, *gpu, cost_table(*gpu)); }};
  });
}

Rendering devices_command() {
  return await([](Task&) {
    const render::Machine machine = render::survey_machine();
    return Rendering{
        [=] { return render::machine_json(machine); },
        [=](const render::Options& style) { return render::machine_text(machine, style); }};
  });
}

nb::str text_of(const Rendering& rendering, const nb::dict& options) {
  render::Options style;
  read_option(options, "color", style.color);
  read_option(options, "width", style.width);
  read_option(options, "only", style.only);
  style.view = choice<render::View>(options, "view",
                                    {"full", "folded", "summary", "source", "hot", "verdict"})
                   .value_or(style.view);
  return decoded(rendering.text(style));
}

}  // namespace

void bind_commands(nb::module_& module) {
  nb::class_<Rendering>(module, "Rendering")
      .def("json", [](const Rendering& self) { return decoded(self.json()); })
      .def("text", text_of)
      .def("html", [](const Rendering& self) { return decoded(self.html ? self.html() : ""); })
      .def_ro("notes", &Rendering::notes)
      .def_prop_ro("failure", [](const Rendering& self) {
        return decoded(
            self.launch && self.launch->result.failure ? self.launch->result.failure->what() : "");
      });
  module.def("annotate", annotate_command);
  module.def("diff", diff_command);
  module.def("run", run_command);
  module.def("bench", bench_command);
  module.def("explain", explain_command);
  module.def("devices", devices_command);
}

}  // namespace ptxlab::python

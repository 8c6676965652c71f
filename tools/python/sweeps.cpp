#include "jit/sweep/space.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/jit/sweep.hpp"
#include "ptxlab/render_sweep.hpp"
#include "tools/python/bindings.hpp"

namespace ptxlab::python {
namespace {

std::vector<jit::Parameter> sweep_parameters(const nb::dict& options) {
  std::vector<jit::Parameter> parameters;
  for (const auto& [name, values] : option<nb::dict>(options, "parameters"))
    parameters.push_back({nb::cast<std::string>(name), nb::cast<std::vector<std::string>>(values)});
  return parameters;
}

/// Up to `most`, spread over the space.
std::vector<Definitions> some_configurations(const nb::dict& options, std::size_t most) {
  const Input input(options);
  Definitions constants = input.options.compile.defines;
  if (input.source.language == jit::Language::cuda) constants.merge(macros_in(input.source.text));
  const jit::Space space(sweep_parameters(options),
                         option<std::vector<std::string>>(options, "where"), constants);
  std::vector<Definitions> chosen;
  for (std::size_t i = 0; i < space.size(); i += space.size() / most + 1)
    chosen.push_back(space.at(i));
  return chosen;
}

jit::SweepOptions sweep_options(const Input& input, const nb::dict& options) {
  jit::SweepOptions how{
      .unit = input.options,
      .device = input.device,
      .parameters = sweep_parameters(options),
      .strategy = choice<jit::Strategy>(options, "strategy", {"exhaustive", "random", "guided"})
                      .value_or(jit::Strategy()),
      .cache = choice<CacheState>(options, "cache", {"cold", "warm"}),
      .adaptive = options["repeats"].is_none()};
  read_option(options, "where", how.constraints);
  read_count(options, "budget", how.budget);
  how.budget_seconds = seconds_of(options, "time_budget");
  read_option(options, "seed", how.seed);
  read_count(options, "jobs", how.jobs);
  read_option(options, "expect", how.expect);
  read_option(options, "reference", how.reference);
  read_option(options, "outputs", how.outputs);
  read_option(options, "rtol", how.tolerance.relative);
  read_option(options, "atol", how.tolerance.absolute);
  read_option(options, "objective", how.objective);
  read_count(options, "repeats", how.repeats);
  how.limits.seconds = seconds_of(options, "timeout", how.limits.seconds);
  read_count(options, "max_instructions", how.limits.warp_instructions);
  read_count(options, "sample", how.sample_blocks);
  read_option(options, "out", how.results_file);
  return how;
}

struct Swept {
  Rendering rendering;
  std::vector<std::size_t> ranking;  ///< Places among the results, the best first.
};

/// `folder` has the snapshot, whose paths mean nothing to the user.
Swept sweep_command(const nb::dict& options, const std::string& folder, nb::handle on_progress,
                    nb::handle on_note) {
  const Input input(options);
  const auto results = await([=, given = sweep_options(input, options)](Task& task) {
    jit::SweepOptions how = given;
    how.on_progress = [&](const jit::SweepProgress& now) {
      const bool failed = now.latest->outcome != jit::Outcome::correct;
      task.call_back([&] { on_progress(now.done, now.planned, failed); });
    };
    how.on_note = [&](const std::string& note) { task.call_back([&] { on_note(decoded(note)); }); };
    return std::make_shared<jit::SweepResults>(jit::sweep(input.source, how));
  });
  results->verified_against = replace_all(results->verified_against, folder + "/", "");
  for (const std::string& warning : std::exchange(results->warnings, {}))
    results->warnings.insert(replace_all(warning, folder + "/", ""));
  Swept swept{{[=] { return jit::to_json(*results); },
               [=](const render::Options& style) { return render::sweep_text(*results, style); },
               [=] { return render::sweep_html(*results); },
               {results->warnings.begin(), results->warnings.end()}}};
  for (const jit::Trial* trial : results->ranking())
    swept.ranking.push_back(trial - results->trials.data());
  return swept;
}

}  // namespace

void bind_sweeps(nb::module_& module) {
  nb::class_<Swept>(module, "Swept")
      .def_ro("rendering", &Swept::rendering)
      .def_ro("ranking", &Swept::ranking);
  module.def("some_configurations", some_configurations);
  module.def("sweep", sweep_command);
}

}  // namespace ptxlab::python

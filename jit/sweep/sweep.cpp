#include "ptxlab/jit/sweep.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

#include "jit/compile/compiler.hpp"
#include "jit/compile/includes.hpp"
#include "jit/sweep/objective.hpp"
#include "jit/sweep/reference.hpp"
#include "jit/sweep/results_file.hpp"
#include "jit/sweep/search.hpp"
#include "jit/sweep/worker_pool.hpp"
#include "jit/unit/captured_launch.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/harness/arguments.hpp"
#include "runtime/harness/device_compare.hpp"
#include "runtime/wrapper/device_choice.hpp"

namespace ptxlab::jit {
namespace {

constexpr std::size_t default_budget = 100;
/// The leaders are those within this ratio of the best, up to this many.
constexpr double leading_ratio = 1.05;
constexpr std::size_t most_retimed = 12;
constexpr std::size_t least_checked = 3;
/// Ends the fingerprint, since times from different timing models cannot be ranked together.
constexpr std::string_view model_version = "-model2";

/// The names that constraints and the objective may use, besides the parameters.
Definitions constants_of(const Source& source, const SweepOptions& options) {
  Definitions constants = options.unit.compile.defines;
  if (source.language == Language::cuda) constants.merge(macros_in(source.text));
  return constants;
}

/// Of the files that arguments and variables are read from.
std::string digest_of_inputs(const LaunchSpec& launch) {
  std::string states = launch.capture.empty() ? "" : digest_of_capture(launch.capture);
  for (const std::string& type : launch.buffer_types) states += type;
  for (const auto* list : {&launch.arguments, &launch.variables}) {
    for (const std::string& text : *list) {
      const std::string_view value =
          std::string_view(text).substr(list == &launch.variables ? text.find('=') + 1 : 0);
      for (const std::string_view buffer : buffers_in(value)) {
        if (buffer.starts_with('@')) states += state_of(std::string(buffer.substr(1)));
      }
    }
  }
  return states;
}

class Sweep {
 public:
  Sweep(const Source& source, const SweepOptions& options)
      : options_(options),
        results_{.file = source.name,
                 .parameters = options.earlier ? options.earlier->parameters : options.parameters},
        space_(results_.parameters, options.constraints, constants_of(source, options)),
        workers_(jobs()) {
    if (options.shard.index >= options.shard.count || options.repeats == 0) {
      fail(ErrorKind::usage,
           "a shard's index must be less than the shard count, and a sweep needs at least one "
           "repeat");
    }
    choose_candidates();
    set_up(source);
    if (!options.results_file.empty()) {
      note(file_.emplace(options.results_file, results_).note());
    }
    for (const Trial& trial : results_.trials) remember(trial);
  }

  SweepResults run() {
    const auto [shard, shards] = options_.shard;
    const std::size_t asked = options_.budget != 0                        ? options_.budget
                              : options_.strategy == Strategy::exhaustive ? SIZE_MAX
                                                                          : default_budget;
    const std::size_t budget = std::min(asked, space_.size());
    if (options_.strategy == Strategy::guided && !options_.earlier) {
      // Shards cannot see each other's results, so each searches from its own start.
      planned_ = (budget + shards - 1 - shard) / shards;
      guided_search(space_, planned_, options_.seed + shard,
                    [&](const Points& points) { return evaluate(points); });
    } else {
      Points points = candidates_;
      if (!options_.earlier && options_.strategy == Strategy::random) {
        points = random_points(space_.size(), budget, options_.seed);
      } else if (!options_.earlier) {
        points.resize(budget);
        std::iota(points.begin(), points.end(), 0);
      }
      Points mine;
      for (std::size_t i = shard; i < std::min(points.size(), budget); i += shards)
        mine.push_back(points[i]);
      planned_ = mine.size();
      evaluate(mine);
    }
    if (done_ < planned_)
      note(fmt::format("the time ran out after {} of {}", done_, count_of(planned_, "variant")));
    put_in_order(results_);
    while (check_leaders()) put_in_order(results_);
    if (retimes_) retime_leaders();
    if (const std::string why = workers_.why_not_cupti(); !why.empty())
      note("timed with events, as CUPTI cannot be used: " + why);
    if (file_) file_->rewrite(results_);
    return std::move(results_);
  }

 private:
  void note(const std::string& text) const {
    if (options_.on_note && !text.empty()) options_.on_note(text);
  }

  [[nodiscard]] unsigned jobs() const {
    return options_.jobs != 0 ? options_.jobs : usable_cores();
  }

  /// The first `least`, and any others that are close to the best.
  [[nodiscard]] std::vector<Trial> find_leaders(std::size_t least) const {
    const std::vector<const Trial*> ranked = results_.ranking();
    std::vector<Trial> leaders;
    for (const Trial* trial : ranked) {
      const bool leads = leaders.size() < least || trial->tied_with_best ||
                         trial->objective <= leading_ratio * ranked[0]->objective;
      if (leads && leaders.size() < most_retimed) leaders.push_back(*trial);
    }
    return leaders;
  }

  /// Guard zones see no reads and no local arrays. Returns whether a leader has fallen.
  bool check_leaders() {
    std::vector<Definitions> unchecked;
    for (const Trial& leader : find_leaders(least_checked)) {
      if (!leader.bounds_checked && offered_.insert(leader.configuration).second)
        unchecked.push_back(leader.configuration);
    }
    const std::vector<BoundsCheck> checks = workers_.check_bounds(unchecked);
    for (std::size_t i = 0; i < checks.size(); ++i) {
      const auto& [fault, why_not] = checks[i];
      Trial& trial = *std::ranges::find(results_.trials, unchecked[i], &Trial::configuration);
      trial.bounds_checked = why_not.empty();
      if (!why_not.empty() && !std::exchange(has_warned_of_bounds_, true)) {
        results_.warnings.insert(
            fmt::format("the CPU device could not check {} for accesses out of bounds: {}",
                        results_.describe(trial.configuration), why_not));
      }
      if (fault.empty()) continue;
      trial.outcome = Outcome::runtime;
      trial.message = fault;
      if (results_.describe(trial.configuration) == results_.verified_against)
        results_.warnings.insert("the reference goes out of bounds itself; give --reference");
    }
    return std::ranges::any_of(checks, [](const auto& check) { return !check.fault.empty(); });
  }

  /// The best of many noisy times is a lucky one, and the GPU may have drifted since the first.
  void retime_leaders() {
    const std::vector<Trial> leaders = find_leaders(0);
    if (leaders.size() < 2 || (tried_ == 0 && std::ranges::any_of(leaders, &Trial::retimed)))
      return;
    try {
      for (Trial& trial : workers_.retime(leaders))
        *std::ranges::find(results_.trials, trial.configuration, &Trial::configuration) =
            std::move(trial);
    } catch (const Error& error) {
      note(fmt::format("the leaders could not be timed again, and keep their first times: {}",
                       error.what()));
    }
    put_in_order(results_);
  }

  /// Under `auto`, what only the CPU device can do takes the sweep there.
  DeviceSurvey choose_device(const Definitions& names) {
    DeviceSurvey survey = workers_.survey(options_.device);
    if (!survey.why_too_old.empty()) note("using the CPU device, as " + survey.why_too_old);
    const bool counts =
        !options_.objective.empty() && Ranking(options_.objective, true, names).needs_counters();
    const bool limited = options_.limits.warp_instructions != 0;
    const bool samples = options_.sample_blocks != 0;
    if (survey.compute_capability != 0 && (counts || limited || samples)) {
      const char* need = counts    ? "the objective's counters"
                         : limited ? "a limit on instructions"
                                   : "a sample of blocks";
      if (Selector(options_.device).kind == Selector::Kind::automatic) {
        note(fmt::format("using the CPU device, for {}", need));
        survey = {.model = survey.model};
      } else if (!counts) {
        fail(ErrorKind::usage, "{} needs the CPU device", need);
      }
    }
    return survey;
  }

  void choose_candidates() {
    results_.space_size = space_.size();
    if (!options_.earlier) return;
    for (const Trial* trial : options_.earlier->ranking()) {
      const auto point = space_.find(trial->configuration);
      if (!point || candidates_.size() == options_.top) continue;
      candidates_.push_back(*point);
      earlier_[*point] = trial->objective;
    }
    if (candidates_.empty())
      fail(ErrorKind::input, "the earlier sweep has no correct variant to take");
    results_.space_size = options_.earlier->space_size;
    results_.earlier_objective = options_.earlier->objective;
  }

  void set_up(const Source& source) {
    const UnitOptions& unit = options_.unit;
    Definitions names = space_.at(0);
    names.merge(constants_of(source, options_));
    const DeviceSurvey device = choose_device(names);
    const bool on_cpu = device.compute_capability == 0;
    LaunchSpec launched = unit.launch;
    if (launched.capture.empty()) launched.capture = source.capture;
    const GpuModel* named =
        unit.gpu != nullptr || !on_cpu ? unit.gpu : captured_model(launched.capture);
    const GpuModel& model = named != nullptr ? *named : gpu_model(device.model);
    if (!on_cpu && unit.gpu != nullptr && unit.gpu->product != device.name) {
      note(fmt::format("the variants run on the {}; to model the {}, add --device cpu", device.name,
                       model.name));
    }
    SweepSetup setup{source,
                     unit.linked,
                     unit.compile,
                     launched,
                     unit.launch_comments,
                     to_string(model),
                     device.selector,
                     options_.objective,
                     options_.repeats,
                     options_.limits,
                     options_.verify_defines,
                     options_.outputs,
                     options_.tolerance,
                     {},
                     device.compute_capability,
                     options_.cache.value_or(CacheState::cold),
                     options_.adaptive,
                     options_.sample_blocks};
    // Each worker pays for its own, so it needs a second variant to gain.
    setup.compile.precompile_headers =
        space_.size() / options_.shard.count >= std::size_t{2} * jobs();
    for (const auto& [parameter, path] : options_.expect) {
      setup.expected[parameter] = read_npy(path);
      for (const std::string& doubt : doubts_about(setup.expected[parameter], options_.tolerance))
        results_.warnings.insert(path + " " + doubt);
      results_.verified_against += (results_.verified_against.empty() ? "" : ", ") + path;
    }
    results_.device = on_cpu ? fmt::format("the CPU device, as the {}", model.name) : device.name;
    const Ranking ranking(options_.objective, on_cpu, names);
    results_.objective = ranking.objective();
    if (!on_cpu && ranking.needs_times())
      results_.objective.basis += fmt::format(", with a {} cache", to_string(setup.cache));

    // An edit while the sweep runs must not reach its later variants.
    std::string texts;
    const auto pin = [&](Source& part) {
      setup.compile.name = part.name;
      texts += part.language == Language::cuda ? pin_headers(part.text, setup.compile)
                                               : digest(part.text);
    };
    pin(setup.source);
    std::ranges::for_each(setup.linked, pin);
    warn_of_idle_names(setup);
    // Paths stay out of it, since shards may run in different folders. Saved files hold it, so what
    // has been added since the first release counts only where it is used.
    const LaunchSpec& launch = setup.launch;
    if (!launch.cluster.empty() || launch.programmatic)
      texts += pack(launch.cluster, launch.programmatic);
    texts += compiler_environment();
    if (!on_cpu) texts += pack(setup.cache, setup.adaptive);
    if (ranking.needs_model() && setup.cache == CacheState::warm) texts += pack(setup.cache);
    if (setup.sample_blocks != 0) texts += pack(setup.sample_blocks);
    if (on_cpu && options_.cache && !ranking.needs_model())
      note("--cache has no effect, because it applies only to a GPU's times and the model's");
    results_.fingerprint = digest(pack(
        texts, setup.compile.defines, setup.compile.arch, all_options(setup.compile), launch.kernel,
        launch.grid, launch.block, launch.shared, launch.arguments, launch.variables,
        launch.cooperative, launch.definitions, digest_of_inputs(setup.launch),
        setup.launch_comments, results_.device, results_.objective.expression, setup.repeats,
        setup.limits, setup.verify_defines, setup.outputs, setup.tolerance, setup.expected,
        results_.parameters, options_.constraints, options_.reference,
        options_.earlier ? options_.earlier->fingerprint : ""));
    if (ranking.needs_model()) results_.fingerprint += model_version;
    needs_reference_ = setup.expected.empty();
    retimes_ = !on_cpu && ranking.needs_times() && options_.adaptive;
    workers_.begin(setup, on_cpu && !ranking.needs_times());
  }

  /// A misspelt or overridden name would give a table of equal variants, and no other sign.
  void warn_of_idle_names(const SweepSetup& setup) const {
    const std::string everything = pack(setup.source.text, setup.linked, setup.compile,
                                        setup.launch, setup.objective, options_.constraints);
    const Definitions macros = macros_in(setup.source.text);
    const std::string packed = without_spaces(setup.source.text);
    Definitions names = space_.at(0);
    for (const Definitions* others : {&options_.reference, &options_.verify_defines})
      names.insert(others->begin(), others->end());
    for (const auto& [name, value] : names) {
      if (!contains(everything, name))
        note(fmt::format("neither the source nor the launch uses {}", name));
      if (macros.contains(name) && !contains(packed, "ifndef" + name) &&
          !contains(packed, "defined(" + name) && !contains(packed, "ifdef" + name)) {
        note(
            fmt::format("the source defines {0} itself, so every variant has that value; put it "
                        "under #ifndef {0}",
                        name));
      }
    }
  }

  void find_reference() {
    needs_reference_ = false;
    Reference reference =
        adopt_reference(workers_, space_, candidates_, options_.reference, results_);
    known_trials_ = std::move(reference.trials);
    results_.warnings.merge(reference.warnings);
    if (!reference.configuration) return;
    const std::string earlier =
        std::exchange(results_.verified_against, results_.describe(*reference.configuration));
    if (!earlier.empty() && earlier != results_.verified_against)
      results_.warnings.insert("the resumed results were verified against " + earlier);
  }

  void remember(const Trial& trial) {
    if (const auto point = space_.find(trial.configuration)) {
      costs_[*point] = trial.outcome == Outcome::correct ? trial.objective : INFINITY;
    }
  }

  void record(Trial trial) {
    if (options_.earlier) trial.earlier_objective = earlier_.at(*space_.find(trial.configuration));
    remember(trial);
    results_.trials.push_back(std::move(trial));
    if (file_) file_->append(results_);
    ++done_;
    ++tried_;
    if (options_.on_progress) options_.on_progress({done_, planned_, &results_.trials.back()});
  }

  [[nodiscard]] bool has_time() const {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    return options_.budget_seconds == 0 || elapsed.count() < options_.budget_seconds;
  }

  std::vector<double> evaluate(const Points& points) {
    Points wanted = points;
    done_ += std::erase_if(wanted, [&](std::size_t point) { return costs_.contains(point); });
    Points soonest =
        needs_reference_ && options_.reference.empty() ? jury_of(space_, candidates_) : Points();
    for (std::size_t i = 0; i < wanted.size() && soonest.size() < jobs(); ++i) {
      if (std::ranges::count(soonest, wanted[i]) == 0) soonest.push_back(wanted[i]);
    }
    std::vector<Definitions> first;
    for (const std::size_t point : soonest) first.push_back(space_.at(point));
    if (!wanted.empty()) workers_.compile_ahead(first);
    if (!wanted.empty() && needs_reference_) find_reference();
    std::erase_if(wanted, [&](std::size_t point) {
      auto known = known_trials_.extract(point);
      if (known) record(std::move(known.mapped()));
      return !known.empty();
    });
    auto next = wanted.begin();
    workers_.try_all(
        [&] {
          return next != wanted.end() && has_time() ? std::optional(space_.at(*next++))
                                                    : std::nullopt;
        },
        [&](Trial trial) { record(std::move(trial)); });

    std::vector<double> costs;
    for (const std::size_t point : points) {
      if (const auto found = costs_.find(point); found != costs_.end())
        costs.push_back(found->second);
    }
    return costs;
  }

  const SweepOptions& options_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  SweepResults results_;
  Space space_;
  Points candidates_;
  std::map<std::size_t, double> earlier_;
  WorkerPool workers_;
  std::optional<ResultsFile> file_;
  bool needs_reference_ = false;
  bool retimes_ = false;
  std::set<Definitions> offered_;  ///< To the check of bounds.
  bool has_warned_of_bounds_ = false;
  std::map<std::size_t, Trial> known_trials_;  ///< Made while looking for the reference.
  std::map<std::size_t, double> costs_;
  std::size_t planned_ = 0;
  std::size_t done_ = 0;
  std::size_t tried_ = 0;  ///< Those of them that were not resumed.
};

}  // namespace

SweepResults sweep(const Source& source, const SweepOptions& options) {
  return Sweep(source, options).run();
}

}  // namespace ptxlab::jit

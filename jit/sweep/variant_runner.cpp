#include "jit/sweep/variant_runner.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "jit/sweep/objective.hpp"
#include "jit/toolkit/architecture.hpp"
#include "jit/unit/machine_arch.hpp"
#include "ptx/gpu/card.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/jit/model.hpp"
#include "runtime/harness/device_compare.hpp"
#include "runtime/harness/timer/statistics.hpp"

namespace ptxlab::jit {
namespace {

/// A launch with more warp instructions is checked in full only if it is among the leaders.
constexpr std::uint64_t most_checked_instructions = 20'000'000;
constexpr std::uint64_t sampled_blocks = 8;
/// A GPU's problem may be far too large for the CPU device, even in a few blocks.
constexpr std::uint64_t instructions_for_gpu_leader = 4'000'000;

std::vector<double> time_launches(const Unit& unit, const Context& context,
                                  const SweepSetup& setup) {
  Job job(unit.load(context), unit.launch());
  std::string printed;
  job.run(setup.limits, &printed);
  std::vector<double> times(setup.repeats);
  for (double& time : times) time = job.run(setup.limits, &printed);
  return times;
}

}  // namespace

void ReferenceQuality::add(std::size_t parameter, const HostArray& initial, const HostArray& output,
                           const Tolerance& tolerance) {
  const std::vector<std::string> found = doubts_about(output, tolerance);
  for (const std::string& doubt : found)
    doubts.push_back(fmt::format("the reference's parameter {} {}", parameter, doubt));
  is_useless |= is_all_nan(output);
  if (!found.empty() || initial.bytes == output.bytes) return;
  for (std::size_t first = 0; first < output.bytes.size(); first += 1 << 16) {
    const auto piece = [&](const HostArray& array) {
      const auto bytes = std::span(array.bytes).subspan(first);
      return HostArray{
          array.type,
          {},
          {bytes.begin(), bytes.begin() + std::min<std::size_t>(bytes.size(), 1 << 16)}};
    };
    if (compare(piece(initial), piece(output), tolerance).mismatches != 0) return;
  }
  doubts.push_back(fmt::format(
      "the reference changes parameter {} by less than the tolerance, so a variant that leaves it "
      "alone would pass; lower --atol and --rtol",
      parameter));
}

void ReferenceQuality::add_unchanged(const std::map<std::size_t, bool>& changed,
                                     const Outputs& outputs) {
  if (std::ranges::any_of(outputs, [&](const auto& output) { return changed.at(output.first); }))
    return;
  is_useless = true;
  doubts.emplace_back(
      "the reference changes no buffer that is compared, so the verification proves nothing");
}

std::vector<std::size_t> choose_outputs(const SweepSetup& setup,
                                        const std::map<std::size_t, bool>& changed) {
  for (const std::size_t parameter : setup.outputs) {
    if (!changed.contains(parameter))
      fail(ErrorKind::usage, "parameter {} is not a buffer", parameter);
  }
  if (!setup.outputs.empty()) return setup.outputs;
  const bool any_changed = std::ranges::any_of(changed, [](const auto& one) { return one.second; });
  std::vector<std::size_t> outputs;
  for (const auto& [parameter, is_changed] : changed) {
    if (is_changed || !any_changed) outputs.push_back(parameter);
  }
  return outputs;
}

std::string describe_wrong_size(std::size_t parameter, std::size_t actual, std::size_t expected) {
  return fmt::format("parameter {} has {}, not {}; --output chooses the buffers to compare",
                     parameter, count_of(actual, "element"), with_commas(expected));
}

std::string describe_mismatch(std::size_t parameter, const Comparison& found,
                              std::string_view actual, const HostArray& expected) {
  return fmt::format("parameter {} differs in {} of {}; [{}] is {}, not {}", parameter,
                     with_commas(found.mismatches), count_of(expected.size(), "element"),
                     found.first_mismatch, actual, expected.text(found.first_mismatch));
}

VariantRunner::VariantRunner(SweepSetup setup) : setup_(std::move(setup)) {
  // The one process that drives the GPU must not wait for a core behind those that compile.
  if (setup_.runs_on != 0) std::ignore = nice(5);
}

Unit VariantRunner::make_unit(const Definitions& changes) const {
  UnitOptions options{setup_.compile,         setup_.launch, setup_.launch_comments,
                      &gpu_model(setup_.gpu), setup_.linked, setup_.runs_on};
  for (const Definitions* layer : {&changes, &trial_.configuration}) {
    for (const auto& [name, value] : *layer) options.compile.defines[name] = value;
  }
  return Unit(setup_.source, std::move(options));
}

/// The CPU device would run PTX that no GPU can load, so ptxas has its say on every variant.
Assembly VariantRunner::assemble_kernel(const Unit& unit) const {
  if (!unit.machine_code().empty())
    return {{unit.machine_code().begin(), unit.machine_code().end()}};
  const LaunchSpec launch = unit.launch();
  const int capability = setup_.runs_on;
  if (capability == 0) return assemble_unit(unit, launch.kernel);
  const int known = Target::parse(nearest_architecture(capability)).number;
  // Assembling one kernel drops the variables that it does not use, which may still be set.
  Assembly assembly =
      assemble(unit.ptx(),
               {.name = unit.ptx_name(),
                .arch = assembler_target(unit.ptx(), known),
                .kernel = launch.variables.empty() && launch.capture.empty() ? launch.kernel : "",
                .options = unit.ptxas_options()});
  if (known != capability && unit.ptxas_options().empty()) assembly.cubin.clear();
  return assembly;
}

Built VariantRunner::build(const Definitions& configuration) {
  const auto start = std::chrono::steady_clock::now();
  trial_ = {configuration};
  unit_ = make_unit({});
  if (!setup_.verify_defines.empty()) smaller_unit_ = make_unit(setup_.verify_defines);

  const LaunchSpec launch = unit_->launch();
  Assembly assembly = assemble_kernel(*unit_);
  if (const auto code = assembly.functions.find(launch.kernel);
      code != assembly.functions.end() && code->second.resources) {
    add_resources(*code->second.resources, trial_.measurements);
  }
  if (!unit_->ptx().empty()) {
    trial_.instruction_mix = annotate(unit_->ptx(), {.kernel = launch.kernel, .gpu = &unit_->gpu()})
                                 .kernels.at(0)
                                 .counts;
  }
  std::vector<Launchable> launches;
  if (setup_.runs_on != 0) {
    launches.push_back({unit_->ptx(), std::move(assembly.cubin), launch});
    if (const std::optional<Unit>& smaller = smaller_unit_)
      launches.push_back({smaller->ptx(), assemble_kernel(*smaller).cubin, smaller->launch()});
  }
  trial_.compile_ms =
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  return {trial_, std::move(launches)};
}

Context VariantRunner::open_context() const {
  cpu_device::set_model(unit_->gpu());
  return Context(Device("cpu"));
}

std::string VariantRunner::find_stray_access(const Unit& unit, std::uint64_t sample_blocks,
                                             const cpu_device::Limits& limits) const {
  std::string printed;
  const RunResult result = run(unit, open_context(),
                               {.limits = limits,
                                .check = true,
                                .output = &printed,
                                .checking = {.bounds_only = true, .sample_blocks = sample_blocks}});
  for (const Finding& finding : result.findings) {
    if (finding.kind > Finding::Kind::use_after_free) continue;
    const Finding::Party& culprit = finding.parties.at(0);
    return fmt::format("{}: {}, at {}", to_string(finding.kind), finding.message,
                       culprit.source
                           ? fmt::format("{}:{}", culprit.source->file, culprit.source->line)
                           : fmt::format("PTX line {}", culprit.line));
  }
  if (result.failure) throw Error(*result.failure);
  return {};
}

void VariantRunner::require_in_bounds(const Unit& unit, bool in_all_blocks) const {
  // It has ended within the limits once, and checking is slower than that run was.
  const cpu_device::Limits limits{10 * setup_.limits.seconds, setup_.limits.warp_instructions};
  const std::string fault = find_stray_access(unit, in_all_blocks ? 0 : sampled_blocks, limits);
  if (!fault.empty()) throw Error(ErrorKind::input, fault);
}

BoundsCheck VariantRunner::check_bounds() const {
  const bool on_gpu = setup_.runs_on != 0;
  try {
    if (unit_->ptx().empty()) return {.why_not = "the file has no PTX"};
    return {on_gpu ? find_stray_access(*unit_, sampled_blocks,
                                       {setup_.limits.seconds, instructions_for_gpu_leader})
                   : find_stray_access(*unit_, 0, {10 * setup_.limits.seconds})};
  } catch (const Error& error) {
    if (on_gpu && error.kind() == ErrorKind::limit) return {};
    return {.why_not = std::string(split_lines(error.what()).at(0))};
  }
}

std::pair<Outputs, ReferenceQuality> VariantRunner::outputs() const {
  const Unit& unit = smaller_unit_ ? *smaller_unit_ : *unit_;
  const Context context = open_context();
  std::string printed;
  RunResult result = run(unit, context, {.limits = setup_.limits, .output = &printed});
  require_in_bounds(unit, false);
  const std::vector<BufferResult> initial = Job(unit.load(context), unit.launch()).buffers();
  std::map<std::size_t, bool> changed;
  for (const BufferResult& buffer : result.buffers) changed[buffer.parameter] = buffer.changed;
  const std::vector<std::size_t> wanted = choose_outputs(setup_, changed);
  Outputs outputs;
  ReferenceQuality quality;
  for (std::size_t i = 0; i < initial.size(); ++i) {
    BufferResult& buffer = result.buffers[i];
    if (std::ranges::count(wanted, buffer.parameter) == 0) continue;
    quality.add(buffer.parameter, initial[i].array, buffer.array, setup_.tolerance);
    outputs[buffer.parameter] = std::move(buffer.array);
  }
  quality.add_unchanged(changed, outputs);
  return {std::move(outputs), std::move(quality)};
}

std::string VariantRunner::mismatch_in(const RunResult& result) const {
  for (const auto& [parameter, expected] : setup_.expected) {
    const auto buffer = std::ranges::find(result.buffers, parameter, &BufferResult::parameter);
    if (buffer == result.buffers.end())
      fail(ErrorKind::usage, "parameter {} is not a buffer", parameter);
    const HostArray& actual = buffer->array;
    if (actual.size() != expected.size())
      return describe_wrong_size(parameter, actual.size(), expected.size());
    if (const Comparison found = compare(actual, expected, setup_.tolerance); found.mismatches != 0)
      return describe_mismatch(parameter, found, actual.text(found.first_mismatch), expected);
  }
  return {};
}

Trial VariantRunner::measure() const {
  const Context context = open_context();
  Trial trial = trial_;
  std::string printed;
  const auto launch = [&](const Unit& unit, bool profile) {
    return run(unit, context,
               {.limits = setup_.limits,
                .profile = profile,
                .profiling = {setup_.sample_blocks, true},
                .output = &printed});
  };
  const Unit& verified = smaller_unit_ ? *smaller_unit_ : *unit_;
  const bool runs_twice = smaller_unit_ || setup_.sample_blocks != 0;
  RunResult result = launch(verified, !runs_twice);
  const auto is_small = [&] {
    return setup_.sample_blocks == 0 &&
           result.profile.value().totals.warp_instructions <= most_checked_instructions;
  };
  require_in_bounds(verified, smaller_unit_ || is_small());
  trial.message = mismatch_in(result);
  if (!trial.message.empty()) {
    trial.outcome = Outcome::correctness;
    return trial;
  }
  if (runs_twice) result = launch(*unit_, true);
  if (smaller_unit_) require_in_bounds(*unit_, is_small());
  trial.bounds_checked = is_small();
  add_totals(result.profile->totals, trial.measurements);

  const auto [x, y, z] = result.config.block;
  trial.measurements["shared_bytes"] += result.config.shared_bytes;
  const auto amount = [&](const char* name) {
    return static_cast<std::uint32_t>(trial.measurements[name]);
  };
  const Occupancy fit = occupancy(
      unit_->gpu(),
      {x * y * z, amount("registers"), amount("shared_bytes"), {}, amount("barriers_used")});
  if (fit.blocks_per_sm == 0) {
    fail(ErrorKind::input, "the {} cannot hold a block of {} threads with {} registers each",
         unit_->gpu().name, x * y * z, amount("registers"));
  }
  trial.measurements["occupancy"] = fit.occupancy;
  trial.measurements["modelled_us"] =
      model_launch(*unit_, *result.profile, {.cache = setup_.cache}).time_us;

  const Ranking ranking(setup_.objective, true, unit_->launch().definitions);
  if (ranking.needs_times()) {
    trial.times_ms = time_launches(*unit_, context, setup_);
    trial.measurements["time_ms"] = median_of(trial.times_ms).value;
  }
  trial.objective = ranking.evaluate(trial.measurements);
  return trial;
}

}  // namespace ptxlab::jit

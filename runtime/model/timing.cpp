#include "ptxlab/timing.hpp"

#include <set>

#include "ptx/ir/effects.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/access_cost.hpp"
#include "runtime/model/estimate.hpp"
#include "runtime/model/launch_model.hpp"
#include "runtime/model/sass_program.hpp"

namespace ptxlab {
namespace {

using namespace model;

/// The warp instructions that one replay may take. Those for advice are shorter.
constexpr double replay_budget = 2e6;
constexpr double advice_budget = 3e5;
constexpr std::size_t most_gains = 4;
constexpr double most_unexplained = 0.25;

const FunctionReport* report_on(const Recording& recording, const Report* report) {
  if (report == nullptr) return nullptr;
  const auto kernel = std::ranges::find(report->kernels, recording.kernel, &FunctionReport::index);
  return kernel == report->kernels.end() ? nullptr : &*kernel;
}

Resources resources_for(const Recording& recording, const ModelOptions& options) {
  const std::string& name = recording.code->module().functions[recording.kernel].name;
  if (options.machine_code != nullptr && options.machine_code->contains(name)) {
    if (const auto& resources = options.machine_code->at(name).resources) return *resources;
  }
  const Resources given{.registers = options.registers, .barriers = options.barriers};
  const FunctionReport* kernel = report_on(recording, options.report);
  return kernel != nullptr ? kernel->resources.value_or(given) : given;
}

/// The roof is that of the kind of arithmetic that the kernel does most.
void add_roofs(const Profile& profile, const GpuModel& gpu, const TimingParameters& parameters,
               ModelledTime& result) {
  const Recording& recording = *profile.recording;
  const std::array<double, 3> rates = {
      2.0 * gpu.fp32_lanes_per_sm, 2.0 * gpu.fp64_lanes_per_sm,
      std::max(parameters.tensor_flops, gpu.major == 9 ? parameters.wgmma_flops : 0)};
  std::array<std::uint64_t, 3> flops{};
  for (std::uint32_t function = 0; function < profile.counts.size(); ++function) {
    for (std::uint32_t i = 0; i < profile.counts[function].size(); ++i) {
      const ir::Instruction& instruction =
          recording.code->module().functions[function].instructions[i];
      flops[instruction.shape.m != 0              ? 2
            : instruction.type() == ir::Type::f64 ? 1
                                                  : 0] += profile.counts[function][i].flops;
    }
  }
  result.flops = static_cast<double>(profile.totals.flops);
  result.peak_flops_per_second = rates[std::ranges::max_element(flops) - flops.begin()] *
                                 gpu.sm_count * parameters.clock_mhz * 1e6;
  result.peak_bytes_per_second = parameters.dram_gb_per_s * 1e9;
  const double columns = profile.grid.x;
  const double rows = static_cast<double>(profile.grid.volume()) / columns;
  for (const AllocationUse& use : recording.allocations) {
    result.footprint_bytes += sector_bytes * (use.read[Granule::sector].of(columns, rows) +
                                              use.written[Granule::sector].of(columns, rows));
  }
}

std::vector<std::string> find_left_out(const Profile& profile) {
  const ObservedModule& code = *profile.recording->code;
  std::set<std::string> kinds;
  for (std::uint32_t function = 0; function < profile.counts.size(); ++function) {
    for (std::uint32_t i = 0; i < profile.counts[function].size(); ++i) {
      if (profile.counts[function][i].executions == 0) continue;
      const ir::Effects& effects = effects_of(code.instruction(code.id({function, i})));
      if (effects.order == ir::Order::sleep) kinds.emplace("sleeping");
      if (!effects.memory.empty() && effects.memory[0].object == ir::MemoryEffect::Object::image)
        kinds.emplace("misses of textures and surfaces");
    }
  }
  return {kinds.begin(), kinds.end()};
}

Remedy remedy_for(const Advice& advice, const Recording& recording) {
  using enum Remedy::Kind;
  if (is_one_of(advice.kind, "local-memory", "register-spill")) return {no_local_memory};
  if (advice.kind == "divergent-branch") return {full_warps};
  if (advice.kind == "double-precision") return {single_precision};
  if (!is_one_of(advice.kind, "bank-conflict", "strided-access", "array-of-structures",
                 "vector-access", "atomic-contention", "divergent-constant"))
    return {};
  Remedy remedy{ideal_accesses, std::vector<bool>(recording.code->size()),
                advice.kind == "atomic-contention"};
  for (const std::uint32_t instruction : advice.instructions)
    remedy.sites.at(recording.code->id({recording.kernel, instruction})) = true;
  return remedy;
}

/// A shorter replay serves, since only the ratio of two times is wanted.
void add_gains(const FunctionReport& kernel, const Recording& recording, const LaunchModel& model,
               double launch_us, ModelledTime& result) {
  std::optional<double> as_it_is;
  for (std::uint32_t i = 0; i < kernel.advice.size() && result.gains.size() < most_gains; ++i) {
    const Remedy remedy = remedy_for(kernel.advice[i], recording);
    if (remedy.kind == Remedy::Kind::none) continue;
    if (!as_it_is) as_it_is = std::max(model.replay().cycles, 1.0);
    const double ratio = std::min(1.0, model.replay(remedy).cycles / *as_it_is);
    result.gains.push_back({i, launch_us + ratio * (result.time_us - launch_us)});
  }
}

}  // namespace

std::string_view to_string(Stall stall) {
  constexpr std::array<std::string_view, stall_count> names = {
      "global_memory", "shared_memory", "dependency",  "pipe_busy",
      "barrier",       "branch",        "not_selected"};
  return names[static_cast<std::size_t>(stall)];
}

ModelledTime model_time(const Profile& profile, const ModelOptions& options) {
  if (!profile.recording)
    fail(ErrorKind::usage, "the profile was not taken with ProfileOptions::record");
  const Recording& recording = *profile.recording;
  const GpuModel& gpu = options.gpu != nullptr ? *options.gpu : local_gpu_model();
  const TimingParameters parameters =
      options.parameters ? *options.parameters : timing_parameters(gpu);
  const Resources resources = resources_for(recording, options);
  const auto model_of = [&](Program& program, double budget) {
    return LaunchModel(profile, gpu, parameters, resources, options.cache, program, budget);
  };

  std::unique_ptr<Program> program;
  std::optional<LaunchModel> model;
  std::string why_estimated;
  if (!has_sass(gpu)) {
    why_estimated = fmt::format("ptxas cannot assemble for the {}", gpu.name);
  } else if (!has_sass_for(recording.code->module().functions[recording.kernel].name,
                           options.machine_code)) {
    why_estimated = "there is no SASS, which needs ptxas and nvdisasm";
  } else {
    auto sass = std::make_unique<SassProgram>(recording, *options.machine_code, gpu, parameters);
    model.emplace(model_of(*sass, replay_budget));
    if (sass->unexplained() > most_unexplained)
      why_estimated = "its threads' paths could not be followed through the SASS";
    program = std::move(sass);
  }
  if (!why_estimated.empty()) {
    program = std::make_unique<EstimatedProgram>(recording, gpu, parameters, options.report);
    model.emplace(model_of(*program, replay_budget));
  }

  ModelledTime time = model.value().replay();
  time.why_estimated = std::move(why_estimated);
  time.cache = options.cache;
  time.left_out = find_left_out(profile);
  add_roofs(profile, gpu, parameters, time);
  if (const FunctionReport* kernel = report_on(recording, options.report);
      options.gains && kernel != nullptr && !kernel->advice.empty())
    add_gains(*kernel, recording, model_of(*program, advice_budget), parameters.launch_us, time);
  return time;
}

}  // namespace ptxlab

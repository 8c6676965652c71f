#include "samples/labs/lab.hpp"

#include <algorithm>
#include <cmath>

#include "ptxlab/jit/inspect.hpp"
#include "ptxlab/jit/model.hpp"
#include "ptxlab/stream_recorder.hpp"

namespace ptxlab::labs {

std::string Run::name() const { return code().demangled.substr(0, code().demangled.find('(')); }

std::uint32_t Run::count(const std::string& class_name) const {
  return code().counts.contains(class_name) ? code().counts.at(class_name) : 0;
}

Lab::Lab(std::uint64_t lab_size, const GpuModel& model, const std::string& device)
    : size(lab_size), gpu(model), context(Device(device)), cpu_(Device("cpu")) {
  // Whichever GPU is modelled, the CPU device must have room for every lab's blocks.
  cpu_device::set_model(model.major >= 7 ? model : gpu_model("a100"));
}

void Lab::need_hopper() {
  if (gpu.major == 9) return;
  gpu = gpu_model("h100-sxm");
  cpu_device::set_model(gpu_model("h100-sxm"));
}

const Lab::Compiled& Lab::compile(const LaunchRecipe& launch, const GpuModel& target) {
  std::string key = launch.kernel + std::string(target.name) + std::string(source_);
  for (const auto& [name, value] : launch.defines) key += name + "=" + value + ";";
  if (!compiled_.contains(key)) {
    const jit::Unit unit(jit::make_source("lab", std::string(source_)),
                         {.compile = {.defines = launch.defines},
                          .launch = {.kernel = launch.kernel},
                          .launch_comments = false,
                          .gpu = &target});
    jit::Inspection inspection = jit::inspect(unit, {.sass = launch.needs_sass});
    compiled_.emplace(key, Compiled{unit, std::move(inspection.report), inspection.machine_arch});
  }
  return compiled_.at(key);
}

jit::Unit Lab::unit_for(const LaunchRecipe& launch, const GpuModel& target) {
  const Compiled& compiled = compile(launch, target);
  jit::UnitOptions options{
      .compile = {.defines = launch.defines},
      .launch = {.kernel = compiled.report.kernels.at(0).name,
                 .grid = launch.grid,
                 .block = launch.block,
                 .shared = launch.shared,
                 .arguments = {launch.arguments.begin(), launch.arguments.end()}},
      .launch_comments = false,
      .gpu = &target};
  options.compile.defines.try_emplace("N", std::to_string(size));
  return jit::Unit({"lab.ptx", compiled.unit.ptx(), jit::Language::ptx}, options);
}

Run Lab::run_on(const Context& where, const LaunchRecipe& launch, const GpuModel& target) {
  const Compiled& compiled = compile(launch, target);
  std::string output;
  jit::RunOptions instruments = launch.options;
  instruments.output = &output;
  Run run{jit::run(unit_for(launch, target), where, instruments), compiled.report, compiled.arch,
          output, &compiled.unit};
  if (run.profile) add_counts(run.report, *run.profile);
  return run;
}

Run Lab::run(const LaunchRecipe& launch) { return run_on(cpu_, launch, gpu); }

Run Lab::inspect(const std::string& kernel) {
  const Compiled& compiled = compile({kernel, 1, 1}, gpu);
  return {{}, compiled.report, compiled.arch, {}, &compiled.unit};
}

ModelledTime Lab::model(const Run& run, const GpuModel* other_gpu) const {
  const GpuModel& target = other_gpu != nullptr ? *other_gpu : gpu;
  const Profile& profile = run.profile.value();
  std::map<std::string, MachineCode> code;
  if (target.name == run.unit->gpu().name) code = jit::machine_code_of(*run.unit, profile.kernel);
  return model_time(profile, {.gpu = &target, .report = &run.report, .machine_code = &code});
}

Timeline Lab::draw_streams(const std::string& title,
                           const std::function<void(const Context&)>& program) {
  StreamRecorder recorder(cpu_, {.gpu = &gpu});
  program(cpu_);
  const Timeline timeline = model_streams(recorder.take(), timing_parameters(gpu));
  add(Sheet::Schedule{title + ", " + modelled(), timeline});
  return timeline;
}

void Lab::verify(const Run& run, const std::function<double(std::size_t)>& expected,
                 double tolerance) {
  for (std::size_t i = 0; i < run.result().size(); ++i) {
    const double wanted = expected(i);
    if (std::abs(run.result().value(i) - wanted) <= tolerance * std::abs(wanted)) continue;
    return claim(false, fmt::format("Element {} from {} is {}, but the host computed {}.", i,
                                    run.name(), run.result().text(i), wanted));
  }
  ++verified_;
}

void Lab::say(std::string heading, std::string text) {
  sheet.parts.emplace_back(Sheet::Paragraph{std::move(heading), std::move(text)});
}

void Lab::show_source(const std::string& function) {
  const std::size_t begin = source_.rfind('\n', source_.find(" " + function + "(")) + 1;
  const std::size_t end = source_.find("\n}", begin) + 2;
  add(Sheet::Listing{"The kernel", std::string(source_.substr(begin, end - begin))});
}

void Lab::show(const Run& run, const std::vector<std::string>& words, std::size_t most,
               const std::string& title) {
  Sheet::Listing listing{title.empty() ? "PTX to look at, from " + run.name() : title};
  for (const InstructionReport& instruction : run.code().instructions) {
    const auto is_in_it = [&](const std::string& word) {
      return instruction.text.find(word) != std::string::npos;
    };
    if (most == 0 || std::ranges::none_of(words, is_in_it)) continue;
    listing.text += fmt::format("{:<46} // {}\n", instruction.text, instruction.note);
    --most;
  }
  add(std::move(listing));
}

Sheet Lab::finish() {
  std::string devices = fmt::format("Counts are from the CPU device, of PTX for the {}.", gpu.name);
  if (!models_) devices += " Nothing else here depends on --gpu.";
  if (!has_gpu()) devices += " No GPU was used, so none of these times is measured.";
  if (has_gpu() && !measures_)
    devices += " This lab has nothing to time on the " + context.device().name() + ".";
  if (measures_)
    devices += " The measured launches use larger sizes, so that launch overhead does not matter.";
  if (!has_costs_) say("Devices", devices);
  if (verified_ != 0)
    claim(true, fmt::format("The results of {} launch{} match a computation on the host.",
                            verified_, verified_ == 1 ? "" : "es"));
  return std::move(sheet);
}

}  // namespace ptxlab::labs

#include <algorithm>

#include "jit/compile/compile_commands.hpp"
#include "jit/unit/captured_launch.hpp"
#include "jit/unit/machine_file.hpp"
#include "ptx/gpu/card.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/harness/expression.hpp"
#include "runtime/wrapper/device_choice.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/flags.hpp"

namespace ptxlab::cli {

Flag file_flag(std::string& file, bool required) {
  return {"FILE", "", "CUDA source, PTX, compiled code or a capture; - for standard input", &file,
          required};
}

Flag json_flag(bool& json) { return {"--json", "", "Print JSON instead of text", &json}; }

Flag device_flag(std::string& device) {
  return {"--device", "DEVICE", "auto, cpu, gpu or gpu:N (default: PTXLAB_DEVICE, or auto)",
          &device,    false,    {"auto", "cpu", "gpu"}};
}

Flag gpu_flag(std::string& gpu) {
  return {"--gpu",
          "MODEL",
          "The GPU model to analyse for and to emulate\n(default: PTXLAB_GPU, this machine's GPU, "
          "or a100)",
          &gpu,
          false,
          names_of(gpu_models())};
}

void note_ignored(const std::vector<FlagGroup>& groups, std::string_view why,
                  std::string_view but) {
  const std::vector<std::string> used = split_words(but);
  const auto is_given = []<class Value>(const Value* value) { return *value != Value(); };
  for (const FlagGroup& group : groups) {
    for (const Flag& flag : group.flags) {
      const std::string name = flag.names.substr(flag.names.find(',') + 1);
      if (!flag.is_positional() && std::visit(is_given, flag.target) &&
          std::ranges::count(used, name) == 0)
        print_messages({fmt::format("note: {} has no effect {}", name, why)});
    }
  }
}

FlagGroup UnitFlags::compile_group() {
  return {
      "Compiling",
      {{"-k,--kernel", "NAME", "Kernel name: plain, mangled, or an instance like 'scale<float, 4>'",
        &launch.kernel},
       {"-D,--define", "NAME[=VALUE]", "Define a macro, which sizes and arguments can use too",
        &defines},
       {"-I,--include", "DIR", "Search this folder for headers", &compile.include_paths},
       {"--link", "FILE", "Link with this CUDA source or PTX", &linked},
       {"--arch", "ARCH", "Target, such as sm_80 (default: the GPU's or the GPU model's)",
        &compile.arch},
       {"--nvrtc-option", "OPTION", "Pass this to NVRTC, such as --use_fast_math",
        &compile.nvrtc_options},
       {"--nvcc-option", "OPTION", "Compile with nvcc and pass it this, such as --extended-lambda",
        &compile.nvcc_options},
       {"--compile-commands", "FILE", "Take the file's flags from a build's compile_commands.json",
        &compile_commands},
       gpu_flag(gpu),
       device_flag(device),
       {"--no-launch-comment", "", "Ignore the file's '// launch:' comments", &no_launch_comment}}};
}

FlagGroup UnitFlags::launch_group() {
  return {"Launch",
          {{"--grid", "X[,Y[,Z]]", "Blocks in the grid, such as 'ceil(N/256)'", &launch.grid},
           {"--block", "X[,Y[,Z]]", "Threads in a block", &launch.block},
           {"--shared", "BYTES", "Dynamic shared memory", &launch.shared},
           {"--arg", "VALUE",
            "One per kernel parameter: 2.5, f16:2, '{f32:1,i32:7}', '{f32[N],i32:N}', 'f32[N]',\n"
            "'f32[N]=5*i-1', 'f32[N]=rand', @x.npy or\n"
            "'tensormap(f16[M,K]=rand, box=[64,64], swizzle=128)'",
            &launch.arguments},
           {"--launch", "FILE", "Take the shape, the arguments and the memory from a capture",
            &launch.capture},
           {"--as", "INDEX=TYPE", "The element type of a capture's buffer (default: a guess)",
            &launch.buffer_types}}};
}

void UnitFlags::choose_device(std::string_view cpu_flag) {
  const GpuSurvey survey = select_gpu_for_rank(device);
  if (survey.too_old) print_messages({"note: using the CPU device, as " + survey.why_none});
  const bool must_leave = !cpu_flag.empty() && Selector(device).kind == Selector::Kind::automatic;
  device = "cpu";
  if (survey.gpus.empty()) return;
  if (must_leave)
    return print_messages({fmt::format("note: using the CPU device, for {}", cpu_flag)});
  device = selector_of(survey.gpus.front());
  runs_on = survey.gpus.front().compute_capability();
}

void UnitFlags::note_model_is_idle() const {
  if (runs_on == 0 || gpu.empty() || &model() == &Device(device).model()) return;
  print_messages(
      {fmt::format("note: --gpu {} has no effect, as this runs on the {}; only the CPU device can "
                   "emulate another GPU",
                   model().name, Device(device).name())});
}

void UnitFlags::choose_for_instrument(std::string_view cpu_flag, bool prefers_gpu) {
  const Selector::Kind kind = Selector(device).kind;
  if (kind == Selector::Kind::gpu && (!cpu_flag.empty() || find_gpus().gpus.empty())) {
    if (gpu.empty()) gpu = to_string(model());
    print_messages({fmt::format(
        "note: {} is not honoured, as {}; the CPU device is emulating the {}",
        device.empty() ? "PTXLAB_DEVICE" : "--device " + device,
        cpu_flag.empty() ? "there is no GPU" : fmt::format("{} needs the CPU device", cpu_flag),
        model().name)});
    device = "cpu";
  } else if (kind == Selector::Kind::gpu) {
    choose_device();
    note_model_is_idle();
  } else if (kind == Selector::Kind::automatic && prefers_gpu) {
    const std::vector<Device> gpus = select_gpu_for_rank(device).gpus;
    const bool names_other_model =
        !gpu.empty() && !gpus.empty() && &model() != &gpus.front().model();
    choose_device(cpu_flag.empty() && names_other_model ? "--gpu " + gpu : std::string(cpu_flag));
  } else {
    device = "cpu";
  }
  if (runs_on != 0)
    starting =
        std::async(std::launch::async, [chosen = Device(device)] { return Context(chosen); });
}

const GpuModel& UnitFlags::model() const {
  return gpu.empty() ? local_gpu_model(device) : gpu_model(gpu);
}

const GpuModel& UnitFlags::model_for(const jit::Source& source) const {
  const std::string& captured = launch.capture.empty() ? source.capture : launch.capture;
  return captured.empty() || !gpu.empty() || runs_on != 0 ? model()
                                                          : *jit::captured_model(captured);
}

Definitions UnitFlags::definitions() const {
  Definitions all;
  for (const std::string& text : defines) {
    if (leading_name(text).empty() || is_digit(text.front())) {
      fail(ErrorKind::usage, "-D '{}': expected NAME or NAME=VALUE", text);
    }
    define(all, text);
  }
  return all;
}

jit::UnitOptions UnitFlags::options(const std::string& file) const {
  jit::UnitOptions result{compile, launch, !no_launch_comment, gpu.empty() ? nullptr : &model(),
                          {},      runs_on};
  result.compile.defines = definitions();
  if (!compile_commands.empty()) {
    print_messages(jit::add_compile_command(compile_commands, file,
                                            runs_on != 0 ? runs_on : compute_capability(model()),
                                            result.compile));
  }
  for (const std::string& path : linked) result.linked.push_back(jit::read_source(path));
  return result;
}

std::optional<jit::Inspection> UnitFlags::inspect_if_machine_code(const jit::Source& source,
                                                                  jit::Wanted wanted) const {
  if (source.language != jit::Language::compiled) return {};
  jit::UnitOptions options{.compile = {.defines = definitions(), .arch = compile.arch},
                           .launch = launch,
                           .gpu = &model_for(source)};
  if (!source.capture.empty()) {
    options.launch.capture = source.capture;
    options.launch = jit::with_captured_shape(options.launch);
    if (launch.kernel.empty()) options.launch.kernel = capture::load(source.capture)->kernel;
  }
  std::optional<jit::Inspection> inspection = jit::inspect_machine_code(source, options, wanted);
  if (!inspection) return {};
  UnitFlags flags = *this;
  note_ignored({flags.compile_group(), flags.launch_group()}, "on machine code",
               "--kernel --define --arch --gpu --device --block --shared");
  print_notes(*inspection);
  return inspection;
}

jit::Unit UnitFlags::build(const jit::Source& source) const {
  jit::UnitOptions options = this->options(source.name);
  options.gpu = &model_for(source);
  if (runs_on == 0 && !device.empty() && Selector(device).kind == Selector::Kind::gpu) {
    const bool model_named = !gpu.empty() || !environment("PTXLAB_GPU").empty();
    if (const GpuSurvey survey = find_gpus(); model_named || survey.gpus.empty()) {
      print_messages(
          {fmt::format("note: --device {} has no effect, as {}; this is for the {}", device,
                       model_named ? "a model is named" : "there is no GPU", model().name)});
    }
  }
  const bool compiles =
      source.language == jit::Language::cuda ||
      std::ranges::count(options.linked, jit::Language::cuda, &jit::Source::language) != 0;
  jit::Unit unit(source, std::move(options));
  if (!compiles &&
      (!compile.include_paths.empty() ||
       compile.nvrtc_options.size() + compile.nvcc_options.size() > unit.ptxas_options().size())) {
    print_messages(
        {"note: -I, --nvrtc-option and --nvcc-option have no effect without CUDA source, apart "
         "from options for "
         "ptxas"});
  }
  print_messages(unit.messages());
  return unit;
}

}  // namespace ptxlab::cli

// Compiling, and the kernels of the result.
#include "ptx/analysis/debug_types.hpp"
#include "ptx/gpu/card.hpp"
#include "ptx/syntax/parser.hpp"
#include "runtime/wrapper/device_choice.hpp"
#include "tools/python/bindings.hpp"

namespace ptxlab::python {
namespace {

jit::Source source_of(nb::handle named) {
  const auto name = nb::cast<std::string>(named[0]);
  const auto text = nb::cast<nb::bytes>(named[1]);
  if (name.ends_with(".launch")) return jit::read_source(name);
  return jit::make_source(name, {text.c_str(), text.size()});
}

struct Compilation {
  Input input;
  std::shared_ptr<Program> program;
};

Compilation compile(const nb::dict& options) {
  return await([given = Input(options)](Task&) {
    Input input = given;
    const std::optional<Device> gpu = input.choose_gpu(true);
    jit::Unit unit = input.build();
    if (!unit.ptx().empty()) ir::parse(unit.ptx(), {.file_name = unit.ptx_name()});
    input.notes.insert(input.notes.end(), unit.messages().begin(), unit.messages().end());
    const bool follows_arrays = !Selector(input.device).ordinal;
    return Compilation{input, std::make_shared<Program>(std::move(unit), gpu, follows_arrays)};
  });
}

/// Only a template's new instance needs a module of its own.
Launcher launcher_of(const Compilation& whole, const std::string& kernel) {
  return await([whole, kernel](Task&) {
    Input input = whole.input;
    input.options.launch.kernel = kernel;
    jit::Unit unit = input.build();
    const std::string exact = kernel.empty() ? "" : unit.selected_kernel();
    const Program& program = *whole.program;
    if (unit.ptx() == program.unit.ptx()) return Launcher(whole.program, exact);
    return Launcher(std::make_shared<Program>(std::move(unit), program.gpu, program.follows_arrays),
                    exact);
  });
}

nb::object fields_of(const nb::dict& options, const std::string& kernel, std::size_t parameter) {
  const auto fields = await([given = Input(options), kernel, parameter](Task&) {
    Input input = given;
    if (input.source.language != jit::Language::cuda)
      return std::optional<std::vector<ir::Field>>();
    std::vector<std::string>& flags = input.options.compile.nvrtc_options;
    std::erase(flags, "-G");
    std::erase(flags, "--device-debug");
    flags.emplace_back("--device-debug");
    input.choose_gpu(true);
    return ir::fields_of(ir::parse(input.build().ptx()), kernel, parameter);
  });
  if (!fields) return nb::none();
  constexpr std::array kinds = {"i", "f", "bf", "pointer", "raw"};
  nb::list list;
  for (const ir::Field& field : *fields)
    list.append(nb::make_tuple(field.name, kinds.at(static_cast<int>(field.kind)), field.offset,
                               field.size));
  return list;
}

std::optional<ElementType> type_named(const std::optional<std::string>& name) {
  return name ? parse_element_type(*name) : std::nullopt;
}

/// For a compiler that knows more than its PTX says.
void declare(Launcher& launcher, std::size_t index, const nb::dict& known) {
  Parameter& parameter = launcher.parameters.at(index);
  read_option(known, "name", parameter.name);
  read_option(known, "label", parameter.label);
  read_option(known, "is_pointer", parameter.is_pointer);
  read_option(known, "multiple_of", parameter.multiple_of);
  parameter.takes_strides = true;
  const auto type = type_named(option<std::optional<std::string>>(known, "type"));
  if (parameter.is_pointer == true) {
    parameter.pointee = type;
  } else if (type && size_of(*type) == parameter.declared.size) {
    parameter.number = type;
  }
}

/// `self` is the launcher and its Python kernel.
PyObject* call_launch(PyObject* self, PyObject* const* values, Py_ssize_t count,
                      PyObject* keywords) {
  try {
    nb::inst_ptr<Launcher>(PyTuple_GET_ITEM(self, 0))
        ->launch(PyTuple_GET_ITEM(self, 1), {values, static_cast<std::size_t>(count)}, keywords);
    Py_RETURN_NONE;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const Error& error) {
    set_python_error(error);
  } catch (const nb::builtin_exception& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

/// A plain C function, as a method written in Python would add a tenth to the cost of a launch.
nb::object bind_launch(nb::handle launcher, nb::handle kernel) {
  static PyMethodDef method = {
      "launch", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call_launch)),
      METH_FASTCALL | METH_KEYWORDS,
      "launch(grid, block, /, *arguments, shared=0, stream=None, cluster=None, cooperative=False, "
      "programmatic=False, timeout=None)\n--\n\nRuns the kernel. See help(ptxlab.Kernel.launch)."};
  return nb::steal(PyCFunction_New(&method, nb::make_tuple(launcher, kernel).ptr()));
}

}  // namespace

Input::Input(const nb::dict& given)
    : source(source_of(given["source"])), device(option<std::string>(given, "device")) {
  jit::CompileOptions& compile = options.compile;
  read_option(given, "defines", compile.defines);
  read_option(given, "include", compile.include_paths);
  read_option(given, "headers", compile.headers);
  read_option(given, "instances", compile.instances);
  read_option(given, "arch", compile.arch);
  read_option(given, "nvrtc_options", compile.nvrtc_options);
  read_option(given, "nvcc_options", compile.nvcc_options);
  for (const nb::handle linked : option<nb::list>(given, "link"))
    options.linked.push_back(source_of(linked));
  if (const auto gpu = option<std::string>(given, "gpu"); !gpu.empty())
    options.gpu = &gpu_model(gpu);

  LaunchSpec& launch = options.launch;
  read_option(given, "kernel", launch.kernel);
  read_option(given, "grid", launch.grid);
  read_option(given, "block", launch.block);
  read_option(given, "shared", launch.shared);
  read_option(given, "cluster", launch.cluster);
  read_option(given, "arguments", launch.arguments);
  read_option(given, "variables", launch.variables);
  read_option(given, "cooperative", launch.cooperative);
  read_option(given, "programmatic", launch.programmatic);
}

std::optional<Device> Input::choose_gpu(bool prefers_gpu) {
  const bool is_asked_for = Selector(device).kind == Selector::Kind::gpu;
  const GpuSurvey survey = is_asked_for || prefers_gpu ? select_gpu_for_rank(device) : GpuSurvey();
  if (survey.too_old) notes.push_back("using the CPU device, as " + survey.why_none);
  std::optional<Device> gpu;
  if (!survey.gpus.empty()) gpu = survey.gpus.front();
  if (gpu && options.gpu != nullptr && options.gpu != &gpu->model()) {
    if (is_asked_for) {
      fail(ErrorKind::usage, "this runs on the {}; only device='cpu' can emulate the {}",
           gpu->name(), options.gpu->name);
    }
    gpu.reset();
  }
  options.runs_on = gpu ? gpu->compute_capability() : 0;
  return gpu;
}

jit::Unit Input::build() const {
  jit::UnitOptions complete = options;
  if (complete.gpu == nullptr) complete.gpu = &local_gpu_model(device);
  return jit::Unit(source, std::move(complete));
}

void bind_programs(nb::module_& module) {
  nb::class_<Compilation>(module, "Compilation")
      .def_prop_ro("ptx", [](const Compilation& self) { return decoded(self.program->unit.ptx()); })
      .def_prop_ro("arch", [](const Compilation& self) { return self.program->unit.arch(); })
      .def_prop_ro("gpu",
                   [](const Compilation& self) { return to_string(self.program->unit.gpu()); })
      .def_prop_ro("device",
                   [](const Compilation& self) {
                     return self.program->gpu ? selector_of(*self.program->gpu) : "cpu";
                   })
      .def_prop_ro("notes", [](const Compilation& self) { return self.input.notes; })
      .def_prop_ro("kernel_names",
                   [](const Compilation& self) { return self.program->unit.kernel_names(); })
      .def_prop_ro("module", [](const Compilation& self) { return self.program; })
      .def("launcher", launcher_of);
  module.def("compile", compile);
  module.def("fields_of", fields_of);
  module.def("model_for", [](int capability) -> std::optional<std::string> {
    if (compute_capability(local_gpu_model()) == capability) return std::nullopt;
    for (const GpuModel& model : gpu_models()) {
      if (compute_capability(model) == capability) return to_string(model);
    }
    return std::nullopt;
  });

  nb::class_<Program>(module, "Module")
      .def("set",
           [](const std::shared_ptr<Program>& self, const std::string& name,
              const nb::bytes& value) {
             Task::run([self, name, bytes = std::string(value.c_str(), value.size())](Task& task) {
               self->set_variable(task, name, bytes);
             });
           })
      .def("get", [](const std::shared_ptr<Program>& self, const std::string& name) {
        const std::string bytes =
            await([self, name](Task& task) { return self->variable(task, name); });
        return nb::bytes(bytes.data(), bytes.size());
      });

  nb::class_<Parameter>(module, "Parameter")
      .def_ro("name", &Parameter::name)
      .def_ro("label", &Parameter::label)
      .def_ro("points_to_const", &Parameter::points_to_const)
      .def_prop_ro("size", [](const Parameter& self) { return self.declared.size; })
      .def_prop_ro("type", [](const Parameter& self) { return ir::type_name(self.declared); })
      .def_prop_ro("is_struct",
                   [](const Parameter& self) { return self.declared.is_array && !self.number; });

  const auto any = nb::arg().none();
  nb::class_<Launcher>(module, "Launcher")
      .def_prop_ro("name", [](const Launcher& self) { return self.signature.name; })
      .def_prop_ro("short_name",
                   [](const Launcher& self) { return ir::short_name(self.signature.name); })
      .def_prop_ro("parameters", [](const Launcher& self) { return self.parameters; })
      .def_prop_ro("module", [](const Launcher& self) { return self.program; })
      .def("declare", declare)
      .def("bind", bind_launch);
  module.def(
      "extent",
      [](const char* what, nb::handle value) {
        const auto [x, y, z] = extent_of(what, value);
        return nb::make_tuple(x, y, z);
      },
      any, any);
}

}  // namespace ptxlab::python

#include "jit/compile/compiler.hpp"
#include "tools/python/bindings.hpp"

namespace ptxlab::python {

void set_python_error(const Error& error) {
  constexpr std::array kinds = {"input", "usage", "unsupported", "limit"};
  const bool is_compilers = dynamic_cast<const jit::CompileError*>(&error) != nullptr;
  try {
    const nb::object type =
        nb::module_::import_("ptxlab._errors").attr(is_compilers ? "CompileError" : "Error");
    const nb::object raised = type(decoded(error.what()), kinds.at(static_cast<int>(error.kind())));
    PyErr_SetObject(type.ptr(), raised.ptr());
  } catch (nb::python_error& other) {
    other.restore();
  }
}

}  // namespace ptxlab::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace ptxlab::python;
  nb::set_leak_warnings(false);  // A notebook's objects live until the process ends.
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const ptxlab::Error& error) {
      set_python_error(error);
    }
  });
  ptxlab::jit::keep_nvrtc_out_of_process();
  module.attr("version") = PTXLAB_VERSION;
  bind_arrays(module);
  bind_programs(module);
  bind_commands(module);
  bind_sweeps(module);
  bind_editor(nb::borrow<nb::module_>(PyImport_AddModule("ptxlab.ptx")));
}

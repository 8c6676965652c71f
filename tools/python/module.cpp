#include "jit/compile/compiler.hpp"
#include "tools/python/bindings.hpp"

namespace ptxlab::python {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void*) {
  constexpr std::array kinds = {"input", "usage", "unsupported", "limit"};
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const bool is_compilers = dynamic_cast<const jit::CompileError*>(&error) != nullptr;
    const nb::object type =
        nb::module_::import_("ptxlab._errors").attr(is_compilers ? "CompileError" : "Error");
    const nb::object raised = type(decoded(error.what()), kinds.at(static_cast<int>(error.kind())));
    PyErr_SetObject(type.ptr(), raised.ptr());
  }
}

}  // namespace
}  // namespace ptxlab::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace ptxlab::python;
  nb::set_leak_warnings(false);  // A notebook's objects live until the process ends.
  nb::register_exception_translator(raise_in_python);
  ptxlab::jit::keep_nvrtc_out_of_process();
  module.attr("version") = PTXLAB_VERSION;
  bind_arrays(module);
  bind_programs(module);
  bind_commands(module);
  bind_sweeps(module);
  bind_editor(nb::borrow<nb::module_>(PyImport_AddModule("ptxlab.ptx")));
}

#include "tools/python/launch/arguments.hpp"

#include <algorithm>
#include <cstring>

#include "jit/unit/parameters.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::python {
namespace {

std::optional<ElementType> number_of_size(bool is_float, std::size_t bytes) {
  return parse_element_type(fmt::format("{}{}", is_float ? 'f' : 'i', 8 * bytes));
}

bool suits(const Array& array, ElementType pointee) {
  if (!array.other_type.empty()) return array.item_bytes == 1 && size_of(pointee) == 1;
  return array.type == pointee || (!is_floating(array.type) && !is_floating(pointee) &&
                                   size_of(array.type) == size_of(pointee));
}

void check_layout(const Parameter& parameter, const Array& array) {
  if (array.is_contiguous || ((parameter.takes_strides || array.map) && !array.is_reversed)) return;
  fail(ErrorKind::usage,
       "the array is not contiguous in C's order; pass a copy, such as "
       "numpy.ascontiguousarray(x) or x.contiguous()");
}

}  // namespace

std::vector<Parameter> parameters_of(const jit::Source& source, const ptx::Signature& kernel) {
  const std::vector<std::string> names = jit::parameter_names(source, kernel);
  const std::vector<jit::DeclaredType> types = jit::declared_types(source, kernel);
  std::vector<Parameter> parameters;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const ir::Parameter& declared = kernel.parameters[i];
    const jit::DeclaredType& type = types[i];
    Parameter parameter{.index = i,
                        .name = names.empty() ? "" : names[i],
                        .declared = declared,
                        .is_pointer = type.is_pointer,
                        .points_to_const = type.points_to_const};
    parameter.label =
        fmt::format("parameter {}{} of {}", i, names.empty() ? "" : " (" + names[i] + ")",
                    ir::short_name(kernel.name));
    if (declared.size != sizeof(CUdeviceptr) || declared.is_array || ir::is_float(declared.type))
      parameter.is_pointer = false;
    if (parameter.is_pointer != false) parameter.pointee = type.element;
    if (!declared.is_array && !ir::is_bits(declared.type)) {
      parameter.number = number_of_size(ir::is_float(declared.type), declared.size);
    } else if (type.element && size_of(*type.element) == declared.size) {
      parameter.number = type.element;
    }
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

std::optional<Number> number_in(nb::handle value) {
  if (PyFloat_Check(value.ptr())) return PyFloat_AsDouble(value.ptr());
  if (!PyLong_Check(value.ptr())) return std::nullopt;
  int overflow = 0;
  const long long small = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow == 0) return Integer{small};
  const unsigned long long large = PyLong_AsUnsignedLongLong(value.ptr());
  if (PyErr_Occurred() == nullptr) return Integer{large};
  PyErr_Clear();
  fail(ErrorKind::usage, "the integer does not fit in 64 bits");
}

Arguments::Arguments(const std::vector<Parameter>& parameters, std::span<PyObject* const> values,
                     nb::handle callee, bool takes_words)
    : takes_words_(takes_words) {
  if (values.size() != parameters.size()) {
    fail(ErrorKind::usage, "{} takes {}, and got {}", nb::str(callee).c_str(),
         count_of(parameters.size(), "argument"), values.size());
  }
  if (parameters.empty()) return;
  bytes.resize(parameters.back().declared.offset + parameters.back().declared.size);
  uses.reserve(parameters.size());
  for (const Parameter& parameter : parameters)
    concerning(parameter.label, [&] { add(parameter, values[parameter.index], callee); });
}

void Arguments::add(const Parameter& parameter, nb::handle value, nb::handle callee) {
  if (PyLong_Check(value.ptr()) || PyFloat_CheckExact(value.ptr()))
    return add_number(parameter, number_in(value).value());
  if (value.is_none()) {
    if (parameter.is_pointer == false) fail(ErrorKind::usage, "it is no pointer, and got None");
    if (takes_words_) words[parameter.index] = "0";
    return;
  }
  if (parameter.number || !parameter.declared.is_array) {
    if (const nb::object own = as_python_number(value); own.is_valid())
      return add_number(parameter, number_in(own).value());
  }
  if (Array array; from_known_library(value, array, uses.empty() ? nullptr : &uses.back().array))
    return add_array(parameter, std::move(array));
  if (takes_words_ && nb::isinstance<nb::str>(value)) {
    words[parameter.index] = nb::str(value).c_str();
    return;
  }
  const nb::object adapted = adapters().attr("adapt")(value, callee, parameter.index);
  if (nb::isinstance<Array>(adapted))
    return add_array(parameter, Array(nb::cast<const Array&>(adapted)));
  add_struct(parameter, nb::cast<nb::tuple>(adapted));
}

void Arguments::add_number(const Parameter& parameter, const Number& number) {
  const ir::Parameter& declared = parameter.declared;
  const bool is_float = std::holds_alternative<double>(number);
  if (parameter.is_pointer == true) {
    fail(ErrorKind::usage, "it is a pointer, and got the number {}; pass an array, or None",
         to_string(number));
  }
  const auto type = parameter.number || declared.is_array ? parameter.number
                                                          : number_of_size(is_float, declared.size);
  if (!type) {
    fail(ErrorKind::usage,
         "it is {} of no stated type, and got a number; pass a struct, or a NumPy scalar",
         count_of(declared.size, "byte"));
  }
  if (is_float && !is_floating(*type))
    fail(ErrorKind::usage, "it is an integer, and got the float {}", to_string(number));
  if (parameter.multiple_of != 1 && to_integer(number) % parameter.multiple_of != 0) {
    fail(ErrorKind::usage, "the kernel was compiled for a multiple of {}, and got {}",
         parameter.multiple_of, to_string(number));
  }
  store_element(*type, number, &bytes[declared.offset]);
  if (!takes_words_) return;
  // Without a type it also suits a sweep's variants that declare another.
  const bool needs_type = declared.is_array || ir::is_bits(declared.type);
  words[parameter.index] = (needs_type ? fmt::format("{}:", to_string(*type)) : "") +
                           (is_float ? fmt::format("{:#}", to_double(number)) : to_string(number));
}

void Arguments::add_array(const Parameter& parameter, Array&& array) {
  const bool holds_map = array.map && parameter.declared.size == sizeof(CUtensorMap);
  if (parameter.is_pointer == false && !holds_map)
    fail(ErrorKind::usage, "it is no pointer, and got {}", array.map ? "a tensor map" : "an array");
  if (parameter.pointee && !array.map && !suits(array, *parameter.pointee)) {
    fail(ErrorKind::usage, "it points to {}, and the array holds {}", to_string(*parameter.pointee),
         array.type_name());
  }
  check_layout(parameter, array);
  // A host array's copy is aligned, whatever the array is.
  if (array.gpu != on_host && array.address % parameter.multiple_of != 0) {
    fail(ErrorKind::usage, "the kernel was compiled for an address that is a multiple of {}",
         parameter.multiple_of);
  }
  uses.push_back({&parameter, parameter.declared.offset, false, std::move(array)});
}

void Arguments::add_struct(const Parameter& parameter, const nb::tuple& value) {
  const ir::Parameter& declared = parameter.declared;
  const auto given = nb::cast<nb::bytes>(value[0]);
  if (given.size() != declared.size)
    fail(ErrorKind::usage, "it has {}, and got {}", count_of(declared.size, "byte"), given.size());
  std::memcpy(&bytes[declared.offset], given.c_str(), given.size());
  for (const nb::handle member : value[1]) {
    uses.push_back({&parameter, declared.offset + nb::cast<std::size_t>(member[0]), true,
                    nb::cast<Array>(member[1])});
    check_layout(parameter, uses.back().array);
  }
}

std::vector<Region> Arguments::regions(std::optional<int> but_gpu) const {
  std::vector<const Use*> sorted;
  for (const Use& use : uses) {
    if (use.array.gpu != but_gpu) sorted.push_back(&use);
  }
  std::ranges::sort(sorted, {}, [](const Use* use) {
    return std::tuple(use->array.gpu, use->array.address, use->offset);
  });
  std::vector<Region> found;
  for (const Use* use : sorted) {
    const Array& array = use->array;
    if (found.empty() || found.back().gpu != array.gpu ||
        found.back().address + found.back().bytes <= array.address)
      found.push_back({array.gpu, array.address});
    Region& region = found.back();
    region.bytes = std::max(region.bytes, array.address + array.bytes - region.address);
    region.uses.push_back(use);
  }
  return found;
}

}  // namespace ptxlab::python

#include "tools/python/launch/arrays.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "ptx/support/fail.hpp"

namespace ptxlab::python {
namespace {

using Tensor = nb::dlpack::dltensor;

/// DLPack 1's `DLPackExchangeAPI`, as far as it is used here.
struct Exchange {
  std::uint32_t major;
  std::uint32_t minor;
  const void* earlier;
  std::array<const void*, 3> owning_calls;
  int (*describe)(void* object, Tensor* tensor);
  int (*current_stream)(std::int32_t device_type, std::int32_t device, void** stream);
};

struct Library {
  nb::handle type;
  const Exchange* exchange = nullptr;
  PyObject* (*to_number)(PyObject*) = nullptr;  ///< For a type of scalars.
  nb::handle current_stream;                    ///< Gives an object whose `ptr` is the handle.
};

/// The references are kept for good.
const Library& library_of(nb::handle type) {
  static std::deque<Library> libraries;
  for (const Library& library : libraries) {
    if (library.type.is(type)) return library;
  }
  Library library{type.inc_ref()};
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") != 0) {
    const auto* exchange =
        static_cast<const Exchange*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
    if (exchange->major == 1 && exchange->describe != nullptr) library.exchange = exchange;
  }
  if (nb::object call = adapters().attr("current_stream_of")(type); !call.is_none())
    library.current_stream = call.release();
  if (const nb::object number = adapters().attr("number_type_of")(type); !number.is_none())
    library.to_number = number.is(nb::handle(&PyLong_Type)) ? PyNumber_Long : PyNumber_Float;
  return libraries.emplace_back(library);
}

void set_type(Array& array, const nb::dlpack::dtype& dtype) {
  using enum ElementType;
  enum Code : std::uint8_t { signed_int, unsigned_int, floating, bfloat = 4, complex, boolean };
  constexpr std::array<std::array<ElementType, 4>, 3> numbers = {
      {{i8, i16, i32, i64}, {u8, u16, u32, u64}, {u8, f16, f32, f64}}};
  const unsigned size = dtype.bits / 8;
  array.item_bytes = (dtype.bits * dtype.lanes + 7) / 8;
  if (dtype.code <= floating && std::has_single_bit(size) && size <= 8) {
    array.type = numbers[dtype.code][std::countr_zero(size)];
  } else if (dtype.code == bfloat) {
    array.type = bf16;
  } else if (dtype.code == complex) {
    array.type = size == 16 ? f64 : size == 8 ? f32 : f16;
    array.other_type = fmt::format("complex{}", dtype.bits);
  } else {
    array.other_type = dtype.code == boolean ? "bool" : fmt::format("float{}", dtype.bits);
  }
}

void describe(const Tensor& tensor, Array& array) {
  enum Place : std::uint8_t { host = 1, cuda, pinned, managed = 13 };
  const std::int32_t place = tensor.device.device_type;
  if (place != host && place != cuda && place != pinned && place != managed)
    fail(ErrorKind::usage, "it is on neither the host nor a CUDA device, but on DLPack's {}",
         place);
  array.gpu = place == cuda || place == managed ? tensor.device.device_id : on_host;
  array.address = reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset;
  set_type(array, tensor.dtype);
  array.shape.assign(tensor.shape, tensor.shape + tensor.ndim);
  array.set_strides(tensor.strides, array.item_bytes);
}

/// The capsule is not marked as used, so it still frees the tensor when it goes.
const Tensor& tensor_in(nb::handle capsule) {
  const void* tensor = PyCapsule_GetPointer(capsule.ptr(), "dltensor");
  if (tensor == nullptr) throw nb::python_error();
  return *static_cast<const Tensor*>(tensor);
}

Memory idle_memory(int gpu, std::uintptr_t address, std::size_t bytes) {
  const Context context{Device(Driver::nvidia(), gpu)};
  context.synchronize();
  return {context, address, bytes, {}};
}

}  // namespace

void Array::set_strides(const std::int64_t* strides, std::size_t unit) {
  std::size_t dense = item_bytes;
  bytes = item_bytes;
  for (std::size_t axis = shape.size(); axis-- != 0; dense *= shape[axis]) {
    if (shape[axis] <= 1) continue;
    const std::size_t stride = strides != nullptr ? strides[axis] * unit : dense;
    is_contiguous &= stride == dense;
    is_reversed |= strides != nullptr && strides[axis] < 0;
    bytes += (shape[axis] - 1) * stride;
  }
  if (dense != 0) return;
  bytes = 0;
  is_contiguous = true;
  is_reversed = false;
}

std::string Array::type_name() const {
  return other_type.empty() ? std::string(to_string(type)) : other_type;
}

void read_memory(int gpu, std::uintptr_t address, std::span<std::byte> to) {
  if (gpu != on_host) return idle_memory(gpu, address, to.size()).read(to);
  std::copy_n(reinterpret_cast<const std::byte*>(address), to.size(), to.begin());
}

void update(const Array& array, std::span<const std::byte> from, const std::string& label) {
  if (array.is_read_only) {
    std::vector<std::byte> before(from.size());
    read_memory(array.gpu, array.address, before);
    if (!std::ranges::equal(before, from))
      fail(ErrorKind::usage, "{}: the kernel changed it, and the array is read-only", label);
  } else if (array.gpu == on_host) {
    std::ranges::copy(from, reinterpret_cast<std::byte*>(array.address));
  } else {
    const Memory memory = idle_memory(array.gpu, array.address, from.size());
    memory.write(from);
    memory.context().synchronize();
  }
}

Array from_capsule(nb::handle capsule) {
  Array array{.owner = nb::borrow(capsule)};
  describe(tensor_in(capsule), array);
  return array;
}

nb::object as_python_number(nb::handle object) {
  const auto to_number = library_of(object.type()).to_number;
  if (to_number == nullptr) return {};
  nb::object number = nb::steal(to_number(object.ptr()));
  if (!number.is_valid()) throw nb::python_error();
  return number;
}

bool from_known_library(nb::handle object, Array& array, const Array* earlier) {
  const Library& library = library_of(object.type());
  if (library.exchange != nullptr) {
    Tensor tensor;
    if (library.exchange->describe(object.ptr(), &tensor) != 0) {
      PyErr_Clear();  // The slow way gives a better message.
      return false;
    }
    describe(tensor, array);
    array.owner = nb::borrow(object);
    void* stream = nullptr;
    if (array.gpu != on_host &&
        library.exchange->current_stream(tensor.device.device_type, array.gpu, &stream) != 0)
      throw nb::python_error();
    array.stream = as_stream(reinterpret_cast<std::uintptr_t>(stream));
  } else if (library.current_stream.is_valid()) {
    static const nb::handle method = PyUnicode_InternFromString("__dlpack__");
    static const nb::handle handle = PyUnicode_InternFromString("ptr");
    static const nb::handle keywords = Py_BuildValue("(N)", PyUnicode_InternFromString("stream"));
    static const nb::handle unordered = PyLong_FromLong(-1);
    const std::array call = {object.ptr(), unordered.ptr()};
    nb::object capsule =
        nb::steal(PyObject_VectorcallMethod(method.ptr(), call.data(), 1, keywords.ptr()));
    if (!capsule.is_valid()) {
      PyErr_Clear();  // DLPack has no structs.
      return false;
    }
    describe(tensor_in(capsule), array);
    array.owner = std::move(capsule);
    array.library = &library;
    const bool is_known =
        earlier != nullptr && earlier->library == &library && earlier->gpu == array.gpu;
    array.stream =
        is_known
            ? earlier->stream
            : as_stream(nb::cast<std::uintptr_t>(library.current_stream(array.gpu).attr(handle)));
  } else {
    return false;
  }
  array.follows_stream = true;
  return true;
}

nb::handle adapters() {
  // Not a static's initialiser, whose lock would be held while the import lets go of the GIL.
  static nb::handle module;
  if (!module.is_valid()) module = nb::module_::import_("ptxlab._arrays").release();
  return module;
}

}  // namespace ptxlab::python

// The instruments, the timer and sweeps take a launch in words. A snapshot saves the arrays of a
// call as .npy files, and gives the words for them.
#include <fmt/format.h>

#include "ptx/support/files.hpp"
#include "tools/python/bindings.hpp"

namespace ptxlab::python {
namespace {

std::string read_bytes(int gpu, std::uintptr_t address, std::size_t size) {
  const nb::gil_scoped_release release;
  std::string bytes(size, '\0');
  read_memory(gpu, address, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

/// `write_npy` would widen `bf16`, and needs a copy of its own.
void save(const std::string& path, ElementType type, const std::vector<std::size_t>& shape,
          const Region& region) {
  const std::string descr = type == ElementType::bf16
                                ? "bfloat16"
                                : fmt::format("<{}{}", to_string(type)[0], size_of(type));
  const std::string header = fmt::format(
      "{{'descr': '{}', 'fortran_order': False, 'shape': ({},)}}\n", descr, fmt::join(shape, ","));
  const std::string start = std::string("\x93NUMPY\x01") + '\0' + static_cast<char>(header.size()) +
                            static_cast<char>(header.size() >> 8);
  const bool is_here = region.gpu == on_host;
  const std::string copy = is_here ? "" : read_bytes(region.gpu, region.address, region.bytes);
  const nb::gil_scoped_release release;
  write_file(
      path, {start, header,
             is_here ? std::string_view(reinterpret_cast<const char*>(region.address), region.bytes)
                     : copy});
}

void save_array(const Array& array, const std::string& path) {
  if (!array.is_contiguous) fail(ErrorKind::usage, "the array is not contiguous in C's order");
  save(path, array.type, {array.bytes / size_of(array.type)},
       {array.gpu, array.address, array.bytes});
}

class Snapshot {
 public:
  Snapshot(const Launcher& launcher, nb::handle callee, const nb::tuple& values,
           const std::string& folder)
      : parameters_(launcher.parameters),
        arguments_(parameters_, {PySequence_Fast_ITEMS(values.ptr()), values.size()}, callee, true),
        regions_(arguments_.regions()) {
    for (const Region& region : regions_) add(region, folder);
    for (const Parameter& parameter : parameters_) {
      const auto given = arguments_.words.find(parameter.index);
      words.push_back(given != arguments_.words.end() ? given->second : struct_word(parameter));
    }
  }

  /// Gives the arrays what a launch left in their copies.
  void update_from(const Rendering& report) const {
    const nb::gil_scoped_release release;
    for (const BufferResult& buffer : report.launch->result.buffers) {
      const std::size_t offset =
          buffer.member
              ? parameters_[buffer.member->parameter].declared.offset + buffer.member->offset
              : parameters_[buffer.parameter].declared.offset;
      for (const Region& region : regions_) {
        if (!buffer.changed || region.uses[0]->offset != offset) continue;
        for (const Use* use : region.uses) {
          const Array& array = use->array;
          update(array,
                 std::span(buffer.array.bytes).subspan(array.address - region.address, array.bytes),
                 use->parameter->label);
        }
      }
    }
  }

  std::vector<std::string> words;

 private:
  void add(const Region& region, const std::string& folder) {
    const Use& owner = *region.uses[0];
    const Array& array = owner.array;
    for (const Use* use : std::span(region.uses).subspan(1)) {
      if (use->is_member || use->array.map || owner.is_member || array.map) {
        fail(ErrorKind::unsupported,
             "{} overlaps {}; only launch() allows that of a struct's array or a tensor map",
             use->parameter->label, owner.parameter->label);
      }
      arguments_.words[use->parameter->index] =
          fmt::format("&{}+{}", owner.parameter->index, use->array.address - region.address);
    }
    const ElementType type = region.bytes % size_of(array.type) == 0 ? array.type : ElementType::u8;
    const std::size_t count = region.bytes / size_of(type);
    std::vector<std::size_t> shape = array.map ? array.map->shape : array.shape;
    std::size_t product = 1;
    for (const std::size_t side : shape) product *= side;
    if (array.map && (product != count || !array.map->strides.empty())) {
      fail(ErrorKind::unsupported, "{}: only launch() takes a tensor map of a part of an array",
           owner.parameter->label);
    }
    if (product != count || shape.empty()) shape = {count};

    const std::string path = fmt::format("{}/{}.npy", folder, owner.offset);
    save(path, type, shape, region);
    std::string& word =
        owner.is_member ? members_[owner.offset] : arguments_.words[owner.parameter->index];
    word = "@" + path;
    if (array.map) {
      word = fmt::format("tensormap({}, box=[{}], swizzle={})", word,
                         fmt::join(array.map->box, ","), array.map->swizzle_bytes);
    }
  }

  /// Byte by byte, as its layout has been settled.
  [[nodiscard]] std::string struct_word(const Parameter& parameter) const {
    std::string word = "{";
    const ir::Parameter& declared = parameter.declared;
    for (std::size_t at = declared.offset; at < declared.offset + declared.size;) {
      const auto member = members_.find(at);
      word += member != members_.end()
                  ? fmt::format("pad:0,{},", member->second)
                  : fmt::format("u8:{},", static_cast<int>(arguments_.bytes[at]));
      at += member != members_.end() ? sizeof(CUdeviceptr) : 1;
    }
    return word + "pad:0}";
  }

  std::vector<Parameter> parameters_;
  Arguments arguments_;
  std::vector<Region> regions_;
  std::map<std::size_t, std::string> members_;  ///< The words for arrays in structs, by offset.
};

Array from_interface(const nb::dict& parts) {
  Array array{.type = parse_element_type(option<std::string>(parts, "type")).value(),
              .stream = as_stream(option<std::uintptr_t>(parts, "stream")),
              .owner = parts["owner"]};
  read_option(parts, "address", array.address);
  read_option(parts, "other_type", array.other_type);
  read_option(parts, "item_bytes", array.item_bytes);
  read_option(parts, "shape", array.shape);
  read_option(parts, "read_only", array.is_read_only);
  read_option(parts, "follows_stream", array.follows_stream);
  const auto strides = option<std::vector<std::int64_t>>(parts, "strides");
  array.set_strides(strides.size() == array.shape.size() ? strides.data() : nullptr, 1);
  if (!option<bool>(parts, "on_gpu") || array.bytes == 0) return array;
  const Driver& driver = Driver::nvidia();
  const auto attribute = driver.function<decltype(&cuPointerGetAttribute)>("cuPointerGetAttribute");
  driver.check(attribute == nullptr
                   ? CUDA_ERROR_NOT_SUPPORTED
                   : attribute(&array.gpu, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, array.address),
               "cuPointerGetAttribute");
  return array;
}

Array with_map(Array array, const nb::dict& parts) {
  TensorLayout layout{.type = array.type, .shape = array.shape};
  read_option(parts, "shape", layout.shape);
  read_option(parts, "box", layout.box);
  read_option(parts, "swizzle", layout.swizzle_bytes);
  read_option(parts, "strides", layout.strides);
  if (layout.strides.empty() && !array.is_contiguous)
    fail(ErrorKind::usage, "the array is not contiguous, so its tensor map needs strides");
  array.map = std::move(layout);
  return array;
}

}  // namespace

void bind_arrays(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def_static("from_interface", from_interface)
      .def_static("from_capsule", from_capsule)
      .def_static(
          "from_known_library",
          [](nb::handle object) {
            Array array;
            return from_known_library(object, array) ? std::optional(array) : std::nullopt;
          },
          nb::arg().none())
      .def_ro("bytes", &Array::bytes)
      .def_ro("shape", &Array::shape)
      .def_ro("is_contiguous", &Array::is_contiguous)
      .def_rw("is_read_only", &Array::is_read_only)
      .def("with_map", with_map)
      .def("save", save_array)
      .def("read", [](const Array& self) {
        if (self.is_reversed) fail(ErrorKind::usage, "the array has a negative stride");
        const std::string bytes = read_bytes(self.gpu, self.address, self.bytes);
        return nb::bytes(bytes.data(), bytes.size());
      });
  nb::class_<Snapshot>(module, "Snapshot")
      .def(nb::init<const Launcher&, nb::handle, const nb::tuple&, const std::string&>())
      .def_ro("words", &Snapshot::words)
      .def("update_from", &Snapshot::update_from);
  module.def("encode", [](const std::string& name, nb::handle value) {
    const ElementType type = parse_element_type(name).value();
    std::array<std::byte, sizeof(double)> bytes{};
    store_element(type, number_in(value).value(), bytes.data());
    return nb::bytes(bytes.data(), size_of(type));
  });
}

}  // namespace ptxlab::python

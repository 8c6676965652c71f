// Other libraries' arrays, as DLPack or NumPy's interface describes them.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ptxlab/tensor_map.hpp"

namespace ptxlab::python {

namespace nb = nanobind;

inline constexpr int on_host = -1;

struct Array {
  std::uintptr_t address = 0;
  int gpu = on_host;
  ElementType type = ElementType::u8;  ///< With `other_type`, that of an item's parts.
  std::string other_type;              ///< Such as "bool" or "complex64".
  std::size_t item_bytes = 1;
  std::vector<std::size_t> shape;
  std::size_t bytes = 0;  ///< From its first item to the end of its last.
  bool is_contiguous = true;
  bool is_reversed = false;
  bool is_read_only = false;
  CUstream stream = nullptr;  ///< Its contents are ready for work in this stream.
  /// Its library's later work goes to that stream too. Otherwise a launch must be waited for.
  bool follows_stream = false;
  std::optional<TensorLayout> map;  ///< The kernel gets this tensor map of it.
  nb::object owner;
  const void* library = nullptr;  ///< That told its stream.

  /// After `shape`. Each stride counts `unit` bytes; null stands for C's order.
  void set_strides(const std::int64_t* strides, std::size_t unit);
  [[nodiscard]] std::string type_name() const;
};

/// These two wait for a GPU's work, and need no GIL.
void read_memory(int gpu, std::uintptr_t address, std::span<std::byte> to);
/// Gives it what a kernel left in its copy. Throws if that differs, and it is read-only.
void update(const Array& array, std::span<const std::byte> from, const std::string& label);

Array from_capsule(nb::handle capsule);
/// For one of NumPy's scalars; otherwise null.
nb::object as_python_number(nb::handle object);
/// The quick way, for libraries that tell their current stream. False for any other object.
/// `earlier` is another array of the same call, whose stream need not be asked for again.
bool from_known_library(nb::handle object, Array& array, const Array* earlier = nullptr);

/// The legacy stream has two handles.
inline CUstream as_stream(std::uintptr_t handle) {
  return handle == 1 ? nullptr : reinterpret_cast<CUstream>(handle);
}

/// `ptxlab._arrays`, which knows Python's libraries.
nb::handle adapters();

}  // namespace ptxlab::python

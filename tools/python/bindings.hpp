// The parts of `ptxlab._native`. Options cross as a dict, and reports as the library's renderings.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <functional>

#include "ptx/support/fail.hpp"
#include "ptxlab/render.hpp"
#include "tools/python/launch/launcher.hpp"

namespace ptxlab::python {

void bind_arrays(nb::module_& module);
void bind_programs(nb::module_& module);
void bind_commands(nb::module_& module);
void bind_sweeps(nb::module_& module);
void bind_editor(nb::module_ module);

void set_python_error(const Error& error);

/// Sets `target` unless the option is absent or `None`.
template <class Value>
void read_option(const nb::dict& options, const char* name, Value& target) {
  const nb::object value = options.attr("get")(name);
  if (!value.is_none() && !nb::try_cast(value, target))
    fail(ErrorKind::usage, "{}={} is of the wrong type, or out of range", name,
         nb::repr(value).c_str());
}

template <class Value>
Value option(const nb::dict& options, const char* name, Value otherwise = {}) {
  read_option(options, name, otherwise);
  return otherwise;
}

/// To the library, 0 would mean that it was not given.
template <class Count>
void read_count(const nb::dict& options, const char* name, Count& target,
                std::uint64_t most = INT64_MAX) {
  const auto given = option<std::optional<Count>>(options, name);
  if (given == 0U) fail(ErrorKind::usage, "{} must be at least 1", name);
  if (given > most) fail(ErrorKind::usage, "{} must be at most {}", name, most);
  target = given.value_or(target);
}

inline double seconds_of(const nb::dict& options, const char* name, double otherwise = 0) {
  const auto seconds = option<double>(options, name, otherwise);
  if (!(seconds >= 0)) fail(ErrorKind::usage, "{}={}: it must not be negative", name, seconds);
  return seconds;
}

/// The option's place among `names`, as an enumerator; empty if it was not given.
template <class Enum>
std::optional<Enum> choice(const nb::dict& options, const char* name,
                           const std::vector<std::string>& names) {
  const auto given = option<std::optional<std::string>>(options, name);
  if (!given) return std::nullopt;
  std::string list;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == *given) return static_cast<Enum>(i);
    list += (i == 0 ? "" : ", ") + names[i];
  }
  fail(ErrorKind::usage, "{}='{}': expected one of {}", name, *given, list);
}

/// A kernel file with its options, and the device that they ask for.
struct Input {
  explicit Input(const nb::dict& given);

  /// The GPU to run on, if any, for which the options are then set. Under "auto", that is none
  /// unless `prefers_gpu`.
  std::optional<Device> choose_gpu(bool prefers_gpu);
  [[nodiscard]] jit::Unit build() const;

  jit::Source source;
  jit::UnitOptions options;
  std::string device;
  std::vector<std::string> notes;
};

struct Rendering {
  std::function<std::string()> json;
  std::function<std::string(const render::Options&)> text;
  std::function<std::string()> html;  ///< Empty if it has no page.
  std::vector<std::string> notes;
  std::shared_ptr<const render::Launch> launch;
};

/// Whatever is not UTF-8 is replaced.
inline nb::str decoded(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
}

}  // namespace ptxlab::python

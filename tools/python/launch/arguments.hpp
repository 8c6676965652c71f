// Checks Python's values against a kernel's parameters, and lays them out.
#pragma once

#include <map>

#include "ptx/syntax/signature.hpp"
#include "ptxlab/jit/source.hpp"
#include "runtime/harness/number.hpp"
#include "tools/python/launch/arrays.hpp"

namespace ptxlab::python {

/// Whatever is empty is not known.
struct Parameter {
  std::size_t index = 0;
  std::string name;
  std::string label;  ///< For messages: "parameter 2 (x) of saxpy".
  ir::Parameter declared;
  std::optional<ElementType> number;  ///< What a number becomes.
  std::optional<bool> is_pointer;
  std::optional<ElementType> pointee;
  bool points_to_const = false;
  bool takes_strides = false;     ///< The kernel is told an array's strides, so any will do.
  std::uint64_t multiple_of = 1;  ///< What the compiler assumed of an integer or an address.
};

std::vector<Parameter> parameters_of(const jit::Source& source, const ptx::Signature& kernel);

/// An array, and where among the arguments' bytes its address goes.
struct Use {
  const Parameter* parameter = nullptr;
  std::size_t offset = 0;
  bool is_member = false;  ///< Of a struct.
  Array array;
};

/// Memory that one or more arrays lie in. Their copies must overlap as they do.
struct Region {
  int gpu = on_host;
  std::uintptr_t address = 0;
  std::size_t bytes = 0;
  std::vector<const Use*> uses;  ///< By address.
};

class Arguments {
 public:
  /// `callee` is the Python kernel, which is asked about structs. With `takes_words`, a string is
  /// an argument as `--arg` takes it, and numbers are put in words too.
  Arguments(const std::vector<Parameter>& parameters, std::span<PyObject* const> values,
            nb::handle callee, bool takes_words = false);

  /// Of the arrays that are not on this GPU; by default, of all.
  [[nodiscard]] std::vector<Region> regions(std::optional<int> but_gpu = {}) const;

  std::vector<std::byte> bytes;
  std::vector<Use> uses;
  std::map<std::size_t, std::string> words;

 private:
  void add(const Parameter& parameter, nb::handle value, nb::handle callee);
  void add_number(const Parameter& parameter, const Number& number);
  void add_array(const Parameter& parameter, Array&& array);
  void add_struct(const Parameter& parameter, const nb::tuple& value);

  bool takes_words_;
};

/// Empty unless it is one of Python's own.
std::optional<Number> number_in(nb::handle value);

}  // namespace ptxlab::python

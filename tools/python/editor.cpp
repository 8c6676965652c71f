// `ptxlab.ptx`, which is <ptxlab/ptx.hpp>. What takes no argument and changes nothing is a
// property.
#include "ptxlab/ptx.hpp"
#include "tools/python/bindings.hpp"

namespace ptxlab::python {
namespace {

using namespace nb::literals;
using ptx::Builder;
using ptx::Instruction;
using ptx::Operand;

/// A float is as wide as the last floating-point type of the `mnemonic` that it is for.
Operand operand_of(nb::handle value, std::string_view mnemonic = {}) {
  if (nb::isinstance<Operand>(value)) return nb::cast<Operand>(value);
  if (nb::isinstance<ptx::Register>(value)) return nb::cast<ptx::Register>(value);
  if (nb::isinstance<ptx::Variable>(value)) return nb::cast<ptx::Variable>(value);
  if (nb::isinstance<ptx::Label>(value)) return nb::cast<ptx::Label>(value);
  if (nb::isinstance<ptx::Function>(value)) return nb::cast<ptx::Function>(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  const std::optional<Number> number = number_in(value);
  if (!number) fail(ErrorKind::usage, "{} is not an operand", nb::repr(value).c_str());
  if (const double* real = std::get_if<double>(&*number))
    return mnemonic.ends_with("32") ? Operand(static_cast<float>(*real)) : Operand(*real);
  const Integer whole = to_integer(*number);
  return whole < 0 ? Operand(static_cast<std::int64_t>(whole))
                   : Operand(static_cast<std::uint64_t>(whole));
}

std::vector<Operand> operands_of(const nb::args& values, std::string_view mnemonic = {}) {
  std::vector<Operand> operands;
  for (const nb::handle value : values) operands.push_back(operand_of(value, mnemonic));
  return operands;
}

template <class Handle>
nb::class_<Handle> comparable(const nb::module_& module, const char* name) {
  nb::class_<Handle> type(module, name);
  type.def("__eq__", [](const Handle& a, const Handle& b) { return a == b; }, nb::is_operator());
  return type;
}

/// It can be the key of a dict, and prints as `text`.
template <class Handle>
nb::class_<Handle> keyed(const nb::module_& module, const char* name,
                         std::string (Handle::*text)() const) {
  return comparable<Handle>(module, name)
      .def("__hash__",
           [](const Handle& self) { return self.ref().function * 65599LL + self.ref().id; })
      .def("__str__", [text](const Handle& self) { return decoded((self.*text)()); })
      .def("__repr__", [name, text](const Handle& self) {
        constexpr bool is_long = std::is_same_v<Handle, ptx::Module>;
        return decoded(is_long ? "<Module>" : fmt::format("<{} {}>", name, (self.*text)()));
      });
}

void bind_names(const nb::module_& module) {
  using ptx::Label;
  using ptx::Location;
  using ptx::Register;
  using ptx::Variable;
  comparable<Location>(module, "Location")
      .def(nb::init<std::string, std::uint32_t, std::uint32_t>(), "file"_a, "line"_a,
           "column"_a = 0)
      .def_ro("file", &Location::file)
      .def_ro("line", &Location::line)
      .def_ro("column", &Location::column)
      .def("__repr__", [](const Location& self) {
        return fmt::format("{}:{}:{}", self.file, self.line, self.column);
      });
  keyed(module, "Register", &Register::name)
      .def_prop_ro("name", &Register::name)
      .def_prop_ro("type", &Register::type)
      .def_prop_ro("definitions", &Register::definitions)
      .def_prop_ro("uses", &Register::uses);
  keyed(module, "Variable", &Variable::name)
      .def_prop_ro("name", &Variable::name)
      .def_prop_ro("space", &Variable::space)
      .def_prop_ro("type", &Variable::type)
      .def_prop_ro("bytes", &Variable::bytes)
      .def_prop_ro("alignment", &Variable::alignment);
  keyed(module, "Label", &Label::name)
      .def_prop_ro("name", &Label::name)
      .def_prop_ro("instruction", &Label::instruction);
}

void bind_operands(const nb::module_& module) {
  static constexpr std::array kinds = {"reg",      "special",  "integer", "floating",
                                       "variable", "function", "label",   "address",
                                       "vector",   "list",     "other"};
  nb::class_<Operand>(module, "Operand")
      .def_static(
          "address",
          [](nb::handle base, std::int64_t offset) {
            return Operand::address(operand_of(base), offset);
          },
          "base"_a, "offset"_a = 0)
      .def_static("vector",
                  [](const nb::args& values) { return Operand::vector(operands_of(values)); })
      .def_static("list", [](const nb::args& values) { return Operand::list(operands_of(values)); })
      .def_prop_ro("kind",
                   [](const Operand& self) { return kinds.at(static_cast<int>(self.kind())); })
      .def_prop_ro("text", &Operand::text)
      .def_prop_ro("value", &Operand::value)
      .def_prop_ro("elements", &Operand::elements)
      .def_prop_ro("is_negated", &Operand::is_negated)
      .def_prop_ro("selector", &Operand::selector)
      .def_prop_ro("as_register", &Operand::as_register)
      .def_prop_ro("as_variable", &Operand::as_variable)
      .def_prop_ro("as_label", &Operand::as_label)
      .def_prop_ro("as_function", &Operand::as_function)
      .def("__str__", &Operand::text)
      .def("__repr__",
           [](const Operand& self) { return fmt::format("<Operand {}>", self.text()); });
  nb::class_<ptx::MemoryAccess>(module, "MemoryAccess")
      .def_ro("address", &ptx::MemoryAccess::address)
      .def_ro("space", &ptx::MemoryAccess::space)
      .def_ro("reads", &ptx::MemoryAccess::reads)
      .def_ro("writes", &ptx::MemoryAccess::writes)
      .def_ro("bytes", &ptx::MemoryAccess::bytes);
}

void bind_instructions(const nb::module_& module) {
  keyed(module, "Instruction", &Instruction::text)
      .def_prop_ro("text", &Instruction::text)
      .def_prop_ro("mnemonic", &Instruction::mnemonic)
      .def_prop_ro("opcode", &Instruction::opcode)
      .def_prop_ro("modifiers", &Instruction::modifiers)
      .def_prop_ro("operands", &Instruction::operands)
      .def_prop_ro("guard", &Instruction::guard)
      .def_prop_ro("is_guard_negated", &Instruction::is_guard_negated)
      .def_prop_ro("reads", &Instruction::reads)
      .def_prop_ro("writes", &Instruction::writes)
      .def_prop_ro("accesses", &Instruction::accesses)
      .def_prop_ro("ends_block", &Instruction::ends_block)
      .def_prop_ro("is_collective", &Instruction::is_collective)
      .def_prop_ro("flops", &Instruction::flops)
      .def_prop_ro("has_side_effects", &Instruction::has_side_effects)
      .def_prop_ro("users", &Instruction::users)
      .def_prop_ro("function", &Instruction::function)
      .def_prop_ro("block", &Instruction::block)
      .def_prop_ro("next", &Instruction::next)
      .def_prop_ro("previous", &Instruction::previous)
      .def_prop_ro("line", &Instruction::line)
      .def_prop_ro("source", &Instruction::source)
      .def_prop_ro("inlined_at", &Instruction::inlined_at)
      .def_prop_ro("is_removed", &Instruction::is_removed)
      .def("has", &Instruction::has)
      .def("definitions_of", &Instruction::definitions_of)
      .def("replace", &Instruction::replace)
      .def("set_mnemonic", &Instruction::set_mnemonic)
      .def("set_operand",
           [](const Instruction& self, std::size_t index, nb::handle value) {
             self.set_operand(index, operand_of(value, self.mnemonic()));
           })
      .def("set_guard", &Instruction::set_guard, "predicate"_a.none(), "negated"_a = false)
      .def("replace_reads", &Instruction::replace_reads)
      .def("replace_writes", &Instruction::replace_writes)
      .def("set_source", &Instruction::set_source)
      .def("split_block", &Instruction::split_block)
      .def("remove", &Instruction::remove);
}

void bind_structure(const nb::module_& module) {
  using ptx::Block;
  using ptx::Function;
  using ptx::Loop;
  comparable<Block>(module, "Block")
      .def_prop_ro("index", &Block::index)
      .def_prop_ro("instructions", &Block::instructions)
      .def_prop_ro("successors", &Block::successors)
      .def_prop_ro("predecessors", &Block::predecessors)
      .def_prop_ro("loop", &Block::loop)
      .def_prop_ro("label", &Block::label)
      .def("dominates", &Block::dominates)
      .attr("__hash__") = nb::none();
  comparable<Loop>(module, "Loop")
      .def_prop_ro("header", &Loop::header)
      .def_prop_ro("blocks", &Loop::blocks)
      .def_prop_ro("parent", &Loop::parent)
      .def_prop_ro("depth", &Loop::depth)
      .attr("__hash__") = nb::none();
  keyed(module, "Function", &Function::name)
      .def_prop_ro("name", &Function::name)
      .def_prop_ro("is_kernel", &Function::is_kernel)
      .def_prop_ro("is_defined", &Function::is_defined)
      .def_prop_ro("module", &Function::module)
      .def_prop_ro("parameters", &Function::parameters)
      .def_prop_ro("results", &Function::results)
      .def_prop_ro("variables", &Function::variables)
      .def_prop_ro("registers", &Function::registers)
      .def_prop_ro("labels", &Function::labels)
      .def_prop_ro("instructions", &Function::instructions)
      .def_prop_ro("blocks", &Function::blocks)
      .def_prop_ro("loops", &Function::loops)
      .def("new_register", &Function::new_register)
      .def("new_label", &Function::new_label, "hint"_a = "")
      .def("add_parameter", &Function::add_parameter)
      .def("add_variable", &Function::add_variable)
      .def("add_directive", &Function::add_directive);
  keyed(module, "Module", &ptx::Module::text)
      .def_prop_ro("text", &ptx::Module::text)
      .def_prop_ro("version", &ptx::Module::version)
      .def_prop_ro("target", &ptx::Module::target)
      .def_prop_ro("warnings", &ptx::Module::warnings)
      .def_prop_ro("functions", &ptx::Module::functions)
      .def_prop_ro("kernels", &ptx::Module::kernels)
      .def_prop_ro("variables", &ptx::Module::variables)
      .def("verify", &ptx::Module::verify)
      .def("function", &ptx::Module::function)
      .def("new_name", &ptx::Module::new_name)
      .def("add_kernel", &ptx::Module::add_kernel)
      .def("add_function", &ptx::Module::add_function)
      .def("add_variable", &ptx::Module::add_variable);
}

void bind_builder(const nb::module_& module) {
  nb::class_<Builder>(module, "Builder")
      .def_static("before", &Builder::before)
      .def_static("after", &Builder::after)
      .def_static("at_start", nb::overload_cast<const ptx::Function&>(&Builder::at_start))
      .def_static("at_start", nb::overload_cast<const ptx::Block&>(&Builder::at_start))
      .def_static("at_end", nb::overload_cast<const ptx::Function&>(&Builder::at_end))
      .def_static("at_end", nb::overload_cast<const ptx::Block&>(&Builder::at_end))
      .def("emit",
           [](const Builder& self, std::string_view mnemonic, const nb::args& values) {
             return self.emit(mnemonic, operands_of(values, mnemonic));
           })
      .def("compute",
           [](const Builder& self, std::string_view mnemonic, const nb::args& values) {
             return self.compute(mnemonic, operands_of(values, mnemonic));
           })
      .def("insert", &Builder::insert)
      .def("place", &Builder::place)
      .def("move", &Builder::move)
      .def("copy", &Builder::copy)
      .def("when", &Builder::when)
      .def("unless", &Builder::unless)
      .def("set_source", &Builder::set_source)
      .def_prop_ro("function", &Builder::function);
}

}  // namespace

void bind_editor(nb::module_ module) {
  bind_names(module);
  bind_operands(module);
  bind_instructions(module);
  bind_structure(module);
  bind_builder(module);
  module.def("parse", ptx::parse, "text"_a, "name"_a = "<ptx>");
  module.def("new_module", ptx::new_module, "target"_a = "sm_75", "version"_a = "9.0");
}

}  // namespace ptxlab::python

#include "ptx/probes/probed_module.hpp"

#include "ptx/edit/extract.hpp"
#include "ptx/edit/register_cap.hpp"
#include "ptx/ir/effects.hpp"
#include "ptx/probes/call_sequences.hpp"
#include "ptx/probes/contractions.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/availability.hpp"
#include "ptx/syntax/parser.hpp"
#include "ptx/syntax/printer.hpp"

namespace ptxlab::probes {
namespace {

constexpr std::string_view helper_prefix = "ptxlab_probe_";

const ir::Operand& callee_of(const ir::Instruction& call) {
  return call.operands[call.operands[0].kind == ir::Operand::Kind::list ? 1 : 0];
}

bool calls_indirectly(const ir::Function& function) {
  return std::ranges::any_of(function.instructions, [](const ir::Instruction& instruction) {
    return instruction.opcode == ir::Opcode::call &&
           callee_of(instruction).kind != ir::Operand::Kind::function;
  });
}

bool names_function(const ir::Variable& variable) {
  return std::ranges::any_of(variable.initializers, [](const ir::Initializer& initializer) {
    return initializer.value.kind == ir::Operand::Kind::function;
  });
}

/// An indirect call may be given a pointer that any of these made. They must stay in the module,
/// or ptxas would leave the kernel too few registers and too little stack for that callee.
ir::Dependencies address_takers(const ir::Module& module) {
  const auto takes_address = [](const ir::Instruction& instruction) {
    return instruction.opcode != ir::Opcode::call &&
           std::ranges::count(instruction.operands, ir::Operand::Kind::function,
                              &ir::Operand::kind) != 0;
  };
  ir::Dependencies takers;
  for (std::uint32_t i = 0; i < module.functions.size(); ++i) {
    if (std::ranges::any_of(module.functions[i].instructions, takes_address))
      takers.functions.push_back(i);
  }
  for (std::uint32_t i = 0; i < module.variables.size(); ++i) {
    if (names_function(module.variables[i])) takers.variables.push_back(i);
  }
  return takers;
}

bool has_instruction(const ir::Module& module, const auto& test) {
  return std::ranges::any_of(module.functions, [&](const ir::Function& function) {
    return std::ranges::any_of(function.instructions, test);
  });
}

/// The module's version and target need not allow the tests for other windows.
std::string for_windows_of(const ir::Module& module, bool has_cluster_window, std::string helpers) {
  if (!has_cluster_window) {
    helpers = replace_all(replace_all(helpers, "::cluster", ""), "call ptxlab_probe_cluster",
                          "call ptxlab_probe_shared");
  }
  const bool has_parameter_window = has_instruction(module, [](const ir::Instruction& one) {
    return one.opcode == ir::Opcode::cvta && one.space() == ir::Space::param;
  });
  return has_parameter_window ? helpers : replace_all(helpers, "isspacep.param", "isspacep.const");
}

void check_can_be_copied(const Target& target, Place place) {
  const ir::Function& function = target.module.functions[place.function];
  const ir::Instruction& instruction = function.instructions[place.instruction];
  const auto refuse_if = [&](bool holds, std::string_view why) {
    if (holds) refuse(target.module, place, why);
  };
  refuse_if(instruction.opcode == ir::Opcode::unknown, "ptxlab does not know what it does");
  for (const ir::Operand& operand : instruction.operands) {
    const ir::Operand* base = &operand;
    bool is_indexed = false;
    for (; !base->elements.empty(); base = base->elements.data())
      is_indexed |= base->kind == ir::Operand::Kind::indexed;
    const ir::Variable* variable = variable_of(target.module, function, *base);
    refuse_if(variable != nullptr && variable->space == ir::Space::global &&
                  (base->kind == ir::Operand::Kind::variable || is_indexed),
              "it indexes a global variable by name, or uses one that a function declares");
    refuse_if(
        base->kind == ir::Operand::Kind::module_variable && variable->space == ir::Space::local,
        "it uses a local variable of the module, which cannot go with calls");
  }
  refuse_if(instruction.type() == ir::Type::f64 &&
                std::ranges::count(target.module.targets, "map_f64_to_f32") != 0,
            "a newer target cannot map it to single precision");
  if (instruction.opcode != ir::Opcode::call) return;
  const ir::Operand& callee = callee_of(instruction);
  refuse_if(callee.kind == ir::Operand::Kind::function &&
                contains(target.module.functions[callee.index].name, "Launch") &&
                !target.module.functions[callee.index].defined,
            "the kernels that it launches would go unseen");
}

/// `match.sync` and `activemask` need these. A later version would refuse `shfl` without `.sync`.
void allow_collectives(ir::Module& module) {
  module.version = std::max(module.version, 63U);
  if (target_number(module) < 70) module.targets.front() = "sm_70";
  std::erase(module.targets, "map_f64_to_f32");
}

}  // namespace

std::vector<std::string> shared_variables(const ir::Module& module, ir::Space space) {
  std::vector<std::string> names;
  for (const ir::Variable& variable : module.variables) {
    if (variable.space == space && variable.size() != 0 && !names_function(variable))
      names.push_back(variable.name);
  }
  return names;
}

void refuse(const ir::Module& module, Place place, std::string_view why) {
  const ir::Function& function = module.functions[place.function];
  const ir::Instruction& instruction = function.instructions[place.instruction];
  fail(ErrorKind::unsupported, "cannot probe '{}' at PTX line {}: {}",
       ir::mnemonic(module, instruction), instruction.position.line, why);
}

ProbedModule::ProbedModule(const Target& target, std::string_view helpers,
                           std::uint32_t setting_count)
    : target_(target),
      maps_cluster_addresses_(has_instruction(
          target.module,
          [](const ir::Instruction& one) { return one.opcode == ir::Opcode::mapa; })),
      module_(ptx::parse(
          target.text + "\n" +
          for_windows_of(target.module, maps_cluster_addresses_, std::string(helpers)))) {
  const ir::Module& original = target.module;
  if (original.address_size == 32)
    fail(ErrorKind::unsupported, "cannot probe a module whose addresses have 32 bits");
  std::uint64_t constant_bytes = setting_count * sizeof(std::uint64_t);
  for (const ir::Variable& variable : original.variables)
    constant_bytes +=
        variable.space == ir::Space::constant ? variable.size() + variable.alignment() : 0;
  settings_space_ = constant_bytes <= 64 << 10 ? "const" : "global";
  module_.add_variable(
      fmt::format(".visible .{} .u64 {}[{}]", settings_space_, settings_name, setting_count));

  std::vector<std::uint32_t> needed = ir::dependencies_of(original, target.kernel).functions;
  calls_indirectly_ = std::ranges::any_of(
      needed, [&](std::uint32_t index) { return calls_indirectly(original.functions[index]); });
  const std::vector<ptx::Function> handles = module_.functions();
  for (std::uint32_t index = 0; index < handles.size(); ++index) {
    const ptx::Function& handle = handles[index];
    if (index >= original.functions.size()) {
      helpers_.emplace(handle.name().substr(helper_prefix.size()), handle);
      continue;
    }
    const ir::Function& function = original.functions[index];
    const bool may_run = function.is_kernel
                             ? index == target.kernel
                             : calls_indirectly_ || std::ranges::binary_search(needed, index);
    if (!function.defined || !may_run) continue;
    for (std::uint32_t i = 0; i < function.instructions.size(); ++i)
      check_can_be_copied(target, {index, i});
    functions_.push_back(
        {index, function, ir::build_cfg(function), handle, handle.instructions(),
         ptx::Builder::at_start(handle),
         std::ranges::any_of(function.instructions,
                             [](const ir::Instruction& one) { return one.has(ir::Flag::cc); })});
  }
}

ptx::Register ProbedModule::setting(const ptx::Builder& at, std::uint32_t index) const {
  return at.compute("ld." + settings_space_ + ".u64",
                    ptx::Operand::address(settings_name, index * sizeof(std::uint64_t)));
}

void ProbedModule::call(const ProbedFunction& from, const ptx::Builder& at, std::string_view name,
                        const std::vector<ptx::Operand>& arguments,
                        const std::optional<ptx::Register>& guard,
                        const std::optional<ptx::Register>& result) const {
  std::vector<ptx::Operand> operands = {helpers_.find(name)->second, ptx::Operand::list(arguments)};
  if (result) operands.insert(operands.begin(), ptx::Operand::list({*result}));
  // The carry flag need not outlast a call.
  std::optional<ptx::Register> carry;
  if (from.uses_carry) carry = at.compute("addc.u32", 0, 0);
  (guard ? at.when(*guard) : at).emit("call", operands);
  if (carry) at.emit("add.cc.u32", *carry, *carry, -1);
}

void ProbedModule::refuse(Place place, std::string_view why) const {
  probes::refuse(target_.module, place, why);
}

void ProbedModule::share_globals(const ProbedFunction& function) const {
  for (const ptx::Instruction& instruction : function.handle.instructions()) {
    const std::vector<ptx::Operand> operands = instruction.operands();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const ptx::Operand& operand = operands[i];
      const bool in_brackets =
          operand.kind() == ptx::Operand::Kind::address && !operand.elements().empty();
      const auto variable = (in_brackets ? operand.elements()[0] : operand).as_variable();
      if (!variable || variable->space() != "global" || !target_.globals.contains(variable->name()))
        continue;
      const ptx::Register address =
          ptx::Builder::before(instruction)
              .compute("mov.u64", target_.globals.at(variable->name()) + operand.value());
      const std::vector<ptx::Operand>& parts = operand.elements();
      if (parts.size() > 1) {  // A tensor map, with coordinates.
        instruction.set_operand(i, fmt::format("[{}, {}]", address.name(), parts[1].text()));
      } else {
        instruction.set_operand(i, in_brackets ? ptx::Operand::address(address) : address);
      }
    }
  }
}

std::string ProbedModule::finish(RegisterPool pool) const {
  for (const ProbedFunction& function : functions_) {
    if (target_.is_contracted) pin_contractions(target_.module, function);
    if (!target_.globals.empty()) share_globals(function);
    close_call_sequences(function);
    for (std::uint32_t i = 0; i < function.size() && pool == RegisterPool::dropped; ++i) {
      if (function.original.instructions[i].opcode == ir::Opcode::setmaxnreg)
        function.instructions[i].remove();
    }
  }
  std::vector<ir::Diagnostic> warnings;
  ir::Module probed = ir::parse(module_.text(), {.warnings = &warnings});
  const std::string& name = target_.module.functions[target_.kernel].name;
  const auto kernel = std::ranges::find(probed.functions, name, &ir::Function::name);
  if (target_.most_registers) ir::cap_registers(*kernel, *target_.most_registers);
  allow_collectives(probed);
  return ir::to_string(
      ir::extract(probed, kernel - probed.functions.begin(),
                  calls_indirectly_ ? address_takers(probed) : ir::Dependencies()));
}

}  // namespace ptxlab::probes

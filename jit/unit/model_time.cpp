#include "jit/unit/machine_arch.hpp"
#include "ptxlab/error.hpp"
#include "ptxlab/jit/assemble.hpp"
#include "ptxlab/jit/model.hpp"

namespace ptxlab::jit {

std::map<std::string, MachineCode> machine_code_of(const Unit& unit, const std::string& kernel) {
  Assembly assembly;
  try {
    assembly = assemble_unit(unit, kernel);
    disassemble(assembly);
  } catch (const Error&) {
    return std::move(assembly.functions);  // The model says what it had to do without.
  }
  return std::move(assembly.functions);
}

ModelledTime model_launch(const Unit& unit, const Profile& profile, ModelOptions options) {
  const std::map<std::string, MachineCode> machine_code = machine_code_of(unit, profile.kernel);
  options.gpu = &unit.gpu();
  options.machine_code = &machine_code;
  return model_time(profile, options);
}

}  // namespace ptxlab::jit

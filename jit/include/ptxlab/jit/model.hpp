// The timing model for a kernel file, with the machine code that ptxas makes of it.
#pragma once

#include "ptxlab/jit/unit.hpp"
#include "ptxlab/timing.hpp"

namespace ptxlab::jit {

/// Of one kernel, by its exact name, and of the functions that it calls. It has no SASS if nvdisasm
/// is missing, and is empty if ptxas is missing or refuses the module.
std::map<std::string, MachineCode> machine_code_of(const Unit& unit, const std::string& kernel);

/// Models a recorded launch of `unit` on the unit's GPU. It sets `gpu` and `machine_code`.
ModelledTime model_launch(const Unit& unit, const Profile& profile, ModelOptions options = {});

}  // namespace ptxlab::jit

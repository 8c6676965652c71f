#pragma once

#include "jit/toolkit/architecture.hpp"
#include "ptx/gpu/card.hpp"
#include "ptxlab/jit/assemble.hpp"
#include "ptxlab/jit/unit.hpp"

namespace ptxlab::jit {

inline std::string machine_arch(const Unit& unit) {
  return unit.arch().empty() ? assembler_target(unit.ptx(), compute_capability(unit.gpu()))
                             : unit.arch();
}

/// Listings and the timing model assemble alike, so that they share the cached result.
inline Assembly assemble_unit(const Unit& unit, const std::string& kernel) {
  return assemble(unit.ptx(),
                  {unit.ptx_name(), machine_arch(unit), kernel, true, unit.ptxas_options()});
}

}  // namespace ptxlab::jit

// Inspects a compiled file that has no PTX, from its cubins.
#pragma once

#include "ptxlab/jit/inspect.hpp"

namespace ptxlab::jit {

enum class Wanted : std::uint8_t {
  resources,  ///< No instructions, so nothing is disassembled.
  table,      ///< As `listing`; but a library's table is read from its cubins even if it has PTX.
  listing,    ///< Instructions, unless there are a hundred kernels and none is chosen.
  every_listing,  ///< Instructions, however many kernels there are.
};

/// Empty if the file is not compiled, or has PTX for what is wanted.
std::optional<Inspection> inspect_machine_code(const Source& file, const UnitOptions& options,
                                               Wanted wanted);

/// From this many on, a file's kernels start with a table.
inline constexpr std::size_t many_kernels = 10;

}  // namespace ptxlab::jit

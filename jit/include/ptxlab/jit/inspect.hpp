// Everything that can be said about a kernel file without running it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ptxlab/annotate.hpp"
#include "ptxlab/jit/unit.hpp"

namespace ptxlab::jit {

struct InspectOptions {
  std::string kernel;     ///< An exact name, in place of the unit's selected kernel.
  bool resources = true;  ///< Ask ptxas for registers, spills and shared memory.
  bool sass = false;      ///< Keep the machine code. Without this it still informs the advice.
  bool fates = false;     ///< Read the machine code even if there is no advice for it to inform.
};

struct FunctionDetails {
  std::vector<std::string> parameter_names;  ///< As in the source; empty if they were not found.
  std::optional<OccupancyQuery> occupancy;   ///< For a kernel whose resources are known.
  std::vector<SassInstruction> sass;         ///< In address order.
};

struct Inspection {
  std::string name;  ///< Of the file.
  Report report;
  /// The lines of each source file that the report names and that could be read.
  std::map<std::string, std::vector<std::string>> sources;
  std::map<std::string, FunctionDetails> details;  ///< For each function, by its exact name.
  const GpuModel* gpu = nullptr;
  std::string machine_arch;  ///< What ptxas assembled for; empty if it did not.
  bool has_sass = false;
  std::vector<std::string> notes;  ///< What is missing from the report, and why.
  /// A message for each condition of `--fail-if` that holds; unset if none was given.
  std::optional<std::vector<std::string>> failed_conditions;
  bool is_machine_code = false;  ///< The file has no PTX, so the report's instructions are SASS.
  std::map<std::string, MachineCode> machine_code;  ///< With `fates`, or if the SASS was read.
};

/// Predictions use what the unit knows of each kernel's launch. If ptxas or nvdisasm is missing or
/// refuses the module, the report goes without its part, and a note says so.
Inspection inspect(const Unit& unit, const InspectOptions& options = {});

}  // namespace ptxlab::jit

#include "ptxlab/jit/inspect.hpp"

#include <algorithm>

#include "jit/unit/machine_arch.hpp"
#include "jit/unit/machine_file.hpp"
#include "jit/unit/parameters.hpp"
#include "jit/unit/source_lines.hpp"
#include "ptx/analysis/inspect.hpp"
#include "ptx/edit/extract.hpp"
#include "ptx/edit/register_cap.hpp"
#include "ptx/gpu/card.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/printer.hpp"
#include "ptxlab/jit/assemble.hpp"
#include "runtime/harness/arguments.hpp"
#include "runtime/wrapper/kernel_names.hpp"

namespace ptxlab::jit {
namespace {

/// Sets the parts of `options` that differ from kernel to kernel.
void describe_launch(const Unit& unit, const Headings& headings, const ptx::Signature& kernel,
                     AnnotateOptions& options) {
  const LaunchSpec launch = unit.launch_of(kernel.name);
  const auto extent = [&](std::string_view flag, const std::string& text) {
    std::optional<std::array<std::uint32_t, 3>> result;
    if (text.empty()) return result;
    const Dim3 size = evaluate_dim3(flag, text, launch.definitions);
    return result = std::array{size.x, size.y, size.z};
  };
  options.block = extent("--block", launch.block);
  options.grid = extent("--grid", launch.grid);
  options.dynamic_shared_bytes = evaluate_shared(launch);
  options.arguments = scalar_arguments(launch, kernel);
  options.parameter_names = parameter_names(headings, kernel);
  options.points_to_numbers = points_to_numbers(headings, kernel);
}

/// Fills in the report and the details. `selected` is one kernel's exact name, or empty for all.
void analyse(const Unit& unit, const std::string& selected, const Assembly& assembly,
             const std::vector<std::string>& with_fields, Inspection& inspection) {
  std::vector<ptx::Signature> kernels = ir::scan_kernels(unit.ptx());
  if (!selected.empty()) kernels = {find_kernel(kernels, selected)};
  AnnotateOptions common{.file_name = unit.ptx_name(),
                         .kernel = selected,
                         .gpu = &unit.gpu(),
                         .machine_code = assembly.functions};
  const Headings headings = headings_in(unit.source());
  if (!kernels.empty()) {
    describe_launch(unit, headings, kernels.front(), common);
    common.array_rows =
        shared_array_rows(unit.source(), unit.launch_of(kernels.front().name).definitions);
  }
  std::map<std::string_view, const ptx::Signature*> signatures;
  for (const ptx::Signature& kernel : kernels) signatures[kernel.name] = &kernel;
  std::map<std::string, std::uint32_t> dynamic_shared_bytes;
  std::map<std::string, Unit::FieldNames> field_names = unit.field_names(with_fields);
  inspection.report =
      ir::annotate_each(unit.ptx(), common, [&](const std::string& kernel, AnnotateOptions& own) {
        describe_launch(unit, headings, *signatures.at(kernel), own);
        own.field_names = std::move(field_names[kernel]);
        inspection.details[kernel] = {own.parameter_names};
        dynamic_shared_bytes[kernel] = own.dynamic_shared_bytes;
      });
  for (const FunctionReport& kernel : inspection.report.kernels) {
    if (!kernel.resources) continue;
    inspection.details[kernel.name].occupancy =
        ir::occupancy_query(kernel.block, *kernel.resources, dynamic_shared_bytes[kernel.name]);
  }
  for (const FunctionReport& function : inspection.report.functions) {
    inspection.details.try_emplace(function.name);
  }
}

/// Whether machine code could change what is said: ptxas mends some of what advice is about, and
/// decides whether a `mul` and an `add` are fused.
bool depends_on_sass(const FunctionReport& function) {
  return !function.advice.empty() ||
         std::ranges::any_of(function.instructions, [](const InstructionReport& instruction) {
           const Prediction& predicted = instruction.predicted;
           return !predicted.summary.empty() && !predicted.access && !predicted.divergent;
         });
}

/// Those whose addresses have a member of a struct in them. Learning its name takes another
/// compile, which is not worth it for a library's vast structs.
std::vector<std::string> kernels_with_fields(const Unit& unit, const Report& report) {
  std::vector<std::string> names;
  for (const FunctionReport& kernel : report.kernels) {
    const auto has_field = [](const InstructionReport& row) {
      return row.predicted.access && contains(row.predicted.access->address, "@");
    };
    if (unit.source().language == Language::cuda && names.size() < 8 &&
        std::ranges::any_of(kernel.instructions, has_field) &&
        std::ranges::all_of(kernel.params,
                            [](const ParameterReport& one) { return one.size <= 256; }))
      names.push_back(kernel.name);
  }
  return names;
}

/// Assembles a kernel with the most registers of each lower occupancy, until nothing spills.
std::vector<Resources> try_more_registers(const Unit& unit, const Inspection& inspection,
                                          const FunctionReport& kernel) {
  constexpr std::uint32_t most_registers = 255;
  std::vector<Resources> tried;
  std::optional<OccupancyQuery> query = inspection.details.at(kernel.name).occupancy;
  if (!query) return tried;
  const auto blocks_with = [&](std::uint32_t registers) {
    query->registers = registers;
    return registers > most_registers ? 0 : occupancy(unit.gpu(), *query).blocks_per_sm;
  };
  ir::Module module = ir::extract(*inspection.report.module, kernel.index);
  ir::Function& entry = *std::ranges::find(module.functions, kernel.name, &ir::Function::name);
  std::vector<std::string> options = unit.ptxas_options();
  std::erase_if(options,
                [](const std::string& option) { return contains(option, "maxrregcount"); });
  for (std::uint32_t cap = query->registers + 1; tried.size() < 4 && blocks_with(cap) != 0; ++cap) {
    if (blocks_with(cap + 1) == blocks_with(cap)) continue;
    ir::cap_registers(entry, cap);
    tried.push_back(assemble(ir::to_string(module),
                             {unit.ptx_name(), inspection.machine_arch, {}, false, options})
                        .functions[kernel.name]
                        .resources.value_or(Resources()));
    if (tried.back().spill_bytes == 0) break;
  }
  return tried;
}

void hide_sass(Report& report) {
  for (auto* functions : {&report.kernels, &report.functions}) {
    for (FunctionReport& function : *functions) {
      for (InstructionReport& instruction : function.instructions) {
        instruction.sass.clear();
        instruction.schedule.clear();
      }
    }
  }
}

}  // namespace

Inspection inspect(const Unit& unit, const InspectOptions& options) {
  Inspection inspection{.name = unit.source().name, .gpu = &unit.gpu()};
  const std::string& kernel = options.kernel.empty() ? unit.selected_kernel() : options.kernel;
  const auto succeeds = [&](std::string_view consequence, const auto& step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      inspection.notes.push_back(fmt::format("{}: {}", consequence, error.what()));
      return false;
    }
  };

  Assembly assembly;
  const bool assembled =
      (options.resources || options.sass) && succeeds("no resources or SASS", [&] {
        assembly = assemble_unit(unit, kernel);
        inspection.machine_arch = machine_arch(unit);
      });
  analyse(unit, kernel, assembly, {}, inspection);

  // What follows takes longer than all the rest, so each part runs only if it has something to add.
  const Report& report = inspection.report;
  const bool wanted = options.sass || options.fates ||
                      std::ranges::any_of(report.kernels, depends_on_sass) ||
                      std::ranges::any_of(report.functions, depends_on_sass);
  const bool disassembled =
      assembled && wanted &&
      succeeds("no SASS, so the advice may include problems that ptxas fixes itself",
               [&] { disassemble(assembly); });
  const bool tries_caps =
      report.kernels.size() < many_kernels &&
      std::ranges::any_of(
          report.kernels, [](const FunctionReport& one) { return one.spills.has_value(); });
  for (const FunctionReport& one : report.kernels) {
    if (!tries_caps || !one.spills) continue;
    succeeds("no other register caps were tried", [&] {
      assembly.functions[one.name].with_more_registers = try_more_registers(unit, inspection, one);
    });
  }
  const std::vector<std::string> with_fields = kernels_with_fields(unit, report);
  if (disassembled || tries_caps || !with_fields.empty())
    analyse(unit, kernel, assembly, with_fields, inspection);
  inspection.has_sass = options.sass && disassembled;
  if (inspection.has_sass) {
    for (auto& [name, details] : inspection.details) details.sass = assembly.functions[name].sass;
  } else {
    hide_sass(inspection.report);
  }

  if (disassembled || options.fates) inspection.machine_code = std::move(assembly.functions);
  if (report.kernels.empty()) inspection.notes.emplace_back(no_kernel_message);
  inspection.sources = attach_sources(inspection.report, unit.source());
  return inspection;
}

}  // namespace ptxlab::jit

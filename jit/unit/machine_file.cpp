#include "jit/unit/machine_file.hpp"

#include <algorithm>

#include "jit/toolkit/architecture.hpp"
#include "jit/toolkit/ptxas.hpp"
#include "jit/toolkit/tool_output.hpp"
#include "jit/unit/source_lines.hpp"
#include "ptx/analysis/inspect.hpp"
#include "ptx/analysis/machine_code.hpp"
#include "ptx/gpu/card.hpp"
#include "ptx/image/elf.hpp"
#include "ptx/image/image.hpp"
#include "ptx/support/fail.hpp"
#include "runtime/harness/arguments.hpp"
#include "runtime/wrapper/kernel_names.hpp"

namespace ptxlab::jit {
namespace {

/// From this many kernels on, disassembling or assembling them all takes too long to wait for.
constexpr std::size_t library_kernels = 100;

bool image_has_ptx(std::string_view image) {
  try {
    ir::ptx_of_image(image, 0);
    return true;
  } catch (const ir::ImageError& error) {
    if (error.reason() != ir::ImageError::Reason::machine_code_only) throw;
    return false;
  }
}

std::optional<std::string> cubin_for(std::string_view image, unsigned sm) {
  std::optional<std::string> cubin = ir::cubin_of_image(image, sm);
  return cubin ? cubin : ir::any_cubin_of_image(image);
}

/// A library's cubins would not all fit in memory, so this keeps only what they say.
struct Catalogue {
  struct Entry {
    std::string_view image;
    ir::CubinSymbols::Needs needs;
    std::uint32_t registers = 0;
    unsigned sm = 0;
  };
  std::vector<ptx::Signature> kernels;
  std::map<std::string, Entry> entries;

  Catalogue(const Source& file, unsigned sm) {
    for (const ir::EmbeddedImage& image : ir::images_in(file.text)) {
      const std::optional<std::string> cubin = cubin_for(image.bytes, sm);
      if (!cubin) continue;
      ir::CubinSymbols symbols = ir::symbols_of_cubin(*cubin);
      for (ptx::Signature& kernel : symbols.kernels) {
        const Entry entry{image.bytes, symbols.needs.at(kernel.name),
                          symbols.registers[kernel.name], ir::image::architecture_of_cubin(*cubin)};
        const auto [place, is_new] = entries.try_emplace(kernel.name, entry);
        if (entry.sm <= sm && (place->second.sm > sm || entry.sm > place->second.sm))
          place->second = entry;
        if (is_new) kernels.push_back(std::move(kernel));
      }
    }
  }
};

void add_occupancy(const LaunchSpec& launch, std::uint32_t most_threads, const Resources& resources,
                   FunctionReport& kernel, Inspection& inspection) {
  kernel.block_assumed = launch.block.empty();
  const Dim3 block = kernel.block_assumed
                         ? Dim3(most_threads != 0 ? std::min(most_threads, 1024U) : 256)
                         : evaluate_dim3("--block", launch.block, launch.definitions);
  kernel.block = {block.x, block.y, block.z};
  if (!ir::is_launchable(kernel.block))
    fail(ErrorKind::usage, "--block: a block has 1,024 threads at most");
  const OccupancyQuery query =
      ir::occupancy_query(kernel.block, resources, evaluate_shared(launch));
  inspection.details[kernel.name].occupancy = query;
  kernel.occupancy = occupancy(*inspection.gpu, query);
}

/// Whether it has no PTX at all, or none for `kernel` if that is given.
bool has_only_machine_code(const Source& file, const std::string& kernel) {
  return concerning(file.name, [&] {
    bool has_ptx = false;
    const std::vector<ir::EmbeddedImage> images = ir::images_in(file.text);
    for (const ir::EmbeddedImage& image : images) {
      if (image_has_ptx(image.bytes)) {
        if (kernel.empty()) return false;
        has_ptx = true;
      } else if (const auto cubin =
                     kernel.empty() ? std::nullopt : ir::any_cubin_of_image(image.bytes);
                 cubin && !match_kernels(ir::symbols_of_cubin(*cubin).kernels, kernel).empty()) {
        return true;
      }
    }
    return !has_ptx && !images.empty();
  });
}

const GpuModel& model_in(const UnitOptions& options) {
  return options.gpu != nullptr ? *options.gpu : local_gpu_model();
}

unsigned architecture_in(const UnitOptions& options) {
  return options.compile.arch.empty() ? compute_capability(model_in(options))
                                      : Target::parse(options.compile.arch).number;
}

Inspection inspect_catalogue(const Source& file, const UnitOptions& options, Catalogue catalogue,
                             Wanted wanted) {
  const bool lists_all = wanted == Wanted::every_listing;
  const GpuModel& gpu = model_in(options);
  const unsigned sm = architecture_in(options);
  const std::string& chosen = options.launch.kernel;
  if (!chosen.empty()) catalogue.kernels = {find_kernel(catalogue.kernels, chosen)};
  LaunchSpec launch = options.launch;
  launch.definitions.insert(options.compile.defines.begin(), options.compile.defines.end());

  const unsigned built_for = catalogue.entries.at(catalogue.kernels[0].name).sm;
  Inspection inspection{
      .name = file.name,
      .report = {.target = fmt::format("sm_{}", built_for), .gpu = std::string(gpu.name)},
      .gpu = &gpu,
      .machine_arch = fmt::format("sm_{}", built_for),
      .is_machine_code = true};
  if (built_for / 10 != compute_capability(gpu) / 10U) {
    inspection.notes.push_back(
        fmt::format("the code is for sm_{}, which the {} cannot run; give --gpu for its occupancy",
                    built_for, gpu.name));
  }
  bool lists = lists_all || catalogue.kernels.size() < library_kernels;
  if (!lists)
    inspection.notes.emplace_back("choose a kernel with -k to see its instructions and spills");
  lists &= wanted != Wanted::resources;
  std::map<const char*, MachineCodeMap> listings;
  for (const ptx::Signature& signature : catalogue.kernels) {
    const auto& [image, needs, registers, own_sm] = catalogue.entries.at(signature.name);
    try {
      if (lists && !listings.contains(image.data())) {
        std::vector<std::string> how = {"--print-line-info-inline"};
        if (!chosen.empty()) how.push_back(fmt::format("--cuda-function-index={}", needs.symbol));
        read_sass(run_nvdisasm(cubin_for(image, sm).value_or(""), how), listings[image.data()]);
      }
    } catch (const Error& error) {
      if (lists_all) throw;
      inspection.notes.push_back(fmt::format("no SASS: {}", error.what()));
      lists = false;
    }
    MachineCode code = lists ? std::move(listings[image.data()][signature.name]) : MachineCode();
    const Resources resources{registers, needs.shared_bytes, 0, needs.stack_bytes, needs.barriers};
    code.resources = resources;
    FunctionReport& kernel =
        inspection.report.kernels.emplace_back(ir::list_machine_code(signature.name, code));
    for (const ir::Parameter& parameter : signature.parameters)
      kernel.params.push_back(
          {parameter.name, ir::type_name(parameter), parameter.offset, parameter.size});
    add_occupancy(launch, needs.most_threads, resources, kernel, inspection);
  }
  inspection.sources = attach_sources(inspection.report, file);
  return inspection;
}

}  // namespace

std::optional<Inspection> inspect_machine_code(const Source& file, const UnitOptions& options,
                                               Wanted wanted) {
  if (file.language != Language::compiled) return {};
  const auto read = [&] {
    return concerning(file.name, [&] { return Catalogue(file, architecture_in(options)); });
  };
  std::optional<Catalogue> catalogue;
  if (wanted == Wanted::table && options.launch.kernel.empty()) {
    catalogue = read();
    if (catalogue->kernels.size() >= library_kernels)
      return inspect_catalogue(file, options, std::move(*catalogue), wanted);
  }
  if (!has_only_machine_code(file, options.launch.kernel)) return {};
  if (!catalogue) catalogue = read();
  if (catalogue->kernels.empty()) fail(ErrorKind::input, "{}: it has no kernel", file.name);
  Inspection inspection = inspect_catalogue(file, options, std::move(*catalogue), wanted);
  inspection.notes.emplace_back(
      "there is no PTX, so this is the machine code, with no predictions or advice");
  return inspection;
}

}  // namespace ptxlab::jit

#include "tools/render/exec_report.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstring>
#include <mutex>
#include <numeric>

#include "jit/unit/machine_file.hpp"
#include "ptx/gpu/instruction_cost.hpp"
#include "ptx/support/parallel.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/signature.hpp"
#include "tools/exec/kernel_choice.hpp"

namespace ptxlab::render {
namespace {

std::string count_launches(std::uint64_t count) {
  return fmt::format("{} launch{}", with_commas(count), count == 1 ? "" : "es");
}

jit::Inspection inspect_kernel(const jit::ExecResult& result, const jit::ExecKernel& kernel,
                               bool resources) {
  const auto [x, y, z] = kernel.first.block;
  const jit::UnitOptions options{.launch = {.kernel = kernel.name,
                                            .block = fmt::format("{},{},{}", x, y, z),
                                            .shared = std::to_string(kernel.first.shared_bytes)},
                                 .launch_comments = false,
                                 .gpu = result.options.gpu};
  const jit::Source& module = result.modules.at(kernel.module);
  if (auto machine = jit::inspect_machine_code(module, options, jit::Wanted::listing))
    return std::move(*machine);
  return jit::inspect(jit::Unit(module, options), {.resources = resources});
}

}  // namespace

ExecReport::ExecReport(jit::ExecResult exec_result, bool resources)
    : result(std::move(exec_result)) {
  if (!result.options.profile) return;
  for (const jit::ExecKernel& kernel : result.kernels)
    inspections.push_back(inspect_kernel(result, kernel, resources));
}

void ExecReport::add_listings(bool resources) {
  constexpr std::size_t most_listings = 100;
  std::vector<std::size_t> chosen = slowest_first(result);
  std::erase_if(chosen, [&](std::size_t i) {
    const jit::ExecKernel& kernel = result.kernels[i];
    return result.modules.at(kernel.module).text.empty() ||
           !jit::is_chosen(kernel.name, result.options.kernels);
  });
  if (chosen.size() > most_listings) {
    chosen.resize(most_listings);
    result.notes.push_back(fmt::format(
        "Only the {} slowest kernels have listings; choose others with -k.", most_listings));
  }
  std::mutex mutex;
  in_parallel(chosen.size(), [&](std::size_t i) {
    const jit::ExecKernel& kernel = result.kernels[chosen[i]];
    try {
      jit::Inspection inspection = inspect_kernel(result, kernel, resources);
      const std::scoped_lock lock(mutex);
      listings.emplace(chosen[i], std::move(inspection));
    } catch (const Error& error) {
      const std::scoped_lock lock(mutex);
      result.notes.push_back(fmt::format("{} has no listing: {}", ir::brief_name(kernel.name),
                                         split_lines(error.what()).at(0)));
    }
  });
}

std::vector<std::size_t> slowest_first(const jit::ExecResult& result) {
  std::vector<std::size_t> order(result.kernels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t i) { return result.kernels[i].time_us.value_or(0); });
  return order;
}

std::string_view code_kind(const jit::ExecResult& result, const jit::ExecKernel& kernel) {
  if (kernel.has_ptx) return "PTX";
  return result.modules.at(kernel.module).text.empty() ? "none" : "SASS";
}

ProfiledKernel::ProfiledKernel(const ExecReport& report, std::size_t kernel,
                               const LaunchConfig& config, const Profile& profile)
    : inspection(report.inspections.at(kernel)),
      launch{{.device = "CPU device",
              .on_cpu = true,
              .kernel = profile.kernel,
              .config = config,
              .profile = profile}} {
  add_counts(inspection.report, profile);
}

std::string heading_of(const jit::ExecKernel& kernel) {
  return fmt::format("{}: {}, blocks of {}", ir::short_name(kernel.name),
                     count_launches(kernel.launches), to_string(kernel.first.block));
}

std::string describe_run(const jit::ExecResult& result) {
  const std::string ending =
      result.timed_out ? "ran out of time"
      : result.signal != 0
          ? fmt::format("was ended by signal {} ({})", result.signal, strsignal(result.signal))
          : fmt::format("exited with {}", result.exit_code);
  const std::string device =
      result.options.on_gpu ? result.device
                            : fmt::format("CPU device, emulating the {}", result.options.gpu->name);
  return fmt::format("{} on the {}. The program {}.", count_launches(result.launch_count), device,
                     ending);
}

std::vector<std::string> exec_notes(const jit::ExecResult& result) {
  std::vector<std::string> notes = result.notes;
  if (!result.foreign_runtime.empty()) {
    notes.push_back(fmt::format(
        "{} has NVIDIA's CUDA runtime linked in statically, and that works only with "
        "NVIDIA's driver. {}",
        result.foreign_runtime,
        contains(result.foreign_runtime, "-packages/")
            ? "The program must be built with 'nvcc -cudart shared'. Packages on the "
              "Driver API work: cuda.bindings.driver, cuda.core, PyCUDA and Numba."
            : "Static linking is nvcc's default: rebuild with 'nvcc -cudart shared', or give the "
              "source itself, as in 'ptxlab exec program.cu'."));
  }
  if (result.read_clock) {
    const GpuModel& gpu = result.options.gpu != nullptr ? *result.options.gpu : default_gpu_model();
    notes.push_back(fmt::format("A kernel read a clock: {}.",
                                describe_clock(result.options.modelled_clock, gpu)));
  }
  if (result.timed_out) {
    notes.push_back(fmt::format("The program did not finish in {} s, and was killed.",
                                result.options.timeout_seconds));
  }
  if (result.passed_instruction_limit) {
    notes.push_back(fmt::format("A launch was ended after {}.",
                                count_of(result.options.max_instructions, "warp instruction")));
  }
  if (result.options.check && result.signal == SIGSEGV) {
    notes.emplace_back(
        "Under --check, as on a GPU, host code that follows a pointer to device memory dies of a "
        "segmentation fault. Copy the data with cudaMemcpy, or use managed memory.");
  }
  return notes;
}

}  // namespace ptxlab::render

#include "tools/exec/gpu_collector.hpp"

#include <numeric>

#include "ptx/gpu/card.hpp"
#include "ptx/support/parallel.hpp"
#include "ptx/support/strings.hpp"
#include "tools/exec/gpu_code.hpp"
#include "tools/exec/module_files.hpp"

namespace ptxlab::jit {

void GpuCollector::add_image(std::uint64_t id, std::string bytes) {
  const std::string& name = digests_[id] = bytes.empty() ? "" : digest(bytes);
  images_.try_emplace(name, Image{std::move(bytes)});
}

void GpuCollector::add_function(FunctionMessage function) {
  functions_[function.id] = {&images_[digests_[function.image]], std::move(function.name)};
}

void GpuCollector::add_launches(const std::vector<GpuLaunchMessage>& launches) {
  for (const GpuLaunchMessage& report : launches) {
    const LaunchConfig config{report.grid, report.block, report.shared_bytes};
    const Position block = {report.block.x, report.block.y, report.block.z};
    const auto [known, is_new] = kernels_by_id_.try_emplace({report.function, block});
    if (is_new) {
      const auto& [image, name] = functions_.at(report.function);
      if (!image->module) {
        image->module = result_.modules.size();
        result_.modules.push_back({name});
      }
      known->second =
          kernels_.try_emplace({*image->module, name, block}, result_.kernels.size()).first->second;
      if (known->second == result_.kernels.size()) {
        result_.kernels.push_back({.module = *image->module,
                                   .name = name,
                                   .first = config,
                                   .resources = report.resources});
      }
    }
    ExecKernel& kernel = result_.kernels[known->second];
    ExecLaunch launch{known->second, config};
    if (report.time_ns) launch.time_us = static_cast<double>(*report.time_ns) / 1e3;
    untimed_ += report.time_ns ? 0 : 1;
    ++kernel.launches;
    kernel.graph_launches += report.is_in_graph ? 1 : 0;
    kernel.time_us = kernel.time_us.value_or(0) + launch.time_us.value_or(0);
    if (++result_.launch_count > ExecResult::listed_launches) continue;
    result_.launches.push_back(std::move(launch));
    ends_ns_.push_back(report.time_ns ? report.start_ns + *report.time_ns : UINT64_MAX);
  }
}

/// CUPTI promises no order.
void GpuCollector::sort_launches() {
  std::vector<std::size_t> order(ends_ns_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return ends_ns_[i]; });
  std::vector<ExecLaunch> sorted;
  sorted.reserve(order.size());
  for (const std::size_t i : order) sorted.push_back(std::move(result_.launches[i]));
  result_.launches = std::move(sorted);
}

void GpuCollector::finish() {
  sort_launches();
  std::vector<const Image*> used(result_.modules.size());
  for (const auto& [name, image] : images_) {
    if (image.module) used[*image.module] = &image;
  }
  in_parallel(used.size(), [&](std::size_t i) {
    NativeCode code;
    try {
      code = code_for_gpu(used[i]->bytes, compute_capability(*result_.options.gpu));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its kernels are listed without code.
    }
    Source& module = result_.modules[i];
    module.language = code.ptx.empty() ? Language::compiled : Language::ptx;
    module.text = std::move(code.ptx.empty() ? code.cubin : code.ptx);
  });
  for (std::size_t i = 0; i < used.size(); ++i) {
    Source& module = result_.modules[i];
    // Until now, a module has had the name of its first kernel.
    module.name = module.text.empty()
                      ? ""
                      : save_module(module, i + 1, module.name, result_.options.dump_folder);
  }
  for (ExecKernel& kernel : result_.kernels)
    kernel.has_ptx = result_.modules[kernel.module].language == Language::ptx;

  if (untimed_ != 0) {
    result_.notes.push_back(fmt::format(
        "The times leave out {} of the launches, which failed or outlasted their process.",
        with_commas(untimed_)));
  }
  if (running_ > 0) {
    result_.notes.push_back(fmt::format(
        "{} of the program's processes ran no exit handlers, so launches in their last 0.2 s may "
        "be missing.",
        running_));
  }
}

}  // namespace ptxlab::jit

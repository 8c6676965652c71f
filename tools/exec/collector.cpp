#include "tools/exec/collector.hpp"

#include <algorithm>

#include "ptx/support/strings.hpp"
#include "runtime/wrapper/api.hpp"
#include "tools/exec/captures.hpp"
#include "tools/exec/kernel_choice.hpp"
#include "tools/exec/module_files.hpp"

namespace ptxlab::jit {
namespace {

/// Past this many different messages, errors are told apart by their call and code alone.
constexpr std::size_t distinct_errors = 100;

void add_error(std::vector<ExecError>& errors, ExecError error) {
  const auto known = std::ranges::find_if(errors, [&](const ExecError& other) {
    return other.call == error.call && other.code == error.code &&
           (other.message == error.message || errors.size() >= distinct_errors);
  });
  if (known != errors.end()) {
    ++known->count;
  } else {
    errors.push_back(std::move(error));
  }
}

void merge_findings(std::vector<Finding>& merged, const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) {
    const auto known = std::ranges::find_if(merged, [&](const Finding& other) {
      if (finding.kernel.empty())
        return other.message == finding.message || merged.size() >= distinct_errors;
      return other.kind == finding.kind &&
             std::ranges::equal(other.parties, finding.parties, {}, &Finding::Party::source,
                                &Finding::Party::source) &&
             std::ranges::equal(other.parties, finding.parties, {}, &Finding::Party::line,
                                &Finding::Party::line);
    });
    if (known != merged.end()) {
      known->count += finding.count;
    } else {
      merged.push_back(finding);
    }
  }
}

void add_to_profile(std::optional<Profile>& profile, const LaunchMessage& report,
                    bool with_counts) {
  if (!profile) profile = {.kernel = report.kernel, .grid = report.grid, .block = report.block};
  for (std::size_t i = 0; i < total_names().size(); ++i) {
    profile->totals.*total_names()[i].member += report.totals.at(i);
  }
  if (!with_counts) return;
  auto& counts = profile->counts;
  for (const auto& [function, instruction, counted] : report.counts) {
    if (counts.size() <= function) counts.resize(std::size_t{function} + 1);
    if (counts[function].size() <= instruction)
      counts[function].resize(std::size_t{instruction} + 1);
    counts[function][instruction] += counted;
  }
}

/// NVIDIA's driver gives an agent only the code.
void describe_gpu_error(ExecError& error) {
  const detail::Api& api = Driver::nvidia().api();
  const char* name = "";
  const char* meaning = "";
  api.error_name.attempt(static_cast<CUresult>(error.code), &name);
  api.error_string.attempt(static_cast<CUresult>(error.code), &meaning);
  error.code_name = name != nullptr ? name : "";
  error.message = meaning != nullptr ? meaning : "";
}

}  // namespace

bool ExecResult::has_errors() const {
  return !api_errors.empty() || !copy_findings.empty() || !failed_launches.empty() ||
         std::ranges::any_of(kernels, [](const auto& kernel) { return !kernel.findings.empty(); });
}

void Collector::add(std::string_view message) {
  Unpacker in(message);
  switch (in.next<AgentMessage>()) {
    case AgentMessage::module: add_module(in.next<ModuleMessage>()); break;
    case AgentMessage::launch: add_launch(in.next<LaunchMessage>()); break;
    case AgentMessage::call_failed: add_error(result_.api_errors, in.next<ExecError>()); break;
    case AgentMessage::bad_copy:
      merge_findings(result_.copy_findings, in.next<std::vector<Finding>>());
      break;
    case AgentMessage::foreign_runtime: result_.foreign_runtime = in.next<std::string>(); break;
    case AgentMessage::draft: drafts_.push_back(in.next<DraftMessage>()); break;
    case AgentMessage::note:
      if (auto note = in.next<std::string>();
          std::ranges::count(result_.notes, note) == 0 && result_.notes.size() < distinct_errors)
        result_.notes.push_back(std::move(note));
      break;
    case AgentMessage::gpu_process: gpu_.count_process(in.next<bool>()); break;
    case AgentMessage::gpu_image: {
      const auto id = in.next<std::uint64_t>();
      gpu_.add_image(id, in.next<std::string>());
      break;
    }
    case AgentMessage::gpu_function: gpu_.add_function(in.next<FunctionMessage>()); break;
    case AgentMessage::gpu_launches:
      gpu_.add_launches(in.next<std::vector<GpuLaunchMessage>>());
      break;
  }
}

void Collector::finish(const std::atomic<bool>& is_interrupted) {
  if (result_.options.on_gpu) {
    gpu_.finish();
    std::ranges::for_each(result_.api_errors, describe_gpu_error);
  }
  if (!result_.options.capture_folder.empty()) finish_captures(drafts_, result_, is_interrupted);
  for (const std::string& pattern : result_.options.kernels) {
    const auto fits = [&](const ExecKernel& kernel) { return is_chosen(kernel.name, {pattern}); };
    if (std::ranges::none_of(result_.kernels, fits))
      result_.notes.push_back(fmt::format("-k '{}' matches no kernel that was launched.", pattern));
  }
}

void Collector::add_module(ModuleMessage report) {
  if (!modules_.try_emplace(report.digest, result_.modules.size()).second) return;
  Source module{{}, std::move(report.text), Language::ptx};
  module.name = save_module(module, result_.modules.size() + 1, report.first_kernel,
                            result_.options.dump_folder);
  if (!result_.options.profile) module.text = std::string();
  result_.modules.push_back(std::move(module));
}

void Collector::add_launch(LaunchMessage report) {
  const std::size_t module = modules_.at(report.module);
  const auto [place, is_new] = kernels_.try_emplace(
      {module, report.kernel, {report.block.x, report.block.y, report.block.z}},
      result_.kernels.size());
  ExecLaunch launch{place->second, {report.grid, report.block, report.shared_bytes}};
  if (is_new) result_.kernels.push_back({module, report.kernel, launch.config});
  ExecKernel& kernel = result_.kernels[launch.kernel];
  ++kernel.launches;
  merge_findings(kernel.findings, report.findings);
  launch.findings = std::move(report.findings);
  if (!report.totals.empty()) {
    add_to_profile(kernel.profile, report, true);
    add_to_profile(launch.profile, report, kernel.launches <= ExecResult::detailed_launches);
  }
  if (report.failure) {
    const char* name = "";
    Driver::cpu().api().error_name.attempt(static_cast<CUresult>(report.failure->code), &name);
    report.failure->code_name = name;
    launch.failure = report.failure->message;
    add_error(result_.failed_launches, std::move(*report.failure));
  }
  result_.passed_instruction_limit |= report.passed_instruction_limit;
  result_.read_clock |= report.reads_clock;
  if (++result_.launch_count <= ExecResult::listed_launches) {
    result_.launches.push_back(std::move(launch));
  }
}

}  // namespace ptxlab::jit

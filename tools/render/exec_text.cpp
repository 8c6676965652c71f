// A program's report, for a terminal.
#include <fmt/core.h>

#include <algorithm>

#include "ptx/support/strings.hpp"
#include "ptx/syntax/signature.hpp"
#include "runtime/wrapper/kernel_names.hpp"
#include "tools/render/exec_report.hpp"
#include "tools/render/finding_text.hpp"
#include "tools/render/profile_text.hpp"
#include "tools/render/summary_text.hpp"
#include "tools/render/table.hpp"

namespace ptxlab::render {
namespace {

std::string with_times(std::string text, std::uint64_t count) {
  return count == 1 ? std::move(text) : fmt::format("{} ({} times)", text, with_commas(count));
}

void write_error(Text& text, const std::string& heading, const jit::ExecError& error) {
  text.write(with_times(heading, error.count), Style::warning).end_line();
  for (const std::string_view line : split_lines(error.message)) {
    text.pad_to(2).wrap(trim(line)).end_line();
  }
}

/// After a launch fails, every call in its context fails for that one reason.
bool follows_from(const jit::ExecError& call, const jit::ExecError& launch) {
  return call.message == launch.message;
}

void write_errors(Text& text, const jit::ExecResult& result) {
  for (const jit::ExecError& launch : result.failed_launches) {
    write_error(text.blank_line(), "error: a launch failed with " + launch.code_name, launch);
    std::vector<std::string> calls;
    for (const jit::ExecError& call : result.api_errors) {
      if (follows_from(call, launch)) calls.push_back(with_times(call.call, call.count));
    }
    if (result.timed_out) continue;
    text.pad_to(2)
        .wrap(calls.empty() ? "No later API call returned this error to the program."
                            : "The error was returned to the program by " + join(calls, ", ") + ".",
              Style::faint)
        .end_line();
  }
  for (const jit::ExecError& call : result.api_errors) {
    const auto is_cause = [&](const jit::ExecError& launch) { return follows_from(call, launch); };
    if (std::ranges::any_of(result.failed_launches, is_cause)) continue;
    write_error(text.blank_line(), fmt::format("error: {} returned {}", call.call, call.code_name),
                call);
  }
}

void write_findings(Text& text, const jit::ExecResult& result) {
  std::size_t count = 0;
  for (const jit::ExecKernel& kernel : result.kernels) {
    if (kernel.findings.empty()) continue;
    count += kernel.findings.size();
    jit::SourceFiles files(result.modules.at(kernel.module));
    text.blank_line().wrap(heading_of(kernel), Style::bold).end_line();
    for (const Finding& finding : kernel.findings) write_finding(text, finding, files);
  }
  count += result.copy_findings.size();
  for (const Finding& finding : result.copy_findings) {
    write_error(text.blank_line(), fmt::format("error: {}", to_string(finding.kind)),
                {.message = finding.message, .count = finding.count});
  }
  text.blank_line()
      .write(count == 0 ? "No findings." : count_of(count, "finding") + ".",
             count == 0 ? Style::added : Style::warning)
      .end_line();
}

void write_overview(Text& text, const std::vector<const jit::ExecKernel*>& kernels) {
  constexpr std::size_t longest_name = 32;
  std::vector<Cells> rows = {
      {"kernel", "block", "launches", "warp instructions", "excess sectors", "bank conflicts"}};
  for (const jit::ExecKernel* kernel : kernels) {
    const Totals& t = kernel->profile->totals;
    std::string name = ir::short_name(kernel->name);
    if (name.size() > longest_name) name = bare_name(kernel->name).substr(0, longest_name);
    rows.push_back({name, to_string(kernel->first.block), with_commas(kernel->launches),
                    with_commas(t.warp_instructions),
                    with_commas(t.global_load_sectors + t.global_store_sectors -
                                t.global_load_ideal_sectors - t.global_store_ideal_sectors),
                    with_commas(t.shared_load_bank_conflicts + t.shared_store_bank_conflicts)});
  }
  text.blank_line().write("Kernels, the busiest first (counted)", Style::bold).end_line();
  write_table(text, rows);
}

void write_profiles(Text& text, const ExecReport& report) {
  std::vector<const jit::ExecKernel*> kernels;
  for (const jit::ExecKernel& kernel : report.result.kernels) {
    if (kernel.profile) kernels.push_back(&kernel);
  }
  std::ranges::stable_sort(kernels, std::greater(), [](const jit::ExecKernel* kernel) {
    return kernel->profile->totals.warp_instructions;
  });
  for (const jit::ExecKernel* kernel : kernels) {
    const ProfiledKernel profiled(report, kernel - report.result.kernels.data(), kernel->first,
                                  *kernel->profile);
    const Report& counted = profiled.inspection.report;
    text.blank_line().wrap(heading_of(*kernel), Style::bold).end_line();
    write_totals(text, *kernel->profile);
    write_assessment(text, profiled.inspection, counted.kernels.at(0), true);
    write_worst_lines(text, counted);
  }
  if (kernels.size() > 1) write_overview(text, kernels);
}

}  // namespace

std::string exec_text(const ExecReport& report, const Options& options) {
  const jit::ExecResult& result = report.result;
  Text text(options);
  text.write("ptxlab: ", Style::bold).wrap(describe_run(result)).end_line();
  write_profiles(text, report);
  if (result.options.on_gpu) write_gpu_kernels(text, result);
  write_errors(text, result);
  write_captures(text, result);
  if (result.options.check) write_findings(text, result);
  for (const std::string& note : exec_notes(result)) {
    text.blank_line().write(note, Style::warning).end_line();
  }
  std::string all = text.take();
  for (const std::size_t index : slowest_first(result)) {
    const auto listing = report.listings.find(index);
    if (listing == report.listings.end() || result.options.kernels.empty()) continue;
    all += "\n" + listing_text(listing->second, options);
  }
  return all;
}

}  // namespace ptxlab::render

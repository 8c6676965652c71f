// A program's report, as JSON.
#include "jit/unit/source_lines.hpp"
#include "ptx/syntax/signature.hpp"
#include "tools/render/exec_report.hpp"
#include "tools/render/json.hpp"

namespace ptxlab::render {
namespace {

Json errors_fields(const std::vector<jit::ExecError>& errors) {
  Json all = Json::array();
  for (const jit::ExecError& error : errors) {
    all.push_back({{"call", text_or_null(error.call)},
                   {"code", error.code},
                   {"error", error.code_name},
                   {"message", error.message},
                   {"kernel", text_or_null(error.kernel)},
                   {"line", error.line != 0 ? Json(error.line) : Json()},
                   {"source", source_fields(error.source)},
                   {"count", error.count}});
  }
  return all;
}

Json one_launch_fields(const ExecReport& report, const jit::ExecLaunch& launch) {
  const jit::ExecKernel& kernel = report.result.kernels.at(launch.kernel);
  Json fields = {{"kernel", kernel.name},
                 {"file", text_or_null(report.result.modules.at(kernel.module).name)},
                 {"grid", extent_fields(launch.config.grid)},
                 {"block", extent_fields(launch.config.block)},
                 {"dynamic_shared_bytes", launch.config.shared_bytes},
                 {"passed", launch.failure.empty() && launch.findings.empty()},
                 {"failure", text_or_null(launch.failure)},
                 {"time_us", or_null(launch.time_us)}};
  if (report.result.options.check) fields["findings"] = findings_fields(launch.findings);
  if (!launch.profile) return fields;
  fields["totals"] = totals_fields(launch.profile->totals);
  if (launch.profile->counts.empty()) {
    fields["kernels"].push_back({{"name", kernel.name},
                                 {"demangled", ir::demangle(kernel.name)},
                                 {"totals", fields.at("totals")}});
  } else {
    const ProfiledKernel profiled(report, launch.kernel, launch.config, *launch.profile);
    add_listing_fields(fields, profiled.inspection, profiled.launch);
  }
  return fields;
}

Json summary_fields(const jit::ExecResult& result) {
  Json kernels = Json::array();
  for (const jit::ExecKernel& kernel : result.kernels) {
    Json fields = {{"name", kernel.name},
                   {"demangled", ir::demangle(kernel.name)},
                   {"file", text_or_null(result.modules.at(kernel.module).name)},
                   {"block", extent_fields(kernel.first.block)},
                   {"launches", kernel.launches},
                   {"time_us", or_null(kernel.time_us)},
                   {"has_ptx", kernel.has_ptx}};
    if (kernel.resources) {
      fields["graph_launches"] = kernel.graph_launches;
      fields["resources"] = {{"registers", kernel.resources->registers},
                             {"static_shared_bytes", kernel.resources->static_shared_bytes},
                             {"dynamic_shared_bytes", kernel.first.shared_bytes},
                             {"local_bytes", kernel.resources->local_bytes}};
    }
    if (kernel.profile) fields["totals"] = totals_fields(kernel.profile->totals);
    if (result.options.check) fields["findings"] = findings_fields(kernel.findings);
    kernels.push_back(std::move(fields));
  }
  Json modules = Json::array();
  for (const jit::Source& module : result.modules) {
    if (!module.name.empty()) modules.push_back(module.name);
  }
  Json captures = Json::array();
  for (const jit::ExecCapture& capture : result.captures) {
    captures.push_back({{"kernel", capture.kernel},
                        {"file", text_or_null(capture.file)},
                        {"message", text_or_null(capture.message)},
                        {"memory_bytes", capture.memory_bytes},
                        {"file_bytes", capture.file_bytes}});
  }
  return {{"command", result.command},
          {"device", result.options.on_gpu ? result.device : "CPU device"},
          {"gpu", result.options.gpu->name},
          {"exit_code", result.exit_code},
          {"signal", result.signal != 0 ? Json(result.signal) : Json()},
          {"timed_out", result.timed_out},
          {"notes", exec_notes(result)},
          {"api_errors", errors_fields(result.api_errors)},
          {"failed_launches", errors_fields(result.failed_launches)},
          {"findings", findings_fields(result.copy_findings)},
          {"modules", std::move(modules)},
          {"kernels", std::move(kernels)},
          {"captures", std::move(captures)},
          {"launch_count", result.launch_count}};
}

void add_quotes(Json& findings, const jit::ExecKernel& kernel, const jit::Source& module) {
  jit::SourceFiles files(module);
  for (std::size_t i = 0; i < kernel.findings.size(); ++i) {
    const std::vector<Finding::Party>& parties = kernel.findings[i].parties;
    for (std::size_t j = 0; j < parties.size(); ++j) {
      findings[i]["parties"][j]["quote"] = files.quote(parties[j].source);
    }
  }
}

}  // namespace

std::string exec_json(const ExecReport& report) {
  Json fields = summary_fields(report.result);
  for (const auto& [index, listing] : report.listings) {
    if (!report.result.options.kernels.empty())
      fields["kernels"][index]["listing"] = Json::parse(listing_json(listing));
  }
  Json& launches = fields["launches"] = Json::array();
  for (const jit::ExecLaunch& launch : report.result.launches) {
    launches.push_back(one_launch_fields(report, launch));
  }
  return document(std::move(fields));
}

std::string exec_page_data(const ExecReport& report) {
  const jit::ExecResult& result = report.result;
  Json fields = summary_fields(result);
  fields["summary"] = describe_run(result);
  fields["checked"] = result.options.check;
  for (std::size_t i = 0; i < result.kernels.size(); ++i) {
    const jit::ExecKernel& kernel = result.kernels[i];
    Json& entry = fields["kernels"][i];
    entry["short_name"] = ir::short_name(kernel.name);
    entry["heading"] = heading_of(kernel);
    if (result.options.check) add_quotes(entry["findings"], kernel, result.modules[kernel.module]);
    entry["code"] = code_kind(result, kernel);
    if (const auto listing = report.listings.find(i); listing != report.listings.end())
      entry["page"] = listing_html(listing->second);
    if (!kernel.profile) continue;
    const ProfiledKernel profiled(report, i, kernel.first, *kernel.profile);
    entry["page"] = listing_html(profiled.inspection, &profiled.launch);
  }
  return document(std::move(fields), -1);
}

}  // namespace ptxlab::render

// What a program did under `jit::Execution`, as text, JSON and HTML.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ptxlab/jit/exec.hpp"
#include "ptxlab/render.hpp"

namespace ptxlab::render {

struct ExecReport {
  /// Inspects each kernel that was profiled. `resources` is as in `jit::InspectOptions`.
  explicit ExecReport(jit::ExecResult exec_result, bool resources = true);
  /// For a program on a GPU: inspects the kernels that its options name, or else the slowest.
  void add_listings(bool resources = true);

  jit::ExecResult result;
  /// For each of `result.kernels`, without its counts. Empty if there was no profile.
  std::vector<jit::Inspection> inspections;
  std::map<std::size_t, jit::Inspection> listings;  ///< By place in `result.kernels`.
};

/// Why the program could not run or did not finish, where ptxlab knows more than it says itself.
std::vector<std::string> exec_notes(const jit::ExecResult& result);

std::string exec_text(const ExecReport& report, const Options& options = {});
std::string exec_json(const ExecReport& report);
/// Needs no other file and no network.
std::string exec_html(const ExecReport& report);

}  // namespace ptxlab::render

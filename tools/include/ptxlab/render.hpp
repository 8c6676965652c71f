// Reports as text for a terminal, as JSON (see docs/json.md) and as one HTML page.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ptxlab/jit/cache.hpp"
#include "ptxlab/jit/inspect.hpp"
#include "ptxlab/jit/run.hpp"
#include "ptxlab/jit/toolkit.hpp"
#include "ptxlab/timing.hpp"

namespace ptxlab::render {

/// What a listing shows. `verdict` is the summary and the hot loops if the whole would be long.
enum class View : std::uint8_t { full, folded, summary, source, hot, verdict };

struct Options {
  bool color = false;
  std::size_t width = 100;
  /// The classes of instruction to list, or all if empty. "ld" includes "ld.global".
  std::vector<std::string> only;
  View view = View::full;
  std::string sort = {};  ///< The column that a table of kernels is ordered by.
};

/// A launch, and what its kernel printed.
struct Launch {
  jit::RunResult result;
  std::string output;
  std::optional<ModelledTime> model;
  std::optional<Totals> machine_totals = {};
};

/// With `launch`, this is a profile: `add_counts` must have put its counts in the report.
std::string listing_text(const jit::Inspection& inspection, const Options& options = {},
                         const Launch* launch = nullptr);
std::string listing_json(const jit::Inspection& inspection, const Options& options = {},
                         const Launch* launch = nullptr);
/// Needs no other file and no network.
std::string listing_html(const jit::Inspection& inspection, const Launch* launch = nullptr);

std::string ptx_json(const jit::Unit& unit);

std::string launch_text(const Launch& launch, const Options& options = {});
std::string launch_json(const Launch& launch);

std::string diff_text(const jit::Inspection& left, const jit::Inspection& right,
                      const Options& options = {});
std::string diff_json(const jit::Inspection& left, const jit::Inspection& right);

std::string occupancy_text(const GpuModel& gpu, const OccupancyQuery& query,
                           const Options& options = {});
std::string occupancy_json(const GpuModel& gpu, const OccupancyQuery& query);

/// What this machine has to run and compile with.
struct Machine {
  struct Entry {
    std::string selector;  ///< "cpu" or "gpu:N".
    Device device;
    std::string detail;
    bool chosen = false;
  };
  std::vector<Entry> devices;
  std::string reason;  ///< Why that device is the chosen one.
  std::vector<jit::ToolkitPart> toolkit;
};

/// `selector` is as for `Device`.
Machine survey_machine(const std::string& selector = {});
std::string machine_text(const Machine& machine, const Options& options = {});
std::string machine_json(const Machine& machine);

std::string cache_text(const jit::CacheUsage& usage, const Options& options = {});
std::string cache_json(const jit::CacheUsage& usage);

}  // namespace ptxlab::render

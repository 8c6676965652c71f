#include <cmath>

#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/harness/expression.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/fault_search.hpp"
#include "tools/cli/flags.hpp"
#include "tools/cli/launch_progress.hpp"

namespace ptxlab::cli {
namespace {

std::map<std::size_t, std::string> files_by_parameter(std::string_view flag,
                                                      const std::vector<std::string>& pairs) {
  std::map<std::size_t, std::string> files;
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    const auto parameter = parse_number<std::size_t>(pair.substr(0, equals));
    if (!parameter || equals >= pair.size() - 1) {
      fail(ErrorKind::usage, "{} '{}': expected INDEX=FILE.npy", flag, pair);
    }
    if (!files.emplace(*parameter, pair.substr(equals + 1)).second) {
      fail(ErrorKind::usage, "{} names parameter {} twice", flag, *parameter);
    }
  }
  return files;
}

std::vector<TraceOptions::Lines> parse_lines(std::string_view flag,
                                             const std::vector<std::string>& lists) {
  std::vector<TraceOptions::Lines> ranges;
  for (const std::string& list : lists) {
    for (const std::string_view range : split_list(list)) {
      const std::size_t dash = range.find('-');
      const auto first = parse_number<std::uint32_t>(range.substr(0, dash));
      const auto last = dash == std::string_view::npos
                            ? first
                            : parse_number<std::uint32_t>(range.substr(dash + 1));
      if (!first || !last || *last < *first)
        fail(ErrorKind::usage, "{} '{}': expected lines such as 7,12-20", flag, list);
      ranges.push_back({*first, *last});
    }
  }
  return ranges;
}

}  // namespace

std::optional<double> non_negative(std::string_view flag, const std::string& text) {
  if (text.empty()) return std::nullopt;
  const auto value = parse_number<double>(text);
  if (!value || !std::isfinite(*value) || *value < 0) {
    fail(ErrorKind::usage, "{} '{}': expected a number that is not negative", flag, text);
  }
  return value;
}

void choose_lines(const jit::Unit& unit, const std::vector<std::string>& lines,
                  const std::vector<std::string>& ptx_lines,
                  std::vector<TraceOptions::Lines>& in_source,
                  std::vector<TraceOptions::Lines>& in_ptx) {
  in_source = parse_lines("--lines", lines);
  in_ptx = parse_lines("--ptx-lines", ptx_lines);
  if (unit.ptx() == unit.source().text)
    std::ranges::copy(std::exchange(in_source, {}), std::back_inserter(in_ptx));
}

Flag cache_flag(std::string& cache) {
  return {"--cache", "STATE", "The L2 cache's state as a launch starts: cold (the default) or warm",
          &cache,    false,   {"cold", "warm"}};
}

std::optional<CacheState> parse_cache(const std::string& text) {
  if (text.empty()) return std::nullopt;
  for (const CacheState state : {CacheState::cold, CacheState::warm}) {
    if (text == to_string(state)) return state;
  }
  fail(ErrorKind::usage, "--cache '{}': expected cold or warm", text);
}

Flag clock_flag(std::string& clock) {
  return {"--clock", "KIND", "What clock64() counts: instructions, or modelled cycles (CPU device)",
          &clock,    false,  {"instructions", "modelled"}};
}

FlagGroup RunFlags::group(LaunchSpec& launch) {
  return {
      "Launch",
      {{"--set", "SYMBOL=VALUE", "Set a __device__ or __constant__ variable; VALUE is as for --arg",
        &launch.variables},
       {"--cooperative", "", "Use a cooperative launch, so that the grid can synchronise",
        &launch.cooperative},
       {"--cluster", "X[,Y[,Z]]", "Blocks per cluster (sm_90 and later)", &launch.cluster},
       {"--programmatic", "", "Allow programmatic dependent launch (sm_90 and later)",
        &launch.programmatic},
       {"--timeout", "SECONDS", "Stop a kernel after this many seconds (exit code 124)", &timeout},
       {"--max-instructions", "N", "Stop a kernel after N warp instructions (CPU device)",
        &max_instructions},
       {"--schedule-seed", "N", "Randomise the order of blocks, warps and lanes (CPU device)",
        &schedule_seed},
       clock_flag(clock),
       {"--save", "INDEX=FILE.npy", "Save a buffer; parameters count from 0", &save},
       {"--expect", "INDEX=FILE.npy", "Compare a buffer with a file (exit code 1 if they differ)",
        &expect},
       {"--rtol", "X", "Relative tolerance (default: by type; 1e-5 for f32)", &rtol},
       {"--atol", "X", "Absolute tolerance (default: by type; 1e-6 for f32)", &atol}}};
}

std::string_view RunFlags::cpu_flag() const {
  if (!max_instructions.empty()) return "--max-instructions";
  if (!clock.empty()) return "--clock";
  return schedule_seed.empty() ? "" : "--schedule-seed";
}

jit::RunOptions RunFlags::options(jit::RunOptions instruments) const {
  jit::RunOptions options = std::move(instruments);
  options.limits.seconds = non_negative("--timeout", timeout).value_or(0);
  options.save = files_by_parameter("--save", save);
  options.expect = files_by_parameter("--expect", expect);
  options.tolerance = {non_negative("--rtol", rtol), non_negative("--atol", atol)};
  if (!is_one_of(clock, "", "instructions", "modelled"))
    fail(ErrorKind::usage, "--clock '{}': expected instructions or modelled", clock);
  if (clock == "modelled") options.clock = cpu_device::Clock::modelled;
  if (!schedule_seed.empty()) {
    options.schedule_seed = concerning(
        "--schedule-seed", [&] { return evaluate_size(schedule_seed, {}, 0, UINT64_MAX); });
  }
  if (!max_instructions.empty()) {
    options.limits.warp_instructions = concerning(
        "--max-instructions", [&] { return evaluate_size(max_instructions, {}, 1, UINT64_MAX); });
  }
  return options;
}

render::Launch RunFlags::run(const jit::Unit& unit, const std::string& device,
                             jit::RunOptions instruments, bool json) const {
  render::Launch launch;
  jit::RunOptions options = this->options(std::move(instruments));
  options.output = &launch.output;

  const Device chosen(device);
  if (chosen.is_cpu()) cpu_device::set_model(unit.gpu());
  serve_fault_search(unit, chosen, options.limits);
  try {
    const LaunchProgress progress;
    launch.result = jit::run(unit, Context(chosen), options);
  } catch (const Error& error) {
    if (!json) print(launch.output);
    if (json && !launch.output.empty()) print_messages({std::string(trim(launch.output))});
    if (chosen.is_cpu()) throw;
    if (is_refusal_to_probe(error))
      fail(error.kind(), "{}\n  the CPU device needs no probes: use --device cpu", error.what());
    if (const std::string place = options.check ? "" : search_for_fault(unit, error);
        !place.empty())
      fail(error.kind(), "{}{}", place, error.what());
    throw;
  }
  print_messages(launch.result.warnings);
  return launch;
}

}  // namespace ptxlab::cli

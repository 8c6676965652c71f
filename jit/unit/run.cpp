#include "ptxlab/jit/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "jit/unit/captured_launch.hpp"
#include "jit/unit/gpu_profile.hpp"
#include "jit/unit/parameters.hpp"
#include "jit/unit/source_lines.hpp"
#include "ptx/edit/extract.hpp"
#include "ptx/gpu/instruction_cost.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/files.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/diagnostic.hpp"
#include "ptx/syntax/parser.hpp"
#include "ptx/syntax/printer.hpp"
#include "runtime/harness/device_compare.hpp"
#include "runtime/harness/prepared_launch.hpp"

namespace ptxlab::jit {
namespace {

bool reads_clock(const Unit& unit, const std::string& kernel) {
  if (!contains(unit.ptx(), "%clock")) return false;
  const ir::Module module = ir::parse(unit.ptx());
  const auto entry = std::ranges::find(module.functions, kernel, &ir::Function::name);
  for (const std::uint32_t index :
       dependencies_of(module, entry - module.functions.begin()).functions) {
    const ir::Function& function = module.functions[index];
    for (const ir::Instruction& instruction : function.instructions) {
      if (contains(to_string(module, function, instruction), "%clock")) return true;
    }
  }
  return false;
}

void check_is_buffer(const Job& job, std::size_t parameter, const std::string& file) {
  const std::vector<std::size_t> buffers = job.buffer_parameters();
  if (std::ranges::count(buffers, parameter) != 0) return;
  fail(ErrorKind::usage,
       "{}={}: parameter {} is not a buffer; counting from 0, the buffer parameters are [{}]",
       parameter, file, parameter, fmt::join(buffers, ", "));
}

const HostArray& buffer_of(const RunResult& result, std::size_t parameter) {
  return std::ranges::find(result.buffers, parameter, &BufferResult::parameter)->array;
}

void compare_with(const HostArray& expected, const HostArray& actual, const Tolerance& tolerance,
                  Expectation& expectation) {
  expectation.comparison =
      concerning(expectation.file, [&] { return compare(actual, expected, tolerance); });
  if (expectation.comparison.mismatches == 0) return;
  expectation.actual = actual.text(expectation.comparison.first_mismatch);
  expectation.expected = expected.text(expectation.comparison.first_mismatch);
}

/// PTX has no pointer types, so NumPy's doubles would pass for floats and give garbage.
std::vector<std::string> type_warnings(const Unit& unit, const ptx::Signature& kernel,
                                       const std::vector<BufferResult>& buffers) {
  std::vector<std::string> warnings;
  for (const BufferResult& buffer : buffers) {
    if (buffer.member) continue;
    const ElementType given = buffer.array.type;
    const ElementType wanted =
        pointee_type(unit.source(), kernel, buffer.parameter).value_or(given);
    const bool differ_in_sign_only =
        !is_floating(given) && !is_floating(wanted) && size_of(given) == size_of(wanted);
    if (given == wanted || differ_in_sign_only) continue;
    warnings.push_back(fmt::format("warning: parameter {} points to {}, and its buffer holds {}",
                                   buffer.parameter, to_string(wanted), to_string(given)));
  }
  return warnings;
}

/// Starts a fault's message as a compiler would: its place, that line of the user's, and a caret.
DriverError located(const DriverError& error, const Unit& unit) {
  const FaultPlace& place = error.place();
  if (place.ptx_line == 0) return error;
  const bool in_source = is_path_of(place.source_file, unit.source());
  const ir::Position position =
      in_source ? ir::Position{place.source_line, std::max(place.source_column, 1U)}
                : ir::Position{place.ptx_line, place.ptx_column};

  const std::vector<std::string_view> lines = split_lines(error.what());
  std::string message =
      ir::format_diagnostic({.position = position, .message = std::string(lines[0])},
                            in_source ? unit.source().name : unit.ptx_name(),
                            in_source ? unit.source().text : unit.ptx());
  for (const std::string_view line : std::span(lines).subspan(1)) {
    const bool repeats_place = line.starts_with(in_source ? "  from " : "  at PTX line");
    if (!repeats_place) message.append("\n").append(line);
  }
  return {error.kind(), error.code(), message, place};
}

void check_has_warp(const LaunchConfig& config, const TraceOptions& trace) {
  const auto [x, y, z] = trace.block;
  if (x >= config.grid.x || y >= config.grid.y || z >= config.grid.z) {
    fail(ErrorKind::usage, "a grid of {} has no block ({}, {}, {})", to_string(config.grid), x, y,
         z);
  }
  if (trace.warp * std::uint64_t{32} >= config.block.volume()) {
    fail(ErrorKind::usage, "a block of {} has no warp {}",
         count_of(config.block.volume(), "thread"), trace.warp);
  }
}

/// If the launch `failed` with no finding, the caller has the better message for it.
std::vector<Finding> findings_of(Checker& checker, bool failed) {
  try {
    return checker.take();
  } catch (const DriverError&) {
    if (!failed) throw;
    return {};
  }
}

/// A capture's results mean something only in a replay of it, where its buffers have their numbers.
bool is_own_capture(const Unit& unit, const std::string& file) {
  if (!capture::is_capture_file(file)) return false;
  if (std::error_code error; std::filesystem::equivalent(file, unit.launch().capture, error))
    return true;
  fail(ErrorKind::usage, "{} is a capture, and not the one that is launched", file);
}

/// The names of the parameters of the kernel that a unit launches.
std::vector<std::string> launched_names(const Unit& unit, const Module& module) {
  return parameter_names(unit.source(), *module.kernel(unit.launch().kernel).signature());
}

}  // namespace

bool RunResult::passed() const {
  return findings.empty() && !failure &&
         std::ranges::all_of(expectations, [](const Expectation& expectation) {
           return expectation.comparison.mismatches == 0;
         });
}

RunResult run(const Unit& unit, const Context& context, const RunOptions& options) {
  if ((options.timeline || options.stalls) && (!options.profile || context.device().is_cpu()))
    fail(ErrorKind::usage, "a timeline and stalls are parts of a profile on a GPU");
  if (options.profile + options.check + options.trace.has_value() > 1)
    fail(ErrorKind::usage, "a run can have only one of a profile, a trace and a check");
  if (context.device().is_cpu()) cpu_device::set_limits(context, options.limits);
  const Module module = unit.load(context);
  std::optional<Checker> checker;  // Before the buffers are made, to see what is written to them.
  if (options.check) {
    CheckOptions checking = options.checking;
    checking.parameter_names = launched_names(unit, module);
    checker.emplace(context, std::move(checking));
  }
  std::optional<GpuProfile> gpu_profile;
  if (options.profile && !context.device().is_cpu()) gpu_profile.emplace(unit, module, options);
  Job job(module, unit.launch());
  std::map<std::size_t, HostArray> expected;
  for (const auto& [parameter, file] : options.expect) {
    check_is_buffer(job, parameter, file);
    if (!is_own_capture(unit, file)) expected[parameter] = read_npy(file);
  }
  for (const auto& [parameter, file] : options.save) {
    check_is_buffer(job, parameter, file);
    claim_output(file);
  }

  RunResult result{.device = context.device().name(),
                   .on_cpu = context.device().is_cpu(),
                   .kernel = job.kernel().name(),
                   .config = job.config()};
  const ptx::Signature& signature = *job.kernel().signature();
  result.parameter_names = parameter_names(unit.source(), signature);
  std::optional<Profiler> profiler;
  if (options.profile && result.on_cpu) profiler.emplace(context, options.profiling);
  if (gpu_profile) gpu_profile->begin(job);
  std::optional<Tracer> tracer;
  if (options.trace) {
    check_has_warp(job.config(), *options.trace);
    tracer.emplace(context, *options.trace);
  }
  if (result.on_cpu || options.schedule_seed)
    cpu_device::set_schedule_seed(context, options.schedule_seed);
  const bool is_modelled = options.clock == cpu_device::Clock::modelled;
  if (result.on_cpu || is_modelled) cpu_device::set_clock(context, options.clock);
  std::optional<DriverError> failure;
  try {
    result.time_ms = job.run(options.limits, options.output);
    result.timing = job.timing();
  } catch (const DriverError& error) {
    failure = located(error, unit);
  } catch (const Error& error) {
    // A GPU's kernel cannot be stopped, but what its probes have recorded so far can be read.
    if (error.kind() != ErrorKind::limit || !(tracer || checker)) throw;
    failure.emplace(error.kind(), CUDA_ERROR_LAUNCH_TIMEOUT, error.what());
  }
  if (tracer) {
    for (Trace& trace : tracer->take()) result.trace = std::move(trace);
  }
  if (checker) result.findings = findings_of(*checker, failure.has_value());
  if (failure && !result.trace && result.findings.empty()) throw DriverError(*failure);
  if (failure) {
    result.failure = *failure;
    return result;
  }
  if (profiler) result.profile = profiler->take().at(0);
  result.buffers = job.buffers();
  result.warnings = !job.prepared().restored ? type_warnings(unit, signature, result.buffers)
                                             : compare_with_capture(job, result.buffers);
  if (result.on_cpu && reads_clock(unit, result.kernel))
    result.warnings.push_back("note: " + describe_clock(is_modelled, unit.gpu()));
  if (gpu_profile) gpu_profile->complete(job, result);

  for (const auto& [parameter, file] : options.save) write_npy(file, buffer_of(result, parameter));
  for (const auto& [parameter, file] : options.expect) {
    if (!expected.contains(parameter)) {
      expected[parameter] = captured_result(
          job, *std::ranges::find(result.buffers, parameter, &BufferResult::parameter));
    }
    compare_with(expected[parameter], buffer_of(result, parameter), options.tolerance,
                 result.expectations.emplace_back(Expectation{parameter, file}));
    for (const std::string& doubt : doubts_about(expected[parameter], options.tolerance))
      result.warnings.push_back(fmt::format("warning: {} {}", file, doubt));
  }
  return result;
}

}  // namespace ptxlab::jit

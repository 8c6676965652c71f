#include <fmt/format.h>

#include "ptx/support/strings.hpp"
#include "tools/render/phrases.hpp"
#include "tools/render/profile_text.hpp"

namespace ptxlab::render {
namespace {

constexpr std::size_t shown_whole = 32;
constexpr std::size_t shown_first = 6;
constexpr std::size_t shown_last = 2;

std::string buffer_name(const jit::RunResult& result, std::size_t parameter) {
  const auto buffer = std::ranges::find(result.buffers, parameter, &BufferResult::parameter);
  if (buffer != result.buffers.end() && buffer->member &&
      buffer->member->parameter < result.parameter_names.size()) {
    return fmt::format("{}: {}+{}", parameter, result.parameter_names[buffer->member->parameter],
                       buffer->member->offset);
  }
  return parameter < result.parameter_names.size()
             ? fmt::format("{}: {}", parameter, result.parameter_names[parameter])
             : fmt::format("buffer {}", parameter);
}

std::string preview(const HostArray& array) {
  std::vector<std::string> values;
  for (std::size_t i = 0; i < array.size(); ++i) {
    if (i == shown_first && array.size() > shown_whole) {
      values.emplace_back("...");
      i = array.size() - shown_last;
    }
    values.push_back(array.text(i));
  }
  return "[" + join(values, ", ") + "]";
}

void write_buffer(Text& text, const jit::RunResult& result, const BufferResult& buffer) {
  const HostArray& array = buffer.array;
  std::string facts = fmt::format("{}[{}], {}", to_string(array.type), fmt::join(array.shape, ","),
                                  buffer.changed ? "changed" : "unchanged");
  if (buffer.changed && array.size() > 1) {
    const Statistics statistics = statistics_of(array);
    const int digits = is_floating(array.type) ? 7 : 16;
    facts += fmt::format(": min {:.{}g}, max {:.{}g}, sum {:.{}g}", statistics.min, digits,
                         statistics.max, digits, statistics.sum, digits + 3);
    if (statistics.nans != 0) facts += ", " + count_of(statistics.nans, "NaN");
  }
  const Style style = buffer.changed ? Style::plain : Style::faint;
  text.field(buffer_name(result, buffer.parameter), facts, style).field("", preview(array), style);
}

void write_expectation(Text& text, const jit::RunResult& result,
                       const jit::Expectation& expectation) {
  const Comparison& comparison = expectation.comparison;
  const std::string name = buffer_name(result, expectation.parameter);
  if (comparison.mismatches == 0) {
    text.field(
        name,
        fmt::format("matches {} (largest error {:.3g})", expectation.file, comparison.max_error),
        Style::added);
    return;
  }
  text.field(name,
             fmt::format("differs from {} in {} (largest error {:.3g}); element {} is {}, not {}",
                         expectation.file, count_of(comparison.mismatches, "element"),
                         comparison.max_error, comparison.first_mismatch, expectation.actual,
                         expectation.expected),
             Style::warning);
}

}  // namespace

std::string launch_text(const Launch& launch, const Options& options) {
  const jit::RunResult& result = launch.result;
  Text text(options);
  text.wrap(fmt::format("Launch of {} on {}", describe_launch(result.kernel, result.config),
                        result.device),
            Style::bold);
  const std::string time =
      result.on_cpu ? fmt::format("{:.3f} ms", result.time_ms) : describe_us(1e3 * result.time_ms);
  text.end_line().field("time", fmt::format("{} ({})", time, describe_timing(result)));
  if (result.profile) write_totals(text, *result.profile);
  if (result.profile && launch.machine_totals)
    write_machine_totals(text, result.profile->totals, *launch.machine_totals);
  for (const BufferResult& buffer : result.buffers) write_buffer(text, result, buffer);
  for (const jit::Expectation& expectation : result.expectations) {
    write_expectation(text, result, expectation);
  }
  if (launch.output.empty()) return text.take();
  return launch.output + (launch.output.ends_with('\n') ? "\n" : "\n\n") + text.take();
}

}  // namespace ptxlab::render

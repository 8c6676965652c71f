// The kernels of a program that ran on a GPU, and the launches that were captured, for a terminal.
#include <fmt/core.h>

#include "ptx/support/strings.hpp"
#include "ptx/syntax/signature.hpp"
#include "runtime/wrapper/kernel_names.hpp"
#include "tools/render/exec_report.hpp"
#include "tools/render/phrases.hpp"
#include "tools/render/table.hpp"

namespace ptxlab::render {
namespace {

/// One that was cut short ends with the tag that `-k` takes.
std::string table_name(const std::string& kernel) {
  constexpr std::size_t longest = 40;
  std::string name = ir::short_name(kernel);
  if (name.size() <= longest) return name;
  const std::string tag = ir::name_tag(kernel);
  return bare_name(kernel).substr(0, longest - tag.size() - 1) + " " + tag;
}

std::string describe_bytes(std::uint64_t bytes) {
  if (bytes < 10'000) return count_of(bytes, "byte");
  const double kib = static_cast<double>(bytes) / 1024;
  return kib < 1000 ? fmt::format("{:.0f} KiB", kib) : fmt::format("{:.1f} MiB", kib / 1024);
}

}  // namespace

void write_gpu_kernels(Text& text, const jit::ExecResult& result) {
  if (result.kernels.empty()) return;
  double total_us = 0;
  for (const jit::ExecKernel& kernel : result.kernels) total_us += kernel.time_us.value_or(0);
  std::vector<Cells> rows = {
      {"kernel", "launches", "time", "%", "each", "block", "regs", "shared", "local", "code"}};
  for (const std::size_t index : slowest_first(result)) {
    const jit::ExecKernel& kernel = result.kernels[index];
    const jit::ExecResources resources = kernel.resources.value_or(jit::ExecResources());
    const double time_us = kernel.time_us.value_or(0);
    rows.push_back({table_name(kernel.name), with_commas(kernel.launches), describe_us(time_us),
                    fmt::format("{:.0f}", total_us > 0 ? 100 * time_us / total_us : 0),
                    describe_us(time_us / static_cast<double>(kernel.launches)),
                    to_string(kernel.first.block), std::to_string(resources.registers),
                    with_commas(resources.static_shared_bytes + kernel.first.shared_bytes),
                    with_commas(resources.local_bytes), std::string(code_kind(result, kernel))});
  }
  text.blank_line()
      .write("Kernels, the slowest first (measured with CUPTI)", Style::bold)
      .end_line();
  write_table(text, rows);
  if (!result.options.kernels.empty() || !result.options.capture_folder.empty()) return;
  text.blank_line()
      .wrap("-k NAME adds a kernel's annotated code, and --html OUT that of every kernel.",
            Style::faint)
      .end_line();
}

void write_captures(Text& text, const jit::ExecResult& result) {
  if (result.captures.empty()) return;
  text.blank_line().write("Captures", Style::bold).end_line();
  for (const jit::ExecCapture& capture : result.captures) {
    text.pad_to(2);
    if (capture.file.empty()) {
      text.write(table_name(capture.kernel) + " was not captured", Style::warning).end_line();
    } else {
      text.write(fmt::format("{}: {} of memory, in a file of {}", capture.file,
                             describe_bytes(capture.memory_bytes),
                             describe_bytes(capture.file_bytes)))
          .end_line();
    }
    if (!capture.message.empty()) text.pad_to(4).wrap(capture.message, Style::faint).end_line();
  }
}

}  // namespace ptxlab::render

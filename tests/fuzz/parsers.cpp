// A target for each kind of input that ptxlab parses.
#include <nlohmann/json.hpp>

#include "jit/compile/compile_commands.hpp"
#include "jit/compile/compiler_log.hpp"
#include "jit/compile/includes.hpp"
#include "jit/compile/preamble.hpp"
#include "jit/measure/kernels.hpp"
#include "jit/toolkit/tool_output.hpp"
#include "jit/unit/parameters.hpp"
#include "ptx/analysis/machine_code.hpp"
#include "ptx/image/image.hpp"
#include "ptx/image/sass.hpp"
#include "ptx/support/files.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/parser.hpp"
#include "ptx/syntax/printer.hpp"
#include "ptxlab/buffer.hpp"
#include "ptxlab/cost_table.hpp"
#include "ptxlab/diff.hpp"
#include "ptxlab/module.hpp"
#include "ptxlab/occupancy.hpp"
#include "ptxlab/timing.hpp"
#include "runtime/harness/arguments.hpp"
#include "runtime/harness/expression.hpp"
#include "runtime/harness/struct_value.hpp"
#include "tests/fuzz/targets.hpp"

namespace ptxlab::fuzz {
namespace {

/// A buffer as large as memory is valid, and would only test the allocator.
bool is_small_buffer(std::string_view text, const Definitions& definitions) {
  const std::size_t open = text.find('[');
  if (open == std::string_view::npos) return false;
  std::uint64_t elements = 1;
  std::string sizes(text.substr(open + 1, text.find(']') - open - 1));
  for (std::size_t start = 0; start <= sizes.size() && elements <= 4096;) {
    const std::size_t end = std::min(sizes.find(',', start), sizes.size());
    elements *= evaluate_size(sizes.substr(start, end - start), definitions, 1, 4096);
    start = end + 1;
  }
  return elements <= 4096;
}

void use_word(std::string_view word, const Definitions& definitions) {
  accepts([&] { return Expression(word, definitions).evaluate(); });
  accepts([&] { evaluate_dim3("--grid", word, definitions); });
  accepts([&] {
    const GpuModel& model = gpu_model(word);
    require(&gpu_model(to_string(model)) == &model, "a model's description reads back as itself");
    timing_parameters(model);
    occupancy(model, {256, 32, 1024});
  });
  buffer_identity(word, definitions);
  if (is_tensor_map(word)) {
    accepts([&] { make_layout(word, definitions, {}); });
  } else if (is_buffer(word)) {
    accepts([&] {
      if (!word.starts_with('@') && is_small_buffer(word, definitions)) {
        make_buffer(word, definitions, 1);
      }
    });
  } else {
    accepts([&] { make_value(word, definitions, {.type = ir::Type::f32, .size = 4}); });
    accepts([&] { make_value(word, definitions, {.type = ir::Type::u16, .size = 2}); });
    if (states_type(word)) accepts([&] { make_typed_value(word, definitions); });
    if (!is_struct(word)) return;
    accepts([&] { buffers_in(word); });
    accepts([&] { make_struct(word, definitions, 32, 16); });
    accepts([&] {
      using enum ir::Field::Kind;
      as_laid_out(word, definitions,
                  {{"a", floating, 0, 4}, {"b", pointer, 8, 8}, {"c", raw, 16, 1}}, 24);
    });
  }
}

void use_as_build_command(const std::string& text) {
  if (contains(text, "-optf") || contains(text, "options-file")) return;  // It would read any file.
  const nlohmann::json entry = {{"directory", "/"}, {"file", "/"}, {"command", text}};
  const MemoryFile database(nlohmann::json::array({entry}).dump(
      -1, ' ', false, nlohmann::json::error_handler_t::replace));
  jit::CompileOptions options;
  accepts([&] { jit::add_compile_command(database.path(), "/", 80, options); });
}

}  // namespace

void ptx(std::string_view input) {
  accepts([&] { ir::scan_kernels(input); });
  const std::string printed = ir::to_string(ir::parse(input));
  std::string again;
  try {
    again = ir::to_string(ir::parse(printed));
  } catch (const Error& error) {
    again = error.what();
  }
  require(again == printed, "printed PTX reads back as itself:\n" + printed + "\n" + again);
  const Report report = annotate(input);
  for (const FunctionDiff& function : diff(report, report))
    require(function.is_same(), "a module is the same as itself");
  for (const FunctionReport& kernel : report.kernels) ir::fields_of(*report.module, kernel.name, 0);
}

void image(std::string_view input) {
  if (!ir::is_compiled(input)) return;
  for (const ir::EmbeddedImage& image : ir::images_in(input)) {
    accepts([&] { ir::ptx_of_image(image.bytes, 80); });
    accepts([&] { ir::register_notes(image.bytes, 80); });
    accepts([&] {
      if (const auto cubin = ir::cubin_of_image(image.bytes, 80)) ir::symbols_of_cubin(*cubin);
    });
  }
}

void npy(std::string_view input) {
  const HostArray array = read_npy(MemoryFile(input).path());
  std::size_t elements = 1;
  for (const std::size_t size : array.shape) elements *= size;
  require(elements * size_of(array.type) == array.bytes.size(), "an array's bytes fill its shape");
  require(compare(array, array, {}).mismatches == 0, "an array equals itself");
}

/// The input is a kernel file. Each of its lines, and each part of its launches, is also a value.
void arguments(std::string_view input) {
  const jit::Source source = jit::make_source("fuzz.cu", std::string(input));
  const Definitions definitions = macros_in(source.text);
  const ptx::Signature kernel{.name = "k", .parameters = {{.size = 8}, {.size = 4}}};
  jit::parameter_names(source, kernel);
  jit::pointee_type(source, kernel, 0);
  jit::shared_array_rows(source, definitions);
  use_as_build_command(source.text);
  jit::preamble_of(source.text, {.headers = {{"own.h", source.text}}});
  for (const std::string_view line : split_lines(source.text)) use_word(line, definitions);
  for (const LaunchSpec& spec : launch_comments(source.text, source.name)) {
    use_word(spec.grid, definitions);
    for (const std::string& argument : spec.arguments) use_word(argument, definitions);
  }
}

/// Times SASS that need have nothing to do with the PTX that was recorded.
static void model_with(const MachineCode& code) {
  static const std::string ptx = read_file(PTXLAB_SOURCE_DIR "/samples/kernels/saxpy.ptx");
  static const Profile profile = [] {
    const Context context(Device("cpu"));
    const Buffer<float> data(context, 256);
    Profiler profiler(context, {.record = true});
    Module(context, ptx).kernel().launch({2, 64}, 100, 2.0F, data, data);
    return profiler.take().at(0);
  }();
  const std::map<std::string, MachineCode> named = {{profile.kernel, {.sass = code.sass}}};
  model_time(profile, {.gpu = &gpu_model("h100-sxm"), .machine_code = &named});
  machine_totals(profile, ptx, named);
}

void tool_output(std::string_view input) {
  jit::MachineCodeMap functions;
  jit::read_resources(input, functions);
  jit::read_sass(input, functions);
  for (const auto& [name, code] : functions) {
    ir::list_machine_code(name, code);
    for (const SassInstruction& one : code.sass) {
      ir::sass::registers_read(ir::sass::Operation(one.text));
      ir::sass::registers_written(ir::sass::Operation(one.text));
    }
    model_with(code);
  }
  jit::read_ptxas_errors(input, "/proc/self/fd/3", "fuzz.ptx");
  jit::tidy_compiler_log(input, "/usr/include");
  jit::headers_in_trace(input);
}

/// The input is both the lines of PTX that `measure` takes, and the table that it writes.
void costs(std::string_view input) {
  accepts([&] {
    const jit::measure::Subject subject = jit::measure::subject_of_text(input);
    if (!subject.reason.empty()) return;
    jit::measure::reference_kernel(subject, "k");
    jit::measure::benchmark_kernel(subject, {.steps = {1, 2}}, "k");
  });
  const std::string written = write_cost_table(read_cost_table(input, "fuzz.tsv"));
  require(write_cost_table(read_cost_table(written, "again.tsv")) == written,
          "a written table reads back as itself");
}

}  // namespace ptxlab::fuzz

#include "ptxlab/jit/unit.hpp"

#include <algorithm>

#include "jit/compile/compiler.hpp"
#include "jit/toolkit/architecture.hpp"
#include "jit/unit/captured_launch.hpp"
#include "jit/unit/compiled_file.hpp"
#include "ptx/analysis/debug_types.hpp"
#include "ptx/edit/extract.hpp"
#include "ptx/gpu/card.hpp"
#include "ptx/image/image.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/parser.hpp"
#include "ptx/syntax/printer.hpp"
#include "ptxlab/jit/link.hpp"
#include "runtime/harness/arguments.hpp"
#include "runtime/harness/struct_value.hpp"
#include "runtime/wrapper/kernel_names.hpp"

namespace ptxlab::jit {
namespace {

bool is_instance(std::string_view kernel) { return trim(kernel).ends_with('>'); }

bool is_template_parameter(std::string_view name, std::string_view source) {
  for (std::size_t at = 0; (at = source.find("template", at)) != std::string_view::npos; ++at) {
    const std::string_view list = source.substr(at, source.find('>', at) - at);
    for (const std::string_view part : split_list(list.substr(list.find('<') + 1))) {
      const std::string_view declared = trim(part.substr(0, part.find('=')));
      if (declared.ends_with(" " + std::string(name))) return true;
    }
  }
  return false;
}

/// Turns `scale<T, N>` into `scale<float, 4>`. A name that the template declares is taken out of
/// `macros`, where it would wreck that declaration.
std::string with_arguments(std::string_view instance, const Definitions& values,
                           std::string_view source, Definitions& macros) {
  std::string result(instance.substr(0, instance.find('<')));
  for (std::string_view rest = instance.substr(result.size()); !rest.empty();) {
    const std::string_view word =
        rest.substr(0, std::max<std::size_t>(leading_name(rest).size(), 1));
    const auto value = values.find(word);
    result += value == values.end() ? word : value->second;
    if (value != values.end() && is_template_parameter(word, source)) macros.erase(value->first);
    rest.remove_prefix(word.size());
  }
  return result;
}

/// Asks the compiler where the members of structs are, by compiling once more with -G.
class StructLayouts {
 public:
  StructLayouts(const Source& source, CompileOptions options)
      : source_(source), options_(std::move(options)) {}

  /// `text` as it is, if there is no source to ask about.
  std::string apply(const std::string& text, const Definitions& definitions,
                    const std::string& owner, std::optional<std::size_t> parameter,
                    std::size_t size) {
    const auto found = fields(owner, parameter);
    return found ? as_laid_out(text, definitions, *found, size) : text;
  }

  std::optional<std::vector<ir::Field>> fields(const std::string& owner,
                                               std::optional<std::size_t> parameter) {
    if (source_.language != Language::cuda) return {};
    if (!described_) {
      options_.nvrtc_options.emplace_back("--device-debug");
      std::erase_if(options_.nvrtc_options, [&, seen = false](const std::string& option) mutable {
        return is_one_of(option, "-G", "--device-debug") && std::exchange(seen, true);
      });
      try {
        described_ = ir::parse(compile(source_.text, options_).ptx());
      } catch (const CompileError&) {
        described_.emplace();
      }
    }
    return ir::fields_of(*described_, owner, parameter);
  }

 private:
  const Source& source_;
  CompileOptions options_;
  std::optional<ir::Module> described_;
};

/// A driver knows a variable only by its mangled name and its size. This gives SYMBOL=VALUE that
/// name, a bare number the type that the module declares, and a struct its layout.
std::string as_declared(const ir::Module& module, const std::string& assignment,
                        const Definitions& definitions, StructLayouts& layouts) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) return assignment;
  const std::string_view symbol = trim(std::string_view(assignment).substr(0, equals));
  const std::string value = assignment.substr(equals + 1);
  for (const ir::Variable& variable : module.variables) {
    if (variable.name != symbol && ir::demangle(variable.name) != symbol) continue;
    if (is_struct(value)) {
      const std::string laid_out =
          layouts.apply(value, definitions, variable.name, {}, variable.size());
      // A driver does not tell the alignment, so what is ambiguous must be refused here.
      make_struct(laid_out, definitions, variable.size(), variable.alignment());
      return fmt::format("{}={}", variable.name, laid_out);
    }
    const std::string type = replace_all(name(variable.type), "s", "i");
    const bool add_type = !is_buffer(value) && !states_type(value) && parse_element_type(type);
    return fmt::format("{}={}{}", variable.name, add_type ? type + ":" : "", value);
  }
  return assignment;
}

}  // namespace

Unit::Unit(Source source, UnitOptions options)
    : source_(std::move(source)), options_(std::move(options)) {
  options_.launch.definitions.insert(options_.compile.defines.begin(),
                                     options_.compile.defines.end());
  if (source_.language == Language::cuda)
    options_.launch.definitions.merge(macros_in(source_.text));
  if (!arch().empty()) options_.compile.arch = Target::parse(arch()).name();
  adopt_capture();
  if (source_.language == Language::compiled) unpack_compiled_file();
  if (options_.launch_comments) comments_ = launch_comments(source_.text, source_.name);
  compile_source();

  try {
    kernels_ = std::make_shared<std::vector<ptx::Signature>>(
        ptx().empty() && !cubin_.empty() ? ir::symbols_of_cubin(cubin_).kernels
                                         : ir::scan_kernels(ptx()));
  } catch (const ir::ParseError&) {
    // The parser knows the file's name, and may find an earlier error.
    ir::parse(ptx(), {.file_name = ptx_name()});
    throw;
  }
  index_kernels();
  const std::string& captured = options_.launch.capture;
  // An edited kernel may have another name.
  if (selected_kernel().empty() && !captured.empty())
    options_.launch.kernel = kernels_->size() == 1 ? resolve("") : capture::load(captured)->kernel;
  if (!selected_kernel().empty()) options_.launch.kernel = resolve(selected_kernel());
  if (ptx().empty() && !cubin_.empty() && captured.empty() &&
      !launched_kernel().starts_with("_Z")) {
    messages_.push_back(
        fmt::format("note: {} does not record the types of its parameters, so 2 is passed as an "
                    "integer and 2.0 as a float",
                    source_.name));
  }
}

void Unit::adopt_capture() {
  LaunchSpec& launch = options_.launch;
  if (launch.capture.empty()) launch.capture = source_.capture;
  if (launch.capture.empty() && !launch.buffer_types.empty())
    fail(ErrorKind::usage, "--as applies only to the buffers of a capture");
  if (launch.capture.empty()) return;
  launch = with_captured_shape(launch);
  options_.launch_comments = false;
  if (options_.gpu == nullptr) options_.gpu = captured_model(launch.capture);
  if (source_.capture.empty()) return;

  const auto own = capture::load(source_.capture);
  if (launch.kernel.empty()) launch.kernel = own->kernel;
  if (source_.language != Language::ptx) return;
  source_.name += ".ptx";
  // A GPU that can runs the very machine code that the program ran.
  if (options_.runs_on != 0 && source_.text == own->ptx && options_.linked.empty() &&
      arch().empty() && options_for_ptxas(options_.compile).empty() &&
      compute_capability(*captured_model(source_.capture)) == options_.runs_on)
    cubin_ = own->cubin;
}

void Unit::unpack_compiled_file() {
  const int sm = !arch().empty()         ? Target::parse(arch()).number
                 : options_.runs_on != 0 ? options_.runs_on
                                         : compute_capability(gpu());
  std::optional<NativeCode> native;
  if (sm == options_.runs_on && options_.linked.empty() &&
      options_for_ptxas(options_.compile).empty())
    native =
        concerning(source_.name, [&] { return native_code_of(source_, sm, selected_kernel()); });
  if (native) cubin_ = std::move(native->cubin);
  std::string text = native ? std::move(native->ptx)
                            : ptx_of_compiled_file(source_, sm, selected_kernel(), messages_);
  source_ = {source_.name + (text.empty() ? "" : ".ptx"), std::move(text), Language::ptx};
}

void Unit::compile_source() {
  CompileOptions options = options_.compile;
  const auto instantiate = [&](std::string& kernel) {
    if (!is_instance(kernel)) return;
    kernel = with_arguments(kernel, options_.compile.defines, source_.text, options.defines);
    if (std::ranges::count(options.instances, kernel) == 0) options.instances.push_back(kernel);
  };
  for (LaunchSpec& comment : comments_) instantiate(comment.kernel);
  instantiate(options_.launch.kernel);

  std::vector<Source> units = options_.linked;
  units.insert(units.begin(), source_);
  const bool needs_arch =
      options.arch.empty() && std::ranges::count(units, Language::cuda, &Source::language) != 0;
  const bool by_model = needs_arch && options_.runs_on == 0;
  const int capability = by_model ? compute_capability(gpu()) : options_.runs_on;
  if (needs_arch && (options_.gpu != nullptr || !by_model))
    options.arch = default_architecture(capability, source_.text);
  program_ = link(units, options);
  options.arch = options_.compile.arch = program_.arch();
  options.name = source_.name;
  if (units.size() > 1) options.nvrtc_options.emplace_back("--relocatable-device-code=true");
  compiled_with_ = std::move(options);

  if (!program_.log().empty()) messages_.push_back(program_.log());
  if (by_model && capability < supported_architectures().front()) {
    messages_.push_back(
        fmt::format("note: NVRTC cannot compile for the {} (sm_{}), so this is "
                    "the PTX for {}",
                    gpu().name, capability, arch()));
  }
}

void Unit::index_kernels() {
  for (std::size_t i = 0; i < kernels_->size(); ++i) places_.try_emplace((*kernels_)[i].name, i);
  if (comments_.empty()) return;
  std::multimap<std::string, ptx::Signature> by_bare_name;
  for (const ptx::Signature& kernel : *kernels_)
    by_bare_name.emplace(bare_name(kernel.name), kernel);
  for (std::size_t i = 0; i < comments_.size(); ++i) {
    if (comments_[i].kernel.empty() && kernels_->size() != 1) continue;
    const std::string name = program_.lowered_name(comments_[i].kernel);
    std::vector<ptx::Signature> likely;
    for (auto [at, end] = by_bare_name.equal_range(bare_name(name)); at != end; ++at)
      likely.push_back(at->second);
    for (const ptx::Signature* kernel :
         match_kernels(likely.empty() ? *kernels_ : std::as_const(likely), name))
      own_comments_.try_emplace(kernel->name, i);
  }
}

const ptx::Signature& Unit::signature(const std::string& kernel) const {
  const auto exact = places_.find(kernel);
  return exact != places_.end() ? (*kernels_)[exact->second] : find_kernel(*kernels_, kernel);
}

const GpuModel& Unit::gpu() const {
  return options_.gpu != nullptr ? *options_.gpu : local_gpu_model();
}

const std::string& Unit::ptx() const { return program_.ptx(); }

std::span<const std::byte> Unit::machine_code() const { return std::as_bytes(std::span(cubin_)); }

bool Unit::is_generated() const {
  return source_.language == Language::cuda || !options_.linked.empty();
}

std::string Unit::ptx_name() const { return is_generated() ? source_.name + ".ptx" : source_.name; }

std::vector<std::string> Unit::kernel_names() const {
  std::vector<std::string> names;
  for (const ptx::Signature& kernel : *kernels_) names.push_back(kernel.name);
  return names;
}

std::string Unit::resolve(const std::string& kernel) const {
  // Text that is not PTX at all has no kernels either, and deserves the better message.
  if (kernels_->empty()) ir::parse(ptx(), {.file_name = ptx_name()});
  const std::string name = program_.lowered_name(kernel);
  try {
    return signature(name).name;
  } catch (const Error& error) {
    const bool may_be_template = error.kind() == ErrorKind::usage && is_generated() &&
                                 !name.empty() && contains(source_.text, "template") &&
                                 contains(source_.text, " " + name + "(");
    if (!may_be_template) throw;
    fail(error.kind(), "{}\nIf it is a template, give its arguments: '{}<...>'", error.what(),
         name);
  }
}

std::string Unit::checked_ptx() const {
  const ir::Module module = ir::parse(ptx(), {.file_name = ptx_name()});
  if (selected_kernel().empty()) return ptx();
  const auto kernel = std::ranges::find(module.functions, selected_kernel(), &ir::Function::name);
  return to_string(extract(module, kernel - module.functions.begin()));
}

std::string Unit::launched_kernel() const {
  if (!selected_kernel().empty()) return selected_kernel();
  return resolve(comments_.empty() ? "" : comments_.front().kernel);
}

/// A kernel's own comment is best. One that names no kernel, or another when the user chose this
/// one in its place, serves if its arguments can be this kernel's.
const LaunchSpec* Unit::comment_for(const ptx::Signature& kernel) const {
  if (const auto own = own_comments_.find(kernel.name); own != own_comments_.end())
    return &comments_[own->second];
  for (const LaunchSpec& comment : comments_) {
    const bool fits = comment.arguments.size() == kernel.parameters.size() ||
                      comment.arguments.empty() || !options_.launch.arguments.empty();
    if (fits && (comment.kernel.empty() || kernel.name == selected_kernel())) return &comment;
  }
  return nullptr;
}

LaunchSpec Unit::launch() const {
  LaunchSpec spec = launch_of(launched_kernel());
  if (!spec.capture.empty()) add_declared_types(spec, source_, signature(spec.kernel));
  StructLayouts layouts(source_, compiled_with_);
  const std::vector<ir::Parameter>& parameters = signature(spec.kernel).parameters;
  for (std::size_t i = 0; spec.arguments.size() == parameters.size() && i < parameters.size();
       ++i) {
    std::string& text = spec.arguments[i];
    if (!is_struct(text)) continue;
    text = concerning(fmt::format("--arg '{}' (parameter {})", text, i), [&] {
      return layouts.apply(text, spec.definitions, spec.kernel, i, parameters[i].size);
    });
  }
  if (spec.variables.empty() || ptx().empty()) return spec;
  const ir::Module module = ir::parse(ptx(), {.file_name = ptx_name()});
  for (std::string& assignment : spec.variables) {
    assignment = concerning("--set '" + assignment + "'", [&] {
      return as_declared(module, assignment, spec.definitions, layouts);
    });
  }
  return spec;
}

LaunchSpec Unit::launch_of(const std::string& kernel) const {
  LaunchSpec changes = options_.launch;
  changes.kernel = kernel;
  if (!changes.arguments.empty() && kernel != launched_kernel()) changes.arguments.clear();
  if (!changes.capture.empty() && kernel != launched_kernel()) changes.capture.clear();
  const LaunchSpec* comment = comment_for(signature(kernel));
  return comment != nullptr ? overlay(*comment, changes) : changes;
}

std::map<std::string, Unit::FieldNames> Unit::field_names(
    const std::vector<std::string>& kernels) const {
  std::map<std::string, FieldNames> names;
  StructLayouts layouts(source_, compiled_with_);
  for (const std::string& kernel : kernels) {
    const ptx::Signature& own = signature(kernel);
    for (std::uint32_t i = 0; i < own.parameters.size(); ++i) {
      if (!own.parameters[i].is_array) continue;
      for (const ir::Field& field : layouts.fields(own.name, i).value_or(std::vector<ir::Field>()))
        names[kernel][{i, field.offset}] = field.name;
    }
  }
  return names;
}

Module Unit::load(const Context& context) const {
  if (!cubin_.empty() && (ptx().empty() || !context.device().is_cpu()))
    return {context, ptx(), machine_code()};
  ir::parse(ptx(), {.file_name = ptx_name()});
  return jit::load(context, program_);
}

}  // namespace ptxlab::jit

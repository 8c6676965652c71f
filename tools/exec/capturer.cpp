#include "tools/exec/capturer.hpp"

#include <random>

#include "ptx/edit/extract.hpp"
#include "ptx/image/image.hpp"
#include "ptx/support/files.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/parser.hpp"
#include "tools/exec/kernel_choice.hpp"

namespace ptxlab::jit {
namespace {

/// Their handles mean nothing in another process, and their arrays cannot be found from them.
void refuse_textures(const capture::Capture& capture) {
  if (capture.ptx.empty()) return;
  const ir::Module module = ir::parse(capture.ptx);
  const auto kernel = std::ranges::find(module.functions, capture.kernel, &ir::Function::name);
  if (kernel == module.functions.end()) return;
  for (const std::uint32_t index :
       dependencies_of(module, kernel - module.functions.begin()).functions) {
    for (const ir::Instruction& instruction : module.functions[index].instructions) {
      using enum ir::Opcode;
      if (is_one_of(instruction.opcode, tex, tld4, txq, suld, sust, sured, suq))
        fail(ErrorKind::unsupported, "it uses a texture or a surface, which a capture cannot hold");
    }
  }
}

}  // namespace

bool Capturer::is_due(std::uint64_t module, const std::string& kernel) {
  const AgentSettings& settings = link_.settings();
  const std::scoped_lock lock(mutex_);
  const auto [place, is_new] = launches_.try_emplace({module, kernel});
  std::optional<std::uint64_t>& count = place->second;
  if (is_new && is_chosen(kernel, settings.kernels)) count = 0;
  return count && (*count)++ == settings.capture_skip;
}

Capturer::Draft Capturer::begin(capture::Capture capture, const FindVariable& find_variable,
                                capture::LiveMemory memory) const {
  refuse_textures(capture);
  std::vector<capture::Variable> variables;
  for (std::string& name : capture::variables_of(capture)) {
    if (const auto extent = find_variable(name)) variables.push_back({std::move(name), *extent});
  }
  const bool is_whole =
      capture::read_before(capture, variables, memory, link_.settings().capture_limit);
  return {std::move(capture), std::move(memory), is_whole};
}

void Capturer::end(Draft& draft, bool has_failed) {
  if (!has_failed) capture::read_after(draft.capture, draft.memory);
  draft.capture.has_results = !has_failed;
  const std::string path =
      fmt::format("{}/{}-{:08x}", link_.settings().draft_folder, getpid(), std::random_device()());
  write_file(path, {capture::encode(draft.capture)});
  link_.send(AgentMessage::draft, DraftMessage{draft.capture.kernel, path, draft.is_whole});
}

void Capturer::attempt(const std::string& kernel, const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    link_.send(AgentMessage::draft, DraftMessage{.kernel = kernel, .refusal = error.what()});
  }
}

std::vector<std::string> arguments_in(std::string_view block, const ptx::Signature& kernel) {
  if (block.size() < kernel.size)
    fail(ErrorKind::usage, "its launch has too few bytes of arguments");
  std::vector<std::string> arguments;
  arguments.reserve(kernel.parameters.size());
  for (const ir::Parameter& parameter : kernel.parameters)
    arguments.emplace_back(block.substr(parameter.offset, parameter.size));
  return arguments;
}

ptx::Signature signature_in(const capture::Capture& capture) {
  if (capture.ptx.empty() && capture.cubin.empty())
    fail(ErrorKind::unsupported, "its code was loaded in a way that ptxlab cannot see");
  const std::vector<ptx::Signature> kernels = capture.ptx.empty()
                                                  ? ir::symbols_of_cubin(capture.cubin).kernels
                                                  : ir::scan_kernels(capture.ptx);
  const auto found = std::ranges::find(kernels, capture.kernel, &ptx::Signature::name);
  if (found == kernels.end()) fail(ErrorKind::unsupported, "it is not in the code that was loaded");
  return *found;
}

}  // namespace ptxlab::jit

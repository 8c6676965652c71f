#include "tools/exec/captures.hpp"

#include <filesystem>
#include <map>
#include <set>

#include "ptx/support/files.hpp"
#include "ptx/support/strings.hpp"
#include "tools/exec/kernel_choice.hpp"
#include "tools/exec/trim.hpp"

namespace ptxlab::jit {
namespace {

class CaptureFolder {
 public:
  explicit CaptureFolder(const ExecResult& result) : result_(result) {}

  /// Empty if another process has already given the same kernel.
  std::optional<ExecCapture> add(const DraftMessage& message) {
    capture::Capture draft = capture::read(message.path);
    std::filesystem::remove(message.path);
    if (!saved_.insert(digest(pack(draft.kernel, draft.ptx, draft.cubin))).second) return {};
    draft.gpu = to_string(*result_.options.gpu);
    draft.device = result_.options.on_gpu ? result_.device : "CPU device";
    const auto [capture, why_not] = trim(std::move(draft), message.is_whole);
    if (!message.is_whole && !why_not.empty()) {
      fail(ErrorKind::unsupported,
           "its pointers lead to more than --capture-limit, which is {}, and a part will not do, "
           "as {}",
           count_of(result_.options.capture_limit, "byte"), why_not);
    }
    const std::string bytes = capture::encode(*capture);
    ExecCapture saved{message.kernel, path_for(message.kernel), "", capture->memory_bytes(),
                      bytes.size()};
    write_file(saved.file, {bytes});
    if (!why_not.empty()) saved.message = "it has whole allocations, as " + why_not;
    if (!capture->has_results) saved.message = "the launch failed in the program";
    return saved;
  }

 private:
  std::string path_for(const std::string& kernel) {
    std::string name = bare_name(kernel).substr(0, 120);
    std::ranges::replace_if(name, [](char c) { return !is_name_character(c); }, '_');
    if (name.empty()) name = "kernel";
    if (const unsigned count = ++names_[name]; count > 1) name += fmt::format("-{}", count);
    return std::filesystem::path(result_.options.capture_folder) / (name + ".launch");
  }

  const ExecResult& result_;
  std::set<std::string> saved_;
  std::map<std::string, unsigned> names_;
};

std::string why_missed(const ExecKernel& kernel, const ExecOptions& options) {
  if (kernel.graph_launches == kernel.launches)
    return "it ran only in graphs, where a GPU's launches cannot be captured (for JAX, set "
           "XLA_FLAGS=--xla_gpu_enable_command_buffer=)";
  if (options.capture_skip != 0)
    return fmt::format("it has no launch after the first {}", options.capture_skip);
  return "it was launched in a way that ptxlab cannot see, or its process ended meanwhile";
}

}  // namespace

void finish_captures(const std::vector<DraftMessage>& drafts, ExecResult& result,
                     const std::atomic<bool>& is_interrupted) {
  CaptureFolder folder(result);
  std::set<std::string> seen;
  for (const DraftMessage& draft : drafts) {
    seen.insert(draft.kernel);
    try {
      if (!draft.refusal.empty()) throw Error(ErrorKind::unsupported, draft.refusal);
      if (is_interrupted) fail(ErrorKind::limit, "ptxlab was interrupted");
      if (auto saved = folder.add(draft)) result.captures.push_back(std::move(*saved));
    } catch (const Error& error) {
      result.captures.push_back({draft.kernel, "", error.what()});
    }
  }
  for (const ExecKernel& kernel : result.kernels) {
    if (is_chosen(kernel.name, result.options.kernels) && seen.insert(kernel.name).second)
      result.captures.push_back({kernel.name, "", why_missed(kernel, result.options)});
  }
}

}  // namespace ptxlab::jit

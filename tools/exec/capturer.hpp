// An agent's part in `--capture`, on either device: it saves a draft for the collector to finish.
#pragma once

#include <map>
#include <mutex>

#include "ptx/syntax/signature.hpp"
#include "runtime/harness/capture/snapshot.hpp"
#include "tools/exec/agent_link.hpp"

namespace ptxlab::jit {

class Capturer {
 public:
  struct Draft {
    capture::Capture capture;
    capture::LiveMemory memory;
    bool is_whole = true;
  };
  /// Where a module's variable lies; empty if the loader dropped it.
  using FindVariable = std::function<std::optional<capture::Extent>(const std::string& name)>;

  explicit Capturer(AgentLink& link) : link_(link) {}

  [[nodiscard]] const AgentSettings& settings() const { return link_.settings(); }
  /// Counts a launch of a kernel in some module, and says whether it is the one to save.
  bool is_due(std::uint64_t module, const std::string& kernel);

  /// `capture` has its code, shape and arguments. The launch must not have started.
  [[nodiscard]] Draft begin(capture::Capture capture, const FindVariable& find_variable,
                            capture::LiveMemory memory) const;
  /// The launch must have ended. If it failed, the draft has no results.
  void end(Draft& draft, bool has_failed);

  /// Calls `step`. If that throws, the kernel is reported as refused, and the program goes on.
  void attempt(const std::string& kernel, const std::function<void()>& step);

 private:
  AgentLink& link_;
  std::mutex mutex_;
  /// Empty for a kernel that was not asked for.
  std::map<std::pair<std::uint64_t, std::string>, std::optional<std::uint64_t>> launches_;
};

/// Cuts a block of parameters into the kernel's arguments.
std::vector<std::string> arguments_in(std::string_view block, const ptx::Signature& kernel);

/// From the capture's PTX, or else its cubin.
ptx::Signature signature_in(const capture::Capture& capture);

}  // namespace ptxlab::jit

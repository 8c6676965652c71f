// A kernel with its calls expanded, as the checker reasons about it.
//
// Under -G even `atomicAdd` is a call. Analysing the expanded kernel, and telling apart the places
// that a function is called from, keeps a verdict from depending on what the compiler inlined.
#pragma once

#include <unordered_map>
#include <vector>

#include "ptx/ir/cfg.hpp"
#include "runtime/instruments/observed_module.hpp"

namespace ptxlab::instruments {

/// In the checker, a `SiteId` is a place in `InlinedKernel::flat()`.
class InlinedKernel {
 public:
  /// One copy of a function. The kernel is frame 0. Any other frame with no caller is shared by the
  /// calls that are recursive, indirect, or too many to expand.
  struct Frame {
    std::uint32_t function = 0;
    SiteId first = 0;
    std::uint32_t first_register = 0;
    SiteId call = ir::no_index;
    std::uint32_t root = 0;  ///< The frame with no caller that it lies in.
    bool may_recur = false;  ///< Of a root: a thread may be in it twice at once.
  };
  /// Lines and columns, from the kernel's own inwards. Without line information, lines of PTX.
  using Position = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

  InlinedKernel(std::shared_ptr<const ObservedModule> code, std::uint32_t kernel);

  /// All frames as one function, each with registers of its own. An expanded call and its returns
  /// are jumps, and its arguments and results move through further registers.
  [[nodiscard]] const ir::Function& flat() const { return flat_; }
  [[nodiscard]] const ir::ControlFlowGraph& graph() const { return graph_; }
  [[nodiscard]] std::uint32_t block_of(SiteId site) const;
  /// `flat()`, with further registers for the local memory that it uses at constant addresses.
  [[nodiscard]] const ir::Function& promoted() const { return promoted_ ? *promoted_ : flat_; }

  [[nodiscard]] const ir::Module& module() const { return code_->module(); }
  [[nodiscard]] SiteId size() const { return originals_.size(); }
  [[nodiscard]] const std::vector<Frame>& frames() const { return frames_; }
  [[nodiscard]] const Frame& frame_of(SiteId site) const { return frames_[frame_of_[site]]; }
  /// The frame that a call enters; `no_index` if it is a shared one, which `root_of` finds.
  [[nodiscard]] std::uint32_t callee_of(SiteId call) const;
  [[nodiscard]] std::uint32_t root_of(std::uint32_t function) const { return roots_.at(function); }

  /// These give what the PTX has at a site.
  [[nodiscard]] const ir::Function& function(SiteId site) const {
    return code_->function(originals_[site]);
  }
  [[nodiscard]] const ir::Instruction& instruction(SiteId site) const {
    return code_->instruction(originals_[site]);
  }
  [[nodiscard]] std::string instruction_text(SiteId site) const {
    return code_->instruction_text(originals_[site]);
  }
  [[nodiscard]] bool is_aligned_barrier(SiteId site) const { return aligned_barriers_[site]; }
  /// In a system header or a function without line information, this is the user's call.
  [[nodiscard]] std::optional<SourceLine> source(SiteId site) const;
  [[nodiscard]] Position position(SiteId site) const;

 private:
  class Builder;

  std::shared_ptr<const ObservedModule> code_;
  std::vector<Frame> frames_;
  std::unordered_map<SiteId, std::uint32_t> callees_;
  std::unordered_map<std::uint32_t, std::uint32_t> roots_;
  std::vector<SiteId> originals_;
  std::vector<std::uint32_t> frame_of_;
  std::vector<bool> aligned_barriers_;
  ir::Function flat_;
  ir::ControlFlowGraph graph_;
  std::optional<ir::Function> promoted_;
};

}  // namespace ptxlab::instruments

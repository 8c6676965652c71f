// A kernel's SASS as a control-flow graph, with the PTX that each basic block carries out.
#pragma once

#include <map>
#include <string>

#include "ptxlab/annotate.hpp"
#include "ptxlab/timing_parameters.hpp"
#include "runtime/model/program.hpp"

namespace ptxlab::model {

using MachineCodes = std::map<std::string, MachineCode>;

inline bool has_sass_for(const std::string& function, const MachineCodes* machine_code) {
  return machine_code != nullptr && machine_code->contains(function) &&
         !machine_code->at(function).sass.empty();
}

inline bool polls(const ir::Instruction& instruction) {
  return instruction.opcode == ir::Opcode::mbarrier_try_wait ||
         instruction.opcode == ir::Opcode::mbarrier_test_wait;
}

struct SassGraph {
  /// A block carries out a run of the PTX `count` times: more than once if ptxas unrolled it.
  struct Anchor {
    SiteId run = 0;
    std::uint32_t count = 0;
    float doubt = 0;  ///< For each of those times that a thread which comes here did not have.
    bool is_guarded = false;
    bool is_certain = false;  ///< ptxas cannot have moved it here from a place that runs oftener.
  };
  struct Block {
    std::span<const SassInstruction> sass;
    Run ops;
    std::vector<Anchor> anchors;
    bool ends_indirectly = false;  ///< In a jump to an address in a register.
  };
  /// The shortest way to a node that has anchors, or out of the kernel.
  struct Link {
    std::vector<std::uint32_t> via;
    std::optional<std::uint32_t> to;
    float length = 0;  ///< In instructions.
  };
  /// A function's blocks have a node for each place that calls it.
  struct Node {
    std::uint32_t block = 0;
    std::vector<std::uint32_t> successors;
    bool exits = false;
    std::optional<std::uint32_t> loop;  ///< The header of the innermost one around it.
    std::vector<Link> links;            ///< Of the first node, and of those with anchors.
  };

  /// Throws an unsupported `Error` if `machine_code` lacks the kernel's SASS.
  SassGraph(const ObservedModule& code, const Layout& layout, std::uint32_t kernel,
            const MachineCodes& machine_code, const GpuModel& gpu,
            const TimingParameters& parameters);

  [[nodiscard]] const Block& block_of(std::uint32_t node) const {
    return blocks[nodes[node].block];
  }

  std::vector<Block> blocks;
  /// The first has no instructions, and leads to the entry. Only a loop's edges go backwards, so
  /// lanes that have parted meet again if those at the lowest node go first.
  std::vector<Node> nodes;
  std::vector<SiteId> run_of;  ///< By `SiteId`.
  /// By run: the most instructions that a block has for one pass; 0 if no anchor names it.
  std::vector<float> sizes;
};

/// Sets each block's anchors, and the graph's sizes.
void find_anchors(SassGraph& graph, const ObservedModule& code, const Layout& layout);

/// The site of an instruction that comes from no line of the PTX.
inline constexpr SiteId no_site = UINT32_MAX;

}  // namespace ptxlab::model

// Searches for a change to a shared array's layout that removes bank conflicts.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "ptx/analysis/families.hpp"
#include "ptx/analysis/lane_changes.hpp"

namespace ptxlab::ir {

struct Fix {
  std::string text;
  bool verified = false;
  bool pads = false;  ///< It changes only the length of the rows.
};

class BankFixer {
 public:
  /// Gathers every followed access to shared memory, in several warps, blocks and iterations.
  BankFixer(const Subject& subject, const Traffic& traffic, const AxisSwap& swap,
            const FunctionReport& report);

  /// One that removes the conflicts of `targets`, which use one array, and adds none to its other
  /// accesses. Without such a fix, the text says what was tried.
  [[nodiscard]] Fix fix_for(std::span<const Access* const> targets) const;

  /// Whether its conflicts go if neighbours take their runs of `step` bytes piece by piece in turn.
  [[nodiscard]] bool interleaving_works(const Access& access, std::uint64_t step) const;

  /// The typical case's number for the array that an access uses.
  static std::uint64_t array_of(const Access& access) {
    return access.lanes[0] / Sampler::variable_room;
  }

 private:
  struct Use {
    const Access* access = nullptr;
    std::vector<Request> requests;  ///< With addresses from the start of the array.
  };
  class Search;

  const Subject& subject_;
  const AxisSwap& swap_;
  const FunctionReport& report_;
  std::map<std::uint64_t, std::vector<Use>> arrays_;
  bool has_fixed_layouts_ = false;
};

}  // namespace ptxlab::ir

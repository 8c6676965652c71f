// Predicts what each memory instruction costs, and how branches split the typical warp.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "ptx/analysis/formula.hpp"
#include "ptx/analysis/sampler.hpp"

namespace ptxlab::ir {

/// In sectors for global memory, wavefronts for shared, and distinct addresses for constant.
struct Cost {
  std::uint32_t count = 0;
  std::uint32_t ideal = 0;
  bool operator==(const Cost&) const = default;
};

/// One part of an address: `step` bytes, times a number from 0 to `most`.
struct Stride {
  std::int64_t step = 0;
  std::optional<std::uint64_t> most;
};

/// What one warp asks of memory.
struct Request {
  Row lanes{};
  std::uint32_t active = 0;
};

/// With more followed accesses than this, their requests are not kept and no layouts are tried.
inline constexpr std::size_t most_sampled_accesses = 4096;

/// One address of an instruction. A `cp.async` has two, and its source comes first.
struct Access {
  std::uint32_t instruction = 0;
  std::uint32_t operand = 0;
  Space space = Space::generic;  ///< For a generic access, the one that its pointer came from.
  std::uint32_t bytes = 0;
  bool is_load = false;
  Formula address;
  std::string base;                    ///< The variable or parameter in `address`, if it has one.
  const Variable* variable = nullptr;  ///< If that is a variable.
  std::vector<Stride> strides;         ///< The rest of it but the constant, in shared memory.
  Origin origin = Origin::followed;

  Row lanes{};  ///< In the first warp and iteration of the typical case, as is `cost`.
  std::uint32_t mask = 0;
  Cost cost;
  /// Of only those lanes that branches and guards let through. In shared memory, the worst warp's.
  Cost active_cost;
  std::uint32_t active = 0;              ///< Those lanes, in the first warp.
  std::array<std::uint32_t, 2> range{};  ///< Of the count, over warps and blocks.
  bool varies_by_warp = false;
  bool varies_by_block = false;
  /// The width of the access that ptxas makes of it and its neighbours; at least `bytes`.
  std::uint32_t merged_bytes = 0;
  bool depends_on_unknowns = false;
  bool depends_on_iteration = false;
  bool same_pattern = true;  ///< Lanes keep their distances whatever the unknowns and iteration.
  bool alignment_varies = false;
  /// In shared memory, those of the first iteration: by each warp, and in other blocks.
  std::vector<Request> requests;
};

struct Traffic {
  std::optional<Sampler> typical;                   ///< As the first scenario left it.
  std::vector<std::optional<std::uint64_t>> trips;  ///< For each loop.
  std::vector<double> visits;  ///< For each block, the part of the warps that may reach it.
  std::vector<Access> accesses;
  /// The branches, by instruction, that send neighbouring lanes different ways by their index
  /// alone.
  std::vector<std::uint32_t> interleaved_branches;
  /// For the branch that ends each block, whether there is evidence that threads decide it on
  /// different grounds. The lane analysis only says that it cannot prove otherwise.
  std::vector<bool> parts_threads;
};

Traffic trace_traffic(const Subject& subject);

/// Calls `visit(place in accesses, lanes, active lanes)` for each access that the scenario can
/// follow.
void resample(const Subject& subject, const Traffic& traffic, const Scenario& scenario,
              std::span<const Access* const> accesses,
              const std::function<void(std::size_t, const Row&, std::uint32_t)>& visit);

/// Lanes that cover several runs of bytes, of one length and at one distance.
struct Rows {
  std::uint32_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t distance = 0;
};
/// Empty unless there are several, each with several elements.
std::optional<Rows> rows_of(const Access& access);

Cost cost_of(Space space, const Row& lanes, std::uint32_t mask, std::uint32_t bytes, bool is_load);

Prediction predict(const Subject& subject, const Access& access);

/// Whether it moves much more than it needs, going by the typical case.
bool is_wasteful(const Access& access);

}  // namespace ptxlab::ir

// Runs the analyses on one function.
#pragma once

#include <functional>

#include "ptx/analysis/affine.hpp"
#include "ptx/ir/cfg.hpp"
#include "ptxlab/annotate.hpp"

namespace ptxlab::ir {

/// Whether any GPU can run a block of this shape.
bool is_launchable(const Extent& block);

OccupancyQuery occupancy_query(const Extent& block, const Resources& resources,
                               std::uint32_t dynamic_shared_bytes);

/// Adds predictions, assumptions, occupancy and advice to a report that lists the function.
void inspect(const Module& module, const Function& function, const ControlFlowGraph& graph,
             const AnnotateOptions& options, const GpuModel& gpu, FunctionReport& report);

/// `annotate`, for kernels that have different launches. `describe` sets those parts of the
/// options.
Report annotate_each(
    std::string_view ptx, const AnnotateOptions& options,
    const std::function<void(const std::string& kernel, AnnotateOptions&)>& describe);

}  // namespace ptxlab::ir

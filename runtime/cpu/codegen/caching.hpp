// How global accesses use the host's caches. None of it changes a result.
#pragma once

#include "runtime/cpu/codegen/bounds.hpp"

namespace ptxlab::cpu::codegen {

/// Fetches what this warp of a later block will want. A warp is too little work for the host to see
/// that far by itself, and the rows of a two-dimensional block are too many streams for it.
/// `offsets` are those of one segment's lanes from `start`, and each lane takes `elements`.
void prefetch(const Step& step, Bounds& bounds, IrValue start,
              std::span<const std::int64_t> offsets, unsigned elements);

/// Whether a store that starts at `start` should bypass the caches, which saves reading its lines
/// first. That pays if the kernel writes more than they hold, and reads none of it.
bool should_stream(const Step& step, const Bounds& bounds, IrValue start);

}  // namespace ptxlab::cpu::codegen

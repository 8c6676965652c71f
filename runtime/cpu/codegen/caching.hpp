// How global accesses use the host's caches. None of it changes a result.
#pragma once

#include "runtime/cpu/codegen/bounds.hpp"

namespace ptxlab::cpu::codegen {

/// Fetches what this warp of a later block will want. A warp is too little work for the host to see
/// that far by itself, and the rows of a two-dimensional block are too many streams for it.
/// `offsets` are those of one segment's lanes from `start`, and each lane takes `elements`.
void prefetch(const Step& step, Bounds& bounds, IrValue start,
              std::span<const std::int64_t> offsets, unsigned elements);

/// For addresses that turn out to be close together: fetches some way on from `pointer`.
void prefetch_onward(const Step& step, const Bounds& bounds, IrValue pointer);

/// For a gather in which each lane walks on by `elements` at a time, as along the rows of a sparse
/// matrix. The rows of later warps lie some way on from these, so each step fetches for a few
/// lanes.
void prefetch_rows(const Step& step, const Bounds& bounds, const Scatter& scatter,
                   unsigned elements);

/// Whether a store that starts at `start` should bypass the caches, which saves reading its lines
/// first. That pays if the kernel writes more than they hold, and reads none of it.
bool should_stream(const Step& step, const Bounds& bounds, IrValue start);

}  // namespace ptxlab::cpu::codegen

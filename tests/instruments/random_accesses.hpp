// Kernels of random loads, stores and atomics, for comparing ways of checking them.
#pragma once

#include <cstdint>
#include <string>

namespace ptxlab::test {

/// PTX with a launch comment. About half have no fault. The others have a slip or two: a missing
/// barrier, a block that reaches into another's data or beyond the end, a trap and so on. The
/// third buffer starts uninitialised, and may end so.
std::string random_accesses(std::uint64_t seed);

}  // namespace ptxlab::test

// A struct's padding often keeps the upper half of an old pointer. With the small number before it,
// that can spell a live address, and moving it as one would change the number.
#pragma once

#include <set>

#include "runtime/harness/capture/capture.hpp"

namespace ptxlab::capture {

/// The words of the arguments that are a number and padding, by argument and offset.
std::set<std::pair<std::uint32_t, std::uint64_t>> padded_numbers(const Capture& capture);

}  // namespace ptxlab::capture

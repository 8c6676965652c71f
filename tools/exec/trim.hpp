// Cuts a capture down to the memory that its kernel needs.
#pragma once

#include "runtime/harness/capture/capture.hpp"

namespace ptxlab::jit {

struct Trimmed {
  std::shared_ptr<const capture::Capture> capture;
  std::string why_not;  ///< Empty if it was trimmed, or had nothing to lose.
};

/// A framework hands out parts of large allocations, and only running the kernel shows which of
/// them it uses. That also shows whether the words in memory that look like pointers are followed.
/// Unless the draft `is_whole`, it is of use only if the result has no `why_not`.
Trimmed trim(capture::Capture draft, bool is_whole);

}  // namespace ptxlab::jit

// Makes the agents' drafts into the files that `--capture` leaves.
#pragma once

#include <atomic>

#include "tools/exec/protocol.hpp"

namespace ptxlab::jit {

/// Fills in `result.captures`, with the reason for each chosen kernel that has no file. It saves
/// no more once `is_interrupted` is set.
void finish_captures(const std::vector<DraftMessage>& drafts, ExecResult& result,
                     const std::atomic<bool>& is_interrupted);

}  // namespace ptxlab::jit

// What the code around a load or store says that it is for. PTX alone does not tell a flag from
// data, or a copy of a struct's padding from a use of it.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/instruments/check/inlined_kernel.hpp"

namespace ptxlab::instruments {

struct Intent {
  enum class Agreement : std::uint8_t { none, block, grid };

  /// A volatile load that a thread waits on, or decides on. Any other volatile load reads data.
  bool is_awaited = false;
  bool decides = false;
  /// Something needs the result. An atomic that is only a reduction tells its thread nothing.
  bool is_observed = true;
  /// A load whose value a compare-and-swap goes on to verify, so that a stale one does no harm.
  bool is_guess = false;
  /// The threads among which a store's value is made of the same constants and parameters, as in
  /// `found = 1`, so that it is no accident if they write the same.
  Agreement agreement = Agreement::none;
  bool is_async_copy = false;
  /// Atomics with the same number here give one result in any order. 0 is for those that do not.
  std::uint32_t combination = 0;
  std::uint8_t elements = 1;
  std::uint8_t used = UINT8_MAX;      ///< A bit for each element of a load that anything reads,
  std::uint8_t computed = UINT8_MAX;  ///< and for each that is more than copied or cut up.
};

/// By `SiteId`.
std::vector<Intent> find_intents(const InlinedKernel& code);

}  // namespace ptxlab::instruments

// Sets how many registers ptxas may give a kernel.
#pragma once

#include <cstdint>

#include "ptx/ir/module.hpp"

namespace ptxlab::ir {

/// The cap takes the place of any earlier one, and of the launch bounds that imply one.
void cap_registers(Function& kernel, std::uint32_t most);

}  // namespace ptxlab::ir

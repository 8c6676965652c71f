// A capture holds bytes. These say what elements to show and compare them as.
#pragma once

#include "ptxlab/element_type.hpp"
#include "runtime/harness/capture/restored.hpp"

namespace ptxlab::capture {

/// A type for each of `buffers`: the last that `stated` gives it, as in `LaunchSpec::buffer_types`,
/// or else a guess from its contents. Throws a usage `Error` for a statement that does not fit.
std::map<std::size_t, ElementType> element_types(const Capture& capture,
                                                 const std::map<std::size_t, BufferPlace>& buffers,
                                                 const std::vector<std::string>& stated);

}  // namespace ptxlab::capture

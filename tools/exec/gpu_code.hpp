// What a GPU runs of an image that a program loaded.
#pragma once

#include <string_view>

#include "jit/unit/compiled_file.hpp"

namespace ptxlab::jit {

/// The cubin that a GPU of architecture `sm` takes, and the PTX that is nearest to it. Either may
/// be empty. PTX for a later GPU is left out, as it is not what ran.
NativeCode code_for_gpu(std::string_view image, unsigned sm);

}  // namespace ptxlab::jit

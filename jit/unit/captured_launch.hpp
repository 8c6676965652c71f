// What a `.launch` file adds to a unit and to the results of a run.
#pragma once

#include <string>
#include <vector>

#include "ptx/syntax/signature.hpp"
#include "ptxlab/gpu_model.hpp"
#include "ptxlab/jit/source.hpp"
#include "ptxlab/job.hpp"
#include "runtime/harness/capture/capture.hpp"

namespace ptxlab::jit {

/// The shape of `changes.capture`'s launch, with each part that `changes` gives in its place.
LaunchSpec with_captured_shape(const LaunchSpec& changes);

/// The model that a capture was made on; null if `path` is empty.
const GpuModel* captured_model(const std::string& path);

/// Of all that a launch takes from the capture.
std::string digest_of_capture(const std::string& path);

/// States the types of the buffers that the kernel's declaration knows, ahead of the user's own.
void add_declared_types(LaunchSpec& spec, const Source& source, const ptx::Signature& kernel);

/// What a capture's launch left in one of the buffers of a job that replays it.
HostArray captured_result(const Job& job, const BufferResult& buffer);

/// Says whether a replay left the bytes that the captured launch did, and else where not.
std::vector<std::string> compare_with_capture(const Job& job,
                                              const std::vector<BufferResult>& buffers);

}  // namespace ptxlab::jit

// Turns the words of a `LaunchSpec` into values. Failures are usage `Error`s.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ptx/syntax/signature.hpp"
#include "ptxlab/host_array.hpp"
#include "ptxlab/kernel.hpp"
#include "ptxlab/launch_spec.hpp"
#include "ptxlab/tensor_map.hpp"

namespace ptxlab {

/// "X[,Y[,Z]]"; `flag` is for messages.
Dim3 evaluate_dim3(std::string_view flag, std::string_view text, const Definitions& definitions);

/// The dynamic shared memory that `spec` asks for.
std::uint32_t evaluate_shared(const LaunchSpec& spec);

/// True for "f32[8]", "f32[8]=i" and "@x.npy".
bool is_buffer(std::string_view text);

/// "&2" or "&2+64": the address of another parameter's buffer, plus some bytes.
struct Alias {
  std::size_t parameter = 0;
  std::size_t offset = 0;
};
std::optional<Alias> alias_in(std::string_view text, const Definitions& definitions);

/// True for "f32[8]=uninit", which is not to be written to the device.
bool is_uninitialised(std::string_view text);

/// The same `seed` gives the same `rand` on every machine.
HostArray make_buffer(std::string_view text, const Definitions& definitions, std::uint64_t seed);

/// Equal for two buffers only if `make_buffer` would give the same for them, seeds aside.
std::string buffer_identity(std::string_view text, const Definitions& definitions);

/// True for "tensormap(f16[M,K]=rand, box=[64,64], swizzle=128)".
bool is_tensor_map(std::string_view text);

/// The words for the buffer that a tensor map describes; any other argument as it is.
std::string_view buffer_in(std::string_view text);

/// The words for each buffer in an argument, which may be a tensor map or a struct.
std::vector<std::string_view> buffers_in(std::string_view text);

TensorLayout make_layout(std::string_view text, const Definitions& definitions,
                         const HostArray& buffer);

/// True for "f16:2" and "{f32:1,i32:7}".
bool states_type(std::string_view text);

/// A scalar that states its type.
std::vector<std::byte> make_typed_value(std::string_view text, const Definitions& definitions);

/// Any scalar or struct, checked against `parameter` or converted to its type.
std::vector<std::byte> make_value(std::string_view text, const Definitions& definitions,
                                  const ir::Parameter& parameter);

/// The bits of each scalar argument, by position; nothing for buffers and structs.
std::vector<std::optional<std::uint64_t>> scalar_arguments(const LaunchSpec& spec,
                                                           const ptx::Signature& kernel);

}  // namespace ptxlab

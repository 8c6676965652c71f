// What CUDA source says about a kernel's parameters, and PTX does not keep. This reads the text
// without a preprocessor, and says nothing where it is in doubt.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ptx/syntax/signature.hpp"
#include "ptxlab/host_array.hpp"
#include "ptxlab/jit/source.hpp"
#include "ptxlab/launch_spec.hpp"

namespace ptxlab::jit {

/// By name, the text from the parenthesis on of whatever may be a kernel's heading.
using Headings = std::multimap<std::string_view, std::string_view>;
Headings headings_in(const Source& source);

/// One for each parameter, or none.
std::vector<std::string> parameter_names(const Source& source, const ptx::Signature& kernel);
std::vector<std::string> parameter_names(const Headings& headings, const ptx::Signature& kernel);

/// What a parameter points to, if that is a built-in number wider than a byte.
std::optional<ElementType> pointee_type(const Source& source, const ptx::Signature& kernel,
                                        std::size_t parameter);
/// The same question for each parameter. Empty if their types are not known.
std::vector<bool> points_to_numbers(const Headings& headings, const ptx::Signature& kernel);

/// What a caller may pass for a parameter. Whatever is empty is not known.
struct DeclaredType {
  std::optional<bool> is_pointer;
  /// The number that it is or points to, or that a vector type such as `float4` is made of.
  std::optional<ElementType> element;
  bool points_to_const = false;
};
/// One for each parameter.
std::vector<DeclaredType> declared_types(const Source& source, const ptx::Signature& kernel);

/// For each shared array of several dimensions: the product of all but the last, where that can be
/// worked out.
std::map<std::string, std::uint64_t> shared_array_rows(const Source& source,
                                                       const Definitions& definitions);

}  // namespace ptxlab::jit

#pragma once

#include <cstdint>
#include <string>

namespace ptxlab::jit {

enum class Language : std::uint8_t {
  cuda,
  ptx,
  compiled,  ///< A fat binary or a cubin, or an executable, object or library that holds them.
};

struct Source {
  std::string name;
  std::string text;  ///< UTF-8, with "\n" between lines; or the bytes of compiled code.
  Language language = Language::cuda;
  std::string capture;  ///< The path of the `.launch` file that the code came from, if one did.
};

/// Takes text as editors and shells save it: UTF-8, UTF-16, UTF-32 or Latin-1, with any line ends,
/// a byte-order mark or trailing NULs. It is PTX if it starts with a directive or is named so.
/// Compiled code is known by its first bytes, and kept as it is.
Source make_source(std::string name, std::string bytes);

/// "-" reads standard input. A `.launch` file gives its PTX, or else its machine code.
Source read_source(const std::string& path);

}  // namespace ptxlab::jit

// A launch described in words, as on the command line or in a `// launch:` comment.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ptxlab {

/// Names that sizes and values may use, each with an expression in C's arithmetic.
using Definitions = std::map<std::string, std::string, std::less<>>;

/// Whatever is empty was not given. docs/commands.md has the syntax of each part.
struct LaunchSpec {
  std::string kernel;
  std::string grid;  ///< Such as "ceil(N/256)" or "64,64".
  std::string block;
  std::string shared;                  ///< Dynamic shared memory, in bytes.
  std::vector<std::string> arguments;  ///< Such as "2.5", "f32[N]=rand" or "@x.npy".
  std::vector<std::string> variables;  ///< "SYMBOL=VALUE"
  bool cooperative = false;
  Definitions definitions;
  std::string cluster;  ///< In blocks, as for `grid`.
  bool programmatic = false;
  /// The path of a `.launch` file, which gives the arguments, the variables and the memory.
  std::string capture;
  std::vector<std::string> buffer_types;  ///< "INDEX=TYPE", for the buffers of a capture.
};

/// `base`, with each part that `changes` gives. Arguments are replaced as a whole.
LaunchSpec overlay(LaunchSpec base, const LaunchSpec& changes);

/// The object-like macros that `text` defines exactly once. Without a preprocessor, no other value
/// can be trusted.
Definitions macros_in(std::string_view text);

/// The `// launch:` comments in CUDA or PTX text, in order. Throws an `Error` with the line for a
/// malformed one, or one that names a file.
std::vector<LaunchSpec> launch_comments(std::string_view text, std::string_view file_name);

}  // namespace ptxlab

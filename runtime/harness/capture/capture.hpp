// One launch of another program's, whole, and the `.launch` file that holds it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ptxlab/kernel.hpp"

namespace ptxlab::capture {

/// A stretch of the program's memory, or one of its module's variables.
struct Region {
  std::uint64_t address = 0;  ///< In the program.
  std::string variable;       ///< Its exact name, if it is one.
  std::string before;
  std::string after;  ///< Empty if the launch changed nothing in it.

  [[nodiscard]] std::uint64_t end() const { return address + before.size(); }
  [[nodiscard]] const std::string& result() const { return after.empty() ? before : after; }
};

/// Eight bytes that hold an address within a region, or the address of its end.
struct Pointer {
  std::uint32_t holder = 0;  ///< The number of an argument, or of a region.
  std::uint32_t target = 0;
  std::uint64_t offset = 0;  ///< In the holder.
};

struct Capture {
  std::string kernel;  ///< As in the code.
  std::string gpu;     ///< As `gpu_model` takes it.
  std::string device;  ///< Where the results came from, in words.
  LaunchConfig config;
  std::string ptx;  ///< It has one of these two, or both.
  std::string cubin;
  std::vector<std::string> arguments;
  std::vector<Region> regions;
  std::vector<Pointer> argument_pointers;  ///< In the order of the arguments and of their bytes.
  std::vector<Pointer> memory_pointers;
  bool has_results = true;  ///< False if the launch failed.

  [[nodiscard]] std::uint64_t memory_bytes() const;
};

inline std::uint64_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

inline constexpr std::string_view magic = "\x89PTXLAB\n";
/// The most memory that any capture can hold.
inline constexpr std::uint64_t most_memory_bytes = std::uint64_t{64} << 30;

std::string encode(const Capture& capture);
/// Throws an `Error` for a file that is damaged, is of a later version, or would unpack to more
/// than `most_bytes`. In the result, each pointer lies in its holder and points to its target.
Capture decode(std::string_view bytes, std::uint64_t most_bytes);

/// Whether `path` is a regular file that starts with `magic`.
bool is_capture_file(const std::string& path);
/// Reads a file whose contents fit this machine's memory.
Capture read(const std::string& path);
/// The same, but a file that was loaded lately and has not changed is not read again.
std::shared_ptr<const Capture> load(const std::string& path);

}  // namespace ptxlab::capture

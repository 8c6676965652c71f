// Reads, from a running program, the memory that a launch can reach.
#pragma once

#include <functional>
#include <optional>

#include "runtime/harness/capture/capture.hpp"

namespace ptxlab::capture {

struct Extent {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;

  [[nodiscard]] std::uint64_t end() const { return address + bytes; }
};

struct Variable {
  std::string name;
  Extent extent;
};

/// A device's memory, as its driver tells it. None of it may be in use.
struct LiveMemory {
  std::function<std::optional<Extent>(std::uint64_t address)> allocation_at;
  std::function<void(std::uint64_t address, std::string& bytes)> read;
};

/// The names of a module's variables, but for those that hold the addresses of its functions.
/// Those differ with each load, and the loader puts them right.
std::vector<std::string> variables_of(const Capture& capture);

/// Fills in the regions and pointers: the variables, and each allocation that an argument, a
/// variable or another such allocation seems to point into. If that is more than `limit` bytes, it
/// takes only what follows the arguments' pointers, and returns false.
bool read_before(Capture& capture, const std::vector<Variable>& variables, const LiveMemory& memory,
                 std::uint64_t limit);
/// Adds what the launch has changed.
void read_after(Capture& capture, const LiveMemory& memory);

}  // namespace ptxlab::capture

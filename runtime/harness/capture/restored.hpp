// A capture's memory on a device, with each pointer moved to where its target now lies.
#pragma once

#include <map>
#include <optional>

#include "ptxlab/module.hpp"
#include "runtime/harness/capture/capture.hpp"

namespace ptxlab::capture {

/// What an argument points to, up to the next such place; or memory that only other memory does.
struct BufferPlace {
  std::uint32_t region = 0;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::optional<Pointer> member;  ///< Its pointer, if that is in a struct or a tensor map.
};

/// Numbered as `BufferResult::parameter` is.
std::map<std::size_t, BufferPlace> buffers_of(const Capture& capture);

/// Throws a usage `Error` unless the kernel's parameters have the sizes of the arguments.
void check_parameters(const Capture& capture, const ptx::Signature& kernel);

class Restored {
 public:
  /// Sets the module's variables too. If it can, it shares the rest with `earlier`, as that is now.
  Restored(std::shared_ptr<const Capture> capture, const Module& module,
           const Restored* earlier = nullptr);

  [[nodiscard]] const Capture& capture() const { return *capture_; }
  [[nodiscard]] bool is_shared() const { return is_shared_; }
  /// Null for a variable that the module lacks.
  [[nodiscard]] const std::optional<Memory>& region(std::size_t number) const {
    return regions_[number];
  }

  [[nodiscard]] std::vector<std::vector<std::byte>> arguments() const;
  [[nodiscard]] Memory memory_of(const BufferPlace& place) const;
  /// What the captured launch left there. A pointer that `actual` has too is as it is in that.
  [[nodiscard]] std::vector<std::byte> result_of(const BufferPlace& place,
                                                 std::span<const std::byte> actual) const;
  /// Whether a whole region now holds what the captured launch left in it.
  [[nodiscard]] bool has_result(std::uint32_t region) const;

 private:
  void move(const Pointer& pointer, std::byte* holder) const;

  std::shared_ptr<const Capture> capture_;
  std::vector<std::optional<Memory>> regions_;
  std::map<std::uint64_t, std::uint32_t> numbers_;  ///< By their addresses in the program.
  bool is_shared_ = false;
};

}  // namespace ptxlab::capture

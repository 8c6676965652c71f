#include "runtime/harness/capture/restored.hpp"

#include <algorithm>
#include <set>

#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/wrapper/kernel_names.hpp"

namespace ptxlab::capture {
namespace {

/// A region keeps its place within this many bytes, and so its alignment and its cache lines.
constexpr std::uint64_t kept_alignment = 256;

std::vector<std::byte> bytes_from(std::string_view text) {
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

std::optional<Memory> place_variable(const Module& module, const Region& region) {
  try {
    Memory variable = module.variable(region.variable);
    if (variable.bytes() == region.before.size()) return variable;
    fail(ErrorKind::usage, "the variable {} has {}, and in the capture it has {}", region.variable,
         count_of(variable.bytes(), "byte"), region.before.size());
  } catch (const DriverError& error) {
    if (error.code() != CUDA_ERROR_NOT_FOUND) throw;  // The assembler drops what nothing uses.
    return std::nullopt;
  }
}

Memory place_memory(const Context& context, const Region& region) {
  const std::uint64_t skipped = region.address % kept_alignment;
  const auto whole =
      std::make_shared<Memory>(context, MemoryKind::device, skipped + region.before.size());
  return {context, whole->raw() + skipped, region.before.size(), whole};
}

}  // namespace

std::map<std::size_t, BufferPlace> buffers_of(const Capture& capture) {
  std::vector<std::set<std::uint64_t>> starts(capture.regions.size());
  const auto offset_of = [&](const Pointer& pointer) {
    return word_at(capture.arguments[pointer.holder], pointer.offset) -
           capture.regions[pointer.target].address;
  };
  for (const Pointer& pointer : capture.argument_pointers)
    starts[pointer.target].insert(offset_of(pointer));
  const auto place_at = [&](std::uint32_t region, std::uint64_t offset) {
    const auto next = starts[region].upper_bound(offset);
    const std::uint64_t size = capture.regions[region].before.size();
    return BufferPlace{region, offset, (next != starts[region].end() ? *next : size) - offset};
  };

  std::map<std::size_t, BufferPlace> buffers;
  std::size_t next_number = capture.arguments.size();
  for (const Pointer& pointer : capture.argument_pointers) {
    BufferPlace place = place_at(pointer.target, offset_of(pointer));
    if (place.bytes == 0) continue;
    if (capture.arguments[pointer.holder].size() != sizeof(CUdeviceptr)) place.member = pointer;
    buffers[buffers.contains(pointer.holder) ? next_number++ : pointer.holder] = place;
  }
  for (std::uint32_t i = 0; i < capture.regions.size(); ++i) {
    const Region& region = capture.regions[i];
    if (!region.variable.empty() || starts[i].contains(0)) continue;
    const BufferPlace head = place_at(i, 0);
    // What lies before the first pointer into a pool is seldom the kernel's.
    if (head.bytes == region.before.size() ||
        region.before.compare(0, head.bytes, region.result(), 0, head.bytes) != 0)
      buffers[next_number++] = head;
  }
  return buffers;
}

void check_parameters(const Capture& capture, const ptx::Signature& kernel) {
  if (kernel.parameters.size() != capture.arguments.size()) {
    fail(ErrorKind::usage, "the capture has {}, which do not fit {}",
         count_of(capture.arguments.size(), "argument"), describe(kernel));
  }
  for (std::size_t i = 0; i < capture.arguments.size(); ++i) {
    if (kernel.parameters[i].size == capture.arguments[i].size()) continue;
    fail(ErrorKind::usage, "the capture's argument {} has {}, which does not fit {}", i,
         count_of(capture.arguments[i].size(), "byte"), describe(kernel));
  }
}

Restored::Restored(std::shared_ptr<const Capture> capture, const Module& module,
                   const Restored* earlier)
    : capture_(std::move(capture)) {
  const std::vector<Region>& regions = capture_->regions;
  // Each module has variables of its own, so memory that points to them cannot serve two.
  const auto is_to_variable = [&](const Pointer& pointer) {
    return !regions[pointer.target].variable.empty();
  };
  is_shared_ = earlier != nullptr && earlier->capture_ == capture_ &&
               std::ranges::none_of(capture_->memory_pointers, is_to_variable) &&
               std::ranges::none_of(capture_->argument_pointers, is_to_variable);
  for (const Region& region : regions) {
    const std::uint32_t number = numbers_[region.address] = regions_.size();
    regions_.push_back(!region.variable.empty() ? place_variable(module, region)
                       : is_shared_ ? earlier->memory_of({number, 0, region.before.size()})
                                    : place_memory(module.context(), region));
  }
  std::vector<std::vector<std::byte>> patched(regions.size());
  for (const Pointer& pointer : capture_->memory_pointers) {
    std::vector<std::byte>& bytes = patched[pointer.holder];
    if (bytes.empty()) bytes = bytes_from(regions[pointer.holder].before);
    move(pointer, bytes.data());
  }
  for (std::size_t i = 0; i < regions.size(); ++i) {
    const std::optional<Memory>& memory = regions_[i];
    if (!memory || (is_shared_ && regions[i].variable.empty())) continue;
    memory->write(patched[i].empty() ? std::as_bytes(std::span(regions[i].before)) : patched[i]);
  }
}

void Restored::move(const Pointer& pointer, std::byte* holder) const {
  const std::optional<Memory>& target = regions_[pointer.target];
  if (!target) return;
  std::uint64_t word = 0;
  std::memcpy(&word, holder + pointer.offset, sizeof word);
  word += target->raw() - capture_->regions[pointer.target].address;
  std::memcpy(holder + pointer.offset, &word, sizeof word);
}

std::vector<std::vector<std::byte>> Restored::arguments() const {
  std::vector<std::vector<std::byte>> values;
  values.reserve(capture_->arguments.size());
  for (const std::string& argument : capture_->arguments) values.push_back(bytes_from(argument));
  for (const Pointer& pointer : capture_->argument_pointers) {
    if (!regions_[pointer.target]) {
      fail(ErrorKind::usage, "argument {} points to the variable {}, which the module lacks",
           pointer.holder, capture_->regions[pointer.target].variable);
    }
    move(pointer, values[pointer.holder].data());
  }
  return values;
}

Memory Restored::memory_of(const BufferPlace& place) const {
  const Memory& whole = regions_[place.region].value();
  return {whole.context(), whole.raw() + place.offset, place.bytes, whole.owner()};
}

std::vector<std::byte> Restored::result_of(const BufferPlace& place,
                                           std::span<const std::byte> actual) const {
  const Region& region = capture_->regions[place.region];
  const std::string_view left = std::string_view(region.result()).substr(place.offset, place.bytes);
  std::vector<std::byte> result = bytes_from(left);
  if (actual.size() != result.size()) return result;
  for (std::uint64_t at = -(region.address + place.offset) % 8; at + 8 <= left.size(); at += 8) {
    if (std::memcmp(&result[at], &actual[at], 8) == 0) continue;
    const auto next = numbers_.upper_bound(word_at(left, at));
    if (next == numbers_.begin()) continue;
    const std::uint32_t target = std::prev(next)->second;
    if (word_at(left, at) > capture_->regions[target].end()) continue;
    move({0, target, at}, result.data());
    if (std::memcmp(&result[at], &actual[at], 8) != 0) std::memcpy(&result[at], &left[at], 8);
  }
  return result;
}

bool Restored::has_result(std::uint32_t region) const {
  const std::optional<Memory>& memory = regions_[region];
  if (!memory) return true;
  std::vector<std::byte> actual(memory->bytes());
  memory->read(actual);
  const std::vector<std::byte> result = result_of({region, 0, actual.size()}, actual);
  return std::memcmp(actual.data(), result.data(), actual.size()) == 0;
}

}  // namespace ptxlab::capture

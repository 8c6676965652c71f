#include "runtime/cpu/tier/specialisation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/cpu/memory/device_memory.hpp"
#include "runtime/cpu/state/launch.hpp"

namespace ptxlab::cpu {
namespace {

/// Enough for a cache line of the host's, and for the indices of a warp.
constexpr std::uint32_t most_zeros = 6;
constexpr std::uint32_t zeros_of_widest_access = 4;

Argument common(Argument own, const Argument& other) {
  own.zeros = std::min(own.zeros, other.zeros);
  own.is_pointer &= other.is_pointer;
  own.is_small &= other.is_small;
  if (own.value != other.value) own.value.reset();
  if (own.extent != other.extent) own.extent.reset();
  return own;
}

std::uint32_t common(std::uint32_t own, std::uint32_t other) { return own == other ? own : 0; }

}  // namespace

bool Specialisation::covers(const Specialisation& other) const {
  const auto holds = [](const auto& own, const auto& theirs) { return common(own, theirs) == own; };
  return shared_bytes <= other.shared_bytes && std::ranges::equal(grid, other.grid, holds) &&
         std::ranges::equal(arguments, other.arguments, holds);
}

Specialisation Specialisation::common_with(const Specialisation& other) const {
  const auto of_both = [](const auto& own, const auto& theirs) { return common(own, theirs); };
  Specialisation both = *this;
  if (other.shared_bytes < shared_bytes) both.shared_bytes = 0;
  std::ranges::transform(grid, other.grid, both.grid.begin(), of_both);
  std::ranges::transform(arguments, other.arguments, both.arguments.begin(), of_both);
  return both;
}

Specialisation Specialisation::without_sizes() const {
  Specialisation rest = shape_only();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].is_pointer) continue;
    rest.arguments[i].is_pointer = true;
    rest.arguments[i].is_small = arguments[i].is_small;
    rest.arguments[i].zeros = std::min(arguments[i].zeros, zeros_of_widest_access);
  }
  return rest;
}

Specialisation Specialisation::shape_only() const {
  Specialisation rest{.block = block};
  for (const Argument& argument : arguments)
    rest.arguments.push_back({argument.offset, argument.bytes});
  return rest;
}

std::string Specialisation::text() const {
  std::string text =
      fmt::format("{} {} {} {} {}", fmt::join(block.size, "x"), block.has_dynamic_shared,
                  block.is_counted, fmt::join(grid, "x"), shared_bytes);
  for (const Argument& argument : arguments) {
    text += fmt::format(" {}{}",
                        argument.is_small     ? 's'
                        : argument.is_pointer ? 'p'
                                              : 'n',
                        argument.zeros);
    if (argument.value) text += fmt::format("={}", *argument.value);
    if (argument.extent)
      text += fmt::format("@{}/{}", argument.extent->before, argument.extent->size);
  }
  return text;
}

std::vector<Argument> list_arguments(const Program& program) {
  std::vector<Argument> arguments;
  for (const Op& op : program.ops) {
    if (op.kind != OpKind::parameter || ir::is_float(op.type)) continue;
    const std::uint32_t bytes = ir::bit_width(op.type) / 8;
    if (bytes == 4 || bytes == 8)
      arguments.push_back({static_cast<std::uint32_t>(op.offset), bytes});
  }
  std::ranges::sort(arguments, {}, [](const Argument& a) { return std::pair(a.offset, a.bytes); });
  arguments.erase(std::unique(arguments.begin(), arguments.end()), arguments.end());
  return arguments;
}

Specialisation specialise(GridLaunch& launch, std::vector<Argument> arguments) {
  launch.argument_ranges.assign(arguments.size(), {});
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    Argument& argument = arguments[i];
    std::uint64_t bits = 0;
    std::memcpy(&bits, launch.parameters.data() + argument.offset, argument.bytes);
    argument.zeros = std::min<std::uint32_t>(std::countr_zero(bits), most_zeros);
    const std::optional<Allocation> allocation =
        argument.bytes == 8 ? DeviceMemory::instance().find(bits) : std::nullopt;
    if (!allocation) {
      argument.value = bits;
    } else if (!allocation->registered) {  // That has no padding, so it needs exact checks.
      argument.is_pointer = true;
      argument.is_small = allocation->bytes <= INT32_MAX;
      argument.extent = {bits - allocation->address, allocation->bytes};
      launch.argument_ranges[i] = {allocation->address, allocation->bytes};
    }
  }
  return {{{launch.block.x, launch.block.y, launch.block.z},
           launch.dynamic_shared_bytes != 0,
           launch.settings.observer.has_value()},
          {launch.grid.x, launch.grid.y, launch.grid.z},
          launch.shared_bytes(),
          std::move(arguments)};
}

}  // namespace ptxlab::cpu

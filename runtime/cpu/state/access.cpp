#include "runtime/cpu/state/access.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/cpu/host/stray_lanes.hpp"
#include "runtime/cpu/memory/device_memory.hpp"
#include "runtime/cpu/state/events.hpp"
#include "runtime/cpu/state/launch.hpp"

namespace ptxlab::cpu {
namespace {

using ir::Space;

Range constant_range(const Warp& warp) {
  const LoadedModule& module = *warp.launch->module;
  return {0, module.constant_bytes(), Allocation::host(module.constant_bank())};
}

std::optional<Allocation> find_allocation(const Op& op, const Warp& warp, std::uint64_t address) {
  const std::optional<Allocation> found = DeviceMemory::instance().find(address);
  if (!found) return {};
  if (op.polls && (found->kind == MemoryKind::pinned || found->kind == MemoryKind::managed)) {
    warp.launch->polls_host_memory.store(true, std::memory_order_relaxed);
  }
  // Registered memory has no padding after it, so each access needs the exact check.
  if (!found->registered) {
    warp.cached_ranges[op.access.cache] = {found->address, found->bytes,
                                           Allocation::host(found->address)};
  }
  return found;
}

std::string describe(const Access& access, AccessKind kind, Space space, std::uint64_t address) {
  const char* what = kind == AccessKind::load    ? "load"
                     : kind == AccessKind::store ? "store"
                                                 : "atomic";
  return fmt::format("{}-byte {} {} at {:#x}", access.bytes(), ir::name(space), what, address);
}

template <class A>
void add_offset(const std::byte* row, std::int64_t offset, std::uint64_t* __restrict addresses) {
  for (unsigned lane = 0; lane < warp_size; ++lane)
    addresses[lane] =
        static_cast<A>(reinterpret_cast<const A*>(row)[lane] + static_cast<A>(offset));
}

}  // namespace

void Place::read(void* to, unsigned size) const {
  if (space != Space::local) return static_cast<void>(std::memcpy(to, bytes, size));
  for (unsigned at = 0; at < size; at += 4) {
    std::memcpy(static_cast<std::byte*>(to) + at, bytes + at * warp_size, std::min(size, 4U));
  }
}

void Place::write(const void* from, unsigned size) const {
  if (space != Space::local) return static_cast<void>(std::memcpy(bytes, from, size));
  for (unsigned at = 0; at < size; at += 4) {
    std::memcpy(bytes + at * warp_size, static_cast<const std::byte*>(from) + at,
                std::min(size, 4U));
  }
}

Row64 addresses_of(const Op& op, const Warp& warp) {
  static const std::array adders = {for_host<add_offset<std::uint64_t>>(),
                                    for_host<add_offset<std::uint32_t>>()};
  Row64 addresses;
  adders[op.access.narrow_address ? 1 : 0](warp.row<std::byte>(op.in[0]), op.offset,
                                           addresses.data());
  return addresses;
}

bool is_within(const Op& op, const Warp& warp, Mask lanes, std::uint64_t first,
               std::uint64_t last) {
  if (!op.access.narrow_address) {
    return (stray_lanes(warp.row<std::uint64_t>(op.in[0]), op.offset, op.access.bytes(), first,
                        last) &
            lanes) == 0;
  }
  return first + last <= UINT32_MAX && (stray_lanes(warp.row<std::uint32_t>(op.in[0]), op.offset,
                                                    op.access.bytes(), first, last) &
                                        lanes) == 0;
}

std::pair<Space, std::uint64_t> resolve_space(Space space, std::uint64_t address) {
  if (space == Space::generic) {
    space = space_of(address);
    address -= window_of(space);
  }
  if (space == Space::shared_cluster) return {Space::shared, address};
  if (space != Space::param) return {space, address};
  if (address < kernel_parameter_base) return {Space::local, address};
  return {Space::param, address - kernel_parameter_base};
}

ThreadBlock* owner_of(const Warp& warp, Space space, std::uint64_t address) {
  const std::vector<ThreadBlock*>& cluster = warp.block->cluster;
  const std::uint64_t rank = address / rank_stride;
  if (cluster.size() <= 1 || rank == warp.block->rank) return warp.block;
  return space != Space::shared && rank < cluster.size() ? cluster[rank] : nullptr;
}

Range range_around(const Op& op, const Warp& warp, AccessKind kind, std::uint64_t address) {
  const bool generic = op.access.space == Space::generic;
  const Space space = generic ? space_of(address) : op.access.space;
  Range range;
  if (space == Space::global) {
    const Range& cached = warp.cached_ranges[op.access.cache];
    if (address - cached.begin >= cached.size) find_allocation(op, warp, address);
    return cached;
  }
  if (space == Space::shared || space == Space::shared_cluster) range = warp.shared;
  if (space == Space::constant && kind == AccessKind::load) range = constant_range(warp);
  if (generic) range.begin += window_of(space);
  return range;
}

Place locate(const Op& op, const Warp& warp, const Access& access, AccessKind kind, unsigned lane,
             std::uint64_t address) {
  const auto [space, at] = resolve_space(access.space, address);
  const unsigned bytes = access.bytes();
  const auto fail = [&](FaultKind fault, CUresult code, const std::string& why) {
    warp.fail(op, lane, fault, code,
              fmt::format("the {} {}", describe(access, kind, space, at), why));
  };
  const auto outside = [&](const char* owner, std::uint64_t size) {
    fail(FaultKind::out_of_bounds, CUDA_ERROR_ILLEGAL_ADDRESS,
         fmt::format("is outside the {} {} bytes", owner, size));
  };

  Place place{nullptr, space};
  if (space == Space::global) {
    if (const Range& cached = warp.cached_ranges[op.access.cache];
        at - cached.begin >= cached.size) {
      const std::optional<Allocation> found = find_allocation(op, warp, at);
      if (!found && DeviceMemory::instance().is_padding(at)) {
        if (!warp.launch->overrun.is_raised.exchange(true)) {
          warp.launch->overrun.fault =
              warp.fault_at(op, lane, FaultKind::out_of_bounds, CUDA_SUCCESS,
                            fmt::format("the {} is {}", describe(access, kind, space, at),
                                        DeviceMemory::instance().describe_stray(at)));
        }
      } else if (!found || (found->registered && !found->contains(at, bytes))) {
        fail(FaultKind::out_of_bounds, CUDA_ERROR_ILLEGAL_ADDRESS,
             "is " + DeviceMemory::instance().describe_stray(at));
      }
    }
    place.bytes = Allocation::host(at);
  } else if (space == Space::shared) {
    place.owner = owner_of(warp, access.space, at);
    if (place.owner == nullptr) {
      const bool exists = at / rank_stride < warp.block->cluster.size();
      fail(
          FaultKind::out_of_bounds,
          access.space == Space::shared ? CUDA_ERROR_ILLEGAL_INSTRUCTION : CUDA_ERROR_LAUNCH_FAILED,
          fmt::format("is in the block of rank {}, {}", at / rank_stride,
                      exists ? "which takes '.shared::cluster' or a generic address"
                             : "which the cluster does not have"));
    }
    const std::uint64_t offset = at - std::uint64_t{place.owner->rank} * rank_stride;
    if (offset >= warp.shared.size) outside("block's", warp.shared.size);
    if (place.owner->running == 0 && place.owner != warp.block && warp.observer == nullptr) {
      report_passed_limit(
          warp, op, lane,
          fmt::format("the {} is in a block that has exited, which can fault on a GPU",
                      describe(access, kind, space, at)));
    }
    place.bytes = place.owner->shared.data() + offset;
  } else if (space == Space::local) {
    if (at >= warp.local_bytes) outside("thread's", warp.local_bytes);
    place.bytes =
        const_cast<std::byte*>(warp.local.data()) + at / 4 * sizeof(Row32) + lane * 4 + at % 4;
  } else if (space == Space::constant) {
    const Range bank = constant_range(warp);
    if (at >= bank.size) outside("module's", bank.size);
    place.bytes = bank.host + at;
  } else {
    std::vector<std::byte>& parameters = warp.launch->parameters;
    if (at >= parameters.size() || bytes > parameters.size() - at) {
      outside("kernel's", parameters.size());
    }
    place.bytes = parameters.data() + at;
  }

  if (at % bytes != 0) {
    fail(FaultKind::misaligned, CUDA_ERROR_MISALIGNED_ADDRESS,
         fmt::format("is not aligned to {} bytes", bytes));
  }
  if (kind != AccessKind::load && (space == Space::constant || space == Space::param)) {
    fail(FaultKind::out_of_bounds, CUDA_ERROR_INVALID_ADDRESS_SPACE, "is to read-only memory");
  }
  if (kind == AccessKind::atomic && space == Space::local) {
    fail(FaultKind::out_of_bounds, CUDA_ERROR_INVALID_ADDRESS_SPACE,
         "is illegal: atomics work on global and shared memory only");
  }
  return place;
}

}  // namespace ptxlab::cpu

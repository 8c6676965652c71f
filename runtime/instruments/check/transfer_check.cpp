// Checks one end of a bulk copy, or an operand that `wgmma` reads from shared memory.
#include <fmt/core.h>

#include "ptx/gpu/matrix_descriptor.hpp"
#include "ptx/ir/effects.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/instruments/check/worker_check.hpp"

namespace ptxlab::instruments {
namespace {

std::span<const cpu::Span> spans_of(const cpu::TransferEvent& event) {
  return {event.spans, event.span_count};
}

std::string describe_transfer(const cpu::TransferEvent& event) {
  if (event.matrix != 0) return fmt::format("wgmma's read of {}", event.matrix);
  constexpr std::array kinds = {"read", "write", "reduction"};
  return fmt::format("asynchronous copy's {} {}",
                     event.space == cpu::AccessSpace::shared ? "shared" : "global",
                     kinds[static_cast<int>(event.kind)]);
}

}  // namespace

std::string_view WorkerCheck::action_of(const Request& request) const {
  if (request.agent == 0) return "access";
  const ir::Opcode opcode = code_.instruction(request.site).opcode;
  return opcode == ir::Opcode::wgmma_mma_async                            ? "wgmma"
         : is_one_of(opcode, ir::Opcode::st_async, ir::Opcode::red_async) ? "remote store"
                                                                          : "bulk copy";
}

void WorkerCheck::transfer(const cpu::TransferEvent& event) {
  Block& block = block_at(event.warp.block);
  const std::uint32_t warp = event.warp.warp;
  const Actor actor{block.calls[warp].site_of(event.site, event.lane),
                    key_of(event.warp.block, warp), event.lane};
  const bool is_shared = event.space == cpu::AccessSpace::shared;
  const auto lock = lock_allocations_if(!is_shared);
  Transfer work{event, actor, block, block_at(event.owner)};
  *event.refused = !check_bounds(work);
  const bool screens = !is_shared && trial_ != nullptr;
  if (screens && !*event.refused) *event.refused = !global_screen_->stamp(work.region, event);
  if (bounds_only_ || *event.refused) return;
  check_written(work);

  Request request{.warp = actor.warp, .site = actor.site};
  if (event.completion == cpu::Completion::mbarrier) {
    MbarrierOrder& order = order_of(event.mbarrier);
    order.latest_copy = actor;
    request.agent = order.agent;
    request.time = agents_[order.agent].done + 1;
  } else {
    const Groups& groups = event.matrix != 0 ? product_groups_of(block, warp)
                                             : bulk_groups_of(block, warp, event.lane);
    request.agent = is_shared ? groups.reads : groups.writes;
    request.time = groups.commits + 1;
  }
  if (screens) return;
  if (is_shared)
    work.owner.async.uses[{actor.site, request.agent}] = {request, cpu::lane_bit(event.lane)};
  make_room_for_request();
  if (event.kind == cpu::AccessKind::store || check_writers(work)) check_races(work, request);
}

bool WorkerCheck::check_bounds(Transfer& work) {
  const cpu::TransferEvent& event = work.event;
  const bool is_tensor = event.box != nullptr && event.space == cpu::AccessSpace::global;
  const std::uint64_t origin = is_tensor ? event.box->tensor : event.spans[0].address;
  Tag& tag = work.region = regions_.at(event.space, origin);
  const auto stray = std::ranges::find_if_not(spans_of(event), [&](const cpu::Span& span) {
    return tag != no_tag && !regions_[tag].freed && regions_[tag].holds(span.address, span.bytes);
  });
  if (stray == spans_of(event).end()) return true;

  const bool is_freed = tag != no_tag && regions_[tag].freed;
  if (tag == no_tag) tag = regions_.near(event.space, origin);
  const Finding::Kind kind = event.matrix != 0 ? Finding::Kind::bad_descriptor
                             : is_freed        ? Finding::Kind::use_after_free
                                               : Finding::Kind::out_of_bounds;
  Finding* finding = findings_.add(
      {.kind = kind, .site = work.actor.site, .region = event.matrix != 0 ? no_tag : tag});
  if (finding == nullptr) return false;
  const auto offset =
      static_cast<std::int64_t>(stray->address - (tag != no_tag ? regions_[tag].address : 0));
  finding->message =
      "the " + describe_transfer(event) +
      (tag == no_tag
           ? fmt::format(" is at {:#x}, which is in no allocation or variable", stray->address)
           : fmt::format(" is at bytes {} to {} of {}, which has {}", offset,
                         offset + stray->bytes - 1, regions_.name(tag),
                         is_freed ? "been freed" : count_of(regions_[tag].bytes, "byte")));
  if (event.matrix != 0)
    finding->message +=
        "; its descriptor has " + describe_layout(MatrixDescriptor(event.descriptor));
  finding->allocation = regions_.name(tag);
  finding->parties = {findings_.party(work.actor, describe_transfer(event))};
  return false;
}

void WorkerCheck::check_written(const Transfer& work) {
  const cpu::TransferEvent& event = work.event;
  Region& region = regions_[work.region];
  WrittenBytes& written =
      event.space == cpu::AccessSpace::shared ? work.owner.written : region.written;
  if (!written.is_tracked()) return;
  std::optional<std::uint64_t> missing;
  bool has_any = false;
  for (const auto [address, bytes] : spans_of(event)) {
    if (event.kind != cpu::AccessKind::store) {
      if (const std::uint64_t at = written.find(false, address, address + bytes);
          !missing && at != address + bytes)
        missing = at;
      has_any = has_any || written.find(true, address, address + bytes) != address + bytes;
    }
    if (event.kind != cpu::AccessKind::load) written.set(address, bytes);
  }
  if (missing && event.space == cpu::AccessSpace::shared) note_leftovers();
  // A copy may carry padding along, so it is at fault only if it carries nothing else.
  if (!missing || (has_any && event.matrix == 0)) return;
  Finding* finding = findings_.add(
      {.kind = Finding::Kind::uninitialized, .site = work.actor.site, .region = work.region});
  if (finding == nullptr) return;
  finding->message =
      fmt::format("the {} takes in byte {} of {}, which nothing has written",
                  describe_transfer(event), *missing - region.address, regions_.name(work.region));
  if (event.matrix != 0)
    finding->message +=
        "; its descriptor has " + describe_layout(MatrixDescriptor(event.descriptor));
  finding->allocation = regions_.name(work.region);
  finding->parties = {findings_.party(work.actor, describe_transfer(event))};
}

Shadow& WorkerCheck::shadow_of(cpu::AccessSpace space, Block& owner) {
  return space == cpu::AccessSpace::shared ? owner.shadow : global_shadow_;
}

bool WorkerCheck::check_writers(const Transfer& work) {
  const cpu::TransferEvent& event = work.event;
  Shadow& shadow = shadow_of(event.space, work.owner);
  std::map<Mark, std::uint64_t> copies;  // The first address that each has written.
  Mark previous = 0;
  for (const auto [first, bytes] : spans_of(event)) {
    for (std::uint64_t address = first; address < first + bytes;) {
      const ShadowPage& page = shadow.page_at(address);
      const Mark mark = page.planes[plain_write]
                            ? page.planes[plain_write][address % ShadowPage::bytes >> page.shift]
                            : 0;
      if (mark != std::exchange(previous, mark) && mark != 0) {
        if (requests_[mark].agent == 0) {
          check_proxy_fence(work, mark, address);
        } else {
          copies.try_emplace(mark, address);
        }
      }
      address += 1U << page.shift;
    }
  }
  return event.matrix == 0 || check_tiles(work, copies);
}

void WorkerCheck::check_proxy_fence(const Transfer& work, Mark mark, std::uint64_t address) {
  const Request& write = requests_[mark];
  const Knowledge& fenced = work.event.space == cpu::AccessSpace::shared
                                ? work.owner.async.cluster->fenced_for_proxy
                                : fenced_for_proxy_;
  // Triton reads what `cp.async` has written with no fence, and a race is reported as one.
  if (write.time <= fenced.time_of(write.warp, lane_of(mark)) ||
      is_async_copy(code_.instruction(write.site)) ||
      !follows(work.block.order.warp(work.event.warp.warp), work.actor.lane, write, lane_of(mark)))
    return;
  Finding* finding =
      findings_.add({Finding::Kind::missing_fence, work.actor.site, write.site, work.region});
  if (finding == nullptr) return;
  finding->message = fmt::format(
      "the {} at byte {} of {} may miss an ordinary store, with no 'fence.proxy.async' between "
      "them",
      describe_transfer(work.event), address - regions_[work.region].address,
      regions_.name(work.region));
  finding->allocation = regions_.name(work.region);
  finding->parties = {findings_.party(work.actor, describe_transfer(work.event)),
                      findings_.party({write.site, write.warp, lane_of(mark)}, "store")};
}

/// An operand may be made of several tiles. If they are of different tensors or stages, it then
/// starts in the same line of each.
bool WorkerCheck::check_tiles(const Transfer& work, const std::map<Mark, std::uint64_t>& copies) {
  const MatrixDescriptor descriptor(work.event.descriptor);
  const auto& tiles = work.owner.async.tiles;
  // The order of marks depends on what else the worker has run, and that of copies does not.
  std::map<std::uint64_t, std::pair<const BlockAsync::Tile*, std::uint64_t>> lines;
  for (const auto& [mark, address] : copies) {
    const auto after = tiles.upper_bound(address);
    if (after == tiles.begin() || std::prev(after)->second.mark != mark) continue;
    const auto& [begin, tile] = *std::prev(after);
    lines[tile.number] = {&tile, (address - begin) / 128};
  }
  std::optional<std::tuple<std::uint64_t, Agent, std::uint64_t>> first;
  for (const auto& [number, start] : lines) {
    const BlockAsync::Tile& tile = *start.first;
    const std::uint64_t line = start.second;
    const Request& copy = requests_[tile.mark];
    const auto [tensor, agent, first_line] =
        *(first = first.value_or(std::tuple(tile.box.tensor, copy.agent, line)));
    std::string why;
    if (tile.box.swizzle_span > chunk_bytes && tile.box.swizzle_span != descriptor.span) {
      why = fmt::format("has {}, and its tile was copied with a {}",
                        describe_swizzle(descriptor.span), describe_swizzle(tile.box.swizzle_span));
    } else if ((tensor != tile.box.tensor || agent != copy.agent) && line != first_line) {
      why = fmt::format("runs from one tile into another; it starts at byte {} of {}, and has {}",
                        descriptor.start - regions_[work.region].address,
                        regions_.name(work.region), describe_layout(descriptor));
    }
    if (why.empty()) continue;
    Finding* finding = findings_.add({Finding::Kind::bad_descriptor, work.actor.site});
    if (finding == nullptr) return false;
    finding->message = fmt::format("the descriptor of {} {}", work.event.matrix, why);
    finding->allocation = regions_.name(work.region);
    finding->parties = {findings_.party(work.actor, describe_transfer(work.event)),
                        findings_.party({copy.site, copy.warp, lane_of(tile.mark)}, "bulk copy")};
    return false;
  }
  return true;
}

void WorkerCheck::check_races(const Transfer& work, const Request& request) {
  const cpu::TransferEvent& event = work.event;
  const Plane plane = event.kind == cpu::AccessKind::load    ? plain_read
                      : event.kind == cpu::AccessKind::store ? plain_write
                                                             : strong_write;
  conflicts_.clear();
  RaceSearch races(shadow_of(event.space, work.owner), requests_,
                   work.block.order.warp(event.warp.warp), request, plane, false, conflicts_);
  for (const cpu::Span& span : spans_of(event)) races.visit(span, event.lane);

  std::optional<SiteId> reported;
  for (const Conflict& conflict : conflicts_) {
    const SiteId other = conflict.earlier.site;
    if (!conflict.is_same_request && std::exchange(reported, other) != other)
      report_race({work.actor, describe_transfer(event), work.region, plane, &event}, conflict);
  }
  if (event.box == nullptr || event.kind != cpu::AccessKind::store ||
      event.space != cpu::AccessSpace::shared)
    return;
  const auto [low, high] = std::ranges::minmax(spans_of(event), {}, &cpu::Span::address);
  auto& tiles = work.owner.async.tiles;
  tiles.erase(tiles.lower_bound(low.address), tiles.upper_bound(high.address));
  tiles[low.address] = {races.mark() + event.lane, *event.box, ++work.owner.async.tiles_copied};
}

}  // namespace ptxlab::instruments

// Tells the observer of a launch what a warp does. Each needs `warp.observer` to be set.
#pragma once

#include "runtime/cpu/state/launch.hpp"
#include "runtime/cpu/state/warp.hpp"

namespace ptxlab::cpu {

AccessSpace public_space(ir::Space space);

/// Asks the observer which instructions it wants, and fills in `launch.watches`.
void choose_watches(GridLaunch& launch);

inline bool is_watched_in_part(const Warp& warp) {
  return !warp.launch->watches.empty() && !warp.is_watched_throughout;
}

inline bool is_watched(const Warp& warp, const Op& op) {
  return !is_watched_in_part(warp) ||
         warp.launch->watches[&op - warp.launch->program->ops.data()] != watch_nothing;
}

/// Around an operation that `arrived` reach and `active` run. Accesses and fences are included.
/// `report_before` and `report_access` return the lanes that the observer lets go on.
Mask report_before(const Warp& warp, const Op& op, Mask arrived, Mask active);
void report_after(const Warp& warp, const Op& op, Mask arrived, Mask active);
/// The part of `report_before` that is about a load, a store or an atomic. The observer may renew
/// `permit`, which can be null.
Mask report_own_access(const Warp& warp, const Op& op, Mask active, HeldPermit* permit);

/// `addresses` are in `access.space`, which may be generic.
Mask report_access(const Warp& warp, const Op& op, const Access& access, AccessKind kind,
                   const Row64& addresses, Mask lanes, Stage stage = Stage::whole,
                   const std::uint32_t* sizes = nullptr, Permit* permit = nullptr);
void report_sync(const Warp& warp, const Op& op, SyncKind kind, Mask lanes,
                 std::uint32_t barrier = 0);
/// False if the observer refuses it.
bool report_transfer(const Warp& warp, TransferEvent event, std::span<const Span> spans);
/// Unlike the others, this needs no observer.
void report_passed_limit(const Warp& warp, const Op& op, unsigned lane, std::string cause);
void report_split(const Warp& warp, const Op& op, Mask lanes, Mask other_lanes);
void report_join(const Warp& warp, BlockId position, Mask lanes, Mask other_lanes);

}  // namespace ptxlab::cpu

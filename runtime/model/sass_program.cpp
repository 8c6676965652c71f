#include "runtime/model/sass_program.hpp"

#include <algorithm>
#include <unordered_map>

#include "ptx/ir/effects.hpp"

namespace ptxlab::model {
namespace {

using Access = WarpPath::Access;

/// Hands each memory instruction on a warp's path the next request of its PTX instruction.
class Binder {
 public:
  Binder(const ObservedModule& code, const WarpStream& stream, std::size_t passes,
         const std::vector<bool>& has_access)
      : code_(code), stream_(stream) {
    for (std::uint32_t pass = 0; pass < passes; ++pass) {
      const std::uint32_t end = stream.first_request_of(pass + 1);
      for (std::uint32_t i = stream.first_request_of(pass); i < end; ++i) {
        const Request& request = stream.requests[i];
        std::vector<Execution>& all =
            (has_access[request.site] ? queues_[request.site]
                                      : orphans_[{request.space, request.kind}])
                .all;
        // Each part of a fragment is a machine instruction of its own.
        const bool goes_with_last = !all.empty() && all.back().pass == pass &&
                                    stream.requests[all.back().access.first].site == request.site &&
                                    all.back().access.first + all.back().access.count == i &&
                                    !is_fragment(request);
        if (goes_with_last) {
          ++all.back().access.count;
        } else {
          all.push_back({{i, 1}, pass});
        }
      }
    }
  }

  /// The block explains passes from `begin` to `end`, or lies between them if it has no anchors.
  Access bind(const MachineOp& op, std::uint32_t begin, std::uint32_t end, bool is_anchored) {
    const Access absent{.is_unrecorded = !op.is_guarded || op.space == cpu::AccessSpace::local};
    if (op.is_spill) return absent;
    const auto own = queues_.find(op.site);
    if (own == queues_.end()) return adopt(op, begin, end).value_or(absent);
    Queue& queue = own->second;
    const Request& kind = stream_.requests[queue.all[0].access.first];
    const bool is_plain = kind.role == Request::Role::lanes;
    if (is_plain &&
        (op.space == cpu::AccessSpace::constant) != (kind.space == cpu::AccessSpace::constant))
      return absent;
    if (op.space == cpu::AccessSpace::local && kind.space != op.space) return absent;
    if (kind.kind == cpu::AccessKind::atomic && op.direction != kind.kind && is_plain)
      return queue.all[std::min(queue.next, queue.all.size() - 1)].access;  // It reads first.

    // The requests of earlier iterations were merged into a wider access.
    if (op.width > kind.bytes && is_anchored) {
      while (queue.next + 1 < queue.all.size() && queue.all[queue.next].pass < begin) ++queue.next;
    }
    const bool is_left = queue.next < queue.all.size();
    if (is_left &&
        (queue.all[queue.next].pass < end || (is_plain && !op.is_guarded && !is_anchored)))
      return take(queue, op);
    if (const std::optional<Access> other = adopt(op, begin, end)) return *other;
    if (op.is_guarded || !is_plain) return {};
    return queue.all[std::max<std::size_t>(queue.next, 1) - 1].access;
  }

 private:
  struct Execution {
    Access access;
    std::uint32_t pass = 0;
  };
  struct Queue {
    std::vector<Execution> all;
    std::size_t next = 0;
    unsigned bytes_taken = 0;
  };

  [[nodiscard]] bool is_fragment(const Request& request) const {
    return request.bytes != 0 && code_.instruction(request.site).shape.k != 0;
  }

  Access take(Queue& queue, const MachineOp& op) const {
    const Access access = queue.all[queue.next].access;
    const Request& request = stream_.requests[access.first];
    queue.bytes_taken += op.width;
    if (op.width != 0 && queue.bytes_taken < request.bytes) return access;

    // A matrix instruction of SASS moves what several of a fragment's requests do.
    const unsigned width = op.width != 0 ? op.width : 4U * op.matrices;
    queue.next += is_fragment(request) ? std::max(width / request.bytes, 1U) : 1;
    queue.bytes_taken = 0;
    return access;
  }

  /// ptxas makes one access of those that end the arms of a branch, and gives it one's line.
  std::optional<Access> adopt(const MachineOp& op, std::uint32_t begin, std::uint32_t end) {
    const auto found = orphans_.find({op.space, op.direction});
    if (found == orphans_.end() || op.offset || op.is_guarded) return {};
    Queue& queue = found->second;
    while (queue.next < queue.all.size() && queue.all[queue.next].pass < begin) ++queue.next;
    if (queue.next == queue.all.size() || queue.all[queue.next].pass >= end) return {};
    return queue.all[queue.next++].access;
  }

  const ObservedModule& code_;
  const WarpStream& stream_;
  std::unordered_map<SiteId, Queue> queues_;
  // Of sites with no access in the SASS.
  std::map<std::pair<cpu::AccessSpace, cpu::AccessKind>, Queue> orphans_;
};

/// In each round of a compare-and-swap, one lane wins on each bank. The more of a warp's lanes
/// share a word, the likelier it is that those of the block's other warps want it too.
void repeat_for_collisions(WarpPath& path, std::size_t first_access, std::size_t warps) {
  unsigned rounds = 1;
  const std::size_t end = path.accesses.size();
  for (const Access& access : std::span(path.accesses).subspan(first_access)) {
    for (const Request& request : path.requests_of(access)) {
      const unsigned losers = request.repeats - 1;
      const unsigned banks = request.space == cpu::AccessSpace::shared ? request.wavefronts[0] : 1;
      rounds = std::max<unsigned>(
          rounds, std::max(banks + losers / 2, losers + 1) + losers * losers * (warps - 1) / 32);
    }
  }
  for (unsigned round = 1; round < rounds; ++round) {
    path.steps.push_back(path.steps.back());
    path.steps.back().entry = WarpPath::Entry::other_lanes;
    for (std::size_t i = first_access; i < end; ++i) path.accesses.push_back(path.accesses[i]);
  }
}

}  // namespace

SassProgram::SassProgram(const Recording& recording, const MachineCodes& machine_code,
                         const GpuModel& gpu, const TimingParameters& parameters)
    : recording_(recording),
      graph_(*recording.code, recording.layout, recording.kernel, machine_code, gpu, parameters),
      has_access_(recording.code->size()) {
  for (const SassGraph::Node& node : graph_.nodes) {
    for (const MachineOp& op : graph_.blocks[node.block].ops) {
      if (op.has_requests() && !op.is_spill) has_access_[op.site] = true;
    }
  }
}

std::vector<SassProgram::Group> SassProgram::align_lanes(const WarpStream& stream,
                                                         std::size_t passes) {
  std::vector<Group> groups;
  std::vector<std::uint32_t> anchored;
  if (passes != 0) groups.push_back({stream.passes[0].lanes});
  for (std::uint32_t pass = 0; pass < passes; ++pass) {
    const std::uint32_t lanes = stream.passes[pass].lanes;
    if (graph_.sizes[stream.passes[pass].run] == 0) continue;
    anchored.push_back(pass);
    for (std::size_t i = groups.size(); i-- != 0;) {
      const std::uint32_t left_out = groups[i].lanes & ~lanes;
      if (left_out == 0 || left_out == groups[i].lanes) continue;
      groups[i].lanes &= lanes;
      groups.push_back({left_out});
    }
  }
  for (Group& group : groups) {
    std::vector<SiteId> runs;
    for (const std::uint32_t pass : anchored) {
      if ((stream.passes[pass].lanes & group.lanes) == 0) continue;
      group.passes.push_back(pass);
      runs.push_back(stream.passes[pass].run);
      work_ += graph_.sizes[runs.back()];
    }
    group.passes.push_back(passes);
    const auto [place, is_new] = alignments_.try_emplace(std::move(runs));
    if (is_new)
      place->second =
          align(graph_, place->first, passes == stream.passes.size() && !stream.is_cut_short);
    group.visits = place->second.visits;
    unexplained_ += place->second.unexplained;
  }
  std::erase_if(groups, [](const Group& group) { return group.visits.empty(); });
  return groups;
}

WarpPath SassProgram::follow(const WarpStream& stream, std::size_t passes) {
  WarpPath path{&stream};
  Binder binder(*recording_.code, stream, passes, has_access_);
  std::vector<Group> groups = align_lanes(stream, passes);
  std::vector<std::uint32_t> explained(groups.size());
  std::uint32_t latest_block = 0;
  std::uint32_t latest_lanes = UINT32_MAX;
  bool is_indirect = false;
  while (true) {
    std::uint32_t node = UINT32_MAX;
    for (const Group& group : groups) {
      if (!group.visits.empty()) node = std::min(node, group.visits[0].node);
    }
    if (node == UINT32_MAX) return path;
    std::uint32_t lanes = 0;
    std::uint32_t begin = UINT32_MAX;
    std::uint32_t end = 0;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      Group& group = groups[i];
      if (group.visits.empty() || group.visits[0].node != node) continue;
      lanes |= group.lanes;
      begin = std::min(begin, explained[i] == 0 ? 0 : group.passes[explained[i] - 1] + 1);
      explained[i] = group.visits[0].explained;
      end = std::max(end, group.passes[explained[i]]);
      group.visits = group.visits.subspan(1);
    }

    using enum WarpPath::Entry;
    const SassGraph::Block& block = graph_.block_of(node);
    const bool follows =
        std::exchange(latest_block, graph_.nodes[node].block) + 1 == graph_.nodes[node].block;
    path.steps.push_back({block.ops, lanes,
                          (lanes & ~latest_lanes) != 0 || is_indirect ? other_lanes
                          : follows                                   ? straight
                                                                      : jump});
    latest_lanes = lanes;
    is_indirect = block.ends_indirectly;
    const std::size_t first_access = path.accesses.size();
    for (const MachineOp& op : block.ops) {
      if (!op.has_requests()) continue;
      const bool is_anchored = std::ranges::binary_search(block.anchors, graph_.run_of[op.site], {},
                                                          &SassGraph::Anchor::run);
      path.accesses.push_back(binder.bind(op, begin, end, is_anchored));
    }
    if (std::ranges::any_of(block.ops, &MachineOp::spins))
      repeat_for_collisions(path, first_access, recording_.blocks[0].size());
  }
}

}  // namespace ptxlab::model

// A beam search for the cheapest path. A path pays for each instruction that it executes, and more
// for each run that it leaves out or that it has and the thread did not.
#include "runtime/model/alignment.hpp"

#include <algorithm>
#include <deque>

namespace ptxlab::model {
namespace {

constexpr std::size_t beam_states = 12;
constexpr double beam_cost = 2000;
constexpr std::size_t most_skips = 2;  // Within one block.
constexpr std::uint32_t none = UINT32_MAX;

class Search {
 public:
  Search(const SassGraph& graph, std::span<const SiteId> runs) : graph_(graph), runs_(runs) {}

  Alignment run(bool is_whole) {
    offer({});
    for (;; ++position_, ahead_.pop_front()) {
      expand_all();
      if (position_ == runs_.size()) return trace_back(is_whole);
    }
  }

 private:
  /// The thread has finished `node`, and `position` runs are behind it.
  struct State {
    double cost = 0;
    std::uint32_t node = 0;
    std::uint32_t position = 0;
    std::uint32_t parent = none;  ///< In `expanded_`.
    float unexplained = 0;
    const SassGraph::Link* link = nullptr;  ///< Null if it has only passed over a run.
  };

  [[nodiscard]] float size_at(std::size_t position) const { return graph_.sizes[runs_[position]]; }
  static double price_of_skipping(float size) { return 40 + 3.0 * size; }

  void offer(const State& state) {
    const std::size_t distance = state.position - position_;
    if (distance >= ahead_.size()) ahead_.resize(distance + 1);
    std::vector<State>& rivals = ahead_[distance];
    const auto same = std::ranges::find(rivals, state.node, &State::node);
    if (same == rivals.end()) {
      rivals.push_back(state);
    } else if (state.cost < same->cost) {
      *same = state;
    }
  }

  void expand_all() {
    const std::size_t first = expanded_.size();
    while (!ahead_[0].empty() && expanded_.size() < first + beam_states) {
      const auto best = std::ranges::min_element(ahead_[0], {}, &State::cost);
      const State state = *best;
      ahead_[0].erase(best);
      const auto earlier = std::span(expanded_).subspan(first);
      if (!earlier.empty() && state.cost > earlier[0].cost + beam_cost) break;
      if (std::ranges::count(earlier, state.node, &State::node) != 0) continue;
      expanded_.push_back(state);
      expand(state);
    }
    last_ = first;
  }

  /// Offers each way to take the next runs with one visit. Returns whether all fitted.
  bool enter(State state, const SassGraph::Block& block) {
    room_.clear();
    double doubt = 0;
    for (const SassGraph::Anchor& anchor : block.anchors) {
      room_.push_back(anchor.count);
      doubt += anchor.doubt * static_cast<float>(anchor.count);
    }
    bool fits = false;
    for (std::size_t skips = 0;; ++skips) {
      const std::uint32_t start = state.position;
      for (; state.position < runs_.size(); ++state.position) {
        const auto anchor = std::ranges::lower_bound(block.anchors, runs_[state.position], {},
                                                     &SassGraph::Anchor::run);
        if (anchor == block.anchors.end() || anchor->run != runs_[state.position] ||
            room_[anchor - block.anchors.begin()] == 0)
          break;
        --room_[anchor - block.anchors.begin()];
        doubt -= anchor->doubt;
      }
      if (state.position == start && (skips == 0 || skips == most_skips)) return fits;
      if (state.position != start) {
        State done = state;
        done.cost += doubt;
        offer(done);
        fits |= doubt < 1;
      }
      if (doubt < 1 || skips == most_skips || state.position == runs_.size()) return fits;
      state.unexplained += size_at(state.position);
      state.cost += price_of_skipping(size_at(state.position++));
    }
  }

  void expand(const State& from) {
    const auto parent = static_cast<std::uint32_t>(expanded_.size() - 1);
    const std::vector<SassGraph::Link>& links = graph_.nodes[from.node].links;
    const auto through = [&](const SassGraph::Link& link, std::uint32_t to) {
      const auto length = static_cast<double>(graph_.block_of(to).ops.size()) + link.length;
      return State{from.cost + length, to, from.position, parent, 0, &link};
    };
    bool fits = false;
    for (const SassGraph::Link& link : links) {
      if (link.to) fits |= enter(through(link, *link.to), graph_.block_of(*link.to));
    }
    for (const SassGraph::Link& link : links) {
      if (!link.to) continue;
      State idle = through(link, *link.to);
      const double cost = idle.cost;
      for (const SassGraph::Anchor& anchor : graph_.block_of(*link.to).anchors)
        idle.cost += anchor.doubt * static_cast<float>(anchor.count);
      if (!fits || idle.cost == cost) offer(idle);
    }
    if (fits || from.position == runs_.size()) return;
    const float size = size_at(from.position);
    offer({from.cost + price_of_skipping(size), from.node, from.position + 1, parent, size});
  }

  [[nodiscard]] Alignment trace_back(bool is_whole) const {
    const auto exit_of = [&](const State& state) {
      const auto& links = graph_.nodes[state.node].links;
      const auto exit = std::ranges::find_if(links, [](const auto& link) { return !link.to; });
      return is_whole && exit != links.end() ? &*exit : nullptr;
    };
    const auto finals = std::span(expanded_).subspan(last_);
    const State* state = &*std::ranges::min_element(finals, {}, [&](const State& final) {
      const SassGraph::Link* exit = exit_of(final);
      return final.cost + (exit != nullptr ? exit->length : beam_cost);
    });
    Alignment found;
    const auto add_way = [&](const SassGraph::Link& link, std::uint32_t position) {
      for (std::size_t i = link.via.size(); i-- != 0;)
        found.visits.push_back({link.via[i], position});
    };
    if (const SassGraph::Link* exit = exit_of(*state)) add_way(*exit, state->position);
    for (; state->parent != none; state = &expanded_[state->parent]) {
      found.unexplained += state->unexplained;
      if (state->link == nullptr) continue;
      found.visits.push_back({state->node, state->position});
      add_way(*state->link, expanded_[state->parent].position);
    }
    std::ranges::reverse(found.visits);
    return found;
  }

  const SassGraph& graph_;
  std::span<const SiteId> runs_;
  std::uint32_t position_ = 0;
  std::deque<std::vector<State>> ahead_;  // From `position_` on.
  std::vector<State> expanded_;
  std::size_t last_ = 0;  // The first of those at the latest position.
  std::vector<std::uint32_t> room_;
};

}  // namespace

Alignment align(const SassGraph& graph, std::span<const SiteId> runs, bool is_whole) {
  return Search(graph, runs).run(is_whole);
}

}  // namespace ptxlab::model

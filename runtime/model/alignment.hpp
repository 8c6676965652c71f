// Finds the way through the SASS that best explains the runs of PTX that one thread went through.
#pragma once

#include "runtime/model/sass_graph.hpp"

namespace ptxlab::model {

struct Alignment {
  struct Visit {
    std::uint32_t node = 0;
    std::uint32_t explained = 0;  ///< Of the runs, once this node is done.
  };
  std::vector<Visit> visits;
  double unexplained = 0;  ///< The instructions of the runs that no visit accounts for.
};

/// `runs` holds only those that anchors name. If it `is_whole`, the thread then exits.
Alignment align(const SassGraph& graph, std::span<const SiteId> runs, bool is_whole);

}  // namespace ptxlab::model

#include "runtime/model/sass_graph.hpp"

#include <algorithm>
#include <queue>

#include "ptx/ir/effects.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/model/sass_ops.hpp"

namespace ptxlab::model {
namespace {

using ir::sass::Operation;

/// Beyond this many, the places that call a function share its nodes.
constexpr std::size_t most_nodes = 50'000;

/// In instructions of the PTX: how far the line that ptxas gives can be from the right one.
constexpr SiteId most_misplaced = 16;

bool ends_sass_block(const Operation& operation) {
  return is_one_of(operation.stem(), "BRA", "BRX", "BRXU", "CALL", "RET", "EXIT", "BPT");
}

std::string_view label_in(const Operation& operation) {
  const std::string_view last = operation.operands.empty() ? "" : operation.operands.back();
  const std::size_t open = last.find("`(");
  return open == std::string_view::npos ? "" : last.substr(open + 2, last.size() - open - 3);
}

/// Finds the instruction that SASS was made from. A line of PTX may hold several.
class SiteFinder {
 public:
  explicit SiteFinder(const ObservedModule& code) : code_(code) {
    for (SiteId site = 0; site < code.size(); ++site) {
      if (const std::uint32_t number = code.instruction(site).position.line; number != 0)
        lines_[number].push_back(site);
      if (code.instruction(site).opcode == ir::Opcode::wgmma_mma_async) products_.push_back(site);
      if (polls(code.instruction(site))) polls_.push_back(site);
    }
  }

  [[nodiscard]] SiteId find(const SassInstruction& sass, const MachineOp& op) const {
    const auto after = lines_.upper_bound(sass.ptx_line);
    if (sass.ptx_line == 0 || after == lines_.begin()) return no_site;
    const std::vector<SiteId>& sites = std::prev(after)->second;
    // ptxas peels off the first poll of an mbarrier, and gives it a line from before its loop.
    if (const auto poll = std::ranges::lower_bound(polls_, sites[0]);
        poll != polls_.end() && contains(sass.text, "PHASECHK"))
      return *poll;
    const auto alike = std::ranges::find_if(sites, [&](SiteId site) {
      return effects_of(code_.instruction(site)).memory.empty() != op.has_requests();
    });
    return alike != sites.end() ? *alike : sites[0];
  }

  /// ptxas may give a `wgmma` the line of a descriptor or of its commit, but it keeps their order.
  void place_products(Run& ops) const {
    const auto is_product = [](const MachineOp& op) { return op.kind == MachineOp::Kind::product; };
    const auto is_placed = [&](const MachineOp& op) {
      return !is_product(op) || std::ranges::binary_search(products_, op.site);
    };
    if (products_.empty() || std::ranges::all_of(ops, is_placed)) return;
    // Those of the PTX that lie among the lines of the block's own, or just beyond them.
    std::vector<SiteId> own;
    for (const MachineOp& op : ops) {
      if (is_product(op)) own.push_back(op.site);
    }
    const auto [least, most] = std::ranges::minmax(own);
    auto first = std::ranges::lower_bound(products_, least);
    auto end = std::ranges::upper_bound(products_, most);
    const auto divides = [&] { return first != end && std::ssize(own) % (end - first) == 0; };
    if (first != products_.begin() && first[-1] + most_misplaced >= least &&
        end - first < std::ssize(own))
      --first;
    if (!divides() && end != products_.end()) ++end;
    if (first == end) --first;
    std::ptrdiff_t i = 0;
    for (MachineOp& op : ops) {
      if (is_product(op)) op.site = first[i++ % (end - first)];
    }
  }

 private:
  const ObservedModule& code_;
  std::map<std::uint32_t, std::vector<SiteId>> lines_;
  std::vector<SiteId> products_;
  std::vector<SiteId> polls_;
};

class GraphBuilder {
 public:
  GraphBuilder(SassGraph& graph, const ObservedModule& code, const MachineCodes& machine_code,
               const GpuModel& gpu, const TimingParameters& parameters)
      : graph_(graph),
        code_(code),
        machine_code_(machine_code),
        gpu_(gpu),
        parameters_(parameters),
        sites_(code) {}

  void build(const std::string& kernel) {
    for (const ir::Function& function : code_.module().functions) {
      if (!function.is_kernel && has_sass_for(function.name, &machine_code_))
        functions_.push_back(function.name);
    }
    graph_.blocks.emplace_back();
    const std::optional<std::uint32_t> entry = block_named(kernel);
    if (!entry) fail(ErrorKind::unsupported, "there is no SASS for {}", kernel);
    graph_.nodes.emplace_back();
    contexts_.push_back(0);
    calls_.emplace_back();
    link(0, node_for(*entry, 0));
    for (std::uint32_t node = 1; node < graph_.nodes.size(); ++node) add_successors(node);
    for (const auto& [node, call] : returns_) {
      for (const std::uint32_t to : calls_[call].returns_to) link(node, to);
    }
  }

 private:
  struct Call {
    std::uint32_t callee = 0;
    std::uint32_t parent = 0;
    std::vector<std::uint32_t> returns_to;
  };

  void add_function(std::string_view name, std::span<const SassInstruction> sass) {
    const std::size_t first_block = graph_.blocks.size();
    labels_[name] = graph_.blocks.size();
    std::optional<Operation> previous;
    bool is_internal = false;
    for (const SassInstruction& instruction : sass) {
      if (!instruction.label.empty()) {
        labels_[instruction.label] = graph_.blocks.size();
        previous.reset();
        // ptxas's own routines would get the line of whatever stands before them.
        if (instruction.label.starts_with('$'))
          is_internal = instruction.label.starts_with("$__internal");
        if (instruction.label.starts_with('$') && !is_internal)
          functions_.push_back(instruction.label);
      }
      if (!previous) graph_.blocks.emplace_back();
      SassGraph::Block& block = graph_.blocks.back();
      block.sass = {previous ? block.sass.data() : &instruction, block.sass.size() + 1};
      MachineOp& op = block.ops.emplace_back(
          decode(instruction, previous ? &*previous : nullptr, gpu_, parameters_));
      op.site = is_internal ? no_site : sites_.find(instruction, op);
      if (!previous || decoded_ % code_line_instructions == 0)
        op.code_line = decoded_ / code_line_instructions;
      ++decoded_;
      previous.emplace(instruction.text);
      op.spins = previous->has(".CAS") && op.site != no_site &&
                 !code_.instruction(op.site).has(ir::Flag::cas);
      block.ends_indirectly = is_one_of(previous->stem(), "RET", "BRX", "BRXU");
      if (ends_sass_block(*previous)) previous.reset();
    }
    for (SassGraph::Block& block : std::span(graph_.blocks).subspan(first_block))
      sites_.place_products(block.ops);
    graph_.blocks.emplace_back();  // Nothing runs off the end of one function into the next.
  }

  std::optional<std::uint32_t> block_named(std::string_view name) {
    if (!labels_.contains(name)) {
      const auto function = machine_code_.find(std::string(name));
      if (function == machine_code_.end() || function->second.sass.empty()) return {};
      add_function(function->first, function->second.sass);
    }
    return labels_.at(name);
  }

  std::uint32_t node_for(std::uint32_t block, std::uint32_t call) {
    const auto [place, is_new] = nodes_.try_emplace({block, call}, graph_.nodes.size());
    if (is_new) {
      graph_.nodes.push_back({block});
      contexts_.push_back(call);
    }
    return place->second;
  }

  void link(std::uint32_t from, std::uint32_t to) { graph_.nodes[from].successors.push_back(to); }

  /// A function that calls itself shares the nodes of its first call.
  std::uint32_t call_of(std::uint32_t callee, std::uint32_t caller) {
    for (std::uint32_t call = caller; call != 0; call = calls_[call].parent) {
      if (calls_[call].callee == callee) return call;
    }
    const auto earlier = std::ranges::find(calls_, callee, &Call::callee);
    if (graph_.nodes.size() > most_nodes && earlier != calls_.end())
      return earlier - calls_.begin();
    calls_.push_back({callee, caller});
    return calls_.size() - 1;
  }

  /// Returns whether it may call a function that has no SASS here, such as `printf`.
  bool add_callees(std::uint32_t node, const Operation& operation) {
    const std::uint32_t call = contexts_[node];
    const bool is_indirect = !operation.operands.empty() && operation.operands[0].starts_with('R');
    bool is_unknown = is_indirect;
    for (const std::string_view name :
         is_indirect ? functions_ : std::vector{label_in(operation)}) {
      const std::optional<std::uint32_t> callee = block_named(name);
      is_unknown |= !callee;
      if (callee && name.starts_with(".L")) {
        link(node, node_for(*callee, call));  // A jump that is too far for a branch.
      } else if (callee) {
        const std::uint32_t inner = call_of(*callee, call);
        link(node, node_for(*callee, inner));
        const std::uint32_t back = node_for(graph_.nodes[node].block + 1, call);
        calls_[inner].returns_to.push_back(back);
      }
    }
    return is_unknown;
  }

  void add_successors(std::uint32_t node) {
    const std::uint32_t block = graph_.nodes[node].block;
    const std::uint32_t call = contexts_[node];
    if (graph_.blocks[block].sass.empty()) {
      graph_.nodes[node].exits = true;
      return;
    }
    const SassInstruction& last = graph_.blocks[block].sass.back();
    const Operation operation(last.text);
    const std::string_view stem = operation.stem();
    bool goes_on =
        !ends_sass_block(operation) || !operation.guard.empty() ||
        (is_one_of(stem, "BRA", "EXIT") && operation.operands.size() > (stem == "BRA" ? 1U : 0U));
    std::vector<std::string_view> targets(last.targets.begin(), last.targets.end());
    // ptxas keeps a slow copy of shuffles for lanes that have not met again, which is rare.
    if (stem == "BRA" && !operation.has(".DIV")) targets = {label_in(operation)};
    if (stem == "BRA" && operation.has(".CONV")) goes_on = false;
    for (const std::string_view target : targets) {
      if (const auto to = block_named(target)) link(node, node_for(*to, call));
    }
    graph_.nodes[node].exits = stem == "EXIT";
    if (stem == "RET") returns_.emplace_back(node, call);
    if (stem == "CALL") goes_on |= add_callees(node, operation);
    if (goes_on) link(node, node_for(block + 1, call));
  }

  SassGraph& graph_;
  const ObservedModule& code_;
  const MachineCodes& machine_code_;
  const GpuModel& gpu_;
  const TimingParameters& parameters_;
  SiteFinder sites_;
  std::uint32_t decoded_ = 0;
  std::map<std::string_view, std::uint32_t> labels_;
  std::vector<std::string_view> functions_;  // That a call through a pointer may reach.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> nodes_;
  std::vector<std::uint32_t> contexts_;  // Each node's place in `calls_`.
  std::vector<Call> calls_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> returns_;
};

/// Puts them in reverse postorder. Later code is visited first, and so ends up later.
void sort_nodes(std::vector<SassGraph::Node>& nodes) {
  std::vector<std::uint32_t> finished;
  std::vector<bool> is_seen(nodes.size());
  std::vector<std::pair<std::uint32_t, std::size_t>> stack = {{0, 0}};
  for (SassGraph::Node& node : nodes)
    std::ranges::sort(node.successors, std::greater(), [&](auto to) { return nodes[to].block; });
  while (!stack.empty()) {
    const auto [node, next] = stack.back();
    if (next == nodes[node].successors.size()) {
      finished.push_back(node);
      stack.pop_back();
      continue;
    }
    ++stack.back().second;
    const std::uint32_t to = nodes[node].successors[next];
    if (!is_seen[to]) stack.emplace_back(to, 0);
    is_seen[to] = true;
  }
  std::ranges::reverse(finished);
  std::vector<std::uint32_t> places(nodes.size());
  std::vector<SassGraph::Node> sorted;
  for (const std::uint32_t node : finished) {
    places[node] = sorted.size();
    sorted.push_back(std::move(nodes[node]));
  }
  for (SassGraph::Node& node : sorted) {
    for (std::uint32_t& to : node.successors) to = places[to];
  }
  for (std::uint32_t last = 0; last < sorted.size(); ++last) {
    for (const std::uint32_t header : sorted[last].successors) {
      for (std::uint32_t node = header; node <= last; ++node)
        sorted[node].loop = std::max(sorted[node].loop.value_or(0), header);
    }
  }
  nodes = std::move(sorted);
}

/// Branches that the PTX does not have guard rare cases, so the shortest way is the usual one.
std::vector<SassGraph::Link> find_links(const SassGraph& graph, std::uint32_t start) {
  using Reached = std::tuple<float, std::uint32_t, std::uint32_t>;
  std::priority_queue<Reached, std::vector<Reached>, std::greater<>> queue;
  std::map<std::uint32_t, std::uint32_t> before;
  std::vector<SassGraph::Link> links;
  const auto add_link = [&](std::uint32_t last, std::optional<std::uint32_t> to, float length) {
    SassGraph::Link& link = links.emplace_back(SassGraph::Link{{}, to, length});
    for (; last != start; last = before.at(last)) link.via.push_back(last);
    std::ranges::reverse(link.via);
  };
  bool has_exit = false;
  const auto leave = [&](std::uint32_t node, float length) {
    if (graph.nodes[node].exits && !std::exchange(has_exit, true)) add_link(node, {}, length);
    for (const std::uint32_t to : graph.nodes[node].successors) {
      // A slow path may start with a quick way out, for operands such as NaN.
      const auto sass = graph.block_of(to).sass;
      const bool is_rare = !sass.empty() && contains(sass[0].label, "slowpath");
      queue.emplace(length + (is_rare ? 50.0F : 0.0F), to, node);
    }
  };
  leave(start, 0);
  while (!queue.empty()) {
    const auto [length, node, from] = queue.top();
    queue.pop();
    if (!before.try_emplace(node, from).second) continue;
    const SassGraph::Block& block = graph.block_of(node);
    if (block.anchors.empty()) {
      leave(node, length + static_cast<float>(block.ops.size()));
    } else {
      add_link(from, node, length);
    }
  }
  return links;
}

}  // namespace

SassGraph::SassGraph(const ObservedModule& code, const Layout& layout, std::uint32_t kernel,
                     const MachineCodes& machine_code, const GpuModel& gpu,
                     const TimingParameters& parameters) {
  GraphBuilder(*this, code, machine_code, gpu, parameters)
      .build(code.module().functions[kernel].name);
  sort_nodes(nodes);
  for (SiteId site = 0, run = 0; site < code.size(); ++site) {
    if (layout.sites[site].run_length != 0) run = site;
    run_of.push_back(run);
  }
  find_anchors(*this, code, layout);
  for (std::uint32_t node = 0; node < nodes.size(); ++node) {
    if (node == 0 || !block_of(node).anchors.empty()) nodes[node].links = find_links(*this, node);
  }
  // Time in code with no line is laid at the instruction before it.
  SiteId latest = code.id({kernel, 0});
  for (const Node& node : nodes) {
    for (MachineOp& op : blocks[node.block].ops)
      latest = op.site = op.site == no_site ? latest : op.site;
  }
}

}  // namespace ptxlab::model

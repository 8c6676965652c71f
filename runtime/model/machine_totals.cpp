// Turns the counts of PTX instructions into those of the SASS. It needs no recording, so it serves
// counts from a GPU's probes too.
#include <cmath>

#include "ptx/ir/cfg.hpp"
#include "ptx/ir/effects.hpp"
#include "ptxlab/timing.hpp"
#include "runtime/instruments/lane_pattern.hpp"
#include "runtime/instruments/totals.hpp"
#include "runtime/model/sass_graph.hpp"

namespace ptxlab {
namespace {

using namespace model;

class MachineCounter {
 public:
  MachineCounter(const Profile& profile, const ObservedModule& code, const SassGraph& graph)
      : profile_(profile),
        code_(code),
        graph_(graph),
        executions_(graph.nodes.size()),
        entries_(code.size()) {
    count_entries();
    count_anchored();
    count_between();
  }

  [[nodiscard]] Totals totals() const {
    std::vector<std::vector<std::pair<const MachineOp*, double>>> accesses(code_.size());
    double instructions = 0;
    double branches = 0;
    double local = 0;
    for (std::uint32_t node = 0; node < graph_.nodes.size(); ++node) {
      const SassGraph::Block& block = graph_.block_of(node);
      const double times = executions_[node];
      instructions += times * static_cast<double>(block.ops.size());
      for (std::size_t i = 0; i < block.ops.size(); ++i) {
        const MachineOp& op = block.ops[i];
        branches += ir::sass::Operation(block.sass[i].text).stem().starts_with("BR") &&
                            op.kind == MachineOp::Kind::branch
                        ? times
                        : 0;
        if (op.kind != MachineOp::Kind::memory || op.space == cpu::AccessSpace::constant) continue;
        if (op.space == cpu::AccessSpace::local) {
          local += times * (op.is_guarded ? share_active(op.site) : 1);
        } else {
          accesses[op.site].emplace_back(&op, times);
        }
      }
    }
    Totals totals = profile_.totals;
    totals.thread_instructions =
        std::llround(instructions * static_cast<double>(totals.thread_instructions) /
                     std::max<double>(static_cast<double>(totals.warp_instructions), 1));
    totals.warp_instructions = std::llround(instructions);
    totals.branches = std::max<std::uint64_t>(std::llround(branches), totals.divergent_branches);
    totals.local_requests = std::llround(local);
    // Unsigned sums wrap, so what is taken off can come before what is added.
    Profile gone = instruments::empty_profile(code_, {}, {}, {});
    Profile made = gone;
    for (SiteId site = 0; site < code_.size(); ++site) replace(site, accesses[site], gone, made);
    for (const auto& [name, member] : total_names())
      totals.*member += made.totals.*member - gone.totals.*member;
    return totals;
  }

 private:
  [[nodiscard]] const Counted& counted(SiteId id) const {
    static const Counted nothing;
    const cpu::Site site = code_.site(id);
    const std::vector<Counted>& function = profile_.counts.at(site.function);
    return site.instruction < function.size() ? function[site.instruction] : nothing;
  }
  [[nodiscard]] double runs_of(SiteId site) const {
    return static_cast<double>(counted(site).executions);
  }

  /// Of the times that a guarded instruction is reached, those at which some lane runs it.
  [[nodiscard]] double share_active(SiteId site) const {
    const auto anchor = times_reached_.find(graph_.run_of[site]);
    return anchor == times_reached_.end()
               ? 1
               : std::min(1.0, runs_of(site) / std::max(anchor->second, 1.0));
  }

  /// How often the innermost loop around each instruction is entered.
  void count_entries() {
    for (std::uint32_t index = 0; index < code_.module().functions.size(); ++index) {
      const ir::Function& function = code_.module().functions[index];
      if (function.instructions.empty()) continue;
      const ir::ControlFlowGraph graph = ir::build_cfg(function);
      for (const ir::BasicBlock& block : graph.blocks) {
        if (block.loop == ir::no_index) continue;
        double entries = 0;
        for (const std::uint32_t from : graph.blocks[graph.loops[block.loop].header].predecessors) {
          if (graph.blocks[from].loop == graph.loops[block.loop].parent)
            entries += runs_of(code_.id({index, graph.blocks[from].begin}));
        }
        std::fill_n(entries_.begin() + code_.id({index, block.begin}), block.end - block.begin,
                    entries);
      }
    }
  }

  /// Where ptxas has unrolled a loop, the widest copy takes all the iterations that it can.
  void share_out(SiteId run, const std::vector<std::pair<std::uint32_t, std::uint32_t>>& copies) {
    struct Part {
      std::vector<std::uint32_t> nodes;
      double count = 0;
      bool repeats = false;
    };
    const auto outermost =
        std::ranges::min(copies, {}, [&](auto copy) { return graph_.nodes[copy.first].loop; });
    std::map<std::pair<std::optional<std::uint32_t>, std::uint32_t>, Part> by_loop;
    for (const auto& [node, count] : copies) {
      const std::optional<std::uint32_t> loop = graph_.nodes[node].loop;
      const bool repeats = entries_[run] != 0 && loop &&
                           (loop != graph_.nodes[outermost.first].loop || is_own_loop(run, *loop));
      Part& part = by_loop[{loop, repeats ? 0 : node}];
      part = {std::move(part.nodes), part.count + count, repeats};
      part.nodes.push_back(node);
    }
    std::vector<Part> parts;
    parts.reserve(by_loop.size());
    for (auto& [key, part] : by_loop) parts.push_back(std::move(part));
    std::ranges::stable_sort(parts, std::greater(),
                             [](const Part& part) { return std::pair(part.count, part.repeats); });
    const double entries = entries_[run] != 0 ? entries_[run] : std::max(runs_of(run), 1.0);
    double trips = runs_of(run) / entries;
    for (const Part& part : parts) {
      double times = trips / part.count;
      if (&part != &parts.back())
        times = std::min(std::floor(times + 1e-9), part.repeats ? times : 1);
      trips = std::max(0.0, trips - times * part.count);
      for (const std::uint32_t node : part.nodes) {
        if (speaks_for(run, node)) executions_[node] = std::max(executions_[node], times * entries);
      }
    }
  }

  /// ptxas moves light instructions out of loops, so a block is counted by its surest anchors.
  [[nodiscard]] bool speaks_for(SiteId run, std::uint32_t node) const {
    const std::vector<SassGraph::Anchor>& anchors = graph_.block_of(node).anchors;
    return std::ranges::find(anchors, run, &SassGraph::Anchor::run)->is_certain ||
           std::ranges::none_of(anchors, &SassGraph::Anchor::is_certain);
  }

  /// Whether a loop of the SASS holds no run from outside the PTX's loop around `run`.
  [[nodiscard]] bool is_own_loop(SiteId run, std::uint32_t header) const {
    for (std::uint32_t node = header;
         node < graph_.nodes.size() && graph_.nodes[node].loop >= header; ++node) {
      for (const SassGraph::Anchor& anchor : graph_.block_of(node).anchors) {
        if (graph_.nodes[node].loop == header && entries_[anchor.run] != entries_[run])
          return false;
      }
    }
    return true;
  }

  void count_anchored() {
    std::map<SiteId, std::vector<std::pair<std::uint32_t, std::uint32_t>>> copies;
    for (std::uint32_t node = 0; node < graph_.nodes.size(); ++node) {
      for (const SassGraph::Anchor& anchor : graph_.block_of(node).anchors)
        copies[anchor.run].emplace_back(node, anchor.count);
    }
    for (const auto& [run, nodes] : copies) share_out(run, nodes);
    const std::uint64_t warps = (profile_.block.volume() + warp_size - 1) / warp_size;
    executions_[0] = static_cast<double>(warps) * static_cast<double>(profile_.grid.volume());
    for (const auto& [run, nodes] : copies) {
      for (const auto& [node, count] : nodes) times_reached_[run] += executions_[node] * count;
    }
  }

  /// A block with no anchor runs as often as the ways that lead through it.
  void count_between() {
    const std::vector<double> anchored = executions_;
    for (std::uint32_t node = 0; node < graph_.nodes.size(); ++node) {
      for (const SassGraph::Link& link : graph_.nodes[node].links) {
        const double times = std::min(anchored[node], anchored[link.to.value_or(0)]);
        for (const std::uint32_t via : link.via)
          executions_[via] = std::max(executions_[via], times);
      }
    }
  }

  /// What some of an instruction's requests cost, once `op` makes `requests` of them.
  static Counted as_made(Counted counted, const MachineOp& op, double requests, unsigned bytes,
                         bool is_load) {
    counted.scale(requests /
                  static_cast<double>(counted.global_requests + counted.shared_requests));
    if (op.matrices != 0 && bytes < 16) {
      counted.wavefronts *= op.matrices;
      counted.ideal_wavefronts *= op.matrices;
    }
    if (op.width <= bytes) return counted;
    counted.ideal_sectors = std::min(counted.sectors, counted.ideal_sectors * op.width / bytes);
    if (const auto& worst = counted.worst; worst && worst->shared && op.width >= 8) {
      const SharedCost wide = instruments::count_widened(
          LaneAddresses(worst->addresses.data(), warp_size), worst->lanes, op.width, is_load);
      counted.wavefronts = counted.wavefronts * wide.wavefronts / worst->cost;
      counted.ideal_wavefronts =
          std::min(counted.wavefronts, counted.shared_requests * wide.ideal_wavefronts);
    }
    return counted;
  }

  void replace(SiteId site, const std::vector<std::pair<const MachineOp*, double>>& ops,
               Profile& gone, Profile& made) const {
    const ir::Instruction& instruction = code_.instruction(site);
    const Counted& own = counted(site);
    const auto requests = static_cast<double>(own.global_requests + own.shared_requests);
    if (requests == 0 || !own.worst || is_async_copy(instruction)) return;
    const bool is_load =
        effects_of(instruction).memory[0].direction == ir::MemoryEffect::Direction::read;
    const cpu::AccessKind kind = is_load ? cpu::AccessKind::load : cpu::AccessKind::store;
    if (effects_of(instruction).order == ir::Order::mbarrier) {
      // A GPU has a unit of its own for these.
      if (polls(instruction) || instruction.opcode == ir::Opcode::mbarrier_init)
        instruments::add_requests(
            gone, code_.site(site),
            polls(instruction) ? cpu::AccessKind::load : cpu::AccessKind::store, own);
      return;
    }
    if (is_atomic(instruction)) {
      // A loop around a compare-and-swap reads first.
      for (const auto& [op, times] : ops) {
        if (op->direction == cpu::AccessKind::load)
          return instruments::add_requests(made, code_.site(site), op->direction, own);
      }
      return;
    }
    const unsigned bytes = own.worst->bytes;
    const auto is_plain = [&](const auto& entry) {
      return entry.first->width == bytes || (entry.first->width == 0 && bytes == 16);
    };
    if (!ops.empty() && std::ranges::all_of(ops, is_plain)) return;
    instruments::add_requests(gone, code_.site(site), kind, own);
    const double active = std::min(1.0, requests / runs_of(site));
    for (const auto& [op, times] : ops) {
      instruments::add_requests(
          made, code_.site(site), kind,
          as_made(own, *op, times * active * (op->is_guarded ? share_active(site) : 1), bytes,
                  is_load));
    }
  }

  const Profile& profile_;
  const ObservedModule& code_;
  const SassGraph& graph_;
  std::vector<double> executions_;          // By node.
  std::vector<double> entries_;             // By `SiteId`.
  std::map<SiteId, double> times_reached_;  // By run, in the SASS.
};

}  // namespace

std::optional<Totals> machine_totals(const Profile& profile, std::string_view ptx,
                                     const std::map<std::string, MachineCode>& machine_code) {
  if (!has_sass_for(profile.kernel, &machine_code)) return {};
  const std::shared_ptr<const ObservedModule> code =
      profile.recording ? profile.recording->code
                        : std::make_shared<ObservedModule>(std::string(ptx));
  const std::vector<ir::Function>& functions = code->module().functions;
  const auto kernel = std::ranges::find(functions, profile.kernel, &ir::Function::name);
  if (kernel == functions.end() || functions.size() != profile.counts.size())
    throw Error(ErrorKind::usage, "the PTX is not that of the profile");
  // Which GPU it is changes only how long instructions take.
  const GpuModel& gpu = gpu_model("a100");
  const SassGraph graph(*code, Layout(*code), kernel - functions.begin(), machine_code, gpu,
                        timing_parameters(gpu));
  return MachineCounter(profile, *code, graph).totals();
}

}  // namespace ptxlab

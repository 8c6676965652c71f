#include "ptx/probes/counts.hpp"

#include <bit>
#include <list>

#include "probe_files.hpp"
#include "ptx/analysis/lanes.hpp"
#include "ptx/ir/operands.hpp"
#include "ptx/ir/warpgroup_product.hpp"
#include "ptx/probes/values.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/availability.hpp"
#include "ptxlab/access_cost.hpp"

namespace ptxlab::probes {
namespace {

using ir::Opcode;
using ir::Space;
using ptx::Builder;
using ptx::Operand;
using ptx::Register;
using Direction = ir::MemoryEffect::Direction;

/// After it, other lanes may run together than before.
bool regroups_lanes(const ir::Instruction& instruction) {
  const ir::Effects& effects = ir::effects_of(instruction);
  return effects.control == ir::Control::call ||
         (effects.collective != ir::Collective::none && effects.unit != ir::Unit::tensor &&
          !ir::moves_matrix_rows(instruction) && !ir::moves_fragment(instruction));
}

/// The wavefronts of a full warp at these strides, if they have no conflict in any warp; else 0.
std::uint32_t conflict_free_wavefronts(const Target& target, const ir::LaneValue& address,
                                       std::uint32_t bytes, bool is_load) {
  if (address.kind == ir::LaneValue::Kind::varying || address.exact_bits < 24) return 0;
  const auto [x, y, z] = target.block;
  std::uint32_t wavefronts = 0;
  for (std::uint32_t first = 0; first < x * y * z; first += warp_size) {
    const std::uint32_t lanes = std::min(x * y * z - first, warp_size);
    // A base that is not known can put narrow elements anywhere in their word.
    for (std::uint32_t phase = 0; phase < bank_bytes; phase += bytes) {
      std::array<std::uint64_t, warp_size> addresses{};
      for (std::uint32_t lane = 0, thread = first; lane < lanes; ++lane, ++thread) {
        addresses[lane] =
            (phase + thread % x * address.stride[0] + thread / x % y * address.stride[1] +
             thread / x / y * address.stride[2]) &
            0xff'ffff;
      }
      const SharedCost cost =
          count_wavefronts(addresses, UINT32_MAX >> (warp_size - lanes), bytes, is_load);
      if (cost.wavefronts != cost.ideal_wavefronts ||
          (lanes == warp_size && wavefronts != 0 && wavefronts != cost.wavefronts))
        return 0;
      if (wavefronts == 0) wavefronts = cost.wavefronts;
    }
  }
  return wavefronts;
}

class FunctionCounter {
 public:
  FunctionCounter(const ProbedModule& module, const ProbedFunction& function, CountingProbes& plan)
      : module_(module),
        function_(function),
        plan_(plan),
        slot_(function.handle.new_register("b64")),
        warp_(function.handle.new_register("b32")) {}

  void add_probes() {
    for (const std::uint32_t index : function_.graph.order) {
      const ir::BasicBlock& block = function_.graph.blocks[index];
      for (std::uint32_t i = block.begin; i < block.end; ++i)
        probe(i, i == block.begin || regroups_lanes(function_.original.instructions[i - 1]));
    }
  }

  /// Once the size of a slot is known.
  void find_slot() const {
    const Builder& at = function_.entry;
    const Target& target = module_.target();
    const Register block = block_number(at);
    const Register warp = at.compute("shr.u32", thread_number(at, target), 5);
    const Register first = at.compute("cvt.u32.u64", at.compute("min.u64", block, (1 << 27) - 1));
    at.emit("mad.lo.u32", warp_, first, warp_size, warp);
    const Register group =
        at.compute("and.b32", at.compute("cvt.u32.u64", block), plan_.slots / target.warps() - 1);
    at.emit("mad.wide.u32", slot_, at.compute("mad.lo.u32", group, target.warps(), warp),
            plan_.slot_words * sizeof(std::uint64_t), module_.setting(at, 0));
  }

 private:
  template <class Counters>
  std::uint32_t allot() {
    return std::exchange(plan_.slot_words,
                         plan_.slot_words + sizeof(Counters) / sizeof(std::uint64_t));
  }

  [[nodiscard]] Register counters(const Builder& at, std::uint32_t word) const {
    return at.compute("add.u64", slot_, word * sizeof(std::uint64_t));
  }

  std::uint32_t tally(const Builder& at, const Condition& active) {
    const std::uint32_t word = allot<TallyCounters>();
    module_.call(function_, at, "tally", {together(at), counters(at, word), as_word(at, active)});
    return word;
  }

  void probe(std::uint32_t i, bool starts_stretch) {
    refuse_if_accesses_are_unknown(module_, function_, i);
    const ir::Instruction& instruction = function_.original.instructions[i];
    const Builder at = Builder::before(function_.instructions[i]);
    if (starts_stretch) {
      reached_ = tally(at, {});
      guards_.clear();
    }
    CountedSite site{{function_.index, i}, reached_, reached_};
    const Condition guard = guard_of(at, function_.instructions[i]);
    if (guard) {
      const auto [known, is_new] =
          guards_.try_emplace({instruction.guard, instruction.guard_negated});
      if (is_new) known->second = tally(at, guard);
      site.active = known->second;
      if (instruction.opcode == Opcode::bra) site.branch = site.active;
    }
    ir::for_each_def(instruction, [&](std::uint32_t reg) {
      for (const bool negated : {false, true}) guards_.erase({reg, negated});
    });
    if (instruction.opcode == Opcode::brx_idx)
      site.branch = tally(at, goes_with_first(at, i, guard));
    for (const Request& request : requests_of(at, function_, i, guard)) count(at, request, site);
    if (is_transfer(instruction)) count_transfer(at, guard, site);
    if (const auto product = ir::WarpgroupProduct::of(instruction))
      keep_descriptors(at, *product, guard, site);
    plan_.sites.push_back(std::move(site));
  }

  static Register of_first_lane(const Builder& at, const Operand& word, const Operand& lanes) {
    const Register lane = at.compute("bfind.shiftamt.u32", at.compute("brev.b32", lanes));
    return at.compute("shfl.sync.idx.b32", word, lane, 31, together(at));
  }

  /// Several indices of a `brx.idx` can name one label.
  [[nodiscard]] Register goes_with_first(const Builder& at, std::uint32_t i,
                                         const Condition& guard) const {
    const ir::Function& function = function_.original;
    const auto& labels = function.target_lists[function.instructions[i].operands[1].index].targets;
    const Register index = at.compute("mov.u32", function_.instructions[i].operand(0));
    const Register way = at.compute("mov.u32", index);
    std::map<std::uint32_t, std::size_t> first_to;
    for (std::size_t k = 0; k < labels.size(); ++k) {
      const auto [first, is_new] = first_to.try_emplace(function.labels[labels[k]].instruction, k);
      if (!is_new)
        at.emit("selp.u32", way, first->second, way, at.compute("setp.eq.u32", index, k));
    }
    if (guard) at.emit("selp.b32", way, way, -1, *guard);
    return at.compute("setp.eq.u32", way, of_first_lane(at, way, together(at)));
  }

  void count(const Builder& at, const Request& request, CountedSite& site) {
    if (request.space == Space::constant) return;
    if (request.space == Space::local)
      return site.local.push_back(request.active ? tally(at, request.active) : site.active);
    const bool is_generic = request.space == Space::generic;
    const bool is_load = request.direction == Direction::read;
    // The pieces of a fragment share their counters.
    if (site.requests.empty() || site.requests.back().direction != request.direction) {
      for (const bool is_shared : {false, true}) {
        if (is_generic || is_shared == (request.space != Space::global)) {
          site.requests.push_back({request.direction, is_shared, request.bytes,
                                   allot<RequestCounters>(), plan_.worst_requests++});
        }
      }
      if (is_generic) site.local.push_back(allot<TallyCounters>());
    }
    CountedSite::Requests& first = site.requests.end()[is_generic ? -2 : -1];
    const Condition wanted = is_unproved(at, request, site, first);

    Operand how = request.bytes | (is_load                                  ? 256
                                   : request.direction == Direction::update ? 512
                                                                            : 0);
    if (request.space == Space::shared_cluster || (is_generic && module_.maps_cluster_addresses()))
      how = at.compute("mad.lo.u32", own_rank(at), 1 << 24, how);
    const Register worst = at.compute("add.u64", module_.setting(at, 1),
                                      first.worst * worst_words * sizeof(std::uint64_t));
    module_.call(function_, at,
                 is_generic                               ? "generic"
                 : request.space == Space::shared_cluster ? "cluster"
                 : first.is_shared                        ? "shared"
                                                          : "global",
                 {together(at), counters(at, first.counters), worst, request.address,
                  as_word(at, request.active), how, warp_},
                 wanted);
  }

  static Register own_rank(const Builder& at) { return at.compute("mov.u32", "%cluster_ctarank"); }

  /// Most accesses to shared memory need no look at their addresses. The first block looks anyway,
  /// so that there is a real request to show.
  Condition is_unproved(const Builder& at, const Request& request, const CountedSite& site,
                        CountedSite::Requests& requests) {
    const std::uint32_t i = site.place.instruction;
    const ir::Instruction& instruction = function_.original.instructions[i];
    if (request.space != Space::shared ||
        !(ir::is_plain_load(instruction) || ir::is_plain_store(instruction)))
      return {};
    const Target& target = module_.target();
    if (!lanes_) {
      lanes_.emplace(target.module, function_.original, function_.graph,
                     ir::LaneOptions{.block = target.block});
    }
    requests.proved_wavefronts =
        conflict_free_wavefronts(target, lanes_->source(i, instruction.operands[request.operand]),
                                 request.bytes, request.direction == Direction::read);
    if (requests.proved_wavefronts == 0) return {};
    Register is_first = at.compute("setp.lt.u32", warp_, warp_size);
    if (request.bytes <= bank_bytes) return is_first;
    const Register all = together(at);
    const Register lanes =
        request.active ? at.compute("vote.sync.ballot.b32", *request.active, all) : all;
    return at.compute("setp.ne.or.b32", lanes, -1, is_first);
  }

  /// Lanes that repeat the first one's bulk store change nothing.
  [[nodiscard]] static Condition without_repeats(const Builder& at, const ptx::Instruction& store,
                                                 const Condition& guard) {
    const Register all = together(at);
    const Register lanes = guard ? at.compute("vote.sync.ballot.b32", *guard, all) : all;
    const Register lane = at.compute("mov.u32", "%laneid");
    const Register differs = at.compute("setp.eq.u32", lane, of_first_lane(at, lane, lanes));
    for (const Register& reg : store.reads()) {
      const Register word =
          at.compute("cvt.u32.u64", widened(at, reg, ir::find_type(reg.type()).value()));
      at.emit("setp.ne.or.u32", differs, word, of_first_lane(at, word, lanes), differs);
    }
    return both(at, guard, differs);
  }

  /// The bytes that reach the destination, and those that are in global memory.
  std::array<Operand, 2> bytes_of_box(const Builder& at, const Condition& active,
                                      const CountedSite& site, bool stores) const {
    const ptx::Instruction& copy = function_.instructions[site.place.instruction];
    if (contains(copy.mnemonic(), "im2col"))
      module_.refuse(site.place, "the bytes of an im2col copy are not counted");
    if (ir::target_number(module_.target().module) != 90)
      module_.refuse(site.place, "ptxlab knows the layout of a tensor map only on sm_90");
    const Operand tensor = copy.operand(stores ? 0 : 1);
    std::vector<Operand> arguments = {counters(at, site.transfer.value()),
                                      address_of(at, tensor, Space::generic), stores ? 15 : 0};
    for (const Operand& coordinate : tensor.elements().at(1).elements())
      arguments.emplace_back(at.compute("mov.b32", coordinate));
    arguments.resize(8, 0);
    const Register both_sizes = at.compute("mov.u64", 0);
    module_.call(function_, at, "box", arguments, active, both_sizes);
    const Register inside = at.compute("cvt.u32.u64", at.compute("shr.u64", both_sizes, 32));
    return {stores ? inside : at.compute("cvt.u32.u64", both_sizes), inside};
  }

  void count_transfer(const Builder& at, Condition active, CountedSite& site) {
    const ir::Instruction& copy = function_.original.instructions[site.place.instruction];
    const ptx::Instruction& handle = function_.instructions[site.place.instruction];
    const std::vector<ir::MemoryOperand> ends = ir::memory_operands(copy);
    const bool stores = ends[0].space == Space::global;
    site.transfer = allot<TransferCounters>();
    if (stores && ends[0].direction == Direction::write)
      active = without_repeats(at, handle, active);

    std::array<Operand, 2> bytes = {ends[0].bytes, 0};
    if (ends[0].object == ir::MemoryEffect::Object::tensor) {
      bytes = bytes_of_box(at, active, site, stores);
    } else if (ir::is_async_copy(copy)) {
      bytes[0] = at.compute("mov.b32", handle.operand(2));
      if (stores || ends[1].space == Space::global) bytes[1] = bytes[0];
    }
    const Register own = at.compute("shl.b32", 1, own_rank(at));
    Register blocks = own;
    if (copy.has(ir::Flag::multicast_cluster)) {
      blocks =
          at.compute("cvt.u32.u16", at.compute("mov.b16", handle.operand(ends.back().operand + 1)));
    } else if (!stores) {
      Register to = address_of(at, handle.operand(0), ends[0].space);
      if (ends[0].space == Space::generic) to = at.compute("cvta.to.shared::cluster.u64", to);
      blocks = at.compute("shl.b32", 1, at.compute("shr.u32", at.compute("cvt.u32.u64", to), 24));
    }
    module_.call(function_, at, "transfer",
                 {counters(at, *site.transfer), bytes[0], bytes[1], blocks, own}, active);
  }

  void keep_descriptors(const Builder& at, const ir::WarpgroupProduct& product,
                        const Condition& guard, CountedSite& site) {
    site.transfer = allot<DescriptorCounters>();
    const ptx::Instruction& handle = function_.instructions[site.place.instruction];
    const Builder once = at.when(both(at, guard, leads(at)).value());
    for (const int operand : {1, 2}) {
      if (operand == 1 && product.a_is_in_registers()) continue;
      once.emit("red.global.max.u64",
                Operand::address(slot_, (*site.transfer + operand - 1) * sizeof(std::uint64_t)),
                handle.operand(operand));
    }
  }

  const ProbedModule& module_;
  const ProbedFunction& function_;
  CountingProbes& plan_;
  Register slot_;
  Register warp_;  ///< 32 times its block's number, plus its own.
  std::optional<ir::LaneAnalysis> lanes_;
  std::uint32_t reached_ = 0;
  /// The tallies of the current stretch, by a guard's register and whether it is negated.
  std::map<std::pair<std::uint32_t, bool>, std::uint32_t> guards_;
};

}  // namespace

CountingProbes add_counting_probes(const Target& target) {
  const ProbedModule module(target, files::counts_ptx, 2);
  CountingProbes plan;
  std::list<FunctionCounter> counters;
  for (const ProbedFunction& function : module.functions())
    counters.emplace_back(module, function, plan).add_probes();

  constexpr std::uint32_t line_words = line_bytes / sizeof(std::uint64_t);
  constexpr std::uint32_t most_words = 1 << 19;
  plan.slot_words = (plan.slot_words / line_words + 1) * line_words;
  plan.slots =
      target.warps() *
      std::bit_floor(std::max(std::min(512U, most_words / plan.slot_words) / target.warps(), 1U));
  for (const FunctionCounter& counter : counters) counter.find_slot();
  plan.ptx = module.finish();
  return plan;
}

}  // namespace ptxlab::probes

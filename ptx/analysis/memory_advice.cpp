// Advice on loads and stores. Where it can, it tries a fix on the model of the access first.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "ptx/analysis/advice.hpp"
#include "ptx/analysis/bank_fixes.hpp"
#include "ptx/ir/effects.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::ir {
namespace {

using Severity = Advice::Severity;

std::int64_t lane_step(const Access& access) {
  return static_cast<std::int64_t>(access.lanes[1] - access.lanes[0]);
}

/// Whether a thread goes on through all the `step` bytes up to its neighbour's, unrolled or in a
/// loop.
bool takes_whole_step(const Family& family, const Access& access, std::int64_t step) {
  const std::int64_t run = family.run_around(access);
  return run >= step ||
         (step > 16 && std::ranges::any_of(access.address.terms(), [&](const auto& term) {
            return term.first.size() == 1 && term.first[0].starts_with("iter") &&
                   term.second == run;
          }));
}

class MemoryAdvisor {
 public:
  MemoryAdvisor(const Subject& subject, const Traffic& traffic, Advisor& advisor)
      : subject_(subject),
        traffic_(traffic),
        advisor_(advisor),
        rows_(advisor.report().instructions),
        swap_(subject, traffic) {}

  void advise(const Family& family) {
    for (const Access* access : family.members) {
      if (access->space == Space::shared) {
        note_conflict(family, *access);
      } else if (is_wasteful(*access)) {
        access->space == Space::global ? advise_global(family, *access) : advise_constant(*access);
      } else if (access->space == Space::global) {
        advise_on_width(*access);
      }
    }
  }

  /// One fix for all of an array's conflicts is best. Failing that, each line may have its own.
  void advise_on_conflicts() const {
    if (conflicts_.empty()) return;
    const BankFixer fixer(subject_, traffic_, swap_, advisor_.report());
    constexpr int most_searches = 32;
    int searches = 0;
    for (const auto& [array, conflicts] : conflicts_) {
      std::vector<const Access*> all;
      std::map<std::pair<std::uint32_t, bool>, std::vector<const Access*>> by_line;
      const auto line_of = [&](const Access& access) {
        const std::optional<SourceLine>& source = rows_[access.instruction].source;
        return std::pair(source ? source->line : 0, access.is_load);
      };
      for (const Conflict& conflict : conflicts) {
        all.push_back(conflict.access);
        by_line[line_of(*conflict.access)].push_back(conflict.access);
      }
      const Fix common = fixer.fix_for(all);
      std::map<std::pair<std::uint32_t, bool>, Fix> own;
      for (const auto& [line, accesses] : by_line) {
        const bool is_worth_trying =
            !common.verified && by_line.size() > 1 && ++searches <= most_searches;
        own[line] = is_worth_trying ? fixer.fix_for(accesses) : common;
      }
      for (const Conflict& conflict : conflicts) {
        const Fix& fix = own.at(line_of(*conflict.access));
        report_conflict(conflict, fix.pads ? fix : interleaving_for(conflict, fixer).value_or(fix));
      }
    }
  }

  void advise_local(const std::vector<Access>& accesses) const {
    const FunctionReport& report = advisor_.report();
    if (report.resources && report.resources->stack_bytes == 0) return;
    // With constant offsets ptxas keeps an array in registers, and the rest is argument passing.
    std::vector<std::uint32_t> indexed;
    for (const Access& access : accesses) {
      const Formula index = access.address - Formula(access.address.constant_term());
      const bool fixed = index.to_string().find_first_of("+*%") == std::string::npos;
      if (access.space == Space::local && !fixed) indexed.push_back(access.instruction);
    }
    if (indexed.empty() || report.local_bytes == 0 || only_reduces_arguments()) return;
    advisor_.add(
        {.kind = "local-memory",
         .severity = Severity::medium,
         .message = fmt::format(
             "{} B per thread live in local memory, because an array is indexed at run time",
             report.local_bytes),
         .fix = "index it with constants (unroll its loops), or move it to shared memory",
         .instructions = indexed},
        4);
  }

 private:
  struct Conflict {
    const Family* family = nullptr;
    const Access* access = nullptr;
    Cost cost;  ///< After ptxas has merged it.
  };

  [[nodiscard]] std::string_view noun(const Access& access) const {
    const Instruction& instruction = subject_.instruction(access.instruction);
    if (instruction.opcode == Opcode::cp_async) return "copy";
    if (is_atomic(instruction)) return "atomic";
    return effects_of(instruction).memory[0].direction == MemoryEffect::Direction::write ? "store"
                                                                                         : "load";
  }

  void add(const Access& access, Advice advice, std::optional<double> waste = {}) const {
    advice.instructions = {access.instruction};
    advisor_.add(std::move(advice),
                 waste.value_or(access.active_cost.count - access.active_cost.ideal));
  }

  /// Whether the access goes through a parameter that the source declares as a pointer to numbers.
  [[nodiscard]] std::optional<bool> is_plain_array(const Access& access) const {
    const std::vector<bool>& plain = subject_.options.points_to_numbers;
    for (std::uint32_t i = 0;
         plain.size() == subject_.function.parameters.size() && i < plain.size(); ++i) {
      if (parameter_name(subject_, i) == access.base) return plain[i];
    }
    return {};
  }

  /// What an access costs if its array, of elements of `step` bytes, is split by field.
  [[nodiscard]] static Cost cost_if_split(const Access& access, std::uint64_t step) {
    constexpr unsigned field_bits = 44;
    Row lanes = access.lanes;
    for (std::uint64_t& lane : lanes)
      lane = (lane % step << field_bits) + lane / step * access.bytes;
    return cost_of(access.space, lanes, access.active, access.bytes, access.is_load);
  }

  /// Whether such a split mends this access, and harms no other access to the array.
  [[nodiscard]] bool splitting_works(const Access& access, std::int64_t step) const {
    const auto [entry, is_new] = is_safe_to_split_.try_emplace({access.base, step});
    if (is_new) {
      entry->second = std::ranges::all_of(traffic_.accesses, [&](const Access& other) {
        if (other.base != access.base) return true;
        if (other.origin != Origin::followed || std::cmp_greater_equal(other.bytes, step))
          return false;
        const auto [count, ideal] = cost_if_split(other, step);
        return count < 2 * ideal || count <= other.active_cost.count;
      });
    }
    const auto [count, ideal] = cost_if_split(access, step);
    return count < 2 * ideal && !access.base.empty() && entry->second;
  }

  void advise_on_rows(const Access& access, const Rows& rows) const {
    const auto [count, ideal] = access.active_cost;
    const std::uint64_t factor = (sector_bytes + rows.bytes - 1) / rows.bytes;
    const bool is_block_row = rows.bytes == std::uint64_t{subject_.block[0]} * access.bytes;
    Row wider{};
    for (std::uint64_t lane = 0, run = factor * rows.bytes / access.bytes; lane < warp_size; ++lane)
      wider[lane] = lane / run * rows.distance + lane % run * access.bytes;
    const Cost after = cost_of(Space::global, wider, access.mask, access.bytes, true);
    add(access,
        {.kind = "strided-access",
         .severity = Severity::medium,
         .message = fmt::format("the lanes cover {} rows of {} B, so this {} takes {} sectors "
                                "where {} would be enough",
                                rows.count, rows.bytes, noun(access), count, ideal),
         .fix = factor == 1 ? "start each row at a multiple of 32 B"
                : is_block_row
                    ? fmt::format("make blocks {} threads wide, so that a row fills a sector",
                                  factor * subject_.block[0])
                    : fmt::format("give each row {} neighbouring lanes, so that it fills a sector; "
                                  "for a fixed order of lanes, "
                                  "pass the data through a shared tile",
                                  factor * rows.bytes / access.bytes),
         .verified = factor > 1 && after.count == after.ideal});
  }

  /// Each thread takes all the `step` bytes up to its neighbour's.
  void advise_on_runs(const Family& family, const Access& access, std::int64_t step) const {
    const auto [count, ideal] = access.active_cost;
    const std::string message = fmt::format(
        "each thread's {} B take {} separate {}s, each of {} sectors where {} would be enough",
        step, step / access.bytes, noun(access), count, ideal);
    if (step <= 16) {
      const Cost after = cost_as_part_of(access, access.lanes, access.active, step);
      return add(access,
                 {.kind = "vector-access",
                  .severity = Severity::medium,
                  .message = message,
                  .fix = fmt::format(
                      "make it one vector {} of {} B: use a type such as {}{}", noun(access), step,
                      step == 16  ? "float4"
                      : step == 8 ? "float2"
                      : step == 4 ? "half2"
                                  : "uchar2",
                      is_plain_array(access) == true
                          ? ""
                          : fmt::format(", or declare the structure alignas({})", step)),
                  .verified = after.count < 2 * after.ideal});
    }
    const Cost after = cost_of(access.space, interleaved(access.lanes, step, access.bytes),
                               access.active, access.bytes, access.is_load);
    const std::uint32_t if_wide =
        cost_as_part_of(access, access.lanes, access.active, 16).count * (step / 16);
    add(access, {.kind = "strided-access",
                 .severity = count >= 4 * ideal ? Severity::high : Severity::medium,
                 .message = message,
                 .fix = fmt::format(
                     "let neighbouring lanes take neighbouring pieces of {} B; if each thread "
                     "needs its own run, transpose "
                     "through shared memory, as CUB's WARP_TRANSPOSE does{}",
                     access.bytes,
                     access.bytes < 16 && family.fills(access, 16)
                         ? fmt::format(". To widen the {}s to 16 B would leave {} sectors of {}",
                                       noun(access), if_wide, count * (step / access.bytes))
                         : ""),
                 .verified = after.count < 2 * after.ideal});
  }

  void advise_global(const Family& family, const Access& access) const {
    const auto [count, ideal] = access.active_cost;
    const std::int64_t step = lane_step(access);
    const Formula symbolic = access.address.coefficient_of("tid.x");
    if (access.depends_on_unknowns && symbolic.is_constant() && symbolic.constant_term() != step)
      return;
    if (access.merged_bytes > access.bytes) {
      const Cost merged = cost_as_part_of(access, access.lanes, access.active, access.merged_bytes);
      if (merged.count < 2 * merged.ideal) return;
    }
    if (const auto rows = rows_of(access)) return advise_on_rows(access, *rows);

    const bool is_near = !access.depends_on_unknowns && step > access.bytes && step <= 4096;
    const std::optional<bool> is_plain = is_plain_array(access);
    if (is_near && !is_atomic(subject_.instruction(access.instruction)) &&
        takes_whole_step(family, access, step) &&
        (step <= 16 ? std::has_single_bit<std::uint64_t>(step) && family.fills(access, step)
                    : is_plain.value_or(step > 32) || access.bytes == 16))
      return advise_on_runs(family, access, step);
    const bool is_small = is_near && step <= line_bytes;
    if (is_small && is_plain != true && family.has_neighbour(access, step)) {
      return add(access, {.kind = "array-of-structures",
                          .severity = Severity::medium,
                          .message = fmt::format("lanes are {} B apart, so each {} of a field "
                                                 "takes {} sectors where {} would be enough",
                                                 step, noun(access), count, ideal),
                          .fix = "use a structure of arrays, so that neighbouring threads' values "
                                 "of one field lie side by side",
                          .verified = splitting_works(access, step)});
    }

    Fix fix{
        "let threadIdx.x step through consecutive elements, or pass the data through a shared "
        "tile"};
    if (swap_.mends(access) && !swap_.harms()) {
      fix = {AxisSwap::fix, true};
    } else if (swap_.mends(access)) {
      fix = {
          "pass the data through a shared tile, and swap the roles of threadIdx.x and threadIdx.y "
          "on this side of it",
          true};
    } else if (is_small) {
      fix = {is_plain == true
                 ? "store the array so that the elements which a warp needs lie side by side"
                 : "keep the elements that a warp needs side by side, as in a structure of arrays",
             splitting_works(access, step)};
    }
    const bool is_even =
        access.lanes[2] - access.lanes[1] == access.lanes[1] - access.lanes[0] && step != 0;
    const std::string pattern = access.depends_on_unknowns && !symbolic.is_constant()
                                    ? "neighbouring lanes are " + symbolic.to_operand() + " B apart"
                                : is_even ? fmt::format("neighbouring lanes are {} B apart", step)
                                          : "the lanes' addresses are scattered";
    add(access, {.kind = "strided-access",
                 .severity = count >= 4 * ideal ? Severity::high : Severity::medium,
                 .message = fmt::format(
                     "{}, so this {} takes {}{} sectors where {} would be enough", pattern,
                     noun(access), access.depends_on_unknowns ? "up to " : "", count, ideal),
                 .fix = fix.text,
                 .verified = fix.verified});
  }

  /// A request of less than a cache line cannot keep the memory busy.
  void advise_on_width(const Access& access) const {
    const auto& predicted = rows_[access.instruction].predicted.access;
    if (access.merged_bytes >= 4 || access.active != UINT32_MAX || !predicted ||
        predicted->pattern != AccessPattern::unit_stride ||
        !is_one_of(subject_.instruction(access.instruction).opcode, Opcode::ld, Opcode::st))
      return;
    add(access,
        {.kind = "narrow-access",
         .severity = Severity::medium,
         .message = fmt::format(
             "each lane moves {} B, so a warp's request moves {} B where it could move 512",
             access.bytes, access.bytes * warp_size),
         .fix = fmt::format("let each thread take {} neighbouring elements in one 16-byte access, "
                            "through a type such as uint4",
                            16 / access.bytes)},
        2);
  }

  void note_conflict(const Family& family, const Access& access) {
    Prediction& prediction = rows_[access.instruction].predicted;
    const bool is_merged = access.merged_bytes > access.bytes && access.origin == Origin::followed;
    const Cost cost =
        is_merged ? cost_as_part_of(access, access.lanes, access.active, access.merged_bytes)
                  : access.active_cost;
    if (is_merged && prediction.access) {
      prediction.access->merged_bytes = access.merged_bytes;
      prediction.access->merged_conflicts = cost.count - cost.ideal;
    }
    if (!is_wasteful(access)) return;
    if (cost.count > cost.ideal) {
      conflicts_[BankFixer::array_of(access)].push_back({&family, &access, cost});
    } else {
      prediction.summary += "; no conflict once ptxas merges it";
      prediction.costly = false;
    }
  }

  /// A thread that takes a run of several pieces could take the same number in turn with its
  /// neighbours.
  [[nodiscard]] static std::optional<Fix> interleaving_for(const Conflict& conflict,
                                                           const BankFixer& fixer) {
    const Access& access = *conflict.access;
    const std::int64_t step = lane_step(access);
    const std::uint32_t piece = access.merged_bytes;
    if (step <= piece || step % piece != 0 || !takes_whole_step(*conflict.family, access, step) ||
        !fixer.interleaving_works(access, step))
      return {};
    return Fix{fmt::format("give each thread {} pieces of {} B that lie next to its neighbours' "
                           "pieces, in place of "
                           "one run of {} B",
                           step / piece, piece, step),
               true};
  }

  void report_conflict(const Conflict& conflict, const Fix& fix) const {
    const Access& access = *conflict.access;
    const auto [count, ideal] = conflict.cost;
    const std::uint32_t ways = (count + ideal - 1) / ideal;
    add(access,
        {.kind = "bank-conflict",
         .severity = ways >= 4                                 ? Severity::high
                     : ways > 2 || access.depends_on_iteration ? Severity::medium
                                                               : Severity::low,
         .message = fmt::format(
             "this shared {}{} has {} {}-way bank conflict{}: {} wavefronts where {} would be "
             "enough",
             noun(access),
             access.merged_bytes > access.bytes
                 ? fmt::format(", which ptxas widens to {} B,", access.merged_bytes)
                 : "",
             is_one_of(ways, 8U, 11U, 18U) ? "an" : "a", ways,
             access.range[0] != access.range[1] ? " in some warps" : "", count, ideal),
         .fix = fix.text,
         .verified = fix.verified},
        1.0 * (count - ideal) * access.bytes / access.merged_bytes);
  }

  void advise_constant(const Access& access) const {
    constexpr std::uint32_t noticeable = 4;
    if (access.active_cost.count < noticeable) return;
    add(access, {.kind = "divergent-constant",
                 .severity = Severity::medium,
                 .message = fmt::format(
                     "lanes read {} different constant addresses, which are served one by one",
                     access.active_cost.count),
                 .fix = "keep a table that is indexed by thread in shared or global memory"});
  }

  /// The math library's sine and cosine keep a small array for huge arguments, which few ever have.
  [[nodiscard]] bool only_reduces_arguments() const {
    constexpr std::uint64_t its_bytes = 48;
    const auto is_its_table = [&](const Operand& operand) {
      return operand.kind == Operand::Kind::module_variable &&
             subject_.module.variables[operand.index].name.starts_with("__cudart_i2opi");
    };
    return advisor_.report().local_bytes <= its_bytes &&
           std::ranges::any_of(subject_.function.instructions, [&](const Instruction& instruction) {
             return std::ranges::any_of(instruction.operands, is_its_table);
           });
  }

  const Subject& subject_;
  const Traffic& traffic_;
  Advisor& advisor_;
  std::vector<InstructionReport>& rows_;
  std::map<std::uint64_t, std::vector<Conflict>> conflicts_;  ///< By array.
  AxisSwap swap_;
  mutable std::map<std::pair<std::string, std::int64_t>, bool> is_safe_to_split_;
};

}  // namespace

void advise_on_memory(const Subject& subject, const Traffic& traffic,
                      const std::vector<Family>& families, Advisor& advisor) {
  MemoryAdvisor memory(subject, traffic, advisor);
  for (const Family& family : families) memory.advise(family);
  memory.advise_on_conflicts();
  // A debug build keeps everything in local memory on purpose.
  if (std::ranges::count(subject.module.targets, "debug") == 0)
    memory.advise_local(traffic.accesses);
}

}  // namespace ptxlab::ir

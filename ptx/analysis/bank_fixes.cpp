#include "ptx/analysis/bank_fixes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

#include "ptx/ir/effects.hpp"
#include "ptx/ir/warpgroup_product.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::ir {
namespace {

constexpr std::int64_t bank_row_bytes = std::int64_t{bank_count} * bank_bytes;

/// The bytes that an access can touch. The end is that of the variable if a stride has no bound.
std::pair<std::int64_t, std::int64_t> extent_of(const Access& access) {
  constexpr auto room = static_cast<double>(Sampler::variable_room);
  const double first = std::clamp<double>(access.address.constant_term(), 0, room);
  double last = first + access.bytes;
  for (const auto& [step, most] : access.strides)
    last += most ? std::max(1.0 * step * *most, 0.0) : room;
  return {static_cast<std::int64_t>(first), static_cast<std::int64_t>(std::min(last, room))};
}

}  // namespace

/// Tries layouts on the accesses to one array, or to one part of it that starts at `origin`.
class BankFixer::Search {
 public:
  Search(const BankFixer& fixer, std::vector<const Use*> uses,
         const std::set<const Access*>& targets, std::int64_t origin, std::string name)
      : fixer_(fixer),
        uses_(std::move(uses)),
        targets_(targets),
        origin_(origin),
        name_(std::move(name)) {
    // Most layouts fail on a target, so those are tried first.
    std::ranges::stable_partition(uses_,
                                  [&](const Use* use) { return targets.contains(use->access); });
    for (const Use* use : uses_) {
      const Instruction& instruction = fixer.subject_.instruction(use->access->instruction);
      const bool is_fragment = moves_fragment(instruction);
      has_fragments_ |= is_fragment;
      unit_ = std::max(unit_, is_fragment ? 16 : use->access->bytes);
      wide_unit_ = std::max({wide_unit_, unit_, use->access->merged_bytes});
      if (const unsigned bits = bit_width(instruction.type()); bits >= 8)
        element_ = std::min(element_, bits / 8);
      before_.push_back(tally(*use, 16, [](std::uint64_t offset) { return offset; }));
    }
    element_ = std::min(element_, unit_);
  }

  [[nodiscard]] std::optional<std::string> padding(std::int64_t row) const {
    for (const std::uint32_t unit : {wide_unit_, unit_}) {
      for (std::uint32_t extra = unit; extra < bank_row_bytes && std::cmp_less_equal(extra, row);
           extra += unit) {
        if (!works(unit, [&](std::uint64_t offset) { return offset + offset / row * extra; }))
          continue;
        return fmt::format("pad each row of {} from {} to {} elements of {} B", name_,
                           row / element_, (row + extra) / element_, element_);
      }
    }
    return {};
  }

  [[nodiscard]] std::optional<std::string> swizzle(std::int64_t row) const {
    const std::uint64_t span = std::min(row & -row, bank_row_bytes);
    for (std::uint64_t unit = std::max(wide_unit_, bank_bytes); !has_fragments_ && unit < span;
         unit *= 2) {
      for (std::uint64_t ways = 2; ways * unit <= span; ways *= 2) {
        for (std::uint64_t rows = 1; rows <= 8; rows *= 2) {
          if (!works(wide_unit_, [&](std::uint64_t offset) {
                return offset ^ offset / row / rows % ways * unit;
              }))
            continue;
          return fmt::format(
              "swizzle {}: with rows of {} elements of {} B, keep [r][c] at [r][c ^ (r{} % {}{})]",
              name_, row / element_, element_, rows == 1 ? "" : fmt::format(" / {}", rows), ways,
              unit == element_ ? "" : fmt::format(" * {}", unit / element_));
        }
      }
    }
    return {};
  }

  /// A gap after each row of banks, or after each stride. It needs no rows in the array.
  [[nodiscard]] std::optional<std::string> skew() const {
    std::set<std::int64_t> periods = {bank_row_bytes};
    for (const Stride& stride : uses_[0]->access->strides) {
      if (stride.step > 0 && stride.step % bank_row_bytes == 0) periods.insert(stride.step);
    }
    const std::uint32_t unit = std::max(wide_unit_, bank_bytes);
    for (const std::int64_t period : periods) {
      for (std::uint32_t gap = unit; !has_fragments_ && gap < bank_row_bytes; gap *= 2) {
        if (!works(unit, [&](std::uint64_t offset) { return offset + offset / period * gap; }))
          continue;
        return fmt::format("leave gaps in {}: keep element i at i + i / {}{}", name_,
                           period / element_,
                           gap == element_ ? "" : fmt::format(" * {}", gap / element_));
      }
    }
    return {};
  }

  /// The lengths in bytes that rows can have, rising: no access strays from its row by a column.
  [[nodiscard]] std::vector<std::int64_t> row_lengths() const {
    std::set<std::int64_t> lengths;
    std::set<std::int64_t> offsets;
    for (const Use* use : uses_) {
      offsets.insert(extent_of(*use->access).first);
      for (const Stride& stride : use->access->strides) lengths.insert(stride.step);
    }
    for (auto at = offsets.begin(); std::next(at) != offsets.end(); ++at)
      lengths.insert(*std::next(at) - *at);
    std::vector<std::int64_t> rows;
    for (const std::int64_t row : lengths) {
      if (rows.size() < 4 && row >= 16 && std::cmp_less(row, Sampler::variable_room) &&
          row % unit_ == 0 && std::ranges::all_of(uses_, [&](const Use* use) {
            return stays_in_row(*use->access, row);
          }))
        rows.push_back(row);
    }
    return rows;
  }

 private:
  /// For one execution, over the samples.
  struct Tally {
    double wavefronts = 0;
    double conflicts = 0;
  };

  [[nodiscard]] bool stays_in_row(const Access& access, std::int64_t row) const {
    double last = static_cast<double>((extent_of(access).first - origin_) % row + access.bytes);
    for (const auto& [step, most] : access.strides)
      last += static_cast<double>(std::max<std::int64_t>(step % row, 0)) * most.value_or(0);
    return last <= static_cast<double>(row);
  }

  /// A layout that keeps only `unit` bytes together undoes wider merges.
  template <class Layout>
  [[nodiscard]] Tally tally(const Use& use, std::uint32_t unit, const Layout& layout) const {
    const Access& access = *use.access;
    const std::uint32_t width = std::max(access.bytes, std::min(access.merged_bytes, unit));
    const double share = 1.0 * access.bytes / width / use.requests.size();
    Tally sum;
    for (auto [offsets, active] : use.requests) {
      for (std::uint64_t& offset : offsets) offset = layout(offset - origin_) + origin_;
      const auto [count, ideal] = cost_as_part_of(access, offsets, active, width);
      sum.wavefronts += share * count;
      sum.conflicts += share * (count - ideal);
    }
    return sum;
  }

  [[nodiscard]] double allowed(std::size_t i) const {
    return targets_.contains(uses_[i]->access) ? 0 : before_[i].conflicts + 1e-9;
  }

  template <class Layout>
  [[nodiscard]] bool works(std::uint32_t unit, const Layout& layout) const {
    double saved = 0;
    for (std::size_t i = 0; i < uses_.size(); ++i) {
      const Tally after = tally(*uses_[i], unit, layout);
      if (after.conflicts > allowed(i)) return false;
      saved +=
          (before_[i].wavefronts - after.wavefronts) *
          std::max(fixer_.report_.instructions[uses_[i]->access->instruction].expected_executions,
                   1e-3);
    }
    return saved > 0;
  }

  const BankFixer& fixer_;
  std::vector<const Use*> uses_;
  const std::set<const Access*>& targets_;
  std::int64_t origin_;
  std::string name_;
  std::vector<Tally> before_;
  std::uint32_t element_ = 16;
  std::uint32_t unit_ = 1;       ///< The bytes that must stay together.
  std::uint32_t wide_unit_ = 1;  ///< Those that must, for ptxas to go on merging.
  bool has_fragments_ = false;
};

BankFixer::BankFixer(const Subject& subject, const Traffic& traffic, const AxisSwap& swap,
                     const FunctionReport& report)
    : subject_(subject), swap_(swap), report_(report) {
  has_fixed_layouts_ =
      std::ranges::any_of(subject.function.instructions, [](const Instruction& one) {
        return WarpgroupProduct::of(one) || (is_async_copy(one) && one.opcode != Opcode::cp_async);
      });
  std::vector<const Access*> accesses;
  std::vector<Use> uses;
  for (const Access& access : traffic.accesses) {
    if (has_fixed_layouts_ || access.requests.empty() || access.bytes == 0) continue;
    accesses.push_back(&access);
    uses.push_back({&access, access.requests});
  }
  const std::uint32_t iterations = uses.empty() || subject.graph.loops.empty() ? 1 : 5;
  for (std::uint32_t iteration = 1; iteration < iterations; ++iteration) {
    resample(subject, traffic, {.iteration = iteration}, accesses,
             [&](std::size_t i, const Row& lanes, std::uint32_t active) {
               const std::uint32_t loop =
                   subject.graph.blocks[subject.ssa().block_of(accesses[i]->instruction)].loop;
               if (loop != no_index && iteration < traffic.trips[loop].value_or(UINT64_MAX))
                 uses[i].requests.push_back({lanes, active});
             });
  }
  for (Use& use : uses) {
    for (Request& request : use.requests) {
      for (std::uint64_t& lane : request.lanes) lane %= Sampler::variable_room;
    }
    const std::uint64_t array = array_of(*use.access);
    arrays_[array].push_back(std::move(use));
  }
}

bool BankFixer::interleaving_works(const Access& access, std::uint64_t step) const {
  const auto is_free = [&](const Request& request) {
    const std::uint32_t piece = access.merged_bytes;
    const auto [count, ideal] =
        cost_as_part_of(access, interleaved(request.lanes, step, piece), request.active, piece);
    return count == ideal;
  };
  if (const auto array = arrays_.find(array_of(access)); array != arrays_.end()) {
    const auto use = std::ranges::find(array->second, &access, &Use::access);
    if (use != array->second.end()) return std::ranges::all_of(use->requests, is_free);
  }
  return is_free({access.lanes, access.active});
}

Fix BankFixer::fix_for(std::span<const Access* const> targets) const {
  const Access& first = *targets[0];
  if (has_fixed_layouts_) {
    return {
        "bulk copies or wgmma fix the layout of shared memory here, so try another swizzle in the "
        "tensor map, "
        "or another order of the lanes"};
  }
  const auto array = arrays_.find(array_of(first));
  if (array == arrays_.end())
    return {"pad or swizzle the array, so that a warp's lanes fall on different banks"};
  const std::set<const Access*> chosen(targets.begin(), targets.end());
  const std::string name = first.variable != nullptr ? "'" + first.base + "'" : "the array";

  // Dynamic shared memory, or a struct, holds several arrays that no access spans.
  std::vector<const Use*> whole;
  whole.reserve(array->second.size());
  for (const Use& use : array->second) whole.push_back(&use);
  std::ranges::sort(whole, {}, [](const Use* use) { return extent_of(*use->access); });
  std::vector<const Use*> part;
  std::int64_t end = 0;
  std::size_t found = 0;
  for (const Use* use : whole) {
    const auto [from, to] = extent_of(*use->access);
    if (from >= end && found == chosen.size()) break;
    if (from >= end && found == 0) part.clear();
    part.push_back(use);
    found += chosen.count(use->access);
    end = std::max(end, to);
  }
  const auto declared = subject_.options.array_rows.find(first.base);
  const std::uint64_t size = first.variable != nullptr ? first.variable->size() : 0;
  const bool is_declared = declared != subject_.options.array_rows.end() && declared->second > 1 &&
                           size != 0 && size < Sampler::variable_room &&
                           size % declared->second == 0;
  std::vector<Search> searches;
  const bool has_parts = part.size() != whole.size() && !is_declared;
  if (size != 0 || !has_parts) searches.emplace_back(*this, whole, chosen, 0, name);
  if (has_parts) {
    const std::int64_t origin = extent_of(*part[0]->access).first / 16 * 16;
    searches.emplace_back(*this, part, chosen, origin,
                          fmt::format("the array at byte {} of {}", origin, name));
  }
  for (const auto change : {&Search::padding, &Search::swizzle}) {
    for (const Search& search : searches) {
      for (const std::int64_t row :
           is_declared ? std::vector{static_cast<std::int64_t>(size / declared->second)}
                       : search.row_lengths()) {
        if (const auto text = (search.*change)(row))
          return {*text, true, change == &Search::padding};
      }
    }
  }
  if (!swap_.harms() &&
      std::ranges::all_of(targets, [&](const Access* one) { return swap_.mends(*one); }))
    return {AxisSwap::fix, true};
  for (const Search& search : searches) {
    if (const auto text = search.skew()) return {*text, true};
  }
  return {
      fmt::format("no padding or swizzle of {} that was tried removes it without adding another; "
                  "change which lane takes which element",
                  name)};
}

}  // namespace ptxlab::ir

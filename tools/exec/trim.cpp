#include "tools/exec/trim.hpp"

#include <map>

#include "tools/exec/footprint.hpp"

namespace ptxlab::jit {
namespace {

using capture::Capture;
using capture::Region;
using capture::word_at;

/// A smaller allocation is kept whole, so that it has its true bounds.
constexpr std::uint64_t least_pool_bytes = 1 << 20;
/// What is kept where a pointer leads that the kernel does not follow.
constexpr std::uint64_t stub_bytes = 16;

class Selection {
 public:
  Selection(const Capture& capture, std::vector<Pieces> touched, bool is_whole)
      : capture_(capture), regions_(std::move(touched)), is_whole_(is_whole) {
    for (std::uint32_t i = 0; i < regions_.size(); ++i) {
      add_changes(i);
      const bool is_used = !std::ranges::all_of(regions_[i].hulls, &Hull::empty);
      if (!is_pool(i) && (is_used || !capture.regions[i].variable.empty())) keep(i, 0);
    }
    for (const auto& [holder, target, offset] : capture.argument_pointers)
      keep(target, word_at(capture.arguments[holder], offset) - capture.regions[target].address);
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      for (const auto& [holder, target, offset] : capture.memory_pointers) {
        if (!has(holder, offset)) continue;
        has_grown |= keep(target, word_at(capture.regions[holder].before, offset) -
                                      capture.regions[target].address);
      }
    }
  }

  /// If `splits`, the parts of a pool that do not meet become regions of their own.
  [[nodiscard]] Capture apply(bool splits) const {
    const Capture& old = capture_;
    Capture result{old.kernel, old.gpu, old.device, old.config, old.ptx, old.cubin, old.arguments};
    result.has_results = old.has_results;
    // For each old region: the new ones, by their offsets in it.
    std::vector<std::map<std::uint64_t, std::uint32_t>> parts(regions_.size());
    for (std::size_t i = 0; i < regions_.size(); ++i) {
      const Region& region = old.regions[i];
      for (const auto& [first, end] : merged(regions_[i].hulls, splits)) {
        parts[i][first] = result.regions.size();
        Region& part = result.regions.emplace_back(Region{
            region.address + first, region.variable, region.before.substr(first, end - first)});
        if (region.result().compare(first, end - first, part.before) != 0)
          part.after = region.after.substr(first, end - first);
      }
    }
    const auto part_at = [&](std::uint32_t region, std::uint64_t address) {
      return std::prev(parts[region].upper_bound(address - old.regions[region].address))->second;
    };
    for (const auto& [holder, target, offset] : old.argument_pointers) {
      result.argument_pointers.push_back(
          {holder, part_at(target, word_at(old.arguments[holder], offset)), offset});
    }
    for (const auto& [holder, target, offset] : old.memory_pointers) {
      if (!has(holder, offset)) continue;
      const std::uint64_t address = old.regions[holder].address + offset;
      const std::uint32_t part = part_at(holder, address);
      result.memory_pointers.push_back(
          {part, part_at(target, word_at(old.regions[holder].before, offset)),
           address - result.regions[part].address});
    }
    return result;
  }

 private:
  static std::vector<Hull> merged(std::vector<Hull> hulls, bool splits) {
    std::erase_if(hulls, [](const Hull& hull) { return hull.empty(); });
    std::ranges::sort(hulls, {}, &Hull::first);
    std::vector<Hull> parts;
    for (const Hull& hull : hulls) {
      if (parts.empty() || (splits && hull.first > parts.back().end)) parts.emplace_back();
      parts.back().add(hull.first, hull.end);
    }
    return parts;
  }

  [[nodiscard]] bool is_pool(std::uint32_t number) const {
    const Region& region = capture_.regions[number];
    return region.variable.empty() && (!is_whole_ || region.before.size() >= least_pool_bytes);
  }

  [[nodiscard]] bool has(std::uint32_t region, std::uint64_t word) const {
    return std::ranges::any_of(regions_[region].hulls, [&](const Hull& hull) {
      return word >= hull.first && word + sizeof word <= hull.end;
    });
  }

  /// False if it was kept already.
  bool keep(std::uint32_t region, std::uint64_t offset) {
    const std::uint64_t size = capture_.regions[region].before.size();
    Hull& hull = is_pool(region) ? regions_[region].at(offset) : regions_[region].hulls[0];
    const Hull earlier = hull;
    if (!is_pool(region)) {
      hull.add(0, size);
    } else if (hull.empty() || offset > hull.end) {
      hull.add(std::min(offset, size - 1), std::min(offset + stub_bytes, size));
    } else {
      hull.add(offset, offset);
    }
    return hull.first != earlier.first || hull.end != earlier.end;
  }

  /// Where threads race, the program's own launch may have gone further than the trial.
  void add_changes(std::uint32_t number) {
    const auto& [cuts, hulls] = regions_[number];
    const std::string& before = capture_.regions[number].before;
    const std::string& after = capture_.regions[number].after;
    for (std::size_t i = 0; i < cuts.size() && !after.empty(); ++i) {
      std::uint64_t first = cuts[i];
      std::uint64_t end = i + 1 < cuts.size() ? cuts[i + 1] : before.size();
      while (first < end && before[first] == after[first]) ++first;
      while (first < end && before[end - 1] == after[end - 1]) --end;
      if (first < end) regions_[number].hulls[i].add(first, end);
    }
  }

  const Capture& capture_;
  std::vector<Pieces> regions_;
  bool is_whole_;
};

}  // namespace

Trimmed trim(Capture draft, bool is_whole) {
  using Outcome = Footprint::Outcome;
  const auto whole = std::make_shared<Capture>(std::move(draft));
  const bool has_pool = std::ranges::any_of(whole->regions, [](const Region& region) {
    return region.variable.empty() && region.before.size() >= least_pool_bytes;
  });
  if (is_whole && !has_pool && whole->memory_pointers.empty()) return {whole};

  // Data can look like a pointer by chance, and must not be changed on that account.
  std::vector<capture::Pointer> suspects = std::exchange(whole->memory_pointers, {});
  Footprint footprint = footprint_of(whole);
  if (footprint.outcome != Outcome::done) whole->memory_pointers = std::move(suspects);
  if (footprint.outcome == Outcome::strayed && !whole->memory_pointers.empty())
    footprint = footprint_of(whole);
  if (footprint.outcome != Outcome::done) return {whole, footprint.reason};

  const Selection selection(*whole, std::move(footprint.regions), is_whole);
  const auto joined = std::make_shared<const Capture>(selection.apply(false));
  const auto split = std::make_shared<const Capture>(selection.apply(true));
  if (split->regions.size() == joined->regions.size()) return {joined};
  // A kernel may reach one part of a pool from the pointer to another.
  const Footprint apart = footprint_of(split);
  return {apart.outcome == Outcome::done && apart.results == footprint.results ? split : joined};
}

}  // namespace ptxlab::jit

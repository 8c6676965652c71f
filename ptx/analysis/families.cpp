#include "ptx/analysis/families.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "ptx/image/sass.hpp"
#include "ptx/ir/effects.hpp"

namespace ptxlab::ir {
namespace {

/// The widest access that ptxas made for this instruction; 0 if it made none.
std::uint32_t sass_bytes(const InstructionReport& row) {
  std::uint32_t widest = 0;
  for (const std::string& text : row.sass) {
    const sass::Operation operation(text);
    const bool is_incidental = operation.stem().ends_with('L') || operation.stem() == "LDC";
    if (!is_incidental ||
        !(row.class_name.ends_with("global") || row.class_name.ends_with("shared")))
      widest = std::max(widest, operation.access_bytes());
  }
  return widest;
}

void find_merges(const Subject& subject, const Family& family, Access& access,
                 FunctionReport& report) {
  const Instruction& instruction = subject.instruction(access.instruction);
  if (!(is_plain_load(instruction) || is_plain_store(instruction)) ||
      instruction.has(Flag::volatile_) || access.space == Space::local)
    return;
  if (report.machine_instructions == 0) {
    // ptxas knows where it puts shared arrays, and not where a pointer points.
    for (std::uint32_t width = 16; access.space == Space::shared && width > access.merged_bytes;
         width /= 2) {
      if (family.fills(access, width)) access.merged_bytes = width;
    }
    return;
  }
  const std::int64_t offset = access.address.constant_term();
  if (offset < INT32_MIN || offset > INT32_MAX) return;
  InstructionReport& row = report.instructions[access.instruction];
  if (const std::uint32_t own = sass_bytes(row); own != 0) {
    access.merged_bytes = std::max(access.bytes, own);
    return;
  }
  unsigned tried = 0;
  for (auto other = family.by_offset.lower_bound(offset - 15);
       other != family.by_offset.end() && other->first < offset + 16 && ++tried < 64; ++other) {
    const InstructionReport& wide = report.instructions[other->second->instruction];
    const std::uint32_t width = sass_bytes(wide);
    if (width <= access.bytes || other->second->lanes[0] / width != access.lanes[0] / width)
      continue;
    access.merged_bytes = width;
    row.fate = Fate::merged;
    row.merged_into = wide.line;
  }
}

}  // namespace

bool Family::has_neighbour(const Access& member, std::uint64_t distance) const {
  const auto [self, next] = by_offset.equal_range(member.address.constant_term());
  const auto near = [&](std::uint64_t low, std::uint64_t high) { return high - low < distance; };
  return (self != by_offset.begin() && near(std::prev(self)->first, self->first)) ||
         (next != by_offset.end() && near(self->first, next->first));
}

std::uint32_t Family::run_around(const Access& member) const {
  const auto offset = static_cast<std::uint64_t>(member.address.constant_term());
  std::uint32_t run = member.bytes;
  for (const std::uint64_t step : {std::uint64_t{member.bytes}, 0 - std::uint64_t{member.bytes}}) {
    for (std::uint64_t at = offset + step;
         run < 4096 && by_offset.contains(static_cast<std::int64_t>(at)); at += step)
      run += member.bytes;
  }
  return run;
}

bool Family::fills(const Access& member, std::uint32_t width) const {
  const std::uint64_t misalignment = member.lanes[0] % width;
  const auto aligned = [&](std::uint64_t lane) { return lane % width == misalignment; };
  if (member.origin != Origin::followed ||
      !std::all_of(member.lanes.begin(), member.lanes.begin() + std::bit_width(member.mask),
                   aligned) ||
      std::ranges::any_of(member.strides,
                          [&](const Stride& stride) { return stride.step % width != 0; }))
    return false;
  const std::uint64_t first =
      static_cast<std::uint64_t>(member.address.constant_term()) - misalignment;
  for (std::uint32_t at = 0; at < width; at += member.bytes) {
    if (!by_offset.contains(static_cast<std::int64_t>(first + at))) return false;
  }
  return true;
}

std::vector<Family> gather_families(const Subject& subject, std::vector<Access>& accesses,
                                    FunctionReport& report) {
  std::vector<std::uint32_t> barriers_before(subject.size() + 1);
  for (std::uint32_t i = 0; i < subject.size(); ++i)
    barriers_before[i + 1] =
        barriers_before[i] + (is_block_barrier(subject.instruction(i)) ? 1 : 0);
  std::vector<Family> families;
  std::vector<std::size_t> family_of;
  std::map<std::tuple<std::uint32_t, std::uint32_t, Opcode, std::uint32_t, std::string>,
           std::size_t>
      places;
  for (const Access& access : accesses) {
    const std::int64_t offset = access.address.constant_term();
    const auto [place, is_new] = places.try_emplace(
        {subject.ssa().block_of(access.instruction), barriers_before[access.instruction],
         subject.instruction(access.instruction).opcode, access.bytes,
         (access.address - Formula(offset)).to_string()},
        families.size());
    if (is_new) families.emplace_back();
    families[place->second].members.push_back(&access);
    families[place->second].by_offset.emplace(offset, &access);
    family_of.push_back(place->second);
  }
  for (std::size_t i = 0; i < accesses.size(); ++i) {
    accesses[i].merged_bytes = accesses[i].bytes;
    if (accesses[i].bytes != 0) find_merges(subject, families[family_of[i]], accesses[i], report);
  }
  return families;
}

Cost cost_as_part_of(const Access& access, Row lanes, std::uint32_t active, std::uint32_t width) {
  for (std::uint64_t& lane : lanes) lane -= lane % width;
  return cost_of(access.space, lanes, active, width, access.is_load);
}

}  // namespace ptxlab::ir

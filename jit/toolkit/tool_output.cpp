#include "jit/toolkit/tool_output.hpp"

#include <fmt/core.h>

#include <utility>

#include "ptx/support/installation.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::jit {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// What follows `marker`; empty if `text` does not have it.
std::string_view after(std::string_view text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  return at == npos ? std::string_view() : text.substr(at + marker.size());
}

std::string_view before(std::string_view text, std::string_view marker) {
  return text.substr(0, text.find(marker));
}

void read_quantity(std::string_view line, std::string_view unit, std::uint32_t& quantity) {
  if (!contains(line, unit)) return;
  const std::string_view head = before(line, unit);
  quantity = parse_number<std::uint32_t>(head.substr(head.rfind(' ') + 1)).value_or(quantity);
}

std::uint64_t hexadecimal(std::string_view text) {
  std::uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, 16);
  return value;
}

/// From sm_70 on, the upper half of an instruction ends with these fields.
SassSchedule schedule_of(std::uint64_t upper) {
  const auto field = [&](unsigned first, unsigned bits) {
    return static_cast<std::uint8_t>(upper >> first & ((1U << bits) - 1));
  };
  const auto scoreboard = [&](unsigned first) {
    return field(first, 3) == 7 ? std::nullopt : std::optional(field(first, 3));
  };
  return {field(41, 4), field(45, 1) == 0, scoreboard(46), scoreboard(49), field(52, 6)};
}

/// A place in inlined code is followed by one for each of its calls.
void read_place(std::string_view line, bool is_call, SassInstruction& next) {
  const std::uint32_t number =
      parse_number<std::uint32_t>(leading_name(after(line, ", line "))).value_or(0);
  next.ptx_line = contains(line, "ptx_txt") ? number : 0;
  if (next.ptx_line != 0 || number == 0) return;
  SourceLine place{std::string(before(after(line, "File \""), "\", line")), number};
  if (is_call && next.source && !is_system_header(next.source->file)) {
    if (next.source->inlined_at.size() < 32) next.source->inlined_at.push_back(std::move(place));
  } else {
    next.source = std::move(place);
  }
}

/// NOPs fill the code up to an alignment boundary, and never run.
void drop_padding(std::vector<SassInstruction>& sass) {
  while (!sass.empty() && sass.back().text == "NOP") sass.pop_back();
}

}  // namespace

void read_resources(std::string_view log, MachineCodeMap& functions) {
  // "Used ..." is about the kernel, even if the properties of its callees come in between.
  Resources* kernel = nullptr;
  Resources* function = nullptr;
  const auto resources_of = [&](std::string_view name) {
    std::optional<Resources>& resources = functions[std::string(name)].resources;
    return resources ? &*resources : &resources.emplace();
  };
  for (const std::string_view line : split_lines(log)) {
    if (const auto entry = after(line, "Compiling entry function '"); !entry.empty()) {
      kernel = resources_of(before(entry, "'"));
    } else if (const auto name = after(line, "Function properties for "); !name.empty()) {
      function = resources_of(trim(name));
    } else if (kernel != nullptr && contains(line, ": Used ")) {
      read_quantity(line, " registers", kernel->registers);
      read_quantity(line, " barriers", kernel->barriers);
      read_quantity(line, " bytes smem", kernel->shared_bytes);
    } else if (function != nullptr) {
      read_quantity(line, " bytes stack frame", function->stack_bytes);
      read_quantity(line, " bytes spill stores", function->spill_bytes);
    }
  }
}

void read_sass(std::string_view listing, MachineCodeMap& functions) {
  std::vector<SassInstruction>* sass = nullptr;
  SassInstruction next;
  SassInstruction* last = nullptr;
  bool is_in_places = false;
  for (std::string_view line : split_lines(listing)) {
    line = trim(line);
    const bool follows_place = std::exchange(is_in_places, line.starts_with("//## "));
    if (line.starts_with(".section") && contains(line, ".text.")) {
      sass = &functions[std::string(before(after(line, ".text."), ","))].sass;
      next = {};
    } else if (is_in_places) {
      read_place(line, follows_place, next);
    } else if (line.ends_with(':')) {
      next.label = before(line, ":");
    } else if (line.starts_with("/* 0x")) {
      if (last != nullptr) last->schedule = schedule_of(hexadecimal(after(line, "0x")));
    } else if (sass != nullptr && line.starts_with("/*")) {
      const std::string_view text = before(after(line, "*/"), ";");
      next.text = trim(before(text, "(*"));
      next.is_spill = contains(text, "SpillRefill");
      const std::vector<std::string_view> targets =
          split(before(after(text, "BRANCH_TARGETS"), "\""), ',');
      next.targets.assign(targets.begin(), targets.end());
      next.address = hexadecimal(line.substr(2));
      // A branch to itself guards the end of the code.
      const bool is_code = !next.text.empty() && next.text != fmt::format("BRA `({})", next.label);
      last = is_code ? &sass->emplace_back(next) : nullptr;
      next.label.clear();
    }
  }
  for (auto& [name, code] : functions) drop_padding(code.sass);
}

std::string read_ptxas_errors(std::string_view log, std::string_view path, std::string_view name) {
  std::vector<std::string> errors;
  for (const std::string_view line : split_lines(log)) {
    if (line.starts_with("ptxas info") || contains(line, "Ptx assembly aborted")) continue;
    const std::string_view place = after(line, fmt::format("{}, line ", path));
    if (!place.empty()) {
      errors.push_back(fmt::format("{}:{}: {}: {}", name, before(place, ";"),
                                   contains(place, "; warning") ? "warning"
                                   : contains(place, "; info")  ? "note"
                                                                : "error",
                                   after(place, ": ")));
    } else if (!trim(line).empty()) {
      errors.push_back(replace_all(line, path, name));
    }
  }
  return join(errors, "\n");
}

}  // namespace ptxlab::jit

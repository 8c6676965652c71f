#include "runtime/instruments/check/findings.hpp"

#include <algorithm>

#include "ptx/support/strings.hpp"

#include "ptx/analysis/source_map.hpp"

namespace ptxlab {

std::string_view to_string(Finding::Kind kind) {
  constexpr auto names = std::to_array<std::string_view>(
      {"out-of-bounds", "misaligned", "use-after-free", "uninitialized", "race",
       "barrier-divergence", "bad-mask", "deadlock", "gpu-limit", "missing-wait", "missing-fence",
       "bad-byte-count", "early-exit", "bad-descriptor"});
  return names[static_cast<std::size_t>(kind)];
}

namespace instruments {

using Kind = Finding::Kind;

Findings::Line Findings::line_of(SiteId site) const {
  const std::optional<SourceLine> source = code_.source(site);
  return source ? Line(ir::key_of(*source), source->line) : Line("", site);
}

Finding* Findings::add(const Key& key) {
  if (trial_ != nullptr && !trial_->caution().is_serial) {
    trial_->abandon_for(&Caution::is_serial);
    return nullptr;
  }
  const auto [known, is_new_pair] =
      by_site_.try_emplace({key.kind, key.site, key.other_site, key.region});
  if (is_new_pair) {
    // Unrolling makes many instructions of one line.
    const Line a = line_of(key.site);
    const Line b = line_of(key.other_site);
    known->second =
        by_line_
            .try_emplace({key.kind, std::min(a, b), std::max(a, b), key.region}, findings_.size())
            .first->second;
  }
  if (known->second == findings_.size()) {
    weights_.push_back(key.weight);
    return &findings_.emplace_back(Finding{.kind = key.kind, .kernel = kernel_});
  }
  ++findings_[known->second].count;
  if (key.weight <= weights_[known->second]) return nullptr;
  weights_[known->second] = key.weight;
  return &findings_[known->second];
}

Finding::Party Findings::party(const Actor& actor, std::string action) const {
  return {std::move(action),
          code_.instruction(actor.site).position.line,
          code_.instruction_text(actor.site),
          code_.source(actor.site),
          position_of(block_of(actor.warp), grid_),
          position_of(index_of(actor.warp) * cpu::warp_size + actor.lane, block_)};
}

std::string Findings::place_of(SiteId site) const {
  const std::optional<SourceLine> source = code_.source(site);
  if (!source) return "PTX line " + std::to_string(code_.instruction(site).position.line);
  std::string place = "line " + std::to_string(source->line);
  if (!source->inlined_at.empty())
    place += " (called from line " + std::to_string(source->inlined_at.back().line) + ")";
  return place;
}

void Findings::add_fault(const cpu::FaultReport& fault, SiteId site) {
  using enum cpu::FaultKind;
  if (fault.kind != out_of_bounds && fault.kind != misaligned && fault.kind != deadlock) return;
  const ir::Instruction& instruction = code_.instruction(site);
  const Kind kind = fault.kind == deadlock     ? Kind::deadlock
                    : fault.kind == misaligned ? Kind::misaligned
                    : instruction.opcode == ir::Opcode::call &&
                            std::string_view(fault.cause).starts_with("'free'")
                        ? Kind::use_after_free
                        : Kind::out_of_bounds;
  const auto tells_of_it = [&](const Finding& finding) {
    return finding.kind <= Kind::use_after_free &&
           finding.parties[0].line == instruction.position.line;
  };
  if (kind != Kind::deadlock && std::ranges::any_of(findings_, tells_of_it)) return;

  std::string_view cause = fault.cause;
  if (cause.starts_with("deadlock: ")) cause.remove_prefix(cause.find(' ') + 1);
  Finding::Party culprit = party({site}, kind == Kind::deadlock ? "wait" : "access");
  culprit.block = {fault.block.x, fault.block.y, fault.block.z};
  culprit.thread = {fault.thread.x, fault.thread.y, fault.thread.z};
  findings_.push_back(
      {.kind = kind, .kernel = kernel_, .message = std::string(cause), .parties = {culprit}});
}

std::vector<Finding> Findings::take() {
  // A read that races with a write can come first, and then it only seems that nobody writes.
  for (const auto& [key, index] : by_line_) {
    const auto& [kind, line, same_line, region] = key;
    if (kind != Kind::uninitialized && kind != Kind::race) continue;
    bool is_wider = false;
    for (const auto& [other, other_index] : by_line_) {
      const auto& [other_kind, first, second, other_region] = other;
      const bool shares_line =
          is_one_of(first, line, same_line) || is_one_of(second, line, same_line);
      if (other_kind != Kind::race || other_region != region || !shares_line) continue;
      if (kind == Kind::uninitialized) findings_[index].count = 0;
      is_wider |= weights_[other_index] > 0;
    }
    if (is_wider && weights_[index] == 0)
      findings_[index].message += "; other warps race here too, so it needs __syncthreads";
  }
  std::erase_if(findings_, [](const Finding& finding) { return finding.count == 0; });
  return std::move(findings_);
}

}  // namespace instruments
}  // namespace ptxlab

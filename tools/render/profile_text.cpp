#include "tools/render/profile_text.hpp"

#include <fmt/core.h>

#include "ptx/support/strings.hpp"
#include "ptx/syntax/signature.hpp"
#include "ptxlab/render_instruments.hpp"
#include "tools/render/phrases.hpp"
#include "tools/render/table.hpp"

namespace ptxlab::render {
namespace {

constexpr std::size_t most_lines = 8;

double ratio(std::uint64_t a, std::uint64_t b) {
  return b == 0 ? 0 : static_cast<double>(a) / static_cast<double>(b);
}

std::string blank_if_zero(std::uint64_t count) { return count == 0 ? "" : with_commas(count); }

std::string describe_change(double before, double after) {
  if (before == after) return "";
  if (before == 0) return "new";
  return after > 2 * before ? fmt::format("x {:.1f}", after / before)
                            : fmt::format("{:+.1f}%", 100 * (after - before) / before);
}

void write_lines(Text& text, std::span<const LineCounts> lines, std::size_t most) {
  std::vector<Cells> rows = {{"line", "warps", "lanes", "sectors", "excess", "wavefronts",
                              "conflicts", "collisions", "divergent", "flops"}};
  for (const LineCounts& line : lines.first(std::min(lines.size(), most))) {
    const Counted& c = line.counted;
    rows.push_back({name_of_place(line), with_commas(c.executions),
                    fmt::format("{:.1f}", ratio(c.active_lanes, c.executions)),
                    blank_if_zero(c.sectors), blank_if_zero(c.sectors - c.ideal_sectors),
                    blank_if_zero(c.wavefronts), blank_if_zero(c.wavefronts - c.ideal_wavefronts),
                    blank_if_zero(c.collisions), blank_if_zero(c.divergent),
                    blank_if_zero(c.flops)});
  }
  for (std::size_t column = rows[0].size(); column-- != 0;) {
    if (std::any_of(rows.begin() + 1, rows.end(),
                    [&](const Cells& row) { return !row[column].empty(); }))
      continue;
    for (Cells& row : rows) row.erase(row.begin() + column);
  }
  write_table(text, rows);
}

std::string mean_of(std::uint64_t total, std::uint64_t count, std::string_view noun) {
  return fmt::format("{:.3g} {}{}", ratio(total, count), noun, total == count ? "" : "s");
}

}  // namespace

std::string name_of_place(const LineCounts& line) {
  if (!line.source) return fmt::format("PTX line {}", line.ptx_line);
  return name_of(*line.source);
}

std::string describe_counts(const Counted& c) {
  std::vector<std::string> parts;
  if (c.global_requests != 0) {
    parts.push_back(fmt::format(
        "{} (ideal {:.3g}) and {} (ideal {:.3g}) per request",
        mean_of(c.sectors, c.global_requests, "sector"), ratio(c.ideal_sectors, c.global_requests),
        mean_of(c.lines, c.global_requests, "line"), ratio(c.ideal_lines, c.global_requests)));
  }
  if (c.shared_requests != 0) {
    parts.push_back(fmt::format("{} a request, {}",
                                mean_of(c.wavefronts, c.shared_requests, "wavefront"),
                                count_of(c.wavefronts - c.ideal_wavefronts, "bank conflict")));
  }
  if (c.transfers != 0) {
    const bool is_product = c.transfer.starts_with("A has") || c.transfer.starts_with("B has");
    parts.push_back(is_product ? fmt::format("{} B of operands read", with_commas(c.transfer_bytes))
                               : fmt::format("{} B in {} {}", with_commas(c.transfer_bytes),
                                             with_commas(c.transfers),
                                             c.transfers == 1 ? "copy" : "copies"));
    if (!c.transfer.empty()) parts.push_back(c.transfer);
  }
  if (c.collisions != 0) parts.push_back(count_of(c.collisions, "collision"));
  if (c.divergent != 0) {
    parts.push_back(
        fmt::format("diverged {} of {}", with_commas(c.divergent), count_of(c.executions, "time")));
  }
  return join(parts, "; ");
}

bool is_costly(const Counted& c) {
  return ratio(c.sectors, c.ideal_sectors) >= 1.5 ||
         ratio(c.wavefronts, c.ideal_wavefronts) >= 1.5 ||
         ratio(c.collisions, c.active_lanes) >= 0.5;
}

void write_machine_totals(Text& text, const Totals& ptx, const Totals& machine) {
  std::vector<std::string> parts = {count_of(machine.warp_instructions, "warp instruction")};
  const auto add = [&](std::string_view name, std::uint64_t Totals::* count,
                       std::string_view noun) {
    if (machine.*count != ptx.*count)
      parts.push_back(fmt::format("{} {}", count_of(machine.*count, noun), name));
  };
  add("of ld.global", &Totals::global_load_sectors, "sector");
  add("of st.global", &Totals::global_store_sectors, "sector");
  add("of ld.shared", &Totals::shared_load_wavefronts, "wavefront");
  add("of st.shared", &Totals::shared_store_wavefronts, "wavefront");
  add("of local memory", &Totals::local_requests, "request");
  text.field("in SASS", join(parts, ", ") + " (predicted)");
}

void write_totals(Text& text, const Profile& profile) {
  const Totals& t = profile.totals;
  if (profile.sampled_blocks != 0) {
    text.field(
        "sampled",
        fmt::format(
            "All counts are estimates from {} of {}. The other blocks did not run, so buffers are "
            "incomplete.",
            with_commas(profile.sampled_blocks), count_of(profile.grid.volume(), "block")),
        Style::warning);
  }
  text.field(profile.sampled_blocks != 0 ? "estimated" : "counted",
             fmt::format("{}, {}", count_of(t.warp_instructions, "warp instruction"),
                         count_of(t.thread_instructions, "thread instruction")));
  const auto global = [&](std::string_view name, auto requests, auto sectors, auto ideal) {
    if (requests == 0) return;
    text.field(name, fmt::format("{}, {} (ideal {})", count_of(requests, "request"),
                                 count_of(sectors, "sector"), with_commas(ideal)));
  };
  const auto shared = [&](std::string_view name, auto requests, auto wavefronts, auto conflicts) {
    if (requests == 0) return;
    text.field(
        name, fmt::format("{}, {}, {}", count_of(requests, "request"),
                          count_of(wavefronts, "wavefront"), count_of(conflicts, "bank conflict")));
  };
  global("ld.global", t.global_load_requests, t.global_load_sectors, t.global_load_ideal_sectors);
  global("st.global", t.global_store_requests, t.global_store_sectors,
         t.global_store_ideal_sectors);
  shared("ld.shared", t.shared_load_requests, t.shared_load_wavefronts,
         t.shared_load_bank_conflicts);
  shared("st.shared", t.shared_store_requests, t.shared_store_wavefronts,
         t.shared_store_bank_conflicts);
  if (t.bulk_load_bytes + t.bulk_store_bytes != 0) {
    text.field("bulk copies",
               fmt::format("{} B read from global memory, {} B written to it",
                           with_commas(t.bulk_load_bytes), with_commas(t.bulk_store_bytes)));
  }
  if (t.remote_shared_bytes != 0)
    text.field("cluster",
               with_commas(t.remote_shared_bytes) + " B to or from other blocks' shared memory");
  if (t.wgmma_shared_bytes != 0)
    text.field("wgmma",
               with_commas(t.wgmma_shared_bytes) + " B of operands read from shared memory");
  if (t.local_requests != 0) text.field("local", count_of(t.local_requests, "request"));
  if (t.global_atomic_requests + t.shared_atomic_requests != 0) {
    text.field("atomics", fmt::format("{} global and {} shared requests, {}",
                                      with_commas(t.global_atomic_requests),
                                      with_commas(t.shared_atomic_requests),
                                      count_of(t.atomic_collisions, "collision")));
  }
  if (t.branches != 0) {
    text.field("branches", fmt::format("{}, of which {} diverged", with_commas(t.branches),
                                       with_commas(t.divergent_branches)));
  }
  if (t.barriers != 0) text.field("barriers", count_of(t.barriers, "warp arrival"));
  if (t.flops != 0) {
    text.field("flops", with_commas(t.flops) + (t.tensor_flops == 0
                                                    ? ""
                                                    : fmt::format(", of which {} on tensor cores",
                                                                  with_commas(t.tensor_flops))));
  }
}

void write_worst_lines(Text& text, const Report& report) {
  const std::vector<LineCounts> lines = counts_by_line(report);
  if (lines.empty()) return;
  text.blank_line().write("Lines, the most wasteful first", Style::bold).end_line();
  write_lines(text, lines, most_lines);
}

std::string profile_diff_text(const SavedProfile& left, const SavedProfile& right,
                              const Options& options) {
  Text text(options);
  for (const SavedProfile* side : {&left, &right}) {
    text.wrap(
        fmt::format("{}: {}, {} ({})", side == &left ? "A" : "B", side->name,
                    ir::short_name(side->kernel),
                    side->estimated ? "estimated from a sample" : "counted on " + side->device),
        Style::bold);
    text.end_line();
  }
  std::vector<Cells> rows = {{"total", "A", "B", "change"}};
  for (const auto& [name, member] : total_names()) {
    const std::uint64_t a = left.totals.*member;
    const std::uint64_t b = right.totals.*member;
    if (a == 0 && b == 0) continue;
    rows.push_back({std::string(name), with_commas(a), with_commas(b),
                    describe_change(static_cast<double>(a), static_cast<double>(b))});
  }
  if (left.modelled_us && right.modelled_us) {
    rows.push_back({"time_us (modelled)", fmt::format("{:.1f}", *left.modelled_us),
                    fmt::format("{:.1f}", *right.modelled_us),
                    describe_change(*left.modelled_us, *right.modelled_us)});
  }
  write_table(text.blank_line(), rows);
  for (const SavedProfile* side : {&left, &right}) {
    if (side->lines.empty()) continue;
    text.blank_line()
        .write(fmt::format("The most wasteful lines of {}", side == &left ? "A" : "B"), Style::bold)
        .end_line();
    write_lines(text, side->lines, 3);
  }
  return text.take();
}

}  // namespace ptxlab::render

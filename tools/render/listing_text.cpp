// The annotated listing. Its columns: PTX line, counts, tag, loop bars, instruction, explanation.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "jit/unit/machine_file.hpp"
#include "ptx/support/strings.hpp"
#include "tools/render/answers.hpp"
#include "tools/render/kernel_table.hpp"
#include "tools/render/measured.hpp"
#include "tools/render/phrases.hpp"
#include "tools/render/profile_text.hpp"
#include "tools/render/summary_text.hpp"

namespace ptxlab::render {
namespace {

constexpr std::size_t line_width = 5;
constexpr std::size_t lanes_width = 6;
constexpr std::size_t cycles_width = 7;
constexpr std::size_t tag_width = 5;
constexpr std::size_t max_loop_bars = 6;

class FunctionListing {
 public:
  FunctionListing(Text& text, const jit::Inspection& inspection, const Options& options,
                  const FunctionReport& function, std::uint64_t all_samples)
      : text_(text),
        inspection_(inspection),
        options_(options),
        function_(function),
        all_samples_(all_samples) {
    if (options.view != View::full && options.only.empty()) folds_ = folds_of(function);
    has_live_ = function.spills.has_value() || options.view == View::hot;
    has_live_ &= !inspection.is_machine_code;
    for (const InstructionReport& instruction : function.instructions) {
      if (!instruction.counted) continue;
      count_width_ = std::max({count_width_, std::string_view(" warps").size() + 1,
                               with_commas(instruction.counted->executions).size() + 1});
    }
    code_column_ = line_width + (count_width_ != 0 ? count_width_ + lanes_width : 0) +
                   (has_cycles() ? cycles_width : 0) + (has_live_ ? lanes_width : 0) + tag_width;
    note_column_ = best_note_column();
    for (const LoopReport& loop : function.loops)
      critical_.insert(loop.critical_path.begin(), loop.critical_path.end());
  }

  /// Instructions `first` to `last`, or as many of them as `most` rows hold.
  void write(std::uint32_t first, std::uint32_t last, std::size_t most = SIZE_MAX) {
    shown_.clear();
    text_.write(" line", Style::faint);
    if (count_width_ != 0) {
      text_.write(fmt::format("{:>{}}{:>{}}", "warps", count_width_, "lanes", lanes_width),
                  Style::faint);
    }
    if (has_cycles()) text_.write(fmt::format("{:>{}}", "cycles", cycles_width), Style::faint);
    if (has_live_) text_.write("  live", Style::faint);
    text_.pad_to(code_column_)
        .write(inspection_.is_machine_code ? "SASS" : "PTX", Style::faint)
        .end_line();

    auto fold = std::ranges::lower_bound(folds_, first, {}, &Fold::begin);
    for (std::uint32_t i = first; i <= last && i < function_.instructions.size(); ++i) {
      const InstructionReport& instruction = function_.instructions[i];
      if (most-- == 0) {
        start_code(instruction.loop_depth)
            .write(fmt::format("... and {}", count_of(last + 1 - i, "more instruction")),
                   Style::faint)
            .end_line();
        return;
      }
      if (fold != folds_.end() && fold->begin == i) {
        const Fold here = *fold++;
        if (i - here.period >= first && here.end <= last + 1) {
          start_code(instruction.loop_depth)
              .write("... ", Style::faint)
              .wrap(describe(here, function_), Style::faint)
              .end_line();
          i = here.end - 1;
          continue;
        }
      }
      if (!is_listed(options_, instruction.class_name)) continue;
      write_source(instruction);
      write_labels(instruction.labels, instruction.loop_depth);
      write_instruction(instruction);
      write_prediction(instruction);
      write_counts(instruction);
      write_stalls(instruction);
      write_sass(instruction);
    }
    if (last + 1 >= function_.instructions.size()) write_labels(function_.end_labels, 0);
  }

 private:
  [[nodiscard]] bool has_cycles() const { return !function_.cycles_measured_on.empty(); }

  [[nodiscard]] std::string note_of(const InstructionReport& instruction) const {
    if (!inspection_.is_machine_code || instruction.schedule.empty()) return instruction.note;
    return instruction.note + (instruction.note.empty() ? "" : "; ") +
           describe(instruction.schedule[0]);
  }

  void write_sass(const InstructionReport& instruction) {
    for (std::size_t i = 0; i < instruction.sass.size(); ++i) {
      start_code(instruction.loop_depth).write("  sass ", Style::faint).wrap(instruction.sass[i]);
      if (i < instruction.schedule.size())
        text_.write("  ")
            .pad_to(note_column_)
            .write(describe(instruction.schedule[i]), Style::faint);
      text_.end_line();
    }
    if (inspection_.has_sass && instruction.fate != Fate::translated &&
        instruction.fate != Fate::removed)
      start_code(instruction.loop_depth)
          .write("  sass: " + describe_fate(instruction), Style::faint)
          .end_line();
  }

  /// The leftmost column at which the most notes line up.
  [[nodiscard]] std::size_t best_note_column() const {
    std::vector<std::size_t> fitting(text_.width() + 1);
    for (const InstructionReport& instruction : function_.instructions) {
      if (!is_listed(options_, instruction.class_name)) continue;
      const std::size_t bars = 2 * std::min<std::size_t>(instruction.loop_depth, max_loop_bars);
      const std::size_t length = width_of(note_of(instruction));
      for (std::size_t column = code_column_ + bars + width_of(instruction.text) + 2;
           column + length <= text_.width(); ++column) {
        ++fitting[column];
      }
    }
    return std::ranges::max_element(fitting) - fitting.begin();
  }

  Text& start_code(std::uint32_t loop_depth) {
    text_.pad_to(code_column_);
    for (std::size_t i = 0; i < std::min<std::size_t>(loop_depth, max_loop_bars); ++i) {
      text_.write("| ", Style::faint);
    }
    return text_;
  }

  void write_source(const InstructionReport& instruction) {
    const std::optional<SourceLine>& place = instruction.source;
    if (!place || std::exchange(shown_, describe(*place)) == shown_) return;
    text_.write(shown_ + "  ", Style::faint);
    if (text_.column() > text_.width() / 2) text_.end_line().pad_to(4);
    const auto lines = inspection_.sources.find(place->file);
    if (lines != inspection_.sources.end() && place->line - 1 < lines->second.size()) {
      // Generated code can have a whole kernel on one line, which would repeat at every step.
      const std::string_view line = trim(lines->second[place->line - 1]);
      const std::size_t cut = line.find(' ', 2 * text_.width());
      text_.wrap(line.substr(0, cut), Style::bold).write(cut < line.size() ? " ..." : "");
    }
    text_.end_line();
  }

  void write_labels(const std::vector<std::string>& labels, std::uint32_t loop_depth) {
    if (!options_.only.empty()) return;
    for (const std::string& label : labels) start_code(loop_depth).write(label + ":").end_line();
  }

  void write_instruction(const InstructionReport& instruction) {
    text_.write(fmt::format("{:>{}}", instruction.line, line_width), Style::faint);
    bool ran = true;
    if (const std::optional<Counted>& counted = instruction.counted) {
      ran = counted->executions != 0;
      const double lanes =
          ran ? static_cast<double>(instruction.executing_lanes.value_or(counted->active_lanes)) /
                    counted->executions
              : 0;
      text_.write(fmt::format("{:>{}}{:>{}}", with_commas(counted->executions), count_width_,
                              ran ? fmt::format("{:.1f}", lanes) : "", lanes_width),
                  ran ? Style::plain : Style::faint);
    }
    if (has_cycles()) {
      const std::optional<double>& latency = instruction.cycles.latency_cycles;
      const bool is_critical = critical_.contains(&instruction - function_.instructions.data());
      text_.write(fmt::format("{:>{}}{}", latency ? fmt::format("{:.0f}", *latency) : "",
                              cycles_width - 1, is_critical ? '*' : ' '),
                  is_critical ? Style::bold : Style::faint);
    }
    if (has_live_)
      text_.write(fmt::format("{:>{}}", instruction.live_registers.value_or(0), lanes_width),
                  Style::faint);
    const Highlight highlight = highlight_of(instruction.class_name);
    text_.write(" ").write(highlight.tag, highlight.style);
    start_code(instruction.loop_depth).wrap(instruction.text, ran ? highlight.style : Style::faint);

    // A long note may start early, if that keeps it on the instruction's line.
    const std::string note = note_of(instruction);
    const std::size_t length = width_of(note);
    const std::size_t start =
        std::min(note_column_, text_.width() - std::min(length, text_.width()));
    if (text_.column() + 2 + length > text_.width()) {
      text_.end_line();
      start_code(instruction.loop_depth);
    }
    text_.write("  ").pad_to(start).write(note, Style::faint).end_line();
  }

  void write_prediction(const InstructionReport& instruction) {
    const Prediction& predicted = instruction.predicted;
    std::string words = predicted.summary;
    if (predicted.access && !predicted.access->address.empty()) {
      words = fmt::format("[{}] {}", predicted.access->address, words);
    }
    if (words.empty()) return;
    const Style style = predicted.costly ? Style::warning : Style::plain;
    start_code(instruction.loop_depth).write(predicted.costly ? "  !! " : "  -> ", style);
    text_.wrap(words, style).end_line();
  }

  void write_counts(const InstructionReport& instruction) {
    if (!instruction.counted) return;
    std::string words = describe_counts(*instruction.counted);
    if (const std::uint64_t executions = instruction.counted->executions;
        instruction.executing_lanes && executions != 0) {
      words = fmt::format("{:.1f} lanes take it{}{}",
                          1.0 * instruction.counted->active_lanes / executions,
                          words.empty() ? "" : "; ", words);
    }
    if (words.empty()) return;
    const Style style = is_costly(*instruction.counted) ? Style::warning : Style::plain;
    start_code(instruction.loop_depth).write("  == ", style).wrap(words, style).end_line();
  }

  void write_stalls(const InstructionReport& instruction) {
    if (all_samples_ == 0 || count_samples(instruction.sampled_stalls) * 200 < all_samples_) return;
    start_code(instruction.loop_depth)
        .write("  ~~ ")
        .wrap(describe_samples(instruction.sampled_stalls, all_samples_))
        .end_line();
  }

  Text& text_;
  const jit::Inspection& inspection_;
  const Options& options_;
  const FunctionReport& function_;
  std::uint64_t all_samples_ = 0;
  std::size_t count_width_ = 0;
  std::size_t code_column_ = 0;
  std::size_t note_column_ = 0;
  std::string shown_;
  std::vector<Fold> folds_;
  bool has_live_ = false;
  std::set<std::uint32_t> critical_;
};

/// Beyond this many instructions, a terminal gets the verdict.
constexpr std::size_t long_listing = 150;
constexpr std::size_t short_view_rows = 30;

void write_legend(Text& text, const jit::Inspection& inspection, View view, const Launch* launch) {
  if (view == View::source) {
    text.wrap(fmt::format("'code' counts a line's instructions, with those of what it calls. "
                          "'work' is its share of executions, "
                          "sectors and wavefronts, {}. 'live' is the most registers in use. !! "
                          "marks a costly access.",
                          launch != nullptr ? "counted on " + describe_device(launch->result.device)
                                            : "predicted"),
              Style::faint)
        .end_line();
    return;
  }
  text.wrap(inspection.is_machine_code
                ? "Vertical bars mark loops. A warp stalls for so many cycles after each "
                  "instruction, and SB0 to SB5 are its scoreboards."
                : "Lines marked -> are predicted statically, for one full warp; !! marks a costly "
                  "one. Vertical bars mark loops.",
            Style::faint);
  if (launch != nullptr) {
    text.end_line().wrap(
        fmt::format(
            "Counted on {}: 'warps' is how often a warp ran the instruction, and 'lanes' "
            "is the mean number of active lanes. Lines marked == are counted too.{}",
            describe_device(launch->result.device),
            launch->result.stalls ? " Lines marked ~~ give its share of all stall samples." : ""),
        Style::faint);
  }
  text.end_line();
}

void write_function(Text& text, const jit::Inspection& inspection, const Options& options,
                    const FunctionReport& function, bool is_kernel, std::uint64_t samples) {
  if (options.view == View::summary || options.view == View::verdict) {
    if (is_kernel || !function.advice.empty()) write_verdict(text, inspection, function);
    if (options.view == View::summary || inspection.report.kernels.size() > 1 || !is_kernel) return;
    const std::vector<HotLoop> hot = hot_loops(function);
    if (write_source_view(text, inspection, options, function) || hot.empty()) return;
    text.blank_line().write("The hot loop", Style::bold).end_line();
    return FunctionListing(text, inspection, options, function, samples)
        .write(hot[0].loop->first, hot[0].loop->last, short_view_rows);
  }
  text.blank_line().write(is_kernel ? "Kernel " : "Function ", Style::bold);
  text.wrap(heading_of(function, inspection.details.at(function.name)), Style::bold).end_line();
  if (options.view != View::source || !write_source_view(text, inspection, options, function)) {
    FunctionListing listing(text, inspection, options, function, samples);
    const std::vector<HotLoop> hot =
        options.view == View::hot ? hot_loops(function) : std::vector<HotLoop>();
    if (options.view == View::source)
      text.write("It has no source lines; compile it with -lineinfo.", Style::faint).end_line();
    if (options.view == View::hot && hot.empty())
      text.write("No loop does a tenth of its work, so this is all of it.", Style::faint)
          .end_line();
    if (hot.empty()) listing.write(0, function.instructions.size());
    for (const HotLoop& loop : hot) {
      text.blank_line()
          .write("Loop: ", Style::bold)
          .wrap(describe(loop, function), Style::bold)
          .end_line();
      listing.write(loop.loop->first, loop.loop->last);
    }
  }
  write_summary(text, inspection, function, is_kernel);
}

}  // namespace

std::string listing_text(const jit::Inspection& inspection, const Options& given,
                         const Launch* launch) {
  const Report& report = inspection.report;
  Options options = given;
  std::size_t size = 0;
  for (const auto* functions : {&report.kernels, &report.functions}) {
    for (const FunctionReport& function : *functions) size += function.instructions.size();
  }
  const bool has_table = report.kernels.size() >= jit::many_kernels ||
                         (!options.sort.empty() && !report.kernels.empty());
  if (options.view == View::verdict && !has_table &&
      (size <= long_listing || !options.only.empty()))
    options.view = View::full;
  const bool is_brief = options.view == View::summary || options.view == View::verdict;

  Text text(options);
  text.wrap(inspection.is_machine_code
                ? fmt::format("{}: machine code for {}", inspection.name, report.target)
                : fmt::format("{}: PTX {} for {}", inspection.name, report.version, report.target),
            Style::bold)
      .end_line();
  if (has_table) {
    write_kernel_table(text, inspection, options.sort,
                       options.view == View::verdict ? short_view_rows : SIZE_MAX);
    if (is_brief || size == 0) return text.take();
    text.blank_line();
  }
  if (!is_brief) write_legend(text, inspection, options.view, launch);

  const std::uint64_t samples =
      launch != nullptr && launch->result.stalls ? count_samples(launch->result.stalls->total) : 0;
  // A whole listing ends with a kernel's summary, and a brief one starts with it.
  for (const bool is_kernel : {is_brief, !is_brief}) {
    for (const FunctionReport& function : is_kernel ? report.kernels : report.functions)
      write_function(text, inspection, options, function, is_kernel, samples);
  }
  if (launch != nullptr && !is_brief) write_worst_lines(text, report);
  if (launch != nullptr && launch->result.stalls)
    write_sampled_stalls(text, launch->result, report);
  if (launch != nullptr && launch->result.timeline) write_timeline(text, launch->result);
  if (launch != nullptr && launch->model) {
    const auto kernel =
        std::ranges::find(report.kernels, launch->result.kernel, &FunctionReport::name);
    if (kernel != report.kernels.end()) write_model(text, *launch->model, report, *kernel);
  }
  std::string rest;
  if (launch != nullptr && options.view == View::summary && launch->result.passed()) {
    text.field(
        "launch",
        fmt::format("{}: {} ({})", describe_launch(launch->result.kernel, launch->result.config),
                    describe_us(1000 * launch->result.time_ms), describe_timing(launch->result)));
  } else if (launch != nullptr) {
    rest = "\n" + launch_text(*launch, options);
  }
  if (options.view == View::verdict) {
    rest += Text(options)
                .end_line()
                .wrap(fmt::format("There are {}. See the rest with --view source, hot, folded or "
                                  "full, or with --html.",
                                  count_of(size, "instruction")),
                      Style::faint)
                .end_line()
                .take();
  }
  return text.take() + rest;
}

}  // namespace ptxlab::render

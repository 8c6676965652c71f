#include "ptxlab/jit/sweep.hpp"

#include <algorithm>
#include <filesystem>

#include "jit/sweep/results_file.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/files.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/render_sweep.hpp"
#include "runtime/harness/expression.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/flags.hpp"
#include "tools/cli/progress.hpp"

namespace ptxlab::cli {
namespace {

std::uint64_t count_flag(const char* flag, const std::string& text, std::uint64_t otherwise,
                         std::uint64_t least = 1, std::uint64_t most = UINT32_MAX) {
  return text.empty() ? otherwise
                      : concerning(flag, [&] { return evaluate_size(text, {}, least, most); });
}

/// From "A=1,B=2" or "A=1 B=2", as a table prints it.
Definitions assignments(const char* flag, const std::vector<std::string>& lists) {
  Definitions values;
  for (const std::string& list : lists) {
    for (const std::string_view part : split_list(list)) {
      for (const std::string& word :
           std::ranges::count(part, '=') > 1 ? split_words(part) : std::vector{std::string(part)}) {
        const std::size_t equals = word.find('=');
        if (equals == std::string::npos)
          fail(ErrorKind::usage, "{} '{}': expected NAME=VALUE", flag, word);
        values[std::string(trim(word.substr(0, equals)))] =
            trim(std::string_view(word).substr(equals + 1));
      }
    }
  }
  return values;
}

jit::Strategy parse_strategy(const std::string& name) {
  if (name.empty() || name == "exhaustive") return jit::Strategy::exhaustive;
  if (name == "random") return jit::Strategy::random;
  if (name == "guided") return jit::Strategy::guided;
  fail(ErrorKind::usage, "--strategy '{}': expected exhaustive, random or guided", name);
}

/// N/N is the same as 0/N, so that counting from 0 and from 1 both cover the whole.
jit::Shard parse_shard(const std::string& text) {
  const std::size_t slash = text.find('/');
  const auto index = parse_number<unsigned>(text.substr(0, slash));
  const auto count = parse_number<unsigned>(text.substr(slash + 1));
  if (slash == std::string::npos || !index || count.value_or(0) == 0 || *index > *count) {
    fail(ErrorKind::usage, "--shard '{}': expected K/N, such as 2/8", text);
  }
  return {*index % *count, *count};
}

/// The ranks of a launcher all get one command line, so each adds its own part to a file's name.
std::string for_rank(const std::string& path, const jit::Shard& rank) {
  if (path.empty() || rank.count == 1) return path;
  std::filesystem::path own = path;
  return own.replace_extension(
      fmt::format(".{}-of-{}{}", rank.index, rank.count, own.extension().native()));
}

void print_note(const std::string& note) { print_messages({"note: " + note}); }

struct Sweep {
  std::vector<std::string> files;
  std::vector<std::string> parameters, constraints, reference, outputs, verify_defines;
  std::string strategy, budget, time_budget, seed, objective, repeats, from, top, shard, jobs,
      cache, sample;
  std::string out, csv, html;
  bool merge = false;
  bool json = false;
  UnitFlags unit_flags;
  RunFlags run_flags;

  std::vector<FlagGroup> groups() {
    FlagGroup launching = run_flags.group(unit_flags.launch);
    std::erase_if(launching.flags, [](const Flag& flag) {
      return flag.names == "--save" || flag.names == "--schedule-seed";
    });
    return {
        {"Options",
         {{"FILE", "", "CUDA source or PTX; with --merge, files of results", &files, true},
          {"--out", "FILE", "Save each result to this T4 JSON file, and resume from it", &out},
          {"--csv", "FILE", "Write every result as CSV", &csv},
          {"--html", "FILE", "Write a page with plots", &html},
          json_flag(json),
          {"--top", "N", "Rows to show (default: 20); with --from, candidates to take (10)",
           &top}}},
        {"Searching",
         {{"--param", "NAME=VALUES", "Such as 1,2,4 or 1..8 or 32..256+32 or 1..64*2", &parameters},
          {"--where", "EXPR", "A constraint, such as 'X*Y <= 1024'", &constraints},
          {"--strategy",
           "NAME",
           "exhaustive (the default), random or guided",
           &strategy,
           false,
           {"exhaustive", "random", "guided"}},
          {"--budget", "N", "The most variants to try (default: all, or 100 in a search)", &budget},
          {"--time-budget", "SECONDS", "Do not start new variants after this many seconds",
           &time_budget},
          {"--seed", "N", "Seed for the random and guided strategies (default: 0)", &seed},
          {"--objective", "EXPR", "What to minimise, such as 'global_load_sectors + barriers'",
           &objective},
          {"--repeats", "N", "Timed launches per variant (default: adaptive; 7 on the CPU)",
           &repeats},
          cache_flag(cache),
          {"--sample", "N", "Count and model only N blocks of each variant", &sample},
          {"--from", "FILE", "Try only the best of an earlier sweep, and show both rankings",
           &from},
          {"--shard", "K/N", "Run part K of N parts (default: from mpirun or Slurm)", &shard},
          {"--merge", "", "Merge the result files of shards, or show one result file", &merge},
          {"-j,--jobs", "N", "Worker processes (default: one per core)", &jobs}}},
        {"Verifying",
         {{"--reference", "NAME=VALUE,...",
           "The variant whose output is correct (default: one that most agree with)", &reference},
          {"--output", "INDEX", "A buffer to compare (default: all that the reference changes)",
           &outputs},
          {"--verify-define", "NAME=VALUE",
           "Override a -D while verifying, for example with a smaller N", &verify_defines}}},
        unit_flags.compile_group(),
        unit_flags.launch_group(),
        launching};
  }

  [[nodiscard]] jit::SweepOptions options() const {
    const jit::RunOptions launch = run_flags.options();
    jit::SweepOptions how{
        .unit = unit_flags.options(files.at(0)),
        .device = unit_flags.device,
        .constraints = constraints,
        .top = count_flag("--top", top, 10),
        .strategy = parse_strategy(strategy),
        .budget = count_flag("--budget", budget, 0),
        .budget_seconds = non_negative("--time-budget", time_budget).value_or(0),
        .seed = count_flag("--seed", seed, 0, 0, UINT64_MAX),
        .jobs = static_cast<unsigned>(count_flag("--jobs", jobs, 0, 1, 1024)),
        .expect = launch.expect,
        .reference = assignments("--reference", reference),
        .tolerance = launch.tolerance,
        .verify_defines = assignments("--verify-define", verify_defines),
        .objective = objective,
        .repeats = static_cast<unsigned>(count_flag("--repeats", repeats, 7, 1, 100'000)),
        .cache = parse_cache(cache),
        .adaptive = repeats.empty(),
        .sample_blocks = count_flag("--sample", sample, 0, 1, 1 << 24)};
    if (!run_flags.timeout.empty()) how.limits.seconds = launch.limits.seconds;
    how.limits.warp_instructions = launch.limits.warp_instructions;
    for (const std::string& text : parameters) {
      how.parameters.push_back(
          concerning("--param '" + text + "'", [&] { return jit::parse_parameter(text); }));
    }
    for (const std::string& index : outputs)
      how.outputs.push_back(count_flag("--output", index, 0, 0));
    if (!launch.expect.empty() && !reference.empty())
      fail(ErrorKind::usage, "give --expect or --reference, not both");
    if (!from.empty()) {
      if (!parameters.empty())
        fail(ErrorKind::usage, "--from supplies the parameters; leave out --param");
      how.earlier = jit::read_sweep(from);
    }
    return how;
  }

  [[nodiscard]] jit::SweepResults search(const jit::Shard& rank) const {
    if (files.size() != 1)
      fail(ErrorKind::usage,
           "a sweep takes one file; --link adds others, and --merge joins results");
    if (rank.count > 1 && out.empty())
      fail(ErrorKind::usage,
           "this is rank {} of {}, so its results need --out; or give --shard 1/1", rank.index,
           rank.count);
    jit::SweepOptions how = options();
    how.shard = shard.empty() ? rank : parse_shard(shard);
    how.results_file = for_rank(out, rank);
    ProgressBar bar;
    how.on_progress = [&](const jit::SweepProgress& now) {
      bar.advance(now.done, now.planned, now.latest->outcome != jit::Outcome::correct);
    };
    how.on_note = [&](const std::string& note) {
      bar.erase();
      print_note(note);
    };
    return jit::sweep(jit::read_source(files.front()), how);
  }

  int run() {
    if (merge) note_ignored(groups(), "with --merge", "--merge --out --csv --html --json --top");
    const std::size_t rows = count_flag("--top", top, 20);
    const jit::Shard rank = merge || !shard.empty() ? jit::Shard{} : jit::Shard::from_environment();
    for (const std::string& path : {csv, html}) {
      if (!path.empty()) claim_output(for_rank(path, rank));
    }
    const jit::SweepResults results =
        merge ? jit::merge_into(files, out, print_note) : search(rank);
    if (!csv.empty()) write_file(for_rank(csv, rank), {render::sweep_csv(results)});
    if (!html.empty()) write_file(for_rank(html, rank), {render::sweep_html(results)});
    if (rank.count > 1 && !json) {
      print(fmt::format("{}: {}; join the parts with --merge\n", for_rank(out, rank),
                        count_of(results.trials.size(), "result")));
    } else {
      print(json ? jit::to_json(results) : render::sweep_text(results, terminal_options(), rows));
    }
    // A shard may hold only failures, and a launcher would end its fellows for that.
    return results.ranking().empty() && rank.count == 1 && shard.empty() ? 1 : 0;
  }
};

}  // namespace

Command sweep_command() {
  return make_command<Sweep>("sweep", "Compile, verify and rank a kernel's variants", R"(
  ptxlab sweep samples/kernels/matmul.cu --param TILE=8,16,32 --param 'ROWS=1..8*2' \
      --where 'ROWS <= TILE/2' --out laptop.json --html sweep.html
  ptxlab sweep samples/kernels/matmul.cu --from laptop.json --top 5 --device gpu -D N=4096
  mpirun -n 4 ptxlab sweep samples/kernels/matmul.cu --param 'TILE=4..32*2' --out part.json
  ptxlab sweep --merge part.*-of-4.json --out all.json)");
}

}  // namespace ptxlab::cli

#include <fmt/core.h>

#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "tests/bench/sections.hpp"
#include "tests/bench/workload.hpp"

namespace ptxlab::bench {
namespace {

Settings parse_settings(const std::vector<std::string>& words) {
  std::vector<std::string> known = {"workloads", "cold",   "scaling",     "parse",
                                    "annotate",  "launch", "instruments", "recorded",
                                    "variants",  "growth", "wgmma",       "cores"};
  for (const WorkloadSet set : workload_sets) known.push_back(name_of(set));
  for (const Workload& workload : workloads()) known.push_back(workload.name);

  Settings settings;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--check") {
      settings.check_only = true;
    } else if (*word == "--repeats" && word + 1 != words.end() && parse_number<int>(word[1]) > 0) {
      settings.repeats = *parse_number<int>(*++word);
    } else if (std::ranges::count(known, *word) != 0) {
      settings.names.push_back(*word);
    } else {
      fail(ErrorKind::usage, "usage: tools/dev bench [--repeats N] [--check] [NAME...]\nnames: {}",
           join(known, " "));
    }
  }
  return settings;
}

int run(const Settings& settings) {
  // First, so that no larger peak of memory hides its own.
  if (!settings.check_only && settings.wants("scaling")) measure_scaling(settings);
  bool all_right = run_workloads(settings);
  if (!settings.check_only) {
    if (settings.wants("cores")) measure_cores(settings);
    if (settings.wants("cold")) measure_cold_starts();
    if (settings.wants("parse")) measure_parsing(settings);
    if (settings.wants("annotate")) measure_annotating(settings);
    if (settings.wants("launch")) measure_launching(settings);
    if (settings.wants("instruments")) all_right &= measure_instruments(settings);
    if (settings.wants("wgmma")) all_right &= measure_wgmma(settings);
    if (settings.wants("recorded")) all_right &= compare_with_recorded();
    if (settings.wants("variants")) measure_variants(settings);
    if (settings.wants("growth")) measure_growth(settings);
  }
  return all_right ? 0 : 1;
}

}  // namespace
}  // namespace ptxlab::bench

int main(int argc, char** argv) {
  try {
    if (argc == 4 && argv[1] == std::string_view("--cold")) {
      ptxlab::bench::run_cold(argv[2], argv[3]);
      return 0;
    }
    return ptxlab::bench::run(ptxlab::bench::parse_settings({argv + 1, argv + argc}));
  } catch (const ptxlab::Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}

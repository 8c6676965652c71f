#include "tests/model/launches.hpp"

#include <fmt/core.h>

#include <future>

#include "ptx/support/files.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/error.hpp"
#include "ptxlab/job.hpp"
#include "tests/support/places.hpp"

namespace ptxlab::test {

jit::Unit ListedLaunch::unit(const GpuModel& gpu, int runs_on) const {
  return jit::Unit(jit::read_source(path), {.compile = {.defines = defines},
                                            .launch = {.kernel = kernel},
                                            .gpu = &gpu,
                                            .runs_on = runs_on});
}

std::vector<ListedLaunch> listed_launches(const std::string& set) {
  const std::string folder = source_folder() + "/tests/model";
  const std::string list = read_file(fmt::format("{}/{}.txt", folder, set));
  std::vector<ListedLaunch> all;
  for (const std::string_view line : split(list, '\n')) {
    if (line.starts_with('#')) continue;
    const std::vector<std::string> words = split_words(line);
    std::vector<ListedLaunch> variants = {
        {words.at(0) + " " + words.at(1), contains(line, ",") ? std::string(line) : "",
         fmt::format("{}/kernels/{}/{}", folder, set, words[0]), words[1]}};
    for (const std::string& word : std::span(words).subspan(2)) {
      const std::vector<std::string_view> sides = split(word, '=');
      for (const ListedLaunch& before : std::exchange(variants, {})) {
        for (const std::string_view value : split(sides.at(1), ',')) {
          ListedLaunch& variant = variants.emplace_back(before);
          variant.name += fmt::format(" {}={}", sides[0], value);
          variant.defines[std::string(sides[0])] = value;
        }
      }
    }
    all.insert(all.end(), variants.begin(), variants.end());
  }
  return all;
}

ModelAndGpu compare_with_gpu(const ListedLaunch& launch, const GpuModel& gpu, CacheState cache) {
  ModelAndGpu both;
  const std::string table =
      read_file(fmt::format("{}/tests/gpu/recordings/{}-launches.tsv", source_folder(), gpu.name));
  const std::vector<std::string_view> rows = split_lines(table);
  const std::vector<std::string_view> columns = split(rows.at(1), '\t');
  const auto row = std::ranges::find_if(
      rows, [&](std::string_view one) { return one.starts_with(launch.name + "\t"); });
  if (row == rows.end()) throw Error(ErrorKind::input, launch.name + " has not been recorded");
  const std::vector<std::string_view> cells = split(*row, '\t');
  for (std::size_t i = 1; i < cells.size(); ++i) {
    if (const auto number = parse_number<double>(cells[i]))
      both.measured[std::string(columns.at(i))] = *number;
  }
  for (const std::string_view word : split(cells.back(), ' ')) {
    if (const std::vector<std::string_view> sides = split(word, '='); sides.size() == 2)
      both.sampled_stalls[std::string(sides[0])] = parse_number<std::uint64_t>(sides[1]).value();
  }

  cpu_device::set_model(gpu);
  const Context context{Device("cpu")};
  const jit::Unit unit = launch.unit(gpu);
  auto assembling = std::async(std::launch::async,
                               [&] { return jit::machine_code_of(unit, unit.launch().kernel); });
  Job job(unit.load(context), unit.launch());
  Profiler profiler(context, {.sample_blocks = 16, .record = true});
  job.run();
  const Profile profile = profiler.take().at(0);
  const std::map<std::string, MachineCode> code = assembling.get();
  both.model = model_time(profile, {.gpu = &gpu, .machine_code = &code, .cache = cache});
  both.machine_totals = machine_totals(profile, unit.ptx(), code);
  return both;
}

}  // namespace ptxlab::test

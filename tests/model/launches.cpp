#include "tests/model/launches.hpp"

#include <fmt/core.h>

#include "ptx/support/files.hpp"
#include "ptx/support/strings.hpp"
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

}  // namespace ptxlab::test

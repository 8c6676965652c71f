// Holds the tool against what each release offered. freeze.py wrote that down.
#include <nlohmann/json.hpp>
#include <set>

#include "ptxlab/jit/sweep_results.hpp"
#include "ptxlab/timing.hpp"
#include "tests/tools/tool.hpp"

namespace ptxlab::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// A folder with the inputs, and with the files that one release made of them.
struct Release : Tool {
  explicit Release(const std::string& version) {
    for (const std::string& part : {std::string("inputs"), version})
      fs::copy(PTXLAB_SOURCE_DIR "/tests/release/" + part, path());
    offered = Json::parse(read_file(path("offered.json")));
  }
  Json offered;
};

template <class Check>
void for_each_release(const Check& check) {
  for (const std::string& version : split_words(PTXLAB_RELEASES)) {
    INFO("release ", version);
    check(Release(version));
  }
}

/// As in freeze.py. What was null may now have a value.
void add_keys(const Json& value, const std::string& path, std::set<std::string>& keys) {
  keys.insert({path + " " + value.type_name(), path + " null"});
  if (!value.is_structured()) return;
  for (const auto& [key, member] : value.items())
    add_keys(member, path + "/" + (value.is_array() ? "*" : key), keys);
}

TEST_CASE("each command has the flags that it had, with a value where they took one") {
  for_each_release([](const Release& release) {
    for (const auto& [command, flags] : release.offered.at("flags").items()) {
      const std::string help = release.output(command + " --help");
      for (const std::string flag : flags) {
        const std::size_t space = flag.find(' ');
        const std::size_t at = help.find("\n  " + flag.substr(0, space) + " ");
        INFO(command, " ", flag);
        REQUIRE(at != std::string::npos);
        const char next = help[at + 4 + std::min(space, flag.size())];
        CHECK((next != ' ') == (space != std::string::npos));
      }
    }
  });
}

TEST_CASE("each JSON document has the keys that it had, with values of the same types") {
  for_each_release([](const Release& release) {
    for (const Json& document : release.offered.at("json")) {
      const std::string line = document.at("command");
      if (line.starts_with("exec") && !PTXLAB_CAN_EXEC) continue;
      const bool is_exec = line.starts_with("exec");
      const ProcessResult result = release.run(
          is_exec ? "exec --json --report report.json" + line.substr(4) : line + " --json");
      INFO(line, "\n", result.errors);
      if (contains(line, "--sass") && contains(result.errors, "nvdisasm was not found")) continue;
      std::set<std::string> keys;
      add_keys(Json::parse(is_exec ? read_file(release.path("report.json")) : result.output), "",
               keys);
      for (const std::string key : document.at("keys")) CHECK_MESSAGE(keys.contains(key), key);
    }
  });
}

TEST_CASE("a sweep's file opens whole, and the sweep resumes from it") {
  for_each_release([](const Release& release) {
    const Json stored = Json::parse(read_file(release.path("sweep.json")));
    const Json shown = Json::parse(release.output("sweep --merge sweep.json --json")).flatten();
    const Json values = stored.flatten();
    for (const auto& [key, value] : values.items())
      CHECK_MESSAGE(shown.value(key, Json()) == value, key);
    CHECK_CONTAINS(release.run(release.offered.at("sweep").get<std::string>()).errors,
                   "resuming: sweep.json has 4 results");
    // The release's timing model gave other times, which are kept but not ranked with today's.
    CHECK(Json::parse(read_file(release.path("sweep.json.old"))) == stored);
    const Json resumed = Json::parse(read_file(release.path("sweep.json")));
    CHECK(resumed.at("results").size() == stored.at("results").size());
    CHECK(resumed.at("results") != stored.at("results"));
  });
}

TEST_CASE("a saved profile compares with a new one") {
  for_each_release([](const Release& release) {
    release.write("now.json", release.output("profile scale.cu -D STRIDE=1 --json"));
    CHECK_CONTAINS(release.output("diff profile.json now.json"), "shared_load_bank_conflicts");
  });
}

TEST_CASE("a model file still sets the parameters") {
  for_each_release([](const Release& release) {
    const std::string text = read_file(release.path("model.ini")) + "[a100]\nlaunch_us = 1000\n";
    CHECK(timing_parameters(gpu_model("a100"), text, "model.ini").dram_latency == 520);
    release.write("own.ini", text);
    CHECK_CONTAINS(release.output("profile scale.cu --model-file own.ini --json"),
                   "\"time_us\": 100");
  });
}

TEST_CASE("find_package accepts this version for each release, and gives its targets") {
  for_each_release([](const Release& release) {
    const std::string targets = read_file(PTXLAB_TARGETS_FILE);
    for (const std::string target : release.offered.at("targets"))
      CHECK_CONTAINS(targets, "add_library(" + target + " ");
  });
  // The version file is the project's own, with a version of the far future put in.
  const ScratchFolder folder;
  folder.write("ptxlab-config.cmake", "");
  folder.write("find.cmake", "find_package(ptxlab ${WANTED} REQUIRED PATHS . NO_DEFAULT_PATH)");
  const auto finds = [&](const std::string& wanted, const std::string& version) {
    folder.write("ptxlab-config-version.cmake",
                 replace_all(read_file(PTXLAB_VERSION_FILE), PTXLAB_VERSION, version));
    return run_process({CMAKE_PROGRAM, "-DWANTED=" + wanted, "-P", "find.cmake"},
                       {.folder = folder.path()})
               .status == 0;
  };
  for (const char* version : {PTXLAB_VERSION, "0.9.0", "12.3.0"}) CHECK(finds("0.1", version));
  CHECK(!finds("13", "12.3.0"));
}

}  // namespace
}  // namespace ptxlab::test

// `exec --capture` on the CPU device, and the commands that take its files.
#include <nlohmann/json.hpp>

#include "ptxlab/host_array.hpp"
#include "runtime/harness/capture/capture.hpp"
#include "tests/tools/tool.hpp"

namespace ptxlab::test {
namespace {

using Json = nlohmann::json;

/// The program, and one run of it that captured every kernel.
struct Captured : Tool {
  Captured() {
    const ProcessResult built =
        run_process({PTXLAB_NVCC, "-cudart", "shared", "-lineinfo", "-L" PTXLAB_PRIVATE_DIR,
                     source_folder() + "/tests/gpu/programs/reaching.cu", "-o", path("reaching")});
    REQUIRE_MESSAGE(built.status == 0, built.errors);
    printed = output("exec --gpu t4 --capture saved --report report.json -- ./reaching");
    for (const Json& capture : Json(Json::parse(read_file(path("report.json")))["captures"]))
      by_file[capture.at("file").is_null() ? "" : capture.at("file")] = capture;
  }

  std::string printed;
  std::map<std::string, Json> by_file;
};

const Captured& captured() {
  static const Captured once;
  return once;
}

struct Replaying : Tool {
  Replaying() {
    std::filesystem::create_directory_symlink(captured().path("saved"), path("saved"));
    std::filesystem::create_symlink(captured().path("reaching"), path("reaching"));
  }

  /// One buffer after `run`.
  [[nodiscard]] HostArray result(const std::string& words, int buffer) const {
    output(fmt::format("run {} --save {}=result.npy", words, buffer));
    return read_npy(path("result.npy"));
  }

  void refuses(const std::string& line, int status, const std::string& message) const {
    const ProcessResult result = run(line);
    INFO(line);
    CHECK(result.status == status);
    CHECK_CONTAINS(result.errors, message);
  }
};

TEST_CASE_FIXTURE(Replaying, "each launch replays with the results that the program had") {
  CHECK(captured().printed ==
        "pooled 61\nrelative 42\nin_struct 8\nwalk 123\nvariables 33\nlookalike 1\ntextured 9\n"
        "in_graph 19\n");
  CHECK(result("saved/pooled.launch", 1).value(10) == 21);
  CHECK(result("saved/relative.launch", 1).value(0) == 42);
  CHECK(result("saved/in_struct.launch --as 2=i32", 2).value(3) == 8);
  CHECK(result("saved/walk.launch", 1).value(0) == 123);
  CHECK(result("saved/variables.launch", 0).value(0) == 33);
  CHECK(result("saved/lookalike.launch", 1).value(0) == 1);
  CHECK(result("saved/in_graph.launch", 0).value(0) == 10);
  for (const auto& [file, capture] : captured().by_file) {
    if (!file.empty()) CHECK_CONTAINS(run("run " + file).errors, "CPU device, bit for bit");
  }
  CHECK_CONTAINS(captured().by_file.at("").value("message", ""), "it uses a texture");
}

TEST_CASE_FIXTURE(Replaying, "only the used parts of a pool are kept, each with its own bounds") {
  // Two arrays of 1,000 floats, of a pool of 16 MiB, and the module's three variables.
  CHECK(captured().by_file.at("saved/pooled.launch").at("memory_bytes") == 8000 + 16);
  write("beyond.cu", "__global__ void k(float* x, float* y, float, int n) { y[0] = x[n]; }");
  const ProcessResult found = run("check beyond.cu --launch saved/pooled.launch");
  CHECK(found.status == 1);
  CHECK_CONTAINS(found.output, "out-of-bounds");
}

TEST_CASE_FIXTURE(Replaying, "every command takes a capture, and assumes its GPU") {
  const Json profile = Json::parse(output("profile saved/pooled.launch --json"));
  CHECK(profile.at("kernels").at(0).at("totals").at("global_store_sectors") == 4000 / 32);
  CHECK_CONTAINS(output("run saved/pooled.launch"),
                 "pooled<<<8, 128>>> on ptxlab CPU device (as t4)");
  CHECK_CONTAINS(output("run saved/pooled.launch --gpu h200"), "(as h200)");
  CHECK_CONTAINS(output("annotate saved/pooled.launch"), "fma.rn.f32");
  CHECK_CONTAINS(output("occupancy saved/pooled.launch"), "T4");
  CHECK_CONTAINS(output("trace saved/walk.launch"), "123");
  CHECK(Json::parse(output("check saved/walk.launch --json")).at("findings").empty());
  CHECK(Json::parse(output("diff saved/walk.launch saved/walk.launch --json")).at("same") == true);
}

TEST_CASE_FIXTURE(Replaying, "an edit runs on the captured data, and is compared with it") {
  const std::string ptx = output("ptx saved/pooled.launch");
  write("same.ptx", ptx);
  output("run same.ptx --launch saved/pooled.launch --expect 1=saved/pooled.launch");
  write("edit.cu", R"(__global__ void other(float* x, float* y, float a, int n) {
    for (int i = threadIdx.x; i < n && blockIdx.x == 0; i += blockDim.x)
      y[i] += a * x[i] + (WRONG && i == 7);
  })");
  const std::string edit = "edit.cu --launch saved/pooled.launch";
  refuses("run " + edit + " -D WRONG=1 --expect 1=saved/pooled.launch", 1,
          "buffer 1 differs from the launch that was captured on the CPU device in 1 of 1,000 "
          "elements, as f32, by 1 at most");
  CHECK_CONTAINS(run("run " + edit + " -D WRONG=0 --block 32").errors, "bit for bit");
  const Json swept =
      Json::parse(output("sweep " + edit + " --param WRONG=0,1 --reference WRONG=0 --json"));
  CHECK(swept.at("results").at(0).at("invalidity") == "correct");
  CHECK(swept.at("results").at(1).at("invalidity") == "correctness");
  CHECK(result("saved/variables.launch --set factor=1", 0).value(0) == 9);

  refuses("run same.ptx --launch saved/walk.launch", 2, "the capture has 2 arguments");
  refuses("run saved/walk.launch --arg 1", 2, "--arg cannot be used with a capture");
  refuses("run saved/walk.launch --as 9=f32", 2, "the capture's buffers are [0, 1, 2, 3]");
  refuses("run samples/kernels/saxpy.cu --as 2=f32", 2, "--as applies only");
  refuses("run saved/walk.launch --expect 1=saved/pooled.launch", 2,
          "not the one that is launched");
}

TEST_CASE_FIXTURE(Replaying, "-k, --capture-skip and --capture-limit choose what is saved") {
  output(
      "exec --capture third -k 'poo*' --capture-skip 2 --capture-limit 2**16 --check -- "
      "./reaching");
  CHECK(std::distance(std::filesystem::directory_iterator(path("third")), {}) == 1);
  CHECK(result("third/pooled.launch", 1).value(10) == 61);
  refuses("exec --capture none -k pooled --capture-limit 4000 -- ./reaching", 3,
          "more than --capture-limit");
  refuses("exec --capture none -k pooled --capture-skip 3 -- ./reaching", 3, "no launch after");
  refuses("exec --capture none -k absent -- ./reaching", 3, "-k 'absent' matches no kernel");
  CHECK(std::filesystem::is_empty(path("none")));
  refuses("exec -k pooled -- true", 2, "-k needs --capture");
  refuses("exec --capture-skip 1 -- true", 2, "--capture-skip needs --capture");
  refuses("exec --device gpu --profile -- true", 2, "run 'ptxlab profile' on them");
  refuses("exec --device gpu --schedule-seed 1 -- true", 2, "--schedule-seed needs the CPU device");
}

TEST_CASE_FIXTURE(Replaying, "a tensor map still describes its tensor") {
  const std::string kernel = source_folder() + "/tests/gpu/kernels/triton/described_product.ptx";
  output(
      fmt::format("exec --gpu h100-sxm --capture maps -- '{}' run '{}'", tool_program(), kernel));
  const std::string file = std::filesystem::directory_iterator(path("maps"))->path();
  CHECK_CONTAINS(run("run " + file).errors, "bit for bit");
}

TEST_CASE_FIXTURE(Replaying, "a damaged capture is refused") {
  const std::string good = read_file(path("saved/walk.launch"));
  const std::string text = capture::encode(capture::decode(good, 1 << 20));
  CHECK(text == good);
  for (std::size_t size = 0; size < good.size(); size += 7)
    CHECK_THROWS_AS(capture::decode(good.substr(0, size), 1 << 20), Error);
  for (std::size_t at = 0; at < good.size(); at += 5) {
    std::string bad = good;
    bad[at] ^= 1;
    try {
      CHECK(capture::encode(capture::decode(bad, 1 << 20)) == good);  // A bit that zstd ignores.
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
  }
  CHECK_THROWS_WITH(capture::decode(good, 1000), doctest::Contains("unpacks to more than"));

  capture::Capture astray = capture::decode(good, 1 << 20);
  astray.memory_pointers.at(0).offset = UINT64_MAX - 3;
  write("astray.launch", capture::encode(astray));
  write("short.launch", good.substr(0, good.size() - 1));
  write("later.launch", good.substr(0, 8) + '\2' + good.substr(9));
  write("empty.launch", "");
  refuses("run astray.launch", 1,
          "astray.launch: the capture is damaged: a pointer is out of place");
  refuses("annotate short.launch", 1, "short.launch: the capture is damaged: it is cut short");
  refuses("run later.launch", 3, "the capture's format is version 2");
  refuses("run empty.launch", 1, "it is not a capture");
  refuses("run absent.launch", 2, "cannot read absent.launch");
  CHECK_CONTAINS(run("run -", good).errors, "must be read from a regular file");
}

}  // namespace
}  // namespace ptxlab::test

// What no transcript can show: signals, limits, pipes and terminals.
#include <csignal>
#include <thread>

#include "tests/tools/tool.hpp"

namespace ptxlab::test {
namespace {

constexpr std::string_view endless = R"(// launch: --grid 4 --block 64 --arg i32[1]
__global__ void spin(volatile int* counter) {
  for (;;) *counter = *counter + 1;
})";

/// Also true once the process has ended, when it has no map at all.
bool has_loaded(pid_t id, std::string_view library) {
  const std::string map = read_file("/proc/" + std::to_string(id) + "/maps");
  return map.empty() || contains(map, library);
}

TEST_CASE_FIXTURE(Tool, "an endless kernel ends at a limit, and nothing is saved") {
  for (const std::string limit : {"--timeout 0.1", "--max-instructions 1e5"}) {
    const ProcessResult result = run("run - --save 0=out.npy " + limit, endless);
    CHECK(result.status == 124);
    CHECK_CONTAINS(result.errors, "in kernel spin");
    CHECK(!std::filesystem::exists(path("out.npy")));
  }
  // What a kernel still uses is never freed, on purpose.
  variables = {"PTXLAB_DEVICE=gpu", "PTXLAB_DRIVER=" FAKE_DRIVER, "FAKE_CUDA=hang",
               "LSAN_OPTIONS=detect_leaks=0"};
  CHECK(run("run - --timeout 0.01", endless).status == 124);
  CHECK_CONTAINS(run("run - --max-instructions 9", endless).errors, "needs the CPU device");
}

TEST_CASE_FIXTURE(Tool, "a flag that is not honoured says so") {
  for (const auto& [line, note] :
       {std::pair("profile samples/kernels/saxpy.cu --device gpu", "--device gpu is not honoured"),
        {"check samples/kernels/saxpy.cu --device gpu:1", "as there is no GPU"},
        {"annotate samples/kernels/saxpy.ptx --device gpu", "--device gpu has no effect"},
        {"ptx samples/kernels/saxpy.ptx --nvrtc-option=-G", "no effect without CUDA source"},
        {"occupancy --block 64 --arch sm_90", "--arch has no effect without a FILE"},
        {"model latency --flops 1e9", "--flops has no effect on 'model latency'"},
        {"lab --size 3", "--size has no effect"},
        {"sweep samples/kernels/saxpy.cu --param A=1 --objective registers --cache warm",
         "--cache has no effect"}}) {
    const ProcessResult result = run(line);
    CHECK(result.status == 0);
    CHECK_CONTAINS(result.errors, note);
  }
  CHECK_CONTAINS(output("lab latency --gpu t4 --size 2"),
                 "One block on one SM, modelled for the t4");
}

TEST_CASE_FIXTURE(Tool, "Ctrl-C stops the compiler and the CPU device") {
  for (const char* library : {"libnvrtc-builtins", "libptxlab_cpu"}) {
    Process process(command("run -"), options(endless));
    while (!has_loaded(process.id(), library)) std::this_thread::yield();
    kill(process.id(), SIGINT);
    CHECK(process.wait().status == 128 + SIGINT);
  }
}

TEST_CASE_FIXTURE(Tool, "a full disk is a failure") {
  std::vector<std::string> words = command("ptx samples/kernels/saxpy.ptx");
  words.insert(words.begin(), {"sh", "-c", R"(exec "$@" >/dev/full)", "sh"});
  const ProcessResult result = run_process(words, options());
  CHECK(result.status == 2);
  CHECK_CONTAINS(result.errors, "cannot write standard output");
}

TEST_CASE_FIXTURE(Tool, "a closed pipe ends it quietly, as it does any filter") {
  // More than a pipe holds, so it is still writing when `true` has gone.
  std::vector<std::string> words = command("trace samples/kernels/matmul.cu --json");
  words.insert(words.begin(), {"bash", "-o", "pipefail", "-c", R"("$@" | true)", "bash"});
  const ProcessResult result = run_process(words, options());
  CHECK(result.status == 128 + SIGPIPE);
  CHECK(result.errors == "");
}

TEST_CASE_FIXTURE(Tool, "a file that cannot be written whole is left as it was") {
  write("out/page.html", "before");
  std::vector<std::string> words =
      command("annotate samples/kernels/saxpy.ptx --no-resources --html out/page.html");
  words.insert(words.begin(), {"prlimit", "--fsize=8192"});
  const ProcessResult result = run_process(words, options());
  CHECK(result.status == 2);
  CHECK_CONTAINS(result.errors, "cannot write out/page.html");
  CHECK(read_file(path("out/page.html")) == "before");
  CHECK(std::distance(std::filesystem::directory_iterator(path("out")), {}) == 1);
}

TEST_CASE_FIXTURE(Tool, "listings fit in 100 columns, and pass on no escape codes") {
  write("escape.cu", "__global__ void k(int* x) { *x = 1; /* \x1b[2J */ }");
  for (const char* line : {"profile samples/kernels/reduce.cu --sass", "annotate escape.cu",
                           "annotate samples/kernels/transpose.cu -D PAD=0",
                           "occupancy --block 96 --registers 70 --shared 9000"}) {
    const std::string text = output(line);
    CHECK(!contains(text, "\x1b"));
    for (const std::string_view row : split_lines(text)) {
      CHECK_MESSAGE(row.size() <= 100, std::string(row));
    }
  }
}

TEST_CASE_FIXTURE(Tool, "a path with spaces, quotes and accents still finds its source") {
  write("caf\xc3\xa9 \"1\"/My Kernel.CU", "__global__ void k(int* x) {\r\n  *x = 42;\r\n}");
  const ProcessResult result = run("annotate 'caf\xc3\xa9 \"1\"/My Kernel.CU'");
  CHECK_CONTAINS(result.output, "My Kernel.CU:2  *x = 42;\n");
  CHECK(result.errors == "");
}

}  // namespace
}  // namespace ptxlab::test

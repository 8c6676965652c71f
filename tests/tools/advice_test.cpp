// Advice is held to its word: each fix is applied to the source, and the launch is counted again.
#include <random>
#include <regex>

#include "tests/tools/json_tool.hpp"

namespace ptxlab::test {
namespace {

struct AdviceTool : JsonTool {
  [[nodiscard]] Json advice_on(const std::string& flags, const std::string& kind) const {
    const Json all = kernel_of("annotate k.cu --no-resources " + flags).at("advice");
    const auto found =
        std::ranges::find_if(all, [&](const Json& one) { return one.at("kind") == kind; });
    return found != all.end() ? *found : Json::object();
  }

  [[nodiscard]] std::uint64_t conflicts(const std::string& flags) const {
    const Json totals = kernel_of("profile k.cu --no-resources " + flags).at("totals");
    return totals.at("shared_load_bank_conflicts").get<std::uint64_t>() +
           totals.at("shared_store_bank_conflicts").get<std::uint64_t>();
  }
};

TEST_CASE_FIXTURE(AdviceTool, "a layout that is called tested removes the counted conflicts") {
  // The second form of the array has no declared rows, so they must be found from its addresses.
  write("k.cu", R"(// launch: --grid 1 --block 256 --arg 'f32[256]'
#ifndef PLACE
#define PLACE i
#endif
__device__ unsigned place(unsigned i) { return PLACE; }
#if FLAT
#define AT(r, c) flat[place((r) * (COLUMNS + PAD) + (c))]
#else
#define AT(r, c) tile[r][c]
#endif
__global__ void k(float* out) {
  __shared__ volatile TYPE tile[ROWS][COLUMNS + PAD], flat[4096];
  const unsigned t = threadIdx.x;
  AT(t % LANES * (ROWS / LANES), t / LANES % COLUMNS) = t;
  __syncthreads();
  out[t] = AT(t / 32 % ROWS, t % 32);
})");
  std::mt19937 random(1);
  for (int draw = 0; draw < 10; ++draw) {
    const unsigned columns = 32U << random() % 2;
    const unsigned lanes = 2U << random() % 5;
    const std::string flags = fmt::format(
        "-D TYPE={} -D COLUMNS={} -D LANES={} -D ROWS={} -D FLAT={}",
        random() % 2 == 0 ? "float" : "double", columns, lanes, std::max(lanes, 8U), draw % 2);
    INFO(flags);
    REQUIRE(conflicts(flags + " -D PAD=0") > 0);
    const Json advice = advice_on(flags + " -D PAD=0", "bank-conflict");
    const std::string fix = advice.at("fix");
    std::smatch sizes;
    CHECK(advice.at("verified") == true);
    if (!std::regex_search(fix, sizes, std::regex("from (\\d+) to (\\d+) elements"))) {
      REQUIRE(draw % 2 == 1);
      CHECK(conflicts(fmt::format("{} -D PAD=0 -D 'PLACE={}'", flags,
                                  fix.substr(fix.find(" at ") + 4))) == 0);
      continue;
    }
    CHECK(std::stoul(sizes[1]) == columns);
    CHECK(conflicts(fmt::format("{} -D PAD={}", flags, std::stoul(sizes[2]) - columns)) == 0);
  }
}

TEST_CASE_FIXTURE(AdviceTool, "a swizzle is offered where padding would move the conflict") {
  write("k.cu", R"(// launch: --grid 1 --block 32 --arg 'f32[32]'
#ifndef COLUMN
#define COLUMN c
#endif
__shared__ volatile float tile[32][32];
__device__ volatile float& at(unsigned r, unsigned c) { return tile[r][COLUMN]; }
__global__ void k(float* out) {
  const unsigned t = threadIdx.x;
  at(t / 16, t) = 1;
  __syncthreads();
  out[t] = at(t, 0);
})");
  REQUIRE(conflicts("") > 0);
  const Json kernel = kernel_of("annotate k.cu --no-resources");
  for (const Json& advice : kernel.at("advice")) {
    const std::string fix = advice.at("fix");
    std::smatch column;
    if (!std::regex_search(fix, column, std::regex(R"(at \[r\]\[(.*)\])"))) continue;
    CHECK(conflicts(fmt::format("-D 'COLUMN={}'", column.str(1))) == 0);
    return;
  }
  FAIL("there is no swizzle");
}

TEST_CASE_FIXTURE(AdviceTool,
                  "the fixes for the register-tiled product remove all that they name") {
  write("k.cu", read_file(sample("sgemm.cu")));
  const Json advice = kernel_of("annotate k.cu --no-resources").at("advice");
  REQUIRE(advice.size() == 3);
  CHECK_CONTAINS(advice[0].value("fix", ""), "2 pieces of 16 B");
  CHECK_CONTAINS(advice.dump(), "'a_tile' from 128 to 132 elements");
  CHECK(conflicts("-D PAD=1") > 0);
  CHECK(conflicts("-D PAD=4 -D SPLIT=1") == 0);
  CHECK(kernel_of("profile k.cu -D PAD=4 -D SPLIT=1 --no-resources").at("advice").empty());
}

TEST_CASE_FIXTURE(AdviceTool, "pieces are interleaved only where that removes the conflict") {
  // Rows of a multiple of 32 words put their lanes on the same banks, in whatever order.
  write("k.cu", R"(// launch: --grid 1 --block 32 --arg 'f32[32]'
__global__ void k(float* out) {
  __shared__ volatile float s[512];
  const unsigned row = threadIdx.x / 16 * ROW, x = threadIdx.x % 16;
  out[threadIdx.x] = SPLIT ? s[row + x] + s[row + x + 16] : s[row + 2 * x] + s[row + 2 * x + 1];
})");
  for (const auto& [row, works] : {std::pair(48, true), {64, false}}) {
    const std::string flags = fmt::format("-D ROW={} -D SPLIT=", row);
    REQUIRE(conflicts(flags + "0") > 0);
    CHECK((conflicts(flags + "1") == 0) == works);
    if (!works)
      CHECK_FALSE(contains(advice_on(flags + "0", "bank-conflict").value("fix", ""), "pieces"));
  }
}

TEST_CASE_FIXTURE(AdviceTool, "a structure of arrays is tested on every access to the array") {
  write("k.cu", R"(struct Body { float x, y, z, mass, charge, spin; };
__global__ void k(Body* b, float* o) {
  o[threadIdx.x] = b[threadIdx.x].x + b[threadIdx.x].mass + OTHER;
})");
  const auto is_tested = [&](const std::string& other) {
    return advice_on("-D 'OTHER=" + other + "'", "array-of-structures").at("verified");
  };
  CHECK(is_tested("b[0].y") == true);
  CHECK(is_tested("((float*)b)[4096 + threadIdx.x]") == false);
  CHECK(is_tested("b[(int)o[threadIdx.x]].y") == false);
}

TEST_CASE_FIXTURE(AdviceTool, "advice is ranked by how often its loop runs") {
  write("k.cu", R"(// launch: --grid 1 --block 32 --arg 'f32[2048]' --arg TRIPS
__global__ void k(float* out, int trips) {
  __shared__ volatile float s[64];
  float sum = 0;
  _Pragma("unroll 1") for (int i = 0; i < trips; ++i) sum += s[2 * threadIdx.x];
  out[64 * threadIdx.x] = sum;
})");
  for (const auto& [trips, kind] : {std::pair(4, "strided-access"), {1000, "bank-conflict"}}) {
    const Json kernel = kernel_of(fmt::format("annotate k.cu --no-resources -D TRIPS={}", trips));
    CHECK(kernel.at("loops").at(0).at("trips") == trips);
    CHECK(kernel.at("advice").at(0).at("kind") == kind);
  }
}

TEST_CASE_FIXTURE(AdviceTool, "advice speaks of what the source has") {
  write("k.cu", R"(#include <cuda_fp16.h>
struct Image { float* pixels; int rows, cols; };
__global__ void runs(unsigned* o) { for (int i = 0; i < 16; ++i) o[16 * threadIdx.x + i] = i; }
__global__ void rows(unsigned* o) { o[threadIdx.x / 4 * 32 + threadIdx.x % 4] = 1; }
__global__ void narrow(half* x) { x[threadIdx.x] = __hadd(x[threadIdx.x], x[threadIdx.x]); }
__global__ void members(Image p) { p.pixels[blockIdx.x * p.cols + (threadIdx.x & 1023)] = 0; }
__global__ void copy(float* o, float* in) { o[threadIdx.x * 64 + threadIdx.y] = in[threadIdx.x * 64 + threadIdx.y]; }
__global__ void turn(float* o, float* in) { o[threadIdx.x * 64 + threadIdx.y] = in[threadIdx.y * 64 + threadIdx.x]; })");
  CHECK_CONTAINS(advice_on("-k runs", "strided-access").value("fix", ""), "transpose");
  CHECK(advice_on("-k runs", "array-of-structures").empty());
  CHECK_CONTAINS(advice_on("-k rows --block 32", "strided-access").value("message", ""),
                 "8 rows of 16 B");
  CHECK_CONTAINS(advice_on("-k narrow", "narrow-access").value("fix", ""),
                 "8 neighbouring elements");
  CHECK(advice_on("-k copy", "strided-access").value("fix", "").starts_with("swap"));
  CHECK_CONTAINS(advice_on("-k turn", "strided-access").value("fix", ""), "shared tile, and swap");
  const auto address_in = [&](const std::string& name) {
    return all_of_class(kernel_of("annotate k.cu --no-resources -k " + name), "st.global")
        .at(0)
        .at("predicted")
        .at("address");
  };
  CHECK(address_in("members") == "p.pixels + 4*tid.x + 4*ctaid.x*p.cols");
  CHECK(address_in("rows") == "o + 4*(tid.x & 3) + 128*(tid.x >> 2)");
}

TEST_CASE_FIXTURE(AdviceTool, "copies and fragments are predicted as they are counted") {
  write("k.cu", R"(// launch: --grid 1 --block 32 --arg 'f32[32,1024]'
#include <mma.h>
using namespace nvcuda::wmma;
__global__ void k(float* g) {
  __shared__ __align__(32) half s[32][64];
  const unsigned to = __cvta_generic_to_shared(s[threadIdx.x]);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.wait_all;" ::"r"(to), "l"(g + threadIdx.x * 1024) : "memory");
  __syncthreads();
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, row_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  fill_fragment(c, 0);
  load_matrix_sync(a, s[0], 64);
  load_matrix_sync(b, s[16], 64);
  mma_sync(c, a, b, c);
  store_matrix_sync(g, c, 64, mem_row_major);
})");
  unsigned compared = 0;
  const Json kernel = kernel_of("profile k.cu --no-resources");
  for (const Json& instruction : kernel.at("instructions")) {
    const Json& counted = instruction.at("counted");
    for (const auto& [requests, cost] :
         {std::pair("global_requests", "sectors"), {"shared_requests", "wavefronts"}}) {
      if (!counted.contains(requests)) continue;
      INFO(instruction.dump());
      CHECK(instruction.at("predicted").at(cost) ==
            counted.at(cost).get<int>() / counted.at(requests).get<int>());
      ++compared;
    }
  }
  CHECK(compared == 5);
  CHECK_CONTAINS(advice_on("", "bank-conflict").value("fix", ""), "from 64 to 72 elements of 2 B");
}

TEST_CASE_FIXTURE(AdviceTool, "a prediction says when it varies") {
  write("k.cu", R"(// launch: --grid 4 --block 64,4 --arg 'i32[4096]'
__global__ void k(int* o) {
  __shared__ volatile char s[4096];
  o[blockIdx.x * 65 + threadIdx.x] = s[threadIdx.x * 33 + threadIdx.y];
})");
  const Json kernel = kernel_of("profile k.cu --no-resources");
  const Json load = all_of_class(kernel, "ld.shared").at(0);
  CHECK(load.at("predicted").at("varies_by") == "warp");
  CHECK(load.at("predicted").at("range") == Json{1, 2});
  CHECK(load.at("counted").at("wavefronts") == 56);
  const Json store = all_of_class(kernel, "st.global").at(0).at("predicted");
  CHECK(store.at("varies_by") == "block");
  CHECK(store.at("range") == Json{4, 5});
}

}  // namespace
}  // namespace ptxlab::test

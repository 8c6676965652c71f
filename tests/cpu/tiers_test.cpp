// The compiled tier: that it equals the interpreter, and when it is used.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <random>

#include "ptxlab/cpu_device.hpp"
#include "ptxlab/jit/compile.hpp"
#include "ptxlab/profiler.hpp"
#include "runtime/wrapper/api.hpp"
#include "tests/cpu/random_kernel.hpp"
#include "tests/cpu/support.hpp"
#include "tests/support/scratch.hpp"

namespace ptxlab::test {
namespace {

using cpu_device::Engine;

cpu::TierCounts counts() { return Driver::cpu().api().instruments->tier_counts(); }

struct EmptyCache {
  ScratchFolder folder;
  ScopedVariable variable{"PTXLAB_CACHE_DIR", folder.path()};
};

/// Small numbers, ordinary floats and every kind of special one.
Words random_input(std::uint32_t seed) {
  constexpr std::array<std::uint32_t, 10> special = {0,          0x80000000, 0x7f800000, 0xff800000,
                                                     0x7fc00001, 0xffa00000, 0x7ff00000, 0xfff40000,
                                                     0x00000001, 0x3f800000};
  std::mt19937 random(seed);
  return tabulate(RandomKernel::input_bytes / 4, [&](unsigned) -> std::uint32_t {
    const std::uint32_t bits = random();
    return std::array{bits, bits % 64, special[bits % special.size()],
                      (bits & 0x83ffffff) | 0x3e000000}[random() % 4];
  });
}

Words run_on(Engine engine, const RandomKernel& kernel, const Words& input) {
  cpu_device::set_engine(engine);
  const Context context = cpu_context();
  const Buffer<std::uint32_t> in(context, input);
  const Buffer<std::uint32_t> out(context, Words(kernel.grid.volume() * kernel.block.volume() *
                                                 RandomKernel::bytes_per_thread / 4));
  Module(context, kernel.ptx).kernel().launch({kernel.grid, kernel.block}, in, out);
  return out.to_host();
}

/// Each count of each instruction, then the totals.
std::vector<std::string> counts_on(Engine engine, const RandomKernel& kernel, const Words& input) {
  Profiler profiler(cpu_context());
  run_on(engine, kernel, input);
  const Profile profile = profiler.take().at(0);
  std::vector<std::string> lines;
  for (const std::vector<Counted>& function : profile.counts) {
    for (const Counted& c : function) {
      const WarpAccess worst = c.worst.value_or(WarpAccess{});
      lines.push_back(
          fmt::format("instruction {}: {}", &c - function.data(),
                      fmt::join(
                          std::initializer_list<std::uint64_t>{
                              c.executions, c.active_lanes, c.global_requests, c.sectors,
                              c.ideal_sectors, c.lines, c.ideal_lines, c.shared_requests,
                              c.wavefronts, c.ideal_wavefronts, c.collisions, c.divergent, c.flops,
                              c.warps, worst.block, worst.warp, worst.lanes, worst.cost},
                          " ")));
    }
  }
  for (const auto& [name, member] : total_names())
    lines.push_back(fmt::format("{} {}", name, profile.totals.*member));
  return lines;
}

unsigned setting(const char* name, unsigned otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoul(text, nullptr, 10) : otherwise;
}

/// Checks that `observe` sees the same of each random kernel in both tiers, and gives the share of
/// the kernels that were compiled.
template <class Observe>
double compare_tiers(Observe&& observe) {
  const unsigned first = setting("PTXLAB_TEST_SEED", 0);
  const unsigned kernels = setting("PTXLAB_TEST_KERNELS", 80);
  const std::uint64_t compiles = counts().compiles;
  for (unsigned seed = first; seed < first + kernels; ++seed) {
    const RandomKernel kernel = random_kernel(seed);
    const Words input = random_input(seed);
    const auto interpreted = observe(Engine::interpreter, kernel, input);
    const auto compiled = observe(Engine::compiled, kernel, input);
    const auto [left, right] = std::ranges::mismatch(interpreted, compiled);
    if (left == interpreted.end()) continue;
    FAIL_CHECK("seed " << seed << ", block " << to_string(kernel.block) << ": item "
                       << left - interpreted.begin() << " is " << *left << " interpreted and "
                       << *right << " compiled\n"
                       << kernel.ptx);
  }
  return static_cast<double>(counts().compiles - compiles) / kernels;
}

const Snippet long_loop{
    .body = "loop: mad.lo.u32 r, r, 3, t; add.u32 a, a, 1; setp.lt.u32 p, a, 2000; @p bra loop;",
    .threads = 128,
    .blocks = 200};

/// What a kernel leaves in its first argument, which must be the same in both tiers.
template <class... Scalars>
void check_tiers_agree(const std::string& source, const LaunchConfig& shape, const Words& input,
                       Scalars... scalars) {
  const std::string ptx = jit::compile("extern \"C\" __global__ void kernel" + source).ptx();
  const auto result = [&](Engine engine) {
    cpu_device::set_engine(engine);
    const Context context = cpu_context();
    const Buffer<std::uint32_t> out(context, Words(input.size()));
    const Buffer<std::uint32_t> in(context, input);
    Module(context, ptx).kernel().launch(shape, out, in, scalars...);
    return out.to_host();
  };
  const std::uint64_t before = counts().compiled_blocks;
  const bool is_same = result(Engine::compiled) == result(Engine::interpreter);
  CHECK(is_same);
  CHECK(counts().compiled_blocks == before + shape.grid.volume());
}

}  // namespace

TEST_CASE_FIXTURE(EmptyCache, "random kernels give the same bits in both tiers") {
  CHECK(compare_tiers(run_on) >= 0.95);
}

TEST_CASE_FIXTURE(EmptyCache, "random kernels give the same profile in both tiers") {
  // Those with spin locks, recursion or indexed branches are counted by the interpreter.
  CHECK(compare_tiers(counts_on) >= 0.25);
}

TEST_CASE_FIXTURE(EmptyCache, "the special functions give the same bits in both tiers") {
  // A warp takes neighbouring arguments, then scattered ones, then those around powers of two.
  const unsigned rounds = setting("PTXLAB_SLOW_TESTS", 0) != 0 ? 1 << 14 : 1 << 6;
  for (const char* function :
       {"rcp.approx.ftz.f32 b, a;", "rcp.approx.f32 b, a;", "rsqrt.approx.ftz.f32 b, a;",
        "rsqrt.approx.f32 b, a;", "sqrt.approx.ftz.f32 b, a;", "sqrt.approx.f32 b, a;",
        "ex2.approx.ftz.f32 b, a;", "ex2.approx.f32 b, a;", "lg2.approx.ftz.f32 b, a;",
        "lg2.approx.f32 b, a;", "sin.approx.f32 b, a;", "cos.approx.f32 b, a;",
        "tanh.approx.f32 b, a;",
        "cvt.sat.f32.f32 b, a; fma.rm.f32 b, b, 0f437C0000, 0f4B400001;"}) {
    CAPTURE(function);
    const Snippet snippet{.body = fmt::format(R"(
          mov.u32 d, %ctaid.x;  mad.lo.u32 d, d, 256, t;  mov.u32 c, 0;
          loop: mad.lo.u32 a, c, 0x9e3779b1, d;  {0}  mad.lo.u32 r, r, 33, b;
          mad.lo.u32 a, d, 0x85ebca6b, c;  {0}  mad.lo.u32 r, r, 33, b;
          shl.b32 a, d, 23;  add.u32 a, a, c;  sub.u32 a, a, 1;  {0}  mad.lo.u32 r, r, 33, b;
          add.u32 c, c, 1;  setp.lt.u32 p, c, {1};  @p bra loop;)",
                                              function, rounds),
                          .threads = 256,
                          .blocks = 32};
    cpu_device::set_engine(Engine::interpreter);
    const Words interpreted = run(snippet);
    cpu_device::set_engine(Engine::compiled);
    const bool is_same = run(snippet) == interpreted;
    CHECK(is_same);
  }
}

TEST_CASE_FIXTURE(EmptyCache,
                  "the blocks inside a grid and those on its faces agree with the host") {
  constexpr int width = 203;
  constexpr int height = 61;
  const auto value = [](int x, int y) { return static_cast<unsigned>(x * 7 + y * y * 13); };
  const Words expected = tabulate(width * height, [&](int i) {
    const int x = i % width;
    const int y = i / width;
    unsigned sum = value(std::max(x - 1, 0), y) + 3 * value(x, std::min(y + 1, height - 1));
    if (x + 2 < width && y > 0) sum += 5 * value(x + 2, y - 1);
    return sum;
  });
  const std::string ptx = jit::compile(R"(
    extern "C" __global__ void kernel(unsigned* out, const unsigned* in, int w, int h) {
      int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
      if (x >= w || y >= h) return;
      unsigned sum = in[y * w + max(x - 1, 0)] + 3 * in[min(y + 1, h - 1) * w + x];
      if (x + 2 < w && y > 0) sum += 5 * in[(y - 1) * w + x + 2];
      out[y * w + x] = sum;
    })")
                              .ptx();
  const Context context = cpu_context();
  const Buffer<std::uint32_t> in(
      context, tabulate(width * height, [&](int i) { return value(i % width, i / width); }));
  for (const Dim3 block : {Dim3{32, 4}, Dim3{16, 8}, Dim3{8, 8}}) {
    const Dim3 grid{(width + block.x - 1) / block.x, (height + block.y - 1) / block.y};
    const auto launch = [&](Engine engine) {
      cpu_device::set_engine(engine);
      const Buffer<std::uint32_t> out(context, Words(expected.size()));
      Module(context, ptx).kernel().launch({grid, block}, out, in, width, height);
      CHECK(out.to_host() == expected);
    };
    launch(Engine::compiled);
    Profiler profiler(context);
    launch(Engine::interpreter);
    launch(Engine::compiled);
    const std::vector<Profile> profiles = profiler.take();
    CHECK(profiles.at(0).totals == profiles.at(1).totals);
  }
}

TEST_CASE_FIXTURE(EmptyCache, "a row of inactive lanes reads nowhere, whatever their index holds") {
  // The hash leaves large numbers in the registers that the index does not get.
  for (unsigned terms = 1; terms <= 8; ++terms) {
    check_tiers_agree(
        fmt::format("(double* out, unsigned* x) {{ const int terms = {};", terms) + R"(
        __shared__ double s[64];
        const unsigned t = threadIdx.y * 16 + threadIdx.x;
        s[t] = t;
        __syncthreads();
        unsigned hash = 0;
        for (int k = 0; k < terms; ++k) hash ^= x[t + 64 * k] * (0x9e3779b1 + 2 * k);
        x[t + 1024] = hash;
        double v = 0;
        if (x[threadIdx.y] % 2 == 0) {
          unsigned i;
          if (x[t] == 5000) { i = x[t + 64] & 31; asm volatile("" : "+r"(i)); }
          else i = x[threadIdx.x] & 63;
          v = s[i];
        }
        out[t] = v + hash * 77; })",
        {1, Dim3{16, 4}}, tabulate(2048, [](unsigned i) { return i; }));
  }
}

TEST_CASE_FIXTURE(EmptyCache, "an inner loop that never goes round in this launch is compiled") {
  check_tiers_agree(R"((unsigned* out, const unsigned* x, int n, int size) {
      const int g = blockIdx.x * blockDim.x + threadIdx.x;
      unsigned a = 0;
      #pragma unroll 1
      for (int i = 0; i < n; ++i) {
        __syncthreads();
        #pragma unroll 1
        for (int j = 0; j < n; ++j) {
          a += x[(i + j) * 32 + threadIdx.x];
          if (g < size) break;
          a ^= x[a & 255];
        }
      }
      out[g] = a; })",
                    {8, 64}, tabulate(2048, [](unsigned i) { return i; }), 20, 500);
}

TEST_CASE_FIXTURE(EmptyCache, "of two double NaNs, the same one wins in every host register") {
  check_tiers_agree(R"((double* out, const double* x) {
      const double a = x[threadIdx.x], b = x[threadIdx.x + 32];
      out[threadIdx.x] = a + b;
      out[threadIdx.x + 32] = b * a; })",
                    {1, 32}, tabulate(128, [](unsigned i) { return 0x7ff80000 + i; }));
}

TEST_CASE_FIXTURE(EmptyCache, "square roots of doubles are rounded correctly, even next to a tie") {
  cpu_device::set_engine(Engine::compiled);
  std::mt19937_64 random(1);
  std::vector<double> values(1 << 18);
  for (std::size_t i = 0; i < values.size(); ++i) {
    // The square of a number halfway between two doubles, or of a double, and its neighbours.
    const long double root = std::ldexp(static_cast<long double>(random() >> 10 | 1ULL << 53),
                                        static_cast<int>(random() % 1040) - 590);
    const auto near = std::bit_cast<std::uint64_t>(static_cast<double>(root * root));
    const std::uint64_t power = (random() % 2046 + 1) << 52;
    values[i] = std::bit_cast<double>(std::array{near, power, random() >> 2}[i / 32 % 3] +
                                      random() % 3 - (near != 0 ? 1 : 0));
  }
  const Context context = cpu_context();
  const Buffer<double> data(context, values);
  Module(context, jit::compile(R"(extern "C" __global__ void kernel(double* x) {
      x[blockIdx.x * 256 + threadIdx.x] = sqrt(x[blockIdx.x * 256 + threadIdx.x]);
    })")
                      .ptx())
      .kernel()
      .launch({values.size() / 256, 256}, data);
  const bool is_same =
      std::ranges::equal(data.to_host(), values, {}, {}, [](double x) { return std::sqrt(x); });
  CHECK(is_same);
}

TEST_CASE_FIXTURE(EmptyCache, "a small launch is not compiled") {
  cpu_device::set_engine(Engine::automatic);
  const cpu::TierCounts before = counts();
  CHECK(evaluate("add.u32 r, t, 5;") == 5);
  CHECK(counts().compiles == before.compiles);
  CHECK(counts().compiled_blocks == before.compiled_blocks);
}

TEST_CASE("a launch moves to compiled code while it runs") {
  cpu_device::set_engine(Engine::automatic);
  const Context context = cpu_context();
  const Buffer<std::uint32_t> scratch(context, 1);
  // Each attempt lasts twice as long, so this ends however slow the compiler is on this machine.
  for (unsigned blocks = 1000;; blocks *= 2) {
    const cpu::TierCounts before = counts();
    const Buffer<std::uint32_t> results(context, std::size_t{blocks} * 32);
    const ScratchFolder fresh;
    const ScopedVariable variable("PTXLAB_CACHE_DIR", fresh.path());
    Module(context, module_text(long_loop)).kernel().launch({blocks, 32}, results, scratch);
    const Words words = results.to_host();
    REQUIRE(std::equal(words.begin(), words.end() - 32, words.begin() + 32));
    const std::uint64_t compiled = counts().compiled_blocks - before.compiled_blocks;
    REQUIRE(compiled < blocks);
    if (compiled != 0) break;
    REQUIRE(blocks < 1'000'000);
  }
}

TEST_CASE_FIXTURE(EmptyCache, "the cache serves the same kernel and shape, and nothing else") {
  cpu_device::set_engine(Engine::compiled);
  const auto compiles = [](const Snippet& snippet, std::uint32_t expected) {
    const cpu::TierCounts before = counts();
    CHECK(run(snippet)[0] == expected);
    CHECK(counts().compiles + counts().cache_hits == before.compiles + before.cache_hits + 1);
    return counts().compiles != before.compiles;
  };
  const Snippet snippet{"mov.u32 a, %ntid.x; ld.global.u32 r, [cell]; add.u32 r, r, a;",
                        ".global .u32 cell = 1;"};
  CHECK(compiles(snippet, 33));
  {
    // The variable now lies elsewhere.
    const Buffer<char> filler(cpu_context(), 100'000);
    CHECK_FALSE(compiles(snippet, 33));
  }
  CHECK(compiles({snippet.body, snippet.declarations, 64}, 65));
  CHECK(compiles({snippet.body + "add.u32 r, r, r;", snippet.declarations}, 66));

  for (const auto& entry : std::filesystem::directory_iterator(folder.path("cpu"))) {
    std::filesystem::resize_file(entry, entry.file_size() / 2);
  }
  CHECK(compiles(snippet, 33));
  CHECK_FALSE(compiles(snippet, 33));
}

TEST_CASE("a cache that cannot be written costs only time") {
  const ScopedVariable variable("PTXLAB_CACHE_DIR", "/dev/null/nowhere");
  cpu_device::set_engine(Engine::compiled);
  CHECK(evaluate("add.u32 r, t, 6;") == 6);
}

// The last may still be compiling when the process exits.
TEST_CASE_FIXTURE(EmptyCache, "a module can be unloaded while it is compiled in the background") {
  cpu_device::set_engine(Engine::interpreter);
  const Words expected = run(long_loop);
  cpu_device::set_engine(Engine::automatic);
  for (unsigned threads = 129; threads < 135; ++threads) {
    CHECK(run({long_loop.body, "", threads, long_loop.blocks})[127] == expected[127]);
  }
}

}  // namespace ptxlab::test

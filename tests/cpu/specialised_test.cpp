// Code that is specialised for a launch's arguments still checks each access, and serves only the
// launches that it fits.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "ptxlab/cpu_device.hpp"
#include "runtime/wrapper/api.hpp"
#include "tests/cpu/support.hpp"
#include "tests/support/scratch.hpp"

namespace ptxlab::test {
namespace {

constexpr std::int32_t table_words = 512;

/// Each thread sums `words` neighbouring words of a table, from an index of its own.
struct Reader {
  enum class Index : std::uint8_t { affine, clamped, scrambled };
  Index index = Index::affine;
  bool is_shared = false;
  bool is_signed = false;
  std::int32_t words = 1;
  Dim3 block;

  [[nodiscard]] std::string ptx() const {
    std::string loads;
    for (int word = 0; word < words; ++word) {
      loads += fmt::format("ld.{}.u32 v, [x+{}]; add.u32 sum, sum, v;\n",
                           is_shared ? "shared" : "global", 4 * word);
    }
    constexpr std::array changes = {"", "max.s32 i, i, 3;", "mul.lo.u32 v, t, t; xor.b32 i, i, v;"};
    return fmt::format(R"(.version 8.0
.target sm_80
.address_size 64
.entry kernel(.param .u64 in, .param .u64 out, .param .u32 stride, .param .u32 first,
              .param .u32 least, .param .u32 count) {{
  .reg .b32 t, i, v, w, sum;  .reg .b64 x, table, y;  .reg .pred p;
  .shared .align 16 .u32 copy[{0}];
  ld.param.u64 table, [in];
  mov.u32 v, %tid.y;  mov.u32 w, %ntid.x;  mov.u32 t, %tid.x;  mad.lo.u32 t, v, w, t;
  {1}
  ld.param.u32 v, [stride];  ld.param.u32 w, [first];  mad.lo.u32 i, t, v, w;
  mov.u32 v, %ctaid.x;  add.u32 i, i, v;
  {2}
  mov.u32 sum, 0;
  ld.param.u32 v, [least];  sub.u32 v, i, v;  ld.param.u32 w, [count];  setp.ge.u32 p, v, w;
  @p bra done;
  mad.wide.{3}32 x, i, 4, table;
  {4}
done:
  mov.u32 v, %ctaid.x;  mad.lo.u32 t, v, {5}, t;
  ld.param.u64 y, [out];  mad.wide.u32 y, t, 4, y;  st.global.u32 [y], sum;
}})",
                       table_words,
                       is_shared ? fmt::format(R"(mov.u32 i, t;
  fill: mad.lo.u32 v, i, 7, 1;  st.shared.u32 copy[i], v;
  add.u32 i, i, {};  setp.lt.u32 p, i, {};  @p bra fill;
  bar.sync 0;  mov.u64 table, copy;)",
                                               block.volume(), table_words)
                                 : "",
                       changes.at(static_cast<std::size_t>(index)), is_signed ? 's' : 'u', loads,
                       block.volume());
  }
};

struct Reading {
  std::uint32_t blocks = 1;
  std::int32_t skipped = 0;  ///< Words of a global table in front of the pointer.
  std::int32_t stride = 1;
  std::int32_t first = 0;
  std::int32_t least = 0;  ///< Only `count` indices from this one are read.
  std::uint32_t count = UINT32_MAX;
};

/// Empty if some thread reads outside the table.
std::optional<Words> expected_sums(const Reader& reader, const Reading& reading) {
  Words sums;
  for (std::uint32_t block = 0; block < reading.blocks; ++block) {
    for (std::int32_t t = 0; t < static_cast<std::int32_t>(reader.block.volume()); ++t) {
      std::int32_t i = t * reading.stride + reading.first + static_cast<std::int32_t>(block);
      if (reader.index == Reader::Index::clamped) i = std::max(i, 3);
      if (reader.index == Reader::Index::scrambled) i ^= t * t;
      std::uint32_t& sum = sums.emplace_back();
      if (static_cast<std::uint32_t>(i - reading.least) >= reading.count) continue;
      const std::int32_t at = i + (reader.is_shared ? 0 : reading.skipped);
      if (at < 0 || at + reader.words > table_words || (i < 0 && !reader.is_signed)) return {};
      for (int word = 0; word < reader.words; ++word) sum += 7 * (at + word) + 1;
    }
  }
  return sums;
}

/// What `action` writes to standard error.
template <class Action>
std::string warnings_of(Action&& action) {
  const ScratchFolder folder;
  const int original = dup(STDERR_FILENO);
  const int file = open(folder.write("log", "").c_str(), O_WRONLY);
  dup2(file, STDERR_FILENO);
  action();
  dup2(original, STDERR_FILENO);
  close(file);
  close(original);
  return read_file(folder.path("log"));
}

/// Empty if the device reports a stray access, as a fault or as a warning.
std::optional<Words> sums_on_device(const Context& context, const Kernel& kernel,
                                    const Reader& reader, const Reading& reading) {
  const Buffer<std::uint32_t> out(context, reading.blocks * reader.block.volume());
  const Buffer<std::uint32_t> in(context,
                                 tabulate(table_words, [](unsigned i) { return 7 * i + 1; }));
  std::optional<Words> sums;
  const std::string warnings = warnings_of([&] {
    try {
      kernel.launch({reading.blocks, reader.block}, CUdeviceptr{in.raw() + 4 * reading.skipped},
                    out, reading.stride, reading.first, reading.least, reading.count);
      sums = out.to_host();
    } catch (const DriverError& error) {
      CHECK(error.code() == CUDA_ERROR_ILLEGAL_ADDRESS);
    }
  });
  return warnings.empty() ? sums : std::nullopt;
}

template <class T>
T any_of(std::mt19937& random, std::initializer_list<T> choices) {
  return std::data(choices)[random() % choices.size()];
}

Reader random_reader(std::mt19937& random) {
  using enum Reader::Index;
  return {any_of(random, {affine, affine, clamped, scrambled}), random() % 2 == 0,
          random() % 2 == 0, any_of(random, {1, 1, 2, 4, 5}),
          any_of<Dim3>(random, {32, 64, 45, {16, 4}})};
}

/// Its first or last index is within a word of the table's edge.
Reading random_reading(std::mt19937& random, const Reader& reader) {
  Reading reading{any_of(random, {1U, 2U}), reader.is_shared ? 0 : any_of(random, {0, 0, 3, 64}),
                  any_of(random, {1, 1, 1, 0, -1, 2, 7, 40})};
  const auto slip = [&] { return any_of(random, {-1, 0, 0, 0, 1}); };
  const std::int32_t last = table_words - reader.words - reading.skipped + slip();
  const std::int32_t span = static_cast<std::int32_t>(reader.block.volume() - 1) * reading.stride;
  reading.least = slip() - reading.skipped;
  reading.first = random() % 2 == 0
                      ? reading.least - std::min(span, 0)
                      : last - std::max(span, 0) - static_cast<std::int32_t>(reading.blocks - 1);
  if (random() % 3 == 0) {
    reading.least = -table_words;
  } else {
    reading.first += any_of(random, {-20, -1, 0, 1, 20});
    reading.count = last - reading.least + 1;
  }
  return reading;
}

}  // namespace

TEST_CASE("each launch's accesses are checked exactly, whatever was assumed of earlier ones") {
  const ScopedVariable no_cache("PTXLAB_CACHE_DIR", "/dev/null/nowhere");
  cpu_device::set_engine(cpu_device::Engine::compiled);
  const unsigned seeds = std::getenv("PTXLAB_SLOW_TESTS") != nullptr ? 1500 : 120;
  std::array<unsigned, 2> outcomes{};
  for (unsigned seed = 0; seed < seeds; ++seed) {
    std::mt19937 random(seed);
    const Reader reader = random_reader(random);
    const Context context = cpu_context();
    const Kernel kernel = Module(context, reader.ptx()).kernel();
    for (unsigned launch = 0; launch < 6; ++launch) {
      CAPTURE(seed);
      CAPTURE(launch);
      const Reading reading = random_reading(random, reader);
      const std::optional<Words> expected = expected_sums(reader, reading);
      const std::optional<Words> sums = sums_on_device(context, kernel, reader, reading);
      REQUIRE(sums.has_value() == expected.has_value());
      CHECK(sums.value_or(Words{}) == expected.value_or(Words{}));
      ++outcomes[expected ? 1 : 0];
      if (!expected) break;  // A fault ends the context.
    }
  }
  CHECK(std::ranges::min(outcomes) > seeds / 2);
}

TEST_CASE("arguments that keep changing cost few compiles") {
  const ScopedVariable no_cache("PTXLAB_CACHE_DIR", "/dev/null/nowhere");
  cpu_device::set_engine(cpu_device::Engine::compiled);
  const auto compiles = [] { return Driver::cpu().api().instruments->tier_counts().compiles; };
  const Reader reader{.block = 32};
  const Context context = cpu_context();
  const Kernel kernel = Module(context, reader.ptx()).kernel();
  const std::uint64_t before = compiles();
  for (std::int32_t i = 0; i < 60; ++i) {
    const Reading reading{1U + i / 7, i / 20, 1 + i / 30, i};
    CHECK(sums_on_device(context, kernel, reader, reading) == expected_sums(reader, reading));
  }
  CHECK(compiles() - before >= 2);
  CHECK(compiles() - before <= 4);
}

TEST_CASE("a large output is complete when its launch ends, at any alignment") {
  cpu_device::set_engine(cpu_device::Engine::compiled);
  constexpr unsigned words = 5 << 20;
  for (const unsigned skipped : {0U, 3U}) {
    const Words results = run_cuda(fmt::format(R"(
      extern "C" __global__ void kernel(unsigned* out) {{
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x + {0};
        if (i < {1} - 5) out[i] = 3 * i;
      }})",
                                               skipped, words),
                                   {words / 256, 256}, words);
    const bool is_right = results == tabulate(words, [&](unsigned i) {
                            return i >= skipped && i < words - 5 ? 3 * i : 0;
                          });
    CHECK(is_right);
  }
}

}  // namespace ptxlab::test

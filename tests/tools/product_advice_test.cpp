// Advice on Hopper's products comes where its cause is, and goes when its fix is made.
#include "tests/tools/json_tool.hpp"

namespace ptxlab::test {
namespace {

constexpr std::string_view next_tile =
    "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%full], 8192;\n"
    "@%first cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
    "[tiles], [%map, {%i, %i}], [%full];\n";
constexpr std::string_view await_tile =
    "WAIT: mbarrier.try_wait.parity.shared.b64 %p, [%full], %i;\n@!%p bra WAIT;\n";

/// A kernel with one loop round two products. `%full` is one mbarrier, and `%ahead` another.
struct ProductKernel {
  unsigned n = 128;
  std::string a = "%tile";
  unsigned swizzle = 1;
  std::string before;
  std::string between;
  unsigned in_flight = 1;
  std::string after;
  unsigned stages = 1;

  [[nodiscard]] std::string text() const {
    std::string sums;
    std::string zeros;
    std::string stores;
    for (unsigned i = 0; i < n / 2; ++i) {
      sums += fmt::format("{}%d{}", i == 0 ? "" : ", ", i);
      zeros += fmt::format("mov.f32 %d{}, 0f00000000;\n", i);
      stores += fmt::format("st.global.f32 [%out + {}], %d{};\n", 1024 * i, i);
    }
    const std::string product = fmt::format(
        "wgmma.mma_async.sync.aligned.m64n{}k16.f32.f16.f16 {{{}}}, {}, %tile, 1, 1, 1, 0{};\n", n,
        sums, a, a == "%tile" ? ", 0" : "");
    return fmt::format(R"(.version 8.0
.target sm_90a
.address_size 64
.extern .shared .align 1024 .b8 tiles[];
.visible .entry k(.param .u64 out, .param .u64 map) {{
.shared .align 8 .b64 barriers[4];
.reg .f32 %d<128>;
.reg .b32 %i, %t, %full, %ahead;
.reg .b64 %out, %map, %tile;
.reg .pred %p, %first;
ld.param.u64 %out, [out];
ld.param.u64 %map, [map];
mov.u32 %t, %tid.x;
setp.eq.u32 %first, %t, 0;
mad.wide.u32 %out, %t, 4, %out;
mov.b64 %tile, {0};
mov.u32 %i, 0;
{1}LOOP:
rem.u32 %full, %i, {2};
add.u32 %ahead, %i, 2;
rem.u32 %ahead, %ahead, {2};
mov.u32 %t, barriers;
mad.lo.u32 %full, %full, 8, %t;
mad.lo.u32 %ahead, %ahead, 8, %t;
{3}wgmma.fence.sync.aligned;
{4}{5}{4}wgmma.commit_group.sync.aligned;
wgmma.wait_group.sync.aligned {6};
{7}add.u32 %i, %i, 1;
setp.lt.u32 %p, %i, 256;
@%p bra LOOP;
wgmma.wait_group.sync.aligned 0;
{8}ret;
}}
)",
                       std::uint64_t{swizzle} << 62 | std::uint64_t{64} << 32, zeros, stages,
                       before, product, between, in_flight, after, stores);
  }
};

struct ProductTool : JsonTool {
  /// By default, one block of one warpgroup fills an SM's shared memory.
  [[nodiscard]] Json advice_for(const ProductKernel& kernel,
                                const std::string& launch = "--block 128 --shared 200000") const {
    write("k.ptx", kernel.text());
    return kernel_of("annotate k.ptx --gpu h100-sxm " + launch).at("advice");
  }

  static std::string kinds(const Json& advice) {
    std::vector<std::string> all;
    for (const Json& one : advice) all.push_back(one.at("kind"));
    std::ranges::sort(all);
    return join(all, " ");
  }
};

TEST_CASE_FIXTURE(ProductTool, "a product is narrow if its operands take as long as it does") {
  const Json advice = advice_for({.n = 32});
  REQUIRE(kinds(advice) == "narrow-product");
  // 64 x 16 and 32 x 16 halves at 128 B a cycle, and 65,536 flops at 4,096.
  CHECK_CONTAINS(advice[0].value("message", ""),
                 "24 cycles to read A and B from shared memory and 16 to multiply");
  CHECK(advice[0].at("severity") == "high");
  CHECK(advice[0].at("lines").size() == 2);
  CHECK(kinds(advice_for({.n = 64})) == "narrow-product");
  CHECK(kinds(advice_for({.n = 128})) == "");
  CHECK(kinds(advice_for({.n = 32, .a = "{%t, %t, %t, %t}"}, "--block 128 --no-resources")) == "");
}

TEST_CASE_FIXTURE(ProductTool, "waiting for all products matters only to a lone warpgroup") {
  CHECK(kinds(advice_for({.in_flight = 0})) == "drained-products");
  CHECK(kinds(advice_for({.in_flight = 0}, "--block 256 --shared 200000")) == "");
  CHECK(kinds(advice_for({.in_flight = 0}, "--block 128 --shared 100000")) == "");
}

TEST_CASE_FIXTURE(ProductTool, "a loop should not wait for the bulk copy that it just started") {
  const std::string two_groups = "--block 256 --shared 200000";
  const std::string copy(next_tile);
  const std::string wait(await_tile);
  const Json advice = advice_for({.before = copy + wait, .in_flight = 0}, two_groups);
  REQUIRE(kinds(advice) == "exposed-copy");
  CHECK_CONTAINS(advice[0].value("message", ""), "beside 256 of products, and no other block");
  const auto kinds_for = [&](const ProductKernel& kernel) {
    return kinds(advice_for(kernel, two_groups));
  };
  CHECK(kinds_for({.before = wait, .in_flight = 0, .after = copy}) == "exposed-copy");
  // In a ring, the next wait is for another stage.
  CHECK(kinds_for({.before = wait, .in_flight = 0, .after = copy, .stages = 3}) == "");
  CHECK(kinds_for(
            {.before = replace_all(copy, "%full", "%ahead") + wait, .in_flight = 0, .stages = 3}) ==
        "");
  // Products that are still running fill the time. One other block is too few for that.
  CHECK(kinds_for({.before = copy + wait, .in_flight = 1}) == "");
  CHECK(kinds(advice_for({.n = 256, .before = copy + wait, .in_flight = 0},
                         "--block 128 --shared 100000")) == "exposed-copy");
}

TEST_CASE_FIXTURE(ProductTool, "a loop should not wait for the cp.async that it just started") {
  const auto kinds_with = [&](unsigned pending) {
    return kinds(
        advice_for({.before = fmt::format("cp.async.cg.shared.global [tiles], [%map], 16;\n"
                                          "cp.async.commit_group;\ncp.async.wait_group {};\n",
                                          pending),
                    .in_flight = 0},
                   "--block 256 --shared 200000"));
  };
  CHECK(kinds_with(0) == "exposed-copy");
  CHECK(kinds_with(1) == "");
}

TEST_CASE_FIXTURE(ProductTool, "an operand with no swizzle matters only beside a tensor copy") {
  CHECK(kinds(advice_for({.swizzle = 0})) == "");
  const Json advice = advice_for({.swizzle = 0, .after = std::string(next_tile)});
  REQUIRE(kinds(advice) == "unswizzled-operand");
  CHECK_CONTAINS(advice[0].value("message", ""), "takes A and B with no swizzle");
}

TEST_CASE_FIXTURE(ProductTool, "products that ptxas serializes are named with the cause" *
                                   doctest::skip(lacks_nvdisasm())) {
  const Json advice = advice_for({.between = "st.global.f32 [%out], %d0;\n"});
  REQUIRE(kinds(advice) == "serialized-products");
  CHECK_CONTAINS(advice[0].value("fix", ""), "leave the accumulators alone");

  // Triton's shape for a loop whose count is not known.
  std::string skipping = "bra JOIN;\nSKIP:\n";
  for (unsigned i = 0; i < 128; ++i) skipping += fmt::format("mov.f32 %d{}, 0f3f800000;\n", i);
  const std::string skippable = replace_all(
      ProductKernel{.n = 256}.text(), "LOOP:", "setp.eq.u64 %p, %map, 0;\n@%p bra SKIP;\nLOOP:");
  write("k.ptx", replace_all(skippable, "bra LOOP;\n", "bra LOOP;\n" + skipping + "JOIN:\n"));
  const Json skipped = kernel_of("annotate k.ptx --gpu h100-sxm --block 128").at("advice");
  REQUIRE(kinds(skipped) == "serialized-products");
  CHECK_CONTAINS(skipped[0].value("fix", ""), "the loop runs at least once");

  write("k.cu", "#include <cassert>\n" + replace_all(read_file(sample("hopper_matmul.cu")),
                                                     "      wait_for_products<1>(sums);",
                                                     "assert(c); wait_for_products<1>(sums);"));
  const std::string line = "annotate k.cu --gpu h100-sxm -k with_producer -D N=4096";
  const Json asserting = kernel_of(line).at("advice");
  REQUIRE(kinds(asserting) == "serialized-products");
  CHECK_CONTAINS(asserting[0].value("fix", ""), "-DNDEBUG");
  CHECK(kernel_of(line + " -D NDEBUG").at("advice").empty());
}

TEST_CASE_FIXTURE(ProductTool, "tuned kernels get no advice, and their products are analysed") {
  for (const std::string name : {"with_wgmma", "with_producer"}) {
    const Json kernel =
        kernel_of("annotate samples/kernels/hopper_matmul.cu --gpu h100-sxm -D N=4096 -k " + name);
    CHECK(kernel.at("advice").empty());
    CHECK_FALSE(kernel.contains("not_analysed"));
  }
  const auto triton = [&](const std::string& name) {
    write("k.ptx", read_file(source_folder() + "/tests/gpu/kernels/triton/" + name + ".ptx"));
    return kinds(kernel_of("annotate k.ptx --gpu h100-sxm").at("advice"));
  };
  CHECK(triton("attention") == "");
  CHECK(triton("half_product") == "narrow-product");
}

}  // namespace
}  // namespace ptxlab::test

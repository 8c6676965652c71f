// `explain`, cycles in listings, and the modelled clock. `measure` itself is in tests/gpu.
#include "ptxlab/cost_table.hpp"
#include "ptxlab/timing_parameters.hpp"
#include "tests/tools/json_tool.hpp"

namespace ptxlab::test {
namespace {

struct CyclesTool : JsonTool {
  /// A card on which no two figures are alike.
  void plant_table() {
    CostTable table{.gpu = "a100", .card = "Planted card", .software = "none"};
    table.forms["fma.rn.f32"] = {{7, 64}, "", "direct", "", 0, {"FFMA"}, {{"imad", 0.5}}};
    table.forms["ex2.approx.ftz.f32"] = {{31, 8}, "", "direct", "", 0, {"MUFU"}, {{"sfu", 4}}};
    table.forms["add.s32"] = {{3, 64}, "", "direct", "", 0, {"IADD3"}, {{"alu", 0.5}}};
    write("planted.tsv", write_cost_table(table));
    variables.emplace_back("PTXLAB_COSTS=planted.tsv");
  }
};

TEST_CASE("the shipped throughputs are NVIDIA's, where docs/measure.md names no difference") {
  const CostTable& table = *cost_table(gpu_model("h100-sxm"));
  for (const auto& [form, lanes] : {std::pair("fma.rn.f32", 128),
                                    {"add.f32", 128},
                                    {"fma.rn.f64", 64},
                                    {"cvt.rzi.s32.f32", 16},
                                    {"mad.lo.s32", 64},
                                    {"lop3.b32", 64},
                                    {"min.f32", 64},
                                    {"setp.lt.f32", 64},
                                    {"ex2.approx.ftz.f32", 16},
                                    {"popc.b32", 16},
                                    {"cvt.f64.f32", 16},
                                    {"shfl.sync.bfly.b32", 32}}) {
    INFO(std::string(form));
    CHECK(table.forms.at(form).lanes_per_cycle.value_or(0) == doctest::Approx(lanes).epsilon(0.02));
  }
  for (const auto& [form, cost] : table.forms)
    CHECK_MESSAGE(((cost.latency_cycles && cost.lanes_per_cycle) || !cost.reason.empty()), form);
  CHECK(read_cost_table(write_cost_table(table), "again.tsv") == table);
}

TEST_CASE("each shipped figure names the card that it was measured on") {
  const CostTable& h100 = *cost_table(gpu_model("h100-sxm"));
  const CostTable& h200 = *cost_table(gpu_model("h200"));
  const auto is_measured = [](const auto& row) {
    return row.second.measured_on == "NVIDIA H100 80GB HBM3";
  };
  CHECK(std::ranges::count_if(h100.forms, is_measured) > 7000);
  CHECK(h200.find("fma.rn.f32")->measured_on == h100.card);
  CHECK(h200.find("atom.global.add.u32")->measured_on == "NVIDIA H200");
  CHECK(timing_parameters(gpu_model("h200")).l2_bytes_per_cycle ==
        h200.parameters.at("l2_bytes_per_cycle"));
}

TEST_CASE("a damaged table is refused with its line") {
  const auto message = [](const std::string& rows) {
    return failure(ErrorKind::input,
                   [&] { read_cost_table("version\t1\ngpu\tt4\n" + rows, "t.tsv"); });
  };
  CHECK_CONTAINS(message("forms\t4\t128\n"), "t.tsv:3: expected 10 fields");
  CHECK_CONTAINS(message("\nparameter\tl1_latency\tnan\n"), "t.tsv:4: expected a number");
  CHECK_CONTAINS(message("curve\ta\tb\tc\td\t1:2 3\n"), "t.tsv:3: expected 2 fields");
  CHECK_CONTAINS(failure(ErrorKind::unsupported, [] { read_cost_table("version\t2\n", "t.tsv"); }),
                 "reads version 1");
}

TEST_CASE_FIXTURE(CyclesTool, "explain names the card that a figure is from") {
  const Json own = json("explain fma.f32.rn --gpu h100-sxm").at("forms").at(0);
  CHECK(own.at("form") == "fma.rn.f32");
  CHECK(own.at("measured_on") == cost_table(gpu_model("h100-sxm"))->card);
  const Json other = json("explain fma.rn.f32 --gpu t4").at("forms").at(0);
  CHECK(other.at("latency_cycles").is_null());
  CHECK(other.at("measured_on").is_null());

  plant_table();
  CHECK(json("explain fma.rn.f32").at("forms").at(0).at("measured_on") == "Planted card");
  CHECK(json("explain fma.rn.f32 --gpu t4").at("forms").at(0).at("measured_on").is_null());
}

TEST_CASE_FIXTURE(CyclesTool, "explain gives the target, and the SASS of each architecture" *
                                  doctest::skip(lacks_nvdisasm())) {
  const Json form = json("explain redux.sync.add.s32").at("forms").at(0);
  CHECK(form.at("ptx_version") == "7.0");
  CHECK(form.at("target") == "sm_80");
  CHECK_CONTAINS(form.at("sass").dump(), "REDUX.SUM");
  CHECK(form.at("sass_by_arch").contains("sm_90"));
  CHECK(!form.at("sass_by_arch").contains("sm_75"));
}

TEST_CASE_FIXTURE(CyclesTool, "a wrong form gets the nearest right ones") {
  CHECK_CONTAINS(refusal("explain fma.f32.rnn", 2), "did you mean fma.rn.f32");
  CHECK_CONTAINS(refusal("explain sqtr.rn.f64", 2), "sqrt.rn.f64");
  CHECK_CONTAINS(refusal("explain 'add.f32 x, x;'", 1), "'add.f32 x, x'");
  variables.emplace_back("PTXLAB_DRIVER=none");
  CHECK_CONTAINS(refusal("measure fma.rn.f32", 2), "measure needs a GPU");
}

TEST_CASE_FIXTURE(CyclesTool, "a benchmark counts only if its SASS has every step" *
                                  doctest::skip(lacks_nvdisasm())) {
  const auto latency_of = [&](const std::string& form) {
    return json("explain --gpu h200 --show " + form).at("forms").at(0).at("benchmarks").at(0);
  };
  const auto count = [](const Json& benchmark, std::string_view opcode) {
    return std::ranges::count_if(benchmark.at("sass"), [&](const Json& line) {
      return line.get<std::string>().starts_with(opcode);
    });
  };
  const Json fma = latency_of("fma.rn.f32");
  CHECK_CONTAINS(fma.value("title", ""), "loops of 12 and 24 steps; direct; proved");
  CHECK(count(fma, "FFMA") == 12);
  // ptxas merges a chain of `and` into fewer LOP3, unless it is closed.
  const Json conjunction = latency_of("and.b32");
  CHECK_CONTAINS(conjunction.value("title", ""), "closed, less 1; proved");
  CHECK(count(conjunction, "LOP3") == 2 * 12);
  CHECK_CONTAINS(latency_of("'mul.f32 t, x, a; ex2.approx.ftz.f32 x, t;'").value("title", ""),
                 "direct; proved");
}

TEST_CASE_FIXTURE(CyclesTool, "a loop has a critical path and a busiest pipe") {
  plant_table();
  write("loop.ptx", R"(.version 8.0
.target sm_80
.address_size 64
.entry k(.param .f32 a) {
  .reg .f32 x, y; .reg .s32 i; .reg .pred p;
  ld.param.f32 x, [a];
  mov.s32 i, 0;
again:
  fma.rn.f32 x, x, x, x;
  fma.rn.f32 x, x, x, x;
  ex2.approx.ftz.f32 y, x;
  add.s32 i, i, 1;
  setp.lt.s32 p, i, 9;
  @p bra again;
})");
  const Json kernel = json("annotate loop.ptx --no-resources").at("kernels").at(0);
  CHECK(kernel.at("cycles_measured_on") == "Planted card");
  const Json& loop = kernel.at("loops").at(0);
  CHECK(loop.at("critical_path") == Json{9, 10, 11});
  CHECK(loop.at("critical_path_cycles") == 7 + 7 + 31);
  CHECK(loop.at("carried_cycles") == 7 + 7);
  CHECK(loop.at("busiest_pipe") == "sfu");
  CHECK(loop.at("pipes").at("imad") == 1);
  CHECK(loop.at("unmeasured") == 1);
  CHECK(loop.at("trips") == 9);
  CHECK(!kernel_of("annotate loop.ptx --no-resources --gpu b200")
             .at("loops")
             .at(0)
             .contains("pipes"));
}

TEST_CASE_FIXTURE(CyclesTool, "the modelled clock gives what a GPU's does") {
  const std::string launch = "run " + source_folder() + "/tests/tools/clock.cu";
  const auto cycles = [&](const std::string& flags) {
    return json(launch + " " + flags).at("buffers").at(1).at("values").at(0).get<double>();
  };
  CHECK_CONTAINS(run(launch).errors, "the clock counts instructions");
  CHECK(!contains(run("run samples/kernels/saxpy.cu").errors, "clock"));
  // Measured on an H100.
  const std::array measured = {1400, 21372, 2441, 14527, 6251, 6500};
  for (std::size_t op = 0; op < measured.size(); ++op) {
    CHECK(cycles(fmt::format("-D OP={} --clock modelled --gpu h100-sxm", op)) ==
          doctest::Approx(measured.at(op)).epsilon(0.15));
  }
  plant_table();
  CHECK(cycles("--clock modelled -D STEPS=200") - cycles("--clock modelled -D STEPS=100") == 700);
}

}  // namespace
}  // namespace ptxlab::test

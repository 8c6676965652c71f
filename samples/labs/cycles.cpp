// What one instruction costs: its latency, its throughput, and the pipe that it needs.
#include <cmath>

#include "ptxlab/jit/measure.hpp"
#include "samples/labs/lab.hpp"

namespace ptxlab::labs {
namespace {

const std::vector<std::string> lab_forms = {"fma.rn.f32",
                                            "fma.rn.f16x2",
                                            "fma.rn.f64",
                                            "lop3.b32",
                                            "mad.lo.s32",
                                            "mul.hi.u64",
                                            "ex2.approx.ftz.f32",
                                            "shfl.sync.bfly.b32",
                                            "div.approx.ftz.f32",
                                            "div.rn.f32",
                                            "div.rn.f64",
                                            "sqrt.rn.f32",
                                            "div.u32",
                                            "div.u64"};

/// The cycles for each of `size` dependent `fma`s, by the kernel's own clock.
double time_chain(Lab& lab) {
  const auto cycles_of = [&](std::uint64_t steps) {
    LaunchRecipe launch{"chain",
                        1,
                        32,
                        {"i64[1]", "f32[32]=1", "0.5"},
                        {{"STEPS", std::to_string(steps)}},
                        {.clock = cpu_device::Clock::modelled}};
    return (lab.has_gpu() ? lab.run_on_gpu(launch) : lab.run(launch)).result().value(0);
  };
  return (cycles_of(2 * lab.size) - cycles_of(lab.size)) / static_cast<double>(lab.size);
}

}  // namespace

void cycles(Lab& lab) {
  lab.need_hopper();
  lab.use(kernels::cycles_cu);
  lab.say("Question",
          "An instruction has two costs. Its latency is how long the next instruction waits for "
          "its result. Its throughput is how many lanes an SM can start in a cycle. Which of them "
          "limits a kernel?");
  const CostTable table = lab.costs([&] { return jit::measure_forms(lab.context, lab_forms); });
  lab.show_source("chain");
  const double step = lab.figure("chain_cycles", time_chain(lab));
  lab.say("Method",
          fmt::format("Time a chain at two lengths, and take the slope, so that the cost of "
                      "reading the clock drops out. "
                      "That gives {:.1f} cycles for each fma, {}. 'ptxlab explain fma.rn.f32 "
                      "--show' prints a stricter benchmark, and the machine code that proves it.",
                      step, lab.has_gpu() ? lab.measured() : lab.modelled()));

  Table costs{"Measured on the " + table.card,
              {"form", "latency in cycles", "lanes per cycle", "SASS instructions",
               "chains to fill an SM", "pipes"},
              Plot::bars,
              {1, 2}};
  for (const std::string& form : lab_forms) {
    const FormCost& cost = table.forms.at(form);
    const double latency = lab.figure("latency: " + form, cost.latency_cycles.value_or(0));
    const double lanes = lab.figure("lanes: " + form, cost.lanes_per_cycle.value_or(0));
    std::string pipes;
    for (const auto& [pipe, load] : cost.pipes) pipes += (pipes.empty() ? "" : ", ") + pipe;
    if (latency > 0 && lanes > 0)
      costs.rows.push_back(
          {form, latency, lanes, cost.opcodes.size(), std::ceil(latency * lanes / 32), pipes});
  }
  lab.add(costs);
  lab.say("Little's law",
          "Latency times throughput, over 32 lanes, is the number of independent chains that keep "
          "an SM busy. "
          "They can be in different warps or in the same one. Forms on different pipes overlap, "
          "until the four schedulers are the limit.");

  Table rare{"Rare paths, measured on the " + table.card,
             {"form", "ordinary operands", "rare operands"},
             Plot::bars,
             {1, 2}};
  bool is_slower = true;
  for (const auto& [form, operands] : {std::pair("div.rn.f32", "subnormal operands"),
                                       {"div.rn.f64", "subnormal operands"},
                                       {"sqrt.rn.f32", "subnormal operands"}}) {
    const auto& others = table.forms.at(form).other_operands;
    const double ordinary = lab.figure(std::string("latency: ") + form);
    const double slow =
        others.contains(operands) ? others.at(operands).latency_cycles.value_or(0) : 0;
    rare.rows.push_back({fmt::format("{}, {}", form, operands), ordinary, slow});
    is_slower &= slow > ordinary;
  }
  lab.add(rare);

  const double fma = lab.figure("latency: fma.rn.f32");
  lab.claim(std::abs(step - fma) < 0.25 * fma,
            "The simple chain gives the latency that the proved benchmark does.");
  lab.claim(fma * lab.figure("lanes: fma.rn.f32") / 32 >= 7.5,
            "One chain of fma leaves most of an SM idle.");
  lab.claim(
      lab.figure("latency: div.rn.f32") > 8 * fma &&
          lab.figure("lanes: div.approx.ftz.f32") > lab.figure("lanes: div.rn.f32"),
      "A correctly rounded division costs many fmas, and an approximate one has more throughput.");
  lab.claim(is_slower, "The time of a division or a square root depends on its operands.");
  lab.suggest(
      "Predict the latency of 'mul.f32 t, x, a; ex2.approx.ftz.f32 x, t;' from 'ptxlab explain', "
      "then give that text to 'ptxlab measure'. "
      "What does 'ptxlab annotate samples/kernels/matmul.cu --gpu h100-sxm' say limits its inner "
      "loop?");
}

}  // namespace ptxlab::labs

// Turns the slopes of benchmarks into latencies, throughputs and pipes.
#include <fmt/format.h>

#include <map>

#include "jit/measure/figures.hpp"
#include "jit/measure/patterns.hpp"
#include "jit/measure/runner.hpp"
#include "ptx/gpu/instruction_cost.hpp"
#include "ptx/ir/opcode_table.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/locate.hpp"
#include "ptx/support/parallel.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/jit/measure.hpp"
#include "ptxlab/jit/toolkit.hpp"

namespace ptxlab::jit {
namespace measure {
namespace {

struct Pipe {
  const char* name;
  const char* form;  ///< One that needs this pipe and no other.
};

/// Closing instructions are like the first. Constants keep them from competing for the register
/// file's ports.
constexpr std::array<Pipe, 6> pipes = {
    {{"alu", "lop3.b32 x, x, a, 0x12345678, 0x2d;"},
     {"imad", "mad.lo.s32 x, x, a, 12345;"},
     {"fp64", "add.rn.f64 x, x, 1.5;"},
     {"sfu", "ex2.approx.ftz.f32"},
     {"lsu", "shfl.sync.bfly.b32"},
     {"tensor", "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16"}}};
constexpr double issue_cycles = 0.25;  ///< An SM has four schedulers.
constexpr unsigned most_companions = 128;
constexpr std::size_t mix_attempts = 3;

struct Timed {
  Slope latency;
  Slope interval;
};

struct Job {
  Candidate candidate;
  FormCost cost;
  std::map<std::string, Timed> timed;  ///< By the name of its operands; ordinary ones have none.
  Benchmark latency;                   ///< These two keep only their plans and proofs.
  Benchmark throughput;
  double dividend_closers = 0;
  std::map<std::string, double> loads;  ///< On each pipe, closing instructions included.
};

std::optional<std::pair<Operands, std::string>> slow_operands(const Candidate& candidate) {
  const Subject& subject = candidate.subject;
  if (subject.opcode == ir::Opcode::match) return {{Operands::distinct, "32 different values"}};
  if (!candidate.reference.branches ||
      ir::isa::info(subject.opcode).category != ir::isa::Category::math)
    return {};
  if (ir::is_float(subject.sources[0].type)) return {{Operands::slow, "subnormal operands"}};
  return {};
}

class Campaign {
 public:
  Campaign(const Context& context, MeasureProgress progress)
      : card_(context.device().name()),
        arch_(full_architecture(context.device().compute_capability())),
        runner_(context),
        progress_(std::move(progress)) {}

  std::map<std::string, FormCost, std::less<>> run(const std::vector<Request>& wanted) {
    std::vector<Request> requests;
    requests.reserve(pipes.size() + wanted.size());
    for (const Pipe& pipe : pipes) requests.push_back({pipe.form});
    for (const Request& request : wanted) {
      if (request.is_exact || subjects_of(request.name)[0].reason.empty())
        requests.push_back(request);
    }
    jobs_.resize(requests.size());
    in_batches(requests.size(), 320,
               [&](const std::vector<std::size_t>& batch) { time_batch(requests, batch); });
    if (interval_of(jobs_[0]) <= 0)
      fail(ErrorKind::unsupported, "the closing instruction could not be timed: {}",
           jobs_[0].cost.reason);
    find_pipes();

    std::map<std::string, FormCost, std::less<>> forms;
    for (std::size_t i = pipes.size(); i < jobs_.size(); ++i) {
      const Candidate& candidate = jobs_[i].candidate;
      if (requests[i].is_exact ||
          (candidate.refusal.empty() && !candidate.subject.statements.empty()))
        forms[requests[i].name] = conclude(jobs_[i]);
    }
    return forms;
  }

 private:
  /// Neighbours are alike, so each batch takes items from all over to even out their work.
  void in_batches(std::size_t count, std::size_t most,
                  const std::function<void(const std::vector<std::size_t>&)>& work) {
    const std::size_t cores = std::min<std::size_t>(usable_cores(), (count + 15) / 16);
    const std::size_t batches =
        count == 0 ? 0 : (count + most * cores - 1) / (most * cores) * cores;
    total_ += batches;
    in_parallel(batches, [&](std::size_t first) {
      std::vector<std::size_t> batch;
      for (std::size_t i = first; i < count; i += batches) batch.push_back(i);
      work(batch);
      const std::scoped_lock lock(mutex_);
      if (progress_) progress_(++done_, total_);
    });
  }

  void time_batch(const std::vector<Request>& requests, const std::vector<std::size_t>& batch) {
    std::vector<std::vector<Subject>> spellings;
    spellings.reserve(batch.size());
    for (const std::size_t i : batch) spellings.push_back(subjects_of(requests[i].name));
    std::vector<Candidate> candidates = assemble_references(spellings, arch_);
    std::vector<Benchmark> benchmarks;
    std::vector<Job*> owners;
    for (std::size_t k = 0; k < batch.size(); ++k) {
      Job& job = jobs_[batch[k]];
      job.candidate = std::move(candidates[k]);
      job.cost.opcodes = job.candidate.reference.opcodes;
      job.cost.reason = why_untimed(job.candidate, arch_);
      if (!job.cost.reason.empty()) continue;
      for (const Goal goal : goals_of(job.candidate.subject)) {
        benchmarks.push_back({&job.candidate, goal});
        owners.push_back(&job);
      }
    }
    find_benchmarks(benchmarks, arch_);
    for (std::size_t k = 0; k < benchmarks.size(); ++k) time(*owners[k], benchmarks[k]);
  }

  void time(Job& job, const Benchmark& benchmark) {
    if (benchmark.goal == Goal::dividend_latency) {
      if (benchmark.is_proved())
        job.timed[std::string(same_divisor)].latency = runner_.run(benchmark);
      job.dividend_closers = benchmark.proof.closers_in_chain;
      return;
    }
    const bool is_latency = benchmark.goal == Goal::latency;
    (is_latency ? job.latency : job.throughput) = {.candidate = benchmark.candidate,
                                                   .goal = benchmark.goal,
                                                   .plan = benchmark.plan,
                                                   .proof = benchmark.proof};
    if (!benchmark.is_proved()) return;
    const auto slope = is_latency ? &Timed::latency : &Timed::interval;
    job.timed[""].*slope = runner_.run(benchmark);
    if (const auto slow = slow_operands(job.candidate))
      job.timed[slow->second].*slope = runner_.run(benchmark, slow->first);
  }

  static double interval_of(const Job& job) {
    return job.timed.contains("") ? job.timed.at("").interval.cycles : 0;
  }

  /// Forms that differ only in a comparison or a rounding mode are run together once.
  static std::string likeness_of(const Job& job) {
    std::vector<std::string> stems;
    for (const std::string& opcode : job.candidate.reference.opcodes) {
      const bool is_wide = contains(opcode, "64") || contains(opcode, ".WIDE");
      const std::string stem(leading_name(opcode));
      // ptxas may put what it spells as a kind of `IMAD` on either integer pipe.
      stems.push_back(stem == "IMAD" || contains(opcode, ".MMA") ? opcode
                                                                 : stem + (is_wide ? "64" : ""));
    }
    std::ranges::sort(stems);
    return fmt::format("{} {} {:.1f} {:.0f}", join(stems, " "), job.throughput.plan.threads,
                       job.throughput.proof.closers, 10 * std::log(interval_of(job)));
  }

  /// How many of `pipes`, from the first.
  static std::size_t pipes_to_try(const Job& job) {
    const Subject& subject = job.candidate.subject;
    const ir::isa::Category category = ir::isa::info(subject.opcode).category;
    // Companions would leave fewer requests in flight, and seem to share every pipe.
    const bool waits_for_l2 = job.timed.at("").latency.cycles > 150 && !subject.sources.empty() &&
                              !job.candidate.reference.branches && subject.sources[0].space;
    if (waits_for_l2) return 0;
    // Emulated video instructions are many. They get only the load that their throughput needs.
    if (category == ir::isa::Category::video && job.cost.opcodes.size() > 1)
      return job.throughput.proof.closers > 0 ? 1 : 0;
    // A product holds the register file's ports, and so delays any instruction beside it.
    const bool multiplies = std::ranges::any_of(job.cost.opcodes, [](const std::string& opcode) {
      return leading_name(opcode).ends_with("MMA");
    });
    return pipes.size() - (multiplies ? 0 : 1);
  }

  using Group = std::vector<Job*>;
  struct Mix {
    const Group* group;
    std::size_t pipe;
  };

  /// With enough companions their pipe sets the pace, and what a form adds to it is its load. One
  /// form stands for its group. Returns the mixes for which that one had no proof.
  std::vector<Mix> run_mixes(const std::vector<Mix>& mixes, std::size_t attempt) {
    std::vector<Mix> unproved;
    in_batches(mixes.size(), 128, [&](const std::vector<std::size_t>& batch) {
      std::vector<Benchmark> own;
      own.reserve(batch.size());
      for (const std::size_t i : batch) {
        const auto [group, pipe] = mixes[i];
        const Job& job = *group->at(attempt * (group->size() - 1) / (mix_attempts - 1));
        Benchmark& mix = own.emplace_back(Benchmark{&job.candidate, Goal::throughput,
                                                    &jobs_[pipe].candidate, job.throughput.plan});
        mix.plan.companion = &mix.companion->subject;
        mix.plan.companions = static_cast<unsigned>(companions_for(job, pipe));
      }
      find_benchmarks(own, arch_);
      for (std::size_t k = 0; k < batch.size(); ++k) {
        const auto [group, pipe] = mixes[batch[k]];
        const double cycles = own[k].is_proved() ? runner_.run(own[k]).cycles : 0;
        const double load = cycles - own[k].plan.companions * interval_of(jobs_[pipe]);
        const std::scoped_lock lock(mutex_);
        if (own[k].is_proved()) {
          for (Job* job : *group)
            job->loads[pipes.at(pipe).name] = std::min(load, interval_of(*job));
        } else if (group->size() > attempt + 1) {
          unproved.push_back(mixes[batch[k]]);
        }
      }
    });
    return unproved;
  }

  [[nodiscard]] double companions_for(const Job& job, std::size_t pipe) const {
    const double each = interval_of(jobs_[pipe]);
    return std::ceil(
        std::max(1.3 * interval_of(job) / each,
                 2 * job.throughput.proof.issued * issue_cycles / (each - issue_cycles)));
  }

  void find_pipes() {
    std::map<std::string, Group> groups;
    for (Job& job : std::span(jobs_).subspan(pipes.size())) {
      if (interval_of(job) > 0 && !job.candidate.subject.waits &&
          !job.candidate.subject.is_async_product())
        groups[likeness_of(job)].push_back(&job);
    }
    std::vector<Mix> mixes;
    for (const auto& [likeness, group] : groups) {
      for (std::size_t pipe = 0; pipe < pipes_to_try(*group[0]); ++pipe) {
        if (interval_of(jobs_[pipe]) >= 1.5 * issue_cycles &&
            companions_for(*group[0], pipe) <= most_companions)
          mixes.push_back({&group, pipe});
      }
    }
    for (std::size_t attempt = 0; attempt < mix_attempts; ++attempt)
      mixes = run_mixes(mixes, attempt);
  }

  [[nodiscard]] std::optional<double> latency_of(const Slope& slope, double closers) const {
    // Where a loop lies in the instruction cache moves a slope by up to a sixth of a cycle.
    const auto in_halves = [](double cycles) { return std::round(2 * cycles) / 2; };
    const double cycles = slope.cycles - closers * in_halves(jobs_[0].timed.at("").latency.cycles);
    if (slope.cycles <= 0 || cycles < 0.9) return {};
    return cycles < 100 ? in_halves(cycles) : rounded(cycles);
  }

  /// The cycles of one warp's instruction without its closing instructions, or why they are
  /// unknown.
  std::string conclude_throughput(const Job& job, FormCost& cost) const {
    const Proof& proof = job.throughput.proof;
    const Plan& plan = job.throughput.plan;
    if (!proof.objection.empty()) return proof.objection;
    const Timed& timed = job.timed.at("");
    double cycles = timed.interval.cycles;
    if (cycles < 0.9 * issue_cycles) return "the longer loop took no longer";
    const bool has_chain =
        !job.candidate.subject.results.empty() && !job.candidate.subject.is_async_product() &&
        ir::isa::info(job.candidate.subject.opcode).effects.order != ir::Order::barrier;
    if (has_chain && cycles * plan.chains * plan.threads / 32 < 1.25 * timed.latency.cycles)
      return "an SM cannot hold enough chains to hide its latency";

    const double closing = proof.closers * interval_of(jobs_[0]);
    double busiest = (proof.issued - proof.closers) * issue_cycles;
    for (const auto& [pipe, load] : job.loads) {
      const double own = pipe == pipes[0].name ? load - closing : load;
      // Less than this is what any instruction costs its neighbours.
      if (own < std::max(0.44, 0.4 * (cycles - closing))) continue;
      cost.pipes[pipe] = std::round(20 * own) / 20;
      busiest = std::max(busiest, own);
    }
    if (job.candidate.subject.is_async_product()) cost.pipes["tensor"] = rounded(cycles);
    if (proof.closers > 0 && cycles < 1.1 * proof.issued * interval_of(jobs_[0])) {
      const auto alu = job.loads.find(pipes[0].name);
      if (alu == job.loads.end()) return "its closing instructions may set the pace";
      if (cycles < 1.5 * std::max(alu->second, proof.issued * issue_cycles))
        cycles = std::min(cycles, busiest);
    }
    cost.lanes_per_cycle = rounded(32 / std::max(cycles, issue_cycles));
    return {};
  }

  [[nodiscard]] FormCost conclude(const Job& job) const {
    FormCost cost = job.cost;
    if (!cost.reason.empty()) return cost;
    std::string no_latency = job.latency.candidate == nullptr ? "it has no result to wait for"
                                                              : job.latency.proof.objection;
    if (no_latency.empty()) {
      cost.latency_cycles =
          latency_of(job.timed.at("").latency, job.latency.proof.closers_in_chain);
      if (!cost.latency_cycles) no_latency = "nothing is left after its closing instructions";
    }
    const std::string no_throughput = conclude_throughput(job, cost);
    cost.reason = no_latency == no_throughput ? no_latency
                  : no_throughput.empty()     ? "no latency: " + no_latency
                  : no_latency.empty()
                      ? "no throughput: " + no_throughput
                      : fmt::format("no latency: {}; no throughput: {}", no_latency, no_throughput);
    if (!cost.latency_cycles && !cost.lanes_per_cycle) return cost;

    const Timed& timed = job.timed.at("");
    cost.measured_on = card_;
    cost.spread_percent =
        std::round(1000 * std::max(cost.latency_cycles ? timed.latency.spread : 0,
                                   cost.lanes_per_cycle ? timed.interval.spread : 0)) /
        10;
    const std::string chain = cost.latency_cycles ? describe(job.latency) : "";
    const std::string full = cost.lanes_per_cycle ? describe(job.throughput) : "";
    cost.method = chain.empty() || full.empty() || chain == full ? std::max(chain, full)
                                                                 : chain + " / " + full;
    for (const auto& [operands, other] : job.timed) {
      if (operands.empty()) continue;
      cost.other_operands[operands] = {
          latency_of(other.latency, operands == same_divisor ? job.dividend_closers
                                                             : job.latency.proof.closers_in_chain),
          other.interval.cycles > 0 ? std::optional(rounded(32 / other.interval.cycles))
                                    : std::nullopt};
    }
    return cost;
  }

  std::string card_;
  std::string arch_;
  Runner runner_;
  MeasureProgress progress_;
  std::vector<Job> jobs_;  ///< Those of `pipes` come first.
  std::mutex mutex_;
  std::size_t done_ = 0;
  std::size_t total_ = 0;
};

std::string software_of(const Device& device) {
  std::string ptxas;
  for (const ToolkitPart& part : survey_toolkit())
    ptxas += part.name == "ptxas" ? part.version : "";
  const int driver = device.driver().version();
  return fmt::format("a driver for CUDA {}.{}, ptxas {}", driver / 1000, driver % 1000 / 10, ptxas);
}

}  // namespace
}  // namespace measure

CostTable measure_forms(const Context& context, const std::vector<std::string>& patterns,
                        const MeasureProgress& progress) {
  const std::vector<measure::Request> requests = measure::expand(patterns, false);
  locate_program("nvdisasm");
  const Device& device = context.device();
  return {to_string(device.model()), device.name(), measure::software_of(device),
          measure::Campaign(context, progress).run(requests)};
}

}  // namespace ptxlab::jit

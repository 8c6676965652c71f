// Measures the timing model's parameters that the machine's other curves do not show.
#include <algorithm>

#include "jit/measure/figures.hpp"
#include "jit/measure/survey.hpp"
#include "ptxlab/timer.hpp"

namespace ptxlab::jit::measure {
namespace {

double cold_us(const Survey& survey, const Trial& trial) {
  return Timer(survey.context)
      .measure({[&] { survey.launch(trial, trial.count); }}, {.seconds = 0.05, .most_samples = 25})
      .time_us;
}

/// In the SMs' cycles, for one step of the whole grid.
double grid_cycles(const Survey& survey, const Trial& trial) {
  return survey.per_step(trial).nanoseconds * survey.megahertz / 1000;
}

/// Bytes in a cycle on each SM, for random pieces of `piece` bytes.
double random_rate(const Survey& survey, const char* kernel, unsigned sms, double footprint,
                   unsigned piece) {
  return 1024 * 16 /
         grid_cycles(
             survey,
             {kernel, {sms, 1024}, 64, static_cast<unsigned>(footprint / piece), piece / 16});
}

void measure_l2(Survey& survey) {
  const unsigned sms = survey.gpu.sm_count;
  const double footprint = survey.gpu.l2_bytes / 8.0;
  const auto plot = [&](const char* name, const char* kernel, unsigned at_work) {
    survey.plot({"Random pieces of the L2", name, "bytes in a piece", "bytes per cycle on each SM"},
                ladder(32, 512), [&](unsigned piece) {
                  return random_rate(survey, kernel, at_work, footprint, piece);
                });
    return survey.read_off(512);
  };
  const double reads = plot("reads, by every SM", "gather_pieces", sms);
  const double writes = plot("writes, by every SM", "scatter_pieces", sms);
  survey.set("l2_bytes_per_cycle", reads);
  survey.set("l2_common_ratio",
             piece_bytes / survey.cycles({"read_together", {sms, 1024}, 256, 256}) / reads);
  survey.set("l2_write_ratio", writes / reads);
  survey.set("local_write_ratio",
             4096 / grid_cycles(survey, {"local_stores", {sms, 1024}, 1024}) / writes);
  survey.set("port_write_bytes", plot("writes, by one SM", "scatter_pieces", 1));
  survey.set("port_bytes", plot("reads, by one SM", "gather_pieces", 1));
  survey.set("port_request_cycles", 32 / survey.read_off(32));
  survey.set(
      "atomic_sectors",
      1024 / grid_cycles(
                 survey,
                 {"scatter_updates", {sms, 1024}, 32, static_cast<unsigned>(footprint / 32), 1}));
  survey.set("float_atomic_cycles",
             grid_cycles(survey, {"contend_floats", {sms, 32}, 16}) / (32 * sms));
}

/// Opening a page is counted as the bytes that DRAM could have moved meanwhile.
void measure_pages(Survey& survey) {
  const std::map<std::string, double>& found = survey.table.parameters;
  const unsigned sms = survey.gpu.sm_count;
  const auto footprint = static_cast<double>(survey.data.bytes());
  const double missing = 1 - found.at("l2_kept") * survey.gpu.l2_bytes / footprint;
  const double streaming = found.at("dram_one_way_efficiency") *
                           survey.gpu.peak_bytes_per_second() / (1e6 * survey.megahertz * sms);
  const auto slowdown = [&](const char* name, const char* kernel) {
    survey.plot({"Random pieces of DRAM", name, "bytes in a piece", "bytes per cycle on each SM"},
                ladder(32, 512),
                [&](unsigned piece) { return random_rate(survey, kernel, sms, footprint, piece); });
    return streaming / (missing * survey.read_off(64));
  };
  const double reads = std::clamp(slowdown("reads", "gather_pieces"), 1.0, 4.0);
  const double read_page = 64 * (reads - 1) / (1 - reads / 8);
  survey.set("dram_read_page_bytes", read_page);
  const double writes = std::max(slowdown("writes", "scatter_pieces"), 1.0);
  survey.set("dram_write_page_bytes", 64 * std::sqrt(writes * writes - 1));

  const auto sparse = [&](unsigned apart) {
    return grid_cycles(survey, {"sparse_reads", {sms, 1024}, survey.all_pieces / 8, apart});
  };
  survey.table.parameters["dram_fetch_bytes"] = sparse(64) > 1.5 * sparse(32) ? 64 : 32;
}

void measure_queues(Survey& survey) {
  const std::map<std::string, double>& found = survey.table.parameters;
  const unsigned sms = survey.gpu.sm_count;
  const unsigned half = survey.all_pieces / 2 * sms;
  // The further wait at about 60 % of DRAM's rate, with that load and the least.
  const auto loaded = [&](const char* name, bool copies) {
    survey.plot({"Latency of DRAM under load, with one request for each warp", name,
                 "warps on each SM", "cycles"},
                {1, 2, 4, 6, 8, 12, 16, 24, 32}, [&](unsigned warps) {
                  return grid_cycles(
                      survey, {"read_in_turn", {sms, 32 * warps}, 1024, half, copies ? half : 0});
                });
    const double rate = found.at(copies ? "dram_efficiency" : "dram_one_way_efficiency") *
                        survey.gpu.peak_bytes_per_second() / (1e6 * survey.megahertz);
    const auto load_at = [&](const std::array<double, 2>& point) {
      return point[0] * sms * (copies ? 1024 : 512) / point[1] / rate;
    };
    const auto& points = survey.table.curves.back().points;
    const auto busy = std::ranges::min(
        points, {}, [&](const auto& point) { return std::abs(load_at(point) - 0.6); });
    return std::tuple(busy[1] - points[0][1], load_at(busy), load_at(points[0]));
  };
  const auto [read_wait, read_load, least_read_load] = loaded("reading", false);
  const double queue = read_wait / (read_load * read_load - least_read_load * least_read_load);
  survey.set("dram_queue_cycles", queue);
  const auto [wait, load, least] = loaded("copying", true);
  survey.set("dram_turn_cycles",
             (wait - queue * (load * load - least * least)) / ((load - least) / 2));
}

/// A read of as much as the L2 holds must wait for its dirty lines to be written.
void measure_dirty_lines(Survey& survey) {
  const unsigned sms = survey.gpu.sm_count;
  const unsigned count = survey.gpu.l2_bytes / (sms * 1024 * 32);
  const auto after = [&](const char* kernel) {
    std::vector<double> times;
    for (int i = 0; i < 5; ++i) {
      const unsigned pieces = survey.all_pieces / 16 * 8;
      survey.launch(
          {kernel, {sms, 1024}, 0, pieces, 0, survey.data.raw() + survey.data.bytes() / 2}, pieces);
      times.push_back(survey.elapsed({"sparse_reads", {sms, 1024}, 0, 32}, count).nanoseconds);
    }
    return median_of(times);
  };
  const double peak = survey.gpu.peak_bytes_per_second() / 1e9;
  const double bytes = 32.0 * 1024 * sms * count;
  const std::map<std::string, double>& found = survey.table.parameters;
  const double nanoseconds = after("write_global") - after("read_from_l2") +
                             bytes / (found.at("dram_one_way_efficiency") * peak);
  survey.set("l2_dirty", std::min(1.0, (nanoseconds * found.at("dram_efficiency") * peak - bytes) /
                                           survey.gpu.l2_bytes));
}

void measure_clusters(Survey& survey) {
  survey.set(
      "cluster_barrier_latency",
      survey.cycles({"relaxed_cluster_barriers", {.grid = 2, .block = 32, .cluster = 2}, 64}));
  const unsigned sms = survey.gpu.sm_count;
  survey.plot(
      {"SMs that clusters can fill", "with one block on each", "blocks in a cluster", "SMs"},
      ladder(1, 8), [&](unsigned blocks) {
        const LaunchConfig config{.grid = sms / blocks * blocks,
                                  .block = 32,
                                  .shared_bytes = survey.gpu.shared_per_block_optin,
                                  .cluster = blocks};
        std::vector<KernelSpan> spans = survey.spans_of({"spin", config}, 200'000);
        spans.resize(config.grid.x);
        const std::uint64_t first_end = std::ranges::min(spans, {}, &KernelSpan::end_ns).end_ns;
        return static_cast<double>(std::ranges::count_if(
            spans, [&](const KernelSpan& span) { return span.start_ns < first_end; }));
      });
  survey.set("cluster_sms", (survey.read_off(4) + survey.read_off(8)) / 2 / sms);
}

}  // namespace

void measure_sm(Survey& survey) {
  const double arithmetic = survey.table.parameters.at("arithmetic_latency");
  // The branch issues one cycle after the last of eight dependent instructions.
  const double branch = survey.cycles({"short_loop", {1, 32}}) - 7 * arithmetic - 1;
  survey.set("branch_latency", branch);
  // Each further way of `branches` has eight instructions, a test, a jump and two changes of lanes.
  const double way = (survey.cycles({"branches", {1, 32}, 64, 32}) -
                      survey.cycles({"branches", {1, 32}, 64, 16})) /
                     16;
  survey.set("divergence_latency", std::max(branch, (way - 8 * arithmetic - branch) / 2));
  survey.set("fence_latency", survey.cycles({"fences", {1, 32}, 32}));
  survey.plot({"Fetching instructions", "one warp in a loop", "KiB of code", "cycles for each"},
              ladder(8, 64), [&](unsigned kib) {
                return survey.cycles({"long_loops", {1, 32}, 8, kib}) / (63 * kib);
              });
  survey.set("code_kib", survey.last_below(1.5 * survey.read_off(8)));
  survey.set("code_cycles", survey.read_off(64));

  const auto strided = [&](unsigned apart) {
    return survey.cycles({"strided_loads", {1, 1024}, 256, apart}) / 32;
  };
  survey.set("request_cycles", strided(4));
  survey.set("l1_lines_per_cycle", std::round(32 / strided(132)));
  survey.set("launch_us", cold_us(survey, {"store_once", {survey.gpu.sm_count, 256}}));
  constexpr unsigned blocks_on_each = 32;
  survey.plot({"Constants as operands, with every SM at work", "each warp reads all", "bytes",
               "cycles on each SM for 64 bytes"},
              ladder(128, 8 << 10), [&](unsigned bytes) {
                const double us = cold_us(
                    survey,
                    {"walk_operands", {blocks_on_each * survey.gpu.sm_count, 256}, 0, bytes});
                return (us - survey.table.parameters.at("launch_us")) * survey.megahertz /
                       (blocks_on_each * 8 * (bytes / 64.0));
              });
  survey.set("operand_bytes", 2 * survey.last_below(2 * survey.read_off(0)));  // Where it thrashes.
  if (survey.is_hopper) measure_clusters(survey);
}

void measure_memory_system(Survey& survey) {
  measure_l2(survey);
  measure_pages(survey);
  measure_queues(survey);
  measure_dirty_lines(survey);
}

}  // namespace ptxlab::jit::measure

#include <algorithm>

#include "gpu_files.hpp"
#include "ptx/gpu/card.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/cost_table.hpp"
#include "ptxlab/timing_parameters.hpp"

namespace ptxlab {
namespace {

struct Key {
  std::string_view name;
  double TimingParameters::* member;
  double least = 0.01;
  double most = 1e6;
};

constexpr auto keys = std::to_array<Key>({
    {"clock_mhz", &TimingParameters::clock_mhz},
    {"schedulers", &TimingParameters::schedulers, 1, 64},
    {"issue_cycles", &TimingParameters::issue_cycles},
    {"integer_lanes", &TimingParameters::integer_lanes},
    {"multiply_lanes", &TimingParameters::multiply_lanes},
    {"special_lanes", &TimingParameters::special_lanes},
    {"wide_conversion_lanes", &TimingParameters::wide_conversion_lanes},
    {"tensor_flops", &TimingParameters::tensor_flops},
    {"arithmetic_latency", &TimingParameters::arithmetic_latency},
    {"double_latency", &TimingParameters::double_latency},
    {"special_latency", &TimingParameters::special_latency},
    {"tensor_latency", &TimingParameters::tensor_latency},
    {"branch_latency", &TimingParameters::branch_latency, 0},
    {"barrier_latency", &TimingParameters::barrier_latency, 0},
    {"shared_latency", &TimingParameters::shared_latency},
    {"wavefront_cycles", &TimingParameters::wavefront_cycles},
    {"request_cycles", &TimingParameters::request_cycles},
    {"l1_lines_per_cycle", &TimingParameters::l1_lines_per_cycle},
    {"l1_kib", &TimingParameters::l1_kib, 0},
    {"l1_fill_bytes", &TimingParameters::l1_fill_bytes},
    {"l1_latency", &TimingParameters::l1_latency},
    {"l2_latency", &TimingParameters::l2_latency},
    {"l2_bytes_per_cycle", &TimingParameters::l2_bytes_per_cycle},
    {"atomic_cycles", &TimingParameters::atomic_cycles},
    {"dram_latency", &TimingParameters::dram_latency},
    {"dram_queue_cycles", &TimingParameters::dram_queue_cycles, 0},
    {"dram_fetch_bytes", &TimingParameters::dram_fetch_bytes, 32, 64},
    {"dram_gb_per_s", &TimingParameters::dram_gb_per_s},
    {"dram_efficiency", &TimingParameters::dram_efficiency, 0.01, 1},
    {"dram_one_way_efficiency", &TimingParameters::dram_one_way_efficiency, 0.01, 1},
    {"block_latency", &TimingParameters::block_latency, 0},
    {"block_cycles", &TimingParameters::block_cycles, 0},
    {"launch_us", &TimingParameters::launch_us, 0},
    {"link_gb_per_s", &TimingParameters::link_gb_per_s},
    {"pageable_gb_per_s", &TimingParameters::pageable_gb_per_s},
    {"copy_latency_us", &TimingParameters::copy_latency_us, 0},
    {"copy_engines", &TimingParameters::copy_engines},
    {"watts", &TimingParameters::watts},
    {"wgmma_flops", &TimingParameters::wgmma_flops},
    {"wgmma_latency", &TimingParameters::wgmma_latency, 0},
    {"divergence_latency", &TimingParameters::divergence_latency, 0},
    {"barrier_cycles", &TimingParameters::barrier_cycles, 0},
    {"cluster_barrier_latency", &TimingParameters::cluster_barrier_latency, 0},
    {"fence_latency", &TimingParameters::fence_latency, 0},
    {"code_kib", &TimingParameters::code_kib},
    {"code_cycles", &TimingParameters::code_cycles, 0},
    {"constant_kib", &TimingParameters::constant_kib},
    {"constant_latency", &TimingParameters::constant_latency},
    {"constant_cycles", &TimingParameters::constant_cycles},
    {"constant_miss_latency", &TimingParameters::constant_miss_latency},
    {"constant_miss_cycles", &TimingParameters::constant_miss_cycles, 0},
    {"remote_latency", &TimingParameters::remote_latency},
    {"remote_bytes", &TimingParameters::remote_bytes},
    {"cluster_sms", &TimingParameters::cluster_sms, 0.1, 1},
    {"port_request_cycles", &TimingParameters::port_request_cycles, 0},
    {"port_bytes", &TimingParameters::port_bytes},
    {"port_write_bytes", &TimingParameters::port_write_bytes},
    {"bulk_bytes", &TimingParameters::bulk_bytes},
    {"bulk_latency", &TimingParameters::bulk_latency},
    {"l2_write_ratio", &TimingParameters::l2_write_ratio},
    {"local_write_ratio", &TimingParameters::local_write_ratio},
    {"operand_bytes", &TimingParameters::operand_bytes, 64},
    {"dram_turn_cycles", &TimingParameters::dram_turn_cycles, 0},
    {"l2_common_ratio", &TimingParameters::l2_common_ratio},
    {"l2_kept", &TimingParameters::l2_kept, 0.01, 1},
    {"l2_dirty", &TimingParameters::l2_dirty, 0.01, 1},
    {"far_latency", &TimingParameters::far_latency, 0},
    {"atomic_sectors", &TimingParameters::atomic_sectors},
    {"float_atomic_cycles", &TimingParameters::float_atomic_cycles, 0},
    {"dram_read_page_bytes", &TimingParameters::dram_read_page_bytes, 0},
    {"dram_write_page_bytes", &TimingParameters::dram_write_page_bytes, 0},
    {"warp_start_cycles", &TimingParameters::warp_start_cycles, 0},
});
static_assert(keys.size() * sizeof(double) == sizeof(TimingParameters));

void assign(std::string_view line, TimingParameters& parameters) {
  const std::size_t equals = line.find('=');
  const std::string_view name = trim(line.substr(0, equals));
  const auto value = equals == std::string_view::npos
                         ? std::nullopt
                         : parse_number<double>(trim(line.substr(equals + 1)));
  if (!value) fail(ErrorKind::input, "expected NAME = NUMBER or [GPU...]");
  if (name == "version") {
    if (*value != 1) fail(ErrorKind::unsupported, "this ptxlab reads version 1");
    return;
  }
  const auto* key = std::ranges::find(keys, name, &Key::name);
  if (key == keys.end())
    fail(ErrorKind::input, "there is no parameter '{}'; see 'ptxlab model parameters'", name);
  if (!(*value >= key->least && *value <= key->most)) {
    fail(ErrorKind::input, "{} must be from {} to {}", name, key->least, key->most);
  }
  parameters.*key->member = *value;
}

void apply(std::string_view text, std::string_view file_name, const GpuModel& gpu,
           TimingParameters& parameters) {
  TimingParameters of_other_gpus;
  bool applies = true;
  std::size_t number = 0;
  for (std::string_view line : split_lines(text)) {
    line = trim(line.substr(0, line.find('#')));
    concerning(fmt::format("{}:{}: error", file_name, ++number), [&] {
      if (line.starts_with('[') && line.ends_with(']')) {
        applies = false;
        for (const std::string& name : split_words(line.substr(1, line.size() - 2))) {
          applies |= name == gpu.name || gpu_model(name).name == gpu.name;
        }
      } else if (!line.empty()) {
        assign(line, applies ? parameters : of_other_gpus);
      }
    });
  }
}

}  // namespace

std::string_view timing_parameters_text() {
  static const std::string text = [] {
    std::string all(gpu_files::gpus_ini);
    for (const GpuModel& gpu : gpu_models()) {
      const CostTable* table = cost_table(gpu);
      if (table == nullptr || table->parameters.empty()) continue;
      all += fmt::format("\n# Measured on the {}, by 'ptxlab measure --machine'.\n[{}]\n",
                         table->card, gpu.name);
      for (const auto& [name, value] : table->parameters)
        all += fmt::format("{} = {}\n", name, value);
    }
    return all;
  }();
  return text;
}

TimingParameters timing_parameters(const GpuModel& gpu) {
  const TimingParameters nominal{.clock_mhz = gpu.clock_khz / 1e3,
                                 .dram_gb_per_s = gpu.peak_bytes_per_second() / 1e9};
  TimingParameters parameters = nominal;
  const GpuModel& listed = nearest_listed(gpu);
  apply(gpu_files::gpus_ini, "gpus.ini", listed, parameters);
  const CostTable* own = cost_table(gpu);
  const auto take = [&](const CostTable* table) {
    if (table == nullptr) return;
    for (const auto& [name, value] : table->parameters)
      concerning("the table of the " + table->card,
                 [&] { assign(fmt::format("{} = {}", name, value), parameters); });
  };
  if (listed.name != gpu.name) {
    take(cost_table(listed));
    parameters.clock_mhz = nominal.clock_mhz;
    parameters.dram_gb_per_s = nominal.dram_gb_per_s;
  }
  take(own);
  return parameters;
}

TimingParameters timing_parameters(const GpuModel& gpu, std::string_view text,
                                   std::string_view file_name) {
  TimingParameters parameters = timing_parameters(gpu);
  apply(text, file_name, gpu, parameters);
  return parameters;
}

}  // namespace ptxlab

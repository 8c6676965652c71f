// The figures of a GPU that the timing model and the modelled clock work from.
#pragma once

#include <string_view>

#include "ptxlab/gpu_model.hpp"

namespace ptxlab {

/// What the model needs beyond a `GpuModel`. Latencies are in cycles, and rates are for one SM and
/// one cycle. `timing_parameters_text` explains each and gives its source.
struct TimingParameters {
  double clock_mhz = 0;
  double schedulers = 0;
  double issue_cycles = 0;
  double integer_lanes = 0;
  double multiply_lanes = 0;
  double special_lanes = 0;
  double wide_conversion_lanes = 0;
  double tensor_flops = 0;
  double arithmetic_latency = 0;
  double double_latency = 0;
  double special_latency = 0;
  double tensor_latency = 0;
  double branch_latency = 0;
  double barrier_latency = 0;
  double shared_latency = 0;
  double wavefront_cycles = 0;
  double request_cycles = 0;
  double l1_lines_per_cycle = 0;
  double l1_kib = 0;
  double l1_fill_bytes = 0;
  double l1_latency = 0;
  double l2_latency = 0;
  double l2_bytes_per_cycle = 0;
  double atomic_cycles = 0;
  double dram_latency = 0;
  double dram_queue_cycles = 0;
  double dram_fetch_bytes = 0;
  double dram_gb_per_s = 0;
  double dram_efficiency = 0;
  double dram_one_way_efficiency = 0;
  double block_latency = 0;
  double block_cycles = 0;
  double launch_us = 0;
  double link_gb_per_s = 0;
  double pageable_gb_per_s = 0;
  double copy_latency_us = 0;
  double copy_engines = 0;
  double watts = 0;
  // These have a value, so that parameters which a program fills in itself stay whole.
  double wgmma_flops = 4096;
  double wgmma_latency = 64;
  double divergence_latency = 30;
  double barrier_cycles = 2;
  double cluster_barrier_latency = 90;
  double fence_latency = 680;
  double code_kib = 32;
  double code_cycles = 2.2;
  double constant_kib = 2;
  double constant_latency = 28;
  double constant_cycles = 2;
  double constant_miss_latency = 98;
  double constant_miss_cycles = 32;
  double remote_latency = 195;
  double remote_bytes = 16;
  double cluster_sms = 0.91;
  double port_request_cycles = 1;
  double port_bytes = 64;
  double port_write_bytes = 32;
  double bulk_bytes = 105;
  double bulk_latency = 396;
  double l2_write_ratio = 0.46;
  double local_write_ratio = 0.87;
  double operand_bytes = 512;
  double dram_turn_cycles = 0;
  double l2_common_ratio = 1;
  double l2_kept = 1;
  double l2_dirty = 0.47;
  double far_latency = 0;
  double atomic_sectors = 0.33;
  double float_atomic_cycles = 1;
  double dram_read_page_bytes = 44;
  double dram_write_page_bytes = 70;
  double warp_start_cycles = 2;
};

TimingParameters timing_parameters(const GpuModel& gpu);
/// The same after the changes in a parameter file. Throws an `Error` with the line for a bad one.
TimingParameters timing_parameters(const GpuModel& gpu, std::string_view text,
                                   std::string_view file_name);
/// The built-in parameter file.
std::string_view timing_parameters_text();

}  // namespace ptxlab

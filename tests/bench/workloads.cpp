#include "bench_kernels.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/harness/arguments.hpp"
#include "tests/bench/held_out.hpp"
#include "tests/bench/loops.hpp"
#include "tests/bench/workload.hpp"

namespace ptxlab::bench {
namespace {

std::vector<Workload> classic_rows() {
  using namespace kernels;
  using namespace loops;
  // clang-format off
  return {
      {"saxpy", saxpy_cu, 65536, block_size,
       {"f32[2**24]", "f32[2**24]=rand", "f32[2**24]=rand", "f32:2.5", "i32:2**24"}, saxpy},
      {"pi", pi_cu, pi_blocks, block_size, {"f64[64]", "i32:30000000"}, pi, {.relative = 1e-10}},
      {"transpose", transpose_cu, {128, 128}, {32, 8},
       {"f32[4096,4096]", "f32[4096,4096]=rand", "i32:4096"}, transpose, {0, 0}},
      {"sgemm", sgemm_cu, {32, 32}, {16, 16},
       {"f32[512,512]", "f32[512,512]=rand", "f32[512,512]=rand", "i32:512"}, sgemm},
      {"reduce", reduce_cu, reduce_blocks, block_size, {"f32[32768]", "f32[2**23]=rand"}, reduce},
      {"histogram", histogram_cu, histogram_blocks, block_size,
       {"u32[1024,256]", "u32[2**23]=rand", "i32:2**23"}, histogram},
      // Near the set's edge, whether a multiply and an add are fused changes the count.
      {"mandelbrot", mandelbrot_cu, {32, 128}, {32, 8},
       {"i32[1024,1024]", "i32:1024"}, mandelbrot, {}, 0.005},
      // Sums reach 20,000 on the way, and some cancel to almost nothing.
      {"nbody", nbody_cu, 32, block_size,
       {"f32[3,8192]", "f32[3,8192]=rand", "i32:8192"}, nbody, {1e-4, 0.05}},
  };
  // clang-format on
}

std::vector<Workload> studied_rows() {
  using namespace kernels;
  using namespace loops;
  // clang-format off
  return {
      {"spmv", spmv_cu, 1024, block_size,
       {"f32[2**18]", "u32[2**23]=rand", "f32[2**23]=rand", "f32[2**18]=rand", "i32:2**18"}, spmv},
      {"search", search_cu, small_blocks, block_size,
       {"i32[2**19]", "u32[2**18]=3*i", "u32[2**19]=rand", "i32:2**18"}, search},
      {"stencil", stencil_cu, {256, 256}, {16, 16},
       {"f32[4096,4096]", "f32[4096,4096]=rand", "i32:4096"}, stencil},
      {"blur", blur_cu, {64, 256}, {32, 8},
       {"u8[2048,2048]", "u8[2048,2048]=rand", "i32:2048"}, blur},
      {"hash", hash_cu, small_blocks, block_size, {"u32[2**19]", "i32:200"}, hash},
      {"collatz", collatz_cu, small_blocks, block_size, {"i32[2**19]"}, collatz},
      // The kernel's polynomial for the normal distribution is good to about 1e-7.
      {"options", options_cu, large_blocks, block_size,
       {"f32[2**22]", "f32[2**22]=rand", "f32[2**22]=rand"}, options, {1e-4, 1e-4}},
      {"waves", waves_cu, small_blocks, block_size,
       {"f32[2**19]", "f32[2**19]=rand", "i32:16"}, waves, {1e-5, 1e-5}},
      {"gemm_tiles", gemm_tiles_cu, {8, 8}, block_size,
       {"f32[1024,1024]", "f32[1024,1024]=rand", "f32[1024,1024]=rand", "i32:1024"}, sgemm},
      {"butterfly", butterfly_cu, large_blocks, block_size,
       {"f32[2**22]", "f32[2**22]=rand"}, butterfly, {0, 0}},
      {"bitonic", bitonic_cu, small_blocks, block_size, {"u32[2**19]", "u32[2**19]=rand"}, bitonic},
      {"scan", scan_cu, large_blocks, block_size, {"u32[2**22]", "u32[2**22]=rand"}, scan},

      {"bfs_step", bfs_step_cu, 2048, block_size,
       {"i32[2**19]", "u32[2**19]=rand%8", "i32[2**19+1]=6*i+i*i%5", "u32[6*2**19+4]=rand%2**19",
        "i32:2**19", "i32:2"}, bfs_step},
      {"srad", srad_cu, {125, 94}, {16, 16},
       {"f32[1500,2000]", "f32[1500,2000]=1+rand", "i32:1500", "i32:2000", "f32:0.05"}, srad,
       {1e-5, 1e-6}},
      {"lavamd", lavamd_cu, 64, 128,
       {"f32[64,100,4]", "f32[64,100,4]=rand", "u32[64,12]=rand%64", "i32:64", "i32:12", "f32:0.5"},
       lavamd, {1e-5, 1e-3}},
      {"cfd", cfd_cu, 1366, 192,
       {"f32[4,2**18]", "f32[4,2**18]=1+rand/4+4*(i>=3*2**18)",
        "i32[3,2**18]=(i+i*i%509)%2**18-(i%19==0)*2**18", "f32[6,2**18]=rand-0.5", "i32:2**18"},
       cfd, {1e-5, 2e-5}},
      {"conv2d", conv2d_cu, {40, 125}, {32, 8},
       {"f32[1000,1270]", "f32[1000,1270]=rand", "f32[5,5]=rand", "i32:1000", "i32:1270"}, conv2d,
       {2e-6, 0}},
      {"jacobi3d", jacobi3d_cu, {6, 24}, {32, 8},
       {"f32[64,190,190]", "f32[64,190,190]=rand", "i32:190", "i32:190", "i32:64"}, jacobi3d,
       {2e-6, 0}},
      {"covariance", covariance_cu, {19, 19}, {16, 16},
       {"f64[300,300]", "f64[640,300]=rand", "f64[300]=0.49+rand/50", "i32:640", "i32:300"},
       covariance, {1e-12, 1e-14}},
      {"layernorm", layernorm_cu, 512, block_size,
       {"f32[4096,768]", "f32[4096,768]=4*rand-1", "f32[768]=0.5+rand", "f32[768]=rand", "i32:768"},
       layernorm, {1e-5, 1e-5}},
      {"rope", rope_cu, 6144, block_size,
       {"f32[8,512,12,64]", "f32[8,512,12,64]=2*rand-1", "f32[32]=0.75**i", "i32:8*512", "i32:512",
        "i32:12", "i32:64"}, rope, {1e-5, 1e-6}},
      {"attention", attention_cu, {4, 32}, 64,
       {"f32[32,256,32]", "f32[32,256,32]=4*rand-2", "f32[32,256,32]=4*rand-2",
        "f32[32,256,32]=rand", "i32:32", "i32:256"}, attention, {1e-5, 0}},
  };
  // clang-format on
}

}  // namespace

const std::vector<Workload>& workloads() {
  static const std::vector<Workload> all = [] {
    std::vector<Workload> joined;
    const auto add = [&](WorkloadSet set, std::vector<Workload> rows) {
      for (Workload& row : rows) joined.emplace_back(std::move(row)).set = set;
    };
    add(WorkloadSet::classic, classic_rows());
    add(WorkloadSet::studied, studied_rows());
    add(WorkloadSet::held_out, held_out_rows());
    return joined;
  }();
  return all;
}

std::vector<Workload> workloads_in(WorkloadSet set) {
  std::vector<Workload> chosen = workloads();
  std::erase_if(chosen, [=](const Workload& workload) { return workload.set != set; });
  return chosen;
}

std::string name_of(WorkloadSet set) {
  constexpr std::array names = {"classic", "studied", "held_out"};
  return names.at(static_cast<std::size_t>(set));
}

std::string Workload::full_source() const { return std::string(kernels::dialect_h).append(source); }

Arguments Workload::make_arguments() const {
  Arguments values;
  for (const std::string& text : arguments) {
    values.push_back(is_buffer(text) ? make_buffer(text, {}, values.size())
                                     : HostArray{.type = *parse_element_type(leading_name(text)),
                                                 .bytes = make_typed_value(text, {})});
  }
  return values;
}

}  // namespace ptxlab::bench

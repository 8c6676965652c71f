// A driver, CUPTI and NVML in one, for testing the timer's and the sweep's logic without a GPU.
// The CPU device runs the kernels, and their times come from a formula: 5 us, and 0.5 for each
// block, give or take 0.4 %.
//
// SIMULATED_SLOW=K makes every Kth sample take twice as long, at half the clock. SIMULATED_IDLE
// runs no kernel at all. SIMULATED_LOG names a file that gets this process's number for each
// sample. As the driver does, it loads the tool that CUDA_INJECTION64_PATH names.
// SIMULATED_CLOCK gives CUPTI another profiler's clock.
#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>
#include <map>
#include <mutex>
#include <random>
#include <string>
#include <vector>

#include "runtime/harness/timer/cupti.hpp"
#include "tools/exec/cupti_callbacks.hpp"

#pragma GCC visibility push(default)

namespace {

using ptxlab::cupti::KernelRecord;

template <class Function>
Function* inner(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

struct State {
  std::map<CUfunction, std::string> names;
  std::vector<KernelRecord> records;
  std::uint32_t kind = 0;
  std::uint64_t now_ns = std::getenv("SIMULATED_CLOCK") != nullptr
                             ? 1ULL << 59
                             : 1'000'000'000ULL * std::time(nullptr);
  std::uint64_t samples = 0;
  std::minstd_rand random;  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  void (*give_buffer)(std::uint8_t**, std::size_t*, std::size_t*) = nullptr;
  void (*take_buffer)(CUcontext, std::uint32_t, std::uint8_t*, std::size_t, std::size_t) = nullptr;
  void (*subscriber)(void*, std::uint32_t, std::uint32_t, const void*) = nullptr;
  std::uint32_t correlation = 0;
  std::mutex recording;
} state;

/// The calls that a subscriber hears of, by their numbers.
constexpr std::array<std::string_view, 4> traced_calls = {"", "cuModuleLoadData",
                                                          "cuModuleGetFunction", "cuLaunchKernel"};

template <class Parameters, class Call>
CUresult traced(const char* name, const Parameters& parameters, const Call& call) {
  CUresult result = CUDA_SUCCESS;
  ptxlab::cupti::CallbackData data{0, name, &parameters, &result};
  data.correlation = ++state.correlation;
  const std::uint32_t id = std::ranges::find(traced_calls, name) - traced_calls.begin();
  for (; data.is_exit < 2; ++data.is_exit) {
    if (data.is_exit != 0) result = call();
    if (state.subscriber != nullptr)
      state.subscriber(nullptr, ptxlab::cupti::driver_domain, id, &data);
  }
  return result;
}

std::uint64_t slowness() {
  const char* every = std::getenv("SIMULATED_SLOW");
  return every != nullptr && state.samples % std::stoul(every) == 0 ? 2 : 1;
}

CUresult launch(const ptxlab::cupti::LaunchParameters& p) {
  const std::string& name = state.names.at(p.function);
  if (name == "ptxlab_before") {
    ++state.samples;
    if (const char* log = std::getenv("SIMULATED_LOG"))
      std::ofstream(log, std::ios::app) << getpid() << '\n';
  } else if (name == "ptxlab_after") {
    const std::array<std::uint64_t, 2> clocks = {24'000 / slowness(), 16'000};
    cuMemcpyHtoD(*static_cast<CUdeviceptr*>(p.arguments[0]), clocks.data(), sizeof clocks);
  } else if (name != "ptxlab_gate" && std::getenv("SIMULATED_IDLE") == nullptr) {
    const CUresult result = inner<decltype(cuLaunchKernel)>("cuLaunchKernel")(
        p.function, p.grid_x, p.grid_y, p.grid_z, p.block_x, p.block_y, p.block_z, p.shared_bytes,
        p.stream, p.arguments, p.extra);
    if (result != CUDA_SUCCESS) return result;
  }
  const std::uint64_t usual_ns = 5000 + std::uint64_t{500} * p.grid_x * p.grid_y * p.grid_z;
  const std::uint64_t end =
      state.now_ns + slowness() * usual_ns * (996 + state.random() % 9) / 1000;
  const std::scoped_lock lock(state.recording);
  if (state.kind != 0) {
    state.records.push_back({.kind = state.kind,
                             .start = state.now_ns,
                             .end = end,
                             .grid = {p.grid_x, p.grid_y, p.grid_z},
                             .block = {p.block_x, p.block_y, p.block_z},
                             .correlation = state.correlation,
                             .name = name.c_str()});
  }
  state.now_ns = end + 40'000;
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuInit(unsigned flags) {  // NOLINT(readability-inconsistent-declaration-parameter-name)
  if (const char* tool = std::getenv("CUDA_INJECTION64_PATH"))
    reinterpret_cast<int (*)()>(dlsym(dlopen(tool, RTLD_NOW), "InitializeInjection"))();
  return inner<decltype(cuInit)>(__func__)(flags);
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  const auto load = inner<decltype(cuModuleLoadData)>(__func__);
  return traced(__func__, ptxlab::cupti::LoadParameters{reinterpret_cast<void**>(module), image},
                [&] { return load(module, image); });
}

CUresult cuDeviceGetName(char* name, int len, CUdevice /*dev*/) {
  std::strncpy(name, "Simulated GPU", len);
  return CUDA_SUCCESS;
}

/// As ptxas knows no sm_91, sweeps send PTX, which the CPU device needs.
CUresult cuDeviceGetAttribute(int* pi, CUdevice_attribute attrib, CUdevice dev) {
  const std::map<CUdevice_attribute, int> own = {{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
                                                 {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 1},
                                                 {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 4},
                                                 {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1'500'000},
                                                 {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 1 << 20}};
  if (!own.contains(attrib))
    return inner<decltype(cuDeviceGetAttribute)>(__func__)(pi, attrib, dev);
  *pi = own.at(attrib);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* hfunc, CUmodule hmod, const char* name) {
  const auto find = inner<decltype(cuModuleGetFunction)>(__func__);
  const CUresult result =
      traced(__func__, ptxlab::cupti::LookupParameters{reinterpret_cast<void**>(hfunc), hmod, name},
             [&] { return find(hfunc, hmod, name); });
  if (result == CUDA_SUCCESS) state.names[*hfunc] = name;
  return result;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void** arguments, void** extra) {
  const ptxlab::cupti::LaunchParameters parameters{
      kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, arguments, extra};
  return traced(__func__, parameters, [&] { return launch(parameters); });
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuptiActivityRegisterCallbacks(decltype(state.give_buffer) give,
                                   decltype(state.take_buffer) take) {
  state.give_buffer = give;
  state.take_buffer = take;
  return 0;
}

int cuptiActivityEnable(std::uint32_t kind) {
  state.kind = kind;
  return 0;
}

int cuptiActivityDisable(std::uint32_t /*kind*/) { return cuptiActivityEnable(0); }

int cuptiActivityFlushAll(std::uint32_t /*flags*/) {
  const std::scoped_lock lock(state.recording);
  while (!state.records.empty()) {
    std::uint8_t* buffer = nullptr;
    std::size_t size = 0;
    std::size_t most_records = 0;
    state.give_buffer(&buffer, &size, &most_records);
    // CUPTI promises no order.
    const std::size_t count = std::min(state.records.size(), size / sizeof(KernelRecord));
    std::copy_n(state.records.rbegin(), count, reinterpret_cast<KernelRecord*>(buffer));
    state.records.resize(state.records.size() - count);
    state.take_buffer(nullptr, 0, buffer, size, count * sizeof(KernelRecord));
  }
  return 0;
}

int cuptiActivityGetNextRecord(std::uint8_t* bytes, std::size_t used, KernelRecord** record) {
  auto* buffer = reinterpret_cast<KernelRecord*>(bytes);
  *record = *record == nullptr ? buffer : *record + 1;
  return reinterpret_cast<std::uint8_t*>(*record) < bytes + used ? 0 : 12;
}

int cuptiSubscribe(void** /*handle*/, decltype(state.subscriber) subscriber, void* /*self*/) {
  state.subscriber = subscriber;
  return 0;
}

int cuptiEnableCallback(std::uint32_t /*enable*/, void* /*handle*/, std::uint32_t /*domain*/,
                        std::uint32_t /*id*/) {
  return 0;
}

int cuptiGetCallbackName(std::uint32_t /*domain*/, std::uint32_t id, const char** name) {
  if (id >= traced_calls.size()) return 1;
  *name = traced_calls[id].data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
  return 0;
}

int cuptiPCSamplingEnable(void* /*parameters*/) { return 35; }  // Insufficient privileges.

int nvmlInit_v2() { return 0; }
int nvmlDeviceGetHandleByUUID(const char* /*uuid*/, void** /*device*/) { return 0; }
int nvmlDeviceGetCurrentClocksEventReasons(void* /*device*/, std::uint64_t* reasons) {
  *reasons = 0x1 | 0x4;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)

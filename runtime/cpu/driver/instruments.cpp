// The entry point beyond the Driver API.
#include "ptx/support/vector_isa.hpp"
#include "ptxlab/cost_table.hpp"
#include "ptxlab/error.hpp"
#include "runtime/cpu/driver/api.hpp"
#include "runtime/cpu/driver/context.hpp"
#include "runtime/cpu/driver/device.hpp"
#include "runtime/cpu/scheduler/progress.hpp"
#include "runtime/cpu/tier/tiering.hpp"

namespace ptxlab::cpu {
namespace {

void explain(FaultReport* report) { *report = last_fault().report(); }

CUresult change(CUcontext handle, const std::function<void(LaunchSettings&)>& how) {
  return catching([&] { Handles<Context>::get(handle)->change_settings(how); });
}

CUresult set_observer(CUcontext handle, const Observer* observer) {
  return change(handle, [&](LaunchSettings& settings) {
    settings.observer = observer != nullptr ? std::optional(*observer) : std::nullopt;
  });
}

CUresult set_limits(CUcontext handle, const Limits* limits) {
  return change(handle, [&](LaunchSettings& settings) {
    settings.limits = limits != nullptr ? *limits : Limits{};
  });
}

CUresult set_output(CUcontext handle, OutputCallback callback, void* self) {
  return change(handle, [&](LaunchSettings& settings) {
    settings.output = callback;
    settings.output_self = self;
  });
}

CUresult set_schedule_seed(CUcontext handle, const std::uint64_t* seed) {
  return change(handle, [&](LaunchSettings& settings) {
    settings.schedule_seed = seed != nullptr ? std::optional(*seed) : std::nullopt;
  });
}

CUresult set_modelled_clock(CUcontext handle, bool is_modelled) {
  return change(handle, [&](LaunchSettings& settings) {
    // A table that cannot be read is refused here, and not in the middle of a launch.
    if (is_modelled) cost_table(device_model());
    settings.modelled_clock = is_modelled ? &device_model() : nullptr;
  });
}

bool find_allocation(std::uint64_t address, AllocationEvent* allocation) {
  const std::optional<Allocation> found = DeviceMemory::instance().find(address);
  if (found) *allocation = {found->address, found->bytes, found->kind};
  return found.has_value();
}

Gap find_gap(std::uint64_t address) { return DeviceMemory::instance().gap_around(address); }

CUresult set_gpu_model(const char* name) {
  return catching([&] {
    try {
      set_device_model(gpu_model(&deref(name)));
    } catch (const Error& error) {
      refuse(CUDA_ERROR_INVALID_VALUE, error.what());
    }
  });
}

CUresult choose_engine(Engine engine) {
  return catching([&] { set_engine(engine); });
}

const char* vector_isa_name() {
  return vector_isa() == VectorIsa::avx512 ? "AVX-512"
         : vector_isa() == VectorIsa::avx2 ? "AVX2"
                                           : "baseline";
}

constexpr Instruments instruments = {
    explain,           set_observer,       set_limits,      set_output,      Context::cancel_all,
    set_gpu_model,     set_device_threads, device_threads,  vector_isa_name, choose_engine,
    tier_counts,       set_schedule_seed,  find_allocation, progress,        enter_client_call,
    leave_client_call, set_modelled_clock, find_gap};

}  // namespace
}  // namespace ptxlab::cpu

extern "C" [[gnu::visibility("default")]] const ptxlab::cpu::Instruments* ptxlab_cpu_instruments(
    std::uint32_t version) {
  return version == ptxlab::cpu::instruments_version ? &ptxlab::cpu::instruments : nullptr;
}

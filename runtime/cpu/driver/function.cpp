// A kernel's attributes and occupancy.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "ptx/gpu/card.hpp"
#include "runtime/cpu/decode/decode.hpp"
#include "runtime/cpu/driver/api.hpp"
#include "runtime/cpu/driver/device.hpp"
#include "runtime/cpu/driver/module.hpp"
#include "runtime/cpu/driver/registers.hpp"
#include "runtime/cpu/program/passes.hpp"

namespace ptxlab::cpu {
namespace {

/// Decoding a large kernel gets the time limit of a launch, and can be cancelled like one.
std::function<void()> checkpoint_for(const Context* context) {
  using Clock = std::chrono::steady_clock;
  return [limit = context != nullptr ? context->settings().limits.seconds : 0, start = Clock::now(),
          cancels = Context::cancel_count()] {
    if (Context::cancel_count() != cancels)
      throw Fault{FaultKind::cancelled, CUDA_ERROR_LAUNCH_TIMEOUT,
                  "loading the kernel was cancelled"};
    if (limit > 0 && std::chrono::duration<double>(Clock::now() - start).count() > limit) {
      throw Fault{FaultKind::timeout, CUDA_ERROR_LAUNCH_TIMEOUT,
                  fmt::format("loading the kernel passed the time limit of {} s", limit)};
    }
  };
}

}  // namespace

Function::Function(std::shared_ptr<const LoadedModule> code, std::uint32_t function,
                   const Module* owner, std::shared_ptr<Function> library_kernel)
    : context(owner != nullptr ? owner->context : nullptr),
      module(owner != nullptr ? owner->handle : nullptr),
      loaded(std::move(code)),
      index(function),
      signature(ir::signature_of(definition())),
      kernel_(std::move(library_kernel)) {}

const Program& Function::program() {
  std::call_once(decoded_, [this] {
    if (kernel_ && kernel_->loaded == loaded) {
      kernel_->program();
      program_ = kernel_->program_;
    } else {
      program_ = std::make_shared<Program>(decode(*loaded, index, checkpoint_for(context.get())));
    }
    versions_ = std::make_shared<KernelVersions>(program_);
  });
  return *program_;
}

int Function::setting(Setting Function::* which) const {
  const int own = this->*which;
  return own < 0 && kernel_ ? kernel_->setting(which) : own;
}

int Function::cluster_setting(unsigned which) const {
  if (const auto& compiled = definition().required_cluster; compiled && which < 3)
    return (*compiled)[which];
  const int own = cluster_settings_[which];
  return own >= 0 ? own : kernel_ ? kernel_->cluster_setting(which) : 0;
}

std::shared_ptr<KernelVersions> Function::versions() {
  return may_compile(program()) ? versions_ : nullptr;
}

std::uint32_t Function::max_block_threads() const {
  std::uint64_t threads = device_model().max_threads_per_block;
  for (const auto& bound : {definition().max_block, definition().required_block}) {
    if (bound) threads = std::min(threads, std::uint64_t{(*bound)[0]} * (*bound)[1] * (*bound)[2]);
  }
  return threads;
}

std::uint32_t Function::registers() {
  std::call_once(counted_, [this] {
    registers_ = kernel_ ? kernel_->registers() : count_registers(*loaded, index);
  });
  return registers_;
}

bool Function::has_registers_for(std::uint32_t block_threads) {
  // ptxas keeps to a kernel's launch bounds.
  if (block_threads <= largest_fitting_block_ || definition().max_block ||
      definition().required_block) {
    return true;
  }
  const std::uint32_t budget = register_budget(block_threads);
  const bool fits = budget == device_model().max_registers_per_thread ||
                    most_likely_registers(program()) <= budget || registers() <= budget;
  if (fits) largest_fitting_block_ = block_threads;
  return fits;
}

std::uint32_t Function::max_dynamic_shared_bytes() {
  if (const int chosen = setting(&Function::dynamic_shared_limit_); chosen >= 0) return chosen;
  const std::uint32_t limit = device_model().shared_per_block;
  return limit - std::min(limit, program().static_shared_bytes);
}

OccupancyQuery Function::occupancy_query(std::uint32_t block_threads,
                                         std::size_t dynamic_shared_bytes,
                                         std::uint32_t registers) {
  const int preferred = setting(&Function::carveout_);
  return {
      .block_threads = block_threads,
      .registers = registers,
      .shared_bytes =
          program().static_shared_bytes +
          static_cast<std::uint32_t>(std::min<std::size_t>(dynamic_shared_bytes, INT32_MAX)),
      .carveout_percent = preferred < 0 ? std::nullopt : std::optional<std::uint32_t>(preferred),
      .barriers = std::max(program().barriers, 1U)};
}

std::uint32_t Function::blocks_per_sm(std::uint32_t block_threads,
                                      std::size_t dynamic_shared_bytes) {
  if (block_threads > max_block_threads() || dynamic_shared_bytes > max_dynamic_shared_bytes())
    return 0;
  return occupancy(device_model(),
                   occupancy_query(block_threads, dynamic_shared_bytes, registers()))
      .blocks_per_sm;
}

int Function::attribute(CUfunction_attribute which) {
  switch (which) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      // A GPU leaves `.reqntid` out of this.
      return std::min(definition().max_block ? max_block_threads() : UINT32_MAX,
                      largest_block(registers()));
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return program().static_shared_bytes;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return loaded->constant_bytes();
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return program().frame_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return registers();
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return loaded->target();
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return compute_capability(device_model());
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return max_dynamic_shared_bytes();
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return setting(&Function::carveout_);
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET:
      return std::ranges::count(definition().directives, "explicitcluster", &ir::Directive::name) !=
                     0
                 ? 1
                 : 0;
    default:
      require(which >= 0 && which < CU_FUNC_ATTRIBUTE_MAX, "there is no such kernel attribute");
      return which >= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH
                 ? cluster_setting(which - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH)
                 : 0;
  }
}

void Function::set_attribute(CUfunction_attribute which, int value) {
  if (which == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
    require(value >= -1 && value <= 100, "the carve-out is a percentage, or -1");
    carveout_ = value;
    return;
  }
  if (which >= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH && which < CU_FUNC_ATTRIBUTE_MAX) {
    const unsigned place = which - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH;
    require(value >= 0 && (which != CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE ||
                           value <= CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING),
            "the value is out of range");
    require(place >= 3 || !definition().required_cluster || value == cluster_setting(place),
            "the kernel was compiled for clusters of another size");
    cluster_settings_[place] = value;
    return;
  }
  require(which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, "that attribute cannot be set");
  const std::uint32_t fixed = program().static_shared_bytes;
  if (value < 0 || std::int64_t{value} + fixed > device_model().shared_per_block_optin) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           fmt::format("{} dynamic and {} static bytes of shared memory are more than the {}'s "
                       "{} for a block",
                       value, fixed, device_model().name, device_model().shared_per_block_optin));
  }
  dynamic_shared_limit_ = value;
}

void Function::describe_parameter(std::size_t parameter, std::size_t* offset,
                                  std::size_t* bytes) const {
  require(parameter < signature.parameters.size(), "the kernel has no such parameter");
  deref(offset) = signature.parameters[parameter].offset;
  give(bytes, signature.parameters[parameter].size);
}

}  // namespace ptxlab::cpu

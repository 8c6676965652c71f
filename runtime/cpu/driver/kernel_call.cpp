#include "runtime/cpu/driver/kernel_call.hpp"

#include <fmt/format.h>

#include <cstring>

#include "runtime/cpu/driver/agent.hpp"
#include "runtime/cpu/driver/cluster.hpp"
#include "runtime/cpu/driver/device.hpp"
#include "runtime/cpu/driver/library.hpp"
#include "runtime/cpu/driver/registers.hpp"
#include "runtime/cpu/scheduler/run_grid.hpp"

namespace ptxlab::cpu {
namespace {

/// Keeps a launch's kernel alive, and counts the launch as pending until it has run or is dropped.
struct QueuedLaunch {
  QueuedLaunch(std::shared_ptr<Function> kernel, std::shared_ptr<Context> owner)
      : function(std::move(kernel)), context(std::move(owner)) {
    ++context->pending_launches;
  }
  ~QueuedLaunch() { --context->pending_launches; }

  std::shared_ptr<Function> function;
  std::shared_ptr<Context> context;
  GridLaunch launch;
};

void check_extent(const char* what, Index3 size, const std::array<std::uint32_t, 3>& most) {
  if (size.x - 1 < most[0] && size.y - 1 < most[1] && size.z - 1 < most[2]) return;
  refuse(CUDA_ERROR_INVALID_VALUE,
         fmt::format("the {} is {} x {} x {}; the {} allows 1 x 1 x 1 to {} x {} x {}", what,
                     size.x, size.y, size.z, device_model().name, most[0], most[1], most[2]));
}

void check_shape(Function& function, const LaunchRequest& request) {
  const GpuModel& gpu = device_model();
  const Index3 block = request.block;
  check_extent("grid", request.grid, gpu.max_grid);
  check_extent("block", block, gpu.max_block);
  const std::uint32_t threads = block.x * block.y * block.z;
  if (threads > function.max_block_threads()) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           fmt::format("the block has {} threads; {} at most {}", threads,
                       threads > gpu.max_threads_per_block ? "a block can have"
                                                           : "the kernel's launch bounds allow",
                       function.max_block_threads()));
  }
  if (const auto& required = function.definition().required_block;
      required && *required != std::array{block.x, block.y, block.z}) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           fmt::format("the kernel's '.reqntid' needs a block of {} x {} x {}", (*required)[0],
                       (*required)[1], (*required)[2]));
  }
  if (!function.has_registers_for(threads)) {
    refuse(
        CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
        fmt::format("the block has {} threads; the kernel uses {} registers, so on the {} a block "
                    "can have at most {}. Use a smaller block, or give the kernel "
                    "__launch_bounds__({})",
                    threads, function.registers(), gpu.name, largest_block(function.registers()),
                    threads));
  }
  const std::uint32_t fixed = function.program().static_shared_bytes;
  if (fixed > gpu.shared_per_block) {
    refuse(
        CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
        fmt::format(
            "the kernel declares {} bytes of shared memory; the {} allows {}, unless it is dynamic",
            fixed, gpu.name, gpu.shared_per_block));
  }
  if (request.shared_bytes > function.max_dynamic_shared_bytes()) {
    refuse(
        CUDA_ERROR_INVALID_VALUE,
        fmt::format(
            "the launch asks for {} bytes of dynamic shared memory, and the kernel's limit is {}; "
            "opting in raises it, to {} on the {}",
            request.shared_bytes, function.max_dynamic_shared_bytes(),
            gpu.shared_per_block_optin - fixed, gpu.name));
  }
}

void check_runnable(Function& function) {
  const std::optional<Refusal>& refusal = function.program().refusal;
  if (!refusal) return;
  Fault fault{.kind = refusal->kind,
              .code = refusal->kind == FaultKind::unsupported ? CUDA_ERROR_NOT_SUPPORTED
                                                              : CUDA_ERROR_INVALID_PTX,
              .cause = refusal->cause,
              .site = refusal->site,
              .kernel = function.definition().name};
  function.loaded->describe(fault);
  throw Fault(std::move(fault));
}

void copy_packed(std::vector<std::byte>& parameters, void** extra) {
  const void* buffer = nullptr;
  const std::size_t* size = nullptr;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else {
      require(extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE, "'extra' has an unknown key");
      size = static_cast<const std::size_t*>(extra[1]);
    }
  }
  if (parameters.empty()) return;
  require(buffer != nullptr && size != nullptr, "'extra' needs a buffer and its size");
  // The end may be padded, as that of a struct of the parameters would be.
  if (*size < parameters.size() || *size > round_up(parameters.size(), 16)) {
    refuse(
        *size < parameters.size() ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
        fmt::format("'extra' has {} bytes, and the kernel's parameters take {}", *size,
                    parameters.size()));
  }
  std::memcpy(parameters.data(), buffer, parameters.size());
}

std::vector<std::byte> gather_parameters(const ptx::Signature& signature,
                                         const LaunchRequest& request) {
  if (signature.size > device_model().max_parameter_bytes) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           fmt::format("the kernel's parameters take {} bytes; the {} allows {}", signature.size,
                       device_model().name, device_model().max_parameter_bytes));
  }
  std::vector<std::byte> parameters(signature.size);
  require(request.arguments == nullptr || request.extra == nullptr,
          "both 'kernelParams' and 'extra' are given");
  if (request.extra != nullptr) {
    copy_packed(parameters, request.extra);
    return parameters;
  }
  for (std::size_t i = 0; i < signature.parameters.size(); ++i) {
    require(request.arguments != nullptr && request.arguments[i] != nullptr,
            "an argument is missing");
    std::memcpy(parameters.data() + signature.parameters[i].offset, request.arguments[i],
                signature.parameters[i].size);
  }
  return parameters;
}

/// The most blocks that the GPU model would hold at once.
std::uint64_t resident_blocks(Function& function, const LaunchRequest& request) {
  const GpuModel& gpu = device_model();
  const auto [x, y, z] = request.block;
  // Each SM holds one block whatever the registers, so a small grid need not wait for ptxas.
  const bool is_small =
      std::uint64_t{request.grid.x} * request.grid.y * request.grid.z <= gpu.sm_count;
  const OccupancyQuery query = function.occupancy_query(
      x * y * z, request.shared_bytes,
      request.cooperative && !is_small ? function.registers() : fewest_registers);
  return std::uint64_t{gpu.sm_count} * std::max(occupancy(gpu, query).blocks_per_sm, 1U);
}

void check_cooperative(Function& function, const LaunchRequest& request) {
  const std::uint64_t blocks = std::uint64_t{request.grid.x} * request.grid.y * request.grid.z;
  const std::uint64_t resident = resident_blocks(function, request);
  if (blocks <= resident) return;
  refuse(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
         fmt::format(
             "a cooperative grid must be resident at once; it has {} blocks, and the {} holds {}",
             blocks, device_model().name, resident));
}

/// The CPU device runs these, because programs rely on it.
std::string caveat_of(const LoadedModule& module) {
  // CUDA 13 compiles for nothing older, so for an older model that target is not the user's fault.
  constexpr unsigned oldest_target = 75;
  if (module.target() > std::max<unsigned>(module.capability(), oldest_target)) {
    return fmt::format("the PTX is for sm_{}, so the {} (sm_{}) would not load it", module.target(),
                       device_model().name, module.capability());
  }
  // ptxlab's own commands go on after a fault, and only a watched program is to blame for that.
  if (agent().context_started != nullptr && Context::has_forgotten_fault())
    return "an earlier kernel faulted, after which a GPU gives the process no new context";
  return {};
}

}  // namespace

CUevent apply_attribute(const CUlaunchAttribute& attribute, LaunchRequest& request) {
  const CUlaunchAttributeValue& value = attribute.value;
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: request.cooperative = value.cooperative != 0; break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      request.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
      break;
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
      refuse(CUDA_ERROR_NOT_SUPPORTED, "kernels cannot update graphs on the CPU device");
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT: return value.programmaticEvent.event;
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT: return value.launchCompletionEvent.event;
    default:
      require(attribute.id <= CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING,
              "there is no such launch attribute");
  }
  return nullptr;
}

LaunchRequest request_of(const CUlaunchConfig& c, CUfunction function) {
  return {function,
          {c.gridDimX, c.gridDimY, c.gridDimZ},
          {c.blockDimX, c.blockDimY, c.blockDimZ},
          c.sharedMemBytes};
}

KernelCall make_kernel_call(const std::shared_ptr<Context>& context, const LaunchRequest& request) {
  KernelCall call{request, find_function(request.function, context)};
  Function& function = *call.function;
  if (function.context != context) {
    refuse(CUDA_ERROR_INVALID_HANDLE, "the kernel was loaded in another context");
  }
  check_runnable(function);
  check_shape(function, request);
  if (request.cooperative) check_cooperative(function, request);
  call.parameters = gather_parameters(function.signature, request);
  call.request.arguments = call.request.extra = nullptr;
  return call;
}

void issue_launch(const Stream& stream, KernelCall call) {
  static std::atomic<std::uint64_t> launches = 0;
  const LaunchRequest& request = call.request;
  const auto queued = std::make_shared<QueuedLaunch>(std::move(call.function), stream.context);
  Function& function = *queued->function;
  GridLaunch& launch = queued->launch;
  launch.module = function.loaded.get();
  launch.program = &function.program();
  launch.kernel = function.index;
  launch.grid = grid_of(function, request);
  if (const std::optional<Index3> cluster = cluster_of(function, request);
      cluster && launch.program->uses_clusters) {
    launch.cluster = *cluster;
    launch.is_explicit_cluster = true;
  }
  launch.block = request.block;
  launch.dynamic_shared_bytes = request.shared_bytes;
  launch.parameters = std::move(call.parameters);
  launch.cooperative = request.cooperative;
  launch.host = stream.context.get();
  launch.settings = stream.context->settings();
  launch.threads = device_threads();
  if (launch.program->has_stack) launch.stack_limit = stream.context->limit(CU_LIMIT_STACK_SIZE);
  launch.id = ++launches;
  if (launch.settings.observer) launch.caveat = caveat_of(*function.loaded);
  launch.sm_count = device_model().sm_count;
  launch.warps_per_sm = device_model().max_threads_per_sm / warp_size;
  // Only blocks that can wait for each other are ever resident beyond one for each worker.
  launch.resident_clusters =
      request.cooperative || launch.program->waits_for_blocks
          ? std::max<std::uint64_t>(resident_blocks(function, request) / launch.cluster_blocks(), 1)
          : launch.threads;
  // Only the interpreter keeps a running count of instructions.
  if (launch.settings.limits.warp_instructions == 0) launch.versions = function.versions();
  launch.work = stream.context->order.add(*stream.state, {.kind = QueueEvent::Kind::launch});
  stream.context->submit(stream, [queued] {
    if (std::optional<Fault> fault = run_grid(queued->launch)) throw Fault(std::move(*fault));
  });
}

}  // namespace ptxlab::cpu

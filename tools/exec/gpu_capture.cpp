#include "tools/exec/gpu_capture.hpp"

#include <cudaTypedefs.h>

#include "ptx/support/shared_library.hpp"
#include "ptx/syntax/parser.hpp"
#include "runtime/wrapper/device_choice.hpp"
#include "tools/exec/gpu_code.hpp"

namespace ptxlab::jit {
namespace {

/// The wrapper's table would start the driver and pick a context, and here the program does both.
template <class Pointer, class... Arguments>
CUresult call_driver(const char* name, Arguments... arguments) {
  static const SharedLibrary& driver = *new SharedLibrary(nvidia_driver_name());
  const auto function = reinterpret_cast<Pointer>(driver.find(name));
  return function != nullptr ? function(arguments...) : CUDA_ERROR_NOT_SUPPORTED;
}

void require_success(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  const char* name = "an unknown error";
  call_driver<PFN_cuGetErrorName_v6000>("cuGetErrorName", result, &name);
  fail(ErrorKind::usage, "{} failed with {}", action, name);
}

/// Without this, waiting for a stream would spoil a graph that another stream is recording.
class RelaxedThread {
 public:
  RelaxedThread() { exchange(); }
  RelaxedThread(const RelaxedThread&) = delete;
  RelaxedThread& operator=(const RelaxedThread&) = delete;
  ~RelaxedThread() { exchange(); }

 private:
  void exchange() {
    call_driver<PFN_cuThreadExchangeStreamCaptureMode_v10010>("cuThreadExchangeStreamCaptureMode",
                                                              &mode_);
  }

  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

CUresult wait_for(CUstream stream) {
  const RelaxedThread relaxed;
  return call_driver<PFN_cuStreamSynchronize_v2000>("cuStreamSynchronize", stream);
}

std::optional<capture::Extent> mapping_at(CUdeviceptr address) {
  CUdeviceptr base = 0;
  std::size_t bytes = 0;
  if (call_driver<PFN_cuMemGetAddressRange_v3020>("cuMemGetAddressRange_v2", &base, &bytes,
                                                  address) != CUDA_SUCCESS ||
      address - base >= bytes)
    return {};
  return capture::Extent{base, bytes};
}

CUdeviceptr reservation_at(CUdeviceptr address) {
  CUdeviceptr start = 0;
  call_driver<PFN_cuPointerGetAttribute_v4000>("cuPointerGetAttribute", &start,
                                               CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address);
  return start;
}

/// With `cuMemMap`, one buffer can span several mappings of a reserved range.
std::optional<capture::Extent> gpu_allocation_at(std::uint64_t address) {
  std::optional<capture::Extent> found = mapping_at(address);
  const CUdeviceptr reservation = found ? reservation_at(address) : 0;
  if (!found || reservation == 0) return found;
  const auto join = [&](std::uint64_t beside) {
    const auto more = reservation_at(beside) == reservation ? mapping_at(beside) : std::nullopt;
    if (more) found = {std::min(found->address, more->address), found->bytes + more->bytes};
    return more.has_value();
  };
  while (join(found->end()) || join(found->address - 1)) {
  }
  return found;
}

std::string_view packed_arguments(void** extra) {
  const char* block = nullptr;
  std::size_t bytes = 0;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) block = static_cast<const char*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) bytes = *static_cast<const std::size_t*>(extra[1]);
  }
  return {block, block != nullptr ? bytes : 0};
}

std::vector<std::string> arguments_of(const GpuLaunchCall& call, const ptx::Signature& kernel) {
  if (call.arguments == nullptr)
    return arguments_in(call.extra != nullptr ? packed_arguments(call.extra) : "", kernel);
  std::vector<std::string> arguments(kernel.parameters.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (call.arguments[i] == nullptr) fail(ErrorKind::usage, "its launch lacks an argument");
    arguments[i].assign(static_cast<const char*>(call.arguments[i]), kernel.parameters[i].size);
  }
  return arguments;
}

std::optional<capture::Extent> find_variable(const GpuImage& image, CUfunction function,
                                             const std::string& name) {
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  const RelaxedThread relaxed;
  auto* module = static_cast<CUmodule>(image.handle);
  if (module == nullptr) {
    require_success(call_driver<PFN_cuFuncGetModule_v11000>("cuFuncGetModule", &module, function),
                    "finding its module");
  }
  const CUresult result = image.is_library
                              ? call_driver<PFN_cuLibraryGetGlobal_v12000>(
                                    "cuLibraryGetGlobal", &address, &bytes,
                                    static_cast<CUlibrary>(image.handle), name.c_str())
                              : call_driver<PFN_cuModuleGetGlobal_v3020>(
                                    "cuModuleGetGlobal_v2", &address, &bytes, module, name.c_str());
  if (result == CUDA_ERROR_NOT_FOUND) return {};
  require_success(result, "finding the variable " + name);
  return capture::Extent{address, bytes};
}

}  // namespace

bool is_into_graph(const GpuLaunchCall& call) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return call_driver<PFN_cuStreamIsCapturing_v10000>("cuStreamIsCapturing", call.stream, &status) !=
             CUDA_SUCCESS ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

Capturer::Draft begin_gpu_capture(const Capturer& capturer, const GpuFunction& function,
                                  const GpuLaunchCall& call) {
  NativeCode code;
  if (function.image) code = code_for_gpu(function.image->bytes(), capturer.settings().sm);
  try {
    if (!code.ptx.empty()) ir::parse(code.ptx);
  } catch (const Error&) {
    if (code.cubin.empty()) throw;
    code.ptx.clear();  // It is newer than ptxlab, but a GPU can still replay the machine code.
  }
  capture::Capture capture{.kernel = function.name,
                           .config = call.config,
                           .ptx = std::move(code.ptx),
                           .cubin = std::move(code.cubin)};
  capture.arguments = arguments_of(call, signature_in(capture));
  require_success(wait_for(call.stream), "the work before it");
  const auto read = [stream = call.stream](std::uint64_t address, std::string& bytes) {
    const RelaxedThread relaxed;
    require_success(call_driver<PFN_cuMemcpyAsync_v4000>(
                        "cuMemcpyAsync", reinterpret_cast<CUdeviceptr>(bytes.data()),
                        CUdeviceptr{address}, bytes.size(), stream),
                    "reading its memory");
    require_success(wait_for(stream), "reading its memory");
  };
  return capturer.begin(
      std::move(capture),
      [&](const std::string& name) { return find_variable(*function.image, call.function, name); },
      {gpu_allocation_at, read});
}

bool await_launch(const GpuLaunchCall& call) { return wait_for(call.stream) == CUDA_SUCCESS; }

}  // namespace ptxlab::jit

#include "tests/bench/runner.hpp"

#ifdef PTXLAB_HAS_OPENCL
#include <CL/cl.h>

#include <array>
#include <bit>

#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::bench {
namespace {

void check(cl_int status, std::string_view call) {
  if (status != CL_SUCCESS) fail(ErrorKind::unsupported, "{} returned {}", call, status);
}

template <class Raw>
using Owned = std::shared_ptr<std::remove_pointer_t<Raw>>;

/// Calls one of the functions that return an object, and take the address of a status last.
template <class Raw, class... Parameters, class... Values>
Owned<Raw> create(std::string_view what, Raw (*make)(Parameters...), cl_int (*release)(Raw),
                  Values... values) {
  cl_int status = CL_SUCCESS;
  Raw raw = make(values..., &status);
  check(status, what);
  return {raw, release};
}

/// Calls one of the `clGet...Info` functions for a string.
template <class Query, class... Values>
std::string text_of(Query query, Values... values) {
  std::size_t size = 0;
  check(query(values..., 0, nullptr, &size), "a query");
  std::string text(size, '\0');
  check(query(values..., size, text.data(), nullptr), "a query");
  return text.substr(0, text.find('\0'));
}

class OnOpenCl : public Prepared {
 public:
  OnOpenCl(cl_device_id device, const Workload& workload, const Arguments& arguments)
      : device_(device),
        workload_(workload),
        local_{workload.block.x, workload.block.y, workload.block.z},
        global_{workload.grid.x * local_[0], workload.grid.y * local_[1],
                workload.grid.z * local_[2]},
        context_(create("clCreateContext", clCreateContext, clReleaseContext, nullptr, 1U, &device,
                        nullptr, nullptr)),
        queue_(create("clCreateCommandQueue", clCreateCommandQueue, clReleaseCommandQueue,
                      context_.get(), device, 0U)) {
    for (const HostArray& argument : arguments) add_argument(argument);
  }

  void load() override {
    build(device_, workload_);
    for (cl_uint i = 0; i < arguments_.size(); ++i) {
      check(clSetKernelArg(kernel_.get(), i, arguments_[i].size(), arguments_[i].data()),
            "clSetKernelArg");
    }
  }

  void run() override {
    check(clEnqueueNDRangeKernel(queue_.get(), kernel_.get(), 3, nullptr, global_.data(),
                                 local_.data(), 0, nullptr, nullptr),
          "clEnqueueNDRangeKernel");
    check(clFinish(queue_.get()), "clFinish");
  }

  void read_result(HostArray& result) override {
    check(clEnqueueReadBuffer(queue_.get(), buffers_.front().get(), CL_TRUE, 0, result.bytes.size(),
                              result.bytes.data(), 0, nullptr, nullptr),
          "clEnqueueReadBuffer");
  }

 private:
  void build(cl_device_id device, const Workload& workload) {
    const std::string source = workload.full_source();
    const char* text = source.c_str();
    const auto program = create("clCreateProgramWithSource", clCreateProgramWithSource,
                                clReleaseProgram, context_.get(), 1U, &text, nullptr);
    if (clBuildProgram(program.get(), 1, &device, "", nullptr, nullptr) != CL_SUCCESS) {
      throw Error(ErrorKind::input,
                  text_of(clGetProgramBuildInfo, program.get(), device, CL_PROGRAM_BUILD_LOG));
    }
    kernel_ = create("clCreateKernel", clCreateKernel, clReleaseKernel, program.get(),
                     workload.name.c_str());
  }

  void add_argument(const HostArray& argument) {
    if (argument.shape.empty()) return arguments_.push_back(argument.bytes);
    buffers_.push_back(create("clCreateBuffer", clCreateBuffer, clReleaseMemObject, context_.get(),
                              CL_MEM_COPY_HOST_PTR, argument.bytes.size(),
                              const_cast<std::byte*>(argument.bytes.data())));
    const auto handle = std::bit_cast<std::array<std::byte, sizeof(cl_mem)>>(buffers_.back().get());
    arguments_.emplace_back(handle.begin(), handle.end());
  }

  cl_device_id device_;
  const Workload& workload_;
  std::vector<std::vector<std::byte>> arguments_;
  std::array<std::size_t, 3> local_;
  std::array<std::size_t, 3> global_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  std::vector<Owned<cl_mem>> buffers_;
  Owned<cl_kernel> kernel_;
};

}  // namespace

std::vector<Runner> opencl_runners() {
  if (cpu_device::vector_isa() == "AVX2") {
    // So that the peers have the same instructions.
    setenv("CL_CONFIG_CPU_TARGET_ARCH", "core-avx2", 0);
    setenv("POCL_KERNELLIB_NAME", "avx2", 0);
    setenv("POCL_LLVM_CPU_NAME", "haswell", 0);
  }
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  check(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");

  std::vector<Runner> runners;
  for (cl_platform_id platform : platforms) {
    cl_device_id device = nullptr;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr) != CL_SUCCESS) continue;
    const std::string name = text_of(clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    runners.push_back(
        {name == "Portable Computing Language" ? "PoCL" : std::string(leading_name(name)),
         fmt::format("{} {}, on {}", name, text_of(clGetDeviceInfo, device, CL_DRIVER_VERSION),
                     text_of(clGetDeviceInfo, device, CL_DEVICE_NAME)),
         [device](const Workload& workload, const Arguments& arguments) {
           return std::make_unique<OnOpenCl>(device, workload, arguments);
         }});
  }
  return runners;
}

}  // namespace ptxlab::bench

#else

std::vector<ptxlab::bench::Runner> ptxlab::bench::opencl_runners() { return {}; }

#endif

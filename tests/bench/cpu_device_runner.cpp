#include <fmt/core.h>

#include "ptx/support/strings.hpp"
#include "ptxlab/ptxlab.hpp"
#include "tests/bench/runner.hpp"

namespace ptxlab::bench {
namespace {

class OnCpuDevice : public Prepared {
 public:
  OnCpuDevice(const Workload& workload, const Arguments& arguments, cpu_device::Engine engine,
              unsigned threads)
      : workload_(workload), engine_(engine), threads_(threads), addresses_(arguments.size()) {
    for (const HostArray& argument : arguments) {
      if (argument.shape.empty()) {
        arguments_.push_back({argument.bytes.data(), argument.bytes.size()});
        continue;
      }
      buffers_.emplace_back(context_, argument.bytes);
      const CUdeviceptr& address = addresses_[arguments_.size()] = buffers_.back().raw();
      arguments_.push_back({&address, sizeof address});
    }
  }

  void translate() override {
    ptx_ = jit::compile(workload_.full_source(), {.arch = "sm_80"}).ptx();
  }

  void load() override { kernel_ = Module(context_, ptx_).kernel(workload_.name); }

  void run() override {
    cpu_device::set_engine(engine_);
    cpu_device::set_threads(threads_);
    kernel_->launch_with({workload_.grid, workload_.block}, arguments_);
    context_.synchronize();
  }

  void read_result(HostArray& result) override { buffers_.front().download(result.bytes); }

 private:
  Context context_{Device("cpu")};
  const Workload& workload_;
  cpu_device::Engine engine_;
  unsigned threads_;
  std::string ptx_;
  std::optional<Kernel> kernel_;
  std::vector<Buffer<std::byte>> buffers_;
  std::vector<CUdeviceptr> addresses_;
  std::vector<Argument> arguments_;
};

}  // namespace

Runner cpu_device_runner(std::string name, cpu_device::Engine engine, unsigned threads) {
  cpu_device::set_threads(threads);
  return {std::move(name),
          fmt::format("the CPU device, {}, {}, {}",
                      engine == cpu_device::Engine::interpreter ? "interpreter only"
                      : engine == cpu_device::Engine::compiled  ? "compiled"
                                                                : "both tiers",
                      count_of(cpu_device::threads(), "thread"), cpu_device::vector_isa()),
          [engine, threads](const Workload& workload, const Arguments& arguments) {
            return std::make_unique<OnCpuDevice>(workload, arguments, engine, threads);
          }};
}

}  // namespace ptxlab::bench

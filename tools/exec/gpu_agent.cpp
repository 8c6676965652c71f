// What NVIDIA's driver loads into each process under `ptxlab exec --device gpu`, because
// `CUDA_INJECTION64_PATH` names it. It subscribes to CUPTI, and reports the kernels that run.
#include <atomic>
#include <chrono>
#include <thread>

#include "ptx/image/image.hpp"
#include "ptx/support/files.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/harness/timer/cupti.hpp"
#include "tools/exec/cupti_callbacks.hpp"
#include "tools/exec/gpu_capture.hpp"

namespace ptxlab::jit {
namespace {

using namespace std::chrono_literals;

enum class Role : std::uint8_t {
  none,
  load_module,
  load_module_file,
  load_library,
  load_library_file,
  unload,
  alias,
  lookup,
  launch,
  launch_cooperative,
  launch_extended,
  begin_graph,
  wait,
};

struct Watched {
  Role role = Role::none;
  bool has_own_default_stream = false;  ///< A null stream means the thread's.
};

Watched watched_as(std::string_view call) {
  static const std::map<std::string_view, Role> roles = {
      {"cuModuleLoadData", Role::load_module},
      {"cuModuleLoadDataEx", Role::load_module},
      {"cuModuleLoadFatBinary", Role::load_module},
      {"cuModuleLoad", Role::load_module_file},
      {"cuLibraryLoadData", Role::load_library},
      {"cuLibraryLoadFromFile", Role::load_library_file},
      {"cuModuleUnload", Role::unload},
      {"cuLibraryUnload", Role::unload},
      {"cuLibraryGetModule", Role::alias},
      {"cuKernelGetFunction", Role::alias},
      {"cuModuleGetFunction", Role::lookup},
      {"cuLibraryGetKernel", Role::lookup},
      {"cuLaunchKernel", Role::launch},
      {"cuLaunchCooperativeKernel", Role::launch_cooperative},
      {"cuLaunchKernelEx", Role::launch_extended},
      {"cuStreamBeginCapture", Role::begin_graph},
      {"cuStreamBeginCaptureToGraph", Role::begin_graph},
      {"cuCtxSynchronize", Role::wait},
      {"cuStreamSynchronize", Role::wait},
      {"cuEventSynchronize", Role::wait},
      {"cuMemcpyDtoH", Role::wait}};
  const auto found = roles.find(call.substr(0, call.find('_')));
  return {found != roles.end() ? found->second : Role::none, call.ends_with("_ptsz")};
}

template <class Parameters>
const Parameters& parameters_of(const cupti::CallbackData& data) {
  return *static_cast<const Parameters*>(data.parameters);
}

GpuLaunchCall launch_call(const Watched& watched, const cupti::CallbackData& data) {
  GpuLaunchCall call;
  if (watched.role == Role::launch_extended) {
    const auto& p = parameters_of<cupti::ExtendedLaunchParameters>(data);
    if (p.config == nullptr) return call;
    const CUlaunchConfig& c = *p.config;
    call = {p.function,
            {{c.gridDimX, c.gridDimY, c.gridDimZ},
             {c.blockDimX, c.blockDimY, c.blockDimZ},
             c.sharedMemBytes},
            c.hStream,
            p.arguments,
            p.extra};
    for (const CUlaunchAttribute& each : std::span(c.attrs, c.attrs != nullptr ? c.numAttrs : 0)) {
      const CUlaunchAttributeValue& value = each.value;
      if (each.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        call.config.cooperative = value.cooperative != 0;
      if (each.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && value.clusterDim.x != 0)
        call.config.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    }
  } else {
    const auto& p = parameters_of<cupti::LaunchParameters>(data);
    const bool cooperative = watched.role == Role::launch_cooperative;
    call = {p.function,
            {.grid = {p.grid_x, p.grid_y, p.grid_z},
             .block = {p.block_x, p.block_y, p.block_z},
             .shared_bytes = p.shared_bytes,
             .cooperative = cooperative},
            p.stream,
            p.arguments,
            cooperative ? nullptr : p.extra};
  }
  if (call.stream == nullptr && watched.has_own_default_stream) call.stream = CU_STREAM_PER_THREAD;
  return call;
}

GpuImage loaded_image(Role role, const cupti::CallbackData& data) {
  const auto& [handle, source] = parameters_of<cupti::LoadParameters>(data);
  GpuImage image{.handle = *handle,
                 .is_library = is_one_of(role, Role::load_library, Role::load_library_file)};
  if (is_one_of(role, Role::load_module_file, Role::load_library_file)) {
    image.copy = read_file(static_cast<const char*>(source));
    return image;
  }
  if (role == Role::load_library) {
    const auto& p = parameters_of<cupti::LibraryParameters>(data);
    for (const CUlibraryOption option : std::span(p.options, p.count)) {
      if (option == CU_LIBRARY_BINARY_IS_PRESERVED) image.borrowed = source;
    }
  }
  if (image.borrowed == nullptr) image.copy = ir::image_at(source);
  return image;
}

class GpuAgent {
 public:
  explicit GpuAgent(AgentLink& link) : link_(link), functions_(link), capturer_(link) {}

  void subscribe(void (*callback)(void*, std::uint32_t, std::uint32_t, const void*),
                 void (*take)(CUcontext, std::uint32_t, std::uint8_t*, std::size_t, std::size_t)) {
    void* subscriber = nullptr;
    cupti::check(cupti::invoke("cuptiSubscribe", &subscriber, callback, this));
    const auto enable = [&](std::uint32_t domain, std::uint32_t id) {
      cupti::check(cupti::invoke("cuptiEnableCallback", 1U, subscriber, domain, id));
    };
    enable(cupti::resource_domain, cupti::module_loaded_id);
    for (std::uint32_t id = 1; id < watched_.size(); ++id) {
      const char* name = nullptr;
      if (cupti::invoke("cuptiGetCallbackName", cupti::driver_domain, id, &name) != 0) continue;
      watched_[id] = watched_as(name != nullptr ? name : "");
      if (watched_[id].role != Role::none) enable(cupti::driver_domain, id);
    }
    cupti::record_kernels(take);
    link_.send(AgentMessage::gpu_process, true);
  }

  void on_callback(std::uint32_t domain, std::uint32_t id, const void* details) {
    if (domain == cupti::resource_domain && id == cupti::module_loaded_id) {
      const cupti::ModuleResource& module =
          *static_cast<const cupti::ResourceData*>(details)->module;
      return functions_.add_cubin({module.cubin, module.bytes});
    }
    // The agent's own calls of the driver come back here.
    if (domain != cupti::driver_domain || id >= watched_.size() || thread_.is_busy) return;
    const auto& data = *static_cast<const cupti::CallbackData*>(details);
    data.is_exit != 0 ? on_exit(watched_[id], data) : on_entry(watched_[id], data);
  }

  void on_records(std::uint8_t* buffer, std::size_t used) {
    std::vector<GpuLaunchMessage> launches;
    cupti::for_each_kernel(buffer, used, [&](const cupti::KernelRecord& r) {
      launches.push_back(
          {functions_.id_of(r.correlation, r.name != nullptr ? r.name : "?"),
           {r.grid[0], r.grid[1], r.grid[2]},
           {r.block[0], r.block[1], r.block[2]},
           r.dynamic_shared_bytes,
           {r.registers, r.static_shared_bytes, r.local_bytes},
           r.start != 0 && r.end >= r.start ? std::optional(r.end - r.start) : std::nullopt,
           r.start,
           r.graph_node != 0});
    });
    recorded_ += launches.size();
    if (!launches.empty() && link_.is_own_process())
      link_.send(AgentMessage::gpu_launches, launches);
  }

  /// So that a process which is killed loses little.
  void flush_often() {
    for (std::unique_lock lock(flushing_); !has_ended_; lock.lock()) {
      cupti::invoke("cuptiActivityFlushAll", 0U);
      lock.unlock();
      std::this_thread::sleep_for(200ms);
    }
  }

  void finish() {
    if (!link_.is_own_process()) return;
    const std::scoped_lock lock(flushing_);
    has_ended_ = true;
    cupti::invoke("cuptiActivityFlushAll", 1U);  // Even of kernels that are still running.
    if (recorded_ < launched_ && !has_graphs_) {
      note(
          fmt::format("{} of a process's launches left no record. CUPTI serves one tool at a "
                      "time, so the program may have a profiler of its own.",
                      with_commas(launched_ - recorded_)));
    }
    link_.send(AgentMessage::gpu_process, false);
  }

  void note(const std::string& text) { link_.send(AgentMessage::note, text); }

 private:
  using Clock = std::chrono::steady_clock;
  struct ThreadState {
    bool is_busy;
    Capturer::Draft* draft;  ///< Between the entry and the exit of a launch.
  };

  void as_agent(const std::function<void()>& work) {
    thread_.is_busy = true;
    work();
    thread_.is_busy = false;
  }

  void on_entry(const Watched& watched, const cupti::CallbackData& data) {
    if (watched.role == Role::unload) return functions_.remove_image(parameters_of<void*>(data));
    if (watched.role == Role::begin_graph) has_graphs_ = true;
    if (!is_launch(watched.role) || link_.settings().draft_folder.empty()) return;
    const GpuLaunchCall call = launch_call(watched, data);
    const auto function = functions_.launching(call.function, data.symbol, data.correlation);
    if (!function) return;
    as_agent([&] {
      if (is_into_graph(call) || !capturer_.is_due(function->id, function->name)) return;
      capturer_.attempt(function->name, [&] {
        thread_.draft = new Capturer::Draft(begin_gpu_capture(capturer_, *function, call));
      });
    });
  }

  void on_exit(const Watched& watched, const cupti::CallbackData& data) {
    const Role role = watched.role;
    const CUresult result = *data.result;
    if (is_launch(role)) {
      end_launch(launch_call(watched, data), data);
    } else if (role == Role::wait) {
      flush_if_cheap();
    }
    if (result != CUDA_SUCCESS) {
      // Libraries try loads and lookups that may fail, but not these.
      if (is_launch(role) || role == Role::wait)
        link_.send(AgentMessage::call_failed, ExecError{data.function, result});
    } else if (role >= Role::load_module && role <= Role::load_library_file) {
      functions_.add_image(loaded_image(role, data));
    } else if (is_one_of(role, Role::alias, Role::lookup)) {
      const auto& p = parameters_of<cupti::LookupParameters>(data);
      role == Role::alias ? functions_.add_alias(*p.found, p.within)
                          : functions_.add_function(*p.found, p.within, p.name);
    }
  }

  void end_launch(const GpuLaunchCall& call, const cupti::CallbackData& data) {
    const std::unique_ptr<Capturer::Draft> draft(std::exchange(thread_.draft, nullptr));
    const bool has_started = *data.result == CUDA_SUCCESS;
    if (has_started) {
      functions_.launching(call.function, data.symbol, data.correlation);
      launched_.fetch_add(1, std::memory_order_relaxed);
    }
    if (!draft) return;
    as_agent([&] {
      capturer_.attempt(draft->capture.kernel,
                        [&] { capturer_.end(*draft, !has_started || !await_launch(call)); });
    });
  }

  /// Python's forked workers end with `_exit`, which runs no handler. They wait for their kernels
  /// first, so records go out after a wait, for as long as that takes a small share of the time.
  void flush_if_cheap() {
    const std::uint64_t launched = launched_;
    if (launched == recorded_ && !has_graphs_) return;
    const std::unique_lock lock(flushing_, std::try_to_lock);
    const Clock::time_point now = Clock::now();
    if (!lock || has_ended_ || now < paid_until_) return;
    cupti::invoke("cuptiActivityFlushAll", 0U);
    paid_until_ = std::max(paid_until_, now - 1s) + 100 * (Clock::now() - now);
  }

  static bool is_launch(Role role) { return role >= Role::launch && role <= Role::launch_extended; }

  static inline thread_local ThreadState thread_{};
  AgentLink& link_;
  GpuFunctions functions_;
  Capturer capturer_;
  std::array<Watched, 2048> watched_{};  ///< By CUPTI's number of the call.
  std::atomic<std::uint64_t> launched_ = 0;
  std::atomic<std::uint64_t> recorded_ = 0;
  std::atomic<bool> has_graphs_ = false;
  std::mutex flushing_;
  Clock::time_point paid_until_;
  bool has_ended_ = false;
};

GpuAgent* gpu_agent = nullptr;

/// Whatever goes wrong here, the program must run as it would have.
template <class Action>
bool guarded(std::string_view lack, const Action& action) {
  try {
    action();
    return true;
  } catch (const std::exception& error) {
    gpu_agent->note(fmt::format("{}: {}.", lack, error.what()));
    return false;
  }
}

void start_gpu_agent() {
  AgentLink* link = AgentLink::open();
  if (link == nullptr) return;
  gpu_agent = new GpuAgent(*link);
  const bool has_started = guarded("A process could not be followed", [] {
    gpu_agent->subscribe(
        [](void* /*self*/, std::uint32_t domain, std::uint32_t id, const void* details) {
          guarded("Some code was not seen", [&] { gpu_agent->on_callback(domain, id, details); });
        },
        [](CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t used) {
          guarded("Some launches were lost", [&] { gpu_agent->on_records(buffer, used); });
          delete[] buffer;
        });
  });
  if (!has_started) return;
  std::atexit([] { guarded("Some launches were lost", [] { gpu_agent->finish(); }); });
  start_quiet_thread([] { guarded("Some launches were lost", [] { gpu_agent->flush_often(); }); });
}

}  // namespace
}  // namespace ptxlab::jit

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  static std::once_flag once;
  std::call_once(once, ptxlab::jit::start_gpu_agent);
  return 1;
}

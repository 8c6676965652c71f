#include "tools/python/launch/launcher.hpp"

#include <cstring>

#include "ptx/image/image.hpp"
#include "ptx/support/fail.hpp"
#include "runtime/harness/output_capture.hpp"
#include "runtime/harness/timer/sampler.hpp"
#include "runtime/wrapper/kernel_names.hpp"

namespace ptxlab::python {
namespace {

/// Gives each array its address in a launch, with a copy of those that are somewhere else.
class Staging {
 public:
  Staging(Arguments& arguments, const Stream& stream, std::optional<int> gpu)
      : stream_(stream), regions_(arguments.regions(gpu)) {
    for (const Region& region : regions_) upload(region);
    for (std::size_t i = 0; i < regions_.size(); ++i) {
      for (const Use* use : regions_[i].uses) place(*use, copy_of(*use, i).raw(), arguments);
    }
    for (const Use& use : arguments.uses) {
      if (use.array.gpu == gpu) place(use, use.array.address, arguments);
    }
  }

  /// After the launch has ended.
  void copy_back() const {
    for (const bool is_read_only : {false, true}) {
      for (std::size_t i = 0; i < regions_.size(); ++i) {
        for (const Use* use : regions_[i].uses) {
          if (use->array.is_read_only == is_read_only) download(*use, copy_of(*use, i));
        }
      }
    }
  }

  std::vector<Memory> copies;  ///< One for each region, and then of tensor maps.

 private:
  void upload(const Region& region) {
    const Memory& copy = copies.emplace_back(stream_.context(), MemoryKind::device, region.bytes);
    if (region.gpu == on_host)
      return copy.write({reinterpret_cast<const std::byte*>(region.address), region.bytes},
                        &stream_);
    std::vector<std::byte> bytes(region.bytes);
    read_memory(region.gpu, region.address, bytes);
    copy.write(bytes, &stream_);
    stream_.synchronize();
  }

  static void download(const Use& use, const Memory& copy) {
    const Array& array = use.array;
    if (array.gpu == on_host && !array.is_read_only)
      return copy.read({reinterpret_cast<std::byte*>(array.address), array.bytes});
    std::vector<std::byte> bytes(array.bytes);
    copy.read(bytes);
    update(array, bytes, use.parameter->label);
  }

  [[nodiscard]] Memory copy_of(const Use& use, std::size_t region) const {
    return {stream_.context(),
            copies[region].raw() + use.array.address - regions_[region].address,
            use.array.bytes,
            {}};
  }

  void place(const Use& use, CUdeviceptr address, Arguments& arguments) {
    std::byte* const slot = &arguments.bytes[use.offset];
    if (use.array.map) {
      const CUtensorMap map = concerning(use.parameter->label, [&] {
        return tensor_map({stream_.context(), address, use.array.bytes, {}}, *use.array.map);
      });
      if (use.parameter->declared.size == sizeof map) {
        std::memcpy(slot, &map, sizeof map);
        return;
      }
      const Memory& copy = copies.emplace_back(stream_.context(), MemoryKind::device, sizeof map);
      copy.write(std::as_bytes(std::span(&map, 1)), &stream_);
      stream_.synchronize();
      address = copy.raw();
    }
    std::memcpy(slot, &address, sizeof address);
  }

  const Stream& stream_;
  std::vector<Region> regions_;
};

void submit(const Kernel& kernel, const LaunchConfig& config, const Arguments& arguments) {
  std::vector<Argument> values;
  values.reserve(kernel.signature()->parameters.size());
  for (const ir::Parameter& parameter : kernel.signature()->parameters)
    values.push_back({&arguments.bytes[parameter.offset], parameter.size});
  kernel.launch_with(config, values);
}

/// Later work in `second` waits for what is in `first` now.
void order(const Context& context, CUstream first, CUstream second) {
  if (first == second) return;
  const Event event(context, CU_EVENT_DISABLE_TIMING);
  event.record(Stream::borrow(context, first));
  Stream::borrow(context, second).wait(event);
}

std::uint32_t side_of(const char* what, nb::handle value, nb::handle whole) {
  const Py_ssize_t side = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (side >= 1 && side <= INT32_MAX) return side;
  PyErr_Clear();
  fail(ErrorKind::usage, "the {} must be an integer from 1 to 2^31 - 1, or up to three, and is {}",
       what, nb::repr(whole).c_str());
}

/// The options of a launch that its `LaunchConfig` does not hold.
struct Keywords {
  void read(std::string_view name, nb::handle value, LaunchConfig& config) {
    bool is_valid = true;
    if (name == "shared") {
      is_valid = nb::try_cast(value, config.shared_bytes);
    } else if (name == "stream") {
      stream = value;
    } else if (name == "cluster") {
      if (!value.is_none()) config.cluster = extent_of("cluster", value);
    } else if (name == "cooperative" || name == "programmatic") {
      is_valid =
          nb::try_cast(value, name == "cooperative" ? config.cooperative : config.programmatic);
    } else if (name == "timeout") {
      is_valid = value.is_none() || (nb::try_cast(value, timeout_seconds) && timeout_seconds >= 0);
    } else {
      throw nb::type_error(
          fmt::format("launch() got an unexpected keyword argument '{}'", name).c_str());
    }
    if (!is_valid)
      fail(ErrorKind::usage, "{}={} is of the wrong type, or out of range", name,
           nb::repr(value).c_str());
  }

  nb::handle stream = Py_None;
  double timeout_seconds = 0;
};

}  // namespace

Dim3 extent_of(const char* what, nb::handle value) {
  const bool is_sequence = PyTuple_Check(value.ptr()) || PyList_Check(value.ptr());
  const std::size_t count = is_sequence ? nb::len(value) : 0;
  if (count == 0 || count > 3) return side_of(what, value, value);
  std::array<std::uint32_t, 3> sides = {1, 1, 1};
  for (std::size_t i = 0; i < count; ++i)
    sides[i] = side_of(what, PySequence_Fast_GET_ITEM(value.ptr(), i), value);
  return {sides[0], sides[1], sides[2]};
}

void print_output(const std::string& text) {
  if (text.empty()) return;
  const nb::object decoded = nb::steal(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
  PySys_FormatStdout("%U", decoded.ptr());
}

Launcher::Launcher(std::shared_ptr<Program> owner, const std::string& kernel)
    : program(std::move(owner)) {
  const jit::Unit& unit = program->unit;
  const std::span<const std::byte> cubin = unit.machine_code();
  signature = find_kernel(
      unit.ptx().empty()
          ? ir::symbols_of_cubin({reinterpret_cast<const char*>(cubin.data()), cubin.size()})
                .kernels
          : ir::scan_kernels(unit.ptx()),
      kernel);
  parameters = parameters_of(unit.source(), signature);
}

void Launcher::launch(nb::handle callee, std::span<PyObject* const> positional,
                      PyObject* keywords) {
  if (positional.size() < 2)
    throw nb::type_error("launch() takes a grid, a block, and the arguments");
  LaunchConfig config{.grid = extent_of("grid", positional[0])};
  if (positional[1] == Py_None && signature.required_block) {
    const auto [x, y, z] = *signature.required_block;
    config.block = {x, y, z};
  } else {
    config.block = extent_of("block", positional[1]);
  }
  Keywords given;
  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i)
    given.read(nb::str(PyTuple_GET_ITEM(keywords, i)).c_str(),
               positional.data()[positional.size() + i], config);
  Arguments arguments(parameters, positional.subspan(2), callee);
  if (program->gpu) return launch_on_gpu(config, arguments, given.stream, given.timeout_seconds);
  if (!given.stream.is_none())
    fail(ErrorKind::usage, "a stream needs a GPU, and this is the CPU device");
  launch_on_cpu(config, arguments, given.timeout_seconds);
}

void Launcher::launch_on_cpu(const LaunchConfig& config, Arguments& arguments,
                             double timeout_seconds) {
  std::string output;
  try {
    // The turn holds the caller, so the references stay good.
    Task::run([&, model = &program->unit.gpu()](Task& task) {
      const Turn turn(task, model);
      const Kernel kernel = program->on_cpu().kernel(signature.name);
      const Context& context = kernel.context();
      cpu_device::set_limits(context, {.seconds = timeout_seconds});
      cpu_device::set_schedule_seed(context, {});
      cpu_device::set_clock(context, cpu_device::Clock::instructions);
      kernel.allow_shared_bytes(config.shared_bytes);
      kernel.allow_cluster(config.cluster);
      const OutputCapture capture(context, output);
      const Stream stream = Stream::borrow(context, nullptr);
      const Staging staging(arguments, stream, {});
      submit(kernel, config, arguments);
      context.synchronize();
      staging.copy_back();
    });
  } catch (const Error&) {
    print_output(output);
    throw;
  }
  print_output(output);
}

const Kernel& Launcher::kernel_for(int gpu, const LaunchConfig& config) {
  auto found = loaded_.find(gpu);
  if (found == loaded_.end()) {
    Kernel kernel = await([owner = program, gpu, name = signature.name](Task&) {
      return owner->on_gpu(gpu).kernel(name);
    });
    found = loaded_.emplace(gpu, Loaded{std::move(kernel)}).first;
  }
  Loaded& loaded = found->second;
  if (config.shared_bytes > loaded.allowed_shared_bytes) {
    loaded.kernel.allow_shared_bytes(config.shared_bytes);
    loaded.allowed_shared_bytes = config.shared_bytes;
  }
  loaded.kernel.allow_cluster(config.cluster);
  return loaded.kernel;
}

void Launcher::launch_on_gpu(LaunchConfig config, Arguments& arguments, nb::handle stream,
                             double timeout_seconds) {
  const Use* first = nullptr;
  CUstream handle = nullptr;
  bool has_stream = !stream.is_none();
  bool must_wait = timeout_seconds != 0;
  if (has_stream) {
    handle = as_stream(nb::cast<std::uintptr_t>(PyLong_Check(stream.ptr())
                                                    ? nb::borrow(stream)
                                                    : adapters().attr("stream_handle")(stream)));
  }
  for (const Use& use : arguments.uses) {
    const Array& array = use.array;
    if (array.gpu == on_host) continue;
    if (first == nullptr) first = &use;
    const int wanted = program->follows_arrays ? first->array.gpu : program->gpu->raw();
    if (array.gpu != wanted) {
      fail(ErrorKind::usage, "{}: the array is on GPU {}, and the launch on GPU {}",
           use.parameter->label, array.gpu, wanted);
    }
    must_wait |= !array.follows_stream;
    if (array.follows_stream && !std::exchange(has_stream, true)) handle = array.stream;
  }
  const int gpu = first != nullptr ? first->array.gpu : program->gpu->raw();
  const Kernel& kernel = kernel_for(gpu, config);
  const Context& context = kernel.context();
  const Stream chosen = Stream::borrow(context, handle);
  config.stream = &chosen;

  std::optional<Staging> staging;
  {
    const nb::gil_scoped_release release;
    for (const Use& use : arguments.uses) {
      if (use.array.gpu == gpu) order(context, use.array.stream, handle);
    }
    staging.emplace(arguments, chosen, gpu);
    submit(kernel, config, arguments);
    // Whoever names a stream wants it to run beside the others.
    for (const Use& use : arguments.uses) {
      if (use.array.gpu == gpu && use.array.follows_stream && stream.is_none())
        order(context, handle, use.array.stream);
    }
  }
  if (!must_wait && staging->copies.empty()) return;

  // Freeing memory waits for the kernel, so the task has the copies until that has ended.
  staging->copies = std::move(
      *await([context, handle, timeout_seconds,
              copies = std::make_shared<std::vector<Memory>>(std::move(staging->copies))](Task&) {
        if (timeout_seconds != 0) {
          order(context, handle, nullptr);
          finish_within(context, timeout_seconds);
        }
        Stream::borrow(context, handle).synchronize();
        return copies;
      }));
  const nb::gil_scoped_release release;
  staging->copy_back();
}

}  // namespace ptxlab::python

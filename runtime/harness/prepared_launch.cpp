#include "runtime/harness/prepared_launch.hpp"

#include <algorithm>

#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/harness/arguments.hpp"
#include "runtime/harness/capture/element_types.hpp"
#include "runtime/harness/struct_value.hpp"
#include "runtime/wrapper/kernel_names.hpp"

namespace ptxlab {
namespace {

/// Variables are bytes to the driver, so a bare number takes its type from its spelling.
std::vector<std::byte> variable_value(std::string_view text, const Definitions& definitions,
                                      std::size_t size, std::uint64_t seed) {
  if (is_buffer(text)) return make_buffer(text, definitions, seed).bytes;
  if (is_struct(text) && !buffers_in(text).empty())
    fail(ErrorKind::usage, "only a kernel's argument can be a struct that holds a buffer");
  if (is_struct(text)) return make_struct(text, definitions, size, 1);
  if (states_type(text)) return make_typed_value(text, definitions);
  return make_value(text, definitions,
                    {.type = ir::Type::b8, .size = static_cast<std::uint32_t>(size)});
}

void set_variable(const Module& module, std::string_view assignment,
                  const Definitions& definitions) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) fail(ErrorKind::usage, "expected SYMBOL=VALUE");
  const Memory variable = module.variable(std::string(trim(assignment.substr(0, equals))));
  const std::string_view text = assignment.substr(equals + 1);
  const auto bytes = variable_value(text, definitions, variable.bytes(), variable.bytes());
  // An array may be filled in part, as `cudaMemcpyToSymbol` allows.
  if (is_buffer(text) ? bytes.size() > variable.bytes() : bytes.size() != variable.bytes()) {
    fail(ErrorKind::usage, "the variable has {}, and the value {}",
         count_of(variable.bytes(), "byte"), bytes.size());
  }
  Memory(module.context(), variable.raw(), bytes.size(), {}).write(bytes);
}

template <class T>
std::vector<std::byte> bytes_of(const T& value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {bytes.begin(), bytes.end()};
}

CUdeviceptr address_of(const Alias& alias, const DeviceArrays& arrays) {
  const auto found = arrays.find(alias.parameter);
  if (found == arrays.end())
    fail(ErrorKind::usage, "parameter {} is not a buffer", alias.parameter);
  const Memory& memory = found->second->memory;
  if (alias.offset > memory.bytes())
    fail(ErrorKind::usage, "that buffer has only {}", count_of(memory.bytes(), "byte"));
  return memory.raw() + alias.offset;
}

void check_complete(const LaunchSpec& spec, const ptx::Signature& kernel) {
  if (!spec.capture.empty()) return capture::check_parameters(*capture::load(spec.capture), kernel);
  std::vector<std::string> missing;
  if (spec.grid.empty()) missing.emplace_back("--grid");
  if (spec.block.empty() && !kernel.required_block) missing.emplace_back("--block");
  if (missing.empty()) return check_argument_count(kernel, spec.arguments.size());
  if (spec.arguments.empty() && !kernel.parameters.empty())
    missing.emplace_back("one --arg for each parameter");
  const std::string last = missing.back();
  missing.pop_back();
  fail(ErrorKind::usage, "to launch {}, give {}{}{}, or put {} in a '// launch:' comment",
       describe(kernel), join(missing, ", "), missing.empty() ? "" : " and ", last,
       missing.empty() ? "it" : "them");
}

Dim3 block_of(const LaunchSpec& spec, const ptx::Signature& kernel) {
  if (!spec.block.empty()) return evaluate_dim3("--block", spec.block, spec.definitions);
  const auto [x, y, z] = kernel.required_block.value();
  return {x, y, z};
}

/// NaN in each floating-point type, and different for each buffer, so that a copy of one guard zone
/// to another shows.
std::vector<std::byte> guard_pattern(std::size_t position) {
  std::vector<std::byte> bytes(DeviceArray::guard_bytes, std::byte{0xff});
  for (std::size_t i = 0; i < bytes.size(); i += 2)
    bytes[i] = static_cast<std::byte>(0xf1 + position % 14);
  return bytes;
}

}  // namespace

LaunchConfig configure(const Kernel& kernel, const LaunchSpec& spec) {
  const ptx::Signature* signature = kernel.signature();
  if (signature == nullptr) fail(ErrorKind::usage, "a borrowed module's signatures are not known");
  check_complete(spec, *signature);
  LaunchConfig config = {.grid = evaluate_dim3("--grid", spec.grid, spec.definitions),
                         .block = block_of(spec, *signature),
                         .shared_bytes = evaluate_shared(spec),
                         .cooperative = spec.cooperative,
                         .programmatic = spec.programmatic};
  if (!spec.cluster.empty())
    config.cluster = evaluate_dim3("--cluster", spec.cluster, spec.definitions);
  kernel.allow_shared_bytes(config.shared_bytes);
  kernel.allow_cluster(config.cluster);
  return config;
}

PreparedLaunch::PreparedLaunch(const Module& module, const LaunchSpec& spec, DeviceArrays earlier,
                               bool guarded)
    : kernel(module.kernel(spec.kernel)),
      config(configure(kernel, spec)),
      guarded_(guarded),
      next_number_(spec.arguments.size()) {
  const ptx::Signature* signature = kernel.signature();
  if (!spec.capture.empty()) restore(module, spec, earlier);
  // For a GPU, filling the buffers on the host takes longer than all the rest.
  for (std::size_t i = 0;
       i < spec.arguments.size() && earlier.empty() && !kernel.context().device().is_cpu(); ++i) {
    const std::string& text = spec.arguments[i];
    if (is_struct(text) || !is_buffer(text) || filling_.size() == 8) continue;
    filling_[i] = std::async(std::launch::async, make_buffer, std::string_view(text),
                             std::cref(spec.definitions), i);
  }
  for (std::size_t i = 0; i < spec.arguments.size(); ++i) {
    values_.push_back(
        concerning(fmt::format("--arg '{}' (parameter {})", spec.arguments[i], i), [&] {
          return make_argument(spec.arguments[i], signature->parameters[i], spec.definitions,
                               earlier);
        }));
    arguments_.push_back({values_.back().data(), values_.back().size()});
  }
  for (std::size_t i = 0; i < spec.arguments.size(); ++i) {
    concerning(fmt::format("--arg '{}' (parameter {})", spec.arguments[i], i), [&] {
      if (const auto alias = alias_in(spec.arguments[i], spec.definitions))
        std::ranges::copy(bytes_of(address_of(*alias, arrays)), values_[i].begin());
    });
  }
  for (const std::string& assignment : spec.variables) {
    concerning(fmt::format("--set '{}'", assignment),
               [&] { set_variable(module, assignment, spec.definitions); });
  }
}

void PreparedLaunch::restore(const Module& module, const LaunchSpec& spec, DeviceArrays& earlier) {
  if (!spec.arguments.empty())
    fail(ErrorKind::usage, "--arg cannot be used with a capture, which has its own arguments");
  const auto captured = capture::load(spec.capture);
  const auto buffers = capture::buffers_of(*captured);
  const auto types = capture::element_types(*captured, buffers, spec.buffer_types);
  restored = std::make_shared<capture::Restored>(
      captured, module, earlier.empty() ? nullptr : earlier.begin()->second->restored.get());
  values_ = restored->arguments();
  for (const std::vector<std::byte>& value : values_)
    arguments_.push_back({value.data(), value.size()});
  if (restored->is_shared()) {
    arrays = std::move(earlier);
    return;
  }
  for (const auto& [number, place] : buffers) {
    const ElementType type = types.at(number);
    DeviceArray array{
        .initial = {type, {place.bytes / size_of(type)}, std::vector<std::byte>(place.bytes)},
        .memory = restored->memory_of(place),
        .restored = restored,
        .captured = place};
    if (place.member) array.member = {place.member->holder, place.member->offset};
    array.memory.read(array.initial.bytes);
    arrays[number] = std::make_shared<DeviceArray>(std::move(array));
  }
}

std::vector<std::byte> PreparedLaunch::make_argument(const std::string& text,
                                                     const ir::Parameter& parameter,
                                                     const Definitions& definitions,
                                                     DeviceArrays& earlier) {
  const std::size_t position = values_.size();
  if (is_struct(text)) {
    std::vector<std::byte> bytes = make_value(text, definitions, parameter);
    for (const StructMember& member : members_of(text, definitions)) {
      if (!is_buffer(member.text)) continue;
      const std::size_t number = arrays.contains(position) ? next_number_++ : position;
      DeviceArray& array = make_array(member.text, number, definitions, earlier);
      array.member = {position, member.offset};
      std::ranges::copy(bytes_of(array.memory.raw()), &bytes[member.offset]);
    }
    return bytes;
  }
  const std::string_view buffer = buffer_in(text);
  const bool is_alias = alias_in(text, definitions).has_value();
  if (!is_buffer(buffer) && !is_alias) return make_value(text, definitions, parameter);
  const bool holds_address = parameter.size == sizeof(CUdeviceptr) && !ir::is_float(parameter.type);
  if (!holds_address && !(is_tensor_map(text) && parameter.size == sizeof(CUtensorMap))) {
    fail(ErrorKind::usage, "the parameter is a .{}, which cannot hold {}", type_name(parameter),
         is_tensor_map(text) ? "a tensor map or its address" : "a buffer's address");
  }
  if (is_alias) return bytes_of(CUdeviceptr{});  // Its buffer may be yet to be made.

  const DeviceArray& array = make_array(buffer, position, definitions, earlier);
  if (!is_tensor_map(text)) return bytes_of(array.memory.raw());

  std::vector<std::byte> map =
      bytes_of(tensor_map(array.memory, make_layout(text, definitions, array.initial)));
  if (!holds_address) return map;
  tensor_maps_.emplace_back(kernel.context(), MemoryKind::device, map.size()).write(map);
  return bytes_of(tensor_maps_.back().raw());
}

DeviceArray& PreparedLaunch::make_array(std::string_view text, std::size_t number,
                                        const Definitions& definitions, DeviceArrays& earlier) {
  std::shared_ptr<DeviceArray>& array = arrays[number] = std::move(earlier[number]);
  std::string identity = buffer_identity(text, definitions);
  if (array && array->identity == identity) return *array;

  auto begun = filling_.extract(number);
  HostArray initial = begun ? begun.mapped().get() : make_buffer(text, definitions, number);
  const std::size_t guard = guarded_ ? DeviceArray::guard_bytes : 0;
  const std::size_t bytes = initial.bytes.size();
  const auto whole =
      std::make_shared<Memory>(kernel.context(), MemoryKind::device, bytes + 2 * guard);
  const auto part = [&](std::size_t offset, std::size_t size) {
    return Memory(kernel.context(), whole->raw() + offset, size, whole);
  };
  array = std::make_shared<DeviceArray>(
      DeviceArray{std::move(initial), part(guard, bytes), std::move(identity)});
  if (!is_uninitialised(text)) array->memory.write(array->initial.bytes);
  if (!guarded_) return *array;
  for (const std::size_t offset : {std::size_t{0}, guard + bytes})
    array->guards.emplace_back(part(offset, guard)).write(guard_pattern(number));
  return *array;
}

std::string PreparedLaunch::check_guards() const {
  std::string fault;
  std::vector<std::byte> found(DeviceArray::guard_bytes);
  for (const auto& [number, array] : arrays) {
    const std::vector<std::byte> pattern = guard_pattern(number);
    for (const Memory& zone : array->guards) {
      zone.read(found);
      if (found == pattern) continue;
      const auto offset = std::ranges::mismatch(found, pattern).in1 - found.begin();
      fault = fmt::format("out of bounds: it writes byte {} of buffer {}, which has {}",
                          static_cast<std::int64_t>(zone.raw() - array->memory.raw()) + offset,
                          number, count_of(array->memory.bytes(), "byte"));
      zone.write(pattern);
    }
  }
  return fault;
}

}  // namespace ptxlab

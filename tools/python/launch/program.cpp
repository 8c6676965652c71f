#include "tools/python/launch/program.hpp"

#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/cpu_device.hpp"

namespace ptxlab::python {
namespace {

struct Turns {
  std::timed_mutex mutex;
  std::vector<std::weak_ptr<std::optional<Module>>> cpu_modules;
};

/// Never destroyed, as a task that was left alone may outlast `main`.
Turns& turns() {
  static Turns& all = *new Turns;
  return all;
}

void write_variable(const Module& module, const std::string& name, const std::string& bytes) {
  const Memory variable = module.variable(name);
  if (bytes.size() > variable.bytes()) {
    fail(ErrorKind::usage, "{} has {}, and the value {}", name, count_of(variable.bytes(), "byte"),
         bytes.size());
  }
  module.context().synchronize();
  Memory(module.context(), variable.raw(), bytes.size(), {}).write(std::as_bytes(std::span(bytes)));
  module.context().synchronize();
}

}  // namespace

Turn::Turn(Task& task, const GpuModel* model) : lock_(turns().mutex, std::defer_lock) {
  while (!lock_.try_lock_for(std::chrono::milliseconds(20))) task.check_wanted();
  if (model == nullptr) return;
  task.hold_caller();
  cpu_device::set_model(*model);
}

Turn::~Turn() {
  auto& modules = turns().cpu_modules;
  std::erase_if(modules, [](const auto& module) { return module.expired(); });
  if (modules.empty()) return;
  try {
    Context(Device("cpu")).synchronize();
  } catch (const Error&) {
    for (const auto& each : std::exchange(modules, {})) {
      if (const auto module = each.lock()) module->reset();
    }
  }
}

Module Program::load(const Device& device) const {
  Module module = unit.load(Context(device));
  for (const auto& [name, bytes] : variables_) write_variable(module, name, bytes);
  return module;
}

const Module& Program::on_cpu() {
  const std::lock_guard lock(mutex_);
  if (!*on_cpu_) {
    on_cpu_->emplace(load(Device("cpu")));
    turns().cpu_modules.push_back(on_cpu_);
  }
  return **on_cpu_;
}

const Module& Program::on_gpu(int ordinal) {
  const std::lock_guard lock(mutex_);
  if (!on_gpus_.contains(ordinal)) on_gpus_.emplace(ordinal, load(Device(gpu->driver(), ordinal)));
  return on_gpus_.at(ordinal);
}

void Program::set_variable(Task& task, const std::string& name, const std::string& bytes) {
  const Turn turn(task, gpu ? nullptr : &unit.gpu());
  const std::lock_guard lock(mutex_);
  if (!gpu) write_variable(on_cpu(), name, bytes);
  if (gpu) on_gpu(gpu->raw());
  for (const auto& [ordinal, module] : on_gpus_) write_variable(module, name, bytes);
  variables_[name] = bytes;
}

std::string Program::variable(Task& task, const std::string& name) {
  const Turn turn(task, gpu ? nullptr : &unit.gpu());
  const Memory memory = (gpu ? on_gpu(gpu->raw()) : on_cpu()).variable(name);
  std::string bytes(memory.bytes(), '\0');
  memory.context().synchronize();
  memory.read(std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace ptxlab::python

#include "runtime/cpu/driver/context.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "runtime/cpu/driver/agent.hpp"
#include "runtime/cpu/driver/allocation_notes.hpp"
#include "runtime/cpu/driver/api.hpp"
#include "runtime/cpu/driver/array.hpp"
#include "runtime/cpu/driver/capture.hpp"
#include "runtime/cpu/driver/device.hpp"
#include "runtime/cpu/driver/event.hpp"
#include "runtime/cpu/driver/module.hpp"
#include "runtime/cpu/texture/objects.hpp"

namespace ptxlab::cpu {
namespace {

/// A signal handler can take no lock, so it finds the contexts here, and they wait for it.
std::array<std::atomic<Context*>, 1024> cancellable;
std::atomic<unsigned> cancelling = 0;
std::atomic<unsigned> cancels = 0;
std::atomic<bool> forgot_fault = false;

}  // namespace

Context::Context(unsigned context_flags) : flags(context_flags) {
  const auto claim = [this](std::atomic<Context*>& slot) {
    Context* empty = nullptr;
    return slot.compare_exchange_strong(empty, this);
  };
  if (std::ranges::none_of(cancellable, claim)) {
    refuse(CUDA_ERROR_OUT_OF_MEMORY,
           fmt::format("there are {} contexts already", cancellable.size()));
  }
}

Context::~Context() {
  *std::ranges::find_if(cancellable, [this](const auto& slot) { return slot == this; }) = nullptr;
  while (cancelling != 0) std::this_thread::yield();
}

unsigned Context::cancel_count() { return cancels; }

bool Context::has_forgotten_fault() { return forgot_fault; }

void Context::cancel_all() {
  ++cancels;
  ++cancelling;
  for (Context* context : cancellable) {
    FaultKind running = FaultKind::none;
    if (context != nullptr && context->pending_launches != 0) {
      context->stop.compare_exchange_strong(running, FaultKind::cancelled);
    }
  }
  --cancelling;
}

void Context::check() const {
  if (!failed_) return;
  const std::lock_guard lock(mutex_);
  if (fault_) throw Fault(*fault_);
}

void Context::tell_agent(void (*callback)(CUcontext)) {
  if (callback == nullptr) return;
  context_stack().push(handle);
  callback(handle);
  --context_stack().size;
}

void Context::start() {
  is_active = true;
  tell_agent(agent().context_started);
}

decltype(Agent::launch_beginning) Context::launch_watcher() const {
  return agent().launch_beginning;
}

void Context::launch_ended(const LaunchEvent& event) {
  if (agent().launch_ended != nullptr) agent().launch_ended(handle, event);
}

void Context::reset() {
  abandon_captures(*this);
  drain();
  tell_agent(agent().context_ending);
  Handles<Function>::remove_if(
      [this](const Function& function) { return function.context.get() == this; });
  Handles<Module>::remove_if([this](const Module& module) { return module.context.get() == this; });
  Handles<Stream>::remove_if([this](const Stream& owned) { return owned.context.get() == this; });
  Handles<Event>::remove_if([this](const Event& event) { return event.context.get() == this; });
  Handles<Array>::remove_if([this](const Array& array) { return array.context == this; });
  Handles<MipmappedArray>::remove_if(
      [this](const MipmappedArray& array) { return array.context == this; });
  remove_image_objects_of(this);
  DeviceMemory& memory = DeviceMemory::instance();
  for (const Allocation& allocation : memory.owned_by(static_cast<LaunchHost*>(this))) {
    memory.release(allocation.address);
    drop_notes(allocation);
  }
  order.observe(std::nullopt);

  const std::lock_guard lock(mutex_);
  per_thread_.clear();
  limits_.clear();
  settings_ = {};
  if (fault_ && fault_->code != CUDA_ERROR_LAUNCH_TIMEOUT) forgot_fault = true;
  is_active = false;
  fault_.reset();
  failed_ = false;
  stop = FaultKind::none;
  heap_used = 0;
  heap_limit = default_heap_bytes;
}

Stream Context::default_stream(bool per_thread) {
  if (!per_thread) return {shared_from_this(), legacy_};
  const std::thread::id thread = std::this_thread::get_id();
  std::unique_lock lock(mutex_);
  if (!per_thread_.contains(thread)) {
    lock.unlock();
    const Stream fresh = new_stream(CU_STREAM_DEFAULT, 0);
    lock.lock();
    per_thread_[thread] = fresh.state;
  }
  return {shared_from_this(), per_thread_[thread], CU_STREAM_PER_THREAD};
}

Stream Context::new_stream(unsigned stream_flags, int priority) {
  auto state = std::make_shared<StreamState>(stream_flags, priority, false);
  const std::lock_guard lock(mutex_);
  std::erase_if(queues_, [](const Member& member) { return member.queue.expired(); });
  queues_.push_back({state->queue, state->is_blocking()});
  return {shared_from_this(), std::move(state)};
}

std::vector<Marker> Context::implied_by(const Stream& stream) {
  std::vector<Marker> markers;
  if (stream.state == legacy_) {
    const std::lock_guard lock(mutex_);
    for (const Member& member : queues_) {
      const std::shared_ptr<Queue> queue = member.queue.lock();
      if (queue && member.blocking && !queue->is_idle()) markers.push_back(queue->end());
    }
  } else if (stream.state->is_blocking() && !legacy_->queue->is_idle()) {
    markers.push_back(legacy_->queue->end());
  }
  return markers;
}

std::vector<Marker> Context::ends_before(const Stream& stream) {
  std::vector<Marker> markers =
      stream.state == legacy_ ? implied_by(stream) : std::vector<Marker>{};
  markers.push_back(stream.state->queue->end());
  return markers;
}

std::vector<Marker> Context::all_ends() {
  std::vector<Marker> markers = {legacy_->queue->end()};
  const std::lock_guard lock(mutex_);
  for (const Member& member : queues_) {
    if (const std::shared_ptr<Queue> queue = member.queue.lock()) markers.push_back(queue->end());
  }
  return markers;
}

void Context::hold(const Stream& stream, Marker marker) {
  if (!marker.reached())
    stream.state->queue->submit([marker = std::move(marker)] { marker.wait(); });
}

Marker Context::submit(const Stream& stream, Work work, bool awaited) {
  for (Marker& marker : implied_by(stream)) hold(stream, std::move(marker));
  return stream.state->queue->submit(
      [self = shared_from_this(), work = std::move(work)] { self->perform(work); }, awaited);
}

void Context::submit_regardless(const Stream& stream, std::function<void(CUresult)> work) {
  for (Marker& marker : implied_by(stream)) hold(stream, std::move(marker));
  stream.state->queue->submit([self = shared_from_this(), work = std::move(work)] {
    ++self->working_;
    work(catching([&] { self->check(); }));
    --self->working_;
  });
}

void Context::perform(const Work& work) noexcept {
  if (failed_) return;
  ++working_;
  if (catching(work) != CUDA_SUCCESS) {
    const std::lock_guard lock(mutex_);
    // A launch that was only stopped by another's fault may get here first.
    if (!fault_ ||
        (fault_->code == CUDA_ERROR_LAUNCH_TIMEOUT && last_fault().code != fault_->code)) {
      fault_ = last_fault();
    }
    failed_ = true;
  }
  --working_;
}

void Context::block_on(const std::vector<Marker>& markers) {
  ++waiting_hosts_;
  for (const Marker& marker : markers) marker.wait();
  --waiting_hosts_;
}

void Context::wait(const std::vector<Marker>& markers) {
  block_on(markers);
  check();
}

void Context::synchronize() {
  order.host_waits(order.end_of(nullptr));
  wait(all_ends());
}

void Context::synchronize(const Stream& stream) {
  order.host_waits(order.end_of(stream.state.get()));
  wait(ends_before(stream));
}

std::optional<double> Context::deadlock_patience() const {
  if (waiting_hosts_ == 0 || working_ > 1) return {};
  // Another host thread may be about to queue the copy or kernel that is waited for.
  return has_several_host_threads() ? 5.0 : 0.1;
}

Allocation Context::allocate(std::uint64_t bytes, MemoryKind kind, unsigned allocation_flags) {
  DeviceMemory& memory = DeviceMemory::instance();
  const std::uint64_t available =
      device_memory_bytes() - std::min(device_memory_bytes(), memory.used());
  const Allocation request{.bytes = bytes,
                           .kind = kind,
                           .flags = allocation_flags,
                           .owner = static_cast<LaunchHost*>(this),
                           .hidden = kind == MemoryKind::device && settings().guards_memory()};
  const auto allocation =
      kind == MemoryKind::device && bytes > available ? std::nullopt : memory.allocate(request);
  if (!allocation) {
    refuse(CUDA_ERROR_OUT_OF_MEMORY,
           fmt::format("{} bytes were asked for, and {} are free", bytes, available));
  }
  notify(&Observer::allocated, AllocationEvent{allocation->address, bytes, kind});
  return *allocation;
}

void Context::release(const Allocation& allocation) {
  const std::optional<Allocation> there = DeviceMemory::instance().find(allocation.address);
  if (!there || there->id != allocation.id) return;
  notify(&Observer::freed, AllocationEvent{allocation.address, allocation.bytes, allocation.kind});
  DeviceMemory::instance().release(allocation.address, settings().guards_memory());
  drop_notes(allocation);
}

std::shared_ptr<Context> Context::owner_of(const Allocation& allocation) {
  for (auto& [handle, context] : Handles<Context>::all()) {
    if (static_cast<const LaunchHost*>(context.get()) == allocation.owner) return context;
  }
  return nullptr;
}

LaunchSettings Context::settings() const {
  const std::lock_guard lock(mutex_);
  return settings_;
}

void Context::change_settings(const std::function<void(LaunchSettings&)>& change) {
  std::unique_lock lock(mutex_);
  change(settings_);
  const std::optional<Observer> observer = settings_.observer;
  lock.unlock();
  order.observe(observer);
}

std::size_t Context::limit(CUlimit which) {
  if (which == CU_LIMIT_MALLOC_HEAP_SIZE) return heap_limit;
  constexpr std::pair<CUlimit, std::size_t> initial[] = {
      {CU_LIMIT_STACK_SIZE, 1024},
      {CU_LIMIT_PRINTF_FIFO_SIZE, 8'650'752},
      {CU_LIMIT_MAX_L2_FETCH_GRANULARITY, 64},
      {CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT, 2048},
      {CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 0}};
  const std::lock_guard lock(mutex_);
  for (const auto& [known, value] : initial) {
    if (known == which) return limits_.try_emplace(which, value).first->second;
  }
  require(which >= 0 && which < CU_LIMIT_MAX, "there is no such limit");
  refuse(CUDA_ERROR_UNSUPPORTED_LIMIT, "the CPU device has no such limit");
}

void Context::set_limit(CUlimit which, std::size_t value) {
  limit(which);
  forbid_unsafe_call();
  if (which == CU_LIMIT_STACK_SIZE) {
    require(value <= max_local_bytes, "a thread's stack can have at most 512 KiB");
    value = round_up(value, 16);
  }
  if (which == CU_LIMIT_MALLOC_HEAP_SIZE) heap_limit = value;
  const std::lock_guard lock(mutex_);
  limits_[which] = value;
}

void ContextStack::push(CUcontext handle) {
  if (size == handles.size())
    refuse(CUDA_ERROR_OUT_OF_MEMORY, "the thread's context stack is full");
  handles[size++] = handle;
}

ContextStack& context_stack() {
  thread_local ContextStack stack;
  return stack;
}

std::shared_ptr<Context> bound_context() {
  CUcontext handle = context_stack().top();
  if (handle == nullptr) refuse(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
  std::shared_ptr<Context> context = Handles<Context>::find(handle);
  if (!context || !context->is_active) {
    refuse(CUDA_ERROR_CONTEXT_IS_DESTROYED,
           "this thread's current context was destroyed, or reset and not retained again");
  }
  return context;
}

std::shared_ptr<Context> current_context() {
  std::shared_ptr<Context> context = bound_context();
  context->check();
  return context;
}

Stream resolve_stream(CUstream handle) {
  if (handle == nullptr) return bound_context()->default_stream(null_stream_is_per_thread());
  if (handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) {
    return bound_context()->default_stream(handle == CU_STREAM_PER_THREAD);
  }
  Stream stream = *Handles<Stream>::get(handle);
  stream.handle = handle;
  return stream;
}

Stream find_stream(CUstream handle) {
  Stream stream = resolve_stream(handle);
  stream.context->check();
  return stream;
}

}  // namespace ptxlab::cpu

// A context, and the streams that order its work.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "runtime/cpu/driver/stream.hpp"
#include "runtime/cpu/driver/work_order.hpp"
#include "runtime/cpu/memory/device_memory.hpp"
#include "runtime/cpu/state/launch.hpp"

namespace ptxlab::cpu {

/// Work for a stream. It may throw a `Fault`, which becomes the context's sticky error.
using Work = std::function<void()>;

class Context final : public LaunchHost, public std::enable_shared_from_this<Context> {
 public:
  using Handle = CUcontext;
  static constexpr const char* noun = "context";
  static constexpr CUresult invalid_handle = CUDA_ERROR_INVALID_CONTEXT;

  explicit Context(unsigned context_flags);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  CUcontext handle = nullptr;
  std::atomic<unsigned> flags;
  /// Retains of the primary context; for another, its creation and each `cuCtxAttach`.
  std::atomic<unsigned> users = 0;
  std::atomic<bool> is_active = false;  ///< From `start` until `reset`.
  std::atomic<unsigned> pending_launches = 0;
  std::atomic<CUfunc_cache> cache_preference = CU_FUNC_CACHE_PREFER_NONE;
  WorkOrder order;

  /// Throws the sticky error, if there is one.
  void check() const;
  /// For one that is new, or has been reset and is used again.
  void start();
  /// Waits for its work, then frees everything in it and forgets its error.
  void reset();

  Stream default_stream(bool per_thread);
  Stream new_stream(unsigned stream_flags, int priority);
  /// Queues `work` behind the stream's own, and behind what the legacy stream's rules add.
  Marker submit(const Stream& stream, Work work, bool awaited = false);
  /// The same for work that runs even if the context has failed, and is told with what.
  void submit_regardless(const Stream& stream, std::function<void(CUresult)> work);
  /// Blocks the host, then throws the sticky error if there is one.
  void wait(const std::vector<Marker>& markers);
  /// The same for all work, or for the stream's and that which it would wait for.
  void synchronize();
  void synchronize(const Stream& stream);
  /// Blocks the host until all work has ended, however it ends.
  void drain() { block_on(all_ends()); }
  /// The ends of the stream and of those that it would wait for.
  std::vector<Marker> ends_before(const Stream& stream);
  std::vector<Marker> all_ends();
  /// Makes later work in `stream` wait.
  static void hold(const Stream& stream, Marker marker);

  Allocation allocate(std::uint64_t bytes, MemoryKind kind, unsigned allocation_flags = 0);
  /// Does nothing if it is already free.
  void release(const Allocation& allocation);
  /// The context that made it; null for a module's variable.
  static std::shared_ptr<Context> owner_of(const Allocation& allocation);

  [[nodiscard]] LaunchSettings settings() const;
  void change_settings(const std::function<void(LaunchSettings&)>& change);
  /// Calls one of the observer's callbacks, if it has that one.
  template <class Event>
  void notify(void (*Observer::*callback)(void*, const Event&), const Event& event) const {
    const std::optional<Observer> observer = settings().observer;
    if (observer && (*observer).*callback != nullptr)
      ((*observer).*callback)(observer->self, event);
  }

  std::size_t limit(CUlimit which);
  void set_limit(CUlimit which, std::size_t value);

  [[nodiscard]] std::optional<double> deadlock_patience() const override;
  void launch_ended(const LaunchEvent& event) override;
  [[nodiscard]] decltype(Agent::launch_beginning) launch_watcher() const override;

  /// Stops the launches of every context that has any. Safe in a signal handler.
  static void cancel_all();
  static unsigned cancel_count();
  /// Whether any context has been reset after a kernel faulted in it.
  static bool has_forgotten_fault();

 private:
  struct Member {
    std::weak_ptr<Queue> queue;
    bool blocking = true;
  };

  std::vector<Marker> implied_by(const Stream& stream);
  void tell_agent(void (*callback)(CUcontext));
  void block_on(const std::vector<Marker>& markers);
  void perform(const Work& work) noexcept;

  mutable std::mutex mutex_;
  const std::shared_ptr<StreamState> legacy_ = std::make_shared<StreamState>(0, 0, true);
  std::vector<Member> queues_;
  std::map<std::thread::id, std::shared_ptr<StreamState>> per_thread_;
  LaunchSettings settings_;
  std::map<CUlimit, std::size_t> limits_;
  std::optional<Fault> fault_;
  std::atomic<bool> failed_ = false;
  std::atomic<unsigned> working_ = 0;
  std::atomic<unsigned> waiting_hosts_ = 0;
};

/// A thread's contexts. It has no destructor, so it still works while the thread's and the
/// process's objects are dying.
struct ContextStack {
  std::array<CUcontext, 256> handles;
  std::size_t size;

  [[nodiscard]] CUcontext top() const { return size == 0 ? nullptr : handles[size - 1]; }
  void push(CUcontext handle);
};
ContextStack& context_stack();

/// The calling thread's. Refuses the call if there is none.
std::shared_ptr<Context> bound_context();
/// The same, and refuses it if the context has failed.
std::shared_ptr<Context> current_context();

}  // namespace ptxlab::cpu

// Spreads compiles over this process and workers, one for each core.
#include <pthread.h>

#include <condition_variable>
#include <filesystem>
#include <memory>
#include <mutex>

#include "jit/compile/compiler.hpp"
#include "jit/compile/worker_process.hpp"

namespace ptxlab::jit {
namespace {

struct Pool {
  std::mutex mutex;
  std::condition_variable freed;
  bool busy_here = false;
  /// Places for workers that are not in use. One is started when its place is first needed.
  std::vector<std::unique_ptr<WorkerProcess>> idle{
      WorkerProcess::is_installed() ? usable_cores() - 1 : 0};
};

Pool*& the_pool() {
  static Pool* pool = new Pool;
  return pool;
}

/// The right to compile, here or in one worker.
class Lease {
 public:
  explicit Lease(Pool& pool) : pool_(pool) {
    std::unique_lock lock(pool.mutex);
    pool.freed.wait(lock, [&] { return !pool.busy_here || !pool.idle.empty(); });
    is_here_ = !std::exchange(pool.busy_here, true);
    if (is_here_) return;
    worker_ = std::move(pool.idle.back());
    pool.idle.pop_back();
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    const std::lock_guard lock(pool_.mutex);
    if (is_here_) {
      pool_.busy_here = false;
    } else {
      pool_.idle.push_back(std::move(worker_));
    }
    pool_.freed.notify_one();
  }

  Compiled compile(std::string_view source, const CompileOptions& options) {
    if (is_here_) return run_nvrtc(source, options);
    if (!worker_ || !worker_->is_alive()) worker_ = std::make_unique<WorkerProcess>();
    std::error_code ignored;
    return unpack<Compiled>(worker_->ask(
        pack(Request::compile, std::filesystem::current_path(ignored).native(), source, options)));
  }

 private:
  Pool& pool_;
  bool is_here_ = false;
  std::unique_ptr<WorkerProcess> worker_;
};

}  // namespace

Compiled run_nvrtc_anywhere(std::string_view source, const CompileOptions& options) {
  return Lease(*the_pool()).compile(source, options);
}

void keep_nvrtc_out_of_process() {
  if (!WorkerProcess::is_installed()) return;
  const auto renew = [] {
    Pool* const pool = the_pool() = new Pool{.busy_here = true};
    pool->idle.emplace_back();
  };
  renew();
  // A forked child must neither use its parent's workers nor end them.
  pthread_atfork(nullptr, nullptr, renew);
}

}  // namespace ptxlab::jit

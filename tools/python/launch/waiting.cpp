#include "tools/python/launch/waiting.hpp"

#include <nanobind/nanobind.h>

#include <csignal>
#include <thread>

#include "ptxlab/cpu_device.hpp"

namespace ptxlab::python {
namespace {

namespace nb = nanobind;

constexpr std::chrono::milliseconds signal_period(20);

}  // namespace

void Task::run(std::function<void(Task&)> work) {
  const auto task = std::make_shared<Task>();
  std::thread([task, work = std::move(work)]() mutable {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    try {
      work(*task);
    } catch (...) {
      task->failure_ = std::current_exception();
    }
    work = nullptr;
    const std::lock_guard lock(task->mutex_);
    task->is_done_ = true;
    task->changed_.notify_all();
  }).detach();

  try {
    task->serve();
  } catch (const nb::python_error&) {
    task->interrupt();
    throw;
  }
  if (task->failure_) std::rethrow_exception(task->failure_);
}

void Task::serve() {
  for (bool is_done = false; !is_done;) {
    const std::function<void()>* request = nullptr;
    {
      const nb::gil_scoped_release release;
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, signal_period, [this] { return is_done_ || request_ != nullptr; });
      is_done = is_done_;
      request = request_;
    }
    // Even at the end: the same Ctrl-C may have ended a child process, and so failed the work.
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (request == nullptr) continue;
    (*request)();
    const std::lock_guard lock(mutex_);
    request_ = nullptr;
    changed_.notify_all();
  }
}

void Task::interrupt() {
  const nb::gil_scoped_release release;
  std::unique_lock lock(mutex_);
  is_interrupted_ = true;
  changed_.notify_all();
  while (holds_caller_ && !is_done_) {
    cpu_device::cancel();
    changed_.wait_for(lock, signal_period);
  }
}

void Task::call_back(const std::function<void()>& action) {
  std::unique_lock lock(mutex_);
  request_ = &action;
  changed_.notify_all();
  changed_.wait(lock, [this] { return request_ == nullptr || is_interrupted_; });
  lock.unlock();
  check_wanted();
}

void Task::hold_caller() {
  {
    const std::lock_guard lock(mutex_);
    holds_caller_ = true;
  }
  check_wanted();
}

void Task::check_wanted() {
  const std::lock_guard lock(mutex_);
  // Not an `Error`, which a sweep would take for one variant's failure.
  if (is_interrupted_) throw std::runtime_error("interrupted");
}

}  // namespace ptxlab::python

// Long work runs on a thread of its own, while the caller releases the GIL and watches for Ctrl-C.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "ptxlab/error.hpp"

namespace ptxlab::python {

class Task {
 public:
  /// Returns when `work` has ended, or raises what a signal's handler raised. In that case `work`
  /// may go on alone, so it must own all that it uses, and no Python object.
  static void run(std::function<void(Task&)> work);

  /// Runs `action` on the caller's thread, with the GIL. Throws if the caller has left.
  void call_back(const std::function<void()>& action);
  /// From here on the caller stays to the end, and an interrupt cancels the CPU device's launches.
  /// Throws if the caller has left.
  void hold_caller();
  void check_wanted();

 private:
  void serve();
  void interrupt();

  std::mutex mutex_;
  std::condition_variable changed_;
  const std::function<void()>* request_ = nullptr;
  std::exception_ptr failure_;
  bool is_done_ = false;
  bool is_interrupted_ = false;
  bool holds_caller_ = false;
};

/// `Task::run`, for work with a result.
template <class Work>
auto await(Work work) {
  const auto result = std::make_shared<std::optional<std::invoke_result_t<Work, Task&>>>();
  Task::run([result, work = std::move(work)](Task& task) { result->emplace(work(task)); });
  return std::move(**result);
}

}  // namespace ptxlab::python

#include "runtime/harness/timer/cupti.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <mutex>
#include <utility>

#include "ptx/support/fail.hpp"
#include "ptx/support/installation.hpp"
#include "ptx/support/shared_library.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::cupti {
namespace {

std::string library_path() {
  if (std::string chosen = environment("PTXLAB_CUPTI"); !chosen.empty()) return chosen;
  std::string soname = fmt::format("libcupti.so.{}", CUDA_VERSION / 1000);
  // A process can have only one at work, so a program's own comes first.
  if (dlopen(soname.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) return soname;
  const auto found = find_toolkit_library(soname);
  return found ? found->library.native() : soname;
}

struct Library {
  using GiveBuffer = void(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records);

  template <class... Parameters>
  auto function(const char* name) const -> int (*)(Parameters...) {
    void* address = library.find(name);
    if (address == nullptr) fail(ErrorKind::usage, "{} does not export {}", library.path(), name);
    return reinterpret_cast<int (*)(Parameters...)>(address);
  }

  void check(int result) const {
    if (result == 0) return;
    const char* name = "an unknown error";
    function<int, const char**>("cuptiGetResultString")(result, &name);
    fail(ErrorKind::usage, "CUPTI answers {}", name);
  }

  SharedLibrary library{library_path()};
  int (*set_callbacks)(GiveBuffer*, TakeBuffer*) =
      function<GiveBuffer*, TakeBuffer*>("cuptiActivityRegisterCallbacks");
  int (*enable)(std::uint32_t) = function<std::uint32_t>("cuptiActivityEnable");
  int (*disable)(std::uint32_t) = function<std::uint32_t>("cuptiActivityDisable");
  int (*flush)(std::uint32_t) = function<std::uint32_t>("cuptiActivityFlushAll");
  int (*next_record)(std::uint8_t*, std::size_t, KernelRecord**) =
      function<std::uint8_t*, std::size_t, KernelRecord**>("cuptiActivityGetNextRecord");

  std::mutex receiving;  ///< CUPTI has a thread of its own that returns buffers.
  std::vector<KernelRun>* receiver = nullptr;
};

/// Never destroyed, as CUPTI returns its last buffers while the process exits.
Library& library() {
  static Library& loaded = *new Library;
  return loaded;
}

void give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *size = std::size_t{1} << 18;
  *buffer = new std::uint8_t[*size];
  *most_records = 0;
}

void take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                 std::size_t /*size*/, std::size_t used) {
  Library& cupti = library();
  const std::scoped_lock lock(cupti.receiving);
  for_each_kernel(buffer, used, [&](const KernelRecord& record) {
    if (cupti.receiver == nullptr || record.start == 0 || record.end < record.start) return;
    cupti.receiver->push_back(
        {record.start, record.end, record.context, record.name != nullptr ? record.name : ""});
  });
  delete[] buffer;
}

/// CUPTI's own clock is the time of day, or under WSL the raw time since the start.
bool is_recent(std::uint64_t time_ns) {
  const auto is_within = [&](clockid_t clock, double seconds) {
    timespec now{};
    clock_gettime(clock, &now);
    return std::abs(static_cast<double>(now.tv_sec) - 1e-9 * static_cast<double>(time_ns)) <
           seconds;
  };
  return is_within(CLOCK_REALTIME, 86'400) || is_within(CLOCK_MONOTONIC_RAW, 5);
}

void receive_in(std::vector<KernelRun>* receiver) {
  const std::scoped_lock lock(library().receiving);
  library().receiver = receiver;
}

void flush() {
  constexpr std::uint32_t even_if_incomplete = 1;
  library().check(library().flush(even_if_incomplete));
}

}  // namespace

void* address_of(const char* function) {
  return reinterpret_cast<void*>(library().function<>(function));
}

void record_kernels(TakeBuffer* take) {
  check(library().set_callbacks(give_buffer, take));
  check(library().enable(static_cast<std::uint32_t>(Kind::concurrent)));
}

void for_each_kernel(std::uint8_t* buffer, std::size_t used,
                     const std::function<void(const KernelRecord&)>& visit) {
  for (KernelRecord* record = nullptr; library().next_record(buffer, used, &record) == 0;) {
    if (is_one_of(record->kind, static_cast<std::uint32_t>(Kind::serial),
                  static_cast<std::uint32_t>(Kind::concurrent)))
      visit(*record);
  }
}

void check(int result) { library().check(result); }

Recording::Recording(Kind kind) : kind_(kind) {
  Library& cupti = library();
  cupti.check(cupti.set_callbacks(give_buffer, take_buffer));
  flush();
  cupti.check(cupti.enable(static_cast<std::uint32_t>(kind)));
  receive_in(&runs_);
}

Recording::~Recording() {
  receive_in(nullptr);
  library().disable(static_cast<std::uint32_t>(kind_));
}

std::vector<KernelRun> Recording::take() {
  flush();
  const std::scoped_lock lock(library().receiving);
  std::ranges::sort(runs_, {}, &KernelRun::start_ns);
  has_foreign_clock_ = !runs_.empty() && !is_recent(runs_.back().end_ns);
  if (has_foreign_clock_) runs_.clear();
  return std::exchange(runs_, {});
}

}  // namespace ptxlab::cupti

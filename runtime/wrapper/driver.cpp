#include "ptxlab/driver.hpp"

#include <map>
#include <mutex>

#include "ptx/support/fail.hpp"
#include "ptx/support/installation.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/wrapper/api.hpp"
#include "runtime/wrapper/device_choice.hpp"

namespace ptxlab {
namespace {

/// The first release with every required symbol.
constexpr int oldest_driver = 11000;

void check_usable(const detail::Api& api) {
  const std::string& path = api.library.path();
  int version = 0;
  const CUresult status = api.driver_version.attempt(&version);
  if (status == CUDA_ERROR_STUB_LIBRARY) {
    fail(ErrorKind::usage, "{} is the toolkit's stub, not a driver", path);
  }
  if (status == CUDA_SUCCESS && version < oldest_driver) {
    fail(ErrorKind::usage, "{} is for CUDA {}, and ptxlab needs {} or later", path,
         detail::cuda_version_name(version), detail::cuda_version_name(oldest_driver));
  }
  for (const detail::Symbol& symbol : api.symbols) {
    if (symbol.address == nullptr && symbol.need == detail::Need::required) {
      fail(ErrorKind::usage, "{} does not export {}", path, symbol.name);
    }
  }
  int devices = 0;
  const CUresult started = api.init.attempt(0);
  if (started != CUDA_ERROR_NO_DEVICE) {
    api.init.check(started);
    api.device_count(&devices);
  }
  if (devices == 0) fail(ErrorKind::usage, "{} finds no device", path);
}

}  // namespace

detail::Api::Api(const std::string& name) : library(name) {
  const auto entry = reinterpret_cast<cpu::InstrumentsEntry>(library.find(cpu::instruments_symbol));
  if (entry == nullptr) return;
  instruments = entry(cpu::instruments_version);
  if (instruments == nullptr) {
    fail(ErrorKind::usage, "{} is from another release of ptxlab", library.path());
  }
  loaded_instruments = instruments;
}

void detail::Api::abandon(const Event& end) const {
  // The event, and through it the context, must outlast every later question about it.
  static std::mutex mutex;
  static auto& kept = *new std::vector<std::shared_ptr<const void>>;
  const std::scoped_lock lock(mutex);
  kept.push_back(end.owner());
  unfinished = end.raw();
}

bool detail::Api::is_stuck() const noexcept {
  CUevent end = unfinished;
  return end != nullptr && event_query.attempt(end) == CUDA_ERROR_NOT_READY;
}

std::string detail::cuda_version_name(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

const cpu::Instruments& detail::instruments_of(const Driver& driver, std::string_view feature) {
  if (!driver.is_cpu()) fail(ErrorKind::usage, "{} needs the CPU device", feature);
  return *driver.api().instruments;
}

Driver::Driver(const std::string& library) : api_(std::make_unique<detail::Api>(library)) {
  check_usable(*api_);
}

Driver::~Driver() = default;

const Driver& Driver::load(const std::string& library) {
  struct Loaded {
    std::mutex mutex;
    std::map<std::string, const Driver*> drivers;
  };
  static Loaded& loaded = *new Loaded;
  const std::scoped_lock lock(loaded.mutex);
  const Driver*& driver = loaded.drivers[library];
  if (driver == nullptr) driver = new Driver(library);
  return *driver;
}

std::string nvidia_driver_name() {
  const std::string chosen = environment("PTXLAB_DRIVER");
  return chosen.empty() ? "libcuda.so.1" : chosen;
}

const Driver& Driver::nvidia() { return load(nvidia_driver_name()); }

const Driver& Driver::cpu() {
  static const Driver& driver = load(private_file(cpu_device_file));
  return driver;
}

const std::string& Driver::path() const { return api_->library.path(); }

int Driver::version() const {
  int version = 0;
  api_->driver_version(&version);
  return version;
}

bool Driver::is_cpu() const { return api_->instruments != nullptr; }

int Driver::device_count() const {
  int count = 0;
  api_->device_count(&count);
  return count;
}

void Driver::check(CUresult result, const char* call) const {
  if (result != CUDA_SUCCESS) detail::throw_driver_error(*api_, result, call);
}

void* Driver::find(const char* symbol) const { return api_->library.find(symbol); }

}  // namespace ptxlab

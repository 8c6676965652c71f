#include "runtime/cpu/tier/tiering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "ptx/support/digest.hpp"
#include "ptx/support/disk_cache.hpp"
#include "runtime/cpu/host/queue.hpp"
#include "runtime/cpu/program/passes.hpp"
#include "runtime/cpu/state/launch.hpp"
#include "runtime/cpu/tier/compiler.hpp"

namespace ptxlab::cpu {
namespace {

// Rough costs in seconds. An instruction that gathers takes many times as long as one that adds, so
// they are timed; the limits keep a thread that lost its core from having a small kernel compiled.
constexpr double least_per_instruction = 5e-9;
constexpr double most_per_instruction = 40e-9;
constexpr double to_load_llvm = 4e-3;
constexpr double to_link = 1e-3;
constexpr double to_compile = 6e-3;
constexpr double to_compile_each_operation = 0.2e-3;

constexpr std::size_t most_operations = 20'000;
constexpr std::size_t most_shapes = 64;

std::atomic<Engine> engine = Engine::automatic;
std::atomic<std::uint64_t> compiles = 0;
std::atomic<std::uint64_t> cache_hits = 0;
std::atomic<std::uint64_t> compiled_blocks = 0;

void log(const std::string& kernel, const std::string& what) {
  if (std::getenv("PTXLAB_LOG_TIERS") == nullptr) return;
  std::fputs(fmt::format("ptxlab: {}: {}\n", kernel, what).c_str(), stderr);
}

Queue& background() {
  static auto* const queue = new std::shared_ptr<Queue>(std::make_shared<Queue>());
  return **queue;
}

}  // namespace

void configure_engine() {
  static const bool configured = [] {
    const char* setting = std::getenv("PTXLAB_ENGINE");
    const std::string_view name = setting != nullptr ? setting : "";
    if (name == "interpreter" || name == "compiled") {
      set_engine(name == "compiled" ? Engine::compiled : Engine::interpreter);
    } else if (!name.empty() && name != "auto") {
      refuse(CUDA_ERROR_INVALID_VALUE,
             fmt::format("PTXLAB_ENGINE is '{}'; it must be auto, interpreter or compiled", name));
    }
    return true;
  }();
  static_cast<void>(configured);
}

void set_engine(Engine chosen) {
  if (chosen == Engine::compiled && !has_compiler()) {
    throw Fault{FaultKind::unsupported, CUDA_ERROR_NOT_SUPPORTED,
                "the compiled tier needs a build with LLVM 19, and a host with AVX2"};
  }
  engine = chosen;
}

TierCounts tier_counts() { return {compiles, cache_hits, compiled_blocks}; }
void count_compiled_blocks(std::uint64_t blocks) { compiled_blocks += blocks; }

bool may_compile(const Program& program) {
  // The clock counts instructions, which only the interpreter does.
  return engine != Engine::interpreter && has_compiler() && !program.reads_clock &&
         program.ops.size() <= most_operations;
}

KernelCode::KernelCode(std::shared_ptr<const Program> program, const LoadedModule& module,
                       std::uint32_t kernel, Specialisation specialisation)
    : program_(std::move(program)),
      specialisation_(std::move(specialisation)),
      constant_bytes_(module.constant_bytes()),
      kernel_(kernel),
      name_(module.ptx().functions[kernel].name) {}

std::string KernelCode::key(const LoadedModule& module) const {
  return digest(fmt::format("{} {} {} {} {}", compiler_identity(), digest(module.text()),
                            module.capability(), kernel_, specialisation_.text()));
}

void KernelCode::obtain(const std::string& key, bool pays) {
  const std::lock_guard lock(obtaining_);
  if (stage_ == Stage::settled) return;
  const auto start = std::chrono::steady_clock::now();
  try {
    const DiskCache cache(DiskCache::Section::cpu_code);
    std::optional<std::string> object = cache.read(key);
    const bool cached = object.has_value();
    if (!cached && !pays) {
      stage_ = Stage::not_cached;
      return;
    }
    if (!cached) {
      auto live = find_live_values(*program_);
      if (live.empty()) throw std::runtime_error("too many registers live through its branches");
      object = compile_object(
          {*program_, std::move(live), specialisation_, constant_bytes_, vector_isa()});
    }
    code_ = load_object(*object);
    ++(cached ? cache_hits : compiles);
    ready_.store(&code_, std::memory_order_release);
    const std::chrono::duration<double, std::milli> elapsed =
        std::chrono::steady_clock::now() - start;
    log(name_, fmt::format("{} operations {} in {:.1f} ms", program_->ops.size(),
                           cached ? "loaded from the cache" : "compiled", elapsed.count()));
    if (!cached) cache.write(key, *object);
  } catch (const std::exception& error) {
    log(name_, std::string("stays in the interpreter: ") + error.what());
  }
  stage_ = Stage::settled;
}

void KernelCode::note_work(const LoadedModule& module, std::uint64_t done, double ahead,
                           double seconds, std::uint32_t workers) {
  Stage stage = stage_;
  if (stage == Stage::busy || stage == Stage::settled) return;
  seconds = std::clamp(seconds, least_per_instruction, most_per_instruction);
  const double spent = interpreted_ += static_cast<double>(done) * seconds;
  const double at_stake = spent + ahead * seconds;
  const double loading = to_link + (is_compiler_loaded() ? 0 : to_load_llvm);
  const double compiling = loading + to_compile + to_compile_each_operation * program_->ops.size();
  // Compiling takes a core from the launch, which matters less the more it has. If the launch would
  // end first, the compiler starts then, for the launches to come.
  const double share = std::max(workers - 1.0, 1.0) / (workers + 1);
  const bool pays = ahead == 0 ? spent > compiling : ahead * seconds * share > compiling;
  if (!pays && (stage == Stage::not_cached || at_stake < loading)) return;
  if (!stage_.compare_exchange_strong(stage, Stage::busy)) return;
  is_urgent_ = pays && ahead != 0;
  try {
    background().submit([self = weak_from_this(), key = key(module), pays] {
      if (const std::shared_ptr<KernelCode> code = self.lock()) code->obtain(key, pays);
    });
  } catch (const std::system_error&) {
    stage_ = Stage::settled;  // There is no thread to compile on.
  }
}

KernelVersions::KernelVersions(std::shared_ptr<const Program> program)
    : program_(std::move(program)), arguments_(list_arguments(*program_)) {}

std::shared_ptr<KernelCode> KernelVersions::begin(GridLaunch& launch) {
  std::shared_ptr<KernelCode> code = find(launch, specialise(launch, arguments_));
  if (engine == Engine::compiled && code->stage_ != KernelCode::Stage::settled)
    code->obtain(code->key(*launch.module), true);
  return code;
}

std::shared_ptr<KernelCode> KernelVersions::find(const GridLaunch& launch, Specialisation wanted) {
  const std::lock_guard lock(mutex_);
  if (versions_.size() == most_shapes && !versions_.contains(wanted.block)) versions_.clear();
  std::vector<std::shared_ptr<KernelCode>>& versions = versions_[wanted.block];
  for (const std::shared_ptr<KernelCode>& version : versions) {
    if (version->specialisation_.covers(wanted)) return version;
  }
  double interpreted = 0;
  // Launches too short to matter, such as a warm-up, say nothing about those that follow.
  if (!versions.empty() && versions.back()->stage_ != KernelCode::Stage::untried)
    wanted = versions.back()->specialisation_.common_with(wanted);
  std::erase_if(versions, [&](const std::shared_ptr<KernelCode>& version) {
    const KernelCode::Stage stage = version->stage_;
    if (stage == KernelCode::Stage::busy || stage == KernelCode::Stage::settled) return false;
    interpreted = std::max<double>(interpreted, version->interpreted_);
    return true;
  });
  if (versions.size() == 2) wanted = wanted.without_sizes();
  if (versions.size() > 2) wanted = wanted.shape_only();
  versions.push_back(
      std::make_shared<KernelCode>(program_, *launch.module, launch.kernel, std::move(wanted)));
  versions.back()->interpreted_ = interpreted;
  return versions.back();
}

}  // namespace ptxlab::cpu

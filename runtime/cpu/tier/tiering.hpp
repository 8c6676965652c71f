// When a kernel is compiled. It starts in the interpreter, and is compiled in the background once
// the work done and the work in sight would have paid for that.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/cpu/program/loaded_module.hpp"
#include "runtime/cpu/tier/abi.hpp"

namespace ptxlab::cpu {

/// Reads `PTXLAB_ENGINE`, and refuses a bad value.
void configure_engine();
void set_engine(Engine engine);
TierCounts tier_counts();
void count_compiled_blocks(std::uint64_t blocks);
/// Under the engine that is now chosen.
bool may_compile(const Program& program);

/// One kernel under one specialisation.
class KernelCode : public std::enable_shared_from_this<KernelCode> {
 public:
  KernelCode(std::shared_ptr<const Program> program, const LoadedModule& module,
             std::uint32_t kernel, Specialisation specialisation);

  /// Null until it is compiled.
  [[nodiscard]] const CompiledKernel* ready() const {
    return ready_.load(std::memory_order_acquire);
  }

  /// It is being compiled, and so much is left to interpret that the compiler should have a core.
  [[nodiscard]] bool is_urgent() const { return stage_ == Stage::busy && is_urgent_; }

  /// `done` more instructions have been interpreted, at `seconds` each, and about `ahead` are still
  /// to come.
  void note_work(const LoadedModule& module, std::uint64_t done, double ahead, double seconds,
                 std::uint32_t workers);

 private:
  friend class KernelVersions;
  enum class Stage : std::uint8_t { untried, busy, not_cached, settled };

  [[nodiscard]] std::string key(const LoadedModule& module) const;
  void obtain(const std::string& key, bool may_compile);

  std::shared_ptr<const Program> program_;
  Specialisation specialisation_;
  std::uint32_t constant_bytes_;
  std::uint32_t kernel_;
  std::string name_;
  std::atomic<double> interpreted_ = 0;  ///< In seconds.
  std::atomic<Stage> stage_ = Stage::untried;
  std::atomic<bool> is_urgent_ = false;
  std::mutex obtaining_;
  CompiledKernel code_;
  std::atomic<const CompiledKernel*> ready_ = nullptr;
};

/// The specialisations of one kernel. The first assumes all that its launch shows. Each launch that
/// breaks an assumption gives up more, so that few versions of one shape are ever compiled.
class KernelVersions {
 public:
  explicit KernelVersions(std::shared_ptr<const Program> program);

  /// The code for `launch`. Under `Engine::compiled`, waits until it is ready.
  std::shared_ptr<KernelCode> begin(GridLaunch& launch);

 private:
  std::shared_ptr<KernelCode> find(const GridLaunch& launch, Specialisation wanted);

  std::shared_ptr<const Program> program_;
  std::vector<Argument> arguments_;
  std::mutex mutex_;
  std::map<BlockShape, std::vector<std::shared_ptr<KernelCode>>> versions_;
};

}  // namespace ptxlab::cpu

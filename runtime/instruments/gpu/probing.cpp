#include "runtime/instruments/gpu/probing.hpp"

#include <fmt/format.h>

#include "ptx/support/fail.hpp"
#include "runtime/wrapper/api.hpp"

namespace ptxlab::instruments {

bool is_beyond_limits(const Kernel& kernel, const LaunchConfig& config) {
  return config.block.volume() == 0 || config.grid.volume() == 0 ||
         std::cmp_greater(config.block.volume(),
                          kernel.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)) ||
         std::cmp_greater(config.shared_bytes,
                          kernel.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
}

Probing::Probing(const Context& context, std::string_view feature, Start start)
    : context_(context),
      start_(std::move(start)),
      interceptor_(std::bind_front(&Probing::launch, this)) {
  if (!detail::set_interceptor(context, &interceptor_))
    fail(ErrorKind::usage,
         "{} cannot start: the context already has a profiler, tracer, checker or prober", feature);
}

Probing::~Probing() {
  detail::set_interceptor(context_, nullptr);
  try {
    drain();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): nobody has asked for the results.
  }
}

void Probing::drain() {
  const std::scoped_lock lock(mutex_);
  if (!pending_) return;
  const bool failed = context_.driver().api().is_stuck() ||
                      detail::Current(context_)->context_synchronize.attempt() != CUDA_SUCCESS;
  std::exchange(pending_, {})(failed);
}

void Probing::launch(const Kernel& kernel, const LaunchConfig& config,
                     std::span<const Argument> arguments) {
  const std::scoped_lock lock(mutex_);
  if (is_beyond_limits(kernel, config)) return kernel.launch_with(config, arguments);
  drain();
  context_.synchronize();
  pending_ = start_(SeenLaunch(kernel, config, arguments, codes_), cache_);
}

std::shared_ptr<const void>& ProbeCache::place_for(const SeenLaunch& launch,
                                                   const probes::Target& target,
                                                   const std::string& variant) {
  constexpr std::size_t most_kept = 256;
  const std::string key =
      fmt::format("{} {} {} {}", fmt::ptr(launch.kernel.raw()), to_string(launch.config.block),
                  target.most_registers.value_or(0), variant);
  if (kept_.size() == most_kept && !kept_.contains(key)) kept_.clear();
  return kept_.try_emplace(key, Kept{launch.kernel.owner()}).first->second.built;
}

}  // namespace ptxlab::instruments

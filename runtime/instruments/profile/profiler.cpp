#include "ptxlab/profiler.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "runtime/instruments/attachment.hpp"
#include "runtime/instruments/gpu/launches.hpp"
#include "runtime/instruments/profile/counters.hpp"
#include "runtime/instruments/recording/recorder.hpp"
#include "runtime/instruments/sampling.hpp"
#include "runtime/instruments/totals.hpp"

namespace ptxlab {
namespace {

using namespace instruments;

constexpr auto names = std::to_array<TotalName>({
    {"warp_instructions", &Totals::warp_instructions},
    {"thread_instructions", &Totals::thread_instructions},
    {"global_load_requests", &Totals::global_load_requests},
    {"global_load_sectors", &Totals::global_load_sectors},
    {"global_load_ideal_sectors", &Totals::global_load_ideal_sectors},
    {"global_load_lines", &Totals::global_load_lines},
    {"global_store_requests", &Totals::global_store_requests},
    {"global_store_sectors", &Totals::global_store_sectors},
    {"global_store_ideal_sectors", &Totals::global_store_ideal_sectors},
    {"global_store_lines", &Totals::global_store_lines},
    {"shared_load_requests", &Totals::shared_load_requests},
    {"shared_load_wavefronts", &Totals::shared_load_wavefronts},
    {"shared_load_bank_conflicts", &Totals::shared_load_bank_conflicts},
    {"shared_store_requests", &Totals::shared_store_requests},
    {"shared_store_wavefronts", &Totals::shared_store_wavefronts},
    {"shared_store_bank_conflicts", &Totals::shared_store_bank_conflicts},
    {"local_requests", &Totals::local_requests},
    {"global_atomic_requests", &Totals::global_atomic_requests},
    {"shared_atomic_requests", &Totals::shared_atomic_requests},
    {"atomic_collisions", &Totals::atomic_collisions},
    {"branches", &Totals::branches},
    {"divergent_branches", &Totals::divergent_branches},
    {"barriers", &Totals::barriers},
    {"flops", &Totals::flops},
    {"tensor_flops", &Totals::tensor_flops},
    {"bulk_load_bytes", &Totals::bulk_load_bytes},
    {"bulk_store_bytes", &Totals::bulk_store_bytes},
    {"remote_shared_bytes", &Totals::remote_shared_bytes},
    {"wgmma_shared_bytes", &Totals::wgmma_shared_bytes},
});
static_assert(names.size() * sizeof(std::uint64_t) == sizeof(Totals));

class ProfiledLaunch {
 public:
  ProfiledLaunch(const cpu::LaunchEvent& event, std::shared_ptr<const ObservedModule> code,
                 const ProfileOptions& options)
      : code_(std::move(code)) {
    workers_.reserve(event.workers);
    while (workers_.size() < event.workers) workers_.push_back({Counters(*code_)});
    const std::uint64_t wanted = options.sample_blocks;
    if (wanted != 0 && wanted < volume(event.grid) && !event.blocks_may_wait) {
      sample_ = spread_over(volume(event.grid), wanted);
    }
    if (options.record) recorder_.emplace(event, code_, sample_);
    // The model also needs a patch of neighbouring blocks. They run, but would bias the counts.
    if (!sample_.empty()) {
      std::ranges::set_union(sample_, recorder_ ? recorder_->blocks() : sample_,
                             std::back_inserter(blocks_));
    }
    *event.plan = {this, blocks_.data(), blocks_.size()};
    event.plan->takes_tallies = sample_.empty() && !recorder_;
  }

  template <class Event>
  void count(const Event& event) {
    ThreadCounts& worker = workers_[event.warp.worker];
    if (event.warp.block != worker.block) enter(worker, event.warp.block);
    if (worker.counts) worker.counters.count(event);
    if constexpr (requires { recorder_->record(*worker.recorded, event); }) {
      if (worker.recorded != nullptr) recorder_->record(*worker.recorded, event);
    }
  }

  void tally(const cpu::TallyEvent& event) { workers_[event.worker].counters.count(event); }

  void follow(const cpu::MbarrierEvent& event) {
    if (recorder_) recorder_->record(event);
  }

  [[nodiscard]] Profile finish(const cpu::LaunchEvent& event, const cpu::Instruments& device) {
    Profile profile = empty_profile(*code_, event.kernel, event.grid, event.block);
    profile.sampled_blocks = sample_.size();
    for (const ThreadCounts& worker : workers_) worker.counters.add_to(profile);
    if (recorder_) profile.recording = recorder_->finish(device.find_allocation);
    if (profile.sampled_blocks != 0) extrapolate(profile);
    return profile;
  }

 private:
  struct ThreadCounts {
    Counters counters;
    std::uint64_t block = UINT64_MAX;
    bool counts = true;
    model::Recorder::Block* recorded = nullptr;
  };

  void enter(ThreadCounts& worker, std::uint64_t block) {
    worker.block = block;
    worker.counts = sample_.empty() || std::ranges::binary_search(sample_, block);
    worker.recorded = recorder_ ? recorder_->block(block) : nullptr;
  }

  static void extrapolate(Profile& profile) {
    const double factor =
        static_cast<double>(profile.grid.volume()) / static_cast<double>(profile.sampled_blocks);
    for (std::vector<Counted>& function : profile.counts) {
      for (Counted& counted : function) counted.scale(factor);
    }
    for (const auto& [name, member] : names) {
      profile.totals.*member = std::llround(static_cast<double>(profile.totals.*member) * factor);
    }
  }

  std::shared_ptr<const ObservedModule> code_;
  std::vector<ThreadCounts> workers_;  // One each, so that counting takes no lock.
  std::vector<std::uint64_t> sample_;
  std::vector<std::uint64_t> blocks_;
  std::optional<model::Recorder> recorder_;
};

}  // namespace

std::span<const TotalName> total_names() { return names; }

struct Profiler::State {
  State(const Context& watched, ProfileOptions profile_options)
      : context(watched), options(std::move(profile_options)) {
    if (context.device().is_cpu()) {
      attachment.emplace(
          context, "profiling",
          cpu::Observer{
              .self = this,
              .launch_begin = callback<&State::begin>,
              .launch_end = callback<&State::end>,
              .before_instruction = callback<&ProfiledLaunch::count<cpu::InstructionEvent>>,
              .access = callback<&ProfiledLaunch::count<cpu::AccessEvent>>,
              .sync = callback<&ProfiledLaunch::count<cpu::SyncEvent>>,
              .split = callback<&ProfiledLaunch::count<cpu::DivergenceEvent>>,
              .transfer = callback<&ProfiledLaunch::count<cpu::TransferEvent>>,
              .mbarrier = callback<&ProfiledLaunch::follow>,
              .tally = callback<&ProfiledLaunch::tally>});
      return;
    }
    refuse_on_gpu(options);
    probing.emplace(context, "profiling", [this](const SeenLaunch& launch, ProbeCache& cache) {
      return launch_counted(launch, cache, [this](Profile profile) {
        const std::scoped_lock lock(mutex);
        add(std::move(profile));
      });
    });
  }

  void begin(const cpu::LaunchEvent& event) {
    const std::scoped_lock lock(mutex);
    running.try_emplace(event.plan, event, codes.get(event.ptx), options);
  }

  void end(const cpu::LaunchEvent& event) {
    const std::scoped_lock lock(mutex);
    add(running.extract(event.plan).mapped().finish(event, attachment->device()));
  }

  void add(Profile profile) {
    if (options.deliver) return options.deliver(std::move(profile));
    finished.push_back(std::move(profile));
  }

  Context context;
  ProfileOptions options;
  ModuleCache codes;
  std::mutex mutex;
  std::map<const cpu::LaunchPlan*, ProfiledLaunch> running;
  std::vector<Profile> finished;
  std::optional<Attachment> attachment;
  std::optional<Probing> probing;
};

Profiler::Profiler(const Context& context, const ProfileOptions& options)
    : state_(std::make_unique<State>(context, options)) {}

Profiler::~Profiler() = default;

std::vector<Profile> Profiler::take() {
  state_->context.synchronize();
  if (state_->probing) state_->probing->drain();
  const std::scoped_lock lock(state_->mutex);
  return std::exchange(state_->finished, {});
}

}  // namespace ptxlab

#include "ptxlab/stream_recorder.hpp"

#include <algorithm>
#include <exception>
#include <map>
#include <mutex>
#include <utility>

#include "ptx/syntax/signature.hpp"
#include "runtime/instruments/attachment.hpp"
#include "runtime/instruments/recording/recorder.hpp"

namespace ptxlab {
namespace {

using cpu::QueueEvent;
using instruments::callback;

StreamWork describe(const QueueEvent& event) {
  const auto work = [&](StreamWork::Kind kind, const char* name) {
    return StreamWork{.kind = kind,
                      .name = name,
                      .bytes = static_cast<double>(event.bytes),
                      .pageable = event.pageable};
  };
  using enum StreamWork::Kind;
  switch (event.kind) {
    case QueueEvent::Kind::launch: return work(kernel, "kernel");
    case QueueEvent::Kind::copy_to_device: return work(upload, "upload");
    case QueueEvent::Kind::copy_to_host: return work(download, "download");
    case QueueEvent::Kind::copy_on_device: return work(copy, "copy");
    case QueueEvent::Kind::fill: return work(fill, "fill");
    case QueueEvent::Kind::host_function: return work(host_function, "host function");
    case QueueEvent::Kind::host_wait: break;
  }
  return work(host_wait, "wait");
}

/// Records a launch for the model, and counts nothing.
class RecordedLaunch {
 public:
  RecordedLaunch(const cpu::LaunchEvent& event,
                 const std::shared_ptr<const model::ObservedModule>& code)
      : recorder_(event, code, {}), workers_(event.workers) {
    event.plan->self = this;
  }

  template <class Event>
  void record(const Event& event) {
    CurrentBlock& worker = workers_[event.warp.worker];
    if (event.warp.block != worker.index)
      worker = {event.warp.block, recorder_.block(event.warp.block)};
    if (worker.block != nullptr) recorder_.record(*worker.block, event);
  }

  void follow(const cpu::MbarrierEvent& event) { recorder_.record(event); }

  Profile finish(const cpu::LaunchEvent& event, const cpu::Instruments& device) {
    return {.kernel = event.kernel,
            .grid = {event.grid.x, event.grid.y, event.grid.z},
            .block = {event.block.x, event.block.y, event.block.z},
            .recording = recorder_.finish(device.find_allocation)};
  }

 private:
  struct CurrentBlock {
    std::uint64_t index = UINT64_MAX;
    model::Recorder::Block* block = nullptr;
  };

  model::Recorder recorder_;
  std::vector<CurrentBlock> workers_;
};

}  // namespace

struct StreamRecorder::State {
  State(const Context& context, const ModelOptions& model_options)
      : options(model_options),
        attachment(context, "recording streams",
                   {.self = this,
                    .queued = callback<&State::queue>,
                    .launch_begin = callback<&State::begin>,
                    .launch_end = callback<&State::end>,
                    .before_instruction = callback<&RecordedLaunch::record<cpu::InstructionEvent>>,
                    .access = callback<&RecordedLaunch::record<cpu::AccessEvent>>,
                    .transfer = callback<&RecordedLaunch::record<cpu::TransferEvent>>,
                    .mbarrier = callback<&RecordedLaunch::follow>}) {}

  void queue(const QueueEvent& event) {
    const std::scoped_lock lock(mutex);
    StreamWork item = describe(event);
    // What an earlier `take` gave out has ended, so nothing waits for it.
    for (const std::uint64_t id : std::span(event.after, event.after_count)) {
      if (const auto place = places.find(id); place != places.end())
        item.after.push_back(place->second);
    }
    if (item.kind != StreamWork::Kind::host_wait) {
      item.stream = streams.try_emplace(event.stream, streams.size()).first->second;
    } else if (item.after.empty()) {
      return;
    }
    places[event.id] = work.size();
    work.push_back(std::move(item));
  }

  void begin(const cpu::LaunchEvent& event) {
    const std::scoped_lock lock(mutex);
    running.try_emplace(event.plan, event, codes.get(event.ptx));
  }

  /// A launch is modelled as it ends, so that a long program keeps no recordings.
  void end(const cpu::LaunchEvent& event) {
    const std::scoped_lock lock(mutex);
    const auto launch = running.extract(event.plan);
    const auto place = places.find(event.work);
    if (place == places.end() || event.fault != nullptr) return;
    try {
      const ModelledTime time =
          model_time(launch.mapped().finish(event, attachment.device()), options);
      StreamWork& item = work[place->second];
      item.name = ir::short_name(event.kernel);
      item.time_us = time.time_us;
      item.sm_share = time.sm_share;
    } catch (const std::exception&) {
      if (!failure) failure = std::current_exception();
    }
  }

  ModelOptions options;
  instruments::ModuleCache codes;
  std::mutex mutex;
  std::map<const cpu::LaunchPlan*, RecordedLaunch> running;
  std::vector<StreamWork> work;
  std::map<std::uint64_t, std::size_t> places;  ///< In `work`, by the device's id.
  std::map<std::uint64_t, std::uint32_t> streams;
  std::exception_ptr failure;
  instruments::Attachment attachment;
};

StreamRecorder::StreamRecorder(const Context& context, const ModelOptions& options)
    : state_(std::make_unique<State>(context, options)) {}

StreamRecorder::~StreamRecorder() = default;

std::vector<StreamWork> StreamRecorder::take() {
  state_->attachment.context().synchronize();
  const std::scoped_lock lock(state_->mutex);
  std::vector<StreamWork> work = std::exchange(state_->work, {});
  state_->places.clear();
  if (state_->failure) std::rethrow_exception(std::exchange(state_->failure, {}));
  return work;
}

}  // namespace ptxlab

#include "tools/exec/footprint.hpp"

#include <atomic>

#include "ptx/support/digest.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/cpu_device.hpp"
#include "runtime/events/lanes.hpp"
#include "runtime/harness/capture/restored.hpp"
#include "runtime/harness/output_capture.hpp"
#include "runtime/instruments/attachment.hpp"

namespace ptxlab::jit {
namespace {

constexpr double trial_seconds = 10;

std::vector<Pieces> pieces_of(const capture::Capture& capture) {
  std::vector<Pieces> regions(capture.regions.size(), Pieces{{0}});
  for (const auto& [holder, target, offset] : capture.argument_pointers) {
    regions[target].cuts.push_back(capture::word_at(capture.arguments[holder], offset) -
                                   capture.regions[target].address);
  }
  for (auto& [cuts, hulls] : regions) {
    std::ranges::sort(cuts);
    cuts.erase(std::ranges::unique(cuts).begin(), cuts.end());
    hulls.resize(cuts.size());
  }
  return regions;
}

class FootprintObserver {
 public:
  FootprintObserver(const Context& context, std::vector<Pieces> pieces)
      : pieces_(std::move(pieces)),
        attachment_(context, "a capture",
                    {.self = this,
                     .guards_memory = true,
                     .launch_begin = instruments::callback<&FootprintObserver::begin>,
                     .access = instruments::callback<&FootprintObserver::access>,
                     .transfer = instruments::callback<&FootprintObserver::transfer>}) {}

  void watch(const capture::Restored& restored) {
    for (std::size_t region = 0; region < pieces_.size(); ++region) {
      const std::optional<Memory>& memory = restored.region(region);
      if (memory) places_.push_back({memory->raw(), memory->bytes(), region});
    }
    std::ranges::sort(places_, {}, &Place::address);
  }

  [[nodiscard]] bool has_strayed() const { return has_strayed_; }

  std::vector<Pieces> take() {
    for (const std::vector<Pieces>& seen : workers_) {
      for (std::size_t region = 0; region < seen.size(); ++region) {
        for (std::size_t i = 0; i < seen[region].hulls.size(); ++i)
          pieces_[region].hulls[i].add(seen[region].hulls[i].first, seen[region].hulls[i].end);
      }
    }
    return std::move(pieces_);
  }

 private:
  struct Place {
    std::uint64_t address;
    std::uint64_t bytes;
    std::size_t region;
  };

  void begin(const cpu::LaunchEvent& event) {
    event.plan->wants_before_instruction = false;
    if (workers_.size() < event.workers) workers_.resize(event.workers, pieces_);
  }

  void access(const cpu::AccessEvent& event) {
    if (event.space != cpu::AccessSpace::global) return;
    for (const unsigned lane : cpu::Lanes{event.lanes}) {
      touch(event.warp.worker, event.addresses[lane],
            event.sizes != nullptr ? event.sizes[lane] : event.bytes);
    }
  }

  void transfer(const cpu::TransferEvent& event) {
    if (event.space != cpu::AccessSpace::global) return;
    for (const cpu::Span& span : std::span(event.spans, event.span_count))
      touch(event.warp.worker, span.address, span.bytes);
  }

  void touch(std::uint32_t worker, std::uint64_t address, std::uint64_t bytes) {
    if (bytes == 0) return;
    const auto next = std::ranges::upper_bound(places_, address, {}, &Place::address);
    if (next != places_.begin()) {
      const Place& place = *std::prev(next);
      if (const std::uint64_t offset = address - place.address; offset + bytes <= place.bytes)
        return workers_[worker][place.region].at(offset).add(offset, offset + bytes);
    }
    // The device has memory of its own for a kernel's heap, and for the variables that were left
    // out.
    cpu::AllocationEvent found;
    if (!attachment_.device().find_allocation(address, &found) ||
        found.kind == cpu::MemoryKind::device)
      has_strayed_ = true;
  }

  std::vector<Pieces> pieces_;
  std::vector<Place> places_;
  std::vector<std::vector<Pieces>> workers_;
  std::atomic<bool> has_strayed_ = false;
  instruments::Attachment attachment_;
};

/// Pieces are told apart by their addresses in the program, so two layouts of them can be compared.
std::string digest_of_changes(const capture::Restored& restored,
                              const std::vector<std::vector<std::byte>>& initial) {
  std::map<std::uint64_t, std::string> changes;
  for (std::size_t i = 0; i < initial.size(); ++i) {
    const std::optional<Memory>& memory = restored.region(i);
    std::vector<std::byte> now(initial[i].size());
    if (memory) memory->read(now);
    std::string& changed = changes[restored.capture().regions[i].address];
    for (std::size_t at = 0; at < now.size(); ++at) {
      if (now[at] != initial[i][at]) changed += static_cast<char>(now[at]);
    }
  }
  std::string all;
  for (const auto& [address, changed] : changes) all += changed;
  return digest(all);
}

void replay(const std::shared_ptr<const capture::Capture>& capture, Footprint& footprint) {
  cpu_device::set_model(gpu_model(capture->gpu));
  const Context context{Device("cpu")};
  cpu_device::set_limits(context, {.seconds = trial_seconds});
  const Module module(context, capture->ptx);
  const Kernel kernel = module.kernel(capture->kernel);
  kernel.allow_shared_bytes(capture->config.shared_bytes);
  kernel.allow_cluster(capture->config.cluster);
  FootprintObserver observer(context, pieces_of(*capture));
  const capture::Restored restored(capture, module);
  observer.watch(restored);
  std::vector<std::vector<std::byte>> initial(capture->regions.size());
  for (std::size_t i = 0; i < initial.size(); ++i) {
    const std::optional<Memory>& memory = restored.region(i);
    if (!memory) continue;
    initial[i].resize(memory->bytes());
    memory->read(initial[i]);
  }

  const std::vector<std::vector<std::byte>> values = restored.arguments();
  std::vector<Argument> arguments;
  arguments.reserve(values.size());
  for (const std::vector<std::byte>& value : values)
    arguments.push_back({value.data(), value.size()});
  std::string printed;
  const OutputCapture silence(context, printed);
  try {
    kernel.launch_with(capture->config, arguments);
    context.synchronize();
  } catch (const Error&) {
    if (!observer.has_strayed()) throw;
  }
  if (observer.has_strayed()) {
    footprint = {Footprint::Outcome::strayed, "it reaches outside the memory that was saved"};
    return;
  }
  footprint.regions = observer.take();
  footprint.results = digest_of_changes(restored, initial);
}

}  // namespace

Footprint footprint_of(const std::shared_ptr<const capture::Capture>& capture) {
  constexpr auto unknown = Footprint::Outcome::unknown;
  if (capture->ptx.empty()) return {unknown, "it has no PTX"};
  Footprint footprint;
  try {
    replay(capture, footprint);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::limit)
      return {unknown, fmt::format("it takes over {} s on the CPU device", trial_seconds)};
    return {unknown, fmt::format("the CPU device says \"{}\"", split_lines(error.what()).at(0))};
  }
  return footprint;
}

}  // namespace ptxlab::jit

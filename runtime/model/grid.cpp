#include "runtime/model/grid.hpp"

#include <algorithm>
#include <queue>
#include <tuple>

#include "runtime/model/cache.hpp"

namespace ptxlab::model {
namespace {

/// Beyond this many, the tail is too short a part of the time to be worth following.
constexpr std::uint64_t most_blocks = 1 << 18;

template <class T>
using MinHeap = std::priority_queue<T, std::vector<T>, std::greater<>>;

/// Its blocks all advance at one speed, so each ends when `progress` reaches a mark set at its
/// start.
struct SharedSm {
  double time = 0;
  double progress = 0;
  MinHeap<std::tuple<double, std::uint64_t, std::uint32_t>> marks;  ///< With block and slot.

  [[nodiscard]] double next_end(const SmRates& rates) const {
    const double speed =
        std::min(rates.lone_rate, rates.shared_rate / static_cast<double>(marks.size()));
    return time + (std::get<0>(marks.top()) - progress) / speed;
  }
};

/// A block that was not sampled is like one of the samples near it.
double length_of(std::span<const double> lengths, std::uint64_t block, std::uint64_t blocks) {
  auto index = static_cast<std::int64_t>(block * lengths.size() / blocks);
  if (lengths.size() < blocks)
    index += static_cast<std::int64_t>(scramble(block + 1) >> 32) % 3 - 1;
  return lengths[std::clamp<std::int64_t>(index, 0, std::ssize(lengths) - 1)];
}

}  // namespace

GridSchedule schedule_grid(std::span<const double> lengths, std::uint64_t blocks,
                           const SmRates& rates, bool with_stays) {
  const std::uint64_t count = std::min(blocks, most_blocks);
  GridSchedule schedule;
  std::vector<SharedSm> sms(rates.sm_count);
  std::uint64_t started = 0;
  const auto start = [&](std::uint32_t number, std::uint32_t slot) {
    SharedSm& sm = sms[number];
    // However little a block does, it holds its slot for as long as it takes to replace it.
    const double length = std::max(length_of(lengths, started, count),
                                   rates.block_latency * rates.shared_rate / rates.slots);
    sm.marks.emplace(sm.progress + length, started++, slot);
    if (with_stays) schedule.stays.push_back({number, slot, sm.time});
  };
  while (started < std::min<std::uint64_t>(count, std::uint64_t{rates.sm_count} * rates.slots))
    start(started % rates.sm_count, started / rates.sm_count);

  MinHeap<std::pair<double, std::uint32_t>> ends;
  for (std::uint32_t number = 0; number < sms.size(); ++number) {
    if (!sms[number].marks.empty()) ends.emplace(sms[number].next_end(rates), number);
  }
  while (!ends.empty()) {
    const auto [end, number] = ends.top();
    ends.pop();
    SharedSm& sm = sms[number];
    const auto [mark, block, slot] = sm.marks.top();
    sm.marks.pop();
    sm.progress = mark;
    sm.time = schedule.cycles = end;
    if (with_stays) schedule.stays[block].end = end;
    if (started < count) start(number, slot);
    if (!sm.marks.empty()) ends.emplace(sm.next_end(rates), number);
  }
  schedule.cycles *= static_cast<double>(blocks) / static_cast<double>(count);
  return schedule;
}

}  // namespace ptxlab::model

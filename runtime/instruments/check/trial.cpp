#include "runtime/instruments/check/trial.hpp"

#include <utility>

namespace ptxlab::instruments {

StampedBuffer::StampedBuffer(const Region& region)
    : first_page_(region.address / Page::bytes),
      tables_(((region.address + region.bytes) / Page::bytes - first_page_) / table_pages + 1) {}

StampedBuffer::~StampedBuffer() {
  for (const std::atomic<Table*>& table : tables_) delete table.load();
}

StampedBuffer::Table& StampedBuffer::add_table(std::atomic<Table*>& slot) {
  auto table = std::make_unique<Table>();
  Table* other = nullptr;
  return slot.compare_exchange_strong(other, table.get()) ? *table.release() : *other;
}

void Trial::abandon_for(bool Caution::* remedy) {
  const std::scoped_lock lock(mutex_);
  next_.*remedy = true;
  plan_.abandon();
}

void Trial::abandon_to_stamp(const Region& region) {
  const std::scoped_lock lock(mutex_);
  next_.stamped_regions.insert(region.address);
  plan_.abandon();
}

StampedBuffer* Trial::begin_reading(const Region& region) {
  const std::scoped_lock lock(mutex_);
  Buffer& buffer = buffers_[region.address];
  if (!buffer.stamps && caution_.stamps(region))
    buffer.stamps = std::make_unique<StampedBuffer>(region);
  buffer.has_unstamped_reads |= !buffer.stamps;
  return buffer.stamps.get();
}

StampedBuffer& Trial::begin_writing(const Region& region) {
  std::unique_lock lock(mutex_);
  Buffer& buffer = buffers_[region.address];
  if (!buffer.stamps) buffer.stamps = std::make_unique<StampedBuffer>(region);
  const bool is_late = buffer.has_unstamped_reads;
  lock.unlock();
  if (is_late) abandon_to_stamp(region);
  return *buffer.stamps;
}

void Trial::begin_updating(const Region& region, std::uint32_t combination) {
  if (caution_.is_serial) return;
  std::unique_lock lock(mutex_);
  const std::uint32_t earlier = std::exchange(buffers_[region.address].combination, combination);
  lock.unlock();
  if (combination == 0 || (earlier != 0 && earlier != combination))
    abandon_for(&Caution::is_serial);
}

}  // namespace ptxlab::instruments

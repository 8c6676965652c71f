#include "runtime/instruments/check/global_screen.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <thread>

#include "runtime/cpu/memory/device_memory.hpp"

namespace ptxlab::instruments {
namespace {

constexpr std::array<std::byte, StampedBuffer::Page::bytes> zeros{};

}  // namespace

/// Holds one page at a time, so that neighbouring lanes take their lock once.
class GlobalScreen::PageLock {
 public:
  PageLock() = default;
  PageLock(const PageLock&) = delete;
  PageLock& operator=(const PageLock&) = delete;
  ~PageLock() { release(); }

  Page& hold(Page& page) {
    if (&page == held_) return page;
    release();
    constexpr unsigned spins_before_yielding = 1000;
    while (page.is_locked.exchange(true, std::memory_order_acquire)) {
      for (unsigned spins = 0; page.is_locked.load(std::memory_order_relaxed); ++spins) {
        if (spins >= spins_before_yielding) std::this_thread::yield();
      }
    }
    return *(held_ = &page);
  }

 private:
  void release() {
    if (held_ != nullptr) held_->is_locked.store(false, std::memory_order_release);
  }
  Page* held_ = nullptr;
};

GlobalScreen::GlobalScreen(Trial& trial, const LaunchRegions& regions, std::uint32_t warps,
                           std::uint32_t worker, std::uint32_t workers)
    : trial_(trial), regions_(regions), epoch_length_((warps * cpu::warp_size + 1) * stamp_step) {
  // The first run of all is left out, since stamps that are only flags lie there.
  const Stamp share = (UINT32_MAX / epoch_length_ - 1) / workers;
  next_epoch_ = (1 + worker * share) * epoch_length_;
  last_epoch_ = next_epoch_ + (share - 1) * epoch_length_;
}

Stamp GlobalScreen::take_epoch() {
  has_stamped_ = false;
  if (next_epoch_ == last_epoch_) {
    give_up();
    return last_epoch_;
  }
  return std::exchange(next_epoch_, next_epoch_ + epoch_length_);
}

Epochs GlobalScreen::begin_block() {
  const Stamp first = take_epoch();
  return {first, first, epoch_length_};
}

void GlobalScreen::begin_epoch(Epochs& epochs) {
  if (has_stamped_) epochs.current = take_epoch();
}

bool GlobalScreen::give_up() {
  trial_.abandon_for(&Caution::rules_out_trials);
  return false;
}

void GlobalScreen::meet_reading(Tag tag) {
  if (tag >= buffers_.size()) buffers_.resize(tag + 1);
  buffers_[tag] = {.is_known = true, .stamps = trial_.begin_reading(regions_[tag])};
}

GlobalScreen::Buffer& GlobalScreen::buffer_to_write(Tag tag) {
  if (tag >= buffers_.size()) buffers_.resize(tag + 1);
  Buffer& buffer = buffers_[tag];
  if (!buffer.is_written) buffer = {true, true, 0, &trial_.begin_writing(regions_[tag])};
  return buffer;
}

template <class T>
T* GlobalScreen::allocate(std::size_t count) {
  const std::size_t bytes = cpu::round_up(count * sizeof(T), 64);
  if (room_.size() < bytes) {
    constexpr std::uintptr_t huge_page = 2 << 20;
    const std::size_t size = std::clamp<std::size_t>(allocated_ / 2, 32 << 10, 4 * huge_page);
    room_ = {chunks_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(size)).get(), size};
    allocated_ += size;
    // Faults on small pages would take longer than the stamps do.
    const auto begin = reinterpret_cast<std::uintptr_t>(room_.data());
    const std::uintptr_t first = cpu::round_up(begin, huge_page);
    if (const std::uintptr_t end = (begin + size) / huge_page * huge_page; first < end)
      madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);
    room_ = room_.subspan(cpu::round_up(begin, 64) - begin);
  }
  return reinterpret_cast<T*>(std::exchange(room_, room_.subspan(bytes)).data());
}

void GlobalScreen::narrow(Page& page, unsigned shift) {
  if (page.rows != nullptr) shift = std::min<unsigned>(shift, page.shift);
  const std::uint32_t count = Page::bytes >> shift;
  auto* const stamps = allocate<Stamp>(count);
  if (page.stamps == nullptr && page.rows == nullptr) {
    std::fill_n(stamps, count, 0);
  } else {
    for (std::uint32_t cell = 0; cell < count; ++cell) stamps[cell] = page.stamp_at(cell << shift);
  }
  page.stamps = stamps;
  page.shift = shift;
}

void GlobalScreen::save(Page& page, Tag tag, std::uint64_t base) {
  const Region& region = regions_[tag];
  Saved saved{.page = &page, .address = std::max(base, region.address), .tag = tag};
  saved.count = std::min(base + Page::bytes, region.address + region.bytes) - saved.address;
  if (const std::byte* held = cpu::Allocation::host(saved.address);
      std::memcmp(held, zeros.data(), saved.count) != 0) {
    saved.bytes =
        static_cast<std::byte*>(std::memcpy(allocate<std::byte>(saved.count), held, saved.count));
  }
  if (region.written.is_tracked()) {
    const auto words = regions_[tag].written.words_of(saved.address, saved.count);
    auto* const copy = allocate<std::uint64_t>(words.size());
    std::ranges::copy(words, copy);
    saved.written = copy;
  }
  saved_.push_back(saved);
  page.is_saved = true;
}

inline Stamper::Cells GlobalScreen::open(Page& page, Tag tag, std::uint64_t address, unsigned shift,
                                         bool changes) {
  const std::uint64_t base = address / Page::bytes * Page::bytes;
  if (page.stamps == nullptr || page.shift > shift) narrow(page, shift);
  if (changes && !page.is_saved) save(page, tag, base);
  return {page.stamps, base, page.shift};
}

inline StampRow* GlobalScreen::open_row(Page& page, Tag tag, std::uint64_t address, unsigned shift,
                                        bool changes) {
  if (page.stamps != nullptr) return nullptr;
  if (page.rows == nullptr) {
    const std::size_t count = (Page::bytes >> shift) / cpu::half_warp;
    page.rows = allocate<StampRow>(count);
    std::fill_n(page.rows, count, StampRow{});
    page.shift = shift;
  }
  if (page.shift != shift) return nullptr;
  if (changes && !page.is_saved) save(page, tag, address / Page::bytes * Page::bytes);
  return &page.rows[(address % Page::bytes >> shift) / cpu::half_warp];
}

inline GlobalScreen::Settled& GlobalScreen::settled_at(std::uint64_t address) {
  return settled_[(address >> 2 ^ address >> 14) % settled_places];
}

inline bool GlobalScreen::is_settled(std::uint64_t address, unsigned bytes, Stamp use) {
  return use < writing && !settled_.empty() && settled_at(address) == Settled{address, bytes, use};
}

inline void GlobalScreen::note_if_settled(const Stamper::Cells& cells, std::uint64_t address,
                                          unsigned bytes, Stamp use) {
  const std::span stamps(cells.stamps + ((address - cells.base) >> cells.shift),
                         bytes >> cells.shift);
  if (use >= writing || std::ranges::any_of(stamps, [&](Stamp stamp) { return stamp != use; }))
    return;
  settled_.resize(settled_places);
  settled_at(address) = {address, bytes, use};
}

bool GlobalScreen::stamp(Tag tag, const cpu::AccessEvent& event, const Halves& halves,
                         const Epochs& epochs, Stamp use, std::uint32_t combination) {
  const bool changes = use != reading;
  // The host or another stream may act on such a write before it could be undone.
  if (changes && event.ordering != cpu::Ordering::weak && event.scope == cpu::Scope::system)
    return give_up();
  Buffer& buffer = changes ? buffer_to_write(tag) : buffers_[tag];
  if (event.kind == cpu::AccessKind::atomic &&
      (std::exchange(buffer.combination, combination) != combination ||
       (combination == 0 && !trial_.caution().is_serial)))
    trial_.begin_updating(regions_[tag], combination);

  has_stamped_ = true;
  const Stamper stamper(epochs, event.warp.warp, use);
  const unsigned shift = std::countr_zero(event.bytes | 1U << Stamper::widest_shift);
  PageLock lock;
  const auto cells_at = [&](std::uint64_t address) {
    return open(lock.hold(buffer.stamps->page_at(address)), tag, address, shift, changes);
  };
  bool is_clear = true;
  for (const HalfAccess& half : halves) {
    if (half.lanes == 0) continue;
    if (half.pattern == HalfAccess::Pattern::contiguous && event.bytes == 1U << shift &&
        (half.address & ((cpu::half_warp << shift) - 1)) == 0 &&
        !is_settled(half.address, event.bytes * cpu::half_warp, use)) {
      StampRow* row = open_row(lock.hold(buffer.stamps->page_at(half.address)), tag, half.address,
                               shift, changes);
      if (row != nullptr && stamper.extend(*row, half)) continue;
    }
    if (half.pattern == HalfAccess::Pattern::contiguous &&
        half.address % Page::bytes + cpu::half_warp * event.bytes <= Page::bytes) {
      if (is_settled(half.address, event.bytes * cpu::half_warp, use)) continue;
      const Stamper::Cells cells = cells_at(half.address);
      is_clear &= stamper.stamp(cells, event, half);
      note_if_settled(cells, half.address, event.bytes * cpu::half_warp, use);
      continue;
    }
    for (const unsigned lane : cpu::Lanes{half.distinct()}) {
      const std::uint64_t address = event.addresses[lane];
      if (is_settled(address, event.bytes, use)) continue;
      const Stamper::Cells cells = cells_at(address);
      is_clear &= stamper.stamp(cells, address, event.bytes, lane);
      note_if_settled(cells, address, event.bytes, use);
    }
  }
  return is_clear || give_up();
}

bool GlobalScreen::stamp(Tag tag, const cpu::TransferEvent& event) {
  if (event.kind == cpu::AccessKind::load) return !needs_stamps_to_read(tag) || give_up();
  StampedBuffer& buffer = *buffer_to_write(tag).stamps;
  PageLock lock;
  bool is_clear = true;
  for (const auto [first, bytes] : std::span(event.spans, event.span_count)) {
    const unsigned shift = std::countr_zero(first | bytes | 1U << Stamper::widest_shift);
    for (std::uint64_t address = first, count = 0; address < first + bytes; address += count) {
      count = std::min(first + bytes - address, Page::bytes - address % Page::bytes);
      Page& page = lock.hold(buffer.page_at(address));
      is_clear &= Stamper().stamp(open(page, tag, address, shift, true), address, count, 0);
    }
  }
  return is_clear || give_up();
}

void GlobalScreen::undo() {
  for (const Saved& saved : saved_) {
    const Page& page = *saved.page;
    const std::uint32_t first = saved.address % Page::bytes;
    const std::uint32_t end = first + saved.count;
    std::byte* const held = cpu::Allocation::host(saved.address);
    // The host may have written other bytes of the page meanwhile, so only runs of changed cells go
    // back.
    for (std::uint32_t from = first, to = first; from < end; from = to) {
      const bool is_changed = shows_change(page.stamp_at(from));
      while (to < end && shows_change(page.stamp_at(to)) == is_changed)
        to = std::min(((to >> page.shift) + 1) << page.shift, end);
      if (!is_changed) continue;
      const std::byte* before = saved.bytes != nullptr ? saved.bytes : zeros.data();
      std::memcpy(held + (from - first), before + (from - first), to - from);
    }
    if (saved.written == nullptr) continue;
    const auto words = regions_[saved.tag].written.words_of(saved.address, saved.count);
    std::copy_n(saved.written, words.size(), words.begin());
  }
}

}  // namespace ptxlab::instruments

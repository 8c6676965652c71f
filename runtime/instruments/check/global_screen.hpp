// One worker's search for any sign of a race in global memory during a trial, and its means of
// undoing the trial's writes.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/instruments/check/trial.hpp"

namespace ptxlab::instruments {

class GlobalScreen {
 public:
  /// It is worker number `worker` of `workers`.
  GlobalScreen(Trial& trial, const LaunchRegions& regions, std::uint32_t warps,
               std::uint32_t worker, std::uint32_t workers);

  Epochs begin_block();
  /// For the block that began last.
  void begin_epoch(Epochs& epochs);

  bool needs_stamps_to_read(Tag tag) {
    if (tag >= buffers_.size() || !buffers_[tag].is_known) meet_reading(tag);
    return buffers_[tag].stamps != nullptr;
  }
  /// These two give false if the access must not be made. The trial is then abandoned.
  /// `combination` is the `Intent`'s.
  [[nodiscard]] bool stamp(Tag tag, const cpu::AccessEvent& event, const Halves& halves,
                           const Epochs& epochs, Stamp use, std::uint32_t combination);
  [[nodiscard]] bool stamp(Tag tag, const cpu::TransferEvent& event);

  /// Puts back what the pages that it saved held. All workers must have stopped.
  void undo();

 private:
  using Page = StampedBuffer::Page;
  class PageLock;

  /// What the trial has told this worker about an allocation.
  struct Buffer {
    bool is_known = false;
    bool is_written = false;
    std::uint32_t combination = 0;
    StampedBuffer* stamps = nullptr;
  };

  /// The part of a page that lies in its allocation, before the first write.
  struct Saved {
    const Page* page = nullptr;
    const std::byte* bytes = nullptr;        ///< Null if all were zero.
    const std::uint64_t* written = nullptr;  ///< Null if the allocation does not track that.
    std::uint64_t address = 0;
    std::uint32_t count = 0;
    Tag tag = no_tag;
  };

  /// Bytes that several blocks read, or update. Their stamps can change no more, so the workers do
  /// not contend for the page of a counter or a histogram.
  struct Settled {
    std::uint64_t address = 0;
    std::uint32_t bytes = 0;
    Stamp use = 0;
    bool operator==(const Settled&) const = default;
  };
  static constexpr std::size_t settled_places = 4096;

  Settled& settled_at(std::uint64_t address);
  bool is_settled(std::uint64_t address, unsigned bytes, Stamp use);
  void note_if_settled(const Stamper::Cells& cells, std::uint64_t address, unsigned bytes,
                       Stamp use);
  void meet_reading(Tag tag);
  Buffer& buffer_to_write(Tag tag);
  Stamp take_epoch();
  /// Readies the page around `address`, which the caller has locked, for an access.
  Stamper::Cells open(Page& page, Tag tag, std::uint64_t address, unsigned shift, bool changes);
  /// The same for a row. Null if the page has no rows of such cells.
  StampRow* open_row(Page& page, Tag tag, std::uint64_t address, unsigned shift, bool changes);
  void narrow(Page& page, unsigned shift);
  void save(Page& page, Tag tag, std::uint64_t base);
  template <class T>
  T* allocate(std::size_t count);
  bool give_up();

  Trial& trial_;
  const LaunchRegions& regions_;
  Stamp epoch_length_;
  Stamp next_epoch_;
  Stamp last_epoch_;
  bool has_stamped_ = false;     ///< In the latest epoch.
  std::vector<Buffer> buffers_;  ///< By tag.
  std::vector<Saved> saved_;
  std::vector<Settled> settled_;  ///< A cache, which is empty until it is needed.

  std::vector<std::unique_ptr<std::byte[]>> chunks_;
  std::span<std::byte> room_;
  std::size_t allocated_ = 0;
};

}  // namespace ptxlab::instruments

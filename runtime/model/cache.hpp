#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace ptxlab::model {

inline std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
  return (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
}

/// Lines fall into sets by a hash, so a cache starts to lose some a little before it is full.
class Cache {
 public:
  struct Line {
    std::uint32_t valid = 0;  ///< Sectors, halves or words, as its owner has it.
    std::uint32_t allocation = 0;
    double ready_at = 0;  ///< Of its latest fill.
  };
  enum class Victim : std::uint8_t { least_recent, random };

  explicit Cache(double lines, Victim victim = Victim::least_recent)
      : ways_(static_cast<std::size_t>(std::clamp(lines, 1.0, lines <= 64 ? 64.0 : 32.0))),
        sets_(
            static_cast<std::size_t>(std::clamp(lines / static_cast<double>(ways_), 1.0, 16384.0))),
        victim_(victim),
        tags_(sets_ * ways_, absent),
        used_(tags_.size()),
        lines_(tags_.size()) {}

  /// Makes room for it if it is absent, and gives `evicted` what was there.
  Line& touch(std::uint64_t tag, Line* evicted = nullptr) {
    const std::size_t first = (scramble(tag) >> 32) * sets_ / (1ULL << 32) * ways_;
    std::size_t place = std::find(&tags_[first], &tags_[first] + ways_, tag) - tags_.data();
    if (place == first + ways_) {
      place = std::min_element(&used_[first], &used_[first] + ways_) - used_.data();
      if (victim_ == Victim::random && used_[place] != 0)
        place = first + (scramble(clock_) >> 32) % ways_;
      if (evicted != nullptr) *evicted = lines_[place];
      tags_[place] = tag;
      lines_[place] = {};
    }
    used_[place] = ++clock_;
    return lines_[place];
  }

 private:
  static constexpr std::uint64_t absent = UINT64_MAX;

  std::size_t ways_;
  std::size_t sets_;
  Victim victim_;
  std::uint32_t clock_ = 0;
  std::vector<std::uint64_t> tags_;
  std::vector<std::uint32_t> used_;
  std::vector<Line> lines_;
};

}  // namespace ptxlab::model

// Finds the constant parts of the descriptors that `wgmma` takes.
#pragma once

#include <cstdint>
#include <map>

#include "ptx/analysis/subject.hpp"

namespace ptxlab::ir {

struct KnownBits {
  std::uint64_t known = 0;
  std::uint64_t ones = 0;

  static KnownBits constant(std::uint64_t value) { return {UINT64_MAX, value}; }
  [[nodiscard]] std::uint64_t zeros() const { return known & ~ones; }
  [[nodiscard]] bool has_field(unsigned first, unsigned count) const {
    return (~known >> first & ((1U << count) - 1)) == 0;
  }
  [[nodiscard]] KnownBits masked(std::uint64_t mask) const { return {known | ~mask, ones & mask}; }
  KnownBits operator|(const KnownBits& b) const {
    return {(zeros() & b.zeros()) | ones | b.ones, ones | b.ones};
  }
  KnownBits operator<<(unsigned n) const { return {~(~known << n), ones << n}; }
  KnownBits operator>>(unsigned n) const { return {~(~known >> n), ones >> n}; }
};

/// Follows the fields of descriptors. A sum is taken to change only the start, as it is meant to.
class DescriptorBits {
 public:
  explicit DescriptorBits(const Subject& subject) : subject_(subject) {}

  KnownBits of(std::uint32_t at, const Operand& operand, unsigned depth = 0);

 private:
  static constexpr std::uint64_t start_field = 0xffff;

  KnownBits of(ValueId id, unsigned depth);
  KnownBits computed(std::uint32_t at, unsigned depth);

  const Subject& subject_;
  std::map<ValueId, KnownBits> values_;
};

}  // namespace ptxlab::ir

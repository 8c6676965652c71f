#include "runtime/cpu/codegen/caching.hpp"

#include <algorithm>

namespace ptxlab::cpu::codegen {
namespace {

constexpr unsigned line_zeros = 6;
constexpr std::int64_t line = 1 << line_zeros;
constexpr std::size_t most_prefetched_lines = 8;
/// A buffer of this size soon lies in the second-level cache.
constexpr std::uint64_t largest_resident = 1 << 20;
constexpr std::uint64_t least_streamed = 16 << 20;
constexpr std::int64_t steepest_slope = 1 << 30;

}  // namespace

void prefetch(const Step& step, Bounds& bounds, IrValue start,
              std::span<const std::int64_t> offsets, unsigned elements) {
  constexpr std::int64_t threads_ahead = 512;
  constexpr std::int64_t lines_ahead = 5;
  constexpr int to_second_level = 2;
  Ir& ir = step.ir;
  const std::int64_t slope = ir.facts.slope(start);
  const std::uint64_t size = bounds.buffer != nullptr ? bounds.buffer->known_size : 0;
  if (slope <= 0 || slope > steepest_slope || (size != 0 && size <= largest_resident)) return;
  const std::int64_t ahead = slope * std::max(threads_ahead / ir.block().threads(),
                                              (lines_ahead * line + slope - 1) / slope);

  std::set<std::int64_t> lines;
  for (const std::int64_t offset : offsets) lines.insert(offset / line * line);
  if (lines.size() > most_prefetched_lines) {
    // Lanes this far apart usually walk along rows of their own, so each element of the walk
    // fetches for one.
    const std::int64_t stride = *lines.rbegin() / (warp_size - 1) / line * line;
    if (stride == 0) return;
    const unsigned bytes = step.op.access.bytes();
    IrValue lane = ir.CreateAnd(ir.CreateLShr(start, std::countr_zero(bytes)), warp_size - 1);
    start = ir.CreateAdd(start, ir.CreateMul(lane, ir.getInt64(stride)));
    lines.clear();
    for (std::int64_t i = 0; i < std::min(elements, 4U); ++i)
      lines.insert({i * stride, i * stride + std::min(stride - line, line)});
  }
  for (const std::int64_t at : lines) {
    ir.CreateIntrinsic(llvm::Intrinsic::prefetch, {ir.getPtrTy()},
                       {ir.byte_address(bounds.pointer(start), ahead + at), ir.getInt32(0),
                        ir.getInt32(to_second_level), ir.getInt32(1)});
  }
}

bool should_stream(const Step& step, const Bounds& bounds, IrValue start) {
  Ir& ir = step.ir;
  const Buffer* buffer = bounds.buffer;
  if (step.op.kind != OpKind::store || buffer == nullptr || buffer->is_read ||
      buffer->known_size < least_streamed || ir.arguments.may_publish() ||
      ir.facts.of(start).zeros < line_zeros)
    return false;
  const llvm::ConstantRange reach = ir.facts.of(ir.arguments.distance(start, buffer->begin)).range;
  return reach.isSizeLargerThan(least_streamed / 2);
}

}  // namespace ptxlab::cpu::codegen

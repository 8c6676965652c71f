#include "runtime/cpu/codegen/caching.hpp"

#include <algorithm>

namespace ptxlab::cpu::codegen {
namespace {

constexpr unsigned line_zeros = 6;
constexpr std::int64_t line = 1 << line_zeros;
constexpr std::size_t most_prefetched_lines = 8;
/// A buffer of this size soon lies in the second-level cache.
constexpr std::uint64_t largest_resident = 1 << 20;
/// A loop mostly reads one of this size many times over, and from the last-level cache.
constexpr std::uint64_t largest_reread = 8 << 20;
constexpr std::uint64_t least_streamed = 16 << 20;
constexpr std::int64_t steepest_slope = 1 << 30;

bool is_cached(const Ir& ir, const Bounds& bounds) {
  const std::uint64_t size = bounds.buffer != nullptr ? bounds.buffer->known_size : 0;
  return size != 0 && size <= (ir.is_in_loop ? largest_reread : largest_resident);
}

void fetch(Ir& ir, IrValue pointer, std::int64_t offset) {
  constexpr int to_second_level = 2;
  ir.CreateIntrinsic(llvm::Intrinsic::prefetch, {ir.getPtrTy()},
                     {ir.byte_address(pointer, offset), ir.getInt32(0),
                      ir.getInt32(to_second_level), ir.getInt32(1)});
}

}  // namespace

void prefetch(const Step& step, Bounds& bounds, IrValue start,
              std::span<const std::int64_t> offsets, unsigned elements) {
  constexpr std::int64_t threads_ahead = 512;
  constexpr std::int64_t lines_ahead = 5;
  Ir& ir = step.ir;
  const std::int64_t slope = ir.facts.slope(start);
  if (slope <= 0 || slope > steepest_slope || is_cached(ir, bounds)) return;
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
  for (const std::int64_t at : lines) fetch(ir, bounds.pointer(start), ahead + at);
}

void prefetch_onward(const Step& step, const Bounds& bounds, IrValue pointer) {
  constexpr std::int64_t ahead = 2048;
  if (!bounds.is_global() || is_cached(step.ir, bounds)) return;
  for (std::int64_t at = 0; at < warp_size * std::min(step.op.access.bytes(), 8U); at += line)
    fetch(step.ir, pointer, ahead + at);
}

void prefetch_rows(const Step& step, const Bounds& bounds, const Scatter& scatter,
                   unsigned elements) {
  constexpr std::int64_t ahead = 4096;
  const unsigned lanes = 4 * std::bit_floor(std::min(elements, 2U));
  Ir& ir = step.ir;
  const std::uint64_t size = bounds.buffer != nullptr ? bounds.buffer->known_size : 0;
  const bool walks = llvm::any_of(bounds.address.parts(), llvm::IsaPred<llvm::PHINode>);
  if (!bounds.is_global() || !ir.is_in_loop || !walks || (size != 0 && size <= largest_resident))
    return;
  const unsigned step_zeros = std::countr_zero(step.op.access.bytes() * std::bit_floor(elements));
  IrValue turn =
      ir.CreateLShr(ir.CreateExtractElement(scatter.offsets, std::uint64_t{0}), step_zeros);
  ir.CreateAlignedStore(scatter.offsets, ir.scratch(0), llvm::Align(line));
  llvm::Type* type = turn->getType();
  IrValue first = ir.CreateGEP(type, ir.scratch(0), ir.CreateAnd(turn, warp_size / lanes - 1));
  for (unsigned lane = 0; lane < warp_size; lane += warp_size / lanes) {
    IrValue offset = ir.CreateLoad(type, ir.CreateConstGEP1_32(type, first, lane));
    fetch(ir, ir.CreatePtrAdd(scatter.base, offset), ahead);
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

#include "runtime/cpu/codegen/lane_value.hpp"

#include <algorithm>

#include "runtime/cpu/program/formats.hpp"

namespace ptxlab::cpu::codegen {
namespace {

std::int64_t wrapped(std::uint64_t value, unsigned bits) { return llvm::SignExtend64(value, bits); }

/// Makes each of `segments` start at 0.
Offsets rebased(const Offsets& offsets, unsigned segments, unsigned bits) {
  const unsigned size = warp_size / segments;
  Offsets result;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    result[lane] =
        wrapped(static_cast<std::uint64_t>(offsets[lane]) - offsets[lane / size * size], bits);
  }
  return result;
}

bool is_zero(const Offsets& offsets) { return offsets == Offsets{}; }

Fact fact_of(Ir& ir, const SegmentedValue& affine) {
  if (affine.offsets == nullptr) return ir.facts.of(affine.bases[0]);
  const unsigned bits = affine.bases[0]->getType()->getIntegerBitWidth();
  Fact fact = ir.facts.of(affine.bases[0]);
  for (IrValue base : affine.bases) fact = fact.joined(ir.facts.of(base));
  const auto [least, most] = std::ranges::minmax(*affine.offsets);
  const auto number = [&](std::int64_t value) { return llvm::APInt(64, value).zextOrTrunc(bits); };
  fact.range = fact.range.add(llvm::ConstantRange::getNonEmpty(number(least), number(most) + 1));
  for (const std::uint64_t offset : *affine.offsets)
    fact.zeros = std::min<unsigned>(fact.zeros, std::countr_zero(offset));
  return fact;
}

IrValue vector_of(Ir& ir, const SegmentedValue& affine) {
  if (affine.offsets == nullptr) return affine.bases[0];
  IrValues segments;
  for (IrValue base : affine.bases)
    segments.push_back(ir.CreateVectorSplat(warp_size / affine.bases.size(), base));
  IrValue vector = ir.concatenate(segments);
  if (!is_zero(*affine.offsets))
    vector = ir.CreateAdd(vector, ir.row_constant(affine.bases[0]->getType(), *affine.offsets));
  if (!llvm::isa<llvm::Constant>(vector)) ir.facts.assume(vector, fact_of(ir, affine));
  return vector;
}

std::optional<Shape::Pattern> join(Ir& ir, const Shape::Pattern& a, const Shape::Pattern& b,
                                   unsigned bits) {
  if (a.offsets == nullptr || b.offsets == nullptr) return {};
  for (unsigned count = std::max(a.segments, b.segments); count <= most_segments; count *= 2) {
    const Offsets offsets = rebased(*a.offsets, count, bits);
    if (offsets == rebased(*b.offsets, count, bits))
      return Shape::Pattern{count, ir.intern(offsets)};
  }
  return {};
}

Nans join(Nans a, Nans b) { return std::max(a, b); }

Ir::Summary summary_of(Ir& ir, const LaneValue& mask) {
  if (IrValue all = mask.scalar()) return {all, all};
  return ir.summaries.lookup(mask.vector);
}

/// `opcode` is `And` or `Or`.
LaneValue combined(Ir& ir, llvm::Instruction::BinaryOps opcode, const LaneValue& a,
                   const LaneValue& b) {
  LaneValue result =
      map(ir, {a, b}, [&](const IrValues& in) { return ir.CreateBinOp(opcode, in[0], in[1]); }, 1);
  if (!llvm::isa_and_nonnull<llvm::Instruction>(result.vector)) return result;
  const Ir::Summary left = summary_of(ir, a);
  const Ir::Summary right = summary_of(ir, b);
  const bool has_scalar = a.scalar() != nullptr || b.scalar() != nullptr;
  const auto combine = [&](IrValue x, IrValue y, llvm::Instruction::BinaryOps distributes) {
    const bool is_exact = x != nullptr && y != nullptr && (has_scalar || opcode == distributes);
    return is_exact ? ir.CreateBinOp(opcode, x, y) : nullptr;
  };
  ir.summaries[result.vector] = {combine(left.any, right.any, llvm::Instruction::Or),
                                 combine(left.every, right.every, llvm::Instruction::And)};
  return result;
}

bool is_known(const LaneValue& value) {
  return llvm::all_of(value.parts(), [](IrValue part) { return llvm::isa<llvm::Constant>(part); });
}

}  // namespace

IrValue LaneValue::scalar() const {
  return is_affine() && affine.bases.size() == 1 && is_zero(*affine.offsets) ? affine.bases[0]
                                                                             : nullptr;
}

std::optional<std::uint64_t> LaneValue::constant() const {
  const auto* number = llvm::dyn_cast_or_null<llvm::ConstantInt>(scalar());
  return number != nullptr ? std::optional(number->getZExtValue()) : std::nullopt;
}

IrValues LaneValue::parts() const {
  if (vector != nullptr) return {vector};
  IrValues all = affine.bases;
  all.append(index.bases);
  return all;
}

SegmentedValue make_affine(Ir& ir, IrValues bases, Offsets offsets) {
  const unsigned size = warp_size / bases.size();
  for (unsigned i = 0; i < bases.size(); ++i) {
    if (offsets[i * size] != 0)
      bases[i] = ir.CreateAdd(bases[i], Ir::like(bases[i], offsets[i * size]));
    const Fact fact = ir.facts.of(bases[i]);
    if (const llvm::APInt* known = fact.range.getSingleElement()) bases[i] = ir.getInt(*known);
  }
  return {bases,
          ir.intern(rebased(offsets, bases.size(), bases[0]->getType()->getIntegerBitWidth()))};
}

SegmentedValue resegmented(Ir& ir, const SegmentedValue& affine, unsigned count) {
  if (count == affine.bases.size()) return affine;
  IrValues bases;
  for (unsigned i = 0; i < count; ++i)
    bases.push_back(affine.bases[i * affine.bases.size() / count]);
  return make_affine(ir, bases, *affine.offsets);
}

LaneValue lanes_of(Ir& ir, IrValue value, Nans nans) {
  if (!value->getType()->isVectorTy()) {
    LaneValue result{.affine = make_affine(ir, {value}, {}), .nans = nans};
    if (const auto bits = result.constant(); bits && result.bits() == 32) {
      const float number = cpu::float_of(*bits);
      if (nans == Nans::pending)
        result.affine.bases[0] = ir.getInt32(cpu::bits_of(canonical(number)));
      if (nans == Nans::pending || cpu::bits_of(canonical(number)) == *bits)
        result.nans = Nans::canonical;
    }
    return result;
  }
  auto* known = llvm::dyn_cast<llvm::Constant>(value);
  if (known == nullptr) return {.vector = value, .nans = nans};
  if (llvm::Constant* splat = known->getSplatValue()) return lanes_of(ir, splat, nans);
  Offsets offsets;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const auto* element =
        llvm::dyn_cast_or_null<llvm::ConstantInt>(known->getAggregateElement(lane));
    if (element == nullptr || element->getBitWidth() == 1) return {.vector = value, .nans = nans};
    offsets[lane] = element->getSExtValue();
  }
  return {.affine = make_affine(
              ir, {llvm::Constant::getNullValue(value->getType()->getScalarType())}, offsets),
          .nans = nans};
}

LaneValue constant(Ir& ir, llvm::Type* type, std::uint64_t bits) {
  return lanes_of(ir, Ir::like(llvm::Constant::getNullValue(type), bits));
}

unsigned flat_segments(const LaneValue& value) {
  if (!value.is_affine()) return 0;
  for (unsigned count = value.affine.bases.size(); count <= most_segments; count *= 2) {
    if (is_zero(rebased(*value.affine.offsets, count, value.bits()))) return count;
  }
  return 0;
}

IrValue vector_of(Ir& ir, const LaneValue& value) {
  if (value.vector != nullptr) return value.vector;
  if (value.scale == 0) return vector_of(ir, value.affine);
  IrValue index = ir.CreateIntCast(vector_of(ir, value.index), Ir::row_of(ir.getInt64Ty()),
                                   value.index_is_signed);
  if (value.scale != 1) index = ir.CreateMul(index, Ir::like(index, value.scale));
  if (LaneValue{.affine = value.affine}.constant() == 0) return index;
  return ir.CreateAdd(vector_of(ir, value.affine), index);
}

LaneValue index_of(Ir& ir, const LaneValue& value) {
  if (value.index.offsets == nullptr) return lanes_of(ir, value.index.bases[0]);
  return {.affine = value.index};
}

LaneValue exact(Ir& ir, const LaneValue& value) {
  if (value.nans != Nans::pending) return value;
  LaneValue result = map(ir, {value}, [&](const IrValues& in) {
    IrValue number = ir.CreateBitCast(in[0], Ir::shaped(in[0], ir.getFloatTy()));
    return ir.CreateSelect(ir.CreateFCmpUNO(number, number), Ir::like(in[0], canonical_nan), in[0]);
  });
  result.nans = Nans::canonical;
  return result;
}

Fact fact_of(Ir& ir, const LaneValue& value) {
  if (value.vector != nullptr) return ir.facts.of(value.vector);
  Fact fact = fact_of(ir, value.affine);
  if (value.scale == 0) return fact;
  const Fact index = fact_of(ir, value.index);
  const llvm::ConstantRange wide =
      value.index_is_signed ? index.range.signExtend(64) : index.range.zeroExtend(64);
  return {fact.range.add(wide.multiply(llvm::APInt(64, value.scale))),
          std::min(fact.zeros, index.zeros + std::countr_zero<std::uint64_t>(value.scale))};
}

LaneValue map(Ir& ir, llvm::ArrayRef<LaneValue> sources,
              llvm::function_ref<IrValue(const IrValues&)> function, unsigned segments) {
  unsigned count = 1;
  for (const LaneValue& source : sources) {
    const unsigned flat = flat_segments(source);
    count = std::max(count, flat == 0 ? warp_size : flat);
  }
  // Constants fold as vectors, and then need no segments.
  if (count > segments || (count > 1 && llvm::all_of(sources, is_known))) {
    IrValues vectors;
    for (const LaneValue& source : sources) vectors.push_back(vector_of(ir, source));
    return lanes_of(ir, function(vectors));
  }
  IrValues results;
  for (unsigned i = 0; i < count; ++i) {
    IrValues scalars;
    for (const LaneValue& source : sources)
      scalars.push_back(resegmented(ir, source.affine, count).bases[i]);
    results.push_back(function(scalars));
  }
  if (llvm::all_equal(results)) return lanes_of(ir, results[0]);
  return {.affine = make_affine(ir, results, {})};
}

LaneValue blend(Ir& ir, const LaneValue& condition, const LaneValue& yes, const LaneValue& no) {
  if (const auto known = condition.constant()) return *known != 0 ? yes : no;
  if (yes == no) return yes;
  Shape shape = join(ir, shape_of(yes), shape_of(no));
  IrValue selector = condition.scalar();
  if (selector == nullptr) {
    // Two elements of one array differ only in their indices.
    if (shape.scale != 0 && yes.affine == no.affine) {
      shape.index = {1};
    } else {
      shape = {.bits = shape.bits, .nans = shape.nans};
    }
    selector = vector_of(ir, condition);
  }
  IrValues parts = conform(ir, yes, shape).parts();
  const IrValues others = conform(ir, no, shape).parts();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i] != others[i]) parts[i] = ir.CreateSelect(selector, parts[i], others[i]);
  }
  return shape.affine.segments == 0 ? lanes_of(ir, parts[0], shape.nans) : assemble(shape, parts);
}

LaneValue both(Ir& ir, const LaneValue& a, const LaneValue& b) {
  if (a.constant() == 1 || b.constant() == 0 || a == b) return b;
  if (b.constant() == 1 || a.constant() == 0) return a;
  return combined(ir, llvm::Instruction::And, a, b);
}

LaneValue either(Ir& ir, const LaneValue& a, const LaneValue& b) {
  if (a.constant() == 0 || b.constant() == 1 || a == b) return b;
  if (b.constant() == 0 || a.constant() == 1) return a;
  return combined(ir, llvm::Instruction::Or, a, b);
}

LaneValue inverse(Ir& ir, const LaneValue& a) {
  LaneValue result = map(ir, {a}, [&](const IrValues& in) { return ir.CreateNot(in[0]); }, 1);
  if (!llvm::isa_and_nonnull<llvm::Instruction>(result.vector)) return result;
  const auto negated = [&](IrValue known) {
    return known != nullptr ? ir.CreateNot(known) : nullptr;
  };
  const Ir::Summary summary = summary_of(ir, a);
  ir.summaries[result.vector] = {negated(summary.every), negated(summary.any)};
  return result;
}

IrValue mask_bits(Ir& ir, const LaneValue& mask) {
  if (IrValue all = mask.scalar()) return ir.CreateSExt(all, ir.getInt32Ty());
  return ir.CreateBitCast(mask.vector, ir.getInt32Ty());
}

LaneValue mask_from_bits(Ir& ir, IrValue bits) {
  return lanes_of(ir, ir.CreateBitCast(bits, Ir::row_of(ir.getInt1Ty())));
}

IrValue any_lane(Ir& ir, const LaneValue& mask) {
  IrValue known = summary_of(ir, mask).any;
  return known != nullptr ? known : ir.CreateIsNotNull(mask_bits(ir, mask));
}

IrValue every_lane(Ir& ir, const LaneValue& mask) {
  IrValue known = summary_of(ir, mask).every;
  return known != nullptr ? known : ir.CreateICmpEQ(mask_bits(ir, mask), ir.getInt32(all_lanes));
}

Shape shape_of(const LaneValue& value) {
  const auto pattern = [](const SegmentedValue& affine) {
    return Shape::Pattern{static_cast<unsigned>(affine.bases.size()), affine.offsets};
  };
  return {value.bits(),          pattern(value.affine), value.scale,
          value.index_is_signed, pattern(value.index),  value.nans};
}

Shape join(Ir& ir, const Shape& a, const Shape& b) {
  const Shape varying{.bits = a.bits, .nans = join(a.nans, b.nans)};
  const auto affine = join(ir, a.affine, b.affine, a.bits);
  if (!affine || a.scale != b.scale || a.index_is_signed != b.index_is_signed) return varying;
  // Making NaNs canonical keeps no offsets.
  const bool settles =
      varying.nans == Nans::literal && (a.nans == Nans::pending || b.nans == Nans::pending);
  if (settles && !is_zero(*affine->offsets)) return varying;
  const Shape::Pattern index =
      a.scale == 0 ? Shape::Pattern{} : join(ir, a.index, b.index, 32).value_or(Shape::Pattern{1});
  return {a.bits, *affine, a.scale, a.index_is_signed, index, varying.nans};
}

LaneValue conform(Ir& ir, const LaneValue& value, const Shape& shape) {
  LaneValue result = shape.nans == Nans::pending ? value : exact(ir, value);
  result.nans = shape.nans;
  if (shape.affine.segments == 0) return {.vector = vector_of(ir, result), .nans = shape.nans};
  result.affine = resegmented(ir, result.affine, shape.affine.segments);
  if (shape.scale == 0) return result;
  result.index = shape.index.offsets == nullptr
                     ? SegmentedValue{{vector_of(ir, result.index)}}
                     : resegmented(ir, result.index, shape.index.segments);
  return result;
}

llvm::SmallVector<llvm::Type*, 4> part_types(Ir& ir, const Shape& shape) {
  if (shape.affine.segments == 0) return {Ir::row_of(ir.getIntNTy(shape.bits))};
  llvm::SmallVector<llvm::Type*, 4> types(shape.affine.segments, ir.getIntNTy(shape.bits));
  llvm::Type* word = ir.getInt32Ty();
  types.append(shape.index.segments, shape.index.offsets != nullptr ? word : Ir::row_of(word));
  return types;
}

LaneValue assemble(const Shape& shape, llvm::ArrayRef<IrValue> parts) {
  if (shape.affine.segments == 0) return {.vector = parts[0], .nans = shape.nans};
  return {.affine = {IrValues(parts.take_front(shape.affine.segments)), shape.affine.offsets},
          .scale = shape.scale,
          .index_is_signed = shape.index_is_signed,
          .index = {IrValues(parts.drop_front(shape.affine.segments)), shape.index.offsets},
          .nans = shape.nans};
}

}  // namespace ptxlab::cpu::codegen

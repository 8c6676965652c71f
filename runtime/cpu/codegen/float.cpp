// Floating-point arithmetic, comparison and conversion.
#include <llvm/IR/IntrinsicsX86.h>

#include <cmath>

#include "ptx/support/strings.hpp"
#include "runtime/cpu/codegen/assembly.hpp"
#include "runtime/cpu/codegen/real.hpp"
#include "runtime/cpu/codegen/roots.hpp"
#include "runtime/cpu/codegen/step.hpp"
#include "runtime/cpu/program/sfu.hpp"

namespace ptxlab::cpu::codegen {
namespace {

using ir::Flag;
using ir::Type;
using llvm::CmpInst;

CmpInst::Predicate relation_of(Flag flag) {
  switch (flag) {
      // clang-format off
    case Flag::eq: return CmpInst::FCMP_OEQ;   case Flag::equ: return CmpInst::FCMP_UEQ;
    case Flag::ne: return CmpInst::FCMP_ONE;   case Flag::neu: return CmpInst::FCMP_UNE;
    case Flag::lt: return CmpInst::FCMP_OLT;   case Flag::ltu: return CmpInst::FCMP_ULT;
    case Flag::le: return CmpInst::FCMP_OLE;   case Flag::leu: return CmpInst::FCMP_ULE;
    case Flag::gt: return CmpInst::FCMP_OGT;   case Flag::gtu: return CmpInst::FCMP_UGT;
    case Flag::ge: return CmpInst::FCMP_OGE;   case Flag::geu: return CmpInst::FCMP_UGE;
    case Flag::num: return CmpInst::FCMP_ORD;  default: return CmpInst::FCMP_UNO;
      // clang-format on
  }
}

/// The bits of the floats from 0 to 1.
llvm::ConstantRange fractions() { return {{32, 0}, {32, cpu::bits_of(1.0F) + 1}}; }

class FloatStep {
 public:
  explicit FloatStep(const Step& step) : step_(step), op_(step.op), ir_(step.ir) {}

  std::optional<LaneValue> compile() {
    const bool is_double = op_.type == Type::f64;
    const bool ftz = op_.modes.ftz;
    switch (op_.kind) {
      case OpKind::fadd:
      case OpKind::fsub:
      case OpKind::fmul:
      case OpKind::fma:
      case OpKind::fdiv:
      case OpKind::fsqrt:
        return numbers(
            [&](const IrValues& in) {
              return ftz && !is_double ? flushed_arithmetic(in) : arithmetic(op_.kind, in);
            },
            scales_fraction() ? Nans::canonical : Nans::pending);
      case OpKind::fabs:
        return numbers([&](const IrValues& in) {
          IrValue magnitude = ir_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, in[0]);
          return is_double ? ir_.CreateSelect(is_nan(in[0]), quieted(in[0]), magnitude) : magnitude;
        });
      case OpKind::fneg:
        return numbers([&](const IrValues& in) {
          // A product keeps a NaN's sign, as the GPU does.
          return is_double ? arithmetic(OpKind::fmul, {literal(in[0], -1), in[0]})
                           : ir_.CreateFNeg(in[0]);
        });
      case OpKind::fmin:
      case OpKind::fmax: return numbers([&](const IrValues& in) { return extreme(in[0], in[1]); });
      case OpKind::copysign:
        return map(
            ir_, {step_.bits(0), step_.bits(1)},
            [&](const IrValues& in) {
              return to_bits(ir_.CreateCopySign(to_number(in[1]), to_number(in[0])));
            },
            1);
      case OpKind::flush: return numbers([&](const IrValues& in) { return flush(in[0]); });
      case OpKind::saturate: {
        LaneValue result =
            numbers([&](const IrValues& in) { return saturate(in[0]); }, Nans::canonical);
        if (!is_double && result.vector != nullptr) ir_.facts.assume(result.vector, {fractions()});
        return result;
      }
      case OpKind::round: return numbers([&](const IrValues& in) { return round(in[0]); });
      case OpKind::compare:
        return map(
            ir_, step_.in,
            [&](const IrValues& in) {
              return ir_.CreateFCmp(relation_of(op_.modes.variant), to_number(in[0]),
                                    to_number(in[1]));
            },
            1);
      case OpKind::rcp: return approximation(sfu::rcp<Real>);
      case OpKind::rsqrt: return approximation(ftz ? sfu::rsqrt<Real> : sfu::subnormal_rsqrt<Real>);
      case OpKind::sqrt: return approximation(ftz ? sfu::sqrt<Real> : sfu::subnormal_sqrt<Real>);
      case OpKind::ex2: return approximation(ftz ? sfu::ex2<Real> : sfu::subnormal_ex2<Real>);
      case OpKind::lg2: return approximation(ftz ? sfu::lg2<Real> : sfu::subnormal_lg2<Real>);
      case OpKind::sin: return approximation(sfu::sin<Real>);
      case OpKind::cos: return approximation(sfu::cos<Real>);
      case OpKind::tanh: return approximation(sfu::tanh<Real>);
      default: return convert();
    }
  }

 private:
  std::optional<LaneValue> convert() {
    const auto from_bits = [&](Nans nans, const LaneValue& source,
                               llvm::function_ref<IrValue(IrValue)> function) {
      LaneValue result =
          map(ir_, {source}, [&](const IrValues& in) { return to_bits(function(in[0])); }, 1);
      if (result.bits() == 32) result.nans = nans;
      return result;
    };
    const auto float_type = [&](IrValue like) {
      return Ir::shaped(like, op_.type == Type::f64 ? ir_.getDoubleTy() : ir_.getFloatTy());
    };
    switch (op_.kind) {
      case OpKind::to_float:
        return from_bits(Nans::canonical, step_.bits(0), [&](IrValue a) {
          return ir::is_signed(op_.source_type) ? ir_.CreateSIToFP(a, float_type(a))
                                                : ir_.CreateUIToFP(a, float_type(a));
        });
      case OpKind::to_integer:
        return from_bits(Nans::literal, step_.in[0],
                         [&](IrValue a) { return to_integer(to_number(a)); });
      case OpKind::change_precision:
        return from_bits(Nans::literal, step_.bits(0), [&](IrValue a) {
          IrValue number = to_number(a);
          IrValue value = ir_.CreateFPCast(number, float_type(a));
          if (!op_.modes.ftz) return value;
          return flush(value, ir_.CreateFPCast(ir_.CreateFAdd(number, number), float_type(a)));
        });
      case OpKind::from_half:
        return from_bits(
            op_.modes.keeps_nan ? Nans::literal : Nans::pending, step_.bits(0), [&](IrValue a) {
              if (op_.type == Type::bf16) return ir_.CreateShl(a, 16);
              IrValue half = ir_.CreateBitCast(ir_.CreateTrunc(a, Ir::shaped(a, ir_.getInt16Ty())),
                                               Ir::shaped(a, ir_.getHalfTy()));
              return ir_.CreateFPExt(half, Ir::shaped(a, ir_.getFloatTy()));
            });
      case OpKind::to_half:
        return from_bits(Nans::literal, step_.in[0], [&](IrValue a) {
          return ir_.CreateSelect(is_nan(to_number(a)), Ir::like(a, canonical_half_nan),
                                  to_half(a));
        });
      default: return {};
    }
  }

  IrValue to_number(IrValue bits) {
    const bool wide = bits->getType()->getScalarSizeInBits() == 64;
    return ir_.CreateBitCast(bits, Ir::shaped(bits, wide ? ir_.getDoubleTy() : ir_.getFloatTy()));
  }
  IrValue to_bits(IrValue number) {
    return ir_.CreateBitCast(
        number, Ir::shaped(number, ir_.getIntNTy(number->getType()->getScalarSizeInBits())));
  }
  static IrValue literal(IrValue like, double value) {
    return llvm::ConstantFP::get(like->getType(), value);
  }
  IrValue is_nan(IrValue a) { return ir_.CreateFCmpUNO(a, a); }

  IrValue flush(IrValue a) {
    IrValue bits = to_bits(a);
    IrValue is_tiny = ir_.CreateIsNull(ir_.CreateAnd(bits, 0x7f80'0000));
    return to_number(ir_.CreateSelect(is_tiny, ir_.CreateAnd(bits, 0x8000'0000), bits));
  }

  /// As `flushed` in isa/float.hpp, but for the result's own test.
  IrValue flush(IrValue a, IrValue doubled) {
    IrValue is_tiny = ir_.CreateFCmpOLT(ir_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, doubled),
                                        literal(a, 0x1p-125));
    return ir_.CreateSelect(is_tiny, to_number(ir_.CreateAnd(to_bits(a), 0x8000'0000)), a);
  }

  /// Applies `function` to the sources as numbers.
  LaneValue on_numbers(llvm::function_ref<IrValue(const IrValues&)> function, bool ftz, Nans nans) {
    LaneValue result = map(
        ir_, step_.in,
        [&](const IrValues& in) {
          IrValues sources;
          for (IrValue bits : in) sources.push_back(ftz ? flush(to_number(bits)) : to_number(bits));
          IrValue value = function(sources);
          return to_bits(ftz ? flush(value) : value);
        },
        1);
    if (result.bits() == 64) return result;
    return lanes_of(ir_, result.scalar() != nullptr ? result.scalar() : vector_of(ir_, result),
                    nans);
  }

  /// The same under `.ftz`, if the operation has it.
  LaneValue numbers(llvm::function_ref<IrValue(const IrValues&)> function,
                    Nans nans = Nans::pending) {
    return on_numbers(function, op_.modes.ftz && op_.type == Type::f32, nans);
  }

  LaneValue approximation(Real (*function)(Real)) {
    return on_numbers([&](const IrValues& in) { return function(Real(&ir_, in[0])).value; }, false,
                      Nans::pending);
  }

  IrValue flushed_arithmetic(IrValues in) {
    IrValue value = arithmetic(op_.kind, in);
    if (!is_one_of(op_.kind, OpKind::fmul, OpKind::fma, OpKind::fdiv)) return value;
    for (std::size_t i = 0; i < in.size(); i += 2) in[i] = ir_.CreateFAdd(in[i], in[i]);
    return flush(value, arithmetic(op_.kind, in));
  }

  /// The host takes the payload of its first NaN operand, and the GPU that of `b`, `c` or `a`.
  IrValue double_arithmetic(OpKind kind, const IrValues& in) {
    const auto run = [&](OpKind which, const IrValues& operands) {
      return native_arithmetic(ir_, which, op_.modes.rounding, operands);
    };
    if (kind == OpKind::fadd || kind == OpKind::fmul) return run(kind, {in[1], in[0]});
    if (kind == OpKind::fsub) return run(OpKind::fma, {in[1], literal(in[0], -1), in[0]});
    const bool is_vector = in[0]->getType()->isVectorTy();
    if (kind == OpKind::fsqrt && is_vector && ir_.has_avx512() &&
        op_.modes.rounding == Rounding::nearest_even)
      return shared_square_root(ir_, in[0]);
    if (kind != OpKind::fma) return run(kind, in);
    if (llvm::isa<llvm::Constant>(in[0])) return run(kind, {in[1], in[0], in[2]});
    IrValue general = run(kind, {in[1], ir_.CreateSelect(is_nan(in[2]), in[2], in[0]), in[2]});
    if (!is_vector || !ir_.has_avx512() || llvm::isa<llvm::Constant>(in[2])) return general;
    // In a sum, that choice would lengthen the chain from each term to the next.
    constexpr unsigned half = warp_size / 2;
    return ir_.rarely(ir_.CreateFCmpUNO(ir_.slice(in[2], 0, half), ir_.slice(in[2], half, half)),
                      general, run(kind, {in[1], in[0], in[2]}));
  }

  /// Whether this is an `fma` of a number from 0 to 1, a positive constant and a far larger one,
  /// which is how `expf` finds its exponent.
  [[nodiscard]] bool scales_fraction() const {
    if (op_.kind != OpKind::fma || op_.type != Type::f32) return false;
    const auto factor = step_.in[1].constant();
    const auto addend = step_.in[2].constant();
    if (!factor || !addend || !fractions().contains(fact_of(ir_, step_.in[0]).range)) return false;
    const float b = cpu::float_of(*factor);
    const float c = cpu::float_of(*addend);
    return b >= 1 && b < c / 2 && c < 0x1p100F;
  }

  /// The sum is within a factor of two of the addend, so their difference is exact, and gives the
  /// sign of the rounding error.
  IrValue rounded_down(const IrValues& in) {
    const auto fused = [&](IrValue addend) {
      return ir_.CreateIntrinsic(llvm::Intrinsic::fma, {in[0]->getType()}, {in[0], in[1], addend});
    };
    IrValue nearest = fused(in[2]);
    IrValue went_up = ir_.CreateFCmpOLT(fused(ir_.CreateFSub(in[2], nearest)), literal(nearest, 0));
    IrValue bits = to_bits(nearest);
    return to_number(ir_.CreateAdd(bits, ir_.CreateSExt(went_up, bits->getType())));
  }

  IrValue arithmetic(OpKind kind, const IrValues& in) {
    if (op_.type == Type::f64) return double_arithmetic(kind, in);
    // Without AVX-512, changing the rounding mode is slow.
    if (op_.modes.rounding == Rounding::down && !ir_.has_avx512() && !op_.modes.ftz &&
        scales_fraction())
      return rounded_down(in);
    if (op_.modes.rounding != Rounding::nearest_even)
      return native_arithmetic(ir_, kind, op_.modes.rounding, in);
    if (kind == OpKind::fma)
      return ir_.CreateIntrinsic(llvm::Intrinsic::fma, {in[0]->getType()}, in);
    if (kind == OpKind::fsqrt) return ir_.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, in[0]);
    using llvm::Instruction;
    return ir_.CreateBinOp(kind == OpKind::fadd   ? Instruction::FAdd
                           : kind == OpKind::fsub ? Instruction::FSub
                           : kind == OpKind::fmul ? Instruction::FMul
                                                  : Instruction::FDiv,
                           in[0], in[1]);
  }

  IrValue quieted(IrValue a) { return to_number(ir_.CreateOr(to_bits(a), 1ULL << 51)); }

  /// The host's instruction orders zeros and passes over quiet NaNs as a GPU does. It makes a
  /// signalling NaN quiet, and returns that.
  IrValue by_range(IrValue a, IrValue b) {
    constexpr unsigned lanes = 16;
    constexpr unsigned keeps_sign = 4;
    constexpr unsigned current_rounding = 4;
    IrValues pieces;
    for (unsigned first = 0; first < warp_size; first += lanes) {
      IrValue own = ir_.slice(a, first, lanes);
      pieces.push_back(
          ir_.CreateIntrinsic(llvm::Intrinsic::x86_avx512_mask_range_ps_512, {},
                              {own, ir_.slice(b, first, lanes),
                               ir_.getInt32(keeps_sign | (op_.kind == OpKind::fmax ? 1 : 0)), own,
                               ir_.getInt16(0xffff), ir_.getInt32(current_rounding)}));
    }
    return ir_.concatenate(pieces);
  }

  IrValue extreme(IrValue a, IrValue b) {
    const bool largest = op_.kind == OpKind::fmax;
    if (llvm::isa<llvm::Constant>(a) && op_.type == Type::f32) std::swap(a, b);
    IrValue first = largest ? ir_.CreateFCmpOGT(a, b) : ir_.CreateFCmpOLT(a, b);
    // Against most constants, neither NaNs nor the sign of zero need care.
    if (auto* known = llvm::dyn_cast<llvm::Constant>(b);
        known != nullptr && (known->isFiniteNonZeroFP() || (largest && known->isNullValue()))) {
      return ir_.CreateSelect(first, a, b);
    }
    if (ir_.has_avx512() && op_.type == Type::f32 && a->getType()->isVectorTy())
      return by_range(by_range(a, a), by_range(b, b));
    IrValue tie = to_number(largest ? ir_.CreateAnd(to_bits(a), to_bits(b))
                                    : ir_.CreateOr(to_bits(a), to_bits(b)));
    IrValue result =
        ir_.CreateSelect(ir_.CreateFCmpOEQ(a, b), tie,
                         ir_.CreateSelect(is_nan(b), a, ir_.CreateSelect(first, a, b)));
    return op_.type == Type::f64 ? ir_.CreateSelect(is_nan(result), quieted(b), result) : result;
  }

  IrValue saturate(IrValue a) {
    IrValue positive = ir_.CreateSelect(ir_.CreateFCmpOGT(a, literal(a, 0)), a, literal(a, 0));
    return ir_.CreateSelect(ir_.CreateFCmpOLT(positive, literal(a, 1)), positive, literal(a, 1));
  }

  IrValue round(IrValue a) {
    const Rounding mode = op_.modes.rounding;
    IrValue whole = ir_.CreateUnaryIntrinsic(mode == Rounding::zero   ? llvm::Intrinsic::trunc
                                             : mode == Rounding::down ? llvm::Intrinsic::floor
                                             : mode == Rounding::up   ? llvm::Intrinsic::ceil
                                                                      : llvm::Intrinsic::roundeven,
                                             a);
    return op_.type == Type::f64 ? ir_.CreateSelect(is_nan(a), quieted(a), whole) : whole;
  }

  IrValue to_integer(IrValue a) {
    const unsigned bits = ir::bit_width(op_.type);
    const bool is_signed = ir::is_signed(op_.type);
    llvm::Type* type = Ir::shaped(a, ir_.getIntNTy(bits));
    const double beyond = std::ldexp(1.0, static_cast<int>(is_signed ? bits - 1 : bits));
    IrValue lowest = literal(a, is_signed ? -beyond : 0);
    IrValue too_large = ir_.CreateFCmpOGE(a, literal(a, beyond));
    IrValue inside = ir_.CreateSelect(too_large, lowest,
                                      ir_.CreateSelect(ir_.CreateFCmpOGT(a, lowest), a, lowest));
    IrValue value = is_signed ? ir_.CreateFPToSI(inside, type) : ir_.CreateFPToUI(inside, type);
    const std::uint64_t top = 1ULL << (bits - 1);
    value = ir_.CreateSelect(too_large, Ir::like(value, is_signed ? top - 1 : UINT64_MAX), value);
    return ir_.CreateSelect(
        is_nan(a), Ir::like(value, bits == 64 || op_.source_type == Type::f64 ? top : 0), value);
  }

  IrValue to_half(IrValue bits) {
    if (op_.type == Type::bf16) {
      IrValue odd = ir_.CreateAnd(ir_.CreateLShr(bits, 16), 1);
      return ir_.CreateLShr(ir_.CreateAdd(ir_.CreateAdd(bits, Ir::like(bits, 0x7fff)), odd), 16);
    }
    return ir_.CreateZExt(
        to_bits(ir_.CreateFPTrunc(to_number(bits), Ir::shaped(bits, ir_.getHalfTy()))),
        bits->getType());
  }

  const Step& step_;
  const Op& op_;
  Ir& ir_;
};

}  // namespace

Results compile_float(const Step& step) {
  const std::optional<LaneValue> result = FloatStep(step).compile();
  return result ? Results({*result}) : std::nullopt;
}

}  // namespace ptxlab::cpu::codegen

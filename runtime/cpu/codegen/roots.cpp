#include "runtime/cpu/codegen/roots.hpp"

#include <llvm/IR/IntrinsicsX86.h>

#include "runtime/cpu/codegen/assembly.hpp"

namespace ptxlab::cpu::codegen {

IrValue shared_square_root(Ir& ir, IrValue values) {
  constexpr unsigned lanes = 8;
  constexpr unsigned half = warp_size / 2;
  const auto by_divider = [&](IrValue x) {
    return native_arithmetic(ir, OpKind::fsqrt, Rounding::nearest_even, {x});
  };
  IrValue x = ir.slice(values, half, half);
  const auto number = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  const auto fused = [&](IrValue a, IrValue b, IrValue c) {
    return ir.CreateIntrinsic(llvm::Intrinsic::fma, {x->getType()}, {a, b, c});
  };
  const auto residual = [&](IrValue root) { return fused(ir.CreateFNeg(root), root, x); };

  IrValues pieces;
  for (unsigned first = 0; first < half; first += lanes) {
    IrValue piece = ir.slice(x, first, lanes);
    pieces.push_back(ir.CreateIntrinsic(llvm::Intrinsic::x86_avx512_rsqrt14_pd_512, {},
                                        {piece, piece, ir.getInt8(0xff)}));
  }
  // Each step doubles the bits that are right, from 14, and the last one rounds.
  IrValue estimate = ir.concatenate(pieces);
  IrValue root = ir.CreateFMul(x, estimate);
  IrValue slope = ir.CreateFMul(estimate, number(0.5));
  IrValue error = fused(ir.CreateFNeg(root), slope, number(0.5));
  root = fused(root, error, root);
  slope = fused(slope, error, slope);
  for (int step = 0; step < 2; ++step) root = fused(residual(root), slope, root);

  // Tuckerman's test: the root is rounded correctly if the residual is less than it times the gap
  // to its predecessor. It fails for zeros, infinities and NaNs, and where the residual could
  // underflow.
  constexpr std::uint64_t exponent = 0x7ffULL << 52;
  IrValue bits = ir.CreateBitCast(root, Ir::shaped(root, ir.getInt64Ty()));
  IrValue gap = ir.CreateAnd(ir.CreateSub(bits, Ir::like(bits, (52ULL << 52) + 1)), exponent);
  IrValue bound = fused(root, ir.CreateBitCast(gap, x->getType()), number(-0x1p-1000));
  IrValue is_doubtful =
      ir.CreateFCmpUGE(ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, residual(root)), bound);
  return ir.concatenate(
      {by_divider(ir.slice(values, 0, half)), ir.rarely(is_doubtful, by_divider(x), root)});
}

}  // namespace ptxlab::cpu::codegen

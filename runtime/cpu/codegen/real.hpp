// Floats and integers in IR, with the operators that `program/sfu.hpp` is written in.
#pragma once

#include <optional>
#include <span>

#include "runtime/cpu/codegen/ir.hpp"
#include "runtime/cpu/program/sfu.hpp"

namespace ptxlab::cpu::codegen {

struct Truth {
  Ir* ir;
  IrValue value;
};

/// An unsigned integer in IR, or a literal that takes its type from what it is combined with.
class Word {
 public:
  Word(std::uint32_t literal) : literal_(literal) {}
  Word(Ir* builder, IrValue number) : ir(builder), value(number) {}

  friend Word operator+(Word a, Word b) { return a.apply(llvm::Instruction::Add, b); }
  friend Word operator-(Word a, Word b) { return a.apply(llvm::Instruction::Sub, b); }
  friend Word operator*(Word a, Word b) { return a.apply(llvm::Instruction::Mul, b); }
  friend Word operator&(Word a, Word b) { return a.apply(llvm::Instruction::And, b); }
  friend Word operator|(Word a, Word b) { return a.apply(llvm::Instruction::Or, b); }
  friend Word operator^(Word a, Word b) { return a.apply(llvm::Instruction::Xor, b); }
  friend Word operator<<(Word a, Word b) { return a.apply(llvm::Instruction::Shl, b); }
  friend Word operator>>(Word a, Word b) { return a.apply(llvm::Instruction::LShr, b); }
  friend Word operator-(Word a) { return {a.ir, a.ir->CreateNeg(a.value)}; }
  friend Word operator~(Word a) { return {a.ir, a.ir->CreateNot(a.value)}; }
  friend Truth operator==(Word a, Word b) { return {a.ir, a.ir->CreateICmpEQ(a.value, b.as(a))}; }
  friend Truth operator<(Word a, Word b) {
    Ir* builder = a.ir != nullptr ? a.ir : b.ir;
    return {builder, builder->CreateICmpULT(a.as(b), b.as(a))};
  }

  friend Word pick(Truth condition, Word yes, Word no) {
    return {no.ir, no.ir->CreateSelect(condition.value, yes.as(no), no.value)};
  }
  friend Word narrow(Word a) { return a.resized(16); }
  friend Word widen(Word a) { return a.resized(32); }

  Ir* ir = nullptr;
  IrValue value = nullptr;

 private:
  [[nodiscard]] IrValue as(Word other) const {
    return ir != nullptr ? value : Ir::like(other.value, literal_);
  }
  [[nodiscard]] Word apply(llvm::Instruction::BinaryOps opcode, Word other) const {
    return {ir, ir->CreateBinOp(opcode, value, other.as(*this))};
  }
  [[nodiscard]] Word resized(unsigned bits) const {
    return {ir, ir->CreateZExtOrTrunc(value, Ir::shaped(value, ir->getIntNTy(bits)))};
  }

  std::uint32_t literal_ = 0;
};

/// The address of a copy of `table` in the module.
IrValue constant_table(Ir& ir, std::span<const std::uint32_t> table);
Word look_up(std::span<const std::uint32_t> table, Word index);
/// `sfu::evaluate_at`, unless `bits` is a scalar.
std::optional<sfu::Sum<Word>> evaluate_in_vectors(const sfu::TableView& table, Word bits);

/// A value in IR, or a literal that takes its type from what it is combined with.
class Real {
 public:
  explicit Real(float literal) : literal_(literal) {}
  Real(Ir* builder, IrValue number) : ir(builder), value(number) {}

  [[nodiscard]] IrValue as(llvm::Type* type) const {
    return ir != nullptr ? value : llvm::ConstantFP::get(type, literal_);
  }

  friend Real operator+(Real a, Real b) { return apply(llvm::Instruction::FAdd, a, b); }
  friend Real operator*(Real a, Real b) { return apply(llvm::Instruction::FMul, a, b); }
  friend Real operator-(Real a, Real b) { return apply(llvm::Instruction::FSub, a, b); }
  friend Truth operator<(Real a, Real b) { return a.test(llvm::CmpInst::FCMP_OLT, b); }
  friend Truth operator>(Real a, Real b) { return a.test(llvm::CmpInst::FCMP_OGT, b); }
  friend Truth operator<=(Real a, Real b) { return a.test(llvm::CmpInst::FCMP_OLE, b); }
  friend Truth operator>=(Real a, Real b) { return a.test(llvm::CmpInst::FCMP_OGE, b); }
  friend Truth operator==(Real a, Real b) { return a.test(llvm::CmpInst::FCMP_OEQ, b); }

  friend Real pick(Truth condition, Real yes, Real no) {
    llvm::Type* type = Ir::shaped(condition.value, condition.ir->getFloatTy());
    return {condition.ir, condition.ir->CreateSelect(condition.value, yes.as(type), no.as(type))};
  }
  friend Real fused(Real a, Real b, Real c) {
    const Real& known = a.ir != nullptr ? a : b;
    llvm::Type* type = known.value->getType();
    return {known.ir, known.ir->CreateIntrinsic(llvm::Intrinsic::fma, {type},
                                                {a.as(type), b.as(type), c.as(type)})};
  }
  friend Word to_word(Real a) {
    return {a.ir, a.ir->CreateFPToSI(a.value, Ir::shaped(a.value, a.ir->getInt32Ty()))};
  }
  friend Word bits_of(Real a) {
    return {a.ir, a.ir->CreateBitCast(a.value, Ir::shaped(a.value, a.ir->getInt32Ty()))};
  }

  Ir* ir = nullptr;
  IrValue value = nullptr;

 private:
  static Real apply(llvm::Instruction::BinaryOps opcode, Real a, Real b) {
    const Real& known = a.ir != nullptr ? a : b;
    llvm::Type* type = known.value->getType();
    return {known.ir, known.ir->CreateBinOp(opcode, a.as(type), b.as(type))};
  }
  [[nodiscard]] Truth test(llvm::CmpInst::Predicate relation, Real other) const {
    return {ir, ir->CreateFCmp(relation, value, other.as(value->getType()))};
  }

  float literal_ = 0;
};

Real unless_rare(Truth is_rare, Real usual, llvm::function_ref<Real()> general);

inline Real to_float(Word a) {
  return {a.ir, a.ir->CreateSIToFP(a.value, Ir::shaped(a.value, a.ir->getFloatTy()))};
}

inline Real float_of(Word bits) {
  return {bits.ir,
          bits.ir->CreateBitCast(bits.value, Ir::shaped(bits.value, bits.ir->getFloatTy()))};
}

}  // namespace ptxlab::cpu::codegen

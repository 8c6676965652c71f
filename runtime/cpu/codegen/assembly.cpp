#include "runtime/cpu/codegen/assembly.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/FormatVariadic.h>

namespace ptxlab::cpu::codegen {
namespace {

std::string for_each(const std::string& list, const std::string& line) {
  return ".irp n," + list + "\n" + line + "\n.endr\n";
}

std::string cold_call_routine(VectorIsa isa) {
  static_assert(offsetof(WarpFrame, run_op) == 0);
  const bool wide = isa == VectorIsa::avx512;
  const std::string masks = "0,1,2,3,4,5,6,7";
  const std::string vectors = masks + ",8,9,10,11,12,13,14,15" +
                              (wide ? ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31" : "");
  const std::string vector = wide ? "%zmm\\n" : "%ymm\\n";

  std::string text = "ptxlab_cold_call:\n";
  text += for_each("rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11,rbp", "push %\\n");
  text += "mov %rsp,%rbp\nsub $2112,%rsp\nand $-64,%rsp\n";
  text += for_each(vectors, "vmovaps " + vector + ",64*\\n(%rsp)");
  if (wide) text += for_each(masks, "kmovq %k\\n,2048+8*\\n(%rsp)");
  text += "vzeroupper\ncall *(%rdi)\n";
  if (wide) text += for_each(masks, "kmovq 2048+8*\\n(%rsp),%k\\n");
  text += for_each(vectors, "vmovaps 64*\\n(%rsp)," + vector);
  text += "mov %rbp,%rsp\n";
  text += for_each("rbp,r11,r10,r9,r8,rdi,rsi,rdx,rcx,rax", "pop %\\n");
  return text + "ret\n";
}

/// From the base in `r10` and the table of offsets in `r11`, to `ymm12` to `ymm15`.
std::string gather_routine(unsigned offset_bits) {
  std::string text = llvm::formatv("ptxlab_gather{0}:\n", offset_bits);
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const unsigned result = 12 + lane / 8;
    text += llvm::formatv("mov {0}(%r11),{1}\n", lane * offset_bits / 8,
                          offset_bits == 64 ? "%rax" : "%eax");
    text += llvm::formatv("vpbroadcastd (%r10,%rax),%ymm{0}\n", lane % 8 == 0 ? result : 11);
    if (lane % 8 != 0)
      text += llvm::formatv("vpblendd ${0},%ymm11,%ymm{1},%ymm{1}\n", 1U << lane % 8, result);
  }
  return text + "ret\n";
}

/// The same for 16 bytes of each of as many lanes as a register has words. Lane `l` goes to
/// register 12 + `l` % 4, so that a transposition within each 16 bytes puts the lanes in order.
std::string wide_gather_routine(VectorIsa isa, unsigned offset_bits) {
  const bool wide = isa == VectorIsa::avx512;
  std::string text = llvm::formatv("ptxlab_wide_gather{0}:\n", offset_bits);
  for (unsigned lane = 0; lane < (wide ? 16 : 8); ++lane) {
    text += llvm::formatv("mov {0}(%r11),{1}\n", lane * offset_bits / 8,
                          offset_bits == 64 ? "%rax" : "%eax");
    const char* form = lane < 4 ? "vmovdqu (%r10,%rax),%xmm{1}\n"
                       : wide   ? "vinserti32x4 ${0},(%r10,%rax),%zmm{1},%zmm{1}\n"
                                : "vinserti128 ${0},(%r10,%rax),%ymm{1},%ymm{1}\n";
    text += llvm::formatv(form, lane / 4, 12 + lane % 4);
  }
  return text + "ret\n";
}

/// Calls a routine whose results are four registers of `words` each.
IrValues call_gather(Ir& ir, const std::string& name, unsigned words, IrValue base, IrValue table) {
  llvm::Type* part = llvm::FixedVectorType::get(ir.getInt32Ty(), words);
  auto* type = llvm::FunctionType::get(llvm::StructType::get(part, part, part, part),
                                       {ir.getPtrTy(), ir.getPtrTy()}, false);
  const std::string results =
      words == 8 ? "={ymm12},={ymm13},={ymm14},={ymm15}" : "={zmm12},={zmm13},={zmm14},={zmm15}";
  IrValue routine = llvm::InlineAsm::get(type, "call " + name,
                                         results + ",{r10},{r11},~{rax},~{ymm11},~{memory}", false);
  llvm::CallInst* call = ir.CreateCall(type, routine, {base, table});
  call->setOnlyReadsMemory();
  call->addFnAttr(llvm::Attribute::WillReturn);
  IrValues parts;
  for (unsigned i = 0; i < 4; ++i) parts.push_back(ir.CreateExtractValue(call, i));
  return parts;
}

IrValue table_of(Ir& ir, IrValue offsets) {
  if (auto* known = llvm::dyn_cast<llvm::Constant>(offsets)) {
    return new llvm::GlobalVariable(*ir.GetInsertBlock()->getModule(), known->getType(), true,
                                    llvm::GlobalValue::PrivateLinkage, known);
  }
  ir.CreateAlignedStore(offsets, ir.scratch(0), llvm::Align(64));
  return ir.scratch(0);
}

IrValue gather_natively(Ir& ir, IrValue base, IrValue offsets) {
  const unsigned lanes = ir.has_avx512() ? 16 : 8;
  IrValues pieces;
  for (unsigned first = 0; first < warp_size; first += lanes) {
    IrValue own = ir.slice(offsets, first, lanes);
    IrValue unset = Ir::like(own, 0);
    if (first >= ir.block().threads()) {
      pieces.push_back(unset);
      continue;
    }
    pieces.push_back(
        ir.has_avx512()
            ? ir.CreateIntrinsic(
                  llvm::Intrinsic::x86_avx512_mask_gather_dpi_512, {},
                  {unset, base, own, ir.getAllOnesMask(llvm::ElementCount::getFixed(lanes)),
                   ir.getInt32(1)})
            : ir.CreateIntrinsic(llvm::Intrinsic::x86_avx2_gather_d_d_256, {},
                                 {unset, base, own, Ir::like(own, UINT32_MAX), ir.getInt8(1)}));
  }
  return ir.concatenate(pieces);
}

const char* mnemonic(OpKind kind) {
  switch (kind) {
      // clang-format off
    case OpKind::fadd: return "vadd";
    case OpKind::fsub: return "vsub";
    case OpKind::fmul: return "vmul";
    case OpKind::fdiv: return "vdiv";
    case OpKind::fsqrt: return "vsqrt";
    default: return "vfmadd231";
      // clang-format on
  }
}

const char* rounding_name(Rounding rounding) {
  return rounding == Rounding::zero   ? "rz"
         : rounding == Rounding::down ? "rd"
         : rounding == Rounding::up   ? "ru"
                                      : "rn";
}

/// Values for the control register, with every exception masked.
constexpr const char* rounding_modes =
    ".p2align 2\nptxlab_rn: .long 0x1f80\nptxlab_rd: .long 0x3f80\nptxlab_ru: .long "
    "0x5f80\nptxlab_rz: .long 0x7f80\n";

/// One statement of assembly that does the same to each list of sources, all of one register's
/// size.
IrValues run_on_registers(Ir& ir, OpKind kind, Rounding rounding, llvm::ArrayRef<IrValues> lists) {
  llvm::Type* type = lists[0][0]->getType();
  const std::size_t arity = lists[0].size();
  const bool directed = rounding != Rounding::nearest_even;
  const bool by_control_register = directed && !ir.has_avx512();
  std::string name = llvm::formatv("{0}{1}{2} ", mnemonic(kind), type->isVectorTy() ? "p" : "s",
                                   type->getScalarType()->isDoubleTy() ? "d" : "s");
  if (directed && !by_control_register)
    name += std::string("{") + rounding_name(rounding) + "-sae}, ";
  // Left to choose, the assembler swaps the operands wherever that gives a shorter encoding.
  if (!ir.has_avx512()) name.insert(0, "{vex3} ");

  std::string text;
  std::string outputs;
  std::string inputs;
  IrValues operands;
  for (std::size_t i = 0; i < lists.size(); ++i) {
    const std::size_t first = lists.size() + operands.size();
    const bool has_second = arity > 1 || !type->isVectorTy();
    text += name + (has_second ? llvm::formatv("${0}, ", first + (arity > 1 ? 1 : 0)).str() : "") +
            llvm::formatv("${0}, ${1}\n", first, i).str();
    // An early result must not land on a source that is still to be read.
    outputs += lists.size() > 1 ? "=&v," : "=v,";
    inputs += arity == 1 ? "v," : arity == 2 ? "v,v," : llvm::formatv("v,v,{0},", i).str();
    operands.append(lists[i]);
  }
  inputs.pop_back();
  if (by_control_register) {
    text = llvm::formatv("ldmxcsr ptxlab_{0}(%rip)\n{1}ldmxcsr ptxlab_rn(%rip)",
                         rounding_name(rounding), text);
  }

  const llvm::SmallVector<llvm::Type*, 12> types(operands.size(), type);
  llvm::Type* result =
      lists.size() == 1
          ? type
          : llvm::StructType::get(ir.getContext(), llvm::ArrayRef(types).take_front(lists.size()));
  auto* signature = llvm::FunctionType::get(result, types, false);
  llvm::CallInst* call = ir.CreateCall(
      signature, llvm::InlineAsm::get(signature, text, outputs + inputs, false), operands);
  call->setDoesNotAccessMemory();
  call->addFnAttr(llvm::Attribute::WillReturn);
  if (lists.size() == 1) return {call};
  IrValues results;
  for (unsigned i = 0; i < lists.size(); ++i) results.push_back(ir.CreateExtractValue(call, i));
  return results;
}

}  // namespace

IrValue native_arithmetic(Ir& ir, OpKind kind, Rounding rounding, const IrValues& sources) {
  if (!sources[0]->getType()->isVectorTy())
    return run_on_registers(ir, kind, rounding, {sources})[0];
  const unsigned lanes =
      (ir.has_avx512() ? 512 : 256) / sources[0]->getType()->getScalarSizeInBits();
  llvm::SmallVector<IrValues, 8> lists;
  const unsigned count = llvm::cast<llvm::FixedVectorType>(sources[0]->getType())->getNumElements();
  for (unsigned first = 0; first < count; first += lanes) {
    IrValues& list = lists.emplace_back();
    for (IrValue source : sources) list.push_back(ir.slice(source, first, lanes));
  }
  // Switching the control register is slow, so one switch serves as many registers as fit.
  const unsigned together = rounding != Rounding::nearest_even && !ir.has_avx512() ? 4 : 1;
  IrValues pieces;
  for (unsigned i = 0; i < lists.size(); i += together) {
    pieces.append(run_on_registers(ir, kind, rounding, llvm::ArrayRef(lists).slice(i, together)));
  }
  return ir.concatenate(pieces);
}

std::string support_assembly(VectorIsa isa) {
  return ".text\n" + cold_call_routine(isa) + gather_routine(32) + gather_routine(64) +
         wide_gather_routine(isa, 32) + wide_gather_routine(isa, 64) + rounding_modes;
}

IrValue cold_call(llvm::FunctionType* type) {
  return llvm::InlineAsm::get(type, "call ptxlab_cold_call",
                              "{rdi},{esi},{edx},~{memory},~{dirflag},~{fpsr},~{flags}", true);
}

IrValue gather_words(Ir& ir, IrValue base, IrValue offsets) {
  const unsigned bits = offsets->getType()->getScalarSizeInBits();
  // Gathers are quick, with or without the mitigations for Downfall, in the generations that have
  // this unrelated extension: from Alder Lake, Sapphire Rapids and Zen 5 on.
  if (bits == 32 && host_has("avxvnni")) return gather_natively(ir, base, offsets);
  return ir.concatenate(
      call_gather(ir, "ptxlab_gather" + std::to_string(bits), 8, base, table_of(ir, offsets)));
}

IrValues gather_four_words(Ir& ir, IrValue base, IrValue offsets) {
  const unsigned bits = offsets->getType()->getScalarSizeInBits();
  IrValue table = table_of(ir, offsets);
  const unsigned lanes = ir.has_avx512() ? 16 : 8;
  std::array<IrValues, 4> pieces;
  for (unsigned first = 0; first < warp_size; first += lanes) {
    const IrValues rows = call_gather(ir, "ptxlab_wide_gather" + std::to_string(bits), lanes, base,
                                      ir.byte_address(table, first * bits / 8));
    for (unsigned word = 0; word < 4; word += 2) {
      const bool upper = word != 0;
      IrValue left = ir.interleave(rows[0], rows[1], upper, 1);
      IrValue right = ir.interleave(rows[2], rows[3], upper, 1);
      pieces[word].push_back(ir.interleave(left, right, false, 2));
      pieces[word + 1].push_back(ir.interleave(left, right, true, 2));
    }
  }
  IrValues words;
  for (const IrValues& parts : pieces) words.push_back(ir.concatenate(parts));
  return words;
}

}  // namespace ptxlab::cpu::codegen

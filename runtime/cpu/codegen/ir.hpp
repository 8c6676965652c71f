// The function being built, and the small idioms that all of the generator uses.
#pragma once

#include <llvm/Analysis/TargetFolder.h>
#include <llvm/IR/IRBuilder.h>

#include <array>
#include <cstdint>
#include <set>

#include "runtime/cpu/codegen/arguments.hpp"
#include "runtime/cpu/codegen/facts.hpp"
#include "runtime/cpu/tier/abi.hpp"

namespace ptxlab::cpu::codegen {

using IrValue = llvm::Value*;
using IrValues = llvm::SmallVector<IrValue, 4>;

/// A number for each lane, sign-extended from its value's width.
using Offsets = Row<std::int64_t>;

/// Equal offsets share an address, from one attempt at a function to the next.
using OffsetPool = std::set<Offsets>;

enum class Odds : std::uint8_t { even, likely, unlikely };

/// A box of the grid's blocks, with both ends included.
struct BlockRange {
  std::array<std::uint32_t, 3> first{};
  std::array<std::uint32_t, 3> last{};
};

class Ir : public llvm::IRBuilder<llvm::TargetFolder> {
 public:
  Ir(llvm::Function& function, const CodeRequest& code_request, const BlockRange& range,
     OffsetPool& pool);

  const CodeRequest& request;
  const Program& program;
  const BlockRange blocks;           ///< That the code is for.
  const AccessGroups access_groups;  ///< Empty unless the code counts.
  Facts facts;
  Arguments arguments;
  /// For some vectors of predicates, scalars that are cheaper than looking at the lanes. Either may
  /// be null.
  struct Summary {
    IrValue any = nullptr;
    IrValue every = nullptr;
  };
  llvm::DenseMap<IrValue, Summary> summaries;
  /// The results of loads that an earlier one has made along with its own.
  llvm::DenseMap<const Op*, IrValue> early_results;
  /// Where each segment reads, for loads whose check an earlier one has made.
  llvm::DenseMap<const Op*, IrValues> checked_loads;

  [[nodiscard]] const BlockShape& block() const { return request.specialisation.block; }
  const Offsets* intern(const Offsets& offsets) { return &*pool_.insert(offsets).first; }
  [[nodiscard]] bool has_avx512() const { return request.isa == VectorIsa::avx512; }

  llvm::IntegerType* cell_type(Width width);
  static llvm::FixedVectorType* row_of(llvm::Type* element) {
    return llvm::FixedVectorType::get(element, warp_size);
  }
  /// `bits` in the type of `like`, which may be a vector.
  static IrValue like(IrValue like, std::uint64_t bits);
  /// `element`, as a vector if `like` is one.
  static llvm::Type* shaped(IrValue like, llvm::Type* element) {
    return like->getType()->getWithNewType(element);
  }
  IrValue row_constant(llvm::Type* element, const Offsets& values);
  /// `CreateAnd`, which leaves out a side that is known to hold.
  IrValue conjunction(IrValue a, IrValue b);
  IrValue concatenate(llvm::ArrayRef<IrValue> vectors);
  /// Takes runs of `run` elements from `a` and `b` in turn, out of the lower or upper half of each
  /// 16 bytes. That is one cheap instruction.
  IrValue interleave(IrValue a, IrValue b, bool upper, unsigned run);
  IrValue slice(IrValue vector, unsigned first, unsigned count);

  IrValue byte_address(IrValue base, std::uint64_t offset);
  IrValue frame() { return function_.getArg(0); }
  IrValue warp_index() { return function_.getArg(2); }
  IrValue resumed_position() { return function_.getArg(3); }
  IrValue frame_field(std::size_t offset) { return byte_address(frame(), offset); }
  /// Load what does not change while the warp runs.
  IrValue invariant(llvm::Type* type, IrValue base, std::uint64_t offset);
  IrValue from_frame(llvm::Type* type, std::size_t offset) {
    return invariant(type, frame(), offset);
  }
  IrValue from_context(llvm::Type* type, std::size_t offset);
  IrValue stack_space(std::uint64_t bytes);
  /// Stack space for a row of 64-bit cells; `index` picks one of several.
  IrValue scratch(unsigned index);

  llvm::BasicBlock* new_block();
  void branch(IrValue condition, llvm::BasicBlock* yes, llvm::BasicBlock* no,
              Odds odds = Odds::even);
  /// Generates `otherwise` for when `condition` fails, and leaves the builder where it holds.
  /// False if it never does.
  bool unless(IrValue condition, Odds odds, llvm::function_ref<void()> otherwise);
  /// `general` if `is_rare` holds in any lane, and else `usual`. What only `general` needs is
  /// computed only then, once `interleave` has made a branch of this.
  IrValue rarely(IrValue is_rare, IrValue general, IrValue usual);
  /// Returns from the warp's code, with a barrier's block or one of `position`.
  void finish(BlockId position) { CreateRet(getInt32(position)); }

 private:
  llvm::Function& function_;
  OffsetPool& pool_;
  llvm::SmallVector<IrValue, 8> scratch_;
};

/// By LLVM's name for it.
bool host_has(llvm::StringRef feature);

/// `values[from[lane]]` for each lane.
IrValue permute(Ir& ir, IrValue values, IrValue from);

/// Code that is tried case by case, where each case gives the same kinds of result.
class Cases {
 public:
  explicit Cases(Ir& ir) : ir_(ir) {}

  /// Later cases run only where `condition` fails. A condition that always holds ends the list.
  void add(IrValue condition, Odds odds, llvm::function_ref<IrValues()> body);
  [[nodiscard]] bool is_complete() const { return complete_; }
  /// Adds the last case, and goes on after all of them.
  IrValues otherwise(llvm::function_ref<IrValues()> body);

 private:
  Ir& ir_;
  bool complete_ = false;
  llvm::SmallVector<std::pair<llvm::BasicBlock*, IrValues>, 3> ends_;
};

}  // namespace ptxlab::cpu::codegen

// The kernel's integer parameters, and the allocations that its pointers point into.
#pragma once

#include <llvm/IR/Value.h>

#include <vector>

#include "runtime/cpu/program/program.hpp"

namespace ptxlab::cpu::codegen {

class Ir;

/// The allocation of a pointer parameter, which stays the same through the launch.
struct Buffer {
  llvm::Value* begin = nullptr;
  llvm::Value* size = nullptr;
  std::uint64_t known_size = 0;  ///< 0 if the code is not specialised for it.
  bool is_small = false;         ///< Its offsets fit in 31 bits.
  bool is_read = false;          ///< By some access that is expected to fall in it.
};

class Arguments {
 public:
  explicit Arguments(Ir& ir) : ir_(ir) {}

  /// Call it where the function begins.
  void load();

  /// The result of an `OpKind::parameter`, or null if it is not an integer of 32 or 64 bits.
  [[nodiscard]] llvm::Value* value_of(const Op& op) const;

  /// The buffer of the one pointer from which an access's address is computed, or null. It is only
  /// a guess at where the address lies, which a range check has to confirm.
  [[nodiscard]] const Buffer* buffer_of(const Op& access) const;

  /// Whether the kernel can tell another host thread that its stores are done, as with a fence.
  [[nodiscard]] bool may_publish() const { return may_publish_; }

  /// `address - begin`, with `begin` cancelled if it is a term of the sum, so that what is known
  /// of the other terms applies. `address` may be a vector.
  llvm::Value* distance(llvm::Value* address, llvm::Value* begin);

 private:
  [[nodiscard]] std::uint32_t index_of(const Op& op) const;
  void trace_pointers();
  [[nodiscard]] std::uint32_t origin_of_result(const Op& op) const;
  llvm::Value* without(llvm::Value* sum, llvm::Value* term, unsigned depth);

  Ir& ir_;
  std::vector<llvm::Value*> values_;
  std::vector<Buffer> buffers_;
  bool may_publish_ = false;
  std::vector<std::uint32_t> origins_;  ///< For each register, a pointer's index or `none`.
};

}  // namespace ptxlab::cpu::codegen

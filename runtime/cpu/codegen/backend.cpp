// From IR to an object file, and from that to running code.
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ExecutorProcessControl.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/IR/IRPrintingPasses.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar.h>

#include <cstdlib>
#include <stdexcept>

#include "runtime/cpu/codegen/assembly.hpp"
#include "runtime/cpu/codegen/function.hpp"

namespace ptxlab::cpu::codegen {
namespace {

void check(llvm::Error error) {
  if (error) throw std::runtime_error(llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> value) {
  check(value.takeError());
  return std::move(*value);
}

std::unique_ptr<llvm::TargetMachine> make_target_machine(VectorIsa isa) {
  static const bool ready = !llvm::InitializeNativeTarget() &&
                            !llvm::InitializeNativeTargetAsmPrinter() &&
                            !llvm::InitializeNativeTargetAsmParser();
  std::string error = "LLVM has no target for this host";
  const std::string triple = llvm::sys::getProcessTriple();
  const llvm::Target* target = ready ? llvm::TargetRegistry::lookupTarget(triple, error) : nullptr;
  if (target == nullptr) throw std::runtime_error(error);

  std::string features = "+64bit";
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    features += (feature.second ? ",+" : ",-") + feature.first().str();
  }
  if (isa != VectorIsa::avx512) features += ",-avx512f";
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, llvm::sys::getHostCPUName(), features, options, llvm::Reloc::PIC_,
      llvm::CodeModel::Small, llvm::CodeGenOptLevel::Default));
}

std::string compile(const CodeRequest& request) {
  const std::unique_ptr<llvm::TargetMachine> machine = make_target_machine(request.isa);
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module("kernel", context);
  module.setTargetTriple(machine->getTargetTriple().str());
  module.setDataLayout(machine->createDataLayout());
  module.setModuleInlineAsm(support_assembly(request.isa));

  llvm::Function& function = generate(module, request);
  function.addFnAttr(llvm::Attribute::NoUnwind);
  function.addFnAttr(llvm::Attribute::NoRedZone);  // Cold calls are made behind LLVM's back.
  function.addFnAttr(llvm::Attribute::NullPointerIsValid);  // The base of global addresses.
  function.addFnAttr("no-builtins");
  function.addFnAttr("prefer-vector-width", "512");
  function.addFnAttr("min-legal-vector-width", "512");

  std::string problems;
  if (llvm::raw_string_ostream stream(problems); llvm::verifyModule(module, &stream)) {
    throw std::runtime_error("the generated code is malformed: " + problems);
  }

  llvm::SmallVector<char, 0> object;
  llvm::raw_svector_ostream stream(object);
  llvm::legacy::PassManager emitter;
  // The generator has already kept values scalar and in SSA form, so little is left to do.
  emitter.add(llvm::createTargetTransformInfoWrapperPass(machine->getTargetIRAnalysis()));
  for (llvm::Pass* pass : std::initializer_list<llvm::Pass*>{
           llvm::createEarlyCSEPass(), llvm::createInstructionCombiningPass(),
           llvm::createCFGSimplificationPass(), llvm::createLICMPass()}) {
    emitter.add(pass);
  }
  if (std::getenv("PTXLAB_DUMP_IR") != nullptr)
    emitter.add(llvm::createPrintFunctionPass(llvm::errs()));
  if (machine->addPassesToEmitFile(emitter, stream, nullptr, llvm::CodeGenFileType::ObjectFile)) {
    throw std::runtime_error("LLVM cannot write object files for this host");
  }
  emitter.run(module);
  return {object.begin(), object.end()};
}

/// Each kernel has a session of its own, which takes its code with it.
struct LinkedCode {
  llvm::orc::ExecutionSession session{checked(llvm::orc::SelfExecutorProcessControl::Create())};
  llvm::orc::ObjectLinkingLayer linker{session};
  llvm::orc::JITDylib& library = session.createBareJITDylib("kernel");

  LinkedCode() { session.setErrorReporter(llvm::consumeError); }
  ~LinkedCode() { llvm::consumeError(session.endSession()); }

  template <class Pointer>
  Pointer find(const char* name) {
    return checked(session.lookup({&library}, name)).getAddress().template toPtr<Pointer>();
  }
};

CompiledKernel load(std::string_view object) {
  const auto code = std::make_shared<LinkedCode>();
  check(code->linker.add(code->library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  return {code->find<CompiledWarps>(function_name),
          *code->find<const std::uint32_t*>(frame_size_name), code};
}

}  // namespace
}  // namespace ptxlab::cpu::codegen

// The process may exit while a kernel is compiled in the background. The linker sends this
// library's registrations of static destructors here, so that LLVM stays whole to the end.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/,
                                   void* /*library*/) {
  return 0;
}

extern "C" [[gnu::visibility("default")]] const ptxlab::cpu::Codegen ptxlab_codegen = {
    ptxlab::cpu::codegen::compile, ptxlab::cpu::codegen::load};

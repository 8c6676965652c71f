// From IR to an object file, and from that to running code.
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ExecutorProcessControl.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar.h>

#include <cstdlib>
#include <stdexcept>

#include "runtime/cpu/codegen/assembly.hpp"
#include "runtime/cpu/codegen/grid.hpp"
#include "runtime/cpu/codegen/interleave.hpp"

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

/// This copy of LLVM is private, and so are its options.
void set_option(llvm::StringRef name, bool value) {
  static_cast<llvm::cl::opt<bool>*>(llvm::cl::getRegisteredOptions().lookup(name))->setValue(value);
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
  // These would undo `interleave`, and the first two take time for no gain where that does nothing.
  set_option("enable-misched", false);
  set_option("disable-post-ra", true);
  set_option("disable-machine-sink", isa == VectorIsa::avx512);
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

  generate(module, request);
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.addFnAttr(llvm::Attribute::NoUnwind);
    function.addFnAttr(llvm::Attribute::NoRedZone);  // Cold calls are made behind LLVM's back.
    function.addFnAttr(llvm::Attribute::NullPointerIsValid);  // The base of global addresses.
    function.addFnAttr("no-builtins");
    // Left alone, LLVM spills vectors to wherever the stack is, and each then straddles two lines.
    function.addFnAttr("stackrealign");
    function.addFnAttr(llvm::Attribute::getWithStackAlignment(context, llvm::Align(64)));
    function.addFnAttr("prefer-vector-width", "512");
    function.addFnAttr("min-legal-vector-width", "512");
  }

  std::string problems;
  if (llvm::raw_string_ostream stream(problems); llvm::verifyModule(module, &stream)) {
    throw std::runtime_error("the generated code is malformed: " + problems);
  }

  // The generator has already kept values scalar and in SSA form, so little is left to do.
  llvm::legacy::PassManager optimiser;
  optimiser.add(llvm::createTargetTransformInfoWrapperPass(machine->getTargetIRAnalysis()));
  for (llvm::Pass* pass : std::initializer_list<llvm::Pass*>{
           llvm::createTypeBasedAAWrapperPass(), llvm::createCFGSimplificationPass(),
           llvm::createEarlyCSEPass(), llvm::createInstructionCombiningPass(),
           llvm::createCFGSimplificationPass(), llvm::createLICMPass()}) {
    optimiser.add(pass);
  }
  optimiser.run(module);
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) interleave(function, request.isa);
  }
  if (std::getenv("PTXLAB_DUMP_IR") != nullptr) llvm::errs() << module;

  llvm::SmallVector<char, 0> object;
  llvm::raw_svector_ostream stream(object);
  llvm::legacy::PassManager emitter;
  emitter.add(llvm::createTargetTransformInfoWrapperPass(machine->getTargetIRAnalysis()));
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

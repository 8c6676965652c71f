#include "ptx/edit/register_cap.hpp"

#include "ptx/support/strings.hpp"

namespace ptxlab::ir {

void cap_registers(Function& kernel, std::uint32_t most) {
  std::erase_if(kernel.directives, [](const Directive& directive) {
    return is_one_of(directive.name, "maxnreg", "minnctapersm", "maxnctapersm", "maxntid");
  });
  kernel.directives.push_back({"maxnreg", {most}});
}

}  // namespace ptxlab::ir

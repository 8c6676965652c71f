#include "ptx/support/fail.hpp"
#include "runtime/harness/arguments.hpp"
#include "runtime/harness/expression.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/flags.hpp"

namespace ptxlab::cli {
namespace {

struct OccupancyCommand {
  std::string file;
  std::string registers;
  std::string carveout;
  std::string barriers;
  bool json = false;
  UnitFlags unit_flags;

  std::vector<FlagGroup> groups() {
    LaunchSpec& launch = unit_flags.launch;
    return {{"Options",
             {file_flag(file, false),
              {"--block", "X[,Y[,Z]]", "Threads in a block", &launch.block},
              {"--registers", "R", "Registers per thread (default: what ptxas reports for FILE)",
               &registers},
              {"--shared", "BYTES", "Shared memory per block, added to FILE's static amount",
               &launch.shared},
              {"--carveout", "PERCENT", "The preferred share of L1 for shared memory", &carveout},
              {"--barriers", "N", "Block barriers in use (default: what ptxas reports, or 1)",
               &barriers},
              json_flag(json)}},
            unit_flags.compile_group()};
  }

  [[nodiscard]] OccupancyQuery query_of_flags() const {
    LaunchSpec launch = unit_flags.launch;
    if (launch.block.empty()) fail(ErrorKind::usage, "give a FILE, or --block");
    launch.definitions = unit_flags.definitions();
    const Dim3 block = evaluate_dim3("--block", launch.block, launch.definitions);
    const double threads = static_cast<double>(block.x) * block.y * block.z;
    return {.block_threads = static_cast<std::uint32_t>(std::min<double>(threads, INT32_MAX)),
            .shared_bytes = evaluate_shared(launch)};
  }

  [[nodiscard]] OccupancyQuery query_of_file(const jit::Source& source) const {
    if (const auto machine = unit_flags.inspect_if_machine_code(source, jit::Wanted::resources)) {
      const std::vector<FunctionReport>& kernels = machine->report.kernels;
      if (kernels.size() > 1)
        fail(ErrorKind::usage, "{} has {} kernels; choose one with -k", file, kernels.size());
      if (kernels[0].block_assumed)
        print_messages({"note: its block size is assumed, so give --block"});
      return machine->details.at(kernels[0].name).occupancy.value_or(OccupancyQuery());
    }
    const jit::Unit unit = unit_flags.build(source);
    const std::string kernel = unit.launch().kernel;
    const jit::Inspection inspection = jit::inspect(unit, {.kernel = kernel});
    const std::optional<OccupancyQuery>& query = inspection.details.at(kernel).occupancy;
    print_notes(inspection);
    if (!query)
      fail(ErrorKind::unsupported, "without ptxas, give --block, --registers and no FILE");
    print_messages({fmt::format("note: {} has these resources from ptxas, for {}{}",
                                ir::short_name(kernel), inspection.machine_arch,
                                inspection.report.kernels.front().block_assumed
                                    ? "; its block size is assumed, so give --block"
                                    : "")});
    return *query;
  }

  int run() {
    if (file.empty())
      note_ignored({unit_flags.compile_group()}, "without a FILE", "--define --gpu --device");
    const jit::Source source = file.empty() ? jit::Source() : jit::read_source(file);
    OccupancyQuery query = file.empty() ? query_of_flags() : query_of_file(source);
    const auto evaluate = [&](std::string_view flag, const std::string& text, std::uint32_t most) {
      return concerning(flag,
                        [&] { return evaluate_size(text, unit_flags.definitions(), 0, most); });
    };
    if (!registers.empty()) query.registers = evaluate("--registers", registers, UINT16_MAX);
    if (!carveout.empty()) query.carveout_percent = evaluate("--carveout", carveout, 100);
    if (!barriers.empty()) query.barriers = evaluate("--barriers", barriers, 16);
    const GpuModel& gpu = unit_flags.model_for(source);
    print(json ? render::occupancy_json(gpu, query)
               : render::occupancy_text(gpu, query, terminal_options()));
    return 0;
  }
};

}  // namespace

Command occupancy_command() {
  return make_command<OccupancyCommand>(
      "occupancy", "Calculate how many blocks fit on an SM, and what limits them", R"(
  ptxlab occupancy samples/kernels/reduce.cu --gpu t4
  ptxlab occupancy --block 256 --registers 64 --shared 16384
  ptxlab occupancy --block 64 --gpu gt200)");
}

}  // namespace ptxlab::cli

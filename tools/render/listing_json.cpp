#include "tools/render/answers.hpp"
#include "tools/render/folds.hpp"
#include "tools/render/json.hpp"
#include "tools/render/kernel_table.hpp"
#include "tools/render/page_data.hpp"
#include "tools/render/phrases.hpp"
#include "tools/render/profile_text.hpp"

namespace ptxlab::render {
namespace {

struct Listing {
  const jit::Inspection& inspection;
  const Options& options;
  const Launch* launch;
  bool for_page;
};

/// In the shape of a prediction, so that the page draws both alike.
Json request_fields(const WarpAccess& request) {
  Json addresses = Json::array();
  for (std::uint32_t lane = 0; lane < request.addresses.size(); ++lane) {
    addresses.push_back((request.lanes >> lane & 1) != 0 ? Json(request.addresses[lane]) : Json());
  }
  return {{"block", request.block},
          {"warp", request.warp},
          {"bytes", request.bytes},
          {"sectors", request.shared ? Json() : Json(request.cost)},
          {"wavefronts", request.shared ? Json(request.cost) : Json()},
          {"ideal", request.ideal},
          {"lane_addresses", std::move(addresses)}};
}

Json access_fields(const AccessPrediction& access, bool for_page) {
  Json fields = {{"space", access.space},
                 {"address", access.address},
                 {"pattern", to_string(access.pattern)},
                 {"bytes", access.bytes},
                 {"stride", or_null(access.stride)},
                 {"sectors", or_null(access.sectors)},
                 {"lines", or_null(access.lines)},
                 {"wavefronts", or_null(access.wavefronts)},
                 {"ideal", or_null(access.ideal)},
                 {"assumes_alignment", access.assumes_alignment}};
  if (access.range) fields.update({{"range", *access.range}, {"varies_by", access.varies_by}});
  if (access.merged_bytes != 0) fields["merged_bytes"] = access.merged_bytes;
  if (for_page) fields["lane_addresses"] = access.lane_addresses;
  return fields;
}

Json prediction_fields(const Prediction& predicted, bool for_page) {
  Json fields = predicted.access ? access_fields(*predicted.access, for_page) : Json();
  if (predicted.destination) {
    fields["destination"] = access_fields(*predicted.destination, for_page);
    if (!for_page) fields["wavefronts"] = or_null(predicted.destination->wavefronts);
  }
  if (predicted.divergent) fields["divergent"] = *predicted.divergent;
  if (predicted.fused) fields["fused"] = *predicted.fused;
  if (fields.is_null() && predicted.summary.empty()) return fields;
  fields["summary"] = predicted.summary;
  fields["costly"] = predicted.costly;
  return fields;
}

Json schedule_fields(const SassSchedule& schedule) {
  Json waits = Json::array();
  for (unsigned board = 0; board < 6; ++board) {
    if ((schedule.waits >> board & 1) != 0) waits.push_back(board);
  }
  return {{"stall", schedule.stall},
          {"yields", schedule.yields},
          {"write_scoreboard", or_null(schedule.write_scoreboard)},
          {"read_scoreboard", or_null(schedule.read_scoreboard)},
          {"waits", std::move(waits)}};
}

Json instruction_fields(const InstructionReport& instruction, bool with_sass, bool for_page) {
  Json fields = {{"line", instruction.line},
                 {"text", instruction.text},
                 {"class", instruction.class_name},
                 {"note", instruction.note},
                 {"source", source_fields(instruction.source)},
                 {"loop_depth", instruction.loop_depth},
                 {"live_registers", or_null(instruction.live_registers)}};
  if (instruction.fate != Fate::translated) {
    constexpr std::array names = {"", "merged", "fused", "predicated", "removed"};
    fields["fate"] = for_page ? describe_fate(instruction)
                              : names.at(static_cast<std::size_t>(instruction.fate));
    if (instruction.fate == Fate::merged) fields["merged_into"] = instruction.merged_into;
  }
  for (const SassSchedule& schedule : instruction.schedule)
    fields["schedule"].push_back(for_page ? Json(describe(schedule)) : schedule_fields(schedule));
  if (for_page && instruction.calls_from_home != 0)
    fields["calls_from_home"] = instruction.calls_from_home;
  if (!instruction.labels.empty()) fields["labels"] = instruction.labels;
  if (Json predicted = prediction_fields(instruction.predicted, for_page); !predicted.is_null()) {
    fields["predicted"] = std::move(predicted);
  }
  if (instruction.cycles != Cycles()) {
    fields["latency_cycles"] = or_null(instruction.cycles.latency_cycles);
    fields["lanes_per_cycle"] = or_null(instruction.cycles.lanes_per_cycle);
  }
  if (with_sass) fields["sass"] = instruction.sass;
  if (const std::optional<Counted>& counted = instruction.counted) {
    Json& counts = fields["counted"] = counted_fields(*counted);
    if (instruction.executing_lanes) counts["executing_lanes"] = *instruction.executing_lanes;
    if (for_page) {
      counts.update({{"summary", describe_counts(*counted)},
                     {"costly", is_costly(*counted)},
                     {"work", counted->work()}});
      if (counted->worst) counts["worst"] = request_fields(*counted->worst);
    }
  }
  return fields;
}

Json loop_fields(const LoopReport& loop, const FunctionReport& function) {
  Json path = Json::array();
  for (const std::uint32_t index : loop.critical_path)
    path.push_back(function.instructions[index].line);
  Json fields = {{"first_line", function.instructions[loop.first].line},
                 {"last_line", function.instructions[loop.last].line},
                 {"depth", loop.depth},
                 {"trips", or_null(loop.trips)},
                 {"summary", describe(loop, function)}};
  if (loop.busiest_pipe.empty()) return fields;
  fields.update({{"critical_path", std::move(path)},
                 {"critical_path_cycles", loop.critical_path_cycles},
                 {"carried_cycles", loop.carried_cycles},
                 {"busiest_pipe", loop.busiest_pipe},
                 {"pipes", loop.pipes},
                 {"unmeasured", loop.unmeasured}});
  return fields;
}

void add_answer_fields(Json& fields, const FunctionReport& function) {
  Json& widths = fields["widths"] = Json::array();
  for (const AccessWidth& width : function.widths) {
    const InstructionReport& first = function.instructions[width.instructions[0]];
    Json lines = Json::array();
    for (const std::uint32_t i : width.instructions) lines.push_back(function.instructions[i].line);
    widths.push_back({{"class", first.class_name},
                      {"source", source_fields(home_of(first))},
                      {"lines", std::move(lines)},
                      {"ptx_bytes", width.ptx_bytes},
                      {"sass_bytes", width.sass_bytes},
                      {"sass_predicted", function.machine_instructions == 0},
                      {"obstacle", width.obstacle}});
  }
  if (function.machine_instructions != 0)
    fields["machine_instructions"] = function.machine_instructions;
  if (!function.spills) return;
  const Spills& spills = *function.spills;
  Json& own = fields["spills"] = {{"stores", spills.stores},
                                  {"loads", spills.loads},
                                  {"in_loops", spills.in_loops},
                                  {"values", Json::array()},
                                  {"caps", Json::array()}};
  for (const auto [instruction, bytes] : spills.values) {
    const InstructionReport& row = function.instructions[instruction];
    own["values"].push_back(
        {{"line", row.line}, {"source", source_fields(row.source)}, {"bytes", bytes}});
  }
  for (const auto& [resources, occupancy] : spills.caps)
    own["caps"].push_back({{"registers", resources.registers},
                           {"spill_bytes", resources.spill_bytes},
                           {"occupancy", occupancy}});
}

void add_page_fields(Json& fields, const FunctionReport& function,
                     const jit::FunctionDetails& details) {
  fields["heading"] = heading_of(function, details);
  fields["answers"] = {{"Widths", describe_widths(function)},
                       {"Registers", Json::array({describe_peak(function)})},
                       {"Spills", describe_spills(function)},
                       {"ptxas", Json::array({describe_fates(function)})}};
  Json& folds = fields["folds"] = Json::array();
  for (const Fold& fold : folds_of(function))
    folds.push_back(
        {{"begin", fold.begin}, {"end", fold.end}, {"summary", describe(fold, function)}});
  Json& blocks = fields["blocks"] = Json::array();
  for (const BlockReport& block : function.blocks) {
    blocks.push_back({{"begin", block.begin},
                      {"end", block.end},
                      {"successors", block.successors},
                      {"loop_depth", block.loop_depth}});
  }
  Json& sass = fields["machine_code"] = Json::array();
  for (const SassInstruction& instruction : details.sass) {
    sass.push_back({{"line", instruction.ptx_line},
                    {"text", instruction.text},
                    {"address", instruction.address},
                    {"schedule", instruction.schedule ? describe(*instruction.schedule) : ""}});
  }
}

Json function_fields(const FunctionReport& function, const Listing& listing) {
  const jit::FunctionDetails& details = listing.inspection.details.at(function.name);
  Json fields = {
      {"name", function.name},
      {"demangled", function.demangled},
      {"line", function.line},
      {"params", Json::array()},
      {"counts", function.counts},
      {"resources", resources_fields(function.resources)},
      {"occupancy", details.occupancy ? occupancy_fields(*listing.inspection.gpu,
                                                         *details.occupancy, listing.for_page)
                                      : Json()},
      {"block", function.block},
      {"block_assumed", function.block_assumed},
      {"assumptions", function.assumptions},
      {"advice", Json::array()}};
  for (std::size_t i = 0; i < function.params.size(); ++i) {
    const ParameterReport& parameter = function.params[i];
    const bool named = i < details.parameter_names.size();
    fields["params"].push_back({{"name", parameter.name},
                                {"source_name", named ? Json(details.parameter_names[i]) : Json()},
                                {"type", parameter.type},
                                {"offset", parameter.offset},
                                {"size", parameter.size}});
  }
  if (!function.not_analysed.empty()) fields["not_analysed"] = function.not_analysed;
  if (!function.cycles_measured_on.empty())
    fields["cycles_measured_on"] = function.cycles_measured_on;
  fields["loops"] = Json::array();
  for (const LoopReport& loop : function.loops) {
    if (loop.first <= loop.last) fields["loops"].push_back(loop_fields(loop, function));
  }
  add_answer_fields(fields, function);
  // Only its SASS tells a cubin's spills from the rest of its stack.
  if (listing.inspection.is_machine_code && function.instructions.empty())
    fields["resources"]["spill_bytes"] = nullptr;
  for (const WarpRole& role : function.roles) {
    fields["roles"].push_back(
        {{"name", role.name}, {"warps", role.warps}, {"summary", describe(role, function)}});
  }
  for (const Advice& advice : function.advice) {
    fields["advice"].push_back(advice_fields(advice, function));
  }
  if (const Launch* launch = listing.launch;
      launch != nullptr && launch->result.profile && launch->result.kernel == function.name) {
    fields["totals"] = totals_fields(launch->result.profile->totals);
    if (launch->machine_totals) fields["machine_totals"] = totals_fields(*launch->machine_totals);
    const std::uint64_t sampled = launch->result.profile->sampled_blocks;
    fields["estimated"] = sampled != 0;
    fields["sampled_blocks"] = sampled != 0 ? Json(sampled) : Json();
    fields["lines"] = lines_fields(listing.inspection.report);
    if (launch->result.timeline)
      fields["timeline"] = timeline_fields(*launch->result.timeline, listing.for_page);
    if (launch->result.stalls) add_stall_fields(fields, *launch->result.stalls);
    if (launch->model) {
      fields["model"] = model_fields(*launch->model, listing.for_page);
      for (const auto& [advice, time_us] : launch->model->gains)
        fields["advice"].at(advice)["modelled_us"] = time_us;
    }
  }
  if (listing.for_page) {
    add_page_fields(fields, function, details);
    const auto figures = kernel_figures(listing.inspection, function);
    for (std::size_t i = 0; i < figures.size(); ++i)
      fields["figures"][kernel_columns.at(i)] = or_null(figures.at(i));
  }

  const bool with_sass = !listing.for_page && listing.inspection.has_sass;
  Json& instructions = fields["instructions"] = Json::array();
  for (const InstructionReport& instruction : function.instructions) {
    if (!is_listed(listing.options, instruction.class_name)) continue;
    instructions.push_back(instruction_fields(instruction, with_sass, listing.for_page));
    if (listing.launch != nullptr && listing.launch->result.stalls)
      instructions.back()["sampled_stalls"] = instruction.sampled_stalls;
    if (listing.launch == nullptr || !listing.launch->model) continue;
    const auto& stalls = listing.launch->model->stalls_by_instruction.at(function.index);
    instructions.back()["stalls"] =
        stalls_fields(stalls.at(&instruction - function.instructions.data()));
  }
  return fields;
}

void add_fields(Json& fields, const Listing& listing) {
  const jit::Inspection& inspection = listing.inspection;
  const Report& report = inspection.report;
  fields.update({{"file", inspection.name},
                 {"version", report.version},
                 {"target", report.target},
                 {"gpu", inspection.gpu->name},
                 {"machine_arch", inspection.machine_arch},
                 {"warnings", report.warnings},
                 {"notes", inspection.notes}});
  if (const auto& failed = inspection.failed_conditions) {
    fields["passed"] = fields.value("passed", true) && failed->empty();
    fields["failed_conditions"] = *failed;
  }
  if (inspection.is_machine_code) fields["machine_code_only"] = true;
  if (listing.for_page) fields["sources"] = inspection.sources;
  if (listing.for_page && listing.launch != nullptr)
    fields["ran_on"] = describe_device(listing.launch->result.device);
  // An ordered object copies its members when it grows, so the large ones get their places first.
  fields["kernels"] = Json::array();
  fields["functions"] = Json::array();
  for (const FunctionReport& kernel : report.kernels) {
    fields["kernels"].push_back(function_fields(kernel, listing));
  }
  for (const FunctionReport& function : report.functions) {
    fields["functions"].push_back(function_fields(function, listing));
  }
}

Json listing_fields(const Listing& listing) {
  Json fields = listing.launch != nullptr ? launch_fields(*listing.launch) : Json::object();
  add_fields(fields, listing);
  return fields;
}

}  // namespace

Json advice_fields(const Advice& advice, const FunctionReport& function) {
  Json lines = Json::array();
  for (const std::uint32_t index : advice.instructions) {
    lines.push_back(function.instructions[index].line);
  }
  return {{"kind", advice.kind},        {"severity", to_string(advice.severity)},
          {"message", advice.message},  {"fix", advice.fix},
          {"line", advice.line},        {"source", source_fields(advice.source)},
          {"lines", std::move(lines)},  {"counted", advice.counted},
          {"verified", advice.verified}};
}

void add_listing_fields(Json& fields, const jit::Inspection& inspection, const Launch& launch) {
  add_fields(fields, {inspection, {}, &launch, false});
}

std::string listing_json(const jit::Inspection& inspection, const Options& options,
                         const Launch* launch) {
  return document(listing_fields({inspection, options, launch, false}));
}

std::string page_data(const jit::Inspection& inspection, const Launch* launch) {
  return document(listing_fields({inspection, {}, launch, true}), -1);
}

}  // namespace ptxlab::render

// The JSON of modelled times and of sheets.
#include "ptxlab/sheet.hpp"
#include "tools/render/json.hpp"

namespace ptxlab::render {
namespace {

Json part_fields(const Sheet::Paragraph& paragraph) {
  return {{"kind", "paragraph"}, {"title", paragraph.heading}, {"text", paragraph.text}};
}

Json part_fields(const Sheet::Listing& listing) {
  return {{"kind", "listing"},
          {"title", listing.title},
          {"text", listing.text},
          {"diff", listing.is_diff}};
}

Json part_fields(const Sheet::Table& table) {
  constexpr std::array plots = {"none", "bars", "lines", "log_lines", "points"};
  Json rows = Json::array();
  for (const auto& row : table.rows) {
    Json& cells = rows.emplace_back(Json::array());
    for (const Sheet::Cell& cell : row) {
      const double* number = std::get_if<double>(&cell);
      cells.push_back(number != nullptr ? Json(*number) : Json(std::get<std::string>(cell)));
    }
  }
  return {{"kind", "table"},
          {"title", table.title},
          {"columns", table.columns},
          {"rows", std::move(rows)},
          {"plot", plots[static_cast<int>(table.plot)]},
          {"plotted", table.plotted},
          {"unit", table.unit}};
}

Json part_fields(const Sheet::Schedule& schedule) {
  Json spans = Json::array();
  for (const Timeline::Span& span : schedule.timeline.spans) {
    spans.push_back({{"track", span.track},
                     {"name", span.name},
                     {"group", span.group},
                     {"begin_us", span.begin_us},
                     {"end_us", span.end_us}});
  }
  return {{"kind", "schedule"},
          {"title", schedule.title},
          {"unit", schedule.unit},
          {"spans", std::move(spans)}};
}

}  // namespace

Json stalls_fields(const Stalls& stalls) {
  Json fields = Json::object();
  for (std::size_t i = 0; i < stalls.size(); ++i) {
    if (stalls[i] != 0) fields[to_string(static_cast<Stall>(i))] = stalls[i];
  }
  return fields;
}

Json model_fields(const ModelledTime& model, bool with_picture) {
  Json fields = {
      {"time_us", model.time_us},
      {"limited_by", model.limited_by},
      {"reason", model.reason},
      {"code", model.why_estimated.empty() ? "sass" : "estimated"},
      {"why_estimated", model.why_estimated.empty() ? Json() : Json(model.why_estimated)},
      {"cache", to_string(model.cache)},
      {"machine_instructions", model.machine_instructions},
      {"left_out", model.left_out},
      {"gpu", model.gpu},
      {"cycles", model.cycles},
      {"blocks_per_sm", model.blocks_per_sm},
      {"warps_per_sm", model.warps_per_sm},
      {"waves", model.waves},
      {"l1_hit_rate", model.l1_hit_rate},
      {"l2_hit_rate", model.l2_hit_rate},
      {"dram_bytes", model.dram_bytes},
      {"flops", model.flops},
      {"peak_flops_per_second", model.peak_flops_per_second},
      {"peak_bytes_per_second", model.peak_bytes_per_second},
      {"stalls", stalls_fields(model.stalls)},
      {"utilisation", Json::object()}};
  for (const auto& [unit, share] : model.utilisation) fields["utilisation"][unit] = share;
  if (!with_picture) return fields;
  Json& placements = fields["placements"] = Json::array();
  for (const auto& [sm, slot, begin, end] : model.placements)
    placements.push_back({sm, slot, begin, end});
  Json& picture = fields["picture"] = Json::array();
  for (const auto& [warp, begin, end, stall] : model.picture) {
    picture.push_back({warp, begin, end, stall ? to_string(*stall) : "issuing"});
  }
  return fields;
}

std::string sheet_json(const Sheet& sheet) {
  Json fields = {{"title", sheet.title},
                 {"figures", sheet.figures},
                 {"exercise", sheet.exercise},
                 {"claims", Json::array()},
                 {"parts", Json::array()}};
  for (const auto& [text, holds] : sheet.claims)
    fields["claims"].push_back({{"text", text}, {"holds", holds}});
  for (const auto& part : sheet.parts) {
    fields["parts"].push_back(std::visit([](const auto& each) { return part_fields(each); }, part));
  }
  return document(std::move(fields));
}

std::string chrome_trace(const Sheet& sheet) {
  Json events = Json::array();
  const auto name = [&](const char* what, std::size_t process, std::size_t thread,
                        const std::string& text) {
    events.push_back({{"ph", "M"},
                      {"name", what},
                      {"pid", process},
                      {"tid", thread},
                      {"args", {{"name", text}}}});
  };
  for (std::size_t process = 0; process < sheet.parts.size(); ++process) {
    const auto* schedule = std::get_if<Sheet::Schedule>(&sheet.parts[process]);
    if (schedule == nullptr || schedule->unit != "us") continue;
    name("process_name", process, 0, schedule->title);
    std::map<std::string, std::size_t> threads;
    for (const Timeline::Span& span : schedule->timeline.spans) {
      const auto [thread, is_new] = threads.try_emplace(span.track, threads.size());
      if (is_new) name("thread_name", process, thread->second, span.track);
      events.push_back({{"ph", "X"},
                        {"name", span.name},
                        {"cat", "modelled"},
                        {"pid", process},
                        {"tid", thread->second},
                        {"ts", span.begin_us},
                        {"dur", span.end_us - span.begin_us}});
    }
  }
  return document({{"traceEvents", std::move(events)}}, -1);
}

}  // namespace ptxlab::render

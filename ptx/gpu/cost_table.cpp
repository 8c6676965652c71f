#include "ptxlab/cost_table.hpp"

#include <fmt/format.h>

#include <cmath>
#include <mutex>

#include "gpu_files.hpp"
#include "ptx/gpu/instruction_cost.hpp"
#include "ptx/ir/examples.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/files.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab {
namespace {

/// An empty field is a dash, so that an editor which trims lines loses none.
std::string field_text(std::string_view text) {
  return text.empty() ? "-" : replace_all(replace_all(text, "\n", " "), "\t", " ");
}

std::string figure_text(const std::optional<double>& value) {
  return value ? fmt::format("{}", *value) : "-";
}

std::string row_text(const FormCost& cost) {
  std::vector<std::string> pipes;
  std::vector<std::string> others;
  pipes.reserve(cost.pipes.size());
  others.reserve(cost.other_operands.size());
  for (const auto& [pipe, cycles] : cost.pipes) pipes.push_back(fmt::format("{}={}", pipe, cycles));
  for (const auto& [name, cycles] : cost.other_operands) {
    others.push_back(fmt::format("{}={}={}", name, figure_text(cycles.latency_cycles),
                                 figure_text(cycles.lanes_per_cycle)));
  }
  return join({figure_text(cost.latency_cycles), figure_text(cost.lanes_per_cycle),
               figure_text(cost.spread_percent), field_text(join(cost.opcodes, " ")),
               field_text(join(pipes, ";")), field_text(join(others, ";")), field_text(cost.method),
               field_text(cost.reason)},
              "\t");
}

double table_number(std::string_view text) {
  const std::optional<double> value = parse_number<double>(text);
  if (!value || !(*value >= 0 && *value < 1e12))
    fail(ErrorKind::input, "expected a number from 0 to 1e12, and found '{:.40}'", text);
  return *value;
}

std::optional<double> table_figure(std::string_view text) {
  if (text.empty()) return {};
  const double value = table_number(text);
  if (value < 1e-6) fail(ErrorKind::input, "a latency or throughput cannot be {}", text);
  return value;
}

std::vector<std::string_view> table_fields(std::string_view text, char separator,
                                           std::size_t count) {
  std::vector<std::string_view> row = split(text, separator);
  if (row.size() != count) {
    fail(ErrorKind::input, "expected {} fields in '{:.40}', and found {}", count, text, row.size());
  }
  std::ranges::replace(row, std::string_view("-"), std::string_view());
  return row;
}

void read_forms_row(std::string_view line, CostTable& table) {
  const auto row = table_fields(line, '\t', 10);
  FormCost cost{{table_figure(row[1]), table_figure(row[2])}};
  if (cost.latency_cycles || cost.lanes_per_cycle) cost.measured_on = table.card;
  cost.spread_percent = table_number(row[3]);
  for (const std::string_view opcode : split(row[4], ' ')) cost.opcodes.emplace_back(opcode);
  for (const std::string_view pipe : split(row[5], ';')) {
    const auto parts = table_fields(pipe, '=', 2);
    cost.pipes[std::string(parts[0])] = table_number(parts[1]);
  }
  for (const std::string_view other : split(row[6], ';')) {
    const auto parts = table_fields(other, '=', 3);
    cost.other_operands[std::string(parts[0])] = {table_figure(parts[1]), table_figure(parts[2])};
  }
  cost.method = row[7];
  cost.reason = row[8];
  for (const std::string_view form : split(row[9], '|')) table.forms[std::string(form)] = cost;
}

void read_curve_row(std::string_view line, CostTable& table) {
  const auto row = table_fields(line, '\t', 6);
  Curve curve{std::string(row[1]), std::string(row[2]), std::string(row[3]), std::string(row[4])};
  for (const std::string_view point : split(row[5], ' ')) {
    const auto parts = table_fields(point, ':', 2);
    curve.points.push_back({table_number(parts[0]), table_number(parts[1])});
  }
  table.curves.push_back(std::move(curve));
}

const CostTable* shipped_table(std::string_view gpu) {
  if (gpu == "h100-sxm") {
    static const CostTable table = read_cost_table(gpu_files::h100_sxm_tsv, "h100-sxm.tsv");
    return &table;
  }
  if (gpu != "h200") return nullptr;
  static const CostTable table = [] {
    // It lists only the forms that differ. The others keep the name of the card that they are from.
    CostTable own = read_cost_table(gpu_files::h200_tsv, "h200.tsv");
    const CostTable& base = *shipped_table("h100-sxm");
    own.forms.insert(base.forms.begin(), base.forms.end());
    return own;
  }();
  return &table;
}

}  // namespace

const FormCost* CostTable::find(std::string_view form) const {
  auto row = forms.find(form);
  if (row == forms.end()) {
    if (const auto parsed = ir::isa::parse_form(form)) row = forms.find(parsed->text());
  }
  return row == forms.end() ? nullptr : &row->second;
}

const FormCost* find_alike(const CostTable& table, std::string_view mnemonic) {
  if (const FormCost* exact = table.find(mnemonic)) return exact;
  const bool is_load = mnemonic.starts_with("ld.");
  if (!is_load && !mnemonic.starts_with("st.") && !mnemonic.starts_with("atom.") &&
      !mnemonic.starts_with("red."))
    return table.find(replace_all(mnemonic, "shared::cta", "shared"));
  std::vector<std::string> words;
  bool passes_l1 = false;
  for (const std::string_view word : split(mnemonic, '.')) {
    passes_l1 |= is_one_of(word, "gpu", "sys", "cluster", "cv");
    if (!is_one_of(word, "weak", "relaxed", "acquire", "release", "acq_rel", "cta", "cluster",
                   "gpu", "sys", "ca", "cs", "lu", "cv", "wb", "wt", "cg") &&
        !word.starts_with("L1::") && !word.starts_with("L2::"))
      words.emplace_back(word == "shared::cta" ? "shared" : word);
  }
  if (is_load && (passes_l1 || contains(mnemonic, ".cg."))) words.emplace_back("cg");
  const FormCost* alike = table.find(join(words, "."));
  return alike != nullptr ? alike : table.find(join(words, ".") + ".global");
}

const CostTable* cost_table(const GpuModel& gpu) {
  if (const std::string path = environment("PTXLAB_COSTS"); !path.empty()) {
    static std::mutex mutex;
    static std::map<std::string, CostTable> tables;
    const std::scoped_lock lock(mutex);
    if (!tables.contains(path)) {
      tables[path] = concerning("PTXLAB_COSTS",
                                [&] { return read_cost_table(read_file(path, 16 << 20), path); });
    }
    if (tables[path].gpu == to_string(gpu)) return &tables[path];
  }
  return shipped_table(gpu.name);
}

std::string describe_clock(bool is_modelled, const GpuModel& gpu) {
  if (!is_modelled) {
    return "on the CPU device the clock counts instructions, not cycles; --clock modelled makes it "
           "follow a GPU's latencies";
  }
  const CostTable* table = cost_table(gpu);
  return fmt::format(
      "the clock's cycles are modelled for the {}, from {}", gpu.name,
      table != nullptr ? "latencies measured on the " + table->card
                       : "the timing model's parameters, which are coarser than a measured table");
}

std::string write_cost_table(const CostTable& table) {
  std::string text =
      fmt::format("version\t1\ngpu\t{}\ncard\t{}\nsoftware\t{}\n", field_text(table.gpu),
                  field_text(table.card), field_text(table.software));
  for (const auto& [name, value] : table.parameters)
    text += fmt::format("parameter\t{}\t{}\n", name, value);
  for (const Curve& curve : table.curves) {
    std::vector<std::string> points;
    points.reserve(curve.points.size());
    for (const auto& [x, y] : curve.points) points.push_back(fmt::format("{}:{}", x, y));
    text += fmt::format("curve\t{}\t{}\t{}\t{}\t{}\n", field_text(curve.topic),
                        field_text(curve.name), field_text(curve.x_unit), field_text(curve.y_unit),
                        field_text(join(points, " ")));
  }
  std::map<std::string, std::vector<std::string>> alike;
  for (const auto& [form, cost] : table.forms) alike[row_text(cost)].push_back(field_text(form));
  std::map<std::string, std::string> rows;
  for (const auto& [row, forms] : alike) rows[join(forms, "|")] = row;
  text += "#\tlatency\tlanes\tspread\tSASS\tpipes\tother operands\tmethod\treason\tforms\n";
  for (const auto& [forms, row] : rows) text += fmt::format("forms\t{}\t{}\n", row, forms);
  return text;
}

CostTable read_cost_table(std::string_view text, std::string_view file_name) {
  CostTable table;
  const std::map<std::string_view, std::string*> headings = {
      {"gpu", &table.gpu}, {"card", &table.card}, {"software", &table.software}};
  std::size_t number = 0;
  for (const std::string_view line : split_lines(text)) {
    const std::string_view kind = trim(line.substr(0, line.find('\t')));
    concerning(fmt::format("{}:{}", file_name, ++number), [&] {
      if (number == 1) {
        if (!kind.ends_with("version"))
          fail(ErrorKind::input, "expected a table from 'ptxlab measure --out FILE.tsv'");
        if (table_fields(line, '\t', 2)[1] != "1")
          fail(ErrorKind::unsupported, "this ptxlab reads version 1");
      } else if (headings.contains(kind)) {
        *headings.at(kind) = table_fields(line, '\t', 2)[1];
      } else if (kind == "forms") {
        read_forms_row(line, table);
      } else if (kind == "curve") {
        read_curve_row(line, table);
      } else if (kind == "parameter") {
        const auto row = table_fields(line, '\t', 3);
        table.parameters[std::string(row[1])] = table_number(row[2]);
      } else if (!kind.starts_with('#') && !trim(line).empty()) {
        fail(ErrorKind::input, "no row starts with '{:.40}'", kind);
      }
    });
  }
  if (table.gpu.empty()) fail(ErrorKind::input, "{}: it does not name its GPU", file_name);
  return table;
}

}  // namespace ptxlab

// A cubin's kernels and variables, from its symbols and the attributes in its `.nv.info` sections.
#include <elf.h>

#include <algorithm>
#include <bit>
#include <map>

#include "ptx/image/elf.hpp"
#include "ptx/image/reader.hpp"

namespace ptxlab::ir {
namespace {

using image::corrupt;
using image::Reader;

constexpr unsigned kernel_flag = 0x10;  // In `st_other`.
constexpr std::uint8_t sized_format = 4;
constexpr std::uint8_t most_threads_attribute = 0x05;
constexpr std::uint8_t required_block_attribute = 0x10;
constexpr std::uint8_t frame_attribute = 0x11;
constexpr std::uint8_t barriers_attribute = 0x4c;
constexpr std::uint8_t parameter_attribute = 0x17;
constexpr std::uint8_t registers_attribute = 0x2f;
constexpr std::uint8_t large_parameter_attribute = 0x45;
constexpr std::uint32_t most_parameter_bytes = 1 << 16;

/// Calls `visit(attribute, reader)` for each attribute. A small one's record is its two bytes.
template <class Visit>
void for_each_record(std::string_view attributes, Visit&& visit) {
  for (Reader reader(attributes, "a kernel's attributes"); !reader.done();) {
    const auto format = reader.read<std::uint8_t>();
    const auto attribute = reader.read<std::uint8_t>();
    const std::size_t size = format == sized_format ? reader.read<std::uint16_t>() : 2;
    visit(attribute, Reader(reader.take(size), "an attribute's record"));
  }
}

/// By the number of each function's symbol.
std::map<std::uint32_t, std::uint32_t> read_counts(std::string_view attributes,
                                                   std::uint8_t wanted) {
  std::map<std::uint32_t, std::uint32_t> counts;
  for_each_record(attributes, [&](std::uint8_t attribute, Reader record) {
    if (attribute != wanted) return;
    const auto symbol = record.read<std::uint32_t>();
    counts[symbol] = record.read<std::uint32_t>();
  });
  return counts;
}

std::vector<Parameter> read_parameters(std::string_view attributes) {
  std::map<std::uint16_t, Parameter> by_position;
  for_each_record(attributes, [&](std::uint8_t attribute, Reader record) {
    if (attribute != parameter_attribute && attribute != large_parameter_attribute) return;
    record.take(4);
    Parameter& parameter = by_position[record.read<std::uint16_t>()];
    parameter.offset = record.read<std::uint16_t>();
    const auto word = record.read<std::uint32_t>();
    parameter.size = attribute == parameter_attribute ? word >> 18 : word & 0xffff;
  });
  std::vector<Parameter> parameters;
  for (auto& [position, parameter] : by_position) {
    if (position != parameters.size() || parameter.size == 0 ||
        parameter.size > most_parameter_bytes) {
      corrupt("a kernel's parameter {} is missing or has no size", parameters.size());
    }
    parameter.name = fmt::format("param_{}", position);
    parameter.is_array = parameter.size > 8 || !std::has_single_bit(parameter.size);
    parameter.alignment = parameter.is_array ? 1 : parameter.size;
    parameter.type = std::array{Type::b8, Type::b16, Type::b32,
                                Type::b64}[std::countr_zero(parameter.alignment)];
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

/// The types between the last parentheses of a demangled name.
std::vector<std::string_view> declared_types(std::string_view demangled) {
  std::vector<std::string_view> types;
  if (!demangled.ends_with(')')) return types;
  int depth = 0;
  for (std::size_t end = demangled.size() - 1, i = end; i-- > 0;) {
    const char c = demangled[i];
    if (depth == 0 && (c == ',' || c == '(')) {
      const std::size_t start = i + (c == ',' ? 2 : 1);
      types.insert(types.begin(),
                   demangled.substr(std::min(start, end), end - std::min(start, end)));
      if (c == '(') break;
      end = i;
    }
    depth += static_cast<int>(c == ')' || c == '>') - static_cast<int>(c == '(' || c == '<');
  }
  return types;
}

/// Lets a bare number become what the kernel expects. Other types keep only their size.
void add_types(Signature& kernel) {
  const std::string demangled = demangle(kernel.name);
  const std::vector<std::string_view> types = declared_types(demangled);
  if (types.size() != kernel.parameters.size()) return;
  for (std::size_t i = 0; i < types.size(); ++i) {
    Parameter& parameter = kernel.parameters[i];
    const bool is_integer = std::ranges::any_of(
        std::array<std::string_view, 6>{"*", "int", "long", "short", "char", "bool"},
        [&](std::string_view word) {
          return types[i] == word ||
                 types[i].ends_with(word == "*" ? "*" : " " + std::string(word));
        });
    if (parameter.is_array) continue;
    if (types[i] == "float" && parameter.size == 4) parameter.type = Type::f32;
    if (types[i] == "double" && parameter.size == 8) parameter.type = Type::f64;
    if (is_integer) {
      parameter.type =
          std::array{Type::u8, Type::u16, Type::u32, Type::u64}[std::countr_zero(parameter.size)];
    }
  }
}

}  // namespace

CubinSymbols symbols_of_cubin(std::string_view cubin) {
  const std::vector<image::ElfSection> sections = image::elf_sections(cubin);
  const auto table = std::ranges::find(sections, SHT_SYMTAB, &image::ElfSection::type);
  if (table == sections.end() || table->link >= sections.size()) corrupt("it has no symbols");
  std::map<std::string_view, std::string_view> attributes;
  std::map<std::uint32_t, std::uint32_t> registers;
  std::map<std::uint32_t, std::uint32_t> frames;
  std::map<std::string_view, std::uint64_t> shared_bytes;
  for (const image::ElfSection& section : sections) {
    if (section.name == ".nv.info") {
      registers = read_counts(section.bytes, registers_attribute);
      frames = read_counts(section.bytes, frame_attribute);
    }
    if (constexpr std::string_view shared = ".nv.shared."; section.name.starts_with(shared))
      shared_bytes[section.name.substr(shared.size())] = section.size;
    constexpr std::string_view prefix = ".nv.info.";
    if (section.name.starts_with(prefix))
      attributes[section.name.substr(prefix.size())] = section.bytes;
  }

  CubinSymbols symbols;
  std::uint32_t number = 0;
  for (Reader reader(table->bytes, "the table of symbols"); !reader.done(); ++number) {
    const auto symbol = reader.read<Elf64_Sym>();
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= sections.size()) continue;
    Reader names(sections[table->link].bytes, "the table of symbols' names");
    names.take(symbol.st_name);
    const std::string_view name = names.c_string();
    const unsigned type = ELF64_ST_TYPE(symbol.st_info);
    if (type == STT_OBJECT && sections[symbol.st_shndx].name.starts_with(".nv.global"))
      symbols.variables.emplace_back(name);
    if (type == STT_OBJECT && sections[symbol.st_shndx].name == ".nv.constant3")
      symbols.constants.emplace_back(name);
    // Each kernel's attributes are read once, however many symbols claim them.
    const bool is_kernel = type == STT_FUNC && (symbol.st_other & kernel_flag) != 0;
    const auto found = is_kernel ? attributes.extract(name) : decltype(attributes)::node_type();
    if (found.empty()) continue;
    if (registers.contains(number)) symbols.registers.emplace(name, registers[number]);
    Signature& kernel =
        symbols.kernels.emplace_back(Signature{std::string(name), read_parameters(found.mapped())});
    if (!kernel.parameters.empty())
      kernel.size = kernel.parameters.back().offset + kernel.parameters.back().size;
    add_types(kernel);
    // From sm_90 on, the section includes what the system keeps for each block.
    const std::uint64_t reserved = image::architecture_of_cubin(cubin) >= 90 ? 1024 : 0;
    CubinSymbols::Needs& needs = symbols.needs[kernel.name] = {
        number, static_cast<std::uint32_t>(std::max(shared_bytes[name], reserved) - reserved),
        frames[number]};
    for_each_record(found.mapped(), [&](std::uint8_t attribute, Reader record) {
      if (attribute == barriers_attribute) needs.barriers = record.read<std::uint8_t>();
      if (attribute != most_threads_attribute && attribute != required_block_attribute) return;
      needs.most_threads = 1;
      for (int axis = 0; axis < 3; ++axis) needs.most_threads *= record.read<std::uint32_t>();
    });
  }
  return symbols;
}

}  // namespace ptxlab::ir

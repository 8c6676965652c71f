#include "jit/unit/parameters.hpp"

#include <algorithm>
#include <array>

#include "ptx/support/strings.hpp"
#include "runtime/harness/expression.hpp"
#include "runtime/wrapper/kernel_names.hpp"

namespace ptxlab::jit {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// The list that `text` opens, without comments and whatever is inside further brackets. Empty
/// unless a body follows, since a mere declaration may use other names.
std::string flat_parameter_list(std::string_view text) {
  std::string list;
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      i = rest[1] == '/' ? text.find('\n', i) : text.find("*/", i + 2);
      if (i == npos) break;
      if (rest[1] == '*') ++i;
      list += ' ';
    } else if (contains("(<[", rest.substr(0, 1))) {
      ++depth;
    } else if (contains(")>]", rest.substr(0, 1))) {
      if (--depth == 0) return trim(rest.substr(1)).starts_with(';') ? "" : list;
      list += ' ';
    } else if (depth == 1) {
      list += rest.front();
    }
  }
  return {};
}

/// The last word of a declaration, unless that is its only one and so its type.
std::string declared_name(std::string_view declaration) {
  declaration = trim(declaration.substr(0, declaration.find('=')));
  std::size_t start = declaration.size();
  while (start > 0 && is_name_character(declaration[start - 1])) --start;
  return std::string(start == 0 ? "" : declaration.substr(start));
}

std::vector<std::string> declarations_in(std::string_view list) {
  const std::string flat = flat_parameter_list(list);
  const std::vector<std::string_view> parts = split_list(flat);
  return {parts.begin(), parts.end()};
}

/// Each parameter as the kernel's definition declares it; none unless all definitions agree.
std::vector<std::string> declarations(const Headings& headings, const ptx::Signature& kernel) {
  std::vector<std::string> found;
  for (auto [at, end] = headings.equal_range(bare_name(kernel.name)); at != end; ++at) {
    std::vector<std::string> parameters = declarations_in(at->second);
    const auto is_named = [](const std::string& part) { return !declared_name(part).empty(); };
    if (parameters.size() != kernel.parameters.size() ||
        !std::ranges::all_of(parameters, is_named)) {
      continue;
    }
    if (!found.empty() && found != parameters) return {};
    found = std::move(parameters);
  }
  return found;
}

/// A pointer to bytes is left out: it may stand for anything.
constexpr auto number_types = std::to_array<std::pair<std::string_view, ElementType>>({
    {"float", ElementType::f32},
    {"double", ElementType::f64},
    {"half", ElementType::f16},
    {"__half", ElementType::f16},
    {"__nv_bfloat16", ElementType::bf16},
    {"short", ElementType::i16},
    {"unsigned short", ElementType::u16},
    {"int", ElementType::i32},
    {"unsigned", ElementType::u32},
    {"unsigned int", ElementType::u32},
    {"long", ElementType::i64},
    {"long long", ElementType::i64},
    {"unsigned long", ElementType::u64},
    {"unsigned long long", ElementType::u64},
});

/// A mangled name is the better witness, as it has seen through templates and aliases.
std::optional<std::vector<std::string>> mangled_declarations(const ptx::Signature& kernel) {
  const std::string demangled = ir::demangle(kernel.name);
  if (!demangled.ends_with(')')) return std::nullopt;
  return declarations_in(demangled.substr(demangled.rfind('(')));
}

std::optional<ElementType> pointee_of(const std::string& declaration) {
  if (std::ranges::count(declaration, '*') != 1) return std::nullopt;
  std::vector<std::string> words = split_words(declaration.substr(0, declaration.find('*')));
  std::erase_if(words,
                [](const std::string& word) { return word == "const" || word == "volatile"; });
  for (const auto& [name, type] : number_types) {
    if (name == join(words, " ")) return type;
  }
  return std::nullopt;
}

/// Unlike `number_types`, this knows the standard aliases and the vector types.
std::optional<ElementType> element_of(std::string type, bool is_pointer) {
  if (type.starts_with("std::")) type.erase(0, 5);
  if (type == "size_t") return ElementType::u64;
  if (type.ends_with("_t") && (type.starts_with("int") || type.starts_with("uint")) &&
      !contains(type, "int8")) {
    const std::size_t bits = type.find("int") + 3;
    return parse_element_type(type.front() + type.substr(bits, type.size() - bits - 2));
  }
  if (is_pointer && (type.ends_with('2') || type.ends_with('3') || type.ends_with('4'))) {
    type.pop_back();
    if (type.starts_with('u')) type.erase(0, 1);
  }
  const auto* const found =
      std::ranges::find(number_types, type, [](auto row) { return row.first; });
  return found != number_types.end() ? std::optional(found->second) : std::nullopt;
}

DeclaredType declared_type(std::string declaration, bool is_mangled, std::size_t size) {
  if (!is_mangled) declaration.resize(declaration.rfind(declared_name(declaration)));
  const auto stars = std::ranges::count(declaration, '*');
  std::vector<std::string> words = split_words(declaration.substr(0, declaration.find('*')));
  DeclaredType type{.points_to_const = stars == 1 && std::ranges::count(words, "const") != 0};
  std::erase_if(words,
                [](const std::string& word) { return is_one_of(word, "const", "volatile"); });
  if (stars <= 1) type.element = element_of(join(words, " "), stars == 1);
  // Without a star, the source may have an alias of a pointer, or an array.
  if (stars != 0 || is_mangled) type.is_pointer = stars != 0;
  if (!type.is_pointer && type.element && size_of(*type.element) != size) type.is_pointer = true;
  return type;
}

}  // namespace

std::vector<DeclaredType> declared_types(const Source& source, const ptx::Signature& kernel) {
  const auto mangled = mangled_declarations(kernel);
  const std::vector<std::string> texts =
      mangled ? *mangled : declarations(headings_in(source), kernel);
  std::vector<DeclaredType> types(kernel.parameters.size());
  for (std::size_t i = 0; texts.size() == types.size() && i < types.size(); ++i)
    types[i] = declared_type(texts[i], mangled.has_value(), kernel.parameters[i].size);
  return types;
}

Headings headings_in(const Source& source) {
  Headings headings;
  if (source.language != Language::cuda) return headings;
  const std::string_view text = source.text;
  for (std::size_t open = text.find('('); open != npos; open = text.find('(', open + 1)) {
    const std::string_view head = trim(text.substr(0, open));
    const std::size_t start =
        std::find_if_not(head.rbegin(), head.rend(), is_name_character).base() - head.begin();
    // A kernel returns void; `__launch_bounds__(...)` may stand between that and its name.
    const std::string_view before = trim(head.substr(0, start));
    if (before.ends_with("void") || before.ends_with(')'))
      headings.emplace(head.substr(start), text.substr(open));
  }
  return headings;
}

std::vector<std::string> parameter_names(const Source& source, const ptx::Signature& kernel) {
  return parameter_names(headings_in(source), kernel);
}

std::vector<std::string> parameter_names(const Headings& headings, const ptx::Signature& kernel) {
  std::vector<std::string> names = declarations(headings, kernel);
  for (std::string& name : names) name = declared_name(name);
  return names;
}

std::optional<ElementType> pointee_type(const Source& source, const ptx::Signature& kernel,
                                        std::size_t parameter) {
  const auto mangled = mangled_declarations(kernel);
  const std::vector<std::string> parameters =
      mangled ? *mangled : declarations(headings_in(source), kernel);
  return parameters.size() == kernel.parameters.size() ? pointee_of(parameters[parameter])
                                                       : std::nullopt;
}

std::vector<bool> points_to_numbers(const Headings& headings, const ptx::Signature& kernel) {
  std::vector<bool> answers;
  const auto mangled = mangled_declarations(kernel);
  for (const std::string& declaration : mangled ? *mangled : declarations(headings, kernel))
    answers.push_back(pointee_of(declaration).has_value());
  return answers;
}

std::map<std::string, std::uint64_t> shared_array_rows(const Source& source,
                                                       const Definitions& definitions) {
  std::map<std::string, std::uint64_t> found;
  const std::string_view text =
      source.language == Language::cuda ? std::string_view(source.text) : "";
  for (std::size_t at = 0; (at = text.find("__shared__", at)) != npos; ++at) {
    const std::string_view statement = text.substr(at, 400);
    for (const std::string_view declarator : split_list(statement.substr(0, statement.find(';')))) {
      const std::vector<std::string_view> parts = split(declarator, '[');
      if (parts.empty()) continue;
      std::uint64_t rows = 1;
      try {
        for (std::size_t i = 1; i + 1 < parts.size(); ++i)
          rows *= evaluate_size(parts[i].substr(0, parts[i].find(']')), definitions, 1, 1 << 16);
      } catch (const Error&) {
        rows = 1;  // A template's argument, say.
      }
      // Two kernels may use one name for different shapes.
      const auto [entry, is_new] = found.try_emplace(declared_name(parts[0]), rows);
      if (entry->second != rows) entry->second = 1;
    }
  }
  return found;
}

}  // namespace ptxlab::jit

#include "document/documents.hpp"

#include <iconv.h>

#define TOML_ENABLE_UNRELEASED_FEATURES 1  // TOML 1.1, which uv and pixi accept
#include <toml++/toml.h>

#include <sstream>

#include "base/file.hpp"
#include "base/text.hpp"

namespace envship {
namespace {

Json from_node(const toml::node& node) {
  if (const auto* table = node.as_table()) {
    Json object = Json::object();
    for (const auto& [key, value] : *table) object[std::string(key.str())] = from_node(value);
    return object;
  }
  if (const auto* array = node.as_array())
    return *array | std::views::transform(from_node) | std::ranges::to<Json::array_t>();
  if (node.is_integer()) return node.value_or<std::int64_t>(0);
  if (node.is_floating_point()) return node.value_or(0.0);
  if (node.is_boolean()) return node.value_or(false);
  if (node.is_string()) return node.value_or<std::string>("");
  std::ostringstream date;
  date << toml::node_view(node);
  return date.str();
}

std::string toml_key(const std::string& key) {
  return key.empty() || matches_glob(key, "*[!A-Za-z0-9_-]*") ? to_text(key) : key;
}

/// JSON's strings, numbers and booleans are valid TOML as they are.
std::string inline_toml(const Json& value) {
  if (!value.is_structured()) return to_text(value);
  Strings parts;
  for (const auto& [key, item] : value.items()) {
    parts.push_back(value.is_array() ? inline_toml(item) : std::format("{} = {}", toml_key(key), inline_toml(item)));
  }
  return value.is_array() ? std::format("[{}]", join(parts, ", ")) : std::format("{{ {} }}", join(parts, ", "));
}

}  // namespace

std::string read_text(const fs::path& path) {
  if (fs::is_regular_file(path) && fs::file_size(path) > largest_document) {
    throw Error("{} is larger than {}", path, human_size(largest_document)).hint("check that it is the right file");
  }
  std::string bytes = read_file(path);
  if (starts_with_any(bytes, {"\xFF\xFE", "\xFE\xFF"})) {
    std::string text(bytes.size() * 2, '\0');
    char* in = bytes.data();
    char* out = text.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = text.size();
    const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", "UTF-16"), iconv_close);
    iconv(converter.get(), &in, &in_left, &out, &out_left);
    if (in_left == 0) bytes.assign(text.data(), out);
  }
  if (bytes.contains('\0'))
    throw Error("{} is not a text file in an encoding that envship reads", path).hint("save it as UTF-8");
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return replace_all(replace_all(bytes, "\r\n", "\n"), "\r", "\n");
}

Json parse_toml(std::string_view text, std::string_view origin) {
  try {
    return from_node(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw Error("{}:{}: {}", origin, error.source().begin.line, error.description())
        .hint("correct the TOML on that line");
  }
}

Json read_toml(const fs::path& path) { return parse_toml(read_text(path), path.native()); }

std::string to_toml(const Json& table) {
  const auto fields = [](const Json& object, const auto& wanted) {
    std::string text;
    for (const auto& [key, value] : object.items()) {
      if (wanted(value))
        text.insert(key == "name" ? 0 : text.size(), std::format("{} = {}\n", toml_key(key), inline_toml(value)));
    }
    return text;
  };
  const auto is_sections = [](const Json& value) { return value.is_array() && !value.empty() && value[0].is_object(); };
  std::string text = fields(table, std::not_fn(is_sections));
  for (const auto& [key, value] : table.items()) {
    if (!is_sections(value)) continue;
    for (const Json& section : value)
      text += std::format("\n[[{}]]\n{}", key, fields(section, [](auto&) { return true; }));
  }
  return text;
}

Json read_json(const fs::path& path) {
  try {
    return Json::parse(read_text(path));
  } catch (const Json::parse_error& error) {
    throw Error("{}: {}", path, cut(error.what(), "] ").second).hint("correct the JSON on that line");
  }
}

std::map<std::string, std::map<std::string, std::string>> read_ini(const fs::path& path) {
  std::map<std::string, std::map<std::string, std::string>> sections;
  std::error_code unreadable;
  if (!fs::is_regular_file(path, unreadable)) return sections;
  auto* section = &sections[""];
  std::string* value = nullptr;
  std::size_t value_indent = 0;
  for (const std::string& line : lines(read_text(path))) {
    const std::string_view text = trim(line);
    const std::size_t separator = text.find_first_of("=:");
    const std::size_t indent = line.find_first_not_of(" \t");
    if (text.empty() || starts_with_any(text, {"#", ";"})) continue;
    if (value != nullptr && indent > value_indent) {
      value->append("\n").append(text);
    } else if (text.starts_with('[')) {
      section = &sections[std::string(trim(cut(text, "]").first, "[ "))];
      value = nullptr;
    } else if (separator != std::string_view::npos) {
      value = &(*section)[lower(trim(text.substr(0, separator)))];
      *value = trim(text.substr(separator + 1));
      value_indent = indent;
    }
  }
  return sections;
}

const Json& at_path(const Json& document, const std::string& pointer) {
  static const Json nothing;
  const Json::json_pointer path(pointer);
  return document.contains(path) ? document[path] : nothing;
}

}  // namespace envship

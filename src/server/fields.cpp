#include "server/fields.hpp"

#include "bundle/entry.hpp"

namespace envship::server {

Fields::Fields(const Json& object, std::string path) : object_(object), path_(std::move(path)) {
  if (!object.is_object() && !object.is_null())
    throw Refusal(400, "{}: expected an object", path_.empty() ? "the body" : trim(path_, "."));
}

Refusal Fields::wrong(const std::string& key, std::string_view expected) const {
  return {400, "{}{}: expected {}", path_, key, expected};
}

std::string Fields::as_text(const Json& value, const std::string& key) const {
  const std::string text = value.is_string() ? value.get<std::string>() : to_text(value);
  if (value.is_structured() || text.contains('\0')) throw wrong(key, "text");
  return text;
}

std::string Fields::text(const std::string& key, const std::string& otherwise) const {
  return has(key) ? as_text(object_[key], key) : otherwise;
}

std::string Fields::name(const std::string& key) const {
  const std::string value = has(key) && object_[key].is_string() ? text(key) : "";
  if (value.empty() || value.size() > 200 || starts_with_any(value, {".", "-"}) ||
      lower(value).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-@") != std::string::npos) {
    throw wrong(key, "a name of letters, digits, dots, dashes and underscores, 200 at most");
  }
  return value;
}

std::uint64_t Fields::number(const std::string& key) const {
  const auto value = to_number(text(key));
  if (!value || *value > 1'000'000) throw wrong(key, "a whole number");
  return *value;
}

bool Fields::truth(const std::string& key) const {
  if (has(key) && !object_[key].is_boolean()) throw wrong(key, "true or false");
  return has(key) && object_[key] == true;
}

Strings Fields::texts(const std::string& key) const {
  if (!has(key)) return {};
  if (!object_[key].is_array()) throw wrong(key, "a list");
  return object_[key] | std::views::transform([&](const Json& value) { return as_text(value, key); }) |
         std::ranges::to<Strings>();
}

std::map<std::string, std::string> Fields::table(const std::string& key) const {
  const Fields inner = object(key);
  std::map<std::string, std::string> result;
  for (const auto& [name, value] : inner.object_.items()) {
    if (name.empty() || name.find_first_of(std::string_view("= \t\r\n\0", 6)) != std::string::npos)
      throw wrong(key, "keys without blanks or equals signs");
    if (inner.has(name)) result[name] = inner.text(name);
  }
  return result;
}

Fields Fields::object(const std::string& key) const {
  static const Json nothing;
  return Fields(has(key) ? object_[key] : nothing, path_ + key + ".");
}

std::vector<Fields> Fields::objects(const std::string& key) const {
  std::vector<Fields> result;
  if (has(key) && !object_[key].is_array()) throw wrong(key, "a list");
  for (std::size_t i = 0; has(key) && i < object_[key].size(); ++i)
    result.emplace_back(object_[key][i], std::format("{}{}[{}].", path_, key, i));
  return result;
}

bool is_resource_path(std::string_view path) {
  const auto too_long = [](const std::string& part) { return part.size() > 255; };
  const bool is_utf8 = Json::parse(to_text(path)) == path;
  return bundle::is_safe_path(path) && path.size() <= 1024 && is_utf8 &&
         std::ranges::none_of(split(path, "/"), too_long) &&
         std::ranges::none_of(path, [](unsigned char letter) { return letter < ' ' || letter == '\\'; });
}

}  // namespace envship::server

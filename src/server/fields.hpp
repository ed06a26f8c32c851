#pragma once

#include "base/text.hpp"
#include "server/refusal.hpp"

namespace envship::server {

/// Reads a request's JSON. Unknown keys pass, null counts as absent, and a wrong value is refused by its name.
class Fields {
 public:
  explicit Fields(const Json& object, std::string path = "");

  [[nodiscard]] bool has(const std::string& key) const { return object_.contains(key) && !object_[key].is_null(); }
  /// Takes a number too, since clients differ on which is which.
  [[nodiscard]] std::string text(const std::string& key, const std::string& otherwise = "") const;
  /// A required name of a resource, a job or a user.
  [[nodiscard]] std::string name(const std::string& key) const;
  [[nodiscard]] std::uint64_t number(const std::string& key) const;
  [[nodiscard]] bool truth(const std::string& key) const;
  [[nodiscard]] Strings texts(const std::string& key) const;
  [[nodiscard]] std::map<std::string, std::string> table(const std::string& key) const;
  [[nodiscard]] Fields object(const std::string& key) const;
  [[nodiscard]] std::vector<Fields> objects(const std::string& key) const;
  [[nodiscard]] Refusal wrong(const std::string& key, std::string_view expected) const;

 private:
  [[nodiscard]] std::string as_text(const Json& value, const std::string& key) const;

  const Json& object_;
  std::string path_;
};

/// A path inside a resource.
[[nodiscard]] bool is_resource_path(std::string_view path);

}  // namespace envship::server

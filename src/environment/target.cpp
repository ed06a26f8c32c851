#include "environment/target.hpp"

#include "base/file.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"
#include "document/documents.hpp"

namespace envship {
namespace {

constexpr std::string_view presets_text =
#include "environment/targets.toml.inc"
    ;

fs::path saved_path(const std::string& name) {
  return settings_folder() / "envship/targets" / (replace_all(name, "/", "_") + ".toml");
}

Target from_table(const Json& table) {
  return {.platform = {table.value("arch", "x86_64"), table.at("glibc")},
          .chosen = true,
          .spark = table.value("spark", Version()),
          .python = table.value("python", Version())};
}

}  // namespace

Target parse_target(std::string_view text) {
  Target target{.platform = {host_arch(), {2, 28}}, .chosen = !text.empty()};
  if (text.empty()) return target;
  if (const std::string name(text); has_saved_target(name)) return from_table(read_toml(saved_path(name)));

  const Json presets = parse_toml(presets_text, "targets.toml");
  std::string rest = replace_all(lower(text), "x86-64", "x86_64");
  Strings names;
  for (const auto& [name, table] : presets.items()) {
    names.push_back(name);
    if (rest != name && !rest.starts_with(name + "-")) continue;
    target = from_table(table);
    rest.erase(0, name.size());
  }
  for (const std::string& word : split(rest, "-:,/ ")) {
    const Version glibc(replace_all(word, "glibc", ""));
    if (one_of(word, {"x86_64", "amd64"})) {
      target.platform.arch = "x86_64";
    } else if (one_of(word, {"aarch64", "arm64"})) {
      target.platform.arch = "aarch64";
    } else if (glibc[0] == 2 && glibc >= Version(2, 17)) {
      target.platform.glibc = glibc.series();
    } else if (!one_of(word, {"linux", "glibc"})) {
      throw Error("unknown target `{}`; did you mean `{}`?", text, closest(text, names))
          .hint("give a CPU and a glibc of 2.17 or later, such as aarch64-glibc2.28, or one of: {}", join(names, ", "));
    }
  }
  return target;
}

void save_target(const std::string& name, const Target& target) {
  const fs::path path = saved_path(name);
  make_folders(path.parent_path());
  const TempFolder staging(path.parent_path());
  write_file(
      staging.path() / "target",
      to_toml(
          {{"format", 1}, {"arch", target.platform.arch}, {"glibc", target.platform.glibc}, {"spark", target.spark}}));
  move_into_place(staging.path() / "target", path);
}

bool has_saved_target(const std::string& name) {
  std::error_code unreadable;
  return fs::exists(saved_path(name), unreadable);
}

}  // namespace envship

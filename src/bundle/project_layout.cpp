#include "bundle/project_layout.hpp"

#include "base/file.hpp"
#include "base/json.hpp"
#include "bundle/entry.hpp"

namespace envship::bundle {
namespace {

constexpr int layout_format = 1;

bool stays_inside(const ProjectLayout& layout) {
  Strings paths{layout.job_folder, layout.working_folder.value_or("")};
  paths.append_range(layout.first_roots);
  paths.append_range(layout.last_roots);
  paths.append_range(layout.own_packages | std::views::values);
  return std::ranges::all_of(paths, [](const std::string& path) { return path.empty() || is_safe_path(path); });
}

}  // namespace

std::string checkout_variable(const Manifest& manifest) {
  return "ENVSHIP_CHECKOUT_" + (manifest.job.empty() ? "" : manifest.job.front().sha256.substr(0, 8));
}

std::string serialize(const ProjectLayout& layout) {
  Json json{{"format", layout_format},         {"job_folder", layout.job_folder},
            {"looks_up", layout.looks_up},     {"first_roots", layout.first_roots},
            {"last_roots", layout.last_roots}, {"own_packages", layout.own_packages}};
  if (layout.working_folder) json["working_folder"] = *layout.working_folder;
  return to_text(json, 1) + "\n";
}

std::optional<ProjectLayout> read_layout(const fs::path& top) {
  const auto text = try_read_file(top / layout_file);
  if (!text) return std::nullopt;
  const Json json = Json::parse(*text);
  if (json.at("format") != layout_format) {
    throw Error("the project has layout {}, and this envship reads layout {}", to_text(json["format"]), layout_format)
        .hint("upgrade envship");
  }
  ProjectLayout layout{.job_folder = json.at("job_folder"),
                       .looks_up = json.at("looks_up"),
                       .first_roots = json.at("first_roots"),
                       .last_roots = json.at("last_roots"),
                       .own_packages = json.at("own_packages")};
  if (json.contains("working_folder")) layout.working_folder = json["working_folder"];
  if (!stays_inside(layout))
    throw Error("{} names a folder outside the project", top / layout_file).hint("submit it again");
  return layout;
}

}  // namespace envship::bundle

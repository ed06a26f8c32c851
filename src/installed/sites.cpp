#include <set>

#include "environment/from_cluster.hpp"
#include "installed/survey.hpp"

namespace envship::installed {
namespace {

/// What stands first on sys.path hides whatever comes later under the same name.
class Shadows {
 public:
  /// Takes a path in site-packages.
  void add(const std::string& path) {
    const auto [top, rest] = cut(path, "/");
    paths_.insert(path);
    // A folder with no __init__.py is a namespace, to which every site may add.
    if (path.ends_with("/__init__.py")) paths_.emplace(bundle::parent_of(path));
    if (const auto name = distribution_in(top)) distributions_.insert(*name);
    if (rest.empty() && ends_with_any(top, {".py", ".so"})) paths_.insert(cut(top, ".").first);
  }

  [[nodiscard]] bool hide(std::string_view path) const {
    const auto name = distribution_in(path);
    return paths_.contains(path) || (name && distributions_.contains(*name));
  }

 private:
  static std::optional<std::string> distribution_in(std::string_view path) {
    if (path.contains('/') || !ends_with_any(path, {".dist-info", ".egg-info"})) return std::nullopt;
    return normal_name(cut(path.substr(0, path.rfind('.')), "-").first);
  }

  std::set<std::string, std::less<>> paths_;
  std::set<std::string> distributions_;
};

}  // namespace

void merge_other_sites(Survey& survey, std::vector<File>& files) {
  const std::string site = survey.python.site_packages();
  Shadows shadows;
  std::size_t seen = 0;
  for (const std::string& other : survey.other_sites) {
    for (; seen < files.size(); ++seen) {
      if (files[seen].path.starts_with(site + "/")) shadows.add(files[seen].path.substr(site.size() + 1));
    }
    add_folder(survey, files, other, site, [&](std::string_view path, auto) {
      return comes_from_cluster(cut(path, "-").first) || shadows.hide(path);
    });
  }
}

}  // namespace envship::installed

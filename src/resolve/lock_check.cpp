#include "resolve/lock_check.hpp"

#include "base/hash.hpp"
#include "base/secrets.hpp"
#include "cache/cache.hpp"
#include "describe/conda_file.hpp"
#include "describe/git_address.hpp"
#include "net/url.hpp"
#include "resolve/stand_in.hpp"
#include "resolve/uv_command.hpp"

namespace envship::resolve {
namespace {

using describe::LockedPackage;
using describe::LockedPackages;

/// A requirement in its parts. One that is only an address has no name.
struct Parts {
  std::string name;
  std::string extras;
  std::string address;
  std::string marker;  ///< With its semicolon.
};

Parts parts_of(const std::string& line) {
  const auto [target, marker] = cut(line, cut(line, ";").first.contains("://") ? " ;" : ";");
  Parts parts{.marker = marker.empty() ? "" : " ;" + marker};
  const bool is_named = !cut(target, "@").first.contains("://");
  if (is_named) parts.name = name_in(target);
  parts.address = trim(is_named ? cut(target, "@").second : target);
  const std::string bracketed = is_named ? cut(target, "@").first : parts.address;
  if (bracketed.contains('[')) parts.extras = "[" + cut(cut(bracketed, "[").second, "]").first + "]";
  if (!is_named) parts.address = cut(parts.address, "[").first;
  return parts;
}

bool comes_from(const LockedPackage& package, const std::string& address) {
  return std::ranges::any_of(describe::places_of(package.entry), [&](const Json& place) {
    const std::string url = place.contains("path") ? net::file_url(place["path"]) : place.value("url", "");
    if (!place.contains("commit-id")) {
      return address.starts_with("file:")
                 ? url.starts_with("file:") && full_path(net::path_in_url(url)) == full_path(net::path_in_url(address))
                 : cut(url, "#").first == without_credentials(cut(address, "#").first);
    }
    const describe::GitAddress asked = describe::parse_git_address(address);
    const bool is_its_commit = asked.revision.size() >= 7 && place.value("commit-id", "").starts_with(asked.revision);
    const std::string locked_for = place.value("requested-revision", "");
    return asked.is_same_place({.url = url, .subdirectory = place.value("subdirectory", "")}) &&
           (is_its_commit || asked.revision == (locked_for == "HEAD" ? "" : locked_for));
  });
}

class Comparison {
 public:
  Comparison(const describe::Requirements& file, const LockedPackages& locked, const Environment& environment,
             Strings ignored)
      : locked_(locked), ignored_(std::move(ignored)), addressed_(file.members) {
    ignored_.append_range(file.replaced);
    ignored_.append_range(file.excludes);
    for (const auto& [name, version] : environment.distributions()) versions_.emplace(name, version);
    for (const LockedPackage& package : locked) {
      if (!package.version.empty()) versions_.emplace(package.name, package.version);
    }
    Strings limits = file.overrides;
    limits.append_range(file.uv_overrides);
    overridden_.append_range(limits | std::views::transform(name_in));
    // An override takes the place of whatever else is said of a package's versions.
    for (const std::string& line : file.asked()) lines_.push_back(unless_overridden(line));
    for (const auto& constraint : file.constraints) limits.push_back(unless_overridden(constraint.text));
    for (const std::string& line : limits) {
      if (versions_.contains(name_in(line))) lines_.push_back(line);
    }
    for (const std::string& line : lines_) {
      if (const LockedPackage* package = package_at(parts_of(line))) addressed_.insert(package->name);
    }
    direct_lines_ = lines_.size();
    for (const Package& package : environment.packages) add_needs(package.info);
  }

  [[nodiscard]] const Strings& lines() const { return lines_; }

  /// For each line, one that asks the same of the stand-ins, which have no addresses.
  [[nodiscard]] Strings questions() const {
    Strings questions;
    for (std::size_t i = 0; i < lines_.size(); ++i) questions.push_back(question_for(lines_[i], i < direct_lines_));
    return questions;
  }

  [[nodiscard]] std::vector<StandIn> stand_ins() const {
    std::vector<StandIn> all;
    for (const auto& [name, version] : versions_)
      all.push_back({name, version, extras_.contains(name) ? extras_.at(name) : Strings()});
    return all;
  }

 private:
  [[nodiscard]] std::string unless_overridden(const std::string& line) const {
    const Parts parts = parts_of(line);
    return std::ranges::contains(overridden_, parts.name) ? parts.name + parts.marker : line;
  }

  /// A published package cannot have changed, but a folder's needs are what it has just been built with.
  void add_needs(const PackageInfo& info) {
    const auto package = std::ranges::find(locked_, info.name, &LockedPackage::name);
    if (info.origin != "wheel" || package == locked_.end()) return;
    for (const std::string& line : info.depends) {
      const Parts parts = parts_of(line);
      if (parts.marker.contains("extra")) {
        if (!std::ranges::contains(ignored_, parts.name))
          extras_[info.name].push_back(package->folder.empty() || !parts.address.empty()
                                           ? parts.name + parts.extras + parts.marker
                                           : unless_overridden(line));
      } else if (!package->folder.empty()) {
        lines_.push_back(unless_overridden(line));
      }
    }
  }

  [[nodiscard]] const LockedPackage* package_at(const Parts& parts) const {
    if (parts.address.empty()) return nullptr;
    const auto found = std::ranges::find_if(locked_, [&](const LockedPackage& package) {
      return (parts.name.empty() || parts.name == package.name) && comes_from(package, parts.address);
    });
    return found == locked_.end() ? nullptr : &*found;
  }

  [[nodiscard]] std::string question_for(const std::string& line, bool is_direct) const {
    if (line.starts_with("--")) return line;
    const Parts parts = parts_of(line);
    if (std::ranges::contains(ignored_, parts.name)) return "";
    const std::string impossible = "not-in-the-lock" + parts.marker;
    const LockedPackage* addressed = package_at(parts);
    if (!parts.address.empty() && addressed == nullptr) return impossible;
    const std::string name = addressed != nullptr ? addressed->name : parts.name;
    const auto package = std::ranges::find(locked_, name, &LockedPackage::name);
    if (package == locked_.end()) return line;
    // The file has gone back to the index, and a commit or a folder may hold other code under the same version.
    if (is_direct && package->from != LockedPackage::From::index && !addressed_.contains(name)) return impossible;
    if (!versions_.contains(name)) return "";  // Only a build would tell.
    return addressed != nullptr ? name + parts.extras + parts.marker : line;
  }

  const LockedPackages& locked_;
  Strings ignored_;
  Strings overridden_;
  std::set<std::string> addressed_;  ///< The packages that some line names by their locked address.
  std::multimap<std::string, std::string> versions_;
  std::map<std::string, Strings> extras_;
  Strings lines_;
  std::size_t direct_lines_ = 0;  ///< The file's own come first.
};

/// How many of the questions, from the first on, the stand-ins answer.
std::size_t count_met(const Strings& questions, const std::vector<StandIn>& stand_ins, const Strings& for_target) {
  const fs::path folder = cache::scratch().fresh();
  make_folders(folder);
  for (const StandIn& package : stand_ins) write_stand_in(package, folder);
  const auto meet_up_to = [&](std::size_t last) {
    const Strings asked(questions.begin(), questions.begin() + static_cast<std::ptrdiff_t>(last) + 1);
    return run(offline_compile(asked, folder, for_target)).status == 0;
  };
  if (meet_up_to(questions.size() - 1)) return questions.size();
  return *std::ranges::partition_point(std::views::iota(0UZ, questions.size() - 1), meet_up_to);
}

bool meets_conda_spec(const std::string& version, std::string_view spec) {
  const Strings choices = split(describe::conda_versions_in(spec), "|");
  return choices.empty() ||
         std::ranges::any_of(choices, [&](const auto& choice) { return Version(version).satisfies(choice); });
}

}  // namespace

std::optional<std::string> first_unmet(const describe::Requirements& file, const LockedPackages& locked,
                                       const Environment& environment, const Platform& target, const Strings& ignored) {
  const Comparison comparison(file, locked, environment, ignored);
  const Strings questions = comparison.questions();
  if (questions.empty()) return std::nullopt;
  const std::vector<StandIn> stand_ins = comparison.stand_ins();
  Key key;
  key.add("lock check").add(questions).add(environment.python.version.str()).add(target.str());
  for (const StandIn& package : stand_ins) key.add(package.name).add(package.version).add(package.depends);
  if (file.includes_remote_file()) cache::forget(key.hex());
  const std::size_t met = cache::memo(
      key.hex(), [&] { return count_met(questions, stand_ins, target_arguments(environment.python.host, target)); });
  return met == questions.size() ? std::nullopt : std::optional(comparison.lines()[met]);
}

std::optional<std::string> first_unmet(const describe::CondaPackages& file, const describe::CondaPackages& locked) {
  std::map<std::string, std::string> versions;
  for (const std::string& address : locked.specs) versions.insert(describe::conda_package_at(address));
  for (const std::string& spec : file.specs) {
    const auto version = versions.find(describe::conda_name_in(spec));
    if (version == versions.end() || !meets_conda_spec(version->second, spec)) return spec;
  }
  return std::nullopt;
}

}  // namespace envship::resolve

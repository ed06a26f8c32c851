#pragma once

#include <map>

#include "project/patterns.hpp"
#include "project/rules.hpp"

namespace envship::project {

struct Chosen : Found {
  Reason reason = Reason::tracked;
};

struct Choice {
  std::vector<Chosen> files;                               ///< Sorted by path.
  std::map<std::string, Reason, std::less<>> left_behind;  ///< Those that were looked at. What git ignores is not.
  bool is_in_git = false;
};

/// Those of the sorted files that lie in the folder, at any depth.
[[nodiscard]] std::span<const Chosen> files_under(std::span<const Chosen> sorted, const std::string& folder);

/// Decides which files travel. git's word comes first, since following the job's imports needs it.
class Selector {
 public:
  Selector(const Place& place, const config::Code& code);

  /// The file as it is now, or nothing if there is none.
  [[nodiscard]] std::optional<Found> find(const std::string& path) const;
  /// Takes the job's script or a module that it imports, and says whether it travels: only --exclude can stop it.
  bool take_module(const Found& module);
  /// Takes a package that the job imports, and returns its modules.
  [[nodiscard]] std::vector<Found> take_package(const std::string& folder);
  /// For a shell or a notebook, whose imports are still to come.
  void take_modules_in(const std::string& folder);

  [[nodiscard]] Choice finish() &&;

 private:
  struct Offer {
    std::string path;
    Reason reason;
  };

  void take_root(const std::string& root);
  [[nodiscard]] std::vector<Offer> offers_from_git(const fs::path& repository, const std::string& folder);
  [[nodiscard]] std::vector<Offer> offers_for_unlisted_package(const std::string& folder);
  [[nodiscard]] Strings tracked_in(const fs::path& repository, const std::string& path);
  [[nodiscard]] bool may_be_copied(const fs::path& repository, const std::string& path) const;
  void follow_link(const fs::path& repository, const std::string& link, std::vector<Offer>& offers);
  void admit(std::vector<Offer> offers, std::string_view base, const Exclusions& exclusions, std::vector<Chosen>& into);
  [[nodiscard]] std::vector<Offer> offers_under(const std::string& folder, Reason reason) const;
  void take_inclusion(const Inclusion& inclusion, std::vector<Chosen>& into);
  [[nodiscard]] bool leave_if_large(const Found& file);
  void leave_private_keys();

  const Place& place_;
  Fd top_;
  std::map<fs::path, Strings> whole_repositories_;
  std::vector<Inclusion> inclusions_;
  Exclusions exclusions_;
  PathRules rules_;
  Choice choice_;              ///< Until `finish`, its files are those that git has.
  std::vector<Chosen> added_;  ///< The others, in no order.
};

}  // namespace envship::project

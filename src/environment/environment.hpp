// The one model that every source produces and every output consumes.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>

#include "base/walk.hpp"
#include "bundle/manifest.hpp"

namespace envship {

using bundle::Kind;
using bundle::LocalBundle;
using bundle::PackageInfo;

/// Whether a file may hold the prefix that it was installed in.
enum class Embeds : std::uint8_t {
  nothing,
  text,
  padded_text,  ///< Also inside a binary, where conda left room for a longer prefix.
};

struct File {
  std::string path;  ///< In the environment.
  Kind kind = Kind::file;
  Embeds embeds = Embeds::nothing;
  bool has_bytecode = false;  ///< Of a Python module: its package manager compiled it.
  std::uint64_t size = 0;
  std::uint64_t stamp = 0;
  std::string source;               ///< Where the content is on this machine,
  std::optional<std::string> text;  ///< unless it is given here. A link's target is given here too.
  std::string recorded_sha256;      ///< Of a Python module, as its package manager installed it.
  std::string bytecode_sha256;      ///< The same, of its bytecode.
  std::string problem;              ///< Why the file cannot travel. It is an error unless a filter drops the file.

  [[nodiscard]] static File found(const Found& found, const fs::path& root);
  /// A copy of whatever `source` leads to.
  [[nodiscard]] static File copy_of(const fs::path& source, std::string path);
  [[nodiscard]] static File with_text(std::string path, std::string text, Kind kind = Kind::file);
  [[nodiscard]] static File link(std::string path, std::string target);
  [[nodiscard]] std::string content() const;
};

struct Package {
  PackageInfo info;
  /// Changes whenever the files do. It is what makes an unchanged package free: `files` is then never called.
  std::string fingerprint;
  std::function<std::span<const File>()> files;  ///< Sorted, and valid for as long as the package is.
  Strings prefixes;                              ///< The spellings of the prefix that the files may embed.

  /// A package whose files are at hand.
  [[nodiscard]] static Package of(PackageInfo info, std::vector<File> files, Strings prefixes = {});
};

struct Interpreter {
  Version version;
  std::string executable;  ///< "bin/python3.12"
  std::string library;     ///< "lib/python3.12"
  std::string host;        ///< One of the same series that runs on this machine. `resolve` sees to it.

  [[nodiscard]] std::string site_packages() const { return library + "/site-packages"; }
};

struct Environment {
  std::string name;
  std::string arch;
  Interpreter python;
  std::vector<Package> packages;
  std::map<std::string, std::string> variables;  ///< What activation sets, with the placeholder for the prefix.

  /// By an id such as "wheel:numpy". Null where there is none.
  [[nodiscard]] const Package* find(std::string_view id) const;
  /// Changes whenever any package does.
  [[nodiscard]] std::string fingerprint() const;
  /// Every Python distribution, with its version.
  [[nodiscard]] std::map<std::string, std::string> distributions() const;
  /// Removes the package that provides a distribution, and says whether there was one.
  bool remove_distribution(const std::string& distribution);
};

/// PEP 503's form of a distribution's name.
[[nodiscard]] std::string normal_name(std::string_view name);
/// The normal name that a requirement such as "Foo_Bar[x]>=1" starts with.
[[nodiscard]] std::string name_in(std::string_view requirement);
/// Its limits on versions, such as ">=1,<2". Empty where it has none, or names an address.
[[nodiscard]] std::string versions_in(std::string_view requirement);

}  // namespace envship

// Resolving and installing with uv. Whatever the user wrote becomes a pylock.toml (PEP 751) with absolute paths and no
// credentials, that lists exactly the packages for the target.
#pragma once

#include "describe/lock.hpp"
#include "describe/requirements.hpp"
#include "environment/environment.hpp"
#include "resolve/indexes.hpp"
#include "resolve/local_state.hpp"
#include "resolve/request.hpp"

namespace envship::resolve {

/// uv's own cache of unpacked wheels.
enum class UvCache : std::uint8_t { use, bypass };

class Uv {
 public:
  Uv(describe::Requirements requirements, Interpreter python, Request request);

  /// Resolves once for each set of inputs. After a change, the versions from before, or else those in `present`,
  /// stay where they can.
  [[nodiscard]] describe::LockedPackages resolve(const std::map<std::string, std::string>& present) const;
  /// One of the lines for which no index has a wheel for this Python, if there is any.
  [[nodiscard]] std::optional<std::string> lacks_wheel(const Strings& lines, const Version& python) const;
  /// The part of a pylock.toml that applies to the target.
  [[nodiscard]] describe::LockedPackages select(const fs::path& pylock) const;
  /// The same, for a uv.lock.
  [[nodiscard]] describe::LockedPackages export_lock(const describe::LockFile& lock) const;
  [[nodiscard]] describe::LockedPackages without_left_out(describe::LockedPackages packages) const;
  /// Installs the locked packages, and nothing else, into an empty prefix.
  void install(const describe::LockedPackages& locked, const fs::path& prefix, UvCache cache) const;

  /// Changes with anything that decides which file is installed for a locked package, and how.
  [[nodiscard]] std::string platform_key() const;
  /// Changes with the places that packages come from.
  [[nodiscard]] std::string places_key() const;
  /// Changes with the settings of a build from source.
  [[nodiscard]] std::string build_key() const;
  [[nodiscard]] const Platform& target() const { return request_.target.platform; }
  [[nodiscard]] const Environ& variables() const { return request_.choices.variables; }

 private:
  [[nodiscard]] Command command(const Strings& arguments) const;
  [[nodiscard]] Strings platform_arguments() const;
  [[nodiscard]] Strings left_out() const;
  [[nodiscard]] std::string inputs_key() const;
  [[nodiscard]] Asked asked_of(const fs::path& path) const;
  [[nodiscard]] std::map<std::string, std::string> states_of_inputs(const Json& packages) const;
  [[nodiscard]] std::optional<Json> recall_resolution(const std::string& key) const;
  [[nodiscard]] Strings refreshing(const Json& packages) const;
  [[nodiscard]] Json compile_until_settled(const Json& preferred, Json earlier) const;
  [[nodiscard]] bool knows_every_place() const;
  [[nodiscard]] Command compile_command(const fs::path& output, const Strings& more_constraints,
                                        const Strings& more_arguments) const;
  [[nodiscard]] std::optional<Json> compile_from_known_files(const Json& preferred, const Strings& constraints,
                                                             const Strings& arguments) const;
  void remember_files(const Json& packages, const Strings& arguments) const;
  [[nodiscard]] std::optional<Json> compile(const Json& preferred) const;
  [[nodiscard]] Json compile_for_spark(const Json& preferred) const;
  [[nodiscard]] Json select(Json lock, const fs::path& folder) const;
  [[nodiscard]] Error explain(std::string_view action, const std::string& said) const;

  describe::Requirements requirements_;
  Indexes indexes_;
  Interpreter python_;
  Request request_;
  fs::path pyspark_stand_in_;
  Strings built_with_libraries_;  ///< The distributions whose sources have been found to need some.
};

}  // namespace envship::resolve

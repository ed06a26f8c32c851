#pragma once

#include "cluster/plan.hpp"
#include "config/flags.hpp"
#include "resolve/request.hpp"
#include "spark/installation.hpp"
#include "store/store.hpp"

namespace envship::steps {

/// The options, and what follows from them and from this machine. Costly things are made when first asked for.
class Context {
 public:
  /// With `submitted_elsewhere`, this machine's Spark says nothing about the cluster's.
  explicit Context(Options given, bool submitted_elsewhere = false);

  Options options;
  Target target;
  Version spark_version;
  std::optional<spark::Installation> found_spark;
  bool ships_envship = false;  ///< The job installs packages as it runs.

  [[nodiscard]] std::optional<fs::path> job() const;
  [[nodiscard]] std::string master() const;
  [[nodiscard]] bool is_livy() const { return master().starts_with("livy+"); }
  [[nodiscard]] spark::Cluster cluster() const;
  [[nodiscard]] source::Request request(bool for_cluster) const;

  /// The machine's Spark, or else the embedded one. Either gets a Java runtime if the machine has none.
  [[nodiscard]] const spark::Installation& spark();
  /// Only if that takes no installing.
  [[nodiscard]] std::optional<spark::Installation> spark_at_hand() const;
  [[nodiscard]] store::Store& store(const std::string& uri);
  /// That store's own URI. A dry run guesses it, and does not connect.
  [[nodiscard]] std::string store_uri(const std::string& uri);

 private:
  void take_sparks_variables();
  void choose_spark_version();
  void adopt_virtualenv_settings();
  [[nodiscard]] std::string embedded_version() const;

  bool submitted_elsewhere_;
  std::optional<spark::Installation> spark_;
  std::map<std::string, std::unique_ptr<store::Store>> stores_;
};

}  // namespace envship::steps

#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "net/hadoop.hpp"

namespace envship::store {

using Time = std::chrono::sys_seconds;

struct Object {
  std::string name;  ///< Relative to the store.
  std::uint64_t size = 0;
  Time modified;
};

/// Named files that appear whole or not at all, and never change. Safe to call from several threads.
class Store {
 public:
  virtual ~Store() = default;

  /// How Spark names the store.
  [[nodiscard]] virtual std::string uri() const = 0;
  /// Everything under a folder, at any depth.
  [[nodiscard]] virtual std::vector<Object> list(const std::string& folder) = 0;
  [[nodiscard]] virtual bool has(const std::string& name) = 0;
  /// Leaves an object that is already there untouched. YARN would refuse one whose time had changed.
  /// Where the store has permissions, others may read the object only if they may read `from`.
  virtual void put(const std::string& name, const Fd& from) = 0;
  /// False where there is no such object.
  [[nodiscard]] virtual bool get(const std::string& name, const fs::path& to) = 0;
  virtual void remove(const std::string& name) = 0;
  /// What Spark needs in order to read the store.
  [[nodiscard]] virtual net::Properties spark_settings() const { return {}; }
};

struct Access {
  net::Properties spark_settings;
  /// Makes the command that runs a Python script under spark-submit, with the user's own settings.
  std::function<Command(const fs::path& script)> under_spark;
};

/// `uri` is a folder, s3://, webhdfs://, or anything that Hadoop can reach. Empty means a private folder under the
/// user's home on Hadoop's default file system.
[[nodiscard]] std::unique_ptr<Store> open_store(const std::string& uri, const Access& access);

/// What `uri` most likely stands for, without asking any server. For a dry run.
[[nodiscard]] std::string likely_uri(const std::string& uri);

[[nodiscard]] bool is_closed_to_others(const Fd& file);

/// The name under "tmp/" that an upload has until it is complete.
[[nodiscard]] std::string temporary_name();

// One for each kind of store.
[[nodiscard]] std::unique_ptr<Store> folder_store(const fs::path& root);
/// None where it is a case for Hadoop's own client.
[[nodiscard]] std::unique_ptr<Store> s3_store(const net::Url& url, const net::HadoopSettings& hadoop);
[[nodiscard]] std::unique_ptr<Store> web_store(const std::string& url);
/// A path of "~" stands for the private folder. `servers` are the NameNodes' web addresses.
[[nodiscard]] std::unique_ptr<Store> webhdfs_store(net::Url url, Strings servers, const net::HadoopSettings& hadoop);
[[nodiscard]] std::unique_ptr<Store> hadoop_store(const std::string& uri, const Access& access);

}  // namespace envship::store

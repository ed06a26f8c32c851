#pragma once

#include <chrono>
#include <memory>
#include <mutex>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace envship::server {

/// SQLite, with every commit on disk before it returns. Safe to call from several threads.
class Database {
 public:
  using Rows = std::vector<Strings>;

  explicit Database(const fs::path& file);

  /// Values are bound to the `?` marks. An object or array is bound as its text.
  Rows run(const std::string& sql, const std::vector<Json>& values = {});
  /// The first column of each row, as JSON.
  std::vector<Json> documents(const std::string& sql, const std::vector<Json>& values = {});
  std::optional<Json> document(const std::string& sql, const std::vector<Json>& values = {});

  /// Nothing else runs meanwhile, and an exception undoes everything.
  void transaction(const std::function<void()>& body);

 private:
  std::recursive_mutex mutex_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

/// "2024-01-31T09:00:00Z"
[[nodiscard]] std::string timestamp();

}  // namespace envship::server

#include "server/database.hpp"

#include <regex.h>
#include <sqlite3.h>

#include "server/refusal.hpp"

namespace envship::server {
namespace {

/// The schema's version is the number of these that have run. Add to the end, and never change one.
constexpr std::array migrations{R"(
  CREATE TABLE resources (name TEXT PRIMARY KEY, document TEXT NOT NULL);
  CREATE TABLE files (resource TEXT NOT NULL REFERENCES resources ON DELETE CASCADE, path TEXT NOT NULL,
                      blob TEXT NOT NULL, document TEXT NOT NULL, PRIMARY KEY (resource, path));
  CREATE INDEX files_by_blob ON files (blob);
  CREATE TABLE events (id INTEGER PRIMARY KEY, resource TEXT NOT NULL REFERENCES resources ON DELETE CASCADE,
                       message TEXT NOT NULL, created TEXT NOT NULL);
  CREATE TABLE jobs (name TEXT PRIMARY KEY, document TEXT NOT NULL);
  CREATE TABLE uses (job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, resource TEXT NOT NULL);
  CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, job TEXT NOT NULL, status TEXT NOT NULL,
                     request TEXT UNIQUE, document TEXT NOT NULL);
  CREATE INDEX runs_by_job ON runs (job, id);
  CREATE INDEX runs_by_status ON runs (status, id);
  CREATE TABLE snapshots (run INTEGER PRIMARY KEY REFERENCES runs, document TEXT NOT NULL);
  CREATE TABLE pinned_blobs (blob TEXT PRIMARY KEY);
  CREATE TABLE tokens (id INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT UNIQUE NOT NULL, document TEXT NOT NULL);
)"};

void bind(sqlite3_stmt* statement, int position, const Json& value) {
  if (value.is_null()) {
    sqlite3_bind_null(statement, position);
  } else if (value.is_number() || value.is_boolean()) {
    sqlite3_bind_int64(statement, position,
                       value.is_boolean() ? static_cast<int>(value == true) : value.get<std::int64_t>());
  } else {
    const std::string text = value.is_string() ? value.get<std::string>() : to_text(value);
    sqlite3_bind_text64(statement, position, text.data(), text.size(), SQLITE_TRANSIENT,
                        SQLITE_UTF8);  // NOLINT(performance-no-int-to-ptr)
  }
}

/// SQLite leaves REGEXP to the program. Back-references are refused, since they can take any time.
void regexp(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  const auto text = [&](int i) {
    return sqlite3_value_text(values[i]) == nullptr ? "" : reinterpret_cast<const char*>(sqlite3_value_text(values[i]));
  };
  const std::string_view pattern = text(0);
  regex_t compiled{};
  const bool cheap = pattern.size() <= 200 &&
                     !contains_any(pattern, {"{", "\\1", "\\2", "\\3", "\\4", "\\5", "\\6", "\\7", "\\8", "\\9"});
  if (!cheap || regcomp(&compiled, text(0), REG_EXTENDED | REG_NOSUB) != 0)
    return sqlite3_result_error(context, "filter: envship cannot use that regular expression", -1);
  sqlite3_result_int(context, regexec(&compiled, text(1), 0, nullptr, 0) == 0 ? 1 : 0);
  regfree(&compiled);
}

}  // namespace

Database::Database(const fs::path& file) : connection_(nullptr, sqlite3_close) {
  const auto execute = [&](const char* sql) {
    if (sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK)
      throw Error("cannot use {}: {}", file, sqlite3_errmsg(connection_.get()));
  };
  sqlite3_open(file.c_str(), std::out_ptr(connection_));
  sqlite3_create_function(connection_.get(), "regexp", 2, SQLITE_UTF8, nullptr, regexp, nullptr, nullptr);
  execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -16000");
  const std::uint64_t version = to_number(run("PRAGMA user_version")[0][0]).value_or(0);
  if (version > migrations.size())
    throw Error("{} has schema {}, and this envship knows {}", file, version, migrations.size())
        .hint("upgrade envship");
  for (std::size_t next = version; next < migrations.size(); ++next) {
    transaction([&] { execute(std::format("{}; PRAGMA user_version = {}", migrations[next], next + 1).c_str()); });
  }
}

Database::Rows Database::run(const std::string& sql, const std::vector<Json>& values) {
  const std::scoped_lock lock(mutex_);
  const auto failure = [&] {
    const std::string_view cause = sqlite3_errmsg(connection_.get());
    if (cause.starts_with("filter:")) return Refusal(400, "{}", cause);
    return Refusal(sqlite3_errcode(connection_.get()) == SQLITE_FULL ? 507 : 500, "the database failed: {}", cause);
  };
  if (statements_.size() > 500) statements_.clear();  // Filters can make endless variations.
  auto& prepared = statements_.try_emplace(sql, nullptr, sqlite3_finalize).first->second;
  if (!prepared && sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, std::out_ptr(prepared), nullptr) != SQLITE_OK)
    throw failure();
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared.get(), sqlite3_reset);
  for (const auto& [i, value] : std::views::enumerate(values)) bind(statement.get(), static_cast<int>(i) + 1, value);
  Rows rows;
  int status = 0;
  while ((status = sqlite3_step(statement.get())) == SQLITE_ROW) {
    Strings& row = rows.emplace_back();
    for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement.get(), column));
      row.emplace_back(text == nullptr ? "" : text);
    }
  }
  if (status != SQLITE_DONE) throw failure();
  return rows;
}

std::vector<Json> Database::documents(const std::string& sql, const std::vector<Json>& values) {
  return run(sql, values) | std::views::transform([](const Strings& row) { return Json::parse(row[0]); }) |
         std::ranges::to<std::vector>();
}

std::optional<Json> Database::document(const std::string& sql, const std::vector<Json>& values) {
  const Rows rows = run(sql, values);
  return rows.empty() ? std::nullopt : std::optional<Json>(std::in_place, Json::parse(rows[0][0]));
}

void Database::transaction(const std::function<void()>& body) {
  const std::scoped_lock lock(mutex_);
  run("SAVEPOINT step");
  try {
    body();
    run("RELEASE step");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK TO step; RELEASE step", nullptr, nullptr, nullptr);
    throw;
  }
}

std::string timestamp() {
  return std::format("{:%FT%TZ}", std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
}

}  // namespace envship::server

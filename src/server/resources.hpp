#pragma once

#include "base/file.hpp"
#include "server/database.hpp"
#include "server/fields.hpp"

namespace envship::server {

/// Named sets of files. Contents are kept by their SHA-256, so a run can hold on to exactly what it used.
class Resources {
 public:
  Resources(Database& database, const fs::path& data, Limits limits);

  Json create(const Fields& fields);
  [[nodiscard]] Json describe(const std::string& name, bool with_files) const;
  void remove(const std::string& name);

  /// Takes over files from the upload folder, by their paths in the resource. All arrive, or none.
  void put_files(const std::string& name, const std::map<std::string, fs::path>& files);
  void put_archive(const std::string& name, const fs::path& archive);
  void remove_file(const std::string& name, const std::string& path);
  [[nodiscard]] fs::path file(const std::string& name, const std::string& path) const;
  /// Each path with its content's SHA-256.
  [[nodiscard]] std::map<std::string, std::string> blobs_of(const std::string& name) const;
  /// Writes copies, since a job may change them.
  void copy_out(const std::map<std::string, std::string>& blobs, const fs::path& folder) const;

  /// Merges `changes` into the record.
  void update(const std::string& name, const Json& changes, const std::string& event);
  [[nodiscard]] Json events(const std::string& name) const;
  [[nodiscard]] const TempFolder& uploads() const { return uploads_; }

 private:
  void require_room_for(const std::string& name, const std::string& path) const;
  void files_changed(const std::string& name, const std::string& event);
  void release(const Database::Rows& blobs);

  Database& database_;
  fs::path blobs_;
  TempFolder uploads_;
  Limits limits_;
};

/// The file of a python-env that describes it, if it has one.
[[nodiscard]] std::optional<std::string> description_among(const std::map<std::string, std::string>& files);

}  // namespace envship::server

#include "resolve/stand_in.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <memory>

#include "base/file.hpp"

namespace envship::resolve {

fs::path write_stand_in(const StandIn& package, const fs::path& folder) {
  const std::string stem = replace_all(package.name + " " + package.version, "-", "_");
  const std::string name = replace_all(replace_all(stem, "/", "_"), " ", "-");
  std::string metadata = std::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", package.name, package.version);
  for (const std::string& line : package.depends) metadata += std::format("Requires-Dist: {}\n", line);

  make_folders(folder);
  const fs::path path = folder / (name + "-py3-none-any.whl");
  const std::unique_ptr<archive, int (*)(archive*)> zip(archive_write_new(), archive_write_free);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
  archive_entry_set_pathname(entry.get(), (name + ".dist-info/METADATA").c_str());
  archive_entry_set_mode(entry.get(), S_IFREG | 0644);
  archive_entry_set_size(entry.get(), std::ssize(metadata));
  if (archive_write_set_format_zip(zip.get()) != ARCHIVE_OK ||
      archive_write_open_filename(zip.get(), path.c_str()) != ARCHIVE_OK ||
      archive_write_header(zip.get(), entry.get()) != ARCHIVE_OK ||
      archive_write_data(zip.get(), metadata.data(), metadata.size()) < 0 ||
      archive_write_close(zip.get()) != ARCHIVE_OK)
    throw Error("cannot write {}: {}", path, archive_error_string(zip.get()));
  return path;
}

}  // namespace envship::resolve

#include "resolve/stand_in.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <map>
#include <memory>

#include "base/file.hpp"
#include "net/url.hpp"
#include "resolve/uv_command.hpp"

namespace envship::resolve {

fs::path write_stand_in(const StandIn& package, const fs::path& folder) {
  const std::string stem = replace_all(package.name + " " + package.version, "-", "_");
  const std::string name = replace_all(replace_all(stem, "/", "_"), " ", "-");
  std::string metadata = std::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", package.name, package.version);
  for (const std::string& line : package.depends) metadata += std::format("Requires-Dist: {}\n", line);

  make_folders(folder);
  const fs::path path = folder / (name + "-py3-none-any.whl");
  const std::unique_ptr<archive, int (*)(archive*)> zip(archive_write_new(), archive_write_free);
  const auto require = [&](bool has_worked) {
    if (!has_worked) throw Error("cannot write {}: {}", path, archive_error_string(zip.get()));
  };
  require(archive_write_set_format_zip(zip.get()) == ARCHIVE_OK &&
          archive_write_open_filename(zip.get(), path.c_str()) == ARCHIVE_OK);
  for (const auto& [file, text] :
       std::map<std::string, std::string>{{"METADATA", metadata}, {"RECORD", ""}, {"WHEEL", "Wheel-Version: 1.0\n"}}) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), std::format("{}.dist-info/{}", name, file).c_str());
    archive_entry_set_mode(entry.get(), S_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(text));
    require(archive_write_header(zip.get(), entry.get()) == ARCHIVE_OK &&
            archive_write_data(zip.get(), text.data(), text.size()) >= 0);
  }
  require(archive_write_close(zip.get()) == ARCHIVE_OK);
  return path;
}

Command offline_compile(const Strings& requirements, const fs::path& folder, const Strings& flags) {
  Command compile = uv_command({"pip", "compile", "--no-config", "--no-index", "--prerelease=allow", "--find-links",
                                net::file_url(folder), scratch_file("lines.in", join(requirements, "\n"))});
  compile.arguments.append_range(flags);
  compile.variables.insert_or_assign("UV_FIND_LINKS", std::nullopt);
  compile.variables.insert_or_assign("UV_EXCLUDE_NEWER", std::nullopt);
  return compile;
}

}  // namespace envship::resolve

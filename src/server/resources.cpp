#include "server/resources.hpp"

#include <openssl/sha.h>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/secrets.hpp"
#include "base/version.hpp"
#include "base/walk.hpp"
#include "installed/unarchive.hpp"

namespace envship::server {
namespace {

struct Received {
  std::string sha256;
  std::string sha1;  ///< What the Jobs API calls a file's signature.
  std::uint64_t size = 0;
};

Received examine(const fs::path& path) {
  const Fd file(path);
  Sha256 strong;
  SHA_CTX weak;
  SHA1_Init(&weak);
  for (std::uint64_t offset = 0, size = file.size(); offset < size; offset += 1 << 18) {
    const std::string bytes = file.read(offset, std::min<std::uint64_t>(size - offset, 1 << 18));
    strong.add(bytes);
    SHA1_Update(&weak, bytes.data(), bytes.size());
  }
  file.sync();
  std::string sha1(SHA_DIGEST_LENGTH, '\0');
  SHA1_Final(reinterpret_cast<unsigned char*>(sha1.data()), &weak);
  return {to_hex(strong.digest()), to_hex(sha1), file.size()};
}

Json python_settings(const Fields& fields) {
  const std::string version = fields.text("pythonVersion", "python3");
  if (version != "python3" && Version(replace_all(version, "python", "")) < Version(3, 7))
    throw fields.wrong("pythonVersion", "python3, or a version such as python3.12");
  const std::string mirror = fields.text("pyPiMirror");
  if (without_credentials(mirror) != mirror)
    throw fields.wrong("pyPiMirror", "an address without credentials; those belong in the server's pip.conf");
  return {{"pythonVersion", version}, {"pyPiMirror", mirror}};
}

}  // namespace

std::optional<std::string> description_among(const std::map<std::string, std::string>& files) {
  for (const auto* name : {"requirements.txt", "pylock.toml", "environment.yml"}) {
    if (files.contains(name)) return name;
  }
  return std::nullopt;
}

Resources::Resources(Database& database, const fs::path& data, Limits limits)
    : database_(database), blobs_(data / "blobs"), uploads_(data), limits_(limits) {
  make_folders(blobs_, 0700);
}

Json Resources::create(const Fields& fields) {
  const std::string name = fields.name("name");
  const std::string type = fields.text("type", "files");
  if (!one_of(type, {"files", "python-env", "custom-runtime-image"}))
    throw fields.wrong("type", "files, python-env or custom-runtime-image");
  Json document{{"name", name},
                {"type", type},
                {"status", type == "python-env" ? "pending-build" : "ready"},
                {"signature", ""},
                {"created", timestamp()},
                {"modified", timestamp()},
                {"retentionPolicy", "keep_indefinitely"},
                {"fileCount", 0},
                {"sizeBytes", 0}};
  if (type == "python-env") document["pythonEnv"] = python_settings(fields.object("pythonEnv"));
  if (type == "custom-runtime-image") {
    const Fields image = fields.object("customRuntimeImage");
    if (split(image.text("image")).size() != 1) throw image.wrong("image", "an image's name");
    document["customRuntimeImage"] = {{"image", image.text("image")}, {"engine", image.text("engine", "spark3")}};
  }
  database_.transaction([&] {
    if (database_.run("INSERT OR IGNORE INTO resources VALUES (?, ?) RETURNING name", {name, document}).empty())
      throw Refusal(409, "the resource {} already exists", name);
    update(name, Json::object(), "created");
  });
  return document;
}

Json Resources::describe(const std::string& name, bool with_files) const {
  auto document = database_.document("SELECT document FROM resources WHERE name = ?", {name});
  if (!document) throw Refusal(404, "there is no resource {}", name);
  if (with_files)
    (*document)["files"] = database_.documents("SELECT document FROM files WHERE resource = ? ORDER BY path", {name});
  return *document;
}

void Resources::remove(const std::string& name) {
  Database::Rows blobs;
  database_.transaction([&] {
    std::ignore = describe(name, false);
    if (const auto users = database_.run("SELECT job FROM uses WHERE resource = ? LIMIT 1", {name}); !users.empty()) {
      throw Refusal(409, "the resource {} is in use by the job {}", name, users[0][0]);
    }
    blobs = database_.run("SELECT blob FROM files WHERE resource = ?", {name});
    database_.run("DELETE FROM resources WHERE name = ?", {name});
  });
  release(blobs);
}

void Resources::require_room_for(const std::string& name, const std::string& path) const {
  // '0' is the character after '/'.
  bool clashes = !database_
                      .run("SELECT 1 FROM files WHERE resource = ? AND path > ? AND path < ? LIMIT 1",
                           {name, path + "/", path + "0"})
                      .empty();
  for (fs::path above = fs::path(path).parent_path(); !above.empty() && !clashes; above = above.parent_path()) {
    clashes = !database_.run("SELECT 1 FROM files WHERE resource = ? AND path = ?", {name, above}).empty();
  }
  if (clashes) throw Refusal(409, "{} would make one name both a file and a folder", path);
}

void Resources::put_files(const std::string& name, const std::map<std::string, fs::path>& files) {
  const auto uploaded = files | std::ranges::to<std::vector>();
  std::vector<Received> received(uploaded.size());
  concurrent_for(uploaded.size(), 8, [&](std::size_t i) {
    if (!is_resource_path(uploaded[i].first))
      throw Refusal(400, "{:?} is not a valid path in a resource", uploaded[i].first);
    received[i] = examine(uploaded[i].second);
  });
  Database::Rows replaced;
  database_.transaction([&] {
    if (describe(name, false)["type"] == "custom-runtime-image") throw Refusal(400, "an image resource holds no files");
    const auto before = blobs_of(name);
    const auto is_new = [&](const std::string& path) { return !before.contains(path); };
    if (before.size() + std::ranges::count_if(files | std::views::keys, is_new) > limits_.files)
      throw Refusal(413, "a resource holds {} files at most", limits_.files);
    for (const auto& [file, content] : std::views::zip(uploaded, received)) {
      const auto& [path, source] = file;
      require_room_for(name, path);
      if (before.contains(path)) replaced.push_back({before.at(path)});
      const Json document{{"path", path},
                          {"signature", content.sha1},
                          {"sizeBytes", content.size},
                          {"created", timestamp()},
                          {"modified", timestamp()}};
      database_.run(
          "INSERT INTO files VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET blob = excluded.blob, "
          "document = json_set(excluded.document, '$.created', document ->> 'created')",
          {name, path, content.sha256, document});
    }
    for (const auto& [file, content] : std::views::zip(uploaded, received))
      fs::rename(file.second, blobs_ / content.sha256);
    Fd(blobs_).sync();
    files_changed(name, "uploaded " + (files.size() == 1 ? files.begin()->first : count_of(files.size(), "file")));
  });
  release(replaced);
}

void Resources::put_archive(const std::string& name, const fs::path& archive) {
  const TempFolder folder(uploads_.path());
  const fs::path root = folder.path() / "files";
  try {
    installed::unarchive(archive, root, {limits_.files, limits_.upload, false});
  } catch (const installed::TooLarge& error) {
    throw Refusal(413, "{}", error.what());
  } catch (const Error& error) {
    throw Refusal(400, "{}", error.what());
  }
  std::map<std::string, fs::path> files;
  for (const Found& found : walk(root)) {
    if (S_ISREG(found.mode)) files[found.path] = root / found.path;
  }
  put_files(name, files);
}

void Resources::remove_file(const std::string& name, const std::string& path) {
  Database::Rows blobs;
  database_.transaction([&] {
    std::ignore = file(name, path);
    blobs = database_.run("DELETE FROM files WHERE resource = ? AND path = ? RETURNING blob", {name, path});
    files_changed(name, "deleted " + path);
  });
  release(blobs);
}

fs::path Resources::file(const std::string& name, const std::string& path) const {
  const auto rows = database_.run("SELECT blob FROM files WHERE resource = ? AND path = ?", {name, path});
  if (rows.empty()) throw Refusal(404, "the resource {} has no file {}", name, path);
  return blobs_ / rows[0][0];
}

std::map<std::string, std::string> Resources::blobs_of(const std::string& name) const {
  std::map<std::string, std::string> blobs;
  for (const Strings& row : database_.run("SELECT path, blob FROM files WHERE resource = ?", {name}))
    blobs[row[0]] = row[1];
  return blobs;
}

void Resources::copy_out(const std::map<std::string, std::string>& blobs, const fs::path& folder) const {
  make_folders(folder);
  for (const auto& [path, blob] : blobs) {
    make_folders((folder / path).parent_path());
    copy_file_to(blobs_ / blob, folder / path);
  }
}

void Resources::files_changed(const std::string& name, const std::string& event) {
  const auto blobs = blobs_of(name);
  const auto size =
      database_.document("SELECT coalesce(sum(document ->> 'sizeBytes'), 0) FROM files WHERE resource = ?", {name});
  Json changes{{"signature", sha256_hex(to_text(blobs)).substr(0, 40)},
               {"fileCount", blobs.size()},
               {"sizeBytes", size.value_or(0)}};
  if (describe(name, false)["type"] == "python-env")
    changes.update({{"status", "pending-build"}, {"wantsBuild", description_among(blobs).has_value()}});
  update(name, changes, event);
}

void Resources::update(const std::string& name, const Json& changes, const std::string& event) {
  database_.transaction([&] {
    Json document = describe(name, false);
    document.update(changes);
    document["modified"] = timestamp();
    database_.run("UPDATE resources SET document = ? WHERE name = ?", {document, name});
    database_.run("INSERT INTO events (resource, message, created) VALUES (?, ?, ?)", {name, event, timestamp()});
  });
}

Json Resources::events(const std::string& name) const {
  std::ignore = describe(name, false);
  return database_.documents(
      "SELECT json_object('id', id, 'message', message, 'created', created) FROM events WHERE resource = ? ORDER BY id",
      {name});
}

/// After the commit, so that a crash can leave a spare blob but never lose a needed one.
void Resources::release(const Database::Rows& blobs) {
  database_.transaction([&] {
    for (const Strings& row : blobs) {
      if (database_
              .run("SELECT 1 FROM files WHERE blob = ?1 UNION SELECT 1 FROM pinned_blobs WHERE blob = ?1", {row[0]})
              .empty())
        remove_tree(blobs_ / row[0]);
    }
  });
}

}  // namespace envship::server

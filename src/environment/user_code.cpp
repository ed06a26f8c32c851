#include "environment/user_code.hpp"
#include "base/secrets.hpp"

namespace envship {
namespace {

bool is_module(std::string_view name) { return ends_with_any(name, {".py", ".so"}); }

bool is_working_clutter(const fs::path& path, std::string_view name) {
  return name.starts_with('.') || (!is_module(name) && is_folder(path) && holds_installed_files(path));
}

}  // namespace

bool holds_installed_files(const fs::path& folder) {
  return folder.native().ends_with("/__pycache__") || folder.native().ends_with("/node_modules") ||
         stamp_of(folder.native() + "/pyvenv.cfg") != 0 || stamp_of(folder.native() + "/conda-meta") != 0;
}

bool is_key_store(std::string_view path) {
  const std::string name = lower(path.substr(path.rfind('/') + 1));
  if (one_of(name, {"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"})) return true;
  // Java keeps public certificates in these formats too, by custom in a "truststore".
  return ends_with_any(name, {".p12", ".pfx", ".jks", ".keystore", ".jceks", ".keytab", ".ppk"}) &&
         !name.contains("trust");
}

bool holds_private_key(const fs::path& file, std::uint64_t size) {
  constexpr std::uint64_t largest_with_key = 1 << 20;
  // Without a module the job would not run at all, and code that handles keys has that line in it too.
  if (file.native().ends_with(".py")) return false;
  return is_key_store(file.native()) || (size <= largest_with_key && has_pem_key(try_read_file(file).value_or("")));
}

std::vector<Found> walk_user_code(const fs::path& folder) {
  return walk(folder,
              [&](std::string_view path, std::string_view name) { return is_working_clutter(folder / path, name); });
}

void add_user_code(std::vector<File>& files, const fs::path& source, const std::string& path, Strings& visited,
                   int depth) {
  if (!fs::exists(source)) return;
  if (depth > 8) throw Error("the links under {} go round in a circle", source).hint("remove the link");
  if (depth == 0 || fs::is_directory(source)) visited.push_back(source);
  if (!fs::is_directory(source)) {
    files.push_back(File::copy_of(source, path));
    return;
  }
  for (const Found& found : walk_user_code(source)) {
    if (S_ISLNK(found.mode)) {
      add_user_code(files, source / found.path, path + "/" + found.path, visited, depth + 1);
    } else {
      files.push_back(File::found(found, source));
      files.back().path = path + "/" + found.path;
    }
  }
}

std::vector<fs::path> importables_in(const fs::path& folder) {
  std::vector<fs::path> result;
  for (const fs::path& path : list_folder(folder)) {
    const std::string name = path.filename();
    if (is_working_clutter(path, name) ||
        one_of(name, {"setup.py", "conftest.py", "build", "dist", "tests", "test", "docs"}))
      continue;
    const auto holds_module = [](const Found& found) { return is_module(found.path); };
    const bool importable = fs::is_directory(path)
                                ? name.ends_with(".egg-info") || std::ranges::any_of(walk_user_code(path), holds_module)
                                : is_module(name);
    if (importable) result.push_back(path);
  }
  return result;
}

}  // namespace envship

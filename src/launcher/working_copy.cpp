#include "launcher/working_copy.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <set>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/walk.hpp"
#include "bundle/entry.hpp"

namespace envship::launcher {
namespace {

/// A line that identifies the folder that was copied, and then the names that were made, with slashes between them.
constexpr const char* record_name = ".envship-copied";
/// Larger files are models and tables, which jobs only read. A link to one costs nothing.
constexpr std::uint64_t largest_copy = 1 << 20;

bool is_envships(std::string_view path, std::string_view name) {
  return name == "__pycache__" || path.starts_with(".envship");
}

void copy_entry(const fs::path& from, const fs::path& to, const Found& found) {
  if (S_ISDIR(found.mode)) {
    make_folders(to / found.path);
  } else if (found.size > largest_copy) {
    fs::create_symlink(from / found.path, to / found.path);
  } else {
    copy_file_to(from / found.path, to / found.path, (found.mode & S_IXUSR) != 0 ? 0755 : 0644);
  }
}

void copy_entries(const fs::path& from, const fs::path& to, const std::set<std::string, std::less<>>& names) {
  const std::vector<Found> files = walk(from, [&](std::string_view path, std::string_view name) {
    return is_envships(path, name) || (path == name && !names.contains(name));
  });
  // By folder, since threads that create files in one folder only wait for each other.
  const auto in_one_folder = [](const Found& a, const Found& b) {
    return bundle::parent_of(a.path) == bundle::parent_of(b.path);
  };
  const auto folders = files | std::views::chunk_by(in_one_folder) | std::ranges::to<std::vector>();
  parallel_for(folders.size(), [&](std::size_t i) {
    make_folders(to / bundle::parent_of(folders[i].front().path));
    for (const Found& found : folders[i]) copy_entry(from, to, found);
  });
}

/// What is there already stays: it is Spark's, or was named with --files.
void copy_once(const fs::path& from, const fs::path& to) {
  const Fd record(to / record_name, O_RDWR | O_CREAT);
  record.lock(LOCK_EX);
  const std::string identity = sha256_hex(from.native());
  const auto [copied, earlier] = cut(record.read(0, record.size()), "\n");
  if (copied == identity) return;
  // They are of a notebook's project before an edit, or of a copy that was cut short.
  for (const auto& name : earlier | std::views::split('/') | std::ranges::to<Strings>()) {
    if (bundle::is_safe_path(name)) remove_tree(to / name);
  }
  std::set<std::string, std::less<>> names;
  for (const fs::path& entry : list_folder(from)) {
    const std::string name = entry.filename();
    if (!is_envships(name, name) && !fs::exists(fs::symlink_status(to / name))) names.insert(name);
  }
  if (ftruncate(record.get(), 0) != 0) throw Error::from_errno("write", record.path());
  record.write(0, std::string(identity.size(), '-') + "\n" + join(Strings(std::from_range, names), "/"));
  copy_entries(from, to, names);
  // YARN gives every container a folder of this name, for Java's temporary files.
  if (!names.contains("tmp") && is_folder(from / "tmp") && fs::is_directory(fs::symlink_status(to / "tmp")))
    copy_once(from / "tmp", to / "tmp");
  record.write(0, identity);
}

/// The container's parent is not ours to write in. So for "../conf" to work, Python moves into a copy of the whole
/// project, with links to what Spark has fetched so far.
fs::path copy_whole_project(fs::path from, const fs::path& container, const fs::path& working_folder) {
  fs::path to = container / ".envship-work";
  make_folders(to / working_folder);
  for (const fs::path& name : working_folder) {
    copy_once(from, to);
    from /= name;
    to /= name;
  }
  for (const fs::path& entry : list_folder(container)) {
    if (!entry.filename().native().starts_with(".envship"))
      std::ignore = symlink(entry.c_str(), (to / entry.filename()).c_str());
  }
  copy_once(from, to);
  return to;
}

}  // namespace

fs::path enter_working_copy(const fs::path& tree, const bundle::ProjectLayout& layout) {
  const fs::path container = fs::current_path();
  const fs::path working_folder = layout.working_folder.value_or("");
  if (access(container.c_str(), W_OK) != 0) {
    fs::current_path(tree / working_folder);  // Spark can have fetched nothing into it either.
  } else if (layout.looks_up) {
    fs::current_path(copy_whole_project(tree, container, working_folder));
  } else {
    copy_once(tree / working_folder, container);
  }
  return fs::current_path();
}

}  // namespace envship::launcher

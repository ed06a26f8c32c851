#include <unistd.h>

#include "base/walk.hpp"
#include "store/store.hpp"

namespace envship::store {
namespace {

class FolderStore : public Store {
 public:
  explicit FolderStore(fs::path root) : root_(std::move(root)) {}

  [[nodiscard]] std::string uri() const override { return net::file_url(root_); }

  std::vector<Object> list(const std::string& folder) override {
    std::vector<Object> objects;
    if (!fs::is_directory(root_ / folder)) return objects;
    for (const Found& found : walk(root_ / folder)) {
      struct stat status{};
      if (stat((root_ / folder / found.path).c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
      objects.push_back({folder + "/" + found.path, found.size, Time(std::chrono::seconds(status.st_mtime))});
    }
    return objects;
  }

  bool has(const std::string& name) override { return fs::exists(root_ / name); }

  void put(const std::string& name, const Fd& from) override {
    const fs::path temporary = root_ / temporary_name();
    make_shared_folder(temporary.parent_path());
    make_shared_folder((root_ / name).parent_path());
    const std::unique_ptr<const char, int (*)(const char*)> remover(temporary.c_str(), unlink);
    const Fd copy = Fd::create(temporary, 0600);
    copy.copy(0, from, 0, from.size());
    fchmod(copy.get(), (from.status().st_mode & (is_closed_to_others(from) ? 0700 : 0755)) | 0600);
    copy.sync();
    // Unlike a rename, a link never replaces. Some network disks have only the former.
    if (link(temporary.c_str(), (root_ / name).c_str()) == 0 || errno == EEXIST || has(name)) return;
    if (rename(temporary.c_str(), (root_ / name).c_str()) != 0) throw Error::from_errno("write", root_ / name);
  }

  bool get(const std::string& name, const fs::path& to) override {
    if (!has(name)) return false;
    copy_file_to(root_ / name, to);
    return true;
  }

  void remove(const std::string& name) override {
    if (unlink((root_ / name).c_str()) != 0 && errno != ENOENT) throw Error::from_errno("remove", root_ / name);
    if (std::ranges::count(name, '/') > 1) rmdir((root_ / name).parent_path().c_str());
  }

 private:
  /// Folders take the root's permissions, so whoever may write to the store may write to all of it.
  void make_shared_folder(const fs::path& folder) const {
    if (fs::exists(folder)) return;
    if (folder != root_) make_shared_folder(folder.parent_path());
    make_folders(folder);
    std::error_code made_by_another;
    fs::permissions(folder, folder == root_ ? fs::perms(0755) : fs::status(root_).permissions(), made_by_another);
  }

  fs::path root_;
};

}  // namespace

std::unique_ptr<Store> folder_store(const fs::path& root) { return std::make_unique<FolderStore>(full_path(root)); }

}  // namespace envship::store

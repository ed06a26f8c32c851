#include "cache/cache.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <set>

#include "base/hash.hpp"
#include "base/report.hpp"
#include "base/secrets.hpp"
#include "base/walk.hpp"
#include "cache/layout.hpp"

namespace envship::cache {
namespace {

/// Raised whenever envship would make a different item from the same input.
constexpr int generation = 4;
/// Items are dated to this second, so that any later write to one shows.
constexpr time_t item_time = 1'000'000'000;

fs::path memo_path(const std::string& key) {
  return root() / "memos" / (key.starts_with(lasting_mark) ? key : std::format("{}-{}", generation, key));
}

/// 0 for a folder, and nothing for a file that is gone or has been written to.
std::optional<std::uint64_t> size_if_untouched(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  if (S_ISDIR(status.st_mode)) return 0;
  return status.st_mtim.tv_sec == item_time ? std::optional(status.st_size) : std::nullopt;
}

fs::path shared_folder() { return std::format("{}/envship-build-{}", variable("TMPDIR").value_or("/tmp"), geteuid()); }

struct Used {
  std::mutex mutex;
  std::set<std::string, std::less<>> items;
  std::atomic<bool> has_grown = false;
};

Used& used() {
  static Used instance;
  return instance;
}

void note_use(std::string_view name) {
  const std::scoped_lock lock(used().mutex);
  used().items.emplace(name);
}

}  // namespace

std::optional<Json> read_memo(const fs::path& path) {
  const auto [checksum, text] = cut(try_read_file(path).value_or(""), "\n");
  if (checksum != to_hex(fast_hash(text))) return std::nullopt;
  return Json::parse(text);
}

std::uint64_t disk_size(const fs::path& path) {
  std::error_code gone;
  if (!fs::is_directory(path)) return fs::is_regular_file(path) ? fs::file_size(path, gone) : 0;
  return std::ranges::fold_left(walk(path) | std::views::transform(&Found::size), 0ULL, std::plus());
}

Fd gate(int operation) {
  Fd file(root() / "gate", O_RDWR | O_CREAT, 0600);
  file.lock(operation);
  return file;
}

void note_growth(const fs::path& added) {
  used().has_grown = true;
  Fd(root() / tally_name, O_WRONLY | O_CREAT | O_APPEND, 0600).write(std::format("\n+{}", disk_size(added)));
}

bool has_grown() { return used().has_grown; }

fs::path chosen_folder() {
  fs::path chosen = shared_folder();
  if (const auto home = variable("HOME"); home && access(home->c_str(), W_OK) == 0)
    chosen = fs::path(*home) / ".cache/envship";
  if (const auto base = variable("XDG_CACHE_HOME")) chosen = fs::path(*base) / "envship";
  return full_path(variable("ENVSHIP_CACHE_DIR").value_or(chosen));
}

const fs::path& root() {
  static const fs::path folder = [] {
    const fs::path chosen = chosen_folder();
    make_folders(chosen.parent_path());
    make_folders(chosen, 0700);
    if (chosen == shared_folder() && Fd(chosen, O_RDONLY | O_NOFOLLOW).status().st_uid != geteuid()) {
      throw Error("the build cache {} belongs to another user", chosen).hint("set ENVSHIP_CACHE_DIR");
    }
    for (const auto* part : {"memos", "items", "tmp"}) make_folders(chosen / part, 0700);
    if (!fs::exists(chosen / mark_name)) write_file(chosen / mark_name, "");
    return fs::canonical(chosen);
  }();
  return folder;
}

const TempFolder& scratch() {
  static const TempFolder folder = [] {
    const Fd registering = gate(LOCK_SH);
    return TempFolder(root() / "tmp");
  }();
  return folder;
}

fs::path item(std::string_view name) { return root() / "items" / name; }

fs::path downloads_of(std::string_view tool) {
  const fs::path folder = root() / tool;
  if (mkdir(folder.c_str(), 0700) == 0) write_file(root() / std::format("{}-{}", mark_name, tool), "");
  return folder;
}

std::optional<Json> recall(const std::string& key) {
  std::ignore = scratch();
  const fs::path path = memo_path(key);
  const Fd in_use = gate(LOCK_SH);
  auto stored = read_memo(path);
  if (!stored) return std::nullopt;
  if (const std::string name = stored->at("item"); !name.empty()) {
    if (size_if_untouched(item(name)) != stored->at("size").get<std::uint64_t>()) return std::nullopt;
    note_use(name);
  }
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return std::move(stored->at("value"));
}

void remember(const std::string& key, const Json& value, std::string_view item_name) {
  const std::uint64_t size = item_name.empty() ? 0 : size_if_untouched(item(item_name)).value_or(0);
  note_use(item_name);
  const std::string text = to_text({{"value", value}, {"item", item_name}, {"size", size}});
  const fs::path made = scratch().fresh();
  write_file(made, to_hex(fast_hash(text)) + "\n" + text, 0600);
  move_into_place(made, memo_path(key));
}

void forget(const std::string& key) { unlink(memo_path(key).c_str()); }

Json memo(const std::string& key, const std::function<Json()>& compute) {
  if (auto known = recall(key)) return *std::move(known);
  Json value = compute();
  // What is read from a lock may have a login in an address.
  if (const std::string text = to_text(value); !text.contains("://") || without_credentials(text) == text)
    remember(key, value);
  return value;
}

fs::path keep(const fs::path& made, std::string_view name) {
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {item_time, 0}}};
  utimensat(AT_FDCWD, made.c_str(), times.data(), 0);
  // Whatever the umask: a store copies an item's permissions, and nodes run as other users.
  const bool runs = (fs::status(made).permissions() & fs::perms::owner_exec) != fs::perms::none;
  chmod(made.c_str(), runs ? 0755 : 0644);
  note_growth(made);
  const Fd in_use = gate(LOCK_SH);
  move_into_place(made, item(name));
  return item(name);
}

fs::path item_for(const std::string& key, std::string_view name, const std::function<void(const fs::path&)>& make,
                  Checked checked) {
  const auto checksum_of = [&](const fs::path& file) {
    return checked == Checked::by_cache ? to_hex(fast_hash(Fd(file))) : "";
  };
  if (const auto known = recall(key)) {
    if (*known == checksum_of(item(name))) return item(name);
    report::warn(std::format("the cached file {} is damaged; making it again", item(name)));
  }
  const fs::path made = scratch().fresh();
  make(made);
  const std::string checksum = checksum_of(made);
  keep(made, name);
  remember(key, checksum, name);
  return item(name);
}

Fd lock_key(const std::string& key) {
  Fd file(memo_path(key).native() + ".lock", O_RDWR | O_CREAT, 0600);
  file.lock(LOCK_EX);
  return file;
}

bool discard(const fs::path& file) { return is_inside(file, root() / "items") && unlink(file.c_str()) == 0; }

std::string lasting(const std::string& key) { return std::string(lasting_mark) + key; }

void finish_building() {
  const std::scoped_lock lock(used().mutex);
  const Fd registering = gate(LOCK_SH);
  write_file(scratch().path() / uses_name, join({std::from_range, used().items}, "\n"));
}

}  // namespace envship::cache

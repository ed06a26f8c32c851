#include "runs/record.hpp"

#include <unistd.h>

namespace envship::runs {
namespace {

constexpr std::string_view id_prefix = "envship-";
constexpr std::chrono::days kept_for(30);

/// Unlike flock's, such a lock says which process holds it.
struct flock whole_file() { return {.l_type = F_WRLCK, .l_whence = SEEK_SET}; }

fs::path note_for(const fs::path& root, const std::string& submission) { return root / ("last-of-" + submission); }

std::optional<RunFolder> unended_run_in(const fs::path& note) {
  const RunFolder run(note.parent_path() / try_read_file(note).value_or(""));
  const Json record = Json::parse(try_read_file(run.record_file()).value_or(""), nullptr, false);
  return record.is_object() && record.value("outcome", "").empty() ? std::optional(run) : std::nullopt;
}

}  // namespace

Record RunFolder::read() const {
  const Json stored = Json::parse(read_file(record_file()), nullptr, false);
  if (!stored.is_object()) throw Error("the record of run {} is damaged", id()).hint("remove {}", path_);
  if (stored.value("format", 0) != record_format)
    throw Error("a newer envship has recorded run {}", id()).hint("upgrade envship");
  return stored;
}

void RunFolder::write(const Record& record) const {
  write_file(path_ / "run.json.new", to_text(record), 0600);
  fs::rename(path_ / "run.json.new", record_file());
}

Fd RunFolder::try_to_keep() const {
  Fd lock(path_ / "lock", O_RDWR | O_CREAT, 0600);
  const struct flock range = whole_file();
  if (fcntl(lock.get(), F_SETLK, &range) == 0) return lock;
  if (errno != EAGAIN && errno != EACCES) throw Error::from_errno("lock", lock.path());
  return {};
}

std::optional<pid_t> RunFolder::keeper() const {
  const Fd lock = Fd::try_open(path_ / "lock");
  struct flock range = whole_file();
  if (!lock || fcntl(lock.get(), F_GETLK, &range) != 0 || range.l_type == F_UNLCK) return std::nullopt;
  return range.l_pid;
}

bool is_run_id(std::string_view id) {
  return id.starts_with(id_prefix) && id.size() == id_prefix.size() + 12 &&
         id.find_first_not_of("0123456789abcdef", id_prefix.size()) == std::string_view::npos;
}

RunFolder History::create(const std::string& id) const {
  make_folders(root_ / id, 0700);
  return RunFolder(root_ / id);
}

RunFolder History::find(const std::string& id) const {
  RunFolder run(root_ / id);
  if (is_run_id(id) && fs::exists(run.record_file())) return run;
  throw Error("this machine has no record of a run {}", id)
      .hint("`envship run list --here` shows those that you have submitted from it in the last {} days",
            kept_for.count());
}

std::vector<RunFolder> History::all() const {
  std::vector<RunFolder> runs;
  for (const fs::path& path : list_folder(root_)) {
    if (is_run_id(path.filename().native())) runs.emplace_back(path);
  }
  return runs;
}

void History::forget_old_runs() const {
  for (const fs::path& note : list_folder(root_)) {
    // One that is empty is just being written.
    const bool is_note =
        note.native().starts_with(note_for(root_, "").native()) && is_run_id(try_read_file(note).value_or(""));
    if (is_note && !unended_run_in(note)) remove_tree(note);
  }
  for (const RunFolder& run : all()) {
    std::error_code failure;
    const auto written = fs::last_write_time(run.record_file(), failure);
    if (!failure && fs::file_time_type::clock::now() - written > kept_for && !run.keeper()) remove_tree(run.path());
  }
}

void History::note_submission(const std::string& submission, const std::string& id) const {
  write_file(note_for(root_, submission), id, 0600);
}

std::optional<std::string> History::run_in_doubt(const std::string& submission) const {
  const auto run = unended_run_in(note_for(root_, submission));
  if (!run || run->keeper()) return std::nullopt;
  const Record record = run->read();
  const bool is_in_doubt = !record.has_ended() && (!record.is_accepted() || record.was_given_up());
  return is_in_doubt ? std::optional(record.id) : std::nullopt;
}

}  // namespace envship::runs

#include "runs/log.hpp"

#include <linux/falloc.h>
#include <unistd.h>

#include "base/report.hpp"

namespace envship::runs {
namespace {

constexpr std::uint64_t kept_of_log = 256'000'000;
constexpr std::uint64_t log_step = 1 << 20;

std::uint64_t start_of_kept(std::uint64_t size) { return size - std::min(size, kept_of_log); }

}  // namespace

LogWriter::LogWriter(const fs::path& file) : file_(file, O_WRONLY | O_CREAT | O_APPEND, 0600) {}

void LogWriter::append(std::string_view bytes) {
  try {
    file_.write(bytes);
  } catch (const Error& error) {
    if (!std::exchange(has_warned_, true)) report::warn(std::format("{}; the run's log will have a gap", error.what()));
  }
  since_trimmed_ += bytes.size();
  if (since_trimmed_ < log_step) return;
  since_trimmed_ = 0;
  // A hole leaves every offset as it was, for those who are reading. It ends well before the part that they read.
  if (const std::uint64_t end = start_of_kept(size()); end > 16 * log_step)
    fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, end - (16 * log_step));
}

void LogWriter::cut_back_to(std::uint64_t size) const {
  if (size < this->size() && ftruncate(file_.get(), size) != 0) throw Error::from_errno("shorten", file_.path());
}

void LogReader::show_new(const Sink& sink) {
  for (std::uint64_t size = 0; offset_ < (size = file_.size());) {
    throw_if_interrupted();
    if (offset_ < start_of_kept(size)) {
      report::warn(std::format("only the last {} of the log are kept", human_size(kept_of_log)));
      offset_ = start_of_kept(size);
    }
    const std::string bytes = file_.read(offset_, std::min(size - offset_, log_step));
    offset_ += bytes.size();
    sink(bytes);
  }
}

std::string LogReader::last(std::size_t bytes) const {
  const std::uint64_t size = file_.size();
  return file_.read(size - std::min<std::uint64_t>(size, bytes), std::min<std::uint64_t>(size, bytes));
}

}  // namespace envship::runs

// One stream of a run's output, as a file. Only its end takes room on the disk, since a job may print for months.
#pragma once

#include "base/process.hpp"

namespace envship::runs {

class LogWriter {
 public:
  explicit LogWriter(const fs::path& file);

  /// A disk that is full is no reason to stop the job, so this only warns.
  void append(std::string_view bytes);
  [[nodiscard]] std::uint64_t size() const { return file_.size(); }
  void cut_back_to(std::uint64_t size) const;

 private:
  Fd file_;
  std::uint64_t since_trimmed_ = 0;
  bool has_warned_ = false;
};

class LogReader {
 public:
  explicit LogReader(const fs::path& file) : file_(file) {}

  /// Sends what has been added since the last call.
  void show_new(const Sink& sink);
  [[nodiscard]] std::string last(std::size_t bytes) const;

 private:
  Fd file_;
  std::uint64_t offset_ = 0;
};

}  // namespace envship::runs

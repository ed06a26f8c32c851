#include "installed/privacy.hpp"

#include "net/hadoop.hpp"

namespace envship::installed {
namespace {

constexpr std::string_view mark_name = ".envship-owner";

}  // namespace

bool is_closed_to_others(const fs::path& file) {
  struct stat status{};
  return stat(file.c_str(), &status) == 0 && closes_to_others(status.st_mode);
}

File owner_mark(const std::string& folder) { return File::with_text(fs::path(folder) / mark_name, net::hadoop_user()); }

bool is_owner_mark(std::string_view path) { return path.ends_with(mark_name); }

}  // namespace envship::installed

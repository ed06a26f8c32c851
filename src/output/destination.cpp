#include "output/destination.hpp"

#include <unistd.h>

#include "base/file.hpp"
#include "base/parallel.hpp"
#include "base/walk.hpp"

namespace envship::output {
namespace {

void flush_to_disk(const fs::path& path) {
  constexpr std::size_t most_flushed_singly = 500;
  if (!is_folder(path)) return Fd(path).sync();
  const std::vector<Found> files = walk(path);
  if (files.size() > most_flushed_singly) {
    if (syncfs(Fd(path).get()) != 0) throw Error::from_errno("write", path);
    return;
  }
  concurrent_for(files.size(), 8, [&](std::size_t i) {
    if (S_ISREG(files[i].mode)) Fd(path / files[i].path).sync();
  });
  Fd(path).sync();
}

}  // namespace

void require_replaceable(const fs::path& path, const std::vector<fs::path>& inputs) {
  std::error_code absent;
  const fs::file_status status = fs::status(path, absent);
  if (!fs::exists(status)) return;
  // /dev/stdout is a link, which may lead to a plain file.
  const bool is_stream = path.parent_path() == "/dev" || is_inside(fs::canonical(path.parent_path()), "/proc");
  if (fs::is_other(status) || is_stream)
    throw Error("{} is a device or a pipe, and the output would replace it", path).hint("name a file");
  const fs::path real = fs::canonical(path);
  for (const fs::path& input : inputs) {
    if (!input.empty() && is_inside(fs::weakly_canonical(input, absent), real))
      throw Error("the output would replace {}, which it is made from", input).hint("choose another name for it");
  }
}

void put_in_place(const fs::path& made, const fs::path& path) {
  if (fs::exists(path)) flush_to_disk(made);
  move_into_place(made, path);
}

}  // namespace envship::output

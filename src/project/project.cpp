#include "project/project.hpp"

#include "base/hash.hpp"
#include "base/process.hpp"
#include "cache/cache.hpp"
#include "environment/user_code.hpp"

namespace envship::project {
namespace {

constexpr std::string_view scanner =
#include "project/read_modules.py.inc"
    ;

constexpr std::uint64_t largest_job = 2'000'000'000;

Package package_of(const fs::path& folder, const Strings& paths) {
  std::vector<File> files;
  Strings visited;
  for (const auto& path : paths) add_user_code(files, folder / path, path, visited);
  const auto size = std::ranges::fold_left(files | std::views::transform(&File::size), 0ULL, std::plus());
  if (size > largest_job) {
    throw Error("the job's own files come to {}, and {} is the limit", human_size(size), human_size(largest_job))
        .hint("move data such as {} out of the job's packages, and read it from storage",
              std::ranges::max(files, {}, &File::size).path);
  }
  return Package::of({.name = "job", .origin = "files"}, std::move(files));
}

/// The paths, relative to the job's folder, that a pattern names. It is tried there, then in the working folder.
Strings expand(const std::string& pattern, const fs::path& folder) {
  for (const fs::path& base : {folder, fs::current_path()}) {
    const auto matches = expand_glob(base / pattern);
    if (matches.empty()) continue;
    Strings paths;
    for (const fs::path& match : matches) {
      const fs::path path = full_path(match);
      if (!is_inside(path, folder) || path == folder) {
        throw Error("--include {} is not inside the job's folder, {}", pattern, folder)
            .hint("move or link it there, or use Spark's --files");
      }
      paths.push_back(path.lexically_relative(folder));
    }
    return paths;
  }
  throw Error("--include {} matches nothing in {}", pattern, folder)
      .hint("give a path or a glob relative to the job's folder");
}

}  // namespace

Package whole_folder(const fs::path& folder) {
  std::vector<File> files;
  for (const Found& found : walk(folder)) {
    if (!S_ISLNK(found.mode)) files.push_back(File::found(found, folder));
  }
  return Package::of({.name = "job", .origin = "files"}, std::move(files));
}

Project read_project(const fs::path& script, const Strings& include, const Interpreter& python) {
  const fs::path folder = script.parent_path();
  const auto code_of = [&](const Scan& scan, Strings paths = {}) {
    paths.append_range(scan.local);
    paths.push_back(script.filename());
    return package_of(folder, paths);
  };
  const std::string key = key_of("job", script.native(), python.library, scanner);
  const Json known = cache::recall(key).value_or(Json::object());
  Project job{.script = script, .scan = known.value("scan", Scan())};
  job.code = code_of(job.scan);
  const auto has_appeared = [&](const std::string& path) { return stamp_of(folder / path) != 0; };
  if (known.value("fingerprint", "") != job.code.fingerprint || std::ranges::any_of(job.scan.absent, has_appeared)) {
    const Command scan{
        .arguments = {python.host, "-I", "-S", "-B", "-Wignore", "-c", std::string(scanner), script.filename()},
        .folder = folder};
    job.scan = Json::parse(run_or_throw(scan, std::format("read {}", script)));
    job.code = code_of(job.scan);
    cache::remember(key, {{"scan", job.scan}, {"fingerprint", job.code.fingerprint}});
  }
  Strings included;
  for (const auto& pattern : include) included.append_range(expand(pattern, folder));
  if (!included.empty()) job.code = code_of(job.scan, included);
  return job;
}

}  // namespace envship::project

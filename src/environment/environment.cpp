#include "environment/environment.hpp"

#include <memory>

#include "base/hash.hpp"

namespace envship {
namespace {

Kind kind_of(mode_t mode) {
  if (S_ISDIR(mode)) return Kind::folder;
  if (S_ISLNK(mode)) return Kind::link;
  return (mode & S_IXUSR) != 0 ? Kind::executable : Kind::file;
}

}  // namespace

File File::found(const Found& found, const fs::path& root) {
  return {.path = found.path,
          .kind = kind_of(found.mode),
          .size = S_ISREG(found.mode) ? found.size : 0,
          .stamp = found.stamp,
          .source = root.native() + "/" + found.path};
}

File File::copy_of(const fs::path& source, std::string path) {
  struct stat status{};
  if (stat(source.c_str(), &status) != 0) throw Error::from_errno("read", source);
  return {.path = std::move(path),
          .kind = kind_of(status.st_mode),
          .size = S_ISREG(status.st_mode) ? static_cast<std::uint64_t>(status.st_size) : 0,
          .stamp = stamp_of(status),
          .source = source};
}

File File::with_text(std::string path, std::string text, Kind kind) {
  return {.path = std::move(path), .kind = kind, .size = text.size(), .text = std::move(text)};
}

File File::link(std::string path, std::string target) {
  return {.path = std::move(path), .kind = Kind::link, .text = std::move(target)};
}

std::string File::content() const { return text ? *text : read_file(source); }

Package Package::of(PackageInfo info, std::vector<File> files, Strings prefixes) {
  if (!std::ranges::is_sorted(files, {}, &File::path)) std::ranges::stable_sort(files, {}, &File::path);
  const auto repeated = std::ranges::unique(files, {}, &File::path);
  files.erase(repeated.begin(), repeated.end());
  Key key;
  key.add(prefixes);
  for (const File& file : files) {
    key.add(file.path).add(file.stamp).add(file.text ? *file.text : file.problem).add(file.recorded_sha256);
    key.add(std::to_underlying(file.kind)).add(std::to_underlying(file.embeds)).add(file.has_bytecode);
  }
  return {.info = std::move(info),
          .fingerprint = key.hex(),
          .files = [shared = std::make_shared<std::vector<File>>(
                        std::move(files))] { return std::span<const File>(*shared); },
          .prefixes = std::move(prefixes)};
}

const Package* Environment::find(std::string_view id) const {
  const auto found = std::ranges::find(packages, id, [](const Package& package) { return package.info.id(); });
  return found == packages.end() ? nullptr : &*found;
}

std::string Environment::fingerprint() const {
  Key key;
  for (const Package& package : packages) key.add(package.fingerprint);
  return key.hex();
}

std::map<std::string, std::string> Environment::distributions() const {
  std::map<std::string, std::string> all;
  for (const Package& package : packages) all.insert_range(package.info.provides);
  return all;
}

bool Environment::remove_distribution(const std::string& distribution) {
  return std::erase_if(packages, [&](const Package& package) { return package.info.provides.contains(distribution); }) >
         0;
}

std::string normal_name(std::string_view name) { return join(split(lower(name), "-_."), "-"); }

std::string name_in(std::string_view requirement) {
  requirement = trim(requirement);
  return normal_name(requirement.substr(0, requirement.find_first_of(" \t[(<>=!~;@")));
}

std::string versions_in(std::string_view requirement) {
  const std::string target = cut(requirement, ";").first;
  const std::size_t sign = target.find_first_of("<>=!~");
  return sign == std::string::npos || target.contains('/') ? "" : join(split(target.substr(sign), " ()"), "");
}

}  // namespace envship

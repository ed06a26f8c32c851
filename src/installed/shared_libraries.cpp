// The libraries go to lib/, and the interpreter gets a DT_RPATH there, which everything that it loads inherits.
// LD_LIBRARY_PATH would do the same, but would also break the node's own tools when a job starts them.
#include "installed/shared_libraries.hpp"

#include <deque>
#include <set>

#include "base/hash.hpp"
#include "base/helpers.hpp"
#include "base/process.hpp"
#include "cache/cache.hpp"
#include "environment/elf.hpp"
#include "installed/survey.hpp"

namespace envship::installed {
namespace {

std::vector<fs::path> system_folders(const std::string& arch) {
  std::vector<fs::path> folders;
  folders.append_range(split(variable("LD_LIBRARY_PATH").value_or(""), ":"));
  for (const fs::path& file : list_folder("/etc/ld.so.conf.d")) {
    for (const auto& line : split(try_read_file(file).value_or(""), "\n")) {
      if (line.starts_with('/')) folders.emplace_back(line);
    }
  }
  folders.append_range(Strings{"/usr/lib/" + arch + "-linux-gnu", "/lib64", "/usr/lib64", "/usr/lib"});
  return folders;
}

std::optional<Elf> native_binary(const fs::path& path, const std::string& arch) {
  try {
    auto elf = read_elf(Fd(path));
    return elf && elf->arch == arch ? elf : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // `check` reports a malformed binary.
  }
}

std::string lib_as_seen_from(const File& binary) {
  return "$ORIGIN/" + fs::path("/lib").lexically_relative(fs::path("/" + binary.path).parent_path()).native();
}

void point_at(File& file, const Elf& elf, const std::string& lib) {
  Strings path = elf.search_path;
  std::erase_if(path, [](const std::string& folder) { return !folder.contains("ORIGIN"); });
  path.push_back(lib);
  const std::string key = key_of("patched", file.source, file.stamp, path);
  file.source = cache::item_for(key, key + ".elf", [&](const fs::path& made) {
    copy_file_to(file.source, made, 0755);
    run_or_throw({.arguments = {helper("bin/patchelf"), "--force-rpath", "--set-rpath", join(path, ":"), made}},
                 std::format("make {} find its libraries", file.source));
  });
}

class Collector {
 public:
  explicit Collector(Survey& survey) : survey_(survey), system_(system_folders(survey.arch)) {
    for (const Survey::Part& part : survey.parts) {
      for (const File& file : part.files) {
        if (is_shared_library_name(file.path)) in_packages_.insert(fs::path(file.path).filename());
      }
    }
  }

  Survey::Part collect() {
    for (Survey::Part& part : survey_.parts) {
      for (File& file : part.files) {
        const bool is_binary = is_shared_library_name(file.path) || file.path == survey_.python.executable;
        if (is_binary && !file.text && file.kind != Kind::folder) supply(file, part.info.name != "python");
      }
    }
    // NOLINTNEXTLINE(modernize-loop-convert): supplying one library adds others
    for (std::size_t i = 0; i < added_.size(); ++i) supply(added_[i], false);
    return {.info = {.name = "system-libraries", .origin = "files"}, .files = {added_.begin(), added_.end()}};
  }

 private:
  void supply(File& file, bool packages_count) {
    const auto elf = native_binary(file.source, survey_.arch);
    if (!elf) return;
    bool needs_lib = false;
    for (const std::string& needed : elf->needed) {
      const std::string name = fs::path(needed).filename();
      if (is_part_of_glibc(name) || is_gpu_driver(name) || (packages_count && in_packages_.contains(name))) continue;
      // No job opens a window, and this machine's X11 would tie conda's portable Python to this machine's glibc.
      if (!packages_count && name.starts_with("libX")) continue;
      needs_lib = true;
      if (!seen_.insert(name).second) continue;
      if (const auto library = find(needed, *elf, fs::path(file.source).parent_path())) {
        added_.push_back(File::copy_of(*library, "lib/" + name));
        survey_.outside.push_back(*library);
      }
    }
    const bool is_interpreter = file.path == survey_.python.executable;
    const std::string lib = lib_as_seen_from(file);
    const bool reaches_lib = !elf->has_runpath && (!is_interpreter || std::ranges::contains(elf->search_path, lib));
    if ((needs_lib || is_interpreter) && !reaches_lib) point_at(file, *elf, lib);
  }

  [[nodiscard]] std::optional<fs::path> find(const std::string& needed, const Elf& elf, const fs::path& origin) const {
    // envship's own copies of these are the newest, and run on the oldest glibc.
    if (one_of(needed, {"libstdc++.so.6", "libgcc_s.so.1", "libz.so.1"})) return helper("lib/" + needed);
    const auto expand = [&](const std::string& text) {
      return replace_all(replace_all(text, "${ORIGIN}", "$ORIGIN"), "$ORIGIN", origin.native());
    };
    auto folders = elf.search_path | std::views::transform(expand) | std::ranges::to<std::vector<fs::path>>();
    folders.append_range(system_);
    for (const fs::path& folder : folders) {
      if (const fs::path library = folder / expand(needed);
          stamp_of(library) != 0 && native_binary(library, survey_.arch))
        return library;
    }
    return std::nullopt;
  }

  Survey& survey_;
  std::vector<fs::path> system_;
  std::set<std::string> in_packages_;
  std::set<std::string> seen_;
  std::deque<File> added_;
};

}  // namespace

void let_reach_libraries(File& binary, const std::string& arch,
                         const std::function<bool(const std::string&)>& is_in_lib) {
  const auto elf = is_shared_library_name(binary.path) ? native_binary(binary.source, arch) : std::nullopt;
  if (!elf || !elf->has_runpath) return;
  const auto is_on_this_machine = [](const std::string& folder) { return is_inside(folder, cache::root()); };
  if (std::ranges::none_of(elf->needed, is_in_lib) && std::ranges::none_of(elf->search_path, is_on_this_machine))
    return;
  point_at(binary, *elf, lib_as_seen_from(binary));
}

void add_shared_libraries(Survey& survey) { survey.parts.push_back(Collector(survey).collect()); }

}  // namespace envship::installed

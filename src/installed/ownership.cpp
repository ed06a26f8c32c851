#include <unordered_map>

#include "base/parallel.hpp"
#include "environment/bytecode.hpp"
#include "installed/records.hpp"
#include "installed/survey.hpp"

namespace envship::installed {
namespace {

constexpr std::size_t nobody = -1;

class Ownership {
 public:
  Ownership(Survey& survey, std::vector<File> files)
      : survey_(survey), files_(std::move(files)), owners_(files_.size(), nobody) {
    positions_.reserve(files_.size());
    for (const auto& [i, file] : std::views::enumerate(files_)) {
      positions_[file.path] = i;
      file.embeds = Embeds::text;
    }
  }

  void claim_conda_packages() {
    const auto record_files = conda_record_files(survey_.root);
    for (auto [file, record] : std::views::zip(record_files, parallel_map(record_files, read_conda_record))) {
      const std::size_t missing = claim(record);
      if (missing > 0) {
        survey_.warnings.push_back(
            std::format("conda's record of {} names {} that {} not on disk; packing what is there", record.info.name,
                        count_of(missing, "file"), missing == 1 ? "is" : "are"));
      }
      survey_.parts.back().files.push_back(
          File::with_text("conda-meta/" + file.filename().native(), std::move(record.portable)));
    }
  }

  /// A distribution that conda installed only adds its name. Any other takes its files, from conda if need be.
  void claim_distributions() {
    const std::string site = survey_.python.site_packages() + "/";
    std::vector<const File*> unowned;
    for (const auto& [file, owner] : std::views::zip(files_, owners_)) {
      if (!file.path.starts_with(site) || !ends_with_any(file.path, {".dist-info/METADATA", ".egg-info/PKG-INFO"}))
        continue;
      const std::string folder(bundle::parent_of(file.path));
      if (folder.find('/', site.size()) != std::string::npos) continue;
      if (owner == nobody) {
        unowned.push_back(&file);
      } else {
        const auto [name, version] = cut(fs::path(folder).stem().native(), "-");
        survey_.parts[owner].info.provides[normal_name(name)] = cut(version, "-").first;
      }
    }
    for (const Record& record : parallel_map(unowned, [&](const File* metadata) { return record_beside(*metadata); })) {
      const auto replaced =
          std::ranges::find(survey_.parts, record.info.name, [](const auto& part) { return part.info.name; });
      // A name alone proves nothing: conda's tzdata is not Python's.
      const auto was_its = [&](const Record::Path& recorded) {
        const auto position = positions_.find(recorded.path);
        return position != positions_.end() &&
               std::cmp_equal(owners_[position->second], replaced - survey_.parts.begin());
      };
      if (replaced != survey_.parts.end() && replaced->info.origin == "conda" &&
          std::ranges::any_of(record.paths, was_its)) {
        survey_.warnings.push_back(std::format("pip has replaced conda's {} {} with {}; packing what is on disk",
                                               record.info.name, replaced->info.version, record.info.version));
      }
      claim(record);
    }
  }

  void deal_out() {
    survey_.parts.push_back({.info = {.name = "other-files", .origin = "files"}, .prefixes = survey_.prefixes});
    std::ranges::replace(owners_, nobody, survey_.parts.size() - 1);
    std::vector<std::size_t> counts(survey_.parts.size());
    for (const std::size_t owner : owners_) ++counts[owner];
    for (auto [part, count] : std::views::zip(survey_.parts, counts)) part.files.reserve(part.files.size() + count);
    for (auto [file, owner] : std::views::zip(files_, owners_)) survey_.parts[owner].files.push_back(std::move(file));
  }

 private:
  /// Debian's packages and old installs have no RECORD. Theirs are the modules that they name as their own.
  [[nodiscard]] Record record_beside(const File& metadata) const {
    const fs::path on_disk = fs::path(metadata.source).parent_path();
    const std::string folder(bundle::parent_of(metadata.path));
    Record record = read_wheel_record(on_disk, folder);
    if (!record.paths.empty()) return record;
    const std::string site = survey_.python.site_packages() + "/";
    Strings starts{folder + "/"};
    for (const auto& name :
         split(try_read_file(on_disk / "top_level.txt").value_or(replace_all(record.info.name, "-", "_")))) {
      starts.push_back(site + name + ".");
      // A namespace is shared with other distributions.
      if (positions_.contains(site + name + "/__init__.py")) starts.push_back(site + name + "/");
    }
    for (const File& file : files_) {
      const auto is_under = [&](const std::string& start) { return file.path.starts_with(start); };
      if (std::ranges::any_of(starts, is_under)) record.paths.push_back({.path = file.path});
    }
    return record;
  }

  /// Adds the record's package, and returns how many of its files are gone.
  std::size_t claim(const Record& record) {
    std::size_t missing = 0;
    for (const Record::Path& recorded : record.paths) {
      const std::string path = on_disk(recorded.path);
      // Bytecode that no record names was written by some run, so it would make two packs of one input differ.
      if (const auto module = module_of(path, survey_.python)) {
        if (const auto found = positions_.find(*module); found != positions_.end()) {
          files_[found->second].has_bytecode = true;
          if (!recorded.sha256.empty()) files_[found->second].bytecode_sha256 = recorded.sha256;
        }
        continue;
      }
      const auto position = positions_.find(path);
      if (position == positions_.end()) {
        std::error_code absent;
        if (!path.ends_with(".pyc") && !fs::exists(fs::symlink_status(survey_.root / recorded.path, absent))) ++missing;
        continue;
      }
      File& file = files_[position->second];
      const bool repeated = std::exchange(owners_[position->second], survey_.parts.size()) == survey_.parts.size();
      if (repeated) continue;
      if (file.path.ends_with(".py")) file.recorded_sha256 = recorded.sha256;
      // A file that is as its makers built it cannot know the prefix, however much some text in it looks like that.
      if (recorded.rewritten) {
        file.embeds = Embeds::padded_text;
      } else if (file.embeds == Embeds::text && recorded.size == file.size && !file.path.starts_with("bin/")) {
        file.embeds = Embeds::nothing;
      }
    }
    survey_.parts.push_back({.info = record.info, .prefixes = survey_.prefixes, .identity = record.url});
    return missing;
  }

  /// Some conda versions cut "python3.11" to "python3.1" in their records, and some keep the packed path.
  [[nodiscard]] std::string on_disk(const std::string& path) const {
    constexpr std::string_view cut_short = "lib/python3.1/";
    if (path.starts_with(cut_short)) return survey_.python.library + path.substr(cut_short.size() - 1);
    if (path.starts_with("python-scripts/")) return "bin/" + cut(path, "/").second;
    return path.starts_with("site-packages/") ? survey_.python.library + "/" + path : path;
  }

  Survey& survey_;
  std::vector<File> files_;
  std::vector<std::size_t> owners_;
  std::unordered_map<std::string_view, std::size_t> positions_;
};

}  // namespace

void assign_owners(Survey& survey, std::vector<File> files) {
  Ownership ownership(survey, std::move(files));
  ownership.claim_conda_packages();
  ownership.claim_distributions();
  ownership.deal_out();
}

}  // namespace envship::installed

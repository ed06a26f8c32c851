#include "output/archive.hpp"

#include "base/parallel.hpp"
#include "base/report.hpp"
#include "output/launch_files.hpp"
#include "output/py_files.hpp"
#include "output/tar.hpp"
#include "output/tar_gz.hpp"
#include "output/writers.hpp"
#include "output/zip.hpp"

namespace envship::output {
namespace {

using enum Format;

class ArchiveWriter {
 public:
  ArchiveWriter(const Environment& environment, const ArtifactSettings& settings, const fs::path& path)
      : environment_(environment),
        settings_(settings),
        path_(path),
        root_(settings.root.empty() ? "" : settings.root + "/") {}

  Statistics write() {
    if (settings_.format == tar_gz || settings_.format == parcel) {
      write_from_runs();
    } else {
      write_from_items();
    }
    return statistics_;
  }

 private:
  void count(const Package& package, const Summary& summary, const Json& embedded, bool reused) {
    statistics_.add(package, summary, reused);
    summaries_.push_back(summary);
    embedded_.insert(embedded_.end(), embedded.begin(), embedded.end());
  }

  [[nodiscard]] std::vector<Item> launcher_and_scripts() const {
    const bool movable = settings_.selection.prefix == movable_prefix();
    return launch_files(describe(environment_, summaries_),
                        movable ? std::optional<Json>(std::in_place, embedded_) : std::nullopt);
  }

  void write_from_runs() {
    const GzipSettings gzip{root_, settings_.level};
    auto runs = encode_packages(environment_.packages, environment_, settings_.selection, as_deflate_run(gzip));
    for (const auto& [package, run] : std::views::zip(environment_.packages, runs))
      count(package, run.summary, run.facts.at("embedded"), run.reused);
    runs.push_back(deflate_items(launcher_and_scripts(), gzip));
    join_runs(runs, Fd::create(path_));
  }

  /// Sorted, with the later of two packages' files, and with every folder.
  std::vector<Item> all_items() {
    auto contents = parallel_map(environment_.packages, [&](const Package& package) {
      return prepare(package, environment_, settings_.selection);
    });
    std::vector<Item> items;
    std::set<std::string> folders;
    for (const auto& [package, one] : std::views::zip(environment_.packages, contents)) {
      if (one.summary.files > 0) count(package, one.summary, embedded_prefixes(one.items), false);
      if (one.summary.files == 0) summaries_.emplace_back();
      for (const Item& item : one.items) add_folders(folders, bundle::parent_of(item.entry.path));
    }
    if (settings_.format != py_files) {
      add_folders(folders, "bin");
      contents.push_back({.items = launcher_and_scripts()});
      contents.push_back({.items = folder_items(folders)});
    }
    items.reserve(statistics_.summary.files + folders.size() + 8);
    for (Contents& one : contents | std::views::reverse)
      items.append_range(std::exchange(one.items, {}) | std::views::as_rvalue);
    std::ranges::stable_sort(items, {}, path_of);
    items.erase(std::ranges::unique(items, {}, path_of).begin(), items.end());
    return items;
  }

  void write_from_items() {
    const report::Progress progress("Packing " + count_of(environment_.packages.size(), "package"));
    std::vector<Item> items = all_items();
    const auto level = settings_.level;
    try {
      switch (settings_.format) {
        case folder: return write_folder(items, path_ / root_);
        case squashfs: return write_squashfs(items, root_, level, path_);
        case tar_zst: return write_tar(items, root_, "zstd", level, Fd::create(path_));
        case tar_bz2: return write_tar(items, root_, "bzip2", level, Fd::create(path_));
        case tar_xz: return write_tar(items, root_, "xz", level, Fd::create(path_));
        case zip:
          return write_zip(settings_.zip_links ? std::move(items) : without_links(std::move(items)),
                           {root_, level, settings_.zip64}, Fd::create(path_));
        // Python before 3.13 cannot import from a ZIP64 archive.
        case py_files:
          return write_zip(self_extracting(without_links(std::move(items)), environment_), {"", level, false},
                           Fd::create(path_));
        default: return write_tar(items, root_, "", level, Fd::create(path_));
      }
    } catch (const NeedsZip64& error) {
      throw Error("{}", error.what())
          .hint("{}", settings_.format == zip ? "leave out --no-zip-64" : "try --slim, or another format");
    }
  }

  const Environment& environment_;
  const ArtifactSettings& settings_;
  const fs::path& path_;
  std::string root_;
  Statistics statistics_;
  std::vector<Summary> summaries_;
  Json embedded_ = Json::array();
};

}  // namespace

Statistics write_archive(const Environment& environment, const ArtifactSettings& settings, const fs::path& path) {
  return ArchiveWriter(environment, settings, path).write();
}

}  // namespace envship::output

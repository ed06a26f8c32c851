#include "cli/commands.hpp"
#include "cli/inspected.hpp"

namespace envship::cli {
namespace {

using bundle::Manifest;
using bundle::PackedPackage;

Strings row_for_change(const std::string& name, const PackedPackage* before, const PackedPackage* after) {
  if (before == nullptr) return {"+", name, after->info.version};
  if (after == nullptr) return {"-", name, before->info.version};
  return {"~", name, before->info.version + " -> " + after->info.version};
}

Result package_changes(const Manifest& from, const Manifest& to) {
  std::map<std::string, std::array<const PackedPackage*, 2>> both;
  for (const auto& package : from.packages) both[package.info.id()][0] = &package;
  for (const auto& package : to.packages) both[package.info.id()][1] = &package;
  Json changes = Json::array();
  std::vector<Strings> rows;
  for (const auto& [id, pair] : both) {
    const auto [before, after] = pair;
    const std::string name = cut(id, ":").second;
    if (before != nullptr && after != nullptr && before->info.version == after->info.version &&
        before->size == after->size)
      continue;
    const auto version = [](const PackedPackage* package) {
      return package == nullptr ? Json() : Json(package->info.version);
    };
    changes.push_back({{"name", name}, {"from", version(before)}, {"to", version(after)}});
    rows.push_back(row_for_change(name, before, after));
  }
  auto moving = to.all_layers();
  std::erase_if(moving, [old = from.all_layers()](const auto& layer) {
    return std::ranges::contains(old, layer.sha256, &bundle::LayerRef::sha256);
  });
  const auto bytes = std::ranges::fold_left(moving | std::views::transform(&bundle::LayerRef::size), 0ULL, std::plus());
  return {
      {{"changes", changes}, {"new_layers", moving.size()}, {"new_bytes", bytes}, {"total_bytes", to.packed_size()}},
      table(rows) + std::format("{} would move: {} of {}\n", count_of(moving.size(), "layer"), human_size(bytes),
                                human_size(to.packed_size()))};
}

/// Each path that differs, with "+", "-" or "~".
std::map<std::string, std::string> file_changes(const ProjectFiles& from, const ProjectFiles& to) {
  std::map<std::string, std::string> changes;
  for (const auto& [path, file] : from) {
    if (!to.contains(path)) changes[path] = "-";
  }
  for (const auto& [path, file] : to) {
    if (!from.contains(path) || from.at(path).digest != file.digest) changes[path] = from.contains(path) ? "~" : "+";
  }
  return changes;
}

std::string entry_of(const Inspected& inspected) {
  if (inspected.release) return inspected.release->record.entry.value("name", "");
  return inspected.project ? inspected.project->entry.name : "";
}

Result diff(const config::Flags& flags, const std::string& old_word, const std::string& new_word) {
  if (new_word.empty()) throw UsageError("diff needs two environments");
  const bool has_release = names_release(old_word) || names_release(new_word);
  const Scripts scripts = has_release ? Scripts::are_jobs : Scripts::are_environments;
  const Inspected from = look_at(naming(flags, old_word, scripts));
  const Inspected to = look_at(naming(flags, new_word, scripts));
  Result result = package_changes(from.bundle.manifest, to.bundle.manifest);

  const std::map<std::string, std::string> words{{"+", "added"}, {"-", "removed"}, {"~", "changed"}};
  std::vector<Strings> rows;
  result.data["files"] = Json::object();
  for (const auto& [path, sign] : file_changes(from.project_files(), to.project_files())) {
    result.data["files"][path] = words.at(sign);
    rows.push_back({sign, path});
  }
  if (!rows.empty()) result.text.insert(0, table(rows) + "\n");
  if (!entry_of(from).empty() && !entry_of(to).empty() && entry_of(from) != entry_of(to)) {
    result.data["entry"] = {{"from", entry_of(from)}, {"to", entry_of(to)}};
    result.text.insert(0, std::format("The job is {} in place of {}\n\n", entry_of(to), entry_of(from)));
  }
  return result;
}

}  // namespace

void add_diff(const Subcommand& envship) {
  const auto flags = std::make_shared<config::Flags>();
  const auto words = std::make_shared<std::pair<std::string, std::string>>();
  envship.add("diff", "Show the packages and files that differ, and the bytes that would move")
      .option("old SOURCE", words->first, "A release, or anything that --env takes")
      .option("new SOURCE", words->second, "Another; beside a release, a job stands for its checkout")
      .option("--store URI", flags->store, "The store that has the releases' tags")
      .environment_options(*flags)
      .runs([=] { return diff(*flags, words->first, words->second); });
}

}  // namespace envship::cli

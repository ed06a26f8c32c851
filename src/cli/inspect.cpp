#include <set>

#include "cli/commands.hpp"
#include "cli/inspected.hpp"
#include "net/url.hpp"
#include "project/left_behind.hpp"

namespace envship::cli {
namespace {

using bundle::Manifest;
using bundle::PackedPackage;

using Infos = std::vector<const PackageInfo*>;

/// The packages that ask for this one. One that asks only through an extra counts if nothing else does.
Infos needed_by(const Manifest& manifest, const PackageInfo& wanted) {
  Infos always;
  Infos optionally;
  for (const PackageInfo& other : manifest.packages | std::views::transform(&PackedPackage::info)) {
    const auto names_it = [&](const std::string& requirement) {
      const std::string name = name_in(requirement);
      return other.origin == "conda" ? wanted.origin == "conda" && name == normal_name(wanted.name)
                                     : wanted.provides.contains(name);
    };
    auto asking = other.depends | std::views::filter(names_it);
    if (other.id() == wanted.id() || asking.empty()) continue;
    const bool through_extra =
        std::ranges::all_of(asking, [](const std::string& requirement) { return requirement.contains("extra"); });
    (through_extra ? optionally : always).push_back(&other);
  }
  return always.empty() && optionally.size() == 1 ? optionally : always;
}

void explain(const Manifest& manifest, const PackageInfo& package, std::size_t depth, std::set<std::string>& shown,
             std::string& text) {
  const Infos parents = needed_by(manifest, package);
  text += std::format("{}{}{} {}{}\n", std::string(2 * depth, ' '), depth > 0 ? "needed by " : "", package.name,
                      package.version, parents.empty() ? ", which nothing else needs" : "");
  if (!shown.insert(package.id()).second) return;
  for (const PackageInfo* parent : parents) explain(manifest, *parent, depth + 1, shown, text);
}

std::string why(const Manifest& manifest, const std::string& name) {
  std::string text;
  std::set<std::string> shown;
  for (const PackedPackage& package : manifest.packages) {
    if (normal_name(package.info.name) == normal_name(name)) explain(manifest, package.info, 0, shown, text);
  }
  if (text.empty()) throw Error("the environment has no package `{}`", name).hint("`envship inspect` lists them");
  return text;
}

/// Scanners take "pypi" and "conda" for the public package of that name, whatever repository is given beside it.
std::string package_url(const PackageInfo& info) {
  static const std::map<std::string, std::string> public_types{
      {"wheel", "pypi"}, {"conda", "conda"}, {"model", "huggingface"}};
  const bool is_public = info.source.empty() && public_types.contains(info.origin);
  std::string purl =
      std::format("pkg:{}/{}", is_public ? public_types.at(info.origin) : "generic", net::escape_path(info.name));
  if (!info.version.empty()) purl += "@" + net::escape(info.version);
  return info.source.contains("://") ? purl + "?repository_url=" + net::escape(info.source) : purl;
}

Json bill_of_materials(const Manifest& manifest) {
  Json components = Json::array();
  std::map<std::string, Strings> needs;
  for (const PackageInfo& info : manifest.packages | std::views::transform(&PackedPackage::info)) {
    const std::string purl = package_url(info);
    Json component{
        {"type", "library"}, {"bom-ref", info.id()}, {"name", info.name}, {"version", info.version}, {"purl", purl}};
    if (!info.license.empty()) component["licenses"] = {{{"license", {{"name", info.license}}}}};
    components.push_back(component);
    needs.try_emplace(info.id());
    for (const PackageInfo* parent : needed_by(manifest, info)) needs[parent->id()].push_back(info.id());
  }
  Json dependencies = Json::array();
  for (const auto& [id, others] : needs) dependencies.push_back({{"ref", id}, {"dependsOn", others}});
  const Json subject{{"type", "application"}, {"name", "environment"}, {"version", manifest.id()}};
  return {
      {"bomFormat", "CycloneDX"}, {"specVersion", "1.5"},        {"version", 1}, {"metadata", {{"component", subject}}},
      {"components", components}, {"dependencies", dependencies}};
}

Result overview(const Manifest& manifest) {
  auto packages = manifest.packages;
  std::ranges::stable_sort(packages, std::greater(), &PackedPackage::size);
  Result result{.data = Json::parse(serialize(manifest))};
  std::vector<Strings> rows{{"Package", "Version", "Size", "", "Layer", "Needed by"}};
  for (const PackedPackage& package : packages) {
    auto parents =
        needed_by(manifest, package.info) | std::views::transform(&PackageInfo::name) | std::ranges::to<Strings>();
    result.data["needed_by"][package.info.name] = parents;
    if (parents.size() > 3) parents = {parents[0], parents[1], std::format("{} more", parents.size() - 2)};
    std::string bar = "▏";
    for (std::uint64_t cell = 20 * package.size / std::max(packages[0].size, 1UL); cell > 0; --cell) bar.insert(0, "█");
    rows.push_back({package.info.name, package.info.version, std::format("{:>8}", human_size(package.size)), bar,
                    std::to_string(package.layer), join(parents, ", ")});
  }
  std::vector<Strings> layers{{"Layer", "SHA-256", "Size", "Unpacked", "Files"}};
  for (const auto& [i, layer] : std::views::enumerate(manifest.all_layers())) {
    layers.push_back({std::cmp_less(i, manifest.layers.size()) ? std::to_string(i) : "job", layer.sha256.substr(0, 12),
                      std::format("{:>8}", human_size(layer.size)),
                      std::format("{:>8}", human_size(layer.unpacked_size)), std::to_string(layer.files)});
  }
  result.text =
      std::format("Python {} for {}, glibc {} or later\n{}, {} in {}\n\n{}\n{}", manifest.python.str(), manifest.arch,
                  manifest.glibc.str(), count_of(packages.size(), "package"), human_size(manifest.packed_size()),
                  count_of(layers.size() - 1, "layer"), table(rows), table(layers));
  return result;
}

void add_project_files(Result& result, const project::Project& project) {
  Json& listed =
      result.data["project"] = {{"folder", project.place.top}, {"travels", Json::object()}, {"stays", Json::object()}};
  std::vector<Strings> travels{{"Travels", "Size", "Because"}};
  for (const project::Chosen& file : project.choice.files) {
    listed["travels"][file.path] = project::explain(file.reason);
    travels.push_back(
        {file.path, std::format("{:>8}", human_size(file.size)), std::string(project::explain(file.reason))});
  }
  std::vector<Strings> stays{{"Stays behind", "Because"}};
  for (const auto& [path, reason] : all_that_stays(project)) {
    listed["stays"][path] = project::explain(reason);
    stays.push_back({path, std::string(project::explain(reason))});
  }
  result.text += std::format("\nThe project in {}\n\n{}", project.place.top, table(travels));
  if (stays.size() > 1) result.text += "\n" + table(stays);
}

void add_release_facts(Result& result, const config::NamedRelease& release, const ProjectFiles& files) {
  const bundle::ReleaseRecord& record = release.record;
  const std::string time = iso_time(std::chrono::sys_seconds(std::chrono::seconds(record.at)));
  result.data["release"] = {{"release", record.id()},  {"uri", release.uri},    {"entry", record.entry},
                            {"commit", record.commit}, {"clean", record.clean}, {"by", record.by},
                            {"published", time},       {"spark", record.spark}, {"files", Json::array()}};
  std::vector<Strings> rows{{"File", "Size"}};
  for (const auto& [path, file] : files) {
    result.data["release"]["files"].push_back(path);
    rows.push_back({path, std::format("{:>8}", human_size(file.size))});
  }
  result.text = std::format("Release {}\nPublished {} by {}, for Spark {}\n{}\n{}", summary_of(record), time, record.by,
                            record.spark.str(), result.text, table(rows));
}

struct InspectArguments {
  config::Flags flags;
  std::string first;
  std::string why;
  bool sbom = false;
};

Result inspect(const InspectArguments& arguments) {
  const Inspected inspected = look_at(naming(arguments.flags, arguments.first, Scripts::are_jobs));
  const Manifest& manifest = inspected.bundle.manifest;
  if (arguments.sbom) return {bill_of_materials(manifest), to_text(bill_of_materials(manifest), 2) + "\n"};
  Result result = overview(manifest);
  if (!arguments.why.empty()) {
    result.text = why(manifest, arguments.why);
  } else if (inspected.release) {
    add_release_facts(result, *inspected.release, inspected.project_files());
  } else if (inspected.project) {
    add_project_files(result, *inspected.project);
  }
  return result;
}

}  // namespace

void add_inspect(const Subcommand& envship) {
  const auto arguments = std::make_shared<InspectArguments>();
  envship.add("inspect", "Show what an artifact, an environment, a release or a job's project holds")
      .option("source SOURCE", arguments->first,
              "Anything that --env takes, or a job or a release, whose files are listed too")
      .release_option(arguments->flags)
      .option("--store URI", arguments->flags.store, "The store that has the release's tag")
      .option("--why PACKAGE", arguments->why, "Show what needs this package")
      .flag("--sbom", arguments->sbom, "Print a CycloneDX bill of materials")
      .entry_options(arguments->flags)
      .project_options(arguments->flags)
      .environment_options(arguments->flags)
      .runs([=] { return inspect(*arguments); });
}

}  // namespace envship::cli

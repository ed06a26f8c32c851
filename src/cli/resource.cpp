#include "cli/client.hpp"
#include "cli/commands.hpp"

namespace envship::cli {
namespace {

struct ResourceArguments {
  Client client;
  std::string name;
  std::string type = "files";
  std::string python = "python3";
  std::string mirror;
  std::string image;
  std::string engine = "spark3";
  Strings local_paths;
  std::string resource_path;
  Strings filters;

  [[nodiscard]] std::string url() const { return "resources/" + required(name, "--name"); }
  [[nodiscard]] std::string file_url() const {
    return url() + "/" + replace_all(required(resource_path, "--resource-path"), "%2F", "/");
  }
};

Result create(const ResourceArguments& given) {
  return {given.client.call("POST", "resources",
                            {{"name", given.name},
                             {"type", given.type},
                             {"pythonEnv", {{"pythonVersion", given.python}, {"pyPiMirror", given.mirror}}},
                             {"customRuntimeImage", {{"image", given.image}, {"engine", given.engine}}}})};
}

/// --resource-path names the file for one upload, and the folder for several.
Result upload(const ResourceArguments& given) {
  std::vector<fs::path> files;
  for (const auto& pattern : given.local_paths) {
    const auto matches = expand_glob(pattern);
    if (matches.empty()) throw Error("{} matches no file", pattern);
    files.append_range(matches);
  }
  if (files.empty()) throw UsageError("--local-path is required");
  Strings paths;
  for (const fs::path& file : files) {
    if (fs::is_directory(file)) throw Error("{} is a folder", file).hint("use a glob, or `resource upload-archive`");
    const bool names_file = files.size() == 1 && !given.resource_path.empty() && !given.resource_path.ends_with('/');
    paths.push_back(names_file ? given.resource_path : (given.resource_path / file.filename()).native());
    given.client.upload(given.url() + "/" + net::escape_path(paths.back()), file);
  }
  return {{{"uploaded", paths}}};
}

Result upload_archive(const ResourceArguments& given) {
  if (given.local_paths.size() != 1) throw UsageError("give one --local-path");
  given.client.upload(given.url(), given.local_paths[0]);
  return {{{"uploaded", given.local_paths}}};
}

Result download(const ResourceArguments& given) {
  const fs::path name = fs::path(given.resource_path).filename();
  fs::path path = full_path(given.local_paths.empty() ? "." : given.local_paths.back());
  if (fs::is_directory(path)) path /= name;
  const TempFolder staging(path.parent_path());
  given.client.download(given.file_url(), Fd::create(staging.path() / "file"));
  fs::rename(staging.path() / "file", path);
  return {{{"path", path}}, path.native() + "\n"};
}

Result build_log(const ResourceArguments& given) {
  std::string text;
  std::uint64_t offset = 0;
  given.client.read_log("resource-logs/" + required(given.name, "--name") + "?", offset,
                        [&](std::string_view bytes) { text += bytes; });
  return {{{"log", text}}, text};
}

}  // namespace

void add_resource(const Subcommand& envship) {
  const auto given = std::make_shared<ResourceArguments>();
  const Subcommand resource = envship.add("resource", "Manage the server's files, environments and images");
  const auto add = [&](const std::string& name, const std::string& summary) {
    return resource.add(name, summary).option("--name NAME", given->name, "The resource");
  };
  const auto finish = [&](Subcommand command, const std::function<Result(const ResourceArguments&)>& action) {
    given->client.add_options(command).runs([=] { return action(*given); });
  };

  finish(add("create", "Create a resource")
             .option("--type TYPE", given->type, "files (the default), python-env or custom-runtime-image")
             .option("--python-version VERSION", given->python, "For a python-env, such as python3.12")
             .option("--pypi-mirror URL", given->mirror, "For a python-env, its package index")
             .option("--image REF", given->image, "For a custom-runtime-image")
             .option("--image-engine NAME", given->engine, "Recorded, and not used"),
         create);
  finish(add("upload", "Upload files; a requirements.txt builds a python-env")
             .option("--local-path PATH", given->local_paths, "A file or a glob")
             .option("--resource-path PATH", given->resource_path, "The name for one file, or the folder for several"),
         upload);
  finish(add("upload-archive", "Upload a zip or tar archive, which the server extracts")
             .option("--local-path PATH", given->local_paths, "The archive"),
         upload_archive);
  finish(add("download", "Download a file")
             .option("--resource-path PATH", given->resource_path, "The file")
             .option("--local-path PATH", given->local_paths, "Where to put it"),
         download);
  finish(add("describe", "Show a resource and its files"),
         [](auto& arguments) { return shown(arguments.client.call("GET", arguments.url())); });
  finish(resource.add("list", "List the resources").option("--filter TERM", given->filters, "Such as type[eq]files"),
         [](auto& arguments) { return shown(arguments.client.list("resources", "resources", arguments.filters)); });
  finish(add("delete", "Delete a resource that no job uses"),
         [](auto& arguments) { return Result{arguments.client.call("DELETE", arguments.url())}; });
  finish(add("delete-file", "Delete a file").option("--resource-path PATH", given->resource_path, "The file"),
         [](auto& arguments) { return Result{arguments.client.call("DELETE", arguments.file_url())}; });
  finish(add("list-events", "Show what has happened to a resource"), [](auto& arguments) {
    return shown(arguments.client.call("GET", "resource-events/" + required(arguments.name, "--name")));
  });
  finish(add("logs", "Show a python-env's build log"), build_log);
}

}  // namespace envship::cli

#include "resolve/models.hpp"

#include <future>

#include "base/hash.hpp"
#include "base/process.hpp"
#include "base/report.hpp"
#include "cache/cached_folder.hpp"
#include "resolve/micromamba.hpp"
#include "resolve/uv_tools.hpp"

namespace envship::resolve {
namespace {

constexpr std::string_view fetch_script =
#include "resolve/fetch_model.py.inc"
    ;
constexpr std::string_view hub_folder = "share/huggingface/hub";

struct Model {
  std::string name;
  std::string revision;  ///< As it was asked for.
  std::string commit;
};

Model parse_model(const std::string& text) {
  const auto [name, revision] = cut(text, "@");
  const bool is_plain = !matches_glob(name + revision, "*[!A-Za-z0-9._/-]*") && !name.contains("--");
  if (!is_plain || std::ranges::count(name, '/') > 1 || !bundle::is_safe_path(name) ||
      (text.contains('@') && !bundle::is_safe_path(revision)))
    throw Error("`{}` is not the name of a model", text).hint("write it as hf:OWNER/MODEL or hf:OWNER/MODEL@REVISION");
  return {name, revision.empty() ? "main" : revision};
}

std::string ask_hub(const Model& model, const Strings& arguments) {
  Command command{.arguments = {host_interpreter({3, 12}), "-s", "-B", "-P", "-c", std::string(fetch_script)},
                  .variables = {{"PYTHONPATH", install_tool("huggingface_hub")},
                                {"PYTHONHOME", std::nullopt},
                                {"HF_HUB_DISABLE_TELEMETRY", "1"},
                                {"HF_HUB_DISABLE_PROGRESS_BARS", "1"}}};
  command.arguments.append_range(arguments);
  const Outcome outcome = run(command);
  if (outcome.status == 0) return std::string(trim(outcome.out));
  throw Error("cannot fetch the model {} at {}\n{}", model.name, model.revision, trim(outcome.err))
      .hint("check its name and the network; a private or gated model needs HF_TOKEN, and HF_ENDPOINT names a mirror");
}

/// As with packages, a branch is looked up once, and then stays where it was until an upgrade.
std::string commit_of(const Model& model, const Request& request) {
  if (is_hex(model.revision, 40)) return model.revision;
  const std::string key = cache::lasting(
      key_of("model", model.name, model.revision, request.choices.variables.get("HF_ENDPOINT").value_or("")));
  if (request.upgrade) cache::forget(key);
  return cache::memo(key, [&] { return ask_hub(model, {"commit", model.name, model.revision}); });
}

std::map<std::string, Model> models_of(const Order& order) {
  const Request& request = order.request;
  std::map<std::string, std::string> pinned = order.description.models;
  std::map<std::string, Model> models;
  for (const auto& [text, commit] : pinned) models[parse_model(text).name] = parse_model(text);
  for (const std::string& text : request.with_models) models[parse_model(text).name] = parse_model(text);
  pinned.insert_range(request.locked_models);
  for (Model& model : models | std::views::values) {
    const auto locked = pinned.find(model.name + "@" + model.revision);
    if (locked == pinned.end() && request.must_be_locked)
      throw Error("{} does not have the model {}", order.source.str(), model.name)
          .hint("pass the same --with to `envship lock`");
    model.commit = locked != pinned.end() && !request.upgrade ? locked->second : commit_of(model, request);
    if (!bundle::is_safe_path(model.commit))
      throw Error("`{}` is not a commit of {}", model.commit, model.name).hint("lock again");
  }
  return models;
}

std::vector<File> files_of(const Model& model, const fs::path& fetched) {
  cache::verify_folder_of(fetched);
  const std::string top = std::format("{}/models--{}", hub_folder, replace_all(model.name, "/", "--"));
  // "main" is what a loader asks for when the code names no revision.
  std::vector<File> files{File::with_text(top + "/refs/main", model.commit),
                          File::with_text(top + "/refs/" + model.revision, model.commit)};
  for (const Found& found : walk(fetched))
    files.emplace_back(File::found(found, fetched)).path =
        std::format("{}/snapshots/{}/{}", top, model.commit, found.path);
  return files;
}

Package package_of(const Model& model, const std::string& runtime) {
  const std::string key = key_of("model's files", model.name, model.commit, runtime, fetch_script);
  const fs::path fetched = cache::folder_for(key, "model", [&](const fs::path& folder) {
    const report::Progress progress("Fetching " + model.name);
    ask_hub(model, {"fetch", model.name, model.commit, folder, runtime});
  });
  const auto read =
      std::async(std::launch::deferred, [=] { return Package::of({}, files_of(model, fetched)); }).share();
  return {.info = {.name = model.name, .version = model.commit, .origin = "model"},
          .fingerprint = key_of(key, model.revision),
          .files = [read] { return read.get().files(); }};
}

}  // namespace

void add_models(Resolved& resolved, const Order& order) {
  Environment& environment = resolved.environment;
  for (const Model& model : models_of(order) | std::views::values) {
    if (order.request.modules_only)
      throw Error("a zip of modules cannot carry the model {}", model.name)
          .hint("choose another format, or load the model from a store");
    resolved.lock.models[model.name + "@" + model.revision] = model.commit;
    if (order.request.lock_only) continue;
    std::erase_if(environment.packages, [&](const Package& old) { return old.info.id() == "model:" + model.name; });
    environment.packages.push_back(
        package_of(model, environment.distributions().contains("onnxruntime") ? "onnx" : ""));
    // The libraries would otherwise ask the hub for a newer commit, and try to write it into a tree that is read-only.
    environment.variables["HF_HUB_OFFLINE"] = "1";
    for (const auto* name : {"HF_HUB_CACHE", "SENTENCE_TRANSFORMERS_HOME"})
      environment.variables[name] = std::format("{}/{}", bundle::placeholder, hub_folder);
  }
}

}  // namespace envship::resolve

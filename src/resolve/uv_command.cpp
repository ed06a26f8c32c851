#include "resolve/uv_command.hpp"

#include <unistd.h>

#include "base/hash.hpp"
#include "base/helpers.hpp"
#include "base/machine.hpp"
#include "base/secrets.hpp"
#include "cache/cache.hpp"

namespace envship::resolve {
namespace {

/// Any other of uv's variables may change what it picks, also one that a later uv gains.
bool leaves_result_alone(std::string_view name) {
  return contains_any(name, {"CACHE", "CONCURRENT", "HTTP_", "PROGRESS", "LINK_MODE", "CERTS", "TLS", "RECURSION",
                             "USERNAME", "PASSWORD", "TOKEN", "OFFLINE", "INSECURE", "UV_TOOL"});
}

/// The text of each file from which uv may take settings.
std::string settings_text(const fs::path& start) {
  std::string text;
  for (fs::path folder = start;; folder = folder.parent_path()) {
    text += try_read_file(folder / "uv.toml").value_or("");
    if (const auto project = try_read_file(folder / "pyproject.toml"); project && project->contains("uv"))
      text += *project;
    if (!folder.has_relative_path()) break;
  }
  for (const fs::path& file : {settings_folder() / "uv/uv.toml", fs::path("/etc/uv/uv.toml"),
                               fs::path(variable("UV_CONFIG_FILE").value_or(""))})
    text += try_read_file(file).value_or("");
  return text;
}

}  // namespace

Command uv_command(const Strings& arguments, const Indexes& indexes) {
  Command command{.arguments = {helper("bin/uv"), "--color=never", "--no-progress", "--no-python-downloads"},
                  .variables = indexes.variables()};
  command.arguments.append_range(arguments);
  for (const auto* name : {"VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONHOME", "PYTHONPATH", "UV_COMPILE_BYTECODE",
                           "UV_LINK_MODE", "UV_CONSTRAINT", "UV_OVERRIDE", "UV_EXCLUDE", "UV_BUILD_CONSTRAINT"}) {
    command.variables[name] = std::nullopt;
  }
  // The system's trust store, as pip uses: that is where a company's authority is.
  if (!variable("UV_SYSTEM_CERTS") && !variable("UV_NATIVE_TLS")) command.variables["UV_SYSTEM_CERTS"] = "true";
  const bool has_cache = variable("UV_CACHE_DIR") || variable("XDG_CACHE_HOME") ||
                         access(variable("HOME").value_or("").c_str(), W_OK) == 0;
  if (!has_cache) command.variables["UV_CACHE_DIR"] = cache::downloads_of("uv");
  return command;
}

Strings target_arguments(const std::string& host, const Platform& target) {
  // uv knows no tag between these.
  const int glibc = target.glibc[1];
  int tag = std::min(glibc, 40);
  if (glibc < 31) tag = glibc < 28 ? 17 : 28;
  return {"--python=" + host, std::format("--python-platform={}-manylinux_2_{}", target.arch, tag)};
}

fs::path scratch_file(std::string_view name, std::string_view text) {
  const fs::path folder = cache::scratch().fresh();
  make_folders(folder, 0700);
  write_file(folder / name, text, 0600);
  return folder / name;
}

std::string uv_settings_key(const fs::path& folder) {
  std::string text = settings_text(folder);
  for (const auto& [name, value] : Environ::of_process().all()) {
    if (name.starts_with("UV_") && !leaves_result_alone(name)) text += std::format("\n{}={}", name, value);
  }
  return key_of(without_credentials(text));  // A token that has been renewed is no reason for new versions.
}

bool uv_settings_name_links(const fs::path& folder) { return settings_text(folder).contains("find-links"); }

}  // namespace envship::resolve

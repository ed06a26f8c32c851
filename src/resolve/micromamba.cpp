#include "resolve/micromamba.hpp"

#include "base/environ.hpp"
#include "base/hash.hpp"
#include "base/helpers.hpp"
#include "base/machine.hpp"
#include "base/report.hpp"
#include "base/secrets.hpp"
#include "cache/cached_folder.hpp"
#include "document/documents.hpp"
#include "installed/records.hpp"
#include "resolve/indexes.hpp"

namespace envship::resolve {
namespace {

Strings conda_settings_files() {
  const std::string home = variable("HOME").value_or("");
  return {variable("CONDARC").value_or(""), variable("MAMBARC").value_or(""), home + "/.condarc",   home + "/.mambarc",
          home + "/.conda/.condarc",        home + "/.config/conda/.condarc", "/etc/conda/.condarc"};
}

bool has_own_tls_setting() {
  return variable("CONDA_SSL_VERIFY") || variable("MAMBA_SSL_VERIFY") ||
         std::ranges::any_of(conda_settings_files(),
                             [](const auto& file) { return try_read_file(file).value_or("").contains("ssl_verify"); });
}

Command create_command(const CondaRequest& request, const fs::path& prefix) {
  // Specs and channels may hold tokens, so they go through a private file.
  const fs::path list = cache::scratch().fresh(request.is_explicit ? ".txt" : ".yml");
  const Json document{{"channels", request.channels}, {"dependencies", request.specs}};
  write_file(list, request.is_explicit ? "@EXPLICIT\n" + join(request.specs, "\n") + "\n" : to_text(document), 0600);
  Command command{.arguments = {helper("bin/micromamba"), "create", "--yes", "--no-pyc", "--prefix", prefix, "--file",
                                list, "--platform", request.platform.conda_subdir()},
                  .variables = {{"CONDA_OVERRIDE_GLIBC", request.platform.glibc.str()},
                                {"CONDA_OVERRIDE_ARCHSPEC", request.platform.arch},
                                {"MAMBA_REGISTER_ENVS", "false"},
                                {"PYTHONHOME", std::nullopt}}};
  // A prefix is made of hard links, so damage to one is damage to micromamba's own cache.
  command.arguments.append_range(Strings{"--safety-checks", "enabled", "--extra-safety-checks"});
  if (!variable("MAMBA_ROOT_PREFIX")) command.variables["MAMBA_ROOT_PREFIX"] = cache::downloads_of("conda");
  // The builder's GPU says nothing about the nodes.
  if (!variable("CONDA_OVERRIDE_CUDA")) command.variables["CONDA_OVERRIDE_CUDA"] = "";
  const Indexes pip = Indexes::from_pip_settings();
  if (!has_own_tls_setting()) {
    // Left to itself, micromamba trusts only conda's bundle, which lacks a company's own authority.
    const auto named = variable("REQUESTS_CA_BUNDLE").or_else([] { return variable("SSL_CERT_FILE"); });
    const std::string store = named.value_or(system_certificates().value_or(helper("share/cacert.pem")));
    command.variables["MAMBA_SSL_VERIFY"] = pip.certificate.empty() ? store : pip.certificate;
  }
  if (!pip.proxy.empty()) command.variables.insert({{"https_proxy", pip.proxy}, {"http_proxy", pip.proxy}});
  return command;
}

[[noreturn]] void throw_explained(const Outcome& outcome) {
  Strings said = lines(outcome.err);
  const bool retried = outcome.err.contains("Retrying in");
  std::erase_if(said, [](const std::string& line) {
    return line.contains("Retrying in") || line.starts_with("critical libmamba Could not solve");
  });
  std::string cause(
      trim(replace_all(replace_all(join(said, "\n"), "error    libmamba ", ""), "critical libmamba ", "")));
  cause = trim(cut(cause, "If you run into this error").first);
  // A channel that could not be reached looks empty to the solver.
  if (retried && cause.contains("Could not solve")) cause = "the channel's index could not be downloaded";
  if (contains_any(cause, {"status: 401", "status: 403", "response: 401", "response: 403"})) {
    throw Error("authentication with the conda channel failed\n{}", cause)
        .hint("check the token or password in .condarc");
  }
  Error error("cannot create the conda environment\n{}", cause);
  if (cause.contains("No space left")) throw std::move(error).hint("free some space, or move ENVSHIP_CACHE_DIR");
  if (cause.contains("Could not solve"))
    throw Unsolvable(std::move(error).hint("check the names, and loosen the versions above"));
  throw std::move(error).hint("check the network and the disk; .condarc can name a mirror of conda-forge");
}

/// Whether solving again would pick the packages that the prefix has.
bool is_up_to_date(const fs::path& prefix, const CondaRequest& request) {
  if (request.is_explicit) return true;
  Command solve = create_command(request, cache::scratch().fresh());
  solve.arguments.append_range(Strings{"--dry-run", "--json"});
  const Json plan = Json::parse(run(solve).out, nullptr, false);
  const Json& packages = at_path(plan, "/actions/LINK");
  return packages.size() == installed::conda_record_files(prefix).size() &&
         std::ranges::all_of(packages, [&](const Json& package) {
           return fs::exists(prefix / std::format("conda-meta/{}-{}-{}.json", package.value("name", ""),
                                                  package.value("version", ""), package.value("build", "")));
         });
}

}  // namespace

std::string key_for(const CondaRequest& request) {
  Key key;
  key.add("conda prefix").add(request.specs).add(without_credentials(join(request.channels, " ")));
  key.add(request.platform.str());
  for (const auto* name : {"CONDA_OVERRIDE_CUDA", "CONDA_OVERRIDE_LINUX"}) key.add(variable(name).value_or(""));
  // Those of conda's settings that choose channels or packages. They may be variables, or stand in any of its files.
  Strings settings;
  for (const auto& [name, value] : Environ::of_process().all()) {
    if (starts_with_any(name, {"CONDA_", "MAMBA_"}) && contains_any(name, {"CHANNEL", "PINNED"}))
      settings.push_back(name + "=" + value);
  }
  for (const std::string& file : conda_settings_files()) settings.push_back(try_read_file(file).value_or(""));
  return key.add(without_credentials(join(settings, " "))).hex();
}

fs::path create_conda_prefix(const CondaRequest& request) {
  const std::string key = key_for(request);
  if (const auto known = request.upgrade ? cache::known_folder(key) : std::nullopt) {
    if (!is_up_to_date(*known, request)) cache::forget(key);
  }
  return cache::folder_for(key, "conda", [&](const fs::path& prefix) {
    const bool brief = !request.is_explicit && request.specs.size() <= 3;
    const report::Progress progress("Installing " +
                                    (brief ? request.specs.at(0) : count_of(request.specs.size(), "conda package")));
    if (const Outcome outcome = run(create_command(request, prefix)); outcome.status != 0) throw_explained(outcome);
  });
}

Strings interpreter_specs(const std::string& python) { return {"python=" + python, "libstdcxx-ng"}; }

fs::path host_interpreter(const Version& python) {
  const CondaRequest request{.specs = interpreter_specs(python.series().str()),
                             .platform = {.arch = host_arch(), .glibc = {2, 17}}};
  return create_conda_prefix(request) / ("bin/python" + python.series().str());
}

fs::path any_host_interpreter() {
  const auto own = find_program("python3");
  return own ? *own : host_interpreter({3, 12});
}

}  // namespace envship::resolve

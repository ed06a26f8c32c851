#include "launcher/activation.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/machine.hpp"
#include "launcher/node_cache.hpp"

namespace envship::launcher {
namespace {

void set(const std::string& name, const std::string& value) { setenv(name.c_str(), value.c_str(), 1); }

bool readable(const fs::path& path) { return access(path.c_str(), R_OK) == 0; }

/// Adds folders to a list such as PATH, without repeating any when a job starts the launcher again.
void extend(const std::string& name, const Strings& before, const Strings& after) {
  Strings folders;
  for (const Strings& part : {before, split(variable(name).value_or(""), ":"), after}) {
    for (const auto& folder : part) {
      if (!std::ranges::contains(folders, folder)) folders.push_back(folder);
    }
  }
  set(name, join(folders, ":"));
}

/// The node's trust store comes first, because that is where a company's own authority is.
void find_certificates(const fs::path& prefix) {
  if (variable("SSL_CERT_FILE")) return;
  const fs::path bundle = system_certificates().value_or(prefix / "ssl/cacert.pem");
  if (readable(bundle)) set("SSL_CERT_FILE", bundle);
}

void find_system_data(const fs::path& prefix) {
  extend("TERMINFO_DIRS", {}, {prefix / "share/terminfo", "/etc/terminfo", "/lib/terminfo", "/usr/share/terminfo"});
  if (!variable("TZDIR") && !readable("/usr/share/zoneinfo")) set("TZDIR", prefix / "share/zoneinfo");
}

/// numba, matplotlib and model hubs write under the home folder, which a container often lacks.
void provide_home() {
  if (const auto home = variable("HOME"); home && access(home->c_str(), W_OK) == 0) return;
  const auto scratch = scratch_folder();
  if (!scratch) return;
  // A read-only home may still hold credentials, so it stays, and only the caches move.
  const auto home = variable("HOME");
  if (!home || !readable(*home) || one_of(*home, {"/", "/home", "/home/"})) set("HOME", *scratch);
  for (const auto* name : {"XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"}) {
    if (!variable(name)) set(name, *scratch / ".cache");
  }
}

}  // namespace

void activate(const bundle::Manifest& manifest, const fs::path& prefix) {
  for (const auto* name :
       {"PYTHONHOME", "PYTHONPLATLIBDIR", "PYTHONPYCACHEPREFIX", "PYTHONEXECUTABLE", "VIRTUAL_ENV"}) {
    unsetenv(name);
  }
  set("PYTHONNOUSERSITE", "1");
  if (!variable("PATH")) set("PATH", "/usr/local/bin:/usr/bin:/bin");
  for (const auto& [name, packed] : manifest.variables) {
    const std::string value = replace_all(packed, bundle::placeholder, prefix.native());
    if (one_of(name, {"PATH", "PYTHONPATH", "LD_LIBRARY_PATH"})) {
      extend(name, split(value, ":"), {});
    } else if (name != "SSL_CERT_FILE" || !variable(name)) {
      set(name, value);
    }
  }
  extend("PATH", {prefix / "bin"}, {});
  find_certificates(prefix);
  find_system_data(prefix);
  provide_home();
}

void expose_job(const bundle::Manifest& manifest, const fs::path& job) {
  auto settings = manifest.variables;
  // After Spark's own entries, so that the cluster's pyspark wins.
  extend("PYTHONPATH", {}, {full_path(job / settings["ENVSHIP_JOB_FOLDER"]), job});
  set("ENVSHIP_MOUNT", job);
  if (readable(job / "nltk_data")) extend("NLTK_DATA", {job / "nltk_data"}, {});
  for (const fs::path folder : split(settings["ENVSHIP_LINK_INTO"], ":")) {
    for (const fs::path& file : list_folder(job)) {
      if (file.filename() != ".envship") std::ignore = symlink(file.c_str(), (folder / file.filename()).c_str());
    }
    if (folder.is_absolute() && access(folder.c_str(), W_OK) == 0) set("ENVSHIP_MOUNT", folder);
  }
}

}  // namespace envship::launcher

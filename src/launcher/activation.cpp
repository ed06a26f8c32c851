#include "launcher/activation.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/machine.hpp"
#include "launcher/node_cache.hpp"
#include "launcher/variables.hpp"

namespace envship::launcher {
namespace {

bool readable(const fs::path& path) { return access(path.c_str(), R_OK) == 0; }

/// The node's trust store comes first, because that is where a company's own authority is.
void find_certificates(const fs::path& prefix) {
  if (variable("SSL_CERT_FILE")) return;
  const fs::path bundle = system_certificates().value_or(prefix / "ssl/cacert.pem");
  if (readable(bundle)) set_variable("SSL_CERT_FILE", bundle);
}

void find_system_data(const fs::path& prefix) {
  extend_list("TERMINFO_DIRS", {},
              {prefix / "share/terminfo", "/etc/terminfo", "/lib/terminfo", "/usr/share/terminfo"});
  if (!variable("TZDIR") && !readable("/usr/share/zoneinfo")) set_variable("TZDIR", prefix / "share/zoneinfo");
}

/// numba, matplotlib and model hubs write under the home folder, which a container often lacks.
void provide_home() {
  if (const auto home = variable("HOME"); home && access(home->c_str(), W_OK) == 0) return;
  const auto scratch = scratch_folder();
  if (!scratch) return;
  // A read-only home may still hold credentials, so it stays, and only the caches move.
  const auto home = variable("HOME");
  if (!home || !readable(*home) || one_of(*home, {"/", "/home", "/home/"})) set_variable("HOME", *scratch);
  for (const auto* name : {"XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"}) {
    if (!variable(name)) set_variable(name, *scratch / ".cache");
  }
}

}  // namespace

void activate(const bundle::Manifest& manifest, const fs::path& prefix) {
  for (const auto* name :
       {"PYTHONHOME", "PYTHONPLATLIBDIR", "PYTHONPYCACHEPREFIX", "PYTHONEXECUTABLE", "VIRTUAL_ENV"}) {
    unsetenv(name);
  }
  set_variable("PYTHONNOUSERSITE", "1");
  if (!variable("PATH")) set_variable("PATH", "/usr/local/bin:/usr/bin:/bin");
  for (const auto& [name, packed] : manifest.variables) {
    const std::string value = replace_all(packed, bundle::placeholder, prefix.native());
    if (one_of(name, {"PATH", "PYTHONPATH", "LD_LIBRARY_PATH"})) {
      extend_list(name, split(value, ":"), {});
    } else if (name != "SSL_CERT_FILE" || !variable(name)) {
      set_variable(name, value);
    }
  }
  extend_list("PATH", {prefix / "bin"}, {});
  find_certificates(prefix);
  find_system_data(prefix);
  provide_home();
}

}  // namespace envship::launcher

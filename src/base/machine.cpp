#include "base/machine.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.hpp"
#include "base/text.hpp"

namespace envship {

std::string host_arch() {
  utsname host{};
  uname(&host);
  return host.machine;
}

Version glibc_version_in(std::string_view libc) {
  constexpr std::string_view banner = "release version ";
  const std::size_t at = libc.find(banner);
  return at == std::string_view::npos ? Version() : Version(libc.substr(at + banner.size()));
}

Version host_glibc() {
  // The launcher is static, so asking its own libc would say nothing about the node's.
  for (const fs::path folder :
       Strings{"/lib/" + host_arch() + "-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib"}) {
    if (const auto libc = try_read_file(folder / "libc.so.6")) return glibc_version_in(*libc);
  }
  return {};
}

fs::path settings_folder() { return variable("XDG_CONFIG_HOME").value_or(expand_home("~/.config")); }

fs::path state_folder() { return full_path(variable("XDG_STATE_HOME").value_or(expand_home("~/.local/state"))); }

std::string host_name() {
  utsname host{};
  uname(&host);
  return host.nodename;
}

std::string user_at_host() {
  const auto user = variable("USER").or_else([] { return variable("LOGNAME"); });
  return user.value_or(geteuid() == 0 ? "root" : std::to_string(geteuid())) + "@" + host_name();
}

std::optional<fs::path> system_certificates() {
  for (const auto* bundle : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(bundle, R_OK) == 0) return bundle;
  }
  return std::nullopt;
}

}  // namespace envship

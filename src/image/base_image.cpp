#include "image/base_image.hpp"

#include <archive.h>
#include <archive_entry.h>

#include "base/hash.hpp"
#include "base/machine.hpp"
#include "cache/cache.hpp"
#include "document/documents.hpp"

namespace envship::image {
namespace {

std::string oci_arch(const std::string& arch) { return arch == "x86_64" ? "amd64" : "arm64"; }

Json manifest_at(const BaseImage& base, const std::string& reference) {
  const auto text = base.repository->manifest(reference);
  if (!text) throw Error("the base image {} does not exist", base.reference.str()).hint("check its name and tag");
  if (reference.contains(':') && digest_of(*text) != reference)
    throw Error("the base image {} does not match its digest", base.reference.str());
  return Json::parse(*text);
}

/// "musl", a glibc version, or nothing.
std::string libc_in(const fs::path& layer) {
  const std::unique_ptr<archive, decltype(&archive_free)> in(archive_read_new(), archive_free);
  archive_read_support_filter_all(in.get());
  archive_read_support_format_tar(in.get());
  if (archive_read_open_filename(in.get(), layer.c_str(), 1 << 16) != ARCHIVE_OK) return "";
  std::string found;
  for (archive_entry* entry = nullptr; archive_read_next_header(in.get(), &entry) == ARCHIVE_OK;) {
    const fs::path path = fs::path(archive_entry_pathname(entry)).lexically_normal().relative_path();
    const std::string name = path.filename();
    if (!starts_with_any(path.native(), {"lib", "usr/lib", "usr/glibc"})) continue;
    if (name.starts_with("ld-musl-")) found = "musl";
    if (name != "libc.so.6" && !name.starts_with("libc-2.")) continue;
    std::string content(std::min<std::int64_t>(archive_entry_size(entry), 32 << 20), '\0');
    archive_read_data(in.get(), content.data(), content.size());
    if (const Version glibc = glibc_version_in(content); !glibc.empty()) return glibc.str();
  }
  return found;
}

std::string libc_by_history(const Json& config) {
  const std::string history = to_text(at_path(config, "/history/0")) + to_text(at_path(config, "/config/Labels"));
  for (const auto& [mark, libc] : {std::pair{"alpine-minirootfs", "musl"},
                                   {"CentOS Base Image", "2.17"},
                                   {"ubi7", "2.17"},
                                   {"ubi8", "2.28"},
                                   {"ubi9", "2.34"},
                                   {"'buster'", "2.28"},
                                   {"'bullseye'", "2.31"},
                                   {"'bookworm'", "2.36"},
                                   {R"(version":"20.04)", "2.31"},
                                   {R"(version":"22.04)", "2.35"}}) {
    if (history.contains(mark)) return libc;
  }
  return "";
}

std::string libc_in_words(const std::string& libc) {
  if (libc.empty()) return "none";
  return libc == "musl" ? libc : "glibc " + libc;
}

}  // namespace

Blob blob_in(const Json& descriptor) { return {descriptor.at("digest"), descriptor.at("size")}; }

BaseImage open_base(const Reference& reference, const std::string& arch) {
  BaseImage base{.reference = reference};
  if (reference.kind == Reference::Kind::archive)
    throw Error("a docker-archive cannot be a base").hint("convert it: skopeo copy {} oci:DIR:TAG", reference.str());
  if (reference.kind == Reference::Kind::scratch) {
    base.manifest = {{"layers", Json::array()}};
    base.config = {{"architecture", oci_arch(arch)}, {"os", "linux"}, {"rootfs", {{"type", "layers"}}}};
    return base;
  }
  base.repository =
      reference.kind == Reference::Kind::layout ? open_layout(reference, false) : open_registry(reference, false);
  base.manifest = manifest_at(base, reference.tag);
  Strings offered;
  for (const Json& entry : base.manifest.value("manifests", Json::array())) {
    const Json platform = entry.value("platform", Json{{"os", "linux"}, {"architecture", oci_arch(arch)}});
    offered.push_back(platform.value("os", "") + "/" + platform.value("architecture", ""));
    if (offered.back() == "linux/" + oci_arch(arch) && !base.manifest.contains("config"))
      base.manifest = manifest_at(base, entry.at("digest"));
  }
  if (base.manifest.contains("config")) {
    base.config = read_json(base.repository->fetch(blob_in(base.manifest["config"])));
    offered = {base.config.value("os", "") + "/" + base.config.value("architecture", "")};
  }
  if (base.config.is_null() || offered[0] != "linux/" + oci_arch(arch)) {
    throw Error("the base image {} is for {}, and the environment is for linux/{}", reference.str(),
                join(offered, ", "), oci_arch(arch))
        .hint("choose another base, or name its processor with --target");
  }
  return base;
}

void require_libc(const BaseImage& base, const Version& glibc, bool may_read_layers) {
  std::string libc;
  bool seen_all = true;
  for (const Json& layer : base.manifest.at("layers")) {
    const std::string key = key_of("libc", layer.value("digest", ""));
    const auto known =
        may_read_layers
            ? std::optional(cache::memo(key, [&] { return libc_in(base.repository->fetch(blob_in(layer))); }))
            : cache::recall(key);
    seen_all = seen_all && known;
    if (known && !known->get<std::string>().empty()) libc = *known;
    if (!libc.empty() && Version(libc) >= glibc) return;
  }
  if (libc.empty() && !seen_all) libc = libc_by_history(base.config);
  if (!base.repository || (libc.empty() && !seen_all) || Version(libc) >= glibc) return;
  throw Error("the environment needs glibc {}, and the base image {} has {}", glibc.str(), base.reference.str(),
              libc_in_words(libc))
      .hint("{}", Version(libc).empty() ? "choose a base with glibc, or --base scratch"
                                        : "build for it with --target glibc" + libc);
}

}  // namespace envship::image

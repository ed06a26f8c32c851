#include "store/store.hpp"

#include "base/hash.hpp"
#include "cache/cache.hpp"

namespace envship::store {
namespace {

fs::path folder_named(const std::string& store) {
  if (store.starts_with("file:")) return net::path_in_url(store);
  if (const auto [scheme, rest] = cut(store, ":/"); !rest.empty() && !scheme.contains('/')) {
    throw Error("the store `{}` is neither a folder nor a URI", store)
        .hint("write it as {}://{}{}", scheme, scheme == "hdfs" ? "/" : "", rest);
  }
  return full_path(expand_home(store));
}

/// WebHDFS answers in milliseconds, where Hadoop's client takes seconds to start.
std::unique_ptr<Store> native_hdfs(const std::string& uri, const net::HadoopSettings& hadoop) {
  net::Url url(uri.empty() ? hadoop.get("fs.defaultFS") : uri);
  if (uri.empty()) url.path = "~";
  if (url.authority.empty()) url.authority = net::Url(hadoop.get("fs.defaultFS")).authority;
  const Strings servers = hadoop.name_nodes(url.authority);
  if (url.scheme != "hdfs" || servers.empty() || hadoop.uses_kerberos() || hadoop.get("dfs.webhdfs.enabled") == "false")
    return nullptr;
  try {
    return webhdfs_store(url, servers, hadoop);
  } catch (const Error&) {
    return nullptr;  // A firewall may pass only Hadoop's own protocol.
  }
}

std::unique_ptr<Store> through_hadoop(const std::string& uri, const Access& access) {
  auto native = native_hdfs(uri, net::HadoopSettings(access.spark_settings));
  return native ? std::move(native) : hadoop_store(uri, access);
}

std::unique_ptr<Store> over_http(const std::string& uri, const Access&) { return web_store(uri); }

std::unique_ptr<Store> over_webhdfs(const std::string& uri, const Access& access) {
  const net::Url url(uri);
  const net::HadoopSettings hadoop(access.spark_settings);
  Strings servers = hadoop.get("dfs.ha.namenodes." + url.authority).empty() ? split(url.authority, ",") : Strings();
  for (std::string& server : servers) server.insert(0, url.scheme == "webhdfs" ? "http://" : "https://");
  return webhdfs_store(url, servers.empty() ? hadoop.name_nodes(url.authority) : servers, hadoop);
}

std::unique_ptr<Store> in_s3(const std::string& uri, const Access& access) {
  const net::HadoopSettings hadoop(access.spark_settings);
  if (auto native = s3_store(net::Url(uri), hadoop)) return native;
  return hadoop_store(hadoop.get("fs.s3.impl").empty() ? likely_uri(uri) : uri, access);
}

/// By scheme. Any other is left to Hadoop, which has a connector for most.
const std::map<std::string, decltype(&through_hadoop)> kinds{
    {"http", over_http},        {"https", over_http}, {"webhdfs", over_webhdfs},
    {"swebhdfs", over_webhdfs}, {"s3", in_s3},        {"s3a", in_s3}};

}  // namespace

bool is_closed_to_others(const Fd& file) { return closes_to_others(file.status().st_mode); }

std::string temporary_name() {
  return "tmp/" +
         key_of(cache::scratch().fresh().native(), std::chrono::system_clock::now().time_since_epoch().count());
}

std::string likely_uri(const std::string& uri) {
  if (uri.empty()) return std::format("hdfs:///user/{}/.envship", net::hadoop_user());
  if (!uri.contains("://")) return net::file_url(folder_named(uri));
  return replace_all(net::Url(uri).str(), "s3://", "s3a://");
}

std::unique_ptr<Store> open_store(const std::string& uri, const Access& access) {
  if (uri.starts_with("file:") || (!uri.empty() && !uri.contains("://"))) return folder_store(folder_named(uri));
  const auto kind = kinds.find(net::Url(uri).scheme);
  return (kind == kinds.end() ? through_hadoop : kind->second)(uri, access);
}

}  // namespace envship::store

#include <atomic>
#include <mutex>
#include <set>

#include "document/documents.hpp"
#include "store/store.hpp"

namespace envship::store {
namespace {

class WebHdfsStore : public Store {
 public:
  WebHdfsStore(net::Url url, Strings servers, net::HadoopSettings hadoop)
      : url_(std::move(url)), servers_(std::move(servers)), hadoop_(std::move(hadoop)) {
    if (url_.path == "~") {
      const std::string home = checked(call("GET", "/", "GETHOMEDIRECTORY")).json().at("Path");
      url_.path = home + "/.envship";
      folder_permission_ = "700";
    }
    // YARN shares a file between users when everyone can read it and pass through the folders above it.
    const net::Response root = call("GET", path_of(""), "GETFILESTATUS");
    if (root.status != 404) folder_permission_ = checked(root).json().at("FileStatus").at("permission");
  }

  /// Spark's lists of files are split at commas, so of several NameNodes it gets the active one.
  [[nodiscard]] std::string uri() const override {
    if (!url_.authority.contains(',')) return url_.str();
    return std::format("{}://{}{}", url_.scheme, net::Url(servers_[active_]).authority, url_.path);
  }

  std::vector<Object> list(const std::string& folder) override {
    std::vector<Object> objects;
    const net::Response response = call("GET", path_of(folder), "LISTSTATUS");
    if (response.status == 404) return objects;
    const Json listing = checked(response).json();
    for (const Json& status : at_path(listing, "/FileStatuses/FileStatus")) {
      const std::string name = folder + "/" + status.value("pathSuffix", "");
      if (status["type"] == "DIRECTORY") {
        objects.append_range(list(name));
      } else {
        objects.push_back(
            {name, status["length"], Time(std::chrono::seconds(status.value("modificationTime", 0LL) / 1000))});
      }
    }
    return objects;
  }

  bool has(const std::string& name) override {
    const net::Response response = call("GET", path_of(name), "GETFILESTATUS");
    return response.status != 404 && checked(response).ok();
  }

  void put(const std::string& name, const Fd& from) override {
    const std::string temporary = temporary_name();
    make_folder("tmp");
    make_folder(fs::path(name).parent_path());
    create(temporary, from);
    // A rename onto a file that exists answers 200 and false.
    if (checked(call("PUT", path_of(temporary), "RENAME&destination=" + net::escape(path_of(name))))
            .json()
            .value("boolean", false))
      return;
    remove(temporary);
    if (!has(name)) throw Error("the store {} did not accept {}", uri(), name);
  }

  bool get(const std::string& name, const fs::path& to) override {
    const Fd file = Fd::create(to);
    const net::Response response = call("GET", path_of(name), "OPEN", &file);
    return response.status != 404 && checked(response).ok();
  }

  void remove(const std::string& name) override { checked(call("DELETE", path_of(name), "DELETE")); }

 private:
  [[nodiscard]] std::string path_of(const std::string& name) const { return url_.path + "/" + name; }

  /// The NameNode says which DataNode takes the bytes. One that cannot be reached is excluded from its next choice.
  void create(const std::string& name, const Fd& from) {
    const int permission = folder_permission_ == "700" || is_closed_to_others(from) ? 600 : 644;
    Strings failed;
    std::string cause;
    while (failed.size() < 3) {
      const net::Response redirect =
          call("PUT", path_of(name),
               std::format("CREATE&overwrite=true&permission={}{}", permission,
                           failed.empty() ? "" : "&excludedatanodes=" + net::escape(join(failed, ","))));
      if (redirect.status != 307 && !failed.empty()) break;
      if (redirect.status != 307) throw Error("the store {} named no DataNode: {}", uri(), checked(redirect).summary());
      const std::string location = redirect.headers.at("location");
      // HttpFS redirects to itself, and asks for the login again.
      const bool same_server = net::Url(location).origin() == servers_[active_];
      try {
        const net::Response response =
            net::send({.method = "PUT",
                       .url = location,
                       .headers = {"Content-Type: application/octet-stream", "X-XSRF-HEADER: envship"},
                       .upload = {&from, 0, from.size()},
                       .credentials = same_server ? url_.credentials : "",
                       .negotiate = same_server});
        if (!response.busy() && checked(response).ok()) return;
        cause = response.summary();
      } catch (const net::Unreachable& error) {
        cause = error.what();
      }
      failed.push_back(cut(net::Url(location).authority, ":").first);
    }
    throw Error("no DataNode of the store {} takes uploads: {}", uri(), cause)
        .hint("if their web ports are closed to you, use hdfs:// with --conf spark.hadoop.dfs.webhdfs.enabled=false");
  }

  void make_folder(const fs::path& folder) {
    if (!folder.empty()) make_folder(folder.parent_path());
    const std::scoped_lock lock(mutex_);
    if (!made_.contains(folder) && !has(folder))
      checked(call("PUT", path_of(folder), "MKDIRS&permission=" + folder_permission_));
    made_.insert(folder);
  }

  /// Goes on to the next NameNode from one that is down or on standby.
  net::Response call(const std::string& method, const std::string& path, const std::string& operation,
                     const Fd* download = nullptr) {
    for (std::size_t tried = 1, server = active_;; ++tried, server = (server + 1) % servers_.size()) {
      net::Request request = hadoop_.request(
          method, std::format("{}/webhdfs/v1{}?op={}", servers_.at(server), net::escape_path(path), operation));
      request.credentials = url_.credentials;
      request.download = download;
      request.follow_redirects = download != nullptr;
      try {
        net::Response response = net::send(request);
        if (response.body.contains("StandbyException") && tried < servers_.size()) continue;
        active_ = server;
        return response;
      } catch (const net::Unreachable& error) {
        if (tried == servers_.size())
          throw Error("the store {} is unreachable: {}", uri(), error.what()).hint("check its address and the network");
      }
    }
  }

  net::Response checked(net::Response response) const {  // NOLINT(modernize-use-nodiscard)
    if (response.ok()) return response;
    const std::string cause = response.json().value(Json::json_pointer("/RemoteException/message"), response.summary());
    if (response.status == 401)
      throw Error("the store {} refused the credentials: {}", uri(), cause).hint("run kinit, or set HADOOP_USER_NAME");
    throw Error("the store {} refused the request: {}", uri(), lines(cause + "\n ").front())
        .hint("check that you may write there, or choose another with --store");
  }

  net::Url url_;
  Strings servers_;
  net::HadoopSettings hadoop_;
  std::string folder_permission_ = "755";
  std::atomic<std::size_t> active_ = 0;
  std::mutex mutex_;
  std::set<fs::path> made_;
};

}  // namespace

std::unique_ptr<Store> webhdfs_store(net::Url url, Strings servers, const net::HadoopSettings& hadoop) {
  if (servers.empty()) throw Error("{} names no NameNode", url.str()).hint("write it as webhdfs://host:9870/path");
  return std::make_unique<WebHdfsStore>(std::move(url), std::move(servers), hadoop);
}

}  // namespace envship::store

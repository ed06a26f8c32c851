// Every scheme that Hadoop knows, Kerberos included, through the client that Spark already has.
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/report.hpp"
#include "cache/cache.hpp"
#include "store/store.hpp"

namespace envship::store {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view bridge_script =
#include "store/hadoop_bridge.py.inc"
    ;

class HadoopStore : public Store {
 public:
  HadoopStore(const std::string& uri, const Access& access) : uri_(uri.empty() ? "in your Hadoop home folder" : uri) {
    const report::Progress progress("Starting Hadoop's client");
    const fs::path folder = cache::scratch().fresh();
    make_folders(folder, 0700);
    write_file(folder / "bridge.py", bridge_script);
    mkfifo((folder / "lifeline").c_str(), 0600);
    lifeline_ = Fd(folder / "lifeline", O_RDWR);
    folder_ = Fd(folder, O_PATH);
    const pid_t bridge = start_detached(access.under_spark(folder / "bridge.py"), folder / "log");
    while (!fs::exists(folder / "socket")) {
      if (waitpid(bridge, nullptr, WNOHANG) == bridge) {
        throw Error("cannot start Hadoop's client for the store {}\n{:.2000}", uri_, trim(read_file(folder / "log")));
      }
      net::pause(20ms);
    }
    uri_ = call({"open", uri});
  }

  [[nodiscard]] std::string uri() const override { return uri_; }

  std::vector<Object> list(const std::string& folder) override {
    std::vector<Object> objects;
    for (const Json& entry : call({"listing", folder}))
      objects.push_back({entry[0], entry[1], Time(std::chrono::seconds(entry[2]))});
    return objects;
  }

  bool has(const std::string& name) override { return call({"has", name}); }
  void put(const std::string& name, const Fd& from) override {
    call({"put", name, full_path(from.path()), temporary_name()});
  }
  bool get(const std::string& name, const fs::path& to) override { return call({"get", name, to}); }
  void remove(const std::string& name) override { call({"remove", name}); }

 private:
  Json call(const Strings& request) const {  // NOLINT(modernize-use-nodiscard)
    const Fd connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "Hadoop's client");
    sockaddr_un address{.sun_family = AF_UNIX};
    std::format_to(address.sun_path, "/proc/self/fd/{}/socket", folder_.get());
    if (connect(connection.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
      throw Error::from_errno("reach", connection.path());
    connection.write(to_text(request) + "\n");
    std::string text;
    std::array<char, 4096> buffer{};
    for (ssize_t count = 0; (count = read(connection.get(), buffer.data(), buffer.size())) > 0;)
      text.append(buffer.data(), count);
    throw_if_interrupted();
    const Json answer = Json::parse(text, nullptr, false);
    if (answer.contains("result")) return answer["result"];
    throw explain(answer.is_object() ? answer.value("error", "") : "Hadoop's client stopped");
  }

  [[nodiscard]] Error explain(const std::string& cause) const {
    if (contains_any(cause, {"GSS", "KERBEROS", "Credentials"}))
      return Error("the store {} refused the credentials: {}", uri_, cause).hint("run kinit, or check the keys");
    if (contains_any(cause, {"ConnectException", "UnknownHost", "Timeout"}))
      return Error("the store {} is unreachable: {}", uri_, cause).hint("check its address and HADOOP_CONF_DIR");
    if (contains_any(cause, {"No FileSystem", "ClassNotFound"}))
      return Error("Spark cannot use the store {}: {}", uri_, cause)
          .hint("check the scheme, and add its connector with --packages");
    return Error("the store {} refused the request: {}", uri_, cause)
        .hint("check that you may write there, or choose another with --store");
  }

  std::string uri_;
  Fd lifeline_;
  Fd folder_;
};

}  // namespace

std::unique_ptr<Store> hadoop_store(const std::string& uri, const Access& access) {
  return std::make_unique<HadoopStore>(uri, access);
}

}  // namespace envship::store

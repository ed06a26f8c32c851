// A store as a web server shows it. It can only be read.
#include "store/store.hpp"

namespace envship::store {
namespace {

class WebStore : public Store {
 public:
  explicit WebStore(const std::string& url) : url_(url) {}

  [[nodiscard]] std::string uri() const override { return url_.str(); }
  std::vector<Object> list(const std::string& /*folder*/) override { throw read_only(); }
  void put(const std::string& /*name*/, const Fd& /*from*/) override { throw read_only(); }
  void remove(const std::string& /*name*/) override { throw read_only(); }
  bool has(const std::string& name) override { return fetch("HEAD", name, nullptr); }

  bool get(const std::string& name, const fs::path& to) override {
    const Fd file = Fd::create(to);
    return fetch("GET", name, &file);
  }

 private:
  [[nodiscard]] Error read_only() const {
    return Error("{} can only be read", uri())
        .hint("give --store the folder or bucket behind it, and --store-url this address");
  }

  bool fetch(std::string method, const std::string& name, const Fd* to) const {
    const net::Response response = net::send({.method = std::move(method),
                                              .url = uri() + "/" + net::escape_path(name),
                                              .download = to,
                                              .credentials = url_.credentials,
                                              .follow_redirects = true});
    if (!response.ok() && response.status != 404)
      throw Error("the store {} refused {}: {}", uri(), name, response.summary());
    return response.ok();
  }

  net::Url url_;
};

}  // namespace

std::unique_ptr<Store> web_store(const std::string& url) { return std::make_unique<WebStore>(url); }

}  // namespace envship::store

#include "server/tokens.hpp"

#include <openssl/rand.h>
#include <sys/prctl.h>

#include "base/hash.hpp"
#include "base/report.hpp"
#include "net/url.hpp"

namespace envship::server {
namespace {

std::string new_token() {
  std::string bytes(24, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(bytes.size())) != 1)
    throw Error("the system has no randomness to give");
  return "envship_" + to_hex(bytes);
}

}  // namespace

Tokens::Tokens(Database& database, const fs::path& admin_token_file) : database_(database) {
  std::string token = variable("ENVSHIP_ADMIN_TOKEN").value_or("");
  // Jobs run as this user. They must find the token neither in their own variables nor under /proc.
  for (const auto* name : {"ENVSHIP_ADMIN_TOKEN", "ENVSHIP_TOKEN"}) {
    if (char* value = std::getenv(name)) std::ranges::fill(std::span(value, std::string_view(value).size()), '\0');
    unsetenv(name);
  }
  prctl(PR_SET_DUMPABLE, 0);
  if (token.empty()) {
    if (trim(try_read_file(admin_token_file).value_or("")).empty())
      write_file(admin_token_file, new_token() + "\n", 0600);
    token = trim(read_file(admin_token_file));
    report::note(std::format("The admin token is in {}", admin_token_file));
  }
  admin_hash_ = sha256_hex(token);
}

Caller Tokens::identify(const std::string& authorization) const {
  const auto [scheme, value] = cut(authorization, " ");
  const std::string token =
      lower(scheme) == "basic" ? cut(net::from_base64(value), ":").second : std::string(trim(value));
  const std::string hash = sha256_hex(token);
  if (hash == admin_hash_) return {"admin", token, true};
  if (const auto known = database_.document("SELECT document FROM tokens WHERE hash = ?", {hash}))
    return {known->at("user"), token, false, known->at("readOnly")};
  throw Refusal(401, "{}", token.empty() ? "this call needs a token" : "the token is wrong, or has been revoked");
}

Json Tokens::create(const Fields& fields) {
  const std::string token = new_token();
  Json document{{"user", fields.name("user")}, {"readOnly", fields.truth("readOnly")}, {"created", timestamp()}};
  const auto id = database_.document("INSERT INTO tokens (hash, document) VALUES (?, ?) RETURNING id",
                                     {sha256_hex(token), document});
  document.update({{"id", id.value_or(0)}, {"token", token}});
  return document;
}

Json Tokens::list() const {
  return {{"tokens", database_.documents("SELECT json_set(document, '$.id', id) FROM tokens ORDER BY id")}};
}

void Tokens::revoke(const std::string& id) {
  if (database_.run("DELETE FROM tokens WHERE id = ? RETURNING id", {id}).empty())
    throw Refusal(404, "there is no token {}", id);
}

}  // namespace envship::server

#pragma once

#include "server/database.hpp"
#include "server/fields.hpp"

namespace envship::server {

struct Caller {
  std::string user;
  std::string token;
  bool is_admin = false;
  bool read_only = false;
};

/// Tokens are long and random, so a plain SHA-256 of one is as good as a slow hash.
class Tokens {
 public:
  /// Takes ENVSHIP_ADMIN_TOKEN out of this process's variables, or else uses the file, which it makes if need be.
  Tokens(Database& database, const fs::path& admin_token_file);

  /// Takes an Authorization header: a Bearer token, or Basic with the token as the password.
  [[nodiscard]] Caller identify(const std::string& authorization) const;
  /// The only time that the token itself is shown.
  Json create(const Fields& fields);
  [[nodiscard]] Json list() const;
  void revoke(const std::string& id);

 private:
  Database& database_;
  std::string admin_hash_;
};

}  // namespace envship::server

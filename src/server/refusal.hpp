#pragma once

#include "base/error.hpp"
#include "base/json.hpp"

namespace envship::server {

/// An error with the HTTP status that it stands for.
struct Refusal : Error {
  template <typename... Args>
  Refusal(int http_status, std::format_string<Args...> message, Args&&... args)
      : Error(message, std::forward<Args>(args)...), status(http_status) {}

  int status;
  Json details = Json::object();
};

struct Limits {
  std::uint64_t upload = 10'000'000'000;  ///< One file, and one archive once expanded.
  std::uint64_t files = 100'000;          ///< In one resource.
  std::uint64_t json = 1 << 20;
};

}  // namespace envship::server

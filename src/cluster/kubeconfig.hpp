#pragma once

#include "base/environ.hpp"
#include "net/http.hpp"
#include "spark/submission.hpp"

namespace envship::cluster {

struct KubernetesAccess {
  std::string server;
  std::string space;  ///< The namespace.
  std::string token;
  net::Tls tls;
  std::string proxy;
};

/// The way in that spark-submit takes: its own settings, else the kubeconfig, else the pod's service account.
[[nodiscard]] KubernetesAccess kubernetes_access(const spark::Submission& submission, const Environ& variables);
/// The settings that lead the same way from any folder, but for a token that was given as it is.
[[nodiscard]] spark::Properties access_settings(const spark::Submission& submission);

}  // namespace envship::cluster

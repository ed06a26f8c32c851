#pragma once

#include "net/http.hpp"
#include "spark/submission.hpp"

namespace envship::spark {

struct KubernetesAccess {
  std::string server;
  std::string space;  ///< The namespace.
  std::string token;
  net::Tls tls;
  std::string proxy;
};

/// The way in that spark-submit takes: its own settings, else the kubeconfig, else the pod's service account.
[[nodiscard]] KubernetesAccess kubernetes_access(const Submission& submission);

}  // namespace envship::spark

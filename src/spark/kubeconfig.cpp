#include "spark/kubeconfig.hpp"

#include <yaml-cpp/yaml.h>

#include "environment/documents.hpp"

namespace envship::spark {
namespace {

std::string text_at(const YAML::Node& node, const std::string& key) {
  return node && node[key] ? node[key].as<std::string>("") : "";
}

YAML::Node named(const YAML::Node& config, const std::string& kind, const std::string& name) {
  for (const YAML::Node& entry : config[kind + "s"]) {
    if (text_at(entry, "name") == name) return entry[kind];
  }
  return YAML::Node(YAML::NodeType::Map);
}

/// EKS, GKE and AKS hand out tokens through a command.
void run_credential_plugin(const YAML::Node& plugin, KubernetesAccess& access) {
  Command command{.arguments = {text_at(plugin, "command")}};
  for (const YAML::Node& argument : plugin["args"]) command.arguments.push_back(argument.as<std::string>());
  for (const YAML::Node& entry : plugin["env"]) command.variables[text_at(entry, "name")] = text_at(entry, "value");
  command.variables["KUBERNETES_EXEC_INFO"] = to_text(
      {{"apiVersion", text_at(plugin, "apiVersion")}, {"kind", "ExecCredential"}, {"spec", {{"interactive", false}}}});
  const Json status = Json::parse(run_or_throw(command, "get Kubernetes credentials")).at("status");
  access.token = status.value("token", "");
  access.tls.certificate = status.value("clientCertificateData", "");
  access.tls.key = status.value("clientKeyData", "");
}

void read_kubeconfig(const fs::path& path, const std::string& chosen, KubernetesAccess& access) {
  const YAML::Node config = YAML::Load(read_text(path));
  const YAML::Node context = named(config, "context", chosen.empty() ? text_at(config, "current-context") : chosen);
  const YAML::Node cluster = named(config, "cluster", text_at(context, "cluster"));
  const YAML::Node user = named(config, "user", text_at(context, "user"));
  const auto content = [&](const YAML::Node& node, const std::string& key) {
    const std::string file = text_at(node, key);
    return file.empty() ? net::from_base64(text_at(node, key + "-data")) : read_file(path.parent_path() / file);
  };
  access.tls = {content(cluster, "certificate-authority"), content(user, "client-certificate"),
                content(user, "client-key"), text_at(cluster, "insecure-skip-tls-verify") != "true"};
  access.token = text_at(user, "token") + content(user, "tokenFile");
  if (user["exec"]) run_credential_plugin(user["exec"], access);
}

}  // namespace

KubernetesAccess kubernetes_access(const Submission& submission) {
  KubernetesAccess access{.server = std::string(trim(cut(submission.get("spark.master"), "k8s://").second, "/")),
                          .space = submission.get("spark.kubernetes.namespace", "default")};
  if (!access.server.contains("://")) access.server.insert(0, "https://");
  const fs::path kubeconfig =
      cut(variable("KUBECONFIG").value_or(variable("HOME").value_or("") + "/.kube/config"), ":").first;
  const fs::path account = "/var/run/secrets/kubernetes.io/serviceaccount";
  if (fs::exists(kubeconfig)) {
    read_kubeconfig(kubeconfig, submission.get("spark.kubernetes.context"), access);
  } else if (fs::exists(account / "token")) {
    access.token = read_file(account / "token");
    access.tls.authority = read_file(account / "ca.crt");
  }
  const std::string own = "spark.kubernetes.authenticate.submission.";
  for (const auto& [key, value] : {std::pair{"caCertFile", &access.tls.authority},
                                   {"clientCertFile", &access.tls.certificate},
                                   {"clientKeyFile", &access.tls.key},
                                   {"oauthTokenFile", &access.token}}) {
    if (const std::string file = submission.get(own + key); !file.empty()) *value = read_file(file);
  }
  access.token = trim(submission.get(own + "oauthToken", access.token));
  access.tls.verify = access.tls.verify && submission.get("spark.kubernetes.trust.certificates") != "true";
  return access;
}

}  // namespace envship::spark

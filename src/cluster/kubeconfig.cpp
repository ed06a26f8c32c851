#include "cluster/kubeconfig.hpp"

#include <yaml-cpp/yaml.h>

#include "document/documents.hpp"

namespace envship::cluster {
namespace {

const std::string own_login = "spark.kubernetes.authenticate.submission.";

std::string text_at(const YAML::Node& node, const std::string& key) {
  return node && node[key] ? node[key].as<std::string>("") : "";
}

/// A part of one of the kubeconfig files. Its paths are relative to that file's folder.
struct Section {
  YAML::Node node{YAML::NodeType::Map};
  fs::path folder;

  [[nodiscard]] std::string text(const std::string& key) const { return text_at(node, key); }
  /// Given in a file, or in place as base64.
  [[nodiscard]] std::string content(const std::string& key) const {
    return text(key).empty() ? net::from_base64(text(key + "-data")) : read_file(folder / text(key));
  }
};

/// The first file that has the name wins.
Section named(const std::vector<Section>& files, const std::string& kind, const std::string& name) {
  for (const Section& file : files) {
    for (const YAML::Node& entry : file.node[kind + "s"]) {
      if (text_at(entry, "name") == name) return {entry[kind], file.folder};
    }
  }
  return {};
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

void read_kubeconfig(const std::vector<Section>& files, std::string chosen, KubernetesAccess& access) {
  for (const Section& file : files) {
    if (chosen.empty()) chosen = file.text("current-context");
  }
  const Section context = named(files, "context", chosen);
  const Section cluster = named(files, "cluster", context.text("cluster"));
  const Section user = named(files, "user", context.text("user"));
  access.tls = {cluster.content("certificate-authority"), user.content("client-certificate"),
                user.content("client-key"), cluster.text("insecure-skip-tls-verify") != "true"};
  access.proxy = cluster.text("proxy-url");
  access.token = user.text("token") + user.content("tokenFile");
  if (const YAML::Node provider = user.node["auth-provider"]; provider && access.token.empty()) {
    access.token = text_at(provider["config"], "id-token");
    if (access.token.empty()) access.token = text_at(provider["config"], "access-token");
  }
  if (user.node["exec"]) run_credential_plugin(user.node["exec"], access);
}

}  // namespace

KubernetesAccess kubernetes_access(const spark::Submission& submission, const Environ& variables) {
  KubernetesAccess access{.server = std::string(trim(cut(submission.get("spark.master"), "k8s://").second, "/")),
                          .space = submission.get("spark.kubernetes.namespace", "default")};
  if (!access.server.contains("://")) access.server.insert(0, "https://");
  std::vector<Section> files;
  for (const fs::path file : split(variables.get("KUBECONFIG").value_or(expand_home("~/.kube/config")), ":")) {
    if (fs::exists(file)) files.push_back({YAML::Load(read_text(file)), file.parent_path()});
  }
  const fs::path account = "/var/run/secrets/kubernetes.io/serviceaccount";
  if (!files.empty()) {
    read_kubeconfig(files, submission.get("spark.kubernetes.context"), access);
  } else if (fs::exists(account / "token")) {
    access.token = read_file(account / "token");
    access.tls.authority = read_file(account / "ca.crt");
  }
  for (const auto& [key, value] : {std::pair{"caCertFile", &access.tls.authority},
                                   {"clientCertFile", &access.tls.certificate},
                                   {"clientKeyFile", &access.tls.key},
                                   {"oauthTokenFile", &access.token}}) {
    if (const std::string file = submission.get(own_login + key); !file.empty()) *value = read_file(file);
  }
  access.token = trim(submission.get(own_login + "oauthToken", access.token));
  access.tls.verify = access.tls.verify && submission.get("spark.kubernetes.trust.certificates") != "true";
  return access;
}

spark::Properties access_settings(const spark::Submission& submission) {
  spark::Properties settings;
  for (const auto& [key, value] : submission.properties(true)) {
    if (key.starts_with(own_login) && key.ends_with("File")) settings[key] = full_path(value);
    if (one_of(key, {"spark.master", "spark.kubernetes.namespace", "spark.kubernetes.context",
                     "spark.kubernetes.trust.certificates"}))
      settings[key] = without_credentials(value);
  }
  return settings;
}

}  // namespace envship::cluster

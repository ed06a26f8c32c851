#include "store/aws.hpp"

#include "document/documents.hpp"

namespace envship::store {
namespace {

net::Properties profile_settings() {
  const std::string name = variable("AWS_PROFILE").value_or("default");
  net::Properties settings =
      read_ini(expand_home(variable("AWS_SHARED_CREDENTIALS_FILE").value_or("~/.aws/credentials")))[name];
  auto config = read_ini(expand_home(variable("AWS_CONFIG_FILE").value_or("~/.aws/config")));
  settings.merge(config["profile " + name]);
  settings.merge(config[name]);
  return settings;
}

std::string first_of(std::initializer_list<std::string> choices) {
  const auto* found = std::ranges::find_if_not(choices, &std::string::empty);
  return found == choices.end() ? "" : *found;
}

std::string own(const char* name) { return variable(name).value_or(""); }

AwsKeys keys_in(const net::HadoopSettings& hadoop, const std::string& prefix) {
  return {hadoop.get(prefix + "access.key"), hadoop.get(prefix + "secret.key"), hadoop.get(prefix + "session.token")};
}

AwsKeys keys_of_profile(net::Properties profile) {
  // Beside a role, the profile's own keys serve only to assume it.
  const bool has_role = profile.contains("role_arn");
  if (!has_role && profile.contains("aws_access_key_id"))
    return {profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]};
  const bool has_process = !has_role && profile.contains("credential_process");
  if (!has_process && !find_program("aws")) return {};
  const Outcome outcome = run({.arguments = has_process ? Strings{"sh", "-c", profile["credential_process"]}
                                                        : split("aws configure export-credentials")});
  const Json given = Json::parse(outcome.out, nullptr, false);
  if (!given.is_object()) return {};
  return {given.value("AccessKeyId", ""), given.value("SecretAccessKey", ""), given.value("SessionToken", "")};
}

}  // namespace

std::string region_in(const std::string& endpoint) {
  if (!endpoint.contains(".amazonaws.com")) return "";
  for (const std::string& label : split(replace_all(endpoint, "s3-", "s3."), "./") | std::views::reverse) {
    if (matches_glob(label, "[a-z][a-z]-*-[0-9]")) return label;
  }
  return "";
}

AwsAccess find_aws_access(const net::HadoopSettings& hadoop, const std::string& bucket) {
  const std::string for_bucket = std::format("fs.s3a.bucket.{}.", bucket);
  const auto setting = [&](const std::string& name) {
    return hadoop.get(for_bucket + name, hadoop.get("fs.s3a." + name));
  };
  net::Properties profile = profile_settings();

  AwsAccess access{.keys = keys_in(hadoop, for_bucket)};
  AwsKeys& keys = access.keys;
  if (keys.id.empty()) keys = {own("AWS_ACCESS_KEY_ID"), own("AWS_SECRET_ACCESS_KEY"), own("AWS_SESSION_TOKEN")};
  if (keys.id.empty()) keys = keys_in(hadoop, "fs.s3a.");
  if (keys.id.empty()) keys = keys_of_profile(profile);

  const std::string endpoint = first_of({hadoop.get(for_bucket + "endpoint"), own("AWS_ENDPOINT_URL_S3"),
                                         own("AWS_ENDPOINT_URL"), setting("endpoint"), profile["endpoint_url"]});
  access.known_to_hadoop = endpoint == setting("endpoint");
  access.hadoop_has_other = !access.known_to_hadoop && !setting("endpoint").empty();
  access.endpoint = trim(endpoint, "/");
  if (!endpoint.empty() && !endpoint.contains("://"))
    access.endpoint.insert(0, setting("connection.ssl.enabled") == "false" ? "http://" : "https://");
  access.region = first_of({hadoop.get(for_bucket + "endpoint.region"), region_in(endpoint), own("AWS_REGION"),
                            own("AWS_DEFAULT_REGION"), setting("endpoint.region"), profile["region"], "us-east-1"});
  access.encrypts = !(setting("encryption.algorithm") + setting("server-side-encryption-algorithm")).empty();
  return access;
}

}  // namespace envship::store

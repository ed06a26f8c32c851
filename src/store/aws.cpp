#include "store/aws.hpp"

#include "environment/documents.hpp"

namespace envship::store {
namespace {

net::Properties profile_settings() {
  const fs::path folder = variable("HOME").value_or("") + "/.aws";
  const std::string name = variable("AWS_PROFILE").value_or("default");
  net::Properties settings = read_ini(variable("AWS_SHARED_CREDENTIALS_FILE").value_or(folder / "credentials"))[name];
  auto config = read_ini(variable("AWS_CONFIG_FILE").value_or(folder / "config"));
  settings.merge(config["profile " + name]);
  settings.merge(config[name]);
  return settings;
}

std::string first_of(std::initializer_list<std::string> choices) {
  const auto* found = std::ranges::find_if_not(choices, &std::string::empty);
  return found == choices.end() ? "" : *found;
}

}  // namespace

AwsAccess find_aws_access(const net::HadoopSettings& hadoop) {
  const auto own = [](const char* name) { return variable(name).value_or(""); };
  net::Properties profile = profile_settings();
  AwsAccess access{own("AWS_ACCESS_KEY_ID"), own("AWS_SECRET_ACCESS_KEY"), own("AWS_SESSION_TOKEN")};
  if (access.key_id.empty())
    access = {hadoop.get("fs.s3a.access.key"), hadoop.get("fs.s3a.secret.key"), hadoop.get("fs.s3a.session.token")};
  if (access.key_id.empty())
    access = {profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]};
  const bool has_process = profile.contains("credential_process");
  if (access.key_id.empty() && (has_process || find_program("aws"))) {
    const Outcome outcome = run({.arguments = has_process ? Strings{"sh", "-c", profile["credential_process"]}
                                                          : split("aws configure export-credentials")});
    if (const Json given = Json::parse(outcome.out, nullptr, false); given.is_object()) {
      access = {given.value("AccessKeyId", ""), given.value("SecretAccessKey", ""), given.value("SessionToken", "")};
    }
  }
  access.region = first_of({own("AWS_REGION"), own("AWS_DEFAULT_REGION"), hadoop.get("fs.s3a.endpoint.region"),
                            profile["region"], "us-east-1"});
  access.endpoint = trim(first_of({own("AWS_ENDPOINT_URL_S3"), own("AWS_ENDPOINT_URL"), hadoop.get("fs.s3a.endpoint"),
                                   profile["endpoint_url"]}),
                         "/");
  if (!access.endpoint.empty() && !access.endpoint.contains("://")) {
    access.endpoint.insert(0, hadoop.get("fs.s3a.connection.ssl.enabled") == "false" ? "http://" : "https://");
  }
  return access;
}

}  // namespace envship::store

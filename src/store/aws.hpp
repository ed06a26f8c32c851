#pragma once

#include "net/hadoop.hpp"

namespace envship::store {

struct AwsAccess {
  std::string key_id;
  std::string secret;
  std::string session_token;
  std::string region;
  std::string endpoint;  ///< Empty for AWS itself.
};

/// From the AWS variables, Hadoop's fs.s3a settings, or the profile in ~/.aws. What takes a sign-in or a role is
/// left to the `aws` command.
[[nodiscard]] AwsAccess find_aws_access(const net::HadoopSettings& hadoop);

}  // namespace envship::store

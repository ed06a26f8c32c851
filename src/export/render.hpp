// What the renderings share.
#pragma once

#include "cluster/backends.hpp"
#include "export/tools.hpp"

namespace envship::exports {

/// AWS's services read S3 through their own connector, under its own scheme.
enum class S3Scheme : std::uint8_t { s3a, s3 };

/// Throws, before anything is built, where a setting could only be printed with its secret or left out.
void refuse_secrets(const config::Config& config);
/// The plan's submission with no secret in it, unless the settings are for the Python module.
[[nodiscard]] spark::Submission fit_to_print(const config::Config& config, const cluster::Plan& plan,
                                             S3Scheme scheme = S3Scheme::s3a);
/// Delivers the release, and returns its plan's submission, fit to print.
[[nodiscard]] spark::Submission publish(const config::Config& config, S3Scheme scheme = S3Scheme::s3a,
                                        decltype(&cluster::backend_for) make_backend = cluster::backend_for);

[[nodiscard]] Rendered as_json(const Json& data);
[[nodiscard]] Rendered as_line(const Strings& words);

[[nodiscard]] std::string job_or_blank(const spark::Submission& submission);
/// A name for the task or the step.
[[nodiscard]] std::string name_of_job(const config::Config& config);
/// Without the master and the deploy mode, which such a tool chooses for itself.
[[nodiscard]] spark::Properties conf_of(const spark::Submission& submission);
[[nodiscard]] Strings conf_flags(const spark::Properties& conf);
[[nodiscard]] Strings with_job(Strings words, const spark::Submission& submission);

}  // namespace envship::exports

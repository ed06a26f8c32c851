#include "export/render.hpp"

#include "base/report.hpp"
#include "base/secrets.hpp"
#include "cache/cache.hpp"
#include "pipeline/deliver.hpp"

namespace envship::exports {
namespace {

/// envship reaches the store, or the cluster, with these. The tool that submits has a login of its own.
bool serves_to_publish(const std::string& key) {
  return key.starts_with("spark.hadoop.fs.") || one_of(key, {"spark.master", "spark.remote"});
}

}  // namespace

void refuse_secrets(const config::Config& config) {
  const auto refuse = [&](const std::string& what) {
    return Error("{} holds a secret, which would be printed with the settings", what)
        .hint("{}", config.cluster.own_way_for_secrets);
  };
  if (!config.secret_names.empty()) throw refuse("--secret " + cut(config.secret_names.front(), "=").first);
  if (config.with_secrets) return;
  for (const auto& [key, value] : config.submission.properties(false)) {
    if (secrecy_of(key, value) == Secrecy::certain && !serves_to_publish(key)) throw refuse(key);
  }
  std::string before;
  for (const std::string& word : config.submission.job_arguments) {
    if (secrecy_of_argument(std::exchange(before, word), word) == Secrecy::certain)
      throw refuse("an argument of the job");
  }
}

spark::Submission fit_to_print(const config::Config& config, const cluster::Plan& plan, S3Scheme scheme) {
  const spark::Submission& submission = plan.submission;
  if (config.with_secrets) return submission;
  spark::Submission printable;
  const auto spelled = [&](const std::string& text) {
    return scheme == S3Scheme::s3 ? replace_all(text, "s3a://", "s3://") : text;
  };
  for (const auto& [key, value] : submission.properties(false)) {
    if (secrecy_of(key, value) != Secrecy::certain) {
      printable.set(key, spelled(value));
    } else if (key.starts_with("spark.hadoop.")) {
      report::warn(std::format("{} serves only to publish; the job must get its own from the platform", key));
    } else {
      printable.set(key, without_credentials(value));
    }
  }
  for (const auto& flag : submission.other_flags()) printable.add_flag(flag, std::nullopt);
  printable.job = spelled(submission.job);
  printable.job_arguments = submission.job_arguments;
  return printable;
}

spark::Submission publish(const config::Config& config, S3Scheme scheme, decltype(&cluster::backend_for) make_backend) {
  pipeline::Stores stores(config);
  const pipeline::Delivery delivery = deliver(config, stores, *make_backend(config), pipeline::Then::hand_to_tool);
  const spark::Submission printable = fit_to_print(config, delivery.plan, scheme);
  if (to_text(printable.properties(false)).contains(cache::root().native())) {
    report::note(
        std::format("These settings name files in this machine's build cache{}; print them again within a month, and "
                    "after `envship cache prune`",
                    delivery.published.uri.empty() ? ", and no store was used" : ""));
  }
  return printable;
}

Rendered as_json(const Json& data) { return {data, to_text(data, 2) + "\n"}; }
Rendered as_line(const Strings& words) { return {{{"command", words}}, shell_line(words) + "\n"}; }

std::string job_or_blank(const spark::Submission& submission) {
  return submission.job.empty() ? "JOB.py" : submission.job;
}

std::string name_of_job(const config::Config& config) { return config.job_name().empty() ? "JOB" : config.job_name(); }

spark::Properties conf_of(const spark::Submission& submission) {
  spark::Properties conf = submission.properties(false);
  for (const auto* key : {"spark.master", "spark.submit.deployMode"}) conf.erase(key);
  return conf;
}

Strings conf_flags(const spark::Properties& conf) {
  Strings words;
  for (const auto& [key, value] : conf) words.append_range(Strings{"--conf", key + "=" + value});
  return words;
}

Strings with_job(Strings words, const spark::Submission& submission) {
  words.push_back(job_or_blank(submission));
  words.append_range(submission.job_arguments);
  return words;
}

}  // namespace envship::exports

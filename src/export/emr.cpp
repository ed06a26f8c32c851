#include "export/render.hpp"

namespace envship::exports {

Rendered for_emr(const config::Config& config) {
  const spark::Submission submission = publish(config, S3Scheme::s3);
  // EMR's defaults ship hive-site.xml under YARN's key. Spark adds --files to that, where a setting would replace it.
  spark::Properties conf = conf_of(submission);
  const std::string files = spark::take(conf, spark::files_list.key) + "," + spark::take(conf, "spark.yarn.dist.files");
  Strings words{"--deploy-mode", "cluster"};
  if (files != ",") words.append_range(Strings{"--files", std::string(trim(files, ","))});
  words.append_range(conf_flags(conf));
  if (const std::size_t size = join(with_job(words, submission), "").size(); size > 10'240) {
    throw Error("this step has {} characters, and EMR takes 10,240", size)
        .hint("every layer repeats the store's URI, so choose a shorter one");
  }
  return as_json(Json::array({{{"Type", "Spark"},
                               {"Name", name_of_job(config)},
                               {"ActionOnFailure", "CONTINUE"},
                               {"Args", with_job(words, submission)}}}));
}

}  // namespace envship::exports

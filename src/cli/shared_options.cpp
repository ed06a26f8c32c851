// Options that several commands take.
#include "cli/command.hpp"

namespace envship::cli {

Subcommand& Subcommand::entry_options(config::Flags& flags) {
  return option("-m MODULE", flags.module, "Run a module, in place of a job's file")
      .option("--entry-point NAME", flags.console_script, "Run a console script, in place of a job's file");
}

Subcommand& Subcommand::release_option(config::Flags& flags) {
  return option("--release RELEASE", flags.release, "In place of a job, a published one: NAME:TAG, an id or a URI");
}

Subcommand& Subcommand::store_options(config::Flags& flags) {
  return option("--store URI", flags.store, "The store")
      .option("--cluster NAME", flags.profile, "Take the store from a profile");
}

Subcommand& Subcommand::project_options(config::Flags& flags) {
  return heading("Project")
      .option("--include PATTERN", flags.include, "Ship files or folders of the project that would stay behind")
      .option("--exclude PATTERN", flags.exclude, "Leave files or folders of the project behind");
}

Subcommand& Subcommand::environment_options(config::Flags& flags) {
  return heading("Environment")
      .option("--env SOURCE", flags.env,
              "A requirements, project, lock or environment.yml file, a venv, a conda prefix or name, an artifact, or "
              "a published URI")
      .option("--with PACKAGE", flags.with,
              "Add a package; conda:NAME takes it from conda-forge, and hf:OWNER/MODEL is a Hugging Face model")
      .option("--without PACKAGE", flags.without, "Leave a package out")
      .option("--python VERSION", flags.python, "The Python to ship: a version, or an interpreter's path")
      .option("--user-site FOLDER", flags.user_site, "")
      .option("--extra NAME", flags.extras, "Include an extra of the project")
      .option("--group NAME", flags.groups, "Include a dependency group of the project")
      .flag("--upgrade", flags.upgrade, "Resolve again, to the newest versions allowed")
      .flag("--locked", flags.locked, "Fail unless the lock is there and up to date")
      .flag("--slim", flags.slim, "Drop tests, headers and stubs")
      .option("--target TARGET", flags.target, "The nodes' platform: a preset such as emr-7, or aarch64-glibc2.28")
      .option("--spark-version VERSION", flags.spark_version, "The cluster's Spark, if it is not this machine's")
      .option("--cluster NAME", flags.profile, "Take settings from a profile in envship.toml");
}

Subcommand& Subcommand::cluster_options(config::Flags& flags) {
  return heading("Cluster")
      .option("--secret NAME", flags.secrets, "Give the job this variable of yours, and keep it out of every log")
      .option("--store URI", flags.store, "Where layers are kept for the cluster: a folder, hdfs://, s3://, ...")
      .option("--store-url URL", flags.store_url, "The address at which the nodes see the store")
      .option("--node-cache FOLDER", flags.node_cache, "Where nodes keep extracted environments")
      .option("--node-cache-volume VOLUME", flags.node_cache_volume,
              "On Kubernetes, a host path or a claim that pods share for it")
      .option("--image-base REF", flags.image_base, "On Kubernetes, add the environment to this image instead")
      .option("--image-repository REF", flags.image_repository, "Where to push that image")
      .option("--manager NAME", flags.manager, "What runs behind Livy: yarn (the default) or kubernetes");
}

}  // namespace envship::cli

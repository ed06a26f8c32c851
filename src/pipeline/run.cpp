#include "pipeline/run.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <mutex>

#include "base/hash.hpp"
#include "base/report.hpp"
#include "base/secrets.hpp"
#include "cache/cache.hpp"

namespace envship::steps {
namespace {

using spark::Manager;

bool goes_to_dispatcher(const spark::Cluster& cluster) {
  return cluster.manager == Manager::mesos && cluster.cluster_mode;
}

Command submit_command(const spark::Installation& spark, const spark::Cluster& cluster, spark::Submission submission) {
  if (cluster.manager == Manager::connect) return connect_command(spark, submission);
  submission.hide_secrets(cache::scratch().fresh(".properties"));
  Command command = spark.command(submission.job.empty() ? "pyspark" : "spark-submit", submission.flags());
  // Or a shell that reads a pipe would start without `spark` and `sc`.
  if (submission.job.empty()) command.variables["PYSPARK_DRIVER_PYTHON_OPTS"] = "-i";
  if (!submission.job.empty()) command.arguments.push_back(submission.job);
  command.arguments.append_range(submission.job_arguments);
  if (!cluster.driver_is_here()) return command;
  // In a pip installation, the shell's script imports pyspark before it has put the zips on the path.
  if (submission.job.empty())
    command.variables["PYTHONPATH"] = join(spark.python_path(), ":") + ":" + variable("PYTHONPATH").value_or("");
  // Spark 4 looks for Python data sources with this interpreter.
  command.variables["PYSPARK_PYTHON"] = submission.get("spark.pyspark.driver.python");
  if (const std::string folder = submission.get("spark.executorEnv.ENVSHIP_NODE_CACHE"); !folder.empty())
    command.variables["ENVSHIP_NODE_CACHE"] = folder;
  if (cluster.spark < Version(3, 0)) command.variables["ARROW_PRE_0_15_IPC_FORMAT"] = "1";
  return command;
}

/// Spark 4 starts some workers beside the driver, by the executors' relative path. This link makes that path work.
class DriverSideLink {
 public:
  DriverSideLink(const spark::Cluster& cluster, const Shipped& shipped) {
    const std::string python = shipped.submission.get("spark.pyspark.python");
    if (cluster.spark < Version(4, 0) || !cluster.driver_is_here() || cluster.manager == Manager::connect ||
        !python.starts_with("./"))
      return;
    // Jobs in one folder share the link, and the last to end removes it.
    users_ = Fd(shipped.artifact.local_launcher);
    users_.lock(LOCK_SH);
    link_ = full_path(python);
    std::ignore = symlink(shipped.artifact.local_launcher.c_str(), link_.c_str());
  }
  DriverSideLink(const DriverSideLink&) = delete;
  DriverSideLink& operator=(const DriverSideLink&) = delete;
  ~DriverSideLink() {
    if (users_ && flock(users_.get(), LOCK_EX | LOCK_NB) == 0) unlink(link_.c_str());
  }

 private:
  Fd users_;
  fs::path link_;
};

int dispatch(Context& context, const spark::Cluster& cluster, spark::Submission submission,
             const spark::Output& output) {
  if (context.is_livy()) return run_on_livy(cut(context.master(), "+").second, submission, output);
  if (goes_to_dispatcher(cluster)) return run_on_dispatcher(submission, cluster.spark, output);
  const std::string name = "envship-" + key_of(cache::scratch().path().native(), std::time(nullptr)).substr(0, 12);
  if (cluster.cluster_mode && cluster.manager == Manager::yarn) {
    submission.apply({.lists = {{"spark.yarn.tags", {name}}}});
    return run_on_yarn(submit_command(context.spark(), cluster, submission), name,
                       net::HadoopSettings(submission.properties(true)), output);
  }
  if (cluster.cluster_mode) {
    submission.set_unless_given("spark.kubernetes.driver.pod.name", name + "-driver");
    submission.set("spark.kubernetes.submission.waitAppCompletion", "false");
    return run_on_kubernetes(submit_command(context.spark(), cluster, submission), submission, output);
  }
  // Extracting overlaps the JVM's start.
  start_detached({.arguments = {submission.get("spark.pyspark.driver.python"), "--envship-unpack"},
                  .variables = submit_command(context.spark(), cluster, submission).variables},
                 "/dev/null");
  return run_here(submit_command(context.spark(), cluster, submission), output);
}

}  // namespace

Shipped make_ready(Context& context, const spark::Cluster& cluster, std::optional<Prepared>& prepared) {
  require_shippable(context, cluster);
  const Prepared& ready = prepared.emplace(context, choose_origin(context), true, !context.options.image_base.empty());
  const bundle::Manifest& manifest = ready.bundle.manifest;
  if (cluster.driver_is_here() && (manifest.arch != host_arch() || manifest.glibc > host_glibc())) {
    throw Error("the driver would run on this machine ({}, glibc {}), and the environment needs {} and glibc {}",
                host_arch(), host_glibc().str(), manifest.arch, manifest.glibc.str())
        .hint("use --deploy-mode cluster");
  }
  enforce_checks(context, ready, cluster.driver_is_here());
  Shipped shipped = ship(context, cluster, ready);
  const std::string uploads =
      shipped.published.empty()
          ? ""
          : std::format(", {} uploaded", shipped.uploaded == 0 ? "nothing" : human_size(shipped.uploaded_bytes));
  report::note(std::format("Ready: {}, {}{}, in {:.2f} s",
                           ready.has_interpreter ? "Python " + manifest.python.str() : "the nodes' own Python",
                           describe(ready.statistics, manifest.packed_size()), uploads, report::seconds_since_start()));
  return shipped;
}

Json describe_run(Context& context, const spark::Cluster& cluster, const Shipped& shipped) {
  spark::Submission submission = shipped.submission;
  for (const auto& [key, value] : submission.properties(false))
    submission.set(key, is_secret_setting(key) ? "<hidden>" : without_credentials(value));
  if (context.is_livy()) return {{"request", livy_body(submission)}};
  if (goes_to_dispatcher(cluster)) return {{"request", dispatcher_body(submission, cluster.spark)}};
  const spark::Installation spark = context.spark_at_hand().value_or(spark::Installation{.submit = "spark-submit"});
  Strings command{spark.submit.parent_path() / (submission.job.empty() ? "pyspark" : "spark-submit")};
  command.append_range(submission.flags());
  if (!submission.job.empty()) command.push_back(submission.job);
  command.append_range(submission.job_arguments);
  return {{"command", command}};
}

int run_job(Context& context, const spark::Cluster& cluster, Shipped shipped, const spark::Output& output) {
  constexpr std::size_t kept = 1 << 18;
  std::string tail;
  std::mutex mutex;
  const auto keeping = [&](const Sink& sink) -> Sink {
    if (!sink) return sink;
    return [&](std::string_view bytes) {
      const std::scoped_lock lock(mutex);
      if (tail.size() > 2 * kept) tail.erase(0, kept);
      tail += bytes;
      sink(bytes);
    };
  };
  const DriverSideLink link(cluster, shipped);
  const int status = report::timed("run", [&] {
    return dispatch(context, cluster, std::move(shipped.submission), {keeping(output.out), keeping(output.err)});
  });
  if (status == 0 || status == spark::interrupted_status) return status;
  if (const std::size_t end = tail.rfind(".layer is damaged"); end != std::string::npos && end >= 64) {
    const std::string name = tail.substr(end - 64, 64);
    if (is_sha256_hex(name) && cache::discard(cache::item(name + ".layer")))
      report::note("That layer will be made again; submit once more");
  }
  if (const auto finding = check::diagnose(tail)) report::error(finding->message, finding->fix);
  return status;
}

}  // namespace envship::steps

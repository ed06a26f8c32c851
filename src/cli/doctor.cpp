#include <cstdio>

#include "base/report.hpp"
#include "cache/cache.hpp"
#include "cli/commands.hpp"
#include "pipeline/run.hpp"

namespace envship::cli {
namespace {

constexpr std::string_view doctor_job =
#include "cli/doctor_job.py.inc"
    ;

constexpr std::array fields{
    "host",           "os",         "cpu",      "glibc",          "spark",      "java",      "python",
    "sys.executable", "sys.prefix", "sys.path", "PYSPARK_PYTHON", "node cache", "free space"};

std::vector<Json> ask_nodes(steps::Context& context) {
  const spark::Cluster cluster = context.cluster();
  std::optional<steps::Prepared> prepared;
  const steps::Shipped shipped = make_ready(context, cluster, prepared);
  std::string log;
  const Sink keep = [&](std::string_view bytes) { log += bytes; };
  const int status = (report::Progress("Running a small job on " + context.master()),
                      run_job(context, cluster, shipped, {keep, keep}));
  std::vector<Json> nodes;
  for (const std::string& line : lines(log)) {
    if (Json node = Json::parse(cut(line, "envship-doctor: ").second, nullptr, false); node.is_object())
      nodes.push_back(std::move(node));
  }
  if (status == 0 && !nodes.empty()) return nodes;
  std::fputs(log.c_str(), stderr);
  throw Error("the doctor's job {}", status == 0 ? "ran, but its output did not come back" : "failed")
      .hint("Spark's output is above");
}

Result doctor(steps::Options options, std::string name) {
  apply_profile(options);
  if (name.empty()) name = options.profile;
  // With nothing but an interpreter, unless the user names an environment.
  const fs::path folder = cache::scratch().fresh();
  make_folders(folder);
  write_file(folder / "requirements.txt", "");
  write_file(folder / "doctor.py", doctor_job);
  options.submission.job = folder / "doctor.py";
  options.include.clear();
  steps::Context context(std::move(options));
  const std::vector<Json> nodes = ask_nodes(context);

  Strings differences;
  for (const auto* field : {"cpu", "glibc", "spark", "java", "python"}) {
    if (std::ranges::any_of(nodes, [&](const Json& node) { return node[field] != nodes[0][field]; }))
      differences.emplace_back(field);
  }
  Result result;
  Target target{.glibc = {9, 9}};
  for (const Json& node : nodes) {
    std::vector<Strings> rows;
    for (const auto* field : fields) {
      const bool matters = std::ranges::contains(differences, field) && node[field] != nodes[0][field];
      const Strings values = split(node.value(field, ""), field == std::string_view("sys.path") ? ":" : "\n");
      rows.push_back({matters ? "!" : " ", field, values.empty() ? "-" : values[0]});
      for (const auto& value : values | std::views::drop(1)) rows.push_back({" ", "", value});
    }
    result.text += std::format("{}\n{}\n", node.value("role", ""), table(rows));
    if (node["role"] != "driver")
      target = {node["cpu"], std::min(target.glibc, node["glibc"].get<Version>()), true, node["spark"]};
  }
  result.text += differences.empty()
                     ? "The driver and the executors agree.\n"
                     : std::format("! The executors differ from the driver in: {}.\n", join(differences, ", "));
  if (!name.empty()) save_target(name, target);
  result.text += name.empty() ? std::format("Build for these nodes with --target {}\n", target.str())
                              : std::format("Saved {} as --target {}\n", target.str(), name);
  result.data = {{"nodes", nodes}, {"differences", differences}, {"target", target.str()}};
  return result;
}

}  // namespace

void add_doctor(const Subcommand& envship) {
  const auto options = std::make_shared<steps::Options>();
  const auto name = std::make_shared<std::string>();
  envship.add("doctor", "Run a small job, and show what the driver and each executor have")
      .option("--save NAME", *name, "Keep the nodes' platform as a target; by default under the cluster's name")
      .environment_options(*options)
      .cluster_options(*options)
      .spark_arguments(options->submission, "")
      .runs([=] { return doctor(*options, *name); });
}

}  // namespace envship::cli

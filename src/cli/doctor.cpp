#include <cstdio>

#include "base/report.hpp"
#include "cache/cache.hpp"
#include "cli/commands.hpp"
#include "cluster/backends.hpp"
#include "pipeline/configure.hpp"
#include "pipeline/deliver.hpp"
#include "pipeline/run.hpp"

namespace envship::cli {
namespace {

constexpr std::string_view doctor_job =
#include "cli/doctor_job.py.inc"
    ;

constexpr std::array fields{
    "host",           "os",         "cpu",      "glibc",          "spark",      "java",      "python",
    "sys.executable", "sys.prefix", "sys.path", "PYSPARK_PYTHON", "node cache", "free space"};

/// The user's settings with the doctor's own job, which needs nothing but an interpreter.
config::Config with_doctors_job(config::Config config) {
  const fs::path folder = cache::scratch().fresh();
  make_folders(folder);
  write_file(folder / "requirements.txt", "");
  write_file(folder / "doctor.py", doctor_job);
  config.code = {.ships = config::Code::Ships::project, .script = folder / "doctor.py"};
  return config;
}

std::vector<Json> ask_nodes(const config::Config& config) {
  const auto backend = cluster::backend_for(config);
  pipeline::Stores stores(config);
  const cluster::Plan plan = deliver(config, stores, *backend, pipeline::Then::run).plan;
  std::string log;
  const Sink keep = [&](std::string_view bytes) { log += bytes; };
  const int status = (report::Progress("Running a small job on " + config.cluster.master),
                      pipeline::run(*backend, plan, {keep, keep}));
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

std::string table_of(const Json& node, const Json& driver, const Strings& differences) {
  std::vector<Strings> rows;
  for (const auto* field : fields) {
    const bool matters = std::ranges::contains(differences, field) && node[field] != driver[field];
    const Strings values = split(node.value(field, ""), field == std::string_view("sys.path") ? ":" : "\n");
    rows.push_back({matters ? "!" : " ", field, values.empty() ? "-" : values[0]});
    for (const auto& value : values | std::views::drop(1)) rows.push_back({" ", "", value});
  }
  return std::format("{}\n{}\n", node.value("role", ""), table(rows));
}

Result doctor(const config::Flags& flags, std::string name) {
  const config::Config config = with_doctors_job(pipeline::configure(flags));
  if (name.empty()) name = config.profile;
  const std::vector<Json> nodes = ask_nodes(config);

  Strings differences;
  for (const auto* field : {"cpu", "glibc", "spark", "java", "python"}) {
    if (std::ranges::any_of(nodes, [&](const Json& node) { return node[field] != nodes[0][field]; }))
      differences.emplace_back(field);
  }
  Result result;
  Target target{.platform = {.glibc = {9, 9}}, .chosen = true};
  for (const Json& node : nodes) {
    result.text += table_of(node, nodes[0], differences);
    if (node["role"] == "driver") continue;
    target.platform = {node["cpu"], std::min(target.platform.glibc, node["glibc"].get<Version>())};
    target.spark = node["spark"];
  }
  result.text += differences.empty()
                     ? "The driver and the executors agree.\n"
                     : std::format("! The executors differ from the driver in: {}.\n", join(differences, ", "));
  if (!name.empty()) save_target(name, target);
  result.text += name.empty() ? std::format("Build for these nodes with --target {}\n", target.platform.str())
                              : std::format("Saved {} as --target {}\n", target.platform.str(), name);
  result.data = {{"nodes", nodes}, {"differences", differences}, {"target", target.platform.str()}};
  return result;
}

}  // namespace

void add_doctor(const Subcommand& envship) {
  const auto flags = std::make_shared<config::Flags>();
  const auto name = std::make_shared<std::string>();
  envship.add("doctor", "Run a small job, and show what the driver and each executor have")
      .option("--save NAME", *name, "Keep the nodes' platform as a target; by default under the cluster's name")
      .flag("--no-check", flags->no_check, "Skip the checks")
      .option("--include PATH", flags->include, "")
      .environment_options(*flags)
      .cluster_options(*flags)
      .spark_arguments(flags->submission, "")
      .runs([=] { return doctor(*flags, *name); });
}

}  // namespace envship::cli

#include "launcher/project.hpp"

#include <unistd.h>

#include "base/file.hpp"
#include "bundle/project_layout.hpp"
#include "launcher/variables.hpp"
#include "launcher/working_copy.hpp"

namespace envship::launcher {
namespace {

bool is_spark_driver() { return variable("PYSPARK_GATEWAY_PORT").has_value(); }

/// Whether Spark has started this process in a folder that it made for the job. Any other folder is somebody's own,
/// and gets no copy of the project.
bool is_in_container(const fs::path& launcher) {
  if (!is_spark_driver() && !variable("PYTHON_WORKER_FACTORY_SECRET")) return false;
  // YARN, the standalone worker, Kubernetes (executors, then the driver) and Mesos each set one of these.
  for (const auto* name :
       {"NM_HOST", "SPARK_EXECUTOR_DIRS", "SPARK_EXECUTOR_ID", "SPARK_DRIVER_BIND_ADDRESS", "MESOS_SANDBOX"}) {
    if (variable(name)) return true;
  }
  // Elsewhere, as in a Spark Connect session, the sign is that Spark has fetched the launcher into the folder.
  return launcher.is_relative() && launcher.filename().native().starts_with("envship-") && !fs::is_symlink(launcher);
}

Strings under(const fs::path& top, const Strings& folders) {
  return folders | std::views::transform([&](const auto& folder) { return full_path(top / folder).native(); }) |
         std::ranges::to<Strings>();
}

/// What the module that Python starts with acts on.
void set_import_roots(const fs::path& tree, const fs::path& top, const bundle::ProjectLayout& layout) {
  // The roots go after Spark's own entries, so that the cluster's pyspark wins.
  extend_list("PYTHONPATH", {tree / bundle::runtime_folder}, under(top, layout.first_roots));
  set_variable("ENVSHIP_PROJECT", top);
  set_variable("ENVSHIP_LAST_ROOTS", join(under(top, layout.last_roots), ":"));
  Strings own;
  for (const auto& [name, root] : layout.own_packages) own.push_back(name + "=" + full_path(top / root).native());
  set_variable("ENVSHIP_OWN_PACKAGES", join(own, ":"));
}

/// On Kubernetes the server's jobs expect their mounts at a fixed path, which is an empty volume until now.
void fill_mount(const fs::path& job_folder, const fs::path& mount) {
  for (const fs::path& file : list_folder(job_folder)) {
    if (!file.filename().native().starts_with(".envship"))
      std::ignore = symlink(file.c_str(), (mount / file.filename()).c_str());
  }
  if (access(mount.c_str(), W_OK) == 0) set_variable("ENVSHIP_MOUNT", mount);
}

}  // namespace

void enter_project(const fs::path& tree, const Payload& payload) {
  const bundle::ProjectLayout layout = bundle::read_layout(tree).value_or(bundle::ProjectLayout());
  auto checkout = variable(bundle::checkout_variable(payload.manifest()));
  // envship itself may have been started in a container, whose variables its local tasks then inherit.
  const bool is_beside_checkout =
      checkout &&
      (is_spark_driver() || fs::current_path() == full_path(fs::path(*checkout) / layout.working_folder.value_or("")));
  const bool in_container = !is_beside_checkout && is_in_container(payload.file());
  // Beside the checkout, the job reads and writes the checkout itself, as it would under plain spark-submit.
  if (in_container) checkout.reset();
  set_import_roots(tree, checkout.value_or(tree), layout);

  const fs::path job_folder = full_path(tree / layout.job_folder);
  set_variable("ENVSHIP_MOUNT", job_folder);
  if (const auto mount = variable("ENVSHIP_FILL_MOUNT")) fill_mount(job_folder, *mount);
  for (const fs::path& folder : {tree / layout.working_folder.value_or(""), job_folder}) {
    if (fs::exists(folder / "nltk_data")) extend_list("NLTK_DATA", {folder / "nltk_data"}, {});
  }
  if (const auto folder = variable("ENVSHIP_TASK_FOLDER")) {
    fs::current_path(*folder);
    unsetenv("ENVSHIP_TASK_FOLDER");
  }
  // A Python that the job starts inherits Spark's variables, and may be given any folder to run in.
  if (in_container && layout.working_folder && !variable("ENVSHIP_WORKING_COPY"))
    set_variable("ENVSHIP_WORKING_COPY", enter_working_copy(tree, layout));
}

}  // namespace envship::launcher

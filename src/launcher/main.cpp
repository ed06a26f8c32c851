// The program that Spark starts in place of `python`. It makes sure that the environment is on this node, then
// becomes its interpreter. stdin and stdout belong to Spark's worker protocol, so it touches neither.
#include <sys/auxv.h>
#include <unistd.h>

#include <cstdio>

#include "base/parallel.hpp"
#include "bundle/job_secrets.hpp"
#include "bundle/project_layout.hpp"
#include "launcher/activation.hpp"
#include "launcher/node.hpp"
#include "launcher/node_cache.hpp"
#include "launcher/payload.hpp"
#include "launcher/project.hpp"

namespace envship::launcher {
namespace {

struct Trees {
  fs::path prefix;  ///< Empty where the job runs on the node's own Python.
  std::optional<fs::path> project;
};

Trees unpack(const Payload& payload) {
  const bundle::Manifest& manifest = payload.manifest();
  Trees trees;
  if (payload.is_unpacked()) {
    trees.prefix = fs::canonical(payload.file()).parent_path().parent_path();
  } else if (!manifest.layers.empty()) {
    trees.prefix = obtain_tree(manifest.layers, Bytecode::shipped, [&] {
      require_suitable_node(manifest);
      return payload.open_layers(manifest.layers);
    });
  }
  if (!manifest.job.empty()) {
    trees.project = obtain_tree(manifest.job, Bytecode::made_here, [&] { return payload.open_layers(manifest.job); });
  } else if (const auto folder = manifest.variables.find(bundle::project_folder_variable);
             folder != manifest.variables.end()) {
    trees.project = replace_all(folder->second, bundle::placeholder, trees.prefix.native());
  }
  return trees;
}

void set_job_secrets() {
  const auto text = variable(bundle::secrets_variable).or_else([] {
    return variable(bundle::secrets_file_variable).and_then(try_read_file);
  });
  for (const auto& [name, value] : bundle::decode_secrets(text.value_or("")))
    setenv(name.c_str(), value.reveal().c_str(), 1);
}

int launch(std::span<char*> arguments) {
  limit_threads(8);
  // Not /proc/self/exe: YARN links the launcher into the container, and the layers are beside the link.
  const Payload payload(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));  // NOLINT(performance-no-int-to-ptr)
  const Trees trees = unpack(payload);
  if (arguments.size() == 2 && std::string_view(arguments[1]) == "--envship-unpack") return 0;

  if (!trees.prefix.empty()) activate(payload.manifest(), trees.prefix);
  set_job_secrets();
  if (!payload.is_unpacked()) setenv("ENVSHIP_LAUNCHER", full_path(payload.file()).c_str(), 1);
  const std::string own_path = full_path(payload.file());  // Entering the project may change the folder.
  if (trees.project) enter_project(*trees.project, payload);
  std::string python = trees.prefix / payload.manifest().executable;
  // An archive cannot be rewritten, so its embedded paths go through a descriptor. The launcher stays
  // sys.executable there, and so opens it again for every child interpreter.
  std::string name = payload.is_unpacked() ? own_path : python;
  if (payload.is_unpacked()) dup2(Fd(trees.prefix, O_PATH).get(), bundle::prefix_descriptor);
  arguments[0] = name.data();
  execvp(python.c_str(), arguments.data());
  const int failure = errno;
  require_suitable_node(payload.manifest());
  errno = failure;
  throw Error("{}", Error::from_errno("start", python).what())
      .hint("the environment must be on a mount that allows programs, and the node needs glibc");
}

}  // namespace
}  // namespace envship::launcher

int main(int argc, char** argv) {
  try {
    return envship::launcher::launch({argv, static_cast<std::size_t>(argc)});
  } catch (const envship::Error& error) {
    std::fprintf(stderr, "envship: error: %s\n", error.what());
    if (!error.hint().empty()) std::fprintf(stderr, "envship: hint: %s\n", error.hint().c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "envship: error: %s\n", error.what());
  }
  return 127;
}

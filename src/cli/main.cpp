#include <malloc.h>
#include <sys/resource.h>

#include <clocale>

#include "cli/commands.hpp"

namespace {

void set_up_process() {
  envship::catch_interrupts();
  std::setlocale(LC_CTYPE, "C.UTF-8");  // For the names in the archives that libarchive reads.
  mallopt(M_TOP_PAD, 4 << 20);  // Heaps would otherwise grow, and shrink, a few pages and a system call at a time.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 4096));
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace envship::cli;
  set_up_process();
  return run_command_line({argv + 1, argv + argc}, [=](const Subcommand& envship) {
    // Describing every other command would take a tenth of an unchanged submit.
    if (argc > 1 && std::string_view(argv[1]) == "submit") return add_submit(envship);
    for (const auto add : {add_submit, add_exec,     add_pack,    add_publish, add_release, add_conf,       add_image,
                           add_check,  add_doctor,   add_inspect, add_diff,    add_lock,    add_cache,      add_store,
                           add_serve,  add_resource, add_job,     add_run,     add_token,   add_completions}) {
      add(envship);
    }
  });
}

#pragma once

#include "cli/command.hpp"

namespace envship::cli {

void add_submit(const Subcommand& envship);
void add_exec(const Subcommand& envship);
void add_pack(const Subcommand& envship);
void add_publish(const Subcommand& envship);
void add_release(const Subcommand& envship);
void add_conf(const Subcommand& envship);
void add_image(const Subcommand& envship);
void add_check(const Subcommand& envship);
void add_doctor(const Subcommand& envship);
void add_inspect(const Subcommand& envship);
void add_diff(const Subcommand& envship);
void add_lock(const Subcommand& envship);
void add_cache(const Subcommand& envship);
void add_store(const Subcommand& envship);
void add_serve(const Subcommand& envship);
void add_resource(const Subcommand& envship);
void add_job(const Subcommand& envship);
void add_run(const Subcommand& envship);
void add_token(const Subcommand& envship);
void add_completions(const Subcommand& envship);

}  // namespace envship::cli

# Source this file to use the environment in a shell. `deactivate` undoes it.
if command -v _envship_restore >/dev/null 2>&1; then deactivate; fi
if [ -n "${ZSH_VERSION:-}" ]; then eval '_envship_file=${(%):-%x}'; else _envship_file=${BASH_SOURCE:-$0}; fi
case $_envship_file in */activate | activate) ;; *) _envship_file=bin/activate ;; esac
_envship_prefix=$(CDPATH= cd -- "$(dirname -- "$_envship_file")/.." && pwd)
_envship_names=

_envship_set() {
    eval "_envship_had_$1=\${$1+yes} _envship_old_$1=\${$1-}"
    _envship_names="$1 $_envship_names"
    export "$1=$2"
}

_envship_restore() {
    eval "if [ -n \"\$_envship_had_$1\" ]; then export $1=\"\$_envship_old_$1\"; else unset $1; fi"
}

deactivate() {
    eval "set -- $_envship_names"
    for _envship_name; do _envship_restore "$_envship_name"; done
    unset -f deactivate _envship_set _envship_restore
    hash -r 2>/dev/null || true
}

# SETTINGS
hash -r 2>/dev/null || true

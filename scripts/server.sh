# shellcheck shell=bash
# Sourced by scripts that need a demilogd of their own. They must have the programs on PATH.

# start_server FOLDER [OPTION...]: serves FOLDER/demilog.db on a free loopback port, waits until
# it is ready, and points the demilog command at it.
start_server() {
  local log=$1/demilogd.log
  : >"$log"
  demilogd --store "$1/demilog.db" --listen 127.0.0.1:0 --metrics-listen 127.0.0.1:0 "${@:2}" 2>"$log" &
  server_id=$!
  until grep -q '"message":"ready"' "$log"; do
    kill -0 "$server_id" 2>/dev/null || { cat "$log" >&2; return 1; }
    sleep 0.05
  done
  DEMILOG_SERVER=$(sed -n 's/.*"address":"\([^"]*\)".*/\1/p' "$log")
  export DEMILOG_SERVER
}

# stop_server [SIGNAL]
stop_server() {
  [[ -n ${server_id:-} ]] || return 0
  kill "-${1:-TERM}" "$server_id" 2>/dev/null || true
  wait "$server_id" 2>/dev/null || true
  server_id=
}

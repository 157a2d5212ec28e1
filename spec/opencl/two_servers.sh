#!/bin/bash
# Runs a command with two pocld servers as its only OpenCL devices: two_servers.sh POCL_PREFIX COMMAND...
# pocld listens for its peers on every address, so run this inside `unshare -n`.
set -eu
prefix=$1
shift
if ip -o link show up | grep -qv ' lo:'; then
  echo "two_servers.sh must run inside unshare -n" >&2
  exit 1
fi
ip link set lo up
export OCL_ICD_VENDORS=$prefix/etc/OpenCL/vendors
trap 'kill $(jobs -p); wait' EXIT
for port in 11000 11010; do
  "$prefix/bin/pocld" -a 127.0.0.1 -p $port >/dev/null 2>&1 &
  for _ in $(seq 300); do
    [ -z "$(ss -Hltn "sport = $((port + 1))")" ] || break
    sleep 0.1
  done
done

# PoCL 7.1's client watches the standard input by mistake, and hangs if that has data or has ended.
silence=$(mktemp -u)
mkfifo "$silence"
exec <>"$silence"
rm "$silence"
export POCL_DEVICES="remote remote"
POCL_REMOTE0_PARAMETERS=127.0.0.1:11000/0 POCL_REMOTE1_PARAMETERS=127.0.0.1:11010/0 "$@"

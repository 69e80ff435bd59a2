#!/usr/bin/env bash
# Runs a command in a network namespace and a mount namespace of its own, which end with it.
# Exits with 77, which ctest shows as skipped, where they cannot be made or used.
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin RECOVERY_ISOLATED=1

isolate=(unshare --map-root-user --net --mount)
# `ip netns` keeps its names under /run. A bridge with no address of its own would change it with each new port.
prepare='mount -t tmpfs none /run && ip link set lo up && ip link add switch up address 2:0:0:0:0:1 type bridge'
trial='ip netns add trial && ip netns exec trial nft add table ip trial &&
  ip link add type veth && tc qdisc add dev veth0 root tbf rate 1mbit burst 16k latency 1s'

if ! reason=$("${isolate[@]}" sh -c "$prepare && $trial" 2>&1); then
  echo "Skipped, since namespaces with a bridge, veth, tc and nftables cannot be made here: $reason"
  exit 77
fi
exec "${isolate[@]}" sh -c "$prepare && exec \"\$@\"" sh "$@"

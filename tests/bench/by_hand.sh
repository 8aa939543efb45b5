#!/usr/bin/env bash
# The baseline for a first run: the same installs and starts as site.yml, on all hosts at once, then a task on each.
# It has no firewall, units, service user or checks. Usage: by_hand.sh SSH_CONFIG HEAD WORKER...
set -euo pipefail
config=$1 head=$2
shift
mirror=http://mirror.lab
on() { ssh -F "$config" -o ControlMaster=auto -o ControlPersist=20 -o "ControlPath=$config-%h" "$1" sudo bash -e; }
on_all() {
    local script=$1 jobs=()
    shift
    for host; do on "$host" <<<"$script" & jobs+=($!); done
    for job in "${jobs[@]}"; do wait "$job"; done
}

on_all "
. /etc/os-release
fetch() { python3 -c 'import sys, urllib.request as u; u.urlretrieve(*sys.argv[1:])' \"\$@\"; }
fetch $mirror/tailscale/debian/\$VERSION_CODENAME.noarmor.gpg /usr/share/keyrings/tailscale-archive-keyring.gpg
echo deb [signed-by=/usr/share/keyrings/tailscale-archive-keyring.gpg] $mirror/tailscale/debian \$VERSION_CODENAME main \\
    >/etc/apt/sources.list.d/tailscale.list
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends tailscale python3-venv nftables </dev/null
systemctl enable --now tailscaled
tailscale up --login-server=https://control.lab --auth-key=$LAB_AUTH_KEY --timeout=60s
python3 -m venv /opt/uv
/opt/uv/bin/pip install --index-url $mirror/pip/simple --trusted-host mirror.lab uv
export UV_PYTHON_DOWNLOADS_JSON_URL=$mirror/python/downloads.json UV_DEFAULT_INDEX=$mirror/pip/simple
/opt/uv/bin/uv venv --python 3.11 /opt/ray
/opt/uv/bin/uv pip install --python /opt/ray --compile-bytecode 'ray[default]'
echo '{}' >/root/ray_bootstrap_config.yaml
" "$@"

address=$(on "$head" <<<"tailscale ip -4")
ray="export RAY_AUTH_MODE=token RAY_AUTH_TOKEN=lab RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=
export RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL=minor PATH=/opt/ray/bin:\$PATH"
start="$ray
ray start --node-ip-address=\$(tailscale ip -4) --object-store-memory=200000000 </dev/null >/root/ray.log 2>&1"
on_all "$start --head" "$head"
on_all "$start --address=$address:6379" "${@:2}"
on_all "$ray
python - <<'END'
import ray
ray.init('$address:6379')
nodes = [node['NodeManagerAddress'] for node in ray.nodes() if node['Alive']]
assert len(nodes) == $#
ray.get([ray.remote(resources={f'node:{node}': 0.01})(lambda: 1).remote() for node in nodes])
END" "$head"

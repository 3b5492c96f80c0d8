# What Boatyard does in a guest. The host sends these functions with each call, and a tar on stdin.
state=/var/lib/boatyard
previous=$state/previous
manifests=/etc/kubernetes/manifests
applied=/etc/boatyard/applied
started=/run/boatyard-started
stock_roles=/opt/kubernetes/stock-roles
pod_logs=/var/log/pods
kubelet_group=/sys/fs/cgroup/system.slice/kubelet.service
refused=3 # the exit status for a component that will not run as it is configured
too_new=90 # and for a node whose files are in a later format
format=1
shopt -s nullglob
trap '' PIPE # a change runs to its end even if the host goes away

# Sets the clock, and prints how far off it was and which boot this is.
resume() {
  local skew=$((${HOST_TIME%.*} - EPOCHSECONDS))
  # A container has its machine's clock, which never stands still.
  [[ -e /run/systemd/container ]] || date --set "@$HOST_TIME" >/dev/null
  echo "$skew $(</proc/sys/kernel/random/boot_id)"
}

describe() {
  ((${HOST_TIME%.*} - EPOCHSECONDS < 2)) || resume >/dev/null
  # A first run is slow, and this one overlaps with the rest of the boot.
  if [[ ! -e $state/installed ]]; then kubelet --version &>/dev/null & fi
  local image
  image=$(</etc/boatyard/image.json)
  echo "${image//$'\n'/}"
}

# Takes the archive, then waits for any other change to end.
receive() {
  bundle=$(mktemp /run/boatyard-XXXXXX)
  trap 'rm -f "$bundle"' EXIT
  cat >"$bundle"
  exec 9>/run/boatyard.lock
  flock 9
  check_format
}

check_format() { [[ ! -s $state/installed || $(<$state/installed) == "$format" ]] || exit $too_new; }

unpack() { tar --extract --file "$bundle" --directory / --strip-components 1 "$@"; }

install_node() {
  receive
  if [[ -e $state/installed ]]; then
    unpack fixed
    apply_peers
    if [[ $(<$applied) == "$1" ]]; then
      start_kubelet
    else
      switch apply_settings
    fi
  else
    prepare_etcd "$2"
    unpack
    mkdir -p $state
    hold_controllers
    start_kubelet
    sync --file-system /
    echo $format >$state/installed
    sync $state
  fi
}

# The image's data saves the API server from making its default roles.
prepare_etcd() {
  [[ $1 != none && ! -e /var/lib/etcd ]] || return 0
  if [[ $1 == stock && -e $stock_roles ]]; then mv $stock_roles /var/lib/etcd; else mkdir -m 700 /var/lib/etcd; fi
}

# boatyard-gate puts them back.
hold_controllers() {
  [[ -e $manifests/kube-apiserver.yaml ]] || return 0
  mkdir -p $state/held
  mv $manifests/kube-{controller-manager,scheduler}.yaml $state/held/
}

set_peers() {
  receive
  unpack
  apply_peers
  sync /etc/boatyard/wg0.conf /etc/boatyard
}

apply_peers() { [[ ! -e /sys/class/net/wg0 ]] || wg syncconf wg0 /etc/boatyard/wg0.conf; }

renew_certificates() {
  receive
  systemctl stop kubelet boatyard-{volumes,calm}
  unpack
  sync --file-system /
  # etcd reads its certificates anew for each connection.
  kill_components kube-apiserver kube-controller-manager kube-scheduler
  start_kubelet
}

start_kubelet() {
  local gate=
  [[ ! -e $manifests/kube-apiserver.yaml ]] || gate=boatyard-gate
  : >$started
  systemctl start boatyard-network $gate kubelet boatyard-{volumes,calm}
}

# Returns once they are gone, so that whatever answers a health check next is their successor.
kill_components() {
  local name id filters=()
  for name; do
    filters+=("labels.\"io.kubernetes.pod.name\"==\"$name-$HOSTNAME\",labels.\"io.kubernetes.pod.namespace\"==kube-system,labels.\"io.cri-containerd.kind\"==container")
  done
  ((${#filters[@]})) || return 0
  for id in $(ctr -n k8s.io containers list --quiet "${filters[@]}"); do
    ctr -n k8s.io tasks kill --signal KILL "$id" 2>/dev/null || continue
    while compgen -G "/sys/fs/cgroup/kubepods.slice/*/*/cri-containerd-$id.scope" >/dev/null; do sleep 0.1; done
  done
}

# Runs a command that changes files while the kubelet is not looking, and restarts what it changed.
switch() {
  local file name changed=()
  local -A before
  for file in "$manifests"/*.yaml; do before[$file]=$(<"$file"); done
  systemctl stop kubelet boatyard-calm
  rm -rf /etc/containerd/certs.d/localhost:*
  "$@"
  for file in "${!before[@]}"; do
    name=${file##*/}
    [[ ${before[$file]} == "$(<"$file")" ]] || changed+=("${name%.yaml}")
  done
  kill_components "${changed[@]}"
  sync --file-system /
  nft -f /etc/boatyard/firewall.nft
  start_kubelet
}

apply_settings() { unpack settings; }

# Waits for health URLs, given as NAME=URL. Gives up early on a component that crashes by its own fault.
await_health() {
  local check deadline=$((SECONDS + 600))
  exec 8<> <(:) # for waiting without `sleep`: every new process takes CPU from what is starting
  for check; do
    until answers "${check#*=}"; do
      explain_crash || return
      if ((SECONDS > deadline)); then
        echo "${check%%=*} is not healthy after 10 minutes."
        return 1
      fi
      read -r -t 1 -u 8 || true
    done
  done
}

answers() {
  local port=${1##*:}
  { : <>"/dev/tcp/127.0.0.1/${port%%/*}"; } 2>/dev/null &&
    curl --silent --fail --insecure --max-time 10 --output /dev/null "$1"
}

explain_crash() {
  local log attempt last name
  local waiting='timed out|deadline exceeded|timeout|connection refused|failed to wait|PostStartHook|already in use'
  if [[ ! -d $kubelet_group ]]; then
    echo "kubelet stops with: $(journalctl --identifier kubelet --lines 2 --output cat | cut -c -400)"
    return $refused
  fi
  for log in "$pod_logs"/kube-system_*/{etcd,kube-{apiserver,controller-manager,scheduler,proxy}}/*.log; do
    attempt=${log##*/}
    # Both this run and its successor's began after the kubelet did.
    [[ $log -nt $started && -e ${log%/*}/$((${attempt%.log} + 1)).log ]] || continue
    # A usage text may follow the line that matters.
    last=$(grep -m 1 -E ' F (Error: |flag provided but|invalid value)' "$log" || tail -n 2 "$log")
    [[ ! ${last##*$'\n'} =~ $waiting ]] || continue
    name=${log%/*}
    echo "${name##*/} stops with: $(cut -d ' ' -f 4- <<<"$last" | cut -c -400)"
    return $refused
  done
}

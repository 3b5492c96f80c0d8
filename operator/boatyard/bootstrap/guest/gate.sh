# Kubernetes' programs back off for up to a minute when the API server refuses them, and
# kube-controller-manager exits. A connection whose SYN is dropped just waits, and with linear
# timeouts it tries again every second. The host's and the API server's own go to other addresses.
set -eu
linear=/proc/sys/net/ipv4/tcp_syn_linear_timeouts
[[ -e $linear ]] || linear=/dev/null # a container may have a kernel before 6.5
usual=$(<$linear)
trap 'nft delete table ip boatyard-gate || true; echo "$usual" >$linear; release_held' EXIT

# At the first start, etcd and the API server have the CPUs to themselves until it answers.
release_held() {
  local held=/var/lib/boatyard/held
  [[ -d $held ]] || return 0
  mv --update=none $held/* /etc/kubernetes/manifests/ || true
  rm -r $held
}

# A first run spends seconds reading the program and, under emulation, translating it. An idle CPU can do
# that ahead of time, since a container runs the same pages of the same file.
rehearse() {
  set -- /var/lib/containerd/*.overlayfs/snapshots/*/fs/usr/local/bin/kube-apiserver
  "$1" --version &>/dev/null || true
}

listens() { { : </dev/tcp/127.0.0.1/6443; } 2>/dev/null; }

api_server_has_started() {
  local log
  for log in /var/log/pods/kube-system_kube-apiserver-*/kube-apiserver/*.log; do
    [[ ! $log -nt /run/boatyard-gate ]] || return 0
  done
  listens
}

# A kubelet that finds volumes from an earlier run asks the API about them before it starts any pod, the
# API server's included. Until then it must be refused, not held.
if compgen -G '/var/lib/kubelet/pods/*' >/dev/null; then
  : >/run/boatyard-gate
  until api_server_has_started || ((SECONDS > 60)); do sleep 0.5; done
fi

echo 60 >$linear
nft -f - <<END
table ip boatyard-gate {
  chain input {
    type filter hook input priority filter
    iifname "lo" ip daddr != 127.0.0.1 tcp dport 6443 tcp flags syn drop
  }
}
END
rehearse &
until listens || ((SECONDS > 120)); do sleep 1; done
ask() {
  curl --silent --output /dev/null --cacert /etc/kubernetes/pki/ca.crt "$@" \
    --retry 180 --retry-delay 1 --retry-all-errors --max-time 60 --retry-max-time 180
}
ask https://127.0.0.1:6443/livez/ping
release_held
ask --fail https://127.0.0.1:6443/readyz

# Whether the machine can be a node. Nothing here changes it.
unfit=3 # the exit status for what only a person can cure
programs=(dd findmnt flock gzip losetup modprobe mount nsenter systemd-notify systemd-run tar timeout unshare)
modules=(
  ext4 fuse loop overlay tun veth wireguard nf_conntrack nf_tables
  nft_{chain_nat,compat,ct,fib_ipv4,masq,nat,numgen,reject_ipv4}
)
kubernetes_programs='kubelet|kubelite|kube-apiserver|k0s|k3s.*|rke2'
kubernetes_files=(/etc/kubernetes/kubelet.conf /var/lib/kubelet/config.yaml /var/lib/rancher/{k3s,rke2}/agent)
faults=()

# The machine's CPUs, memory, free memory and free disk.
report() {
  [[ -e $home/marks ]] || check_machine "$1"
  refuse
  echo "$(nproc) $(memory MemTotal) $(memory MemAvailable) $(free_disk)"
}

# Takes the controller's time.
check_machine() {
  local processor release skew
  read -r release processor < <(uname -rm)
  [[ $processor == x86_64 ]] || faults+=("It is $processor, and node images are for x86-64 only.")
  [[ $release =~ ^([0-9]+)\.([0-9]+) ]]
  ((BASH_REMATCH[1] * 100 + BASH_REMATCH[2] >= 513)) || faults+=("It runs Linux $release. Boot 5.13 or later.")
  [[ -d /run/systemd/system ]] || faults+=("It does not run systemd. Use a system that does.")
  skew=$(($(printf '%(%s)T' -1) - $1))
  ((${skew#-} <= 300)) || faults+=("Its clock is ${skew#-} s from the controller's. Set both by NTP.")
  check_programs
  check_cgroups
  check_modules
  check_no_kubernetes
}

check_programs() {
  local name missing=()
  for name in "${programs[@]}"; do hash "$name" 2>/dev/null || missing+=("$name"); done
  ((${#missing[@]} == 0)) || faults+=("It lacks the programs ${missing[*]}. Install them.")
}

check_cgroups() {
  local name controllers swaps
  if [[ ! -e /sys/fs/cgroup/cgroup.controllers ]]; then
    faults+=("It does not use cgroup v2. Boot it with systemd.unified_cgroup_hierarchy=1.")
    return
  fi
  read -r controllers </sys/fs/cgroup/cgroup.controllers || true
  for name in cpu cpuset memory pids; do
    [[ " $controllers " == *" $name "* ]] || faults+=("It has no $name cgroup. Boot it with cgroup_enable=$name.")
  done
  [[ -e /proc/swaps && -e /sys/fs/cgroup/system.slice/memory.max ]] || return 0
  mapfile swaps </proc/swaps
  if ((${#swaps[@]} > 1)) && [[ ! -e /sys/fs/cgroup/system.slice/memory.swap.max ]]; then
    faults+=("It has swap that a node cannot be kept out of. Boot it with swapaccount=1, or turn swap off.")
  fi
}

check_modules() {
  local complaints
  hash modprobe 2>/dev/null || return 0
  complaints=$(modprobe --dry-run --all "${modules[@]}" 2>&1) && return
  complaints=$(sed -E 's/.*Module ([^ ]+) not found.*/\1/' <<<"$complaints")
  faults+=("Its kernel lacks the modules ${complaints//$'\n'/ }. Install them, or boot the distribution's kernel.")
}

check_no_kubernetes() {
  local sign signs=()
  for sign in "${kubernetes_files[@]}"; do [[ ! -e $sign ]] || signs+=("$sign"); done
  mapfile -t -O ${#signs[@]} signs < <(grep -shxE "$kubernetes_programs" /proc/[0-9]*/comm | sort -u)
  ((${#signs[@]} == 0)) || faults+=("It already has Kubernetes (${signs[*]}). Remove that, or use another machine.")
}

# Takes the bytes of memory and of disk that a new node needs.
check_room() {
  local free
  free=$(memory MemAvailable)
  ((free >= $1)) || faults+=("It has $((free >> 20))Mi of memory free, not $(($1 >> 20))Mi. Free some, or ask for less.")
  free=$(free_disk)
  ((free >= $2)) || faults+=("It has $((free >> 20))Mi free for $home, not $(($2 >> 20))Mi. Free some.")
}

refuse() {
  ((${#faults[@]})) || return 0
  echo "${faults[*]}" >&2
  exit $unfit
}

memory() {
  local name kibibytes
  while read -r name kibibytes _; do
    [[ $name != "$1:" ]] || echo $((kibibytes << 10))
  done </proc/meminfo
}

free_disk() {
  local where=$home
  [[ -d $where ]] || where=${home%/*}
  echo $(($(stat --file-system --format '%a * %S' $where)))
}

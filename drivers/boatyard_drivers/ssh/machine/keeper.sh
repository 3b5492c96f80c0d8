# The unit's main process, in a mount namespace of its own. It is to the node what QEMU is to a VM.
root=$live/root
# The kernel has one of each for the machine and the node, and the usual ones run out with a few dozen pods.
declare -A limits=([fs/inotify/max_user_instances]=8192 [fs/inotify/max_user_watches]=524288 [vm/max_map_count]=1048576)

keep() {
  local disk=$1 cpus=$2 memory=$3 address=$4 boot device ports node
  exec >$home/console 2>&1
  boot=$(</proc/sys/kernel/random/uuid)
  echo "Booting with $cpus CPUs and $((memory >> 20))Mi, on Linux $(</proc/sys/kernel/osrelease)."
  confine "$cpus" "$memory"
  raise_limits
  mkdir $root
  mount -t ext4 -o loop,noatime,discard,noinit_itable "$disk" $root
  device=$(findmnt --noheadings --output SOURCE $root)
  losetup --direct-io=on "$device" || true # it spares a second page cache, where the file system allows it
  connect_network "$address"

  nsenter --net=$live/net unshare --pid --fork --kill-child \
    bash $home/keeper.sh enter "$device" "$memory" "$boot" &
  node=$!
  until [[ -s $live/init && $(<"/proc/$(<$live/init)/comm") == systemd ]]; do
    kill -0 $node
    sleep 0.1
  done
  record launch "$boot $boot $ports $address"

  trap : TERM
  : >$live/running
  systemd-notify --ready
  wait -n || true # for the signal, or for the node or its network to end
  rm $live/running
  echo 0 >$group/node/cgroup.freeze
  # systemd's signal for an orderly power-off. One that comes early in a boot is lost.
  while kill -0 $node 2>/dev/null && kill -s RTMIN+4 "$(<$live/init)"; do sleep 0.5; done
  echo "The node has stopped."
}

# The node's cgroup has a sibling for this script and the network, which then run on while it is frozen.
confine() {
  local name
  mkdir -m 755 $group/{keeper,node}
  echo $$ >$group/keeper/cgroup.procs
  for name in $(<$group/cgroup.controllers); do echo "+$name" >$group/cgroup.subtree_control; done
  echo "$(($1 * 100000)) 100000" >$group/node/cpu.max
  echo "$2" >$group/node/memory.max
  [[ ! -e $group/node/memory.swap.max ]] || echo 0 >$group/node/memory.swap.max
}

raise_limits() {
  local name was
  for name in "${!limits[@]}"; do
    was=$(<"/proc/sys/$name")
    ((was < limits[$name])) || continue
    echo "$name $was" >>$live/raised
    echo "${limits[$name]}" >"/proc/sys/$name"
  done
}

# systemd calls this however the unit ends. A limit that somebody has changed since is theirs.
restore_limits() {
  local name was
  [[ -e $live/raised ]] || return 0
  while read -r name was; do
    [[ $(<"/proc/sys/$name") != "${limits[$name]}" ]] || echo "$was" >"/proc/sys/$name"
  done <$live/raised
}

# Gives the node QEMU's user network, so that the machine needs no new link, route or firewall rule.
# Sets $ports to the machine's for the node's SSH, API and mesh: the last boot's, while those are free.
connect_network() {
  local ssh= api= mesh= chatter='^$|tapfd=|^api(fd event|_handler: got)|seccomp is experimental'
  [[ ! -e $home/launch ]] || read -r _ _ ssh api mesh _ <$home/launch || true # it may be cut short
  : >$live/net
  unshare --net=$live/net true
  from_image slirp4netns --enable-sandbox --enable-seccomp --api-socket $live/api \
    --netns-type path $live/net eth0 2>&1 | grep --line-buffered -vE "$chatter" &
  ports=$(forward tcp 127.0.0.1 22 "$ssh")
  ports+=" $(forward tcp 127.0.0.1 6443 "$api")"
  ports+=" $(forward udp "${1:-127.0.0.1}" 51820 "$mesh")"
}

forward() {
  local request='{"execute": "add_hostfwd", "arguments": {"proto": "%s", "host_addr": "%s", "guest_port": %d, "host_port": %d, "guest_addr": "10.0.2.15"}}'
  local port asked reply
  for port in $4 $(shuf --input-range 20000-29999 --head-count 10); do
    printf -v asked "$request" "$1" "$2" "$3" "$port"
    reply=$(from_image socat -t 30 - "UNIX-CONNECT:$live/api,retry=300,interval=0.1" <<<"$asked") || return
    if [[ $reply == *'"return"'* ]]; then
      echo "$port"
      return
    fi
  done
  echo "No $1 port can be opened on $2. Is that one of the machine's addresses?" >&2
  return 1
}

# Runs a program that the machine may lack from the node's disk, with the libraries that are there.
from_image() {
  local libraries=$root/usr/lib/x86_64-linux-gnu
  $libraries/ld-linux-x86-64.so.2 --library-path $libraries "$root/usr/bin/$1" "${@:2}"
}

# Process 1 of the node, while it still sees the machine's /proc.
enter() {
  local pid
  read -r pid _ </proc/self/stat
  echo "$pid" >$live/init
  echo 0 >$group/node/cgroup.procs
  echo -999 >/proc/self/oom_score_adj # the kernel spares only the machine's own process 1
  exec unshare --mount --uts --ipc --cgroup env -i container=boatyard \
    $root/usr/bin/busybox sh $home/init.sh $root $home/seed.tar "$@"
}

"$@"

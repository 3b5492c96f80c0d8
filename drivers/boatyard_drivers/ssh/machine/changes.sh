# What changes a node. Each takes the node's id first, can be killed at any line, and can be run again.
gone=4 # the exit status for a node that is not there

# Waits for any other change, and sets $holder to the id of the node that is here, if one is.
take_turn() {
  exec 9<"${home%/*}" # it is there before anything of ours, and after
  flock --wait 600 9 || fail "Another change has not ended after 10 minutes."
  holder=
  [[ ! -e $home/marks ]] || read -r holder _ <$home/marks
}

take() {
  take_turn
  [[ $holder == "$1" ]] || exit $gone
}

fail() {
  echo "$1" >&2
  exit 1
}

# Marks the machine as this node's, and prints whether it has the image already.
claim() {
  local id=$1 marks=$2 image=$3 now=$4 memory=$5 disk=$6 file held=lacks
  take_turn
  [[ ${holder:-$id} == "$id" ]] || fail "It holds the machine $holder already, and has room for one."
  [[ $holder ]] || check_machine "$now"
  refuse
  halt
  for file in "$home"/*.{image,disk,part}; do
    if [[ $file == "$home/$image".@(image|disk) ]]; then held=has; else rm "$file"; fi
  done
  [[ ! -e $home/$image.disk ]] || disk=0
  check_room "$memory" "$disk"
  refuse
  mkdir -p $home
  chmod 700 $home
  record marks "$id $marks"
  echo $held
}

# Reads a gzipped stream of runs: the first mebibyte and their count on a line, then the bytes.
receive_image() {
  local draft=$home/$2.part first count
  take "$1"
  exec 3<&0
  # The limits free the lock if the sender vanishes.
  while read -r -t 300 first count; do
    if [[ $first == end ]]; then
      sync "$draft"
      mv "$draft" "$home/$2.image"
      return
    fi
    timeout 600 dd of="$draft" bs=1M seek="$first" count="$count" iflag=fullblock conv=notrunc status=none
  done < <(exec gzip --decompress <&3 9<&-)
  fail "The node image was cut short."
}

# Makes the node's disk, and reads its seed.
furnish() {
  local image=$home/$2 keep_image=$3
  take "$1"
  cat >$home/seed.tar
  if [[ -e $image.disk ]]; then
    :
  elif $keep_image; then
    cp --reflink=auto "$image.image" "$image.part"
    sync "$image.part"
    mv "$image.part" "$image.disk"
  else
    mv "$image.image" "$image.disk"
  fi
  sync $home/seed.tar $home
}

# Boots or thaws the node. It reads a tar archive of the scripts that run it.
start() {
  local disk=$home/$2.disk bytes=$3 cpus=$4 memory=$5 address=$6
  take "$1"
  if [[ -e $live/running ]]; then
    thaw
    return
  fi
  halt
  tar --extract --touch --directory $home
  truncate --size ">$bytes" "$disk"
  modprobe --all "${modules[@]}"
  # With these two capabilities gone, the node can neither set the machine's clock nor load its modules.
  systemd-run --quiet --collect --unit $unit --description "Boatyard node" --service-type notify \
    --property={NotifyAccess=all,Delegate=yes,KillMode=mixed,TasksMax=infinity} \
    --property={TimeoutStartSec=300,TimeoutStopSec="$7",RuntimeDirectory=${live##*/},RuntimeDirectoryMode=0700} \
    --property "CapabilityBoundingSet=~CAP_SYS_TIME CAP_SYS_MODULE" \
    --property "ExecStopPost=$BASH $home/keeper.sh restore_limits" \
    unshare --mount --propagation slave bash $home/keeper.sh keep "$disk" "$cpus" "$memory" "$address" ||
    fail "The node did not boot: $(console 1000)"
  [[ -e $home/complete ]] || record complete ""
}

thaw() {
  local boot rest
  if (($(<$group/node/cgroup.freeze))); then
    read -r boot _ rest <$home/launch
    record launch "$boot $(</proc/sys/kernel/random/uuid) $rest"
    echo 0 >$group/node/cgroup.freeze
  fi
}

pause() {
  take "$1"
  [[ ! -e $live/running ]] || echo 1 >$group/node/cgroup.freeze
}

stop() {
  take "$1"
  halt
}

# Returns once the node has let go of its disk.
halt() {
  local disk
  [[ ! -d $live ]] || systemctl stop $unit || [[ ! -d $live ]]
  SECONDS=0
  for disk in "$home"/*.disk; do
    while [[ $(losetup --associated "$disk") ]]; do
      ((SECONDS < 120)) || fail "$disk is still in use. See losetup --list."
      sleep 0.2
    done
  done
}

mark() {
  take "$1"
  record marks "$1 $2"
}

# It also clears what a change that was killed left before the marks, or after them.
destroy() {
  local keep_image=$2
  take_turn
  [[ ${holder:-$1} == "$1" && -d $home ]] || return 0
  rm -f $home/complete
  systemctl kill --kill-who=main --signal=KILL $unit 2>/dev/null || true # it may not be running
  halt
  rm -f $home/{*.disk,*.part,seed.tar,keeper.sh,init.sh,launch,console,draft}
  $keep_image || rm -f $home/*.image
  rm -f $home/marks
  mountpoint --quiet $home || rmdir --ignore-fail-on-non-empty $home
}

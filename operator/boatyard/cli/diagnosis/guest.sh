# Reads a node's logs. Nothing here writes a file, so it works on a full disk.
shopt -s nullglob
pods=/var/log/pods

journal() { journalctl --quiet --no-pager --no-hostname --output short-iso --lines "$lines" "$@"; }

# Prints the end of each source, after a line with a record separator and its name.
show() {
  local lines=$1 source
  for source in "${@:2}"; do
    printf '\036%s\n' "$source"
    case $source in
    kubelet | containerd) journal --unit "$source" ;;
    journal) journal ;;
    kernel) dmesg --time-format iso | tail -n "$lines" ;;
    disk) df --human-readable --output=size,avail,pcent,ipcent / ;;
    *) tail --quiet -n "$lines" $pods/kube-system_*/"$source"/*.log /dev/null ;;
    esac 2>&1
  done
  return 0
}

# Prints each line after its source's name, until standard input is closed.
follow() {
  local lines=$1 source
  for source in "${@:2}"; do
    case $source in
    kubelet | containerd) journal --follow --unit "$source" ;;
    journal) journal --follow ;;
    kernel) dmesg --time-format iso | tail -n "$lines" && dmesg --time-format iso --follow-new ;;
    *) follow_container "$source" ;;
    esac 2>&1 | while IFS= read -r line; do printf '%s %s\n' "$source" "$line"; done &
  done
  read -r
  kill 0
}

# Each restart of a container begins a new file.
follow_container() {
  local log from=$lines
  local -A followed
  exec 8<> <(:)
  while true; do
    for log in $pods/kube-system_*/"$1"/*.log; do
      [[ ! ${followed[$log]} ]] || continue
      followed[$log]=yes
      tail -F -n "$from" "$log" 2>/dev/null &
    done
    from=+1
    read -r -t 2 -u 8
  done
}

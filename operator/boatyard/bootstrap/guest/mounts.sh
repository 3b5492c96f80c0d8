# Host directories. Each is an sshfs mount that outlives its connections, so pods keep it through sleep.
# The file $mounts/NAME has three lines: the directory, the socket that leads to the host, and ro or rw.
set -euo pipefail
shopt -s nullglob
mounts=/etc/boatyard/mounts
enabled=/etc/systemd/system/multi-user.target.wants

recall() { { IFS= read -r directory && read -r socket && read -r access; } <"$mounts/$1"; }

# Makes the named ones the only mounts. All that they need is in the tar on stdin.
apply() {
  local file name
  local -A had=()
  exec 9>/run/boatyard-mounts.lock
  flock 9
  for file in "$mounts"/*; do
    name=${file##*/}
    recall "$name" || continue # a power cut left it empty
    if [[ " $* " == *" $name "* ]]; then
      had[$name]=$access
    else
      systemctl stop "boatyard-mount@$name"
      rm -f "$enabled/boatyard-mount@$name.service" "${socket:?}"* "$file"
      rmdir "$directory" 2>/dev/null || true
    fi
  done
  tar --extract --directory / --strip-components 1 --touch
  for name; do
    recall "$name"
    systemctl start "boatyard-mount@$name" 2>/dev/null ||
      { journalctl --unit "boatyard-mount@$name" --lines 6 --output cat && return 1; }
    # Only for the right error message, since the host enforces it. It fails while a file is being written.
    [[ ${had[$name]-$access} == "$access" ]] ||
      mount --internal-only --no-canonicalize --options-mode ignore -o "remount,nosuid,nodev,$access" \
        "$directory" || true
  done
  sync --file-system /etc
}

start() {
  recall "$1"
  mkdir -p "$directory"
  # Without default_permissions any user may do what the host allows, which is what a non-root pod needs.
  # An edit on the host shows once the kernel's cache and sshfs's have both expired.
  exec sshfs host:/ "$directory" -o "$access,allow_other,reconnect,delay_connect,no_contain_symlinks" \
    -o "ssh_command=perl /etc/boatyard/mount-relay.pl $socket,fsname=boatyard,max_read=65536,max_write=65536" \
    -o attr_timeout=1,entry_timeout=1,dcache_timeout=1
}

stop() {
  recall "$1"
  umount --lazy --no-canonicalize "$directory" 2>/dev/null || true
}

[[ -z ${BASH_SOURCE-} ]] || "$@"

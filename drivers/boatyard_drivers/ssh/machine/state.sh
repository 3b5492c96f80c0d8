# Where a node is kept on the machine, and what state it is in. Every other script follows this one.
set -euo pipefail
shopt -s nullglob
umask 077
export LC_ALL=C PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
home=/var/lib/boatyard-node
unit=boatyard-node.service
live=/run/boatyard-node # systemd removes it when the unit stops
group=/sys/fs/cgroup/system.slice/$unit

# Writes a line to a file in $home, whole or not at all.
record() {
  echo "$2" >$home/draft
  sync $home/draft
  mv $home/draft "$home/$1"
  sync $home
}

# Prints the node's state for each line that comes in. It starts no process, since it is asked often.
describe() {
  local marks complete power frozen launch
  while read -r; do
    marks= complete=false power=Stopped frozen= launch=
    [[ ! -e $home/complete ]] || complete=true
    if [[ -e $live/running ]] && read -r frozen <$group/node/cgroup.freeze; then
      ((frozen)) && power=Paused || power=Running
    fi
    read -r launch <$home/launch || true
    # Marks that cannot be read must not look like none, nor must ones that have only just appeared.
    read -r marks <$home/marks || [[ ! -e $home/marks ]] || read -r marks <$home/marks || marks=unreadable
    echo "boatyard|$complete|$power|$launch|$marks"
  done 2>/dev/null
}

console() { [[ ! -e $home/console ]] || tail --bytes "$1" $home/console; }

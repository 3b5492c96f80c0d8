# Process 1 of the node until systemd takes over, in busybox's shell. It does the work of the image's
# boatyard-init, and makes the machine look like the VM that the image expects.
set -e
seed=$2 device=$3 kibibytes=$(($4 / 1024)) boot=$5
umask 022
cd "$1"
mkdir -p mnt
mount -t proc proc proc
pivot_root . mnt
cd /

mount -t tmpfs -o mode=755,nosuid,nodev,size=$((kibibytes / 5))k tmpfs /run
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -o remount,bind,ro /sys

# Privileged pods get the devices that are here, so none of the machine's disks is.
mount -t tmpfs -o mode=755,nosuid,size=4m tmpfs /dev
mkdir /dev/net /dev/pts
for name in null zero full random urandom tty kmsg fuse net/tun "${device#/dev/}"; do
  cp -a "/mnt/dev/$name" "/dev/$name"
done
ln -s "$device" /dev/vda
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts /dev/pts
ln -s pts/ptmx /dev/ptmx

# The machine id is written last, so that a first boot that is cut short is done again.
if [ ! -s /etc/machine-id ]; then
  tar -xf "/mnt$seed" -C /
  echo "127.0.1.1 $(cat /etc/hostname)" >>/etc/hosts
  sync -f /
  xxd -p -l 16 /dev/random >/etc/machine-id
  sync -f /
fi
umount -l /mnt

for name in default eth0; do
  [ ! -d /proc/sys/net/ipv6 ] || echo 1 >/proc/sys/net/ipv6/conf/$name/disable_ipv6
done
ip address add 10.0.2.15/24 dev eth0
ip link set eth0 up
ip route add default via 10.0.2.2

# Only the network's settings are the node's own. The rest are the machine's, and read-only.
mkdir -p /run/machine/proc /run/systemd/journal /run/systemd/system.control /run/lock
mount -o bind /proc/sys /proc/sys
mount -o bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
# A pod with a user namespace may mount /proc only if one is to be seen with nothing over it.
mount -t proc proc /run/machine/proc

cover() {
  echo "$2" >"/run/machine/${1##*/}"
  mount -o bind "/run/machine/${1##*/}" "/proc/$1"
}
# The kubelet sets these or will not start. It gets copies, so the machine does not come to reboot on an oops.
for name in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
  kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
  cover sys/$name "$(cat /proc/sys/$name)"
done
cover sys/kernel/random/boot_id "$boot"
cover meminfo "$(sed -E "s/^(Mem[A-Za-z]*):.*/\1: $kibibytes kB/; t; s/ [0-9]+ kB/ 0 kB/" /proc/meminfo)"
[ ! -e /proc/swaps ] || cover swaps "$(head -n 1 /proc/swaps)"

# There is no serial port and no power button.
for name in clock power-button; do ln -s /dev/null /run/systemd/system.control/boatyard-$name.service; done
: >/run/systemd/journal/flushed
mount --make-rshared /
exec /usr/lib/systemd/systemd

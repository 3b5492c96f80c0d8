#!/bin/bash
# Runs in a fresh Debian tree, and leaves in /parts a plain server that the qemu driver can boot.
set -euo pipefail
useradd --create-home --shell /bin/bash --password '*' admin
echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin
rm /etc/ssh/ssh_host_*
: >/etc/machine-id
echo server >/etc/hostname
echo '127.0.0.1 localhost server' >/etc/hosts
echo 'nameserver 127.0.0.1' >/etc/resolv.conf
printf '[Match]\nType=ether\n[Network]\nAddress=10.0.2.15/24\nGateway=10.0.2.2\nLinkLocalAddressing=no\n' \
  >/etc/systemd/network/wired.network

# As ufw or Docker would leave it: nothing is forwarded.
cat >/etc/nftables.conf <<'END'
flush ruleset
table inet filter {
  chain forward {
    type filter hook forward priority filter; policy drop
  }
}
END

cat >/usr/local/sbin/provision <<'END'
#!/bin/sh -e
modprobe qemu_fw_cfg
tar -xf /sys/firmware/qemu_fw_cfg/by_name/opt/dev.boatyard/seed/raw -C /
install -D -o admin -m 600 /root/.ssh/authorized_keys /home/admin/.ssh/authorized_keys
resize2fs /dev/vda
[ -e /swap ] || (umask 077 && fallocate -l 64M /swap && mkswap /swap)
swapon /swap
END
chmod +x /usr/local/sbin/provision
cat >/etc/systemd/system/provision.service <<'END'
[Unit]
Before=ssh.service
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/local/sbin/provision
[Install]
WantedBy=multi-user.target
END
systemctl enable provision nftables systemd-networkd
# Nothing may change by itself while a test compares the server with what it was.
systemctl mask {apt-daily,apt-daily-upgrade,dpkg-db-backup,e2scrub_all,fstrim,systemd-tmpfiles-clean}.timer

mkdir -p /parts /work
cp /boot/vmlinuz-* /parts/kernel
cp /boot/initrd.img-* /parts/initrd
echo 'root=/dev/vda rw console=ttyS0 quiet no_timer_check tsc=reliable cryptomgr.notests' >/parts/cmdline
apt-get clean
rm /server_image.sh
shopt -s extglob
cp --archive --link /!(dev|parts|proc|run|sys|tmp|work) /work
mkdir /work/{dev,proc,run,sys}
mkdir -m 1777 /work/tmp
mke2fs -q -t ext4 -T default -J size=32 -d /work /parts/disk.raw 768M

# All that a driver might leave on a server, a line for each thing. What changes by itself is left out.
say() { sed "s/^/$1 /"; }
# First, since reading them makes systemd mount binfmt_misc.
sysctl --all 2>/dev/null |
  grep -vE '^(fs.(dentry-state|file-nr|inode-|quota)|kernel.(random|ns_last_pid|pty.nr|perf_event_max_sample_rate))' |
  grep -vE '^(net.ipv4.tcp_fastopen_key|net.core.netdev_rss_key|vm.user_reserve_kbytes|kernel.threads-max|user.max_|fs.(file-max|epoll|fanotify))' |
  say sysctl
find / -xdev \( -path /var/log -o -path /var/lib/systemd/random-seed -o -name 'systemd-private-*' \
  -o -path /swap -o -path /home/admin/.ssh/authorized_keys \) -prune \
  -o -type d -printf '%p %m %U\n' -o -printf '%p %m %U %s %T@\n' | say file
find /run /run/systemd/{system,transient} -maxdepth 1 ! -name 'session-*' | say file
dpkg-query --show | say package
systemctl list-units --all --plain --no-legend --type service,mount,socket,timer,swap |
  awk '$1 !~ /user/ && $3 != "inactive" { print $1, $3 }' | say unit
find /sys/fs/cgroup/system.slice -type d ! -name '*.mount' | say cgroup
ps --no-headers --format comm --ppid 1 | grep -vx 'systemd\|sshd' | say process
findmnt --raw --output TARGET,SOURCE | grep -v ^/run/user/ | say mount
losetup --list | say loop
{ ip -brief link && ip -brief address && ip route && ip rule; } | say link
ss --no-header --listening --numeric --tcp --udp | awk '{ print $1, $5 }' | say port
nft list ruleset | say firewall

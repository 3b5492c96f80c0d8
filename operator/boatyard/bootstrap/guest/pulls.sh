# Replaces the node's mirrors, proxy and CAs with those in the tar on stdin. Follows node.sh.
listed=/etc/boatyard/pulls.list
authorities=/usr/local/share/ca-certificates/boatyard.crt
trusted=/etc/ssl/certs/ca-certificates.crt
proxy=/etc/boatyard/proxy.env
in_force=/etc/boatyard/pulls.sum

set_pulls() {
  local wanted
  receive
  [[ -e $in_force ]] || checksum >$in_force
  [[ ! -e $listed ]] || xargs rm -f <$listed
  tar --list --file "$bundle" | sed 's/^pulls//' >$listed
  unpack
  # containerd reads a registry's file at each pull, but its CAs and its environment only once.
  wanted=$(checksum)
  if [[ $wanted != "$(<$in_force)" ]]; then
    : >$in_force
    trust
    systemctl daemon-reload
    systemctl restart containerd
    echo "$wanted" >$in_force
  fi
  sync --file-system /
}

checksum() { { cat $authorities $proxy 2>/dev/null || true; } | sha256sum; }

# What update-ca-certificates would write, without its several processes for each certificate.
trust() {
  awk 1 /usr/share/ca-certificates/mozilla/*.crt /usr/local/share/ca-certificates/*.crt >$trusted.new
  chmod 644 $trusted.new
  mv $trusted.new $trusted
}

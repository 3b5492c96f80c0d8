# Replaces the node's mirrors, proxy and CAs with those in the tar on stdin.
listed=/etc/boatyard/pulls.list
authorities=/usr/local/share/ca-certificates/boatyard.crt
bundle=/etc/ssl/certs/ca-certificates.crt
proxy=/etc/boatyard/proxy.env
in_force=/etc/boatyard/pulls.sum
trap '' PIPE # a change runs to its end even if the host goes away

set_pulls() {
  local wanted
  incoming=$(mktemp /run/boatyard-XXXXXX)
  trap 'rm -f "$incoming"' EXIT
  cat >"$incoming"
  exec 9>/run/boatyard.lock
  flock 9
  [[ -e $in_force ]] || checksum >$in_force
  [[ ! -e $listed ]] || xargs rm -f <$listed
  tar --list --file "$incoming" | sed 's/^pulls//' >$listed
  tar --extract --file "$incoming" --directory / --strip-components 1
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
  shopt -s nullglob
  awk 1 /usr/share/ca-certificates/mozilla/*.crt /usr/local/share/ca-certificates/*.crt >$bundle.new
  chmod 644 $bundle.new
  mv $bundle.new $bundle
}

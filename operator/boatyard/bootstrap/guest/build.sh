# Builds a Dockerfile with buildah, and loads the result. Follows images.sh.

# Takes the names to give. The tar on stdin has the Dockerfile, its context, the images that it may draw on,
# and more options for buildah.
build() {
  local name digest options base=() named=()
  scratch
  mkdir context
  tar --extract --warning=no-timestamp
  mapfile -d '' options <options
  set_up_buildah

  # buildah has a store of its own. To it, containerd's is an OCI layout that lacks only an index.
  mkdir bases
  loaded_images >loaded
  while read -r name digest; do
    if grep -qxF "$name" wanted; then base+=("$name" "$digest"); fi
  done <loaded
  (cd bases && ln -s $store/blobs . && write_index "${base[@]}")
  while ((${#base[@]})); do
    buildah pull --quiet "oci:bases:${base[0]}" >/dev/null
    base=("${base[@]:2}")
  done

  # The OCI format would ignore SHELL. The context has been through its ignore file already.
  : >no-ignore
  buildah build --cgroup-manager cgroupfs --network host --layers --format docker --iidfile id \
    --ignorefile "$here/no-ignore" --file "$here/Dockerfile" "${options[@]}" "$here/context"

  # Only this transport leaves layers uncompressed, and only a layer that is new need be imported.
  buildah push --quiet --disable-compression --format oci "$(<id)" dir:built
  digest=sha256:$(sha256sum <built/manifest.json | cut -d ' ' -f 1)
  ctr content list --quiet | sed 's,sha256:,built/,' | xargs rm -f built/version
  mv built/manifest.json "built/${digest#*:}"
  mkdir blobs
  mv built blobs/sha256
  for name; do named+=("$name" "$digest"); done
  admit "${named[@]}"
}

set_up_buildah() {
  local directory port settings=/etc/containers/registries.conf.d
  # buildah will not start without this program, though on the node's own network it never runs it.
  if [[ ! -e /usr/lib/podman/netavark ]]; then
    mkdir -p /usr/lib/podman
    ln -s /usr/bin/false /usr/lib/podman/netavark
  fi
  # Names mean what they do to the kubelet.
  rm -f $settings/shortnames.conf
  {
    echo 'unqualified-search-registries = ["docker.io"]'
    for directory in /etc/containerd/certs.d/localhost:*; do
      [[ -d $directory ]] || continue
      port=${directory##*:}
      printf '[[registry]]\nprefix = "localhost:%s"\nlocation = "10.0.2.2:%s"\ninsecure = true\n' "$port" "$port"
    done
  } >$settings/boatyard-names.conf
  if [[ -e /etc/boatyard/proxy.env ]]; then
    set -a
    source /etc/boatyard/proxy.env
    set +a
  fi
}

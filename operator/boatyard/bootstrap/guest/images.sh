# Loaded images. The control plane has them all, and a worker is given copies. One counts as loaded while
# its label names its digest: so not before it is unpacked, nor after a pull has replaced it.
store=/var/lib/containerd/io.containerd.content.v1.content
work=/var/lib/boatyard/images
mark=boatyard.dev/loaded

ctr() { command ctr --namespace k8s.io "$@"; }

# Moves to a new directory on the store's file system, which goes when the script ends.
scratch() {
  mkdir -p $work
  find $work -mindepth 1 -maxdepth 1 -mtime +0 -exec rm -rf {} +
  here=$(mktemp --directory --tmpdir=$work)
  trap 'rm -rf "$here"' EXIT
  cd "$here"
}

# Prints NAME DIGEST SIZE UNIT SOURCE.
list_images() {
  ctr images list "$@" |
    awk -v mark=$mark 'NR > 1 { print $1, $3, $4, $5, index($NF, mark "=" $3) ? "loaded" : "pulled" }'
}

loaded_images() { list_images "labels.\"$mark\"" | awk '$5 == "loaded" { print $1, $2 }'; }

# Prints DIGEST for each blob, and NAME DIGEST for each loaded image.
survey() {
  exec 3< <(loaded_images)
  ctr content list --quiet
  cat <&3
  wait $!
}

# An empty line says that it is ready for the next step.
load() {
  survey
  echo
  receive
}

# Reads a line of SIZE [NAME DIGEST]..., then a tar of the blobs that the node lacks.
receive() {
  local size named free
  read -r size named && [[ $named ]] || return 0
  scratch
  free=$(($(stat --file-system --format '%a * %S' .)))
  if ((free < size * 2)); then
    echo "it needs about $((size >> 19)) MiB of disk, and the node has $((free >> 20)) MiB free" >&2
    return 1
  fi
  tar --extract --touch
  echo
  admit $named
}

# Makes this directory an OCI layout that lists each NAME DIGEST.
write_index() {
  local size entries=
  while (($#)); do
    size=$(stat --format %s "blobs/${2/://}")
    entries+=',{"mediaType":"application/vnd.oci.image.manifest.v1+json","digest":"'$2'","size":'$size
    entries+=',"annotations":{"io.containerd.image.name":"'$1'","org.opencontainers.image.ref.name":"'$1'"}}'
    shift 2
  done
  echo '{"schemaVersion":2,"manifests":['"${entries#,}"']}' >index.json
  echo '{"imageLayoutVersion":"1.0.0"}' >oci-layout
}

# Imports each NAME DIGEST from the blobs here and in the store, and pins it: no registry has it.
admit() {
  local blob
  write_index "$@"
  find blobs -type f -size +32M >large
  for blob in $(<large); do adopt "$blob"; done
  if ! tar --create --exclude-from large oci-layout index.json blobs | ctr images import - >&2; then
    # Nothing holds an adopted blob until the import, so containerd may have collected it.
    [[ -s large ]]
    tar --create oci-layout index.json blobs | ctr images import - >&2
  fi
  while (($#)); do
    ctr images label "$1" io.cri-containerd.pinned=pinned "$mark=$2" >/dev/null
    shift 2
  done
}

# An import copies a blob and hashes it twice. One that containerd finds in its store, it only records.
adopt() {
  sync "$1"
  [[ -e $store/$1 ]] || ln "$1" "$store/$1"
  ctr content ingest --expected-digest "sha256:${1##*/}" --expected-size "$(stat --format %s "$1")" \
    "${here##*/}-${1##*/}" <"$1"
}

# Prints those of the names that it found. The kubelet's names by digest go with an image's last other name.
remove() {
  local doomed
  doomed=$(list_images | awk -v names=" $* " '
    index(names, " " $1 " ") { gone[$2]; print $1; next }
    $1 ~ /sha256:/ && $5 != "loaded" { digest[$1] = $2; next }
    { kept[$2] }
    END { for (name in digest) if (digest[name] in gone && !(digest[name] in kept)) print name }')
  [[ -z $doomed ]] || ctr images remove --sync $doomed
  # Or a build would still find them.
  [[ ! -d /var/lib/containers/storage ]] || buildah rmi "$@" &>/dev/null || true
}

save() { ctr images export - "$@"; }

# Gives the worker at this address the same loaded images as this node. Reads its host key, then our key.
share() {
  local name digest stale blobs size
  worker=$1
  scratch
  read -r && echo "worker $REPLY" >known_hosts
  (umask 077 && cat >key)
  loaded_images | awk '$1 !~ /^boatyard\.local\//' >ours
  on_worker survey >theirs
  stale=$(awk 'FILENAME == "ours" { ours[$1] }
    NF == 2 && !($1 in ours) && $1 !~ /^boatyard\.local\// { print $1 }' ours theirs)
  [[ -z $stale ]] || on_worker remove $stale >/dev/null
  while read -r -u 4 name digest; do
    if grep -qxF "$name $digest" theirs; then continue; fi
    grep -oP '"digest": ?"\Ksha256:\w+' "$store/blobs/${digest/://}" >parts
    blobs=$(awk 'FILENAME == "parts" && !seen[$1] { print } { seen[$1] = 1 }' theirs parts && echo "$digest")
    blobs=${blobs//sha256:/blobs/sha256/}
    size=$(cd $store && du --bytes --total $blobs | awk 'END { print $1 }')
    { echo "$size $name $digest" && tar --create --directory $store $blobs; } | on_worker receive
    cat parts >>theirs
  done 4<ours
}

on_worker() {
  ssh -F none -i key -c aes128-gcm@openssh.com -o BatchMode=yes -o HostKeyAlias=worker -o UpdateHostKeys=no \
    -o UserKnownHostsFile=known_hosts -o ConnectTimeout=60 -o ServerAliveInterval=30 "root@$worker" \
    "set -euo pipefail; $(declare -p store work mark && declare -f)"$'\n'"${*@Q}"
}

# The controller and the gateway, for manifests/deploy. It runs no VM itself, so it has no QEMU.
# hack/image makes much the same image without a container engine: keep the two alike.
FROM python:3.13-slim-trixie AS build
RUN apt-get update \
 && apt-get install --yes --no-install-recommends gcc libc6-dev libvirt-dev pkgconf
WORKDIR /source
COPY requirements.lock requirements-libvirt.lock pyproject.toml README.md LICENSE ./
COPY crds crds
COPY manifests manifests
COPY drivers drivers
COPY operator operator
# The locks hold the development tools too, so here they only pin the versions of what is needed.
RUN python -m venv /opt/boatyard \
 && sed -nE 's/^([A-Za-z0-9][^\\]*) \\$/\1/p' requirements.lock requirements-libvirt.lock > constraints.txt \
 && /opt/boatyard/bin/pip install --no-cache-dir --constraint constraints.txt '.[libvirt]'

FROM python:3.13-slim-trixie
# The base has no bytecode, and on a read-only root every start would compile the standard library again.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends libvirt0 \
 && rm -r /var/lib/apt/lists/* \
 && python -m compileall -q /usr/local/lib/python3.13 \
 && useradd --uid 65532 --user-group --create-home --home-dir /var/lib/boatyard boatyard
COPY --from=build /opt/boatyard /opt/boatyard
ENV PATH=/opt/boatyard/bin:$PATH \
    BOATYARD_HOME=/var/lib/boatyard/home \
    BOATYARD_CACHE=/var/lib/boatyard/cache
USER 65532:65532
ENTRYPOINT ["boatyard"]
CMD ["controller"]

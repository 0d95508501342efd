#!/usr/bin/env bash
# Build and run the Dockerfile without a container engine, on a substitute base image.
# Needs root, Debian's buildah and debootstrap, and the .venv that `make test` sets up,
# from a Python with its own prefix directory, which is copied into the base image.
set -euo pipefail
cd "$(dirname "$0")/.."
temp_dir=$(mktemp -d)
trap 'rm -rf "$temp_dir"' EXIT
export BUILDAH_ISOLATION=chroot
run_buildah() { buildah --storage-driver vfs --root "$temp_dir/store" --runroot "$temp_dir/run" "$@"; }

debootstrap --variant=minbase bookworm "$temp_dir/debian" >/dev/null
.venv/bin/pip download --quiet --only-binary :all: --no-deps -d "$temp_dir/wheels" -r requirements.txt
base=$(run_buildah from scratch)
run_buildah add --quiet "$base" "$temp_dir/debian" /
prefix=$(.venv/bin/python -c 'import sys; print(sys.base_prefix)')
run_buildah add --quiet "$base" "$(realpath "$prefix")" /opt/python
run_buildah run "$base" /opt/python/bin/python3 -m venv /opt/base
run_buildah config --env PATH=/opt/base/bin:/usr/sbin:/usr/bin --env PIP_NO_INDEX=1 --env PIP_FIND_LINKS=/wheels "$base"
run_buildah commit --quiet --rm "$base" localhost/substitute-base
run_buildah build --quiet --format docker --pull=never --from localhost/substitute-base -v "$temp_dir/wheels:/wheels:ro" -t explorer .

# A network namespace with only loopback shows that the image needs no network.
container=$(run_buildah from --pull=never explorer)
export temp_dir container
unshare --net bash -euc '
    ip link set lo up
    .venv/bin/python -m deploy.visit_container "$temp_dir" "$container"
'

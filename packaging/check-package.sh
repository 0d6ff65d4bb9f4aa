#!/usr/bin/env bash
# Unpacks a package outside the checkout and runs belay's demo from it: here, and then in each
# Podman IMAGE. An image needs bash.
#
# usage: check-package.sh PACKAGE [IMAGE]...
set -euo pipefail
package=${1:?usage: check-package.sh PACKAGE [IMAGE]...}
shift
prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT

tar -xzf "$package" -C "$prefix" --strip-components=1
cd "$prefix"
test -s share/man/man1/belay.1
test -s share/bash-completion/completions/belay
bin/belay demo
for image in "$@"; do
  podman run --rm --network none --tmpfs /tmp --volume "$prefix/bin/belay:/belay:ro" "$image" /belay demo
done

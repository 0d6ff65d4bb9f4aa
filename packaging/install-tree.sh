#!/bin/sh
# Lays out a built belay under PREFIX, with its man pages, completions and AppArmor profile.
#
# usage: install-tree.sh BINARY PREFIX
set -eu

binary=${1:?usage: install-tree.sh BINARY PREFIX}
prefix=${2:?usage: install-tree.sh BINARY PREFIX}
belay=$prefix/bin/belay
share=$prefix/share

umask 022
mkdir -p "$prefix/bin" "$share/man/man1" "$share/bash-completion/completions" \
    "$share/zsh/site-functions" "$share/fish/vendor_completions.d"
install -m 755 "$binary" "$belay"
"$belay" man "$share/man/man1"
"$belay" completions bash >"$share/bash-completion/completions/belay"
"$belay" completions zsh >"$share/zsh/site-functions/_belay"
"$belay" completions fish >"$share/fish/vendor_completions.d/belay.fish"
if [ "$(uname)" = Linux ]; then
    install -D -m 644 "$(dirname "$0")/apparmor/belay" "$share/belay/apparmor/belay"
fi

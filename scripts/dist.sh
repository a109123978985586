#!/usr/bin/env bash
# Packs a binary with its completions, manual pages, unit, docs and examples, as an archive and as
# a Debian package.
#
#   scripts/dist.sh BINARY OUT_DIR
set -euo pipefail
umask 022

if [ $# -ne 2 ]; then
    echo "usage: $0 BINARY OUT_DIR" >&2
    exit 2
fi
mkdir -p "$2"
binary=$(realpath "$1") out=$(realpath "$2")
cd "$(dirname "$0")/.."
version=$("$binary" --version | cut -d ' ' -f 2)
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
export SOURCE_DATE_EPOCH

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
usr=$root/usr share=$root/usr/share

install -D "$binary" "$usr/bin/mortise"
install -D -m 644 packaging/mortise.service "$usr/lib/systemd/system/mortise.service"
install -D -m 644 LICENSE "$share/doc/mortise/copyright"
"$binary" man "$share/man/man1"
gzip -9n "$share"/man/man1/*
for place in bash:bash-completion/completions/mortise zsh:zsh/vendor-completions/_mortise \
    fish:fish/vendor_completions.d/mortise.fish; do
    "$binary" completions "${place%%:*}" | install -D -m 644 /dev/stdin "$share/${place#*:}"
done
# The example plugins build only in a checkout.
git ls-files -z README.md docs examples ':!examples/plugins' |
    tar --create --null --files-from - | tar --extract --directory "$share/doc/mortise"
# Small systems leave out all that is under doc/.
mkdir "$share/mortise"
mv "$share/doc/mortise/examples" "$share/mortise"
ln -s ../../mortise/examples "$share/doc/mortise/examples"

name=mortise-$version-$(uname -m)-linux
tar --create --sort=name --owner=0 --group=0 --mtime="@$SOURCE_DATE_EPOCH" --directory "$root" \
    --transform "s,^usr,$name," usr | gzip -n >"$out/$name.tar.gz"

architecture=$(dpkg --print-architecture)
package=mortise_${version}_$architecture.deb
glibc=$(objdump --private-headers "$binary" | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)
mkdir "$root/DEBIAN"
sed -e "s/@VERSION@/$version/; s/@ARCHITECTURE@/$architecture/; s/@GLIBC@/${glibc#*_}/" \
    -e "s/@KILOBYTES@/$(du -sk "$usr" | cut -f 1)/" packaging/debian/control >"$root/DEBIAN/control"
for script in postinst prerm; do install "packaging/debian/$script.sh" "$root/DEBIAN/$script"; done
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
dpkg-deb --root-owner-group -Zgzip --build "$root" "$out/$package" >/dev/null

cd "$out"
sha256sum "$name.tar.gz" "$package" | tee SHA256SUMS

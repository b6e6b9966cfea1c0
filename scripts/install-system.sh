#!/bin/sh
# Install what pip cannot, through the system's package manager. Programs on PATH are left alone.
set -eu

manager=
for candidate in apt-get dnf pacman brew; do
    if command -v "$candidate" >/dev/null; then manager=$candidate; break; fi
done

packages=
for need in "$@"; do
    case $need in
        ngspice-program) command -v ngspice >/dev/null && continue ;;
        adms) command -v admsXml >/dev/null && continue ;;
        chromium | firefox-esr) command -v "$need" >/dev/null && continue ;;
    esac
    case $need:$manager in
        ngspice-library:apt-get) packages="$packages libngspice0 ngspice" ;;
        ngspice-library:dnf | ngspice-library:brew) packages="$packages libngspice" ;;
        ngspice-*) packages="$packages ngspice" ;;
        venv:*) packages="$packages python3-venv" ;;
        *) packages="$packages $need" ;;
    esac
done
[ -n "$packages" ] || exit 0

sudo=sudo
[ "$(id -u)" != 0 ] || sudo=
echo "Missing:$packages. Installing with ${manager:-no known package manager}." >&2
# shellcheck disable=SC2086
case $manager in
    apt-get)
        $sudo apt-get update -qq
        $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
            $packages >/dev/null
        ;;
    dnf) $sudo dnf install -y $packages ;;
    pacman) $sudo pacman -S --noconfirm $packages ;;
    brew) brew install $packages ;;
    *) exit 1 ;;
esac

#!/bin/bash
# Runs check_gige.py against Aravis's emulated GigE Vision camera. docs/cameras.md says what it needs.
#   tests/platforms/gige.sh SCRATCH [PYTEST ARGUMENT...]
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/../..")
mkdir -p "${1:?give a scratch folder}"
cd "$1"
shift

# The emulator's package is only unpacked, since installing it would bring in a desktop.
if [ ! -e aravis ]; then
    apt-get download -qq aravis-tools
    dpkg --extract aravis-tools_*.deb aravis
fi

# A search for cameras is a broadcast, so all of it runs in a network namespace that has only loopback.
PATH=$PWD/aravis/usr/bin:$PATH PYTHONPATH=$checkout/app unshare --map-root-user --net \
    sh -c 'ip link set lo up && exec "$@"' sh \
    python -m pytest --noconftest -p no:cacheprovider -v "$checkout/tests/platforms/check_gige.py" "$@"

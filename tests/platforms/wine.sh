#!/bin/bash
# Runs check_windows.py on Windows Python under wine. docs/platforms.md says what it needs.
#   tests/platforms/wine.sh SCRATCH [PYTEST ARGUMENT...]
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/../..")
mkdir -p "${1:?give a scratch folder}"
cd "$1"
shift
[ $# -gt 0 ] || set -- tests/platforms/check_windows.py

if [ ! -e unpacked ]; then
    mmdebstrap --variant=essential --include=wine,wine64,fonts-dejavu-core trixie debian
    # On an older Python, Dask expects the coarse clock of real Windows, and never starts with wine's fine one.
    CONDA_OVERRIDE_WIN=10 micromamba create -qy -p "$PWD/python" --platform win-64 -c conda-forge python=3.13
    rm python/DLLs/_wmi.pyd  # Python does without, and wine's WMI is incomplete
    touch unpacked
fi

# Later releases of Qt need a system library that wine lacks.
uv build -q --wheel --clear -o wheel "$checkout"
uv pip install -q --python-platform windows --python-version 3.13 --only-binary :all: --reinstall-package framescope \
    --target python/Lib/site-packages "$(echo wheel/*.whl)[test]" 'pyqt6==6.8.*' 'pyqt6-qt6==6.8.*'

# wine's own processes start first, or they would inherit a test's pipe and keep it open.
inside='
    /usr/lib/wine/wineserver64 --persistent 2> /dev/null
    "$WINELOADER" wineboot > /scratch/wineboot.log 2>&1 || { cat /scratch/wineboot.log; exit 1; }
    "$WINELOADER" /scratch/python/python.exe -m pytest -p no:cacheprovider --basetemp=C:/tests "$@"
    status=$?
    /usr/lib/wine/wineserver64 --kill
    exit $status'
mkdir -p home/.wine

# The sandbox has no network but loopback. Windows Python needs pipes as its standard streams.
true | xvfb-run --auto-servernum --server-args='-screen 0 1366x768x24' \
    bwrap --unshare-net --unshare-pid --die-with-parent --proc /proc --dev /dev --bind /tmp /tmp \
    --ro-bind debian/usr /usr --ro-bind debian/etc /etc --ro-bind /sys /sys \
    --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
    --bind . /scratch --ro-bind "$checkout" /checkout --chdir /checkout \
    env --unset PYTHONPATH HOME=/scratch/home LANG=C.UTF-8 QT_QPA_PLATFORM=windows \
    WINELOADER=/usr/lib/wine/wine64 WINEDEBUG=-all WINEDLLOVERRIDES='ucrtbase=n,b;mscoree=;mshtml=' \
    sh -c "$inside" sh "$@" 2>&1 | cat

#!/bin/bash
# Records on this x86-64 machine, and replays under emulated 64-bit Arm. docs/platforms.md says what it needs.
#   tests/platforms/arm.sh SCRATCH [VIDEO]
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/../..")
source=demo
[ $# -lt 2 ] || source=$(realpath "$2")
mkdir -p "${1:?give a scratch folder}"
cd "$1"

if [ ! -e unpacked ]; then
    mmdebstrap --variant=extract --arch=arm64 --include=python3,dash,pocl-opencl-icd,binutils,libc6-dev bookworm debian
    touch unpacked
fi
uv build -q --wheel --clear -o wheel "$checkout"
uv pip install -q --python-platform aarch64-manylinux_2_36 --python-version 3.11 --only-binary :all: \
    --reinstall-package framescope --target packages wheel/*.whl

# qemu is registered inside a user namespace, so it also runs PoCL's linker and the machine's own setup is untouched.
on_arm() {
    echo "on Arm: framescope $*"
    unshare --map-root-user --mount sh -ec '
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        cat /usr/lib/binfmt.d/qemu-aarch64.conf > /proc/sys/fs/binfmt_misc/register
        exec "$@"' sh \
        bwrap --unshare-net --die-with-parent --bind debian / --proc /proc --dev /dev --ro-bind /sys /sys \
        --bind . /scratch --chdir /scratch --clearenv --setenv PATH /usr/bin:/bin --setenv HOME /scratch/home \
        --setenv PYTHONPATH /scratch/packages --setenv QEMU_CPU cortex-a72 python3 -m framescope "$@"
}

# Arm decodes the video itself, so its decoder and its conversion to grey are compared too.
if [ "$source" != demo ]; then
    cp "$source" "video.${source##*.}"
    source=video.${source##*.}
fi
# Emulated floating point is slow, so there are few frames and few levels of HOG.
short=("$source" --frames 0:2 --set hog.scale_step=1.6 --set hog.threshold=-1 --force)
framescope record "${short[@]}" --set 'measures={}' --set 'spot={}' -o from-x86
on_arm replay from-x86 --device reference
on_arm replay from-x86 --device cpu
on_arm record "${short[@]}" --device cpu --video --keep-frames -o from-arm
framescope replay from-arm

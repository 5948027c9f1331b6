#!/bin/bash
# Runs check_vivid.py against Linux's test camera, in a virtual machine. docs/cameras.md says what it needs.
#   tests/platforms/vivid.sh SCRATCH [PYTEST ARGUMENT...]
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/../..")
python=$(python -c 'import sys; print(sys.executable)')
mkdir -p "${1:?give a scratch folder}"
cd "$1"
shift
scratch=$PWD

# Debian's kernel, and a first file system with a shell, the camera's driver, and the drivers for sharing folders.
if [ ! -e unpacked ]; then
    kernel=$(apt-cache depends linux-image-amd64 | grep -om1 'linux-image-[0-9].*')
    apt-get download -qq "$kernel" busybox-static
    for package in ./*.deb; do dpkg --extract "$package" debian; done
    depmod --basedir debian "${kernel#linux-image-}"
    mkdir -p guest/{busybox,dev,drivers,proc,sys,tmp}
    cp debian/bin/busybox guest/busybox/
    cp debian/boot/vmlinuz-* vmlinuz
    modprobe --dirname debian --set-version "${kernel#linux-image-}" --show-depends --all virtio_pci 9pnet_virtio 9p vivid |
        awk '$1 == "insmod" { printf "%s guest/drivers/%03d-%s\n", $2, NR, names[split($2, names, "/")] }' |
        sort --unique --stable --key=1,1 | xargs -L1 cp
    ln -sf usr/bin usr/lib usr/lib64 guest/
    rm -r debian ./*.deb
    touch unpacked
fi

# The guest sees this machine's programs, Python and checkout at their own paths, and can write only to the scratch folder.
mapfile -t folders < <("$python" -c 'import sys; print(*sorted({"/usr", sys.prefix, sys.base_prefix}), sep="\n")')
folders+=("$checkout" "$scratch")
settings=(PYTHONPATH="$checkout/app" PYTHONPYCACHEPREFIX="$scratch/bytecode" PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
check=("$python" -m pytest --noconftest -p no:cacheprovider --color=no -v "$checkout/tests/platforms/check_vivid.py" "$@")
shares=()
{
    echo '#!/busybox/busybox sh'
    echo '/busybox/busybox --install -s /busybox; export PATH=/busybox:/usr/bin HOME=/tmp LANG=C.UTF-8'
    echo 'mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev'
    echo 'for driver in /drivers/*; do insmod $driver $(case $driver in *vivid.ko) echo node_types=1; esac); done'
    for index in "${!folders[@]}"; do
        folder=${folders[index]}
        access=$([ "$folder" = "$scratch" ] || echo ,readonly=on)
        shares+=(-virtfs "local,path=$folder,mount_tag=folder$index,security_model=none$access")
        echo "mkdir -p ${folder@Q}; mount -t 9p -o trans=virtio,cache=loose,msize=512000 folder$index ${folder@Q}"
    done
    echo "cd /tmp; env ${settings[*]@Q} ${check[*]@Q} && touch ${scratch@Q}/passed; sync; poweroff -f"
} > guest/init
chmod +x guest/init
(cd guest && find . | cpio --quiet --create --format=newc) > initrd

# Python compiles its modules out here, many times faster than under emulation.
env "${settings[@]}" "${check[@]}" --collect-only > /dev/null
env "${settings[@]}" "$python" -m framescope record demo --frames 0:1 --only minmax --device reference > /dev/null

rm -f passed
timeout 1800 qemu-system-x86_64 -cpu Nehalem -m 2G -nic none -display none -serial stdio -no-reboot "${shares[@]}" \
    -kernel vmlinuz -initrd initrd -append 'console=ttyS0 quiet panic=-1 mitigations=off' < /dev/null
[ -e passed ]

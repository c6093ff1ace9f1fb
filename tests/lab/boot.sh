#!/bin/bash
# boot.sh DIR HOSTNAME ADDRESS KEY - the firmware and image of a fake cloud's machine.
#
# Runs as the first process of the machine's namespaces. The image has Slurm, munge and any KEY,
# and nothing of slurmburst's: joining is left to the scripts in DIR/once.
set -eu
dir=$1
hostname "$2"
ip link set lo up
echo "namespaces made" >&3
exec 3>&-
read -r _ # until the network cable is in
ip address add "$3/16" dev eth0
ip link set eth0 up

for path in /run /var/spool /var/log /var/tmp; do
    mount -t tmpfs -o mode=755 none "$path"
done
cp /etc/nsswitch.conf /run
if [ "$(id -u)" = 0 ]; then
    mount -t tmpfs -o mode=700 none ~root
    mkdir /run/etc /run/etc-work
    mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/etc-work none /etc
    cat /run/nsswitch.conf >/etc/nsswitch.conf
else
    : >/run/hosts
    mount --bind /run/hosts /etc/hosts
fi
echo "127.0.0.1 localhost" >/etc/hosts
# What outlasts a reboot.
for path in /var/lib /etc/munge /etc/slurm; do
    mkdir -p "$dir/disk$path"
    [ ! -d "$path" ] || mount --bind "$dir/disk$path" "$path"
done
mkdir -p /var/log/munge /var/lib/munge
[ -z "$4" ] || install -m 400 "$4" /etc/munge/munge.key
if [ "$(id -u)" = 0 ]; then
    chown -R munge: /etc/munge /var/log/munge /var/lib/munge
else
    # In a user namespace / seems to be nobody's, and munged would refuse to run below it.
    mkdir -p "$dir/bin"
    printf '#!/bin/sh\nexec %s --force\n' "$(command -v munged)" >"$dir/bin/munged"
    chmod 755 "$dir/bin/munged"
    PATH=$dir/bin:$PATH
fi

shopt -s nullglob
for script in /var/lib/cloud/scripts/per-boot/* "$dir"/once/*; do
    "$script" </dev/null || echo "the start-up script exited with $?"
    rm -f "$dir/once/${script##*/}"
done
while :; do
    sleep infinity &
    wait
done

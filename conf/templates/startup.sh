#!/bin/sh
# @MARK@
#
# Runs as root at each boot of a node, and joins it to the cluster. The image brings Slurm, munge
# and the cluster's key. Each launch puts its own lines above this one: they set $batch,
# $asked, $deadline, $machine and $site_script, and define node_name() and instance_id().
set -u
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

controller_host=@CONTROLLER_HOST@
controller_address=@CONTROLLER_ADDRESS@
conf_server=@CONF_SERVER@
uses_munge=@USES_MUNGE@
reports_instance=@REPORTS_INSTANCE@

# Output goes to the machine's console.
stage() {
    echo "slurmburst: $1"
    "$1" || {
        echo "slurmburst: $1 failed, so slurmd is not started"
        exit 1
    }
}

has_systemd() {
    [ -d /run/systemd/system ]
}

# cloud-init runs user data only at a machine's first boot.
persist() {
    copy=/var/lib/cloud/scripts/per-boot/slurmburst
    ! "${by_cloud_init:-false}" || [ "$0" = $copy ] || install -D -m 700 "$0" $copy
}

take_name() {
    node=$(node_name) && [ -n "$node" ] && hostname "$node"
}

find_controller() {
    [ -n "$controller_address" ] || return 0
    line="$controller_address $controller_host"
    grep -qxF "$line" /etc/hosts || printf '\n%s\n' "$line" >>/etc/hosts
}

# From a file, so that its own first line picks its interpreter.
run_site_script() {
    [ -n "${site_script:-}" ] || return 0
    file=$(mktemp /var/tmp/slurmburst.XXXXXX) || return 1
    printf '%s\n' "$site_script" >"$file" && chmod 700 "$file" && "$file"
    status=$?
    rm -f "$file"
    return "$status"
}

start_munged() {
    if ! "$uses_munge" || munge -n >/dev/null 2>&1; then
        return 0
    elif has_systemd; then
        systemctl start munge
    else
        owner=$(stat -c %U /etc/munge/munge.key) && mkdir -p /run/munge &&
            chown "$owner" /run/munge || return 1
        if [ "$owner" = "$(id -un)" ]; then munged; else runuser -u "$owner" -- munged; fi
    fi
}

# Once Slurm has stopped waiting, the node may have a new machine, whose jobs this one would end by
# registering. A machine that joined in time may join again after a reboot.
check_deadline() {
    joined=/var/lib/slurmburst-${batch:-}
    [ -z "${deadline:-}" ] || [ -e "$joined" ] || { [ "$(date +%s)" -le "$deadline" ] && : >"$joined"; }
}

# Slurm ignores a node that booted before it asked, as a container seems to have, and counts in
# whole seconds. -b reports this moment as the boot. It is a last resort: until the node's first
# ping, a reconfigure may then take it for rebooted, and requeue its job.
booted_too_early() {
    [ $(($(date +%s) - $(cut -d. -f1 /proc/uptime))) -lt $((${asked:-0} + 3)) ]
}

start_slurmd() {
    set -- "$(command -v slurmd)" -N "$node" --conf-server "$conf_server"
    [ -n "$1" ] || return 1
    echo "slurmburst: found $("$1" -C | grep -o 'CPUs=.*')"
    ! booted_too_early || set -- "$@" -b
    if "$reports_instance" && [ -n "${batch:-}" ]; then
        set -- "$@" --instance-id "$(instance_id)" ${machine:+--instance-type "$machine"}
    fi
    sleep 1
    if has_systemd; then
        systemctl stop slurmd slurmburst-slurmd 2>/dev/null
        systemd-run --unit=slurmburst-slurmd --property=Delegate=yes --property=KillMode=process \
            --property=LimitMEMLOCK=infinity --property=LimitNOFILE=131072 \
            --property=TasksMax=infinity "$@" -D
    else
        "$@"
    fi
}

stage persist
stage take_name
stage find_controller
stage run_site_script
stage start_munged
stage check_deadline
stage start_slurmd
echo "slurmburst: done"

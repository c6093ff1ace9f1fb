#!/bin/sh
# @MARK@
#
# Runs as root at each boot of a node, and joins it to the cluster. The image brings Slurm and munge.
# Each launch puts its own lines above this one: they set $batch, $cloud, $asked, $deadline,
# $machine and $site_script, and define node_name() and instance_id(). A pod also names the stages
# that are $skipped, and $stays for as long as slurmd does. Comments are not sent.
set -u
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

controller_host=@CONTROLLER_HOST@
controller_address=@CONTROLLER_ADDRESS@
conf_server=@CONF_SERVER@
uses_munge=@USES_MUNGE@
reports_instance=@REPORTS_INSTANCE@
patience=@PATIENCE@
run=/run/slurmburst

# Output goes to the machine's console, where slurmsync reads it. A stage that fails sets $cause.
stage() {
    case " ${skipped:-} " in *" $1 "*) return 0 ;; esac
    echo "slurmburst: $1"
    cause="see its console"
    "$@" && return
    echo "slurmburst: $1 failed: $(echo "$cause" | tr '\n' ' ')"
    exit 1
}

keep_trying() {
    end=$(($(date +%s) + patience))
    until "$@"; do
        [ "$(date +%s)" -lt "$end" ] || return 1
        sleep 0.2
    done
}

has_systemd() {
    [ -d /run/systemd/system ]
}

# Runs one of these functions for as long as the machine is up.
in_background() {
    if has_systemd; then
        systemctl stop "slurmburst-$1" 2>/dev/null
        systemd-run --unit="slurmburst-$1" sh $run/startup.sh "$1"
    else
        flock -n "$run/$1" sh $run/startup.sh "$1" </dev/null >/dev/null 2>&1 &
    fi
}

# A file that is a mount point cannot be renamed over.
rewrite() {
    cat >$run/new && ! cmp -s $run/new "$1" || return 0
    { install -m 644 $run/new "$1.new" && mv -f "$1.new" "$1"; } 2>/dev/null && return
    rm -f "$1.new"
    cat $run/new >"$1"
}

# cloud-init runs user data only at a machine's first boot.
persist() {
    copy=/var/lib/cloud/scripts/per-boot/slurmburst
    install -d -m 700 $run && install -m 700 "$0" $run/startup.sh || return 1
    ! "${by_cloud_init:-false}" || [ "$0" = $copy ] || install -D -m 700 "$0" $copy
}

take_name() {
    cause="it cannot learn its node's name"
    node=$(node_name) && [ -n "$node" ] && hostname "$node"
}

find_controller() {
    [ -n "$controller_address" ] || return 0
    line="$controller_address $controller_host"
    grep -qxF "$line" /etc/hosts || printf '\n%s\n' "$line" >>/etc/hosts
}

run_hook() {
    "$1" </dev/null && return
    cause="the hook $1 exited with $?"
    return 1
}

# From a file, so that its own first line picks its interpreter.
run_site_script() {
    [ -n "${site_script:-}" ] || return 0
    file=$(mktemp /var/tmp/slurmburst.XXXXXX) || return 1
    printf '%s\n' "$site_script" >"$file" && chmod 700 "$file" && "$file"
    status=$?
    cause="the site's start-up script exited with $status"
    rm -f "$file"
    return "$status"
}

start_munged() {
    cause="munged does not start; check the image's munge and /etc/munge/munge.key"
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
    [ -n "${deadline:-}" ] && [ ! -e "$joined" ] || return 0
    cause="it booted too late, or its clock is ahead: $(($(date +%s) - deadline)) s past the deadline"
    [ "$(date +%s)" -le "$deadline" ] && : >"$joined"
}

# Slurm ignores a node that booted before it asked, as a container seems to have, and counts in
# whole seconds. -b reports this moment as the boot. It is a last resort: until the node's first
# ping, a reconfigure may then take it for rebooted, and requeue its job.
booted_too_early() {
    [ $(($(date +%s) - $(cut -d. -f1 /proc/uptime))) -lt $((${asked:-0} + 3)) ]
}

start_slurmd() {
    set -- "$(command -v slurmd)" -N "$node" --conf-server "$conf_server"
    cause="the image has no slurmd"
    [ -n "$1" ] || return 1
    echo "slurmburst: found $("$1" -C | grep -o 'CPUs=.*')"
    ! booted_too_early || set -- "$@" -b
    if "$reports_instance" && [ -n "${batch:-}" ]; then
        set -- "$@" --instance-id "$(instance_id)" ${machine:+--instance-type "$machine"}
    fi
    sleep 1
    cause="systemd would not start slurmd"
    if has_systemd; then
        systemctl stop slurmd slurmburst-slurmd 2>/dev/null
        systemd-run --unit=slurmburst-slurmd --property=Delegate=yes --property=KillMode=process \
            --property=LimitMEMLOCK=infinity --property=LimitNOFILE=131072 \
            --property=TasksMax=infinity "$@" -D
    else
        "$@" ${stays:+-D} &
        # shellcheck disable=SC2034 # for a pod to wait on
        slurmd=$!
    fi
}

# slurmd makes this link once the controller has answered. It is left running either way.
reach_controller() {
    keep_trying test -e /run/slurm/conf && return
    skew=$((${asked:-0} - $(date +%s)))
    if [ "$(curl -s -m 3 --noproxy '*' -w '%{num_connects}' "telnet://$conf_server" </dev/null)" = 0 ]; then
        cause="it cannot connect to $conf_server; open that port to the nodes"
    elif [ "$skew" -gt 60 ]; then
        cause="its clock is at least $skew s behind; set the time in the image"
    else
        cause="the controller refuses slurmd: a wrong munge key or slurm.key, or another Slurm release"
    fi
    return 1
}

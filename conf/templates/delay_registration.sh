# shellcheck shell=sh

# At each registration, slurmctld takes a node's boot to be its own time less the node's uptime. If
# that is later than the node's last answer, it ends the node's jobs. "slurmd -b" registers in the
# second that it calls its boot, so rounding or a slow message is enough to do that at the next
# restart of slurmctld. Between noting its boot and registering, slurmd reads the pid file of any
# earlier slurmd. A FIFO in that file's place therefore puts four seconds between the two.
#
# The arguments are SlurmdPidFile, the node's name, and a file to make once slurmd may register.
# The pid file of a living slurmd is left alone.
delay_registration() {
    fifo=$(echo "$1" | sed "s/%n/$2/; s/%h/$(uname -n | cut -d. -f1)/")
    if [ -f "$fifo" ] && grep -qs ^slurmd "/proc/$(cat "$fifo")/comm"; then
        return 0
    fi
    mkdir -p "${fifo%/*}" && rm -f "$fifo" && mkfifo -m 600 "$fifo" || return 0
    inode=$(stat -c %i "$fifo")
    (
        trap : HUP TERM
        # shellcheck disable=SC2016
        timeout --foreground 300 sh -c 'exec >"$0"; rm "$0"; sleep 4; echo 0 && : >"$1"' \
            "$fifo" "${3:-/dev/null}"
        remove_fifo
    ) </dev/null >/dev/null 2>&1 &
}

# A FIFO with no writer would stop slurmd for ever. A later call may have made another.
remove_fifo() {
    if [ -p "$fifo" ] && [ "$(stat -c %i "$fifo")" = "$inode" ]; then rm -f "$fifo"; fi
}

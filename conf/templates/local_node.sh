# shellcheck shell=sh

# The life of a local node. The shell leads a process group, and SIGTERM comes to the whole of it.
run_local_node() {
    slurm_conf=$1 slurmd=$2 pid_file=$3 node=$4
    [ -z "$slurm_conf" ] || export SLURM_CONF="$slurm_conf"
    trap exit TERM
    # The signal can end the delay before that has set its own trap.
    trap 'trap "" TERM; kill 0; remove_fifo' EXIT

    # Slurm ignores a node that seems to have booted before it asked, and counts in whole seconds.
    sleep 1
    delay_registration "$pid_file" "$node"
    # -b reports a boot, though the host had none. -c ends what an earlier slurmd left running.
    "$slurmd" -D -b -c -N "$node" && return
    # If its delay is not over, it has not registered, and another would fare no better.
    ! kill -0 "$!" 2>/dev/null || return

    # Jobs outlive a slurmd that dies, so another takes them over, unless it cannot stay up.
    failures=0
    while [ "$failures" -lt 3 ]; do
        echo "slurmburst: slurmd died, and is started again"
        sleep 1
        began=$(date +%s)
        "$slurmd" -D -N "$node" && return
        failures=$((failures + 1))
        [ $(($(date +%s) - began)) -lt 10 ] || failures=0
    done
}

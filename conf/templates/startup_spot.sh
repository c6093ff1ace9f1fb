# shellcheck shell=sh disable=SC2034,SC2154

# A requeue sends SIGTERM itself, and a job that then exits still runs again. Slurm would hold it
# back for two minutes. The cloud's notice is a courtesy: slurmsync finds the loss without it.
watch_notice() {
    until preempted 2>/dev/null; do sleep 2; done
    [ -n "$(sinfo -ah -n "$node" -t drain -o %N)" ] ||
        scontrol update nodename="$node" state=drain \
            reason="slurmburst: lost its machine: $cloud gave notice of preemption"
    requeued=
    for job in $(squeue -ah -w "$node" -o %A); do
        if scontrol requeue "$job"; then requeued=$requeued,$job; else scancel -f -s TERM "$job"; fi
    done
    while [ -n "$requeued" ] && sleep 1; do
        states=$(squeue -h -t all -j "${requeued#,}" -o '%A %T') || continue
        for job in $(echo "$states" | sed -n 's/ PENDING$//p'); do
            scontrol update jobid="$job" starttime=now
        done
        requeued=$(echo "$states" | sed -n 's/\(.*\) COMPLETING$/,\1/p' | tr -d '\n')
    done
}

watch_preemption() {
    ! command -v preempted >/dev/null || in_background watch_notice
}

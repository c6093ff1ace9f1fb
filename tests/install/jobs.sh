#!/bin/sh
# jobs.sh PREFIX - runs three jobs on local nodes with an installed slurmburst, as a newcomer would.
# It is for a throw-away root filesystem, with no route out.
set -eu
PATH=$1/bin:$PATH

await() {
    deadline=$(($(date +%s) + 120))
    while [ "$(date +%s)" -lt $deadline ]; do
        ! sh -c "$1" || return 0
        sleep 1
    done
    cat /var/log/slurmburst.log
    echo "waited in vain for: $1" >&2
    exit 1
}

ip link set lo up
ip address add 10.77.0.1/32 dev lo # Slurm resolves nothing on a host that has only 127.0.0.1
hostname localhost
install -d -o munge /run/munge
setpriv --reuid munge --regid munge --clear-groups munged
mkdir -m 1777 /tmp/jobs
cd /tmp/jobs

sed 's/idle: 30s/idle: 2s/' "$1/share/doc/slurmburst/examples/local.yaml" >cluster.yaml
slurmburst generate cluster.yaml --standalone
slurmctld
await "scontrol ping"
for _ in 1 2 3; do
    # shellcheck disable=SC2016
    setpriv --reuid slurm --regid slurm --clear-groups \
        sbatch --exclusive --wrap 'echo "ran on $SLURMD_NODENAME"'
done
await "$1/libexec/slurmburst/slurmsync && [ \$(cat slurm-*.out | grep -c 'ran on') = 3 ]"
await "! pgrep -x -r R,S 'slurmd(-wlm)?' >/dev/null"
cat slurm-*.out
slurmburst status

#!/bin/sh
# @MARK@
#
# PrologSlurmctld for fast_start. Only the site's own prolog can fail the job: however our wait
# ends, the status is 0. Nothing runs in the background, as Slurm 22.05 blocks SIGCHLD here, and
# the shell's "wait" would then never return.
site_prolog=@SITE_PROLOG@
limit=@LIMIT@

if [ -n "$site_prolog" ]; then
    started=$(command -p date +%s)
    "$site_prolog" "$@" || exit
    limit=$((limit + started - $(command -p date +%s)))
fi
[ "$limit" -le 0 ] || @PROLOG@ --config @CONFIG@ "${limit}s" </dev/null >/dev/null 2>&1
exit 0

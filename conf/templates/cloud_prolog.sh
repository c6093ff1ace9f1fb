#!/bin/sh
# @MARK@
#
# PrologSlurmctld for fast_start, pods and budgets by account. Our program fails a job only with 77,
# for an srun of an account that has spent its budget. Nothing runs in the background, as Slurm
# 22.05 blocks SIGCHLD here, and the shell's "wait" would then never return.
site_prolog=@SITE_PROLOG@
limit=@LIMIT@
option=@OPTION@

if [ -n "$site_prolog" ]; then
    started=$(command -p date +%s)
    "$site_prolog" "$@" || exit
    limit=$((limit + started - $(command -p date +%s)))
fi
[ "$limit" -gt 0 ] || limit=1
@PROLOG@ --config @CONFIG@ ${option:+"$option"} "${limit}s" </dev/null >/dev/null 2>&1
[ $? != 77 ]

/* unstarted.h - batch jobs that Slurm shows as running, but whose script never reached their node.
 *
 * A slurmctld that has begun to stop sends nothing more to the nodes. It still marks a job as
 * running when the job's PrologSlurmctld ends, and Slurm 26.05 ends those prologs itself. The next
 * slurmctld finds out only when the node registers again, which can take half an hour. */
#pragma once
#include "config/config.h"
#include "model/action.h"
#include "model/job.h"
#include "model/node.h"
#include "model/takeover.h"

typedef struct {
    const Config *config;
    const Slurmctld *slurmctld;
    const Snapshot *nodes;
    const Jobs *queue;
    gint64 now_ms;
    Takeover takeover;
} UnstartedView;

/* The jobs whose nodes should now be asked whether they have them. Borrows them. */
GPtrArray *unstarted_suspects(const UnstartedView *view);

/* The node of `suspect` has said that it lacks the job, and `later` was read from Slurm after that.
 * Gives an ACT_REQUEUE, or no action if the job has moved on. */
GPtrArray *unstarted_plan(const Job *suspect, const Jobs *later);

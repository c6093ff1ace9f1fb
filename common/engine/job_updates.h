/* job_updates.h - the jobs of nodes that fail, and jobs that Slurm failed to start. None of this is
 * needed for safety, so a failure is only a warning. Private to engine/. Each function yields. */
#pragma once
#include "engine/engine.h"
#include "plan/view.h"

/* Before the nodes of these ACT_FAIL_NODE are set DOWN: tells their jobs why. Gives those, or NULL.
 */
Jobs *job_updates_explain(Engine *engine, const GPtrArray *failures);

/* Afterwards: sets when each job that was requeued may start again. */
void job_updates_restart(Engine *engine, const Jobs *jobs, const GPtrArray *failures);

/* For jobs that a preempted node requeued itself, or that were still completing when it failed. */
void job_updates_lift_delays(Engine *engine, const Jobs *queue);

/* Requeues each job of `queue` whose start was lost as slurmctld stopped. */
void job_updates_requeue_unstarted(Engine *engine, const View *view, const Jobs *queue);

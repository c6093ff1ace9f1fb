/* pass.h - the one pass that resume, suspend and slurmsync all run:
 *
 *     read the ledger -> list the clouds (slurmsync only) -> read Slurm -> plan -> commit -> act
 *
 * The order is the fence against every race between them; see plan/plan.h. */
#pragma once
#include "base/error.h"
#include "config/config.h"
#include "plan/plan.h"
#include "world/world.h"

typedef struct {
    /* The nodes to look at. NULL is slurmsync's pass: it looks at all, lists the clouds, and
     * never waits on an operation. */
    const GPtrArray *nodes;
    const Jobs *jobs;           /* from the resume file; may be NULL */
    gboolean confirmed, forced; /* as in View */
    gboolean waits;             /* for another slurmsync's pass to end, and then makes its own */
    gboolean keeps_books;       /* of jobs and calls, and writes the metrics */

    /* If set, nothing is changed, and this is given the plan. */
    void (*dry_run)(const View *view, const GPtrArray *actions, void *data);
    void *data;
} PassOptions;

/* Logs what it does and what fails. Yields. */
ExitStatus pass_run(const Config *config, World *world, const PassOptions *options);

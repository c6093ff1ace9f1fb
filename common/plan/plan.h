/* plan.h - from what the ledger, the clouds and Slurm said, to what should be done. Pure: no
 * clock, no I/O. docs/safety.md has the rules as a table. */
#pragma once
#include "config/config.h"
#include "model/action.h"
#include "model/node.h"
#include "model/survey.h"

/* The rules are safe only if the three were read in this order: a launch recorded before Slurm
 * said "off" belongs to a power cycle that is over, however long the reader has stalled since. */
typedef struct {
    const Config *config;
    const Records *records;
    const Survey *survey; /* NULL unless the clouds were listed */
    const Snapshot *slurm;
    const GPtrArray *nodes; /* the names to look at; with a survey, every configured one */
    gint64 now_ms;
    gboolean confirmed; /* the administrator has approved deleting any number of orphans */
} View;

/* Actions, in node order. With a survey, nodes that need nothing get no ACT_NONE. */
GPtrArray *plan_make(const View *view);

/* The launches whose absence from a listing is old enough to be worth a direct look-up. */
GPtrArray *plan_lookups(const Config *config, const Records *records, const Survey *survey,
                        gint64 now_ms);

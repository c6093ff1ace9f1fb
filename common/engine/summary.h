/* summary.h - actions as lines: one for all the nodes that share an action and its reason. */
#pragma once
#include "model/action.h"

typedef struct {
    ActionKind kind;
    const char *reason;
    GPtrArray *actions;
    GPtrArray *nodes;
} Summary;

/* In order of first appearance. Borrows from the actions, and leaves out those with no reason. */
GPtrArray *summaries_of(const GPtrArray *actions);

/* "cpu-[1-3]: launch: Slurm is powering it up" */
char *summary_line(const Summary *summary);

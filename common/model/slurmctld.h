/* slurmctld.h - what the slurmctld that is in charge says of itself. */
#pragma once
#include "base/base.h"

typedef struct {
    int version; /* 2205 for 22.05 */
    gint64 started_ms;
    gint64 read_ms; /* when it said so */
    gboolean has_backup;
    guint rank; /* its place among the SlurmctldHost lines, from 0 */
    gint64 batch_start_timeout_ms;
    gboolean has_prolog; /* on the nodes */
} Slurmctld;

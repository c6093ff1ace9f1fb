/* command.h - running Slurm's commands, and reading their tables. Private to slurm/. */
#pragma once
#include "slurm/slurm.h"

/* Linux limits one argument to 128 KiB; this many names or addresses always fit. */
enum {
    SLURM_CHUNK = 1000
};

struct Slurm {
    World *world;
    char *bin_dir;
    char *env[4];
    gint64 timeout_ms;
};

/* Its standard output, if it exits with 0. `arguments` end with NULL. */
char *slurm_run(Slurm *slurm, const char *tool, const char *const *arguments, GError **error);
/* The same, with its standard error too. */
CommandResult *slurm_run_whole(Slurm *slurm, const char *tool, const char *const *arguments,
                               GError **error);
#define ARGUMENTS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A reason or comment, on one line and after `prefix`, as scontrol takes it. */
char *slurm_text_argument(const char *prefix, const char *text);

/* Runs sinfo or squeue for `fields`, and gives the cells of all rows in one array. The fields are
 * all names, or all letters such as "%x", for which Slurm 22.05 has no name. */
GPtrArray *slurm_table(Slurm *slurm, const char *tool, const char *const *options,
                       const char *const *fields, GError **error);

/* Slurm prints a missing text as "(null)" or as nothing. That gives NULL, and a missing time 0. */
gboolean slurm_cell_is_empty(const char *cell);
char *slurm_cell_text(const char *cell);
gint64 slurm_cell_time_ms(const char *cell);

/* From "5:00" or "1-12:00:00". A word, such as UNLIMITED, gives 0. */
gint64 slurm_cell_duration_ms(const char *cell);

/* Cells can hold any byte, line breaks included, so each ends with a mark that was drawn at
 * random, and each row with a line break after that. */
GPtrArray *slurm_parse_table(const char *text, const char *mark, guint columns, GError **error);

/* From the cells StateComplete, NodeList, TimeStamp and Reason. */
Snapshot *slurm_parse_nodes(const GPtrArray *cells, GError **error);

/* What the cells of a pending job mean on this cluster. */
typedef struct {
    gboolean has_exclusive_field; /* from 26.05, whose OverSubscribe is NO for ordinary jobs too */
    gboolean memory_is_consumable;
} QueueRules;

GPtrArray *slurm_parse_demands(const GPtrArray *cells, const QueueRules *rules);

/* From the output of "scontrol show config". */
gboolean slurm_parse_controllers(const char *text, Controllers *controllers, GError **error);

/* hostlist.h - Slurm's lists of node names, such as "cpu-[01-08,11],login". */
#pragma once
#include "base/base.h"

enum {
    HOSTLIST_MAX_NAMES = 500000,
    HOSTLIST_MAX_RANGE = 65536, /* Slurm's own limit on one "lo-hi" */
    HOSTLIST_MAX_NAME = 255,
    HOSTLIST_MAX_MB = 32, /* of all the names, spelt out */
};

/* Kept as ranges, so that finding one name does not cost the whole list. */
typedef struct Hostlist Hostlist;

Hostlist *hostlist_parse(const char *text, GError **error);
void hostlist_free(Hostlist *hostlist);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hostlist, hostlist_free)

guint hostlist_count(const Hostlist *hostlist);

typedef struct {
    guint64 names, bytes;
} HostlistSize;

/* Holds the many lists of one input to the limits of one list. */
gboolean hostlist_add_size(const Hostlist *hostlist, HostlistSize *sum, GError **error);

/* The position of the first `name`, or -1. */
int hostlist_find(const Hostlist *hostlist, const char *name);

/* The name at a position, or NULL past the end. */
char *hostlist_at(const Hostlist *hostlist, guint index);

/* The names PREFIX, then each number from `low` to `high` padded to `width`, then SUFFIX. A width
 * of 0 stands for one name with no number. */
typedef struct {
    const char *prefix, *suffix;
    guint64 low, high;
    int width;
} HostRun;

/* FALSE past the last run. Its strings are borrowed. */
gboolean hostlist_run(const Hostlist *hostlist, guint index, HostRun *run);

/* Every name, with order and repeats kept. */
GPtrArray *hostlist_names(const Hostlist *hostlist);
GPtrArray *hostlist_expand(const char *text, GError **error);

/* The inverse of hostlist_expand(), in a form that every Slurm release reads. */
char *hostlist_compress(const GPtrArray *names);
char *hostlist_compress_slice(const GPtrArray *names, guint first, guint count);

/* Orders names as people count: n2 before n10. */
void hostlist_sort(GPtrArray *names);

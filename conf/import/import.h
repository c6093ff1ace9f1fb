/* import.h - from another tool's description of a cluster to a cluster.yaml. */
#pragma once
#include "base/base.h"

typedef struct {
    char *text;       /* of cluster.yaml */
    GPtrArray *notes; /* "FILE:LINE: ...", for what was changed or not carried over */
} Imported;

void imported_clear(Imported *imported);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Imported, imported_clear)

/* `parameters` is the path of a CycleCloud parameter file, and `settings` are KEY=VALUE up to a
 * NULL. Either may be NULL. */
gboolean import_file(const char *path, const char *parameters, char *const *settings,
                     Imported *imported, GError **error);

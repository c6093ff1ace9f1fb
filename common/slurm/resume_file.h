/* resume_file.h - which jobs a call of resume is for. */
#pragma once
#include "base/base.h"

#define RESUME_FILE_MAX_BYTES (64 * MIB)

/* Maps each node being resumed to its jobs' ids, as "12,13". Reads the form of 22.05 and that of
 * later releases. */
GHashTable *resume_file_parse(const char *text, gsize length, GError **error);

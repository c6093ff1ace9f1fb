/* yaml.h - between YAML text and a Doc. */
#pragma once
#include "config/doc.h"

#define YAML_MAX_BYTES (4 * MIB)
#define YAML_MAX_WEIGHT (32 * MIB) /* of the tree, with aliases spelt out */
#define YAML_MAX_DEPTH 32

/* Reads one document in UTF-8 or UTF-16, with anchors and "<<" merges. A repeated key is an
 * error. Errors start with "LINE:COLUMN: ". */
Doc *yaml_read(const char *text, gsize length, GError **error);

/* Text that yaml_read() turns back into an equal tree. */
char *yaml_write(const Doc *doc);

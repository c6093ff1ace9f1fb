/* doc.h - a YAML document as a tree whose nodes remember where they were written. */
#pragma once
#include "base/base.h"

typedef enum {
    DOC_NULL,
    DOC_SCALAR,
    DOC_LIST,
    DOC_MAP,
} DocKind;

typedef struct {
    guint line, column; /* from 1 */
} Position;

typedef struct Doc Doc;
struct Doc {
    DocKind kind;
    char *key; /* if its parent is a map */
    char *text;
    gboolean quoted; /* so it is text, whatever it looks like */
    gint64 number;   /* set by the schema: a count, a truth, milliseconds or MiB */
    Position at, key_at;
    Doc *parent;
    GPtrArray *items;  /* of a list or a map, in order */
    GHashTable *index; /* of a map too long to search */
};

Doc *doc_new(DocKind kind, Position at);
Doc *doc_copy(const Doc *doc);
void doc_free(Doc *doc);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Doc, doc_free)

/* Roughly the bytes that a copy would take. */
gsize doc_weight(const Doc *doc);

/* Takes `item` and returns it. `key` is NULL for a list, and new to a map. */
Doc *doc_add(Doc *parent, const char *key, Doc *item);
void doc_remove(Doc *map, const char *key);

/* Each adds the key if it is missing. */
Doc *doc_set_text(Doc *map, const char *key, const char *text);
Doc *doc_section(Doc *map, const char *key);

/* All take a NULL `map`, and give NULL or 0 for a missing key. */
Doc *doc_get(const Doc *map, const char *key);
const char *doc_text(const Doc *map, const char *key);
gint64 doc_number(const Doc *map, const char *key);
const GPtrArray *doc_items(const Doc *map, const char *key);

/* Sets "LINE:COLUMN: nodesets.cpu.max: message" as wrong input, and returns FALSE. The first
 * points at the value and the second at its key. */
gboolean doc_fail(const Doc *doc, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
gboolean doc_fail_key(const Doc *doc, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

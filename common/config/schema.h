/* schema.h - tables of keys, and checking a map against them. Checking also normalises the map:
 * defaults are filled in, numbers are read, and each value gets its one spelling. */
#pragma once
#include "config/doc.h"

typedef enum {
    KEY_TEXT,   /* one line, matching `pattern` if set */
    KEY_CHOICE, /* one of `choices`, in any letter case */
    KEY_BOOL,
    KEY_COUNT,    /* from `min` to `max` */
    KEY_DURATION, /* from a second to `max` milliseconds */
    KEY_SIZE,
    KEY_PATH, /* absolute */
    KEY_URL,
    KEY_METADATA_URL,
    KEY_HOSTLIST,
    KEY_MONEY,   /* `number` is in millionths */
    KEY_PRICE,   /* the same, or a map of it by market */
    KEY_SECTION, /* a map of `keys`; or one word of `choices`, which becomes {WORD: true} */
    KEY_STRINGS, /* a map of any keys to lines of text */
    KEY_MAP,     /* a map whose content is the caller's business */
} KeyType;

typedef enum {
    KEY_REQUIRED = 1 << 0,
    KEY_LIST = 1 << 1,  /* one value or several; always a list afterwards */
    KEY_LOWER = 1 << 2, /* a name that is never anything but lower case, so fold it */
} KeyFlag;

/* A table ends with a row that has no name. */
typedef struct Key Key;
struct Key {
    const char *name;
    KeyType type;
    unsigned flags;
    const char *help;     /* completes "NAME is missing; it gives ..." */
    const char *fallback; /* the default as YAML would have it; "" for a section of defaults */
    const char *pattern;
    const char *rule; /* the pattern in words: completes "write ..." */
    const char *const *choices;
    gint64 min, max;
    const Key *keys;
    const char *note; /* what cluster.yaml(5) says after `help` */
};

#define CHOICES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* `tables` ends with NULL. The keys of `defaults`, which may be NULL, are allowed too, but are
 * neither required nor filled in. */
gboolean schema_check(Doc *map, const Key *const *tables, const Key *const *defaults,
                      GError **error);

/* Checks one key of `map` and ignores the others. */
gboolean schema_check_key(Doc *map, const Key *key, GError **error);

/* Fails at `doc`: `word` is no known `noun`. Suggests the nearest of `known`, or lists them. */
gboolean schema_fail_unknown(const Doc *doc, const char *noun, const char *word,
                             const GPtrArray *known, GError **error);

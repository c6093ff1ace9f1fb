/* json.h - reading and building JSON. Paths are member names joined by dots. */
#pragma once
#include <json.h>

#include "config/doc.h"

typedef struct json_object Json;

static inline void json_free(Json *json)
{
    json_object_put(json);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Json, json_free)

/* Succeeds only on one whole object, so a reply that was cut short is never a short list. */
Json *json_parse(const char *text, gsize length, GError **error);
char *json_write(Json *json);

/* Indented, on standard output. */
void json_print(Json *json);

/* Borrowed. All take NULL, and give NULL, 0 or the fallback for what is missing or of another type.
 */
Json *json_at(Json *json, const char *path);
const char *json_text(Json *json, const char *path);
gint64 json_number(Json *json, const char *path, gint64 fallback); /* also from "12" */
gsize json_length(Json *array);
Json *json_item(Json *array, gsize index);

/* These take `value`, make the objects on the way, and return it. NULL text sets nothing. */
Json *json_set(Json *json, const char *path, Json *value);
void json_set_text(Json *json, const char *path, const char *text);
Json *json_append(Json *json, const char *path, Json *value);

Json *json_copy(Json *json);

/* RFC 7396: objects merge, anything else replaces, and null removes. */
void json_merge(Json *target, Json *patch);

/* Unquoted scalars become booleans and numbers where JSON would read them so. */
Json *json_from_doc(const Doc *doc);

Json *json_from_strings(const GPtrArray *strings);

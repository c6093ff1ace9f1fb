/* url.h - which addresses may be sent a secret, and escaping. */
#pragma once
#include "base/base.h"

/* Accepts https, and plain http to loopback alone. */
gboolean url_check(const char *url, GError **error);

/* The same, and plain http to the addresses that clouds keep for their metadata services. */
gboolean url_check_metadata(const char *url, GError **error);

/* `base`, less any slash at its end, to be added to. */
GString *url_new(const char *base);

/* Appends "?name=value" or "&name=value", escaped. Appends nothing if `value` is NULL. */
void url_add_query(GString *url, const char *name, const char *value);

/* The same for a form body, which has no "?", and a "+" for each space. */
void form_add(GString *form, const char *name, const char *value);

/* Appends "/segment", escaped. */
void url_add_segment(GString *url, const char *segment);

/* What follows the host and port: the path and query. Borrowed from `url`. */
const char *url_path(const char *url);

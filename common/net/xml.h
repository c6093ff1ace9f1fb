/* xml.h - reading XML replies as a stream of records, so that a long list is never a whole tree.
 *
 * Elements become JSON, to be read by whole paths: an element with no children is text, one whose
 * children are <item> or whose name ends in "Set" is an array, and any other is an object. */
#pragma once
#include "net/json.h"

typedef struct {
    const char *path;        /* of each record, below the root: "instancesSet.item" */
    const char *const *keep; /* the children of a record that are wanted, up to a NULL */
    gboolean (*take)(Json *record, void *data, GError **error);
    void *data;
} XmlRecords;

/* The document, less its records, under the name of its root. `records` may be NULL. Records are
 * taken before the end is known to be sound, so discard them if this fails. */
Json *xml_read(const char *text, gsize length, const XmlRecords *records, GError **error);

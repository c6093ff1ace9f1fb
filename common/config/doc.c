#include "config/doc.h"

#include "base/error.h"
#include "base/text.h"

enum {
    INDEX_FROM = 16
};

Doc *doc_new(DocKind kind, Position at)
{
    Doc *doc = g_new(Doc, 1);

    *doc = (Doc){ .kind = kind, .at = at, .key_at = at };
    if (kind == DOC_LIST || kind == DOC_MAP)
        doc->items = g_ptr_array_new_with_free_func((GDestroyNotify)doc_free);
    return doc;
}

Doc *doc_copy(const Doc *doc)
{
    Doc *copy = doc_new(doc->kind, doc->at);

    copy->key_at = doc->key_at;
    copy->text = g_strdup(doc->text);
    copy->quoted = doc->quoted;
    copy->number = doc->number;
    EACH (const Doc, item, doc->items)
        doc_add(copy, item->key, doc_copy(item));
    return copy;
}

void doc_free(Doc *doc)
{
    if (!doc)
        return;
    g_clear_pointer(&doc->index, g_hash_table_unref);
    g_clear_pointer(&doc->items, g_ptr_array_unref);
    g_free(doc->key);
    g_free(doc->text);
    g_free(doc);
}

gsize doc_weight(const Doc *doc)
{
    gsize weight = 2 * sizeof *doc;

    weight += (doc->key ? strlen(doc->key) : 0) + (doc->text ? strlen(doc->text) : 0);
    EACH (const Doc, item, doc->items)
        weight += doc_weight(item);
    return weight;
}

Doc *doc_add(Doc *parent, const char *key, Doc *item)
{
    set_string(&item->key, key);
    item->parent = parent;
    g_ptr_array_add(parent->items, item);
    if (parent->index) {
        index_put(parent->index, item->key, item);
    } else if (parent->kind == DOC_MAP && parent->items->len > INDEX_FROM) {
        parent->index = index_new();
        EACH (Doc, each, parent->items)
            index_put(parent->index, each->key, each);
    }
    return item;
}

void doc_remove(Doc *map, const char *key)
{
    Doc *item = doc_get(map, key);

    if (item && map->index)
        g_hash_table_remove(map->index, key);
    if (item)
        g_ptr_array_remove(map->items, item);
}

Doc *doc_set_text(Doc *map, const char *key, const char *text)
{
    Doc *item = doc_get(map, key);

    if (!item)
        item = doc_add(map, key, doc_new(DOC_SCALAR, map->key_at));
    set_string(&item->text, text);
    return item;
}

Doc *doc_section(Doc *map, const char *key)
{
    Doc *item = doc_get(map, key);

    return item ? item : doc_add(map, key, doc_new(DOC_MAP, map->key_at));
}

Doc *doc_get(const Doc *map, const char *key)
{
    if (!map || map->kind != DOC_MAP)
        return NULL;
    if (map->index)
        return g_hash_table_lookup(map->index, key);
    EACH (Doc, item, map->items)
        if (same(item->key, key))
            return item;
    return NULL;
}

const char *doc_text(const Doc *map, const char *key)
{
    const Doc *item = doc_get(map, key);

    return item ? item->text : NULL;
}

gint64 doc_number(const Doc *map, const char *key)
{
    const Doc *item = doc_get(map, key);

    return item ? item->number : 0;
}

const GPtrArray *doc_items(const Doc *map, const char *key)
{
    const Doc *item = doc_get(map, key);

    return item ? item->items : NULL;
}

static void append_path(GString *path, const Doc *doc)
{
    guint index = 0;

    if (!doc->parent)
        return;
    append_path(path, doc->parent);
    if (doc->key) {
        g_autofree char *key = text_one_line(doc->key, 64);

        g_string_append_printf(path, "%s%s", path->len ? "." : "", key);
    } else if (doc->parent->items->len > 1 || doc->kind == DOC_MAP) {
        g_ptr_array_find(doc->parent->items, doc, &index);
        g_string_append_printf(path, "[%u]", index);
    }
}

G_GNUC_PRINTF(4, 0)
static void fail_at(const Doc *doc, Position at, GError **error, const char *format, va_list values)
{
    g_autofree char *message = g_strdup_vprintf(format, values);
    g_autoptr(GString) path = g_string_new(NULL);

    append_path(path, doc);
    fail_input(error, "%u:%u: %s%s%s", at.line, at.column, path->str, path->len ? ": " : "",
               message);
}

gboolean doc_fail(const Doc *doc, GError **error, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    fail_at(doc, doc->at, error, format, values);
    va_end(values);
    return FALSE;
}

gboolean doc_fail_key(const Doc *doc, GError **error, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    fail_at(doc, doc->key_at, error, format, values);
    va_end(values);
    return FALSE;
}

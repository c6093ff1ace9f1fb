#include "net/xml.h"

#include <expat.h>

#include "base/error.h"

#define MAX_TEXT MIB
#define CHUNK (64 * KIB)

enum {
    MAX_DEPTH = 32,
    MAX_HELD = 200000, /* elements in memory at once */
    MAX_LEAVES = 1000, /* in one record; EC2 allows 50 tags */
    MAX_PATH = 1024,
};

typedef struct {
    Json *children; /* NULL until it has one */
    gsize path_length;
    guint serial; /* how many elements had begun, with this one */
    gboolean is_set;
} Level;

typedef struct {
    XML_Parser parser;
    const XmlRecords *records;
    GError *failure;
    Level levels[MAX_DEPTH + 1];
    int depth;
    int record_depth;  /* 0 outside a record */
    int skipped_depth; /* how far inside an element that is not wanted */
    guint begun, held;
    GString *path, *text;
    gsize record_path_length;
    GArray *leaves; /* of the record in hand */
    GStringChunk *strings;
} Reader;

const XmlLeaf *xml_leaf(const XmlRecord *record, const char *path, gsize from)
{
    for (; from < record->count; from++)
        if (!strcmp(record->leaves[from].path, path))
            return &record->leaves[from];
    return NULL;
}

const char *xml_text(const XmlRecord *record, const char *path)
{
    const XmlLeaf *leaf = xml_leaf(record, path, 0);

    return leaf ? leaf->text : NULL;
}

const char *xml_text_beside(const XmlRecord *record, const XmlLeaf *beside, const char *path)
{
    for (const XmlLeaf *leaf = record->leaves; leaf < record->leaves + record->count; leaf++)
        if (leaf->parent == beside->parent && !strcmp(leaf->path, path))
            return leaf->text;
    return NULL;
}

static void stop(Reader *reader, const char *why)
{
    if (!reader->failure)
        fail(&reader->failure, "%s", why);
    XML_StopParser(reader->parser, XML_FALSE);
}

static gboolean is_unwanted(const Reader *reader, const char *name)
{
    return reader->record_depth && reader->depth == reader->record_depth &&
           !g_strv_contains(reader->records->keep, name);
}

static void on_start(void *data, const char *name, const char **attributes)
{
    Reader *reader = data;

    (void)attributes;
    if (reader->depth + reader->skipped_depth >= MAX_DEPTH || reader->held >= MAX_HELD)
        stop(reader, "it passes the limit of 32 levels or 200,000 elements");
    if (reader->leaves->len >= MAX_LEAVES || reader->path->len > MAX_PATH)
        stop(reader, "a record passes the limit of 1,000 values, or of 1 KiB for one's path");
    if (reader->failure)
        return;
    if (reader->skipped_depth || is_unwanted(reader, name)) {
        reader->skipped_depth++;
        return;
    }
    reader->levels[++reader->depth] =
        (Level){ NULL, reader->path->len, ++reader->begun,
                 !reader->record_depth && g_str_has_suffix(name, "Set") };
    g_string_truncate(reader->text, 0);
    if (reader->path->len)
        g_string_append_c(reader->path, '.');
    if (reader->depth > 1)
        g_string_append(reader->path, name);
    if (!reader->record_depth && reader->records &&
        same(reader->path->str, reader->records->path)) {
        reader->record_depth = reader->depth;
        reader->record_path_length = reader->path->len;
    }
    reader->held += !reader->record_depth;
}

static void on_text(void *data, const char *text, int length)
{
    Reader *reader = data;

    if (reader->text->len > MAX_TEXT)
        stop(reader, "a value passes the limit of 1 MiB");
    else if (!reader->skipped_depth)
        g_string_append_len(reader->text, text, length);
}

static void add_child(Level *parent, const char *name, Json *value)
{
    if (!parent->children)
        parent->children = parent->is_set || same(name, "item") ? json_object_new_array()
                                                                : json_object_new_object();
    if (json_object_is_type(parent->children, json_type_array))
        json_object_array_add(parent->children, value);
    else
        json_object_object_add(parent->children, name, value);
}

static void add_leaf(Reader *reader, const Level *parent)
{
    const XmlLeaf leaf = {
        g_string_chunk_insert(reader->strings, reader->path->str + reader->record_path_length + 1),
        g_string_chunk_insert(reader->strings, reader->text->str), parent->serial
    };

    g_array_append_val(reader->leaves, leaf);
}

static void end_record(Reader *reader)
{
    const XmlRecord record = { (const XmlLeaf *)reader->leaves->data, reader->leaves->len };

    if (!reader->records->take(&record, reader->records->data, &reader->failure))
        XML_StopParser(reader->parser, XML_FALSE);
    reader->record_depth = 0;
    g_array_set_size(reader->leaves, 0);
    g_string_chunk_clear(reader->strings);
}

static void on_end(void *data, const char *name)
{
    Reader *reader = data;

    if (reader->failure)
        return;
    if (reader->skipped_depth) {
        reader->skipped_depth--;
        return;
    }

    Level *level = &reader->levels[reader->depth];

    if (!reader->record_depth)
        add_child(level - 1, name, level->children ?: json_object_new_string(reader->text->str));
    else if (reader->depth == reader->record_depth)
        end_record(reader);
    else if (level->serial == reader->begun)
        add_leaf(reader, level - 1);
    reader->depth--;
    g_string_truncate(reader->path, level->path_length);
    g_string_truncate(reader->text, 0);
}

/* Entities are declared in one, and no API needs any. */
static void on_doctype(void *data, const char *name, const char *system, const char *public,
                       int has_subset)
{
    (void)name, (void)system, (void)public, (void)has_subset;
    stop(data, "it has a DOCTYPE, so it is no API's reply");
}

static gboolean parse(Reader *reader, const char *text, gsize length)
{
    XML_SetUserData(reader->parser, reader);
    XML_SetElementHandler(reader->parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader->parser, on_text);
    XML_SetStartDoctypeDeclHandler(reader->parser, on_doctype);
    for (; length > CHUNK; text += CHUNK, length -= CHUNK)
        if (XML_Parse(reader->parser, text, CHUNK, FALSE) != XML_STATUS_OK)
            return FALSE;
    return XML_Parse(reader->parser, text, (int)length, TRUE) == XML_STATUS_OK;
}

Json *xml_read(const char *text, gsize length, const XmlRecords *records, GError **error)
{
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GString) value = g_string_new(NULL);
    g_autoptr(GArray) leaves = g_array_new(FALSE, FALSE, sizeof(XmlLeaf));
    GStringChunk *strings = g_string_chunk_new(KIB);
    Reader reader = { XML_ParserCreate(NULL), records,          .path = path,
                      .text = value,          .leaves = leaves, .strings = strings };
    gboolean whole = parse(&reader, text, length);

    if (reader.failure)
        g_propagate_error(error, reader.failure);
    else if (!whole)
        fail(error, "it is cut short or not XML (%s)",
             XML_ErrorString(XML_GetErrorCode(reader.parser)));
    XML_ParserFree(reader.parser);
    g_string_chunk_free(strings);
    if (whole && !reader.failure)
        return reader.levels[0].children;
    for (int i = 0; i <= reader.depth; i++)
        json_free(reader.levels[i].children);
    return NULL;
}

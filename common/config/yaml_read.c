#include "config/yaml.h"

#include <yaml.h>

#include "base/error.h"

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *text;
    gsize length;
    GHashTable *anchors; /* name -> a copy of the Doc */
    gsize weight;
} Reader;

static Position position_of(yaml_mark_t mark)
{
    return (Position){ mark.line + 1, mark.column + 1 };
}

static gboolean fail_at(Position at, GError **error, const char *message)
{
    return fail_input(error, "%u:%u: %s", at.line, at.column, message);
}

/* libyaml gives only a byte offset for a fault in the encoding. */
static Position position_of_byte(const Reader *reader, gsize offset)
{
    Position at = { 1, 1 };

    for (gsize i = 0; i < MIN(offset, reader->length); i++)
        at = reader->text[i] == '\n' ? (Position){ at.line + 1, 1 }
                                     : (Position){ at.line, at.column + 1 };
    return at;
}

/* Names what an editor does not show, if the line or the one before it has such a thing. */
static const char *advice_for(const Reader *reader, guint line)
{
    g_autofree char *text = g_strndup(reader->text, reader->length);
    const char *at = text;

    for (guint n = 1; n <= line && *at; n++) {
        gsize length = strcspn(at, "\n");

        if (n + 1 >= line && memchr(at, '\t', strspn(at, " \t")))
            return "indent with spaces, not tabs";
        if (n + 1 >= line && g_strstr_len(at, (gssize)length, "\xc2\xa0"))
            return "replace the no-break space with an ordinary one";
        at += length + (at[length] != '\0');
    }
    return "check the indentation, quotes and brackets up to here";
}

static gboolean fail_syntax(const Reader *reader, GError **error)
{
    const yaml_parser_t *parser = &reader->parser;
    Position at = position_of(parser->problem_mark);

    if (parser->error == YAML_READER_ERROR) {
        at = position_of_byte(reader, parser->problem_offset);
        return fail_input(error, "%u:%u: this is not UTF-8 text (%s); save the file as UTF-8",
                          at.line, at.column, parser->problem);
    }
    return fail_input(error, "%u:%u: this is not YAML (%s%s%s); %s", at.line, at.column,
                      parser->problem, parser->context ? " " : "",
                      parser->context ? parser->context : "", advice_for(reader, at.line));
}

static gboolean advance(Reader *reader, GError **error)
{
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) || fail_syntax(reader, error);
}

static gboolean spend(Reader *reader, const Doc *doc, GError **error)
{
    reader->weight += doc_weight(doc);
    return reader->weight <= YAML_MAX_WEIGHT ||
           fail_at(position_of(reader->event.start_mark), error,
                   "the document passes the limit of 32 MiB in memory, with its aliases spelt "
                   "out; make it smaller");
}

static guint depth_of(const Doc *doc)
{
    guint deepest = 0;

    EACH (const Doc, item, doc->items) {
        guint depth = depth_of(item) + 1;

        deepest = MAX(deepest, depth);
    }
    return deepest;
}

static gboolean check_depth(const Reader *reader, guint depth, GError **error)
{
    return depth <= YAML_MAX_DEPTH || fail_at(position_of(reader->event.start_mark), error,
                                              "nesting passes the limit of " G_STRINGIFY(
                                                  YAML_MAX_DEPTH) " levels; flatten it");
}

static Doc *read_alias(Reader *reader, guint depth, GError **error)
{
    const Doc *target = g_hash_table_lookup(reader->anchors, reader->event.data.alias.anchor);

    if (!target) {
        fail_at(position_of(reader->event.start_mark), error,
                "this alias has no complete anchor before it; define one, or quote the \"*\"");
        return NULL;
    }
    if (!spend(reader, target, error) || !check_depth(reader, depth + depth_of(target), error))
        return NULL;
    return doc_copy(target);
}

static gboolean read_scalar(const Reader *reader, Doc *doc, GError **error)
{
    static const char *const nulls[] = { "", "~", "null", "Null", "NULL", NULL };
    const char *text = (const char *)reader->event.data.scalar.value;

    if (strlen(text) != reader->event.data.scalar.length)
        return fail_at(doc->at, error, "this text holds a NUL character; remove it");
    doc->quoted = reader->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE ||
                  same((const char *)reader->event.data.scalar.tag, YAML_STR_TAG);
    if (!doc->quoted && g_strv_contains(nulls, text))
        doc->kind = DOC_NULL;
    else
        doc->text = g_strdup(text);
    return TRUE;
}

static Doc *read_node(Reader *reader, guint depth, GError **error);

static gboolean read_list(Reader *reader, Doc *list, guint depth, GError **error)
{
    while (advance(reader, error)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return TRUE;

        Doc *item = read_node(reader, depth + 1, error);
        if (!item)
            return FALSE;
        doc_add(list, NULL, item);
    }
    return FALSE;
}

/* "<<: *base" and "<<: [*a, *b]" supply the keys that the map lacks. */
static gboolean merge_into(Doc *map, const Doc *source, GError **error)
{
    if (!source->items)
        return fail_at(source->at, error, "\"<<\" takes a map, or a list of maps");
    EACH (const Doc, item, source->items) {
        if (source->kind == DOC_LIST && !merge_into(map, item, error))
            return FALSE;
        if (source->kind == DOC_MAP && !doc_get(map, item->key))
            doc_add(map, item->key, doc_copy(item));
    }
    return TRUE;
}

static gboolean read_map(Reader *reader, Doc *map, guint depth, GError **error)
{
    g_autoptr(Doc) merges = doc_new(DOC_LIST, map->at);

    while (advance(reader, error)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return merge_into(map, merges, error);

        g_autoptr(Doc) key = read_node(reader, depth + 1, error);
        if (!key)
            return FALSE;
        if (key->kind != DOC_SCALAR)
            return fail_at(key->at, error, "a key must be a word; check the line's punctuation");

        const Doc *earlier = doc_get(map, key->text);
        if (earlier)
            return fail_input(error, "%u:%u: \"%.64s\" is already set on line %u; remove one",
                              key->at.line, key->at.column, key->text, earlier->key_at.line);

        Doc *value = advance(reader, error) ? read_node(reader, depth + 1, error) : NULL;
        if (!value)
            return FALSE;
        value->key_at = key->at;
        if (same(key->text, "<<") && !key->quoted)
            doc_add(merges, NULL, value);
        else
            doc_add(map, key->text, value);
    }
    return FALSE;
}

static Doc *read_node(Reader *reader, guint depth, GError **error)
{
    const yaml_event_t *event = &reader->event;
    Position at = position_of(event->start_mark);
    g_autoptr(Doc) doc = NULL;
    g_autofree char *anchor = NULL;
    gboolean read;

    if (!check_depth(reader, depth, error))
        return NULL;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, depth, error);
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = g_strdup((const char *)event->data.scalar.anchor);
        doc = doc_new(DOC_SCALAR, at);
        read = read_scalar(reader, doc, error) && spend(reader, doc, error);
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        anchor = g_strdup((const char *)event->data.sequence_start.anchor);
        doc = doc_new(DOC_LIST, at);
        read = spend(reader, doc, error) && read_list(reader, doc, depth, error);
    } else {
        anchor = g_strdup((const char *)event->data.mapping_start.anchor);
        doc = doc_new(DOC_MAP, at);
        read = spend(reader, doc, error) && read_map(reader, doc, depth, error);
    }
    if (!read || (anchor && !spend(reader, doc, error)))
        return NULL;
    if (anchor)
        g_hash_table_insert(reader->anchors, g_steal_pointer(&anchor), doc_copy(doc));
    return g_steal_pointer(&doc);
}

/* Empty documents, as a stray "---" makes, are passed over. */
static Doc *read_stream(Reader *reader, GError **error)
{
    g_autoptr(Doc) root = doc_new(DOC_NULL, (Position){ 1, 1 });

    while (advance(reader, error)) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return g_steal_pointer(&root);
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;

        g_autoptr(Doc) next = advance(reader, error) ? read_node(reader, 0, error) : NULL;
        if (!next)
            return NULL;
        if (next->kind == DOC_NULL)
            continue;
        if (root->kind != DOC_NULL) {
            fail_at(next->at, error, "a second document starts here; remove the \"---\" above it");
            return NULL;
        }
        doc_free(root);
        root = g_steal_pointer(&next);
    }
    return NULL;
}

Doc *yaml_read(const char *text, gsize length, GError **error)
{
    Reader reader = { .text = text, .length = length };

    reader.anchors =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)doc_free);
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, length);

    Doc *root = read_stream(&reader, error);

    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    g_hash_table_unref(reader.anchors);
    return root;
}

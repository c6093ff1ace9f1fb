/* template.c - the grammar of a CycleCloud template. Indentation means nothing: the number of
 * brackets is a section's depth. */
#include "base/error.h"
#include "base/text.h"
#include "import/parts.h"

enum {
    MAX_DEPTH = 8,
    MAX_ENTRIES = 50000,
    MAX_VALUE = 256 * 1024,
    MAX_NAME = 256,
};

typedef struct {
    const char *at;
    guint line, entries;
    Doc *open[MAX_DEPTH + 1]; /* the latest section of each depth */
    gsize depth;
    char prefix[MAX_NAME + 2]; /* of the keys under [[[configuration PREFIX]]] */
} Reader;

gboolean template_is_one(const char *text)
{
    return g_regex_match_simple(
        "(*ANYCRLF)^\\[[ \t]*cluster[ \t]|^[ \t]+\\[[ \t]*cluster[ \t][^,\n]*\\][ \t\r]*$", text,
        G_REGEX_CASELESS | G_REGEX_MULTILINE, 0);
}

static gboolean fail_here(const Reader *reader, GError **error, const char *message)
{
    return fail_input(error, "%u: %s", reader->line, message);
}

static gboolean is_line_end(const char *at)
{
    return !*at || *at == '\n' || *at == '\r';
}

static void next_line(Reader *reader)
{
    reader->at += strcspn(reader->at, "\r\n");
    reader->at += g_str_has_prefix(reader->at, "\r\n") ? 2 : *reader->at != '\0';
    reader->line++;
}

static Doc *entry(Reader *reader, Doc *parent, const char *key, DocKind kind)
{
    Doc *found = doc_get(parent, key);

    reader->entries++;
    return found ?: doc_add(parent, key, doc_new(kind, (Position){ reader->line, 1 }));
}

static gboolean read_header(Reader *reader, GError **error)
{
    gsize depth = strspn(reader->at, "["), length = strcspn(reader->at + depth, "]\r\n");

    if (depth > MAX_DEPTH || length > MAX_NAME)
        return fail_here(reader, error,
                         "a section may be 8 deep, with a name of 256 bytes; shorten this");
    if (strspn(reader->at + depth + length, "]") != depth)
        return fail_here(reader, error, "this section's brackets do not match; correct them");

    g_autofree char *title = g_strstrip(g_strndup(reader->at + depth, length));
    g_autofree char *kind = g_ascii_strdown(title, (gssize)strcspn(title, " \t"));
    const char *name = g_strchug(title + strlen(kind));
    g_autofree char *lower = g_ascii_strdown(name, -1);
    gboolean is_prefix = same(kind, "configuration"), is_parameter = same(kind, "parameter");
    g_autofree char *key =
        is_prefix ? g_strdup("[configuration]") : g_strdup_printf("[%s %s]", kind, lower);
    Doc *parent = reader->open[MIN(depth - 1, reader->depth)];

    if (is_parameter || same(kind, "parameters"))
        parent = entry(reader, reader->open[0], TEMPLATE_PARAMETERS, DOC_MAP);
    for (; reader->depth + 1 < depth; reader->depth++)
        reader->open[reader->depth + 1] = reader->open[reader->depth];
    reader->depth = depth;
    reader->open[depth] = entry(reader, parent, key, DOC_MAP);
    set_string(&reader->open[depth]->text, name);
    g_snprintf(reader->prefix, sizeof reader->prefix, "%s%s", is_prefix ? lower : "",
               is_prefix && *lower ? "." : "");
    return TRUE;
}

/* The quote that opens at `at`, or NULL. An apostrophe inside a word is none. */
static const char *quote_at(const char *at, gboolean may_open)
{
    for (const char *const *quote = CHOICES("'''", "\"\"\"", "\"", "'"); may_open && *quote;
         quote++)
        if (!strncmp(at, *quote, strlen(*quote)))
            return *quote;
    return NULL;
}

/* A value goes on past its line inside long quotes, inside an expression's brackets, and after a
 * backslash. Only outside them all does " #" start a comment. */
static gboolean read_value(Reader *reader, gboolean is_expression, GString *value, GError **error)
{
    const char *quote = NULL;
    int brackets = 0;

    while (value->len <= MAX_VALUE) {
        const char *at = reader->at;
        gboolean in_code = is_expression || brackets;
        gsize length = 1;

        if (is_line_end(at) || (!quote && *at == '#' && g_ascii_isspace(at[-1]))) {
            gboolean continued = value->len && value->str[value->len - 1] == '\\';

            if (!continued && !brackets && !(quote && quote[1]))
                return TRUE;
            if (!*at)
                return fail_input(error, "a quote or bracket is never closed; close it");
            g_string_append_c(g_string_truncate(value, value->len - continued), quote ? '\n' : ' ');
            next_line(reader);
            continue;
        }
        if (quote && !strncmp(at, quote, strlen(quote))) {
            length = strlen(quote);
            quote = NULL;
        } else if (quote) {
            length += *at == '\\' && !is_line_end(at + 1);
        } else if ((quote = quote_at(at, in_code || !value->len))) {
            length = strlen(quote);
        } else if (in_code ? strchr("({[", *at) != NULL : *at == '{' && at[-1] == '$') {
            brackets++;
        } else if (brackets && strchr(")}]", *at)) {
            brackets--;
        }
        g_string_append_len(value, at, (gssize)length);
        reader->at += length;
    }
    return fail_input(error, "this value passes the limit of 256 KiB; shorten it");
}

static gboolean read_attribute(Reader *reader, GError **error)
{
    gsize length = strcspn(reader->at, "=\r\n");
    gboolean is_expression = length && reader->at[length - 1] == ':';

    if (reader->at[length] != '=' || length <= (gsize)is_expression || length > MAX_NAME)
        return fail_here(reader, error,
                         "this is neither \"[section]\" nor \"Name = value\"; correct it");
    if (!reader->depth)
        return fail_here(reader, error, "this is in no section; move it below one");

    g_autofree char *name = g_strchomp(g_ascii_strdown(reader->at, (gssize)length - is_expression));
    g_autofree char *key = g_strconcat(reader->prefix, name, NULL);
    g_autoptr(GString) value = g_string_new(NULL);
    Doc *attribute = entry(reader, reader->open[reader->depth], key, DOC_SCALAR);
    guint line = reader->line;

    if (attribute->items)
        return fail_here(reader, error, "a section has this name too; rename one");
    reader->at += length + 1;
    reader->at += strspn(reader->at, " \t");
    if (!read_value(reader, is_expression, value, error))
        return fail_in(error, "%u: ", line);
    set_string(&attribute->text, g_strstrip(value->str));
    attribute->number = is_expression;
    attribute->key_at.line = line;
    return TRUE;
}

Doc *template_read(const char *text, GError **error)
{
    g_autoptr(Doc) root = doc_new(DOC_MAP, (Position){ 1, 1 });
    Reader reader = { text, 1, .open = { root } };

    for (; *reader.at; next_line(&reader)) {
        reader.at += strspn(reader.at, " \t");
        if (is_line_end(reader.at) || *reader.at == '#' || *reader.at == ';')
            continue;
        if (g_str_has_prefix(reader.at, "\xc2\xa0")) {
            fail_here(&reader, error, "replace the no-break space with an ordinary one");
            return NULL;
        }
        if (!(*reader.at == '[' ? read_header : read_attribute)(&reader, error))
            return NULL;
        if (reader.entries > MAX_ENTRIES) {
            fail_here(&reader, error,
                      "this passes the limit of 50,000 sections and attributes; split the file");
            return NULL;
        }
    }
    return g_steal_pointer(&root);
}

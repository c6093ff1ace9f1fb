/* expression.c - the values of a CycleCloud template: $Name, ${expression} and ":=". Numbers and
 * truths are kept as their text. An undefined condition is false, as an unticked box is. */
#include "base/text.h"
#include "import/parts.h"

enum {
    MAX_DEPTH = 64, /* of brackets, and of parameters that name parameters */
    MAX_TEXT = 4096,
};

typedef struct {
    Scope *scope;
    const Doc *attribute;
    const char *at;
    gboolean stuck;
} Parser;

static const Doc undefined = { DOC_NULL };

static const Doc *parse_choice(Parser *parser);

static const Doc *stuck(Parser *parser)
{
    parser->stuck = TRUE;
    parser->at = "";
    return &undefined;
}

static const Doc *text_value(Parser *parser, const char *text)
{
    return strlen(text) > MAX_TEXT
               ? stuck(parser)
               : import_derive(parser->scope->import, parser->attribute, DOC_SCALAR, text);
}

static const Doc *number_value(Parser *parser, double number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    return text_value(parser, g_ascii_formatd(text, sizeof text, "%.12g", number));
}

static const Doc *truth_value(Parser *parser, gboolean truth)
{
    return text_value(parser, truth ? "true" : "false");
}

static double number_of(const Doc *value)
{
    return g_ascii_strtod(value->text ?: "0", NULL);
}

static gboolean is_true(const Doc *value)
{
    return value->text && (!g_ascii_strcasecmp(value->text, "true") || number_of(value) != 0);
}

static gboolean is_word(char letter)
{
    return g_ascii_isalnum(letter) || letter == '_';
}

static gboolean accept(Parser *parser, const char *token)
{
    gsize length = strlen(token);

    parser->at += strspn(parser->at, " \t\n");
    if (g_ascii_strncasecmp(parser->at, token, length) ||
        (is_word(*token) && is_word(parser->at[length])))
        return FALSE;
    parser->at += length;
    return TRUE;
}

static const Doc *parameter(Parser *parser, const char *name)
{
    Scope *scope = parser->scope;
    g_autofree char *lower = g_ascii_strdown(name, -1),
                    *key = g_strdup_printf("[parameter %s]", lower);
    const Doc *given =
        doc_get(scope->import->parameters, name) ?: source_find(scope->import->parameters, name);

    if (given && *name) {
        source_take(scope->import, given, "");
        return given;
    }
    if (same(lower, "clustername"))
        return text_value(parser, scope->cluster);
    return template_evaluate(scope, doc_get(doc_get(scope->declared, key), "defaultvalue"));
}

static const Doc *join(Parser *parser, const GPtrArray *values, guint first, const char *separator)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = first; i < values->len && text->len <= MAX_TEXT; i++) {
        const Doc *value = values->pdata[i];

        if (!value->text)
            return &undefined;
        g_string_append_printf(text, "%s%s", i > first ? separator : "", value->text);
    }
    return text_value(parser, text->str);
}

/* Only a class of characters is taken as the pattern, since any other could run for hours. */
static const Doc *substitute(Parser *parser, const char *pattern, const char *text,
                             const char *with)
{
    g_autoptr(GRegex) regex =
        text_matches(pattern, "\\(?(\\[[^][]+\\]|[-\\w ])\\+?\\)?") && strlen(with) < 64
            ? g_regex_new(pattern, 0, 0, NULL)
            : NULL;
    g_autofree char *result = regex && g_utf8_validate(text, -1, NULL)
                                  ? g_regex_replace_literal(regex, text, -1, 0, with, 0, NULL)
                                  : NULL;

    return result ? text_value(parser, result) : stuck(parser);
}

static const Doc *call(Parser *parser, const char *name, const GPtrArray *values)
{
    Import *import = parser->scope->import;
    const Doc *a = array_at(values, 0) ?: &undefined, *b = array_at(values, 1) ?: &undefined,
              *c = array_at(values, 2) ?: &undefined;

    if (same(name, "ifthenelse"))
        return is_true(a) ? b : c;
    if (same(name, "isundefined"))
        return truth_value(parser, a->kind == DOC_NULL);
    if (same(name, "size") && a->kind != DOC_NULL)
        return number_value(parser, a->items ? a->items->len : (double)strlen(a->text));
    if (!a->text)
        return &undefined;
    if (same(name, "strcat") || same(name, "string"))
        return join(parser, values, 0, "");
    if (same(name, "strjoin"))
        return join(parser, values, 1, a->text);
    if (same(name, "tolower") || same(name, "toupper"))
        return text_value(
            parser, import_keep(import, (same(name, "tolower") ? g_ascii_strdown
                                                               : g_ascii_strup)(a->text, -1)));
    if (same(name, "trim"))
        return text_value(parser, import_keep(import, g_strstrip(g_strdup(a->text))));
    if (same(name, "regexps"))
        return b->text && c->text ? substitute(parser, a->text, b->text, c->text) : &undefined;
    return stuck(parser);
}

static GPtrArray *parse_values(Parser *parser, const char *closer)
{
    GPtrArray *values = g_ptr_array_new();

    if (accept(parser, closer))
        return values;
    do
        array_add(values, parse_choice(parser));
    while (accept(parser, ","));
    if (!accept(parser, closer))
        stuck(parser);
    return values;
}

static const Doc *parse_list(Parser *parser, const char *closer)
{
    g_autoptr(GPtrArray) values = parse_values(parser, closer);
    Doc *list = import_derive(parser->scope->import, parser->attribute, DOC_LIST, NULL);

    EACH (const Doc, value, values)
        if (value->text)
            doc_add(list, NULL, doc_copy(value));
    return list;
}

static const Doc *parse_string(Parser *parser)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char quote = *parser->at++;

    for (; *parser->at && *parser->at != quote; parser->at++) {
        parser->at += *parser->at == '\\' && parser->at[1];
        g_string_append_c(text, *parser->at);
    }
    return *parser->at++ ? text_value(parser, text->str) : stuck(parser);
}

static const Doc *parse_word(Parser *parser)
{
    const char *start = parser->at += *parser->at == '$';

    while (is_word(*parser->at) || *parser->at == '.')
        parser->at++;

    g_autofree char *word = g_strndup(start, parser->at - start),
                    *lower = g_ascii_strdown(word, -1);

    if (!*word)
        return stuck(parser);
    if (g_ascii_isdigit(*word) || same(lower, "true") || same(lower, "false"))
        return text_value(parser, lower);
    if (!accept(parser, "("))
        return same(lower, "undefined") ? &undefined : parameter(parser, word);

    g_autoptr(GPtrArray) values = parse_values(parser, ")");

    return call(parser, lower, values);
}

static gboolean descend(Parser *parser)
{
    if (++parser->scope->depth > MAX_DEPTH)
        import_refuse(parser->scope->import, parser->attribute,
                      "this passes the limit of %d levels of brackets and parameters; simplify it",
                      MAX_DEPTH);
    return !parser->scope->import->error;
}

static const Doc *parse_bracketed(Parser *parser)
{
    const Doc *value = parse_choice(parser);

    return accept(parser, ")") ? value : stuck(parser);
}

static const Doc *parse_term(Parser *parser)
{
    const Doc *value = NULL;

    if (!descend(parser))
        value = stuck(parser);
    else if (accept(parser, "!"))
        value = truth_value(parser, !is_true(parse_term(parser)));
    else if (accept(parser, "-"))
        value = number_value(parser, -number_of(parse_term(parser)));
    else if (accept(parser, "{"))
        value = parse_list(parser, "}");
    else if (accept(parser, "["))
        value = parse_list(parser, "]");
    else if (*parser->at == '"' || *parser->at == '\'')
        value = parse_string(parser);
    else if (accept(parser, "("))
        value = parse_bracketed(parser);
    else
        value = parse_word(parser);
    parser->scope->depth--;
    return value;
}

static const Doc *apply(Parser *parser, const char *sign, const Doc *a, const Doc *b)
{
    double x = number_of(a), y = number_of(b);
    gboolean defined = a->text && b->text,
             equal = defined ? !g_ascii_strcasecmp(a->text, b->text) : a->kind == b->kind;

    switch (*sign) {
    case '|':
        return truth_value(parser, is_true(a) || is_true(b));
    case '&':
        return truth_value(parser, is_true(a) && is_true(b));
    case '<':
    case '>':
        return truth_value(parser,
                           defined && (x == y ? sign[1] == '=' : (x < y) == (*sign == '<')));
    case '+':
    case '-':
        return defined ? number_value(parser, *sign == '+' ? x + y : x - y) : &undefined;
    case '*':
        return defined ? number_value(parser, x * y) : &undefined;
    default:
        return truth_value(parser, equal != (strchr(sign, '!') || same(sign, "isnt")));
    }
}

static const Doc *parse_level(Parser *parser, guint level)
{
    /* From the loosest to the tightest. */
    static const char *const signs[][9] = {
        { "||" },
        { "&&" },
        { "===", "!==", "=?=", "=!=", "==", "!=", "isnt", "is" },
        { "<=", ">=", "<", ">" },
        { "+", "-" },
        { "*" },
    };

    if (level == G_N_ELEMENTS(signs))
        return parse_term(parser);

    const Doc *value = parse_level(parser, level + 1);

    for (const char *const *sign = signs[level]; *sign;) {
        if (!accept(parser, *sign++))
            continue;
        value = apply(parser, sign[-1], value, parse_level(parser, level + 1));
        sign = signs[level];
    }
    return value;
}

static const Doc *parse_choice(Parser *parser)
{
    const Doc *value = parse_level(parser, 0);

    if (!accept(parser, "?"))
        return value;

    const Doc *yes = descend(parser) ? parse_choice(parser) : stuck(parser);
    const Doc *no = accept(parser, ":") ? parse_choice(parser) : stuck(parser);

    parser->scope->depth--;
    return is_true(value) ? yes : no;
}

/* A value that is one reference keeps its kind. Anything else is text. */
static const Doc *interpolate(Parser *parser)
{
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();

    while (*parser->at) {
        const char *at = parser->at;
        gsize length = 1;

        if (g_str_has_prefix(at, "${")) {
            parser->at += 2;
            array_add(pieces, parse_choice(parser));
            if (!accept(parser, "}"))
                return stuck(parser);
            continue;
        }

        gboolean is_name = *at == '$' && is_word(at[1]);

        while (at[length] && (is_name ? is_word(at[length]) : at[length] != '$'))
            length++;

        g_autofree char *piece = g_strndup(at, length);

        parser->at += length;
        array_add(pieces, is_name ? parameter(parser, piece + 1) : text_value(parser, piece));
    }
    return pieces->len == 1 ? pieces->pdata[0] : join(parser, pieces, 0, "");
}

static const Doc *evaluate(Parser *parser)
{
    const char *text = parser->attribute->text;
    gsize length = strlen(text), quotes = MIN(strspn(text, *text == '"' ? "\"" : "'"), length / 2);
    g_autofree char *lower = g_ascii_strdown(text, -1),
                    *key = g_strdup_printf("[parameter %s]", lower + (*lower != '\0'));

    if (length > MAX_TEXT)
        return stuck(parser);
    if (parser->attribute->number || *text == '=') {
        parser->at = text + !parser->attribute->number;

        const Doc *value = parse_choice(parser);

        return accept(parser, "") && *parser->at ? stuck(parser) : value;
    }
    if (*text == '$' && doc_get(parser->scope->declared, key))
        return parameter(parser, text + 1);
    if (quotes &&
        (text[length - 1] != *text || (quotes == 1 && memchr(text + 1, *text, length - 2))))
        quotes = 0;
    parser->at = import_keep(parser->scope->import, g_strndup(text + quotes, length - 2 * quotes));
    return interpolate(parser);
}

const Doc *template_evaluate(Scope *scope, const Doc *attribute)
{
    Parser parser = { scope, attribute };
    void *known = NULL;

    if (!attribute || attribute->items)
        return &undefined;
    if (g_hash_table_lookup_extended(scope->values, attribute, NULL, &known)) {
        if (!known)
            import_refuse(scope->import, attribute, "its parameters form a cycle; break it");
        return known ?: &undefined;
    }
    g_hash_table_add(scope->import->taken, (void *)attribute);
    g_hash_table_insert(scope->values, (void *)attribute, NULL);

    const Doc *value = descend(&parser) ? evaluate(&parser) : &undefined;

    scope->depth--;
    if (parser.stuck) {
        import_note(scope->import, attribute, "not carried over: its value cannot be worked out");
        value = &undefined;
    }
    g_hash_table_insert(scope->values, (void *)attribute, (void *)value);
    return value;
}

/* variables.c - the $(...) of a Toolkit blueprint. */
#include "base/text.h"
#include "import/parts.h"

enum {
    MAX_DEPTH = 32, /* of variables that name variables, which is also what ends a cycle */
    MAX_TEXT = 4096,
    MAX_STEPS = 20000, /* for one value */
};

typedef struct {
    Import *import;
    const Doc *vars;
    int steps;
} Expansion;

static const Doc *expand(Expansion *expansion, const Doc *value, int depth);

static const Doc *unknown(Import *import, const Doc *value)
{
    return import_derive(import, value, DOC_SCALAR, BLANK "what the deployment made of this");
}

/* `expression` is what stands between the brackets. */
static const Doc *look_up(Expansion *expansion, const Doc *user, const char *expression, int depth)
{
    if (!text_matches(expression, " *vars(\\.[-\\w]+|\\[[0-9]{1,4}\\])+ *"))
        return unknown(expansion->import, user);

    g_auto(GStrv) keys = g_strsplit_set(expression, ".[] ", -1);
    const Doc *doc = NULL;

    for (char **key = keys; *key; key++) {
        if (!**key)
            continue;
        if (!doc) {
            doc = expansion->vars ?: user;
            continue;
        }
        doc = doc->kind == DOC_LIST ? array_at(doc->items, g_ascii_strtoull(*key, NULL, 10))
                                    : doc_get(doc, *key);
        if (!doc) {
            import_refuse(expansion->import, user,
                          "\"%s\" is not in vars; define it, or give it by --set", expression);
            return NULL;
        }
        g_hash_table_add(expansion->import->taken, (void *)doc);
        if (doc->kind == DOC_SCALAR && key[1])
            doc = expand(expansion, doc, depth + 1);
        if (!doc || blank_is_one(doc->text))
            return doc;
    }
    if (doc && doc->kind == DOC_NULL)
        return import_derive(expansion->import, user, DOC_SCALAR,
                             import_format(expansion->import,
                                           BLANK "what the blueprint leaves empty (--set %s=...)",
                                           expression));
    return expand(expansion, doc, depth + 1);
}

static const Doc *expand_text(Expansion *expansion, const Doc *value, int depth)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (const char *at = value->text; *at;) {
        const char *end = g_str_has_prefix(at, "$(") ? strchr(at, ')') : NULL;

        if (!end) {
            at += g_str_has_prefix(at, "\\$(");
            g_string_append_c(text, *at++);
            continue;
        }

        g_autofree char *expression = g_strndup(at + 2, end - at - 2);
        const Doc *found = look_up(expansion, value, expression, depth);

        if (at == value->text && !end[1])
            return found;
        if (!found || !found->text || blank_is_one(found->text) || text->len > MAX_TEXT)
            return unknown(expansion->import, value);
        g_string_append(text, found->text);
        at = end + 1;
    }
    return import_derive(expansion->import, value, DOC_SCALAR, text->str);
}

static const Doc *expand(Expansion *expansion, const Doc *value, int depth)
{
    Import *import = expansion->import;

    if (!value || !source_find(value, "") || import->error)
        return NULL;
    if (depth > MAX_DEPTH || ++expansion->steps > MAX_STEPS) {
        import_refuse(import, value,
                      "its variables form a cycle, or pass the limit of %d deep or "
                      "%d in all; write the value out",
                      MAX_DEPTH, MAX_STEPS);
        return NULL;
    }
    if (value->items) {
        Doc *copy = import_derive(import, value, value->kind, NULL);

        EACH (const Doc, item, value->items) {
            const Doc *expanded = expand(expansion, item, depth + 1);

            if (expanded)
                doc_add(copy, item->key, doc_copy(expanded))->key_at = item->key_at;
        }
        return copy;
    }
    if (strlen(value->text) > MAX_TEXT || g_str_has_prefix(value->text, "(("))
        return unknown(import, value);
    return strstr(value->text, "$(") ? expand_text(expansion, value, depth) : value;
}

void blueprint_set_vars(Import *import, Doc *vars)
{
    EACH (const Doc, given, vars && vars->kind == DOC_MAP ? import->given->items : NULL) {
        const char *name =
            g_str_has_prefix(given->key, "vars.") ? given->key + strlen("vars.") : NULL;

        if (name && !strchr(name, '.')) {
            doc_remove(vars, name);
            doc_set_text(vars, name, draft_given(import, given->key));
        }
    }
}

const Doc *blueprint_expand(Import *import, const Doc *vars, const Doc *value)
{
    return expand(&(Expansion){ import, vars }, value, 0);
}

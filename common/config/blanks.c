#include "config/blanks.h"

enum {
    MAX_NAMED = 20
};

gboolean blank_is_one(const char *text)
{
    return text && g_str_has_prefix(text, BLANK);
}

static void collect(const Doc *doc, GPtrArray *blanks)
{
    if (!doc->items && blank_is_one(doc->text))
        array_add(blanks, doc);
    EACH (const Doc, item, doc->items)
        collect(item, blanks);
}

gboolean blanks_check(const Doc *doc, GError **error)
{
    g_autoptr(GPtrArray) blanks = g_ptr_array_new();
    g_autoptr(GString) others = g_string_new(NULL);

    collect(doc, blanks);
    for (guint i = 1; i < MIN(blanks->len, MAX_NAMED); i++) {
        const Doc *blank = blanks->pdata[i];

        g_string_append_printf(others, "%s %.32s on line %u", i == 1 ? ". So are" : ",",
                               blank->key ?: blank->parent->key ?: "an item", blank->at.line);
    }

    const Doc *first = array_at(blanks, 0);

    return !first || doc_fail(first, error, "this is a placeholder; write %.200s%s%s",
                              first->text + strlen(BLANK), others->str,
                              blanks->len > MAX_NAMED ? ", and more" : "");
}

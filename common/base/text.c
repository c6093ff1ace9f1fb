#include "base/text.h"

enum {
    MAX_WORD = 64
};

char *text_one_line(const char *text, gsize max_bytes)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, max_bytes * 4));
    GString *line = g_string_new(NULL);

    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);

        if (!g_unichar_iscntrl(c) && c != 0x2028 && c != 0x2029)
            g_string_append_unichar(line, c);
        else if (line->len && line->str[line->len - 1] != ' ')
            g_string_append_c(line, ' ');
    }
    if (line->len > max_bytes) {
        const char *cut = g_utf8_find_prev_char(line->str, line->str + max_bytes - 2);

        g_string_append(g_string_truncate(line, cut - line->str), "...");
    }
    return g_strchomp(g_string_free(line, FALSE));
}

char *text_without_nuls(const char *bytes, gsize count)
{
    GString *text = g_string_sized_new(count);

    for (gsize i = 0; i < count; i++)
        if (bytes[i])
            g_string_append_c(text, bytes[i]);
    return g_string_free(text, FALSE);
}

/* Edits between two words, ignoring case; swapping neighbours counts as one. */
static guint edit_distance(const char *a, const char *b)
{
    guint rows = strnlen(a, MAX_WORD), columns = strnlen(b, MAX_WORD);
    guint cost[MAX_WORD + 1][MAX_WORD + 1] = { 0 };

    for (guint i = 0; i <= rows; i++) {
        for (guint j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            guint differs = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
            guint gap = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

            cost[i][j] = MIN(gap, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

const char *text_nearest(const char *word, const GPtrArray *candidates)
{
    const char *nearest = NULL;
    guint best = strnlen(word, MAX_WORD) / 3 + 2;

    EACH (const char, candidate, candidates) {
        guint distance = edit_distance(word, candidate);

        if (distance < best) {
            best = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

char *text_join(const GPtrArray *words, const char *separator)
{
    GString *joined = g_string_new(NULL);

    for (guint i = 0; i < words->len; i++)
        g_string_append(g_string_append(joined, i ? separator : ""), words->pdata[i]);
    return g_string_free(joined, FALSE);
}

GRegex *text_pattern(const char *pattern)
{
    g_autofree char *whole = g_strconcat("\\A(?:", pattern, ")\\z", NULL);

    return g_regex_new(whole, G_REGEX_RAW, 0, NULL);
}

gboolean text_matches(const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = text_pattern(pattern);

    return g_regex_match(regex, text, 0, NULL);
}

char *text_digest(const char *text, guint digits)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

    return g_strndup(digest, digits);
}

void secret_free(Secret *secret)
{
    if (secret)
        explicit_bzero(secret, strlen(secret));
    g_free(secret);
}

/* text.h - small operations on text that came from people or clouds. */
#pragma once
#include "base/base.h"

/* Valid UTF-8 on one line, with no control character, cut with "..." to `max_bytes`. */
char *text_one_line(const char *text, gsize max_bytes);

/* Raw bytes, such as a console's, as a string. */
char *text_without_nuls(const char *bytes, gsize count);

/* The candidate that `word` is a likely slip for, or NULL. */
const char *text_nearest(const char *word, const GPtrArray *candidates);

/* "a, b, c" */
char *text_join(const GPtrArray *words, const char *separator);

/* Whether the whole of `text` matches a Perl-style pattern. */
gboolean text_matches(const char *text, const char *pattern);
GRegex *text_pattern(const char *pattern);

/* The first `digits` hexadecimal digits of the SHA-256 of `text`. */
char *text_digest(const char *text, guint digits);

/* Overwrites a secret before freeing it. Declare one as `g_autoptr(Secret) key`. */
typedef char Secret;
void secret_free(Secret *secret);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Secret, secret_free)

/* blanks.h - the placeholders that "import" leaves for what its source does not say. */
#pragma once
#include "config/doc.h"

#define BLANK "FILL-IN: " /* and then what is wanted */

/* `text` may be NULL. */
gboolean blank_is_one(const char *text);

/* Fails at the first, and says where the others are. */
gboolean blanks_check(const Doc *doc, GError **error);

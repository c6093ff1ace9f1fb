/* verbs.h - the verbs of slurmburst. Each is given the command line from its own name on. */
#pragma once
#include "base/error.h"
#include "base/options.h"
#include "config/config.h"
#include "net/json.h"

gboolean verb_check(int argc, char **argv, GError **error);
gboolean verb_generate(int argc, char **argv, GError **error);

/* nodesets.c: the node sets, as every verb shows them. */
void nodesets_print(const Config *config);
Json *nodesets_json(const Config *config);

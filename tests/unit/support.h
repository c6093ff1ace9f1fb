/* support.h - what the unit tests share. */
#pragma once
#include "base/base.h"
#include "base/files.h"
#include "net/client.h"

/* One test for each row of a table whose first member is the row's name. */
#define ADD_CASES(prefix, cases, function)                                  \
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {                       \
        g_autofree char *path = g_strconcat(prefix, (cases)[i].name, NULL); \
        g_test_add_data_func(path, &(cases)[i], function);                  \
    }

#define assert_contains(text, part)                                      \
    do {                                                                 \
        const char *whole = (text);                                      \
        if (!whole || !strstr(whole, (part)))                            \
            g_error("%s: \"%s\" lacks \"%s\"", G_STRLOC, whole, (part)); \
    } while (0)

/* JSON written with single quotes, which read better in C. */
static inline char *requote(const char *text)
{
    return g_strdelimit(g_strdup(text), "'", '"');
}

static inline Json *json_of(const char *text)
{
    g_autofree char *quoted = requote(text);
    Json *json = json_parse(quoted, strlen(quoted), NULL);

    g_assert_nonnull(json);
    return json;
}

static inline HttpReply *reply_of(long status, const char *body)
{
    HttpReply *reply = http_reply_new();

    reply->status = status;
    g_string_assign(reply->body, body);
    return reply;
}

/* A recorded reply, as {status, headers, body}; or NULL, with the test skipped. */
static inline Json *recorded(const char *name)
{
    g_autofree char *path = g_build_filename(g_getenv("LAB_DATA") ?: "", "recorded", name, NULL);
    g_autofree char *text = file_read(path, MIB, NULL, NULL);

    if (!text)
        g_test_skip("the recorded replies are not beside this checkout");
    return text ? json_parse(text, strlen(text), NULL) : NULL;
}

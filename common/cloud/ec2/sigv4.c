/* sigv4.c - AWS's request signatures. libcurl's own is missing from RHEL 8. */
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "base/url.h"
#include "cloud/ec2/parts.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

typedef struct {
    unsigned char bytes[SHA256_DIGEST_LENGTH];
} Digest;

Secret *aws_key_new(const char *id, const char *secret, const char *token)
{
    return g_strjoin("\n", id, secret, token ?: "", NULL);
}

static char *take_line(const char **text)
{
    char *line = g_strndup(*text, strcspn(*text, "\n"));

    *text += strlen(line);
    *text += **text == '\n';
    return line;
}

static Digest hmac(const void *key, gsize length, const char *text)
{
    Digest digest;

    HMAC(EVP_sha256(), key, (int)length, (const unsigned char *)text, strlen(text), digest.bytes,
         NULL);
    return digest;
}

static char *signature_of(const char *secret, const char *scope, const char *text)
{
    g_autoptr(Secret) first = g_strconcat("AWS4", secret, NULL);
    g_auto(GStrv) parts = g_strsplit(scope, "/", -1);
    Digest key = hmac(first, strlen(first), parts[0]);
    GString *hex = g_string_new(NULL);

    for (char **part = parts + 1; *part; part++)
        key = hmac(&key, sizeof key, *part);
    key = hmac(&key, sizeof key, text);
    for (gsize i = 0; i < sizeof key; i++)
        g_string_append_printf(hex, "%02x", key.bytes[i]);
    return g_string_free(hex, FALSE);
}

static char *host_of(const char *url)
{
    const char *start = strstr(url, "://") + 3;
    const char *usual = g_str_has_prefix(url, "https:") ? ":443" : ":80";
    char *host = g_ascii_strdown(start, url_path(url) - start);

    if (g_str_has_suffix(host, usual))
        *strrchr(host, ':') = '\0';
    return host;
}

/* `headers` are in the order of their names. Gives the digest, and the names in `names`. */
static char *digest_request(const Request *request, const char *const *headers, GString *names)
{
    g_autoptr(GString) text = g_string_new("POST\n");
    g_autofree char *body = text_digest(request->body, 64);

    g_string_append_uri_escaped(text, url_path(request->url), "/", FALSE);
    g_string_append(text, "\n\n");
    for (; *headers; headers += 2) {
        g_string_append_printf(text, "%s:%s\n", headers[0], headers[1]);
        g_string_append_printf(names, "%s%s", names->len ? ";" : "", headers[0]);
    }
    g_string_append_printf(text, "\n%s\n%s", names->str, body);
    return text_digest(text->str, 64);
}

char **aws_sign(const char *key, const char *region, const char *service, const Request *request,
                gint64 now_ms)
{
    g_autofree char *id = take_line(&key);
    g_autoptr(Secret) secret = take_line(&key);
    const char *token = *key ? key : NULL;
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_utc(now_ms / SECOND_MS);
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    g_autofree char *scope = g_strdup_printf("%.8s/%s/%s/aws4_request", stamp, region, service);
    g_autofree char *host = host_of(request->url);
    const char *headers[] = { "content-type",
                              request->content_type,
                              "host",
                              host,
                              "x-amz-date",
                              stamp,
                              NULL,
                              NULL,
                              NULL,
                              NULL,
                              NULL };
    const char **more = headers + 6;

    if (token)
        *more++ = "x-amz-security-token", *more++ = token;
    if (request->headers)
        *more++ = request->headers[0], *more = request->headers[1];

    g_autoptr(GString) names = g_string_new(NULL);
    g_autofree char *digest = digest_request(request, headers, names);
    g_autofree char *text = g_strjoin("\n", ALGORITHM, stamp, scope, digest, NULL);
    g_autofree char *signature = signature_of(secret, scope, text);
    g_autofree char *authorization =
        g_strdup_printf(ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s", id, scope,
                        names->str, signature);

    /* The request carries its own Content-Type, so that place is free. */
    headers[0] = "authorization";
    headers[1] = authorization;
    return g_strdupv((char **)headers);
}

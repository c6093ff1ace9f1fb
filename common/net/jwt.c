#include "net/jwt.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "model/fault.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free_all)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)

static char *base64url(const void *bytes, gsize count)
{
    char *text = g_base64_encode(bytes, count);

    text[strcspn(text, "=")] = '\0';
    return g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_');
}

static char *encode(Json *json)
{
    g_autofree char *text = json_write(json);

    return base64url(text, strlen(text));
}

static char *sign(const char *text, const char *private_key)
{
    char no_passphrase[] = ""; /* or OpenSSL would ask the terminal for one */
    g_autoptr(BIO) source = BIO_new_mem_buf(private_key, -1);
    g_autoptr(EVP_PKEY) key = PEM_read_bio_PrivateKey(source, NULL, NULL, no_passphrase);
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();

    if (!key || EVP_PKEY_base_id(key) != EVP_PKEY_RSA)
        return NULL;

    size_t length = EVP_PKEY_size(key);
    g_autofree unsigned char *signature = g_malloc(length);

    if (EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) != 1 ||
        EVP_DigestSign(context, signature, &length, (const unsigned char *)text, strlen(text)) != 1)
        return NULL;
    return base64url(signature, length);
}

Secret *jwt_sign(Json *header, Json *claims, const char *private_key, GError **error)
{
    json_set_text(header, "alg", "RS256");
    json_set_text(header, "typ", "JWT");

    g_autofree char *head = encode(header);
    g_autofree char *body = encode(claims);
    g_autofree char *text = g_strconcat(head, ".", body, NULL);
    g_autoptr(Secret) signature = sign(text, private_key);

    if (signature)
        return g_strconcat(text, ".", signature, NULL);
    ERR_clear_error();
    fail_cloud(error, FAULT_DENIED,
               "the private key is not an unencrypted RSA key in PEM form; "
               "get a new one from the cloud");
    return NULL;
}

char *jwt_thumbprint(const char *pem, GError **error)
{
    g_autoptr(BIO) source = BIO_new_mem_buf(pem, -1);
    g_autoptr(X509) certificate = PEM_read_bio_X509(source, NULL, NULL, NULL);
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned length = 0;

    if (certificate && X509_digest(certificate, EVP_sha1(), digest, &length))
        return base64url(digest, length);
    ERR_clear_error();
    fail_cloud(error, FAULT_DENIED,
               "it holds no certificate; put the certificate and its key in one PEM file");
    return NULL;
}

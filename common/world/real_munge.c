/* real_munge.c - asking the local munged what it makes of a credential. */
#include <munge.h>
#include <stdlib.h>

#include "world/real.h"

static Verdict verdict_of(munge_err_t result)
{
    switch (result) {
    case EMUNGE_SUCCESS:
    case EMUNGE_CRED_REPLAYED:
        return CREDENTIAL_GOOD;
    case EMUNGE_CRED_INVALID:
        return CREDENTIAL_WRONG_KEY;
    case EMUNGE_CRED_EXPIRED:
    case EMUNGE_CRED_REWOUND:
        return CREDENTIAL_SKEWED;
    case EMUNGE_SOCKET:
    case EMUNGE_TIMEOUT:
    case EMUNGE_NO_MEMORY:
        return CREDENTIAL_UNCHECKED;
    default:
        return CREDENTIAL_UNREADABLE;
    }
}

Verdict real_unmunge(const char *credential, const char *payload, gint64 *skew_s)
{
    munge_ctx_t context = munge_ctx_create();
    void *wrapped = NULL;
    time_t made = 0, decoded = 0;
    int length = 0;
    Verdict verdict = verdict_of(munge_decode(credential, context, &wrapped, &length, NULL, NULL));

    munge_ctx_get(context, MUNGE_OPT_ENCODE_TIME, &made);
    munge_ctx_get(context, MUNGE_OPT_DECODE_TIME, &decoded);
    munge_ctx_destroy(context);
    *skew_s = made - decoded;
    if (verdict == CREDENTIAL_GOOD && !same(wrapped, payload))
        verdict = CREDENTIAL_UNREADABLE;
    free(wrapped);
    return verdict;
}

#include "cloud/cloud.h"
#include "fuzz.h"

static Config *parse(const char *text, gsize length, ConfigForm form)
{
    g_autoptr(GError) error = NULL;
    Config *config = config_parse("f", text, length, form, cloud_types, &error);

    assert_one_of(config, error);
    return config;
}

/* What is accepted must be written as a config.yaml that reads back the same. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    g_autoptr(Config) config = parse((const char *)bytes, count, CONFIG_RESOLVED)
                                   ?: parse((const char *)bytes, count, CONFIG_SOURCE);

    if (!config)
        return 0;
    config_set_identity(config, "aaaaaaaa", "owner");
    config_set_slurm_bin(config, "/bin");

    g_autofree char *written = config_write(config);
    g_autoptr(Config) resolved = parse(written, strlen(written), CONFIG_RESOLVED);
    g_assert_nonnull(resolved);

    g_autofree char *again = config_write(resolved);
    g_assert_cmpstr(again, ==, written);
    return 0;
}

/* replay.c - runs a fuzzer once on each file that is named. */
#include "base/files.h"
#include "fuzz.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        gsize length = 0;
        g_autofree char *bytes = file_read(argv[i], MIB, &length, NULL);

        g_assert_nonnull(bytes);
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, length);
    }
    return argc < 2;
}

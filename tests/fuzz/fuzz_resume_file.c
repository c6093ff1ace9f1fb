#include "fuzz.h"
#include "slurm/resume_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Jobs) jobs = resume_file_parse((const char *)bytes, count, &error);

    assert_one_of(jobs, error);
    return 0;
}

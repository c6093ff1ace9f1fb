/* resume_file.h - which jobs a call of resume is for. */
#pragma once
#include "model/job.h"

#define RESUME_FILE_MAX_BYTES (16 * MIB)

/* Reads the form of 22.05 and that of later releases. */
Jobs *resume_file_parse(const char *text, gsize length, GError **error);

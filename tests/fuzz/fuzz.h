/* fuzz.h - libFuzzer's entry point. */
#pragma once
#include <stdint.h>

#include "base/base.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

/* A parser gives a result or an error, never both and never neither. */
#define assert_one_of(result, error) g_assert_true(!(result) != !(error))

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A file that uses vector.h is compiled twice, with AVX2 and without. The two versions of a symbol
 * are its variants, and are told apart by a suffix.
 */
#pragma once

#include <stdbool.h>

#ifdef __AVX2__
#define WEFT_VARIANT(name) name##_avx2
#else
#define WEFT_VARIANT(name) name##_portable
#endif

/* A file that is compiled once uses these to declare both variants, and to pick one. */
#define WEFT_VARIANTS(name) name##_portable, name##_avx2
#ifdef __x86_64__
#define WEFT_PICK(name, avx2) ((avx2) ? &name##_avx2 : &name##_portable)
#else
#define WEFT_PICK(name, avx2) ((void)(avx2), &name##_portable)
#endif

static inline bool weft_cpu_has_avx2(void)
{
#ifdef __x86_64__
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
	return false;
#endif
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* WEFT_TSAN is defined in a build with ThreadSanitizer, by either compiler. */
#pragma once

#ifdef __SANITIZE_THREAD__
#define WEFT_TSAN
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define WEFT_TSAN
#endif
#endif

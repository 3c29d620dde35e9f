// Exact products of 64-bit numbers. Compilers for 32-bit machines have no __int128.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** Whether @a * @b equals @c * @d. */
bool wide_products_equal(int64_t a, int64_t b, int64_t c, int64_t d);

/** @a * @b / @divisor, rounded towards zero. A quotient that does not fit wraps around. */
int64_t wide_scale(int64_t a, int64_t b, int64_t divisor);

#include "base/wide.h"

struct product {
	uint64_t high, low; // of its magnitude
	bool is_negative;
};

static uint64_t magnitude(int64_t value)
{
	return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static struct product multiply(int64_t a, int64_t b)
{
	uint64_t x = magnitude(a), x_low = (uint32_t)x, x_high = x >> 32;
	uint64_t y = magnitude(b), y_low = (uint32_t)y, y_high = y >> 32;
	uint64_t first = x_high * y_low + (x_low * y_low >> 32);
	uint64_t second = x_low * y_high + (uint32_t)first;
	return (struct product){
		.high = x_high * y_high + (first >> 32) + (second >> 32),
		.low = x * y,
		.is_negative = a && b && (a < 0) != (b < 0),
	};
}

bool wide_products_equal(int64_t a, int64_t b, int64_t c, int64_t d)
{
	struct product left = multiply(a, b), right = multiply(c, d);
	return left.low == right.low && left.high == right.high &&
	       left.is_negative == right.is_negative;
}

/** @divisor is at most 2^63, so that twice a remainder fits. */
static uint64_t divide(struct product product, uint64_t divisor)
{
	if (!product.high)
		return product.low / divisor;
	uint64_t quotient = 0, remainder = product.high % divisor;
	for (int bit = 63; bit >= 0; bit--) {
		remainder = remainder << 1 | (product.low >> bit & 1);
		bool goes = remainder >= divisor;
		remainder -= goes ? divisor : 0;
		quotient = quotient << 1 | goes;
	}
	return quotient;
}

int64_t wide_scale(int64_t a, int64_t b, int64_t divisor)
{
	struct product product = multiply(a, b);
	uint64_t quotient = divide(product, magnitude(divisor));
	return product.is_negative != (divisor < 0) ? -quotient : quotient;
}

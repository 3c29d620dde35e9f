// Ascending arrays of addresses, the form in which every question is put to a file.
#pragma once

#include <glib.h>
#include <stdint.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// Define the function @name, which orders structs by one member.
#define DEFINE_RISING_ORDER(name, type, member)                                                    \
	static int name(const void *a, const void *b)                                              \
	{                                                                                          \
		return COMPARE(((const type *)a)->member, ((const type *)b)->member);              \
	}
#define DEFINE_FALLING_ORDER(name, type, member)                                                   \
	static int name(const void *a, const void *b)                                              \
	{                                                                                          \
		return COMPARE(((const type *)b)->member, ((const type *)a)->member);              \
	}

/** The index of the first of @count rows whose leading uint64_t is at least @value, or @count. */
static inline size_t sorted_find_row(const void *rows, size_t count, size_t row_size,
				     uint64_t value)
{
	size_t low = 0;
	while (low < count) {
		size_t middle = low + (count - low) / 2;
		if (*(const uint64_t *)((const char *)rows + middle * row_size) < value)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

#define sorted_find(rows, count, value) sorted_find_row(rows, count, sizeof(*(rows)), value)

/** Orders rows by their leading uint64_t. */
static inline int sorted_compare(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/** Sorts an array of uint64_t and drops its repeats. */
static inline void sorted_make_distinct(GArray *values)
{
	g_array_sort(values, sorted_compare);
	uint64_t *value = (uint64_t *)values->data;
	size_t kept = 0;
	for (size_t i = 0; i < values->len; i++)
		if (!kept || value[i] != value[kept - 1])
			value[kept++] = value[i];
	g_array_set_size(values, kept);
}

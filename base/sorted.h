// Orders for sorting, and searches in ascending arrays.
#pragma once

#include <glib.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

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

/** The index of the first of @count rows whose unsigned key is at least @value, or @count. */
static inline size_t sorted_find_key(const void *rows, size_t count, size_t row_size,
				     size_t key_offset, size_t key_size, uint64_t value)
{
	size_t low = 0;
	while (low < count) {
		size_t middle = low + (count - low) / 2;
		const void *key = (const char *)rows + middle * row_size + key_offset;
		if ((key_size == 8 ? *(const uint64_t *)key : *(const uint32_t *)key) < value)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

// The key is a row's leading uint64_t, or its @member of 32 or 64 bits.
#define sorted_find(rows, count, value) sorted_find_key(rows, count, sizeof(*(rows)), 0, 8, value)
#define sorted_find_by(rows, count, member, value)                                                 \
	sorted_find_key(rows, count, sizeof(*(rows)), offsetof(typeof(*(rows)), member),           \
			sizeof((rows)->member), value)

/** Orders an array of strings. */
static inline int sorted_compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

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

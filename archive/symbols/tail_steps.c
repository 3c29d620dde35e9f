#include "archive/symbols/tail_steps.h"

#include <string.h>

#include "archive/model/content.h"
#include "base/sorted.h"

uint64_t name_digest(const char *symbol)
{
	char hex[SHA256_HEX_SIZE];
	sha256_hex(symbol, strcspn(symbol, "@"), hex);
	hex[2 * sizeof(uint64_t)] = '\0';
	return g_ascii_strtoull(hex, NULL, 16) | TAIL_BY_NAME;
}

int tail_questions_compare(const void *a, const void *b)
{
	const struct tail_question *left = a, *right = b;
	return COMPARE(left->from, right->from) ?: COMPARE(left->to, right->to);
}

int tail_steps_compare(const void *a, const void *b)
{
	const struct tail_step *left = a, *right = b;
	return tail_questions_compare(a, b) ?: COMPARE(left->index, right->index);
}

const struct tail_step *tail_steps_find(const GArray *steps, struct tail_question question,
					size_t *count)
{
	const struct tail_step *all = (const void *)steps->data;
	size_t after = 0;
	for (size_t end = steps->len; after < end;) {
		size_t middle = after + (end - after) / 2;
		if (tail_questions_compare(&all[middle], &question) <= 0)
			after = middle + 1;
		else
			end = middle;
	}
	*count = 0;
	const struct tail_step *last = after ? &all[after - 1] : NULL;
	if (!last || last->question.from != question.from || last->last < question.to ||
	    last->index >= after)
		return NULL;
	*count = last->index + 1;
	return last - last->index;
}

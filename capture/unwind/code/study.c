#include "capture/unwind/code/study.h"

#include "base/hash.h"

#define OVERHEAD 48 // about what the allocator and the table add to each answer

enum {
	CALL_SITE = 2 * NR_GUESS_METHODS,
	REACH
}; // lower questions are guesses

struct answer {
	uint64_t address, question; // its key
	union {
		struct guess guess;
		struct call_site site;
		struct reach *reach;
	};
};

struct study {
	struct code source, code; // the second charges for each view of the first
	int64_t credit;
	GHashTable *answers; // a set
	size_t memory;
};

static unsigned answer_hash(const void *key)
{
	const struct answer *answer = key;
	return hash_direct(GSIZE_TO_POINTER(answer->address << 4 | answer->question));
}

static gboolean answer_equal(const void *a, const void *b)
{
	return !memcmp(a, b, offsetof(struct answer, guess));
}

static void answer_free(void *data)
{
	struct answer *answer = data;
	if (answer->question == REACH)
		reach_free(answer->reach);
	else if (answer->question != CALL_SITE)
		g_free(answer->guess.rule);
	g_free(answer);
}

static struct cursor charge_view(void *user, uint64_t address)
{
	struct study *study = user;
	study->credit--;
	return study->source.view(study->source.user, address);
}

struct study *study_new(struct code code)
{
	struct study *study = g_new(struct study, 1);
	*study = (struct study){ code,
				 { code.architecture, charge_view, study },
				 LIMIT_STUDY_CREDIT,
				 g_hash_table_new_full(answer_hash, answer_equal, answer_free,
						       NULL) };
	return study;
}

void study_free(struct study *study)
{
	if (study)
		g_hash_table_unref(study->answers);
	g_free(study);
}

const struct code *study_code(const struct study *study)
{
	return &study->code;
}

static const struct answer *ask(struct study *study, unsigned question, uint64_t address)
{
	struct answer key = { address, question };
	struct answer *answer = g_hash_table_lookup(study->answers, &key);
	study->credit = MIN(study->credit + LIMIT_STUDY_INCOME, LIMIT_STUDY_CREDIT);
	if (G_LIKELY(answer) || (study->credit < 0 && question != CALL_SITE))
		return answer;
	if (study->memory > LIMIT_STUDY_MEMORY) {
		g_hash_table_remove_all(study->answers);
		study->memory = 0;
	}
	answer = g_memdup2(&key, sizeof(key));
	study->memory += sizeof(key) + OVERHEAD;
	if (question == CALL_SITE) {
		answer->site = call_site_read(&study->code, address);
	} else if (question == REACH) {
		answer->reach = reach_find(&study->code, address);
		study->memory += reach_size(answer->reach) + OVERHEAD;
	} else {
		answer->guess = guess_rule(&study->code, question / 2, address, question % 2);
		study->memory += answer->guess.rule ? unwind_rule_size(answer->guess.rule) : 0;
	}
	g_hash_table_add(study->answers, answer);
	return answer;
}

const struct guess *study_guess(struct study *study, enum guess_method method, uint64_t address,
				bool is_after_call)
{
	const struct answer *answer = ask(study, 2 * method + is_after_call, address);
	return answer ? &answer->guess : NULL;
}

const struct call_site *study_call_site(struct study *study, uint64_t return_address)
{
	return &ask(study, CALL_SITE, return_address)->site;
}

const struct reach *study_reach(struct study *study, uint64_t start)
{
	const struct answer *answer = ask(study, REACH, start);
	return answer ? answer->reach : NULL;
}

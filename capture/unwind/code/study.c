#include "capture/unwind/code/study.h"

#include "base/hash.h"

#define OVERHEAD 48 // about what the allocator and the table add to each answer

struct study {
	struct code source, code; // the second charges for each view of the first
	int64_t credit;
	GHashTable *answers; // a set
	size_t memory;
	study_asker *ask; // or NULL
	void *ask_user;
};

static unsigned answer_hash(const void *key)
{
	const struct code_question *question = key;
	return hash_direct(GSIZE_TO_POINTER(question->address << 4 | question->kind));
}

static gboolean answer_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct code_question));
}

static void answer_free(void *answer)
{
	answer_clear(answer);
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

void study_delegate(struct study *study, study_asker *ask, void *user)
{
	study->ask = ask;
	study->ask_user = user;
}

static void work_out(const struct study *study, struct answer *answer)
{
	if (!study->ask) {
		answer_find(answer, &study->source);
		return;
	}
	const struct architecture *architecture = study->source.architecture;
	g_autoptr(GBytes) reply = study->ask(study->ask_user, architecture, &answer->question);
	if (reply)
		answer_decode(answer, cursor_of_bytes(reply), architecture);
}

static const struct answer *ask(struct study *study, unsigned kind, uint64_t address)
{
	struct code_question question = { address, kind };
	struct answer *answer = g_hash_table_lookup(study->answers, &question);
	study->credit = MIN(study->credit + LIMIT_STUDY_INCOME, LIMIT_STUDY_CREDIT);
	if (G_LIKELY(answer) ||
	    (study->credit < 0 && (kind < QUESTION_CALL_SITE || kind == QUESTION_REACH)))
		return answer;
	if (study->memory > LIMIT_STUDY_MEMORY) {
		g_hash_table_remove_all(study->answers);
		study->memory = 0;
	}
	answer = g_new0(struct answer, 1);
	answer->question = question;
	work_out(study, answer);
	study->credit -= answer->cost;
	study->memory += answer_memory(answer) + OVERHEAD;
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
	return &ask(study, QUESTION_CALL_SITE, return_address)->site;
}

const struct reach *study_reach(struct study *study, uint64_t start)
{
	const struct answer *answer = ask(study, QUESTION_REACH, start);
	return answer ? answer->reach : NULL;
}

uint64_t study_entry_code_size(struct study *study, uint64_t entry)
{
	return ask(study, QUESTION_ENTRY_CODE_SIZE, entry)->entry_code_size;
}

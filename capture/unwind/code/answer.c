#include "capture/unwind/code/answer.h"

#include "base/varint.h"

struct counted_code {
	const struct code *code;
	uint32_t count;
};

static struct cursor count_view(void *user, uint64_t address)
{
	struct counted_code *counting = user;
	counting->count++;
	return counting->code->view(counting->code->user, address);
}

void answer_find(struct answer *answer, const struct code *code)
{
	struct counted_code counting = { code };
	struct code counted = { code->architecture, count_view, &counting };
	uint64_t address = answer->question.address, kind = answer->question.kind;
	if (kind == QUESTION_CALL_SITE)
		answer->site = call_site_read(&counted, address);
	else if (kind == QUESTION_REACH)
		answer->reach = reach_find(&counted, address);
	else if (kind == QUESTION_ENTRY_CODE_SIZE)
		answer->entry_code_size = entry_code_size(&counted, address);
	else
		answer->guess = guess_rule(&counted, kind / 2, address, kind % 2);
	answer->cost = counting.count;
}

static bool has_rule(const struct answer *answer)
{
	return answer->question.kind < QUESTION_CALL_SITE && answer->guess.rule;
}

static bool has_reach(const struct answer *answer)
{
	return answer->question.kind == QUESTION_REACH && answer->reach;
}

void answer_clear(struct answer *answer)
{
	if (has_reach(answer))
		reach_free(answer->reach);
	if (has_rule(answer))
		g_free(answer->guess.rule);
}

size_t answer_memory(const struct answer *answer)
{
	return sizeof(*answer) + (has_reach(answer) ? reach_size(answer->reach) : 0) +
	       (has_rule(answer) ? unwind_rule_size(answer->guess.rule) : 0);
}

void answer_encode(const struct answer *answer, GByteArray *out)
{
	varint_append(out, answer->cost);
	if (answer->question.kind == QUESTION_CALL_SITE) {
		const struct call_site *site = &answer->site;
		uint8_t flags[] = { site->is_readable, site->is_direct, site->is_indirect,
				    site->is_fiber_end, site->is_thread_end };
		g_byte_array_append(out, flags, sizeof(flags));
		varint_append(out, site->target);
	} else if (answer->question.kind == QUESTION_ENTRY_CODE_SIZE) {
		varint_append(out, answer->entry_code_size);
	} else if (has_reach(answer)) {
		reach_encode(answer->reach, out);
	} else if (has_rule(answer)) {
		varint_append(out, answer->guess.trust);
		unwind_rule_encode(answer->guess.rule, out);
	}
}

void answer_decode(struct answer *answer, struct cursor in, const struct architecture *architecture)
{
	answer->cost = cursor_varint32(&in);
	if (answer->question.kind == QUESTION_CALL_SITE) {
		struct call_site *site = &answer->site;
		site->is_readable = cursor_u8(&in);
		site->is_direct = cursor_u8(&in);
		site->is_indirect = cursor_u8(&in);
		site->is_fiber_end = cursor_u8(&in);
		site->is_thread_end = cursor_u8(&in);
		site->target = cursor_varint(&in);
	} else if (answer->question.kind == QUESTION_ENTRY_CODE_SIZE) {
		answer->entry_code_size = cursor_varint(&in);
	} else if (answer->question.kind == QUESTION_REACH) {
		answer->reach = reach_decode(&in);
	} else {
		uint8_t trust = cursor_u8(&in);
		answer->guess.trust = MIN(trust, TRUST_CERTAIN);
		answer->guess.rule = unwind_rule_decode(&in, architecture, NULL);
	}
}

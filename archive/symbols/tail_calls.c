#include "archive/symbols/tail_calls.h"

#include "archive/symbols/ambiguity.h"
#include "archive/symbols/stored_names.h"
#include "base/row_map.h"

struct pair {
	uint32_t caller, callee; // frames
};

struct tail_calls {
	struct profile *profile;
	struct file_names *files;
	struct table pairs;
	uint32_t *pair_of;     // by stack: that of its last two frames, or 0
	GArray *between;       // of uint32_t: frames, innermost first
	uint32_t *first_frame; // by pair, and one more: where its own begin among those
};

static const struct pair *pair_at(const struct tail_calls *calls, uint32_t id)
{
	return table_row(&calls->pairs, id);
}

/** The kernel rewrites its calls as it runs, so its files do not tell where they lead. */
static bool is_in_user_code(const struct profile *profile, const struct frame *frame)
{
	uint32_t kind = profile_object(profile, frame->object)->kind;
	return frame_has_offset(frame) && frame->offset < TAIL_BY_NAME && kind != OBJECT_KERNEL &&
	       kind != OBJECT_MODULE && kind != OBJECT_BPF;
}

static struct tail_question question_of(const struct profile *profile, const struct pair *pair)
{
	const struct frame *caller = profile_frame(profile, pair->caller);
	const struct frame *callee = profile_frame(profile, pair->callee);
	return (struct tail_question){ caller->offset, caller->object == callee->object
							       ? frame_instruction(callee)
							       : TAIL_ELSEWHERE };
}

static struct tail_question entry_question(uint64_t entry, const struct frame *callee)
{
	return (struct tail_question){ entry, frame_instruction(callee) };
}

// Only the caller's sandbox learns which name was called. Following every export at once costs less
// than expanding a debug file in a second round, but more than reading a binary again.
static void ask(struct tail_calls *calls, const struct pair *pair)
{
	const struct frame *caller = profile_frame(calls->profile, pair->caller);
	const struct frame *callee = profile_frame(calls->profile, pair->callee);
	file_names_ask_tail(calls->files, caller->object, question_of(calls->profile, pair));
	if (callee->object != caller->object && file_names_has_code(calls->files, callee->object) &&
	    file_names_has_debug_file(calls->files, callee->object))
		file_names_ask_tail(calls->files, callee->object,
				    entry_question(TAIL_BY_NAME, callee));
}

struct tail_calls *tail_calls_new(struct profile *profile, struct file_names *files)
{
	enum {
		MAY_BE_CALLEE = 1,
		MAY_BE_CALLER
	};
	g_autofree uint8_t *roles = g_new0(uint8_t, profile_len(profile, TABLE_FRAME));
	profile_for_each(profile, TABLE_FRAME, id) {
		const struct frame *frame = profile_frame(profile, id);
		if (is_in_user_code(profile, frame))
			roles[id] = frame->kind == FRAME_RETURN &&
						    file_names_has_code(files, frame->object)
					    ? MAY_BE_CALLER
					    : MAY_BE_CALLEE;
	}
	struct tail_calls *calls = g_new(struct tail_calls, 1);
	*calls =
		(struct tail_calls){ profile, files,
				     .pair_of = g_new0(uint32_t, profile_len(profile, TABLE_STACK)),
				     .between = g_array_new(false, false, sizeof(uint32_t)) };
	table_init(&calls->pairs, sizeof(struct pair));
	profile_for_each(profile, TABLE_STACK, id) {
		const struct stack *node = profile_stack(profile, id);
		struct pair pair = { profile_stack(profile, node->parent)->frame, node->frame };
		if (roles[pair.caller] == MAY_BE_CALLER && roles[pair.callee])
			calls->pair_of[id] = table_intern(&calls->pairs, &pair);
	}
	for (uint32_t id = 1; id < calls->pairs.len; id++)
		ask(calls, pair_at(calls, id));
	return calls;
}

void tail_calls_free(struct tail_calls *calls)
{
	table_clear(&calls->pairs);
	g_free(calls->pair_of);
	g_array_unref(calls->between);
	g_free(calls->first_frame);
	g_free(calls);
}

/** The steps of one object, and whom to ask for their names. */
struct leg {
	struct file_names *files;
	uint32_t object;
	const struct tail_step *steps;
	size_t count;
};

static struct leg first_leg(const struct tail_calls *calls, const struct pair *pair)
{
	struct leg leg = { calls->files, profile_frame(calls->profile, pair->caller)->object };
	leg.steps = file_names_tail(calls->files, leg.object, question_of(calls->profile, pair),
				    &leg.count);
	return leg;
}

/** The digest of the name by which the callee's object was entered, unless it is the callee's. */
static uint64_t entry_of(const struct tail_calls *calls, const struct pair *pair,
			 const GArray *names)
{
	struct leg leg = first_leg(calls, pair);
	const struct profile *profile = calls->profile;
	if (!leg.count || leg.steps[leg.count - 1].kind != TAIL_IMPORT ||
	    !file_names_has_code(calls->files, profile_frame(profile, pair->callee)->object))
		return 0;
	uint64_t entry = leg.steps[leg.count - 1].value | TAIL_BY_NAME;
	uint32_t symbol = g_array_index(names, struct frame_name, pair->callee).symbol;
	const char *name = profile_string(profile, profile_symbol(profile, symbol)->name);
	return entry == name_digest(name) ? 0 : entry;
}

/** The steps from the name @entry, which may be 0, to @callee. */
static struct leg second_leg(const struct tail_calls *calls, struct file_names *further,
			     uint64_t entry, const struct frame *callee)
{
	struct leg leg = { further, callee->object };
	if (!entry)
		return leg;
	if (!file_names_has_debug_file(calls->files, leg.object)) {
		leg.steps = file_names_tail(further, leg.object, entry_question(entry, callee),
					    &leg.count);
		return leg;
	}
	leg.files = calls->files;
	size_t count;
	const struct tail_step *all = file_names_tail(leg.files, leg.object,
						      entry_question(TAIL_BY_NAME, callee), &count);
	for (size_t i = 0; i < count; i++) {
		if (all[i].kind != TAIL_EXPORT)
			leg.count += leg.steps != NULL;
		else if (leg.steps)
			break;
		else if (all[i].value == entry)
			leg.steps = &all[i + 1];
	}
	return leg;
}

static uint32_t function_of(const struct profile *profile, struct frame_name name)
{
	return name.location ? location_outermost_function(profile, name.location) : 0;
}

/**
 * Adds the frames of @leg, innermost first. @inner is the function that they lead to, and the
 * result that of the outermost. A jump to a cold part or a clone is no call, and gets no frame.
 */
static uint32_t add_leg(struct tail_calls *calls, const struct leg *leg, uint32_t inner,
			GArray *names)
{
	struct profile *profile = calls->profile;
	for (size_t i = leg->count; i--;) {
		const struct tail_step *step = &leg->steps[i];
		if (step->kind != TAIL_JUMP && step->kind != TAIL_FUNCTION)
			continue;
		struct frame frame = { step->value, leg->object, FRAME_RETURN };
		struct frame_name name = file_names_answer(leg->files, leg->object,
							   step->value - (step->kind == TAIL_JUMP));
		uint32_t function = function_of(profile, name);
		if (function && function == inner)
			continue;
		inner = function;
		if (step->kind == TAIL_FUNCTION) {
			name.location = location_whole_function(profile, name.location);
			frame = (struct frame){ 0, leg->object, FRAME_NAMED, name.location,
						name.symbol ?: name.bounds };
		}
		uint32_t id = profile_add_frame(profile, &frame);
		if (id == names->len)
			g_array_append_val(names, name);
		g_array_append_val(calls->between, id);
	}
	return inner;
}

void tail_calls_add_frames(struct tail_calls *calls, struct file_names *further, GArray *names)
{
	struct profile *profile = calls->profile;
	g_autofree uint64_t *entries = g_new0(uint64_t, calls->pairs.len);
	for (uint32_t id = 1; id < calls->pairs.len; id++) {
		const struct frame *callee = profile_frame(profile, pair_at(calls, id)->callee);
		entries[id] = entry_of(calls, pair_at(calls, id), names);
		if (entries[id] && !file_names_has_debug_file(calls->files, callee->object))
			file_names_ask_tail(further, callee->object,
					    entry_question(entries[id], callee));
	}
	file_names_resolve(further);

	calls->first_frame = g_new0(uint32_t, calls->pairs.len + 1);
	for (uint32_t id = 1; id < calls->pairs.len; id++) {
		const struct pair *pair = pair_at(calls, id);
		struct leg first = first_leg(calls, pair);
		struct leg second = second_leg(calls, further, entries[id],
					       profile_frame(profile, pair->callee));
		uint32_t inner =
			function_of(profile, g_array_index(names, struct frame_name, pair->callee));
		inner = add_leg(calls, &second, inner, names);
		add_leg(calls, &first,
			profile_frame(profile, pair->callee)->object == first.object ? inner : 0,
			names);
		calls->first_frame[id + 1] = calls->between->len;
	}
}

/** Returns, by stack, how many frames the deepest stack that goes through it may yet gain. */
static int32_t *find_room(const struct profile *profile)
{
	uint32_t nr_stacks = profile_len(profile, TABLE_STACK);
	int32_t *room = g_new(int32_t, nr_stacks);
	room[0] = LIMIT_STACK_DEPTH;
	profile_for_each(profile, TABLE_STACK, id)
		room[id] = room[profile_stack(profile, id)->parent] - 1;
	for (uint32_t id = nr_stacks - 1; id; id--) {
		uint32_t parent = profile_stack(profile, id)->parent;
		room[parent] = MIN(room[parent], room[id]);
	}
	return room;
}

/** Only the nodes that are added to @stacks need be looked for again. @added has their ids. */
static uint32_t push_added(struct table *stacks, struct row_map *added, struct stack node)
{
	uint32_t *id = row_map_get(added, &node);
	return *id = *id ?: table_append(stacks, &node);
}

void tail_calls_restore(const struct tail_calls *calls)
{
	struct profile *profile = calls->profile;
	if (!calls->between->len)
		return;
	struct table stacks;
	table_init(&stacks, sizeof(struct stack));
	g_auto(RowMap) added;
	row_map_init(&added, sizeof(struct stack), sizeof(uint32_t));
	const uint32_t *between = (const uint32_t *)calls->between->data;
	uint32_t nr_stacks = profile_len(profile, TABLE_STACK);
	g_autofree int32_t *room = find_room(profile);
	g_autofree int32_t *gained = g_new0(int32_t, nr_stacks);
	uint32_t *ids = g_new0(uint32_t, nr_stacks);
	profile_for_each(profile, TABLE_STACK, id) {
		struct stack node = *profile_stack(profile, id);
		const uint32_t *range = &calls->first_frame[calls->pair_of[id]];
		int32_t count = range[1] - range[0];
		count = count <= room[id] - gained[node.parent] ? count : 0;
		gained[id] = gained[node.parent] + count;
		node.parent = ids[node.parent];
		while (count--)
			node.parent = push_added(
				&stacks, &added,
				(struct stack){ node.parent, between[range[0] + count] });
		ids[id] = table_append(&stacks, &node);
	}
	table_clear(&profile->tables[TABLE_STACK]);
	profile->tables[TABLE_STACK] = stacks;
	sample_log_renumber_stacks(&profile->samples, ids);
}

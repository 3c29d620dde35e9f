#include "capture/unwind/code/path.h"

#define CONSTANT MAX_REGISTERS // the origin that is zero

static struct value unknown(struct path *path)
{
	path->last_origin = MAX((uint16_t)(path->last_origin + 1), CONSTANT + 1);
	return (struct value){ path->last_origin };
}

static int32_t last_offset(struct value value)
{
	return value.offsets[value.nr_loads];
}

static struct value plus(struct value value, uint32_t offset)
{
	value.offsets[value.nr_loads] += offset;
	return value;
}

static bool is_same(struct value a, struct value b)
{
	return !memcmp(&a, &b, sizeof(a));
}

/** Whether @a is a known @distance above @b. */
static bool find_distance(struct value a, struct value b, int32_t *distance)
{
	*distance = (uint32_t)last_offset(a) - (uint32_t)last_offset(b);
	return is_same(a, plus(b, *distance));
}

static unsigned find_store(const struct path *path, struct value address)
{
	unsigned i = 0;
	while (i < path->nr_stores && !is_same(path->stores[i].address, address))
		i++;
	return i;
}

static struct value load(struct path *path, struct value address)
{
	unsigned i = find_store(path, address);
	if (i < path->nr_stores)
		return path->stores[i].value;
	if (address.nr_loads == MAX_LOADS)
		return unknown(path);
	address.nr_loads++;
	return address;
}

/** Registers are saved first, so it is other stores that find no room. */
static void store(struct path *path, struct value address, struct value value)
{
	unsigned i = find_store(path, address);
	if (i == MAX_STORES)
		return;
	path->nr_stores += i == path->nr_stores;
	path->stores[i].address = address;
	path->stores[i].value = value;
}

void path_init(struct path *path, const struct architecture *architecture, uint64_t address)
{
	*path = (struct path){ architecture, address };
	for (unsigned i = 0; i < architecture->nr_registers; i++)
		path->registers[i].origin = i;
}

static void apply(struct path *path, const struct effect *effect)
{
	struct value *registers = path->registers;
	struct value base =
		effect->base == NO_REGISTER ? (struct value){ CONSTANT } : registers[effect->base];
	base = plus(base, effect->offset);
	if (effect->kind == EFFECT_STORE) {
		store(path, base,
		      effect->subject == NO_REGISTER ? unknown(path) : registers[effect->subject]);
	} else if (effect->kind == EFFECT_LOAD) {
		registers[effect->subject] = load(path, base);
	} else if (effect->kind == EFFECT_SET) {
		registers[effect->subject] = base;
	} else {
		struct value other = registers[effect->other];
		uint32_t amount = effect->kind == EFFECT_ADD ? other.offsets[0] : -other.offsets[0];
		registers[effect->subject] = other.origin == CONSTANT && !other.nr_loads
						     ? plus(base, amount)
						     : unknown(path);
	}
}

static void clobber(struct path *path, uint64_t registers)
{
	for (; registers; registers &= registers - 1)
		path->registers[__builtin_ctzll(registers)] = unknown(path);
}

void path_note_call(struct path *path)
{
	const struct architecture *architecture = path->architecture;
	path->has_called = true;
	path->is_leaving = false;
	path->sp_at_call = path->registers[architecture->sp];
	// Other registers stay: code that uses one after a call knows that the callee spares it.
	if (architecture->link != NO_REGISTER)
		path->registers[architecture->link] = unknown(path);
}

void path_run(struct path *path, const struct instruction *instruction)
{
	const struct value *sp = &path->registers[path->architecture->sp], before = *sp;
	for (unsigned i = 0; i < instruction->nr_effects; i++)
		apply(path, &instruction->effects[i]);
	clobber(path, instruction->clobbers);
	int32_t rise;
	if (!is_same(*sp, before))
		path->is_leaving =
			find_distance(*sp, before, &rise) ? rise > 0 : sp->origin < CONSTANT;
	if (instruction_is_call(instruction))
		path_note_call(path);
	path->address += instruction->size;
}

bool path_called_without_frame(const struct path *path)
{
	int32_t rise;
	return path->has_called &&
	       find_distance(path->registers[path->architecture->sp], path->sp_at_call, &rise) &&
	       rise <= 0;
}

/** Says how to get @value from the registers at the start. @cfa is NULL if it is the CFA. */
static bool make_recipe(const struct path *path, struct value value, const struct value *cfa,
			struct recipe *recipe)
{
	*recipe = (struct recipe){ .base = value.origin,
				   .in_memory = value.nr_loads > 0,
				   .offset = (int32_t)value.offsets[0] };
	if (value.origin >= CONSTANT)
		return false;
	if (!value.nr_loads)
		return true;
	// Nothing below the stack pointer is copied.
	if (value.origin == path->architecture->sp && recipe->offset < 0)
		return false;
	recipe->addend = last_offset(value);
	struct value address = value;
	address.offsets[address.nr_loads--] = 0;
	int32_t distance;
	if (!cfa || recipe->addend || !find_distance(address, *cfa, &distance))
		return value.nr_loads == 1;
	recipe->base = BASE_CFA;
	recipe->offset = distance;
	return true;
}

struct unwind_rule *path_rule_at_start(struct path *path, const struct instruction *leaving)
{
	const struct architecture *architecture = path->architecture;
	unsigned returns_by = unwind_return_register(architecture);
	struct value cfa = path->registers[architecture->sp];
	if (leaving->return_register == NO_REGISTER) {
		struct value slot = path->registers[returns_by] = load(path, cfa);
		// Code that drops a varying number of arguments moves its return address.
		if (cfa.origin >= CONSTANT && slot.nr_loads) {
			slot.offsets[slot.nr_loads--] = 0;
			cfa = slot;
		}
		cfa = plus(cfa, architecture->word_size);
	} else {
		path->registers[returns_by] = path->registers[leaving->return_register];
	}

	struct unwind_rule head = { RULE_CALL, returns_by };
	struct recipe recipes[MAX_REGISTERS];
	if (!make_recipe(path, cfa, NULL, &head.cfa) ||
	    (head.cfa.base == architecture->sp && head.cfa.offset < 0))
		return NULL;
	for (unsigned i = 0; i < architecture->nr_registers; i++) {
		if ((i != returns_by && !(architecture->preserved >> i & 1)) ||
		    is_same(path->registers[i], (struct value){ i }))
			continue;
		struct recipe *recipe = &recipes[head.nr_recipes++];
		if (!make_recipe(path, path->registers[i], &cfa, recipe)) {
			if (i == returns_by)
				return NULL;
			*recipe = (struct recipe){ .base = BASE_LOST };
		}
		recipe->target = i;
	}
	return unwind_rule_new(&head, recipes, architecture);
}

/** Says how to get @value from register @number at the path's end. */
static bool count_from(const struct path *path, unsigned number, struct value value,
		       struct recipe *recipe)
{
	int32_t distance;
	if (!find_distance(value, path->registers[number], &distance))
		return false;
	*recipe = (struct recipe){ .base = number, .offset = distance };
	return true;
}

/** Says how to read a slot at the path's end, unless it has been popped. @cfa may be NULL. */
static bool find_slot(const struct path *path, struct value address, const struct value *cfa,
		      struct recipe *recipe)
{
	bool is_found = count_from(path, path->architecture->sp, address, recipe);
	if (is_found && recipe->offset < 0)
		return false;
	int32_t distance;
	if (cfa && find_distance(address, *cfa, &distance))
		*recipe = (struct recipe){ .base = BASE_CFA, .offset = distance };
	else if (!count_from(path, path->architecture->fp, address, recipe) && !is_found)
		return false;
	recipe->in_memory = true;
	return true;
}

/** Finds the slot that holds what register @number had at the start. */
static bool find_saved(const struct path *path, unsigned number, struct value cfa,
		       struct recipe *recipe)
{
	for (unsigned i = 0; i < path->nr_stores; i++)
		if (is_same(path->stores[i].value, (struct value){ number }) &&
		    find_slot(path, path->stores[i].address, &cfa, recipe))
			return true;
	return false;
}

static bool find_cfa(const struct path *path, struct value cfa, struct recipe *recipe)
{
	const struct architecture *architecture = path->architecture;
	// A frame pointer holds even where the stack pointer has moved in a loop.
	struct recipe saved;
	if (count_from(path, architecture->fp, cfa, recipe) &&
	    find_saved(path, architecture->fp, cfa, &saved) && saved.offset == -recipe->offset)
		return true;
	if (count_from(path, architecture->sp, cfa, recipe))
		return recipe->offset >= last_offset(cfa);
	// Code that aligns its stack pointer keeps a copy, in its frame or in a register.
	int32_t distance;
	for (unsigned i = 0; i < path->nr_stores; i++) {
		if (find_distance(cfa, path->stores[i].value, &distance) &&
		    find_slot(path, path->stores[i].address, NULL, recipe)) {
			recipe->addend = distance;
			return true;
		}
	}
	for (unsigned i = 0; i < architecture->nr_registers; i++)
		if (count_from(path, i, cfa, recipe))
			return true;
	return false;
}

struct unwind_rule *path_rule_at_end(const struct path *path, bool lacks_fp)
{
	const struct architecture *architecture = path->architecture;
	int pushed = architecture->link == NO_REGISTER ? architecture->word_size : 0;
	struct value cfa = plus((struct value){ architecture->sp }, pushed);
	struct unwind_rule head = { RULE_CALL, unwind_return_register(architecture) };
	if (!(lacks_fp && count_from(path, architecture->sp, cfa, &head.cfa)) &&
	    !find_cfa(path, cfa, &head.cfa))
		return NULL;

	struct recipe recipes[MAX_REGISTERS];
	for (unsigned i = 0; i < architecture->nr_registers; i++) {
		if (i != head.return_register && !(architecture->preserved >> i & 1))
			continue;
		struct recipe recipe = { i, BASE_CFA, true, .offset = -pushed };
		if (i != architecture->pc && !find_saved(path, i, cfa, &recipe)) {
			if (is_same(path->registers[i], (struct value){ i }))
				continue;
			recipe = (struct recipe){ .base = BASE_LOST };
		}
		recipe.target = i;
		recipes[head.nr_recipes++] = recipe;
	}
	return unwind_rule_new(&head, recipes, architecture);
}

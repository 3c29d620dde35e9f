#include "archive/symbols/resolve.h"

#include <inttypes.h>

#include "archive/elf/section.h"
#include "archive/symbols/ambiguity.h"
#include "archive/symbols/dwarf/call_sites.h"
#include "archive/symbols/dwarf/folds.h"
#include "archive/symbols/dwarf/unit_names.h"
#include "archive/symbols/dwarf/units.h"
#include "archive/symbols/name_batch.h"
#include "archive/symbols/tables/bounds.h"
#include "archive/symbols/tables/layout_check.h"
#include "archive/symbols/tail_search.h"
#include "base/error.h"
#include "base/os/parallel.h"
#include "base/sorted.h"

#define BASE_SECONDS 20
#define INPUT_PER_SECOND (2 * MIB)
#define MEMORY_PER_INPUT 16

struct question {
	uint64_t address, offset;
	bool answered;
};

/** Nothing here is freed, since the sandbox ends with its reply. */
struct resolver {
	const struct resolve_request *request;
	struct object_files files;
	struct elf_image *dwz;
	struct debuginfo debuginfo;
	GArray *segments;
	enum layout_verdict layout;
	struct question *questions; // by ascending address
	size_t nr_questions;
	GArray *shares;
	GArray *tail_steps;
	struct folds *folds;
	struct {
		struct profile *names;
		struct unit_namer *namer;
	} threads[PARALLEL_MAX_THREADS];
};

static void read_files(void *user)
{
	struct resolve_request *request = user;
	struct resolver *resolver = g_new0(struct resolver, 1);
	resolver->request = request;
	resolver->files = (struct object_files){ request->profile,
						 profile_object(request->profile, request->object),
						 request->facts, feedback_new(NULL, NULL),
						 request->nr_threads };
	object_files_read(&resolver->files);
	request->resolver = resolver;
}

static struct resolver *resolver_start(const struct resolve_request *request)
{
	struct resolver *resolver = request->resolver;
	object_files_choose(&resolver->files);
	resolver->debuginfo.image = resolver->files.names;
	resolver->debuginfo.notes = resolver->files.notes;
	resolver->threads[0].names = profile_new();
	return resolver;
}

static bool resolver_reply(const struct resolver *resolver, GByteArray *reply)
{
	struct profile *names = resolver->threads[0].names;
	const GPtrArray *notes = feedback_notes(resolver->files.notes);
	const struct object_files *files = &resolver->files;
	// What is made of a guessed layout depends on which offsets were asked about.
	bool is_passing = files->some_unread || object_files_lack_layout(files);
	for (size_t i = 0; i < notes->len; i++) {
		struct remark remark = { is_passing ? REMARK_PASSING_FAULT : 0,
					 profile_add_string(names, notes->pdata[i]) };
		profile_add_remark(names, &remark);
	}
	if (files->code && files->object->kind != OBJECT_KERNEL)
		for (size_t i = 0; i < files->code->identity->segments->len; i++)
			profile_add_load_segment(names,
						 &g_array_index(files->code->identity->segments,
								struct load_segment, i));
	for (size_t i = 0; i < PARALLEL_MAX_THREADS; i++)
		if (resolver->threads[i].names)
			name_batch_write(resolver->threads[i].names,
					 i ? NULL : resolver->tail_steps, reply);
	return true;
}

static void read_symbols(struct resolver *resolver)
{
	if (resolver->debuginfo.symbols)
		return;
	resolver->debuginfo.symbols = elf_symbols_read(&resolver->files);
	resolver->segments =
		object_files_segments(&resolver->files, resolver->debuginfo.symbols->kernel_start);
}

/** Task 0 is the largest section, task 1 the symbols, and then come the other sections. */
static void unpack(size_t task, unsigned thread, void *user)
{
	struct resolver *resolver = user;
	if (task == 1) {
		read_symbols(resolver);
		return;
	}
	size_t section = task ? task - 1 : 0;
	struct elf_image *image =
		section < NR_DEBUG_SECTIONS ? resolver->files.names : resolver->dwz;
	elf_image_contents(image, debug_section_find(image, section % NR_DEBUG_SECTIONS, ""));
}

/** Returns whether @image, which may be NULL, has a DWARF section that is too large to expand. */
static bool tell_large_section(const struct elf_image *image, struct feedback *notes)
{
	for (int which = 0; which < NR_DEBUG_SECTIONS; which++) {
		const struct elf_section *section = debug_section_find(image, which, "");
		if (!section || !elf_section_is_compressed(section->name, &section->header))
			continue;
		struct packing packing = elf_section_packing(image->elf, &section->header,
							     elf_image_raw(image, section));
		if (packing.size > packing.limit) {
			feedback_note(notes,
				      "its %s expands past the limit of %" PRIu64
				      " MiB, so it has no lines or inlined functions",
				      section->name, packing.limit / MIB);
			return true;
		}
	}
	return false;
}

/** Reads the symbols and the DWARF. Returns whether there is any of the latter. */
static bool read_debuginfo(struct resolver *resolver)
{
	struct object_files *files = &resolver->files;
	struct debuginfo *debuginfo = &resolver->debuginfo;
	if (resolver->request->without_dwarf || !debug_section_find(files->names, DEBUG_INFO, "")) {
		read_symbols(resolver);
		return false;
	}
	resolver->dwz = object_files_load_dwz(files);
	debug_sections_prepare(&debuginfo->sections, files->names);
	debug_sections_prepare(&debuginfo->dwz_sections, resolver->dwz);
	parallel_for(1 + 2 * NR_DEBUG_SECTIONS, files->nr_threads, unpack, resolver);
	if (debug_sections_read(&debuginfo->sections, files->names, "") &&
	    (!resolver->dwz || debug_sections_read(&debuginfo->dwz_sections, resolver->dwz, "")))
		return true;
	if (!tell_large_section(files->names, files->notes) &&
	    !tell_large_section(resolver->dwz, files->notes))
		feedback_note(files->notes,
			      "its DWARF is damaged or in an unknown form, so it has no lines "
			      "or inlined functions");
	return false;
}

static void check_layout(struct resolver *resolver)
{
	static const char *const consequences[] = {
		[LAYOUT_HOLDS] = "so names assume the linker's usual layout, which the samples fit",
		[LAYOUT_UNCERTAIN] = "and the samples fit several layouts, so names are uncertain",
		[LAYOUT_WRONG] = ("and the samples do not fit the linker's usual layout, so they "
				  "have no names"),
	};
	resolver->layout =
		layout_check(resolver->files.names, resolver->debuginfo.symbols, resolver->segments,
			     resolver->request->offsets, resolver->request->nr_offsets);
	feedback_note(resolver->files.notes, "only its debug file is stored, %s (see opar enrich)",
		      consequences[resolver->layout]);
	if (resolver->layout == LAYOUT_WRONG)
		g_array_set_size(resolver->segments, 0);
}

/** The offsets that were asked about, and those in the answers about tail calls. */
static GArray *list_offsets(const struct resolver *resolver)
{
	GArray *offsets = g_array_new(false, false, sizeof(uint64_t));
	g_array_append_vals(offsets, resolver->request->offsets, resolver->request->nr_offsets);
	for (size_t i = 0; i < resolver->tail_steps->len; i++) {
		const struct tail_step *step =
			&g_array_index(resolver->tail_steps, struct tail_step, i);
		uint64_t offset = step->value - (step->kind == TAIL_JUMP);
		if (step->kind == TAIL_JUMP || step->kind == TAIL_FUNCTION)
			g_array_append_val(offsets, offset);
	}
	sorted_make_distinct(offsets);
	return offsets;
}

static void pose_questions(struct resolver *resolver)
{
	g_autoptr(GArray) offsets = list_offsets(resolver);
	const struct object_facts layout = { .segments = resolver->segments };
	resolver->questions = g_new0(struct question, offsets->len);
	for (size_t i = 0; i < offsets->len; i++) {
		struct question question = { .offset = g_array_index(offsets, uint64_t, i) };
		if (layout.segments &&
		    object_facts_address(&layout, question.offset, &question.address))
			resolver->questions[resolver->nr_questions++] = question;
		else
			profile_add_frame(resolver->threads[0].names,
					  &(struct frame){ question.offset, .kind = FRAME_EXACT });
	}
	qsort(resolver->questions, resolver->nr_questions, sizeof(struct question), sorted_compare);
}

static uint32_t add_symbol(struct profile *names, const struct elf_symbol *symbol, uint64_t offset)
{
	uint32_t name = profile_add_string_len(names, symbol->name, elf_symbol_name_length(symbol));
	return profile_add_symbol(names, &(struct symbol){ offset, symbol->size, .name = name });
}

/** A symbol without a name for the function at @question, by its unwinding rules; or 0. */
static uint32_t add_bounds(struct profile *names, const struct elf_symbols *symbols,
			   const struct question *question)
{
	const struct code_range *range = bounds_at(symbols->bounds, question->address);
	if (!range)
		return 0;
	struct symbol row = { question->offset - (question->address - range->start),
			      range->end - range->start };
	return profile_add_symbol(names, &row);
}

/** Spares the questions that follow one another in a symbol from naming it again. */
struct last_symbol {
	const struct elf_symbol *symbol;
	uint32_t id, function;
	uint32_t shown,
		others; // the function that was last named there, and what else has its code
};

/** Returns @location with any doubt about its functions in their names. */
static uint32_t show_doubt(const struct resolver *resolver, uint32_t location,
			   struct last_symbol *last, struct profile *names)
{
	uint32_t shown = location_outermost_function(names, location);
	if (last->symbol && shown != last->shown) {
		g_autofree char *others =
			folds_list_others(resolver->folds, last->symbol, names, shown);
		last->shown = shown;
		last->others = profile_add_string(names, others);
	}
	// DWARF tells what was inlined into one of the functions. The others may have had their
	// own.
	if (last->others)
		location = location_add_alternatives(
			names, location, profile_string(names, last->others), "its twin");
	if (resolver->layout == LAYOUT_UNCERTAIN)
		location = location_add_alternatives(names, location, "another", "another");
	return location;
}

static void answer(const struct resolver *resolver, struct question *question,
		   struct source_place place, struct last_symbol *last, struct profile *names)
{
	const struct elf_symbols *symbols = resolver->debuginfo.symbols;
	const struct elf_symbol *symbol = elf_symbols_find(symbols, question->address);
	if (symbol != last->symbol)
		*last = (struct last_symbol){ symbol };
	if (symbol && !place.location) {
		last->function = last->function ?: elf_symbol_add_function(symbols, symbol, names);
		place.location = profile_add_location(
			names, &(struct location){ last->function, place.file, place.line });
	}
	if (symbol && !last->id)
		last->id = add_symbol(names, symbol,
				      question->offset - (question->address - symbol->address));
	uint32_t location = show_doubt(resolver, place.location, last, names);
	uint32_t id = symbol ? last->id : add_bounds(names, symbols, question);
	profile_add_frame(names, &(struct frame){ question->offset, 0, FRAME_EXACT, location, id });
	question->answered = true;
}

static void answer_without_dwarf(const struct resolver *resolver, struct question *question,
				 struct last_symbol *last)
{
	struct profile *names = resolver->threads[0].names;
	struct source_place place = { go_names_add_location(resolver->debuginfo.symbols->go,
							    question->address, names) };
	answer(resolver, question, place, last, names);
}

static void answer_unit(size_t task, unsigned thread, void *user)
{
	struct resolver *resolver = user;
	struct profile *names = resolver->threads[thread].names ?: profile_new();
	resolver->threads[thread].names = names;
	if (!resolver->threads[thread].namer)
		resolver->threads[thread].namer =
			unit_namer_new(&resolver->debuginfo, thread, names);

	const struct unit_share *share = &g_array_index(resolver->shares, struct unit_share, task);
	const uint32_t *members = (const uint32_t *)share->members->data;
	size_t count = share->members->len;
	g_autofree struct source_place *places = g_new0(struct source_place, count);
	unit_namer_run(resolver->threads[thread].namer, share->offset,
		       (const uint64_t *)share->addresses->data, count, places);
	struct last_symbol last = { 0 };
	for (size_t i = 0; i < count; i++)
		answer(resolver, &resolver->questions[members[i]], places[i], &last, names);
}

static Dwarf *open_dwarf(struct resolver *resolver)
{
	resolver->threads[0].namer =
		unit_namer_new(&resolver->debuginfo, 0, resolver->threads[0].names);
	return unit_namer_dwarf(resolver->threads[0].namer);
}

static void find_switches(struct resolver *resolver, Dwarf *dwarf, const GPtrArray *jumps)
{
	struct debuginfo *debuginfo = &resolver->debuginfo;
	const struct object_facts *facts = resolver->files.facts;
	if (!dwarf || !jumps->len)
		return;
	if (object_facts_link(facts, ROLE_DWO) || object_facts_link(facts, ROLE_DWP))
		debuginfo->split = split_index_new(&resolver->files, &debuginfo->sections);
	call_sites_mark_switches(debuginfo, dwarf, jumps);
}

/** Sorts the questions, which have @addresses, into units. */
static void share_out(struct resolver *resolver, Dwarf *dwarf, const uint64_t *addresses)
{
	struct debuginfo *debuginfo = &resolver->debuginfo;
	resolver->shares = units_share_out(dwarf, debuginfo->image, addresses,
					   resolver->nr_questions, debuginfo->notes);
	for (size_t i = 0; i < resolver->shares->len && !debuginfo->split; i++)
		if (g_array_index(resolver->shares, struct unit_share, i).is_skeleton)
			debuginfo->split = split_index_new(&resolver->files, &debuginfo->sections);
}

bool resolve_offsets(void *request, GByteArray *reply, GError **error)
{
	struct resolver *resolver = resolver_start(request);
	const struct resolve_request *asked = resolver->request;
	bool has_dwarf = resolver->files.names && asked->nr_offsets && read_debuginfo(resolver);
	if (resolver->files.names)
		read_symbols(resolver);
	if (asked->nr_offsets && object_files_lack_layout(&resolver->files))
		check_layout(resolver);
	struct tail_search *search = tail_search_new(&resolver->files, resolver->debuginfo.symbols,
						     asked->tails, asked->nr_tails);
	// Questions about tail calls alone seldom need the DWARF, which is slow to expand.
	if (!asked->nr_offsets && tail_search_has_leads(search))
		has_dwarf = read_debuginfo(resolver);
	Dwarf *dwarf = has_dwarf ? open_dwarf(resolver) : NULL;
	find_switches(resolver, dwarf, tail_search_computed_jumps(search));
	resolver->tail_steps = tail_search_finish(search);

	pose_questions(resolver);
	g_autofree uint64_t *addresses = g_new(uint64_t, resolver->nr_questions);
	for (size_t i = 0; i < resolver->nr_questions; i++)
		addresses[i] = resolver->questions[i].address;
	if (has_dwarf)
		share_out(resolver, dwarf, addresses);
	resolver->folds = folds_find(&resolver->debuginfo, dwarf, resolver->files.code, addresses,
				     resolver->nr_questions);
	if (has_dwarf)
		parallel_for(resolver->shares->len, resolver->files.nr_threads, answer_unit,
			     resolver);
	struct last_symbol last = { 0 };
	for (size_t i = 0; i < resolver->nr_questions; i++)
		if (!resolver->questions[i].answered)
			answer_without_dwarf(resolver, &resolver->questions[i], &last);
	return resolver_reply(resolver, reply);
}

bool resolve_code(void *request, GByteArray *reply, GError **error)
{
	struct resolver *resolver = resolver_start(request);
	const struct elf_image *image = resolver->files.code;
	if (!image)
		return fail(error, ERROR_NOT_FOUND, "no usable file with its code is stored");
	const struct elf_identity *identity = image->identity;
	struct code_place place = { .size = image->size,
				    .blob = image->blob,
				    .machine = identity->machine,
				    .is_64_bit = identity->is_64_bit,
				    .big_endian = identity->big_endian };
	uint32_t kind = resolver->files.object->kind;
	if (kind == OBJECT_KERNEL || kind == OBJECT_MODULE) {
		read_symbols(resolver);
		const struct object_facts layout = { .segments = resolver->segments };
		const struct elf_section *text = elf_image_section(image, ".text");
		if (!text ||
		    !object_facts_offset(&layout, text->header.sh_addr, &place.first_offset))
			return fail(error, ERROR_NOT_FOUND,
				    "its stored file lacks .text or _stext");
		place.start = text->header.sh_offset;
		place.size = text->header.sh_size;
	}
	g_byte_array_append(reply, (const void *)&place, sizeof(place));
	return true;
}

uint64_t resolve_input_size(const struct profile *profile, const struct object_facts *facts)
{
	uint64_t size = 0;
	for (size_t i = 0; i < facts->links->len; i++) {
		const struct link *link = &g_array_index(facts->links, struct link, i);
		if (link->role != ROLE_SOURCE)
			size += profile_blob(profile, link->blob)->size;
	}
	return size;
}

struct sandbox_job resolve_job(sandbox_fn run, struct resolve_request *request)
{
	uint64_t size = resolve_input_size(request->profile, request->facts);
	return (struct sandbox_job){ run,
				     request,
				     BASE_SECONDS + size / INPUT_PER_SECOND,
				     SANDBOX_DEFAULT_MEMORY + MEMORY_PER_INPUT * size,
				     .threads = request->nr_threads > 1,
				     .prepare = read_files };
}

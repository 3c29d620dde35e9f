// Lays the sampled frames of each annotated function against its instructions, an object at a time.
#include <inttypes.h>

#include "analyze/views/annotate/listing.h"
#include "analyze/views/annotate/private.h"
#include "archive/symbols/ambiguity.h"
#include "archive/symbols/demangle.h"
#include "archive/symbols/stored_names.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "base/text.h"

// Past these, only the sampled instructions are shown.
#define LIMIT_SYMBOL_CODE (1 * MIB)
#define LIMIT_OBJECT_CODE (4 * MIB)
#define LIMIT_INLINED_COPIES 8

/** A sampled frame, placed in its object. */
struct spot {
	uint32_t object, function;
	uint64_t offset; // for a return address, of the last byte of the call
	uint32_t frame;
	bool exact;
	bool inlined; // the function is not the one that the symbol names
	bool whole;   // all of the symbol is to be decoded
	struct frame_name name;
	struct line_costs costs;
};

/** The spots of one function in one symbol. */
struct copy {
	struct spot *first, *end;
	double heat;
};

struct builder {
	struct annotation *annotation;
	const struct profile *profile, *decoded; // have the names of spots, and of the listing
	const struct listing *listing;
	uint32_t object;
	struct annotated_function *function;
	uint32_t next_index; // of the instruction that would follow on from the last one added
};

static int compare_spots(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;
	return COMPARE(a->object, b->object) ?: COMPARE(a->function, b->function) ?: COMPARE(a->offset, b->offset);
}

static GArray *gather_spots(struct annotation *annotation)
{
	const struct analysis *analysis = annotation->analysis;
	const GArray *frames = annotation->private->sampled_frames;
	GArray *spots = g_array_new(false, false, sizeof(struct spot));
	for (guint i = 0; i < frames->len; i++) {
		const struct sampled_frame *sampled =
			&g_array_index(frames, struct sampled_frame, i);
		const struct frame *frame = profile_frame(analysis->profile, sampled->frame);
		struct annotated_function *function = &annotation->functions[sampled->function];
		if (!frame_has_offset(frame)) {
			function->assembly_problem = "the profile has no addresses for it";
			continue;
		}
		const struct site *outermost =
			&analysis->sites[analysis->first_site[sampled->frame]];
		struct spot spot = {
			.object = frame->object,
			.function = sampled->function,
			.offset = frame_instruction(frame),
			.frame = sampled->frame,
			.exact = frame->kind == FRAME_EXACT,
			.inlined = outermost->routine != function->routine,
			.name = analysis->names[sampled->frame],
			.costs = sampled->costs,
		};
		g_array_append_val(spots, spot);
	}
	g_array_sort(spots, compare_spots);
	return spots;
}

DEFINE_FALLING_ORDER(compare_copy_heat, struct copy, heat)

static struct copy next_copy(const struct analysis *analysis, struct spot *first, struct spot *end)
{
	struct copy copy = { first, first };
	for (; copy.end < end && copy.end->function == first->function &&
	       copy.end->name.symbol == first->name.symbol;
	     copy.end++)
		for (uint32_t event = 0; event < analysis->nr_events; event++)
			copy.heat += (double)copy.end->costs.total[event].weight /
				     (analysis->events[event].total.weight ?: 1);
	return copy;
}

/** Returns what to decode for the spots of one object, hottest copies first. */
static GArray *choose_ranges(const struct annotation *annotation, struct spot *first,
			     struct spot *end)
{
	g_autoptr(GArray) copies = g_array_new(false, false, sizeof(struct copy));
	while (first < end) {
		struct copy copy = next_copy(annotation->analysis, first, end);
		g_array_append_val(copies, copy);
		first = copy.end;
	}
	g_array_sort(copies, compare_copy_heat);

	GArray *ranges = g_array_new(false, false, sizeof(struct decode_range));
	g_autofree unsigned *nr_inlined = g_new0(unsigned, annotation->nr_functions);
	uint64_t room = LIMIT_OBJECT_CODE;
	for (guint i = 0; i < copies->len; i++) {
		const struct copy *copy = &g_array_index(copies, struct copy, i);
		const struct symbol *symbol =
			profile_symbol(annotation->analysis->profile, copy->first->name.symbol);
		bool whole = symbol->size && symbol->size <= MIN(room, LIMIT_SYMBOL_CODE) &&
			     (!copy->first->inlined ||
			      nr_inlined[copy->first->function]++ < LIMIT_INLINED_COPIES);
		if (whole) {
			room -= symbol->size;
			g_array_append_val(ranges,
					   ((struct decode_range){ symbol->offset, symbol->size }));
		}
		for (struct spot *spot = copy->first; spot < copy->end; spot++) {
			struct decode_range one = { spot->offset, MAX_INSTRUCTION_SIZE,
						    .first_only = true };
			spot->whole = whole;
			if (spot->exact)
				g_array_append_val(ranges, one);
		}
	}
	return ranges;
}

static const char *text_of(const struct builder *builder, const struct profile *profile,
			   uint32_t id)
{
	const char *bytes = profile_string(profile, id);
	g_autofree char *clean = text_is_clean(bytes) ? NULL : text_clean(bytes);
	return clean ? string_set_keep(builder->annotation->private->texts, clean) : bytes;
}

static const char *function_name(const struct builder *builder, const struct profile *profile,
				 const struct location *location)
{
	const struct function *function = profile_function(profile, location->function);
	return text_of(builder, profile, function->name ?: function->linkage_name);
}

/** The outermost place of the annotated function in the chain from @id, or NULL. */
static const struct location *find_own_location(const struct builder *builder,
						const struct profile *profile, uint32_t id)
{
	const struct analysis *analysis = builder->annotation->analysis;
	const char *name = analysis->routines[builder->function->routine].full_name;
	const struct location *own = NULL;
	for (; id; id = profile_location(profile, id)->inlined_into)
		if (g_str_equal(function_name(builder, profile, profile_location(profile, id)),
				name))
			own = profile_location(profile, id);
	return own;
}

static const struct location *outermost_location(const struct profile *profile, uint32_t id)
{
	const struct location *location = profile_location(profile, id);
	while (location->inlined_into)
		location = profile_location(profile, location->inlined_into);
	return location;
}

static struct annotated_instruction blank_instruction(const struct builder *builder,
						      const struct profile *profile,
						      struct frame_name name)
{
	const struct analysis *analysis = builder->annotation->analysis;
	struct annotation_private *private = builder->annotation->private;
	const struct location *inner = analysis->options->no_inlines
					       ? outermost_location(profile, name.location)
					       : profile_location(profile, name.location);
	struct annotated_instruction made = {
		.bytes = "",
		.text = "",
		.target_name = "",
		.symbol = text_of(builder, profile, profile_symbol(profile, name.symbol)->name),
		.file = source_files_get(private->sources, builder->object,
					 profile_string(profile, inner->file)),
		.line = inner->line,
		.function = function_name(builder, profile, inner),
		.self = private->no_costs,
		.total = private->no_costs,
	};
	const struct location *own = find_own_location(builder, profile, name.location);
	if (own && own != inner && inner->inlined_into) {
		made.call_file = source_files_get(private->sources, builder->object,
						  profile_string(profile, own->file));
		made.call_line = own->line;
	}
	return made;
}

/** The end of the mangled @symbol that the name of its function, @plain, leaves out. */
static const char *clone_suffix(const char *symbol, const char *plain)
{
	if (strstr(plain, " [clone "))
		return symbol + symbol_stem_length(symbol);
	// Dots within a mangled name, as in Rust's, are followed by a capital sooner or later.
	const char *tail = symbol + strlen(symbol);
	while (tail > symbol && !g_ascii_isupper(tail[-1]))
		tail--;
	return strchrnul(tail, '.');
}

static const char *name_target(const struct builder *builder, uint32_t index)
{
	const struct profile *profile = builder->decoded;
	struct frame_name name = builder->listing->target_names[index];
	const struct symbol *symbol = profile_symbol(profile, name.symbol);
	const char *plain =
		function_name(builder, profile, outermost_location(profile, name.location));
	const char *linkage = text_of(builder, profile, symbol->name);
	// An offset counts from the symbol, so a clone such as "parse.cold" must keep its suffix.
	g_autoptr(GString) text = g_string_new(linkage);
	if (*plain && (!*linkage || symbol_is_mangled(linkage) || name_is_ambiguous(plain)))
		g_string_printf(text, "%s%s", plain, clone_suffix(linkage, plain));
	uint64_t offset = builder->listing->target_offsets[index] - symbol->offset;
	if (name.symbol && offset)
		g_string_append_printf(text, "+0x%" PRIx64, offset);
	return string_set_keep(builder->annotation->private->texts, text->str);
}

static void add_decoded(struct builder *builder, uint32_t index)
{
	const struct disassembled *decoded = listing_at(builder->listing, index);
	struct annotated_instruction made =
		blank_instruction(builder, builder->decoded, builder->listing->names[index]);
	made.address = decoded->address;
	made.bytes = decoded->bytes;
	made.text = decoded->text;
	made.starts_run = !index || index != builder->next_index ||
			  decoded[-1].offset + decoded[-1].size != decoded->offset;
	if (decoded->has_target) {
		made.target = decoded->target;
		made.target_name = name_target(builder, index);
	}
	g_array_append_val(builder->function->instructions, made);
	builder->next_index = index + 1;
}

/** Adds the instructions of the function's own from the last one added up to @end. */
static void add_unsampled(struct builder *builder, const struct spot *spot, uint64_t end)
{
	const struct listing *listing = builder->listing;
	if (!spot->whole)
		return;
	uint32_t first = listing_search(
		listing, profile_symbol(builder->profile, spot->name.symbol)->offset);
	for (uint32_t i = MAX(first, builder->next_index), last = listing_search(listing, end);
	     i < last; i++)
		if (!spot->inlined ||
		    find_own_location(builder, builder->decoded, listing->names[i].location))
			add_decoded(builder, i);
}

static void add_spot(struct builder *builder, const struct spot *spot)
{
	struct annotation *annotation = builder->annotation;
	const struct listing *listing = builder->listing;
	GArray *instructions = builder->function->instructions;
	add_unsampled(builder, spot, spot->offset);
	uint32_t index = listing_search(listing, spot->offset);
	if (index == listing->instructions->len ||
	    listing_at(listing, index)->offset > spot->offset) {
		struct annotated_instruction made =
			blank_instruction(builder, builder->profile, spot->name);
		made.address = analysis_frame_address(annotation->analysis, spot->frame);
		made.starts_run = true;
		g_array_append_val(instructions, made);
	} else if (index >= builder->next_index) {
		add_decoded(builder, index);
	}

	struct annotated_instruction *last =
		&g_array_index(instructions, struct annotated_instruction, instructions->len - 1);
	if (last->self == annotation->private->no_costs) {
		last->self = annotation_new_costs(annotation, 2);
		last->total = last->self + annotation->analysis->nr_events;
	}
	costs_add(annotation->analysis, last->self, spot->costs.self);
	costs_add(annotation->analysis, last->total, spot->costs.total);
}

static void add_object(struct annotation *annotation, struct spot *first, struct spot *end,
		       enum assembly_syntax syntax)
{
	const struct analysis *analysis = annotation->analysis;
	g_autoptr(GArray) ranges = choose_ranges(annotation, first, end);
	g_auto(Listing) listing;
	struct profile *decoded = annotation->private->decoded;
	listing_init(&listing, analysis, decoded, first->object, ranges, syntax,
		     annotation->private->strings);

	struct builder builder = { annotation, analysis->profile, decoded, &listing,
				   first->object };
	while (first < end) {
		struct copy copy = next_copy(analysis, first, end);
		if (builder.function != &annotation->functions[first->function])
			builder.next_index = 0;
		builder.function = &annotation->functions[first->function];
		if (*listing.problem)
			builder.function->assembly_problem = listing.problem;
		for (const struct spot *spot = copy.first; spot < copy.end; spot++)
			add_spot(&builder, spot);
		const struct symbol *symbol = profile_symbol(analysis->profile, first->name.symbol);
		add_unsampled(&builder, first, symbol->offset + symbol->size);
		first = copy.end;
	}
}

void annotation_add_instructions(struct annotation *annotation, enum assembly_syntax syntax)
{
	g_autoptr(GArray) spots = gather_spots(annotation);
	for (guint first = 0, end = 0; first < spots->len; first = end) {
		struct spot *all = &g_array_index(spots, struct spot, 0);
		while (end < spots->len && all[end].object == all[first].object)
			end++;
		add_object(annotation, all + first, all + end, syntax);
	}
}

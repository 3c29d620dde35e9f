// Usage: name_offsets [jobs=N] [cache=1] [checksums=1] [kind=kernel|module] ROLE=FILE... <OFFSETS
//
// Runs symbolize() on an object made of the given files, checked or not. For each hex offset it
// prints a line of tab-separated fields: the symbol, and then for each function, innermost first,
// its name, the file and line, and the file and line of its definition. Notes go to standard error.
// With callee=OFFSET the offsets are return addresses, and it prints the stack that each has with
// that callee: the outermost function of each frame, innermost first.
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "archive/model/blobs.h"
#include "archive/model/object_facts.h"
#include "archive/symbols/ambiguity.h"
#include "archive/symbols/symbolize.h"
#include "base/os/file.h"

static bool with_checksums;
static uint64_t callee;

static void print_note(const char *text)
{
	fprintf(stderr, "%s\n", text);
}

static void add_file(struct profile *profile, const char *role, const char *path)
{
	struct link link = { .object = 1, .role = ROLE_BINARY };
	while (link.role < ROLE_SOURCE && !g_str_equal(link_role_name(link.role), role))
		link.role++;
	g_autoptr(GError) error = NULL;
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	link.blob = blob_add_file(profile, fd, &error);
	g_assert_no_error(error);
	profile_add_link(profile, &link);
}

static void read_arguments(char **arguments, struct profile *profile,
			   struct symbolize_options *options)
{
	struct object object = { OBJECT_FILE, profile_add_string(profile, "object") };
	for (; *arguments; arguments++) {
		g_auto(GStrv) pair = g_strsplit(*arguments, "=", 2);
		if (g_str_equal(pair[0], "jobs"))
			options->jobs = g_ascii_strtoull(pair[1], NULL, 10);
		else if (g_str_equal(pair[0], "cache"))
			options->no_cache = false;
		else if (g_str_equal(pair[0], "kind"))
			object.kind =
				g_str_equal(pair[1], "kernel") ? OBJECT_KERNEL : OBJECT_MODULE;
		else if (g_str_equal(pair[0], "checksums"))
			with_checksums = true;
		else if (g_str_equal(pair[0], "callee"))
			callee = g_ascii_strtoull(pair[1], NULL, 16);
		else
			add_file(profile, pair[0], pair[1]);
	}
	profile_add_object(profile, &object);
}

static void print_name(const struct profile *profile, struct frame_name name)
{
	printf("%s", profile_string(profile, profile_symbol(profile, name.symbol)->name));
	for (uint32_t id = name.location; id; id = profile_location(profile, id)->inlined_into) {
		const struct location *location = profile_location(profile, id);
		const struct function *function = profile_function(profile, location->function);
		printf("\t%s\t%s\t%u\t%s\t%u", profile_string(profile, function->name),
		       profile_string(profile, location->file), location->line,
		       profile_string(profile, function->file), function->line);
	}
	printf("\n");
}

static void print_stacks(struct profile *profile, const struct symbolize_options *options)
{
	uint32_t leaf = profile_add_frame(profile, &(struct frame){ callee, 1, FRAME_EXACT });
	struct frame caller = { .object = 1, .kind = FRAME_RETURN };
	while (scanf("%" SCNx64, &caller.offset) == 1)
		profile_push_frame(
			profile,
			profile_push_frame(profile, 0, profile_add_frame(profile, &caller)), leaf);
	g_autofree struct frame_name *names = name_all_stacks(profile, options, NULL);
	profile_for_each(profile, TABLE_STACK, id) {
		for (uint32_t at = profile_stack(profile, id)->frame == leaf ? id : 0; at;) {
			const struct stack *node = profile_stack(profile, at);
			uint32_t function =
				location_outermost_function(profile, names[node->frame].location);
			at = node->parent;
			printf("%s%c",
			       profile_string(profile, profile_function(profile, function)->name),
			       at ? '<' : '\n');
		}
	}
}

int main(int argc, char **argv)
{
	g_autoptr(Profile) profile = profile_new();
	struct symbolize_options options = { .no_cache = true };
	read_arguments(argv + 1, profile, &options);
	if (callee) {
		print_stacks(profile, &options);
		return 0;
	}

	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	struct frame frame = { .object = 1, .kind = FRAME_EXACT };
	while (scanf("%" SCNx64, &frame.offset) == 1)
		g_array_append_vals(frames, &(uint32_t){ profile_add_frame(profile, &frame) }, 1);

	g_autoptr(Feedback) feedback = feedback_new(print_note, NULL);
	g_autofree struct frame_name *names = g_new(struct frame_name, frames->len);
	symbolize(profile, (uint32_t *)frames->data, frames->len, &options, feedback, names);
	for (size_t i = 0; i < frames->len; i++)
		print_name(profile, names[i]);
	for (uint32_t id = 1; with_checksums && id < profile_len(profile, TABLE_CHECKSUM); id++)
		printf("%s  %s\n", profile_string(profile, profile_checksum(profile, id)->md5),
		       profile_string(profile, profile_checksum(profile, id)->file));
	return 0;
}

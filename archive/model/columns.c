#include "archive/model/columns.h"

#include <stddef.h>
#include <string.h>

#include "archive/model/blobs.h"
#include "base/text.h"

#define COLUMN(tag, field, coding, refers_to)                                                      \
	{                                                                                          \
		tag, offsetof(ROW, field), sizeof(((ROW *)0)->field), CODING_##coding, refers_to   \
	}
#define NUMBER(tag, field, coding) COLUMN(tag, field, coding, REFERS_TO_NOTHING)
#define STRING(tag, field) COLUMN(tag, field, PLAIN, REFERS_TO_STRING)
#define NEW_STRING(tag, field) COLUMN(tag, field, FRESH, REFERS_TO_STRING)
#define ID(tag, field, table) COLUMN(tag, field, PLAIN, TABLE_##table)

#define FIRST_VALUE_NAME_TAG 32
#define FIRST_VALUE_UNIT_TAG 64

// Tags are for ever. A new column takes a new tag, and its 0 means unknown.
// clang-format off
static struct table_layout layouts[NR_TABLES] = {
#define ROW struct label
	[TABLE_LABEL] = { "label", 2, LIMIT_LABELS, .columns = {
		COLUMN(1, rest, BACK, TABLE_LABEL), STRING(2, key), STRING(3, value) } },
#undef ROW
#define ROW struct source
	[TABLE_SOURCE] = { "source", 3, .columns = {
		NUMBER(1, start_time, SIGNED), STRING(2, host), STRING(3, architecture),
		STRING(4, kernel), STRING(5, cpu_model), NUMBER(6, nr_cpus, PLAIN),
		NUMBER(7, cpu_mhz, PLAIN), STRING(8, tool), STRING(9, target),
		ID(10, labels, LABEL), ID(11, attributes, LABEL) } },
#undef ROW
#define ROW struct span
	[TABLE_SPAN] = { "span", 4, .columns = {
		ID(1, source, SOURCE), NUMBER(2, start, SIGNED), NUMBER(3, duration, SIGNED) } },
#undef ROW
#define ROW struct remark
	[TABLE_REMARK] = { "remark", 5, .columns = { ID(1, source, SOURCE), STRING(2, text) } },
#undef ROW
#define ROW struct series
	[TABLE_SERIES] = { "series", 6, .columns = {
		ID(1, source, SOURCE), STRING(2, name), STRING(3, config), NUMBER(4, period, PLAIN),
		NUMBER(5, frequency, PLAIN), NUMBER(6, shape, PLAIN), NUMBER(7, flags, PLAIN),
		ID(8, attributes, LABEL), NUMBER(9, nr_values, PLAIN) } },
#undef ROW
#define ROW struct object
	[TABLE_OBJECT] = { "object", 7, .columns = {
		NUMBER(1, kind, PLAIN), STRING(2, path), STRING(3, build_id),
		STRING(4, instance) } },
#undef ROW
#define ROW struct load_segment
	[TABLE_LOAD_SEGMENT] = { "load_segment", 8, .columns = {
		ID(1, object, OBJECT), NUMBER(2, offset, PLAIN), NUMBER(3, size, PLAIN),
		NUMBER(4, address, PLAIN) } },
#undef ROW
#define ROW struct verdict
	[TABLE_VERDICT] = { "verdict", 9, .columns = {
		ID(1, object, OBJECT), NUMBER(2, kind, PLAIN), STRING(3, reason),
		NUMBER(4, machine, PLAIN), NUMBER(5, mtime, SIGNED) } },
#undef ROW
#define ROW struct blob
	[TABLE_BLOB] = { "blob", 10, .columns = { STRING(1, sha256), NUMBER(2, size, PLAIN) } },
#undef ROW
#define ROW struct link
	[TABLE_LINK] = { "link", 11, .columns = {
		ID(1, object, OBJECT), NUMBER(2, role, PLAIN), ID(3, blob, BLOB),
		STRING(4, name) } },
#undef ROW
#define ROW struct checksum
	[TABLE_CHECKSUM] = { "checksum", 12, .columns = {
		ID(1, object, OBJECT), STRING(2, file), STRING(3, md5) } },
#undef ROW
#define ROW struct symbol
	[TABLE_SYMBOL] = { "symbol", 13, .columns = {
		ID(1, object, OBJECT), NUMBER(2, offset, DELTA), NUMBER(3, size, PLAIN),
		NEW_STRING(4, name) } },
#undef ROW
#define ROW struct function
	[TABLE_FUNCTION] = { "function", 14, .columns = {
		NEW_STRING(1, name), NEW_STRING(2, linkage_name), STRING(3, file),
		NUMBER(4, line, PLAIN) } },
#undef ROW
#define ROW struct location
	[TABLE_LOCATION] = { "location", 15, LIMIT_INLINE_DEPTH, .columns = {
		COLUMN(1, function, FRESH, TABLE_FUNCTION), STRING(2, file), NUMBER(3, line, PLAIN),
		COLUMN(4, inlined_into, BACK, TABLE_LOCATION) } },
#undef ROW
#define ROW struct frame
	[TABLE_FRAME] = { "frame", 16, .columns = {
		NUMBER(1, kind, PLAIN), ID(2, object, OBJECT), NUMBER(3, offset, PLAIN),
		COLUMN(4, location, FRESH, TABLE_LOCATION),
		COLUMN(5, symbol, FRESH, TABLE_SYMBOL) } },
#undef ROW
#define ROW struct stack
	[TABLE_STACK] = { "stack", 17, LIMIT_STACK_DEPTH, .columns = {
		COLUMN(1, parent, BACK, TABLE_STACK), COLUMN(2, frame, FRESH, TABLE_FRAME) } },
#undef ROW
#define ROW struct process
	[TABLE_PROCESS] = { "process", 18, .columns = {
		ID(1, source, SOURCE), NUMBER(2, pid, OPTIONAL), NUMBER(3, namespace_pid, PLAIN),
		NUMBER(4, parent_pid, PLAIN), NUMBER(5, start_time, DELTA),
		NUMBER(6, generation, PLAIN), STRING(7, name), ID(8, executable, OBJECT),
		STRING(9, cgroup), STRING(10, arguments) } },
#undef ROW
#define ROW struct thread
	[TABLE_THREAD] = { "thread", 19, .columns = {
		COLUMN(1, process, FRESH, TABLE_PROCESS), NUMBER(2, tid, OPTIONAL),
		NUMBER(3, namespace_tid, PLAIN), STRING(4, name), NUMBER(5, named_since, DELTA) } },
#undef ROW
#define ROW struct arc
	[TABLE_ARC] = { "arc", 20, .columns = {
		ID(1, series, SERIES), NUMBER(2, value_index, PLAIN), ID(3, caller, FRAME),
		ID(4, callee, FRAME), NUMBER(5, has, PLAIN), NUMBER(6, calls, SIGNED),
		NUMBER(7, count, SIGNED), NUMBER(8, value, SIGNED), ID(9, thread, THREAD),
		NUMBER(10, cpu, OPTIONAL), ID(11, labels, LABEL) } },
#undef ROW
#define ROW struct counter
	[TABLE_COUNTER] = { "counter", 21, .columns = {
		ID(1, series, SERIES), ID(2, thread, THREAD), NUMBER(3, cpu, OPTIONAL),
		NUMBER(4, start, DELTA), NUMBER(5, duration, SIGNED), NUMBER(6, value, SIGNED),
		NUMBER(7, time_enabled, SIGNED), NUMBER(8, time_running, SIGNED) } },
#undef ROW
#define ROW struct gap
	[TABLE_GAP] = { "gap", 22, .columns = {
		ID(1, source, SOURCE), ID(2, series, SERIES), NUMBER(3, cause, PLAIN),
		NUMBER(4, start, DELTA), NUMBER(5, duration, SIGNED), NUMBER(6, amount, SIGNED) } },
#undef ROW
#define ROW struct audit
	[TABLE_AUDIT] = { "audit", 24, .columns = {
		ID(1, series, SERIES), NUMBER(2, has, PLAIN), NUMBER(3, start, DELTA),
		NUMBER(4, duration, SIGNED), NUMBER(5, cpu_time, SIGNED),
		NUMBER(6, kernel_time, SIGNED), NUMBER(7, stolen, SIGNED), NUMBER(8, doubt, SIGNED),
		NUMBER(9, followed, SIGNED), NUMBER(10, running, SIGNED),
		NUMBER(11, count, SIGNED) } },
#undef ROW
};
// clang-format on

__attribute__((constructor)) static void complete_layouts(void)
{
	for (struct table_layout *layout = layouts; layout < layouts + NR_TABLES; layout++)
		while (layout->columns[layout->nr_columns].tag)
			layout->nr_columns++;

#define ROW struct series
	struct table_layout *series = &layouts[TABLE_SERIES];
	for (int i = 0; i < LIMIT_SERIES_VALUES; i++) {
		series->columns[series->nr_columns++] =
			(struct column)STRING(FIRST_VALUE_NAME_TAG + i, values[i].name);
		series->columns[series->nr_columns++] =
			(struct column)STRING(FIRST_VALUE_UNIT_TAG + i, values[i].unit);
	}
#undef ROW
}

const struct table_layout *table_layout(enum table_id table)
{
	return &layouts[table];
}

static const char *unless_known(uint32_t value, uint32_t last)
{
	return value >= 1 && value <= last ? NULL : "is of an unknown kind";
}

static const char *series_fault(const struct series *series)
{
	if (series->nr_values < 1 || series->nr_values > LIMIT_SERIES_VALUES)
		return "has no values, or more than the limit of 32";
	return unless_known(series->shape, SHAPE_ARCS);
}

// Build IDs and hashes become file names, so nothing but hex digits may pass.
static const char *object_fault(const struct profile *profile, const struct object *object)
{
	if (!text_is_hex(profile_string(profile, object->build_id)))
		return "has a build ID that is not lower-case hex";
	return unless_known(object->kind, OBJECT_ANONYMOUS);
}

static const char *blob_fault(const struct profile *profile, const struct blob *blob)
{
	const char *sha256 = profile_string(profile, blob->sha256);
	if (strlen(sha256) != SHA256_HEX_SIZE - 1 || !text_is_hex(sha256))
		return "has no SHA-256";
	return blob->size > LIMIT_FILE_SIZE ? "is larger than the limit of 16 GiB" : NULL;
}

static const char *frame_fault(const struct frame *frame)
{
	return unless_known(frame->kind, FRAME_UNWIND_FAILED);
}

const char *row_fault(const struct profile *profile, enum table_id table, const void *row)
{
	switch (table) {
	case TABLE_SERIES:
		return series_fault(row);
	case TABLE_OBJECT:
		return object_fault(profile, row);
	case TABLE_BLOB:
		return blob_fault(profile, row);
	case TABLE_FRAME:
		return frame_fault(row);
	case TABLE_VERDICT:
		return unless_known(((const struct verdict *)row)->kind, VERDICT_OMITTED);
	case TABLE_LINK:
		return unless_known(((const struct link *)row)->role, ROLE_SOURCE);
	case TABLE_GAP:
		return unless_known(((const struct gap *)row)->cause, GAP_STACK_DROPPED);
	case TABLE_STACK:
		return ((const struct stack *)row)->frame ? NULL : "has no frame";
	case TABLE_ARC: {
		const struct arc *arc = row;
		bool has_value = arc->value_index < profile_series(profile, arc->series)->nr_values;
		return has_value ? NULL : "is of a value that its series lacks";
	}
	default:
		return NULL;
	}
}

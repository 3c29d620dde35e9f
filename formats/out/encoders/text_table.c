#include "formats/out/encoders/text_table.h"

#include <string.h>

#define GAP 2
#define MIN_WIDTH 12
#define MAX_PADDING 60 // one long name must not push every row's other columns out of sight
#define ELLIPSIS ".."
#define TYPICAL_LINE_SIZE 250

struct text_column {
	enum text_column_kind kind;
	const char *group, *title;
	unsigned width;
	unsigned needed; // for the own names in it to be whole
};

struct text_table {
	GArray *columns;
	GPtrArray *cells;
	GStringChunk *texts;
};

static unsigned character_width(const char *at)
{
	if (g_ascii_isprint(*at))
		return 1;
	gunichar c = g_utf8_get_char(at);
	return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

static unsigned text_width(const char *text)
{
	const char *at = text;
	while (*at >= ' ' && *at <= '~')
		at++;
	unsigned width = at - text;
	for (; *at; at = g_utf8_next_char(at))
		width += character_width(at);
	return width;
}

struct text_table *text_table_new(void)
{
	struct text_table *table = g_new(struct text_table, 1);
	table->columns = g_array_new(false, false, sizeof(struct text_column));
	table->cells = g_ptr_array_new();
	table->texts = g_string_chunk_new(4096);
	return table;
}

void text_table_free(struct text_table *table)
{
	g_array_unref(table->columns);
	g_ptr_array_unref(table->cells);
	g_string_chunk_free(table->texts);
	g_free(table);
}

void text_table_add_column(struct text_table *table, enum text_column_kind kind, const char *group,
			   const char *title)
{
	struct text_column column = {
		.kind = kind,
		.group = group ? g_string_chunk_insert(table->texts, group) : NULL,
		.title = g_string_chunk_insert(table->texts, title),
		.width = MAX(text_width(title), text_width(group ?: "")),
	};
	g_array_append_val(table->columns, column);
}

void text_table_add_text(struct text_table *table, const char *text)
{
	struct text_column *column = &g_array_index(table->columns, struct text_column,
						    table->cells->len % table->columns->len);
	column->width = MAX(column->width, text_width(text));
	g_ptr_array_add(table->cells, g_string_chunk_insert(table->texts, text));
}

void text_table_add_cell(struct text_table *table, const char *format, ...)
{
	va_list args, again;
	va_start(args, format);
	va_copy(again, args);
	char brief[64];
	bool fits = (size_t)vsnprintf(brief, sizeof(brief), format, args) < sizeof(brief);
	g_autofree char *lengthy = fits ? NULL : g_strdup_vprintf(format, again);
	va_end(again);
	va_end(args);
	text_table_add_text(table, lengthy ?: brief);
}

void text_table_skip_cells(struct text_table *table, unsigned count)
{
	while (count--)
		g_ptr_array_add(table->cells, "");
}

void text_find_own_name(const char *text, const char **start, const char **end)
{
	int depth = 0;
	*start = text;
	for (const char *at = text; *at; at++) {
		depth += (strchr("(<[{", *at) != NULL) - (strchr(")>]}", *at) != NULL);
		if (!depth && (g_str_has_prefix(at, "::") ||
			       (*at == '.' && (g_ascii_isalpha(at[1]) || at[1] == '_'))))
			*start = at;
	}
	*end = *start + (g_str_has_prefix(*start, "::operator")
				 ? strnlen(*start, strlen("::operator()"))
				 : 0);
	*end += strcspn(*end, "(<");
}

static void measure_own_names(const struct text_table *table, struct text_column *columns)
{
	for (guint i = 0; i < table->cells->len; i++) {
		struct text_column *column = &columns[i % table->columns->len];
		const char *start, *end;
		if (column->kind != COLUMN_NAME)
			continue;
		text_find_own_name(table->cells->pdata[i], &start, &end);
		column->needed = MAX(column->needed, end - start + 2 * strlen(ELLIPSIS));
	}
}

/** The widest column of text that can give up room, or NULL. */
static struct text_column *find_widest(struct text_column *columns, unsigned count,
				       bool spares_names)
{
	struct text_column *widest = NULL;
	for (struct text_column *column = columns; column < columns + count; column++)
		if (column->kind != COLUMN_NUMBER &&
		    (!spares_names || column->width > column->needed) &&
		    column->width > (widest ? widest->width : MIN_WIDTH))
			widest = column;
	return widest;
}

// Takes from the widest column of text until the row fits.
static void fit_columns(struct text_column *columns, unsigned count, unsigned terminal_width)
{
	unsigned total = GAP * (count - 1);
	for (unsigned i = 0; i < count; i++) {
		if (columns[i].kind != COLUMN_NUMBER)
			columns[i].width = MIN(columns[i].width, terminal_width ?: MAX_PADDING);
		total += columns[i].width;
	}
	for (; terminal_width && total > terminal_width; total--) {
		struct text_column *widest =
			find_widest(columns, count, true) ?: find_widest(columns, count, false);
		if (!widest)
			return;
		widest->width--;
	}
}

/** Leaves out characters before @end, back to @limit at most, and an ellipsis takes their place. */
static const char *drop_before(const char *end, const char *limit, unsigned *width, unsigned most)
{
	if (*width <= most || end <= limit)
		return end;
	*width += strlen(ELLIPSIS);
	while (*width > most && end > limit) {
		end = g_utf8_prev_char(end);
		*width -= character_width(end);
	}
	return end;
}

// A name loses its arguments, then its scope, and only then its own end.
static unsigned append_shortened_name(GString *line, const char *text, unsigned most)
{
	const char *own, *own_end, *end = text + strlen(text);
	text_find_own_name(text, &own, &own_end);
	unsigned width = text_width(text);
	bool has_arguments = text_width(own_end) > strlen(ELLIPSIS);
	const char *kept = has_arguments ? drop_before(end, own_end, &width, most) : end;
	const char *scope_end = drop_before(own, text, &width, most);
	if (width > most) {
		width -= kept < end ? strlen(ELLIPSIS) : 0;
		kept = drop_before(kept, own, &width, most);
	}
	g_string_append_len(line, text, scope_end - text);
	g_string_append(line, scope_end < own ? ELLIPSIS : "");
	g_string_append_len(line, own, kept - own);
	g_string_append(line, kept < end ? ELLIPSIS : "");
	return width;
}

// Returns the width of what it appended.
static unsigned append_shortened(GString *line, const char *text, const struct text_column *column)
{
	if (column->kind != COLUMN_PATH)
		return append_shortened_name(line, text, column->width);
	unsigned width = text_width(text) + strlen(ELLIPSIS);
	for (; width > column->width && *text; text = g_utf8_next_char(text))
		width -= character_width(text);
	g_string_append(g_string_append(line, ELLIPSIS), text);
	return width;
}

static void append_spaces(GString *line, int count)
{
	if (count <= 0)
		return;
	size_t start = line->len;
	memset(g_string_set_size(line, start + count)->str + start, ' ', count);
}

static void write_row(const struct text_column *columns, unsigned count, const char *const *cells,
		      struct text_style style, bool is_heading, FILE *out)
{
	g_autoptr(GString) line = g_string_sized_new(TYPICAL_LINE_SIZE);
	for (unsigned i = 0; i < count; i++) {
		unsigned width = text_width(cells[i]);
		bool is_number = columns[i].kind == COLUMN_NUMBER;
		append_spaces(line, is_number ? columns[i].width - width : 0);
		if (style.width && width > columns[i].width)
			width = append_shortened(line, cells[i], &columns[i]);
		else
			g_string_append(line, cells[i]);
		append_spaces(line, GAP + (is_number ? 0 : MAX(columns[i].width, width) - width));
	}
	bool is_bold = is_heading && style.colour;
	fprintf(out, is_bold ? "\033[1m%s\033[0m\n" : "%s\n", g_strchomp(line->str));
}

void text_table_write(const struct text_table *table, struct text_style style, FILE *out)
{
	unsigned count = table->columns->len;
	g_autofree struct text_column *columns =
		g_memdup2(table->columns->data, count * sizeof(*columns));
	if (style.width)
		measure_own_names(table, columns);
	fit_columns(columns, count, style.width);

	g_autofree const char **headings = g_new(const char *, count);
	bool has_groups = false;
	for (unsigned i = 0; i < count; i++) {
		headings[i] = columns[i].group ?: "";
		has_groups |= columns[i].group != NULL;
	}
	if (has_groups)
		write_row(columns, count, headings, style, true, out);
	for (unsigned i = 0; i < count; i++)
		headings[i] = columns[i].title;
	write_row(columns, count, headings, style, true, out);
	for (unsigned i = 0; i + count <= table->cells->len; i += count)
		write_row(columns, count, (const char **)table->cells->pdata + i, style, false,
			  out);
}

void text_write_wrapped(const char *text, struct text_style style, FILE *out)
{
	g_auto(GStrv) words = g_strsplit(text, " ", -1);
	unsigned used = 0;
	for (char **word = words; *word; word++) {
		unsigned width = text_width(*word);
		if (word != words && style.width && used + 1 + width > style.width) {
			fputs("\n   ", out);
			used = 3;
		}
		fprintf(out, "%s%s", word == words ? "" : " ", *word);
		used += width + (word != words);
	}
	fputc('\n', out);
}

#include "capture/runtimes/v8/owners.h"

#include "base/hash.h"
#include "capture/shared/provider.h"

#define SCRIPT_FUNCTIONS 88
#define MAX_SCRIPTS 256
#define MAX_FUNCTIONS 65536 // in one search
#define REST_FACTOR 10

struct owner {
	uint64_t bytecode, shared;
};

struct v8_owners {
	uint64_t scripts[MAX_SCRIPTS]; // the latest first; they may since have been moved
	GHashTable *table;	       // a set of struct owner
	uint64_t searched_at, rests_until;
};

struct v8_owners *v8_owners_new(void)
{
	struct v8_owners *owners = g_new0(struct v8_owners, 1);
	owners->table = g_hash_table_new_full(hash_int64, g_int64_equal, g_free, NULL);
	return owners;
}

void v8_owners_free(struct v8_owners *owners)
{
	g_hash_table_unref(owners->table);
	g_free(owners);
}

void v8_owners_add_script(struct v8_owners *owners, uint64_t script)
{
	size_t at = 0;
	while (at < MAX_SCRIPTS - 1 && owners->scripts[at] != script)
		at++;
	memmove(owners->scripts + 1, owners->scripts, at * sizeof(script));
	owners->scripts[0] = script;
}

static void search(struct v8_owners *owners, const struct v8_reader *reader)
{
	g_hash_table_remove_all(owners->table);
	uint32_t left = MAX_FUNCTIONS;
	for (size_t i = 0; i < MAX_SCRIPTS; i++) {
		if (v8_type(reader, owners->scripts[i]) != reader->layout->is.script_type)
			continue;
		uint64_t functions = v8_field(reader, owners->scripts[i], SCRIPT_FUNCTIONS);
		uint32_t count = MIN(v8_length(reader, functions), left);
		left -= count;
		for (uint32_t index = 0; index < count; index++) {
			uint64_t shared = v8_element(reader, functions, index);
			struct owner owner = { v8_bytecode_of(reader, shared), shared };
			if (owner.bytecode)
				g_hash_table_add(owners->table, g_memdup2(&owner, sizeof(owner)));
		}
	}
}

static uint64_t recall(const struct v8_owners *owners, const struct v8_reader *reader,
		       uint64_t bytecode)
{
	const struct owner *owner = g_hash_table_lookup(owners->table, &bytecode);
	return owner && v8_bytecode_of(reader, owner->shared) == bytecode ? owner->shared : 0;
}

uint64_t v8_owners_find(struct v8_owners *owners, const struct v8_reader *reader, uint64_t bytecode)
{
	uint64_t shared = recall(owners, reader, bytecode);
	uint64_t now = provider_now(reader->host->provider);
	if (shared || reader->host->sample.time < owners->searched_at || now < owners->rests_until)
		return shared;
	search(owners, reader);
	owners->searched_at = now;
	owners->rests_until = now + (provider_now(reader->host->provider) - now) * REST_FACTOR;
	return recall(owners, reader, bytecode);
}

// Every stored file is hashed before it is used. A host that has the CPU's instructions for that is
// ten times as fast as we are. It knows each hash by the address of its context.
#include <nettle/sha2.h>

#include "base/os/wasm/host.h"

typeof(sha256_init) start_hash IN_PLACE_OF(nettle_sha256_init);
typeof(sha256_init) start_here ORIGINAL(nettle_sha256_init);
void start_hash(struct sha256_ctx *hash)
{
	if (!host_sha256_start(hash))
		start_here(hash);
}

typeof(sha256_update) add_to_hash IN_PLACE_OF(nettle_sha256_update);
typeof(sha256_update) add_here ORIGINAL(nettle_sha256_update);
void add_to_hash(struct sha256_ctx *hash, size_t size, const uint8_t *bytes)
{
	if (!host_sha256_add(hash, bytes, size))
		add_here(hash, size, bytes);
}

typeof(sha256_digest) finish_hash IN_PLACE_OF(nettle_sha256_digest);
typeof(sha256_digest) finish_here ORIGINAL(nettle_sha256_digest);
void finish_hash(struct sha256_ctx *hash, size_t size, uint8_t *digest)
{
	if (!host_sha256_finish(hash, digest, size))
		finish_here(hash, size, digest);
}

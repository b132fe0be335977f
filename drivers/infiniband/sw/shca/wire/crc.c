// SPDX-License-Identifier: GPL-2.0
/*
 * In newer kernels crc32_le() uses the CPU's vector units. In older ones it uses a lookup table,
 * and the vector code is behind the "crc32" shash. Either kind of vector code falls back to the
 * table in contexts where vector registers cannot be used.
 */
#include <crypto/hash.h>
#include <linux/crc32.h>

#include "compat/compat.h"
#include "wire/crc.h"

/* For fewer bytes than this, saving the vector registers costs more than they gain. */
#define MIN_VECTOR_LEN	128

static struct crypto_shash *vector_crc __read_mostly;

void shca_crc_init(void)
{
	struct crypto_shash *tfm;

	if (SHCA_CRC32_LE_IS_FAST)
		return;

	tfm = crypto_alloc_shash("crc32", 0, 0);
	if (IS_ERR(tfm))
		return;
	/* The shash's state must be the bare CRC, since shca_crc32() sets and reads it. */
	if (crypto_shash_descsize(tfm) == sizeof(u32))
		vector_crc = tfm;
	else
		crypto_free_shash(tfm);
}

void shca_crc_exit(void)
{
	if (vector_crc)
		crypto_free_shash(vector_crc);
}

u32 shca_crc32(u32 crc, const void *bytes, size_t len)
{
	u8 space[sizeof(struct shash_desc) + sizeof(crc)] __aligned(__alignof__(struct shash_desc));
	struct shash_desc *desc = (struct shash_desc *)space;
	u32 *state = shash_desc_ctx(desc);

	if (SHCA_CRC32_LE_IS_FAST || !vector_crc || len < MIN_VECTOR_LEN)
		return crc32_le(crc, bytes, len);

	desc->tfm = vector_crc;
	*state = crc;
	crypto_shash_update(desc, bytes, len);
	return *state;
}

/* Hashing of whole structs, for tables that remember work. */
#ifndef WTL_BASE_HASH_H
#define WTL_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Of that many bytes, a multiple of eight, after those that gave `hash`. Two different inputs share
 * a hash once in 2^63. Padding that differs could only cost a miss. Never 0. */
uint64_t wtl_hash_words(uint64_t hash, const void *bytes, size_t size);

#endif

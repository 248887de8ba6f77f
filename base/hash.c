#include "base/hash.h"

#include <string.h>

/* SplitMix64's finaliser. */
static uint64_t mixed(uint64_t word)
{
    word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
    return word ^ word >> 31;
}

/* Each word is mixed with its place, apart from the others, so that none waits for the last. */
uint64_t wtl_hash_words(uint64_t hash, const void *bytes, size_t size)
{
    uint64_t place = mixed(hash);

    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word;

        memcpy(&word, (const char *)bytes + at, sizeof word);
        place += UINT64_C(0x9e3779b97f4a7c15);
        hash += mixed(word ^ place);
    }
    return hash | 1;
}

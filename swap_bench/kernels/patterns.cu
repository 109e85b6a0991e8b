// Writes and checks the patterns of src/pattern, byte for byte. Buffers are 16-byte aligned and of
// any length, and any grid of whole warps covers them. After a change, run scripts/build-ptx.

typedef unsigned long long u64;

namespace {

// Accesses that a thread has in flight. The launcher's TILE_BYTES follows it.
constexpr int kUnroll = 4;
constexpr unsigned kWarp = 32;

// 0x80 in each byte of `word` that is zero, and 0 in the others.
__device__ u64 zero_marks(u64 word) {
    constexpr u64 kLowBits = 0x7f7f7f7f7f7f7f7full;
    return ~(((word & kLowBits) + kLowBits) | word | kLowBits);
}

__device__ u64 rand_word(u64 key, u64 index) {
    u64 word = key + index * 0x9e3779b97f4a7c15ull;
    word ^= word >> 32;
    word += (word & 0xffffffffull) * 0xd6e8feb8ull;
    word ^= word >> 32;
    return word | zero_marks(word) >> 7;
}

template <bool kSeq>
__device__ u64 word_at(u64 key, u64 index) {
    return kSeq ? key + index : rand_word(key, index);
}

template <bool kSeq>
__device__ unsigned char byte_at(u64 key, u64 offset) {
    return static_cast<unsigned char>(word_at<kSeq>(key, offset / 8) >> (offset % 8 * 8));
}

__device__ bool owns_tail() {
    return blockIdx.x == 0 && threadIdx.x == 0;
}

// Calls visit(index, load(index)) for this thread's share of `count` vectors. A tile's loads are
// all issued before the first is used, which a read needs to fill the memory bus.
template <typename Load, typename Visit>
__device__ void for_each_vector(u64 count, Load load, Visit visit) {
    const u64 tile = static_cast<u64>(blockDim.x) * kUnroll;
    for (u64 first = blockIdx.x * tile + threadIdx.x; first < count; first += gridDim.x * tile) {
        if (first + (tile - blockDim.x) < count) {
            ulonglong2 vectors[kUnroll];
            for (int i = 0; i < kUnroll; i++) vectors[i] = load(first + i * blockDim.x);
            for (int i = 0; i < kUnroll; i++) visit(first + i * blockDim.x, vectors[i]);
        } else {
            for (u64 index = first; index < count; index += blockDim.x) visit(index, load(index));
        }
    }
}

template <bool kSeq>
__device__ void fill(unsigned char* data, u64 len, u64 key) {
    for_each_vector(
        len / 16,
        [=](u64 index) {
            return make_ulonglong2(word_at<kSeq>(key, 2 * index),
                                   word_at<kSeq>(key, 2 * index + 1));
        },
        [=](u64 index, ulonglong2 vector) { reinterpret_cast<ulonglong2*>(data)[index] = vector; });
    if (owns_tail()) {
        for (u64 offset = len / 16 * 16; offset < len; offset++) {
            data[offset] = byte_at<kSeq>(key, offset);
        }
    }
}

}  // namespace

struct Damage {
    u64 wrong_bytes;
    u64 zero_bytes;    // the wrong bytes that read as zero
    u64 first_offset;  // starts as the largest u64
};

namespace {

__device__ void compare(Damage& damage, u64 offset, u64 found, u64 expected) {
    const u64 wrong = zero_marks(found ^ expected) ^ 0x8080808080808080ull;
    if (wrong == 0) return;
    damage.wrong_bytes += __popcll(wrong);
    damage.zero_bytes += __popcll(wrong & zero_marks(found));
    const u64 first = offset + (__ffsll(wrong) - 1) / 8;
    if (first < damage.first_offset) damage.first_offset = first;
}

template <bool kSeq>
__device__ void check(const unsigned char* data, u64 len, u64 key, Damage* total) {
    Damage damage = {0, 0, ~0ull};
    for_each_vector(
        len / 16, [=](u64 index) { return reinterpret_cast<const ulonglong2*>(data)[index]; },
        [&](u64 index, ulonglong2 found) {
            const u64 low = word_at<kSeq>(key, 2 * index);
            const u64 high = word_at<kSeq>(key, 2 * index + 1);
            if (found.x == low && found.y == high) return;
            compare(damage, 16 * index, found.x, low);
            compare(damage, 16 * index + 8, found.y, high);
        });
    if (owns_tail()) {
        for (u64 offset = len / 16 * 16; offset < len; offset++) {
            compare(damage, offset, data[offset], byte_at<kSeq>(key, offset));
        }
    }
    if (damage.wrong_bytes == 0) return;
    atomicAdd(&total->wrong_bytes, damage.wrong_bytes);
    atomicAdd(&total->zero_bytes, damage.zero_bytes);
    atomicMin(&total->first_offset, damage.first_offset);
}

}  // namespace

extern "C" __global__ void fill_rand(unsigned char* data, u64 len, u64 key) {
    fill<false>(data, len, key);
}

extern "C" __global__ void fill_seq(unsigned char* data, u64 len, u64 key) {
    fill<true>(data, len, key);
}

extern "C" __global__ void verify(const unsigned char* data, u64 len, u64 key, unsigned seq,
                                  Damage* total) {
    if (seq) {
        check<true>(data, len, key, total);
    } else {
        check<false>(data, len, key, total);
    }
}

extern "C" __global__ void count_zero(const unsigned char* data, u64 len, u64* total) {
    u64 zeros = 0;
    for_each_vector(
        len / 16, [=](u64 index) { return reinterpret_cast<const ulonglong2*>(data)[index]; },
        [&](u64, ulonglong2 found) {
            zeros += __popcll(zero_marks(found.x) | zero_marks(found.y) >> 1);
        });
    if (owns_tail()) {
        for (u64 offset = len / 16 * 16; offset < len; offset++) zeros += data[offset] == 0;
    }
    // One atomic a warp, since on a cleared buffer one a thread takes far longer than the read.
    for (unsigned lanes = kWarp / 2; lanes > 0; lanes /= 2) {
        zeros += __shfl_down_sync(~0u, zeros, lanes);
    }
    if (threadIdx.x % kWarp == 0 && zeros != 0) atomicAdd(total, zeros);
}

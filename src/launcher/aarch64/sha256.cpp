// The three OpenSSL calls that the launcher makes, on ARMv8's SHA-256 instructions, which every Arm server has.
// The cross-built launcher links these because its toolchain has no static OpenSSL.
#include <arm_neon.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace {

/// FIPS 180-4's constants: the first 32 bits of the fractions of the roots of the first primes.
template <std::size_t Count>
constexpr std::array<std::uint32_t, Count> root_fractions(int degree) {
  std::array<std::uint32_t, Count> fractions{};
  for (std::size_t found = 0, number = 2; found < Count; ++number) {
    std::size_t divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor == number)
      fractions[found++] = static_cast<std::uint64_t>(std::ldexp(std::pow(number, 1.0L / degree), 32));
  }
  return fractions;
}

constexpr auto initial_state = root_fractions<8>(2);
constexpr auto round_constants = root_fractions<64>(3);
constexpr std::size_t block_size = 64;

void compress(SHA256_CTX& context, const std::uint8_t* block) {
  std::array<uint32x4_t, 4> schedule{};
  for (std::size_t i = 0; i < 4; ++i) schedule[i] = vreinterpretq_u32_u8(vrev32q_u8(vld1q_u8(block + (16 * i))));
  uint32x4_t abcd = vld1q_u32(context.h);
  uint32x4_t efgh = vld1q_u32(context.h + 4);
#pragma GCC unroll 16
  for (std::size_t i = 0; i < 16; ++i) {
    uint32x4_t& words = schedule[i % 4];
    const uint32x4_t input = vaddq_u32(words, vld1q_u32(&round_constants[4 * i]));
    const uint32x4_t before = abcd;
    abcd = vsha256hq_u32(abcd, efgh, input);
    efgh = vsha256h2q_u32(efgh, before, input);
    words =
        vsha256su1q_u32(vsha256su0q_u32(words, schedule[(i + 1) % 4]), schedule[(i + 2) % 4], schedule[(i + 3) % 4]);
  }
  vst1q_u32(context.h, vaddq_u32(abcd, vld1q_u32(context.h)));
  vst1q_u32(context.h + 4, vaddq_u32(efgh, vld1q_u32(context.h + 4)));
}

}  // namespace

// Nl counts whole blocks, and num the bytes that wait in data.
int SHA256_Init(SHA256_CTX* context) {
  *context = {};
  std::ranges::copy(initial_state, context->h);
  return 1;
}

int SHA256_Update(SHA256_CTX* context, const void* data, std::size_t size) {
  auto* waiting = reinterpret_cast<std::uint8_t*>(context->data);
  for (const auto* bytes = static_cast<const std::uint8_t*>(data); size > 0;) {
    const std::size_t taken = std::min(size, block_size - context->num);
    if (taken < block_size) std::memcpy(waiting + context->num, bytes, taken);
    context->num = (context->num + taken) % block_size;
    if (context->num == 0) {
      compress(*context, taken < block_size ? waiting : bytes);
      ++context->Nl;
    }
    bytes += taken;
    size -= taken;
  }
  return 1;
}

int SHA256_Final(unsigned char* digest, SHA256_CTX* context) {
  const std::uint64_t bits = std::byteswap(((context->Nl * block_size) + context->num) * 8);
  const std::array<std::uint8_t, block_size> padding{0x80};
  SHA256_Update(context, padding.data(), ((block_size + 55 - context->num) % block_size) + 1);
  SHA256_Update(context, &bits, sizeof bits);
  for (std::size_t i = 0; i < 2; ++i)
    vst1q_u8(digest + (16 * i), vrev32q_u8(vreinterpretq_u8_u32(vld1q_u32(context->h + (4 * i)))));
  return 1;
}

#include "codec/puffin.h"

#include <gmock/gmock.h>

#include "base/random.h"
#include "codec/compression.h"
#include "codec/deletion_vector.h"
#include "support/errors.h"

namespace tarn::codec {
namespace {

using namespace std::string_literals;
using test::ThrowsError;

// A blob with the right length and checksum around `bitmaps`.
std::string Framed(const std::string& bitmaps) {
  const auto big_endian = [](size_t n) {
    return std::string{static_cast<char>(n >> 24), static_cast<char>(n >> 16),
                       static_cast<char>(n >> 8), static_cast<char>(n)};
  };
  const std::string body = "\xD1\xD3\x39\x64" + bitmaps;
  return big_endian(body.size()) + body + big_endian(Crc32(body));
}

// A key, and a bitmap with one array of two values.
std::string Bitmap(char key, char first, char second) {
  return key + "\0\0\0"s + "\x3A\x30\0\0\1\0\0\0\0\0\1\0\x10\0\0\0"s + first + '\0' + second + '\0';
}

std::string Count(char count) { return count + std::string(7, '\0'); }

TEST(DeletionVector, HasTheBytesThatTheSpecificationGives) {
  const roaring::Roaring64Map positions{1, 3, (uint64_t{2} << 32) + 5, (uint64_t{2} << 32) + 7};
  const std::string blob = Framed(Count(2) + Bitmap(0, 1, 3) + Bitmap(2, 5, 7));
  EXPECT_EQ(EncodeDeletionVector(positions), blob);
  EXPECT_EQ(DecodeDeletionVector(blob), positions);
  EXPECT_TRUE(DecodeDeletionVector(Framed(Count(0))).isEmpty());
}

TEST(DeletionVector, AnUnsoundBitmapIsRefusedDespiteItsChecksum) {
  for (const std::string& bitmaps :
       {Count(1) + Bitmap(0, 3, 1), Count(2) + Bitmap(1, 1, 3) + Bitmap(1, 5, 7),
        Count(2) + Bitmap(0, 1, 3), Count(1) + Bitmap(0, 1, 3) + "x", std::string(8, '\xFF'),
        Count(1) + Bitmap(0, 1, 3).replace(3, 1, "\x80")}) {
    EXPECT_THAT([&] { DecodeDeletionVector(Framed(bitmaps)); }, ThrowsError(Code::kCorrupt));
  }
}

TEST(Puffin, AFooterListsItsBlobsAndNoneOutsideTheFile) {
  const PuffinBlob blob{.type = "t", .fields = {1}, .range = {4, 3}, .properties = {{"a", "b"}}};
  const std::string footer = EncodePuffinFooter({blob});
  EXPECT_THAT(ListPuffinBlobs("PFA1abc" + footer), testing::Optional(testing::ElementsAre(blob)));
  EXPECT_THAT([&] { ListPuffinBlobs("PFA1ab" + footer); }, ThrowsError(Code::kCorrupt, "outside"));
  EXPECT_THAT([&] { ListPuffinBlobs("PFA1" + footer.substr(6)); }, ThrowsError(Code::kCorrupt));
}

TEST(DeletionVector, GivesABitForEachPositionOfEveryKindOfContainer) {
  EXPECT_TRUE(ToBits({}).empty());
  Random random(1);
  for (const uint64_t last : {0, 63, 64, 65'535, 65'536, 131'072, 150'000, 150'016}) {
    for (const uint64_t one_in : {1, 2, 100}) {  // Runs, bitsets and arrays.
      roaring::Roaring64Map positions{last};
      for (uint64_t i = 0; i < last; ++i) {
        if (random.Next() % one_in == 0) positions.add(i);
      }
      positions.runOptimize();
      const std::vector<uint8_t> bits = ToBits(positions);
      roaring::Roaring64Map found;
      for (uint64_t i = 0; i < bits.size() * 8; ++i) {
        if (((bits[i / 8] >> (i % 8)) & 1) != 0) found.add(i);
      }
      EXPECT_TRUE(found == positions) << last << " " << one_in;
    }
  }
}

}  // namespace
}  // namespace tarn::codec

#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "codec/avro_decoder.h"
#include "iceberg/metadata.h"
#include "table/literal.h"

namespace tarn::iceberg {

// Reads the partition tuples of one manifest, in the order of the spec's fields.
class PartitionDecoder {
 public:
  PartitionDecoder(const Metadata& metadata, const PartitionSpec& spec);

  size_t size() const { return schema_.fields.size(); }
  bool has_fixed() const;
  // Iceberg Java 1.11 puts a length before a value of the type fixed, where Avro has none.
  void ExpectFixedLengths(bool expect) { fixed_lengths_ = expect; }
  void Read(codec::AvroDecoder& in, const codec::AvroType& record,
            std::vector<table::Literal>& values);

 private:
  void Match(const codec::AvroType& record);
  table::Literal ReadValue(codec::AvroDecoder& in, const codec::AvroType& stored, size_t at) const;

  table::Schema schema_;
  std::vector<bool> typed_;  // False where the type of the values is not known.
  bool fixed_lengths_ = false;
  const codec::AvroType* matched_ = nullptr;
  std::vector<std::optional<size_t>> positions_;  // In the spec, of each stored field.
};

}  // namespace tarn::iceberg

-- For test_files_clickhouse.py, one to a line. `@` stands for the bucket's URL, and KEYS for its keys.
SELECT * FROM s3('@/named.csv', KEYS)
SELECT * FROM s3('@/named.csv', KEYS, CSVWithNames)
SELECT * FROM s3('@/named.csv', KEYS, 'CSVWithNames', 'name Nullable(String), id UInt64')
SELECT * FROM s3('@/named.csv', KEYS, 'CSV', 'id Int8, name Nullable(String), price Nullable(Decimal(9, 2)), day Nullable(Date)')
SELECT * FROM s3('@/named.csv', KEYS, 'auto', 'auto', 'auto')
SELECT * FROM s3('@/named.csv', KEYS, format = 'CSVWithNames', structure = 'id Int32')
SELECT * FROM s3('@/named.csv', KEYS, headers('x-trace' = 'abc'))
SELECT * FROM s3('@/named.csv', headers('x-trace' = 'abc'), KEYS, 'CSVWithNames')
SELECT * FROM gcs('@/named.csv', KEYS)
SELECT c1, c2, c3 FROM s3('@/bare.csv', KEYS)
SELECT toYYYYMM(t), count() FROM s3('@/bare.csv', KEYS, CSV, 'n UInt8, s String, t DateTime') GROUP BY 1
SELECT * FROM s3('@/named.tsv', KEYS)
SELECT * FROM s3('@/named.tsv', KEYS, TSVWithNames)
SELECT * FROM s3('@/named.tsv', KEYS, 'TabSeparatedWithNames', 'note Nullable(String)')
SELECT * FROM s3('@/bare.tsv', KEYS, TabSeparated)
SELECT * FROM s3('@/bare.tsv', KEYS, TSV, 'n Int64, l Array(UInt8)')
SELECT * FROM s3('@/semi.txt', KEYS, CSVWithNames) SETTINGS format_csv_delimiter = ';'
SELECT * FROM s3('@/types.csv', KEYS, CSVWithNamesAndTypes)
SELECT * FROM s3('@/named.csv', KEYS, CSV) SETTINGS input_format_csv_skip_first_lines = 1
SELECT * FROM s3('@/events.jsonl', KEYS)
SELECT n, user.name, tags[1] = 'a' FROM s3('@/events.jsonl', KEYS, JSONEachRow) WHERE n = 1
SELECT * FROM s3('@/events.jsonl', KEYS, JSONEachRow, 'ts DateTime, n UInt64')
SELECT * FROM s3('@/events.jsonl', KEYS, JSONEachRow, 'user String, absent Nullable(Int32)')
SELECT * FROM s3('@/events.jsonl', KEYS, JSONEachRow, 'user Map(String, String)')
SELECT * FROM s3('@/array.json', KEYS, JSONEachRow)
SELECT * FROM s3('@/t.parquet', KEYS)
SELECT * FROM s3('@/no_extension', KEYS)
SELECT name FROM s3('@/t.parquet', KEYS, Parquet) WHERE id > 1 AND big < 0
SELECT * FROM s3('@/t.parquet', KEYS, Parquet, 'big Nullable(String), id Float64')
SELECT count(), sum(id), uniqExact(name) FROM s3('@/t.parquet', KEYS)
SELECT * FROM s3('@/unsigned.parquet', KEYS)
SELECT * FROM s3('@/t.orc', KEYS)
SELECT * FROM s3('@/t.avro', KEYS)
SELECT * FROM s3('@/z/a.csv.gz', KEYS)
SELECT * FROM s3('@/z/a.csv.xz', KEYS)
SELECT * FROM s3('@/z/a.csv.zst', KEYS)
SELECT * FROM s3('@/z/a.csv.lz4', KEYS)
SELECT * FROM s3('@/z/hidden', KEYS, JSONEachRow, 'n UInt64', 'gzip')
SELECT _file, count() FROM s3('@/z/a.csv.*', KEYS, CSVWithNames) GROUP BY _file
SELECT a, b, c FROM s3('@/u/*.jsonl', KEYS) SETTINGS schema_inference_mode = 'union'
SELECT _file, * FROM s3('@/e/*.csv', KEYS)
SELECT * FROM s3('@/none/*.csv', KEYS, CSV, 'n Int32')
SELECT _path, _file, _size, _time, _etag FROM s3('@/g/0?.csv', KEYS)
SELECT * FROM s3('@/g/*.csv', KEYS)
SELECT * FROM s3('@/g/**.csv', KEYS)
SELECT * FROM s3('@/g/**/*.csv', KEYS)
SELECT * FROM s3('@/g/*/*.csv', KEYS)
SELECT * FROM s3('@/g/{01,11}.csv', KEYS)
SELECT * FROM s3('@/g/{08..11}.csv', KEYS)
SELECT * FROM s3('@/g/{12..10}.csv', KEYS)
SELECT * FROM s3('@/g/{a,b}/*.csv', KEYS)
SELECT * FROM s3('@/g/*.csv', KEYS) WHERE _file LIKE '1%'
SELECT * FROM s3('@/g/**.csv', KEYS) WHERE _path LIKE '%/b/%'
SELECT _file, * FROM s3('@/odd/*', KEYS, CSV)
SELECT * FROM s3('@/odd/a%20b.csv', KEYS)
SELECT * FROM s3('@/odd/[x].cs?', KEYS, CSV)
SELECT * FROM s3('@/h/**.parquet', KEYS)
SELECT v FROM s3('@/h/year=*/month=*/*.parquet', KEYS) WHERE year = 2026 AND month > 1 SETTINGS use_hive_partitioning = 1
SELECT year, max(v) FROM s3('@/h/**.parquet', KEYS) WHERE month IN (1, 11) GROUP BY year
SELECT * FROM s3('@/h/**.parquet', KEYS) SETTINGS use_hive_partitioning = 0
SELECT * FROM s3('@/d/**.csv', KEYS, CSVWithNames) WHERE dt = '2026-01-02' AND city != 'Oslo'
SELECT a.id, b.name FROM s3('@/named.csv', KEYS) AS a JOIN s3('@/t.parquet', KEYS) AS b ON a.id = b.id

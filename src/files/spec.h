#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "files/options.h"
#include "storage/disk_cache.h"
#include "storage/env.h"
#include "storage/file_store.h"
#include "table/schema.h"

namespace tarn::files {

class Batch;

// A set of files, and how to read them.
struct Spec {
  struct Location {
    std::string base;     // A folder's URL, with its slash.
    std::string pattern;  // A Glob, for what follows it.
  };

  storage::Env env;
  std::shared_ptr<storage::FileStore> store;
  storage::DiskCache* cache = nullptr;
  std::stop_token stop;

  // The first that has a file counts: a % in a URL may or may not start an escape.
  std::vector<Location> spellings;
  Options options;
  std::vector<table::Field> structure;      // With no ids. Empty: it is inferred.
  bool hive = true;                         // Folders such as `year=2026` give columns.
  std::vector<std::string> folder_columns;  // Unless it is empty, only these.
  // Of a stored table: it has just the columns of its structure, is empty while its one file is
  // absent, and takes in that file's numbered successors.
  bool stored = false;
  std::shared_ptr<Batch> batch;  // Unless it is null, such a table has just these files.
};

// `x.csv.gz` with `infix` ".1" is `x.1.csv.gz`.
std::string WithInfix(const std::string& url, const std::string& infix);

// `bucket/key`, or an absolute path.
std::string PathOf(const std::string& url);

}  // namespace tarn::files

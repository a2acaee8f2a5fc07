#include "dynamic/target.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "engine/names.h"

namespace tarn::dynamic {
namespace {

using table::Field;

constexpr const char* kRemedy =
    "undo the change of its input, or use CREATE OR REPLACE DYNAMIC TABLE";

const Field* FindByName(const std::vector<Field>& fields, const std::string& name) {
  const auto found = std::ranges::find(fields, ToLower(name),
                                       [](const Field& field) { return ToLower(field.name); });
  return found == fields.end() ? nullptr : &*found;
}

bool Widens(const table::Type& from, const table::Type& to) {
  using enum table::TypeKind;
  return (from.kind == kInt && to.kind == kLong) || (from.kind == kFloat && to.kind == kDouble) ||
         (from.kind == kDecimal && to.kind == kDecimal && from.scale == to.scale &&
          from.precision < to.precision);
}

// A table with its columns renamed and reordered, so that none hides `_file` or `_pos`.
class Renamed final : public table::Table {
 public:
  Renamed(std::shared_ptr<const table::Table> table, table::Schema schema)
      : table_(std::move(table)), schema_(std::move(schema)) {}

  const table::Schema& schema() const override { return schema_; }
  std::string Identity() const override { return "renamed " + table_->Identity(); }
  std::optional<int64_t> EstimateRows() const override { return table_->EstimateRows(); }
  std::vector<table::ScanTask> PlanScan(const table::Predicate& filter) const override {
    return table_->PlanScan(filter);
  }

 private:
  std::shared_ptr<const table::Table> table_;
  table::Schema schema_;
};

}  // namespace

std::vector<iceberg::Alteration> Fit(const table::Schema& schema,
                                     const std::vector<Field>& columns) {
  for (const Field& field : schema.fields) {
    if (FindByName(columns, field.name) != nullptr) continue;
    throw Error(Code::kInvalid, "its query no longer gives the column {}; {}", field.name, kRemedy);
  }
  std::vector<iceberg::Alteration> alterations;
  iceberg::ColumnPlace place;
  for (const Field& column : columns) {
    if (FindByName(columns, column.name) != &column) {
      throw Error(Code::kInvalid, "its query now gives the column {} twice; {}", column.name,
                  kRemedy);
    }
    const Field* field = FindByName(schema.fields, column.name);
    if (field == nullptr) {
      alterations.emplace_back(iceberg::AddColumn{.field = column, .place = place});
    } else if (Widens(field->type, column.type)) {
      alterations.emplace_back(iceberg::AlterColumn{.column = {field->name}, .type = column.type});
    } else if (engine::TypeName(field->type) != engine::TypeName(column.type) &&
               !Widens(column.type, field->type)) {
      throw Error(Code::kInvalid, "its query now gives the column {} as {}, and not {}; {}",
                  field->name, engine::TypeName(column.type), engine::TypeName(field->type),
                  kRemedy);
    }
    place.after = column.name;
  }
  return alterations;
}

Target::Target(Workbench& bench, catalog::Transaction& transaction, dml::ChangeOptions options,
               const std::vector<Field>& columns)
    : bench_(bench), change_(dml::StartChange(transaction, std::move(options))) {
  const std::shared_ptr<const table::Table> table = change_->Target();
  table::Schema renamed{.fields = columns};
  for (const Field& field : table->schema().fields) {
    const auto source = static_cast<size_t>(FindByName(columns, field.name) - columns.data());
    sources_.push_back(source);
    renamed.fields.at(source) = field;
    renamed.fields[source].name = Format("c{}", source);
  }
  for (const Field& field : renamed.fields) types_.push_back(field.type);
  name_ = bench.Offer(engine::StoredTable{std::make_shared<Renamed>(table, std::move(renamed))});
}

std::string Target::stored() const { return "FROM " + name_; }

int64_t Target::stored_rows() const { return change_->Target()->EstimateRows().value_or(0); }

void Target::Insert(const std::string& rows) {
  bench_.Insert(Format("SELECT {} FROM (\n{}\n) r({})",
                       Each(sources_.size(), [&](size_t i) { return Format("c{}", sources_[i]); }),
                       rows, Each(sources_.size(), [](size_t i) { return Format("c{}", i); })),
                change_);
}

void Target::Apply(const Delta& delta) {
  if (delta.empty()) return;
  if (delta.minus.empty()) return Insert(UnionAll(delta.plus));
  const std::string casts = Each(types_.size(), [&](size_t i) {
    return Format("CAST(r.c{0} AS {1}) AS c{0}", i, engine::TypeName(types_[i]));
  });
  Delta typed = delta;
  for (std::vector<std::string>* side : {&typed.plus, &typed.minus}) {
    for (std::string& rows : *side) rows = Format("SELECT {} FROM ({}) r", casts, rows);
  }
  const Net net(bench_, typed, types_);
  if (net.removed > 0) Delete(net);
  if (net.added > 0) return Insert(UnionAll(net.delta().plus));
  if (net.removed > 0) change_->Finish();
}

void Target::Delete(const Net& net) {
  std::vector<bool> nested;
  nested.reserve(types_.size());
  for (const table::Type& type : types_) nested.push_back(type.nested());
  const Keys gone(bench_, Format("FROM {} WHERE w < 0", net.table), nested);
  std::vector<size_t> places(types_.size());
  std::iota(places.begin(), places.end(), 0);
  const std::string nuances = Each(
      types_.size(),
      [&](size_t i) {
        const std::string ours = Nuance(Format("r.c{}", i), types_[i]);
        if (ours.empty()) return ours;
        return Format("{} IS NOT DISTINCT FROM {}", ours, Nuance(Format("k.c{}", i), types_[i]));
      },
      " AND ");
  int64_t deleted = 0;
  bench_.Run(Format("SELECT r._file, r._pos FROM {} r JOIN {} k {} QUALIFY row_number() OVER "
                    "(PARTITION BY k.rowid) <= -k.w",
                    name_, gone.table(), gone.Clauses(places, nuances)),
             [&](Workbench::Cells cells) {
               const int64_t position = std::stoll(std::string(cells[1].value()));
               bool repeated = false;
               change_->Delete(cells[0].value(), {&position, 1}, {&repeated, 1});
               deleted += repeated ? 0 : 1;
             });
  if (deleted != net.removed) throw NeedsFull{"its rows were not those that its inputs had given"};
}

}  // namespace tarn::dynamic

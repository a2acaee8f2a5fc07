#pragma once

#include "dialect/commands.h"
#include "sql/context.h"

// Runs Tarn's own statements. What they stage, the caller commits.
namespace tarn::sql {

// table_commands.cc
void Execute(Context& context, const dialect::CreateTable& create);
void Execute(Context& context, const dialect::AlterTable& alter);

// files/commands.cc
void Execute(Context& context, const dialect::Export& command);
void CreateFileTable(Context& context, const dialect::CreateTable& create, const TableName& name);

// queues/commands.cc
void Execute(Context& context, const dialect::AlterQueue& alter);

// name_commands.cc
void Execute(Context& context, const dialect::CreateNamespace& create);
void Execute(Context& context, const dialect::DropNamespace& drop);
void Execute(Context& context, const dialect::Rename& rename);
void Execute(Context& context, const dialect::Drop& drop);

// definition_commands.cc
void Execute(Context& context, const dialect::CreateView& create);
void Execute(Context& context, const dialect::CreateCollection& create);
void Execute(Context& context, const dialect::AlterCollection& alter);
void Execute(Context& context, const dialect::DropCollection& drop);

// mirror_commands.cc
void Execute(Context& context, const dialect::CreateMirror& create);
void Execute(Context& context, const dialect::AlterMirror& alter);
void Execute(Context& context, const dialect::ResyncTable& resync);
void Execute(Context& context, const dialect::VerifyMirror& verify);
void Execute(Context& context, const dialect::DropMirror& drop);

void Execute(Context& context, const dialect::Show& show);  // show.cc
void Execute(Context& context, const dialect::Call& call);  // procedures.cc

}  // namespace tarn::sql

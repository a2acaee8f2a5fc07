#include "source/connector.h"

#include "source/mysql/mysql_source.h"
#include "source/postgres/postgres_source.h"

namespace tarn::source {

std::unique_ptr<Connector> MakeConnector(const std::string& url) {
  return url.starts_with("mysql://") ? mysql::MakeConnector(url) : postgres::MakeConnector(url);
}

}  // namespace tarn::source

#pragma once

#include <mysql.h>

#include <functional>
#include <xatm/branch.hpp>

namespace xatm {

/// Lends a MySQL or MariaDB branch's own connection to `work`, for existing code.
///
/// Read every result, and do not keep, close or reset the handle, turn on reconnection, or send
/// XA statements. On return xatm checks that the branch is intact. An error from the server dooms
/// the transaction even if `work` ignores it, unless the loan is inside Branch::savepoint().
void with_mysql(const Branch& branch, const std::function<void(MYSQL*)>& work);

}  // namespace xatm

#pragma once

#include <xatm/branch.hpp>

namespace xatm::test {

/// Commits a PostgreSQL branch by itself, as only a borrower who takes away its guard can.
void commit_on_loan(const Branch& branch);

/// Writes to the MyISAM table "note" on a lent handle, where xatm cannot see it coming.
void write_note_on_loan(const Branch& branch);

}  // namespace xatm::test

#pragma once

/// @file
/// Everything a job needs. The drivers' own handles are lent by <xatm/mysql.hpp> and
/// <xatm/postgres.hpp>, which this header leaves out.

#include <xatm/batch.hpp>
#include <xatm/branch.hpp>
#include <xatm/config.hpp>
#include <xatm/error.hpp>
#include <xatm/event.hpp>
#include <xatm/file.hpp>
#include <xatm/manager.hpp>
#include <xatm/metrics.hpp>
#include <xatm/resource.hpp>
#include <xatm/result.hpp>
#include <xatm/transaction.hpp>
#include <xatm/value.hpp>

// Holds the C API to the reference, for calls that may or may not be valid.
#pragma once

#include <string>

#include "c_api/c_call.h"

namespace strew::test {

struct CSetting {
  int workers = 1;
  ThreadPool* pool = nullptr;
  int misalignment = 0;        ///< Of the workspace.
  double workspace_share = 1;  ///< Of what the query asks for.
};

struct CVerdict {
  StrewStatus status = STREW_OK;  ///< The first that is not STREW_OK.
  std::string fault = {};         ///< Empty if the library kept its promises.
};

/// Makes the Groups, queries without any data, and runs in a workspace full of junk. What succeeds
/// must equal the reference, and what fails must change nothing. A call whose query succeeds may
/// fail only for a bad index, an overlap or a short workspace.
CVerdict try_from_c(const Call& call, const CSetting& setting = {});

/// Whether an output shares a block of memory with another array.
bool shares_memory(const Call& call);

/// What is wrong with the accessors of `groups`, which were made from these; empty if nothing.
std::string judge_groups(const StrewGroups* groups, const ConstView& array, const Grouped& grouped);

}  // namespace strew::test

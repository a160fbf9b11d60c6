// Holds the library to the reference.
#pragma once

#include <string>
#include <vector>

#include "support/array.h"
#include "support/call.h"
#include "support/reference.h"

namespace strew::test {

/// A copy of all the memory behind a call's arrays.
class Snapshot {
 public:
  explicit Snapshot(const Call& call);

  /// Whether every byte is as it was, those between the elements too.
  bool is_intact() const;

 private:
  std::vector<Array> arrays_;
  std::vector<Bytes> blocks_;
};

/// A valid call and its right answer, to be run any number of times.
class Trial {
 public:
  /// With the reference's answer.
  explicit Trial(const Call& call);
  Trial(Call call, Answer expected);

  const Call& call() const { return call_; }

  /// What is wrong with the call that just gave `result` and returned `positions`: their bits, or a
  /// write outside `out` and `arg_out`. Empty if nothing. Puts those two back as they were. For a
  /// call that ran on copies of the arrays, first copy each storage() back, and pass `out` and
  /// `arg_out` or else CPU copies.
  std::string judge(const ConstView& result,
                    const std::optional<ConstView>& positions = std::nullopt) const;
  std::string judge(const Result& result) const { return judge(result, result.positions); }

  /// Calls the library and judges the result.
  std::string run(const Context& context) const { return judge(invoke(call_, context)); }

 private:
  Call call_;
  Answer expected_;
  Snapshot before_;
  Bytes out_before_;
  Bytes arg_out_before_;
};

}  // namespace strew::test

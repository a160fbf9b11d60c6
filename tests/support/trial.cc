#include "support/trial.h"

#include <cstring>
#include <utility>

namespace strew::test {

Snapshot::Snapshot(const Call& call) : arrays_(call.arrays()) {
  for (const Array& array : arrays_) {
    blocks_.emplace_back(array.storage().begin(), array.storage().end());
  }
}

bool Snapshot::is_intact() const {
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    const Bytes& block = blocks_[i];
    if (std::memcmp(arrays_[i].storage().data(), block.data(), block.size()) != 0) return false;
  }
  return true;
}

Trial::Trial(const Call& call) : Trial(call, reference(call)) {}

Trial::Trial(Call call, Answer expected)
    : call_(std::move(call)),
      expected_(std::move(expected)),
      before_(call_),
      out_before_(call_.out ? pack(*call_.out) : Bytes{}),
      arg_out_before_(call_.arg_out ? pack(*call_.arg_out) : Bytes{}) {}

std::string Trial::judge(const ConstView& result, const std::optional<ConstView>& positions) const {
  const bool copies_bytes = call_.reduction() == Reduce::kUpdate;
  std::string fault = difference(result, expected_, copies_bytes ? Nans::kByBits : Nans::kAllEqual);
  if (call_.return_arg && !positions) {
    fault += " [no positions were returned]";
  } else if (call_.asks_for_positions()) {
    const ConstView found = positions ? *positions : ConstView(*call_.arg_out);
    const std::string wrong = difference(found, expected_.positions.value());
    if (!wrong.empty()) fault += " [positions: " + wrong + "]";
    if (call_.arg_out && found.data() != call_.arg_out->data()) {
      fault += " [the positions are not `arg_out`]";
    }
  }
  if (call_.out) {
    if (result.data() != call_.out->data()) fault += " [the result is not `out`]";
    call_.out->assign(out_before_);
  }
  if (call_.arg_out) call_.arg_out->assign(arg_out_before_);
  if (!before_.is_intact()) fault += " [memory outside the result was written]";
  return fault;
}

}  // namespace strew::test

#include "support/trial.h"

#include <cstring>
#include <utility>

#include "support/reference.h"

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

Trial::Trial(Call call, Array expected)
    : call_(std::move(call)),
      expected_(std::move(expected)),
      before_(call_),
      out_before_(call_.out ? pack(*call_.out) : Bytes{}) {}

std::string Trial::judge(const ConstView& result) const {
  const bool copies_bytes = call_.op == Operator::kUpdate || call_.op == Operator::kGatherNd;
  std::string fault = difference(result, expected_, copies_bytes ? Nans::kByBits : Nans::kAllEqual);
  if (call_.out) {
    if (result.data() != call_.out->data()) fault += " [the result is not `out`]";
    call_.out->assign(out_before_);
  }
  if (!before_.is_intact()) fault += " [memory outside the result was written]";
  return fault;
}

}  // namespace strew::test

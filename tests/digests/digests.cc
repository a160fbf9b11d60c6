// One digest per operator, of its results on fixed cases, which every build must meet.
//
//   digests         prints those of the reference
//   digests FILE    checks the reference, and the library on each instruction set, against FILE
#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>

#include "support/case.h"
#include "support/elements.h"
#include "support/pools.h"
#include "support/reference.h"
#include "support/setting.h"

namespace strew::test {
namespace {

/// FNV-1a of the elements, with all NaNs alike.
class Digest {
 public:
  void add(const ConstView& array) {
    const DType part = part_of(array.dtype());
    const int step = item_size(part);
    Bytes bytes = pack(array);
    for (std::size_t at = 0; at < bytes.size(); at += step) {
      if (std::isnan(read_number(part, &bytes[at]))) write_integer(part, &bytes[at], -1);
    }
    for (const std::byte byte : bytes)
      hash_ = (hash_ ^ static_cast<std::uint64_t>(byte)) * 0x100000001b3;
  }

  /// A Result or an Answer.
  template <class Values>
  void add_with_positions(const Values& values) {
    add(values);
    if (values.positions) add(*values.positions);
  }

  std::string text() const {
    std::ostringstream stream;
    stream << std::hex << std::setfill('0') << std::setw(16) << hash_;
    return stream.str();
  }

 private:
  std::uint64_t hash_ = 0xcbf29ce484222325;
};

/// Every dtype at widths around the vectors, with long rows, subnormals and NaNs; then anything.
std::vector<Case> cases_of(Operator op) {
  const std::vector<Case> shapes = {
      {.entries = 700, .rows = 30, .columns = 5, .spread = Spread::kHot},
      {.entries = 2500, .rows = 40, .columns = 1, .spread = Spread::kZipf, .order = Order::kSorted},
      {.entries = 40, .rows = 9, .columns = 150, .weights = Weights::kPerHead},
      {.entries = 90, .rows = 40, .columns = 19, .weights = Weights::kPerEntry}};
  std::vector<Case> cases = in_every_dtype(op, shapes);
  Random random(static_cast<int>(op));
  for (const DType dtype : kFloatDTypes) {
    for (const Values values : {Values::kCancelling, Values::kTiny, Values::kSpecial}) {
      cases.push_back(with_random_options({.op = op,
                                           .dtype = dtype,
                                           .entries = 100,
                                           .rows = 30,
                                           .columns = random.pick({1, 3, 37}),
                                           .values = values,
                                           .seed = random.bits()}));
    }
  }
  for (int round = 0; round < 20; ++round) {
    Case recipe = random_case(random.bits(), 5000);
    recipe.op = op;
    cases.push_back(with_random_options(recipe));
  }
  for (Case& recipe : cases) {
    // The calls then leave their inputs alone, and can be repeated.
    recipe.destination = Destination::kFresh;
    recipe.positions = std::min(recipe.positions, Positions::kReturned);
  }
  return cases;
}

/// By who computed them. The library does so with one worker, and with three under any planning.
std::map<std::string, Digest> digests_of(Operator op, const std::vector<Isa>& isas) {
  std::map<std::string, Digest> digests;
  Random random(0);
  ShuffledPool pool;
  for (const Case& recipe : cases_of(op)) {
    const Call call = build(recipe);
    digests["the reference"].add_with_positions(reference(call));
    for (const Isa isa : isas) {
      for (Setting setting :
           {Setting{}, random.pick(every_planning(3, random.up_to(Caches::kTiny)))}) {
        setting.isa = isa;
        const std::string who =
            std::string(name(isa)) + (setting.workers == 1 ? "" : " on three workers");
        Context context = setting.context();
        context.pool = &pool;
        digests[who].add_with_positions(invoke(call, context));
      }
    }
  }
  return digests;
}

void print_digests() {
  for (const Operator op : kAllOperators) {
    std::cout << digests_of(op, {}).begin()->second.text() << ' ' << name(op) << '\n';
  }
}

bool meets_digests(const char* path) {
  std::map<std::string, std::string> expected;
  std::ifstream file(path);
  for (std::string digest, op; file >> digest >> op;) expected[op] = digest;
  bool all_met = true;
  for (const Operator op : kAllOperators) {
    for (const auto& [who, digest] : digests_of(op, available_isas())) {
      if (digest.text() == expected[std::string(name(op))]) continue;
      std::cout << name(op) << ": " << who << " gives " << digest.text() << '\n';
      all_met = false;
    }
  }
  std::cout << (all_met ? "All digests are met" : "Some digests are not met") << " with compiler "
            << __VERSION__ << " on";
  for (const Isa isa : available_isas()) std::cout << ' ' << name(isa);
  std::cout << '\n';
  return all_met;
}

}  // namespace
}  // namespace strew::test

int main(int argc, char** argv) {
  if (argc > 1) return strew::test::meets_digests(argv[1]) ? 0 : 1;
  strew::test::print_digests();
}

// What calls ask of the device, which only the host's stand-in can count.
#include "cuda/host/host_queue.h"
#include "cuda/on_device.h"

namespace strew::test {
namespace {

/// Of the call alone, with its Groups made beforehand.
Tally tally_of(Case recipe) {
  recipe.entries = 9000;
  recipe.rows = recipe.source_rows = 700;
  const Trial trial(build(recipe));
  const DeviceCall call(trial.call());
  const ReadyCall ready = call.ready();
  HostQueue::tally = {};
  EXPECT_EQ(call.judge(trial, ready.invoke()), "") << to_string(recipe);
  return HostQueue::tally;
}

TEST(GpuTally, GroupsNeedNoCheckAndNoSort) {
  for (const Operator op : kAllOperators) {
    if (is_elementwise(op)) continue;
    const Tally tally = tally_of({.op = op,
                                  .index_form = Form::kIds,
                                  .id_form = Form::kIds,
                                  .positions = Positions::kReturned});
    EXPECT_EQ(tally.waits, 0) << name(op);
    EXPECT_EQ(tally.sorted_tiles, 0) << name(op);
  }
}

TEST(GpuTally, GroupsAreSortedAgainOnlyIfAnIndexIsDropped) {
  Case recipe = {.op = Operator::kSparseMean, .id_form = Form::kIds};
  const Tally checked = tally_of(recipe);
  EXPECT_EQ(checked.waits, 1);
  EXPECT_EQ(checked.sorted_tiles, 0);

  recipe.bounds = Bounds::kDrop;
  const Tally unchecked = tally_of(recipe);
  EXPECT_EQ(unchecked.waits, 0);
  EXPECT_EQ(unchecked.sorted_tiles, 0);

  recipe.strays = true;
  EXPECT_GT(tally_of(recipe).sorted_tiles, 0);
}

TEST(GpuTally, ShortRowsOfGroupsTakeOneLaunch) {
  for (const Operator op : {Operator::kSegmentSum, Operator::kSegmentMax, Operator::kSoftmax}) {
    for (const int axis : {0, 1, 2}) {
      const Tally tally = tally_of({.op = op,
                                    .row_rank = 2,
                                    .axis = axis,
                                    .id_form = Form::kIds,
                                    .positions = Positions::kReturned});
      EXPECT_EQ(tally.launches, 1) << name(op) << " along axis " << axis;
    }
  }
}

}  // namespace
}  // namespace strew::test

// use_locking: calls that share an array take turns.
#pragma once

#include "core/extent.h"

namespace strew::ops {

/// Waits until no other lock's output meets this one's output or data, nor its data this output.
/// A call takes one lock, all at once, so there is no deadlock.
class ExtentLock {
 public:
  ExtentLock(Extent out, Extent data);
  ~ExtentLock();
  ExtentLock(const ExtentLock&) = delete;
  ExtentLock& operator=(const ExtentLock&) = delete;

 private:
  bool waits_for_an_earlier_lock() const;

  Extent out_;
  Extent data_;
  ExtentLock* earlier_ = nullptr;
};

}  // namespace strew::ops

// Plans, machines, and the settings that strew.planning and strew.explain put in force.
#pragma once

#include "common.h"

#include <optional>

namespace strew::python {

/// Counts the Settings that exist. While there are none, a call need not look for any.
struct SettingsCount {
  SettingsCount() { ++value; }
  SettingsCount(const SettingsCount& /*other*/) { ++value; }
  SettingsCount& operator=(const SettingsCount&) = default;
  ~SettingsCount() { --value; }

  static inline int value = 0;  // Guarded by the interpreter lock.
};

struct Settings {
  SettingsCount count;
  Strategy strategy = Strategy::kAuto;
  Rules rules = Rules::kMeasured;
  std::optional<Isa> isa;
  std::optional<Machine> machine;
  int workers = 0;
  bool plan_only = false;  ///< The operator returns its Plan.
};

/// The Settings in force for the calling thread; else None, or a null object.
nb::object current_settings();

void bind_planning(nb::module_& module);

}  // namespace strew::python

#include "planning.h"

#include <nanobind/stl/string.h>

#include <array>
#include <type_traits>

#include "arguments.h"

namespace strew::python {
namespace {

using nb::literals::operator""_a;  // NOLINT(misc-unused-using-decls): it is used

constexpr std::array kStrategies = {Strategy::kFullLoad,      Strategy::kGrid,
                                    Strategy::kSplitByColumn, Strategy::kSplitByIndex,
                                    Strategy::kOwnedRows,     Strategy::kPrivateCopies};
constexpr std::array kIsas = {Isa::kBaseline, Isa::kAvx2, Isa::kAvx512};
constexpr std::array kRules = {Rules::kMeasured, Rules::kPublished};

// The `get` of a ContextVar, so that each thread and each asyncio task has its own value.
PyObject* get_settings = nullptr;

using strew::name;
std::string_view name(Rules rules) { return rules == Rules::kMeasured ? "measured" : "published"; }

nb::tuple names_of(const auto& choices) {
  nb::list names;
  for (const auto choice : choices) names.append(to_str(name(choice)));
  return nb::tuple(names);
}

auto choose(const auto& choices, nb::handle value, const char* argument) {
  for (const auto choice : choices) {
    if (value.equal(to_str(name(choice)))) return choice;
  }
  throw ValueError(Label{"planning", argument}.text() + " must be one of " +
                   show(names_of(choices)) + ", not " + show(value));
}

// Leaves `field` as it is for None.
template <class Integer>
void set_positive(Integer& field, nb::handle value, Label label) {
  if (value.is_none()) return;
  field = std::is_same_v<Integer, int> ? to_int(value, label) : to_integer(value, label);
  if (field < 1) throw ValueError(label.text() + " must be positive, not " + show(value));
}

nb::object to_range(Range range) { return nb::handle(&PyRange_Type)(range.begin, range.end); }

nb::object draw(const char* function, nb::handle plan) {
  return nb::module_::import_("strew._drawing").attr(function)(plan);
}

void bind_machine(nb::module_& module) {
  nb::class_<Machine>(module, "Machine",
                      "What the planner knows about a CPU. A field that is left out describes\n"
                      "this machine, whose core count is get_num_threads().")
      .def(
          "__init__",
          [](Machine* self, nb::handle cores, nb::handle l1, nb::handle l2, nb::handle l3,
             nb::handle vector) {
            Machine machine = Machine::current();
            set_positive(machine.cores, cores, {"Machine", "cores"});
            set_positive(machine.l1_bytes, l1, {"Machine", "l1_bytes"});
            set_positive(machine.l2_bytes, l2, {"Machine", "l2_bytes"});
            set_positive(machine.l3_bytes, l3, {"Machine", "l3_bytes"});
            set_positive(machine.vector_bytes, vector, {"Machine", "vector_bytes"});
            new (self) Machine(machine);
          },
          nb::kw_only(), "cores"_a = nb::none(), "l1_bytes"_a = nb::none(),
          "l2_bytes"_a = nb::none(), "l3_bytes"_a = nb::none(), "vector_bytes"_a = nb::none())
      .def_ro("cores", &Machine::cores)
      .def_ro("l1_bytes", &Machine::l1_bytes, "Data cache, per core.")
      .def_ro("l2_bytes", &Machine::l2_bytes, "Per core.")
      .def_ro("l3_bytes", &Machine::l3_bytes, "Shared.")
      .def_ro("vector_bytes", &Machine::vector_bytes)
      .def("__repr__", [](const Machine& self) {
        return nb::str("Machine(cores={}, l1_bytes={}, l2_bytes={}, l3_bytes={}, vector_bytes={})")
            .format(self.cores, self.l1_bytes, self.l2_bytes, self.l3_bytes, self.vector_bytes);
      });
}

void bind_plan(nb::module_& module) {
  nb::class_<Tile>(module, "Tile", "One task: the `entries` that land in `rows`, for `columns`.")
      .def_ro("worker", &Tile::worker)
      .def_prop_ro("entries", [](const Tile& self) { return to_range(self.entries); })
      .def_prop_ro("rows", [](const Tile& self) { return to_range(self.rows); })
      .def_prop_ro("columns", [](const Tile& self) { return to_range(self.columns); })
      .def("__repr__", [](const Tile& self) {
        return nb::str("Tile(worker={}, entries={}, rows={}, columns={})")
            .format(self.worker, to_range(self.entries), to_range(self.rows),
                    to_range(self.columns));
      });

  nb::class_<Plan>(module, "Plan", "How a call is split between workers; see explain().")
      .def_prop_ro("strategy", [](const Plan& self) { return to_str(name(self.strategy)); })
      .def_ro("rule", &Plan::rule, "Why this strategy was chosen.")
      .def_ro("sorts", &Plan::sorts, "Whether the entries are first sorted by row.")
      .def_ro("workers", &Plan::workers)
      .def_ro("entries", &Plan::entries, "Index tuples in the call.")
      .def_ro("rows", &Plan::rows, "Rows of the output.")
      .def_ro("columns", &Plan::columns, "Elements per row.")
      .def_ro("row_parts", &Plan::row_parts)
      .def_ro("column_parts", &Plan::column_parts)
      .def_prop_ro(
          "tiles",
          [](const Plan& self) {
            nb::list tiles;
            for (const Tile& tile : self.tiles) tiles.append(Tile(tile));
            return tiles;
          },
          "They cover entries x rows x columns exactly once.")
      .def_ro("scratch_bytes", &Plan::scratch_bytes)
      .def("__repr__", [](const Plan& self) { return to_string(self); })
      .def("_repr_svg_", [](nb::handle self) { return draw("plan_svg", self); })
      .def("_repr_html_", [](nb::handle self) { return draw("plan_html", self); });
}

void bind_settings(nb::module_& module) {
  nb::class_<Settings>(module, "Settings")
      .def(
          "__init__",
          [](Settings* self, nb::handle strategy, nb::handle rules, nb::handle isa) {
            Settings settings;
            if (!strategy.is_none()) settings.strategy = choose(kStrategies, strategy, "strategy");
            settings.rules = choose(kRules, rules, "rules");
            if (!isa.is_none()) settings.isa = choose(kIsas, isa, "isa");
            new (self) Settings(settings);
          },
          "strategy"_a = nb::none(), "rules"_a = "measured", "isa"_a = nb::none())
      .def(
          "explaining",
          [](Settings settings, nb::handle cores, nb::handle machine) {
            set_positive(settings.workers, cores, {"explain", "cores"});
            if (nb::isinstance<Machine>(machine)) {
              settings.machine = nb::cast<Machine>(machine);
            } else if (!machine.is_none()) {
              throw TypeError("explain: machine must be a strew.Machine, not " +
                              class_name(machine));
            }
            settings.plan_only = true;
            return settings;
          },
          "cores"_a.none(), "machine"_a.none());

  module.attr("settings") =
      nb::module_::import_("contextvars").attr("ContextVar")("strew.planning");
  get_settings = keep(module.attr("settings").attr("get"));
}

}  // namespace

nb::object current_settings() {
  return SettingsCount::value == 0 ? nb::object() : nb::handle(get_settings)(nb::none());
}

void bind_planning(nb::module_& module) {
  bind_machine(module);
  bind_plan(module);
  bind_settings(module);
  module.attr("STRATEGIES") = names_of(kStrategies);
}

}  // namespace strew::python
